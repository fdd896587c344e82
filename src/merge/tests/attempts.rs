//! Which accounts of one name tell of the same attempt.

use super::account::{Account, Kind, Times, Token};
use crate::model::{Micros, SECOND, Status};

/// How many attempts an account is compared with, from where its report's last one was found.
const REACH: usize = 1_000;
/// Stamps are cut to whole seconds, and are not all taken at the same moment.
const STAMP_SLACK: u64 = 2 * SECOND as u64;
/// openshift-tests rounds a long duration to seconds.
const LENGTH_SLACK: u64 = SECOND as u64;
/// `go test` prints hundredths.
const FINE_LENGTH_SLACK: u64 = SECOND as u64 / 100;
const WINDOW_SLACK: Micros = 60 * SECOND;

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Good,
    /// Taken only if no attempt fits well.
    Possible,
}

struct Attempt {
    /// The account that makes the row, by its place in the group.
    teller: u32,
    /// The last account that joined.
    latest: u32,
    /// The last report that told of it. A report tells of an attempt once.
    report: (Kind, u32),
    execution: Token,
    times: Times,
    order: (u32, u32, u32),
}

/// Numbers the accounts that make rows, and gives them the best times. They are sorted by kind, then as they came.
pub(super) fn settle(accounts: &mut [Account]) {
    let mut attempts: Vec<Attempt> = Vec::new();
    let mut first = 0;
    for report in accounts.chunk_by(|a, b| (a.kind, a.report) == (b.kind, b.report)) {
        add_report(accounts, first..first + report.len(), &mut attempts);
        first += report.len();
    }
    let lifecycle = accounts.iter().find_map(|account| account.lifecycle);
    let test_of = |attempt: &Attempt| {
        let teller = &accounts[attempt.teller as usize];
        (teller.suite, teller.class, teller.name)
    };
    attempts.sort_unstable_by_key(|attempt| (test_of(attempt), attempt.order));
    let mut numbers = Vec::with_capacity(attempts.len());
    for attempts in attempts.chunk_by_mut(|a, b| test_of(a) == test_of(b)) {
        if attempts.iter().all(|attempt| attempt.times.stated_end().is_some()) {
            attempts.sort_by_key(|attempt| attempt.times.end());
        }
        numbers.extend(1..=attempts.len() as u32);
    }
    for (attempt, number) in attempts.iter().zip(numbers) {
        let teller = &mut accounts[attempt.teller as usize];
        (teller.attempt, teller.times, teller.lifecycle) = (number, attempt.times, teller.lifecycle.or(lifecycle));
    }
}

fn add_report(accounts: &[Account], report: std::ops::Range<usize>, attempts: &mut Vec<Attempt>) {
    let (known, mut next) = (attempts.len(), 0);
    for at in report.clone() {
        let account = &accounts[at];
        let reach = match account.kind {
            Kind::Monitor | Kind::Mention => attempts.len(),
            Kind::Junit if !is_distinctive(&account.times) => 0,
            _ => known,
        };
        let mut candidates = (next.min(reach)..reach).chain(0..next.min(reach)).take(REACH);
        let mut possible = None;
        let good = candidates.find(|&candidate| {
            let fit = attempts[candidate].fit(account, accounts);
            possible = possible.or(fit.map(|_| candidate));
            fit == Some(Fit::Good)
        });
        match good.or(possible) {
            Some(found) => {
                attempts[found].join(at, accounts);
                next = found + 1;
            }
            None => attempts.push(Attempt::new(at, account)),
        }
    }
    // A console that has every attempt, and more than the others, knows their order best.
    if attempts.len() > known && attempts.len() == report.len() && accounts[report.start].kind <= Kind::Console {
        attempts.iter_mut().for_each(|attempt| attempt.order = order(&accounts[attempt.latest as usize]));
    }
}

/// Whether two JUnit reports that agree on these times must tell of one attempt.
fn is_distinctive(times: &Times) -> bool {
    times.length().is_some_and(|length| length > SECOND / 10 && length % 1_000 != 0)
}

fn order(account: &Account) -> (u32, u32, u32) {
    (account.report, account.line, account.index)
}

impl Attempt {
    fn new(at: usize, account: &Account) -> Attempt {
        let Account { kind, report, execution, times, .. } = *account;
        Attempt {
            teller: at as u32,
            latest: at as u32,
            report: (kind, report),
            execution,
            times,
            order: order(account),
        }
    }

    fn fit(&self, account: &Account, accounts: &[Account]) -> Option<Fit> {
        let teller = &accounts[self.teller as usize];
        let differ = |a: Token, b: Token| a.is_some() && b.is_some() && a != b;
        let is_judged = account.status != Status::Incomplete && teller.status != Status::Incomplete;
        let is_claimed = self.report == (account.kind, account.report);
        let is_other = is_judged && account.status != teller.status
            || differ(account.suite, teller.suite) && account.suite != teller.class
            || self.report.0 == account.kind && differ(account.execution, self.execution)
            || is_claimed && account.kind < Kind::Monitor;
        let apart = |a: Option<Micros>, b: Option<Micros>| a.zip(b).map_or(0, |(a, b)| a.abs_diff(b));
        let ends_apart = apart(account.times.stated_end(), self.times.stated_end());
        if is_other || account.kind == Kind::Junit && (account.times != teller.times || account.class != teller.class) {
            return None;
        }
        let is_fine = account.kind != Kind::Monitor && teller.kind != Kind::Junit && teller.kind != Kind::Monitor;
        let is_as_long = apart(account.times.length(), self.times.length())
            <= if is_fine { FINE_LENGTH_SLACK } else { LENGTH_SLACK };
        if ends_apart > STAMP_SLACK || !is_as_long {
            // The monitor times a test from outside.
            let overlaps = account.times.start() <= self.times.end() && self.times.start() <= account.times.end();
            let is_beside = self.times.stated_end().is_none() || overlaps && !is_claimed;
            return (account.kind == Kind::Monitor && is_beside).then_some(Fit::Possible);
        }
        let is_in_window = teller.window.zip(account.times.stated_end()).is_none_or(|((from, to), end)| {
            (i64::from(from.get()) * SECOND - WINDOW_SLACK..=i64::from(to) * SECOND + WINDOW_SLACK).contains(&end)
        });
        Some(if account.status == teller.status && is_in_window && !is_claimed { Fit::Good } else { Fit::Possible })
    }

    fn join(&mut self, at: usize, accounts: &[Account]) {
        let (account, teller) = (&accounts[at], &accounts[self.teller as usize]);
        let is_peer = teller.kind >= Kind::Console;
        let merit = |account: &Account| {
            (account.status != Status::Incomplete, is_peer && account.suite.is_some(), is_peer && account.is_explained)
        };
        if merit(account) > merit(teller) {
            let earlier = std::mem::replace(&mut self.times, account.times);
            self.teller = at as u32;
            self.times.learn(&earlier);
        } else {
            self.times.learn(&account.times);
        }
        let is_same_kind = self.report.0 == account.kind;
        self.execution = account.execution.or(self.execution.filter(|_| is_same_kind));
        (self.latest, self.report) = (at as u32, (account.kind, account.report));
    }
}
