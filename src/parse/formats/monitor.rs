//! OpenShift's monitor: `Mar 09 10:00:00.000 [- 5s] E locator message` as text, and its items in interval files.
//!
//! ```text
//! Mar 09 10:00:00.000 - 5s E ns/shop pod/till reason/Slow code/2 the drawer sticks
//! \_________ header _______/ \___ locator __/ \___ annotations _/ \____ prose ___/
//! ```
//!
//! Nothing marks where the locator or the annotations end, so they are told by their keys.

use std::sync::LazyLock;

use chrono_tz::Tz;
use regex::Regex;

use super::json::{self, Fields};
use super::{Format, one_line};
use crate::model::{Attrs, Level, SECOND, to_micros, to_seconds};
use crate::parse::record::{Extent, Record, set};
use crate::text::duration::go_seconds;
use crate::text::quote::{split_quoted, unescape};
use crate::text::time::{Stamp, Yearless, month_first};
use crate::text::{leading, skip_blanks, split_word};

pub(in crate::parse) static FORMAT: Format = Format {
    may_begin: |byte| b"JFMASOND".contains(&byte),
    start,
    continues: one_line,
    complete: super::nothing_more,
    #[cfg(test)]
    samples: &[
        ("Mar 09 10:00:00.000 I ns/shop pod/till node/ created", "monitor"),
        ("Mar 09 10:00:00.000 - 999ms E disruption/api connection/new reason/DisruptionBegan down", "monitor"),
    ],
};

/// Finds what may be a header; [`header`] decides.
pub(in crate::parse) const HEADER_PATTERN: &str = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) [ 0-3]?[0-9] [0-9:]{8}\.[0-9]{3} +(?:[-–—] -?[0-9]+m?s +)?[IWE] ";

/// Keys that start the message. `node` and `container` can too, but mean the same on either side.
#[rustfmt::skip]
const ANNOTATIONS: &[&str] = &[
    "alertstate", "cause", "code", "condition", "config", "constructed", "count", "duration", "finishedStatus",
    "firstTimestamp", "from", "image", "interesting", "lastTimestamp", "leader", "local-member-id", "mirrored",
    "pathological", "percentage", "phase", "prev-leader", "prev-priority", "previousPhase", "priority", "reason",
    "request-audit-id", "role", "roles", "severity", "state", "status", "term", "to", "vip",
];

#[rustfmt::skip]
const LOCATOR_KEYS: &[&str] = &[
    "alert", "backend-disruption-name", "clusteroperator", "clusterversion", "component", "connection", "container",
    "daemonset", "deployment", "disruption", "e2e-test", "etcd-member", "hmsg", "host", "instance", "load-balancer",
    "machine", "metric", "metrics-path", "mirror-uid", "name", "namespace", "node", "node-role", "ns",
    "onprem-haproxy", "onprem-keepalived", "plegType", "pod", "podType", "probe", "protocol", "route", "row",
    "server", "service", "shutdown", "statefulset", "target", "test", "uid",
];

/// The order in which the monitor prints these keys; others follow by the alphabet.
const FIRST_KEYS: [&str; 8] = ["namespace", "node", "pod", "uid", "server", "container", "shutdown", "row"];

fn is_among(keys: &[&str], key: &str) -> bool {
    keys.iter().any(|known| known.bytes().next() == key.bytes().next() && *known == key)
}

pub(in crate::parse) struct Header<'a> {
    pub(in crate::parse) stamp: Yearless,
    extent: Extent,
    level: Level,
    /// The locator and the message.
    rest: &'a str,
}

pub(in crate::parse) fn header(line: &str) -> Option<Header<'_>> {
    let (stamp, rest) = month_first(line)?;
    let (mut word, mut rest) = split_word(skip_blanks(rest.strip_prefix(' ')?));
    let mut extent = Extent::Instant;
    // Editors turn the hyphen into a dash.
    if ["-", "–", "—"].contains(&word) {
        let (duration, after) = split_word(rest);
        // An unfinished span is printed with a negative length.
        extent = if duration.starts_with('-') { Extent::Open } else { Extent::Span(to_micros(go_seconds(duration)?)) };
        (word, rest) = split_word(after);
    }
    let &[letter @ (b'I' | b'W' | b'E')] = word.as_bytes() else { return None };
    Some(Header { stamp, extent, level: Level::from_letter(letter)?, rest })
}

