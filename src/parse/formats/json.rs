//! A JSON object a line: the records of structured loggers, whose keys `dialects` knows.

use std::borrow::Cow;

use super::dialects::{Dialect, Key};
pub(in crate::parse) use super::members::Members as Fields;
use super::{Format, audit, kube_event, monitor, one_line, plain};
use crate::model::limits::MAX_NESTING;
use crate::model::{Limit, Micros, SECOND};
use crate::parse::kubernetes;
use crate::parse::record::Record;
use crate::text::holds_byte;
use crate::text::pairs::write_pair;
use crate::text::quote::{split_quoted, unescape, unescape_into};
use crate::text::time::{Stamp, dated, from_epoch, with_month_name};

pub(in crate::parse) static FORMAT: Format = Format {
    may_begin: |byte| byte == b'{',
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

/// `None` unless all of `json` is one object.
#[inline]
pub(in crate::parse) fn fields(json: &str) -> Option<Fields<'_>> {
    Fields::of(json)
}

/// A JSON string's text; any other value as it is written.
#[inline(always)]
pub(in crate::parse) fn text(json: &str) -> Cow<'_, str> {
    match unquoted(json) {
        Some(inside) if has_escapes(inside) => Cow::Owned(unescape(inside)),
        inside => Cow::Borrowed(inside.unwrap_or(json)),
    }
}

/// Appends what [`text`] gives.
#[inline]
fn push_text(json: &str, out: &mut String) {
    match unquoted(json) {
        Some(inside) => unescape_into(inside, out),
        None => out.push_str(json),
    }
}

#[inline]
fn unquoted(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"')
}

#[inline]
fn has_escapes(inside: &str) -> bool {
    holds_byte(inside, |byte| byte == b'\\')
}

impl<'a> Fields<'a> {
    /// Empty where the key is missing or null.
    pub(in crate::parse) fn text(&self, key: &str) -> Cow<'a, str> {
        self.raw(key).map(text).unwrap_or_default()
    }

    /// Empty where the value is no object.
    pub(in crate::parse) fn object(&self, key: &str) -> Fields<'a> {
        self.raw(key).and_then(fields).unwrap_or_default()
    }

    pub(in crate::parse) fn stamp(&self, key: &str) -> Option<Stamp> {
        stamp(&self.text(key)).map(|(stamp, _)| stamp)
    }

    /// Whether this is a record of a log, and no manifest or metadata.
    pub(in crate::parse) fn is_record(&self) -> bool {
        let dialect = Dialect::of(self);
        let has_any = |keys: &[Key]| keys.iter().any(|key| key.find(self).is_some());
        [dialect.message, dialect.time, dialect.level].into_iter().filter(|keys| has_any(keys)).count() >= 2
            || ["auditID", "involvedObject", "regarding", "locator"].iter().any(|key| self.has(key))
    }
}

/// A date or a count since 1970, and the text after it.
pub(super) fn stamp(value: &str) -> Option<(Stamp, &str)> {
    let counted = || Some((Stamp::Exact(from_epoch(value.parse().ok()?)?), ""));
    dated(value).or_else(counted).or_else(|| with_month_name(value)).or_else(|| Some((java_instant(value)?, "")))
}

/// `{"epochSecond":1709985600,"nanoOfSecond":0}`
fn java_instant(json: &str) -> Option<Stamp> {
    let instant = fields(json)?;
    let count = |key| instant.raw(key)?.parse::<u32>().ok().map(i64::from);
    Some(Stamp::Exact(count("epochSecond")? * SECOND + count("nanoOfSecond")? / 1000))
}

fn start(line: &str, record: &mut Record) -> bool {
    if !line.starts_with('{') {
        return false;
    }
    let mut fields = Fields::default();
    fields.read(line).then(|| read(&fields, record)).is_some()
}

