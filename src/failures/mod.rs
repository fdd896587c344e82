//! Why a run is red: the rows of the table `failures`. `docs/failures.md` explains how they are found.
//!
//! The search goes down from the job to its failed steps (`consoles`, `ci_operator`), and from each step to the tests
//! that failed in it (`failed_tests`) or else to the line of its output that says most (`rank`).

mod ci_operator;
mod consoles;
pub(crate) mod evidence;
mod excerpt;
mod failed_tests;
mod rank;
mod reason;
mod signature;
mod stage;
pub(crate) mod stored;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::Result;

use crate::model::{JobResult, Micros};
use evidence::{Evidence, FailedTest};
use reason::{Reason, reasons};
pub(crate) use stage::Stage;

/// Raise it when the same run would get other rows or signatures. Stores then make theirs again.
pub(crate) const VERSION: u32 = 1;
/// A run with more failures than this has lost something that they all need, and the first rows say what.
pub(crate) const MAX_ROWS: usize = 1_000;
/// Of a longer log, only so many of the last records are read.
const ALL_RECORDS: usize = 200_000;
/// So many tests are looked for in their console. The others keep the place of their verdict.
const TESTS_LOCATED: usize = 50;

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
    /// Its lines in consoles, the folder of its artifacts and its time, by which its tests are told from others.
    places: Vec<(String, RangeInclusive<u64>)>,
    folder: Option<String>,
    period: Option<RangeInclusive<Micros>>,
}

impl FailedStep {
    fn holds(&self, test: &FailedTest) -> bool {
        self.places.iter().any(|place| is_at(test, place))
            || self.folder.as_ref().is_some_and(|folder| test.source.starts_with(folder))
            || self.period.as_ref().zip(test.ts).is_some_and(|(period, ts)| period.contains(&ts))
    }
}

fn is_at(test: &FailedTest, (source, lines): &(String, RangeInclusive<u64>)) -> bool {
    *source == test.source && test.line.map_or(*lines.end() == u64::MAX, |line| lines.contains(&line))
}

/// Whether a message names a cause, and does not only say that something failed.
pub(crate) fn tells_a_cause(message: &str) -> bool {
    wording::STOPPED.is_in(message) || !wording::PASSES_ON.is_in(message)
}

/// The failures of a run, the best explanation first.
pub(crate) fn explain(evidence: &Evidence<'_>) -> Result<Vec<Failure>> {
    let stated = evidence.result.as_deref().and_then(JobResult::from_word);
    if stated == Some(JobResult::Success) {
        return Ok(Vec::new());
    }
    let operator_steps = ci_operator::failed_steps(evidence)?;
    // Other consoles among the artifacts of such a job are not its own.
    let consoles =
        if operator_steps.is_empty() || stated.is_none() { consoles::read(evidence)? } else { Default::default() };
    let result = stated.or(consoles.result);
    if result == Some(JobResult::Success) {
        return Ok(Vec::new());
    }
    let mut steps = consoles.failed_steps;
    steps.extend(operator_steps);
    let mut tests = failed_tests::without_parents(&evidence.tests);
    tests.retain(|test| {
        !consoles.passed.iter().any(|place| is_at(test, place)) && !is_of_passed_step(test, evidence, &steps)
    });
    if steps.is_empty() && tests.is_empty() {
        let mut sources = consoles.failed_logs;
        if sources.is_empty() && result.is_some_and(JobResult::is_failure) {
            sources = likely_consoles(evidence)?;
            steps.push(FailedStep::default());
        }
        let mut logs = sources.iter().map(|source| whole_log(evidence, source)).collect::<Result<Vec<_>>>()?;
        logs.sort_by(|one, other| {
            other.reasons[..]
                .first()
                .map_or(f32::MIN, Reason::score)
                .total_cmp(&one.reasons.first().map_or(f32::MIN, Reason::score))
        });
        if !logs.is_empty() {
            logs.truncate(if steps.is_empty() { MAX_ROWS } else { 1 });
            steps = logs;
        }
    }
    // Gathering and clean-up fail after the real failure, and mostly because of it.
    steps.sort_by_key(|step| step.stage == Some(Stage::Cleanup));
    let mut failures = rows(evidence, &steps, &tests)?;
    failures.truncate(MAX_ROWS);
    Ok(failures)
}

/// Whether it is among the artifacts of a step of ci-operator that passed all the same.
fn is_of_passed_step(test: &FailedTest, evidence: &Evidence<'_>, failed: &[FailedStep]) -> bool {
    let mut folders = test.source.split('/');
    let (Some("artifacts"), Some(job), Some(step)) = (folders.next(), folders.next(), folders.next()) else {
        return false;
    };
    let name = format!("{job}-{step}");
    let passed = evidence.steps.iter().any(|step| step.name == name && step.status == crate::model::Status::Passed);
    passed && !failed.is_empty() && !failed.iter().any(|step| step.name.as_ref() == Some(&name))
}

/// Where to look when only a run's metadata says that it failed.
fn likely_consoles(evidence: &Evidence<'_>) -> Result<Vec<String>> {
    let sources = evidence.logs.sources();
    if sources.len() == 1 || sources.contains(&"build-log.txt") {
        return Ok(vec![if sources.len() == 1 { sources[0] } else { "build-log.txt" }.to_owned()]);
    }
    let mut consoles = Vec::new();
    for source in sources {
        if consoles.len() < TESTS_LOCATED && evidence.logs.may_tell_of_failure(source)? {
            consoles.push(source.to_owned());
        }
    }
    Ok(consoles)
}

