//! Cuts a stream into clean lines that know where they came from.
//!
//! Most lines are clean already, and are handed on as slices of the read buffer. The others are copied without their
//! colour codes and bad bytes, and each removal leaves an [`Anchor`] that leads back to the file:
//!
//! ```text
//! raw     ESC[31mred ESC[0mlight
//! clean   red light                 anchors: clean 0 is raw 5, clean 4 is raw 13
//! ```

use std::borrow::Cow;
use std::cell::Cell;
use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;

use memchr::{memchr, memchr2, memchr3, memrchr, memrchr2};

use super::decode::{Encoding, latin1, whole_characters};
use super::leading;
use crate::model::Position;
use crate::model::limits::MAX_RECORD_BYTES;

/// Small enough to stay in the processor's cache between the scans of one block.
pub(crate) const BLOCK_BYTES: usize = 128 << 10;

/// A line without its line end, colour codes, NUL holes and no-break spaces.
pub(crate) struct Line<'a> {
    pub(crate) text: &'a str,
    /// The line is past the size limit: this is only its next stretch.
    pub(crate) goes_on: bool,
    start: Position,
    raw: &'a [u8],
    anchors: &'a [Anchor],
    encoding: Encoding,
    /// The last question to `position`, so that many questions cost one scan.
    measured: Cell<Measured>,
}

/// One place in a line, before and after cleaning.
#[derive(Clone, Copy, Default)]
struct Anchor {
    clean: usize,
    raw: usize,
}

/// The start of a raw line, and how many bytes it took in the file.
#[derive(Clone, Copy, Default)]
struct Measured {
    length: usize,
    width: u64,
}

impl<'a> Line<'a> {
    /// A line that needs no cleaning.
    #[inline]
    pub(crate) fn plain(text: &'a str, start: Position) -> Line<'a> {
        Line {
            text,
            goes_on: false,
            start,
            raw: text.as_bytes(),
            anchors: &[],
            encoding: Encoding::Utf8,
            measured: Cell::default(),
        }
    }

    /// Where in the file `text[index..]` starts.
    #[inline]
    pub(crate) fn position(&self, index: usize) -> Position {
        if index == 0 {
            return self.start;
        }
        let length = self.raw_index(index);
        let known = if self.measured.get().length <= length { self.measured.get() } else { Measured::default() };
        let width = known.width + self.encoding.width(&self.raw[known.length..length]);
        self.measured.set(Measured { length, width });
        Position { line: self.start.line, byte_offset: self.start.byte_offset + width }
    }

    fn raw_index(&self, index: usize) -> usize {
        let passed = self.anchors.partition_point(|anchor| anchor.clean <= index);
        let anchor = self.anchors[..passed].last().copied().unwrap_or_default();
        (anchor.raw + index - anchor.clean).min(self.raw.len())
    }
}

/// Takes lines.
pub(crate) trait LineSink {
    /// Returns how much of `line.text` it took. Of a line that goes on, the rest comes again with more behind it.
    fn line(&mut self, line: &Line<'_>) -> usize;
}

pub(crate) struct LineReader {
    encoding: Encoding,
    /// Lone CRs end lines in a file without LFs, as from an old Mac. Elsewhere they redraw a line, and count no more than
    /// they do for `grep -n`.
    cr_ends_lines: bool,
    position: Position,
    cleaned: Cleaned,
}

impl LineReader {
    /// A reader for text that starts with `head`, at `position` in its file.
    pub(crate) fn new(head: &[u8], encoding: Encoding, position: Position) -> LineReader {
        let cr_ends_lines = memchr(b'\n', head).is_none();
        LineReader { encoding, cr_ends_lines, position, cleaned: Cleaned::default() }
    }

    /// Reads what `buffer` holds and then `rest`, until that ends or fails. Returns where the text ends.
    pub(crate) fn read(mut self, buffer: &mut Vec<u8>, mut rest: impl Read, sink: &mut impl LineSink) -> Position {
        loop {
            let taken = self.take_lines(buffer, sink);
            buffer.drain(..taken);
            // A long line doubles the read, which keeps the time to find its end linear.
            let wanted = buffer.len().clamp(BLOCK_BYTES, MAX_RECORD_BYTES);
            match rest.by_ref().take(wanted as u64).read_to_end(buffer) {
                Ok(1..) => {}
                _ => return self.read_all(buffer, sink),
            }
        }
    }

    /// The same for a text that is all there.
    pub(crate) fn read_all(mut self, bytes: &[u8], sink: &mut impl LineSink) -> Position {
        let taken = self.take_lines(bytes, sink);
        self.deliver(&bytes[taken..], sink);
        self.position
    }

