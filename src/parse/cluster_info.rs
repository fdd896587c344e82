//! `kubectl cluster-info dump` writes lists of objects, and the log of each container between two marks.
//!
//! ```text
//! {"kind": "PodList", "items": [...]}
//! ==== START logs for container app of pod shop/till ====
//! I0610 10:00:00.000000 1 main.go:9] open
//! ==== END logs for container app of pod shop/till ====
//! {"kind": "EventList", "items": [...]}
//! ```
//!
//! Each section is read like a file of its own.

use std::io::{self, Read};

use memchr::memmem;

use super::documents::Document;
use super::objects::latest_time;
use super::{Context, DateHints, Opened, Outcome, read_head, read_opened};
use crate::model::{Attrs, Event, Position, Sink, SourceStatus, Subject, known};
use crate::text::decode::Encoding;

const START: &str = "==== START logs for container ";
const END: &str = "==== END logs for container ";
/// No mark is longer, with its names.
const LONGEST_MARK: usize = 1024;
const BUFFER_BYTES: usize = 128 << 10;

/// As a folder, the dump has a file for each pod that holds only logs.
pub(super) fn starts_with_log(head: &[u8]) -> bool {
    head.starts_with(START.as_bytes())
}

/// The text before the first log.
pub(super) fn first_section(head: &[u8]) -> &[u8] {
    let start = memmem::find_iter(head, START).find(|&at| at > 0 && head[at - 1] == b'\n');
    &head[..start.unwrap_or(head.len())]
}

/// Reads a text that starts with objects or a log's mark. With no marks it is one section.
pub(super) fn read(opened: Opened<'_>, context: &Context<'_>, sink: &mut dyn Sink) -> Outcome {
    let Opened { head, rest, encoding, start } = opened;
    let mut input =
        Sections { buffer: head, at: 0, rest, encoding, position: start, in_log: false, at_line_start: true };
    let mut dates = context.dates;
    let mut outcome = Outcome { status: SourceStatus::Skipped, ..Outcome::default() };
    let mut mark = String::new();
    loop {
        let start = input.position;
        let head = read_head(&mut input, Vec::new());
        let writer = if input.in_log { writer_in(&mark) } else { context.writer.clone() };
        let document = if input.in_log { None } else { Document::of(&head, context) };
        if document.is_some() && context.dates.run_date.is_none() {
            dates = DateHints { run_date: dates.run_date.max(time_of_dump(&head)), ..dates };
        }
        if !head.is_empty() {
            let context = Context { writer, dates, ..*context };
            let section = read_opened(Opened { head, rest: &mut input, encoding, start }, document, &context, sink);
            outcome = joined(outcome, section);
        }
        drop(io::copy(&mut input, &mut io::sink()));
        let position = input.position;
        let Some(next) = input.take_mark() else { return outcome };
        sink.event(
            &Event { position, format: "text".into(), message: known(&next), ..Event::default() },
            &Attrs::default(),
        );
        outcome = joined(outcome, Outcome::default());
        mark = next;
    }
}

/// Only the lists that a dump starts with are searched, which spares the work for any other document.
fn time_of_dump(head: &[u8]) -> Option<i64> {
    let is_of_dump =
        ["NodeList", "EventList", "PodList"].iter().any(|kind| memmem::find(head, kind.as_bytes()).is_some());
    if is_of_dump { latest_time(head) } else { None }
}

fn writer_in(mark: &str) -> Subject<'_> {
    let names = mark.strip_prefix(START).and_then(|names| names.trim_end_matches([' ', '=']).split_once(" of pod "));
    let (container, pod) = names.unwrap_or_default();
    let (namespace, pod) = pod.split_once('/').unwrap_or(("", pod));
    Subject { namespace: known(namespace), pod: known(pod), container: known(container) }
}

fn joined(before: Outcome, next: Outcome) -> Outcome {
    match (before.status, next.status) {
        (SourceStatus::Skipped, _) => return next,
        (_, SourceStatus::Skipped) => return before,
        _ => {}
    }
    let note = match (before.note, next.note) {
        (Some(one), Some(other)) if one.len() < LONGEST_MARK => Some(format!("{one}; {other}")),
        (one, other) => one.or(other),
    };
    let status = if before.status.is_damaged() { before.status } else { next.status };
    Outcome { status, note, year: before.year.or(next.year), ..before }
}

/// Ends at each mark, until that is taken.
struct Sections<'a> {
    buffer: Vec<u8>,
    /// How much of the buffer was handed on.
    at: usize,
    rest: &'a mut dyn Read,
    encoding: Encoding,
    position: Position,
    in_log: bool,
    at_line_start: bool,
}

impl Sections<'_> {
    /// Makes sure that the buffer has a whole mark more than one byte, unless the text ends first.
    fn fill(&mut self) -> io::Result<()> {
        if self.buffer.len() - self.at <= LONGEST_MARK {
            self.buffer.drain(..self.at);
            self.at = 0;
            self.rest.take(BUFFER_BYTES as u64).read_to_end(&mut self.buffer)?;
        }
        Ok(())
    }

    /// How many of the next bytes, and at most `wanted`, surely come before a mark.
    fn before_mark(&self, wanted: usize) -> usize {
        let unread = &self.buffer[self.at..];
        let sure = if unread.len() > LONGEST_MARK { unread.len() - LONGEST_MARK } else { unread.len() }.min(wanted);
        let searched = &unread[..unread.len().min(sure + START.len())];
        let is_mark = |&at: &usize| {
            let starts_line = at.checked_sub(1).map_or(self.at_line_start, |before| unread[before] == b'\n');
            // A log may lack its last line break.
            starts_line && unread[at..].starts_with(START.as_bytes())
                || self.in_log && unread[at..].starts_with(END.as_bytes())
        };
        memmem::find_iter(searched, "==== ").find(is_mark).unwrap_or(sure).min(sure)
    }

    fn consume(&mut self, length: usize) {
        let taken = &self.buffer[self.at..self.at + length];
        self.position.line += memchr::memchr_iter(b'\n', taken).count() as u64;
        self.position.byte_offset += self.encoding.width(taken);
        self.at_line_start = taken.last().map_or(self.at_line_start, |last| *last == b'\n');
        self.at += length;
    }

    /// At the end of a section: the mark that ends it, if the text goes on.
    fn take_mark(&mut self) -> Option<String> {
        self.fill().ok()?;
        let unread = &self.buffer[self.at..];
        let line = unread[..unread.len().min(LONGEST_MARK)].split_inclusive(|byte| *byte == b'\n').next()?;
        let mark = String::from_utf8_lossy(line).trim_end().to_owned();
        self.consume(line.len());
        self.in_log = mark.starts_with(START);
        Some(mark)
    }
}

impl Read for Sections<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.fill()?;
        let length = self.before_mark(out.len());
        out[..length].copy_from_slice(&self.buffer[self.at..self.at + length]);
        self.consume(length);
        Ok(length)
    }
}