fn whole_log(evidence: &Evidence<'_>, source: &str) -> Result<FailedStep> {
    let reasons = reasons(source, &evidence.logs.tail(source, reason::RANKED_LINES)?.lines());
    let stage = reasons.first().and_then(|reason| stage::of_message(reason.message.as_deref()?));
    Ok(FailedStep { stage, reasons, ..FailedStep::default() })
}

fn rows(evidence: &Evidence<'_>, steps: &[FailedStep], tests: &[&FailedTest]) -> Result<Vec<Failure>> {
    let mut tests_of = vec![Vec::new(); steps.len()];
    let mut strays = Vec::new();
    for (test, reason) in test_reasons(evidence, tests)? {
        let is_named = |step: &FailedStep| {
            let excerpt = step.reasons.first().and_then(|reason| reason.excerpt.as_deref());
            test.name.as_deref().zip(excerpt).is_some_and(|(name, excerpt)| excerpt.contains(name))
        };
        match steps.iter().position(|step| step.holds(test)).or_else(|| steps.iter().position(is_named)) {
            Some(step) => tests_of[step].push((test, reason)),
            None => strays.push((test, reason)),
        }
    }
    // Tests of unknown origin are taken to be the first step's, unless that has a clear reason of its own.
    if let Some(first) = steps.first().filter(|step| step.stage != Some(Stage::Cleanup))
        && (!tests_of[0].is_empty() || !first.reasons.first().is_some_and(Reason::is_clear))
    {
        tests_of[0].append(&mut strays);
        tests_of[0].sort_by_key(|(test, _)| test.message.is_none());
    }

    let mut failures = Vec::new();
    let mut cleanup = Vec::new();
    for (step, tests) in steps.iter().zip(tests_of) {
        let rows = if step.stage == Some(Stage::Cleanup) { &mut cleanup } else { &mut failures };
        let own = |reason: &Reason| row(step.stage, Some(step), None, reason.clone());
        let best = step.reasons.first();
        // An install's tests only say that it failed. Its output says why.
        let leads = |reason: &&Reason| reason.is_stop() || reason.rank.is_some() && step.stage == Some(Stage::Install);
        if tests.is_empty() && best.is_none() {
            rows.push(own(&Reason::default()));
        } else if tests.is_empty() {
            rows.extend(step.reasons.iter().map(own));
        } else {
            rows.extend(best.filter(leads).map(own));
            rows.extend(tests.into_iter().map(|(test, reason)| test_row(Some(step), test, reason)));
        }
    }
    failures.extend(strays.into_iter().map(|(test, reason)| test_row(None, test, reason)));
    failures.append(&mut cleanup);
    // A wrapper is a row only while there is nothing better.
    let explains = |failure: &Failure| failure.test.is_some() || failure.message.as_deref().is_some_and(tells_a_cause);
    if failures.iter().any(|failure| explains(failure) && failure.stage != Some(Stage::Cleanup)) {
        failures.retain(explains);
    }
    Ok(failures)
}

/// Each test with its reason. Those with a message come first, and among them the message that most tests share.
fn test_reasons<'a>(evidence: &Evidence<'_>, tests: &[&'a FailedTest]) -> Result<Vec<(&'a FailedTest, Reason)>> {
    let sources = evidence.logs.sources();
    let tests = &tests[..tests.len().min(MAX_ROWS)];
    let mut found = Vec::new();
    for same_source in tests.chunk_by(|one, other| one.source == other.source) {
        let source = same_source[0].source.as_str();
        let is_located = found.len() < TESTS_LOCATED && sources.contains(&source);
        let log = if is_located { evidence.logs.tail(source, ALL_RECORDS)? } else { Default::default() };
        let lines = log.lines();
        for &test in same_source {
            let lines = if found.len() < TESTS_LOCATED { &lines[..] } else { &[] };
            found.push((test, failed_tests::reason(test, lines)));
        }
    }
    let shape_of = |reason: &Reason| reason.message.as_deref().map(signature::shape);
    let mut shares = HashMap::<_, usize>::new();
    found.iter().for_each(|(_, reason)| *shares.entry(shape_of(reason)).or_default() += 1);
    found.sort_by_cached_key(|(test, reason)| (test.message.is_none(), std::cmp::Reverse(shares[&shape_of(reason)])));
    Ok(found)
}

fn test_row(step: Option<&FailedStep>, test: &FailedTest, reason: Reason) -> Failure {
    let message = reason.message.as_deref().unwrap_or_default();
    let stage = match test.name {
        Some(_) => stage::of_test(step.and_then(|step| step.stage), message),
        None => stage::of_message(message).unwrap_or(Stage::Test),
    };
    row(Some(stage), step, test.name.as_deref(), reason)
}

fn row(stage: Option<Stage>, step: Option<&FailedStep>, test: Option<&str>, reason: Reason) -> Failure {
    let step = step.and_then(|step| step.name.clone());
    let Reason { source, line, ts, message, excerpt, .. } = reason;
    let signature = signature::signature(message.as_deref(), test, step.as_deref());
    Failure { stage, step, test: test.map(str::to_owned), source, line, ts, message, excerpt, signature }
}
