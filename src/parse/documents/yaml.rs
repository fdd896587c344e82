//! Kubernetes events in YAML. Indentation tells where each object ends, so only one is held and parsed at a time.
//!
//! ```text
//! items:
//! - involvedObject:      a dash at the list's own indentation starts an object
//!     kind: Pod
//!   reason: Pulled
//! kind: List             a key at the top ends the list
//! ```
//!
//! Each object is turned into JSON, and read like an item of a JSON list.

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::margin::Margin;
use super::sniff::is_yaml_line;
use super::{Items, Verdict};
use crate::model::limits::{MAX_ITEM_BYTES, MAX_NESTING};
use crate::model::{Limit, Position};
use crate::parse::Opened;
use crate::parse::emit::Emitter;
use crate::parse::formats::json::fields;
use crate::parse::record::Placed;
use crate::text::leading;
use crate::text::lines::{Line, LineSink};

pub(super) fn read(opened: Opened<'_>, margin: Margin, emitter: &mut Emitter<'_>) -> Verdict {
    let mut reader = YamlReader {
        emitter,
        items: Items::default(),
        margin,
        indent: None,
        object: String::new(),
        start: Position::default(),
        place: Place::OutsideList,
        skipped_below: None,
    };
    opened.read_lines(&mut reader);
    reader.end_object();
    reader.items.verdict("YAML")
}

struct YamlReader<'a, 'b> {
    emitter: &'a mut Emitter<'b>,
    items: Items,
    margin: Margin,
    /// How far the whole document is indented.
    indent: Option<usize>,
    object: String,
    start: Position,
    place: Place,
    /// Inside `managedFields:`, which is most of an event and says nothing: that key's indentation.
    skipped_below: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    OutsideList,
    /// After `items:`.
    BeforeFirstItem,
    InItem {
        dash_indent: usize,
    },
}

impl LineSink for YamlReader<'_, '_> {
    fn line(&mut self, line: &Line<'_>) -> usize {
        let text = self.margin.strip(line.text);
        let indent = leading(text.as_bytes(), |byte| byte == b' ');
        if self.indent.is_none() && ["apiVersion:", "items:"].iter().any(|key| text[indent..].starts_with(key)) {
            self.indent = Some(indent);
        }
        self.take(&text[self.indent.unwrap_or(indent).min(indent)..], line.position(0));
        line.text.len()
    }
}

impl YamlReader<'_, '_> {
    fn take(&mut self, line: &str, position: Position) {
        let indent = leading(line.as_bytes(), |byte| byte == b' ');
        let text = &line[indent..];
        if self
            .skipped_below
            .is_some_and(|key| indent > key || text.is_empty() || indent == key && text.starts_with('-'))
        {
            return;
        }
        self.skipped_below = (text == "managedFields:").then_some(indent);
        let starts_item = match self.place {
            Place::OutsideList => false,
            Place::BeforeFirstItem => text.starts_with("- "),
            Place::InItem { dash_indent } => text.starts_with("- ") && indent == dash_indent,
        };
        let is_top = indent == 0 && !text.is_empty() && !text.starts_with('#');
        let is_in_list = self.place != Place::OutsideList;
        if starts_item || is_top && (is_in_list || ["---", "items:"].contains(&text) || !is_yaml_line(text)) {
            self.end_object();
            self.place = if starts_item { Place::InItem { dash_indent: indent } } else { Place::OutsideList };
        }
        if is_top && text == "items:" {
            self.place = Place::BeforeFirstItem;
        } else if is_top && !is_yaml_line(text) {
            self.keep_as_text(text, position);
        } else if text != "---" && self.object.len() < MAX_ITEM_BYTES && !(self.object.is_empty() && text.is_empty()) {
            if self.object.is_empty() {
                self.start = position;
            }
            self.object.extend([line, "\n"]);
        }
    }

    fn end_object(&mut self) {
        let object = std::mem::take(&mut self.object);
        if !object.contains("involvedObject:") && !object.contains("regarding:") {
            self.items.left_out += u64::from(matches!(self.place, Place::InItem { .. }));
            return;
        }
        let json = if object.len() < MAX_ITEM_BYTES { to_json(&object) } else { Err(Limit::ItemSize.to_string()) };
        match json {
            Ok(json) => {
                let item = json.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(&json);
                let is_record = fields(item).is_some_and(|fields| self.items.read(&fields, self.start, self.emitter));
                self.items.left_out += u64::from(!is_record);
            }
            Err(why) => {
                self.items
                    .damage
                    .get_or_insert_with(|| format!("the object in line {} was kept as text: {why}", self.start.line));
                self.keep_as_text(object.trim_end(), self.start);
            }
        }
    }

    fn keep_as_text(&mut self, text: &str, position: Position) {
        self.items.record.clear();
        self.items.record.message.push_str(text);
        self.emitter.emit(&mut self.items.record, &Placed { position, ..Placed::default() }, None);
    }
}

/// A mapping or a sequence whose end is still to come.
struct Collection {
    is_mapping: bool,
    /// Keys and values so far.
    nodes: usize,
}

/// Every scalar but null becomes a string. Aliases, with which a small file can stand for a huge one, become null.
fn to_json(yaml: &str) -> Result<String, String> {
    let mut json = String::new();
    let mut open: Vec<Collection> = Vec::new();
    for event in Parser::new_from_str(yaml) {
        let (event, _) = event.map_err(|error| error.info().to_owned())?;
        let is_node =
            matches!(event, Event::Scalar(..) | Event::Alias(_) | Event::MappingStart(..) | Event::SequenceStart(..));
        let mut is_key = false;
        if is_node && let Some(Collection { is_mapping, nodes }) = open.last_mut() {
            is_key = *is_mapping && *nodes % 2 == 0;
            json.extend((*nodes > 0).then_some(if *is_mapping && !is_key { ':' } else { ',' }));
            *nodes += 1;
        }
        match event {
            Event::Scalar(text, ScalarStyle::Plain, ..) if !is_key && ["", "~", "null"].contains(&&*text) => {
                json.push_str("null")
            }
            Event::Scalar(text, ..) => json.push_str(&serde_json::Value::from(text).to_string()),
            Event::Alias(_) => json.push_str("null"),
            Event::MappingStart(..) | Event::SequenceStart(..) if open.len() == MAX_NESTING => {
                return Err(Limit::Nesting.to_string());
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                json.push(if is_mapping { '{' } else { '[' });
                open.push(Collection { is_mapping, nodes: 0 });
            }
            Event::MappingEnd | Event::SequenceEnd => {
                json.extend(open.pop().map(|ended| if ended.is_mapping { '}' } else { ']' }))
            }
            _ => {}
        }
    }
    Ok(json)
}
