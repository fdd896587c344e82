//! A JSON object a line: zap, logrus, klog, slog and their like.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Format, audit, kube_event, monitor, one_line, plain};
use crate::model::limits::MAX_NESTING;
use crate::model::{Level, Limit};
use crate::parse::kubernetes;
use crate::parse::record::Record;
use crate::text::pairs::write_pair;
use crate::text::quote::{split_quoted, unescape};
use crate::text::time::{Stamp, dated, from_epoch};

pub(in crate::parse) static FORMAT: Format = Format {
    start,
    continues: one_line,
    complete: |record| {
        if record.format == "json" {
            kubernetes::read_conventions(record);
        }
    },
    #[cfg(test)]
    samples: &[
        (r#"{"level":"warn","ts":"2024-03-09T10:00:00Z","msg":"slow disk"}"#, "json"),
        (r#"{"auditID":"a","stage":"ResponseComplete","verb":"get"}"#, "audit"),
        (r#"{"involvedObject":{"kind":"Node","name":"n"},"reason":"Rebooted"}"#, "kube_event"),
        (r#"{"level":"Info","locator":"node/n","message":"up","from":"2024-03-09T10:00:00Z","to":null}"#, "monitor"),
    ],
};

/// The members of an object, in their order and with their values still as JSON.
pub(in crate::parse) struct Fields<'a>(Vec<(Cow<'a, str>, &'a str)>);

/// `None` unless all of `json` is one object.
pub(in crate::parse) fn fields(json: &str) -> Option<Fields<'_>> {
    if json.starts_with('{') { serde_json::from_str(json).ok() } else { None }
}

/// A JSON string's text; any other value as it is written.
pub(in crate::parse) fn text(json: &str) -> Cow<'_, str> {
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) if inside.contains('\\') => Cow::Owned(unescape(inside)),
        Some(inside) => Cow::Borrowed(inside),
        None => Cow::Borrowed(json),
    }
}

impl<'a> Fields<'a> {
    pub(in crate::parse) fn raw(&self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|(name, value)| name == key && *value != "null").map(|(_, value)| *value)
    }

    pub(in crate::parse) fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(name, _)| name == key)
    }

    /// Empty where the key is missing or null.
    pub(in crate::parse) fn text(&self, key: &str) -> Cow<'a, str> {
        self.raw(key).map(text).unwrap_or_default()
    }

    /// Empty where the value is no object.
    pub(in crate::parse) fn object(&self, key: &str) -> Fields<'a> {
        self.raw(key).and_then(fields).unwrap_or(Fields(Vec::new()))
    }

    pub(in crate::parse) fn stamp(&self, key: &str) -> Option<Stamp> {
        stamp(&self.text(key)).map(|(stamp, _)| stamp)
    }

    /// Whether this is a record of a log, and no manifest or metadata.
    pub(in crate::parse) fn is_record(&self) -> bool {
        let has = |wanted| self.0.iter().any(|(key, _)| HeaderKey::of(key) == Some(wanted));
        (has(HeaderKey::Message) && (has(HeaderKey::Time) || has(HeaderKey::Level)))
            || ["auditID", "involvedObject", "regarding", "locator"].iter().any(|key| self.has(key))
    }
}

