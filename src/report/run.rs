//! Which run the report is about, and what is known of it as a whole.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::outline::{Count, FollowUp, Heading, Tone};
use super::querier::Querier;
use super::text::{Elapsed, Time};
use crate::display::counted;

const RUNS: &str = "
    SELECT r.*, f.run IS NOT NULL AS has_failed_tests
    FROM runs r
    LEFT JOIN (SELECT DISTINCT run FROM test_outcomes
               WHERE outcome = 'failed' AND run IN (SELECT run FROM runs WHERE result IS NULL)) f ON f.run = r.run";

const DOUBTS: &str = "
    SELECT count(*) FILTER (WHERE status IN ('partial', 'failed')) AS damaged,
           count(*) FILTER (WHERE year_source = 'mtime') AS guessed_years
    FROM sources";

#[derive(Clone, Debug, Deserialize)]
struct Metadata {
    run: String,
    job: Option<String>,
    result: Option<String>,
    start_ts: Option<Time>,
    repo: Option<String>,
    pr: Option<i64>,
    payload: Option<String>,
    url: Option<String>,
    has_failed_tests: bool,
}

impl Metadata {
    fn tone(&self) -> Tone {
        match self.result.as_deref() {
            Some("success") => Tone::Good,
            Some("failure" | "error") => Tone::Bad,
            Some(_) => Tone::Warning,
            None if self.has_failed_tests => Tone::Bad,
            None => Tone::Plain,
        }
    }

    /// The default baseline of the saved query `new-patterns`.
    fn is_baseline_of(&self, run: &Self) -> bool {
        let passed = self.result.as_deref().map_or(run.job.is_none(), |result| result == "success");
        self.run != run.run && passed && (run.job.is_none() || self.job == run.job)
    }
}

/// A row of the saved query `summary`.
#[derive(Debug, Deserialize)]
pub(super) struct Summary {
    run: String,
    pub(super) start_ts: Option<Time>,
    pub(super) end_ts: Option<Time>,
    events: u64,
    pub(super) errors: u64,
    warnings: u64,
    pub(super) tests: u64,
    failed: u64,
    flaky: u64,
}

#[derive(Debug, Deserialize)]
struct Doubts {
    damaged: u64,
    guessed_years: u64,
}

#[derive(Debug)]
pub(super) struct Run {
    pub(super) name: String,
    pub(super) summary: Summary,
    pub(super) other_runs: usize,
    pub(super) baseline_runs: usize,
    metadata: Metadata,
    named: bool,
}

impl Run {
    pub(super) async fn choose(querier: &Querier<'_>, name: Option<&str>) -> Result<Self> {
        let runs: Vec<Metadata> = querier.sql(RUNS, &[]).await?;
        let chosen = match name {
            Some(name) => name.to_owned(),
            None => latest_failed(querier, &runs).await?.context("there is no run to report on")?,
        };
        querier.see(Some(&chosen))?;
        let summary: Summary = querier.saved("summary", &[]).await?.pop().context("the run is gone")?;
        querier.see(None)?;
        let metadata = runs.iter().find(|run| run.run == summary.run).context("the run is gone")?;
        Ok(Self {
            name: summary.run.clone(),
            summary,
            other_runs: runs.len() - 1,
            baseline_runs: runs.iter().filter(|other| other.is_baseline_of(metadata)).count(),
            metadata: metadata.clone(),
            named: name.is_some(),
        })
    }

    /// Whether the run's times are those of a job, rather than of its first and last record.
    pub(super) fn has_job_times(&self) -> bool {
        self.metadata.start_ts.is_some()
    }

    /// Whether it may have failed, and no failed test says why.
    pub(super) fn lacks_an_explanation(&self) -> bool {
        let Summary { tests, failed, errors, .. } = self.summary;
        failed == 0 && self.metadata.tone() != Tone::Good && (self.metadata.result.is_some() || tests + errors == 0)
    }

    /// A saved query on this run alone.
    pub(super) fn follow_up(&self, query: &'static str) -> FollowUp {
        self.within(FollowUp::saved(query))
    }

    pub(super) fn within(&self, follow_up: FollowUp) -> FollowUp {
        if self.other_runs > 0 { follow_up.in_run(&self.name) } else { follow_up }
    }

    /// A time within the run; `~` marks one that was inferred.
    pub(super) fn clock(&self, time: Time, inferred: bool) -> String {
        format!("{}{}", if inferred { "~" } else { "" }, time.beside(self.summary.start_ts))
    }

