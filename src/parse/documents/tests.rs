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
    let numbered =
        |text: &str| (1..).zip(text.lines()).map(|(number, line)| format!("a:{number}:{line}\n")).collect::<String>();
    let event = "kube_event";
    type Case<'a> = (String, SourceStatus, &'a [(u64, &'a str)]);
    let cases: [Case<'_>; 21] = [
        (list.clone(), Ok, &[(3, event), (4, event)]),
        (list.replace('\n', ""), Ok, &[(1, event), (1, event)]),
        (list.replace('\n', "\r"), Ok, &[(3, event), (4, event)]),
        (quoted(&list), Ok, &[(3, event), (4, event)]),
        (format!("Events:\n```\n{list}```\n"), Ok, &[(1, "text"), (2, "text"), (5, event), (6, event), (9, "text")]),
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

#[test]
fn a_document_on_one_line_reads_like_an_indented_one() {
    let record = r#"{"level": "info", "msg": "up"}"#;
    for (document, rows) in [
        (format!(r#"{{"pod": {{"kind": "Pod"}}, "events": [{EVENT}, {EVENT}], "node": {{}}}}"#), 2),
        (format!(r#"{{"items": [{record}, {record}]}}"#), 2),
        (format!("[{record}, {record}]"), 2),
        (r#"{"level": "info", "msg": "sent", "events": [1, 2]}"#.into(), 1),
    ] {
        let formats = |text: &str| read("a.json", text).1.into_iter().map(|(_, format)| format).collect::<Vec<_>>();
        let indented = formats(&document.replace(", ", ",\n  "));
        assert_eq!((indented.len(), formats(&document)), (rows, indented), "{document}");
    }
}
