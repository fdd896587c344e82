//! Lines into records: which format a line starts, or which record it continues.

use std::mem;

use super::wrappers::Wrapping;
use crate::model::limits::MAX_RECORD_BYTES;
use crate::model::{Attrs, Limit, Micros, Position};
use crate::parse::emit::Emitter;
use crate::parse::formats::user::UserFormats;
use crate::parse::formats::{self, FORMATS, Format, klog, plain};
use crate::parse::record::{Names, Placed, Record};
use crate::parse::runners::{Claim, ConsoleLine, Consoles, GoJson};
use crate::text::time::Stamp;
use crate::text::{is_blank, leading, skip_blanks};

/// A line without its wrappers, or a stretch of one that lost its newlines.
pub(super) struct Piece<'a> {
    pub(super) text: &'a str,
    pub(super) position: Position,
    pub(super) collapsed: bool,
    pub(super) starts_line: bool,
}

impl<'a> Piece<'a> {
    pub(super) fn whole(text: &'a str, position: Position) -> Piece<'a> {
        Piece { text, position, collapsed: false, starts_line: true }
    }
}

/// What is known of the record that further lines may still join.
#[derive(Clone, Copy)]
struct Open {
    format: &'static Format,
    placed: Placed,
    indent: usize,
    quoted: bool,
    /// Its wrapper named the writer.
    has_writer: bool,
    /// Its last line began a `key=<` value, or lies in one.
    in_value: bool,
    /// It is the rest of a record that passed the size limit, and so has no fields of its own.
    is_overflow: bool,
}

pub(super) struct Assembler<'a, 'b> {
    user_formats: &'a UserFormats,
    emitter: &'a mut Emitter<'b>,
    consoles: Consoles,
    go_json: GoJson,
    open: Option<Open>,
    record: Record,
    writer: Names,
    /// Fields from outside the open record: its wrapper's, and the test that printed it.
    outer_fields: Attrs,
    /// Where a line is tried as the start of a record.
    next: Record,
    last_stamp: Option<Micros>,
}

impl<'a, 'b> Assembler<'a, 'b> {
    pub(super) fn new(user_formats: &'a UserFormats, emitter: &'a mut Emitter<'b>) -> Self {
        Assembler {
            user_formats,
            consoles: Consoles::new(),
            emitter,
            go_json: GoJson::default(),
            open: None,
            record: Record::default(),
            writer: Names::default(),
            outer_fields: Attrs::default(),
            next: Record::default(),
            last_stamp: None,
        }
    }

    /// Whether one of the user's formats describes this line, wrappers and all.
    pub(super) fn is_users(&self, line: &str) -> bool {
        self.user_formats.matches(line)
    }

    /// Whether a line that starts with `>` would end a value.
    pub(super) fn awaits_bare_angle(&self) -> bool {
        self.open.is_some_and(|open| open.in_value && !open.quoted)
    }

    /// Whether klog may take the short way, past the test runners and the user's formats.
    #[inline]
    pub(super) fn is_at_ease(&self) -> bool {
        !self.consoles.is_active() && self.user_formats.is_empty()
    }

    #[inline]
    pub(super) fn goes_on_trace(&self, line: &str) -> bool {
        let continues = |open: Open| !open.has_writer && (open.format.continues)(&self.record.message, line);
        line.starts_with("Trace[") && self.record.message.starts_with("Trace[") && self.open.is_some_and(continues)
    }

    #[inline]
    pub(super) fn take_klog(&mut self, header: &klog::Header<'_>, position: Position) {
        self.flush();
        self.record.clear();
        klog::fill(header, &mut self.record);
        let ts = self.emitter.clock.resolve(Stamp::Yearless(header.stamp), None);
        self.begin(&klog::FORMAT, position, ts);
    }

