//! What the run's Kubernetes objects say: what is unhealthy, what restarted, and the last words of what crashed.

use anyhow::Result;
use futures::try_join;
use serde::Deserialize;

use super::contents::Contents;
use super::outcomes::remark;
use super::outline::{Entry, Excerpt, Section, Tone};
use super::querier::Querier;
use super::run::Run;
use super::text::Time;
use crate::display::counted;
use crate::model::Level;
use crate::schema::Table;

const LAST_LINES: usize = 6;
/// Each is a log to go through.
const MOST_CRASHED: usize = 50;

/// A manifest has no status, and so says nothing of health.
const JUDGED: &str = "
    SELECT CASE kind WHEN 'ClusterOperator' THEN 'operator' WHEN 'Node' THEN 'node' WHEN 'Pod' THEN 'pod'
                     ELSE 'workload' END AS noun,
           count(*) AS count
    FROM resources
    WHERE kind IN ('ClusterOperator', 'Node', 'Pod', 'Deployment', 'DeploymentConfig', 'StatefulSet', 'DaemonSet', 'Job')
      AND json_length(object, 'status') > 0
    GROUP BY 1 ORDER BY 1";

/// The row of `restarts` has only the last line of the termination message.
const RESTARTS: &str = "
    SELECT s.*, c.last_message AS termination_message, c.state = 'waiting' AS is_down
    FROM saved s
    JOIN containers c ON c.pod = s.pod AND c.container = s.container AND c.restarts = s.restarts
                     AND (c.namespace IS NOT DISTINCT FROM s.namespace) AND (c.last_end_ts IS NOT DISTINCT FROM s.last_end_ts)
    ORDER BY is_down DESC NULLS LAST, s.restarts DESC, s.last_end_ts DESC NULLS LAST, s.namespace, s.pod, s.container";

const LOG_ENDS: &str = "
    SELECT source, line, level, message FROM events
    WHERE source IN ({sources}) AND message <> ''
    QUALIFY row_number() OVER (PARTITION BY source ORDER BY byte_offset DESC) <= {lines}
    ORDER BY source, byte_offset";

/// A row of the saved query `unhealthy`.
#[derive(Deserialize)]
struct Unhealthy {
    kind: String,
    namespace: Option<String>,
    name: Option<String>,
    problem: String,
    reason: Option<String>,
    message: Option<String>,
    since_ts: Option<Time>,
    node: Option<String>,
    source: String,
    line: u64,
}

#[derive(Deserialize)]
struct Restart {
    namespace: Option<String>,
    pod: String,
    container: String,
    restarts: u64,
    last_reason: Option<String>,
    last_exit_code: Option<i64>,
    last_end_ts: Option<Time>,
    /// Missing where there is no previous log.
    last_line: Option<String>,
    termination_message: Option<String>,
    #[serde(default)]
    is_down: bool,
    source: String,
    line: u64,
}

#[derive(Deserialize)]
struct Logged {
    source: String,
    line: u64,
    level: Option<Level>,
    message: String,
}

#[derive(Deserialize)]
struct Judged {
    noun: String,
    count: u64,
}

/// Without objects the sections have no entries, and cost no query.
pub(super) async fn sections(contents: &Contents<'_>, run: &Run) -> Result<[Section; 3]> {
    let querier = &contents.querier;
    let (judged, unhealthy, restarts) = try_join!(
        contents.if_any(Table::Resources, querier.sql(JUDGED, &[])),
        contents.if_any(Table::Resources, querier.saved("unhealthy", &[])),
        contents.if_any(Table::Containers, querier.over("restarts", &[], RESTARTS)),
    )?;
    let entry = |restart: &Restart| restart.entry(run);
    let restarted =
        Section::of("restarts", "Containers that restarted", &restarts, entry, 6, run.follow_up("restarts"));
    Ok([health(run, &judged, &unhealthy), restarted, last_lines(querier, run, &restarts).await?])
}

fn health(run: &Run, judged: &[Judged], unhealthy: &[Unhealthy]) -> Section {
    let follow_up = run.follow_up("unhealthy");
    if unhealthy.is_empty() && !judged.is_empty() {
        let counts: Vec<String> = judged.iter().map(|it| counted(it.count, &it.noun)).collect();
        let entry = Entry { tag: "healthy".to_owned(), tone: Tone::Good, text: counts.join(", "), ..Entry::default() };
        return Section::with("unhealthy", "The cluster was healthy when it was dumped", vec![entry], 1, follow_up);
    }
    let title = if run.has_job_times() { "Unhealthy at the end of the job" } else { "Unhealthy when it was dumped" };
    Section::of("unhealthy", title, unhealthy, |object| object.entry(run), 6, follow_up)
}

fn full_name(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or(name.to_owned(), |namespace| format!("{namespace}/{name}"))
}

