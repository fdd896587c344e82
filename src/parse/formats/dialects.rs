//! What each JSON logger calls its time, level and message. A new one is a row in [`DIALECTS`].

use super::json::{self, Fields};
use super::members::{KeyBits, key_bit};
use crate::model::Level;
use crate::parse::level;

macro_rules! keys {
    ($($path:literal),* $(,)?) => { &[$(Key::new($path)),*] };
}

/// Each list of keys is in the order of preference. `a/b` is the member `b` of the object `a`.
pub(super) struct Dialect {
    /// The keys by which it is told: a record has them all.
    marks: &'static [Key],
    pub(super) time: &'static [Key],
    pub(super) level: &'static [Key],
    pub(super) message: &'static [Key],
    pub(super) caller: &'static [Key],
    /// The level that a number stands for.
    numbered: fn(u32) -> Option<Level>,
    /// The level of a record that states none.
    pub(super) unstated: fn(&Fields<'_>) -> Option<Level>,
    /// An object whose members are the record's own fields.
    pub(super) fields: Option<&'static str>,
}

/// zap, logrus, slog, zerolog, klog, winston, structlog, Logstash, ECS and their like.
const COMMON: Dialect = Dialect {
    marks: keys![],
    time: keys!["ts", "time", "timestamp", "@timestamp", "t"],
    level: keys![
        "level",
        "severity",
        "lvl",
        "log.level",
        "log/level",
        "loglevel",
        "log_level",
        "levelname",
        "severityText",
    ],
    message: keys!["msg", "message"],
    caller: keys!["caller", "pos", "file", "source"],
    numbered: |_| None,
    unstated: level_of_klog,
    fields: None,
};

/// The first whose marks a record has is its dialect.
const DIALECTS: &[Dialect] = &[
    // hclog
    Dialect {
        marks: keys!["@message"],
        level: keys!["@level"],
        message: keys!["@message"],
        caller: keys!["@caller"],
        ..COMMON
    },
    // Serilog's compact format, which leaves out the level Information
    Dialect {
        marks: keys!["@t"],
        time: keys!["@t"],
        level: keys!["@l"],
        message: keys!["@m", "@mt"],
        unstated: |_| Some(Level::Info),
        ..COMMON
    },
    // Serilog's JsonFormatter
    Dialect {
        marks: keys!["Timestamp", "Level"],
        time: keys!["Timestamp"],
        level: keys!["Level"],
        message: keys!["RenderedMessage", "Message", "MessageTemplate"],
        fields: Some("Properties"),
        ..COMMON
    },
    // Microsoft.Extensions.Logging
    Dialect {
        marks: keys!["LogLevel", "Message"],
        time: keys!["Timestamp"],
        level: keys!["LogLevel"],
        message: keys!["Message"],
        ..COMMON
    },
    // python-json-logger, whose keys each program chooses
    Dialect { marks: keys!["levelname"], ..PYTHON },
    Dialect { marks: keys!["levelno"], ..PYTHON },
    Dialect { marks: keys!["asctime"], ..PYTHON },
    // Loguru
    Dialect {
        marks: keys!["text", "record/level"],
        time: keys!["record/time/repr"],
        level: keys!["record/level/name"],
        message: keys!["record/message"],
        ..COMMON
    },
    // structlog
    Dialect {
        marks: keys!["event", "level"],
        message: keys!["msg", "message", "event"],
        numbered: level_of_pino,
        ..COMMON
    },
    // Rust's tracing
    Dialect {
        marks: keys!["fields", "level"],
        message: keys!["msg", "message", "fields/message"],
        fields: Some("fields"),
        numbered: level_of_pino,
        ..COMMON
    },
    // Monolog
    Dialect { marks: keys!["level_name", "datetime"], time: keys!["datetime"], level: keys!["level_name"], ..COMMON },
    // Log4j's JsonLayout
    Dialect {
        marks: keys!["loggerName", "level"],
        time: keys!["timeMillis", "instant", "timestamp", "@timestamp"],
        ..COMMON
    },
    // GELF
    Dialect { marks: keys!["short_message"], message: keys!["short_message"], numbered: level::of_syslog, ..COMMON },
    // PostgreSQL's jsonlog
    Dialect { marks: keys!["error_severity"], level: keys!["error_severity"], ..COMMON },
    // MongoDB
    Dialect { marks: keys!["t/$date", "s"], time: keys!["t/$date"], level: keys!["s"], ..COMMON },
    // Go's and .NET's field names, left as they are
    Dialect {
        marks: keys!["Time", "Level"],
        time: keys!["Time"],
        level: keys!["Level"],
        message: keys!["Msg", "Message"],
        ..COMMON
    },
    // Google Cloud Logging
    Dialect { marks: keys!["textPayload"], message: keys!["textPayload"], ..COMMON },
    // zap's development keys
    Dialect {
        marks: keys!["L", "M"],
        time: keys!["T"],
        level: keys!["L"],
        message: keys!["M"],
        caller: keys!["C"],
        ..COMMON
    },
    // pino and bunyan
    Dialect { marks: keys!["level", "time"], numbered: level_of_pino, ..COMMON },
    Dialect { marks: keys!["level", "pid", "hostname"], numbered: level_of_pino, ..COMMON },
];

/// For each dialect, the bits of all its marks.
const MARK_BITS: [KeyBits; DIALECTS.len()] = {
    let (mut bits, mut index) = ([0; DIALECTS.len()], 0);
    while index < DIALECTS.len() {
        let mut marks = DIALECTS[index].marks;
        while let [mark, rest @ ..] = marks {
            bits[index] |= mark.first_bit;
            marks = rest;
        }
        index += 1;
    }
    bits
};

const PYTHON: Dialect = Dialect {
    time: keys!["asctime", "timestamp", "created", "@timestamp", "ts", "time"],
    level: keys!["levelname", "levelno", "level", "severity"],
    message: keys!["message", "msg", "event"],
    numbered: |number| level_by_tens(number + 10),
    ..COMMON
};

impl Dialect {
    pub(super) fn of(fields: &Fields<'_>) -> &'static Dialect {
        let fits = |&index: &usize| {
            fields.may_have(MARK_BITS[index]) && DIALECTS[index].marks.iter().all(|mark| mark.search(fields).is_some())
        };
        (0..DIALECTS.len()).find(fits).map_or(&COMMON, |index| &DIALECTS[index])
    }

    pub(super) fn read_level(&self, value: &str) -> Option<Level> {
        match (value.parse(), value.as_bytes()) {
            (Ok(number @ ..1000), _) => (self.numbered)(number),
            (_, [letter] | [letter @ b'D', b'1'..=b'5']) => Level::from_letter(*letter),
            _ => level::in_field(value),
        }
    }
}

/// A key or a path. Each line is asked for dozens, so what rules one out is worked out when compiling.
pub(super) struct Key {
    path: &'static str,
    /// How much of the path is its first key.
    first_length: usize,
    first_bit: KeyBits,
}

/// The value at a key.
pub(super) struct Found<'a> {
    pub(super) key: &'static str,
    pub(super) json: &'a str,
    /// Its place among the record's members, unless it lies inside one.
    pub(super) index: Option<usize>,
}

impl Key {
    const fn new(path: &'static str) -> Key {
        let mut first_length = 0;
        while first_length < path.len() && path.as_bytes()[first_length] != b'/' {
            first_length += 1;
        }
        Key { path, first_length, first_bit: key_bit(path.split_at(first_length).0) }
    }

