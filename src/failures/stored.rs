//! Finds the failures of runs from their stored rows, so that it needs no logs and is the same for any store.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;
use foldhash::HashMap;

use super::evidence::{Evidence, FailedTest, Step};
use super::logs::Logs;
use super::{Failure, Stage, explain};
use crate::model::Status;
use crate::parallel;
use crate::schema::Table;
use crate::store::rows::FailuresRow;
use crate::store::{Location, Parts, RunRows, StoredColumn};

/// Of further failed tests, only the start of the text is read.
const TESTS_READ_WHOLE: usize = 50;
const BRIEF_BYTES: usize = 4 << 10;
/// The failures of so many runs are held in memory before they are written.
const RUNS_AT_ONCE: usize = 256;
/// Each keeps some row groups decoded.
const MAX_THREADS: usize = 8;
const TASKS_PER_THREAD: usize = 4;

/// Gives `write` the rows of the table `failures` for these runs, in their order.
pub(crate) fn each_row(
    parts: &dyn Parts,
    runs: &[&str],
    threads: usize,
    mut write: impl FnMut(&FailuresRow<'_>) -> Result<()>,
) -> Result<()> {
    let results = RunRows::new(parts, runs.iter().copied());
    let mut suspects = Vec::new();
    for &run in runs {
        let result = result_of(&results, run)?;
        if result.as_deref() != Some("success") {
            suspects.push((run, result));
        }
    }
    let threads = threads.min(MAX_THREADS);
    for suspects in suspects.chunks(RUNS_AT_ONCE) {
        let rows = RunRows::new(parts, suspects.iter().map(|&(run, _)| run)).shared_by(threads);
        // Neighbouring runs share row groups, so one thread takes several.
        let tasks: Vec<_> = suspects.chunks(suspects.len().div_ceil(threads * TASKS_PER_THREAD)).collect();
        let threads_per_run = threads.div_ceil(tasks.len());
        let found = parallel::map(threads, tasks, |task: &[(&str, Option<String>)]| {
            task.iter()
                .map(|(run, result)| of_run(&rows, run, result.clone(), threads_per_run))
                .collect::<Result<Vec<_>>>()
        })?;
        for ((run, _), failures) in suspects.iter().zip(found.into_iter().flatten()) {
            (1..).zip(failures).try_for_each(|(rank, failure)| write(&failure.row(run, rank)))?;
        }
    }
    Ok(())
}

fn of_run(rows: &RunRows<'_>, run: &str, result: Option<String>, threads: usize) -> Result<Vec<Failure>> {
    let events = rows.locations(Table::Events, run)?;
    let logs = Logs::new(rows, &events);
    let evidence = Evidence { result, steps: steps(rows, run)?, tests: failed_tests(rows, run)?, logs, threads };
    // A fault in the rules must not keep logs out of the store. The row without a message then tells of it.
    catch_unwind(AssertUnwindSafe(|| explain(&evidence))).unwrap_or_else(|_| Ok(vec![Failure::default()]))
}

impl Failure {
    fn row<'a>(&'a self, run: &'a str, rank: i64) -> FailuresRow<'a> {
        FailuresRow {
            run,
            rank,
            stage: self.stage.map(Stage::as_str),
            step: self.step.as_deref(),
            test: self.test.as_deref(),
            source: self.source.as_deref(),
            line: self.line.map(|line| line as i64),
            ts: self.ts,
            message: self.message.as_deref(),
            excerpt: self.excerpt.as_deref(),
            signature: &self.signature,
        }
    }
}

fn result_of(rows: &RunRows<'_>, run: &str) -> Result<Option<String>> {
    match rows.locations(Table::Runs, run)?.first() {
        Some(location) => Ok(rows.group(location)?.column("result")?.string(location.rows.start)),
        None => Ok(None),
    }
}

fn steps(rows: &RunRows<'_>, run: &str) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for location in rows.locations(Table::Intervals, run)?.iter().filter(|location| location.is_merged()) {
        let group = rows.group(location)?;
        let kinds = group.column("kind")?;
        for row in location.rows.clone().filter(|&row| kinds.text(row) == Some("step")) {
            let attrs = group.column("attrs")?;
            let status = attrs.get(row, "status").and_then(Status::from_word).unwrap_or_default();
            steps.push(Step {
                source: location.source.clone(),
                line: group.column("line")?.integer(row).unwrap_or(1) as u64,
                name: group.column("name")?.string(row).unwrap_or_default(),
                status,
                phase: attrs.get(row, "phase").map(str::to_owned),
                system: attrs.get(row, "system").map(str::to_owned),
                start_ts: group.column("start_ts")?.integer(row),
                end_ts: group.column("end_ts")?.integer(row),
                message: if status == Status::Failed { group.column("message")?.string(row) } else { None },
            });
        }
    }
    Ok(steps)
}

