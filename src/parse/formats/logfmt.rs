//! Lines of `key=value` pairs: logfmt, logrus and slog.

use super::{Format, json, one_line, plain};
use crate::parse::record::Record;
use crate::parse::{kubernetes, level};
use crate::text::pairs::{is_key_byte, key_length, pair};
use crate::text::skip_blanks;

pub(super) static FORMAT: Format = Format {
    may_begin: is_key_byte,
    start,
    continues: one_line,
    complete: kubernetes::read_conventions,
    #[cfg(test)]
    samples: &[
        (r#"time="2024-03-09T10:00:00Z" level=warning msg="low on ink" tray=2"#, "logrus"),
        (r#"ts=2024-03-09T10:00:00.5Z caller=press.go:7 level=info msg=printed"#, "logfmt"),
        (r#"level=error msg=out of paper"#, "logfmt"),
    ],
};

/// The keys for what other formats have in their header.
#[derive(Clone, Copy, PartialEq)]
enum HeaderKey {
    Time,
    Level,
    Caller,
    Message,
}

impl HeaderKey {
    fn of(key: &str) -> Option<HeaderKey> {
        match key {
            "ts" | "time" | "timestamp" | "@timestamp" | "t" => Some(HeaderKey::Time),
            "level" | "severity" | "lvl" | "log.level" => Some(HeaderKey::Level),
            "caller" | "pos" | "file" | "source" => Some(HeaderKey::Caller),
            "msg" | "message" => Some(HeaderKey::Message),
            _ => None,
        }
    }

    /// Takes the value into its column, unless that is filled or the value is of another kind.
    fn read(self, value: &str, record: &mut Record) -> bool {
        match self {
            HeaderKey::Time if record.stamp.is_none() => {
                let found = json::stamp(value);
                record.stamp = found.map(|(stamp, _)| stamp);
                // With text after its time, it stays a field too.
                found.is_some_and(|(_, rest)| rest.is_empty())
            }
            HeaderKey::Level if record.level.is_none() => {
                record.level = level::in_field(value);
                record.level.is_some()
            }
            HeaderKey::Caller if record.caller.is_empty() && plain::is_caller(value) => {
                record.caller.push_str(value);
                true
            }
            _ => false,
        }
    }
}

/// Whether a line starts here: a time or a level, and soon a level or a message. One such key alone is a field.
pub(in crate::parse) fn starts_with_header(text: &str) -> bool {
    // A bare value runs on to the next key, however far that is.
    let text = &text[..text.floor_char_boundary(300)];
    let Some((key, value, mut rest)) = pair(text) else { return false };
    if !HeaderKey::of(key).is_some_and(|header| header.read(value.as_written(), &mut Record::default())) {
        return false;
    }
    while let Some((next, _, after)) = pair(skip_blanks(rest)) {
        if HeaderKey::of(next).is_some_and(|header| header != HeaderKey::Caller) {
            return next != key;
        }
        rest = after;
    }
    false
}

fn start(line: &str, record: &mut Record) -> bool {
    if key_length(line).is_none() {
        return false;
    }
    let mut rest = line;
    let mut pairs = 0;
    let mut bare_length = 0;
    while let Some((key, value, after)) = pair(rest) {
        pairs += 1;
        let as_written = &rest[..rest.len() - after.len()];
        rest = skip_blanks(after);
        // A logger writes its time before the message, and these are names that programs use too.
        let is_payload = matches!(key, "time" | "t") && record.attrs.get("msg").is_some();
        match HeaderKey::of(key) {
            Some(HeaderKey::Message) if record.attrs.get("msg").is_none() => {
                record.attrs.insert_with("msg", |out| value.write(out));
                let bare = record.attrs.get("msg").unwrap_or_default();
                bare_length = bare.len();
                record.message.insert_str(0, bare);
            }
            Some(header) if !is_payload && header.read(value.as_written(), record) => {}
            _ => {
                record.attrs.insert_with(key, |out| value.write(out));
                record.message.extend([" ", as_written]);
            }
        }
    }
    if !rest.is_empty() {
        record.message.extend([" ", rest]);
    }
    if bare_length == 0 && !record.message.is_empty() {
        record.message.remove(0);
    }
    record.format = if line.starts_with("time=\"") { "logrus" } else { "logfmt" }.into();
    pairs >= 2 && (record.level.is_some() || record.stamp.is_some() || bare_length > 0)
}

#[cfg(test)]
mod tests {
    use super::super::read_line;
    use super::*;

    #[test]
    fn the_message_comes_first_and_no_text_is_lost() {
        for (line, expected) in [
            (r#"level=info job=7 msg="a \"b\"" took=2s"#, Some(r#"a "b" job=7 took=2s"#)),
            ("level=error msg=out of paper", Some("out of paper")),
            (r#"level=loud ts=2024-03-09T10:00:00Z a="b" tail"#, Some(r#"level=loud a="b" tail"#)),
            ("HOME=/root SHELL=sh", None),
        ] {
            assert_eq!(read_line(&FORMAT, line).map(|record| record.message).as_deref(), expected, "{line}");
        }
    }
}
