//! Kubernetes objects in YAML. Indentation tells where each ends, so only one is held and parsed at a time.
//!
//! ```text
//! apiVersion: v1         the keys at the top are the document's own
//! items:
//! - metadata:            a dash at the list's own indentation starts an item
//!     name: till
//! Warning: slow down     a stray line, which is kept as text unless it may have broken off a Secret
//! kind: PodList
//! ---                    the next document
//! ```
//!
//! Each object is turned into JSON, and read like an item of a JSON list.

mod convert;
mod piece;
mod scalars;
mod top_line;

use std::io::{self, Read};

use self::convert::Converter;
use self::piece::Piece;
pub(super) use self::top_line::TopLine;
use super::Verdict;
use super::items::{Items, Secrecy, Within};
use super::margin::Margin;
use crate::model::limits::MAX_ITEM_BYTES;
use crate::model::{Limit, Position};
use crate::parse::Opened;
use crate::parse::objects::{ObjectType, secrets};
use crate::text::leading;
use crate::text::lines::{Line, LineSink};

/// After so many stray lines in a row, the object before them is over.
pub(super) const FEW_STRAYS: usize = 8;

pub(super) fn read(opened: Opened<'_>, margin: Margin, items: Items<'_, '_>) -> Verdict {
    let mut rest = LastByte { input: opened.rest, last: opened.head.last().copied() };
    let mut reader = YamlReader {
        items,
        converter: Converter::default(),
        margin,
        indent: None,
        document: Document::default(),
        piece: Piece::default(),
        after: None,
        is_within_line: false,
    };
    Opened { rest: &mut rest, ..opened }.read_lines(&mut reader);
    reader.finish(matches!(rest.last, Some(b'\n' | b'\r')));
    reader.items.verdict("YAML")
}

struct LastByte<'a> {
    input: &'a mut dyn Read,
    last: Option<u8>,
}

impl Read for LastByte<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.last = buffer[..length].last().copied().or(self.last);
        Ok(length)
    }
}

struct YamlReader<'a, 'b> {
    items: Items<'a, 'b>,
    converter: Converter,
    margin: Margin,
    /// How far all the text is indented.
    indent: Option<usize>,
    document: Document,
    piece: Piece,
    /// Set from where an object was ended by other text until the next begins: what that object was.
    after: Option<Secrecy>,
    /// The last line was past the size limit, and goes on.
    is_within_line: bool,
}

/// What the lines at the top of a document have said so far.
#[derive(Default)]
struct Document {
    api_version: Option<String>,
    kind: Option<String>,
    is_list: bool,
    /// That of the list's dashes.
    dash_indent: Option<usize>,
}

impl Document {
    fn stated(&mut self, key: &str) -> Option<&mut Option<String>> {
        match key {
            "apiVersion" => Some(&mut self.api_version),
            "kind" => Some(&mut self.kind),
            _ => None,
        }
    }

    fn item_type(&self) -> ObjectType {
        ObjectType::of_list(self.kind.as_deref().unwrap_or_default(), self.api_version.as_deref().unwrap_or_default())
    }
}

impl LineSink for YamlReader<'_, '_> {
    fn line(&mut self, line: &Line<'_>) -> usize {
        if std::mem::replace(&mut self.is_within_line, line.goes_on) {
            if self.piece.text.pop().is_some() {
                self.piece.push_text(line.text);
                self.piece.text.push('\n');
            }
            return line.text.len();
        }
        let text = self.margin.strip(line.text);
        let indent = leading(text.as_bytes(), |byte| byte == b' ');
        if self.indent.is_none_or(|outer| indent < outer) {
            match (self.indent, TopLine::of(&text[indent..])) {
                (_, TopLine::Nothing) => {}
                (None, _) => self.indent = Some(indent),
                (Some(_), TopLine::Key(..) | TopLine::Dash) if self.document.api_version.is_none() => {
                    self.restart_at(indent, line.position(0));
                }
                _ => {}
            }
        }
        let outer = self.indent.unwrap_or(indent).min(indent);
        self.take(&text[outer..], indent - outer, line.position(0));
        line.text.len()
    }
}

impl YamlReader<'_, '_> {
    fn take(&mut self, line: &str, indent: usize, position: Position) {
        let text = &line[indent..];
        let is_dash = text.starts_with("- ") || text == "-";
        let starts_list = indent == 0 && self.piece.text.is_empty() && self.after.is_none();
        if is_dash
            && (self.document.is_list || starts_list)
            && self.document.dash_indent.is_none_or(|dash| dash == indent)
        {
            self.end_piece();
            (self.document.is_list, self.document.dash_indent) = (true, Some(indent));
            (self.piece.is_item, self.after) = (true, None);
        } else if indent == 0 && !text.starts_with('\t') {
            match TopLine::of(text) {
                TopLine::Separator => return self.end_document(),
                TopLine::Key(key, value) if self.take_key(key, value, line, position) => return,
                TopLine::CodeFence => {
                    self.end_document();
                    self.after = Some(Secrecy::Public);
                }
                TopLine::Stray => return self.stray(line, position),
                TopLine::Key(..) | TopLine::Dash | TopLine::Bracket | TopLine::Nothing => {}
            }
        }
        if self.after.is_some() { self.stray(line, position) } else { self.piece.push(line, indent, position) }
    }

    /// The text began in the middle of an object, so what seemed to be its top was not.
    fn restart_at(&mut self, indent: usize, position: Position) {
        if self.items.are_objects {
            self.items
                .complain(format!("its start is cut off, and what stands before line {} was left out", position.line));
        }
        (self.piece, self.document, self.indent) = (Piece::default(), Document::default(), Some(indent));
    }

