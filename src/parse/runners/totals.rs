//! The counts with which a runner sums up, held against what was found in its output.

use super::Out;
use crate::model::Position;

/// The number before these words in a text such as `3 passed, 1 failed`.
pub(super) fn count_of(text: &str, words: &str) -> Option<usize> {
    text.match_indices(words).find_map(|(at, _)| {
        let before = text[..at].strip_suffix(' ')?;
        let digits = before.trim_end_matches(|digit: char| digit.is_ascii_digit()).len();
        before[digits..].parse().ok()
    })
}

/// A line in which a runner sums up.
pub(super) struct Totals {
    pub(super) runner: &'static str,
    pub(super) position: Position,
}

impl Totals {
    /// Says in the source's note if the counts of tests with this outcome differ.
    pub(super) fn compare(&self, outcome: &str, stated: Option<usize>, found: usize, out: &mut Out<'_>) {
        // ci-operator quotes only the end of a log, which is whole elsewhere.
        let is_excerpt = out.part > 0 && stated > Some(found);
        if let Some(stated) = stated
            && stated != found
            && !is_excerpt
        {
            let Totals { runner, position: Position { line, .. } } = self;
            out.sink.note(&format!("{runner} counts {stated} {outcome} at line {line}, but this file shows {found}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts() {
        let text = "error: 12 blocking fail, 3 xfailed, 4 failed";
        assert_eq!(["blocking fail", "failed", "passed"].map(|words| count_of(text, words)), [Some(12), Some(4), None]);
    }
}
