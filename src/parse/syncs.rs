//! Pairs of records that start and end a controller's sync, or its wait for caches.
//!
//! ```text
//! 10:00:01  Started syncing job "x"
//! 10:00:02  Started syncing job "y"
//! 10:00:05  Finished syncing job "y" (3s)      closes the oldest start of the same process, name and key
//! ```
//!
//! That is a sync of `y` from 2 to 5, and one of `x` that has no end.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::record::Record;
use crate::model::limits::MAX_OPEN_STARTS;
use crate::model::{Event, Interval, IntervalKind, Limit, Sink, to_micros, to_seconds};
use crate::text::duration::go_seconds;
use crate::text::quote::split_quoted;

#[derive(Default)]
pub(super) struct Syncs {
    /// Starts that wait for their end, by the order in which they came.
    open: BTreeMap<u64, Start>,
    /// For each process and name, its starts from the oldest on.
    queues: HashMap<String, VecDeque<u64>>,
    starts_seen: u64,
}

struct Start {
    /// Its key in `queues`.
    identity: String,
    interval: Interval,
}

/// A record that starts or ends a sync.
struct Edge<'a> {
    kind: IntervalKind,
    is_start: bool,
    name: &'a str,
    key: &'a str,
    stated_s: Option<f64>,
}

impl Syncs {
    #[inline]
    pub(super) fn concerns(record: &Record) -> bool {
        edge(record).is_some()
    }

    #[inline]
    pub(super) fn observe(&mut self, record: &Record, event: &Event<'_>, sink: &mut dyn Sink) {
        if let Some(edge) = edge(record) {
            self.take(&edge, event, sink);
        }
    }

    fn take(&mut self, edge: &Edge<'_>, event: &Event<'_>, sink: &mut dyn Sink) {
        let identity = format!("{:?}", (edge.kind, event.pid, &event.writer, edge.name, edge.key));
        let fresh = || Interval {
            position: event.position,
            kind: edge.kind,
            name: Some(edge.name).filter(|name| !name.is_empty()).map(str::to_owned),
            ts_inferred: event.ts_inferred,
            level: event.level,
            subject: event.subject.owned(),
            node: event.node.as_deref().map(str::to_owned),
            message: event.message.as_deref().map(str::to_owned),
            attrs: Some(("key", edge.key)).filter(|(_, key)| !key.is_empty()).into_iter().collect(),
            ..Interval::default()
        };
        if edge.is_start {
            self.starts_seen += 1;
            self.queues.entry(identity.clone()).or_default().push_back(self.starts_seen);
            self.open
                .insert(self.starts_seen, Start { identity, interval: Interval { start_ts: event.ts, ..fresh() } });
            if self.open.len() > MAX_OPEN_STARTS {
                sink.limit(Limit::OpenStarts);
                self.give_up_oldest(sink);
            }
            return;
        }
        let interval = match (self.take_start(&identity), edge.stated_s) {
            (Some(start), _) if start.start_ts <= event.ts => start,
            (unfit, stated_s) => {
                unfit.into_iter().for_each(|start| sink.interval(start));
                let Some(stated_s) = stated_s else { return };
                Interval { start_ts: event.ts.map(|end| end - to_micros(stated_s)), ..fresh() }
            }
        };
        let duration_s = edge.stated_s.or_else(|| Some(to_seconds(event.ts? - interval.start_ts?)));
        sink.interval(Interval {
            end_ts: event.ts,
            duration_s,
            ts_inferred: interval.ts_inferred || event.ts_inferred,
            ..interval
        });
    }

    fn take_start(&mut self, identity: &str) -> Option<Interval> {
        let queue = self.queues.get_mut(identity)?;
        let oldest = queue.pop_front()?;
        if queue.is_empty() {
            self.queues.remove(identity);
        }
        self.open.remove(&oldest).map(|start| start.interval)
    }

    fn give_up_oldest(&mut self, sink: &mut dyn Sink) -> Option<()> {
        let identity = self.open.values().next()?.identity.clone();
        sink.interval(self.take_start(&identity)?);
        Some(())
    }

