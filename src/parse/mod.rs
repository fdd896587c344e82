//! The bytes of one source into events, intervals and tests. Nothing here knows of Arrow, files or clocks.

mod ci;
mod cluster_info;
mod documents;
mod emit;
mod followers;
mod formats;
mod kubernetes;
mod level;
mod log;
mod objects;
#[cfg(test)]
mod properties;
mod record;
mod recording;
mod runners;
mod steps;
mod syncs;
mod trace;
mod year;

use std::io::{self, Read};

pub(crate) use ci::{CiConsole, CiStep, CiWatcher};
use documents::{Document, Verdict};
use emit::Emitter;
pub(crate) use formats::user::UserFormats;
use log::LogReader;
pub(crate) use objects::latest_time;
pub(crate) use year::DateHints;

use crate::model::limits::YEAR_SEARCH_BYTES;
use crate::model::{JobResult, Position, RunFacts, Sink, SourceStatus, Subject, YearSource};
use crate::text::decode::{Decoded, Encoding, decode};
use crate::text::lines::LineReader;

/// Stored with each source. Raise it when a parser gives other rows for the same bytes.
pub(crate) const VERSION: u32 = 2;

/// What is known about a source before it is read.
pub(crate) struct Context<'a> {
    /// Its path inside its run.
    pub(crate) name: &'a str,
    /// Who wrote it, and on which node, as far as its path says.
    pub(crate) writer: Subject<'a>,
    pub(crate) node: Option<&'a str>,
    pub(crate) dates: DateHints,
    pub(crate) user_formats: &'a UserFormats,
}

/// How the reading of a source went. Limits are reported to the sink.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub(crate) status: SourceStatus,
    pub(crate) note: Option<String>,
    /// Where the year came from and which it was, if a stamp needed one.
    pub(crate) year: Option<(YearSource, i32)>,
    /// The job that a Prow URL in the text names, if it names just one.
    pub(crate) job: Option<RunFacts>,
    /// What the CI system said of the job, if the source is its console.
    pub(crate) result: Option<JobResult>,
}

/// Reads a decompressed source. A failed read ends it as `partial`, with the rows before it delivered.
/// A skipped source is not read to its end.
pub(crate) fn read(input: &mut dyn Read, context: &Context<'_>, sink: &mut dyn Sink) -> Outcome {
    let mut input = UntilFailure { input, bytes: 0, failure: None };
    let mut outcome = read_text_of_any_encoding(&mut input, context, sink);
    if let Some(failure) = input.failure {
        outcome.status = if input.bytes == 0 { SourceStatus::Failed } else { SourceStatus::Partial };
        outcome.note = Some(failure.to_string());
    }
    outcome
}

/// The start of a text, from which its kind and its year are told, and the way to the rest.
struct Opened<'a> {
    head: Vec<u8>,
    rest: &'a mut dyn Read,
    encoding: Encoding,
    /// Where in the file `head` starts.
    start: Position,
}

impl Opened<'_> {
    fn read_lines(mut self, sink: &mut impl crate::text::lines::LineSink) {
        LineReader::new(&self.head, self.encoding, self.start).read(&mut self.head, self.rest, sink);
    }
}

fn read_text_of_any_encoding(input: &mut dyn Read, context: &Context<'_>, sink: &mut dyn Sink) -> Outcome {
    // `UntilFailure` keeps any error for the outcome.
    let Ok(Decoded { mut text, encoding, mark_bytes }) = decode(input) else { return Outcome::default() };
    let head = read_head(&mut text, Vec::with_capacity(YEAR_SEARCH_BYTES));
    let document = Document::of(&head, context);
    let may_have_sections = cluster_info::starts_with_log(&head) || document.is_some_and(|found| found.is_list(&head));
    let opened = Opened { head, rest: &mut text, encoding, start: Position { line: 1, byte_offset: mark_bytes } };
    if may_have_sections {
        cluster_info::read(opened, context, sink)
    } else {
        read_opened(opened, document, context, sink)
    }
}

fn read_head(text: &mut dyn Read, mut buffer: Vec<u8>) -> Vec<u8> {
    drop(text.take(YEAR_SEARCH_BYTES as u64).read_to_end(&mut buffer));
    buffer
}

fn read_opened(opened: Opened<'_>, document: Option<Document>, context: &Context<'_>, sink: &mut dyn Sink) -> Outcome {
    let mut emitter = Emitter::new(&opened.head, context, sink);
    let Verdict { status, note } = match document {
        Some(document) => document.read(opened, context, &mut emitter),
        None => {
            LogReader::read(opened, context, &mut emitter);
            Verdict::WHOLE
        }
    };
    let outcome = emitter.finish();
    let notes: Vec<String> = note.into_iter().chain(outcome.note).collect();
    Outcome { status, note: (!notes.is_empty()).then(|| notes.join("; ")), ..outcome }
}

/// Ends where its input fails, so that every reader delivers what came before.
struct UntilFailure<'a> {
    input: &'a mut dyn Read,
    bytes: u64,
    failure: Option<io::Error>,
}

impl Read for UntilFailure<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.failure.is_none() {
            match self.input.read(buffer) {
                Ok(length) => {
                    self.bytes += length as u64;
                    return Ok(length);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.failure = Some(error),
            }
        }
        Ok(0)
    }
}

/// Reads a file of 2024 with no hints but its name.
#[cfg(test)]
fn read_into(name: &str, mut input: impl Read, sink: &mut dyn Sink) -> Outcome {
    let dates = DateHints { modified: 1_735_600_000 * crate::model::SECOND, ..DateHints::default() };
    let context =
        Context { name, writer: Subject::default(), node: None, dates, user_formats: &UserFormats::default() };
    read(&mut input, &context, sink)
}

#[cfg(test)]
pub(crate) fn read_named(name: &str, input: impl Read) -> (crate::model::Collected, Outcome) {
    let mut found = crate::model::Collected::default();
    let outcome = read_into(name, input, &mut found);
    (found, outcome)
}

#[cfg(test)]
pub(crate) fn read_text(text: &str) -> crate::model::Collected {
    read_named("a.log", text.as_bytes()).0
}
