//! Logs: each line loses its wrappers, is cut where newlines were lost, and starts or continues a record.

mod assembler;
mod cutter;
#[cfg(test)]
mod examples;
mod open;
mod partials;
mod pending;
mod pieces;
mod repeats;
mod runner_feed;
mod stacks;
mod wrappers;

use assembler::{Assembler, Piece};
use cutter::Cutter;
use partials::Partials;
use wrappers::{Unwrapper, Wrapping};

use super::emit::Emitter;
use super::formats::{klog, starts_like_a_record};
use super::{Context, Opened, UserFormats};
use crate::model::Position;
use crate::text::lines::{Line, LineSink, without_spelt_colour};

/// Text that lost its newlines is a few lines, or long ones. Only there is it worth the costlier searches.
const FEW_LINES: u64 = 20;
const LONG_LINE_BYTES: usize = 16 << 10;

pub(super) struct LogReader<'a, 'b> {
    assembler: Assembler<'a, 'b>,
    unwrapper: Unwrapper,
    wrapping: Wrapping,
    /// The text inside a JSON wrapper.
    unescaped: String,
    partials: Partials,
    cutter: Cutter,
    unfinished: Option<Unfinished>,
}

/// How a line that is past the size limit was left.
#[derive(Clone, Copy, PartialEq)]
enum Unfinished {
    BeforeRecord,
    InsideRecord,
}

impl<'a, 'b> LogReader<'a, 'b> {
    fn new(user_formats: &'a UserFormats, emitter: &'a mut Emitter<'b>) -> Self {
        LogReader {
            assembler: Assembler::new(user_formats, emitter),
            unwrapper: Unwrapper::default(),
            wrapping: Wrapping::default(),
            unescaped: String::new(),
            partials: Partials::default(),
            cutter: Cutter::default(),
            unfinished: None,
        }
    }

    pub(super) fn read(opened: Opened<'_>, context: &'a Context<'a>, emitter: &'a mut Emitter<'b>) {
        let mut reader = LogReader::new(context.user_formats, emitter);
        pieces::read(opened, &mut reader);
        reader.take_unfinished_chunks();
        reader.assembler.finish();
    }

    /// Reads `line.text[from..to]`, which has one wrapper at most. Returns where an unread last piece starts.
    fn read_stretch(&mut self, line: &Line<'_>, from: usize, to: usize, options: CutOptions) -> Option<usize> {
        let stretch =
            line.text[from..to].trim_end_matches(if to < line.text.len() { &[' ', '\r'][..] } else { &['\n'] });
        let position = line.position(from);
        self.wrapping.clear();
        let inner = if options.overflows || self.assembler.matches_user_format(stretch) {
            Some(stretch)
        } else {
            self.unwrapper.unwrap(stretch, self.assembler.awaits_bare_angle(), &mut self.wrapping, &mut self.unescaped)
        };
        let Some(inner) = inner else {
            let text = std::mem::take(&mut self.unescaped);
            text.split('\n').for_each(|text| self.read_wrapped(text, position));
            self.unescaped = text;
            return None;
        };
        if self.wrapping.marks_lines() {
            // A runtime passes escapes on as they are.
            let is_verbatim = self.wrapping.may_be_chunk();
            self.read_wrapped(&if is_verbatim { inner.into() } else { without_spelt_colour(inner) }, position);
            return None;
        }
        let inner_at = from + stretch.len() - inner.len();
        let (cuts, collapsed) = self.cutter.cut(inner, options.thorough, options.collapsed);
        let mut start = 0;
        for &end in cuts.iter().chain([&inner.len()]) {
            let is_last = end == inner.len();
            if is_last && start > 0 && line.goes_on && to == line.text.len() {
                return Some(inner_at + start);
            }
            let text = if is_last { &inner[start..] } else { inner[start..end].trim_end() };
            let position = if start == 0 { position } else { line.position(inner_at + start) };
            let piece = Piece { text, position, collapsed, starts_line: start == 0 };
            if start == 0 && options.overflows {
                self.assembler.take_overflow(&piece);
            } else {
                self.assembler.take(&piece, &self.wrapping);
            }
            start = end;
        }
        None
    }

    fn take_unfinished_chunks(&mut self) {
        for joined in self.partials.take_all() {
            self.assembler.take(&Piece::whole(&joined.text, joined.position), &joined.wrapping);
        }
    }

    fn read_wrapped(&mut self, text: &str, position: Position) {
        if self.wrapping.starts_afresh {
            self.take_unfinished_chunks();
        }
        if !self.wrapping.partial && (self.partials.is_empty() || !self.wrapping.may_be_chunk()) {
            return self.assembler.take(&Piece::whole(text, position), &self.wrapping);
        }
        if let Some(joined) = self.partials.add(text, position, &self.wrapping) {
            let piece = Piece::whole(&joined.text, joined.position);
            if joined.overflows {
                self.assembler.take_overflow(&piece)
            } else {
                self.assembler.take(&piece, &joined.wrapping)
            }
        }
    }
}

/// Where a record starts after a carriage return. A progress bar stays one row, however often it was redrawn, but what
/// a program logs over it is a row of its own.
fn records_drawn_over(line: &str) -> Vec<usize> {
    let starts = memchr::memchr_iter(b'\r', line.as_bytes()).map(|at| at + 1);
    starts.filter(|at| starts_like_a_record(&line[*at..])).collect()
}

/// What is known about a line before it is cut.
#[derive(Clone, Copy)]
struct CutOptions {
    /// The costlier searches for lost newlines are worth it.
    thorough: bool,
    /// The line is known to have lost newlines.
    collapsed: bool,
    /// The text goes on a record that passed the size limit.
    overflows: bool,
}

impl LineSink for LogReader<'_, '_> {
    #[inline]
    fn line(&mut self, line: &Line<'_>) -> usize {
        let text = line.text;
        let position = line.position(0);
        let thorough = position.line <= FEW_LINES || text.len() > LONG_LINE_BYTES;
        if !thorough && self.unfinished.is_none() && self.assembler.allows_fast_path() {
            match klog::header(text.trim_end_matches(' ')) {
                Some(header) if !cutter::may_hold_header(header.message) => {
                    self.assembler.take_klog(&header, position);
                    return text.len();
                }
                None if self.assembler.continues_trace(text) && !cutter::may_hold_header(text) => {
                    self.assembler.append(text.trim_end_matches(' '), position);
                    return text.len();
                }
                _ => {}
            }
        }
        let unfinished = self.unfinished.take();
        let mut options = CutOptions {
            thorough,
            collapsed: unfinished == Some(Unfinished::BeforeRecord),
            overflows: unfinished == Some(Unfinished::InsideRecord),
        };
        let mut from = 0;
        let repeats = repeats::find(text, thorough);
        options.collapsed |= !repeats.is_empty();
        for to in if repeats.is_empty() { records_drawn_over(text) } else { repeats } {
            self.read_stretch(line, from, to, options);
            from = to;
            options.overflows = false;
        }
        let unread =
            if line.goes_on && from > 0 { Some(from) } else { self.read_stretch(line, from, text.len(), options) };
        if line.goes_on {
            self.unfinished = Some(if unread.is_some() { Unfinished::BeforeRecord } else { Unfinished::InsideRecord });
        }
        unread.unwrap_or(text.len())
    }
}
