//! The zone behind a time of day: an offset in any spelling, or a name.

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::Tz;

use super::{leading, number};
use crate::model::{Level, Micros, SECOND};

const MINUTE: Micros = 60 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Zone {
    /// How far its clocks are ahead of UTC.
    Offset(Micros),
    Place(Tz),
    Shared(&'static SharedName),
}

/// An abbreviation that several zones use.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SharedName {
    pub(crate) name: &'static str,
    /// Minutes ahead of UTC, the commonest first.
    meanings: &'static [i64],
    /// Whether the first meaning is only a guess. `PST` is hardly ever Manila's, but `IST` is often Ireland's.
    pub(crate) is_doubtful: bool,
}

static SHARED_NAMES: [SharedName; 8] = [
    SharedName { name: "AST", meanings: &[-240, 180], is_doubtful: true },
    SharedName { name: "BST", meanings: &[60, 360], is_doubtful: false },
    SharedName { name: "CDT", meanings: &[-300, -240], is_doubtful: false },
    SharedName { name: "CST", meanings: &[-360, 480, -300], is_doubtful: true },
    SharedName { name: "GST", meanings: &[240, -120], is_doubtful: true },
    SharedName { name: "IST", meanings: &[330, 60, 120], is_doubtful: true },
    SharedName { name: "PST", meanings: &[-480, 480], is_doubtful: false },
    SharedName { name: "SST", meanings: &[-660, 480], is_doubtful: true },
];

/// Minutes ahead of UTC: the time zone database's abbreviations, and a few that Java adds.
fn offset_named(name: &str) -> Option<i64> {
    Some(match name {
        "HST" => -600,
        "AKST" | "HDT" => -540,
        "AKDT" => -480,
        "MST" | "PDT" => -420,
        "MDT" => -360,
        "EST" | "COT" => -300,
        "EDT" | "CLT" => -240,
        "NST" => -210,
        "ADT" | "BRT" | "CLST" => -180,
        "NDT" => -150,
        "UTC" | "GMT" | "WET" | "Z" => 0,
        "CET" | "MET" | "WAT" | "WEST" => 60,
        "CEST" | "MEST" | "EET" | "CAT" | "SAST" => 120,
        "EEST" | "EAT" | "IDT" | "MSK" | "TRT" => 180,
        "PKT" => 300,
        "NPT" => 345,
        "ICT" | "WIB" => 420,
        "AWST" | "HKT" | "MYT" | "PHT" | "SGT" | "WITA" => 480,
        "JST" | "KST" | "WIT" => 540,
        "ACST" => 570,
        "AEST" | "ChST" => 600,
        "ACDT" => 630,
        "AEDT" => 660,
        "NZST" => 720,
        "NZDT" => 780,
        _ => return None,
    })
}

impl SharedName {
    pub(crate) fn commonest(&self) -> Micros {
        self.meanings[0] * MINUTE
    }

    /// What the name means in `zone` at about this time, if it can mean anything there.
    pub(crate) fn meaning_in(&self, zone: Tz, local: Micros) -> Option<Micros> {
        // Some programs write the name of winter time all year.
        let half_year = 182 * 24 * 60 * MINUTE;
        let offsets = [local, local - half_year].into_iter().filter_map(|local| offset_in(zone, local));
        offsets.into_iter().find(|offset| self.meanings.contains(&(offset / MINUTE)))
    }
}

/// How far the clocks of `zone` are ahead of UTC when they show `local`.
pub(crate) fn offset_in(zone: Tz, local: Micros) -> Option<Micros> {
    let naive = DateTime::from_timestamp_micros(local)?.naive_utc();
    // An hour that summer time skips has no offset of its own.
    let offset =
        zone.offset_from_local_datetime(&naive).earliest().unwrap_or_else(|| zone.offset_from_utc_datetime(&naive));
    Some(i64::from(offset.fix().local_minus_utc()) * SECOND)
}

/// Of the offsets that zones have, the nearest to this difference between a clock and UTC.
pub(crate) fn nearest_offset(difference: Micros) -> Micros {
    const UNEVEN_MINUTES: [i64; 13] = [-570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825];
    let hours = (difference + 30 * MINUTE).div_euclid(60 * MINUTE).clamp(-12, 14);
    let offsets = UNEVEN_MINUTES.into_iter().chain([hours * 60]).map(|minutes| minutes * MINUTE);
    offsets.min_by_key(|offset| offset.abs_diff(difference)).unwrap_or_default()
}

/// Reads a zone from the text that follows a time of day.
#[inline]
pub(crate) fn read(text: &str) -> Option<(Zone, &str)> {
    match text.as_bytes() {
        [b'Z', ..] => Some((Zone::Offset(0), &text[1..])),
        [b'+' | b'-', ..] => offset(text).map(|(offset, rest)| (Zone::Offset(offset), after_place(rest))),
        [b' ', b'+' | b'-', ..] => {
            spaced_offset(&text[1..]).map(|(offset, rest)| (Zone::Offset(offset), after_second_name(rest)))
        }
        [b' ', b'A'..=b'Z', ..] => named(&text[1..]),
        [b'A'..=b'Z', ..] => named(text),
        [b'z'] | [b'z', b' ', ..] => Some((Zone::Offset(0), &text[1..])),
        _ => None,
    }
}