    /// Delivers the finished lines of `bytes`, and what is too long to wait for; returns their length.
    fn take_lines(&mut self, bytes: &[u8], sink: &mut impl LineSink) -> usize {
        let mut taken = 0;
        loop {
            let rest = &bytes[taken..];
            let block = self.last_line_end(rest, BLOCK_BYTES).or_else(|| self.last_line_end(rest, MAX_RECORD_BYTES));
            taken += match block {
                Some(length) => self.deliver(&rest[..length], sink),
                None if rest.len() > MAX_RECORD_BYTES => {
                    self.deliver_dirty(&rest[..whole_characters(&rest[..MAX_RECORD_BYTES])], true, sink)
                }
                None => return taken,
            };
        }
    }

    fn last_line_end(&self, bytes: &[u8], within: usize) -> Option<usize> {
        if !self.cr_ends_lines {
            return memrchr(b'\n', &bytes[..bytes.len().min(within)]).map(|at| at + 1);
        }
        // The last byte is left out: a CR there may have its LF still to come.
        let at = memrchr2(b'\n', b'\r', &bytes[..bytes.len().saturating_sub(1).min(within)])?;
        Some(at + if bytes[at..].starts_with(b"\r\n") { 2 } else { 1 })
    }

    fn deliver(&mut self, block: &[u8], sink: &mut impl LineSink) -> usize {
        let valid_block = simdutf8::basic::from_utf8(block).ok();
        let mut dirt = self.next_dirt(block, 0);
        let mut start = 0;
        while start < block.len() {
            let rest = &block[start..];
            let found = if self.cr_ends_lines { memchr2(b'\n', b'\r', rest) } else { memchr(b'\n', rest) };
            let mut length = found.unwrap_or(rest.len());
            let whole = found.map_or(length, |at| at + if rest[at..].starts_with(b"\r\n") { 2 } else { 1 });
            while length > 0 && rest[length - 1] == b'\r' {
                length -= 1;
            }
            let line_start = self.position;
            let clean_line = match valid_block {
                _ if dirt < start + whole => {
                    dirt = self.next_dirt(block, start + whole);
                    None
                }
                Some(text) => Some(&text[start..start + length]),
                None => simdutf8::basic::from_utf8(&rest[..length]).ok(),
            };
            match clean_line {
                Some(text) => sink.line(&Line::plain(text, line_start)),
                None => self.deliver_dirty(&rest[..length], false, sink),
            };
            self.position = Position {
                line: line_start.line + 1,
                byte_offset: line_start.byte_offset + self.encoding.width(&rest[..whole]),
            };
            start += whole;
        }
        block.len()
    }

    /// Where the next byte is, from `start` on, that must be cleaned away.
    #[inline]
    fn next_dirt(&self, block: &[u8], start: usize) -> usize {
        if self.encoding != Encoding::Utf8 {
            return start;
        }
        let is_dirt = |&at: &usize| block[at] != 0xC2 || block.get(at + 1) == Some(&0xA0);
        memchr::memchr3_iter(0, 0x1B, 0xC2, &block[start..]).map(|at| start + at).find(is_dirt).unwrap_or(block.len())
    }

