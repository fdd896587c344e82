//! Files that are one document and no log: reports and lists hold records or objects, the rest are skipped.

mod items;
mod json;
mod margin;
mod sniff;
#[cfg(test)]
mod tests;
mod untyped;
mod xml;
mod yaml;

use std::io::{BufRead, BufReader, Read};

use self::items::Items;
use self::margin::{Margin, Unmargined};
use super::emit::Emitter;
use super::log::LogReader;
use super::{Context, Opened};
use crate::model::{Position, SourceStatus};

/// How much of a document tells what it holds.
const OPENING_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Document {
    Binary,
    /// These start at the given index, after any title or code fence.
    Json(usize, Margin),
    Junit(usize, Margin),
    Yaml(usize, Margin),
    OtherXml,
}

/// The status of a source, and why.
pub(super) struct Verdict {
    pub(super) status: SourceStatus,
    pub(super) note: Option<String>,
}

impl Verdict {
    pub(super) const WHOLE: Verdict = Verdict { status: SourceStatus::Ok, note: None };

    fn new(status: SourceStatus, note: impl Into<String>) -> Verdict {
        Verdict { status, note: Some(note.into()) }
    }
}

impl Document {
    /// Whether it starts as a list of objects, as a dump with logs in it does.
    pub(super) fn is_list(self, head: &[u8]) -> bool {
        let (Document::Json(start, Margin::None) | Document::Yaml(start, Margin::None)) = self else { return false };
        let opening = String::from_utf8_lossy(&head[start..head.len().min(start + 256)]);
        (opening.contains("apiVersion") || opening.contains("metadata"))
            && (opening.contains("items") || opening.contains("List"))
    }

    pub(super) fn read<'a>(
        self,
        mut opened: Opened<'_>,
        context: &'a Context<'a>,
        emitter: &mut Emitter<'_>,
    ) -> Verdict {
        let (start, margin) = match self {
            Document::Binary => return Verdict::new(SourceStatus::Skipped, "a binary file"),
            Document::OtherXml => {
                return Verdict::new(SourceStatus::Skipped, "an XML or HTML document that is no JUnit report");
            }
            Document::Json(start, margin) | Document::Junit(start, margin) | Document::Yaml(start, margin) => {
                (start, margin)
            }
        };
        let title: Vec<u8> = opened.head.drain(..start).collect();
        let lines = memchr::memchr_iter(b'\n', &title).count() as u64;
        let position =
            Position { line: 1 + lines, byte_offset: opened.start.byte_offset + opened.encoding.width(&title) };
        LogReader::read(Opened { head: title, rest: &mut std::io::empty(), ..opened }, context, emitter);
        let opening = String::from_utf8_lossy(&opened.head[..opened.head.len().min(OPENING_BYTES)]).into_owned();
        if let Document::Yaml(..) = self {
            let items = Items::new(context.name, sniff::are_yaml_objects(&opening), emitter);
            return yaml::read(Opened { start: position, ..opened }, margin, items);
        }
        let is_json = matches!(self, Document::Json(..));
        let mut input = Unmargined::new(BufReader::new(opened.head.as_slice().chain(opened.rest)), margin, is_json);
        if !is_json {
            return xml::read(&mut input, position, context, emitter);
        }
        let mut input = BufReader::with_capacity(64 << 10, input);
        let are_objects = sniff::starts_json_objects(&opening) && !sniff::is_job_metadata(context.name);
        let items = Items::new(context.name, are_objects, emitter);
        let (verdict, end) = json::read(&mut input, position, opened.encoding, items);
        let head = input.fill_buf().map(<[u8]>::to_vec).unwrap_or_default();
        if head.is_empty() {
            return verdict;
        }
        input.consume(head.len());
        LogReader::read(Opened { head, rest: &mut input, encoding: opened.encoding, start: end }, context, emitter);
        if verdict.status == SourceStatus::Skipped { Verdict { status: SourceStatus::Ok, ..verdict } } else { verdict }
    }
}
