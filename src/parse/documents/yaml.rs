//! Kubernetes events in YAML. Indentation tells where each object ends, so only one is held and parsed at a time.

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
    let mut reader = Reader {
        emitter,
        items: Items::default(),
        margin,
        indent: None,
        object: String::new(),
        start: Position::default(),
        list: None,
        skipped_below: None,
    };
    opened.read_lines(&mut reader);
    reader.end_object();
    reader.items.verdict("YAML")
}

struct Reader<'a, 'b> {
    emitter: &'a mut Emitter<'b>,
    items: Items,
    margin: Margin,
    /// How far the whole document is indented.
    indent: Option<usize>,
    object: String,
    start: Position,
    /// Inside `items:`, the indentation of its dashes once that is known.
    list: Option<Option<usize>>,
    /// Inside `managedFields:`, which is most of an event and says nothing: that key's indentation.
    skipped_below: Option<usize>,
}

impl LineSink for Reader<'_, '_> {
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

impl Reader<'_, '_> {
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
        let starts_item =
            text.starts_with("- ") && self.list.is_some_and(|dashes| dashes.is_none_or(|dashes| dashes == indent));
        let is_top = indent == 0 && !text.is_empty() && !text.starts_with('#');
        if starts_item || is_top && (self.list.is_some() || ["---", "items:"].contains(&text) || !is_yaml_line(text)) {
            self.end_object();
            self.list = if starts_item { Some(Some(indent)) } else { None };
        }
        if is_top && text == "items:" {
            self.list = Some(None);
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
            self.items.left_out += u64::from(self.list.flatten().is_some());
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

/// Every scalar but null becomes a string. Aliases, with which a small file can stand for a huge one, become null.
fn to_json(yaml: &str) -> Result<String, String> {
    let mut json = String::new();
    // For each open collection: whether it is a mapping, and how many nodes it has so far.
    let mut open: Vec<(bool, usize)> = Vec::new();
    for event in Parser::new_from_str(yaml) {
        let (event, _) = event.map_err(|error| error.info().to_owned())?;
        let is_node =
            matches!(event, Event::Scalar(..) | Event::Alias(_) | Event::MappingStart(..) | Event::SequenceStart(..));
        let mut is_key = false;
        if let Some((is_mapping, nodes)) = open.last_mut().filter(|_| is_node) {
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
                open.push((is_mapping, 0));
            }
            Event::MappingEnd | Event::SequenceEnd => {
                json.extend(open.pop().map(|(is_mapping, _)| if is_mapping { '}' } else { ']' }))
            }
            _ => {}
        }
    }
    Ok(json)
}
