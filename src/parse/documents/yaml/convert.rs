//! One object's YAML into JSON, written as the parser goes.
//!
//! ```text
//! base: &small {cpu: 1, debug: no}          {"base":{"cpu":1,"debug":false},
//! mine: {<<: *small, cpu: 2}                 "mine":{"cpu":2,"debug":false}}
//! ```

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Tag};
use serde_json::value::RawValue;

use super::scalars;
use crate::model::Limit;
use crate::model::limits::{MAX_ITEM_BYTES, MAX_NESTING};
use crate::parse::formats::json::fields;
use crate::parse::objects::write_object;

/// With aliases a small file can stand for a huge one. They may add this many times the size of the text...
const ALIAS_GROWTH: usize = 100;
/// ...and this much more.
const FREE_ALIAS_BYTES: usize = 1 << 20;

/// Converts the items of one source, which may refer to each other's anchors.
#[derive(Default)]
pub(super) struct Converter {
    /// The JSON of the anchors of earlier items, by name.
    anchors: HashMap<String, String>,
    anchor_bytes: usize,
    yaml_bytes: usize,
    /// How much was copied for anchors and aliases.
    copied_bytes: usize,
}

impl Converter {
    /// Anchors do not outlive their document.
    pub(super) fn end_document(&mut self) {
        self.anchors.clear();
        self.anchor_bytes = 0;
    }

    pub(super) fn document(&mut self, yaml: &str) -> Result<String, String> {
        self.yaml_bytes += yaml.len();
        self.convert(yaml, 0)
    }

    /// `yaml` starts with the item's dash, after `indent` blanks.
    pub(super) fn item(&mut self, yaml: &str, indent: usize) -> Result<String, String> {
        self.yaml_bytes += yaml.len();
        // The anchors that it uses come before it, as items of their own.
        let mut earlier = String::new();
        let mut seen = HashSet::new();
        if !self.anchors.is_empty() {
            for name in yaml.split('*').skip(1).map(anchor_name) {
                if let Some(json) = self.anchors.get(name).filter(|_| seen.insert(name)) {
                    earlier.push_str(&format!("{:indent$}- &{name} {json}\n", ""));
                }
            }
        }
        self.spend(earlier.len())?;
        let list = if seen.is_empty() { self.convert(yaml, 0) } else { self.convert(&(earlier + yaml), seen.len()) }?;
        if seen.is_empty() {
            return Ok(list.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(&list).to_owned());
        }
        let items: Vec<&RawValue> = serde_json::from_str(&list).map_err(|error| error.to_string())?;
        Ok(items.last().map(|item| item.get().to_owned()).unwrap_or_default())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        if self.copied_bytes + bytes > FREE_ALIAS_BYTES + ALIAS_GROWTH * self.yaml_bytes {
            return Err(format!("its aliases make it more than {ALIAS_GROWTH} times as big"));
        }
        self.copied_bytes += bytes;
        Ok(())
    }

    /// The first `known` anchors of the text are remembered already.
    fn convert(&mut self, yaml: &str, known: usize) -> Result<String, String> {
        let mut writer = Writer { json: Vec::with_capacity(yaml.len()), ..Writer::default() };
        let mut names = AnchorNames { rest: yaml, passed: 0, by_id: HashMap::new() };
        for event in Parser::new_from_str(yaml) {
            let (event, span) = event.map_err(|error| error.info().to_owned())?;
            if let Event::Scalar(_, _, id @ 1.., _)
            | Event::MappingStart(id @ 1.., _)
            | Event::SequenceStart(id @ 1.., _) = event
            {
                names.note(id, span.start.index());
            }
            let copied = writer.write(event)?;
            self.spend(copied)?;
            if writer.json.len() > MAX_ITEM_BYTES || writer.anchor_bytes > MAX_ITEM_BYTES {
                return Err(Limit::ItemSize.to_string());
            }
        }
        let mut anchors: Vec<_> = writer.anchors.into_iter().filter(|(id, _)| *id > known).collect();
        anchors.sort();
        for (id, json) in anchors {
            self.anchor_bytes += json.len() + size_of::<(String, String)>();
            if let Some(name) = names.by_id.get(&id).filter(|_| self.anchor_bytes < MAX_ITEM_BYTES) {
                self.anchors.insert((*name).to_owned(), String::from_utf8_lossy(&json).into_owned());
            }
        }
        String::from_utf8(writer.json).map_err(|error| error.to_string())
    }
}

fn anchor_name(text: &str) -> &str {
    text.split(|character: char| character.is_whitespace() || ",[]{}".contains(character)).next().unwrap_or_default()
}

/// The parser only numbers anchors. The name of one stands where its node starts.
struct AnchorNames<'a> {
    rest: &'a str,
    /// How many characters come before `rest`.
    passed: usize,
    by_id: HashMap<usize, &'a str>,
}

impl AnchorNames<'_> {
    fn note(&mut self, id: usize, node_at: usize) {
        let length = self.rest.char_indices().nth(node_at.saturating_sub(self.passed));
        let rest = length.map_or("", |(at, _)| &self.rest[at..]);
        self.by_id.extend(rest.split_once('&').map(|(_, name)| (id, anchor_name(name))));
        (self.rest, self.passed) = (rest, node_at.max(self.passed));
    }
}

