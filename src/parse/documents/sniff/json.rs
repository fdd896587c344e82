//! Tells a JSON document from a log of JSON lines.

use serde::de::IgnoredAny;

use super::{FIRST_KEYS, Setting, sample_of};
use crate::parse::formats::{json, starts_like_a_record};
use crate::parse::objects::{self, secrets};

const LIST_KEYS: [&str; 2] = ["\"items\"", "\"events\""];

pub(super) fn is_json(text: &[u8], setting: Setting<'_>) -> bool {
    let Setting { margin, is_whole, after_title, .. } = setting;
    let sample = sample_of(text, margin);
    let opens = |inner: &[char]| sample[1..].trim_start().starts_with(inner);
    if !(sample.starts_with('{') && opens(&['"', '}']) || sample.starts_with('[') && opens(&['{', '"', ']'])) {
        return false;
    }
    let mut values = serde_json::Deserializer::from_str(&sample).into_iter::<IgnoredAny>();
    let (value, rest) = match values.next() {
        Some(Ok(_)) => sample.split_at(values.byte_offset()),
        // A document that is cut off or broken is read as far as it goes, or else as text.
        _ => (sample.as_str(), ""),
    };
    let is_one_line = !value.trim_end().contains(['\n', '\r']);
    let is_list = value.starts_with('[') || LIST_KEYS.iter().any(|key| value.contains(key));
    let holds_records = ["\"locator\"", "\"involvedObject\"", "\"regarding\"", "\"auditID\"", "\"dependencies\""]
        .iter()
        .any(|key| value.contains(key));
    let first_line = value.lines().next().unwrap_or_default();
    let is_log_line = is_one_line
        && json::fields(value)
            .is_some_and(|fields| fields.is_record() || ["log", "MESSAGE", "Action"].iter().any(|key| fields.has(key)));
    let is_object = |fields: json::Fields<'_>| objects::is_object(&fields, false) && !objects::is_event(&fields);
    let may_be_objects = !setting.is_console && !is_job_metadata(setting.name);
    if may_be_objects && !after_title && json::fields(value).is_some_and(is_object) && !starts_a_log(rest) {
        return true;
    }
    // A message may also be that of an item.
    let has_own_message =
        first_line.split_once("\"msg\":").is_some_and(|(before, _)| !LIST_KEYS.iter().any(|key| before.contains(key)));
    if is_log_line || (starts_like_a_record(first_line) && has_own_message && !value.starts_with('[')) {
        return false;
    }
    // A line of a log may quote an object.
    let is_one_of_many = is_one_line && !rest.trim().is_empty() && !FIRST_KEYS.contains(&first_key(value));
    if may_be_objects
        && !is_one_of_many
        && starts_json_objects(value)
        && !starts_a_log(if rest.is_empty() { value } else { rest })
    {
        return true;
    }
    if holds_records && (is_list || !is_one_line) && (!after_title || !is_one_line || rest.trim().len() < 8) {
        return true;
    }
    !after_title && is_only_json(text, is_whole, is_one_line)
}

/// Prow describes a job by an object of its own cluster, which is no part of the job's state.
pub(in crate::parse::documents) fn is_job_metadata(name: &str) -> bool {
    name.rsplit('/').next() == Some("prowjob.json")
}

fn first_key(json: &str) -> &str {
    json.split('"').nth(1).unwrap_or_default()
}

/// Whether JSON, which may be cut off or broken, looks like Kubernetes objects.
pub(in crate::parse::documents) fn starts_json_objects(json: &str) -> bool {
    let first_key = first_key(json);
    let has = |key: &str| json.contains(&format!("\"{key}\""));
    let starts_with_values = ["data", "stringData"].contains(&first_key) && json::fields(json.trim_end()).is_none();
    let is_marked = has("apiVersion") || has("metadata") || has("Secret") || has("SecretList") || starts_with_values;
    // A support bundle has a form of its own for the Secrets that it was asked for.
    has("secretExists")
        || FIRST_KEYS.contains(&first_key) && is_marked
        || has("metadata") && has("kind") && (has("apiVersion") || has("Secret"))
}

/// Indented objects whose start is cut off or broken would be read as text, and a Secret among them stored.
pub(super) fn is_broken_json_secret(first_line: &str, text: &[u8], setting: Setting<'_>) -> bool {
    if setting.is_console || first_line.starts_with('{') && first_line != "{" {
        return false;
    }
    let sample = sample_of(text, setting.margin);
    starts_json_objects(&sample) && secrets::shows_in(&sample)
}

/// Whether one of the first lines is a record of a JSON log.
fn starts_a_log(text: &str) -> bool {
    let is_record = |fields: json::Fields<'_>| fields.is_record() && !fields.has("metadata") || fields.has("auditID");
    text.lines().take(3).any(|line| json::fields(line.trim()).is_some_and(is_record))
}

/// Whether nothing but JSON follows: one value, or several that each take several lines.
fn is_only_json(text: &[u8], is_whole: bool, is_one_line: bool) -> bool {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>().enumerate();
    values.all(|(index, value)| {
        (index == 0 || !is_one_line) && value.err().is_none_or(|error| error.is_eof() && !is_whole)
    })
}
