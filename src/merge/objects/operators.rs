//! The spans in which cluster operators were degraded or unavailable, from their Events and their conditions.
//!
//! ```text
//! Event       10:00:00   Status for clusteroperator/dns changed: Degraded changed from False to True ("no pods")
//! condition   Degraded is False since 10:00:30
//! ```
//!
//! Each tells of a change. In the order of time they make one span of 30 seconds, unless the monitor has that span.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use super::Ordinal;
use crate::model::{
    Attrs, Condition, Event, Interval, IntervalKind, Level, Micros, Object, Position, SECOND, to_seconds,
};
use crate::text::quote::unescape;
use crate::text::time::utc;

/// An operator writes its status first, and the Event when the API server has answered.
const EVENT_LAG: Micros = 60 * SECOND;
/// The monitor stamps a change when it sees it, by a clock of its own.
const MONITOR_LAG: Micros = 5 * SECOND;
const MOST_IN_A_SECOND: usize = 16;

/// The status that a condition has when all is well; `None` if it says nothing of health.
fn healthy_status(condition: &str) -> Option<&'static str> {
    match condition {
        "Degraded" | "Failing" => Some("False"),
        "Available" => Some("True"),
        _ => None,
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    operator: String,
    condition: String,
}

#[derive(Clone)]
struct Change {
    ts: Option<Micros>,
    /// The status before, if it is told.
    from: Option<String>,
    to: String,
    reason: Option<String>,
    message: Option<String>,
    is_condition: bool,
    /// The report that tells of it.
    ordinal: Ordinal,
    position: Position,
}

#[derive(Default)]
pub(super) struct OperatorSpans {
    changes: BTreeMap<Key, Vec<Change>>,
    of_monitor: BTreeMap<Key, Vec<Span>>,
    /// From the second pass on, by the report that they belong to.
    spans: HashMap<Ordinal, Vec<Interval>>,
}

struct Span {
    status: String,
    start: Option<Micros>,
    end: Option<Micros>,
}

impl OperatorSpans {
    pub(super) fn observe_operator(&mut self, ordinal: Ordinal, operator: &Object, conditions: Vec<Condition>) {
        for Condition { name, status, reason, message, since_ts: ts } in conditions {
            let (Some(operator_name), Some(to)) = (&operator.name, status) else { continue };
            let position = operator.position;
            let change = Change { ts, from: None, to, reason, message, is_condition: true, ordinal, position };
            self.add(operator_name, &name, change);
        }
    }

    pub(super) fn observe_event(&mut self, ordinal: Ordinal, event: &Event<'_>, attrs: &Attrs) -> Option<()> {
        // Quoted text is matched by itself too, so that nothing inside it is taken for a change.
        static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
            let quoted = r#""((?:[^"\\]|\\.)*)"?"#;
            Regex::new(&format!(r"(\w+) (?:changed from (\w+)|set) to (True|False|Unknown)(?: \({quoted})?|{quoted}"))
                .expect("the pattern is valid")
        });
        if event.reason.as_deref() != Some("OperatorStatusChanged") {
            return None;
        }
        let (before, rest) = event.message.as_deref()?.split_once("Status for clusteroperator/")?;
        let (operator, changes) = rest.split_once(" changed: ")?;
        // An Event that repeats tells its first and last time. One that stands for several has the words of the last.
        let first = attrs.get("firstTimestamp").and_then(utc).filter(|first| Some(*first) < event.ts);
        let repeats = before.is_empty() && attrs.get("count").is_some_and(|count| count != "1");
        for found in CHANGE.captures_iter(changes) {
            let text = |group| found.get(group).map(|text| text.as_str());
            let (Some(condition), from, Some(to)) = (text(1), text(2), text(3)) else { continue };
            // An operator starts out not knowing.
            if from.is_none() && to == "Unknown" {
                continue;
            }
            for ts in first.filter(|_| repeats).into_iter().chain(event.ts) {
                let change = Change {
                    ts: Some(ts),
                    from: from.map(str::to_owned),
                    to: to.to_owned(),
                    reason: None,
                    message: text(4).filter(|text| !text.is_empty()).map(unescape),
                    is_condition: false,
                    ordinal,
                    position: event.position,
                };
                self.add(operator, condition, change);
            }
        }
        Some(())
    }

    fn add(&mut self, operator: &str, condition: &str, change: Change) {
        if healthy_status(condition).is_some() {
            let key = Key { operator: operator.to_owned(), condition: condition.to_owned() };
            self.changes.entry(key).or_default().push(change);
        }
    }

    pub(super) fn observe_monitor(&mut self, span: &Interval) -> Option<()> {
        let condition = span.attrs.get("condition").filter(|condition| healthy_status(condition).is_some())?;
        let key = Key { operator: span.name.clone()?, condition: condition.to_owned() };
        let span = Span { status: span.attrs.get("status")?.to_owned(), start: span.start_ts, end: span.end_ts };
        self.of_monitor.entry(key).or_default().push(span);
        Some(())
    }

    pub(super) fn decide(&mut self, counts: impl Fn(Ordinal) -> bool) {
        for (key, mut changes) in std::mem::take(&mut self.changes) {
            // An older copy of an operator still tells of a change, but an Event's tells of none that the newer lacks.
            changes.retain(|change| counts(change.ordinal) || change.is_condition && change.ts.is_some());
            changes.sort_by_key(|change| (change.ts.unwrap_or(Micros::MAX), change.is_condition, change.ordinal));
            order_within_seconds(&key, &mut changes);
            let of_monitor = self.of_monitor.get(&key).map_or(&[][..], Vec::as_slice);
            for (ordinal, span) in spans(&key, changes) {
                if !of_monitor.iter().any(|seen| seen.is_same_as(&span)) {
                    self.spans.entry(ordinal).or_default().push(span);
                }
            }
        }
    }

    pub(super) fn take(&mut self, ordinal: Ordinal) -> Vec<Interval> {
        self.spans.remove(&ordinal).unwrap_or_default()
    }
}

