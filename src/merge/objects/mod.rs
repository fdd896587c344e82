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

use foldhash::{HashMap, HashSet};
use twox_hash::XxHash3_128;

use self::operators::OperatorSpans;
use crate::model::{Attrs, Event, Micros, MonitorHints, Object, Resource, Sink};
use crate::parse::latest_time;

/// Which of the run's objects and Events a report is, in the order in which they are gone through.
type Ordinal = u64;

/// Greater is newer. The fields count in this order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Freshness {
    /// An object's `resourceVersion`, or how often an Event has happened.
    version: Option<u64>,
    latest_ts: Option<Micros>,
    /// Of one version, the shorter copy was cut off.
    bytes: usize,
}

#[derive(Clone, Copy)]
struct Choice {
    freshness: Freshness,
    ordinal: Ordinal,
}

#[derive(Default)]
pub(super) struct ObjectMerger {
    best: HashMap<u128, Choice>,
    /// The keys that the objects with a uid would have without it.
    live_names: HashSet<u128>,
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
                self.live_names.insert(name_key);
                Some(hash(&(uid, kind, namespace, name)))
            }
            (None, Some(_)) => Some(name_key),
            (None, None) => None,
        };
        let version = object.resource_version;
        let latest_ts = if version.is_none() { latest_time(object.json.as_bytes()) } else { None };
        if kind.as_deref() == Some("ClusterOperator") {
            self.operators.observe_operator(self.seen, object, status::read(object).0);
        }
        self.observe(key, Freshness { version, latest_ts, bytes: object.json.len() });
    }

    pub(super) fn observe_event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        let key = attrs.get("uid").map(|uid| hash(&(uid, &event.reason, attrs.get("name"))));
        let version = attrs.get("count").and_then(|count| count.parse().ok());
        self.operators.observe_event(self.seen, event, attrs);
        self.observe(key, Freshness { version, latest_ts: event.ts, bytes: 0 });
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
    fn observe(&mut self, key: Option<u128>, freshness: Freshness) {
        let choice = Choice { freshness, ordinal: self.seen };
        self.seen += 1;
        self.chosen.push(key.is_none());
        if let Some(key) = key {
            let best = self.best.entry(key).or_insert(choice);
            if choice.freshness > best.freshness {
                *best = choice;
            }
        }
    }

    pub(super) fn decide(&mut self) {
        let live_names = std::mem::take(&mut self.live_names);
        for (key, choice) in std::mem::take(&mut self.best) {
            self.chosen[choice.ordinal as usize] = !live_names.contains(&key);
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

fn hash(parts: &impl std::fmt::Debug) -> u128 {
    XxHash3_128::oneshot(format!("{parts:?}").as_bytes())
}