impl Unhealthy {
    fn entry(&self, run: &Run) -> Entry {
        let name = full_name(self.namespace.as_deref(), self.name.as_deref().unwrap_or("without a name"));
        let why: Vec<&str> = [&self.reason, &self.message].into_iter().flatten().map(String::as_str).collect();
        let since = self.since_ts.map(|since| format!("since {}", run.clock(since, false)));
        let node = self.node.as_ref().filter(|_| self.kind == "Pod").map(|node| format!("on {node}"));
        Entry {
            tag: if self.kind == "ClusterOperator" { "operator".to_owned() } else { self.kind.to_lowercase() },
            tone: Tone::Bad,
            text: format!("{name}: {}", self.problem),
            quote: (!why.is_empty()).then(|| why.join(": ")),
            place: Some(format!("{}:{}", self.source, self.line)),
            remark: remark([since, node]),
            ..Entry::default()
        }
    }
}

impl Restart {
    fn name(&self) -> String {
        format!("{} {}", full_name(self.namespace.as_deref(), &self.pod), self.container)
    }

    fn has_crashed(&self) -> bool {
        self.last_exit_code != Some(0) || self.last_reason.as_deref() == Some("OOMKilled")
    }

    fn last_exit(&self, run: &Run) -> Option<String> {
        let reason = self.last_reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        let when = self.last_end_ts.map(|end| format!(" at {}", run.clock(end, false))).unwrap_or_default();
        self.last_exit_code.map(|code| format!("last exit code {code}{reason}{when}"))
    }

    fn entry(&self, run: &Run) -> Entry {
        Entry {
            tag: counted(self.restarts, "restart"),
            tone: if self.is_down { Tone::Bad } else { Tone::Warning },
            text: self.name(),
            remark: remark([self.last_exit(run), self.is_down.then(|| "still down".to_owned())]),
            ..Entry::default()
        }
    }

    /// `log_end` is empty if there is no previous log.
    fn last_words(&self, run: &Run, log_end: &[&Logged]) -> Entry {
        let (text, quote, line, origin) = match (log_end.last(), &self.termination_message) {
            (Some(last), _) => {
                let is_fatal = |record: &&&Logged| record.level == Some(Level::Fatal);
                let telling = log_end.iter().rfind(is_fatal).unwrap_or(last);
                (lines_around(log_end, telling), telling.message.lines().next(), telling.line, None)
            }
            (None, message) => {
                let lines: Vec<&str> = message.as_deref().unwrap_or_default().trim_end().lines().collect();
                let origin = "its termination message; the dump has no previous log".to_owned();
                (
                    lines[lines.len().saturating_sub(LAST_LINES)..].join("\n"),
                    lines.last().copied(),
                    self.line,
                    Some(origin),
                )
            }
        };
        let place = format!("{}:{line}", self.source);
        Entry {
            tag: "crashed".to_owned(),
            tone: if self.is_down { Tone::Bad } else { Tone::Warning },
            text: self.name(),
            quote: quote.map(str::to_owned),
            excerpt: Excerpt::of(&text, quote),
            follow_up: Some(run.follow_up("context").with("at", &place)),
            place: Some(place),
            remark: remark([self.last_exit(run), origin]),
            ..Entry::default()
        }
    }
}

/// The last lines of a log. Of a panic, which is one record with all its stacks, those that it starts with.
fn lines_around(log_end: &[&Logged], telling: &Logged) -> String {
    let lines: Vec<&str> = log_end.iter().flat_map(|record| record.message.lines()).collect();
    let before = log_end.iter().take_while(|record| !std::ptr::eq(**record, telling));
    let telling_at: usize = before.map(|record| record.message.lines().count()).sum();
    let start = lines.len().saturating_sub(LAST_LINES).min(telling_at.saturating_sub(1));
    lines[start..lines.len().min(start + LAST_LINES)].join("\n")
}

async fn last_lines(querier: &Querier<'_>, run: &Run, restarts: &[Restart]) -> Result<Section> {
    let has_words = |restart: &&Restart| restart.last_line.is_some() || restart.termination_message.is_some();
    let crashed: Vec<&Restart> = restarts.iter().filter(|restart| restart.has_crashed()).filter(has_words).collect();
    let shown = &crashed[..crashed.len().min(MOST_CRASHED)];
    let with_log = shown.iter().filter(|restart| restart.last_line.is_some());
    let sources: Vec<(String, &str)> =
        with_log.enumerate().map(|(index, restart)| (format!("source{index}"), restart.source.as_str())).collect();
    let mut logged: Vec<Logged> = Vec::new();
    if !sources.is_empty() {
        let names: Vec<String> = sources.iter().map(|(name, _)| format!("${name}")).collect();
        let sql = LOG_ENDS.replace("{sources}", &names.join(", ")).replace("{lines}", &LAST_LINES.to_string());
        let given: Vec<(&str, &str)> = sources.iter().map(|(name, source)| (name.as_str(), *source)).collect();
        logged = querier.sql(&sql, &given).await?;
    }
    let entry = |restart: &&Restart| {
        let log_end: Vec<&Logged> = logged.iter().filter(|record| record.source == restart.source).collect();
        restart.last_words(run, &log_end)
    };
    let title = "The last lines before each crash";
    let on_screen = if run.has_job_times() { 1 } else { 4 };
    Ok(Section {
        total: crashed.len(),
        ..Section::of("last_lines", title, shown, entry, on_screen, run.follow_up("restarts"))
    })
}