impl Span {
    fn is_same_as(&self, other: &Interval) -> bool {
        let is_near = |one: Option<Micros>, other: Option<Micros>| {
            one.zip(other).is_some_and(|(one, other)| (one - other).abs() <= MONITOR_LAG)
        };
        // The monitor stops before the dump is taken, so its open span says nothing of later times.
        let (start, end) = (self.start.or(self.end), self.end.or(self.start));
        let (other_start, other_end) = (other.start_ts.or(other.end_ts), other.end_ts.unwrap_or(Micros::MAX));
        let overlaps = start < Some(other_end) && other_start < end;
        other.attrs.get("status") == Some(&self.status)
            && (overlaps || is_near(self.start, other.start_ts) || is_near(self.end, other.end_ts))
    }
}

/// Events have whole seconds. Of those in one second, the first is the one that starts from the status before.
fn order_within_seconds(key: &Key, changes: &mut [Change]) {
    let mut status = healthy_status(&key.condition).unwrap_or_default().to_owned();
    for at in 0..changes.len() {
        let mut rivals = changes[at..].iter().take(MOST_IN_A_SECOND).take_while(|it| it.ts == changes[at].ts);
        if let Some(first) = rivals.position(|it| it.from.as_ref().map_or(!it.is_condition, |from| *from == status)) {
            changes[at..=at + first].rotate_right(1);
        }
        status.clone_from(&changes[at].to);
    }
}

/// `changes` are those of one condition, in the order of time.
fn spans(key: &Key, changes: Vec<Change>) -> Vec<(Ordinal, Interval)> {
    let healthy = healthy_status(&key.condition).unwrap_or_default();
    let mut distinct: Vec<Change> = Vec::new();
    for change in changes {
        match distinct.last_mut() {
            Some(last) if last.is_repeated_by(&change) => {
                last.reason = last.reason.take().or(change.reason);
                last.from = last.from.take().or(change.from);
                last.is_condition |= change.is_condition;
            }
            _ => distinct.push(change),
        }
    }
    let mut spans = Vec::new();
    for (at, change) in distinct.iter().enumerate() {
        let was_healthy = distinct[..at].last().is_none_or(|before| before.to == healthy);
        // Events expire, so the one that began a span may be gone.
        if was_healthy && let Some(from) = change.from.clone().filter(|from| from != healthy && from != "Unknown") {
            let start = Change { ts: None, to: from, reason: None, message: None, ..change.clone() };
            spans.push(start.span(key, Some(change)));
        }
        if change.to != healthy {
            spans.push(change.span(key, distinct.get(at + 1)));
        }
    }
    spans
}

impl Change {
    /// Whether `next` is this change, told by another witness.
    fn is_repeated_by(&self, next: &Change) -> bool {
        let lag = if self.is_condition || next.is_condition { EVENT_LAG } else { 0 };
        self.to == next.to && self.ts.zip(next.ts).is_none_or(|(ts, next)| next - ts <= lag)
    }

    /// The span that this change begins, and `next` ends.
    fn span(&self, key: &Key, next: Option<&Change>) -> (Ordinal, Interval) {
        let end_ts = next.and_then(|next| next.ts);
        // A change between the two is lost, so all that is known is that the span was over by then.
        let ts_inferred =
            next.is_some_and(|next| next.to == self.to || next.from.as_ref().is_some_and(|from| *from != self.to));
        let duration_s = self.ts.zip(end_ts).filter(|_| !ts_inferred).map(|(start, end)| to_seconds(end - start));
        let told_by = if self.is_condition { "ClusterOperator" } else { "KubeEvent" };
        let attrs = [
            ("clusteroperator", key.operator.as_str()),
            ("condition", &key.condition),
            ("status", &self.to),
            ("source", told_by),
        ];
        let span = Interval {
            position: self.position,
            kind: IntervalKind::Operator,
            name: Some(key.operator.clone()),
            start_ts: self.ts,
            end_ts,
            ts_inferred,
            duration_s,
            level: Some(if self.to == "Unknown" { Level::Warning } else { Level::Error }),
            reason: self.reason.clone(),
            message: self.message.clone(),
            attrs: attrs.into_iter().collect(),
            ..Interval::default()
        };
        (self.ordinal, span)
    }
}