    /// `None` if it is missing or null.
    #[inline]
    pub(super) fn find<'a>(&self, fields: &Fields<'a>) -> Option<Found<'a>> {
        if fields.may_have(self.first_bit) { self.search(fields) } else { None }
    }

    #[inline]
    fn search<'a>(&self, fields: &Fields<'a>) -> Option<Found<'a>> {
        let (first, rest) = self.path.split_at(self.first_length);
        let (index, json) = fields.find(first)?;
        if rest.is_empty() {
            return Some(Found { key: self.path, json, index: Some(index) });
        }
        Some(Found { key: self.path, json: value_inside(json, &rest[1..])?, index: None })
    }
}

#[inline(never)]
fn value_inside<'a>(object: &'a str, path: &str) -> Option<&'a str> {
    path.split('/').try_fold(object, |object, key| json::fields(object)?.raw(key))
}

fn level_of_pino(number: u32) -> Option<Level> {
    if (10..100).contains(&number) { level_by_tens(number) } else { None }
}

fn level_by_tens(number: u32) -> Option<Level> {
    Some(match number {
        ..30 => Level::Debug,
        30..40 => Level::Info,
        40..50 => Level::Warning,
        50..60 => Level::Error,
        60.. => Level::Fatal,
    })
}

/// klog's JSON names no level: its info records have a verbosity, its errors none.
fn level_of_klog(fields: &Fields<'_>) -> Option<Level> {
    let is_klog = fields.raw("ts").is_some_and(|ts| !ts.starts_with('"')) && fields.has("msg") && !fields.has("level");
    match is_klog {
        true if fields.has("v") => Some(Level::Info),
        true if fields.has("err") || fields.has("caller") => Some(Level::Error),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::{json, read_line};
    use crate::model::Level;
    use chrono_tz::Tz;

    #[test]
    fn each_dialect_gives_its_time_level_and_message() {
        for line in [
            r#"{"level":50,"time":1709985600500,"pid":7,"hostname":"h","msg":"stuck"}"#,
            r#"{"name":"oven","hostname":"h","pid":7,"level":50,"msg":"stuck","time":"NOON","v":0}"#,
            r#"{"@t":"NOON","@mt":"stuck","@l":"Error","Door":4}"#,
            r#"{"Timestamp":"NOON","Level":"Error","MessageTemplate":"{A}","RenderedMessage":"stuck","Properties":{"A":1}}"#,
            r#"{"Timestamp":"NOON","EventId":0,"LogLevel":"Error","Category":"Oven","Message":"stuck"}"#,
            r#"{"timestamp":"NOON","level":"ERROR","fields":{"message":"stuck","time":"2020-01-01T00:00:00Z"},"target":"oven"}"#,
            r#"{"asctime": "2024-03-09 12:00:00,500", "levelname": "ERROR", "name": "oven", "message": "stuck"}"#,
            r#"{"levelno": 40, "message": "stuck", "created": 1709985600.5}"#,
            r#"{"a": 1, "event": "stuck", "level": "error", "timestamp": "NOON"}"#,
            r#"{"text": "x", "record": {"level": {"name": "ERROR"}, "message": "stuck", "time": {"repr": "NOON"}}}"#,
            r#"{"@level":"error","@message":"stuck","@module":"oven","@timestamp":"NOON"}"#,
            r#"{"time":"NOON","level":"ERROR+2","msg":"stuck","time":"2020-01-01T00:00:00Z"}"#,
            r#"{"time":"NOON","level":"ERROR","msg":"stuck","ts":"2020-01-01T00:00:00Z"}"#,
            r#"{"level":"error","message":"stuck","time":"2020-01-01T00:00:00Z","timestamp":"NOON"}"#,
            r#"{"message":"stuck","level":400,"level_name":"ERROR","channel":"oven","datetime":"NOON"}"#,
            r#"{"instant":{"epochSecond":1709985600,"nanoOfSecond":500000000},"level":"ERROR","loggerName":"o","message":"stuck"}"#,
            r#"{"version":"1.1","short_message":"stuck","timestamp":1709985600.5,"level":3}"#,
            r#"{"timestamp":"2024-03-09 13:00:00.500 CET","error_severity":"ERROR","message":"stuck"}"#,
            r#"{"t":{"$date":"NOON"},"s":"E","c":"NETWORK","msg":"stuck"}"#,
            r#"{"@timestamp":"NOON","log":{"level":"error"},"message":"stuck"}"#,
            r#"{"Time":"NOON","Level":"Error","Msg":"stuck"}"#,
            r#"{"textPayload":"stuck","timestamp":"NOON","severity":"ERROR"}"#,
            r#"{"L":"ERROR","T":"NOON","M":"stuck"}"#,
        ] {
            let line = line.replace("NOON", "2024-03-09T12:00:00.5Z");
            let record = read_line(&json::FORMAT, &line).unwrap();
            assert_eq!(
                (record.stamp.and_then(|stamp| stamp.in_zone(Tz::UTC)), record.level, record.attrs.get("msg")),
                (Some(1_709_985_600_500_000), Some(Level::Error), Some("stuck")),
                "{line}"
            );
            assert!(json::fields(&line).unwrap().is_record(), "{line}");
        }
    }

    #[test]
    fn a_number_is_a_level_or_a_time_only_where_a_logger_means_one() {
        let record = read_line(&json::FORMAT, r#"{"level":3,"msg":"floor reached","time":250000000}"#).unwrap();
        assert_eq!((record.level, record.stamp), (None, None));
        assert_eq!(record.message, "floor reached level=3 time=250000000");
    }
}
