//! The run's intervals in lanes, and its errors counted over time.

use std::collections::HashMap;

use anyhow::Result;
use futures::try_join;
use serde::Deserialize;
use serde_json::{Value, json};

use super::budget::fair_share;
use super::contents::{Contents, Intervals};
use super::outline::{FollowUp, Tone};
use super::run::Run;
use super::text::{Time, safe, shorten};
use crate::display::counted;
use crate::schema::Table;

/// Titles, each with the kinds of interval that it shows. The last takes any other kind.
pub(super) const LANES: [(&str, &[&str]); 10] = [
    ("Steps", &["step"]),
    ("Tests", &["test"]),
    ("Operators", &["operator"]),
    ("Disruptions", &["disruption"]),
    ("Nodes", &["node"]),
    ("Alerts", &["alert"]),
    ("Traces", &["trace"]),
    ("Syncs", &["sync", "cache_sync"]),
    ("Pods", &["pod"]),
    ("Other", &[]),
];

const MOST_SPANS: usize = 100_000;
/// The characters of all names and messages together, which keeps a page small enough to attach.
const TEXT_BUDGET: usize = 8_000_000;
/// No text is cut shorter than this, so that names and places stay whole.
const SHORTEST_CUT: usize = 300;
const MOST_BINS: i64 = 20_000;

/// Where there are too many, the worst are kept.
const SPANS: &str = "
    SELECT kind, name, start_ts, end_ts, ts_inferred, message, source, line,
           coalesce(attrs['condition'] || '=' || attrs['status'], attrs['alertstate'], attrs['connection'],
                    attrs['status'], attrs['phase'], reason) AS state,
           CASE WHEN kind IN ('test', 'step') THEN
                    CASE WHEN attrs['status'] = 'failed' THEN 'bad'
                         WHEN attrs['status'] IN ('passed', 'succeeded') THEN 'good'
                         WHEN attrs['status'] = 'skipped' THEN 'plain'
                         ELSE 'warning' END
                WHEN kind = 'operator' AND attrs['condition'] = 'Progressing' THEN 'plain'
                WHEN kind = 'disruption' OR level IN ('error', 'fatal') THEN 'bad'
                WHEN level = 'warning' THEN 'warning'
                ELSE 'plain' END AS tone
    FROM intervals
    WHERE start_ts IS NOT NULL AND kind <> 'trace_step'
    ORDER BY tone <> 'bad', tone <> 'warning', kind IN ('pod', 'monitor', 'sync'), start_ts, source, byte_offset, name
    LIMIT {most}";

const UNTIMED_TESTS: &str = "SELECT count(*) AS count FROM test_results WHERE start_ts IS NULL AND status <> 'skipped'";

const BINS: &str = "
    SELECT CAST(ts AS BIGINT) // 1000 // {width} * {width} AS start,
           count(*) FILTER (WHERE level <> 'warning') AS errors,
           count(*) FILTER (WHERE level = 'warning') AS warnings
    FROM events
    WHERE level IN ('warning', 'error', 'fatal')
    GROUP BY 1
    ORDER BY 1";

const FLAKY: &str = "SELECT name FROM test_outcomes GROUP BY name HAVING bool_and(outcome = 'flaky')";

#[derive(Debug, Deserialize)]
pub(super) struct Span {
    kind: String,
    name: Option<String>,
    state: Option<String>,
    pub(super) start_ts: Time,
    pub(super) end_ts: Option<Time>,
    ts_inferred: bool,
    pub(super) tone: Tone,
    message: Option<String>,
    source: String,
    line: i64,
}

