//! One row for each attempt of a test, however many reports tell of it.

mod account;
#[cfg(test)]
mod cases;
mod matching;
mod rulings;

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::HashMap;

use self::account::{Account, TextHash, text_hash};
use crate::model::hints::{LateSuite, Origin};
use crate::model::{Interval, IntervalKind, Level, Status, TestResult, to_seconds};

/// Numbers the reports of a run in order. A report is a source, or a log that the source quotes.
#[derive(Default)]
pub(super) struct ReportNumbers {
    by_source_and_part: HashMap<(u32, u32), u32>,
}

impl ReportNumbers {
    pub(super) fn number(&mut self, source: u32, part: u32) -> u32 {
        let next = self.by_source_and_part.len() as u32;
        *self.by_source_and_part.entry((source, part)).or_insert(next)
    }
}

#[derive(Default)]
pub(super) struct TestMerger {
    accounts: Vec<Account>,
    reports: ReportNumbers,
    /// The accounts of a package that Go has not named yet.
    awaiting_suite: Vec<u32>,
    /// The names of such packages, in order.
    late_suites: VecDeque<String>,
    /// The suites and classes that an attempt may take from another.
    names: HashMap<TextHash, String>,
    resolved: usize,
}

impl TestMerger {
    pub(super) fn observe(&mut self, source: u32, test: &TestResult) {
        let report = self.reports.number(source, test.hints.part);
        let account = Account::new(test, self.accounts.len() as u32, report);
        match test.hints.late_suite {
            Some(LateSuite::Awaits) => self.awaiting_suite.push(account.index),
            Some(LateSuite::Names) => {
                for index in self.awaiting_suite.drain(..) {
                    let waiting = &mut self.accounts[index as usize];
                    waiting.suite = text_hash(&test.suite);
                    waiting.execution = account.execution;
                }
                self.late_suites.push_back(test.suite.clone());
            }
            None => {}
        }
        if account.origin <= Origin::GoJson {
            self.names.entry(account.suite).or_insert_with(|| test.suite.clone());
            self.names.entry(account.class).or_insert_with(|| test.classname.clone());
        }
        self.accounts.push(account);
    }

    pub(super) fn decide(&mut self) {
        self.void_copied_reports();
        self.accounts.sort_by_cached_key(|account| {
            (account.is_void, account.key, account.origin, account.report, account.index)
        });
        let live = self.accounts.partition_point(|account| !account.is_void);
        self.accounts[..live].chunk_by_mut(|a, b| a.key == b.key).for_each(matching::number_attempts);
        self.accounts.sort_by_cached_key(|account| account.index);
    }

    /// Two JUnit reports tell of different attempts, unless they agree in every test and every time.
    fn void_copied_reports(&mut self) {
        let mut seen = HashSet::new();
        for report in self.accounts.chunk_by_mut(|a, b| a.report == b.report) {
            let cases = || report.iter().filter(|account| account.origin == Origin::Junit);
            let mut digest = DefaultHasher::new();
            cases().for_each(|case| {
                (case.key, case.words, case.suite, case.class, case.status, case.times, case.window).hash(&mut digest)
            });
            let is_timed = cases().any(|case| case.times.length().is_some_and(|length| length > 0));
            if is_timed && !seen.insert(digest.finish()) {
                report.iter_mut().for_each(|account| account.is_void |= account.origin == Origin::Junit);
            }
        }
    }

    pub(super) fn resolve(&mut self, _source: u32, mut test: TestResult) -> Option<TestResult> {
        self.resolved += 1;
        match test.hints.late_suite {
            Some(LateSuite::Awaits) => test.suite = self.late_suites.front().cloned().unwrap_or_default(),
            Some(LateSuite::Names) => drop(self.late_suites.pop_front()),
            None => {}
        }
        let account = self.accounts.get(self.resolved - 1)?;
        if account.attempt == 0 {
            return None;
        }
        for (own, merged) in [(&mut test.suite, account.suite), (&mut test.classname, account.class)] {
            if text_hash(own) != merged
                && let Some(adopted) = self.names.get(&merged)
            {
                own.clone_from(adopted);
            }
        }
        // A report's own property of that name would hide the attempt from `test_outcomes`.
        if test.attrs.get("overruled").is_some() {
            let renamed = |key| if key == "overruled" { "property_overruled" } else { key };
            test.attrs = test.attrs.iter().map(|(key, value)| (renamed(key), value)).collect();
        }
        if account.is_overruled {
            test.attrs.insert("overruled", "true");
        }
        test.attempt = account.attempt;
        test.start_ts = account.times.start();
        test.end_ts = account.times.end();
        test.ts_inferred = account.times.inferred;
        test.duration_s = test.duration_s.or(account.times.length().map(to_seconds));
        if let Some(lifecycle) = account.lifecycle {
            test.attrs.insert("lifecycle", lifecycle.as_str());
        }
        Some(test)
    }
}

/// The attempt as an interval, if its time is known.
pub(super) fn interval_of(test: &TestResult) -> Option<Interval> {
    let start = test.start_ts?;
    if test.end_ts.is_none() && test.status != Status::Incomplete {
        return None;
    }
    let attempt = test.attempt.to_string();
    let attrs = [("status", test.status.as_str()), ("attempt", &attempt), ("suite", &test.suite)];
    Some(Interval {
        position: test.position,
        kind: IntervalKind::Test,
        name: Some(test.name.clone()),
        start_ts: test.start_ts,
        end_ts: test.end_ts,
        ts_inferred: test.ts_inferred,
        duration_s: test.end_ts.map(|end| test.duration_s.unwrap_or(to_seconds(end - start))),
        level: (test.status == Status::Failed).then_some(Level::Error),
        message: test.failure_message.as_deref().and_then(|message| message.lines().next()).map(str::to_owned),
        attrs: attrs.into_iter().filter(|(_, value)| !value.is_empty()).collect(),
        ..Interval::default()
    })
}
