//! Lines of no known format, whose header may still have a stamp and a level.
//!
//! Most loggers let each program lay out its own header. So a line is read cell by cell, for as long as the cells
//! look like those of a header and not like a sentence:
//!
//! ```text
//! 2024-03-09 10:00:00,123 - [main] 4312 pump.valve ERROR stalled
//! stamp                     brackets, numbers, names: passed over, up to the level
//!
//! 2024-03-09 10:00:00,123 found no ERROR lines
//! stamp                   a sentence has begun, so the line has no level
//! ```

use super::{Format, SINGLE_LINE};
use crate::model::Level;
use crate::parse::level;
use crate::parse::record::Record;
use crate::text::time::{Stamp, dated, month_first, time_of_day, with_month_name};
use crate::text::{holds_byte, holds_pair, leading, skip_blanks, split_word};

const MAX_CELLS: usize = 8;
const MAX_CELL_BYTES: usize = 160;
/// No date before a time is longer.
const MAX_DATE_BYTES: usize = 33;

/// For a line with a stamp of its own. PostgreSQL and others put a tab before a message's further lines.
pub(in crate::parse) static STAMPED: Format = Format { continues: |_, line| line.starts_with('\t'), ..SINGLE_LINE };

/// The whole line stays in the message, since nothing says where a header would end.
/// With `after_stamp`, the logger's own stamp has come off as if it were a wrapper's.
pub(in crate::parse) fn read(line: &str, after_stamp: bool, record: &mut Record) {
    record.message.push_str(line);
    let mut header = Header::of(line, after_stamp);
    // Of a line that was redrawn, a terminal shows the end.
    if header.stamp.is_none()
        && header.level.is_none()
        && holds_byte(line, |byte| byte == b'\r')
        && let Some(at) = memchr::memrchr(b'\r', line.trim_end().as_bytes())
    {
        header = Header::of(&line[at + 1..], false);
    }
    record.stamp = header.stamp;
    record.level = header.level;
}

/// The level in the header of a line, or of what follows a format's own.
pub(in crate::parse) fn level_of(text: &str, after_stamp: bool) -> Option<Level> {
    Header::of(text, after_stamp).level
}

#[derive(Default)]
struct Header {
    stamp: Option<Stamp>,
    level: Option<Level>,
    /// A time has been passed, so this is a logger's line, and less is needed to tell its level.
    is_timed: bool,
    cells: usize,
    /// Cells that are no level and stand in no brackets. A time behind one is no stamp, as in a listing of files.
    bare_cells: usize,
    everyday_words: usize,
}

impl Header {
    fn of(line: &str, after_stamp: bool) -> Header {
        let mut header = Header { is_timed: after_stamp, ..Header::default() };
        if !after_stamp && !may_have_header(line) {
            return header;
        }
        let mut rest = header.after_letter(skip_blanks(line));
        while header.cells < MAX_CELLS && (header.stamp.is_none() || header.level.is_none()) {
            let Some(after) = header.read_cell(rest) else { break };
            header.cells += 1;
            rest = after;
        }
        header
    }

