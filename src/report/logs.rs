//! What the run logged: its new or most frequent errors, and signs of trouble in the cluster.

use anyhow::Result;
use futures::future::try_join_all;
use serde::Deserialize;

use super::contents::Contents;
use super::outline::{Entry, FollowUp, Section, Tone};
use super::querier::Querier;
use super::run::Run;
use super::secrets;
use super::text::{Elapsed, Time};
use crate::schema::Table;

const MOST_IN_A_LIST: usize = 6;

/// A saved query, the tone of its findings, and the columns and rows of it that make a `Tally`.
const SYMPTOMS: [(&str, Tone, &str); 7] = [
    (
        "disruptions",
        Tone::Bad,
        "concat(backend, ' (' || connection || ')') AS label, outages AS count, total_s AS seconds FROM saved",
    ),
    (
        "degraded-operators",
        Tone::Bad,
        "concat(operator, CASE condition WHEN 'Available' THEN ' unavailable' ELSE ' degraded' END) AS label,
         spans AS count, total_s AS seconds FROM saved",
    ),
    (
        "crashes",
        Tone::Bad,
        "concat(kind, ' in ' || subject) AS label, count(*) AS count, NULL AS seconds FROM saved GROUP BY 1",
    ),
    (
        "container-exits",
        Tone::Warning,
        "concat(namespace || '/', container, ' code ', code) AS label, sum(exits) AS count, NULL AS seconds
         FROM saved WHERE code <> 0 GROUP BY 1",
    ),
    (
        "alerts",
        Tone::Warning,
        "alert AS label, sum(spans) AS count, sum(total_s) AS seconds FROM saved WHERE state = 'firing' GROUP BY 1",
    ),
    (
        "webhook-failures",
        Tone::Warning,
        "webhook AS label, coalesce(failed_calls, 1) AS count, NULL AS seconds FROM saved",
    ),
    (
        "slow-traces",
        Tone::Warning,
        "concat(name, ' (' || slowest_step || ')') AS label, count(*) AS count, sum(duration_s) AS seconds FROM saved GROUP BY 1",
    ),
];

/// A row of the saved query `new-patterns` or `top-errors`.
#[derive(Debug, Deserialize)]
pub(super) struct Pattern {
    pub(super) records: u64,
    pub(super) level: Option<String>,
    pub(super) pattern: Option<String>,
    first_ts: Option<Time>,
    last_ts: Option<Time>,
    ts_inferred: Option<bool>,
    example: Option<String>,
    format: Option<String>,
}

impl Pattern {
    pub(super) fn tone(&self) -> Tone {
        match self.level.as_deref() {
            Some("error" | "fatal") => Tone::Bad,
            Some("warning") => Tone::Warning,
            _ => Tone::Plain,
        }
    }

    pub(super) fn entry(&self, run: &Run) -> Entry {
        let example = self.example.as_deref().unwrap_or("(no message)");
        // A pattern may keep pieces of a credential that no longer have its shape.
        let plain = self.records > 1 && secrets::mask(example) == example;
        let clock = |ts: Option<Time>| ts.map(|ts| run.clock(ts, self.ts_inferred == Some(true)));
        Entry {
            tag: format!("{}×", self.records),
            tone: self.tone(),
            text: self.pattern.as_deref().filter(|_| plain).unwrap_or(example).to_owned(),
            remark: match (clock(self.first_ts), clock(self.last_ts)) {
                (Some(first), Some(last)) if first != last => format!("{first} to {last}"),
                (first, _) => first.unwrap_or_default(),
            },
            ..Entry::default()
        }
    }
}

/// Something that happened `count` times, for `seconds` in all.
#[derive(Debug, Deserialize)]
pub(super) struct Tally {
    label: Option<String>,
    count: u64,
    seconds: Option<f64>,
}