    /// What the runs that this one is compared with are called.
    pub(super) fn baseline(&self) -> String {
        counted(self.baseline_runs as u64, if self.metadata.job.is_some() { "passing run" } else { "other run" })
    }

    pub(super) fn heading(&self) -> Heading {
        let (metadata, summary) = (&self.metadata, &self.summary);
        let period = summary.start_ts.map(|start| match summary.end_ts.filter(|end| *end > start) {
            Some(end) => {
                let elapsed = Elapsed((end.millis - start.millis) as f64 / 1000.0);
                format!("{} to {} UTC ({elapsed})", start.beside(None), end.beside(Some(start)))
            }
            None => format!("{} UTC", start.beside(None)),
        });
        let change = metadata.pr.map(|pr| format!("{}#{pr}", metadata.repo.as_deref().unwrap_or("pull request ")));
        let mut counts = Vec::new();
        if summary.tests > 0 {
            let noun = if summary.tests == 1 { "test" } else { "tests" };
            counts.push(Count { number: summary.tests, noun, tone: Tone::Plain });
            counts.push(Count { number: summary.failed, noun: "failed", tone: Tone::Bad });
            counts.push(Count { number: summary.flaky, noun: "flaky", tone: Tone::Warning });
        }
        for (count, one, many, tone) in [
            (summary.events, "record", "records", Tone::Plain),
            (summary.errors, "error", "errors", Tone::Bad),
            (summary.warnings, "warning", "warnings", Tone::Warning),
        ] {
            counts.push(Count { number: count, noun: if count == 1 { one } else { many }, tone });
        }
        let runs = self.other_runs + 1;
        let choice = match metadata.tone() {
            Tone::Bad => format!("This is the latest failed run of {runs}; --run picks another."),
            _ => format!("None of the {runs} runs is known to have failed. This is the latest; --run picks another."),
        };
        Heading {
            run: self.name.clone(),
            result: metadata.result.clone(),
            tone: metadata.tone(),
            facts: [period, change, metadata.payload.clone()].into_iter().flatten().collect(),
            url: metadata.url.clone(),
            counts,
            choice: (!self.named && runs > 1).then_some(choice),
        }
    }

    pub(super) async fn caveats(
        &self,
        querier: &Querier<'_>,
        has_times: bool,
        nothing_new: bool,
    ) -> Result<Vec<String>> {
        let doubts: Doubts = querier.sql(DOUBTS, &[]).await?.pop().context("the run is gone")?;
        let problems = self.summary.errors + self.summary.warnings;
        let caveats = [
            (self.summary.tests == 0, "No tests were found in these logs.".to_owned()),
            (!has_times, "No times were found, so there is no timeline, and no telling what overlapped.".to_owned()),
            (problems == 0 && self.summary.events > 0, "No record has the level of a warning or an error.".to_owned()),
            (
                self.baseline_runs == 0 && self.metadata.tone() != Tone::Good,
                "No baseline: add a passing run of the same job to see which errors are new.".to_owned(),
            ),
            (
                self.baseline_runs > 0 && problems > 0 && nothing_new,
                format!("Every warning and error here was also logged in the baseline, {}.", self.baseline()),
            ),
            (
                doubts.guessed_years > 0,
                format!(
                    "The year is a guess from the modification time for {}; --year sets it.",
                    counted(doubts.guessed_years, "file")
                ),
            ),
            (
                doubts.damaged > 0,
                format!("{} could not be read whole; the table `sources` says why.", counted(doubts.damaged, "file")),
            ),
        ];
        Ok(caveats.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect())
    }
}

/// The latest run that failed, else the latest of all.
async fn latest_failed(querier: &Querier<'_>, runs: &[Metadata]) -> Result<Option<String>> {
    let any_failed = runs.iter().any(|run| run.tone() == Tone::Bad);
    let candidates = runs.iter().filter(|run| !any_failed || run.tone() == Tone::Bad);
    let mut starts: Vec<(Option<Time>, &str)> = candidates.map(|run| (run.start_ts, run.run.as_str())).collect();
    // Dating runs by their records reads every run's, so it is done only where it can matter.
    if starts.len() > 1 && starts.iter().any(|(start, _)| start.is_none()) {
        let summaries: Vec<Summary> = querier.saved("summary", &[]).await?;
        for (start, name) in &mut starts {
            *start = summaries.iter().find(|summary| summary.run == *name).and_then(|summary| summary.start_ts);
        }
    }
    Ok(starts.into_iter().max().map(|(_, name)| name.to_owned()))
}
