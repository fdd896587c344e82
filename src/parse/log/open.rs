//! The record that further lines may still join.

use super::stacks::{Opening, Phase};
use crate::model::limits::MAX_RECORD_BYTES;
use crate::model::{Attrs, Level, Limit, Position};
use crate::parse::emit::Emitter;
use crate::parse::formats::{Format, SINGLE_LINE};
use crate::parse::record::{Names, Placed, Record};
use crate::text::{is_blank, leading};

/// Its buffers serve record after record.
#[derive(Clone, Default, PartialEq)]
pub(super) struct OpenRecord {
    /// Boxed, since it trades places with another at every line.
    pub(super) record: Box<Record>,
    /// Counts only if the state says `has_writer`.
    pub(super) writer: Names,
    /// Fields from outside the record: its wrapper's, and the test that printed it.
    pub(super) outer_fields: Attrs,
    /// `None` once the record has been given out.
    pub(super) state: Option<State>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct State {
    pub(super) format: &'static Format,
    pub(super) placed: Placed,
    /// That of its first line, which its further lines lose.
    pub(super) indent: usize,
    pub(super) quoted: bool,
    /// Its wrapper named the writer.
    pub(super) has_writer: bool,
    /// Its last line began a `key=<` value, or lies in one.
    pub(super) in_value: bool,
    /// It is the rest of a record that passed the size limit, and so has no fields of its own.
    pub(super) is_overflow: bool,
    /// The number of its last line so far.
    pub(super) last_line: u64,
    pub(super) stack: Phase,
    /// That of the line with which the stack began, or else of the first.
    pub(super) stack_indent: usize,
    /// The level that it gets if it turns out to be a stack.
    pub(super) stack_level: Option<Level>,
    /// Its logger stamped it.
    pub(super) is_stamped: bool,
}

impl Default for State {
    #[inline]
    fn default() -> State {
        State {
            format: &SINGLE_LINE,
            placed: Placed::default(),
            indent: 0,
            quoted: false,
            has_writer: false,
            in_value: false,
            is_overflow: false,
            last_line: 0,
            stack: Phase::Outside,
            stack_indent: 0,
            stack_level: None,
            is_stamped: false,
        }
    }
}

impl OpenRecord {
    /// Opens `record`, which holds a first line.
    #[inline]
    pub(super) fn begin(&mut self, state: State) {
        let in_value = self.record.message.ends_with("=<");
        self.state =
            Some(State { in_value, last_line: state.placed.position.line, stack_indent: state.indent, ..state });
    }

    /// Whether its format takes this line as a further one.
    #[inline]
    pub(super) fn is_continued_by(&self, line: &str) -> bool {
        self.state.is_some_and(|state| (state.format.continues)(&self.record.message, line))
    }

    pub(super) fn append(&mut self, line: &str, position: Position, emitter: &mut Emitter<'_>) {
        if self.record.message.len() + line.len() >= MAX_RECORD_BYTES {
            self.overflow(line, position, emitter);
        } else {
            self.record.message.extend(["\n", line]);
        }
        if let Some(state) = &mut self.state {
            let ends_value = line.strip_prefix(' ').unwrap_or(line).starts_with('>');
            state.in_value = (state.in_value && !ends_value) || line.ends_with("=<");
            state.last_line = position.line;
        }
    }

    pub(super) fn stack(&self) -> Phase {
        self.state.map_or(Phase::Outside, |state| state.stack)
    }

    /// Its first line may open a stack.
    pub(super) fn begin_stack(&mut self, opening: &Opening) {
        if let Some(state) = &mut self.state {
            state.stack = opening.next;
            state.stack_level = opening.level;
        }
    }

    pub(super) fn set_stack(&mut self, phase: Phase) {
        if let Some(state) = &mut self.state {
            state.stack = phase;
        }
    }

    /// Whether its logger prints a stack as further lines. Structured ones put it in a field.
    pub(super) fn takes_stack(&self) -> bool {
        let is_printed = match &*self.record.format {
            "text" | "journal" => true,
            "klog" => !self.record.message.starts_with("Trace["),
            "json" | "audit" | "kube_event" | "monitor" | "ci_operator" | "go_panic" | "go_stack" => false,
            // A test runner's line, or a logger's.
            _ => self.state.is_some_and(|state| !std::ptr::eq(state.format, &SINGLE_LINE)),
        };
        self.state.is_some() && is_printed
    }

    /// Appends a line of a stack. The blank lines before it stay, so that a place in the message tells its line.
    pub(super) fn append_to_stack(&mut self, line: &str, position: Position, emitter: &mut Emitter<'_>) {
        const MAX_BLANK_LINES: u64 = 10;
        let Some(state) = self.state else { return };
        for _ in 0..position.line.saturating_sub(state.last_line + 1).min(MAX_BLANK_LINES) {
            self.append("", position, emitter);
        }
        // A line of no format has kept its indentation, and so do those below it.
        let lost_indent = if self.record.message.starts_with([' ', '\t']) { 0 } else { state.indent };
        self.append(&line[leading(line.as_bytes(), is_blank).min(lost_indent)..], position, emitter);
        self.record.level = self.record.level.or(state.stack_level);
    }

    /// Gives out the record, which is full, and goes on with its header and `text` in another row.
    pub(super) fn overflow(&mut self, text: &str, position: Position, emitter: &mut Emitter<'_>) {
        let Some(state) = self.state else { return };
        self.record.limit = Some(Limit::RecordSize);
        self.close(emitter);
        self.record.clear_body();
        self.record.duration_s = None;
        self.record.extent = None;
        self.record.message.push_str(text);
        self.state = Some(State { placed: Placed { position, ..state.placed }, is_overflow: true, ..state });
    }

    /// Gives out the record, if one is open.
    #[inline]
    pub(super) fn close(&mut self, emitter: &mut Emitter<'_>) {
        let Some(state) = self.state.take() else { return };
        if !state.is_overflow {
            (state.format.complete)(&mut self.record);
        }
        if !self.outer_fields.is_empty() {
            self.record.attrs.extend(self.outer_fields.iter());
            self.outer_fields.clear();
        }
        emitter.emit(&mut self.record, &state.placed, state.has_writer.then_some(&self.writer));
    }
}
