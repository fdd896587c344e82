//! What a sink offers a parser that reads one big source on several threads.

use std::any::Any;

use super::{Attrs, Event};

/// Takes the events of a source piece by piece. It stores them alike, whether they come through it or a [`Branch`].
pub(crate) trait PieceSink {
    /// A piece ends with the line in which it reaches this size.
    fn piece_bytes(&self) -> usize;
    fn end_piece(&mut self);
    /// Whether the next events may come through a branch.
    fn takes_branches(&self) -> bool;
    /// How many threads are free to work for this source.
    fn helpers(&self) -> usize;
    /// Has one of them run the job.
    fn hand_off(&self, job: Box<dyn FnOnce() + Send>);
    fn branch(&mut self) -> Box<dyn Branch>;
    /// Takes the events of one of its branches as those of the next piece.
    fn join(&mut self, branch: Box<dyn Branch>);
}

/// Keeps the events of one piece, on any thread, until they are known to be right.
pub(crate) trait Branch: Any + Send {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs);
    fn end_piece(&mut self);
}