pub(in crate::parse) fn read(fields: &Fields<'_>, record: &mut Record) {
    if audit::read(fields, record) || kube_event::read(fields, record) || monitor::read_item(fields, record) {
        return;
    }
    record.format = "json".into();
    let dialect = Dialect::of(fields);
    let taken = read_header(fields, dialect, record);
    for (index, (key, json)) in fields.into_iter().enumerate() {
        if taken.includes(index) {
            continue;
        }
        let members = if dialect.fields == Some(key) { self::fields(json) } else { None };
        match members {
            Some(members) => {
                let is_message = |name: &str, value: &str| name == "message" && record.attrs.get("msg") == Some(value);
                let message =
                    members.into_iter().position(|(name, json)| is_message(name, text(json).trim_end_matches('\n')));
                for (_, (name, json)) in members.into_iter().enumerate().filter(|(index, _)| Some(*index) != message) {
                    add_field(name, &text(json), record);
                }
                if !is_too_deep(json) {
                    record.attrs.insert(key, json);
                }
            }
            None => add_field(key, &text(json), record),
        }
    }
}

/// Which of an object's members have gone into columns.
#[derive(Default)]
struct Taken {
    time: Option<usize>,
    level: Option<usize>,
    message: Option<usize>,
    caller: Option<usize>,
}

impl Taken {
    fn includes(&self, index: usize) -> bool {
        [self.time, self.level, self.message, self.caller].contains(&Some(index))
    }
}

/// A value that does not suit its column stays a field, and so does an object that holds one which does.
fn read_header(fields: &Fields<'_>, dialect: &Dialect, record: &mut Record) -> Taken {
    let mut taken = Taken::default();
    let found = |keys: &'static [Key]| keys.iter().filter_map(|key| key.find(fields));
    if let Some(message) = found(dialect.message).next() {
        push_text(message.json, &mut record.message);
        record.message.truncate(record.message.trim_end_matches('\n').len());
        record.attrs.insert("msg", &record.message);
        taken.message = message.index;
    }
    match found(dialect.level).find_map(|level| Some((dialect.read_level(&text(level.json))?, level.index))) {
        Some((level, index)) => (record.level, taken.level) = (Some(level), index),
        None => record.level = (dialect.unstated)(fields),
    }
    for caller in found(dialect.caller) {
        let value = text(caller.json);
        if plain::is_caller(&value) {
            record.caller.push_str(&value);
            taken.caller = caller.index;
            break;
        }
    }
    // `min_by_key` copies each candidate, which showed in profiles.
    let mut earliest: Option<Time> = None;
    for time in found(dialect.time) {
        if let Some(time) = Time::of(time.index, time.key, &text(time.json), taken.message)
            && earliest.as_ref().is_none_or(|earliest| time.order() < earliest.order())
        {
            earliest = Some(time);
        }
    }
    if let Some(time) = earliest {
        record.stamp = Some(time.stamp);
        // With text after its time, it stays a field too.
        taken.time = if time.is_whole { time.index } else { None };
    }
    taken
}

/// A member that may be the record's time. A logger writes its own before the program's, so the first counts.
struct Time {
    index: Option<usize>,
    stamp: Stamp,
    is_whole: bool,
    /// It has a name that programs use too, and stands after the message. It counts if no other does.
    may_be_payload: bool,
}

impl Time {
    fn order(&self) -> (bool, Option<usize>) {
        (self.may_be_payload, self.index)
    }

    fn of(index: Option<usize>, key: &str, value: &str, message: Option<usize>) -> Option<Time> {
        /// 2010 to 2040. A count outside them is more likely a duration in nanoseconds.
        const LIKELY: std::ops::Range<Micros> = 1_262_304_000 * SECOND..2_208_988_800 * SECOND;
        let (stamp, rest) = stamp(value)?;
        let may_be_payload = matches!(key, "time" | "t") && message.is_some() && index > message;
        if may_be_payload && value.parse::<f64>().is_ok() && !matches!(stamp, Stamp::Exact(ts) if LIKELY.contains(&ts))
        {
            return None;
        }
        Some(Time { index, stamp, is_whole: rest.is_empty(), may_be_payload })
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
    use crate::model::Level;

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
