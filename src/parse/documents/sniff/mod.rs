//! Tells documents from logs by their start. In doubt a file is a log, of which no text is dropped.

mod json;
mod yaml;

use memchr::memmem;

use self::json::{is_broken_json_secret, is_json};
pub(super) use self::json::{is_job_metadata, starts_json_objects};
pub(super) use self::yaml::are_yaml_objects;
use self::yaml::{is_yaml, is_yaml_after_preamble};
use super::Document;
use super::margin::Margin;
use super::yaml::TopLine;
use crate::model::limits::YEAR_SEARCH_BYTES;
use crate::parse::Context;
use crate::parse::formats::starts_like_a_record;
use crate::parse::runners::is_junit;

const SAMPLE_BYTES: usize = 64 << 10;
const BINARY_SAMPLE_BYTES: usize = 8 << 10;
/// How many lines of title and code fence may stand before a document.
const TITLE_LINES: usize = 8;
/// What the text of an object or a list of them starts with, whether its keys are sorted or not.
const FIRST_KEYS: [&str; 8] = ["apiVersion", "kind", "metadata", "items", "data", "stringData", "immutable", "type"];

/// What is known of a text before the line at which a document may start.
#[derive(Clone, Copy)]
struct Setting<'a> {
    name: &'a str,
    margin: Margin,
    is_whole: bool,
    after_title: bool,
    /// A program's output, which stays a log whatever objects it prints.
    is_console: bool,
}

impl Document {
    /// `None` for a log.
    pub(in crate::parse) fn of(head: &[u8], context: &Context<'_>) -> Option<Document> {
        let sample = &head[..head.len().min(SAMPLE_BYTES)];
        if is_binary(&sample[..sample.len().min(BINARY_SAMPLE_BYTES)]) {
            return Some(Document::Binary);
        }
        let is_whole = head.len() < YEAR_SEARCH_BYTES;
        let name = context.name;
        let mut is_console = context.writer.pod.is_some() || name.ends_with("build-log.txt");
        let mut titles = 0;
        let mut start = 0;
        for line in sample.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let decoded = String::from_utf8_lossy(line);
            let margin = Margin::of(decoded.as_bytes());
            let text = margin.strip(&decoded).trim();
            let rest = &head[start..];
            let setting = Setting { name, margin, is_whole, after_title: titles > 0, is_console };
            let is_preamble = titles == 0 && matches!(TopLine::of(text), TopLine::Nothing | TopLine::Separator);
            let found = match text.as_bytes().first() {
                _ if context.user_formats.matches(text) => return None,
                Some(b'{' | b'[') if is_json(rest, setting) => Some(Document::Json(start, margin)),
                Some(b'"' | b'}' | b']' | b'{') if titles == 0 && is_broken_json_secret(text, rest, setting) => {
                    Some(Document::Json(start, margin))
                }
                Some(b'<') if is_junit(&sample_of(rest, margin)) => Some(Document::Junit(start, margin)),
                Some(b'<') if titles == 0 && is_xml(text, rest, is_whole) => Some(Document::OtherXml),
                Some(_) if is_preamble && is_yaml_after_preamble(rest, setting) => Some(Document::Yaml(0, margin)),
                Some(b'-') if text == "---" => {
                    start += line.len();
                    continue;
                }
                Some(_) if is_yaml(text, rest, setting) => Some(Document::Yaml(start, margin)),
                _ => None,
            };
            titles += usize::from(!text.is_empty());
            // A shell traces its commands so.
            is_console |= text.starts_with("+ ") || titles > 0 && name.ends_with(".log");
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
    let sample = &text[..text.len().min(SAMPLE_BYTES)];
    let sample = simdutf8::basic::from_utf8(sample).map_or_else(|_| String::from_utf8_lossy(sample), Into::into);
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
