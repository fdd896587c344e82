//! Which accounts of one name tell of the same attempt.
//!
//! A test that failed and was tried again may be told of five times:
//!
//! ```text
//! junit.xml       passed, 2 s                    -> attempt B
//! junit.xml       failed, 5 s                    -> attempt A
//! build-log.txt   failed, 5 s, ended 10:00:05    joins A
//! build-log.txt   passed, 2 s, ended 10:00:20    joins B
//! build-log.txt   in the list of failures        joins A
//! ```
//!
//! Reports are taken one by one, the most trusted first. Each account joins the attempt that it matches, or else starts
//! a new one. The JUnit cases make the two rows. The console lends them its times, by which A is attempt 1.

use std::collections::HashMap;
use std::ops::Range;

use super::account::{Account, TextHash, Times};
use super::rulings::mark_overruled;
use crate::model::hints::Origin;
use crate::model::{Micros, SECOND};

/// How many attempts an account is compared with, from where its report's last one was found.
const MAX_COMPARISONS: usize = 1_000;
/// Stamps are cut to whole seconds, and are not all taken at the same moment.
const STAMP_SLACK: u64 = 2 * SECOND as u64;
/// openshift-tests rounds a long duration to seconds.
const LENGTH_SLACK: u64 = SECOND as u64;
/// `go test` prints hundredths.
const FINE_LENGTH_SLACK: u64 = SECOND as u64 / 100;
const WINDOW_SLACK: Micros = 60 * SECOND;

#[derive(Clone, Copy, PartialEq)]
enum Match {
    No,
    /// Taken only if no attempt matches well.
    Possible,
    Good,
}

/// Where an account stands in the run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Order {
    report: u32,
    line: u32,
    index: u32,
}

impl Order {
    fn of(account: &Account) -> Order {
        Order { report: account.report, line: account.line, index: account.index }
    }
}

/// What makes one account of an attempt a better row than another, the weightiest first.
#[derive(PartialEq, PartialOrd)]
struct Merit {
    has_verdict: bool,
    has_suite: bool,
    is_explained: bool,
}

impl Merit {
    fn of(account: &Account) -> Merit {
        Merit {
            has_verdict: account.has_verdict(),
            has_suite: account.suite.is_some(),
            is_explained: account.is_explained,
        }
    }
}

/// Accounts are named by their places among those of one name.
struct Attempt {
    /// The account that makes the row.
    primary: usize,
    /// The last account that joined.
    latest: usize,
    /// That of the latest accounts, as far as they have one origin.
    execution: TextHash,
    /// The best that any of its accounts knows.
    times: Times,
    order: Order,
}

/// Numbers the accounts that make rows, and gives them the best times. They are sorted by origin, then as they came.
pub(super) fn number_attempts(accounts: &mut [Account]) {
    let mut attempts: Vec<Attempt> = Vec::new();
    // The attempt that each account tells of.
    let mut joined = Vec::with_capacity(accounts.len());
    for report in accounts.chunk_by(is_one_report) {
        add_report(accounts, joined.len()..joined.len() + report.len(), &mut attempts, &mut joined);
    }
    if attempts.len() > 1 {
        let primaries: Vec<usize> = joined.iter().map(|&attempt| attempts[attempt].primary).collect();
        adopt_leftovers(accounts, &primaries);
        mark_overruled(accounts, &primaries);
    }

    let test_of = |attempt: &Attempt| accounts[attempt.primary].test();
    attempts.sort_unstable_by_key(|attempt| (test_of(attempt), attempt.order));
    let mut numbers = Vec::with_capacity(attempts.len());
    for attempts in attempts.chunk_by_mut(|a, b| test_of(a) == test_of(b)) {
        if attempts.iter().all(|attempt| attempt.times.stated_end().is_some()) {
            attempts.sort_by_key(|attempt| attempt.times.end());
        }
        numbers.extend(1..=attempts.len() as u32);
    }

    let lifecycle = accounts.iter().find_map(|account| account.lifecycle);
    for (attempt, number) in attempts.iter().zip(numbers) {
        let primary = &mut accounts[attempt.primary];
        primary.attempt = number;
        primary.times = attempt.times;
        primary.lifecycle = primary.lifecycle.or(lifecycle);
    }
}

/// A JUnit report may have one case for several attempts. The others stay with the console, which may not know the
/// suite or the class. They take those of the case, so that the attempts are of one test.
fn adopt_leftovers(accounts: &mut [Account], primaries: &[usize]) {
    let mut called_elsewhere = HashMap::new();
    for (at, &primary) in primaries.iter().enumerate() {
        let (account, primary) = (&accounts[at], &accounts[primary]);
        if primary.origin < account.origin && primary.origin <= Origin::GoJson && primary.test() != account.test() {
            called_elsewhere.entry((account.report, account.test())).or_insert(primary.test());
        }
    }
    for (at, account) in accounts.iter_mut().enumerate() {
        if primaries[at] == at
            && let Some(test) = called_elsewhere.get(&(account.report, account.test()))
        {
            account.suite = test.suite;
            account.class = test.class;
        }
    }
}

fn is_one_report(a: &Account, b: &Account) -> bool {
    a.origin == b.origin && a.report == b.report
}