    /// Some loggers start with the level's letter: Ruby's with `E, [`, Tornado's with `[E `.
    fn after_letter<'a>(&mut self, text: &'a str) -> &'a str {
        let (&[letter, b',', b' ', b'[', ..] | &[b'[', letter, b' ', ..]) = text.as_bytes() else { return text };
        if !letter.is_ascii() || stamp(text[3..].trim_start_matches('[')).is_none() {
            return text;
        }
        self.level = Level::from_letter(letter);
        &text[3..]
    }

    /// Returns the text after the cell, or `None` where the header ends.
    fn read_cell<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let is_first = self.cells == 0 && !self.is_timed;
        let cell =
            if is_first { text } else { text.trim_start_matches([' ', '\t', '-', '—', '–', '|', ':', ',', ']']) };
        let gap = &text[..text.len() - cell.len()];
        if self.stamp.is_none()
            && self.bare_cells == 0
            && holds_pair(&cell[..cell.floor_char_boundary(MAX_DATE_BYTES)], |first, second| {
                first.is_ascii_digit() & (second == b':')
            })
            && let Some((stamp, rest)) = stamp(cell.strip_prefix('[').unwrap_or(cell))
        {
            self.stamp = Some(stamp);
            self.is_timed = true;
            return Some(rest);
        }
        if let Some((inside, rest)) = bracketed(cell.strip_prefix("##").unwrap_or(cell)) {
            self.is_timed |= time_of_day(inside).is_some();
            // `test[debug]` is one name.
            let is_of_name = gap.is_empty() && self.bare_cells > 0 && !self.is_timed;
            if self.level.is_none() && !cell.starts_with(['(', '{']) && !is_of_name {
                self.level = level_in_brackets(inside, self.is_timed);
            }
            return Some(rest);
        }
        // A dash that touches a word makes it a flag.
        if self.level.is_some() || gap.ends_with(" -") || gap.ends_with("--") {
            return None;
        }
        if let Some((level, rest)) = self.bare_level(gap, cell).or_else(|| self.labelled_level(cell)) {
            self.level = Some(level);
            return Some(rest);
        }
        self.bare_cells += 1;
        self.pass_word(cell)
    }

    /// A level without brackets must be set off, so that it is no word of a sentence.
    fn bare_level<'a>(&self, gap: &str, cell: &'a str) -> Option<(Level, &'a str)> {
        let (word, rest) = cell.split_at(leading(cell.as_bytes(), |byte| byte.is_ascii_alphanumeric() || byte == b'+'));
        if matches!(word, "LOG" | "FINE" | "CONFIG") && rest.starts_with(':') && self.is_timed {
            return Some((level::in_field(word)?, rest));
        }
        let is_capitals = is_capitals(word);
        let stands_between = |mark: char| gap.contains(mark) && skip_blanks(rest).starts_with(mark);
        let is_set_off = match rest.as_bytes() {
            [] => is_capitals && self.is_timed,
            // `error::Kind` is a path.
            [b':', b':', ..] => is_capitals,
            [b':', ..] if is_capitals || self.is_timed && self.everyday_words == 0 => true,
            // `trace:` and `err:` are keys in a dump more often than levels.
            [b':', ..] => !matches!(word, "trace" | "err" | "debug" | "info" | "critical" | "verbose" | "information"),
            [b' ' | b'\t' | b'|' | b'[' | b']', ..] => is_capitals || stands_between('-') || stands_between('|'),
            [b'/' | b',' | b';', ..] => is_capitals && self.is_timed,
            _ => false,
        };
        if is_set_off { Some((level::named(word)?, rest)) } else { None }
    }

    /// `level=error`, or Monolog's `channel.ERROR:`.
    fn labelled_level<'a>(&self, cell: &'a str) -> Option<(Level, &'a str)> {
        if !self.is_timed {
            return None;
        }
        let (word, rest) = split_word(cell);
        let of_channel =
            || word.strip_suffix(':')?.rsplit_once('.').map(|(_, name)| name).filter(|name| is_capitals(name));
        Some((level::named(word.strip_prefix("level=").or_else(of_channel)?)?, rest))
    }

    /// Passes a time of day, a number or a name. After a time, one name may be an everyday word, such as `root`.
    fn pass_word<'a>(&mut self, cell: &'a str) -> Option<&'a str> {
        if let Some((_, rest)) = time_of_day(cell) {
            self.is_timed = true;
            return Some(rest.strip_prefix(" AM").or_else(|| rest.strip_prefix(" PM")).unwrap_or(rest));
        }
        let window = &cell.as_bytes()[..cell.len().min(MAX_CELL_BYTES)];
        let mut length = leading(window, |byte| byte.is_ascii_graphic() && !matches!(byte, b'[' | b'|' | b'"' | b'\''));
        // `%(asctime)s:%(name)s:%(levelname)s`
        if self.is_timed {
            length = leading(&window[..length], |byte| byte != b':');
        }
        let (word, rest) = cell.split_at(length);
        let name = word.trim_end_matches([':', ',', '.']);
        if name.is_empty()
            || !(self.is_timed || name.starts_with(|first: char| first.is_alphanumeric() || first == '/'))
        {
            return None;
        }
        let has_hump =
            || name.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        if name.bytes().all(|byte| byte.is_ascii_alphabetic()) && !(self.is_timed && has_hump()) {
            let is_marked = skip_blanks(rest).starts_with(['-', '—', '–', '|']) || rest.starts_with('[');
            self.everyday_words += usize::from(!is_marked);
            let may_be_name = is_marked || self.is_timed && self.everyday_words == 1 && !starts_a_sentence(name);
            return may_be_name.then_some(rest);
        }
        Some(rest)
    }
}

