//! Functions of times and durations.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Float64Array, Int64Array, IntervalMonthDayNanoArray, StringViewArray,
    TimestampMicrosecondArray,
};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Float64Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, TimeUnit,
    TimestampMicrosecondType,
};
use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{DateTime, Datelike, Months, Utc};
use datafusion::error::Result;

use super::scalar::Scalar;
use super::scalar::SqlType::*;
use crate::engine::SqlError;
use crate::engine::sql::duration_seconds;
use crate::model::SECOND;
use crate::text::duration::go_seconds;
use crate::text::time::DAY;

/// Buckets are counted from a Monday, 2000-01-03, as in DuckDB.
const BUCKET_ORIGIN: i64 = 10_959 * DAY;

pub(in crate::engine) static SECONDS: Scalar = Scalar {
    syntax: "seconds(x)",
    description: "The seconds in a difference of times, an interval, or a Go duration such as '1h31m34s'. \
                  NULL for other text.",
    takes: &[&[Text], &[Span]],
    gives: Double,
    invoke: |arguments| Ok(Arc::new(seconds(&arguments[0])?)),
};

pub(super) static EPOCH: Scalar = Scalar {
    syntax: "epoch(ts)",
    description: "The seconds since 1970, with their fraction; or those in an interval.",
    takes: &[&[Timestamp], &[Span]],
    gives: Double,
    invoke: SECONDS.invoke,
};

pub(super) static EPOCH_MS: Scalar = Scalar {
    syntax: "epoch_ms(ts)",
    description: "The whole milliseconds since 1970.",
    takes: &[&[Timestamp]],
    gives: Integer,
    invoke: |arguments| Ok(Arc::new(times(&arguments[0]).unary::<_, Int64Type>(|micros| micros.div_euclid(1000)))),
};

pub(in crate::engine) static TO_SECONDS: Scalar = Scalar {
    syntax: "to_seconds(number)",
    description: "An interval of so many seconds, to add to a time.",
    takes: &[&[Double]],
    gives: Span,
    invoke: |arguments| intervals(arguments[0].as_primitive::<Float64Type>().iter()),
};

pub(in crate::engine) static TO_INTERVAL: Scalar = Scalar {
    syntax: "to_interval(text)",
    description: "The interval that '1h30m', '5 minutes' or a number of seconds spells. NULL for other text.",
    takes: &[&[Text]],
    gives: Span,
    invoke: |arguments| intervals(arguments[0].as_string_view().iter().map(|text| duration_seconds(text?))),
};

pub(super) static TIME_BUCKET: Scalar = Scalar {
    syntax: "time_bucket(width, ts)",
    description: "The start of the bucket of that width, such as '5m', in which the time falls.",
    takes: &[&[Span, Timestamp]],
    gives: Timestamp,
    invoke: |arguments| {
        let widths = cast(&arguments[0], &DataType::Interval(arrow::datatypes::IntervalUnit::MonthDayNano))?;
        let rows = widths.as_primitive::<IntervalMonthDayNanoType>().iter().zip(times(&arguments[1]));
        timestamps(rows.map(|(width, ts)| width.zip(ts).map(|(width, ts)| bucket(width, ts)).transpose()))
    },
};

pub(super) static DATE_DIFF: Scalar = Scalar {
    syntax: "date_diff(part, start, end)",
    description: "How many boundaries of a part, such as 'minute' or 'day', lie between two times.",
    takes: &[&[Text, Timestamp, Timestamp]],
    gives: Integer,
    invoke: |arguments| {
        let rows = arguments[0].as_string_view().iter().zip(times(&arguments[1]).iter().zip(times(&arguments[2])));
        let difference = |(part, (start, end))| Ok(count_of(part, end)?.saturating_sub(count_of(part, start)?));
        let differences = rows.map(|(part, (start, end))| part.zip(start.zip(end)).map(difference).transpose());
        Ok(Arc::new(differences.collect::<Result<Int64Array>>()?))
    },
};

pub(super) static STRFTIME: Scalar = Scalar {
    syntax: "strftime(ts, format)",
    description: "A time as text, in a format such as '%H:%M:%S'. %g is milliseconds and %f microseconds.",
    takes: &[&[Timestamp, Text], &[Text, Timestamp]],
    gives: Text,
    invoke: |arguments| {
        let is_time_first = matches!(arguments[0].data_type(), DataType::Timestamp(..));
        let (stamps, formats) =
            if is_time_first { (&arguments[0], &arguments[1]) } else { (&arguments[1], &arguments[0]) };
        let rows = times(stamps).iter().zip(formats.as_string_view());
        let texts = rows.map(|(ts, format)| ts.zip(format).map(|(ts, format)| write_time(ts, format)).transpose());
        Ok(Arc::new(texts.collect::<Result<StringViewArray>>()?))
    },
};

pub(super) static STRPTIME: Scalar = Scalar {
    syntax: "strptime(text, format)",
    description: "The time that the text spells in a format such as '%d/%b/%Y:%H:%M:%S'. NULL where it does not.",
    takes: &[&[Text, Text]],
    gives: Timestamp,
    invoke: |arguments| {
        let rows = arguments[0].as_string_view().iter().zip(arguments[1].as_string_view());
        timestamps(rows.map(|(text, format)| Ok(text.zip(format).and_then(|(text, format)| read_time(text, format)))))
    },
};

fn times(array: &ArrayRef) -> &TimestampMicrosecondArray {
    array.as_primitive::<TimestampMicrosecondType>()
}

