//! Formats that users describe in a TOML file.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use chrono::format::{Item, Parsed, StrftimeItems};
use chrono::{NaiveTime, Timelike};
use regex::Regex;
use serde::Deserialize;
use toml::Spanned;

use crate::model::{Level, SECOND};
use crate::parse::level;
use crate::parse::record::{Record, set};
use crate::text::decode::decode_text;
use crate::text::duration::go_seconds;
use crate::text::time::{Stamp, Yearless, dated, from_epoch, month_first};

/// They are tried in their order, before the built-in formats.
#[derive(Clone, Debug, Default)]
pub(crate) struct UserFormats(Vec<UserFormat>);

impl UserFormats {
    pub(crate) fn load(files: &[PathBuf]) -> Result<UserFormats> {
        let load = |file: &PathBuf| {
            let toml =
                std::fs::read(file).with_context(|| format!("cannot read the parser file {}", file.display()))?;
            UserFormat::from_toml(&decode_text(&toml)).map_err(|mistake| anyhow!("{}, {mistake}", file.display()))
        };
        files.iter().map(load).collect::<Result<_>>().map(UserFormats)
    }

    #[inline]
    pub(in crate::parse) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(in crate::parse) fn matches(&self, line: &str) -> bool {
        self.0.iter().any(|format| format.regex.is_match(line))
    }

    #[inline]
    pub(in crate::parse) fn start(&self, line: &str, record: &mut Record) -> bool {
        self.0.iter().any(|format| format.start(line, record))
    }
}

#[derive(Clone, Debug)]
struct UserFormat {
    name: String,
    regex: Regex,
    time_format: Option<Vec<Item<'static>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    name: Spanned<String>,
    regex: Spanned<String>,
    time_format: Option<Spanned<String>>,
    samples: Spanned<Vec<Spanned<String>>>,
}

impl UserFormat {
    /// Reads and checks a description. An error starts with its line.
    fn from_toml(toml: &str) -> Result<UserFormat> {
        let mistake = |at: usize, what: &dyn std::fmt::Display| {
            anyhow!("line {}: {what}", toml.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1)
        };
        let Description { name, regex, time_format, samples } =
            toml::from_str(toml).map_err(|error| mistake(error.span().unwrap_or_default().start, &error.message()))?;
        if name.get_ref().is_empty() || name.get_ref() == "text" || name.get_ref() == "monitor" {
            return Err(mistake(name.span().start, &"this name cannot be that of a format"));
        }
        let read_time_format = |format: Spanned<String>| {
            StrftimeItems::new(format.get_ref())
                .parse_to_owned()
                .map_err(|_| mistake(format.span().start, &"time_format is no strftime format"))
        };
        let format = UserFormat {
            name: name.into_inner(),
            regex: Regex::new(regex.get_ref()).map_err(|error| mistake(regex.span().start, &error))?,
            time_format: time_format.map(read_time_format).transpose()?,
        };
        if samples.get_ref().is_empty() {
            return Err(mistake(samples.span().start, &"give at least one sample line"));
        }
        for sample in samples.get_ref() {
            let found = format
                .regex
                .captures(sample.get_ref())
                .ok_or_else(|| mistake(sample.span().start, &"the regex does not match this sample"))?;
            if let Some(time) = found.name("ts").map(|time| time.as_str()).filter(|time| format.stamp(time).is_none()) {
                return Err(mistake(
                    sample.span().start,
                    &format!("cannot read {time:?} as a date and time: check time_format"),
                ));
            }
        }
        Ok(format)
    }