/// A stamp has a colon. A level has one too, or a bracket, two capitals, or a mark between it and the next cell.
#[inline]
fn may_have_header(line: &str) -> bool {
    holds_pair(line, |first, second| {
        let is_mark = (second == b':') | (second == b']') | (second == b'>') | (second == b'|');
        let is_lone_dash = (first <= b' ') & (second == b'-');
        is_mark | is_lone_dash | (first.is_ascii_uppercase() & second.is_ascii_uppercase())
    })
}

fn is_capitals(word: &str) -> bool {
    !word.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn starts_a_sentence(word: &str) -> bool {
    const WORDS: &str =
        "a an the no not on in of to with is if has got found saw set level setting using enabling ignoring";
    // `billing` may be a logger, and `Ignoring` is none.
    let is_verb = word.ends_with("ed") || word.ends_with("ing") && word.starts_with(char::is_uppercase);
    is_verb || WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

fn stamp(text: &str) -> Option<(Stamp, &str)> {
    let yearless = || {
        let (stamp, rest) = month_first(text)?;
        (!is_of_another_year(rest)).then_some((Stamp::Yearless(stamp), rest))
    };
    // Alone on its line, this is what `date` printed, perhaps years ago as a machine's image was built.
    let spelt_out = || with_month_name(text).filter(|(_, rest)| !rest.is_empty());
    dated(text).or_else(spelt_out).or_else(yearless)
}

/// A certificate's dates have a zone and a year after the time.
fn is_of_another_year(rest: &str) -> bool {
    rest.split(' ').skip(1).take(2).any(|word| word.len() == 4 && word.starts_with("20") && word.parse::<u16>().is_ok())
}

/// What stands in the brackets at the start of `text`, which may hold others, and what follows them.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let (open, close) = match text.as_bytes().first()? {
        b'[' => (b'[', b']'),
        b'<' => (b'<', b'>'),
        b'(' => (b'(', b')'),
        b'{' if !text.starts_with("{\"") => (b'{', b'}'),
        _ => return None,
    };
    let mut depth = 0;
    let end = text.bytes().take(MAX_CELL_BYTES).position(|byte| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth == 0
    })?;
    Some((&text[1..end], &text[end + 1..]))
}

/// `[warn]` or `[ERROR ]`; after a time also `[core:error]`, `[10:00:00 ERR]` and `[main/WARN]`.
fn level_in_brackets(inside: &str, is_timed: bool) -> Option<Level> {
    let inside = inside.trim_ascii();
    if !is_timed {
        return level::named(inside);
    }
    if let [letter @ (b'D' | b'I' | b'W' | b'E' | b'F')] = inside.as_bytes() {
        return Level::from_letter(*letter);
    }
    if matches!(inside, "Note" | "alert" | "ALERT") {
        return level::in_field(inside);
    }
    let (before, last) = inside.rsplit_once([' ', ':', '/']).unwrap_or(("", inside));
    let is_prose = inside[before.len()..].starts_with([' ', '/']) && last.bytes().any(|byte| byte.is_ascii_lowercase());
    if is_prose { None } else { level::named(last) }
}

/// A level at the very start of `text`, and the text after it.
pub(in crate::parse) fn leading_level(text: &str) -> Option<(Level, &str)> {
    let (level, rest) = match bracketed(text) {
        Some((inside, rest)) => (level::named(inside)?, rest),
        None => Header::default().bare_level("", text)?,
    };
    Some((level, skip_blanks(rest.strip_prefix(':').unwrap_or(rest))))
}