/// A test is its suite, class and name.
type TestId = [String; 3];

/// The first failed attempt of a test, and what its other attempts make of it, as in the view `test_outcomes`.
struct FirstFailure<'a, 'p> {
    location: &'a Location<'p>,
    row: usize,
    order: usize,
    is_harmless: bool,
}

fn failed_tests(rows: &RunRows<'_>, run: &str) -> Result<Vec<FailedTest>> {
    let locations = rows.locations(Table::TestResults, run)?;
    let mut failed = HashMap::<TestId, FirstFailure<'_, '_>>::default();
    let mut suites_with_failures = HashSet::new();
    each_attempt(
        rows,
        &locations,
        "failed",
        |_| true,
        |test, location, row, attrs| {
            suites_with_failures.insert(test[0].clone());
            if attrs.get(row, "overruled").is_none() {
                let order = failed.len();
                let first = failed.entry(test).or_insert(FirstFailure { location, row, order, is_harmless: false });
                first.is_harmless |= attrs.get(row, "lifecycle") == Some("informing");
            }
        },
    )?;
    if !failed.is_empty() {
        let names: foldhash::HashSet<String> = failed.keys().map(|[.., name]| name.clone()).collect();
        each_attempt(
            rows,
            &locations,
            "passed",
            |name| names.contains(name),
            |test, _, row, attrs| {
                if let Some(first) = failed.get_mut(&test) {
                    first.is_harmless |= attrs.get(row, "overruled").is_none();
                }
            },
        )?;
    }
    let mut lasting: Vec<_> = failed.into_iter().filter(|(_, first)| !first.is_harmless).collect();
    lasting.sort_by_key(|(_, first)| first.order);
    let mut tests = Vec::new();
    for ([suite, _, name], FirstFailure { location, row, .. }) in lasting {
        let group = rows.group(location)?;
        let (messages, outputs) = (group.column("failure_message")?, group.column("output")?);
        let text_bytes = if tests.len() < TESTS_READ_WHOLE { usize::MAX } else { BRIEF_BYTES };
        let start_of = |text: &str| text[..text.floor_char_boundary(text_bytes)].to_owned();
        tests.push(FailedTest {
            source: location.source.clone(),
            line: group.column("line")?.integer(row).map(|line| line as u64),
            suite,
            name: Some(name),
            ts: group.column("end_ts")?.integer(row),
            message: messages.text(row).map(start_of),
            output: outputs.text(row).map(start_of),
        });
    }
    tests.extend(broken_suites(rows, run)?.into_iter().filter(|suite| !suites_with_failures.contains(&suite.suite)));
    Ok(tests)
}

fn each_attempt<'a, 'p>(
    rows: &RunRows<'p>,
    locations: &'a [Location<'p>],
    status: &str,
    is_wanted_name: impl Fn(&str) -> bool,
    mut each: impl FnMut(TestId, &'a Location<'p>, usize, &StoredColumn),
) -> Result<()> {
    for location in locations {
        let group = rows.group(location)?;
        let statuses = group.column("status")?;
        let mut matching = location.rows.clone().filter(|&row| statuses.text(row) == Some(status)).peekable();
        if matching.peek().is_some() {
            let id = [group.column("suite")?, group.column("classname")?, group.column("name")?];
            let attrs = group.column("attrs")?;
            matching.filter(|&row| is_wanted_name(id[2].text(row).unwrap_or_default())).for_each(|row| {
                each(id.each_ref().map(|part| part.string(row).unwrap_or_default()), location, row, &attrs)
            });
        }
    }
    Ok(())
}

/// Suites with a failure that belongs to no test, such as a package that did not build.
fn broken_suites(rows: &RunRows<'_>, run: &str) -> Result<Vec<FailedTest>> {
    let mut suites = Vec::new();
    for location in rows.locations(Table::TestSuites, run)?.iter() {
        let group = rows.group(location)?;
        let statuses = group.column("status")?;
        for row in location.rows.clone().filter(|&row| statuses.text(row) == Some("failed")) {
            suites.push(FailedTest {
                source: location.source.clone(),
                suite: group.column("name")?.string(row).unwrap_or_default(),
                message: group.column("failure_message")?.string(row),
                ..FailedTest::default()
            });
        }
    }
    Ok(suites)
}
