//! What it means that a report has two cases of one name, which depends on who wrote it.

use std::collections::HashMap;

use twox_hash::XxHash3_64;

use super::xml::Tag;
use crate::model::{Status, TestResult};

/// What pytest's cases may take before they are let go, although one of them may yet be repeated.
const HELD_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Repeats {
    /// They are attempts of one test, so a pass makes a flake of a failure.
    #[default]
    Attempts,
    /// Each is the last word on a test that happens to share its name.
    Namesakes,
    /// pytest: all but the last are attempts that failed, although they look like passes.
    Reruns,
}

impl Repeats {
    /// What the name of a `<testsuites>` or a `<testsuite>` gives away.
    pub(super) fn by_name(tag: &Tag) -> Option<Repeats> {
        match tag.get("name")? {
            "pytest" | "pytest tests" => Some(Repeats::Reruns),
            "jest tests" | "vitest tests" | "Mocha Tests" => Some(Repeats::Namesakes),
            _ => None,
        }
    }
}

pub(super) fn key(test: &TestResult) -> u64 {
    XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(test.classname.as_bytes()), test.name.as_bytes())
}

/// Holds back the cases of a pytest suite, to find those that a later one repeats.
#[derive(Default)]
pub(super) struct Reruns {
    held: Vec<TestResult>,
    held_bytes: usize,
    cases: u64,
}

impl Reruns {
    /// Gives what can be held no longer.
    pub(super) fn hold(&mut self, test: TestResult) -> Vec<TestResult> {
        let texts = [&test.output, &test.failure_message].into_iter().flatten().map(String::len);
        self.held_bytes += size_of::<TestResult>() + test.name.len() + test.classname.len() + texts.sum::<usize>();
        self.cases += 1;
        self.held.push(test);
        if self.held_bytes > HELD_BYTES { self.release(None) } else { Vec::new() }
    }

    /// `stated` is how many tests the suite says it has, which leaves out reruns and counts a test that was given twice.
    pub(super) fn release(&mut self, stated: Option<u64>) -> Vec<TestResult> {
        let has_reruns = stated.is_none_or(|stated| self.cases > stated);
        let mut tests = std::mem::take(&mut self.held);
        self.held_bytes = 0;
        let mut last_statuses = HashMap::new();
        for test in tests.iter_mut().rev() {
            let Some(&last) = last_statuses.get(&key(test)) else {
                last_statuses.insert(key(test), test.status);
                continue;
            };
            let is_sure = has_reruns && (stated.is_some() || last == Status::Failed);
            if is_sure && test.status == Status::Passed {
                test.status = Status::Failed;
            }
        }
        tests
    }
}

/// Tells apart tests that would share their suite, class and name, by giving the later ones another class.
#[derive(Default)]
pub(super) struct Classes {
    seen: HashMap<u64, FirstSeen>,
}

struct FirstSeen {
    /// Stands for the suites around its own.
    outer_suites: u64,
    times: u32,
}

impl Classes {
    pub(super) fn tell_apart(&mut self, test: &mut TestResult, outer_suites: &str) {
        // node:test gives every case this class, and repeats none.
        let is_node = test.classname == "test";
        if !is_node && outer_suites.is_empty() {
            return;
        }
        let identity = XxHash3_64::oneshot_with_seed(key(test), test.suite.as_bytes());
        let outer = XxHash3_64::oneshot(outer_suites.as_bytes());
        let first = self.seen.entry(identity).or_insert(FirstSeen { outer_suites: outer, times: 0 });
        first.times += 1;
        if is_node && first.times > 1 {
            test.classname = format!("test ({})", first.times);
        } else if first.outer_suites != outer {
            test.classname = format!("{outer_suites} {}", test.classname).trim_end().to_owned();
        }
    }
}
