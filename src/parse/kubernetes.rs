//! What Kubernetes components say in a set way, whichever logger they use: objects, events, requests, traces.

use super::record::{Names, Record, set};
use super::trace;
use crate::model::Attrs;
use crate::text::duration::go_seconds;
use crate::text::{split_first, split_last, split_word};

/// Fills the columns that a record's message and fields give.
#[inline]
pub(super) fn read_conventions(record: &mut Record) {
    if !record.attrs.is_empty() {
        read_fields(record);
    }
    if record.message.starts_with("Trace[") {
        trace::read_header(record);
    } else if record.message.starts_with("Event(v1.ObjectReference{") {
        read_classic_event(record);
    } else if record.attrs.is_empty() && record.message.ends_with(']') {
        read_old_request(record);
    }
}

/// Whether this is a reason for machines, such as `BackOff`, and no prose.
pub(super) fn is_machine_reason(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_uppercase())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_'))
        && !text.is_empty()
        && text != "null"
}

fn read_fields(record: &mut Record) {
    let Record { attrs, about, reason, duration_s, .. } = record;
    let mut object = None;
    for (key, value) in attrs.iter() {
        match key {
            "pod" | "Pod" | "podName" => read_reference("Pod", value, about),
            "node" | "Node" | "nodeName" => read_reference("Node", value, about),
            "namespace" | "podNamespace" if about.namespace.is_empty() && is_name(value) => {
                set(&mut about.namespace, value)
            }
            "container" | "containerName" if is_name(value) => set(&mut about.container, value),
            "reason" if is_machine_reason(value) => set(reason, value),
            "latency" => *duration_s = go_seconds(value),
            "object" => object = Some(value),
            _ => {}
        }
    }
    if let (Some(object), Some(kind)) = (object, attrs.get("kind")) {
        let (namespace, name) = reference(object);
        about.set_object(kind, namespace, name, attrs.get("fieldPath").unwrap_or_default());
        let name = name.to_owned();
        attrs.insert("name", &name);
    }
}

fn read_reference(kind: &str, value: &str, about: &mut Names) {
    match (kind, reference(value)) {
        (_, (_, name)) if !is_name(name) => {}
        ("Node", (_, name)) => set(&mut about.node, name),
        (_, (namespace, name)) => {
            set(&mut about.pod, name);
            if is_name(namespace) {
                set(&mut about.namespace, namespace);
            }
        }
    }
}

/// The namespace and name in `ns/name`, or in the object that klog's JSON makes of it.
fn reference(value: &str) -> (&str, &str) {
    if value.starts_with('{') {
        let field = |key: &str| value.split_once(key).and_then(|(_, rest)| rest.split('"').nth(1)).unwrap_or_default();
        return (field("\"namespace\":"), field("\"name\":"));
    }
    value.split_once('/').unwrap_or(("", value))
}

/// `Event(v1.ObjectReference{Kind:"Pod", ...}): type: 'Normal' reason: 'Pulled' text`
fn read_classic_event(record: &mut Record) -> Option<()> {
    let Record { message, attrs, about, reason, .. } = record;
    let (object, rest) = split_first(message, "}): type: '")?;
    let (event_type, rest) = split_first(rest, "' reason: '")?;
    let (cause, text) = rest.split_once('\'')?;
    let (mut kind, mut namespace, mut name, mut field_path) = ("", "", "", "");
    let mut pieces = object.split('"');
    while let (Some(label), Some(value)) = (pieces.next(), pieces.next()) {
        match label.rsplit(['{', ' ']).next() {
            Some("Kind:") => kind = value,
            Some("Namespace:") => namespace = value,
            Some("Name:") => name = value,
            Some("FieldPath:") => field_path = value,
            _ => {}
        }
    }
    about.set_object(kind, namespace, name, field_path);
    set(reason, cause);
    insert_known(
        attrs,
        [("msg", text.trim_start()), ("kind", kind), ("name", name), ("type", event_type), ("reason", cause)],
    );
    Some(())
}

/// `GET /path: (1.5ms) 200 [agent ip:port]`, under the keys that later versions use.
fn read_old_request(record: &mut Record) -> Option<()> {
    let (verb, rest) = split_word(&record.message);
    if !rest.starts_with('/') || !verb.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return None;
    }
    let (uri, rest) = split_first(rest, ": (")?;
    let (latency, rest) = split_first(rest, ") ")?;
    record.duration_s = Some(go_seconds(latency)?);
    let (agent, address) =
        split_last(rest, " [").and_then(|(_, client)| client.strip_suffix(']')?.rsplit_once(' ')).unwrap_or_default();
    let code = rest.split_whitespace().next().filter(|code| code.parse::<u16>().is_ok()).unwrap_or_default();
    insert_known(
        &mut record.attrs,
        [("verb", verb), ("URI", uri), ("latency", latency), ("resp", code), ("userAgent", agent), ("srcIP", address)],
    );
    Some(())
}

pub(super) fn insert_known<'a>(attrs: &mut Attrs, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) {
    attrs.extend(pairs.into_iter().filter(|(_, value)| !value.is_empty()));
}

#[cfg(test)]
mod tests {
    use crate::parse::formats::{klog, read_line};

    #[test]
    fn what_a_record_is_about() {
        for (message, names, reason, duration_s) in [
            (
                r#""Probe failed" pod="shop/till-0" containerName="till" node="n1""#,
                ["shop", "till-0", "till", "n1"],
                "",
                None,
            ),
            (
                r#""Bound" pod={"name":"till-0","namespace":"shop"} reason="it fits""#,
                ["shop", "till-0", "", ""],
                "",
                None,
            ),
            (
                r#""Event occurred" object="n2" kind="Node" type="Normal" reason="Rebooted""#,
                ["", "", "", "n2"],
                "Rebooted",
                None,
            ),
            (
                r#"Event(v1.ObjectReference{Kind:"Pod", Namespace:"shop", Name:"till-0", UID:"", FieldPath:"spec.containers{till}"}): type: 'Warning' reason: 'BackOff' it's down"#,
                ["shop", "till-0", "till", ""],
                "BackOff",
                None,
            ),
            (r#""HTTP" verb="GET" URI="/livez" latency="1.5ms" resp=200"#, [""; 4], "", Some(0.0015)),
            (r#"verb="GET" URI="/livez" latency=2s resp=200"#, [""; 4], "", Some(2.0)),
            ("GET /livez: (250µs) 200 [probe/1 10.0.0.1:80]", [""; 4], "", Some(0.00025)),
        ] {
            let record = read_line(&klog::FORMAT, &format!("I0309 10:00:00.000001 1 a.go:1] {message}")).unwrap();
            let about = &record.about;
            assert_eq!([&about.namespace, &about.pod, &about.container, &about.node], names, "{message}");
            assert_eq!((record.reason.as_str(), record.duration_s), (reason, duration_s), "{message}");
        }
    }
}
