//! Failed steps and tests, their record in other runs, and what overlapped them.

use std::collections::HashMap;

use anyhow::Result;
use futures::future::try_join_all;
use serde::Deserialize;

use super::contents::Contents;
use super::during::{self, Attempt};
use super::logs::Pattern;
use super::outline::{Entry, FollowUp, Section, Tone};
use super::querier::Querier;
use super::reason::Findings;
use super::run::Run;
use super::text::{Elapsed, Time};
use crate::display::counted;
use crate::schema::Table;

/// Each costs a pass over the run's records.
const MOST_EXPLAINED: usize = 5;

/// The first failed attempt of each failure, those that fail the job first.
const FAILURES: &str = "
    SELECT s.*, t.attempt, t.start_ts, t.end_ts, coalesce(t.ts_inferred, false) AS ts_inferred
    FROM saved s
    LEFT JOIN test_results t ON t.suite = s.suite AND t.classname = s.classname AND t.name = s.name AND t.status = 'failed'
    QUALIFY row_number() OVER (PARTITION BY s.outcome, s.suite, s.classname, s.name, s.failure_message ORDER BY t.attempt) = 1
    ORDER BY s.lifecycle IS NOT DISTINCT FROM 'informing', s.outcome, s.failure_message IS NULL, t.start_ts,
             s.suite, s.classname, s.name";

const UNFINISHED: &str = "
    SELECT name, min(start_ts) AS start_ts, bool_or(ts_inferred) AS ts_inferred
    FROM test_outcomes JOIN test_results USING (run, suite, classname, name)
    WHERE outcome = 'incomplete'
    GROUP BY suite, classname, name
    ORDER BY 2, 1";

#[derive(Debug, Deserialize)]
pub(super) struct FailedStep {
    #[serde(rename = "step")]
    pub(super) name: Option<String>,
    phase: Option<String>,
    start_ts: Option<Time>,
    end_ts: Option<Time>,
    ts_inferred: bool,
    duration_s: Option<f64>,
}

#[derive(Debug, PartialEq, Eq, Hash, Deserialize)]
struct TestId {
    suite: String,
    classname: String,
    name: String,
}

#[derive(Debug, Deserialize)]
struct Failure {
    #[serde(flatten)]
    id: TestId,
    outcome: String,
    failure_message: Option<String>,
    failure_location: Option<String>,
    lifecycle: Option<String>,
    attempt: Option<u32>,
    start_ts: Option<Time>,
    end_ts: Option<Time>,
    ts_inferred: bool,
    duration_s: Option<f64>,
}

#[derive(Debug, Deserialize)]
struct Record {
    #[serde(flatten)]
    id: TestId,
    runs: u64,
    flaked: u64,
    failed: u64,
}

#[derive(Debug, Deserialize)]
struct Unfinished {
    name: String,
    start_ts: Option<Time>,
    ts_inferred: bool,
}

/// Runs, flakes and failures of every test that ever failed, this run included.
pub(super) struct History(HashMap<TestId, (u64, u64, u64)>);

impl History {
    pub(super) async fn load(all: &Querier<'_>, run: &Run) -> Result<Self> {
        let records: Vec<Record> = match run.other_runs {
            0 => Vec::new(),
            _ => all.over("test-history", &[], "SELECT * FROM saved WHERE passed < runs").await?,
        };
        Ok(Self(records.into_iter().map(|record| (record.id, (record.runs, record.flaked, record.failed))).collect()))
    }

    fn elsewhere(&self, failure: &Failure) -> Option<String> {
        let &(runs, flaked, failed) = self.0.get(&failure.id)?;
        let flaky = failure.outcome == "flaky";
        let others = counted(runs.saturating_sub(1), "other run");
        Some(match (failed.saturating_sub(u64::from(!flaky)), flaked.saturating_sub(u64::from(flaky))) {
            _ if runs <= 1 => "ran in no other run".to_owned(),
            (failed, 0) => format!("failed in {failed} of {others}"),
            (0, flaked) => format!("flaked in {flaked} of {others}"),
            (failed, flaked) => format!("failed in {failed} and flaked in {flaked} of {others}"),
        })
    }
}

