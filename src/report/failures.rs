//! Failed steps and tests, their record in other runs, and what overlapped them.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;

use super::ask::Asker;
use super::logs::{self, Pattern, Tally};
use super::outline::{Entry, Section, Tone};
use super::run::Run;
use super::text::{Lasting, Time, counted};

const MOST_TESTS: usize = 200;
/// Each costs a pass over the run's records.
const MOST_EXPLAINED: usize = 10;
const MOST_PATTERNS_DURING: usize = 4;

/// The first failed attempt of each failure, those that fail the job first.
const FAILURES: &str = "
    SELECT s.*, t.attempt, t.start_ts, t.end_ts, coalesce(t.ts_inferred, false) AS ts_inferred
    FROM saved s
    LEFT JOIN test_results t ON t.suite = s.suite AND t.classname = s.classname AND t.name = s.name AND t.status = 'failed'
    QUALIFY row_number() OVER (PARTITION BY s.outcome, s.suite, s.classname, s.name, s.failure_message ORDER BY t.attempt) = 1
    ORDER BY s.lifecycle IS NOT DISTINCT FROM 'informing', s.outcome, s.failure_message IS NULL, t.start_ts,
             s.suite, s.classname, s.name";

const SPANS_DURING: &str = "
    SELECT kind, bool_or(level IN ('error', 'fatal')) IS TRUE AS bad, bool_or(level = 'warning') IS TRUE AS warning,
           concat_ws(' ', name, coalesce(state, reason)) AS label, count(*) AS count, sum(duration_s) AS seconds
    FROM saved
    WHERE test = $test AND attempt = {attempt}
      AND (kind IN ('disruption', 'operator', 'node', 'alert', 'trace')
           OR kind IN ('pod', 'monitor') AND level IN ('warning', 'error', 'fatal'))
    GROUP BY kind, 4
    ORDER BY bad DESC, warning DESC, seconds DESC NULLS FIRST, label";

const PATTERNS_DURING: &str = "
    SELECT count(*) AS records, level, log_pattern(message) AS pattern, min(message) AS example
    FROM saved
    WHERE test = $test AND attempt = {attempt} AND kind = 'event'
    GROUP BY 2, 3
    ORDER BY level = 'warning', records DESC, pattern, level";

#[derive(Debug, Deserialize)]
struct Step {
    step: Option<String>,
    phase: Option<String>,
    start_ts: Option<Time>,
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
struct Overlap {
    kind: String,
    bad: bool,
    warning: bool,
    #[serde(flatten)]
    tally: Tally,
}

/// Runs, flakes and failures of every test that ever failed, this run included.
pub(super) struct History(HashMap<TestId, (u64, u64, u64)>);

impl History {
    /// Needs every run in sight.
    pub(super) async fn load(ask: &Asker<'_>, run: &Run) -> Result<Self> {
        let records: Vec<Record> = match run.other_runs {
            0 => Vec::new(),
            _ => ask.over("test-history", &[], "SELECT * FROM saved WHERE passed < runs").await?,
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

pub(super) async fn steps(ask: &Asker<'_>, run: &Run) -> Result<Section> {
    let steps: Vec<Step> = ask.saved("failed-steps", &[]).await?;
    let entry = |step: &Step| Entry {
        tag: "failed".to_owned(),
        tone: Tone::Bad,
        text: step.step.clone().unwrap_or_else(|| "(a step with no name)".to_owned()),
        remark: remark([
            step.phase.as_ref().map(|phase| format!("phase {phase}")),
            period(run, step.start_ts, false, step.duration_s),
        ]),
        ..Entry::default()
    };
    Ok(Section {
        title: if steps.len() == 1 { "Failed step" } else { "Failed steps" }.to_owned(),
        entries: steps.iter().take(MOST_TESTS).map(entry).collect(),
        total: steps.len(),
        on_screen: 3,
        aside: false,
        dig: run.dig("failed-steps"),
    })
}

/// The failed tests, and the flaky ones.
pub(super) async fn tests(ask: &Asker<'_>, run: &Run, history: &History, new: &[Pattern]) -> Result<[Section; 2]> {
    let failures: Vec<Failure> = ask.over("failed-tests", &[], FAILURES).await?;
    let (flaky, failed): (Vec<_>, Vec<_>) = failures.iter().partition(|failure| failure.outcome == "flaky");
    let section = |title: &str, failures: &[&Failure], on_screen, query| Section {
        title: title.to_owned(),
        entries: failures.iter().take(MOST_TESTS).map(|failure| failure.entry(run, history)).collect(),
        total: failures.len(),
        on_screen,
        aside: false,
        dig: run.dig(query),
    };
    let mut first = section("Failed tests", &failed, 4, "failed-tests");
    let timed = first.entries.iter_mut().zip(&failed).filter(|(_, failure)| failure.start_ts.is_some());
    for (entry, failure) in timed.take(MOST_EXPLAINED) {
        entry.during = failure.during(ask, run, new).await?;
    }
    let mut second = section("Flaky tests: failed, but also passed", &flaky, 2, "failed-tests");
    if run.other_runs > 0 {
        second.dig = super::outline::Dig::new("flaky-tests");
    }
    Ok([first, second])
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
                informing.then(|| "informing only".to_owned()),
                period(run, self.start_ts, self.ts_inferred, self.duration_s),
                history.elsewhere(self),
                self.failure_location.as_deref().map(|place| place.rsplit('/').next().unwrap_or(place).to_owned()),
                self.ts_inferred.then(|| "~ marks an inferred time".to_owned()),
            ]),
            during: Vec::new(),
            span: self.start_ts.zip(self.end_ts),
            dig: self.start_ts.map(|_| run.dig("during-test").with("test", telling_part(&self.id.name))),
        }
    }

