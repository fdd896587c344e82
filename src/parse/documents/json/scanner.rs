//! Finds where JSON values end. It knows only strings and brackets, so no depth of nesting costs it anything.
//!
//! A lost quote or bracket would make one item swallow all the others. In indented JSON the indentation is a fence:
//!
//! ```text
//!     {                   the item starts a line, and its members are indented further
//!         "spec": {
//!             "a": "b     so whatever is left open here
//!     },                  ends at this brace
//! ```

use std::io::BufRead;

use memchr::{memchr2, memchr3, memrchr2};

use crate::model::Position;
use crate::model::limits::{MAX_ITEM_BYTES, MAX_RECORD_BYTES};
use crate::text::decode::{Encoding, decode_text};
use crate::text::leading;
use crate::text::lines::without_colour;

const LINE_START_BYTES: usize = 80;

pub(super) struct Scanner<'a> {
    input: &'a mut dyn BufRead,
    encoding: Encoding,
    pub(super) position: Position,
    after_cr: bool,
    /// How many blanks the line has so far; `None` once it has more.
    indent: Option<usize>,
}

/// Between values, no-break spaces and holes are blanks too.
fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t' | 0xC2 | 0xA0 | 0)
}

/// The indentation after these bytes, if they leave the line blank.
fn indent_after(bytes: &[u8], before: Option<usize>) -> Option<usize> {
    if bytes.last().is_some_and(|last| !is_blank(*last)) {
        return None;
    }
    let (before, rest) = memrchr2(b'\n', b'\r', bytes).map_or((before, bytes), |at| (Some(0), &bytes[at + 1..]));
    before.filter(|_| rest.iter().copied().all(is_blank)).map(|before| before + rest.len())
}

