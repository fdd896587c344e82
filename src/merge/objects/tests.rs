use serde_json::{Value, json};

use super::super::merge_texts;
use crate::model::{Collected, SECOND};
use crate::text::time::utc;

/// The same rows must come in any order of the sources.
fn merge<T: PartialEq + std::fmt::Debug>(sources: &[String], rows: impl Fn(Collected) -> T) -> T {
    let mut texts: Vec<&str> = sources.iter().map(String::as_str).collect();
    let forwards = rows(merge_texts(&texts));
    texts.reverse();
    assert_eq!(forwards, rows(merge_texts(&texts)));
    forwards
}

fn list(item: Value) -> String {
    format!("{:#}", json!({"apiVersion": "v1", "items": [item], "kind": "List"}))
}

fn pod(uid: Option<&str>, version: Option<&str>, restarts: i64) -> String {
    let state = json!({"running": {"startedAt": at(restarts)}});
    list(json!({"kind": "Pod", "metadata": {"name": "till", "uid": uid, "resourceVersion": version},
                "status": {"containerStatuses": [{"name": "app", "restartCount": restarts, "state": state}]}}))
}

#[test]
fn the_newest_copy_of_each_object_counts() {
    let cases: [(&[String], &[i64]); 5] = [
        (&[pod(Some("a"), Some("99"), 1), pod(Some("a"), Some("100"), 2), pod(Some("a"), Some("100"), 2)], &[2]),
        (&[pod(Some("a"), None, 1), pod(Some("a"), None, 2)], &[2]),
        (&[pod(None, Some("1"), 1), pod(None, Some("2"), 2)], &[2]),
        (&[pod(Some("a"), Some("1"), 1), pod(None, None, 2)], &[1]),
        (&[pod(Some("a"), Some("1"), 1), pod(Some("b"), Some("2"), 2)], &[1, 2]),
    ];
    for (sources, expected) in cases {
        let restarts = merge(sources, |found| {
            let mut restarts: Vec<i64> = found.resources.iter().filter_map(|pod| pod.containers[0].restarts).collect();
            restarts.sort();
            restarts
        });
        assert_eq!(restarts, expected);
    }
}

#[test]
fn a_container_has_a_row_once_it_has_a_status() {
    let spec = json!({"initContainers": [{"name": "setup"}], "containers": [{"name": "app", "image": "till:1"}]});
    let conditions = json!([{"type": "Odd", "status": true}, "nonsense"]);
    let status = json!({"conditions": conditions, "containerStatuses": [{"name": "app", "image": "sha256:0a", "restartCount": 2}]});
    let pod = json!({"kind": "Pod", "metadata": {"name": "till"}, "spec": spec, "status": status});
    let pod = merge_texts(&[&list(pod)]).resources.remove(0);
    let containers: Vec<_> =
        pod.containers.iter().map(|it| (&*it.name, it.is_init, it.image.as_deref(), it.restarts)).collect();
    assert_eq!(containers, [("app", false, Some("till:1"), Some(2))]);
    assert_eq!(pod.conditions.iter().map(|it| it.status.as_deref()).collect::<Vec<_>>(), [Some("True")]);
}

fn at(second: i64) -> String {
    format!("2024-03-09T10:{:02}:{:02}Z", second / 60, second % 60)
}

fn event(changes: &str, times: &[i64]) -> String {
    list(json!({
        "metadata": {"uid": format!("{changes}{}", times[0])}, "involvedObject": {"kind": "Deployment", "name": "operator"},
        "reason": "OperatorStatusChanged", "message": format!("Status for clusteroperator/dns changed: {changes}"),
        "count": times.len(), "firstTimestamp": at(times[0]), "lastTimestamp": at(times[times.len() - 1]),
    }))
}

fn degraded(status: &str, since: i64) -> String {
    let condition = json!({"type": "Degraded", "status": status, "reason": "Late", "lastTransitionTime": at(since)});
    list(
        json!({"kind": "ClusterOperator", "metadata": {"name": "dns", "uid": "u", "resourceVersion": since.to_string()},
                "status": {"conditions": [condition]}}),
    )
}

#[test]
fn the_newest_copy_of_an_event_counts() {
    let counts = merge(&[event("a", &[1, 2]), event("a", &[1]), event("a", &[1, 2])], |found| {
        found.events.iter().map(|(_, attrs)| attrs.get("count").unwrap().to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(counts, ["2"]);
}

#[test]
fn events_and_conditions_make_the_spans_of_an_operator() {
    let begins = |times: &[i64]| event(r#"Degraded changed from False to True ("no pods")"#, times);
    let ends = |times: &[i64]| event(r#"Progressing set to True (""),Degraded changed from True to False ("")"#, times);
    let monitor =
        |span: &str| format!("Mar 09 10:00:{span} E clusteroperator/dns condition/Degraded status/True reason/Seen");
    let quoted = r#"Degraded message changed from "a" to "b \"c\",Available changed from True to False (\"\")""#;
    let cases: [(&[String], &str); 14] = [
        (&[begins(&[10]), ends(&[40]), degraded("False", 39)], "10-39"),
        (&[begins(&[10]), degraded("False", 40)], "10-40"),
        (&[begins(&[10]), begins(&[10])], "10-"),
        (&[begins(&[11]), degraded("True", 10)], "10- Late"),
        (&[degraded("True", 10), degraded("False", 40)], "10-40 Late"),
        (&[begins(&[10, 100]), ends(&[20, 130])], "10-20, 100-130"),
        (&[ends(&[40]), degraded("False", 40)], "-40"),
        (&[ends(&[41]), degraded("False", 40)], "-40"),
        (&[begins(&[10]), degraded("True", 200)], "10-~200, 200- Late"),
        (&[degraded("False", 40), event(quoted, &[50]), event(r#"Degraded set to Unknown ("")"#, &[1])], ""),
        (&[begins(&[10]), degraded("False", 40), monitor("11.000 - 29s")], "11-40 Seen"),
        (&[degraded("True", 10), monitor("30.000 - 20s")], "30-50 Seen"),
        (&[degraded("True", 200), monitor("10.000 - 20s")], "10-30 Seen, 200- Late"),
        (&[begins(&[10]), ends(&[10]), degraded("False", 10)], "10-10"),
    ];
    let second = |ts: Option<i64>| ts.map_or(String::new(), |ts| ((ts - utc(&at(0)).unwrap()) / SECOND).to_string());
    for (sources, expected) in cases {
        let spans = merge(sources, |mut found| {
            found.intervals.sort_by_key(|span| span.start_ts);
            let words = found.intervals.iter().map(|span| {
                let (guess, reason) =
                    (if span.ts_inferred { "~" } else { "" }, span.reason.as_deref().unwrap_or_default());
                format!("{}-{guess}{} {reason}", second(span.start_ts), second(span.end_ts)).trim_end().to_owned()
            });
            words.collect::<Vec<_>>().join(", ")
        });
        assert_eq!(spans, expected, "{sources:?}");
    }
}
