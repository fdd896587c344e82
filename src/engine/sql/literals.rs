//! Times and durations as people write them.

use arrow::compute::kernels::cast_utils::{parse_interval_month_day_nano, string_to_datetime};
use arrow::datatypes::IntervalMonthDayNano;
use chrono::Utc;

use crate::engine::functions::interval_seconds;
use crate::text::duration::go_seconds;

/// The text in a form that Arrow reads as a timestamp, which it does not without seconds.
pub(in crate::engine) fn timestamp(text: &str) -> Option<String> {
    let text = match text.trim() {
        "infinity" => "9999-12-31",
        "-infinity" => "0001-01-01",
        other => other,
    };
    let with_seconds = || Some(format!("{}:00{}", text.get(..16)?, text.get(16..)?));
    [Some(text.to_owned()), with_seconds()].into_iter().flatten().find(|text| string_to_datetime(&Utc, text).is_ok())
}

/// `1h30m`, `5 minutes`, `2d`, `00:05:00`, or a bare number of seconds, which Arrow would take for months.
pub(in crate::engine) fn interval(text: &str) -> Option<IntervalMonthDayNano> {
    let text = text.trim();
    match text.parse().ok().or_else(|| go_seconds(text)).or_else(|| clock_seconds(text)) {
        Some(seconds) => crate::engine::functions::seconds_interval(seconds),
        None => parse_interval_month_day_nano(text).ok().filter(|_| !text.is_empty()),
    }
}

pub(in crate::engine) fn duration_seconds(text: &str) -> Option<f64> {
    interval(text).map(interval_seconds)
}

fn clock_seconds(text: &str) -> Option<f64> {
    let parts: Vec<f64> = text.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let seconds = parts.iter().zip([3600.0, 60.0, 1.0]).map(|(count, unit)| count * unit).sum();
    (matches!(parts.len(), 2 | 3) && !text.contains('-')).then_some(seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps() {
        for (text, read) in [
            ("2024-05-16 02:41", Some("2024-05-16 02:41:00")),
            ("2024-05-16T02:41Z", Some("2024-05-16T02:41:00Z")),
            ("2024-05-16 02:41+02:00", Some("2024-05-16 02:41:00+02:00")),
            ("2024-05-16", Some("2024-05-16")),
            ("2024-13-16 02:41", None),
            ("yesterday at noon, perhaps", None),
        ] {
            assert_eq!(timestamp(text).as_deref(), read, "{text}");
        }
    }

    #[test]
    fn durations() {
        for (text, seconds) in [
            ("5", Some(5.0)),
            ("5m", Some(300.0)),
            ("1h30m", Some(5400.0)),
            ("2d", Some(172_800.0)),
            ("5 minutes", Some(300.0)),
            ("00:05:01.5", Some(301.5)),
            ("-250ms", Some(-0.25)),
            ("soon", None),
            ("inf", None),
            ("", None),
        ] {
            assert_eq!(duration_seconds(text), seconds, "{text}");
        }
    }
}
