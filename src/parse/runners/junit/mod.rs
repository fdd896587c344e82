//! JUnit XML in its dialects.

mod case;
#[cfg(test)]
mod cases;
mod dialects;
mod operator;
mod suite;
mod xml;

use std::io::BufRead;

use chrono_tz::Tz;

use self::case::Case;
use self::dialects::{Classes, Repeats};
use self::suite::Suite;
use self::xml::{Item, Tag, Xml};
use super::ginkgo::names::after_hook;
use crate::model::limits::MAX_NESTING;
use crate::model::{Attrs, Limit, Position, Sink, Status, TestSuite};

/// A property is a label. A longer value is a document, such as a Java class path, and is left out.
const PROPERTY_BYTES: usize = 4 << 10;

/// Takes each text inside a report.
type TextSink<'a> = dyn FnMut(&str, Position, &mut dyn Sink) + 'a;

/// Whether a file that starts like this is a JUnit report, be it in a code fence.
pub(crate) fn is_junit(head: &str) -> bool {
    let Some((before, _)) = head.split_once('<') else { return false };
    let before = before.trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}');
    let is_fenced = before.lines().count() <= 4 && before.lines().last().is_some_and(|line| line.starts_with("```"));
    let is_report = |item| matches!(item, Item::Open(tag) if matches!(tag.name.as_str(), "testsuites" | "testsuite"));
    // The first tag of a report may be cut off.
    let is_cut_report = |_| head.contains("<testsuite");
    (before.is_empty() || is_fenced) && Xml::new(&mut head.as_bytes(), 1).next().map_or_else(is_cut_report, is_report)
}

/// An error says why the report was read only in part. Everything before that has been delivered.
pub(crate) fn read_junit(
    input: &mut dyn BufRead,
    first_line: u64,
    file_name: &str,
    zone: Tz,
    sink: &mut dyn Sink,
    text: &mut TextSink<'_>,
) -> Result<(), String> {
    let mut xml = Xml::new(input, first_line);
    let mut report = ReportReader {
        file_name,
        zone,
        sink,
        text,
        open: Vec::new(),
        suites: Vec::new(),
        case: None,
        repeats: Repeats::default(),
        classes: Classes::default(),
    };
    let outcome = report.read(&mut xml);
    let is_cut = !report.open.is_empty();
    report.close_down_to(0, true);
    let line = xml.position().line;
    match (xml.read_error(), outcome) {
        (Some(error), _) => Err(error.to_string()),
        (_, Err(error)) => Err(error),
        _ if is_cut => Err(format!("the report is cut off at line {line}")),
        _ => Ok(()),
    }
}

struct ReportReader<'a, 'b> {
    file_name: &'a str,
    zone: Tz,
    sink: &'a mut dyn Sink,
    text: &'a mut TextSink<'b>,
    /// The names of the open elements.
    open: Vec<String>,
    suites: Vec<Suite>,
    case: Option<Case>,
    /// As far as the outermost element gives it away.
    repeats: Repeats,
    classes: Classes,
}

impl ReportReader<'_, '_> {
    fn read(&mut self, xml: &mut Xml<'_>) -> Result<(), String> {
        loop {
            let item = xml.next().map_err(|error| match error {
                quick_xml::Error::Syntax(_) => {
                    format!("the report is cut off or damaged at line {}", xml.position().line)
                }
                quick_xml::Error::Io(error) => error.to_string(),
                error => format!("the report is damaged at line {}: {error}", xml.position().line),
            })?;
            match item {
                Item::End => return Ok(()),
                Item::Close(name) => self.close(&name),
                Item::Open(_) if self.open.len() == MAX_NESTING => return Err(Limit::Nesting.to_string()),
                Item::Open(tag) => {
                    let holds_text = self.open_element(&tag);
                    self.open.push(tag.name);
                    if tag.is_empty {
                        self.close_down_to(self.open.len() - 1, false);
                    } else if holds_text {
                        self.read_text(xml);
                    }
                }
            }
        }
    }

