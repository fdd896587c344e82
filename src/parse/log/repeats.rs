//! Lost newlines in a log whose lines all open the same way: each repeat of that opening starts a line.
//!
//! ```text
//! 2024/03/09 10:00:00 back at 2024/03/09 11:00:00 sharp 2024/03/09 10:00:01 closed
//! ^ the opening               ^ a value, after "at"     ^ the same shape, and not earlier: a new line
//! ```

use memchr::{memchr_iter, memmem};
use serde::de::IgnoredAny;

use super::cutter::may_hold_header;
use crate::model::{Micros, SECOND};
use crate::parse::formats::{klog, logfmt, monitor, starts_like_a_record};
use crate::text::pairs::key_length;
use crate::text::quote::split_quoted;
use crate::text::skip_blanks;
use crate::text::time::{DAY, Stamp, dated, month_first};

/// Where further lines start in `line`. Without `thorough`, only what is cheap to rule out is looked for.
pub(super) fn find(line: &str, thorough: bool) -> Vec<usize> {
    let text = skip_blanks(line);
    let mut starts = match text.as_bytes().first() {
        Some(b'{') if thorough => objects(text),
        Some(_) if thorough => stamps(text)
            .or_else(|| first_keys(text))
            .or_else(|| pod_prefixes(text))
            .or_else(|| stamps_after_title(text))
            .unwrap_or_default(),
        _ => return Vec::new(),
    };
    starts.iter_mut().for_each(|start| *start += line.len() - text.len());
    starts
}

fn objects(text: &str) -> Vec<usize> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut starts = Vec::new();
    while let Some(Ok(_)) = values.next() {
        let rest = skip_blanks(&text[values.byte_offset()..]);
        if starts_like_a_record(rest) || !rest.is_empty() && !starts.is_empty() {
            starts.push(text.len() - rest.len());
        }
        if !rest.starts_with('{') {
            break;
        }
    }
    starts
}

/// A stamp that opens a text.
struct Opening {
    /// Good only for ordering stamps of one shape.
    ts: Micros,
    length: usize,
    shape: Shape,
}

/// What the stamps of one logger have in common.
#[derive(PartialEq)]
struct Shape {
    is_bracketed: bool,
    starts_with_digit: bool,
    has_slashes: bool,
    has_t: bool,
    has_fraction: bool,
    ends_with_z: bool,
    next_byte: Option<u8>,
}

fn opening_stamp(text: &str) -> Option<Opening> {
    let is_bracketed = text.starts_with('[');
    let text = &text[usize::from(is_bracketed)..];
    let runner =
        || klog::level_and_stamp(text).filter(|(.., rest)| rest.starts_with(']')).map(|(_, stamp, rest)| (stamp, rest));
    let yearless = || month_first(text).or_else(runner).map(|(stamp, rest)| (stamp.comparable(), rest));
    let (ts, rest) = match dated(text) {
        Some((Stamp::Exact(ts) | Stamp::Local(ts) | Stamp::Ambiguous(ts, _), rest)) => (ts, rest),
        _ => yearless()?,
    };
    let stamp = &text.as_bytes()[..text.len() - rest.len()];
    let shape = Shape {
        is_bracketed,
        starts_with_digit: stamp[0].is_ascii_digit(),
        has_slashes: stamp[4] == b'/',
        has_t: stamp.get(10) == Some(&b'T'),
        has_fraction: stamp.contains(&b'.'),
        ends_with_z: stamp.ends_with(b"Z"),
        next_byte: rest.bytes().next(),
    };
    Some(Opening { ts, length: stamp.len(), shape })
}

/// Whether a time or an object after this text would be part of its sentence.
pub(super) fn awaits_a_value(text: &str) -> bool {
    const BEFORE_A_TIME: [&str; 14] =
        ["at", "to", "from", "until", "since", "after", "before", "is", "on", "by", "of", "than", "for", "@"];
    let word = text.trim_end().rsplit(' ').next().unwrap_or_default();
    BEFORE_A_TIME.contains(&word) || word.ends_with(['=', ','])
}

/// A stamp inside a message differs from the line's own in its shape, in its time or in the word before it.
fn stamps(text: &str) -> Option<Vec<usize>> {
    let first = opening_stamp(text)?;
    if monitor::header(text).is_some() {
        return None;
    }
    let mut starts = Vec::new();
    let mut last = first.ts;
    for at in memchr_iter(b' ', text.as_bytes()).map(|space| space + 1) {
        let Some(next) = opening_stamp(&text[at..]) else { continue };
        // Only wrappers stamp to the nanosecond.
        let in_sentence = next.length < 28 && awaits_a_value(&text[..at]);
        if next.shape == first.shape && (last - SECOND..last + DAY).contains(&next.ts) && !in_sentence {
            starts.push(at);
            last = next.ts;
        }
    }
    Some(starts)
}

/// The same after some words or a cut-off record, if enough stamps follow to be sure.
fn stamps_after_title(text: &str) -> Option<Vec<usize>> {
    let spaces = memchr_iter(b' ', text.as_bytes()).take_while(|space| *space < 1000);
    let first = spaces
        .map(|space| space + 1)
        .find(|at| opening_stamp(&text[*at..]).is_some() && !awaits_a_value(&text[..*at]))?;
    let later = stamps(&text[first..])
        .filter(|later| later.len() >= 3 && !starts_like_a_record(text) && !may_hold_header(&text[..first]))?;
    Some([0].into_iter().chain(later).map(|at| first + at).collect())
}

/// logfmt's first key starts another line where it stands outside quotes, with the rest of a header behind it.
fn first_keys(text: &str) -> Option<Vec<usize>> {
    let key = &text[..=key_length(text)?];
    if !["time=", "ts=", "level=", "t="].contains(&key) {
        return None;
    }
    let mut starts = Vec::new();
    let mut at = 0;
    while let Some(found) = memchr::memchr2(b' ', b'"', &text.as_bytes()[at..]) {
        at += found;
        at += split_quoted(&text[at..]).map_or(1, |(inside, _)| inside.len() + 2);
        if text.as_bytes()[at - 1] == b' ' && text[at..].starts_with(key) && logfmt::starts_with_header(&text[at..]) {
            starts.push(at);
        }
    }
    Some(starts)
}

fn pod_prefixes(text: &str) -> Option<Vec<usize>> {
    text.starts_with("[pod/").then(|| memmem::find_iter(text.as_bytes(), " [pod/").map(|space| space + 1).collect())
}
