//! What overlapped one attempt of a test.

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::logs::{self, Pattern, Tally};
use super::outline::{Entry, Tone};
use super::querier::Querier;
use super::run::Run;
use super::text::Time;

const MOST_PATTERNS: usize = 4;

/// The kinds of interval that tell of the cluster, in the order in which they are listed.
const KINDS: [&str; 7] = ["disruption", "operator", "node", "alert", "pod", "monitor", "trace"];

/// Intervals by name and state, and records by pattern. The worst come first.
const GROUPS: &str = "
    SELECT kind, level, count(*) AS count, count(*) AS records, min(message) AS example,
           CASE WHEN count(duration_s) = count(*) THEN sum(duration_s) END AS seconds,
           CASE WHEN kind <> 'event' THEN concat_ws(' ', name, coalesce(state, reason)) END AS label,
           CASE WHEN kind = 'event' THEN log_pattern(message) END AS pattern
    FROM saved
    WHERE test = $test AND attempt = {attempt}
      AND (kind NOT IN ('pod', 'monitor') OR level IN ('warning', 'error', 'fatal'))
    GROUP BY 1, 2, 7, 8
    ORDER BY level IN ('error', 'fatal') DESC NULLS LAST, level = 'warning' DESC NULLS LAST,
             CASE WHEN kind <> 'event' THEN seconds END DESC NULLS FIRST, count DESC, label, pattern, level";

/// A log that was being written then. What test runners and ci-operator print says nothing of the cluster.
const COVERING: &str = "
    SELECT source FROM events
    WHERE level IS NOT NULL AND NOT ts_inferred
      AND format NOT IN ('text', 'ci_operator', 'openshift_tests', 'go_test', 'ginkgo', 'pytest', 'cargo_test', 'jest')
    GROUP BY source
    HAVING min(ts) <= CAST($end AS TIMESTAMPTZ) AND max(ts) >= CAST($start AS TIMESTAMPTZ)
    LIMIT 1";

pub(super) struct Attempt<'a> {
    pub(super) name: &'a str,
    pub(super) number: u32,
    pub(super) start: Time,
    pub(super) end: Option<Time>,
}

#[derive(Debug, Deserialize)]
struct Group {
    kind: String,
    #[serde(flatten)]
    tally: Tally,
    #[serde(flatten)]
    pattern: Pattern,
}

/// A line for each kind of interval, then the chief patterns; those among `new` come first.
pub(super) async fn test(
    querier: &Querier<'_>,
    run: &Run,
    attempt: &Attempt<'_>,
    new: &[Pattern],
) -> Result<Vec<Entry>> {
    let select = GROUPS.replace("{attempt}", &attempt.number.to_string());
    let groups: Vec<Group> =
        querier.over("during-test", &[("test", attempt.name), ("status", "failed")], &select).await?;
    let of_kind = |kind| groups.iter().filter(|group| group.kind == kind).collect::<Vec<_>>();

    let mut entries = Vec::new();
    for kind in KINDS {
        let groups = of_kind(kind);
        let Some(worst) = groups.first() else { continue };
        let tone = if kind == "disruption" { Tone::Bad } else { worst.pattern.tone() };
        let text = logs::list(groups.iter().map(|group| &group.tally));
        entries.push(Entry { tag: kind.to_owned(), tone, text, ..Entry::default() });
    }

    let is_new = |pattern: &Pattern| new.iter().any(|other| other.pattern == pattern.pattern);
    let mut patterns: Vec<&Pattern> = of_kind("event").into_iter().map(|group| &group.pattern).collect();
    patterns.sort_by_cached_key(|pattern| !is_new(pattern));
    for pattern in patterns.into_iter().take(MOST_PATTERNS) {
        let entry = pattern.entry(run);
        let level = pattern.level.as_deref().unwrap_or_default();
        let tag = if is_new(pattern) { format!("new {level}") } else { level.to_owned() };
        entries.push(Entry { text: format!("{} {}", entry.tag, entry.text), tag, ..entry });
    }
    if entries.is_empty() {
        let (start, end) = (attempt.start.rfc_3339(), attempt.end.unwrap_or(attempt.start).rfc_3339());
        let covering: Vec<IgnoredAny> = querier.sql(COVERING, &[("start", &start), ("end", &end)]).await?;
        let (tag, text) = match covering.len() {
            0 => ("unknown", "no logs cover this time"),
            _ => ("nothing", "no warning, error or change in the cluster was logged"),
        };
        entries.push(Entry { tag: tag.to_owned(), text: text.to_owned(), ..Entry::default() });
    }
    Ok(entries)
}