impl FailedStep {
    pub(super) fn entry(&self, run: &Run) -> Entry {
        Entry {
            tag: "failed".to_owned(),
            tone: Tone::Bad,
            text: self.name.clone().unwrap_or_else(|| "(a step with no name)".to_owned()),
            remark: remark([
                self.phase.as_ref().map(|phase| format!("phase {phase}")),
                period(run, self.start_ts, self.ts_inferred, self.duration_s),
            ]),
            span: self.start_ts.zip(self.end_ts),
            ..Entry::default()
        }
    }
}

pub(super) async fn failed_steps(contents: &Contents<'_>) -> Result<Vec<FailedStep>> {
    if contents.has_intervals("step").await? {
        contents.querier.saved("failed-steps", &[]).await
    } else {
        Ok(Vec::new())
    }
}

/// The failed steps that no finding names.
pub(super) fn other_steps(run: &Run, steps: &[FailedStep], findings: &Findings) -> Section {
    let others: Vec<&FailedStep> = steps.iter().filter(|step| !findings.has_step(step.name.as_deref())).collect();
    let title = if findings.shown.is_empty() { "Failed steps" } else { "Other failed steps" };
    Section::of("failed_steps", title, &others, |step| step.entry(run), 3, run.follow_up("failed-steps"))
}

/// The tests with a failed attempt, as entries. The findings take theirs, and the rest make sections.
pub(super) struct FailedTests {
    failed: Vec<Option<Entry>>,
    by_name: HashMap<String, usize>,
    informing: Vec<Entry>,
    flaky: Vec<Entry>,
}

