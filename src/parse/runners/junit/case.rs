//! One `<testcase>`, which may tell of several attempts.

use std::mem;

use chrono_tz::Tz;

use super::xml::Tag;
use crate::model::hints::{Origin, TestHints};
use crate::model::limits::{MAX_FIELDS, MAX_RECORD_BYTES};
use crate::model::{Framework, Limit, Micros, Sink, Status, TestResult, to_micros};
use crate::parse::runners::captured::{Captured, tidy};
use crate::parse::runners::failure::{self, Failure, is_location};
use crate::parse::runners::ginkgo::timeline;
use crate::parse::runners::{cargo, pytest, seconds};
use crate::text::time::dated;

/// These have columns of their own.
const COLUMNS: [&str; 7] = ["name", "classname", "time", "status", "timestamp", "start-time", "end-time"];

/// How openshift-tests opens the failure of an informing test.
const NON_BLOCKING: &str = "*** NON-BLOCKING FAILURE: ";

/// What the report says about one attempt.
#[derive(Default)]
pub(super) struct Attempt {
    /// The `message` of each failure.
    messages: Captured,
    /// The text inside the failures.
    details: Captured,
    output: Captured,
    kind: Option<String>,
}

impl Attempt {
    fn add_failure(&mut self, tag: &Tag) {
        self.messages.push_line(tag.get("message").unwrap_or_default());
        self.kind = self.kind.take().or(tag.get("type").map(str::to_owned));
    }

    pub(super) fn text_of(&mut self, element: &str) -> &mut Captured {
        if matches!(element, "system-out" | "system-err" | "skipped") { &mut self.output } else { &mut self.details }
    }

    fn len(&self) -> usize {
        self.messages.len() + self.details.len() + self.output.len()
    }

    fn reason(&self) -> Failure {
        let (message, details) = (self.messages.as_str().trim(), self.details.as_str());
        let details = match details.split_once("\n\n") {
            Some((banner, rest)) if banner.starts_with(NON_BLOCKING) => rest,
            _ => details,
        };
        // Converters of `go test` output give every failure the same message.
        let is_empty = matches!(message, "" | "Failed");
        let known =
            if is_empty { failure::in_openshift_output(details) } else { failure::in_openshift_output(message) };
        let ginkgo_1 = || {
            let (first, rest) = details.trim_start().split_once('\n')?;
            if is_empty && is_location(first) { failure::in_ginkgo_1(rest) } else { None }
        };
        let go = || if message == "Failed" { failure::in_go_output(details) } else { None };
        let known = known.or_else(|| failure::in_ginkgo_2(details)).or_else(ginkgo_1).or_else(go);
        // openshift-tests keeps only the last lines of a long failure, and the whole in the output.
        let whole = || if is_empty { failure::in_openshift_output(self.output.as_str()) } else { None };
        // These messages say only that it failed.
        let rust = || if message.starts_with("thread '") { cargo::panic::read(details, "") } else { None };
        let import = || (message == "collection failure").then(|| pytest::traceback::read(details));
        let known = known.or_else(whole).or_else(rust).or_else(import);
        let location = || failure::any_location(details).or_else(|| failure::any_location(message));
        known.unwrap_or_else(|| match is_empty && !details.trim().is_empty() {
            // Such a text is often a whole log, in which a place means nothing.
            true => Failure::new(details, location().filter(|place| !is_location(place))),
            false => Failure::new(message, location()),
        })
    }

    fn into_result(self, mut test: TestResult, sink: &mut dyn Sink) -> TestResult {
        if test.status == Status::Failed {
            self.reason().explain(&mut test);
            test.attrs.extend(self.kind.map(|kind| ("failure_type", kind)));
        }
        self.messages.finish(sink);
        let is_told = |details: &String| {
            let told = test.failure_message.as_deref().unwrap_or_default();
            details == told || failure::openshift_reason("fail", details).is_some_and(|(_, text)| text == told)
        };
        let details = self.details.finish(sink).filter(|details| !is_told(details));
        test.output = match (details, self.output.finish(sink)) {
            (Some(details), Some(output)) => {
                let mut both = Captured::default();
                both.push_line(&details);
                both.push_line(&output);
                both.finish(sink)
            }
            (details, output) => details.or(output),
        };
        test
    }
}

pub(super) struct Case {
    pub(super) test: TestResult,
    main: Attempt,
    /// Surefire's failed attempts besides the main one.
    reruns: Vec<Attempt>,
    is_in_rerun: bool,
    /// Ginkgo 2 wrote it.
    is_spec: bool,
    /// node:test lets it fail without failing the run.
    is_todo: bool,
}

