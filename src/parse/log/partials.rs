//! Container runtimes cut long lines into chunks, and the chunks of the two streams interleave.

use super::wrappers::Wrapping;
use crate::model::Position;
use crate::model::limits::MAX_RECORD_BYTES;

#[derive(Clone, PartialEq)]
pub(super) struct Joined {
    pub(super) text: String,
    /// Those of the first chunk.
    pub(super) position: Position,
    pub(super) wrapping: Wrapping,
    /// What came before it passed the size limit, and has been given out.
    pub(super) overflows: bool,
}

/// The unfinished line of each stream.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Partials {
    stdout: Option<Joined>,
    stderr: Option<Joined>,
}

impl Partials {
    pub(super) fn is_empty(&self) -> bool {
        self.stdout.is_none() && self.stderr.is_none()
    }

    /// Returns the line once it is whole, or too long to wait for.
    pub(super) fn add(&mut self, text: &str, position: Position, wrapping: &Wrapping) -> Option<Joined> {
        let slot = if wrapping.fields.get("stream") == Some("stderr") { &mut self.stderr } else { &mut self.stdout };
        let start = |overflows| Joined { text: String::new(), position, wrapping: wrapping.clone(), overflows };
        let joined = slot.get_or_insert_with(|| start(false));
        joined.text.push_str(text);
        match wrapping.partial {
            false => slot.take(),
            true if joined.text.len() >= MAX_RECORD_BYTES => slot.replace(start(true)),
            true => None,
        }
    }

    pub(super) fn take_all(&mut self) -> Vec<Joined> {
        let mut lines: Vec<_> = self.stdout.take().into_iter().chain(self.stderr.take()).collect();
        lines.sort_by_key(|joined| joined.position);
        lines
    }
}
