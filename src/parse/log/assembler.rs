//! Lines into records: which format a line starts, or which record it continues.
//!
//! ```text
//! E0309 10:00:02.000000 7 oven.go:2] "Too hot" err=<     starts a klog record, which stays open
//!         I0309 10:00:01.000000 7 fan.go:1] stalled      lies in its value, whatever it looks like
//!  >                                                     ends the value
//! I0309 10:00:03.000000 7 oven.go:3] trays: [            has a stamp, so the first record is given out
//!   one ]                                                no format knows it, and klog's takes it as a further line
//! --- FAIL: TestOven (0.10s)                             a test runner claims it, so it is a row of its own
//! ```
//!
//! Each line is first read as if it began a record, into `next`. If it does, `next` and the open record trade buffers.

use std::mem;

use super::open::{OpenRecord, State};
use super::pending::Pending;
use super::runner_feed::RunnerFeed;
use super::stacks::{self, Phase};
use super::wrappers::{Stamper, Wrapping};
use crate::model::{Micros, Position};
use crate::parse::emit::Emitter;
use crate::parse::formats::user::UserFormats;
use crate::parse::formats::{self, Format, klog, plain};
use crate::parse::record::{Placed, Record};
use crate::parse::runners::{Claim, ConsoleLine};
use crate::text::time::Stamp;
use crate::text::{is_blank, leading, skip_blanks, trim};

/// A line without its wrappers, or a stretch of one that lost its newlines.
pub(super) struct Piece<'a> {
    pub(super) text: &'a str,
    pub(super) position: Position,
    /// Its line lost newlines.
    pub(super) collapsed: bool,
    pub(super) starts_line: bool,
}

impl<'a> Piece<'a> {
    pub(super) fn whole(text: &'a str, position: Position) -> Piece<'a> {
        Piece { text, position, collapsed: false, starts_line: true }
    }

    pub(super) fn indent(&self) -> usize {
        leading(self.text.as_bytes(), is_blank)
    }
}

/// What a line is as the start of a record, besides what `next` holds.
#[derive(Clone, Copy)]
struct FirstLine {
    /// `None` if no format knows it.
    format: Option<&'static Format>,
    /// Its own time, or its wrapper's.
    ts: Option<Micros>,
}

pub(super) struct Assembler<'a, 'b> {
    pub(super) user_formats: &'a UserFormats,
    pub(super) emitter: &'a mut Emitter<'b>,
    pub(super) runners: RunnerFeed,
    pub(super) pending: Pending,
    /// Where a line is tried as the start of a record.
    pub(super) next: Box<Record>,
    /// The time that a record without one is given.
    pub(super) last_stamp: Option<Micros>,
}

impl<'a, 'b> Assembler<'a, 'b> {
    pub(super) fn new(user_formats: &'a UserFormats, emitter: &'a mut Emitter<'b>) -> Self {
        Assembler {
            user_formats,
            runners: RunnerFeed::new(),
            emitter,
            pending: Pending::default(),
            next: Box::default(),
            last_stamp: None,
        }
    }

    /// Whether one of the user's formats describes this line, wrappers and all.
    pub(super) fn matches_user_format(&self, line: &str) -> bool {
        self.user_formats.matches(line)
    }

    /// Whether a line that starts with `>` would end a value.
    pub(super) fn awaits_bare_angle(&self) -> bool {
        self.pending.open.state.is_some_and(|state| state.in_value && !state.quoted)
    }

    /// Whether klog may take the fast path, past the test runners and the user's formats.
    #[inline]
    pub(super) fn allows_fast_path(&self) -> bool {
        !self.runners.is_active() && self.user_formats.is_empty()
    }

    /// The fast path for a line that is one klog record.
    #[inline]
    pub(super) fn take_klog(&mut self, header: &klog::Header<'_>, position: Position) {
        self.pending.close(self.emitter);
        self.pending.open.record.clear();
        klog::fill(header, &mut self.pending.open.record);
        let ts = self.emitter.clock.resolve(Stamp::Yearless(header.stamp), None);
        let placed = self.place(position, ts);
        self.pending.open.begin(State { format: &klog::FORMAT, placed, is_stamped: true, ..State::default() });
    }

    #[inline]
    pub(super) fn continues_trace(&self, line: &str) -> bool {
        line.starts_with("Trace[")
            && self.pending.open.record.message.starts_with("Trace[")
            && self.pending.open.state.is_some_and(|state| !state.has_writer)
            && self.pending.open.is_continued_by(line)
    }

    pub(super) fn append(&mut self, line: &str, position: Position) {
        self.pending.open.append(line, position, self.emitter);
    }

    /// Takes the rest of a line that passed the size limit.
    pub(super) fn take_overflow(&mut self, piece: &Piece<'_>) {
        self.pending.release_held(self.emitter);
        match self.pending.open.state {
            Some(_) => self.pending.open.overflow(piece.text, piece.position, self.emitter),
            None => self.take(piece, &Wrapping::default()),
        }
    }

