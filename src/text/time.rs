//! Time stamps as logs write them.

use chrono::{DateTime, Datelike, Offset, TimeZone};
use chrono_tz::Tz;

use super::{leading, number};
use crate::model::{Micros, SECOND};

pub(crate) const DAY: Micros = 86_400 * SECOND;

const MONTHS: [&[u8; 3]; 12] =
    [b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec"];

/// A stamp as written: it may lack a year, a zone or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stamp {
    Exact(Micros),
    /// A date and a time of day in an unstated zone, counted as if in UTC.
    Local(Micros),
    Yearless(Yearless),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Yearless {
    pub(crate) month: u8,
    pub(crate) day: u8,
    pub(crate) time_of_day: Micros,
}

impl Yearless {
    #[inline]
    pub(crate) fn new(month: i64, day: i64, time_of_day: Micros) -> Option<Yearless> {
        ((1..=12).contains(&month) && (1..=31).contains(&day)).then_some(Yearless {
            month: month as u8,
            day: day as u8,
            time_of_day,
        })
    }

    /// `None` if that year has no such day.
    #[inline]
    pub(crate) fn in_year(self, year: i32) -> Option<Micros> {
        Some(midnight(year.into(), self.month.into(), self.day.into())? + self.time_of_day)
    }

    /// The stamp in a leap year, to measure how far apart two of them are.
    pub(crate) fn comparable(self) -> Micros {
        self.in_year(2000).unwrap_or_default()
    }
}

impl Stamp {
    /// The instant, if the stamp has a year; an unstated zone is taken to be `zone`.
    #[inline]
    pub(crate) fn in_zone(self, zone: Tz) -> Option<Micros> {
        match self {
            Stamp::Exact(ts) => Some(ts),
            Stamp::Local(local) if matches!(zone, Tz::UTC) => Some(local),
            Stamp::Local(local) => {
                let naive = DateTime::from_timestamp_micros(local)?.naive_utc();
                // An hour that summer time skips has no offset of its own.
                let offset = zone
                    .offset_from_local_datetime(&naive)
                    .earliest()
                    .unwrap_or_else(|| zone.offset_from_utc_datetime(&naive));
                Some(local - i64::from(offset.fix().local_minus_utc()) * SECOND)
            }
            Stamp::Yearless(_) => None,
        }
    }
}

/// The start of a day, or `None` if there is no such date.
#[inline]
pub(crate) fn midnight(year: i64, month: i64, day: i64) -> Option<Micros> {
    let date = chrono::NaiveDate::from_ymd_opt(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?)?;
    Some(i64::from(date.to_epoch_days()) * DAY)
}

pub(crate) fn year_of(ts: Micros) -> i32 {
    DateTime::from_timestamp_micros(ts).map_or(1970, |time| time.year())
}

/// 1 for `Jan`, and so on.
pub(crate) fn month_number(name: &[u8]) -> Option<i64> {
    MONTHS.iter().position(|month| month.as_slice() == name).map(|index| index as i64 + 1)
}

/// Reads `hh:mm:ss` and any fraction from the start of `text`.
#[inline]
pub(crate) fn time_of_day(text: &str) -> Option<(Micros, &str)> {
    let bytes = text.as_bytes();
    let &[h1, h2, b':', m1, m2, b':', s1, s2, ..] = bytes else { return None };
    let (hour, minute, second) = (number(&[h1, h2])?, number(&[m1, m2])?, number(&[s1, s2])?);
    if hour > 23 || minute > 59 || second > 60 {
        return None;
    }
    let whole = (hour * 3600 + minute * 60 + second) * SECOND;
    let &[b'.' | b',', b'0'..=b'9', ..] = &bytes[8..] else { return Some((whole, &text[8..])) };
    // klog's six digits, without a loop whose end has to be guessed.
    if let Some(&[a, b, c, d, e, f, b' ']) = bytes.get(9..16)
        && let Some(fraction) = number(&[a, b, c, d, e, f])
    {
        return Some((whole + fraction, &text[15..]));
    }
    let digits = leading(&bytes[9..], |byte| byte.is_ascii_digit());
    let kept = digits.min(6);
    let fraction = number(&bytes[9..9 + kept])? * [1, 100_000, 10_000, 1_000, 100, 10, 1][kept];
    Some((whole + fraction, &text[9 + digits..]))
}

/// Reads a full date and time from the start of `text`: RFC 3339, with a space for its `T`, with slashes,
/// without a zone, or as Go prints a `time.Time`.
#[inline]
pub(crate) fn dated(text: &str) -> Option<(Stamp, &str)> {
    let &[y1, y2, y3, y4, b'-' | b'/', m1, m2, b'-' | b'/', d1, d2, b'T' | b' ', ..] = text.as_bytes() else {
        return None;
    };
    let (time, rest) = time_of_day(&text[11..])?;
    let local = midnight(number(&[y1, y2, y3, y4])?, number(&[m1, m2])?, number(&[d1, d2])?)? + time;
    Some(match zone_offset(rest) {
        Some((offset, rest)) => (Stamp::Exact(local - offset), rest),
        None => (Stamp::Local(local), rest),
    })
}

/// The instant that all of `text` spells, in UTC unless it says otherwise.
pub(crate) fn utc(text: &str) -> Option<Micros> {
    dated(text).filter(|(_, rest)| rest.is_empty())?.0.in_zone(Tz::UTC)
}

fn zone_offset(text: &str) -> Option<(Micros, &str)> {
    let (sign, hours, minutes, length) = match *text.as_bytes() {
        [b'Z', ..] => return Some((0, &text[1..])),
        [b' ', b'U', b'T', b'C', ..] => return Some((0, &text[4..])),
        [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2, ..] => (sign, [h1, h2], [m1, m2], 6),
        [sign @ (b'+' | b'-'), h1, h2, m1, m2, ..] => (sign, [h1, h2], [m1, m2], 5),
        [b' ', sign @ (b'+' | b'-'), h1, h2, m1, m2] | [b' ', sign @ (b'+' | b'-'), h1, h2, m1, m2, b' ', ..] => {
            (sign, [h1, h2], [m1, m2], 6)
        }
        _ => return None,
    };
    let offset = (number(&hours).filter(|hours| *hours < 24)? * 60 + number(&minutes)?) * 60 * SECOND;
    let rest = &text[length..];
    Some((if sign == b'-' { -offset } else { offset }, rest.strip_prefix(" UTC").unwrap_or(rest)))
}

/// Reads `Mar 9 10:00:00` and any fraction from the start of `text`; the day may be padded.
#[inline]
pub(crate) fn month_first(text: &str) -> Option<(Yearless, &str)> {
    let bytes = text.as_bytes();
    if bytes.get(3) != Some(&b' ') {
        return None;
    }
    let month = month_number(&bytes[..3])?;
    let (day, rest) = text[4..].strip_prefix(' ').unwrap_or(&text[4..]).split_once(' ')?;
    let (time, rest) = time_of_day(rest)?;
    Some((Yearless::new(month, number(day.as_bytes())?, time)?, rest))
}

/// The instant that a count since 1970 means. Its size tells seconds from smaller units.
pub(crate) fn from_epoch(count: f64) -> Option<Micros> {
    let micros = match count {
        1e8..1e11 => count * 1e6,
        1e11..1e14 => count * 1e3,
        1e14..1e17 => count,
        1e17..1e20 => count / 1e3,
        _ => return None,
    };
    Some(micros.round() as Micros)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: Micros = 1_709_985_600 * SECOND;

    #[test]
    fn full_dates() {
        for (text, expected) in [
            ("2024-03-09T12:00:00Z x", Some((Stamp::Exact(NOON), " x"))),
            ("2024-03-09T13:30:00.123456789+01:30", Some((Stamp::Exact(NOON + 123_456), ""))),
            ("2024-03-09 12:00:00.5 +0000 UTC m=+1", Some((Stamp::Exact(NOON + 500_000), " m=+1"))),
            ("2024/03/09 12:00:00 -1 left", Some((Stamp::Local(NOON), " -1 left"))),
            ("2023-02-29T12:00:00Z", None),
            ("2024-03-09T25:00:00Z", None),
        ] {
            assert_eq!(dated(text), expected, "{text}");
        }
    }

    #[test]
    fn zones_and_epochs() {
        assert_eq!(Stamp::Local(NOON).in_zone(Tz::Europe__Berlin), Some(NOON - 3600 * SECOND));
        assert_eq!([1_709_985_600.0, 1_709_985_600_000.0, 7.0].map(from_epoch), [Some(NOON), Some(NOON), None]);
        assert_eq!(month_first("Mar  9 12:00:00 host").and_then(|(stamp, _)| stamp.in_year(2024)), Some(NOON));
    }
}
