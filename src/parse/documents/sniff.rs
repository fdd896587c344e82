//! Tells documents from logs by their start. In doubt a file is a log, of which no text is dropped.

use memchr::memmem;
use serde::de::IgnoredAny;

use super::Document;
use super::margin::Margin;
use crate::model::limits::YEAR_SEARCH_BYTES;
use crate::parse::Context;
use crate::parse::formats::{json, starts_like_a_record};
use crate::parse::runners::is_junit;

const SAMPLE_BYTES: usize = 64 << 10;
const BINARY_SAMPLE_BYTES: usize = 8 << 10;
/// How many lines of title and code fence may stand before a document.
const TITLE_LINES: usize = 8;

impl Document {
    /// `None` for a log.
    pub(in crate::parse) fn of(head: &[u8], context: &Context<'_>) -> Option<Document> {
        let sample = &head[..head.len().min(SAMPLE_BYTES)];
        if is_binary(&sample[..sample.len().min(BINARY_SAMPLE_BYTES)]) {
            return Some(Document::Binary);
        }
        let is_whole = head.len() < YEAR_SEARCH_BYTES;
        let mut titles = 0;
        let mut start = 0;
        for line in sample.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let decoded = String::from_utf8_lossy(line);
            let margin = Margin::of(decoded.as_bytes());
            let text = margin.strip(&decoded).trim();
            let rest = &head[start..];
            let found = match text.as_bytes().first() {
                _ if context.user_formats.matches(text) => return None,
                Some(b'{' | b'[') if is_json(rest, margin, is_whole, titles > 0) => Some(Document::Json(start, margin)),
                Some(b'<') if is_junit(&sample_of(rest, margin)) => Some(Document::Junit(start, margin)),
                Some(b'<') if titles == 0 && is_xml(text, rest, is_whole) => Some(Document::OtherXml),
                Some(b'-') if text == "---" && !context.name.ends_with("ml") => {
                    start += line.len();
                    continue;
                }
                Some(_) if is_yaml(text, rest, margin, context.name, titles > 0) => Some(Document::Yaml(margin)),
                _ => None,
            };
            titles += usize::from(!text.is_empty());
            if found.is_some() || titles > TITLE_LINES || starts_like_a_record(text) || starts_like_a_record(&decoded) {
                return found;
            }
            start += line.len();
        }
        None
    }
}

/// The start of the text, without margins and indentation.
fn sample_of(text: &[u8], margin: Margin) -> String {
    let sample = String::from_utf8_lossy(&text[..text.len().min(SAMPLE_BYTES)]);
    sample
        .split_inclusive(['\n', '\r'])
        .map(|line| margin.strip(line).trim_start_matches([' ', '\t', '\u{a0}']))
        .collect()
}

/// Holes of NULs, colours and the odd stray byte are found in logs; control bytes all over are not.
fn is_binary(sample: &[u8]) -> bool {
    let controls = sample.iter().filter(|byte| matches!(byte, 1..=6 | 14..=21 | 23..=26 | 28..=31)).count();
    let nuls = memchr::memchr_iter(0, sample);
    let (holes, hole_bytes) =
        nuls.fold((0, 0), |(holes, bytes), at| (holes + usize::from(at == 0 || sample[at - 1] != 0), bytes + 1));
    let first_line = || String::from_utf8_lossy(sample.split(|byte| *byte == b'\n').next().unwrap_or_default());
    controls + holes > 8 && (controls + holes) * 25 > sample.len() - hole_bytes && !starts_like_a_record(&first_line())
}

fn is_json(text: &[u8], margin: Margin, is_whole: bool, after_title: bool) -> bool {
    let sample = sample_of(text, margin);
    let opens = |inner: &[char]| sample[1..].trim_start().starts_with(inner);
    if !(sample.starts_with('{') && opens(&['"', '}']) || sample.starts_with('[') && opens(&['{', '"', ']'])) {
        return false;
    }
    let mut values = serde_json::Deserializer::from_str(&sample).into_iter::<IgnoredAny>();
    let (value, rest) = match values.next() {
        Some(Ok(_)) => sample.split_at(values.byte_offset()),
        // A document that is cut off or broken is read as far as it goes, or else as text.
        _ => (sample.as_str(), ""),
    };
    let is_one_line = !value.trim_end().contains(['\n', '\r']);
    let is_list = value.starts_with('[') || value.contains("\"items\"");
    let holds_records = ["\"locator\"", "\"involvedObject\"", "\"regarding\"", "\"auditID\"", "\"dependencies\""]
        .iter()
        .any(|key| value.contains(key));
    let first_line = value.lines().next().unwrap_or_default();
    let is_log_line = is_one_line
        && json::fields(value)
            .is_some_and(|fields| fields.is_record() || ["log", "MESSAGE", "Action"].iter().any(|key| fields.has(key)));
    if is_log_line || (starts_like_a_record(first_line) && first_line.contains("\"msg\":")) {
        return false;
    }
    if holds_records && (is_list || !is_one_line) && (!after_title || !is_one_line || rest.trim().len() < 8) {
        return true;
    }
    !after_title && is_only_json(text, is_whole, is_one_line)
}

/// Whether nothing but JSON follows: one value, or several that each take several lines.
fn is_only_json(text: &[u8], is_whole: bool, is_one_line: bool) -> bool {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>().enumerate();
    values.all(|(index, value)| {
        (index == 0 || !is_one_line) && value.err().is_none_or(|error| error.is_eof() && !is_whole)
    })
}

fn is_xml(first_line: &str, text: &[u8], is_whole: bool) -> bool {
    let name = &first_line[1..].split([' ', '>', '/']).next().unwrap_or_default().to_ascii_lowercase();
    let is_tag = name.starts_with(|first: char| first.is_ascii_alphabetic());
    let is_closed = || {
        text.trim_ascii_end().ends_with(b">")
            && (memmem::find(text, b"</").is_some() || text.trim_ascii_end().ends_with(b"/>"))
    };
    let is_declared = ["?xml", "!doctype", "html"].contains(&name.as_str());
    if is_whole { (is_declared || is_tag) && is_closed() } else { is_declared }
}

fn is_yaml(first_line: &str, text: &[u8], margin: Margin, name: &str, after_title: bool) -> bool {
    let is_named = [".yaml", ".yml", ".yaml.gz"].iter().any(|end| name.ends_with(end));
    if !(first_line.starts_with("apiVersion: ") || is_named && !after_title) {
        return false;
    }
    let text = String::from_utf8_lossy(text);
    let holds_events = text.contains("involvedObject:") || text.contains("regarding:");
    let indent = crate::text::leading(margin.strip(&text).as_bytes(), |byte| byte == b' ');
    let mut lines = text
        .split_inclusive(['\n', '\r'])
        .filter(|line| line.ends_with(['\n', '\r']) || text.len() < YEAR_SEARCH_BYTES);
    // Text around a list of events is kept by its reader; around any other document it would be lost.
    holds_events || !after_title && lines.all(|line| is_yaml_line(margin.strip(line).get(indent..).unwrap_or_default()))
}

/// Whether a line can stand at the top level of a manifest.
pub(super) fn is_yaml_line(line: &str) -> bool {
    let line = line.trim_end();
    let is_key = |key: &str| key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./\"".contains(&byte));
    line.is_empty()
        || line.starts_with([' ', '\u{a0}', '#', '-', '\''])
        || line == "..."
        || line.split_once(':').is_some_and(|(key, value)| is_key(key) && (value.is_empty() || value.starts_with(' ')))
}
