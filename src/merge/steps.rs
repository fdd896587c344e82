//! A step is told of in ci-operator's console log, its JSON log, its step graph and junit_operator.xml.

use std::cmp::Reverse;

use super::step_names::whole_names;
use crate::model::hints::StepOrigin;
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
    has_duration: bool,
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
            has_duration: step.duration_s.is_some(),
        }
    }
}

struct Account {
    /// Its description, where it has one, and else its name.
    name: String,
    origin: StepOrigin,
    /// What the failure of its phase says, where no case of its own says anything.
    phase_failure: Option<String>,
    start: Option<Micros>,
    end: Option<Micros>,
    source: u32,
    index: u32,
    merit: Merit,
    phase: Option<&'static str>,
    wins: bool,
}

impl Account {
    fn order(&self) -> impl Ord {
        (self.name.as_str(), self.start.is_none(), self.start, self.index)
    }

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
            name: name.to_owned(),
            origin: step.hints.origin,
            phase_failure: if step.hints.origin == StepOrigin::PhaseFailure { step.message.clone() } else { None },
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
        self.complete_names();
        let is_failed_step = |account: &Account| account.merit.has_failed && account.origin != StepOrigin::WholePhase;
        let has_failed_step = self.accounts.iter().any(is_failed_step);
        self.accounts.sort_unstable_by(|a, b| a.order().cmp(&b.order()));
        for accounts in self.accounts.chunk_by_mut(|earlier, account| account.repeats(earlier)) {
            if accounts[0].origin != StepOrigin::WholePhase || !has_failed_step {
                choose(accounts);
            }
        }
        self.accounts.sort_unstable_by_key(|account| account.index);
    }

    fn complete_names(&mut self) {
        let is_short = |account: &Account| account.origin == StepOrigin::ShortName;
        let (short, whole): (Vec<&Account>, Vec<&Account>) =
            self.accounts.iter().partition(|account| is_short(account));
        if short.is_empty() {
            return;
        }
        let short: Vec<&str> = short.iter().map(|account| account.name.as_str()).collect();
        let names = whole_names(&short, &whole.iter().map(|account| account.name.as_str()).collect());
        for (account, name) in self.accounts.iter_mut().filter(|account| is_short(account)).zip(names) {
            account.name = name;
        }
    }

    pub(super) fn resolve(&mut self, _source: u32, mut step: Interval) -> Option<Interval> {
        self.resolved += 1;
        let account = self.accounts.get(self.resolved - 1).filter(|account| account.wins)?;
        if account.origin == StepOrigin::ShortName {
            step.name = Some(account.name.clone());
        }
        if account.phase_failure.is_some() {
            step.message.clone_from(&account.phase_failure);
        }
        if step.start_ts.is_none() {
            step.start_ts = account.start;
            step.end_ts = account.start.zip(step.duration_s).map(|(start, seconds)| start + to_micros(seconds));
        }
        step.attrs.extend(account.phase.map(|phase| ("phase", phase)));
        Some(step)
    }
}

/// Of the accounts of one step, the best makes the row, with what only the others know.
fn choose(accounts: &mut [Account]) {
    let phase = accounts.iter().find_map(|account| account.phase);
    let start = accounts[0].start;
    let has_failed_case = accounts.iter().any(|account| {
        account.merit.has_failed && !account.merit.has_start && account.origin != StepOrigin::PhaseFailure
    });
    let phase_failure = accounts.iter_mut().find_map(|account| account.phase_failure.take());
    if let Some(best) = accounts.iter_mut().max_by_key(|account| (account.merit, Reverse(account.index))) {
        best.wins = true;
        best.phase = phase;
        best.start = best.start.or(start);
        best.phase_failure = if best.merit.has_failed && !has_failed_case { phase_failure } else { None };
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

    fn report(cases: &[(&str, &str)]) -> String {
        let case = |(name, failure): &(&str, &str)| match *failure {
            "" => format!("<testcase name='Run multi-stage {name}' time='7'/>"),
            text => format!("<testcase name='Run multi-stage {name}' time='7'><failure>{text}</failure></testcase>"),
        };
        format!("<testsuite name='step graph'>{}</testsuite>", cases.iter().map(case).collect::<String>())
    }

    #[test]
    fn a_step_without_its_tests_name_is_the_same_step() {
        let report = report(&[("step brew", ""), ("step pour", "spilt"), ("test test phase", "failed")]);
        let rows = merge_texts(&[&[CONSOLE, END].concat(), &report]);
        assert_eq!(rows.steps(), ["e2e-pour failed test 10:00:00-10:00:09 9s", "e2e-brew passed - 7s"]);
        assert_eq!(merge_texts(&[&report]).steps(), ["brew passed - 7s", "pour failed - 7s"]);
    }

    #[test]
    fn a_failure_that_only_the_phase_states() {
        let pending = r#""e2e" pod "e2e-pour" failed: pod pending for 1h"#;
        let uncreated = "failed to create or restart e2e-sweep pod: no quota";
        let both = format!("[{pending}\nLink to step on registry info site: x, {uncreated}]");
        let messages = |sources: &[&str]| -> Vec<String> {
            let steps = merge_texts(sources).intervals.into_iter();
            steps.map(|step| format!("{}: {}", step.name.unwrap(), step.message.unwrap())).collect()
        };
        assert_eq!(
            messages(&[&[CONSOLE, END].concat(), &report(&[("test test phase", &both)])]),
            [format!("e2e-pour: {pending}"), format!("e2e-sweep: {uncreated}")]
        );
        assert_eq!(messages(&[&report(&[("step pour", "spilt"), ("test test phase", pending)])]), ["e2e-pour: spilt"]);
        assert_eq!(messages(&[&report(&[("test pre phase", "cancelled")])]), ["pre phase: cancelled"]);
    }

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
