//! What each JSON logger calls its time, level and message. A new one is a row in [`DIALECTS`].

use std::borrow::Cow;

use super::json::{self, Fields};
use crate::model::Level;
use crate::parse::level;

/// Each list of keys is in the order of preference. `a/b` is the member `b` of the object `a`.
pub(super) struct Dialect {
    /// The keys by which it is told: a record has them all.
    marks: &'static [&'static str],
    pub(super) time: &'static [&'static str],
    pub(super) level: &'static [&'static str],
    pub(super) message: &'static [&'static str],
    pub(super) caller: &'static [&'static str],
    /// The level that a number stands for.
    numbered: fn(u32) -> Option<Level>,
    /// The level of a record that states none.
    pub(super) unstated: fn(&Fields<'_>) -> Option<Level>,
    /// An object whose members are the record's own fields.
    pub(super) fields: Option<&'static str>,
}

/// zap, logrus, slog, zerolog, klog, winston, structlog, Logstash, ECS and their like.
const COMMON: Dialect = Dialect {
    marks: &[],
    time: &["ts", "time", "timestamp", "@timestamp", "t"],
    level: &[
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
    message: &["msg", "message"],
    caller: &["caller", "pos", "file", "source"],
    numbered: |_| None,
    unstated: level_of_klog,
    fields: None,
};

/// The first whose marks a record has is its dialect.
static DIALECTS: &[Dialect] = &[
    // hclog
    Dialect { marks: &["@message"], level: &["@level"], message: &["@message"], caller: &["@caller"], ..COMMON },
    // Serilog's compact format, which leaves out the level Information
    Dialect {
        marks: &["@t"],
        time: &["@t"],
        level: &["@l"],
        message: &["@m", "@mt"],
        unstated: |_| Some(Level::Info),
        ..COMMON
    },
    // Serilog's JsonFormatter
    Dialect {
        marks: &["Timestamp", "Level"],
        time: &["Timestamp"],
        level: &["Level"],
        message: &["RenderedMessage", "Message", "MessageTemplate"],
        fields: Some("Properties"),
        ..COMMON
    },
    // Microsoft.Extensions.Logging
    Dialect {
        marks: &["LogLevel", "Message"],
        time: &["Timestamp"],
        level: &["LogLevel"],
        message: &["Message"],
        ..COMMON
    },
    // python-json-logger, whose keys each program chooses
    Dialect { marks: &["levelname"], ..PYTHON },
    Dialect { marks: &["levelno"], ..PYTHON },
    Dialect { marks: &["asctime"], ..PYTHON },
    // Loguru
    Dialect {
        marks: &["text", "record/level"],
        time: &["record/time/repr"],
        level: &["record/level/name"],
        message: &["record/message"],
        ..COMMON
    },
    // structlog
    Dialect { marks: &["event", "level"], message: &["msg", "message", "event"], numbered: level_of_pino, ..COMMON },
    // Rust's tracing
    Dialect {
        marks: &["fields", "level"],
        message: &["msg", "message", "fields/message"],
        fields: Some("fields"),
        numbered: level_of_pino,
        ..COMMON
    },
    // Monolog
    Dialect { marks: &["level_name", "datetime"], time: &["datetime"], level: &["level_name"], ..COMMON },
    // Log4j's JsonLayout
    Dialect { marks: &["loggerName", "level"], time: &["timeMillis", "instant", "timestamp", "@timestamp"], ..COMMON },
    // GELF
    Dialect { marks: &["short_message"], message: &["short_message"], numbered: level::of_syslog, ..COMMON },
    // PostgreSQL's jsonlog
    Dialect { marks: &["error_severity"], level: &["error_severity"], ..COMMON },
    // MongoDB
    Dialect { marks: &["t/$date", "s"], time: &["t/$date"], level: &["s"], ..COMMON },
    // Go's and .NET's field names, left as they are
    Dialect { marks: &["Time", "Level"], time: &["Time"], level: &["Level"], message: &["Msg", "Message"], ..COMMON },
    // Google Cloud Logging
    Dialect { marks: &["textPayload"], message: &["textPayload"], ..COMMON },
    // zap's development keys
    Dialect { marks: &["L", "M"], time: &["T"], level: &["L"], message: &["M"], caller: &["C"], ..COMMON },
    // pino and bunyan
    Dialect { marks: &["level", "time"], numbered: level_of_pino, ..COMMON },
    Dialect { marks: &["level", "pid", "hostname"], numbered: level_of_pino, ..COMMON },
];

const PYTHON: Dialect = Dialect {
    time: &["asctime", "timestamp", "created", "@timestamp", "ts", "time"],
    level: &["levelname", "levelno", "level", "severity"],
    message: &["message", "msg", "event"],
    numbered: |number| level_by_tens(number + 10),
    ..COMMON
};

impl Dialect {
    pub(super) fn of(fields: &Fields<'_>) -> &'static Dialect {
        let fits = |dialect: &&Dialect| dialect.marks.iter().all(|mark| value_at(fields, mark).is_some());
        DIALECTS.iter().find(fits).unwrap_or(&COMMON)
    }

    pub(super) fn read_level(&self, value: &str) -> Option<Level> {
        match (value.parse(), value.as_bytes()) {
            (Ok(number @ ..1000), _) => (self.numbered)(number),
            (_, [letter] | [letter @ b'D', b'1'..=b'5']) => Level::from_letter(*letter),
            _ => level::in_field(value),
        }
    }
}

/// The text of the value at a key or a path, unless it is missing or null.
pub(super) fn value_at<'a>(fields: &Fields<'a>, path: &str) -> Option<Cow<'a, str>> {
    // Paths are few, and this is asked many times for each line.
    match path.bytes().position(|byte| byte == b'/') {
        Some(slash) => value_at(&json::fields(fields.raw(&path[..slash])?)?, &path[slash + 1..]),
        None => fields.raw(path).map(json::text),
    }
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
