//! Which run the report is about, and what is known of it as a whole.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use futures::try_join;
use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::outline::{Count, FollowUp, Heading, Tone};
use super::querier::Querier;
use super::text::{Elapsed, Time};
use crate::display::counted;
use crate::schema::Table;

const RUNS: &str = "FROM runs";
const WITH_FAILURES: &str = "SELECT run FROM failures WHERE rank = 1";

/// So many runs of the baseline are searched for the message of a failure.
const NEAREST_BASELINE: usize = 5;

const OUTCOMES: &str = "SELECT outcome, count(*) AS count FROM test_outcomes GROUP BY outcome";
const SOURCES: &str = "SELECT status, year_source FROM sources";
const FIRST_RECORDS: &str = "SELECT run, min(ts) AS ts FROM events GROUP BY run";

#[derive(Clone, Debug, Deserialize)]
struct Metadata {
    run: String,
    job: Option<String>,
    result: Option<String>,
    start_ts: Option<Time>,
    end_ts: Option<Time>,
    repo: Option<String>,
    pr: Option<i64>,
    payload: Option<String>,
    url: Option<String>,
    #[serde(default)]
    has_failures: bool,
}

impl Metadata {
    fn tone(&self) -> Tone {
        match self.result.as_deref() {
            Some("success") => Tone::Good,
            Some("failure" | "error") => Tone::Bad,
            Some(_) => Tone::Warning,
            None if self.has_failures => Tone::Bad,
            None => Tone::Plain,
        }
    }

    /// The default baseline of the saved query `new-patterns`.
    fn is_baseline_of(&self, run: &Self) -> bool {
        let passed =
            self.result.as_deref().map_or(run.job.is_none() && !self.has_failures, |result| result == "success");
        self.run != run.run && passed && (run.job.is_none() || self.job == run.job)
    }
}

/// What the saved query `summary` says of the run.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Summary {
    #[serde(skip_serializing)]
    pub(super) start_ts: Option<Time>,
    #[serde(skip_serializing)]
    pub(super) end_ts: Option<Time>,
    events: u64,
    pub(super) errors: u64,
    pub(super) warnings: u64,
    pub(super) tests: u64,
    failed: u64,
    flaky: u64,
}

#[derive(Debug, Deserialize)]
struct Tested {
    outcome: String,
    count: u64,
}

#[derive(Debug, Deserialize)]
struct Source {
    status: Option<String>,
    year_source: Option<String>,
}

#[derive(Debug, Deserialize)]
struct FirstRecord {
    run: String,
    ts: Option<Time>,
}

#[derive(Debug)]
pub(super) struct Run {
    pub(super) name: String,
    pub(super) summary: Summary,
    pub(super) other_runs: usize,
    /// The shortest name that `--run` takes for it.
    short_name: String,
    /// The nearest in time first.
    pub(super) baseline: Vec<String>,
    metadata: Metadata,
    sources: Vec<Source>,
    named: bool,
}

/// The run to explain, among all.
pub(super) struct Choice {
    pub(super) name: String,
    named: bool,
    runs: Vec<Metadata>,
}

impl Choice {
    pub(super) async fn make(all: &Querier<'_>, name: Option<&str>) -> Result<Self> {
        let (mut runs, failed): (Vec<Metadata>, Vec<HashMap<String, String>>) =
            try_join!(all.sql(RUNS, &[]), all.sql(WITH_FAILURES, &[]))?;
        let failed: HashSet<String> = failed.into_iter().flat_map(HashMap::into_values).collect();
        runs.iter_mut().for_each(|run| run.has_failures = failed.contains(&run.run));
        let chosen = match name {
            Some(name) => name.to_owned(),
            None => latest_failed(all, &runs).await?.context("there is no run to report on")?,
        };
        Ok(Self { name: chosen, named: name.is_some(), runs })
    }
}

impl Summary {
    async fn load(run: &Metadata, contents: &Contents<'_>) -> Result<Self> {
        let tested = contents.if_any(Table::TestResults, contents.querier.sql::<Tested>(OUTCOMES, &[]));
        let (records, tested) = try_join!(contents.records(), tested)?;
        let of_levels = |levels: &[&str]| {
            records.iter().filter(|it| levels.contains(&it.level.as_deref().unwrap_or(""))).map(|it| it.count).sum()
        };
        let of_outcome = |outcome| tested.iter().find(|it| it.outcome == outcome).map_or(0, |it| it.count);
        Ok(Self {
            start_ts: run.start_ts.or(records.iter().filter_map(|it| it.first_ts).min()),
            end_ts: run.end_ts.or(records.iter().filter_map(|it| it.last_ts).max()),
            events: records.iter().map(|it| it.count).sum(),
            errors: of_levels(&["error", "fatal"]),
            warnings: of_levels(&["warning"]),
            tests: tested.iter().map(|it| it.count).sum(),
            failed: of_outcome("failed"),
            flaky: of_outcome("flaky"),
        })
    }
}

