//! Time stamps as logs write them.

use chrono::{DateTime, Datelike};
use chrono_tz::Tz;

use super::zone::{self, SharedName, Zone};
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
    /// The same, with the name of a zone that has several meanings.
    Ambiguous(Micros, &'static SharedName),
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
            Stamp::Local(local) => Some(local - zone::offset_in(zone, local)?),
            Stamp::Ambiguous(local, name) => Some(local - name.meaning_in(zone, local).unwrap_or(name.commonest())),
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
    let name = <&[u8; 3]>::try_from(name).ok()?;
    MONTHS.iter().position(|month| *month == name).map(|index| index as i64 + 1)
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
    // The usual six digits, without a loop whose end has to be guessed.
    if let Some(&[a, b, c, d, e, f, b' ' | b'Z']) = bytes.get(9..16)
        && let Some(fraction) = number(&[a, b, c, d, e, f])
    {
        return Some((whole + fraction, &text[15..]));
    }
    let digits = leading(&bytes[9..], |byte| byte.is_ascii_digit());
    let kept = digits.min(6);
    let fraction = number(&bytes[9..9 + kept])? * [1, 100_000, 10_000, 1_000, 100, 10, 1][kept];
    Some((whole + fraction, &text[9 + digits..]))
}

/// Reads a time of day on a clock of 24 hours, or of 12 with its `AM` or `PM`.
#[inline]
fn wall_clock(text: &str) -> Option<(Micros, &str)> {
    let Some((time, rest)) = time_of_day(text) else { return with_short_hour(text) };
    Some(with_meridiem(time, rest).unwrap_or((time, rest)))
}

/// `1:20:10 PM`
fn with_short_hour(text: &str) -> Option<(Micros, &str)> {
    if text.as_bytes().get(1) != Some(&b':') {
        return None;
    }
    let length = leading(text.as_bytes(), |byte| byte.is_ascii_digit() || matches!(byte, b':' | b'.' | b','));
    let padded = format!("0{}", &text[..length.min(20)]);
    let (time, unread) = time_of_day(&padded)?;
    let rest = &text[padded.len() - unread.len() - 1..];
    Some(with_meridiem(time, rest).unwrap_or((time, rest)))
}

#[inline]
fn with_meridiem(time: Micros, text: &str) -> Option<(Micros, &str)> {
    // Since version 20, Java puts a narrow no-break space there.
    let word = text.strip_prefix([' ', '\u{202f}']).unwrap_or(text);
    let (half, length) = match word.as_bytes() {
        [half @ (b'A' | b'P'), b'M', ..] | [half @ (b'a' | b'p'), b'm', ..] => (half, 2),
        [half @ (b'A' | b'P' | b'a' | b'p'), b'.', b'M' | b'm', b'.', ..] => (half, 4),
        _ => return None,
    };
    let rest = &word[length..];
    if rest.starts_with(|next: char| next.is_alphanumeric() || matches!(next, '_' | '-' | '.' | '=')) {
        return None;
    }
    let noon = DAY / 2;
    Some((if half.eq_ignore_ascii_case(&b'P') { time % noon + noon } else { time % noon }, rest))
}

/// Reads a full date and time from the start of `text`: RFC 3339, with a space for its `T`, with slashes or dots,
/// with any zone or none, or as Go prints a `time.Time`.
#[inline]
pub(crate) fn dated(text: &str) -> Option<(Stamp, &str)> {
    let &[y1, y2, y3, y4, b'-' | b'/' | b'.', m1, m2, b'-' | b'/' | b'.', d1, d2, b'T' | b' ', ..] = text.as_bytes()
    else {
        return None;
    };
    let (time, rest) = wall_clock(&text[11..])?;
    let local = midnight(number(&[y1, y2, y3, y4])?, number(&[m1, m2])?, number(&[d1, d2])?)? + time;
    with_zone(local, rest)
}

/// The stamp that `local` is in the zone at the start of `text`, if one stands there.
#[inline]
fn with_zone(local: Micros, text: &str) -> Option<(Stamp, &str)> {
    let Some((zone, rest)) = zone::read(text) else { return Some((Stamp::Local(local), text)) };
    Some((in_stated_zone(local, zone)?, rest))
}

#[inline]
fn in_stated_zone(local: Micros, zone: Zone) -> Option<Stamp> {
    Some(match zone {
        Zone::Offset(offset) => Stamp::Exact(local - offset),
        Zone::Place(place) => Stamp::Exact(local - zone::offset_in(place, local)?),
        Zone::Shared(name) => Stamp::Ambiguous(local, name),
    })
}

/// The text after `Sat ` or `Sat, `.
#[inline]
pub(crate) fn without_weekday(text: &str) -> Option<&str> {
    let (day, rest) = text.split_at_checked(3)?;
    let rest = rest.strip_prefix(' ').or_else(|| rest.strip_prefix(", "))?;
    matches!(day, "Mon" | "Tue" | "Wed" | "Thu" | "Fri" | "Sat" | "Sun").then_some(rest)
}

