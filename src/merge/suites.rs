//! A package or suite is told of by its console, by copies of that, and by its JUnit report.

use twox_hash::XxHash3_64;

use crate::model::{Framework, Status, TestSuite};

/// How many suites of one name a copy is compared with.
const REACH: usize = 1_000;

struct Copy {
    name: u64,
    source: u32,
    index: u32,
    is_junit: bool,
    is_explained: bool,
    status: Status,
    duration_s: Option<f64>,
    wins: bool,
    /// The last source that repeated it. One source's suites of one name are different suites.
    repeated_by: u32,
}

impl Copy {
    fn repeats(&self, kept: &Copy) -> bool {
        let is_cut = self.status == Status::Incomplete || kept.status == Status::Incomplete;
        let apart = self.duration_s.zip(kept.duration_s).map(|(own, other)| (own - other).abs());
        let is_alike = match (self.is_junit, kept.is_junit) {
            (true, _) => self.status == kept.status && apart == Some(0.0) && self.duration_s != Some(0.0),
            (false, true) => apart.is_none_or(|apart| apart <= 1.0) || kept.duration_s == Some(0.0),
            (false, false) => is_cut || self.status == kept.status && apart.is_none_or(|apart| apart < 0.01),
        };
        let is_quoted_again =
            !self.is_junit && apart == Some(0.0) && self.status == Status::Failed && kept.status == Status::Failed;
        is_alike && kept.repeated_by != self.source || is_quoted_again
    }

    /// A report cannot tell that its package failed outside the tests.
    fn merit(&self) -> [bool; 4] {
        [
            self.status != Status::Incomplete,
            self.status == Status::Failed,
            self.is_explained,
            self.status == Status::Passed,
        ]
    }
}

#[derive(Default)]
pub(super) struct SuiteMerger {
    copies: Vec<Copy>,
    resolved: usize,
}

impl SuiteMerger {
    pub(super) fn observe(&mut self, source: u32, suite: &TestSuite) {
        self.copies.push(Copy {
            name: XxHash3_64::oneshot(suite.name.as_bytes()),
            source,
            index: self.copies.len() as u32,
            is_junit: suite.framework == Framework::Junit,
            is_explained: suite.failure_message.is_some(),
            status: suite.status,
            duration_s: suite.duration_s,
            wins: false,
            repeated_by: source,
        });
    }

    pub(super) fn decide(&mut self) {
        self.copies.sort_unstable_by_key(|copy| (copy.name, !copy.is_junit, copy.index));
        for copies in self.copies.chunk_by_mut(|a, b| a.name == b.name) {
            let mut kept: Vec<usize> = Vec::new();
            for at in 0..copies.len() {
                let from = kept.len().saturating_sub(REACH);
                match kept[from..].iter_mut().find(|kept| copies[at].repeats(&copies[**kept])) {
                    Some(kept) if copies[at].merit() > copies[*kept].merit() => *kept = at,
                    Some(kept) => copies[*kept].repeated_by = copies[at].source,
                    None => kept.push(at),
                }
            }
            kept.into_iter().for_each(|at| copies[at].wins = true);
        }
        self.copies.sort_unstable_by_key(|copy| copy.index);
    }

    pub(super) fn resolve(&mut self, _source: u32, suite: TestSuite) -> Option<TestSuite> {
        self.resolved += 1;
        self.copies.get(self.resolved - 1)?.wins.then_some(suite)
    }
}
