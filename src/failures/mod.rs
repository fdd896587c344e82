//! Why a run is red: the rows of the table `failures`. `docs/failures.md` explains how they are found.
//!
//! The search goes down from the job to its failed steps (`consoles`, `ci_operator`), and from each step to the tests
//! that failed in it (`failed_tests`) or else to the line of its output that says most (`rank`).

mod ci_operator;
mod consoles;
pub(crate) mod evidence;
mod excerpt;
mod failed_tests;
mod logs;
mod rank;
mod reason;
mod rows;
mod signature;
mod stage;
pub(crate) mod stored;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::Result;

use crate::model::{JobResult, Micros, Status};
use evidence::{Evidence, FailedTest, Line};
use reason::{Reason, reasons};
pub(crate) use stage::Stage;

/// Raise it when the same run would get other rows or signatures. Stores then make theirs again.
pub(crate) const VERSION: u32 = 1;
/// So many failed steps of a console are explained.
const MAX_STEPS: usize = 200;
/// Of a longer log, only so many of the last records are read.
const ALL_RECORDS: usize = 200_000;

/// A row of `failures`, less its run and rank.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Failure {
    pub(crate) stage: Option<Stage>,
    pub(crate) step: Option<String>,
    pub(crate) test: Option<String>,
    pub(crate) source: Option<String>,
    pub(crate) line: Option<u64>,
    pub(crate) ts: Option<Micros>,
    pub(crate) message: Option<String>,
    pub(crate) excerpt: Option<String>,
    pub(crate) signature: String,
}

/// A step that failed, or a whole log where no steps are known.
#[derive(Debug, Default)]
struct FailedStep {
    name: Option<String>,
    stage: Option<Stage>,
    /// The best first.
    reasons: Vec<Reason>,
    /// Its lines in consoles and its time, by which its tests are told from others.
    places: Vec<Place>,
    period: Option<RangeInclusive<Micros>>,
}

/// Some lines of a source.
#[derive(Debug)]
struct Place {
    source: String,
    lines: RangeInclusive<u64>,
}

impl FailedStep {
    fn is_cleanup(&self) -> bool {
        self.stage == Some(Stage::Cleanup)
    }

    fn score(&self) -> f32 {
        self.reasons.first().map_or(f32::MIN, Reason::score)
    }

    fn holds(&self, test: &FailedTest) -> bool {
        let has_test =
            |place: &Place| place.source == test.source && test.line.is_some_and(|line| place.lines.contains(&line));
        self.places.iter().any(has_test)
            || self.name.is_some() && self.name == step_of(&test.source)
            || self.period.as_ref().zip(test.ts).is_some_and(|(period, ts)| period.contains(&ts))
    }

    /// Whether the lines around its reason name the test.
    fn names(&self, test: &FailedTest) -> bool {
        let excerpt = self.reasons.first().and_then(|reason| reason.excerpt.as_deref());
        test.name.as_deref().zip(excerpt).is_some_and(|(name, excerpt)| excerpt.contains(name))
    }
}

/// Whether a message names a cause, and does not only say that something failed.
pub(crate) fn tells_a_cause(message: &str) -> bool {
    wording::STOPPED.is_in(message) || !wording::PASSES_ON.is_in(message)
}

/// The failures of a run, the best explanation first.
pub(crate) fn explain(evidence: &Evidence<'_, '_>) -> Result<Vec<Failure>> {
    let stated = evidence.result.as_deref().and_then(JobResult::from_word);
    if stated == Some(JobResult::Success) {
        return Ok(Vec::new());
    }
    let operator_steps = ci_operator::failed_steps(evidence)?;
    // Other consoles among the artifacts of such a job are not its own.
    let mut consoles =
        if operator_steps.is_empty() || stated.is_none() { consoles::read(evidence)? } else { Default::default() };
    let result = stated.or(consoles.result);
    if result == Some(JobResult::Success) {
        return Ok(Vec::new());
    }
    let mut steps = std::mem::take(&mut consoles.failed_steps);
    steps.extend(operator_steps);
    let mut tests = failed_tests::without_parents(&evidence.tests);
    let passed_folders = if steps.is_empty() { HashSet::new() } else { passed_steps(evidence, &steps) };
    tests.retain(|test| {
        !consoles.has_passed(test) && !step_of(&test.source).is_some_and(|step| passed_folders.contains(&*step))
    });
    if steps.is_empty() && tests.is_empty() {
        steps = consoles.failed_logs.iter().map(|source| whole_log(evidence, source)).collect::<Result<_>>()?;
        steps.sort_by(|one, other| other.score().total_cmp(&one.score()));
        if steps.is_empty() && result.is_some_and(JobResult::is_failure) {
            steps.push(best_log(evidence)?);
        }
    }
    // Gathering and clean-up fail after the real failure, and mostly because of it.
    steps.sort_by_key(FailedStep::is_cleanup);
    rows::rows(evidence, &steps, &tests)
}

/// For a log of which nothing says that it failed: what would be the reason, if it stands by a clear error.
pub(crate) fn guess(source: &str, records: &[Line<'_>]) -> Option<Failure> {
    let lines = evidence::lines_of_records(records.len(), records.iter().copied());
    let (name, lines) = consoles::last_step(&lines);
    let is_error = |text| rank::severity(&Line { text, ..Line::default() }, false).is_clear;
    let reason = reasons(source, lines).into_iter().next().filter(Reason::has_cause)?;
    if !reason.is_clear() && !reason.excerpt.as_deref()?.lines().any(is_error) {
        return None;
    }
    Some(rows::row(None, Some(&FailedStep { name, ..FailedStep::default() }), None, reason))
}

/// The steps of ci-operator that passed, whatever tests failed among their artifacts.
fn passed_steps<'a>(evidence: &'a Evidence<'_, '_>, failed: &[FailedStep]) -> HashSet<&'a str> {
    let passed = evidence.steps.iter().filter(|step| step.status == Status::Passed);
    let mut passed: HashSet<&str> = passed.map(|step| step.name.as_str()).collect();
    for name in failed.iter().filter_map(|step| step.name.as_deref()) {
        passed.remove(name);
    }
    passed
}

/// The files under `artifacts/TEST/STEP/` are those of the step `TEST-STEP`.
fn step_of(source: &str) -> Option<String> {
    let (test, rest) = source.strip_prefix("artifacts/")?.split_once('/')?;
    Some(format!("{test}-{}", rest.split_once('/')?.0))
}

/// Where only a run's metadata says that it failed: its console, or else the log with the best reason.
fn best_log(evidence: &Evidence<'_, '_>) -> Result<FailedStep> {
    let sources = evidence.logs.sources();
    if let Some(console) = sources.iter().find(|&&source| sources.len() == 1 || source == ci_operator::CONSOLE) {
        return whole_log(evidence, console);
    }
    let mut logs = Vec::new();
    for source in sources {
        if logs.len() < MAX_STEPS && evidence.logs.may_tell_of_failure(source)? {
            logs.push(whole_log(evidence, source)?);
        }
    }
    Ok(logs.into_iter().rev().max_by(|one, other| one.score().total_cmp(&other.score())).unwrap_or_default())
}

fn whole_log(evidence: &Evidence<'_, '_>, source: &str) -> Result<FailedStep> {
    let reasons = reasons(source, &evidence.logs.tail(source, reason::RANKED_LINES)?.lines());
    let stage = reasons.first().and_then(|reason| stage::of_message(reason.message.as_deref()?));
    Ok(FailedStep { stage, reasons, ..FailedStep::default() })
}
