//! The verdicts of one suite, to be held against its totals.

use crate::model::{Position, Status, TestResult};
use crate::parse::runners::Out;
use crate::parse::runners::totals::{Totals, count_of};

#[derive(Default)]
pub(super) struct Tally {
    /// Specs are announced, so none passes unnamed.
    pub(super) names_passes: bool,
    passed: usize,
    failed: usize,
    /// The last spec, if it failed.
    just_failed: Option<String>,
}

impl Tally {
    pub(super) fn has_just_failed(&self, name: &str) -> bool {
        self.just_failed.as_deref() == Some(name)
    }

    /// A retry takes the place of the failure before it.
    pub(super) fn add(&mut self, test: &TestResult, is_retry: bool) {
        self.failed -= usize::from(is_retry);
        self.failed += usize::from(test.status == Status::Failed);
        self.passed += usize::from(test.status == Status::Passed);
        self.just_failed = (test.status == Status::Failed).then(|| test.name.clone());
    }

    /// `text` is such as `FAIL! -- 5 Passed | 1 Failed | 0 Pending | 2 Skipped`.
    pub(super) fn compare(&self, text: &str, has_seen_start: bool, position: Position, out: &mut Out<'_>) {
        let totals = Totals { runner: "Ginkgo", position };
        if has_seen_start {
            totals.compare("failed", count_of(text, "Failed"), self.failed, out);
        }
        if has_seen_start && self.names_passes {
            totals.compare("passed", count_of(text, "Passed"), self.passed, out);
        }
    }
}
