//! What one run of openshift-tests has reported, to be held against its totals.

use std::collections::HashMap;

use crate::model::{Position, Status};
use crate::parse::runners::Out;
use crate::parse::runners::totals::{Totals, count_of};

#[derive(Default)]
pub(super) struct Tally {
    /// At the first attempt.
    passed: usize,
    passed_retries: usize,
    /// Each test that has failed, and whether that still stands.
    failures: HashMap<String, bool>,
}

impl Tally {
    pub(super) fn is_empty(&self) -> bool {
        self.passed == 0 && self.failures.is_empty()
    }

    pub(super) fn judged(&mut self, name: &str, statuses: &[Status]) {
        match (statuses, self.failures.get_mut(name)) {
            ([Status::Failed], None) => _ = self.failures.insert(name.to_owned(), true),
            ([Status::Passed], None) => self.passed += 1,
            ([Status::Passed], Some(stands)) => {
                *stands = false;
                self.passed_retries += 1;
            }
            _ => {}
        }
    }

    pub(super) fn listed(&mut self, name: &str, statuses: &[Status]) {
        self.failures.insert(name.to_owned(), statuses == [Status::Failed]);
    }

    /// `text` is such as `1 blocking fail, 0 informing fail, 20 pass, 0 flaky, 3 skip (1m0s)`.
    pub(super) fn compare(self, text: &str, position: Position, out: &mut Out<'_>) {
        let totals = Totals { runner: "openshift-tests", position };
        let kinds = ["fail,", "blocking fail,", "informing fail,"];
        let failed = kinds.into_iter().filter_map(|words| count_of(text, words)).fold(0, usize::saturating_add);
        // That line has no count of failures.
        if !text.contains("an invariant was violated") {
            totals.compare("failed", Some(failed), self.failures.values().filter(|stands| **stands).count(), out);
        }
        // Some versions count the retries that passed.
        let stated = count_of(text, "pass,");
        if stated != Some(self.passed + self.passed_retries) {
            totals.compare("passed", stated, self.passed, out);
        }
    }
}