    /// Returns whether the element's content is text.
    fn open_element(&mut self, tag: &Tag) -> bool {
        match (tag.name.as_str(), &mut self.case) {
            ("testsuite" | "testcase", _) => {
                self.close("testcase");
                if tag.name == "testsuite" {
                    self.suites.push(Suite::new(tag, self.suites.last(), self.repeats, self.file_name, self.zone));
                } else {
                    self.suites
                        .last_mut()
                        .into_iter()
                        .for_each(|suite| suite.has_classes = tag.get("classname").is_some());
                    self.case = Some(Case::new(tag, self.suites.last().map_or("", |suite| &suite.row.name), self.zone));
                }
            }
            ("testsuites", _) => self.repeats = Repeats::by_name(tag).unwrap_or_default(),
            ("property", case) => match (tag.get("name").zip(tag.get("value")), case, self.suites.last_mut()) {
                (Some((key, value)), Some(case), _) => case.add_property(key, value),
                (Some((key, value)), None, Some(suite)) => add_property(&mut suite.row.attrs, key, value),
                _ => {}
            },
            (_, Some(case)) => {
                tag.get("message").into_iter().for_each(|message| (self.text)(message, tag.position, self.sink));
                return case.open(tag, self.sink);
            }
            ("failure" | "error", None) => {
                let message = tag.get("message").or(tag.get("type")).unwrap_or(&tag.name);
                self.suites
                    .last_mut()
                    .into_iter()
                    .for_each(|suite| suite.row.failure_message = Some(message.to_owned()));
                return true;
            }
            (name, None) => return name.starts_with("system-"),
        }
        false
    }

    fn read_text(&mut self, xml: &mut Xml<'_>) {
        let element = self.open.last().map_or("", String::as_str);
        let mut kept = self.case.as_mut().map(|case| case.attempt().text_of(element));
        xml.read_text(is_report_markup, &mut |text, position| {
            (self.text)(text, position, self.sink);
            kept.iter_mut().for_each(|kept| kept.push(text));
        });
        kept.filter(|kept| !kept.is_empty() && !kept.as_str().ends_with('\n'))
            .into_iter()
            .for_each(|kept| kept.push("\n"));
    }

    /// An end tag also ends what was left open inside it.
    fn close(&mut self, name: &str) {
        if let Some(depth) = self.open.iter().rposition(|open| open == name) {
            self.close_down_to(depth, false);
        }
    }

    fn close_down_to(&mut self, depth: usize, is_cut: bool) {
        while let Some(name) = (self.open.len() > depth).then(|| self.open.pop()).flatten() {
            match name.as_str() {
                "testcase" => self.end_case(is_cut),
                "testsuite" => self.end_suite(is_cut),
                name => self.case.iter_mut().for_each(|case| case.close(name)),
            }
        }
    }

    fn end_case(&mut self, is_cut: bool) {
        let Some(mut case) = self.case.take() else { return };
        if is_cut && case.test.status == Status::Passed {
            case.test.status = Status::Incomplete;
        }
        let has_failed = case.test.status == Status::Failed;
        let mut suite = self.suites.last_mut();
        match &mut suite {
            Some(suite) if suite.holds_steps => {
                return operator::read_case(&case.test, case.failure_text(), self.sink);
            }
            Some(suite) if has_failed && stands_for_package(&case) => {
                suite.row.failure_message = case.failure_text().or(Some(case.test.name));
                if suite.row.name.is_empty() {
                    suite.row.name = case.test.classname;
                }
                return;
            }
            _ if !has_failed && after_hook(&case.test.name).is_some() => return,
            _ => {}
        }
        self.classes.tell_apart(&mut case.test, suite.as_ref().map_or("", |suite| &suite.outer_names));
        for test in case.into_attempts(self.sink) {
            match &mut suite {
                Some(suite) => suite.add(test, self.sink),
                None => self.sink.test(test),
            }
        }
    }

    fn end_suite(&mut self, is_cut: bool) {
        let Some(mut suite) = self.suites.pop().filter(|suite| !suite.holds_steps) else { return };
        let status = suite.end(is_cut, self.sink);
        if let Some(outer) =
            self.suites.last_mut().filter(|outer| outer.inner_status != Status::Failed && status != Status::Skipped)
        {
            outer.inner_status = status;
        }
        self.sink.suite(TestSuite { status, ..suite.row });
    }
}

fn add_property(attrs: &mut Attrs, key: &str, value: &str) {
    if !value.is_empty() && key.len() + value.len() <= PROPERTY_BYTES {
        attrs.insert(key, value);
    }
}

/// go-junit-report invents a case for a package that failed outside its tests.
fn stands_for_package(case: &Case) -> bool {
    matches!(case.test.name.as_str(), "[build failed]" | "[setup failed]")
        || case.test.name == "Failure" && case.says("Runtime error")
}

/// Inside text, a `<` that starts none of these was left unescaped by mistake.
fn is_report_markup(ahead: &[u8]) -> bool {
    const ELEMENTS: [&str; 8] = ["failure", "error", "skipped", "system-", "stackTrace", "flaky", "rerun", "testcase"];
    let (is_end, name) = ahead.strip_prefix(b"</").map_or((false, &ahead[1..]), |name| (true, name));
    let is = |element: &&str| name.starts_with(element.as_bytes());
    if is_end {
        ELEMENTS.iter().any(is)
    } else {
        ["stackTrace>", "system-out", "system-err", "testcase "].iter().any(is)
    }
}
