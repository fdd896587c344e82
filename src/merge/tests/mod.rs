//! One row for each attempt of a test, however many reports tell of it.

mod account;
mod attempts;
#[cfg(test)]
mod cases;

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use self::account::{Account, Kind, LIFECYCLES, Token, token};
use crate::model::{Attrs, Interval, IntervalKind, Level, Status, TestResult, hints, to_seconds};

/// Numbers the reports of a run in order. A report is a source, or a log that the source quotes.
#[derive(Default)]
pub(super) struct Reports(HashMap<(u32, Token), u32>);

impl Reports {
    pub(super) fn number(&mut self, source: u32, attrs: &Attrs) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry((source, attrs.get(hints::PART).and_then(token))).or_insert(next)
    }
}

#[derive(Default)]
pub(super) struct TestMerger {
    accounts: Vec<Account>,
    reports: Reports,
    /// The accounts of a package that Go has not named yet.
    awaiting_suite: Vec<u32>,
    /// The names of such packages, in order.
    late_suites: VecDeque<String>,
    resolved: usize,
}

impl TestMerger {
    pub(super) fn observe(&mut self, source: u32, test: &TestResult) {
        let account = Account::new(test, self.accounts.len() as u32, self.reports.number(source, &test.attrs));
        if test.attrs.get(hints::AWAITS_SUITE).is_some() {
            self.awaiting_suite.push(account.index);
        } else if test.attrs.get(hints::NAMES_SUITE).is_some() {
            for index in self.awaiting_suite.drain(..) {
                let waiting = &mut self.accounts[index as usize];
                (waiting.suite, waiting.execution) = (token(&test.suite), account.execution);
            }
            self.late_suites.push_back(test.suite.clone());
        }
        self.accounts.push(account);
    }

    pub(super) fn decide(&mut self) {
        self.void_copied_reports();
        self.accounts.sort_unstable_by_key(|account| {
            (account.is_void, account.key, account.kind, account.report, account.index)
        });
        let live = self.accounts.partition_point(|account| !account.is_void);
        self.accounts[..live].chunk_by_mut(|a, b| a.key == b.key).for_each(attempts::settle);
        self.accounts.sort_unstable_by_key(|account| account.index);
    }

    /// Two JUnit reports tell of different attempts, unless they agree in every test and every time.
    fn void_copied_reports(&mut self) {
        let mut seen = HashSet::new();
        for report in self.accounts.chunk_by_mut(|a, b| a.report == b.report) {
            let cases = || report.iter().filter(|account| account.kind == Kind::Junit);
            let mut digest = DefaultHasher::new();
            cases().for_each(|case| {
                (case.key, case.suite, case.class, case.status, case.times, case.window).hash(&mut digest)
            });
            let is_timed = cases().any(|case| case.times.length().is_some_and(|length| length > 0));
            if is_timed && !seen.insert(digest.finish()) {
                report.iter_mut().for_each(|account| account.is_void |= account.kind == Kind::Junit);
            }
        }
    }

    pub(super) fn resolve(&mut self, _source: u32, mut test: TestResult) -> Option<TestResult> {
        self.resolved += 1;
        if test.attrs.get(hints::NAMES_SUITE).is_some() {
            self.late_suites.pop_front();
        } else if test.attrs.get(hints::AWAITS_SUITE).is_some() {
            test.suite = self.late_suites.front().cloned().unwrap_or_default();
        }
        let Account { attempt, times, lifecycle, .. } = *self.accounts.get(self.resolved - 1)?;
        (test.attempt, test.start_ts, test.end_ts, test.ts_inferred) =
            (attempt, times.start(), times.end(), times.inferred);
        test.duration_s = test.duration_s.or(times.length().map(to_seconds));
        hints::remove(&mut test.attrs);
        test.attrs.extend(lifecycle.map(|at| ("lifecycle", LIFECYCLES[usize::from(at)])));
        (attempt > 0).then_some(test)
    }
}

/// The attempt as an interval, if its time is known.
pub(super) fn interval_of(test: &TestResult) -> Option<Interval> {
    test.start_ts.filter(|_| test.end_ts.is_some() || test.status == Status::Incomplete)?;
    let attempt = test.attempt.to_string();
    let attrs = [("status", test.status.as_str()), ("attempt", &attempt), ("suite", &test.suite)];
    Some(Interval {
        position: test.position,
        kind: IntervalKind::Test,
        name: Some(test.name.clone()),
        start_ts: test.start_ts,
        end_ts: test.end_ts,
        ts_inferred: test.ts_inferred,
        duration_s: test
            .start_ts
            .zip(test.end_ts)
            .map(|(start, end)| test.duration_s.unwrap_or(to_seconds(end - start))),
        level: (test.status == Status::Failed).then_some(Level::Error),
        message: test.failure_message.as_deref().and_then(|message| message.lines().next()).map(str::to_owned),
        attrs: attrs.into_iter().filter(|(_, value)| !value.is_empty()).collect(),
        ..Interval::default()
    })
}
