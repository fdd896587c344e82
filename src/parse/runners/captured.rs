//! A test's text, within the size limit.

use std::ops::Range;

use crate::model::limits::MAX_RECORD_BYTES;
use crate::model::{Limit, Sink};
use crate::text::{is_blank, leading, split_lines, trim};

const CUT_MARK: &str = "\n[...]\n";

/// Past the limit it loses its middle, since failures are told at the end.
#[derive(Clone, Debug, Default)]
pub(super) struct Captured {
    text: String,
    is_cut: bool,
}

impl Captured {
    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn len(&self) -> usize {
        self.text.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.is_cut = false;
    }

    pub(super) fn push(&mut self, text: &str) {
        self.text.push_str(text);
        if self.text.len() > MAX_RECORD_BYTES {
            self.shorten(MAX_RECORD_BYTES / 4);
        }
    }

    pub(super) fn push_line(&mut self, line: &str) {
        if !self.text.is_empty() || !line.trim().is_empty() {
            self.push(line);
            self.push("\n");
        }
    }

    /// Keeps this many bytes at either end.
    pub(super) fn shorten(&mut self, bytes: usize) {
        if self.text.len() > 2 * bytes + CUT_MARK.len() {
            let (head, tail) = (self.text.floor_char_boundary(bytes), self.text.ceil_char_boundary(self.len() - bytes));
            self.text = [&self.text[..head], CUT_MARK, &self.text[tail..]].concat();
            self.is_cut = true;
        }
    }

    pub(super) fn finish(self, sink: &mut dyn Sink) -> Option<String> {
        if self.is_cut {
            sink.limit(Limit::TestOutput);
        }
        let mut text = self.text;
        let Some(kept) = tidy_as_it_stands(&text) else { return tidy(&text) };
        text.truncate(kept.end);
        text.drain(..kept.start);
        Some(text)
    }
}

/// The text without the indentation that all its lines share and the blank lines around it, unless nothing is left.
pub(super) fn tidy(text: &str) -> Option<String> {
    if let Some(kept) = tidy_as_it_stands(text) {
        return Some(text[kept].to_owned());
    }
    let lines = split_lines(text.trim_end()).skip_while(|line| trim(line).is_empty());
    let shared = lines.clone().filter(|line| !trim(line).is_empty()).map(indentation).min()?;
    let mut tidied = String::with_capacity(text.len());
    lines.for_each(|line| tidied.extend([&line[shared.min(indentation(line))..], "\n"]));
    tidied.pop();
    Some(tidied)
}

/// The place of the tidy text, where its lines need no change.
fn tidy_as_it_stands(text: &str) -> Option<Range<usize>> {
    let start = text.len() - text.trim_start().len();
    let is_flush = start < text.len() && (start == 0 || text[..start].ends_with('\n'));
    (is_flush && memchr::memchr(b'\r', text.as_bytes()).is_none()).then(|| start..text.trim_end().len())
}

fn indentation(line: &str) -> usize {
    leading(line.as_bytes(), is_blank)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Collected;

    #[test]
    fn a_long_text_keeps_both_ends_and_says_so() {
        let (mut captured, mut sink) = (Captured::default(), Collected::default());
        captured.push_line("first");
        (0..12).for_each(|_| captured.push_line(&"é".repeat(MAX_RECORD_BYTES / 8)));
        captured.push_line("last");
        let text = captured.finish(&mut sink).unwrap();
        assert!(text.starts_with("first\n") && text.ends_with("\nlast") && text.len() <= MAX_RECORD_BYTES);
        assert_eq!(sink.limits, [Limit::TestOutput]);
    }

    #[test]
    fn shared_indentation_goes() {
        assert_eq!(tidy("\n    a\n\n      b\n  \n").as_deref(), Some("a\n\n  b"));
        assert_eq!(tidy(" \n"), None);
    }
}