impl Case {
    pub(super) fn new(tag: &Tag, suite: &str, zone: Tz) -> Case {
        let name = tag.get("name").unwrap_or_default().trim();
        let mut test = TestResult {
            position: tag.position,
            framework: Framework::Junit,
            suite: suite.to_owned(),
            classname: tag.get("classname").filter(|class| *class != suite).unwrap_or_default().to_owned(),
            name: name.strip_prefix("[It] ").unwrap_or(name).to_owned(),
            status: stated_status(tag),
            duration_s: duration(tag),
            hints: TestHints::of(Origin::Junit),
            ..TestResult::default()
        };
        let instant = |key| tag.get(key).and_then(|text| instant(text, zone));
        let (start, end) = (instant("start-time").or_else(|| instant("timestamp")), instant("end-time"));
        let length = test.duration_s.map(to_micros);
        test.start_ts = start.or(end.zip(length).map(|(end, length)| end - length));
        test.end_ts = end.or(start.zip(length).map(|(start, length)| start + length));
        let mut case = Case {
            test,
            main: Attempt::default(),
            reruns: Vec::new(),
            is_in_rerun: false,
            is_spec: name.starts_with("[It] "),
            is_todo: false,
        };
        tag.attrs.iter().for_each(|(key, value)| case.add_property(key, value));
        case
    }

    pub(super) fn add_property(&mut self, key: &str, value: &str) {
        if !COLUMNS.contains(&key) {
            super::add_property(&mut self.test.attrs, key, value);
        }
    }

    /// Takes an element inside the case. Returns whether its content is text.
    pub(super) fn open(&mut self, tag: &Tag, sink: &mut dyn Sink) -> bool {
        match tag.name.as_str() {
            "failure" | "error" => {
                self.test.status = if self.is_todo { Status::Skipped } else { Status::Failed };
                self.main.add_failure(tag);
            }
            "skipped" => {
                self.is_todo |= tag.get("type") == Some("todo");
                if self.is_todo || self.test.status != Status::Failed {
                    self.test.status = Status::Skipped;
                }
                self.main.output.push_line(
                    tag.get("message").filter(|text| !text.eq_ignore_ascii_case("skipped")).unwrap_or_default(),
                );
            }
            name if is_rerun(name) => {
                let is_full = self.reruns.iter().map(Attempt::len).sum::<usize>() > 4 * MAX_RECORD_BYTES;
                if is_full || self.reruns.len() == MAX_FIELDS {
                    sink.limit(Limit::TestOutput);
                    self.reruns.pop();
                }
                self.reruns.push(Attempt::default());
                self.is_in_rerun = true;
                self.attempt().add_failure(tag);
            }
            name => return matches!(name, "system-out" | "system-err" | "stackTrace"),
        }
        true
    }

    pub(super) fn close(&mut self, element: &str) {
        self.is_in_rerun &= !is_rerun(element);
    }

    /// The attempt that is being told of.
    pub(super) fn attempt(&mut self) -> &mut Attempt {
        match self.reruns.last_mut() {
            Some(rerun) if self.is_in_rerun => rerun,
            _ => &mut self.main,
        }
    }

    pub(super) fn says(&self, message: &str) -> bool {
        self.main.messages.as_str().trim() == message
    }

    /// The text of its failure, for a case that is no test.
    pub(super) fn failure_text(&self) -> Option<String> {
        tidy(self.main.details.as_str()).or_else(|| tidy(self.main.messages.as_str()))
    }

    /// A case that passed in the end had its failures first. Its time is that of the main attempt.
    pub(super) fn into_attempts(mut self, sink: &mut dyn Sink) -> Vec<TestResult> {
        if self.main.details.as_str().trim_start().starts_with(NON_BLOCKING) {
            self.test.attrs.insert("lifecycle", "informing");
        }
        if self.is_spec {
            let retried = timeline::attempts(self.main.output.as_str()).retried;
            let mut attempts: Vec<_> = retried.iter().map(|text| timeline::retried_attempt(&self.test, text)).collect();
            self.test.hints.ruling = timeline::ruling(self.test.status, !attempts.is_empty());
            attempts.push(self.main.into_result(self.test, sink));
            return attempts;
        }
        let untimed = |test: &TestResult| TestResult {
            status: Status::Failed,
            start_ts: None,
            end_ts: None,
            duration_s: None,
            ..test.clone()
        };
        let reruns = mem::take(&mut self.reruns).into_iter();
        let mut attempts: Vec<TestResult> = reruns.map(|rerun| rerun.into_result(untimed(&self.test), sink)).collect();
        let at = if self.test.status == Status::Failed { 0 } else { attempts.len() };
        attempts.insert(at, self.main.into_result(self.test, sink));
        attempts
    }
}

fn is_rerun(element: &str) -> bool {
    matches!(element, "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError")
}

fn stated_status(tag: &Tag) -> Status {
    let of_word = |word: &str| match word.to_ascii_lowercase().as_str() {
        "disabled" | "skipped" | "pending" | "notrun" | "ignored" | "suppressed" => Some(Status::Skipped),
        "failed" | "error" | "errored" | "panicked" | "timedout" | "interrupted" | "aborted" => Some(Status::Failed),
        _ => None,
    };
    ["status", "result"].iter().find_map(|key| of_word(tag.get(key)?)).unwrap_or(Status::Passed)
}

/// Surefire separates thousands with a comma, and some locales the fraction.
pub(super) fn duration(tag: &Tag) -> Option<f64> {
    let time = tag.get("time")?;
    seconds(time).or_else(|| seconds(&time.replace(',', if time.contains('.') { "" } else { "." })))
}

/// Go writes an unset time as the year 1.
pub(super) fn instant(text: &str, zone: Tz) -> Option<Micros> {
    dated(text)?.0.in_zone(zone).filter(|ts| *ts > 0)
}
