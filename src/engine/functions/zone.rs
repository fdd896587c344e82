//! `AT TIME ZONE`: from an instant to what the clocks of a zone show, and back.

use std::sync::{Arc, LazyLock};

use arrow::array::{AsArray, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, TimeUnit, TimestampMicrosecondType};
use chrono::{DateTime, Days, NaiveDateTime, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};
use datafusion::common::plan_err;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::scalar::SECTION;
use super::{is_text, timestamp_type};
use crate::engine::SqlError;
use crate::model::SECOND;

const SYNTAX: &str = "timezone(zone, ts)";
const WITHOUT_ZONE: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

static DOCUMENTATION: LazyLock<Documentation> = LazyLock::new(|| {
    let description = "What the zone's clocks show at a time; for a TIMESTAMP, the time at which they show it. \
                       Also written ts AT TIME ZONE zone.";
    Documentation::builder(SECTION, description, SYNTAX).build()
});

pub(super) fn udf() -> ScalarUDF {
    ScalarUDF::from(AtTimeZone(Signature::user_defined(Volatility::Immutable)))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct AtTimeZone(Signature);

fn is_clock_time(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(_, None) | DataType::Date32)
}

impl ScalarUDFImpl for AtTimeZone {
    fn name(&self) -> &str {
        "timezone"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&DOCUMENTATION)
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        let fits_text = |given: &DataType| is_text(given) || given.is_null();
        match given {
            [zone, time] if fits_text(zone) && is_clock_time(time) => Ok(vec![DataType::Utf8View, WITHOUT_ZONE]),
            [zone, time] if fits_text(zone) && (fits_text(time) || matches!(time, DataType::Timestamp(..))) => {
                Ok(vec![DataType::Utf8View, timestamp_type()])
            }
            _ => plan_err!("it is called as {SYNTAX}"),
        }
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(if is_clock_time(&given[1]) { timestamp_type() } else { WITHOUT_ZONE })
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arguments = ColumnarValue::values_to_arrays(&call.args)?;
        let to_instant = is_clock_time(arguments[1].data_type());
        let mut last: Option<(&str, Zone)> = None;
        let mut shifted = Vec::new();
        for (name, time) in
            arguments[0].as_string_view().iter().zip(arguments[1].as_primitive::<TimestampMicrosecondType>())
        {
            let Some((name, time)) = name.zip(time) else {
                shifted.push(None);
                continue;
            };
            let zone = match last {
                Some((known, zone)) if known == name => zone,
                _ => last.insert((name, Zone::named(name)?)).1,
            };
            let shown =
                DateTime::from_timestamp_micros(time).ok_or_else(|| SqlError::new("a time is outside the calendar"))?;
            let seconds = if to_instant {
                -zone.offset_when_showing(shown.naive_utc())
            } else {
                zone.offset_at(shown.naive_utc())
            };
            shifted.push(Some(time + i64::from(seconds) * SECOND));
        }
        Ok(ColumnarValue::Array(Arc::new(
            TimestampMicrosecondArray::from(shifted).with_data_type(call.return_type().clone()),
        )))
    }
}

#[derive(Clone, Copy)]
enum Zone {
    Named(Tz),
    /// Seconds east of UTC.
    Fixed(i32),
}

impl Zone {
    fn named(name: &str) -> Result<Zone, SqlError> {
        if let Some(zone) = TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(name)) {
            return Ok(Zone::Named(zone));
        }
        match name.parse::<arrow::array::timezone::Tz>() {
            Ok(fixed) => {
                Ok(Zone::Fixed(fixed.offset_from_utc_datetime(&NaiveDateTime::default()).fix().local_minus_utc()))
            }
            Err(_) => Err(SqlError::new(format!("there is no time zone '{name}'"))
                .with_help("give a name such as 'Europe/Prague', or an offset such as '+02:00'")
                .about(name)),
        }
    }

    fn offset_at(self, instant: NaiveDateTime) -> i32 {
        match self {
            Zone::Named(zone) => zone.offset_from_utc_datetime(&instant).fix().local_minus_utc(),
            Zone::Fixed(seconds) => seconds,
        }
    }

    /// As in PostgreSQL, a time that is shown twice is the later one, and one that is skipped has the earlier offset.
    fn offset_when_showing(self, clock: NaiveDateTime) -> i32 {
        let shown = match self {
            Zone::Named(zone) => zone.offset_from_local_datetime(&clock).latest(),
            Zone::Fixed(_) => None,
        };
        let day_before = || clock.checked_sub_days(Days::new(1)).unwrap_or(clock);
        shown.map_or_else(|| self.offset_at(day_before()), |offset| offset.fix().local_minus_utc())
    }
}
