//! JUnit reports, and the monitor lines in their texts.

use std::io::{self, BufRead, Read};

use super::Verdict;
use crate::model::{Position, Sink, SourceStatus};
use crate::parse::Context;
use crate::parse::emit::Emitter;
use crate::parse::formats::monitor;
use crate::parse::record::{Placed, Record};
use crate::parse::testing::read_junit;
use crate::text::decode::{Decoded, Encoding};

pub(super) fn read(
    input: &mut dyn BufRead,
    start: Position,
    is_quoted: bool,
    context: &Context<'_>,
    emitter: &mut Emitter<'_>,
) -> Verdict {
    let Emitter { sink, clock, writer, .. } = emitter;
    let zone = clock.zone();
    let mut record = Record::default();
    let mut find_monitor_lines = |text: &str, position: Position, sink: &mut dyn Sink| {
        for line in text.lines().map(str::trim).filter(|line| monitor::header(line).is_some()) {
            record.clear();
            (monitor::FORMAT.start)(line, &mut record);
            let ts = record.stamp.and_then(|stamp| clock.resolve(stamp, None));
            crate::parse::emit::emit_monitor(&mut record, &Placed { position, ts, ts_inferred: false }, writer, sink);
        }
    };
    let input: &mut dyn Read = if is_quoted { &mut Unquoted { input, at_margin: true } } else { input };
    match read_junit(
        &mut Decoded::new(input, Encoding::Utf8),
        start.line,
        context.name,
        zone,
        *sink,
        &mut find_monitor_lines,
    ) {
        Ok(()) => (SourceStatus::Ok, None),
        Err(why) => (SourceStatus::Partial, Some(why)),
    }
}

/// Leaves out the `> ` that starts each line.
struct Unquoted<R> {
    input: R,
    at_margin: bool,
}

impl<R: BufRead> Read for Unquoted<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.at_margin) {
            for mark in *b"> " {
                let is_there = self.input.fill_buf()?.first() == Some(&mark);
                self.input.consume(usize::from(is_there));
            }
        }
        let buffer = self.input.fill_buf()?;
        let length = memchr::memchr(b'\n', buffer).map_or(buffer.len(), |at| at + 1).min(out.len());
        out[..length].copy_from_slice(&buffer[..length]);
        self.at_margin = out[..length].ends_with(b"\n");
        self.input.consume(length);
        Ok(length)
    }
}