/// The records in a text that holds other things too, whether or not it has kept its newlines.
pub(in crate::parse) fn records_in(text: &str) -> impl Iterator<Item = &str> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| Regex::new(HEADER_PATTERN).expect("the pattern is valid"));
    let starts = HEADER.find_iter(text).map(|found| found.start());
    let mut starts = starts.filter(|at| text[..*at].chars().next_back().is_none_or(char::is_whitespace)).peekable();
    std::iter::from_fn(move || {
        let stretch = &text[starts.next()?..starts.peek().copied().unwrap_or(text.len())];
        Some(stretch[..memchr::memchr2(b'\n', b'\r', stretch.as_bytes()).unwrap_or(stretch.len())].trim_end())
    })
}

fn start(line: &str, record: &mut Record) -> bool {
    let Some(Header { stamp, extent, level, rest }) = header(line) else { return false };
    let message = read_locator(rest, &mut record.attrs);
    record.locator.push_str(rest[..rest.len() - message.len()].trim_end());
    record.message.push_str(message.trim_end());
    read_annotations(record);
    fill(Some(Stamp::Yearless(stamp)), extent, Some(level), record);
    true
}

/// The `key/value` at the start of `text`, and the text after it.
fn token(text: &str) -> Option<(&str, &str, &str)> {
    let length = leading(text.as_bytes(), |byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let (key, rest) = text.split_at(length);
    let value = match key {
        // The oldest lines have `container=x` and `test="x"`.
        "container" | "test" => rest.strip_prefix(['/', '='])?,
        _ => rest.strip_prefix('/')?,
    };
    let (value, rest) = match split_quoted(value) {
        Some((name, rest)) if key.ends_with("test") => (name, skip_blanks(rest)),
        _ => split_word(value),
    };
    key.starts_with(|first: char| first.is_ascii_lowercase()).then_some((key, value, rest))
}

/// Nothing marks where the locator ends, so this goes by its keys. Returns the message.
fn read_locator<'a>(text: &'a str, attrs: &mut Attrs) -> &'a str {
    let mut rest = text;
    let mut has_object = false;
    while let Some((key, value, after)) = token(rest) {
        // A Kubernetes event names its object by any kind.
        let is_kind =
            || !has_object || token(after).is_some_and(|(next, ..)| next == "hmsg" || is_among(ANNOTATIONS, next));
        if is_among(ANNOTATIONS, key) || attrs.get(key).is_some() || !(is_among(LOCATOR_KEYS, key) || is_kind()) {
            return rest;
        }
        has_object |= !matches!(key, "ns" | "namespace" | "hmsg");
        if key.ends_with("test") {
            attrs.insert(key, &unescape(value));
        } else {
            attrs.insert(key, value);
        }
        rest = after;
    }
    // The oldest locators can be one bare word.
    if rest.len() == text.len() { split_word(text).1 } else { rest }
}

fn read_annotations(record: &mut Record) {
    let Record { message, attrs, .. } = record;
    let mut prose = message.as_str();
    while let Some((key, value, after)) = token(prose) {
        let is_known = is_among(ANNOTATIONS, key) || matches!(key, "node" | "container");
        // A disruption's prose repeats its locator.
        if !is_known
            && (attrs.get(key).is_some() || !token(after).is_some_and(|(next, ..)| is_among(ANNOTATIONS, next)))
        {
            break;
        }
        if key == "reason" && attrs.get("status").is_some() && starts_a_sentence(value, after) {
            prose = &prose["reason/".len()..];
            break;
        }
        attrs.insert(key, value);
        prose = after;
    }
    if !prose.is_empty() {
        attrs.insert("msg", prose);
    }
}

