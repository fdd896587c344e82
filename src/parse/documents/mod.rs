//! Files that are one document and no log: reports and lists hold records, the rest are skipped.

mod json;
mod margin;
mod sniff;
mod xml;
mod yaml;

use std::io::{BufRead, BufReader, Read};

use self::margin::{Margin, Unmargined};
use super::emit::Emitter;
use super::formats::json::Fields;
use super::log::LogReader;
use super::record::{Placed, Record};
use super::{Context, Opened, formats};
use crate::model::{Position, SourceStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Document {
    Binary,
    /// These start at the given index, after any title or code fence.
    Json(usize, Margin),
    Junit(usize, Margin),
    Yaml(Margin),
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
            Document::Yaml(margin) => return yaml::read(opened, margin, emitter),
            Document::Json(start, margin) | Document::Junit(start, margin) => (start, margin),
        };
        let title: Vec<u8> = opened.head.drain(..start).collect();
        let lines = memchr::memchr_iter(b'\n', &title).count() as u64;
        let position =
            Position { line: 1 + lines, byte_offset: opened.start.byte_offset + opened.encoding.width(&title) };
        LogReader::read(Opened { head: title, rest: &mut std::io::empty(), ..opened }, context, emitter);
        let is_json = matches!(self, Document::Json(..));
        let mut input = Unmargined::new(BufReader::new(opened.head.as_slice().chain(opened.rest)), margin, is_json);
        if !is_json {
            return xml::read(&mut input, position, context, emitter);
        }
        let mut input = BufReader::with_capacity(64 << 10, input);
        let (verdict, end) = json::read(&mut input, position, opened.encoding, emitter);
        let head = input.fill_buf().map(<[u8]>::to_vec).unwrap_or_default();
        if head.is_empty() {
            return verdict;
        }
        input.consume(head.len());
        LogReader::read(Opened { head, rest: &mut input, encoding: opened.encoding, start: end }, context, emitter);
        if verdict.status == SourceStatus::Skipped { Verdict { status: SourceStatus::Ok, ..verdict } } else { verdict }
    }
}

/// Counts the objects of a JSON or YAML document, and reads those that are records.
#[derive(Default)]
struct Items {
    record: Record,
    read: u64,
    left_out: u64,
    /// Why the document was not read whole.
    damage: Option<String>,
}

impl Items {
    /// Returns false if the object is no record.
    fn read(&mut self, fields: &Fields<'_>, position: Position, emitter: &mut Emitter<'_>) -> bool {
        if !fields.is_record() {
            return false;
        }
        self.record.clear();
        formats::json::read(fields, &mut self.record);
        (formats::json::FORMAT.complete)(&mut self.record);
        let ts = self.record.stamp.and_then(|stamp| emitter.clock.resolve(stamp, None));
        emitter.emit(&mut self.record, &Placed { position, ts, ts_inferred: false }, None);
        self.read += 1;
        true
    }