impl Span {
    pub(super) fn lane(&self) -> usize {
        LANES.iter().position(|(_, kinds)| kinds.contains(&self.kind.as_str())).unwrap_or(LANES.len() - 1)
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Bin {
    /// Milliseconds since 1970; missing for the records that have no time.
    pub(super) start: Option<i64>,
    pub(super) errors: u64,
    warnings: u64,
}

#[derive(Debug, Deserialize)]
struct Counted {
    count: usize,
}

#[derive(Debug, Deserialize)]
struct Named {
    name: String,
}

#[derive(Debug)]
pub(super) struct Timeline {
    /// What is shown at first: the job's own time, where it has one.
    pub(super) view_start: Time,
    pub(super) view_end: Time,
    pub(super) spans: Vec<Span>,
    pub(super) bins: Vec<Bin>,
    pub(super) bin_ms: i64,
    /// What is not drawn.
    pub(super) omissions: Vec<String>,
    pub(super) follow_up: FollowUp,
}

impl Timeline {
    pub(super) async fn load(contents: &Contents<'_>, run: &Run) -> Result<Option<Self>> {
        let (querier, spans) = (&contents.querier, SPANS.replace("{most}", &MOST_SPANS.to_string()));
        let (mut spans, flaky, untimed_tests) = try_join!(
            contents.if_any(Table::Intervals, querier.sql::<Span>(&spans, &[])),
            contents.if_any(Table::TestResults, querier.sql::<Named>(FLAKY, &[])),
            contents.if_any(Table::TestResults, querier.sql::<Counted>(UNTIMED_TESTS, &[])),
        )?;
        let Some((view_start, view_end)) = first_view(run, &spans) else { return Ok(None) };
        for span in spans.iter_mut().filter(|span| span.kind == "test" && span.tone == Tone::Bad) {
            if flaky.iter().any(|test| Some(&test.name) == span.name.as_ref()) {
                (span.tone, span.state) = (Tone::Warning, Some("failed, but flaky".to_owned()));
            }
        }
        spans.sort_by_key(|span| span.start_ts);

        let view_ms = view_end.millis - view_start.millis;
        let bin_ms = 10_i64.pow((view_ms / MOST_BINS).checked_ilog10().map_or(0, |power| power + 1));
        let bins: Vec<Bin> = match run.summary.errors + run.summary.warnings {
            0 => Vec::new(),
            _ => querier.sql(&BINS.replace("{width}", &bin_ms.to_string()), &[]).await?,
        };
        let (trace_steps, drawn): (Vec<&Intervals>, Vec<_>) =
            contents.intervals().await?.iter().partition(|it| it.kind == "trace_step");
        let drawable: usize = drawn.iter().map(|it| it.timed).sum();
        let untimed_problems = bins.iter().filter(|bin| bin.start.is_none()).map(|bin| bin.errors + bin.warnings);
        let omissions = [
            (drawable.saturating_sub(spans.len()), "interval", "of the mildest, over the limit"),
            (drawn.iter().map(|it| it.count - it.timed).sum(), "interval", "with no time"),
            (untimed_tests.iter().map(|it| it.count).sum(), "test attempt", "with no time"),
            (untimed_problems.sum::<u64>() as usize, "error or warning record", "with no time"),
            (trace_steps.iter().map(|it| it.count).sum(), "step", "inside traces"),
        ];
        let omissions = omissions.iter().filter(|(count, ..)| *count > 0);
        let omissions = omissions.map(|(count, noun, why)| format!("{} {why}", counted(*count as u64, noun))).collect();
        Ok(Some(Self {
            view_start,
            view_end,
            spans,
            bins,
            bin_ms,
            omissions,
            follow_up: run.follow_up("error-histogram"),
        }))
    }

    /// What the page's script reads. Texts are stored once and referred to by their place.
    pub(super) fn data(&self) -> Value {
        let mut texts = Vec::new();
        let mut places = HashMap::new();
        let mut place = |text| {
            *places.entry(text).or_insert_with(|| {
                texts.push(safe(Option::unwrap_or(text, "")));
                texts.len() - 1
            })
        };
        let origin = self.view_start.millis;
        let mut spans = Vec::new();
        for span in &self.spans {
            spans.push(json!([
                span.lane(),
                span.tone as u8,
                span.start_ts.millis - origin,
                span.end_ts.map(|end| end.millis - span.start_ts.millis),
                u8::from(span.ts_inferred),
                place(span.name.as_deref()),
                place(span.state.as_deref()),
                place(span.message.as_deref()),
                place(Some(&span.source)),
                span.line,
            ]));
        }
        let lengths: Vec<usize> = texts.iter().map(|text| text.chars().count()).collect();
        let text_limit = fair_share(&lengths, TEXT_BUDGET).max(SHORTEST_CUT);
        let cut_texts = lengths.iter().filter(|length| **length > text_limit).count();
        let texts: Vec<String> = texts.into_iter().map(|text| shorten(text, text_limit)).collect();
        let bins = self.bins.iter().filter_map(|bin| Some(json!([bin.start? - origin, bin.errors, bin.warnings])));
        json!({
            "origin": origin,
            "length": self.view_end.millis - origin,
            "lanes": LANES.map(|(title, _)| title),
            "binWidth": self.bin_ms,
            "bins": bins.collect::<Vec<_>>(),
            "spans": spans,
            "texts": texts,
            "cut": (cut_texts > 0).then(|| json!({ "texts": cut_texts, "after": text_limit })),
        })
    }
}

/// A stray date in a log must not squeeze a job into a corner, so the job's times win if they hold most intervals.
fn first_view(run: &Run, spans: &[Span]) -> Option<(Time, Time)> {
    let own = [run.summary.start_ts, run.summary.end_ts];
    let (start, end) = match own {
        [Some(start), Some(end)]
            if run.has_job_times()
                && 2 * spans.iter().filter(|span| (start..=end).contains(&span.start_ts)).count() >= spans.len() =>
        {
            (start, end)
        }
        _ => {
            let times = spans.iter().flat_map(|span| [Some(span.start_ts), span.end_ts]).chain(own).flatten();
            (times.clone().min()?, times.max()?)
        }
    };
    Some((start, end.max(Time { millis: start.millis + 1000 })))
}