    fn deliver_dirty(&mut self, raw: &[u8], goes_on: bool, sink: &mut impl LineSink) -> usize {
        self.cleaned.set(raw);
        let line = Line {
            goes_on,
            raw,
            anchors: &self.cleaned.anchors,
            encoding: self.encoding,
            ..Line::plain(&self.cleaned.text, self.position)
        };
        let taken = match sink.line(&line) {
            some if some > 0 && some < line.text.len() => line.raw_index(some),
            _ => raw.len(),
        };
        self.position.byte_offset += self.encoding.width(&raw[..taken]);
        taken
    }
}

/// The buffers in which a line is cleaned.
#[derive(Default)]
struct Cleaned {
    text: String,
    anchors: Vec<Anchor>,
}

impl Cleaned {
    fn set(&mut self, raw: &[u8]) {
        self.text.clear();
        self.anchors.clear();
        let mut at = 0;
        let whole = simdutf8::basic::from_utf8(raw).ok();
        let chunks = if whole.is_some() { &[] } else { raw }.utf8_chunks();
        let chunks = chunks.map(|chunk| (chunk.valid(), chunk.invalid())).chain(whole.map(|text| (text, &[][..])));
        for (mut rest, invalid) in chunks {
            while let Some(found) = memchr3(0, 0x1B, 0xC2, rest.as_bytes()) {
                let (length, instead) = match &rest.as_bytes()[found..] {
                    hole @ [0, ..] => (leading(hole, |byte| byte == 0), if at + found == 0 { "" } else { " " }),
                    [0xC2, 0xA0, ..] => (2, " "),
                    [0xC2, ..] => (2, &rest[found..found + 2]),
                    escape => colour_code(escape).map_or((1, "\x1b"), |length| (length, "")),
                };
                self.text.push_str(&rest[..found]);
                self.text.push_str(instead);
                rest = &rest[found + length..];
                at += found + length;
                self.anchors.push(Anchor { clean: self.text.len(), raw: at });
            }
            self.text.push_str(rest);
            self.text.extend(latin1(invalid));
            at += rest.len() + invalid.len();
            self.anchors.push(Anchor { clean: self.text.len(), raw: at });
        }
    }
}

/// Takes colour codes and NULs out of text that a report or a JSON string has captured.
pub(crate) fn without_colour(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut clean = String::new();
    let mut copied = 0;
    for at in memchr::memchr3_iter(0, 0x1B, 0xEF, bytes) {
        let length = match &bytes[at..] {
            [0, ..] => Some(1),
            // XML forbids the escape character, so reports have U+FFFD in its place.
            [0xEF, 0xBF, 0xBD, b'[', rest @ ..] => {
                let parameters = leading(rest, |byte| byte.is_ascii_digit() || byte == b';');
                (rest.get(parameters) == Some(&b'm')).then_some(parameters + 5)
            }
            other => colour_code(other),
        };
        if let Some(length) = length {
            clean.push_str(&text[copied..at]);
            copied = at + length;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(clean + &text[copied..]) }
}

/// Takes out colour codes whose escape character is spelt `^[`, as the GitHub CLI prints it.
#[inline]
pub(crate) fn without_spelt_colour(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'^', text.as_bytes()).is_none() || !text.contains("^[[") {
        return Cow::Borrowed(text);
    }
    // Only colours and erasures, since a regex such as `^[[:alpha:]]` starts alike.
    static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\^\[(?:\[[0-9;]*[mK]|\(B)").expect("a valid regex"));
    CODE.replace_all(text, "")
}

/// The length of the terminal code for colours or the cursor at the start of `bytes`. Codes that carry text stay.
fn colour_code(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [0x1B, b'(', b'B', ..] => Some(3),
        [0x1B, b'[', rest @ ..] => {
            let parameters = leading(rest, |byte| (0x30..0x40).contains(&byte));
            rest.get(parameters).is_some_and(u8::is_ascii_alphabetic).then_some(parameters + 3)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl LineSink for Vec<(u64, u64, String)> {
        fn line(&mut self, line: &Line<'_>) -> usize {
            let Position { line: number, byte_offset } = line.position(line.text.find('*').unwrap_or(0));
            self.push((number, byte_offset, line.text.to_owned()));
            line.text.len()
        }
    }

    #[test]
    fn captured_text_loses_its_colours() {
        assert_eq!(without_colour("\x1b[31mr\0ed\u{fffd}[0m \u{fffd}[x] \x1b"), "red \u{fffd}[x] \x1b");
    }

    #[test]
    fn lines_and_where_their_marks_lie() {
        type Expected<'a> = &'a [(u64, u64, &'a str)];
        let cases: [(&[u8], Expected); 6] = [
            (b"a\r\n\n*b", &[(1, 0, "a"), (2, 3, ""), (3, 4, "*b")]),
            (b"1%\r2%\r3%\r4%\r5%\r\nb", &[(1, 0, "1%\r2%\r3%\r4%\r5%"), (2, 16, "b")]),
            (b"a\rb\rc\r", &[(1, 0, "a"), (2, 2, "b"), (3, 4, "c")]),
            (b"\x1b[1;31mred\x1b[0m\xc2\xa0*\xc2\xb5\n", &[(1, 16, "red *µ")]),
            (b"\0\0\0a\0\0*b\n", &[(1, 6, "a *b")]),
            (b"caf\xe9 *\n", &[(1, 5, "café *")]),
        ];
        for (bytes, expected) in cases {
            let mut lines = Vec::new();
            LineReader::new(bytes, Encoding::Utf8, Position { line: 1, byte_offset: 0 }).read(
                &mut Vec::new(),
                bytes,
                &mut lines,
            );
            assert_eq!(
                lines.iter().map(|(line, offset, text)| (*line, *offset, text.as_str())).collect::<Vec<_>>(),
                expected
            );
        }
    }
}
