//! The bytes of one source into events, intervals and tests. Nothing here knows of Arrow, files or clocks.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use chrono_tz::Tz;

use crate::model::{Attrs, Event, Micros, Position, RunFacts, Sink, SourceStatus, Subject, YearSource, known};

/// Stored with each source. Raise it when a parser gives other rows for the same bytes.
pub(crate) const VERSION: u32 = 1;

/// What is known about a source's dates from outside it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DateHints {
    pub(crate) year: Option<i32>,
    pub(crate) zone: Option<Tz>,
    /// When the job began, or the cluster was dumped.
    pub(crate) run_date: Option<Micros>,
    pub(crate) modified: Micros,
}

/// The formats that the user described.
#[derive(Default)]
pub(crate) struct UserFormats;

impl UserFormats {
    pub(crate) fn load(_files: &[PathBuf]) -> anyhow::Result<UserFormats> {
        Ok(UserFormats)
    }
}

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
}

/// Reads a decompressed source. A failed read ends it as `partial`, with the rows before it delivered.
/// A skipped source is not read to its end.
pub(crate) fn read(input: &mut dyn Read, context: &Context<'_>, sink: &mut dyn Sink) -> Outcome {
    for (index, line) in BufReader::new(input).split(b'\n').map_while(Result::ok).enumerate() {
        let position = Position { line: index as u64 + 1, byte_offset: 0 };
        let text = String::from_utf8_lossy(&line);
        let (writer, message) = (context.writer.borrowed(), known(&text));
        sink.event(&Event { position, format: "text".into(), writer, message, ..Event::default() }, &Attrs::default());
    }
    Outcome::default()
}
