//! JUnit reports, and the monitor lines in their texts.

use std::io::{BufReader, Read};

use super::Verdict;
use crate::model::{Position, Sink, SourceStatus};
use crate::parse::Context;
use crate::parse::emit::Emitter;
use crate::parse::formats::monitor;
use crate::parse::record::{Placed, Record};
use crate::parse::runners::read_junit;
use crate::text::decode::ValidUtf8;

pub(super) fn read(input: &mut dyn Read, start: Position, context: &Context<'_>, emitter: &mut Emitter<'_>) -> Verdict {
    let Emitter { sink, clock, writer, .. } = emitter;
    let zone = clock.zone();
    let mut record = Record::default();
    let mut find_monitor_lines = |text: &str, position: Position, sink: &mut dyn Sink| {
        for line in monitor::records_in(text) {
            record.clear();
            if !(monitor::FORMAT.start)(line, &mut record) {
                continue;
            }
            let ts = record.stamp.and_then(|stamp| clock.resolve(stamp, None));
            crate::parse::emit::emit_monitor(&mut record, &Placed { position, ts, ts_inferred: false }, writer, sink);
        }
    };
    match read_junit(
        &mut BufReader::new(ValidUtf8::new(input)),
        start.line,
        context.name,
        zone,
        *sink,
        &mut find_monitor_lines,
    ) {
        Ok(()) => Verdict::WHOLE,
        Err(why) => Verdict::new(SourceStatus::Partial, why),
    }
}
