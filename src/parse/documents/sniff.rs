//! Tells documents from logs by their start. In doubt a file is a log, of which no text is dropped.

use memchr::memmem;
use serde::de::IgnoredAny;

use super::Document;
use super::margin::Margin;
use super::yaml::{FEW_STRAYS, TopLine};
use crate::model::limits::YEAR_SEARCH_BYTES;
use crate::parse::formats::{json, starts_like_a_record};
use crate::parse::objects::{self, secrets};
use crate::parse::runners::is_junit;
use crate::parse::{Context, cluster_info};

const SAMPLE_BYTES: usize = 64 << 10;
const BINARY_SAMPLE_BYTES: usize = 8 << 10;
/// How many lines of title and code fence may stand before a document.
const TITLE_LINES: usize = 8;
const LIST_KEYS: [&str; 2] = ["\"items\"", "\"events\""];
/// What the text of an object or a list of them starts with, whether its keys are sorted or not.
const FIRST_KEYS: [&str; 8] = ["apiVersion", "kind", "metadata", "items", "data", "stringData", "immutable", "type"];

/// What is known of a text before the line at which a document may start.
#[derive(Clone, Copy)]
struct Setting<'a> {
    name: &'a str,
    margin: Margin,
    is_whole: bool,
    after_title: bool,
    /// A program's output, which stays a log whatever objects it prints.
    is_console: bool,
}

impl Document {
    /// `None` for a log.
    pub(in crate::parse) fn of(head: &[u8], context: &Context<'_>) -> Option<Document> {
        let sample = &head[..head.len().min(SAMPLE_BYTES)];
        if is_binary(&sample[..sample.len().min(BINARY_SAMPLE_BYTES)]) {
            return Some(Document::Binary);
        }
        let is_whole = head.len() < YEAR_SEARCH_BYTES;
        let name = context.name;
        let mut is_console = context.writer.pod.is_some() || name.ends_with("build-log.txt");
        let mut titles = 0;
        let mut start = 0;
        for line in sample.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let decoded = String::from_utf8_lossy(line);
            let margin = Margin::of(decoded.as_bytes());
            let text = margin.strip(&decoded).trim();
            let rest = &head[start..];
            let setting = Setting { name, margin, is_whole, after_title: titles > 0, is_console };
            let is_preamble = titles == 0 && matches!(TopLine::of(text), TopLine::Nothing | TopLine::Separator);
            let found = match text.as_bytes().first() {
                _ if context.user_formats.matches(text) => return None,
                Some(b'{' | b'[') if is_json(rest, setting) => Some(Document::Json(start, margin)),
                Some(b'"' | b'}' | b']' | b'{') if titles == 0 && is_broken_json_secret(text, rest, setting) => {
                    Some(Document::Json(start, margin))
                }
                Some(b'<') if is_junit(&sample_of(rest, margin)) => Some(Document::Junit(start, margin)),
                Some(b'<') if titles == 0 && is_xml(text, rest, is_whole) => Some(Document::OtherXml),
                Some(_) if is_preamble && is_yaml_after_preamble(rest, setting) => Some(Document::Yaml(0, margin)),
                Some(b'-') if text == "---" => {
                    start += line.len();
                    continue;
                }
                Some(_) if is_yaml(text, rest, setting) => Some(Document::Yaml(start, margin)),
                _ => None,
            };
            titles += usize::from(!text.is_empty());
            // A shell traces its commands so.
            is_console |= text.starts_with("+ ") || titles > 0 && name.ends_with(".log");
            if found.is_some() || titles > TITLE_LINES || starts_like_a_record(text) || starts_like_a_record(&decoded) {
                return found;
            }
            start += line.len();
        }
        None
    }
}

/// The start of the text, without margins and indentation.
fn sample_of(text: &[u8], margin: Margin) -> String {
    let sample = String::from_utf8_lossy(&text[..text.len().min(SAMPLE_BYTES)]);
    sample
        .split_inclusive(['\n', '\r'])
        .map(|line| margin.strip(line).trim_start_matches([' ', '\t', '\u{a0}']))
        .collect()
}

/// Holes of NULs, colours and the odd stray byte are found in logs; control bytes all over are not.
fn is_binary(sample: &[u8]) -> bool {
    let controls = sample.iter().filter(|byte| matches!(byte, 1..=6 | 14..=21 | 23..=26 | 28..=31)).count();
    let nuls = memchr::memchr_iter(0, sample);
    let (holes, hole_bytes) =
        nuls.fold((0, 0), |(holes, bytes), at| (holes + usize::from(at == 0 || sample[at - 1] != 0), bytes + 1));
    let first_line = || String::from_utf8_lossy(sample.split(|byte| *byte == b'\n').next().unwrap_or_default());
    controls + holes > 8 && (controls + holes) * 25 > sample.len() - hole_bytes && !starts_like_a_record(&first_line())
}

fn is_json(text: &[u8], setting: Setting<'_>) -> bool {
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
    if may_be_objects && starts_json_objects(value) && !starts_a_log(if rest.is_empty() { value } else { rest }) {
        return true;
    }
    if holds_records && (is_list || !is_one_line) && (!after_title || !is_one_line || rest.trim().len() < 8) {
        return true;
    }
    !after_title && is_only_json(text, is_whole, is_one_line)
}

/// Prow describes a job by an object of its own cluster, which is no part of the job's state.
pub(super) fn is_job_metadata(name: &str) -> bool {
    name.rsplit('/').next() == Some("prowjob.json")
}