/// `+02:00`, `+0200` or `+02`.
fn offset(text: &str) -> Option<(Micros, &str)> {
    let bytes = text.as_bytes();
    let sign = match bytes.first()? {
        b'+' => 1,
        b'-' => -1,
        _ => return None,
    };
    let (hours, minutes, length) = match leading(&bytes[1..], |byte| byte.is_ascii_digit()) {
        4 => (number(&bytes[1..3])?, number(&bytes[3..5])?, 5),
        digits @ (1 | 2) => {
            let hours = number(&bytes[1..=digits])?;
            match bytes[1 + digits..] {
                // PostgreSQL on RDS goes on with the client's address.
                [b':', _, _, b'.' | b'0'..=b'9', ..] => (hours, 0, 1 + digits),
                [b':', m1 @ b'0'..=b'5', m2 @ b'0'..=b'9', ..] => (hours, number(&[m1, m2])?, 4 + digits),
                _ => (hours, 0, 1 + digits),
            }
        }
        _ => return None,
    };
    let is_real = hours <= 14 && minutes % 15 == 0 && minutes < 60;
    is_real.then(|| (sign * (hours * 60 + minutes) * MINUTE, &text[length..]))
}

/// After a space, `-03` could also start the message `-03 degrees`.
fn spaced_offset(text: &str) -> Option<(Micros, &str)> {
    let (offset, rest) = offset(text)?;
    if rest.starts_with(|next: char| next.is_alphanumeric() || matches!(next, '%' | '.' | '/')) {
        return None;
    }
    let next_word = rest.strip_prefix(' ').unwrap_or_default().split(' ').next().unwrap_or_default();
    let is_prose = !next_word.is_empty()
        && next_word.bytes().all(|byte| byte.is_ascii_lowercase())
        && Level::from_word(next_word).is_none();
    match text.len() - rest.len() {
        ..=2 => None,
        3 if is_prose => None,
        _ => Some((offset, rest)),
    }
}

/// `CEST`, `GMT+2` or `Europe/Prague`.
fn named(text: &str) -> Option<(Zone, &str)> {
    let (name, rest) = text.split_at(leading(text.as_bytes(), |byte| byte.is_ascii_alphabetic()));
    if rest.starts_with('/') {
        let (place, rest) = text.split_at(leading(text.as_bytes(), is_place_byte));
        return Some((Zone::Place(place.parse().ok()?), rest));
    }
    if matches!(name, "UTC" | "GMT")
        && let Some((offset, rest)) = offset(rest)
    {
        return Some((Zone::Offset(offset), rest));
    }
    if rest.starts_with(|next: char| next.is_alphanumeric() || matches!(next, '_' | '=')) {
        return None;
    }
    match offset_named(name) {
        Some(minutes) => Some((Zone::Offset(minutes * MINUTE), rest)),
        None => SHARED_NAMES.iter().find(|shared| shared.name == name).map(|shared| (Zone::Shared(shared), rest)),
    }
}

fn is_place_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'/' | b'_' | b'-' | b'+')
}

/// Java names the place behind its offset: `+02:00[Europe/Prague]`.
#[inline]
fn after_place(text: &str) -> &str {
    let place = text.strip_prefix('[').and_then(named);
    place.and_then(|(_, rest)| rest.strip_prefix(']')).unwrap_or(text)
}

/// Go names the zone again behind its offset: `+0200 CEST`, or `-0300 -03`.
fn after_second_name(text: &str) -> &str {
    let Some(name) = text.strip_prefix(' ') else { return text };
    let rest = named(name).map(|(_, rest)| rest).or_else(|| Some(spaced_offset(name)?.1));
    rest.unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings() {
        for (text, minutes, rest) in [
            ("Z x", 0, " x"),
            (" Z", 0, ""),
            ("+02:00 x", 120, " x"),
            ("+0530]", 330, "]"),
            ("-03 [1]", -180, " [1]"),
            (" -03 [1]", -180, " [1]"),
            (" -03:10.0.0.1(5432):", -180, ":10.0.0.1(5432):"),
            (" +05:45 x", 345, " x"),
            (" +0200 CEST m=+1", 120, " m=+1"),
            (" -0300 -03 m=+1", -180, " m=+1"),
            ("+02:00[Europe/Prague] x", 120, " x"),
            (" GMT+2 x", 120, " x"),
            (" UTC-04:00", -240, ""),
            (" CEST [1]", 120, " [1]"),
            (" UTC::@:", 0, "::@:"),
        ] {
            assert_eq!(read(text), Some((Zone::Offset(minutes * MINUTE), rest)), "{text}");
        }
        assert_eq!(read(" Asia/Tokyo x"), Some((Zone::Place(Tz::Asia__Tokyo), " x")));
        for text in
            [" -1 left", " -10 degrees", " +12%", " -1234 x", " - x", " GET /", " ESTABLISHED", " EST=1", " I/O"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn differences_round_to_offsets_that_exist() {
        let minutes = [7, -7, 118, 328, 344, 25, 5000].map(|minutes| nearest_offset(minutes * MINUTE) / MINUTE);
        assert_eq!(minutes, [0, 0, 120, 330, 345, 0, 840]);
    }
}
