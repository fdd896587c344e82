//! XML as test runners really write it, in bounded memory. quick-xml reads the tags. Text is read here, in stretches,
//! since one test's output may be larger than memory, and may hold what XML forbids.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use memchr::{memchr, memchr_iter, memchr2, memmem};
use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};

use crate::model::limits::MAX_RECORD_BYTES;
use crate::model::{Attrs, Position};
use crate::text::decode::whole_characters;
use crate::text::lines::without_colour;

/// Longer than any entity or name that is looked ahead for.
const LOOKAHEAD: usize = 32;
const USUAL_ATTRIBUTES: usize = 8;
const STRETCH_BYTES: usize = 1 << 20;
const MAX_TAG_BYTES: u64 = 16 * MAX_RECORD_BYTES as u64;

/// Input that can be looked ahead in, and that knows where it is.
struct Tape<'a> {
    input: &'a mut dyn BufRead,
    buffer: Vec<u8>,
    consumed: usize,
    position: Position,
    /// Reading past this offset fails.
    end: u64,
    /// A failed read ends the input, after what was read before it.
    error: Option<io::Error>,
}

impl Tape<'_> {
    /// At least [`LOOKAHEAD`] bytes, unless the input ends sooner.
    fn ahead(&mut self) -> &[u8] {
        while self.buffer.len() - self.consumed < LOOKAHEAD && self.error.is_none() {
            self.buffer.drain(..std::mem::take(&mut self.consumed));
            match self.input.fill_buf() {
                Ok([]) => break,
                Ok(bytes) => {
                    let length = bytes.len().min(STRETCH_BYTES);
                    self.buffer.extend_from_slice(&bytes[..length]);
                    self.input.consume(length);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.error = Some(error),
            }
        }
        &self.buffer[self.consumed..]
    }
}

impl BufRead for Tape<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position.byte_offset > self.end {
            return Err(io::Error::other(format!("a tag passed the size limit of {} MiB", MAX_TAG_BYTES >> 20)));
        }
        Ok(self.ahead())
    }

    fn consume(&mut self, amount: usize) {
        self.position.line += memchr_iter(b'\n', &self.buffer[self.consumed..][..amount]).count() as u64;
        self.position.byte_offset += amount as u64;
        self.consumed += amount;
    }
}

impl Read for Tape<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(out)?;
        self.consume(length);
        Ok(length)
    }
}

pub(super) struct Tag {
    pub(super) name: String,
    pub(super) attrs: Attrs,
    pub(super) position: Position,
    pub(super) is_empty: bool,
}

impl Tag {
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.attrs.get(key).filter(|value| !value.trim().is_empty())
    }
}

pub(super) enum Item {
    Open(Tag),
    Close(String),
    End,
}

pub(super) struct Xml<'a> {
    reader: Reader<Tape<'a>>,
    buffer: Vec<u8>,
}

impl<'a> Xml<'a> {
    pub(super) fn new(input: &'a mut dyn BufRead, first_line: u64) -> Xml<'a> {
        let position = Position { line: first_line, byte_offset: 0 };
        let mut reader =
            Reader::from_reader(Tape { input, buffer: Vec::new(), consumed: 0, position, end: 0, error: None });
        let config = reader.config_mut();
        (config.check_end_names, config.allow_unmatched_ends, config.allow_dangling_amp) = (false, true, true);
        Xml { reader, buffer: Vec::new() }
    }

    pub(super) fn position(&self) -> Position {
        self.reader.get_ref().position
    }

    /// Why the input ended early, if it did.
    pub(super) fn read_error(&self) -> Option<&io::Error> {
        self.reader.get_ref().error.as_ref()
    }

    /// The next tag. Text before it is passed over.
    pub(super) fn next(&mut self) -> Result<Item, quick_xml::Error> {
        loop {
            self.read_text(
                |ahead| ahead.get(1).is_none_or(|byte| byte.is_ascii_alphabetic() || b"/!?_".contains(byte)),
                &mut |_, _| {},
            );
            let position = self.position();
            self.reader.get_mut().end = position.byte_offset + MAX_TAG_BYTES;
            self.buffer.clear();
            let open = |start: &BytesStart<'_>, is_empty| {
                let mut pairs = start.html_attributes();
                let pairs = pairs.with_checks(false).flatten();
                let mut attrs = Attrs::default();
                for pair in pairs {
                    if attrs.is_empty() {
                        attrs = Attrs::with_capacity(USUAL_ATTRIBUTES, start.len());
                    }
                    attrs.insert(pair.key.into_inner(), &without_colour(&unescape(&pair.value)));
                }
                Item::Open(Tag { name: start.local_name().into_inner().to_owned(), attrs, position, is_empty })
            };
            return Ok(match self.reader.read_event_into(&mut self.buffer)? {
                Event::Start(start) => open(&start, false),
                Event::Empty(start) => open(&start, true),
                Event::End(end) => Item::Close(end.local_name().into_inner().to_owned()),
                Event::Eof => Item::End,
                _ => continue,
            });
        }
    }