/// A mapping or a sequence whose end is still to come.
struct Collection {
    is_mapping: bool,
    /// Where its JSON starts.
    start: usize,
    anchor: usize,
    /// Keys and values so far.
    nodes: usize,
    last_key: Range<usize>,
    /// Its keys rise and none merges, so it is right as it is written.
    is_plain: bool,
}

#[derive(Default)]
struct Writer {
    json: Vec<u8>,
    open: Vec<Collection>,
    /// By the parser's numbers, which count from 1.
    anchors: HashMap<usize, Vec<u8>>,
    anchor_bytes: usize,
}

impl Writer {
    /// Returns how many bytes an anchor or alias made it copy.
    fn write(&mut self, event: Event<'_>) -> Result<usize, String> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_key = self.start_node();
                let start = self.json.len();
                self.scalar(&text, style, tag.as_deref(), is_key);
                if is_key {
                    self.end_key(start);
                }
                Ok(self.remember(anchor, start))
            }
            Event::Alias(anchor) => {
                let is_key = self.start_node();
                let start = self.json.len();
                let json = self.anchors.get(&anchor).ok_or("an anchor holds its own alias")?;
                self.json.extend_from_slice(json);
                if is_key {
                    self.end_key(start);
                }
                Ok(self.json.len() - start)
            }
            Event::MappingStart(anchor, _) => self.open(true, anchor).map(|()| 0),
            Event::SequenceStart(anchor, _) => self.open(false, anchor).map(|()| 0),
            Event::MappingEnd | Event::SequenceEnd => self.close(),
            _ => Ok(0),
        }
    }

    /// Returns whether the node is a key.
    fn start_node(&mut self) -> bool {
        let Some(Collection { is_mapping, nodes, .. }) = self.open.last_mut() else { return false };
        let is_key = *is_mapping && *nodes % 2 == 0;
        if *nodes > 0 {
            self.json.push(if *is_mapping && !is_key { b':' } else { b',' });
        }
        *nodes += 1;
        is_key
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&Tag>, is_key: bool) {
        let is_typed = match tag {
            Some(tag) => tag.is_yaml_core_schema() && ["int", "float", "bool", "null"].contains(&tag.suffix.as_str()),
            None => style == ScalarStyle::Plain,
        };
        let typed = if is_typed { scalars::resolve(text) } else { None };
        match typed {
            Some(json) if !is_key => self.json.extend_from_slice(json.as_bytes()),
            _ => serde_json::to_writer(&mut self.json, typed.as_deref().unwrap_or(text)).expect("text is always JSON"),
        }
    }

    fn end_key(&mut self, start: usize) {
        let Some(mapping) = self.open.last_mut() else { return };
        let key = &self.json[start..];
        mapping.is_plain &= key > &self.json[mapping.last_key.clone()] && key != b"\"<<\"";
        mapping.last_key = start..self.json.len();
    }

    fn open(&mut self, is_mapping: bool, anchor: usize) -> Result<(), String> {
        if self.start_node() {
            return Err("a key is no text".to_owned());
        }
        if self.open.len() == MAX_NESTING {
            return Err(Limit::Nesting.to_string());
        }
        let start = self.json.len();
        self.open.push(Collection { is_mapping, start, anchor, nodes: 0, last_key: 0..0, is_plain: true });
        self.json.push(if is_mapping { b'{' } else { b'[' });
        Ok(())
    }

    fn close(&mut self) -> Result<usize, String> {
        let Some(ended) = self.open.pop() else { return Ok(0) };
        self.json.push(if ended.is_mapping { b'}' } else { b']' });
        if !ended.is_plain {
            let merged = merge_keys(&String::from_utf8_lossy(&self.json[ended.start..]))?;
            self.json.truncate(ended.start);
            self.json.extend_from_slice(merged.as_bytes());
        }
        Ok(self.remember(ended.anchor, ended.start))
    }

    fn remember(&mut self, anchor: usize, start: usize) -> usize {
        if anchor == 0 {
            return 0;
        }
        let json = self.json[start..].to_vec();
        let bytes = json.len();
        self.anchor_bytes += bytes;
        self.anchors.insert(anchor, json);
        bytes
    }
}

/// Gives each key of a mapping once: its last value, or else the first that `<<` brings in.
fn merge_keys(json: &str) -> Result<String, String> {
    let own = fields(json).ok_or("a key is no text")?;
    let mut merged = Vec::new();
    for (_, value) in own.into_iter().filter(|(key, _)| *key == "<<") {
        match serde_json::from_str::<Vec<&RawValue>>(value) {
            Ok(mappings) => merged.extend(mappings.into_iter().filter_map(|mapping| fields(mapping.get()))),
            Err(_) => merged.extend(fields(value)),
        }
    }
    let mut keys = HashSet::new();
    let mut members = Vec::new();
    for (key, value) in own.into_iter().rev().filter(|(key, _)| *key != "<<") {
        if keys.insert(key) {
            members.push((key, value));
        } else if key == "kind" || key == "metadata" {
            return Err("it runs into the next".to_owned());
        }
    }
    members.reverse();
    members.extend(merged.iter().flatten().filter(|(key, _)| keys.insert(key)));
    Ok(write_object(members.into_iter()))
}
