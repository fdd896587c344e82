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
    failures: HashMap<String, FailedTest>,
}

#[derive(Default)]
struct FailedTest {
    /// No pass or list has cleared it.
    stands: bool,
    was_retried: bool,
}

impl Tally {
    pub(super) fn is_empty(&self) -> bool {
        self.passed == 0 && self.failures.is_empty()
    }

    pub(super) fn judged(&mut self, name: &str, statuses: &[Status]) {
        match (statuses, self.failures.get_mut(name)) {
            ([Status::Failed], None) => {
                _ = self.failures.insert(name.to_owned(), FailedTest { stands: true, was_retried: false })
            }
            ([Status::Failed], Some(test)) => test.was_retried = true,
            ([Status::Passed], None) => self.passed += 1,
            ([Status::Passed], Some(test)) => {
                *test = FailedTest { stands: false, was_retried: true };
                self.passed_retries += 1;
            }
            _ => {}
        }
    }

    pub(super) fn listed(&mut self, name: &str, statuses: &[Status]) {
        self.failures.entry(name.to_owned()).or_default().stands = statuses == [Status::Failed];
    }

    /// `text` is such as `1 blocking fail, 0 informing fail, 20 pass, 0 flaky, 3 skip (1m0s)`.
    pub(super) fn compare(self, text: &str, position: Position, out: &mut Out<'_>) {
        let totals = Totals { runner: "openshift-tests", position };
        let kinds = ["fail,", "blocking fail,", "informing fail,"];
        let failed = kinds.into_iter().filter_map(|words| count_of(text, words)).fold(0, usize::saturating_add);
        let standing = || self.failures.values().filter(|test| test.stands);
        // Some versions count a test twice if it still fails after its retries.
        let with_retried = standing().count() + standing().filter(|test| test.was_retried).count();
        let has_no_count = text.contains("an invariant was violated");
        if failed != with_retried && !has_no_count {
            totals.compare("failed", Some(failed), standing().count(), out);
        }
        // Some versions count the retries that passed.
        let stated = count_of(text, "pass,");
        if stated != Some(self.passed + self.passed_retries) {
            totals.compare("passed", stated, self.passed, out);
        }
    }
}