impl<'a, 'b> IntoIterator for &'b Fields<'a> {
    type Item = (&'b str, &'a str);
    type IntoIter =
        std::iter::Map<std::slice::Iter<'b, (Cow<'a, str>, &'a str)>, fn(&'b (Cow<'a, str>, &'a str)) -> Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(|(key, value)| (key, value))
    }
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Fields<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Fields<'de>, A::Error> {
                let mut members = Vec::with_capacity(16);
                while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                    members.push((text(key.get()), value.get()));
                }
                Ok(Fields(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

/// The fields that structured loggers use for what other formats have in their header.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HeaderKey {
    Time,
    Level,
    Caller,
    Message,
}

impl HeaderKey {
    pub(super) fn of(key: &str) -> Option<HeaderKey> {
        match key {
            "ts" | "time" | "timestamp" | "@timestamp" | "t" => Some(HeaderKey::Time),
            "level" | "severity" | "lvl" | "log.level" => Some(HeaderKey::Level),
            "caller" | "pos" | "file" | "source" => Some(HeaderKey::Caller),
            "msg" | "message" => Some(HeaderKey::Message),
            _ => None,
        }
    }
}

/// Takes the value into its column, unless that is filled or the value is of another kind.
pub(super) fn read_header_field(key: HeaderKey, value: &str, record: &mut Record) -> bool {
    match key {
        HeaderKey::Time if record.stamp.is_none() => {
            let found = stamp(value);
            record.stamp = found.map(|(stamp, _)| stamp);
            // With text after its time, it stays a field too.
            found.is_some_and(|(_, rest)| rest.is_empty())
        }
        HeaderKey::Level if record.level.is_none() => {
            record.level = Level::from_word(value);
            record.level.is_some()
        }
        HeaderKey::Caller if record.caller.is_empty() && plain::is_caller(value) => {
            record.caller.push_str(value);
            true
        }
        _ => false,
    }
}

/// A date or a count since 1970, and the text after it.
pub(super) fn stamp(value: &str) -> Option<(Stamp, &str)> {
    dated(value).or_else(|| Some((Stamp::Exact(from_epoch(value.parse().ok()?)?), "")))
}

fn start(line: &str, record: &mut Record) -> bool {
    fields(line).map(|fields| read(&fields, record)).is_some()
}

pub(in crate::parse) fn read(fields: &Fields<'_>, record: &mut Record) {
    if audit::read(fields, record) || kube_event::read(fields, record) || monitor::read_item(fields, record) {
        return;
    }
    record.format = "json".into();
    let message_key = ["msg", "message"].into_iter().find(|key| fields.raw(key).is_some());
    if let Some(key) = message_key {
        record.message.push_str(fields.text(key).trim_end_matches('\n'));
        record.attrs.insert("msg", &record.message);
    }
    let mut message_key = message_key;
    for (key, json) in fields {
        let value = text(json);
        if message_key.take_if(|message_key| *message_key == key).is_none()
            && !HeaderKey::of(key).is_some_and(|header| read_header_field(header, &value, record))
        {
            add_field(key, &value, record);
        }
    }
    // klog's JSON names no level: its info records have a verbosity, its errors none.
    if record.level.is_none()
        && fields.raw("ts").is_some_and(|ts| !ts.starts_with('"'))
        && fields.has("msg")
        && !fields.has("level")
    {
        record.level = fields
            .has("v")
            .then_some(Level::Info)
            .or((fields.has("err") || fields.has("caller")).then_some(Level::Error));
    }
}

pub(super) fn add_field(key: &str, value: &str, record: &mut Record) {
    write_pair(key, value, &mut record.message);
    if value.starts_with(['{', '[']) && is_too_deep(value) {
        record.limit = Some(Limit::Nesting);
    } else {
        record.attrs.insert(key, value);
    }
}

fn is_too_deep(mut json: &str) -> bool {
    let mut depth = 0_usize;
    while json.len() + depth > MAX_NESTING && depth <= MAX_NESTING {
        let Some(at) = json.find(['{', '[', '}', ']', '"']) else { break };
        match json.as_bytes()[at] {
            b'{' | b'[' => depth += 1,
            b'"' => {}
            _ => depth = depth.saturating_sub(1),
        }
        json = if json.as_bytes()[at] == b'"' {
            split_quoted(&json[at..]).map_or("", |(_, rest)| rest)
        } else {
            &json[at + 1..]
        };
    }
    depth > MAX_NESTING
}

#[cfg(test)]
mod tests {
    use super::super::read_line;
    use super::*;

    #[test]
    fn loggers() {
        let noon = Some(Stamp::Exact(1_709_985_600_500_000));
        for (line, level, message) in [
            (
                r#"{"level":"warn","ts":"2024-03-09T12:00:00.5Z","took":"4 s","msg":"slow"}"#,
                Some(Level::Warning),
                r#"slow took="4 s""#,
            ),
            (r#"{"ts":1709985600500.0,"caller":"a/b.go:1","msg":"up\n","v":0}"#, Some(Level::Info), "up v=0"),
            (r#"{"ts":1709985600500,"msg":"down","err":"x"}"#, Some(Level::Error), "down err=x"),
            (
                r#"{"time":"2024-03-09T13:00:00.5+01:00","level":"loud","n":{"a":[1]}}"#,
                None,
                r#"level=loud n={"a":[1]}"#,
            ),
        ] {
            let record = read_line(&FORMAT, line).unwrap();
            assert_eq!((record.stamp, record.level, record.message.as_str()), (noon, level, message));
        }
    }

    #[test]
    fn deep_values_stay_only_in_the_message() {
        let deep = format!("{}{}", "[".repeat(MAX_NESTING + 1), "]".repeat(MAX_NESTING + 1));
        let record = read_line(&FORMAT, &format!(r#"{{"a":{deep},"b":[[1]]}}"#)).unwrap();
        assert_eq!(
            (record.limit, record.attrs.get("a"), record.attrs.get("b")),
            (Some(Limit::Nesting), None, Some("[[1]]"))
        );
        assert!(record.message.contains(&deep));
    }
}