/// Old operator spans put their whole message after `reason/`.
fn starts_a_sentence(word: &str, rest: &str) -> bool {
    const KINDS: [&str; 7] =
        ["DaemonSet", "StatefulSet", "ReplicaSet", "ConfigMap", "CronJob", "OpenShift", "MachineConfigPool"];
    let has_humps = word.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let looks_like_reason = has_humps && !word.ends_with(':') && !KINDS.contains(&word);
    !rest.is_empty() && !rest.starts_with("changed") && !looks_like_reason
}

/// Fills the columns, and gives what old lines say in prose the keys that new ones use.
fn fill(stamp: Option<Stamp>, extent: Extent, level: Option<Level>, record: &mut Record) {
    let Record { attrs, message, .. } = record;
    let between =
        |opening: &str, closing: char| message.split_once(opening).and_then(|(_, rest)| rest.split(closing).next());
    if let Some(code) = message.strip_prefix("container exited with code ").and_then(|rest| rest.split(' ').next()) {
        attrs.extend([("reason", "ContainerExit"), ("code", code)]);
    }
    if let Some((condition, status)) =
        message.strip_prefix("changed ").and_then(|rest| rest.split(':').next()?.split_once(" to "))
        && matches!(status, "True" | "False" | "Unknown")
    {
        attrs.extend([("condition", condition), ("status", status)]);
    }
    if attrs.get("alert").is_some() {
        attrs.extend(between("alertstate=\"", '"').map(|state| ("alertstate", state)));
        attrs.extend(between("severity=\"", '"').map(|severity| ("severity", severity)));
    }
    let times = message.strip_suffix(" times)").and_then(|rest| rest.rsplit_once('(')).map(|(_, count)| count);
    attrs.extend(times.filter(|count| count.parse::<u64>().is_ok()).map(|count| ("count", count)));

    let field = |key| record.attrs.get(key).unwrap_or_default();
    set(&mut record.about.namespace, record.attrs.get("namespace").unwrap_or_else(|| field("ns")));
    set(&mut record.about.pod, field("pod"));
    set(&mut record.about.container, field("container"));
    // Alerts put an address there.
    set(&mut record.about.node, Some(field("node")).filter(|node| !node.contains(':')).unwrap_or_default());
    set(&mut record.reason, field("reason").trim_end_matches(':'));
    record.format = "monitor".into();
    (record.stamp, record.level, record.extent) = (stamp, level, Some(extent));
    record.duration_s = if let Extent::Span(length) = extent { Some(to_seconds(length)) } else { None };
}

/// Reads an item of an interval file, in any of its three shapes.
pub(super) fn read_item(item: &Fields<'_>, record: &mut Record) -> bool {
    let (Some(locator), Some(message), true) =
        (item.raw("locator"), item.raw("message"), item.has("from") || item.has("to"))
    else {
        return false;
    };
    if let Some(locator) = json::fields(locator) {
        let rank = |key: &str| FIRST_KEYS.iter().position(|first| *first == key).unwrap_or(FIRST_KEYS.len());
        write_tokens(&locator.object("keys"), rank, &mut record.locator, &mut record.attrs);
    } else {
        record.locator.push_str(&json::text(locator));
        read_locator(&record.locator, &mut record.attrs);
    }
    if let Some(message) = json::fields(message) {
        write_tokens(&message.object("annotations"), |_| 0, &mut record.message, &mut record.attrs);
        let prose = message.text("humanMessage");
        record.message.extend([if record.message.is_empty() || prose.is_empty() { "" } else { " " }, &*prose]);
        crate::parse::kubernetes::insert_known(
            &mut record.attrs,
            [("reason", &*message.text("reason")), ("msg", &*prose)],
        );
    } else {
        record.message.push_str(json::text(message).trim_end());
        read_annotations(record);
    }
    record.attrs.extend(
        ["source", "tempSource"].into_iter().find_map(|key| item.raw(key)).map(|source| ("source", json::text(source))),
    );
    // Go's zero time stands for "never" too.
    let [from, to] =
        ["from", "to"].map(|key| item.stamp(key).and_then(|stamp| stamp.in_zone(Tz::UTC)).filter(|ts| *ts > 0));
    let extent = match (from, to) {
        (Some(from), Some(to)) if from == to => Extent::Instant,
        (Some(from), Some(to)) if from < to => Extent::Span(to - from),
        _ => Extent::Open,
    };
    record.has_whole_seconds = from.is_some_and(|from| from % SECOND == 0);
    if from.is_none() && to.is_some() {
        record.attrs.insert("to", &item.text("to"));
    }
    fill(from.map(Stamp::Exact), extent, Level::from_word(&item.text("level")), record);
    true
}

