//! Puts failed steps and failed tests together, in the order in which they explain a run.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;

use super::evidence::{Evidence, FailedTest};
use super::reason::Reason;
use super::signature::{shape, signature};
use super::stage::{self, Stage};
use super::{ALL_RECORDS, FailedStep, Failure, failed_tests, tells_a_cause};

/// So many tests are looked for in their console. The others keep the place of their verdict.
const TESTS_LOCATED: usize = 50;
/// A test of unknown origin is looked for in the excerpts of so many steps.
const STEPS_SEARCHED: usize = 10;

struct ExplainedTest<'a> {
    test: &'a FailedTest,
    reason: Reason,
}

/// Steps that only clean up come last in `steps`.
pub(super) fn rows(evidence: &Evidence<'_, '_>, steps: &[FailedStep], tests: &[&FailedTest]) -> Result<Vec<Failure>> {
    let mut tests_of: Vec<Vec<ExplainedTest<'_>>> = steps.iter().map(|_| Vec::new()).collect();
    let mut strays = Vec::new();
    for explained in explain_tests(evidence, tests)? {
        let holder = steps.iter().position(|step| step.holds(explained.test));
        match holder.or_else(|| steps.iter().take(STEPS_SEARCHED).position(|step| step.names(explained.test))) {
            Some(step) => tests_of[step].push(explained),
            None => strays.push(explained),
        }
    }
    // Tests of unknown origin are taken to be the first step's, unless that has a clear reason and no tests.
    if let Some(first) = steps.first().filter(|step| !step.is_cleanup())
        && (!tests_of[0].is_empty() || !first.reasons.first().is_some_and(Reason::is_clear))
    {
        tests_of[0].append(&mut strays);
        tests_of[0].sort_by_key(|explained| explained.test.message.is_none());
    }

    let mut failures = Vec::new();
    let mut cleanup = Vec::new();
    for (step, tests) in steps.iter().zip(tests_of) {
        if step.is_cleanup() { &mut cleanup } else { &mut failures }.extend(step_rows(step, tests));
    }
    failures.extend(strays.into_iter().map(|explained| test_row(None, explained)));
    // A wrapper is a row only while there is nothing better.
    let explains = |failure: &Failure| failure.test.is_some() || failure.message.as_deref().is_some_and(tells_a_cause);
    let is_explained = failures.iter().any(explains);
    failures.append(&mut cleanup);
    failures.retain(|failure| !is_explained || explains(failure));
    Ok(failures)
}

fn step_rows(step: &FailedStep, tests: Vec<ExplainedTest<'_>>) -> Vec<Failure> {
    let own = |reason: &Reason| row(step.stage, Some(step), None, reason.clone());
    match step.reasons.first() {
        None if tests.is_empty() => vec![own(&Reason::default())],
        _ if tests.is_empty() => step.reasons.iter().map(own).collect(),
        best => {
            // Tests fail when their step is stopped, and those of an install only say that it failed.
            let leads = |best: &&Reason| best.is_stop() || best.has_cause() && step.stage == Some(Stage::Install);
            // Where no test says why it failed, the step's clearest error may.
            let are_mute = tests.iter().all(|explained| explained.test.message.is_none());
            let follows = best.filter(|best| are_mute && best.is_clear() && !leads(best));
            let tests = tests.into_iter().map(|explained| test_row(Some(step), explained));
            best.filter(leads).map(own).into_iter().chain(tests).chain(follows.map(own)).collect()
        }
    }
}

/// Tests with a message come first, and among them those whose message most others share.
fn explain_tests<'a>(evidence: &Evidence<'_, '_>, tests: &[&'a FailedTest]) -> Result<Vec<ExplainedTest<'a>>> {
    let sources = evidence.logs.sources();
    let mut found = Vec::new();
    for same_source in tests.chunk_by(|one, other| one.source == other.source) {
        let source = same_source[0].source.as_str();
        let is_located = found.len() < TESTS_LOCATED && sources.contains(&source);
        let log = if is_located { evidence.logs.tail(source, ALL_RECORDS)? } else { Default::default() };
        let lines = log.lines();
        for &test in same_source {
            let lines = if found.len() < TESTS_LOCATED { &lines[..] } else { &[] };
            found.push(ExplainedTest { test, reason: failed_tests::reason(test, lines) });
        }
    }
    let shape_of = |explained: &ExplainedTest<'_>| explained.reason.message.as_deref().map(shape);
    let mut shares = HashMap::<_, usize>::new();
    found.iter().for_each(|explained| *shares.entry(shape_of(explained)).or_default() += 1);
    found.sort_by_cached_key(|explained| (explained.test.message.is_none(), Reverse(shares[&shape_of(explained)])));
    Ok(found)
}

fn test_row(step: Option<&FailedStep>, ExplainedTest { test, reason }: ExplainedTest<'_>) -> Failure {
    let message = reason.message.as_deref().unwrap_or_default();
    let stage = match test.name {
        Some(_) => stage::of_test(step.and_then(|step| step.stage), message),
        None => stage::of_message(message).unwrap_or(Stage::Test),
    };
    row(Some(stage), step, test.name.as_deref(), reason)
}

pub(super) fn row(stage: Option<Stage>, step: Option<&FailedStep>, test: Option<&str>, reason: Reason) -> Failure {
    let step = step.and_then(|step| step.name.clone());
    let Reason { source, line, ts, message, excerpt, .. } = reason;
    let signature = signature(message.as_deref(), test, step.as_deref());
    Failure { stage, step, test: test.map(str::to_owned), source, line, ts, message, excerpt, signature }
}
