//! Lines of no known format, which may still start with a stamp or a level.

use crate::model::Level;
use crate::parse::record::Record;
use crate::text::time::{Stamp, dated, month_first};
use crate::text::{leading, skip_blanks};

/// The whole line stays in the message, since nothing says where a header would end.
pub(in crate::parse) fn read(line: &str, record: &mut Record) {
    record.message.push_str(line);
    let text = skip_blanks(line);
    let (level, text) = leading_level(text).map_or((None, text), |(level, rest)| (Some(level), rest));
    let unbracketed = text.strip_prefix('[').unwrap_or(text);
    let stamped = dated(unbracketed).or_else(|| {
        month_first(unbracketed)
            .filter(|(_, rest)| !is_of_another_year(rest))
            .map(|(stamp, rest)| (Stamp::Yearless(stamp), rest))
    });
    record.stamp = stamped.map(|(stamp, _)| stamp);
    record.level = level.or_else(|| level_after_stamp(stamped?.1));
}

/// `date` prints a zone and a year after the time.
fn is_of_another_year(rest: &str) -> bool {
    rest.split(' ').skip(1).take(2).any(|word| word.len() == 4 && word.starts_with("20") && word.parse::<u16>().is_ok())
}

fn level_after_stamp(rest: &str) -> Option<Level> {
    Some(leading_level(rest.trim_start_matches([']', ':', ' ', '\t', '-', '|']))?.0)
}

/// A level at the start of `text`, set off as `WARN `, `[warn]`, `<warn>` or `Warning:` so that it is no word of a sentence.
pub(in crate::parse) fn leading_level(text: &str) -> Option<(Level, &str)> {
    let marked = text.strip_prefix("##").unwrap_or(text);
    let inner = marked.strip_prefix(['[', '<']).unwrap_or(marked);
    let (word, rest) = inner.split_at(leading(inner.as_bytes(), |byte| byte.is_ascii_alphabetic()));
    let level = Level::from_word(word)?;
    let rest = match rest.as_bytes().first()? {
        b']' | b'>' if inner.len() < marked.len() => &rest[1..],
        // `trace:` and `err:` are keys in a dump more often than levels.
        b':' if !matches!(word, "trace" | "err" | "debug" | "info" | "critical") => &rest[1..],
        b' ' | b'\t' if word.bytes().all(|byte| byte.is_ascii_uppercase()) => rest,
        _ => return None,
    };
    Some((level, skip_blanks(rest)))
}

/// Whether this is a place in code, such as `kettle.go:7`.
pub(super) fn is_caller(word: &str) -> bool {
    word.rsplit_once(':')
        .is_some_and(|(file, line)| file.ends_with(".go") && !file.contains(' ') && line.parse::<u32>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_and_levels() {
        for (line, stamped, level) in [
            ("2024-03-09 10:00:00,123 ERROR pump stalled", true, Some(Level::Error)),
            ("[2024-03-09T10:00:00Z] [warn] pump slow", true, Some(Level::Warning)),
            ("Mar  9 10:00:00.123: INFO: pump on", true, Some(Level::Info)),
            ("##[error]pump gone", false, Some(Level::Error)),
            ("error: pump gone", false, Some(Level::Error)),
            ("Error rates look fine", false, None),
            ("Mar  9 10:00:00 UTC 2019", false, None),
        ] {
            let mut record = Record::default();
            read(line, &mut record);
            assert_eq!((record.stamp.is_some(), record.level, record.message.as_str()), (stamped, level, line));
        }
    }
}
