//! JSON documents of any size: the items of a list are cut out and read one at a time.
//!
//! ```text
//! {"kind": "List", "items": [ {"reason": "Pulled", ...}, {"reason": "Started", ...} ]}
//!                             \_______ an item _______/  \_______ the next _______/
//! ```
//!
//! The scanner finds where an item ends, and serde_json parses that item alone. So memory is that of one item, each
//! has its own line, and a document that is cut off gives the items before the cut.

mod scanner;

use std::borrow::Cow;
use std::io::BufRead;

use self::scanner::Scanner;
use super::Verdict;
use super::items::{Items, Within};
use crate::model::limits::MAX_ITEM_BYTES;
use crate::model::{Limit, Position};
use crate::parse::formats::json::fields;
use crate::parse::formats::starts_like_a_record;
use crate::parse::objects::ObjectType;
use crate::text::decode::{Encoding, decode_text};

/// After so many lines of other text in a row, the rest is a log.
const MOST_STRAYS: usize = 20;

/// Reads documents for as long as the input has them. Returns where other text starts.
pub(super) fn read(
    input: &mut dyn BufRead,
    start: Position,
    encoding: Encoding,
    items: Items<'_, '_>,
) -> (Verdict, Position) {
    let mut reader = JsonReader { scanner: Scanner::new(input, encoding, start), items, value: Vec::new() };
    reader.scanner.peek();
    let indent = reader.scanner.indent().unwrap_or_default();
    let mut strays = 0;
    while let Some(next) = reader.scanner.peek() {
        let is_whole = match next {
            b'{' => reader.object(),
            b'[' if !reader.items.are_objects || opens_list(&reader.scanner.line_start()) => reader.array(),
            // What is left of a broken object must not be taken for a log.
            _ if reader.items.are_objects && (reader.items.is_damaged() || b"\",:]}".contains(&next)) => false,
            // A script that dumps one kind after the other prints titles and complaints between them.
            _ if reader.items.are_objects
                && strays < MOST_STRAYS
                && !starts_like_a_record(&reader.scanner.line_start()) =>
            {
                strays += 1;
                let position = reader.scanner.position;
                reader.items.keep_as_text(reader.scanner.take_line().trim_end(), position);
                continue;
            }
            _ => break,
        };
        strays = 0;
        if !is_whole {
            let what = if reader.scanner.peek().is_none() { "is cut off" } else { "is broken" };
            reader.items.complain(format!("the JSON {what} in line {}", reader.scanner.position.line));
            if !reader.items.are_objects {
                break;
            }
            reader.withhold(|line_indent, first| line_indent <= indent && first == b'{');
        }
    }
    (reader.items.verdict("JSON"), reader.scanner.position)
}

/// Tells it from a line such as `[INFO] done`.
fn opens_list(line: &str) -> bool {
    line[1..].trim_start().chars().next().is_none_or(|first| "{]\"".contains(first))
}

struct JsonReader<'a, 'b> {
    scanner: Scanner<'a>,
    items: Items<'a, 'b>,
    value: Vec<u8>,
}

/// The object at the top of a document, less the items of its list.
struct Top {
    members: Vec<u8>,
    is_list: bool,
}

impl Top {
    /// The type of its items, if the members so far state one.
    fn item_type(&self) -> Option<ObjectType> {
        let members = String::from_utf8_lossy(&self.members);
        let closed = format!("{}}}", members.trim_end_matches(','));
        let list = fields(&members).or_else(|| fields(&closed))?;
        list.has("kind").then(|| ObjectType::of_list(&list.text("kind"), &list.text("apiVersion")))
    }
}

impl JsonReader<'_, '_> {
    /// A list of `items`, or else one item. Returns false if it breaks off.
    fn object(&mut self) -> bool {
        let start = self.scanner.position;
        let mut top = Top { members: Vec::new(), is_list: false };
        let is_whole = self.members(&mut top).is_some();
        if top.is_list {
            self.items.end_list(&top.item_type().unwrap_or_default());
        } else if is_whole || self.items.are_objects {
            self.value = top.members;
            self.item(Within::Nothing, start, is_whole);
        }
        is_whole
    }

    fn members(&mut self, top: &mut Top) -> Option<()> {
        let indent = self.scanner.indent();
        top.members.push(self.scanner.take(b'{')?);
        self.scanner.peek()?;
        let fence = indent.filter(|&indent| self.scanner.indent().is_some_and(|inner| inner > indent));
        while self.scanner.peek()? == b'"' {
            let key_at = top.members.len().min(MAX_ITEM_BYTES);
            self.scanner.member_value(&mut top.members, None)?;
            top.members.push(self.scanner.take(b':')?);
            let key = &top.members[key_at..];
            // Prow's podinfo.json has the job's pod, if there was one, and then that pod's Events.
            let is_of_pod = key_at == 1 || top.members.starts_with(b"{\"pod\":");
            let holds_items = key == b"\"items\":" || key == b"\"events\":" && is_of_pod;
            if holds_items && self.scanner.peek()? == b'[' {
                top.is_list = true;
                top.members.truncate(key_at);
                let item_type = top.item_type().filter(|known| known.kind.is_none() || known.api_version.is_some());
                self.list(item_type.as_ref().map_or(Within::UntypedList, Within::List))?;
                top.members.extend(b"\"items\":[]");
            } else {
                self.scanner.member_value(&mut top.members, fence)?;
            }
            top.members.extend(self.scanner.take(b','));
        }
        top.members.push(self.scanner.take(b'}')?);
        Some(())
    }

    /// A list with nothing around it.
    fn array(&mut self) -> bool {
        self.list(Within::List(&ObjectType::default())).is_some()
    }

    fn list(&mut self, within: Within<'_>) -> Option<()> {
        self.scanner.take(b'[')?;
        while self.scanner.peek()? != b']' {
            let (start, indent) = (self.scanner.position, self.scanner.indent());
            self.value.clear();
            let is_whole = self.scanner.item(&mut self.value).is_some();
            self.item(within, start, is_whole);
            self.scanner.take(b',');
            let next = self.scanner.peek()?;
            let is_in_step = next == b']' || next == b'{' || !self.value.starts_with(b"{");
            if !is_whole || !is_in_step {
                // Where each item starts a line, the next is found by its indentation.
                let indent = indent.filter(|&indent| indent > 0)?;
                self.withhold(|line_indent, first| line_indent < indent || line_indent == indent && first == b'{');
                self.scanner.peek().filter(|next| b"{]".contains(next))?;
            }
        }
        self.scanner.take(b']').map(drop)
    }

    fn item(&mut self, within: Within<'_>, position: Position, is_whole: bool) {
        if self.value.len() >= MAX_ITEM_BYTES {
            return self.items.limit(Limit::ItemSize, position);
        }
        let text =
            simdutf8::basic::from_utf8(&self.value).map_or_else(|_| decode_text(&self.value).into(), Cow::Borrowed);
        let is_read = is_whole && self.items.take(&text, within, position).is_some();
        if !is_read && !text.is_empty() {
            let is_cut_off = !is_whole && self.scanner.peek().is_none();
            self.items.damaged(&text, position, if is_cut_off { "it is cut off" } else { "its JSON is broken" });
        }
    }

    /// Passes over the rest of a broken item, which has lost all sign of its kind.
    fn withhold(&mut self, is_next: impl Fn(usize, u8) -> bool) {
        let from = self.scanner.position;
        let last_line = self.scanner.skip_to_line(is_next);
        if let Some(to) = last_line {
            self.items
                .complain(format!("lines {} to {to} are the rest of a broken item, and were withheld", from.line));
        }
    }
}