/// Writes a map as the monitor's text would have it.
fn write_tokens(map: &Fields<'_>, rank: impl Fn(&str) -> usize, out: &mut String, attrs: &mut Attrs) {
    let mut pairs: Vec<_> = map.into_iter().collect();
    pairs.sort_by_key(|(key, _)| (rank(key), *key));
    for (key, json) in pairs {
        let value = json::text(json);
        let written = if key == "e2e-test" { format!("{value:?}").into() } else { value.clone() };
        out.extend([if out.is_empty() { "" } else { " " }, key, "/", &*written]);
        attrs.insert(key, &value);
    }
}

#[cfg(test)]
mod tests {
    use super::super::read_line;
    use super::*;

    #[test]
    fn where_the_locator_ends() {
        for (locator, message, reason) in [
            ("ns/a pod/b node/", "0/6 nodes are free", ""),
            ("ns/a pod/b node/n container=c", "container exited with code 2 (Error): x", "ContainerExit"),
            ("ns/a widget/w", "a/b was moved (3 times)", ""),
            (r#"test="[x] a \"b\" c""#, "failed", ""),
            ("kube-apiserver", "is not answering", ""),
            ("ns/a pod/b uid/u", "reason/Reused ip of ns/c pod/d", "Reused"),
            ("disruption/api connection/new", "reason/DisruptionBegan disruption/api stopped", "DisruptionBegan"),
            ("clusteroperator/dns", "condition/Degraded status/True reason/Late changed: x", "Late"),
            ("clusteroperator/dns", "condition/Degraded status/True reason/Unable to start", ""),
            ("clusteroperator/dns", "condition/Degraded status/True reason/PodsDegraded: two are down", ""),
            ("clusteroperator/dns", "condition/Degraded reason/Late status/True two are down", "Late"),
            ("namespace/a node/n hmsg/0a machineset/m", "count/2 reason/Failed no room", "Failed"),
        ] {
            let record = read_line(&FORMAT, &format!("Mar 09 10:00:00.000 W {locator} {message}")).unwrap();
            assert_eq!([&record.locator, &record.message, &record.reason], [locator, message, reason]);
        }
    }

    #[test]
    fn extents() {
        for (written, extent) in
            [("", Extent::Instant), ("- 1s    ", Extent::Span(1_000_000)), ("- -9223372036854ms ", Extent::Open)]
        {
            assert_eq!(
                header(&format!("Mar 09 10:00:00.000 {written}E node/n x")).map(|header| header.extent),
                Some(extent)
            );
        }
    }

    #[test]
    fn a_structured_item_reads_like_its_line() {
        let item = r#"{"level":"Error","locator":{"keys":{"pod":"b","namespace":"a"}},"message":{"humanMessage":"gone","annotations":{"reason":"Exit","code":"2"}},"from":"2024-03-09T10:00:00Z","to":"2024-03-09T10:00:05Z"}"#;
        let [item, line] = [
            read_line(&json::FORMAT, item),
            read_line(&FORMAT, "Mar 09 10:00:00.000 - 5s E namespace/a pod/b code/2 reason/Exit gone"),
        ]
        .map(|record| {
            record.map(|record| (record.locator, record.message, record.attrs, record.about, record.extent)).unwrap()
        });
        assert_eq!(item, line);
    }
}
