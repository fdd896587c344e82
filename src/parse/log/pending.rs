//! The records that have not been given out yet: the open one, and those held back in case a stack joins them.

use std::mem;

use super::assembler::Piece;
use super::open::OpenRecord;
use super::stacks::{self, MAX_HELD_LINES, Opening, Phase};
use crate::parse::emit::Emitter;
use crate::text::skip_blanks;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Pending {
    /// In their order, before `open`.
    held: Vec<OpenRecord>,
    pub(super) open: OpenRecord,
}

impl Pending {
    /// Gives them all out, each as a row of its own.
    #[inline]
    pub(super) fn close(&mut self, emitter: &mut Emitter<'_>) {
        self.release_held(emitter);
        self.open.close(emitter);
    }

    #[inline]
    pub(super) fn release_held(&mut self, emitter: &mut Emitter<'_>) {
        if !self.held.is_empty() {
            self.held.drain(..).for_each(|mut record| record.close(emitter));
        }
    }

    /// Holds the open record back, to make room for the next.
    pub(super) fn hold(&mut self) {
        self.held.push(mem::take(&mut self.open));
    }

    /// Whether the next line may be more of an exception's message.
    pub(super) fn awaits_frame(&self) -> bool {
        self.open.stack().holds_lines() && self.held.len() < MAX_HELD_LINES
    }

    /// Whether a stack that opens so would belong to the open record. A record has one stack at most.
    pub(super) fn would_own(&self, opening: &Opening) -> bool {
        let Some(state) = self.open.state else { return false };
        let has_stack = state.stack_level.is_some() || state.stack != Phase::Outside && self.held.is_empty();
        !has_stack && opening.owner.includes(&self.open.record, state.is_stamped)
    }

    /// Appends the line if it is surely part of a stack. One that `has_format` is so only by its indentation.
    pub(super) fn take_frame(&mut self, piece: &Piece<'_>, has_format: bool, emitter: &mut Emitter<'_>) -> bool {
        let Some(state) = self.open.state else { return false };
        let text = skip_blanks(piece.text);
        let is_indented = match state.stack {
            // The border of Python's exception groups is as far left as their first line.
            _ if text.starts_with(['|', '+']) => piece.indent() > 0,
            // These end where a line is as far left as the stack's first.
            Phase::Traceback | Phase::Indented | Phase::Properties => piece.indent() > state.stack_indent,
            _ => piece.indent() > 0,
        };
        if has_format && !is_indented {
            return false;
        }
        let Some(frame) = stacks::frame(text, is_indented, state.stack) else { return false };
        if frame.confirms {
            self.join_held(emitter);
        } else {
            self.release_held(emitter);
        }
        self.open.append_to_stack(piece.text, piece.position, emitter);
        self.open.set_stack(frame.next);
        true
    }

    /// Makes one record of those held back and the open one.
    fn join_held(&mut self, emitter: &mut Emitter<'_>) {
        if self.held.is_empty() {
            return;
        }
        let last = mem::replace(&mut self.open, self.held.remove(0));
        for line in self.held.drain(..).chain([last]) {
            let Some(state) = line.state else { continue };
            self.open.append_to_stack(&line.record.message, state.placed.position, emitter);
            let opened_the_stack = state.stack_level.is_some();
            if opened_the_stack && let Some(joined) = &mut self.open.state {
                joined.stack_indent = state.indent;
            }
        }
    }
}