fn add_report(accounts: &[Account], report: Range<usize>, attempts: &mut Vec<Attempt>, joined: &mut Vec<usize>) {
    let known_before = attempts.len();
    // Reports mostly agree in order, so each search goes on from the last match.
    let mut next = 0;
    for at in report.clone() {
        let account = &accounts[at];
        let candidates = match account.origin {
            Origin::Junit if !is_distinctive(&account.times) => &[],
            _ if account.may_repeat() => &attempts[..],
            _ => &attempts[..known_before],
        };
        match best_match(account, candidates, next, accounts) {
            Some(found) => {
                attempts[found].join(at, accounts);
                joined.push(found);
                next = found + 1;
            }
            None => {
                joined.push(attempts.len());
                attempts.push(Attempt::new(at, account));
            }
        }
    }
    // A console that has every attempt, and more than the others, knows their order best.
    let has_every_attempt = attempts.len() == report.len() && !accounts[report.start].may_repeat();
    if has_every_attempt && attempts.len() > known_before {
        for attempt in attempts {
            attempt.order = Order::of(&accounts[attempt.latest]);
        }
    }
}

/// The first good match from `from` on and round again, or else the first possible one.
fn best_match(account: &Account, candidates: &[Attempt], from: usize, accounts: &[Account]) -> Option<usize> {
    let from = from.min(candidates.len());
    let mut possible = None;
    for at in (from..candidates.len()).chain(0..from).take(MAX_COMPARISONS) {
        match candidates[at].compare(account, accounts) {
            Match::Good => return Some(at),
            Match::Possible => possible = possible.or(Some(at)),
            Match::No => {}
        }
    }
    possible
}

/// Whether two JUnit reports that agree on these times must tell of one attempt.
fn is_distinctive(times: &Times) -> bool {
    times.length().is_some_and(|length| length > SECOND / 10 && length % 1_000 != 0)
}

/// Whether both are known, and not the same.
fn differ(a: TextHash, b: TextHash) -> bool {
    a.is_some() && b.is_some() && a != b
}

fn is_other_test(account: &Account, primary: &Account) -> bool {
    let has_other_name = account.words != primary.words && !account.has_loose_labels && !primary.has_loose_labels;
    let names_suites_alike = account.has_own_suite_name == primary.has_own_suite_name;
    // Some JUnit reports have the package as their class.
    let has_other_suite = names_suites_alike && differ(account.suite, primary.suite) && account.suite != primary.class;
    let has_other_class = match primary.origin {
        Origin::Junit => differ(account.class_end, primary.class_end),
        _ => differ(account.class, primary.class),
    };
    has_other_name || has_other_suite || has_other_class
}

/// What is unknown is near anything.
fn are_near(a: Option<Micros>, b: Option<Micros>, slack: u64) -> bool {
    a.zip(b).is_none_or(|(a, b)| a.abs_diff(b) <= slack)
}

/// Whether the account ends while the suite of `primary` ran, as far as that is known.
fn ends_in_window(account: &Account, primary: &Account) -> bool {
    let (Some(window), Some(end)) = (primary.window, account.times.stated_end()) else { return true };
    let earliest = i64::from(window.from) * SECOND - WINDOW_SLACK;
    let latest = i64::from(window.to) * SECOND + WINDOW_SLACK;
    (earliest..=latest).contains(&end)
}

impl Attempt {
    fn new(at: usize, account: &Account) -> Attempt {
        Attempt {
            primary: at,
            latest: at,
            execution: account.execution,
            times: account.times,
            order: Order::of(account),
        }
    }

    fn compare(&self, account: &Account, accounts: &[Account]) -> Match {
        let primary = &accounts[self.primary];
        let latest = &accounts[self.latest];
        if self.rules_out(account, primary, latest) {
            return Match::No;
        }
        let is_told_already = is_one_report(account, latest);
        if self.agrees_in_time(account, primary) {
            let is_alike = account.status == primary.status && !differ(account.class, primary.class);
            let is_good = is_alike && ends_in_window(account, primary) && !is_told_already;
            return if is_good { Match::Good } else { Match::Possible };
        }
        // The monitor times a test from outside, so its span only has to overlap.
        let overlaps = account.times.overlaps(&self.times) && !is_told_already;
        if account.origin == Origin::Monitor && (overlaps || self.times.stated_end().is_none()) {
            return Match::Possible;
        }
        Match::No
    }

    /// Whether the account is of another attempt, however near in time.
    fn rules_out(&self, account: &Account, primary: &Account, latest: &Account) -> bool {
        let has_other_verdict = account.has_verdict() && primary.has_verdict() && account.status != primary.status;
        let is_other_execution = account.origin == latest.origin && differ(account.execution, self.execution);
        let is_told_already = is_one_report(account, latest) && !account.may_repeat();
        let is_other_case =
            account.origin == Origin::Junit && (account.times != primary.times || account.class != primary.class);
        has_other_verdict || is_other_test(account, primary) || is_other_execution || is_told_already || is_other_case
    }

    fn agrees_in_time(&self, account: &Account, primary: &Account) -> bool {
        let is_coarse = account.origin == Origin::Monitor || matches!(primary.origin, Origin::Junit | Origin::Monitor);
        let length_slack = if is_coarse { LENGTH_SLACK } else { FINE_LENGTH_SLACK };
        are_near(account.times.stated_end(), self.times.stated_end(), STAMP_SLACK)
            && are_near(account.times.length(), self.times.length(), length_slack)
    }

    fn join(&mut self, at: usize, accounts: &[Account]) {
        let account = &accounts[at];
        let primary = &accounts[self.primary];
        let makes_better_row = match primary.origin {
            Origin::Junit | Origin::GoJson => account.has_verdict() && !primary.has_verdict(),
            _ => Merit::of(account) > Merit::of(primary),
        };
        if makes_better_row {
            let earlier = std::mem::replace(&mut self.times, account.times);
            self.times.learn(&earlier);
            self.primary = at;
        } else {
            self.times.learn(&account.times);
        }
        if account.execution.is_some() || account.origin != accounts[self.latest].origin {
            self.execution = account.execution;
        }
        self.latest = at;
    }
}