    pub(super) fn take(&mut self, piece: &Piece<'_>, wrapping: &Wrapping) {
        let piece = &Piece { text: piece.text.trim_end_matches(' '), ..*piece };
        let text = skip_blanks(piece.text);
        let further = self.as_further_line(piece, wrapping);
        if let Some(line) = further.filter(|line| self.lies_in_value(line)) {
            self.show_console(piece, piece.text, None, true);
            return self.append(line, piece.position);
        }
        if text.trim_end().is_empty() {
            if self.consoles.is_active() {
                self.show_console(piece, "", None, false);
            }
            return;
        }
        if wrapping.after_gap || is_gap_marker(text) {
            self.gap();
        }
        let wrapper_ts = wrapping.stamp.and_then(|stamp| self.emitter.clock.resolve(stamp, None));
        let format = self.try_formats(piece, text);
        let near = wrapper_ts.filter(|_| matches!(wrapping.stamp, Some(Stamp::Exact(_))));
        let ts = self.next.stamp.and_then(|stamp| self.emitter.clock.resolve(stamp, near)).or(wrapper_ts);

        // A line with a stamp or a level of its own is a record, unless indentation says otherwise.
        let continued = further.zip(self.open).filter(|(line, open)| {
            let is_own = format.is_some()
                && (self.next.stamp.is_some() || self.next.level.is_some() && !line.starts_with([' ', '\t']));
            let has_stamp = format.is_none() && self.next.stamp.is_some();
            !is_own && !has_stamp && (open.format.continues)(&self.record.message, line)
        });
        let claim = if self.next.format == "ci_operator" {
            // The log of a failed step starts on the line that announces it.
            let message = mem::take(&mut self.next.message);
            self.show_console(piece, &message, ts, false);
            self.next.message = message;
            None
        } else {
            let surely_continues =
                continued.is_some() && (text.starts_with("Trace[") || self.record.format.starts_with("go_pa"));
            let is_record = format.is_some() || surely_continues;
            self.show_console(piece, piece.text, ts, is_record).filter(|_| !is_record)
        };
        match (continued, &claim) {
            (Some((line, _)), None) => self.append(line, piece.position),
            _ => self.start(piece, wrapping, format, claim, ts),
        }
    }

    /// Fills `next` from the line. `None` if no format knows it.
    fn try_formats(&mut self, piece: &Piece<'_>, text: &str) -> Option<&'static Format> {
        self.next.clear();
        if self.user_formats.start(text, &mut self.next) {
            return Some(&formats::INDENTED);
        }
        if text.starts_with('{')
            && let Some(line) = self.go_json.observe(text, piece.position, self.emitter.sink)
        {
            return Some(formats::go_json::read(&line, &mut self.next));
        }
        for format in FORMATS {
            if (format.start)(text, &mut self.next) {
                return Some(format);
            }
            self.next.clear();
        }
        plain::read(piece.text, &mut self.next);
        None
    }

    fn show_console(
        &mut self,
        piece: &Piece<'_>,
        text: &str,
        stamp: Option<Micros>,
        is_log_record: bool,
    ) -> Option<Claim> {
        if is_log_record && !self.consoles.is_active() && self.next.format != "go_panic" {
            return None;
        }
        let line = ConsoleLine {
            text,
            position: piece.position,
            stamp,
            last_stamp: self.last_stamp,
            is_log_record,
            collapsed: piece.collapsed,
            zone: self.emitter.clock.zone(),
        };
        self.consoles.observe(&line, self.emitter.sink)
    }

    /// Makes `next` the open record.
    fn start(
        &mut self,
        piece: &Piece<'_>,
        wrapping: &Wrapping,
        format: Option<&'static Format>,
        claim: Option<Claim>,
        ts: Option<Micros>,
    ) {
        self.flush();
        mem::swap(&mut self.record, &mut self.next);
        let record = &mut self.record;
        let mut ts = ts;
        if let Some(claim) = claim {
            record.format = claim.format.into();
            record.level = claim.level.or(record.level);
            ts = claim.stamp.or(ts);
        } else if format.is_none() && wrapping.is_journal {
            record.format = "journal".into();
        }
        record.level = record.level.or(wrapping.level);
        record.pid = record.pid.or(wrapping.pid);
        self.outer_fields.extend(wrapping.fields.iter());
        self.outer_fields.extend(self.consoles.current_test().map(|test| ("test", test)));
        let has_writer = wrapping.names_writer();
        if has_writer {
            self.writer.set_writer(&wrapping.writer, &self.emitter.writer, wrapping.is_journal);
        }
        let indent = leading(piece.text.as_bytes(), is_blank);
        let open = self.begin(format.unwrap_or(&formats::SINGLE_LINE), piece.position, ts);
        (open.indent, open.quoted, open.has_writer) = (indent, wrapping.quoted, has_writer);
    }

    #[inline]
    fn begin(&mut self, format: &'static Format, position: Position, ts: Option<Micros>) -> &mut Open {
        self.last_stamp = ts.or(self.last_stamp);
        let placed = Placed { position, ts: self.last_stamp, ts_inferred: ts.is_none() && self.last_stamp.is_some() };
        let in_value = self.record.message.ends_with("=<");
        self.open.insert(Open {
            format,
            placed,
            indent: 0,
            quoted: false,
            has_writer: false,
            in_value,
            is_overflow: false,
        })
    }

    /// The line as the open record would hold it, if it can belong there at all.
    fn as_further_line<'t>(&self, piece: &Piece<'t>, wrapping: &Wrapping) -> Option<&'t str> {
        let open = self.open.filter(|_| piece.starts_line && !wrapping.after_gap)?;
        let same_writer =
            open.has_writer == wrapping.names_writer() && (!open.has_writer || self.writer.is_writer(&wrapping.writer));
        same_writer.then(|| &piece.text[leading(piece.text.as_bytes(), is_blank).min(open.indent)..])
    }

