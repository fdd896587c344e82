//! Tells a YAML document from a log that has some YAML in it.

use super::json::is_json;
use super::{FIRST_KEYS, SAMPLE_BYTES, Setting, sample_of};
use crate::parse::cluster_info;
use crate::parse::documents::yaml::{FEW_STRAYS, TopLine};
use crate::parse::formats::starts_like_a_record;
use crate::parse::objects::secrets;

/// Comments and separators may come first, and more of them than lines of a title.
pub(super) fn is_yaml_after_preamble(text: &[u8], setting: Setting<'_>) -> bool {
    let mut start = 0;
    for line in text[..text.len().min(SAMPLE_BYTES)].split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        let decoded = String::from_utf8_lossy(line);
        let first_line = setting.margin.strip(&decoded).trim();
        if !matches!(TopLine::of(first_line), TopLine::Nothing | TopLine::Separator) {
            let is_json = first_line.starts_with(['{', '[']) && is_json(&text[start..], setting);
            return !is_json && is_yaml(first_line, &text[start..], setting);
        }
        start += line.len();
    }
    false
}

pub(super) fn is_yaml(first_line: &str, text: &[u8], setting: Setting<'_>) -> bool {
    let Setting { name, margin, after_title, .. } = setting;
    let is_named = [".yaml", ".yml", ".yaml.gz"].iter().any(|end| name.ends_with(end));
    let starts_object = match TopLine::of(first_line.strip_prefix("- ").unwrap_or(first_line)) {
        TopLine::Key("apiVersion" | "kind" | "type" | "immutable", value) => !value.is_empty(),
        TopLine::Key(key, value) => FIRST_KEYS.contains(&key) && (value.is_empty() || value.starts_with(['{', '['])),
        TopLine::Bracket => sample_of(text, margin)
            .split(['{', ' ', '\r', '\n'])
            .find(|word| !word.is_empty())
            .is_some_and(|word| word.strip_suffix(':').is_some_and(|key| FIRST_KEYS.contains(&key))),
        _ => false,
    };
    let starts_within =
        !after_title && text.starts_with(b"  ") && matches!(TopLine::of(first_line), TopLine::Key(..) | TopLine::Dash);
    if !(starts_object || starts_within || is_named && !after_title && TopLine::of(first_line) != TopLine::Stray) {
        return false;
    }
    let first_section = cluster_info::first_section(text);
    let is_whole = setting.is_whole || first_section.len() < text.len();
    let text = String::from_utf8_lossy(first_section);
    let holds_events = text.contains("involvedObject:") || text.contains("regarding:");
    let holds_objects = are_yaml_objects(&text);
    if holds_events && (starts_object || is_named) || holds_objects && is_named {
        return true;
    }
    let indent_of = |line: &str| crate::text::leading(line.as_bytes(), |byte| byte == b' ');
    let indent = if starts_object { indent_of(margin.strip(&text)) } else { 0 };
    let lines = text.split_inclusive(['\n', '\r']).filter(|line| is_whole || line.ends_with(['\n', '\r']));
    let top_lines = lines.map(|line| {
        let line = margin.strip(line);
        &line[indent_of(line).min(indent)..]
    });
    let mut strays =
        top_lines.filter(|line| !line.starts_with([' ', '\t', '\u{a0}']) && TopLine::of(line) == TopLine::Stray);
    if !after_title && strays.clone().next().is_none() {
        return holds_objects && (starts_object || text.contains("kind:")) || is_named;
    }
    // Text around objects is kept by their reader, but it is not read as a log.
    let has_secret = secrets::shows_in(&text);
    holds_objects
        && starts_object
        && !setting.is_console
        && (has_secret || text.contains("metadata:") && strays.clone().count() <= FEW_STRAYS)
        && !strays.any(starts_like_a_record)
}

/// Whether YAML, which may be cut off, looks like Kubernetes objects.
pub(in crate::parse::documents) fn are_yaml_objects(text: &str) -> bool {
    let starts_with_values = ["data:", "stringData:", "kind: Secret"].iter().any(|start| text.starts_with(start));
    text.contains("apiVersion:") || text.contains("metadata:") || starts_with_values
}
