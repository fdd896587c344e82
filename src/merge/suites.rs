//! A package or suite is told of by its console, by copies of that, and by its JUnit report.

use twox_hash::XxHash3_64;

use super::attempts::ReportNumbers;
use crate::model::{Framework, Status, TestSuite};

/// How many suites of one name an account is compared with.
const MAX_COMPARISONS: usize = 100;

/// What makes one account of a suite a better row than another, the weightiest first.
#[derive(PartialEq, PartialOrd)]
struct Merit {
    has_verdict: bool,
    /// A JUnit report may not tell that its package failed outside the tests.
    has_failed: bool,
    is_explained: bool,
    has_passed: bool,
}

struct Account {
    name: u64,
    report: u32,
    index: u32,
    is_junit: bool,
    is_explained: bool,
    status: Status,
    duration_s: Option<f64>,
    wins: bool,
    /// The last report that told of it. One report's suites of one name are different suites.
    repeated_by: u32,
}

impl Account {
    fn repeats(&self, kept: &Account) -> bool {
        let is_cut = self.status == Status::Incomplete || kept.status == Status::Incomplete;
        let apart = self.duration_s.zip(kept.duration_s).map(|(own, other)| (own - other).abs());
        let is_alike = match (self.is_junit, kept.is_junit) {
            (true, _) => self.status == kept.status && apart == Some(0.0) && self.duration_s != Some(0.0),
            (false, true) => apart.is_none_or(|apart| apart <= 1.0) || kept.duration_s == Some(0.0),
            (false, false) => is_cut || self.status == kept.status && apart.is_none_or(|apart| apart < 0.01),
        };
        is_alike && kept.repeated_by != self.report
    }

    fn merit(&self) -> Merit {
        Merit {
            has_verdict: self.status != Status::Incomplete,
            has_failed: self.status == Status::Failed,
            is_explained: self.is_explained,
            has_passed: self.status == Status::Passed,
        }
    }
}

#[derive(Default)]
pub(super) struct SuiteMerger {
    accounts: Vec<Account>,
    reports: ReportNumbers,
    resolved: usize,
}

impl SuiteMerger {
    pub(super) fn observe(&mut self, source: u32, suite: &TestSuite) {
        let report = self.reports.number(source, suite.hints.part);
        self.accounts.push(Account {
            name: XxHash3_64::oneshot(suite.name.as_bytes()),
            report,
            index: self.accounts.len() as u32,
            is_junit: suite.framework == Framework::Junit,
            is_explained: suite.failure_message.is_some(),
            status: suite.status,
            duration_s: suite.duration_s,
            wins: false,
            repeated_by: report,
        });
    }

    pub(super) fn decide(&mut self) {
        self.accounts.sort_unstable_by_key(|account| (account.name, !account.is_junit, account.index));
        for accounts in self.accounts.chunk_by_mut(|a, b| a.name == b.name) {
            let mut kept: Vec<usize> = Vec::new();
            for at in 0..accounts.len() {
                let from = kept.len().saturating_sub(MAX_COMPARISONS);
                match kept[from..].iter_mut().find(|kept| accounts[at].repeats(&accounts[**kept])) {
                    Some(kept) if accounts[at].merit() > accounts[*kept].merit() => *kept = at,
                    Some(kept) => accounts[*kept].repeated_by = accounts[at].report,
                    None => kept.push(at),
                }
            }
            kept.into_iter().for_each(|at| accounts[at].wins = true);
        }
        self.accounts.sort_unstable_by_key(|account| account.index);
    }

    pub(super) fn resolve(&mut self, _source: u32, suite: TestSuite) -> Option<TestSuite> {
        self.resolved += 1;
        self.accounts.get(self.resolved - 1)?.wins.then_some(suite)
    }
}

#[cfg(test)]
mod tests {
    use crate::merge::merge_texts;

    #[test]
    fn each_suite_once() {
        let (passed, again) = ("ok  \tx/tea\t1.250s\n", "ok  \tx/tea\t1.750s\n");
        let report = r#"<testsuite name="x/tea" time="1.25"><testcase name="TestA"/></testsuite>"#;
        let quoted_twice = format!("{passed}Container test exited with code 1, reason Error\n{passed}");
        let cases: [(&[&str], &[&str]); 6] = [
            (&[passed, passed], &["go passed"]),
            (&[&quoted_twice], &["go passed"]),
            (&[passed, again], &["go passed", "go passed"]),
            (&[&passed.repeat(2)], &["go passed", "go passed"]),
            (&[passed, report, report], &["junit passed"]),
            (&["panic: late\nFAIL\tx/tea\t1.250s\n", report], &["go failed"]),
        ];
        for (sources, expected) in cases {
            let suites = merge_texts(sources).suites;
            let told: Vec<_> =
                suites.iter().map(|suite| format!("{} {}", suite.framework.as_str(), suite.status.as_str())).collect();
            assert_eq!(told, expected, "{sources:?}");
            assert!(suites.iter().all(|suite| suite.attrs.is_empty()));
        }
    }
}
