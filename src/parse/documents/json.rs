//! JSON documents of any size: the items of a list are cut out and read one at a time.
//!
//! ```text
//! {"kind": "List", "items": [ {"reason": "Pulled", ...}, {"reason": "Started", ...} ]}
//!                             \_______ an item _______/  \_______ the next _______/
//! ```
//!
//! The scanner finds where an item ends, and serde_json parses that item alone. So memory is that of one item, each
//! has its own line, and a document that is cut off gives the items before the cut.

use std::io::BufRead;

use memchr::memchr2;

use super::{Items, Verdict};
use crate::model::limits::MAX_ITEM_BYTES;
use crate::model::{Limit, Position};
use crate::parse::emit::Emitter;
use crate::parse::formats::json::fields;
use crate::parse::record::Placed;
use crate::parse::steps::read_graph_step;
use crate::text::decode::{Encoding, decode_text};

/// Reads documents for as long as the input has them. Returns where other text starts.
pub(super) fn read(
    input: &mut dyn BufRead,
    start: Position,
    encoding: Encoding,
    emitter: &mut Emitter<'_>,
) -> (Verdict, Position) {
    let mut reader = JsonReader {
        scanner: Scanner { input, encoding, position: start, after_cr: false },
        items: Items::default(),
        value: Vec::new(),
        emitter,
    };
    while reader.items.damage.is_none() {
        let read = match reader.scanner.peek() {
            Some(b'{') => reader.object(),
            Some(b'[') => reader.list(),
            _ => break,
        };
        if read.is_none() && reader.items.damage.is_none() {
            let what = if reader.scanner.peek().is_none() { "is cut off" } else { "is broken" };
            reader.items.damage = Some(format!("the JSON {what} in line {}", reader.scanner.position.line));
        }
    }
    (reader.items.verdict("JSON"), reader.scanner.position)
}

struct JsonReader<'a, 'b> {
    scanner: Scanner<'a>,
    items: Items,
    value: Vec<u8>,
    emitter: &'a mut Emitter<'b>,
}

impl JsonReader<'_, '_> {
    /// A list of `items`, or else perhaps one record.
    fn object(&mut self) -> Option<()> {
        let start = self.scanner.position;
        let mut members = vec![self.scanner.take(b'{')?];
        let mut is_list = false;
        while self.scanner.peek()? == b'"' {
            let key_at = members.len();
            self.scanner.value(&mut members)?;
            members.push(self.scanner.take(b':')?);
            if members[key_at..] == *b"\"items\":" && self.scanner.peek()? == b'[' {
                is_list = true;
                self.list()?;
            } else {
                self.scanner.value(&mut members)?;
            }
            members.extend(self.scanner.take(b','));
        }
        members.push(self.scanner.take(b'}')?);
        if !is_list && members.len() < MAX_ITEM_BYTES {
            self.value = members;
            self.item(start, true);
        }
        Some(())
    }

    fn list(&mut self) -> Option<()> {
        self.scanner.take(b'[')?;
        while self.scanner.peek()? != b']' {
            let start = self.scanner.position;
            self.value.clear();
            let is_whole = self.scanner.value(&mut self.value).is_some();
            self.item(start, is_whole);
            if !is_whole || self.scanner.take(b',').is_none() {
                break;
            }
        }
        self.scanner.take(b']').map(drop)
    }

    fn item(&mut self, position: Position, is_whole: bool) {
        if self.value.len() >= MAX_ITEM_BYTES {
            self.emitter.sink.limit(Limit::ItemSize);
            self.items.damage.get_or_insert_with(|| format!("the item in line {} was left out", position.line));
            return;
        }
        let text = simdutf8::basic::from_utf8(&self.value)
            .map_or_else(|_| decode_text(&self.value).into(), std::borrow::Cow::Borrowed);
        let is_step =
            |step: serde_json::Value, emitter: &mut Emitter<'_>| read_graph_step(&step, position, emitter.sink);
        match fields(&text) {
            Some(fields) if self.items.read(&fields, position, self.emitter) => {}
            Some(fields)
                if fields.has("started_at")
                    && serde_json::from_str(&text).is_ok_and(|step| is_step(step, self.emitter)) =>
            {
                self.items.read += 1
            }
            None if !text.is_empty() && (!is_whole || text.starts_with('{')) => {
                if is_whole {
                    self.items
                        .damage
                        .get_or_insert_with(|| format!("the JSON is broken in the item at line {}", position.line));
                }
                self.items.record.clear();
                self.items.record.message.push_str(&text);
                self.emitter.emit(&mut self.items.record, &Placed { position, ..Placed::default() }, None);
            }
            _ => self.items.left_out += 1,
        }
    }
}

/// Knows only strings and brackets, so that no depth of nesting costs it anything.
struct Scanner<'a> {
    input: &'a mut dyn BufRead,
    encoding: Encoding,
    position: Position,
    after_cr: bool,
}

/// Between values, no-break spaces and holes are blanks too.
fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t' | 0xC2 | 0xA0 | 0)
}

impl Scanner<'_> {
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
        let length = taken.len();
        self.input.consume(length);
        Some(())
    }

    /// The next byte that is no blank.
    fn peek(&mut self) -> Option<u8> {
        let mut next = None;
        while next.is_none() {
            self.advance(|buffer| {
                let blanks = crate::text::leading(buffer, is_blank);
                next = buffer.get(blanks).copied();
                blanks
            })?;
        }
        next
    }

    fn take(&mut self, wanted: u8) -> Option<u8> {
        self.peek().filter(|next| *next == wanted)?;
        self.advance(|_| 1).map(|()| wanted)
    }

    /// Appends the next value without its blanks, as far as the size limit allows. `None` if it is cut off.
    fn value(&mut self, out: &mut Vec<u8>) -> Option<()> {
        self.peek().filter(|first| !b",:]}".contains(first))?;
        let mut state = ValueState::default();
        while !state.is_done {
            self.advance(|buffer| state.scan(buffer, out))?;
            out.truncate(MAX_ITEM_BYTES);
        }
        Some(())
    }
}

#[derive(Default)]
struct ValueState {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    is_done: bool,
}

impl ValueState {
    /// Returns how many bytes belong to the value.
    fn scan(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> usize {
        let mut at = 0;
        while at < bytes.len() && !self.is_done {
            if self.in_string && !self.is_escaped {
                let plain = memchr2(b'"', b'\\', &bytes[at..]).unwrap_or(bytes.len() - at);
                out.extend_from_slice(&bytes[at..at + plain]);
                at += plain;
            }
            let Some(&byte) = bytes.get(at) else { break };
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.in_string => self.is_escaped = true,
                b'"' => {
                    self.in_string = !self.in_string;
                    self.is_done = !self.in_string && self.depth == 0;
                }
                b',' | b']' | b'}' if self.depth == 0 => {
                    self.is_done = true;
                    break;
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => {
                    self.depth -= 1;
                    self.is_done = self.depth == 0;
                }
                _ if is_blank(byte) => {
                    at += crate::text::leading(&bytes[at..], is_blank);
                    continue;
                }
                _ => {}
            }
            out.push(byte);
            at += 1;
        }
        at
    }
}