    async fn during(&self, ask: &Asker<'_>, run: &Run, new: &[Pattern]) -> Result<Vec<Entry>> {
        let given = [("test", self.id.name.as_str()), ("status", "failed")];
        let of_attempt = |select: &str| select.replace("{attempt}", &self.attempt.unwrap_or(1).to_string());
        let overlaps: Vec<Overlap> = ask.over("during-test", &given, &of_attempt(SPANS_DURING)).await?;
        let mut entries = Vec::new();
        for kind in ["disruption", "operator", "node", "alert", "pod", "monitor", "trace"] {
            let of_kind: Vec<&Overlap> = overlaps.iter().filter(|overlap| overlap.kind == kind).collect();
            let tone = match of_kind.first() {
                None => continue,
                Some(worst) if worst.bad => Tone::Bad,
                Some(worst) if worst.warning => Tone::Warning,
                Some(_) => Tone::Plain,
            };
            let text = logs::list(of_kind.iter().map(|overlap| &overlap.tally));
            entries.push(Entry { tag: kind.to_owned(), tone, text, ..Entry::default() });
        }

        let mut patterns: Vec<Pattern> = ask.over("during-test", &given, &of_attempt(PATTERNS_DURING)).await?;
        let is_new = |pattern: &Pattern| new.iter().any(|other| other.pattern == pattern.pattern);
        patterns.sort_by_cached_key(|pattern| !is_new(pattern));
        for pattern in patterns.iter().take(MOST_PATTERNS_DURING) {
            let entry = pattern.entry(run);
            let level = pattern.level.as_deref().unwrap_or_default();
            let tag = if is_new(pattern) { format!("new {level}") } else { level.to_owned() };
            entries.push(Entry { text: format!("{} {}", entry.tag, entry.text), tag, ..entry });
        }
        if entries.is_empty() {
            let text = "no warning, error or change in the cluster was logged".to_owned();
            entries.push(Entry { tag: "nothing".to_owned(), text, ..Entry::default() });
        }
        Ok(entries)
    }
}

fn period(run: &Run, start: Option<Time>, inferred: bool, seconds: Option<f64>) -> Option<String> {
    match (start.map(|start| run.clock(start, inferred)), seconds.map(Lasting)) {
        (Some(start), Some(lasting)) => Some(format!("{start} for {lasting}")),
        (Some(start), None) => Some(format!("from {start}")),
        (None, lasting) => lasting.map(|lasting| format!("took {lasting}, time unknown")),
    }
}

fn remark<const N: usize>(parts: [Option<String>; N]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Enough of a test's name to find it by: its prose without the `[tags]`, where that is long enough to tell it apart.
fn telling_part(name: &str) -> &str {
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
            assert_eq!(super::telling_part(name), expected);
        }
    }
}