impl<'a> Scanner<'a> {
    pub(super) fn new(input: &'a mut dyn BufRead, encoding: Encoding, position: Position) -> Scanner<'a> {
        Scanner { input, encoding, position, after_cr: false, indent: Some(0) }
    }

    /// After `peek`: how far the next byte is indented, if it starts its line.
    pub(super) fn indent(&self) -> Option<usize> {
        self.indent
    }

    /// Consumes as much of the buffer as `choose` says; `None` at the end of the input.
    fn advance(&mut self, choose: impl FnOnce(&[u8]) -> usize) -> Option<()> {
        let buffer = self.input.fill_buf().ok().filter(|buffer| !buffer.is_empty())?;
        let taken = &buffer[..choose(buffer)];
        let ends_line = |at: &usize| {
            taken[*at] == b'\r' || !at.checked_sub(1).map_or(self.after_cr, |before| taken[before] == b'\r')
        };
        self.position.line += memchr::memchr2_iter(b'\n', b'\r', taken).filter(ends_line).count() as u64;
        self.position.byte_offset += self.encoding.width(taken);
        self.after_cr = taken.last().map_or(self.after_cr, |last| *last == b'\r');
        self.indent = indent_after(taken, self.indent);
        let length = taken.len();
        self.input.consume(length);
        Some(())
    }

    /// The next byte that is no blank.
    pub(super) fn peek(&mut self) -> Option<u8> {
        let mut next = None;
        while next.is_none() {
            self.advance(|buffer| {
                let blanks = leading(buffer, is_blank);
                next = buffer.get(blanks).copied();
                blanks
            })?;
        }
        next
    }

    pub(super) fn take(&mut self, wanted: u8) -> Option<u8> {
        self.peek().filter(|next| *next == wanted)?;
        self.advance(|_| 1).map(|()| wanted)
    }

    /// Appends the next item of a list without its blanks, as far as the size limit allows. `None` if it breaks off.
    pub(super) fn item(&mut self, out: &mut Vec<u8>) -> Option<()> {
        let Some(indent) = self.indent.filter(|_| self.peek() == Some(b'{')) else {
            return self.member_value(out, None);
        };
        out.push(self.take(b'{')?);
        self.peek()?;
        let fence = self.indent.is_some_and(|inner| inner > indent).then_some(indent);
        self.scan(ValueState { depth: 1, fence, ..ValueState::default() }, out)
    }

    /// The same for a key or value of an object that is indented by `fence`.
    pub(super) fn member_value(&mut self, out: &mut Vec<u8>, fence: Option<usize>) -> Option<()> {
        self.peek().filter(|first| !b",:]}".contains(first))?;
        self.scan(ValueState { fence, ..ValueState::default() }, out)
    }

    fn scan(&mut self, mut state: ValueState, out: &mut Vec<u8>) -> Option<()> {
        while !state.is_done {
            self.advance(|buffer| state.scan(buffer, out))?;
            out.truncate(MAX_ITEM_BYTES);
        }
        Some(())
    }

    /// After `peek`: as much of the rest of the line as is at hand.
    pub(super) fn line_start(&mut self) -> String {
        let buffer = self.input.fill_buf().unwrap_or_default();
        decode_text(&buffer[..memchr2(b'\n', b'\r', buffer).unwrap_or(buffer.len()).min(LINE_START_BYTES)])
    }

    /// The rest of the line, as far as a record may go.
    pub(super) fn take_line(&mut self) -> String {
        let (mut line, mut is_whole) = (Vec::new(), false);
        while !is_whole && line.len() < MAX_RECORD_BYTES {
            let taken = self.advance(|buffer| {
                let end = memchr2(b'\n', b'\r', buffer);
                is_whole = end.is_some();
                line.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
                end.unwrap_or(buffer.len())
            });
            is_whole |= taken.is_none();
        }
        without_colour(&decode_text(&line)).into_owned()
    }

    /// Goes on to a line that `is_wanted` by its indentation and first byte. Returns the last line that it skipped.
    pub(super) fn skip_to_line(&mut self, is_wanted: impl Fn(usize, u8) -> bool) -> Option<u64> {
        let mut skipped = None;
        while let Some(first) = self.peek()
            && !self.indent.is_some_and(|indent| is_wanted(indent, first))
        {
            skipped = Some(self.position.line);
            self.advance(|buffer| memchr2(b'\n', b'\r', buffer).unwrap_or(buffer.len()));
        }
        skipped
    }
}

#[derive(Default)]
struct ValueState {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    is_done: bool,
    /// The indentation of the braces that the value lies between.
    fence: Option<usize>,
    /// As in the scanner.
    indent: Option<usize>,
    /// A string was left open, so the brackets tell nothing.
    is_lost: bool,
}

impl ValueState {
    /// Returns how many bytes belong to the value.
    fn scan(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> usize {
        let mut at = 0;
        while at < bytes.len() && !self.is_done {
            if self.in_string && !self.is_escaped {
                let plain = memchr3(b'"', b'\\', b'\n', &bytes[at..]).unwrap_or(bytes.len() - at);
                out.extend_from_slice(&bytes[at..at + plain]);
                at += plain;
            }
            let Some(&byte) = bytes.get(at) else { break };
            if is_blank(byte) && !self.in_string {
                let blanks = leading(&bytes[at..], is_blank);
                self.indent = indent_after(&bytes[at..at + blanks], self.indent);
                at += blanks;
                continue;
            }
            let is_at_fence = self.indent.take().is_some_and(|indent| Some(indent) == self.fence);
            match byte {
                b'\n' if self.fence.is_some() => {
                    (self.in_string, self.is_escaped, self.is_lost) = (false, false, true);
                    self.indent = Some(0);
                }
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.in_string => self.is_escaped = true,
                b'"' => {
                    self.in_string = !self.in_string;
                    self.is_done = !self.in_string && self.depth == 0 && !self.is_lost;
                }
                b',' | b']' | b'}' if self.depth == 0 && !self.is_lost => {
                    self.is_done = true;
                    break;
                }
                b'{' if is_at_fence && !out.last().is_some_and(|last| b"[:".contains(last)) => {
                    self.is_done = true;
                    break;
                }
                b'}' if is_at_fence => self.is_done = true,
                _ if self.is_lost => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => {
                    self.depth -= 1;
                    self.is_done = self.depth == 0;
                }
                _ => {}
            }
            out.push(byte);
            at += 1;
        }
        at
    }
}
