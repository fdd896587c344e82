//! One `<testsuite>`, whose status comes from its cases.

use chrono_tz::Tz;
use foldhash::HashSet;

use super::dialects::{self, Repeats, Reruns};
use super::xml::Tag;
use super::{PROPERTY_BYTES, add_property, case};
use crate::model::hints::Window;
use crate::model::{Framework, Micros, SECOND, Sink, Status, TestResult, TestSuite};

/// Counts are taken from the cases, since the stated ones are often wrong.
const SUITE_COLUMNS: [&str; 9] = ["name", "time", "tests", "failures", "errors", "skipped", "skips", "disabled", "id"];

pub(super) struct Suite {
    pub(super) row: TestSuite,
    /// Its cases are ci-operator's steps.
    pub(super) holds_steps: bool,
    window: Option<Window>,
    /// Hashes of tests. One that both failed and passed is a flake, and does not fail its suite.
    failed: HashSet<u64>,
    passed: HashSet<u64>,
    pub(super) inner_status: Status,
    repeats: Repeats,
    reruns: Reruns,
    stated_tests: Option<u64>,
    /// The names of the suites around it.
    pub(super) outer_names: String,
    /// The last case, if it failed.
    just_failed: Option<u64>,
    /// Its cases state a class, as those of openshift-tests do not.
    pub(super) has_classes: bool,
}

impl Suite {
    pub(super) fn new(tag: &Tag, outer: Option<&Suite>, repeats: Repeats, file_name: &str, zone: Tz) -> Suite {
        let name = tag.get("name").unwrap_or_default().to_owned();
        let mut row =
            TestSuite { framework: Framework::Junit, name, duration_s: case::duration(tag), ..Default::default() };
        let further = tag.attrs.iter().filter(|(key, _)| !SUITE_COLUMNS.contains(key) && !key.contains(':'));
        further.for_each(|(key, value)| add_property(&mut row.attrs, key, value));
        let start =
            tag.get("timestamp").and_then(|text| case::instant(text, zone)).or_else(|| start_in_name(file_name));
        let window = start.and_then(|start| window(start, row.duration_s.unwrap_or_default()));
        Suite {
            // An analysis of several jobs has such a suite inside its own, and its cases are tests.
            holds_steps: row.name == "step graph" && outer.is_none() || file_name.ends_with("junit_operator.xml"),
            row,
            window,
            failed: HashSet::default(),
            passed: HashSet::default(),
            inner_status: Status::Skipped,
            repeats: Repeats::by_name(tag).unwrap_or(repeats),
            reruns: Reruns::default(),
            stated_tests: tag.get("tests").and_then(|count| count.parse().ok()),
            outer_names: outer.map(Suite::path).unwrap_or_default(),
            just_failed: None,
            has_classes: false,
        }
    }

    fn path(&self) -> String {
        let path = format!("{} {}", self.outer_names, self.row.name);
        path[..path.floor_char_boundary(PROPERTY_BYTES)].trim().to_owned()
    }

    pub(super) fn add(&mut self, test: TestResult, sink: &mut dyn Sink) {
        if self.repeats != Repeats::Reruns {
            return self.deliver(test, sink);
        }
        for test in self.reruns.hold(test) {
            self.deliver(test, sink);
        }
    }

    fn deliver(&mut self, mut test: TestResult, sink: &mut dyn Sink) {
        let key = dialects::key(&test);
        // Ginkgo 1 and gotestsum, whose class is their suite, try a test again until it does not fail.
        let is_retry = self.just_failed == Some(key) && test.classname.is_empty() && self.has_classes;
        match test.status {
            Status::Failed if self.repeats == Repeats::Namesakes => test.hints.ruling = Some(Status::Failed),
            Status::Skipped if is_retry => test.hints.ruling = Some(Status::Skipped),
            _ => {}
        }
        self.just_failed = (test.status == Status::Failed).then_some(key);
        self.count(&test, key);
        test.hints.window = self.window;
        sink.test(test);
    }

    fn count(&mut self, test: &TestResult, key: u64) {
        match test.hints.ruling {
            Some(Status::Failed) => self.inner_status = Status::Failed,
            Some(_) => _ = self.failed.remove(&key),
            None => {}
        }
        match test.status {
            Status::Failed if test.attrs.get("lifecycle") != Some("informing") => self.failed.insert(key),
            // Cases without names are not attempts of one test.
            Status::Failed | Status::Passed => self.passed.insert(if test.name.is_empty() { 0 } else { key }),
            _ => false,
        };
    }

    pub(super) fn end(&mut self, is_cut: bool, sink: &mut dyn Sink) -> Status {
        for test in self.reruns.release(if is_cut { None } else { self.stated_tests }) {
            self.deliver(test, sink);
        }
        let has_failed = !self.failed.is_subset(&self.passed) || self.row.failure_message.is_some();
        if has_failed || self.inner_status == Status::Failed {
            Status::Failed
        } else if is_cut {
            Status::Incomplete
        } else if self.passed.is_empty() {
            self.inner_status
        } else {
            Status::Passed
        }
    }
}

fn window(start: Micros, duration_s: f64) -> Option<Window> {
    let from = u32::try_from(start / SECOND).ok()?;
    Some(Window { from, to: from.checked_add(duration_s as u32)? })
}

/// openshift-tests puts its start into the file's name: `junit_e2e__20240309-104000.xml`.
fn start_in_name(file_name: &str) -> Option<i64> {
    let (_, stamp) = file_name.strip_suffix(".xml")?.rsplit_once('_')?;
    Some(chrono::NaiveDateTime::parse_from_str(stamp, "%Y%m%d-%H%M%S").ok()?.and_utc().timestamp_micros())
}
