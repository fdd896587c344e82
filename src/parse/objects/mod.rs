//! Kubernetes objects, from their JSON.

mod kinds;
pub(super) mod secrets;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

pub(super) use self::kinds::ObjectType;
use super::formats::json::{self, Fields};
use crate::model::{Micros, Object, Position};
use crate::text::time::utc;

const LONGEST_NAME: usize = 253;

/// An object as it is stored.
pub(super) struct Stored {
    pub(super) object: Object,
    /// It is a Secret, or holds one.
    pub(super) is_secret: bool,
}

pub(super) fn is_event(fields: &Fields<'_>) -> bool {
    (fields.has("involvedObject") || fields.has("regarding")) && ["", "Event"].contains(&&*fields.text("kind"))
}

/// Configuration files have a kind and no name, or a name and no kind. They are no objects, and often hold passwords.
pub(super) fn is_object(fields: &Fields<'_>, is_in_list: bool) -> bool {
    let metadata = fields.object("metadata");
    let has_name = metadata.raw("name").is_some() || metadata.raw("generateName").is_some();
    has_name && (is_in_list || fields.raw("kind").is_some() || metadata.raw("uid").is_some())
}

/// `json` is the text of `fields`. The type of its list stands in for what it does not state.
pub(super) fn read(
    json: &str,
    fields: &Fields<'_>,
    of_list: &ObjectType,
    position: Position,
) -> Result<Stored, &'static str> {
    // With a line lost between them, two objects would become one, and a Secret would take its neighbour's kind.
    if ["kind", "metadata"].iter().any(|wanted| fields.into_iter().filter(|(key, _)| key == wanted).count() > 1) {
        return Err("it runs into the next");
    }
    let metadata = fields.object("metadata");
    let kind = owned(fields.text("kind")).or_else(|| of_list.kind.clone());
    let api_version = owned(fields.text("apiVersion")).or_else(|| of_list.api_version.clone());
    let json = without_managed_fields(json, fields, &metadata);
    let redacted = secrets::redact(&json, fields, kind.as_deref())?;
    let labels = metadata.object("labels");
    let object = Object {
        position,
        api_version,
        kind,
        namespace: owned(metadata.text("namespace")),
        name: owned(metadata.text("name")),
        uid: owned(metadata.text("uid")),
        resource_version: metadata.text("resourceVersion").parse().ok(),
        created_ts: utc(&metadata.text("creationTimestamp")),
        labels: labels.into_iter().map(|(key, value)| (key, label(value))).collect(),
        json: String::new(),
    };
    let is_secret = redacted.is_some();
    Ok(Stored { object: Object { json: redacted.unwrap_or_else(|| json.into_owned()), ..object }, is_secret })
}

fn owned(text: Cow<'_, str>) -> Option<String> {
    (!text.is_empty()).then(|| text.into_owned())
}

fn label(value: &str) -> Cow<'_, str> {
    if value == "null" { Cow::Borrowed("") } else { json::text(value) }
}

fn without_managed_fields<'a>(json: &'a str, fields: &Fields<'_>, metadata: &Fields<'_>) -> Cow<'a, str> {
    if !metadata.has("managedFields") {
        return Cow::Borrowed(json);
    }
    let metadata = write_object(metadata.into_iter().filter(|(key, _)| *key != "managedFields"));
    let members = fields.into_iter().map(|(key, value)| (key, if key == "metadata" { &metadata } else { value }));
    Cow::Owned(write_object(members))
}

/// The JSON object with these keys, whose values are JSON already.
pub(super) fn write_object<'a>(members: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut json = String::from("{");
    for (key, value) in members {
        let comma = if json.len() > 1 { "," } else { "" };
        json.extend([comma, &serde_json::Value::from(key).to_string(), ":", value]);
    }
    json + "}"
}

/// The last moment of which some objects tell, in JSON or YAML. They were dumped no earlier.
pub(crate) fn latest_time(text: &[u8]) -> Option<Micros> {
    static TIME: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        let keys = "creationTimestamp|lastTimestamp|lastHeartbeatTime|lastTransitionTime|startedAt|finishedAt";
        regex::bytes::Regex::new(&format!(r#"(?:{keys})"?: ?["']?([0-9T:.-]+Z)"#)).expect("the pattern is valid")
    });
    TIME.captures_iter(text).filter_map(|found| utc(str::from_utf8(&found[1]).ok()?)).max()
}

/// The name in the text of an object that does not parse.
pub(super) fn name_in(text: &str) -> Option<&str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        // The first key ends the metadata.
        Regex::new(
            r#"[\s{,]"?(?:(data|stringData|spec|status)"?:|name"?: ?["']?([[:alnum:].:-]+)["',\s]\s*,?\s*"?([[:alpha:]]*))"#,
        )
        .expect("the pattern is valid")
    });
    let metadata = &text[text.find("metadata")?..];
    let names: Vec<_> = NAME.captures_iter(metadata).take(8).take_while(|found| found.get(1).is_none()).collect();
    // A label may be called `name` too.
    let follows_name = |key: &str| ["namespace", "ownerReferences", "resourceVersion"].contains(&key);
    let found = names.iter().find(|found| follows_name(&found[3])).or(names.first())?;
    found.get(2).map(|name| name.as_str()).filter(|name| name.len() <= LONGEST_NAME)
}
