//! Kubernetes Event objects, of the core API and of events.k8s.io.

use std::borrow::Cow;

use super::json::Fields;
use crate::model::Level;
use crate::parse::kubernetes::insert_known;
use crate::parse::record::{Record, set};

pub(super) fn read(event: &Fields<'_>, record: &mut Record) -> bool {
    let Some(object) =
        ["involvedObject", "regarding"].into_iter().find(|key| event.has(key)).map(|key| event.object(key))
    else {
        return false;
    };
    let (series, metadata) = (event.object("series"), event.object("metadata"));
    let source = event.object(if event.has("source") { "source" } else { "deprecatedSource" });
    let (kind, name, event_type) = (object.text("kind"), object.text("name"), event.text("type"));
    record.format = "kube_event".into();
    // A repeating event is one object: its time is when it last happened.
    record.stamp = series
        .stamp("lastObservedTime")
        .or_else(|| {
            ["lastTimestamp", "deprecatedLastTimestamp", "eventTime", "firstTimestamp"]
                .into_iter()
                .find_map(|key| event.stamp(key))
        })
        .or_else(|| metadata.stamp("creationTimestamp"));
    record.level = if event_type == "Normal" { Some(Level::Info) } else { Level::from_word(&event_type) };
    set(&mut record.about.node, &source.text("host"));
    record.about.set_object(&kind, &object.text("namespace"), &name, &object.text("fieldPath"));
    set(&mut record.reason, &event.text("reason"));
    set(
        &mut record.component,
        &first([source.text("component"), event.text("reportingComponent"), event.text("reportingController")]),
    );
    set(&mut record.message, &first([event.text("message"), event.text("note")]));
    let count = first([series.text("count"), event.text("count"), event.text("deprecatedCount")]);
    let first_seen =
        first([event.text("firstTimestamp"), event.text("deprecatedFirstTimestamp"), event.text("eventTime")]);
    let pairs = [
        ("msg", &*record.message),
        ("kind", &kind),
        ("name", &name),
        ("type", &event_type),
        ("reason", &record.reason),
        ("count", &count),
    ];
    insert_known(&mut record.attrs, pairs);
    insert_known(
        &mut record.attrs,
        [("firstTimestamp", &*first_seen), ("action", &event.text("action")), ("uid", &metadata.text("uid"))],
    );
    true
}

fn first<const N: usize>(texts: [Cow<'_, str>; N]) -> Cow<'_, str> {
    texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default()
}