    pub(super) fn take(&mut self, piece: &Piece<'_>, wrapping: &Wrapping) {
        let piece = &Piece { text: piece.text.trim_end_matches(' '), ..*piece };
        if self.pending.open.state.is_some_and(|state| state.in_value)
            && let Some(line) = self.as_further_line(piece, wrapping)
            && line.starts_with(['\t', ' ', '>'])
        {
            if self.runners.is_active() {
                self.show_runners(piece, None, true);
            }
            return self.append(line, piece.position);
        }
        let text = trim(piece.text);
        if text.is_empty() {
            if self.runners.is_active() {
                self.show_runners(&Piece { text: "", ..*piece }, None, false);
            }
            return;
        }
        if wrapping.after_gap || is_gap_marker(text) {
            self.gap();
        }
        let first_line = self.read_as_first_line(piece, wrapping);
        // A line with a stamp of its own continues nothing.
        let further_line = if self.next.stamp.is_none() { self.as_further_line(piece, wrapping) } else { None };
        let continued = further_line.filter(|line| self.continues(line, first_line));
        let claim = self.ask_runners(piece, first_line, continued.is_some());
        if claim.is_some() || self.next.stamp.is_some() {
            self.pending.close(self.emitter);
            return self.start(piece, wrapping, first_line, claim);
        }
        let may_join_stack = further_line.is_some() && self.pending.open.takes_stack();
        if may_join_stack && self.pending.take_frame(piece, first_line.format.is_some(), self.emitter) {
            return;
        }
        if let Some(line) = continued
            && !self.pending.open.stack().holds_lines()
        {
            self.pending.open.set_stack(Phase::Outside);
            return self.append(line, piece.position);
        }
        if first_line.format.is_none() {
            return self.start_text(piece, wrapping, first_line, may_join_stack);
        }
        self.pending.close(self.emitter);
        self.start(piece, wrapping, first_line, None);
    }

    /// Starts a record of no format, and holds the open one back if the two may be parts of a stack.
    fn start_text(&mut self, piece: &Piece<'_>, wrapping: &Wrapping, first_line: FirstLine, may_join_stack: bool) {
        let opening = stacks::opening(skip_blanks(piece.text));
        let phase = self.pending.open.stack();
        // A stamp that came off as a wrapper may have been a logger's.
        let is_loggers = wrapping.stamper == Stamper::Unknown && self.next.level.is_some();
        let is_held = match &opening {
            Some(opening) => may_join_stack && self.pending.would_own(opening),
            None => may_join_stack && self.pending.awaits_frame() && !is_loggers,
        };
        if opening.is_some() {
            self.pending.release_held(self.emitter);
        }
        if is_held {
            self.pending.hold();
        } else {
            self.pending.close(self.emitter);
        }
        self.start(piece, wrapping, first_line, None);
        match opening {
            Some(opening) => self.pending.open.begin_stack(&opening),
            None if is_held => self.pending.open.set_stack(phase),
            None => {}
        }
    }

    /// Fills `next`.
    fn read_as_first_line(&mut self, piece: &Piece<'_>, wrapping: &Wrapping) -> FirstLine {
        let wrapper_ts = wrapping.stamp.and_then(|stamp| self.emitter.clock.resolve(stamp, None));
        let format = self.try_formats(piece, wrapping);
        let clock = &mut self.emitter.clock;
        let own_ts = self.next.stamp.and_then(|stamp| match wrapping.stamp {
            Some(Stamp::Exact(near)) if wrapping.stamper == Stamper::Ci => clock.resolve(stamp, Some(near)),
            Some(Stamp::Exact(taken)) => clock.resolve_beside(stamp, taken),
            Some(Stamp::Ambiguous(..)) if wrapping.stamper == Stamper::Runtime => {
                clock.resolve_beside(stamp, wrapper_ts?)
            }
            _ => clock.resolve(stamp, None),
        });
        FirstLine { format, ts: own_ts.or(wrapper_ts) }
    }

    fn try_formats(&mut self, piece: &Piece<'_>, wrapping: &Wrapping) -> Option<&'static Format> {
        let text = skip_blanks(piece.text);
        self.next.clear();
        if self.user_formats.start(text, &mut self.next) {
            return Some(&formats::INDENTED);
        }
        if text.starts_with('{')
            && let Some(line) = self.runners.go_json(text, piece.position, self.emitter.sink)
        {
            return Some(formats::go_json::read(&line, &mut self.next));
        }
        let format = formats::start(text, &mut self.next);
        if format.is_none() {
            plain::read(piece.text, wrapping.stamper == Stamper::Unknown, &mut self.next);
        }
        format
    }

    /// The line as the open record would hold it, if it can belong there at all.
    fn as_further_line<'t>(&self, piece: &Piece<'t>, wrapping: &Wrapping) -> Option<&'t str> {
        let state = self.pending.open.state?;
        let has_same_writer = match state.has_writer {
            true => wrapping.names_writer() && self.pending.open.writer.is_writer(&wrapping.writer),
            false => !wrapping.names_writer(),
        };
        if !piece.starts_line || wrapping.after_gap || !has_same_writer {
            return None;
        }
        Some(&piece.text[piece.indent().min(state.indent)..])
    }