/// Reads a full date whose month is a name, and its time, from the start of `text`. A weekday may come first.
///
/// `09-Mar-2024 10:00:00`, `09/Mar/2024:10:00:00 +0100`, `Mar 9, 2024 1:00:00 PM`, `Sat Mar  9 10:00:00 CET 2024`
pub(crate) fn with_month_name(text: &str) -> Option<(Stamp, &str)> {
    let Some(date) = without_weekday(text) else { return year_before_time(text) };
    dated(date).or_else(|| year_before_time(date)).or_else(|| year_after_time(date))
}

fn year_before_time(text: &str) -> Option<(Stamp, &str)> {
    if !matches!(text.as_bytes(), [b'0'..=b'9', ..] | [_, _, _, _, b'0'..=b'9', ..]) {
        return None;
    }
    let mut rest = text;
    let mut cell = || {
        let (cell, after) = rest.split_at(leading(rest.as_bytes(), |byte| byte.is_ascii_alphanumeric()));
        rest = after.strip_prefix(", ").or_else(|| after.strip_prefix([' ', '-', '/', ':']))?;
        (cell.len() <= 4).then_some(cell.as_bytes())
    };
    let (first, second) = (cell()?, cell()?);
    let (month, day) = match month_number(first) {
        Some(month) => (month, second),
        None => (month_number(second)?, first),
    };
    let date = midnight(number(cell()?).filter(|year| *year >= 1000)?, month, number(day)?)?;
    let (time, rest) = wall_clock(rest)?;
    with_zone(date + time, rest)
}

/// As `date` and C's `ctime` print it.
fn year_after_time(text: &str) -> Option<(Stamp, &str)> {
    let (yearless, rest) = month_first(text)?;
    let (zone, rest) = zone::read(rest).map_or((None, rest), |(zone, rest)| (Some(zone), rest));
    let (year, rest) = rest.strip_prefix(' ')?.split_at_checked(4)?;
    let local = yearless.in_year(number(year.as_bytes())? as i32)?;
    match zone {
        Some(zone) => Some((in_stated_zone(local, zone)?, rest)),
        None => with_zone(local, rest),
    }
}

/// The instant that all of `text` spells, in UTC unless it says otherwise.
pub(crate) fn utc(text: &str) -> Option<Micros> {
    dated(text).filter(|(_, rest)| rest.is_empty())?.0.in_zone(Tz::UTC)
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
    let (time, rest) = wall_clock(rest)?;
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
    fn noon_in_many_spellings() {
        for text in [
            "2024-03-09 12:00:00 PM",
            "2024-03-09 1:00:00 pm CET",
            "2024-03-09 07:00:00AM EST",
            "2024-03-10 12:00:00 AM +12:00",
            "2024-03-09 21:00:00 Asia/Tokyo",
            "09-Mar-2024 12:00:00.000",
            "09/Mar/2024:13:00:00 +0100",
            "Sat, 9 Mar 2024 12:00:00 GMT",
            "Mar 09, 2024 12:00:00\u{202f}PM",
            "Sat Mar 09 2024 13:00:00 GMT+0100",
            "Sat Mar  9 01:00:00 PM CET 2024",
            "Sat Mar  9 12:00:00 2024",
            "Sat 2024-03-09 12:00:00 UTC",
        ] {
            let (stamp, rest) = dated(text).or_else(|| with_month_name(text)).expect(text);
            assert_eq!((stamp.in_zone(Tz::UTC), rest), (Some(NOON), ""), "{text}");
        }
        assert_eq!(dated("2024-03-09 12:00:00 AMQP up"), Some((Stamp::Local(NOON), " AMQP up")));
    }

    #[test]
    fn a_shared_name_means_what_it_does_in_the_given_zone() {
        let (stamp, _) = dated("2024-03-09 12:00:00 CST").unwrap();
        let hours_ahead = |zone| (NOON - stamp.in_zone(zone).unwrap()) / (3600 * SECOND);
        assert_eq!(
            [Tz::Asia__Shanghai, Tz::America__Havana, Tz::America__Chicago, Tz::UTC].map(hours_ahead),
            [8, -5, -6, -6]
        );
    }

    #[test]
    fn zones_and_epochs() {
        assert_eq!(Stamp::Local(NOON).in_zone(Tz::Europe__Berlin), Some(NOON - 3600 * SECOND));
        assert_eq!([1_709_985_600.0, 1_709_985_600_000.0, 7.0].map(from_epoch), [Some(NOON), Some(NOON), None]);
        assert_eq!(month_first("Mar  9 12:00:00 host").and_then(|(stamp, _)| stamp.in_year(2024)), Some(NOON));
    }
}