    fn lies_in_value(&self, line: &str) -> bool {
        self.open.is_some_and(|open| open.in_value) && line.starts_with(['\t', ' ', '>'])
    }

    pub(super) fn append(&mut self, line: &str, position: Position) {
        if self.record.message.len() + line.len() >= MAX_RECORD_BYTES {
            self.overflow(&Piece::whole(line, position));
        } else {
            self.record.message.extend(["\n", line]);
        }
        if let Some(open) = &mut self.open {
            let ends_value = line.strip_prefix(' ').unwrap_or(line).starts_with('>');
            open.in_value = if open.in_value && !ends_value { true } else { line.ends_with("=<") };
        }
    }

    /// Gives out the open record, which is full, and goes on with its header in another row.
    pub(super) fn overflow(&mut self, piece: &Piece<'_>) {
        let Some(open) = self.open else { return self.take(piece, &Wrapping::default()) };
        self.record.limit = Some(Limit::RecordSize);
        self.flush();
        self.record.clear_body();
        (self.record.duration_s, self.record.extent) = (None, None);
        self.record.message.push_str(piece.text);
        self.open =
            Some(Open { placed: Placed { position: piece.position, ..open.placed }, is_overflow: true, ..open });
    }

    #[inline]
    fn flush(&mut self) {
        let Some(open) = self.open.take() else { return };
        if !open.is_overflow {
            (open.format.complete)(&mut self.record);
        }
        if !self.outer_fields.is_empty() {
            self.record.attrs.extend(self.outer_fields.iter());
            self.outer_fields.clear();
        }
        self.emitter.emit(&mut self.record, &open.placed, open.has_writer.then_some(&self.writer));
    }

    fn gap(&mut self) {
        self.flush();
        self.last_stamp = None;
        self.consoles.gap(self.emitter.sink);
        self.emitter.gap();
    }

    pub(super) fn finish(mut self) {
        self.flush();
        self.consoles.finish(self.emitter.sink);
        self.go_json.finish(self.emitter.sink);
    }
}

/// Search results and people mark what they left out.
fn is_gap_marker(text: &str) -> bool {
    let text = text.trim_end();
    let counts_lines = text.starts_with("... ")
        && [" not shown", " omitted ...", " skipped ...", " lines ..."].iter().any(|end| text.ends_with(end));
    counts_lines || ["[...]", "<snip>", "[snip]", "-- Reboot --"].contains(&text)
}