/// Whether this is a place in code, such as `kettle.go:7`.
pub(super) fn is_caller(word: &str) -> bool {
    let Some(colon) = word.bytes().rposition(|byte| byte == b':') else { return false };
    let (file, line) = (&word[..colon], &word[colon + 1..]);
    file.ends_with(".go") && !holds_byte(file, |byte| byte == b' ') && line.parse::<u32>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(line: &str) -> (bool, Option<Level>) {
        let mut record = Record::default();
        read(line, false, &mut record);
        assert_eq!(record.message, line);
        (record.stamp.is_some(), record.level)
    }

    #[test]
    fn stamps_and_levels_wherever_loggers_put_them() {
        for line in [
            "2024-03-09 10:00:00,123 ERROR pump stalled",
            "2024-03-09 10:00:00,123 - pump.valve - ERROR - stalled",
            "2024-03-09 10:00:00,123 - pump - error - stalled",
            "2024-03-09 10:00:00,123 root ERROR stalled",
            "2024-03-09 10:00:00,123 __main__ MainThread ERROR stalled",
            "2024-03-09 10:00:00,123:pump:ERROR:stalled",
            "2024-03-09 10:00:00 well pump.valve[12] ERROR stalled",
            "2024-03-09 10:00:00.123 [pool-1 [a]] ERROR c.e.Pump - stalled",
            "2024-03-09 10:00:00.123 | ERROR    | pump:run:7 - stalled",
            "2024-03-09 10:00:00 [error    ] stalled",
            "2024-03-09 10:00:00.123 +02:00 [ERR] stalled",
            "2024-03-09 10:00:00.123 CEST [41] app@wells ERROR:  no such pump",
            "2024-03-09 10:00:00 UTC [41]: [3-1] user=app,db=wells ERROR:  no such pump",
            "2024-03-09 10:00:00 UTC:10.0.0.1(5432):app@wells:[41]:ERROR:  no such pump",
            "2024.03.09 10:00:00.123 [ 41 ] {} <Error> Pump: stalled",
            "[2024-03-09 10:00:00.123][15][error][config] stalled",
            "[2024-03-09 10:00:00 +0000] [15] [ERROR] stalled",
            "[2024-03-09 10:00:00,123: ERROR/MainProcess] stalled",
            "[2024-03-09T10:00:00.123+0000] {pump.py:7} ERROR - stalled",
            "[2024-03-09T10:00:00Z ERROR pump] stalled",
            "[Sat Mar 09 10:00:00.123456 2024] [core:error] [pid 7] stalled",
            "2024-03-09 10:00:00,123 — pump — ERROR — stalled",
            "2024-03-09 10:00:00,123 MainProcess MainThread billing ERROR stalled",
            "2024-03-09 10:00:00 level=error stalled",
            "2024-03-09 10:00:00 [E] stalled",
            "[2024-03-09 10:00:00] wells.ERROR: stalled",
            "[E 2024-03-09 10:00:00.123 Pump] stalled",
            "09-Mar-2024 10:00:00.123 SEVERE [main] stalled",
            "E, [2024-03-09T10:00:00.123456 #7] ERROR -- : stalled",
            "ERROR [main] 2024-03-09 10:00:00,123 Pump.java:7 - stalled",
            "Mar  9 10:00:00.123: ERROR: stalled",
        ] {
            assert_eq!(header(line), (true, Some(Level::Error)), "{line}");
        }
        assert_eq!(header("2024-03-09 10:00:00.123 UTC [41] LOG:  ready"), (true, Some(Level::Info)));
    }

    #[test]
    fn levels_without_a_date() {
        for line in [
            "##[error]pump gone",
            "error: pump gone",
            "ERROR:pump.valve:gone",
            "[main] ERROR c.e.Pump - gone",
            "10:00:00.123 [main] ERROR c.e.Pump - gone",
            "[10:00:00 ERR] gone",
            "24/03/09 10:00:00 ERROR Pump: gone",
            "pump.c:7:1: error: gone",
            "fetching 10%\rfetching 20%\rERROR: gone",
        ] {
            assert_eq!(header(line), (false, Some(Level::Error)), "{line}");
        }
    }

    #[test]
    fn words_of_a_sentence_are_no_level() {
        for (line, is_stamped) in [
            ("Error rates look fine", false),
            ("No ERROR lines", false),
            ("LOG_LEVEL: DEBUG", false),
            ("- error: a key", false),
            ("extra_args: --verbose --all", false),
            ("test_pump.py::test_flow[debug]", false),
            ("Sat Mar  9 10:00:00 UTC 2019", false),
            (r#""error": "a key""#, false),
            ("Mar  9 10:00:00 UTC 2019", false),
            ("pump.tar 2024-03-09 10:00:00", false),
            ("2024-03-09 10:00:00 found no ERROR lines", true),
            ("2024-03-09 10:00:00 Setting DEBUG mode", true),
            ("2024-03-09 10:00:00 pump state ERROR seen", true),
            ("2024-03-09 10:00:00 [retry on error] again", true),
        ] {
            assert_eq!(header(line), (is_stamped, None), "{line}");
        }
    }
}