    pub(super) fn are_closed(&self) -> bool {
        self.open.is_empty()
    }

    /// Reports the starts that found no end.
    pub(super) fn close(&mut self, sink: &mut dyn Sink) {
        while self.give_up_oldest(sink).is_some() {}
    }
}

#[inline]
fn edge(record: &Record) -> Option<Edge<'_>> {
    let message = record.message.strip_prefix('"').unwrap_or(&record.message);
    let (kind, is_start, opening) = match message.as_bytes().first()? {
        b'W' => (IntervalKind::CacheSync, true, "Waiting for caches to sync"),
        b'C' => (IntervalKind::CacheSync, false, "Caches are synced"),
        b'S' => (IntervalKind::Sync, true, "Started syncing"),
        b'F' => (IntervalKind::Sync, false, "Finished syncing"),
        _ => return None,
    };
    if !message.starts_with(opening) {
        return None;
    }
    let rest = record.bare_message().strip_prefix(opening)?.lines().next().unwrap_or_default().trim();
    let field = |keys: &[&str]| keys.iter().find_map(|key| record.attrs.get(key)).unwrap_or_default();
    if kind == IntervalKind::CacheSync {
        let name = rest.strip_prefix("for ").unwrap_or_else(|| field(&["controller", "logger"]));
        return Some(Edge { kind, is_start, name, key: "", stated_s: None });
    }
    let (name, tail) = rest.split_at(rest.find(['"', '(']).unwrap_or(rest.len()));
    let name = Some(name.trim_end()).filter(|name| !name.is_empty()).unwrap_or_else(|| field(&["kind"]));
    let key = split_quoted(tail).map_or_else(|| field(&["key", name]), |(key, _)| key);
    let stated = tail
        .rsplit_once('(')
        .and_then(|(_, rest)| rest.split_once(')'))
        .map_or_else(|| field(&["duration", "elapsed"]), |(stated, _)| stated);
    Some(Edge { kind, is_start, name, key, stated_s: go_seconds(stated) })
}

#[cfg(test)]
mod tests {
    use crate::parse::read_text;

    #[test]
    fn starts_pair_with_ends_in_order_and_per_process() {
        type Expected<'a> = &'a [(&'a str, Option<f64>)];
        let cases: [(&[&str], Expected); 7] = [
            (&["1 Waiting for caches to sync for a b", "1 Caches are synced for a b "], &[("a b", Some(1.0))]),
            (
                &["1 \"Waiting for caches to sync\" controller=\"a\"", "1 \"Caches are synced\" controller=\"a\""],
                &[("a", Some(1.0))],
            ),
            (&["1 Waiting for caches to sync for a", "2 Caches are synced for a"], &[("a", None)]),
            (&["1 Waiting for caches to sync for a", "", "1 Caches are synced for a"], &[("a", None)]),
            (
                &["1 Started syncing job \"x\"", "1 Started syncing job \"y\"", "1 Finished syncing job \"y\" (5ms)"],
                &[("job", Some(0.005)), ("job", None)],
            ),
            (
                &["1 \"Started syncing job\" job=\"x\"", "1 \"Finished syncing job\" job=\"x\" duration=\"2ms\""],
                &[("job", Some(0.002))],
            ),
            (&["1 \"Finished syncing\" kind=\"Set\" key=\"x\" duration=\"3ms\""], &[("Set", Some(0.003))]),
        ];
        for (records, expected) in cases {
            let line = |(second, record): (usize, &&str)| match record.split_once(' ') {
                Some((pid, message)) => format!("I0309 10:00:0{second}.000000 {pid} a.go:1] {message}\n"),
                None => "... 3 lines not shown\n".to_owned(),
            };
            let found = read_text(&records.iter().enumerate().map(line).collect::<String>()).intervals;
            assert_eq!(
                found.iter().map(|found| (found.name.as_deref().unwrap(), found.duration_s)).collect::<Vec<_>>(),
                expected,
                "{records:?}"
            );
        }
    }
}