impl Run {
    pub(super) async fn load(Choice { name, named, runs }: Choice, contents: &Contents<'_>) -> Result<Self> {
        let metadata = runs.iter().find(|run| run.run == name).context("the run is gone")?;
        let (summary, sources) = try_join!(Summary::load(metadata, contents), contents.querier.sql(SOURCES, &[]))?;
        let mut baseline: Vec<&Metadata> = runs.iter().filter(|other| other.is_baseline_of(metadata)).collect();
        let apart = |other: &Metadata| Some(other.start_ts?.millis.abs_diff(metadata.start_ts?.millis));
        baseline.sort_by_key(|other| (apart(other).unwrap_or(u64::MAX), &other.run));
        Ok(Self {
            short_name: shortest_name(metadata, &runs).to_owned(),
            name,
            sources,
            summary,
            other_runs: runs.len() - 1,
            baseline: baseline.into_iter().map(|other| other.run.clone()).collect(),
            metadata: metadata.clone(),
            named,
        })
    }

    /// Whether the run's times are those of a job, rather than of its first and last record.
    pub(super) fn has_job_times(&self) -> bool {
        self.metadata.start_ts.is_some()
    }

    /// Whether nothing says how it ended.
    pub(super) fn may_have_failed(&self) -> bool {
        self.metadata.tone() == Tone::Plain
    }

    /// A saved query on this run alone.
    pub(super) fn follow_up(&self, query: &'static str) -> FollowUp {
        self.within(FollowUp::saved(query))
    }

    pub(super) fn sql(&self, sql: &'static str) -> FollowUp {
        self.within(FollowUp::sql(sql))
    }

    pub(super) fn within(&self, follow_up: FollowUp) -> FollowUp {
        if self.other_runs > 0 { follow_up.in_run(&self.short_name) } else { follow_up }
    }

    /// A time within the run; `~` marks one that was inferred.
    pub(super) fn clock(&self, time: Time, inferred: bool) -> String {
        format!("{}{}", if inferred { "~" } else { "" }, time.beside(self.summary.start_ts))
    }

    /// What a run that this one is compared with is called.
    pub(super) fn baseline_noun(&self) -> &'static str {
        if self.metadata.result.is_some() { "passing run" } else { "baseline run" }
    }

    pub(super) fn baseline_runs(&self) -> String {
        counted(self.baseline.len() as u64, self.baseline_noun())
    }

    pub(super) fn nearest_baseline(&self) -> impl Iterator<Item = &str> {
        self.baseline.iter().take(NEAREST_BASELINE).map(String::as_str)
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

    pub(super) fn caveats(&self, has_times: bool, nothing_new: bool, is_dump: bool) -> Vec<String> {
        let files = |is_meant: fn(&Source) -> bool| self.sources.iter().filter(|it| is_meant(it)).count() as u64;
        let damaged = files(|source| matches!(source.status.as_deref(), Some("partial" | "failed")));
        let guessed_years = files(|source| source.year_source.as_deref() == Some("mtime"));
        let problems = self.summary.errors + self.summary.warnings;
        let caveats = [
            (
                self.metadata.tone() == Tone::Plain && !is_dump,
                "Nothing in these logs says that the run failed.".to_owned(),
            ),
            (self.summary.tests == 0 && !is_dump, "No tests were found in these logs.".to_owned()),
            (!has_times, "No times were found, so there is no timeline, and no telling what overlapped.".to_owned()),
            (problems == 0 && self.summary.events > 0, "No record has the level of a warning or an error.".to_owned()),
            (
                self.baseline.is_empty() && self.metadata.tone() != Tone::Good && !is_dump,
                "No baseline: add a passing run of the same job to see which errors are new.".to_owned(),
            ),
            (
                !self.baseline.is_empty() && problems > 0 && nothing_new,
                format!("Every warning and error here was also logged in the baseline, {}.", self.baseline_runs()),
            ),
            (
                guessed_years > 0,
                format!(
                    "The year is a guess from the modification time for {}; --year sets it.",
                    counted(guessed_years, "file")
                ),
            ),
            (
                damaged > 0,
                format!("{} could not be read whole; the table `sources` says why.", counted(damaged, "file")),
            ),
        ];
        caveats.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }
}

/// The shortest end of a run's name that no other run has.
fn shortest_name<'a>(run: &'a Metadata, runs: &[Metadata]) -> &'a str {
    let is_shared = |end: &str| {
        let has_it =
            |other: &Metadata| other.run.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        runs.iter().any(|other| other.run != run.run && has_it(other))
    };
    let mut ends = run.run.rmatch_indices('/').map(|(slash, _)| &run.run[slash + 1..]);
    ends.find(|end| !end.is_empty() && !is_shared(end)).unwrap_or(&run.run)
}

/// The latest run that failed, else the latest of all.
async fn latest_failed(querier: &Querier<'_>, runs: &[Metadata]) -> Result<Option<String>> {
    let any_failed = runs.iter().any(|run| run.tone() == Tone::Bad);
    let candidates = runs.iter().filter(|run| !any_failed || run.tone() == Tone::Bad);
    let mut starts: Vec<(Option<Time>, &str)> = candidates.map(|run| (run.start_ts, run.run.as_str())).collect();
    // Dating runs by their records reads every run's, so it is done only where it can matter.
    if starts.len() > 1 && starts.iter().any(|(start, _)| start.is_none()) {
        let firsts: Vec<FirstRecord> = querier.sql(FIRST_RECORDS, &[]).await?;
        let firsts: HashMap<String, Option<Time>> = firsts.into_iter().map(|first| (first.run, first.ts)).collect();
        for (start, name) in &mut starts {
            *start = start.or(firsts.get(*name).copied().flatten());
        }
    }
    Ok(starts.into_iter().max().map(|(_, name)| name.to_owned()))
}
