//! A step is told of in ci-operator's console log, its JSON log, its step graph and junit_operator.xml.

use std::cmp::Reverse;

use twox_hash::XxHash3_64;

use crate::model::{Interval, IntervalKind, Micros, SECOND, to_micros};

/// How far two reports of one moment lie apart.
const SLACK: u64 = 5 * SECOND as u64;
const PHASES: [&str; 3] = ["pre", "test", "post"];

/// What makes one account of a step a better row than another, the weightiest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    has_end: bool,
    has_verdict: bool,
    has_start: bool,
    has_failed: bool,
    /// Its duration is not cut to seconds.
    is_precise: bool,
}

impl Merit {
    fn of(step: &Interval) -> Merit {
        let status = step.attrs.get("status");
        Merit {
            has_end: step.end_ts.is_some(),
            has_verdict: status != Some("incomplete"),
            has_start: step.start_ts.is_some(),
            has_failed: status == Some("failed"),
            is_precise: step.duration_s.is_some_and(|seconds| seconds.fract() != 0.0),
        }
    }
}

struct Account {
    name: u64,
    start: Option<Micros>,
    end: Option<Micros>,
    source: u32,
    index: u32,
    merit: Merit,
    phase: Option<&'static str>,
    wins: bool,
}

impl Account {
    /// Accounts are sorted so that those without times come last.
    fn repeats(&self, earlier: &Account) -> bool {
        let near = |a: Option<Micros>, b: Option<Micros>| a.zip(b).is_some_and(|(a, b)| a.abs_diff(b) <= SLACK);
        let is_near = near(self.start, earlier.start) || near(self.end, earlier.end);
        let is_same = self.start.is_none() || self.start == earlier.start || self.source != earlier.source && is_near;
        self.name == earlier.name && is_same
    }
}

/// Whether this is a step of ci-operator. Other systems tell of a step once, and two of one name are two.
pub(super) fn has_other_witnesses(interval: &Interval) -> bool {
    interval.kind == IntervalKind::Step && interval.attrs.get("system").is_none()
}

#[derive(Default)]
pub(super) struct StepMerger {
    accounts: Vec<Account>,
    resolved: usize,
}

impl StepMerger {
    pub(super) fn observe(&mut self, source: u32, step: &Interval) {
        let name = step.hints.description.as_deref().or(step.name.as_deref()).unwrap_or_default();
        self.accounts.push(Account {
            name: XxHash3_64::oneshot(name.as_bytes()),
            start: step.start_ts,
            end: step.end_ts,
            source,
            index: self.accounts.len() as u32,
            merit: Merit::of(step),
            phase: PHASES.into_iter().find(|phase| step.attrs.get("phase") == Some(phase)),
            wins: false,
        });
    }

    pub(super) fn decide(&mut self) {
        self.accounts
            .sort_unstable_by_key(|account| (account.name, account.start.is_none(), account.start, account.index));
        for accounts in self.accounts.chunk_by_mut(|earlier, account| account.repeats(earlier)) {
            let phase = accounts.iter().find_map(|account| account.phase);
            let start = accounts[0].start;
            if let Some(best) = accounts.iter_mut().max_by_key(|account| (account.merit, Reverse(account.index))) {
                best.wins = true;
                best.phase = phase;
                best.start = best.start.or(start);
            }
        }
        self.accounts.sort_unstable_by_key(|account| account.index);
    }

    pub(super) fn resolve(&mut self, _source: u32, mut step: Interval) -> Option<Interval> {
        self.resolved += 1;
        let account = self.accounts.get(self.resolved - 1).filter(|account| account.wins)?;
        if step.start_ts.is_none() {
            step.start_ts = account.start;
            step.end_ts = account.start.zip(step.duration_s).map(|(start, seconds)| start + to_micros(seconds));
        }
        step.attrs.extend(account.phase.map(|phase| ("phase", phase)));
        Some(step)
    }
}

#[cfg(test)]
mod tests {
    use crate::merge::merge_texts;

    const CONSOLE: &str = "INFO[2024-03-09T10:00:00Z] Running multi-stage phase test\n\
                           INFO[2024-03-09T10:00:00Z] Running step e2e-pour.\n";
    const END: &str = "INFO[2024-03-09T10:00:09Z] Step e2e-pour failed after 9s.\n";
    const JSON_LOG: &str = r#"{"level":"info","msg":"Step e2e-pour failed after 9s.","time":"2024-03-09T10:00:09Z"}"#;
    const GRAPH: &str = r#"[
        {"name": "src", "description": "Clone it", "started_at": "2024-03-09T09:00:00Z", "finished_at": "2024-03-09T09:00:02Z"},
        {"name": "e2e", "started_at": null, "finished_at": null, "substeps": [{"name": "e2e-pour", "failed": true,
         "started_at": "2024-03-09T10:00:01Z", "finished_at": "2024-03-09T10:00:10Z", "duration": 9250000000}]}]"#;
    const REPORT: &str = r#"<testsuite name="step graph"><testcase name="Clone it" time="2"/>
        <testcase name="Run multi-stage test e2e - e2e-pour container test" time="9"><failure/></testcase></testsuite>"#;

    #[test]
    fn each_step_once() {
        let whole = [CONSOLE, END].concat();
        let twice = whole.clone() + &whole.replace("T10:", "T11:");
        let cases: [(&[&str], &[&str]); 3] = [
            (
                &[&whole, JSON_LOG, GRAPH, REPORT],
                &["src passed 09:00:00-09:00:02 2s", "e2e-pour failed test 10:00:01-10:00:10 9.25s"],
            ),
            (&[CONSOLE, REPORT], &["Clone it passed - 2s", "e2e-pour failed test 10:00:00-10:00:09 9s"]),
            (
                &[&twice, JSON_LOG],
                &["e2e-pour failed test 10:00:00-10:00:09 9s", "e2e-pour failed test 11:00:00-11:00:09 9s"],
            ),
        ];
        for (sources, expected) in cases {
            assert_eq!(merge_texts(sources).steps(), expected);
        }
    }
}
