//! The interval that a monitor span is.

use crate::model::{Attrs, Event, Interval, IntervalKind, to_micros};
use crate::text::time::utc;

/// `None` for a test's span, whose interval comes from the test's merged result.
pub(super) fn interval_of(event: &Event<'_>, attrs: &Attrs) -> Option<Interval> {
    if attrs.get("e2e-test").is_some() {
        return None;
    }
    let own = |text: &Option<std::borrow::Cow<'_, str>>| text.as_deref().map(str::to_owned);
    let (kind, name) = kind_and_name(event, attrs);
    let start_ts = if event.ts_inferred { None } else { event.ts };
    let end_ts = start_ts.zip(event.duration_s).map(|(start, length)| start + to_micros(length));
    Some(Interval {
        position: event.position,
        kind,
        name: name.map(str::to_owned),
        start_ts,
        end_ts: if start_ts.is_none() { attrs.get("to").and_then(utc) } else { end_ts },
        duration_s: event.duration_s,
        level: event.level,
        subject: event.subject.owned(),
        node: own(&event.node),
        locator: own(&event.locator),
        reason: own(&event.reason),
        message: own(&event.message),
        attrs: attrs.clone(),
        ..Interval::default()
    })
}

fn kind_and_name<'a>(event: &'a Event<'_>, attrs: &'a Attrs) -> (IntervalKind, Option<&'a str>) {
    let field = |key| attrs.get(key).filter(|value| !value.is_empty());
    let backend = field("backend-disruption-name")
        .map(|name| name.trim_end_matches("-new-connections").trim_end_matches("-reused-connections"));
    let backend = backend.or_else(|| field("disruption"));
    // Before there were reasons, an outage was told from a recovery by its words.
    let began = event
        .reason
        .as_deref()
        .map_or_else(|| event.message.as_deref().is_some_and(says_outage), |reason| reason == "DisruptionBegan");
    let is_kube_event = field("hmsg").is_some() || field("source") == Some("KubeEvent");
    let locator = event.locator.as_deref();
    let is_node_alone = locator.is_some_and(|locator| {
        locator.split(' ').all(|word| ["node/", "node-role/", "row/"].iter().any(|key| word.starts_with(key)))
    });
    match () {
        () if field("alert").is_some() => (IntervalKind::Alert, field("alert")),
        () if backend.is_some() && began => (IntervalKind::Disruption, backend),
        () if backend.is_some() || is_kube_event => (IntervalKind::Monitor, locator),
        () if field("clusteroperator").is_some() && field("condition").is_some() => {
            (IntervalKind::Operator, field("clusteroperator"))
        }
        () if field("pod").is_some() => (IntervalKind::Pod, field("pod")),
        () if is_node_alone => (IntervalKind::Node, field("node")),
        () => (IntervalKind::Monitor, locator),
    }
}

fn says_outage(message: &str) -> bool {
    message.contains("is not responding") || message.contains("stopped responding")
}

#[cfg(test)]
mod tests {
    use super::super::merge_texts;

    #[test]
    fn kinds_and_names() {
        for (record, kind, name) in [
            ("clusteroperator/dns condition/Degraded status/True reason/Late", "operator", "dns"),
            ("disruption/api connection/new reason/DisruptionBegan down", "disruption", "api"),
            (
                "backend-disruption-name/api-reused-connections disruption/x reason/DisruptionBegan down",
                "disruption",
                "api",
            ),
            ("disruption/api connection/new disruption/api connection/new is not responding", "disruption", "api"),
            ("disruption/api reason/DisruptionEnded up", "monitor", "disruption/api"),
            ("disruption/api reason/DisruptionSamplerOutageBegan no DNS", "monitor", "disruption/api"),
            ("alert/Hot ns/shop pod/till ALERTS{alertstate=\"firing\"}", "alert", "Hot"),
            ("node/n1 reason/NodeUpdate phase/Drain", "node", "n1"),
            ("node/n1 row/NodeUpdatePhases reason/NodeUpdate phase/Drain", "node", "n1"),
            ("ns/shop pod/till node/n1 container/c reason/ContainerWait", "pod", "till"),
            ("namespace/shop pod/till hmsg/0a reason/BackOff", "monitor", "namespace/shop pod/till hmsg/0a"),
        ] {
            let found = merge_texts(&[&format!("Mar 09 10:00:00.000 - 5s E {record}")]).intervals;
            assert_eq!((found[0].kind.as_str(), found[0].name.as_deref()), (kind, Some(name)), "{record}");
        }
    }
}