    /// Gives out the text up to the `<` at which `is_markup` holds, in stretches of whole lines.
    pub(super) fn read_text(&mut self, is_markup: impl Fn(&[u8]) -> bool, take: &mut dyn FnMut(&str, Position)) {
        let (tape, text) = (self.reader.get_mut(), &mut self.buffer);
        let mut position = tape.position;
        let mut in_cdata = false;
        text.clear();
        loop {
            let ahead = tape.ahead();
            let length = match ahead {
                [] => break,
                [b']', b']', b'>', ..] if in_cdata => {
                    in_cdata = false;
                    3
                }
                _ if in_cdata => {
                    copy(ahead, memmem::find(ahead, b"]]>").unwrap_or(ahead.len().saturating_sub(2).max(1)), text)
                }
                _ if ahead.starts_with(b"<![CDATA[") => {
                    in_cdata = true;
                    9
                }
                [b'<', ..] if is_markup(ahead) => break,
                _ => copy_unescaped(ahead, text),
            };
            tape.consume(length);
            if text.len() >= STRETCH_BYTES {
                let whole = memchr::memrchr(b'\n', text).map_or_else(|| whole_characters(text), |at| at + 1);
                give(&text[..whole], position, take);
                text.drain(..whole);
                position = tape.position;
            }
        }
        give(text, position, take);
    }
}

fn copy(bytes: &[u8], length: usize, text: &mut Vec<u8>) -> usize {
    text.extend_from_slice(&bytes[..length]);
    length
}

/// Copies up to the next `<`, or to an entity whose end may be still to come. Returns how much it read.
fn copy_unescaped(bytes: &[u8], text: &mut Vec<u8>) -> usize {
    let mut at = 0;
    loop {
        at += match bytes[at] {
            b'&' => {
                let (character, length) = entity(&bytes[at..]).unwrap_or(('&', 1));
                text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                length
            }
            _ => {
                let rest = &bytes[at..];
                copy(rest, memchr2(b'<', b'&', &rest[1..]).map_or(rest.len(), |found| found + 1), text)
            }
        };
        if bytes.len() - at < LOOKAHEAD || bytes[at] == b'<' {
            return at;
        }
    }
}

fn give(bytes: &[u8], position: Position, take: &mut dyn FnMut(&str, Position)) {
    if !bytes.trim_ascii().is_empty() {
        let text = simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        let text = if memchr(b'\r', bytes).is_some() { text.replace("\r\n", "\n").into() } else { text };
        take(&without_colour(&text), position);
    }
}

/// The character that the entity at the start of `bytes` stands for, and the entity's length.
fn entity(bytes: &[u8]) -> Option<(char, usize)> {
    // Go's encoder writes every line end and quote so.
    match bytes {
        [b'&', b'#', b'x', b'A', b';', ..] => return Some(('\n', 5)),
        [b'&', b'#', b'3', b'4', b';', ..] => return Some(('"', 5)),
        _ => {}
    }
    let end = bytes.iter().take(12).position(|byte| *byte == b';')?;
    let name = str::from_utf8(&bytes[1..end]).ok()?;
    let character = match (name.strip_prefix("#x"), name.strip_prefix('#')) {
        (Some(hex), _) => char::from_u32(u32::from_str_radix(hex, 16).ok()?),
        (_, Some(decimal)) => char::from_u32(decimal.parse().ok()?),
        _ => resolve_xml_entity(name)?.chars().next(),
    };
    Some((character?, end + 1))
}

/// An `&` that starts no entity stays as written.
fn unescape(mut escaped: &str) -> Cow<'_, str> {
    if memchr(b'&', escaped.as_bytes()).is_none() {
        return escaped.into();
    }
    let mut text = String::with_capacity(escaped.len());
    while let Some(at) = memchr(b'&', escaped.as_bytes()) {
        let (character, length) = entity(&escaped.as_bytes()[at..]).unwrap_or(('&', 1));
        text.push_str(&escaped[..at]);
        text.push(character);
        escaped = &escaped[at + length..];
    }
    (text + escaped).into()
}
