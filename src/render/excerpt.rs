//! The line of SQL that an error is about, with the place marked.

use std::ops::Range;

use crate::display::{cut_end, cut_start, width, without_tabs};

/// With these, an excerpt fits 80 columns.
const MOST_BEFORE: usize = 44;
const MOST_IN_ALL: usize = 72;

/// `None` if the span is not in the text.
pub(crate) fn excerpt(text: &str, span: Range<usize>) -> Option<String> {
    let (before, rest) = text.split_at_checked(span.start)?;
    let number = (before.matches('\n').count() + 1).to_string();
    let rest = rest.split('\n').next()?;
    let marked = width(&without_tabs(rest.get(..span.len()).unwrap_or(rest)));
    let (before, rest) = (without_tabs(before.rsplit('\n').next()?), without_tabs(rest));
    let before = cut_start(&before, MOST_BEFORE.max(MOST_IN_ALL.saturating_sub(width(&rest))));
    let rest = cut_end(&rest, MOST_IN_ALL - width(&before));
    let marks = "^".repeat(marked.min(width(&rest)).max(1));
    let (margin, indent) = (" ".repeat(number.len()), " ".repeat(width(&before)));
    Some(format!("  {number} │ {before}{rest}\n  {margin} │ {indent}{marks}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_marks_stand_under_the_span() {
        let text = "SELECT 1,\n\t'割', mesage\nFROM events";
        let start = text.find("mesage").unwrap();
        assert_eq!(excerpt(text, start..start + 6).unwrap(), "  2 │     '割', mesage\n    │           ^^^^^^");
        assert_eq!(excerpt("SELECT", 6..6).unwrap(), "  1 │ SELECT\n    │       ^");
        assert_eq!(excerpt("é", 1..2), None);
    }

    #[test]
    fn a_long_line_is_cut_around_the_span() {
        let text = format!("{0}wrong{0}", "a, ".repeat(100));
        let shown = excerpt(&text, 300..305).unwrap();
        let [line, marks] = shown.lines().collect::<Vec<_>>()[..] else { panic!("{shown}") };
        assert!(width(line) <= 80, "{shown}");
        assert_eq!(width(&line[..line.find("wrong").unwrap()]), width(marks) - 5);
    }
}