/// `a 2× 52s, b 3s`.
pub(super) fn list<'a>(tallies: impl ExactSizeIterator<Item = &'a Tally>) -> String {
    let more = tallies.len().saturating_sub(MOST_IN_A_LIST);
    let word = |tally: &Tally| {
        let count = (tally.count > 1).then(|| format!("{}×", tally.count));
        let parts = [tally.label.clone(), count, tally.seconds.map(|seconds| Elapsed(seconds).to_string())];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let words = tallies.take(MOST_IN_A_LIST).map(word).chain((more > 0).then(|| format!("and {more} more")));
    words.collect::<Vec<_>>().join(", ")
}

pub(super) async fn new_patterns(all: &Querier<'_>, run: &Run) -> Result<Vec<Pattern>> {
    if run.baseline.is_empty() {
        return Ok(Vec::new());
    }
    let mut patterns: Vec<Pattern> = all.saved("new-patterns", &[("run", &run.name)]).await?;
    drop_verdicts(&mut patterns);
    // Other sections tell of these already.
    patterns.sort_by_key(|pattern| pattern.format.as_deref() == Some("monitor"));
    Ok(patterns)
}

/// What a test runner says of a failed test is in the sections on tests.
fn drop_verdicts(patterns: &mut Vec<Pattern>) {
    patterns.retain(|pattern| {
        !matches!(
            pattern.format.as_deref(),
            Some("openshift_tests" | "go_test" | "ginkgo" | "pytest" | "cargo_test" | "jest")
        )
    });
}

/// The patterns that the baseline never logged, else the top errors, else the top warnings.
pub(super) async fn patterns(querier: &Querier<'_>, run: &Run, new: &[Pattern]) -> Result<Section> {
    if !new.is_empty() {
        let title = format!("Logged here, and never in {}", run.baseline_runs());
        return Ok(section(&title, new, run, run.follow_up("new-patterns")));
    }
    let top = async |warnings, records: u64| {
        let given = [("warnings", warnings)];
        let mut patterns = if records > 0 { querier.saved("top-errors", &given).await? } else { Vec::new() };
        drop_verdicts(&mut patterns);
        anyhow::Ok(patterns)
    };
    let (errors, follow_up) = (top("false", run.summary.errors).await?, run.follow_up("top-errors"));
    Ok(if errors.is_empty() {
        section("Top warnings", &top("true", run.summary.warnings).await?, run, follow_up.with("warnings", "true"))
    } else {
        section("Top errors", &errors, run, follow_up)
    })
}

fn section(title: &str, patterns: &[Pattern], run: &Run, follow_up: FollowUp) -> Section {
    Section::of("patterns", title, patterns, |pattern| pattern.entry(run), 5, follow_up).aside()
}

/// One entry for each saved query that finds trouble, with its name.
pub(super) struct Symptoms(Vec<(&'static str, Entry)>);

impl Symptoms {
    pub(super) async fn load(contents: &Contents<'_>) -> Result<Symptoms> {
        let finding = SYMPTOMS.map(async |(query, tone, select)| {
            let tallies = tallies(contents, query, select).await?;
            let entry = Entry { tag: query.to_owned(), tone, text: list(tallies.iter()), ..Entry::default() };
            anyhow::Ok((!tallies.is_empty()).then_some((query, entry)))
        });
        Ok(Symptoms(try_join_all(finding).await?.into_iter().flatten().collect()))
    }

    pub(super) fn section(self, run: &Run) -> Section {
        let (queries, entries): (Vec<&'static str>, Vec<Entry>) = self.0.into_iter().unzip();
        Section {
            name: "symptoms",
            title: "Over the whole run, by saved query".to_owned(),
            total: entries.len(),
            on_screen: entries.len(),
            entries,
            aside: true,
            follow_up: run.follow_up(queries.first().copied().unwrap_or_default()),
        }
    }
}

async fn tallies(contents: &Contents<'_>, query: &str, select: &str) -> Result<Vec<Tally>> {
    let has_containers = contents.may_have(Table::Containers);
    let may_find = match query {
        "disruptions" => contents.has_intervals("disruption").await?,
        "degraded-operators" => contents.has_intervals("operator").await?,
        "alerts" => contents.has_intervals("alert").await?,
        "slow-traces" => contents.has_intervals("trace").await?,
        "container-exits" => has_containers || contents.records().await?.iter().any(|it| it.with_reason > 0),
        _ => true,
    };
    let select = format!("SELECT {select} ORDER BY 3 DESC NULLS FIRST, 2 DESC, 1");
    match query {
        _ if !may_find => Ok(Vec::new()),
        "crashes" | "container-exits" if !has_containers => contents.querier.over_logged(query, &select).await,
        "slow-traces" => contents.querier.over(query, &[("streams", "false")], &select).await,
        _ => contents.querier.over(query, &[], &select).await,
    }
}
