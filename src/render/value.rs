//! One cell of a result, and its spellings.

use std::borrow::Cow;

use arrow::array::timezone::Tz;
use arrow::array::{Array, AsArray, RecordBatch, downcast_dictionary_array};
use arrow::datatypes::{
    DataType, DurationMicrosecondType, DurationMillisecondType, DurationNanosecondType, DurationSecondType,
    Float64Type, Int64Type, IntervalMonthDayNanoType, IntervalUnit, TimeUnit, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType,
};
use arrow::util::display::array_value_to_string;
use chrono::{DateTime, FixedOffset, SecondsFormat};

use super::json;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// A decimal or another number, in digits.
    Digits(String),
    Text(Cow<'a, str>),
    Time(DateTime<FixedOffset>),
    /// Seconds.
    Duration(f64),
    List(Vec<Value<'a>>),
    /// A map or a struct.
    Map(Vec<(Cow<'a, str>, Value<'a>)>),
}

/// The rows of a batch.
pub(crate) fn rows(batch: &RecordBatch) -> impl Iterator<Item = Vec<Value<'_>>> {
    (0..batch.num_rows()).map(|row| batch.columns().iter().map(|column| Value::at(column, row)).collect())
}

impl<'a> Value<'a> {
    pub(crate) fn at(array: &'a dyn Array, row: usize) -> Value<'a> {
        if array.is_null(row) {
            return Value::Null;
        }
        Value::typed(array, row).unwrap_or_else(|| {
            let text = array_value_to_string(array, row).unwrap_or_else(|error| error.to_string());
            match text.parse() {
                Ok(float) if array.data_type().is_floating() => Value::Float(float),
                _ if array.data_type().is_numeric() => Value::Digits(text),
                _ => Value::Text(text.into()),
            }
        })
    }

    /// `None` for the types whose spelling is left to Arrow.
    fn typed(array: &'a dyn Array, row: usize) -> Option<Value<'a>> {
        let list = |items, range: std::ops::Range<usize>| Value::List(range.map(|at| Value::at(items, at)).collect());
        let span = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        Some(match array.data_type() {
            DataType::Utf8View => Value::Text(array.as_string_view().value(row).into()),
            DataType::Utf8 => Value::Text(array.as_string::<i32>().value(row).into()),
            DataType::LargeUtf8 => Value::Text(array.as_string::<i64>().value(row).into()),
            DataType::Int64 => Value::Integer(array.as_primitive::<Int64Type>().value(row)),
            DataType::Float64 => Value::Float(array.as_primitive::<Float64Type>().value(row)),
            DataType::Boolean => Value::Boolean(array.as_boolean().value(row)),
            DataType::Null => Value::Null,
            DataType::Timestamp(unit, zone) => Value::Time(time(array, row, *unit, zone.as_deref())?),
            DataType::Duration(unit) => Value::Duration(seconds(array, row, *unit)),
            DataType::Interval(IntervalUnit::MonthDayNano) => {
                let interval = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
                let seconds = f64::from(interval.days) * 86_400.0 + interval.nanoseconds as f64 / 1e9;
                (interval.months == 0).then_some(Value::Duration(seconds))?
            }
            DataType::Map(..) => {
                let map = array.as_map();
                let entry = |at| (Value::at(map.keys(), at).into_exact(), Value::at(map.values(), at));
                Value::Map(span(map.value_offsets()).map(entry).collect())
            }
            DataType::Struct(fields) => {
                let values = array.as_struct().columns().iter().map(|column| Value::at(column, row));
                Value::Map(fields.iter().map(|field| field.name().into()).zip(values).collect())
            }
            DataType::List(_) => list(array.as_list::<i32>().values(), span(array.as_list::<i32>().value_offsets())),
            DataType::LargeList(_) => {
                let offsets = array.as_list::<i64>().value_offsets();
                list(array.as_list::<i64>().values(), offsets[row] as usize..offsets[row + 1] as usize)
            }
            DataType::FixedSizeList(_, size) => {
                list(array.as_fixed_size_list().values(), row * *size as usize..(row + 1) * *size as usize)
            }
            DataType::Union(..) => {
                let union = array.as_union();
                Value::at(union.child(union.type_id(row)), union.value_offset(row))
            }
            _ => downcast_dictionary_array!(array => Value::at(array.values(), array.key(row)?), _ => return None),
        })
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self, Value::Integer(_) | Value::Float(_) | Value::Digits(_) | Value::Duration(_))
    }

    /// NULL, or a map with nothing in it.
    pub(super) fn is_absent(&self) -> bool {
        matches!(self, Value::Null) || matches!(self, Value::Map(entries) if entries.is_empty())
    }

    /// The spelling for programs: nothing rounded, times in RFC 3339, maps and lists as JSON, NULL as nothing.
    pub(crate) fn into_exact(self) -> Cow<'a, str> {
        match self {
            Value::Null => "".into(),
            Value::Text(text) => text,
            Value::Digits(digits) => digits.into(),
            Value::Float(f64::INFINITY) => "Infinity".into(),
            Value::Float(f64::NEG_INFINITY) => "-Infinity".into(),
            Value::Float(number) | Value::Duration(number) => format!("{number:?}").into(),
            Value::Time(time) => time.to_utc().to_rfc3339_opts(SecondsFormat::AutoSi, true).into(),
            Value::Boolean(_) | Value::Integer(_) | Value::List(_) | Value::Map(_) => {
                let mut text = String::new();
                json::push_value(self, &mut text);
                text.into()
            }
        }
    }