    /// Returns true if the line is done with.
    fn take_key(&mut self, key: &str, value: &str, line: &str, position: Position) -> bool {
        let is_of_list = ["apiVersion", "kind", "metadata"].contains(&key);
        if self.document.is_list && !is_of_list {
            self.stray(line, position);
            return true;
        }
        if is_of_list && (self.piece.is_item || self.after.is_some()) {
            self.end_piece();
            self.after = None;
        }
        // Files that are joined have no separator.
        if self.document.stated(key).is_some_and(|stated| stated.is_some()) {
            self.end_document();
        }
        if let Some(stated) = self.document.stated(key) {
            *stated = Some(value.to_owned());
        }
        let may_be_list = self.document.kind.as_ref().is_none_or(|kind| kind.ends_with("List"));
        if key == "items" && value.is_empty() && may_be_list && self.after.is_none() {
            self.document.is_list = true;
            return true;
        }
        false
    }

    fn stray(&mut self, line: &str, position: Position) {
        match self.after {
            _ if line.trim().is_empty() => {}
            Some(secrecy) => self.keep_stray(line, position, secrecy),
            None => {
                self.piece.strays.push((line.to_owned(), position));
                if self.piece.strays.len() > FEW_STRAYS {
                    self.after = Some(self.end_piece());
                }
            }
        }
    }

    fn keep_stray(&mut self, line: &str, position: Position, secrecy: Secrecy) {
        if secrecy == Secrecy::Public && secrets::shows_in(line) && self.after.is_some() {
            self.after = Some(Secrecy::MayBeSecret);
        }
        if secrecy == Secrecy::Public && !secrets::shows_in(line) {
            self.items.keep_as_text(line, position);
        } else {
            self.piece.withheld.get_or_insert((position.line, 0)).1 = position.line;
        }
    }

    fn note_withheld(&mut self, lines: Option<(u64, u64)>) {
        let lines = match lines {
            None => return,
            Some((first, last)) if first == last => format!("line {first} is"),
            Some((first, last)) => format!("text in lines {first} to {last} is"),
        };
        self.items.complain(format!("{lines} no YAML and was withheld, since it may have broken off a Secret"));
    }

    /// Returns what the piece was.
    fn end_piece(&mut self) -> Secrecy {
        let piece = std::mem::take(&mut self.piece);
        self.note_withheld(piece.withheld);
        let secrecy = self.read_piece(&piece);
        if let Some((_, position)) = piece.strays[..piece.inner_strays].first()
            && secrecy == Secrecy::Public
            && position.line > piece.start.line
        {
            let (object, stray) = (piece.start.line, position.line);
            self.items.complain(format!("the object in line {object} was read without line {stray}, which is no YAML"));
        }
        for (line, position) in &piece.strays {
            self.keep_stray(line, *position, secrecy);
        }
        let withheld = self.piece.withheld.take();
        self.note_withheld(withheld);
        secrecy
    }

    fn read_piece(&mut self, piece: &Piece) -> Secrecy {
        let text = &piece.text;
        if text.is_empty() || self.document.is_list && !piece.is_item {
            let is_closed = self.document.kind.as_ref().is_some_and(|kind| kind.ends_with("List"));
            return if self.document.is_list && !is_closed { Secrecy::MayBeSecret } else { Secrecy::Public };
        }
        if text.len() >= MAX_ITEM_BYTES {
            self.items.limit(Limit::ItemSize, piece.start);
            return Secrecy::MayBeSecret;
        }
        // Other YAML is not worth parsing, nor a complaint if it is broken.
        if !["metadata", "involvedObject", "regarding", "apiVersion"].iter().any(|key| text.contains(key)) {
            self.items.leave_out();
            return if self.items.are_objects || secrets::shows_in(text) {
                Secrecy::MayBeSecret
            } else {
                Secrecy::Public
            };
        }
        let item_type = self.document.item_type();
        let (json, within) = match self.document.dash_indent.filter(|_| piece.is_item) {
            None => (self.converter.document(text), Within::Nothing),
            Some(indent) if self.document.kind.is_some() => {
                (self.converter.item(text, indent), Within::List(&item_type))
            }
            Some(indent) => (self.converter.item(text, indent), Within::UntypedList),
        };
        match json.map(|json| self.items.take(&json, within, piece.start)) {
            Ok(Some(secrecy)) => secrecy,
            Ok(None) => self.items.damaged(text, piece.start, "it cannot be JSON"),
            Err(why) => self.items.damaged(text, piece.start, &why),
        }
    }

    fn end_document(&mut self) {
        self.end_piece();
        self.items.end_list(&self.document.item_type());
        self.converter.end_document();
        (self.document, self.after) = (Document::default(), None);
    }

    /// YAML that is cut off mostly parses. But a list that was printed with its keys sorted ends with its kind.
    fn finish(&mut self, ends_with_line: bool) {
        let Document { api_version, kind, .. } = &self.document;
        if self.piece.is_item && api_version.is_some() && kind.is_none() {
            if ends_with_line {
                let line = self.piece.start.line;
                self.items.complain(format!("the list is cut off, so its item in line {line} may lack its end"));
            } else {
                let piece = std::mem::take(&mut self.piece);
                self.items.damaged(&piece.text, piece.start, "it is cut off");
            }
        }
        self.end_document();
    }
}
