//! Log text, times and numbers as a report words them.

use std::fmt;

use chrono::DateTime;
use serde::{Deserialize, Deserializer, Serialize};

use super::secrets;
use crate::display::printable;

/// Log text made fit to show: credentials masked, and no character that acts rather than prints.
pub(super) fn safe(text: &str) -> String {
    printable(&secrets::mask(text).replace('\r', "")).into_owned()
}

/// At most `limit` characters, with an ellipsis for the rest. Mask first: half a token has no shape to know it by.
pub(super) fn shorten(mut text: String, limit: usize) -> String {
    if let Some((cut, _)) = text.char_indices().nth(limit) {
        text.truncate(cut);
        text.push('…');
    }
    text
}

/// Milliseconds since 1970, read from the RFC 3339 text of a result row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub(super) struct Time {
    pub(super) millis: i64,
}

impl Time {
    fn format(self, pattern: &str) -> String {
        DateTime::from_timestamp_millis(self.millis)
            .map_or_else(|| "?".to_owned(), |time| time.format(pattern).to_string())
    }

    pub(super) fn date(self) -> String {
        self.format("%F")
    }

    pub(super) fn rfc_3339(self) -> String {
        self.format("%FT%T%.fZ")
    }

    /// The time of day, and the date too unless it is that of `reference`.
    pub(super) fn beside(self, reference: Option<Time>) -> String {
        let same_day = reference.is_some_and(|other| other.format("%F") == self.format("%F"));
        self.format(if same_day { "%T" } else { "%F %T" })
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time: DateTime<chrono::FixedOffset> =
            String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)?;
        Ok(Self { millis: time.timestamp_millis() })
    }
}

/// Seconds, shown in the two largest units.
pub(super) struct Elapsed(pub(super) f64);

impl fmt::Display for Elapsed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let whole = self.0.round() as i64;
        let (large, large_unit, small, small_unit) = match whole {
            _ if self.0 < 0.9995 => return write!(out, "{}ms", (self.0 * 1000.0).round()),
            ..60 => return write!(out, "{}s", (self.0 * 10.0).round() / 10.0),
            60..3600 => (whole / 60, 'm', whole % 60, 's'),
            3600..86400 => (whole / 3600, 'h', whole / 60 % 60, 'm'),
            _ => (whole / 86400, 'd', whole / 3600 % 24, 'h'),
        };
        write!(out, "{large}{large_unit}")?;
        if small == 0 { Ok(()) } else { write!(out, "{small}{small_unit}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        for (seconds, expected) in [
            (0.055, "55ms"),
            (0.9999, "1s"),
            (1.67, "1.7s"),
            (59.7, "1m"),
            (419.0, "6m59s"),
            (6000.0, "1h40m"),
            (90_000.0, "1d1h"),
        ] {
            assert_eq!(Elapsed(seconds).to_string(), expected);
        }
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!(shorten("größer".to_owned(), 3), "grö…");
    }
}