impl FailedTests {
    pub(super) async fn load(
        contents: &Contents<'_>,
        run: &Run,
        history: &History,
        findings: &Findings,
        new: &[Pattern],
    ) -> Result<FailedTests> {
        let querier = &contents.querier;
        let has_tests = contents.may_have(Table::TestResults) || contents.may_have(Table::TestSuites);
        let mut failures: Vec<Failure> =
            if has_tests { querier.over("failed-tests", &[], FAILURES).await? } else { Vec::new() };
        let ranked = findings.shown.iter().enumerate().rev();
        let ranks: HashMap<_, _> = ranked.filter_map(|(rank, it)| Some((it.failure.test.as_deref()?, rank))).collect();
        failures.sort_by_key(|failure| ranks.get(failure.id.name.as_str()).copied().unwrap_or(usize::MAX));
        let mut tests = FailedTests { failed: vec![], by_name: HashMap::new(), informing: vec![], flaky: vec![] };
        let mut explaining = Vec::new();
        for failure in &failures {
            let entry = failure.entry(run, history);
            if failure.outcome == "flaky" {
                tests.flaky.push(entry);
            } else if failure.lifecycle.as_deref() == Some("informing") {
                tests.informing.push(entry);
            } else if failure.outcome != "broken" || findings.shown.is_empty() {
                if let Some(start) = failure.start_ts.filter(|_| tests.failed.len() < MOST_EXPLAINED) {
                    let attempt = Attempt {
                        name: &failure.id.name,
                        number: failure.attempt.unwrap_or(1),
                        start,
                        end: failure.end_ts,
                    };
                    let at = tests.failed.len();
                    explaining.push(async move { anyhow::Ok((at, during::test(querier, run, &attempt, new).await?)) });
                }
                tests.by_name.entry(failure.id.name.clone()).or_insert(tests.failed.len());
                tests.failed.push(Some(entry));
            }
        }
        for (at, during) in try_join_all(explaining).await? {
            if let Some(entry) = &mut tests.failed[at] {
                entry.during = during;
            }
        }
        Ok(tests)
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Entry> {
        self.failed[*self.by_name.get(name)?].take()
    }

    pub(super) fn sections(self, run: &Run, findings: &Findings) -> [Section; 3] {
        // Where the findings leave some out, they have said so for these too.
        let is_cut = findings.total > findings.shown.len();
        let failed = if is_cut { Vec::new() } else { self.failed.into_iter().flatten().collect() };
        let (title, on_screen) =
            if findings.shown.is_empty() { ("Failed tests", 4) } else { ("Other failed tests", 2) };
        let all = || run.follow_up("failed-tests");
        let flakes = FollowUp::saved(if run.other_runs > 0 { "flaky-tests" } else { "failed-tests" });
        [
            Section::with("failed_tests", title, failed, on_screen, all()),
            Section::with(
                "informing_tests",
                "Informing tests: failed, but do not fail the job",
                self.informing,
                2,
                all(),
            ),
            Section::with("flaky_tests", "Flaky tests: failed, but also passed", self.flaky, 2, flakes),
        ]
    }
}

impl Failure {
    fn entry(&self, run: &Run, history: &History) -> Entry {
        let informing = self.lifecycle.as_deref() == Some("informing");
        Entry {
            tag: self.outcome.clone(),
            tone: if self.outcome == "flaky" || informing { Tone::Warning } else { Tone::Bad },
            text: self.id.name.clone(),
            quote: self.failure_message.clone(),
            remark: remark([
                period(run, self.start_ts, self.ts_inferred, self.duration_s),
                history.elsewhere(self),
                self.failure_location.as_deref().map(|place| place.rsplit('/').next().unwrap_or(place).to_owned()),
            ]),
            span: self.start_ts.zip(self.end_ts),
            follow_up: self
                .start_ts
                .map(|_| run.follow_up("during-test").with("test", distinctive_part(&self.id.name))),
            ..Entry::default()
        }
    }
}

/// Tests that began and reached no verdict, as when a job is killed for taking too long.
pub(super) async fn unfinished(contents: &Contents<'_>, run: &Run) -> Result<Section> {
    let tests: Vec<Unfinished> = contents.if_any(Table::TestResults, contents.querier.sql(UNFINISHED, &[])).await?;
    let entry = |test: &Unfinished| Entry {
        tag: "incomplete".to_owned(),
        tone: Tone::Warning,
        text: test.name.clone(),
        remark: remark([period(run, test.start_ts, test.ts_inferred, None)]),
        ..Entry::default()
    };
    let follow_up = run.sql("FROM test_results WHERE status = 'incomplete'");
    Ok(Section::of("unfinished_tests", "Tests that started and reached no verdict", &tests, entry, 3, follow_up))
}

fn period(run: &Run, start: Option<Time>, inferred: bool, seconds: Option<f64>) -> Option<String> {
    let doubt = if inferred { " (inferred)" } else { "" };
    match (start.map(|start| run.clock(start, inferred)), seconds.map(Elapsed)) {
        (Some(start), Some(elapsed)) => Some(format!("{start}{doubt} for {elapsed}")),
        (Some(start), None) => Some(format!("from {start}{doubt}")),
        (None, elapsed) => elapsed.filter(|it| it.0 > 0.0).map(|elapsed| format!("took {elapsed}")),
    }
}

pub(super) fn remark<const N: usize>(parts: [Option<String>; N]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Enough of a test's name to find it by: its prose without the `[tags]`, where that is long enough to tell it apart.
fn distinctive_part(name: &str) -> &str {
    let prose =
        name.split(']').flat_map(|piece| piece.split('[').next()).flat_map(|piece| piece.split(char::is_control));
    prose.map(str::trim).max_by_key(|piece| piece.len()).filter(|piece| piece.len() >= 20).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hint_names_a_test_by_its_prose() {
        for (name, expected) in [
            (
                "[sig-apps] a deployment rolls out in order [Suite:a/very/long/name/indeed]",
                "a deployment rolls out in order",
            ),
            ("[sig-apps] works [Serial]", "[sig-apps] works [Serial]"),
            ("TestDrain/one_node_at_a_time", "TestDrain/one_node_at_a_time"),
        ] {
            assert_eq!(super::distinctive_part(name), expected);
        }
    }
}