    fn verdict(self, language: &str) -> Verdict {
        match self {
            Items { damage: Some(damage), .. } => Verdict::new(SourceStatus::Partial, damage),
            Items { read: 0, .. } => {
                Verdict::new(SourceStatus::Skipped, format!("a {language} document that holds no log records"))
            }
            Items { left_out: 0, .. } => Verdict::WHOLE,
            Items { left_out, .. } => {
                Verdict::new(SourceStatus::Ok, format!("{left_out} of its items are no log records"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::model::SourceStatus::{self, Ok, Partial, Skipped};
    use crate::parse::read_named;

    const EVENT: &str =
        r#"{"involvedObject": {"kind": "Node", "name": "n1"}, "reason": "Rebooted", "message": "up ] again"}"#;
    const YAML_EVENT: &str =
        "- involvedObject:\n    kind: Node\n    name: n1\n  message: 'it''s\n    up'\n  reason: Rebooted\n";

    fn read(name: &str, text: &str) -> (SourceStatus, Vec<(u64, String)>) {
        let (found, outcome) = read_named(name, text.as_bytes());
        (
            outcome.status,
            found.events.into_iter().map(|(event, _)| (event.position.line, event.format.into_owned())).collect(),
        )
    }

    #[test]
    fn what_each_document_gives() {
        let list = format!("{{\n \"items\": [\n  {EVENT},\n  {EVENT}\n ]\n}}\n");
        let yaml = format!("apiVersion: v1\nitems:\n{YAML_EVENT}{YAML_EVENT}kind: List\n");
        let quoted = |text: &str| text.lines().map(|line| format!("> {line}\n")).collect::<String>();
        let numbered = |text: &str| {
            (1..).zip(text.lines()).map(|(number, line)| format!("a:{number}:{line}\n")).collect::<String>()
        };
        let event = "kube_event";
        type Case<'a> = (String, SourceStatus, &'a [(u64, &'a str)]);
        let cases: [Case<'_>; 21] = [
            (list.clone(), Ok, &[(3, event), (4, event)]),
            (list.replace('\n', ""), Ok, &[(1, event), (1, event)]),
            (list.replace('\n', "\r"), Ok, &[(3, event), (4, event)]),
            (quoted(&list), Ok, &[(3, event), (4, event)]),
            (
                format!("Events:\n```\n{list}```\n"),
                Ok,
                &[(1, "text"), (2, "text"), (5, event), (6, event), (9, "text")],
            ),
            (list[..list.len() - 20].into(), Partial, &[(3, event), (4, "text")]),
            (format!("[\n{EVENT}]"), Ok, &[(2, event)]),
            (EVENT.replace(", ", ",\n"), Ok, &[(1, event)]),
            ("{\n \"kind\": \"Pod\"\n}\n".into(), Skipped, &[]),
            ("{\"timestamp\": 1709978400}".into(), Skipped, &[]),
            ("{\n \"kind\": \"Pod\"\n}\nand then\n".into(), Ok, &[(1, "text"), (2, "text"), (3, "text"), (4, "text")]),
            ("{\"a\":1}\n{\"a\":2}\n".into(), Ok, &[(1, "json"), (2, "json")]),
            (yaml.clone(), Ok, &[(3, event), (9, event)]),
            (numbered(&list), Ok, &[(3, event), (4, event)]),
            (numbered(&yaml), Ok, &[(3, event), (9, event)]),
            (quoted(&yaml), Ok, &[(3, event), (9, event)]),
            ("apiVersion: v1\nkind: Pod\nspec:\n  a: b\n".into(), Skipped, &[]),
            ("apiVersion: v1\nkind: Pod\nit was applied\n".into(), Ok, &[(1, "text"), (2, "text"), (3, "text")]),
            ("<!DOCTYPE html>\n<html></html>".into(), Skipped, &[]),
            ("<nil> was returned\n".into(), Ok, &[(1, "text")]),
            ("\x01\x02\x03\x7fELF\x04".repeat(20), Skipped, &[]),
        ];
        for (text, status, events) in cases {
            let events = events.iter().map(|(line, format)| (*line, (*format).to_owned())).collect();
            assert_eq!(read("file", &text), (status, events), "{text}");
        }
    }

    #[test]
    fn yaml_values_are_unfolded() {
        let (found, _) = read_named("events.yaml", format!("items:\n{YAML_EVENT}").as_bytes());
        assert_eq!(
            (found.events[0].0.message.as_deref(), found.events[0].0.node.as_deref()),
            (Some("it's up"), Some("n1"))
        );
    }

    #[test]
    fn monitor_lines_in_a_report_are_records() {
        let report = "<testsuite name='s'><testcase name='t'><failure>1 change\n  Mar 09 10:00:00.000 E node/n1 a &amp; b</failure></testcase></testsuite>";
        let (found, _) = read_named("junit_20210309-090000.xml", report.as_bytes());
        let [(event, _)] = &found.events[..] else { panic!("{found:?}") };
        assert_eq!(
            (event.message.as_deref(), event.ts, found.tests.len()),
            (Some("a & b"), Some(1_615_284_000_000_000), 1)
        );
    }
}