/// Whether JSON, which may be cut off or broken, looks like Kubernetes objects.
pub(super) fn starts_json_objects(json: &str) -> bool {
    let first_key = json.trim_start_matches(|character: char| character.is_whitespace() || "[{".contains(character));
    let first_key = first_key.split('"').nth(1).unwrap_or_default();
    let has = |key: &str| json.contains(&format!("\"{key}\""));
    let starts_with_values = ["data", "stringData"].contains(&first_key) && json::fields(json.trim_end()).is_none();
    let is_marked = has("apiVersion") || has("metadata") || has("Secret") || has("SecretList") || starts_with_values;
    FIRST_KEYS.contains(&first_key) && is_marked
        || has("metadata") && has("kind") && (has("apiVersion") || has("Secret"))
}

/// Indented objects whose start is cut off or broken would be read as text, and a Secret among them stored.
fn is_broken_json_secret(first_line: &str, text: &[u8], setting: Setting<'_>) -> bool {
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

fn is_xml(first_line: &str, text: &[u8], is_whole: bool) -> bool {
    let name = &first_line[1..].split([' ', '>', '/']).next().unwrap_or_default().to_ascii_lowercase();
    let is_tag = name.starts_with(|first: char| first.is_ascii_alphabetic());
    let is_closed = || {
        text.trim_ascii_end().ends_with(b">")
            && (memmem::find(text, b"</").is_some() || text.trim_ascii_end().ends_with(b"/>"))
    };
    let is_declared = ["?xml", "!doctype", "html"].contains(&name.as_str());
    if is_whole { (is_declared || is_tag) && is_closed() } else { is_declared }
}

/// Comments and separators may come first, and more of them than lines of a title.
fn is_yaml_after_preamble(text: &[u8], setting: Setting<'_>) -> bool {
    let mut start = 0;
    for line in text[..text.len().min(SAMPLE_BYTES)].split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        let decoded = String::from_utf8_lossy(line);
        let first_line = setting.margin.strip(&decoded).trim();
        if !matches!(TopLine::of(first_line), TopLine::Nothing | TopLine::Separator) {
            let is_json = first_line.starts_with(['{', '[']) && is_json(&text[start..], setting);
            return !is_json && is_yaml(first_line, &text[start..], setting);
        }
        start += line.len();
    }
    false
}

fn is_yaml(first_line: &str, text: &[u8], setting: Setting<'_>) -> bool {
    let Setting { name, margin, after_title, .. } = setting;
    let is_named = [".yaml", ".yml", ".yaml.gz"].iter().any(|end| name.ends_with(end));
    let starts_object = match TopLine::of(first_line.strip_prefix("- ").unwrap_or(first_line)) {
        TopLine::Key("apiVersion" | "kind" | "type" | "immutable", value) => !value.is_empty(),
        TopLine::Key(key, value) => FIRST_KEYS.contains(&key) && (value.is_empty() || value.starts_with(['{', '['])),
        TopLine::Bracket => sample_of(text, margin)
            .split(['{', ' ', '\r', '\n'])
            .find(|word| !word.is_empty())
            .is_some_and(|word| word.strip_suffix(':').is_some_and(|key| FIRST_KEYS.contains(&key))),
        _ => false,
    };
    let starts_within =
        !after_title && text.starts_with(b"  ") && matches!(TopLine::of(first_line), TopLine::Key(..) | TopLine::Dash);
    if !(starts_object || starts_within || is_named && !after_title && TopLine::of(first_line) != TopLine::Stray) {
        return false;
    }
    let first_section = cluster_info::first_section(text);
    let is_whole = setting.is_whole || first_section.len() < text.len();
    let text = String::from_utf8_lossy(first_section);
    let holds_events = text.contains("involvedObject:") || text.contains("regarding:");
    let holds_objects = are_yaml_objects(&text);
    if holds_events && (starts_object || is_named) || holds_objects && is_named {
        return true;
    }
    let indent_of = |line: &str| crate::text::leading(line.as_bytes(), |byte| byte == b' ');
    let indent = if starts_object { indent_of(margin.strip(&text)) } else { 0 };
    let lines = text.split_inclusive(['\n', '\r']).filter(|line| is_whole || line.ends_with(['\n', '\r']));
    let top_lines = lines.map(|line| {
        let line = margin.strip(line);
        &line[indent_of(line).min(indent)..]
    });
    let mut strays =
        top_lines.filter(|line| !line.starts_with([' ', '\t', '\u{a0}']) && TopLine::of(line) == TopLine::Stray);
    if !after_title && strays.clone().next().is_none() {
        return holds_objects && (starts_object || text.contains("kind:")) || is_named;
    }
    // Text around objects is kept by their reader, but it is not read as a log.
    let has_secret = secrets::shows_in(&text);
    holds_objects
        && starts_object
        && !setting.is_console
        && (has_secret || text.contains("metadata:") && strays.clone().count() <= FEW_STRAYS)
        && !strays.any(starts_like_a_record)
}

/// Whether YAML, which may be cut off, looks like Kubernetes objects.
pub(super) fn are_yaml_objects(text: &str) -> bool {
    let starts_with_values = ["data:", "stringData:", "kind: Secret"].iter().any(|start| text.starts_with(start));
    text.contains("apiVersion:") || text.contains("metadata:") || starts_with_values
}