fn timestamps(values: impl Iterator<Item = Result<Option<i64>>>) -> Result<ArrayRef> {
    Ok(Arc::new(values.collect::<Result<TimestampMicrosecondArray>>()?.with_timezone("UTC")))
}

fn intervals(seconds: impl Iterator<Item = Option<f64>>) -> Result<ArrayRef> {
    let too_long = |seconds| SqlError::new(format!("an interval cannot be {seconds} seconds long")).into();
    let interval = |seconds| seconds_interval(seconds).ok_or_else(|| too_long(seconds));
    Ok(Arc::new(seconds.map(|it| it.map(interval).transpose()).collect::<Result<IntervalMonthDayNanoArray>>()?))
}

fn seconds(array: &ArrayRef) -> Result<Float64Array> {
    Ok(match array.data_type() {
        DataType::Duration(unit) | DataType::Timestamp(unit, _) => {
            let in_a_second = match unit {
                TimeUnit::Second => 1.0,
                TimeUnit::Millisecond => 1e3,
                TimeUnit::Microsecond => 1e6,
                TimeUnit::Nanosecond => 1e9,
            };
            cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().unary(|count| count as f64 / in_a_second)
        }
        DataType::Interval(_) => array.as_primitive::<IntervalMonthDayNanoType>().unary(interval_seconds),
        _ => array.as_string_view().iter().map(|text| go_seconds(text?)).collect(),
    })
}

/// A month counts as 30 days, as in DuckDB.
pub(in crate::engine) fn interval_seconds(interval: IntervalMonthDayNano) -> f64 {
    (f64::from(interval.months) * 30.0 + f64::from(interval.days)) * 86_400.0 + interval.nanoseconds as f64 / 1e9
}

pub(in crate::engine) fn seconds_interval(seconds: f64) -> Option<IntervalMonthDayNano> {
    let nanos = (seconds * 1e9).round();
    (nanos.abs() < i64::MAX as f64).then(|| IntervalMonthDayNano::new(0, 0, nanos as i64))
}

fn calendar(ts: i64) -> Result<DateTime<Utc>> {
    Ok(DateTime::from_timestamp_micros(ts).ok_or_else(|| SqlError::new("a time is outside the calendar"))?)
}

fn bucket(width: IntervalMonthDayNano, ts: i64) -> Result<i64> {
    let micros = i128::from(width.days) * i128::from(DAY) + i128::from(width.nanoseconds / 1000);
    let start = match (width.months, micros) {
        (0, 1..) => {
            i64::try_from(i128::from(ts) - (i128::from(ts) - i128::from(BUCKET_ORIGIN)).rem_euclid(micros)).ok()
        }
        (1.., 0) => {
            let excess = (count_of("month", ts)? - 2000 * 12).rem_euclid(width.months.into()) as u32;
            let first = calendar(ts - ts.rem_euclid(DAY))?.with_day(1);
            first.and_then(|first| first.checked_sub_months(Months::new(excess))).map(|start| start.timestamp_micros())
        }
        _ => None,
    };
    Ok(start.ok_or_else(|| SqlError::new("a bucket is some months wide, or some time of more than 0"))?)
}

/// How many whole `part`s have passed at `ts`, since some fixed time.
fn count_of(part: &str, ts: i64) -> Result<i64> {
    let months = || calendar(ts).map(|date| i64::from(date.year()) * 12 + i64::from(date.month0()));
    Ok(match part.to_lowercase().as_str() {
        "microsecond" | "microseconds" | "us" => ts,
        "millisecond" | "milliseconds" | "ms" => ts.div_euclid(1000),
        "second" | "seconds" | "sec" | "s" => ts.div_euclid(SECOND),
        "minute" | "minutes" | "min" | "m" => ts.div_euclid(60 * SECOND),
        "hour" | "hours" | "h" => ts.div_euclid(3600 * SECOND),
        "day" | "days" | "d" => ts.div_euclid(DAY),
        "month" | "months" => months()?,
        "year" | "years" => months()?.div_euclid(12),
        _ => {
            let error = SqlError::new(format!("'{part}' is not a part of a time")).about(part);
            return Err(error
                .with_help("they are microsecond, millisecond, second, minute, hour, day, month and year")
                .into());
        }
    })
}

/// DuckDB's format in chrono's spelling, which differs for fractions of a second.
fn chrono_format(format: &str) -> String {
    let respell = |piece: &str| piece.replace("%f", "%6f").replace("%g", "%3f").replace("%n", "%9f");
    format.split("%%").map(respell).collect::<Vec<_>>().join("%%")
}

fn write_time(ts: i64, format: &str) -> Result<String> {
    let mut text = String::new();
    write!(text, "{}", calendar(ts)?.format(&chrono_format(format)))
        .map_err(|_| SqlError::new(format!("'{format}' is not a format for times")).about(format))?;
    Ok(text)
}

fn read_time(text: &str, format: &str) -> Option<i64> {
    let mut parsed = Parsed::new();
    parse(&mut parsed, text, StrftimeItems::new(&chrono_format(&format.replace(".%f", "%.f")))).ok()?;
    // Each of these is refused where the text has given another.
    if parsed.timestamp().is_none() {
        if parsed.hour_mod_12().is_none() {
            parsed.set_hour(0).ok()?;
        }
        let _ = parsed.set_minute(0);
    }
    let _ = parsed.set_offset(0);
    Some(parsed.to_datetime().ok()?.timestamp_micros())
}