    /// A line with a format's level is a record, unless it is indented.
    fn continues(&self, line: &str, first_line: FirstLine) -> bool {
        let has_level = first_line.format.is_some() && self.next.level.is_some();
        let is_own_record = has_level && !line.starts_with([' ', '\t']);
        !is_own_record && self.pending.open.is_continued_by(line)
    }

    /// Shows the line to the test runners. They may claim any line that is no part of a log record.
    fn ask_runners(&mut self, piece: &Piece<'_>, first_line: FirstLine, continues: bool) -> Option<Claim> {
        if self.next.format == "ci_operator" {
            // The log of a failed step starts on the line that announces it.
            let message = mem::take(&mut self.next.message);
            self.show_runners(&Piece { text: &message, ..*piece }, first_line.ts, false);
            self.next.message = message;
            return None;
        }
        let is_of_trace_or_panic =
            skip_blanks(piece.text).starts_with("Trace[") || self.pending.open.record.format == "go_panic";
        let is_log_record = first_line.format.is_some() || (continues && is_of_trace_or_panic);
        let claim = self.show_runners(piece, first_line.ts, is_log_record);
        if is_log_record { None } else { claim }
    }

    fn show_runners(&mut self, piece: &Piece<'_>, stamp: Option<Micros>, is_log_record: bool) -> Option<Claim> {
        if is_log_record && !self.runners.is_active() && self.next.format != "go_panic" {
            return None;
        }
        let line = ConsoleLine {
            text: piece.text,
            position: piece.position,
            stamp,
            last_stamp: self.last_stamp,
            is_log_record,
            collapsed: piece.collapsed,
            zone: self.emitter.clock.zone(),
        };
        self.runners.observe(&line, self.emitter.sink)
    }

    /// Makes `next` the open record. The one before it has been closed or held back.
    fn start(&mut self, piece: &Piece<'_>, wrapping: &Wrapping, first_line: FirstLine, claim: Option<Claim>) {
        let OpenRecord { record, writer, outer_fields, .. } = &mut self.pending.open;
        mem::swap(record, &mut self.next);
        if let Some(claim) = claim {
            record.format = claim.format.into();
            record.level = claim.level.or(record.level);
        } else if first_line.format.is_none() && wrapping.is_journal {
            record.format = "journal".into();
        }
        record.level = record.level.or(wrapping.level);
        record.pid = record.pid.or(wrapping.pid);
        outer_fields.extend(wrapping.fields.iter());
        outer_fields.extend(self.runners.current_test().map(|test| ("test", test)));
        if wrapping.names_writer() {
            writer.set_writer(&wrapping.writer, &self.emitter.writer, wrapping.is_journal);
        }
        let is_stamped = record.stamp.is_some() || wrapping.stamper == Stamper::Unknown && record.level.is_some();
        let format = match first_line.format {
            Some(format) => format,
            None if record.stamp.is_some() && claim.is_none() => &plain::STAMPED,
            None => &formats::SINGLE_LINE,
        };
        let ts = claim.and_then(|claim| claim.stamp).or(first_line.ts);
        let placed = self.place(piece.position, ts);
        self.pending.open.begin(State {
            format,
            is_stamped,
            placed,
            indent: piece.indent(),
            quoted: wrapping.quoted,
            has_writer: wrapping.names_writer(),
            ..State::default()
        });
    }

    /// A record without a time has that of the last one with.
    #[inline]
    fn place(&mut self, position: Position, ts: Option<Micros>) -> Placed {
        self.last_stamp = ts.or(self.last_stamp);
        Placed { position, ts: self.last_stamp, ts_inferred: ts.is_none() && self.last_stamp.is_some() }
    }

    fn gap(&mut self) {
        self.pending.close(self.emitter);
        self.last_stamp = None;
        self.runners.gap(self.emitter.sink);
        self.emitter.gap();
    }

    pub(super) fn finish(mut self) {
        self.pending.close(self.emitter);
        self.runners.finish(self.emitter.sink);
    }
}

/// Search results and people mark what they left out.
fn is_gap_marker(text: &str) -> bool {
    let counts_lines = text.starts_with("... ")
        && [" not shown", " omitted ...", " skipped ...", " lines ..."].iter().any(|end| text.ends_with(end));
    counts_lines || ["[...]", "<snip>", "[snip]", "-- Reboot --"].contains(&text)
}
