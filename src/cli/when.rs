//! The value of `--since` and `--older-than`.

use arrow::compute::kernels::cast_utils::{parse_interval_month_day_nano, string_to_datetime};
use chrono::{DateTime, TimeDelta, Utc};

use crate::model::Micros;
use crate::text::duration::go_seconds;

const DAYS_IN_A_MONTH: i64 = 30;

/// A date, or a duration before now.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct When {
    pub(super) as_typed: String,
    time: DateTime<Utc>,
}

impl When {
    pub(super) fn parse(text: &str) -> Result<When, String> {
        When::before(text, Utc::now()).ok_or_else(|| {
            "give a date such as 2025-06-11 or '2025-06-11 10:30', or a duration such as 60d or 12h".into()
        })
    }

    fn before(text: &str, now: DateTime<Utc>) -> Option<When> {
        let text = text.trim();
        // A bare number could be days, a year or a date.
        if text.starts_with('-') || text.parse::<f64>().is_ok() {
            return None;
        }
        let time = date(text).or_else(|| now.checked_sub_signed(duration(text)?))?;
        Some(When { as_typed: text.to_owned(), time })
    }

    pub(super) fn micros(&self) -> Micros {
        self.time.timestamp_micros()
    }
}

impl std::fmt::Display for When {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} UTC", self.time.format("%F %T"))
    }
}

fn date(text: &str) -> Option<DateTime<Utc>> {
    let with_seconds = || string_to_datetime(&Utc, &format!("{}:00{}", text.get(..16)?, text.get(16..)?)).ok();
    string_to_datetime(&Utc, text).ok().or_else(with_seconds)
}

fn duration(text: &str) -> Option<TimeDelta> {
    if let Some(seconds) = go_seconds(text) {
        return TimeDelta::try_milliseconds((seconds * 1000.0) as i64);
    }
    // Arrow would take a last number without a unit for months.
    let interval = parse_interval_month_day_nano(text).ok().filter(|_| text.ends_with(char::is_alphabetic))?;
    let days = i64::from(interval.months) * DAYS_IN_A_MONTH + i64::from(interval.days);
    TimeDelta::try_days(days)?.checked_add(&TimeDelta::nanoseconds(interval.nanoseconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_durations() {
        let now = "2025-03-31T12:00:00Z".parse().unwrap();
        for (text, expected) in [
            ("2025-03-01", Some("2025-03-01 00:00:00")),
            ("2025-03-01 10:30", Some("2025-03-01 10:30:00")),
            ("2025-03-01T10:30:00+02:00", Some("2025-03-01 08:30:00")),
            ("30d", Some("2025-03-01 12:00:00")),
            ("2w", Some("2025-03-17 12:00:00")),
            ("1 day 12 hours", Some("2025-03-30 00:00:00")),
            ("3 days", Some("2025-03-28 12:00:00")),
            ("1h30m", Some("2025-03-31 10:30:00")),
            ("60", None),
            ("-3d", None),
            ("2025-03", None),
            ("2025-13-01", None),
            ("soon", None),
            ("", None),
        ] {
            let found = When::before(text, now).map(|when| when.to_string());
            assert_eq!(found, expected.map(|time| format!("{time} UTC")), "{text}");
        }
    }
}