    fn start(&self, line: &str, record: &mut Record) -> bool {
        let Some(found) = self.regex.captures(line) else { return false };
        record.format = self.name.clone().into();
        // Whatever the regex leaves unmatched stays in the message.
        let (whole, message) = (found.get_match(), found.name("message"));
        match message {
            Some(message) if whole.start() == 0 => record.message.extend([message.as_str(), &line[whole.end()..]]),
            _ => record.message.push_str(line),
        }
        for (name, value) in
            self.regex.capture_names().flatten().filter_map(|name| Some((name, found.name(name)?.as_str())))
        {
            if !value.is_empty() && self.fill_column(name, value, record).is_none() {
                record.attrs.insert(name, value);
            }
        }
        true
    }

    /// `None` if the group is no column, or the value does not suit it.
    fn fill_column(&self, group: &str, value: &str, record: &mut Record) -> Option<()> {
        match group {
            "message" => {}
            "ts" => record.stamp = Some(self.stamp(value)?),
            "level" => {
                record.level = Some(match value.as_bytes() {
                    [letter] => Level::from_letter(*letter)?,
                    _ => level::in_field(value)?,
                })
            }
            "pid" => record.pid = Some(value.parse().ok()?),
            "duration_s" => {
                record.duration_s =
                    Some(value.parse().ok().filter(|seconds: &f64| seconds.is_finite()).or_else(|| go_seconds(value))?)
            }
            "caller" => set(&mut record.caller, value),
            "component" => set(&mut record.component, value),
            "reason" => set(&mut record.reason, value),
            "namespace" => set(&mut record.about.namespace, value),
            "pod" => set(&mut record.about.pod, value),
            "container" => set(&mut record.about.container, value),
            "node" => set(&mut record.about.node, value),
            _ => return None,
        }
        Some(())
    }

    fn stamp(&self, text: &str) -> Option<Stamp> {
        let Some(items) = &self.time_format else {
            let stamp = dated(text).map(|(stamp, _)| stamp).or_else(|| Some(Stamp::Yearless(month_first(text)?.0)));
            return stamp.or_else(|| Some(Stamp::Exact(from_epoch(text.parse().ok()?)?)));
        };
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, text, items.iter()).ok()?;
        if parsed.offset().is_some() || parsed.timestamp().is_some() {
            return Some(Stamp::Exact(parsed.to_datetime().ok()?.timestamp_micros()));
        }
        if let Ok(local) = parsed.to_naive_datetime_with_offset(0) {
            return Some(Stamp::Local(local.and_utc().timestamp_micros()));
        }
        let time: NaiveTime = parsed.to_naive_time().ok()?;
        let time_of_day = i64::from(time.num_seconds_from_midnight()) * SECOND + i64::from(time.nanosecond() / 1000);
        Yearless::new(parsed.month()?.into(), parsed.day()?.into(), time_of_day).map(Stamp::Yearless)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GATE: &str = "name = 'gate'
regex = '^(?<ts>\\S+ \\S+) (?<level>\\w+) door=(?<door>\\d+) (?<message>\\w+)'
time_format = '%d.%m.%Y %H:%M:%S'
samples = [
  '09.03.2024 12:00:00 WARN door=4 stuck',
]";

    #[test]
    fn groups_fill_columns_or_attrs() {
        let mut record = Record::default();
        assert!(UserFormat::from_toml(GATE).unwrap().start("09.03.2024 12:00:00 E door=4 stuck again", &mut record));
        assert_eq!((record.stamp, record.level), (Some(Stamp::Local(1_709_985_600 * SECOND)), Some(Level::Error)));
        assert_eq!((record.message.as_str(), record.attrs.get("door")), ("stuck again", Some("4")));
    }

    #[test]
    fn mistakes_are_reported_with_their_line() {
        for (right, wrong, expected) in [
            ("(?<door>", "(?<door", "line 2: regex parse error"),
            ("time_format", "timeformat", "line 3: unknown field"),
            ("%Y", "%!", "line 3: time_format"),
            ("door=4", "gate=4", "line 5: the regex does not match"),
            ("09.03.2024", "2024-03-09", "line 5: cannot read"),
        ] {
            let error = UserFormat::from_toml(&GATE.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