    /// The spelling for people.
    pub(crate) fn readable(&self) -> Cow<'_, str> {
        match self {
            Value::Null => "NULL".into(),
            Value::Boolean(value) => value.to_string().into(),
            Value::Integer(number) => number.to_string().into(),
            // Fifteen digits is all that a double holds for certain; the rest is the noise of summing.
            Value::Float(number) => rounded(*number, 15).into(),
            Value::Digits(digits) => digits.into(),
            Value::Text(text) => text.as_ref().into(),
            Value::Time(time) => clock(time, "%Y-%m-%d %H:%M:%S%.f").into(),
            Value::Duration(seconds) => go_duration(*seconds).into(),
            Value::List(items) => {
                format!("[{}]", items.iter().map(Value::readable).collect::<Vec<_>>().join(", ")).into()
            }
            Value::Map(entries) => format!("{{{}}}", pairs(entries).join(", ")).into(),
        }
    }
}

pub(super) fn pairs(entries: &[(Cow<'_, str>, Value<'_>)]) -> Vec<String> {
    entries.iter().map(|(key, value)| format!("{key}={}", value.readable())).collect()
}

/// The time in this layout, with its offset unless it is in UTC.
pub(super) fn clock(time: &DateTime<FixedOffset>, layout: &str) -> String {
    let offset = if time.offset().local_minus_utc() == 0 { String::new() } else { time.offset().to_string() };
    format!("{}{offset}", time.format(layout))
}

/// The number to so many significant digits.
pub(super) fn rounded(number: f64, digits: usize) -> String {
    let number = format!("{number:.*e}", digits.saturating_sub(1)).parse().unwrap_or(number);
    if number == 0.0 || (1e-6..1e15).contains(&number.abs()) { number.to_string() } else { format!("{number:e}") }
}

fn go_duration(seconds: f64) -> String {
    let sign = if seconds < 0.0 { "-" } else { "" };
    let micros = (seconds.abs() * 1e6).round() as u64;
    let (minutes, rest) = (micros / 60_000_000, (micros % 60_000_000) as f64 / 1e6);
    match (minutes / 60, minutes % 60) {
        (0, 0) => format!("{seconds}s"),
        (0, minutes) => format!("{sign}{minutes}m{rest}s"),
        (hours, minutes) => format!("{sign}{hours}h{minutes}m{rest}s"),
    }
}

fn time(array: &dyn Array, row: usize, unit: TimeUnit, zone: Option<&str>) -> Option<DateTime<FixedOffset>> {
    let utc = match unit {
        TimeUnit::Second => array.as_primitive::<TimestampSecondType>().value_as_datetime(row),
        TimeUnit::Millisecond => array.as_primitive::<TimestampMillisecondType>().value_as_datetime(row),
        TimeUnit::Microsecond => array.as_primitive::<TimestampMicrosecondType>().value_as_datetime(row),
        TimeUnit::Nanosecond => array.as_primitive::<TimestampNanosecondType>().value_as_datetime(row),
    }?
    .and_utc();
    Some(match zone {
        None | Some("UTC") => utc.fixed_offset(),
        Some(zone) => utc.with_timezone(&zone.parse::<Tz>().ok()?).fixed_offset(),
    })
}

fn seconds(array: &dyn Array, row: usize, unit: TimeUnit) -> f64 {
    match unit {
        TimeUnit::Second => array.as_primitive::<DurationSecondType>().value(row) as f64,
        TimeUnit::Millisecond => array.as_primitive::<DurationMillisecondType>().value(row) as f64 / 1e3,
        TimeUnit::Microsecond => array.as_primitive::<DurationMicrosecondType>().value(row) as f64 / 1e6,
        TimeUnit::Nanosecond => array.as_primitive::<DurationNanosecondType>().value(row) as f64 / 1e9,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        let time = |text| Value::Time(DateTime::parse_from_rfc3339(text).unwrap());
        for (value, readable, exact) in [
            (Value::Null, "NULL", ""),
            (Value::Float(0.1 + 0.2), "0.3", "0.30000000000000004"),
            (Value::Float(8824.0), "8824", "8824.0"),
            (Value::Float(2.5e-9), "2.5e-9", "2.5e-9"),
            (Value::Float(f64::NAN), "NaN", "NaN"),
            (Value::Duration(-3722.5), "-1h2m2.5s", "-3722.5"),
            (Value::Duration(0.25), "0.25s", "0.25"),
            (time("2024-05-16T02:41:06.682Z"), "2024-05-16 02:41:06.682", "2024-05-16T02:41:06.682Z"),
            (time("2024-05-16T04:41:06+02:00"), "2024-05-16 04:41:06+02:00", "2024-05-16T02:41:06Z"),
            (Value::Map(vec![("code".into(), Value::Text("137".into()))]), "{code=137}", r#"{"code":"137"}"#),
            (Value::List(vec![Value::Integer(1), Value::Null]), "[1, NULL]", "[1,null]"),
        ] {
            assert_eq!(value.readable(), readable);
            assert_eq!(value.into_exact(), exact);
        }
    }
}
