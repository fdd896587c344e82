//! Each Kubernetes object and Event once: a dump holds most of them twice, and a job may have two dumps.
//!
//! ```text
//! pods.json             Pod shop/till  uid 7a  resourceVersion 120
//! pods/till/till.yaml   Pod shop/till  uid 7a  resourceVersion 155    the copy that counts
//! till-manifest.yaml    Pod shop/till                                 no uid, so a copy of whichever has its name
//! ```

mod operators;
mod status;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use twox_hash::XxHash3_128;

use self::operators::OperatorSpans;
use crate::model::{Attrs, Event, MonitorHints, Object, Resource, SECOND, Sink};
use crate::parse::latest_time;

/// Which of the run's objects and Events a report is, in the order in which they are gone through.
type Ordinal = u32;

/// A hash of what the copies of one object share.
type Key = [u64; 2];

/// Greater is newer. The fields count in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Freshness {
    /// An object's `resourceVersion`, or how often an Event has happened; 0 if it is not told.
    version: u64,
    /// The second of which it last tells. Of objects with a version, the length: a shorter copy was cut off.
    detail: u32,
}

/// It is kept small, since a list may have millions of items.
struct Candidate {
    key: Key,
    freshness: Freshness,
    ordinal: Ordinal,
}

#[derive(Default)]
pub(super) struct ObjectMerger {
    candidates: Vec<Candidate>,
    /// The keys that the objects with a uid would have without it.
    live_names: Vec<Key>,
    operators: OperatorSpans,
    seen: Ordinal,
    /// Whether each report counts, by its ordinal.
    chosen: Vec<bool>,
}

impl ObjectMerger {
    pub(super) fn observe_object(&mut self, object: &Object) {
        let Object { api_version, kind, namespace, name, uid, .. } = object;
        let group = api_version.as_deref().and_then(|version| Some(version.split_once('/')?.0));
        let name_key = hash(&(group, kind, namespace, name));
        let key = match (uid, name) {
            // The group is left out, since an object may be served under two.
            (Some(uid), _) => {
                self.live_names.push(name_key);
                Some(hash(&(uid, kind, namespace, name)))
            }
            (None, Some(_)) => Some(name_key),
            (None, None) => None,
        };
        let freshness = match object.resource_version {
            Some(version) => Freshness { version, detail: object.json.len() as u32 },
            None => Freshness { version: 0, detail: second(latest_time(object.json.as_bytes())) },
        };
        if kind.as_deref() == Some("ClusterOperator") {
            self.operators.observe_operator(self.seen, object, status::read(object).0);
        }
        self.observe(key, freshness);
    }

    pub(super) fn observe_event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        let key = attrs.get("uid").map(|uid| hash(&(uid, &event.reason, attrs.get("name"))));
        let version = attrs.get("count").and_then(|count| count.parse().ok()).unwrap_or_default();
        self.operators.observe_event(self.seen, event, attrs);
        self.observe(key, Freshness { version, detail: second(event.ts) });
    }

    pub(super) fn observe_monitor(&mut self, event: &Event<'_>, attrs: &Attrs, hints: MonitorHints) {
        if attrs.get("clusteroperator").is_some()
            && super::monitor::is_span(event, hints)
            && let Some(span) = super::spans::interval_of(event, attrs)
        {
            self.operators.observe_monitor(&span);
        }
    }

    /// What has no key has no copies.
    fn observe(&mut self, key: Option<Key>, freshness: Freshness) {
        self.candidates.extend(key.map(|key| Candidate { key, freshness, ordinal: self.seen }));
        self.chosen.push(key.is_none());
        self.seen += 1;
    }

    pub(super) fn decide(&mut self) {
        let (mut candidates, mut live_names) =
            (std::mem::take(&mut self.candidates), std::mem::take(&mut self.live_names));
        live_names.sort_unstable();
        candidates.sort_unstable_by_key(|copy| (copy.key, Reverse(copy.freshness), copy.ordinal));
        candidates.dedup_by_key(|copy| copy.key);
        for newest in candidates {
            self.chosen[newest.ordinal as usize] = live_names.binary_search(&newest.key).is_err();
        }
        self.operators.decide(|ordinal| self.chosen[ordinal as usize]);
        self.seen = 0;
    }

    pub(super) fn resolve_object(&mut self, object: Object, rows: &mut dyn Sink) {
        if self.resolve(rows) {
            let (conditions, containers) = status::read(&object);
            rows.resource(Resource { object, conditions, containers });
        }
    }

    pub(super) fn resolve_event(&mut self, event: &Event<'_>, attrs: &Attrs, rows: &mut dyn Sink) {
        if self.resolve(rows) {
            rows.event(event, attrs);
        }
    }

    /// Gives `rows` the spans that the next report tells of, and returns whether it counts.
    fn resolve(&mut self, rows: &mut dyn Sink) -> bool {
        let ordinal = self.seen;
        self.seen += 1;
        self.operators.take(ordinal).into_iter().for_each(|span| rows.interval(span));
        self.chosen[ordinal as usize]
    }
}

fn second(ts: Option<i64>) -> u32 {
    ts.and_then(|ts| u32::try_from(ts / SECOND).ok()).unwrap_or_default()
}

fn hash(parts: &impl std::fmt::Debug) -> Key {
    let hash = XxHash3_128::oneshot(format!("{parts:?}").as_bytes());
    [(hash >> 64) as u64, hash as u64]
}
