//! The lines that pytest itself prints.

use crate::model::Status;
use crate::text::split_word;

/// What pytest says of a test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Word {
    Passed,
    Failed,
    /// It failed in a fixture, or its file could not be imported.
    Error,
    /// It failed, and is tried again.
    Rerun,
    /// One of its subtests failed.
    Subfailed,
    Skipped,
    /// It was expected to fail, and passed.
    Xpassed,
}

impl Word {
    pub(super) fn read(word: &str) -> Option<Word> {
        Some(match word {
            "PASSED" => Word::Passed,
            "FAILED" | "FAIL" => Word::Failed,
            "ERROR" => Word::Error,
            "RERUN" => Word::Rerun,
            // Its JUnit report has an expected failure as skipped too.
            "SKIPPED" | "XFAIL" | "xfail" => Word::Skipped,
            "XPASS" => Word::Xpassed,
            _ if word.starts_with("SUBFAIL") => Word::Subfailed,
            _ => return None,
        })
    }

    pub(super) fn status(self) -> Status {
        match self {
            Word::Passed | Word::Xpassed => Status::Passed,
            Word::Failed | Word::Error | Word::Rerun | Word::Subfailed => Status::Failed,
            Word::Skipped => Status::Skipped,
        }
    }
}

/// The title in a line such as `===== FAILURES =====`. A long one has a single sign at either end.
pub(super) fn title(text: &str, sign: char) -> Option<&str> {
    let inner = text.strip_prefix(sign)?.strip_suffix(sign)?.trim_matches(sign);
    let title = inner.strip_prefix(' ')?.strip_suffix(' ')?;
    title.contains(char::is_alphanumeric).then_some(title)
}

/// Whether this is the last line: `1 failed, 2 passed in 0.07s`.
pub(super) fn is_totals(text: &str) -> bool {
    const COUNTED: [&str; 10] =
        ["failed", "passed", "skipped", "deselected", "xfailed", "xpassed", "warning", "error", "test", "rerun"];
    let (count, rest) = split_word(text);
    let is_count = (count == "no" || count.parse::<u64>().is_ok()) && COUNTED.iter().any(|word| rest.starts_with(word));
    let is_seconds = |time: &str| split_word(time).0.trim_end_matches('s').parse::<f64>().is_ok();
    is_count && rest.rsplit_once(" in ").is_some_and(|(_, time)| is_seconds(time))
}

/// The test that starts the text, such as `tests/test_pot.py::TestLid::test_shuts[a b]`, and what follows it.
pub(super) fn test_id(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = split_word(text);
    let (path, _) = word.split_once("::")?;
    if !path.contains('.') || path.contains(['(', '"', '\'', '=', '[']) {
        return None;
    }
    if !word.contains('[') {
        return Some((word, rest));
    }
    // Parameters may hold anything, so the bracket that closes them is told by what follows it.
    let ends = || text.match_indices("] ").map(|(at, _)| at + 1);
    let is_sure = |end: &usize| {
        let next = split_word(&text[end + 1..]).0;
        matches!(next, "-" | "<-") || Word::read(next).is_some()
    };
    let end = ends().find(is_sure).or_else(|| text.ends_with(']').then_some(text.len())).or_else(|| ends().next());
    let (id, rest) = text.split_at(end.unwrap_or(word.len()));
    Some((id, rest.trim_start()))
}

/// Reads what `-v` prints when a test ends: `PASSED [ 9%]` or `SKIPPED (no water)`.
pub(super) fn verdict(text: &str) -> Option<Word> {
    // An inherited test is followed by the file that defines it.
    let text = text.strip_prefix("<- ").map_or(text, |rest| split_word(rest).1);
    // With -s it follows output that lacks its last newline. A failure is not guessed, as the summary will tell it.
    if text.ends_with("PASSED") && !text.ends_with(" PASSED") {
        return Some(Word::Passed);
    }
    let (word, rest) = split_word(text);
    let word = Word::read(word)?;
    let is_progress = rest.starts_with('[') && rest.ends_with(']') && rest.contains(['%', '/']) && rest.len() < 20;
    let has_reason = rest.starts_with('(') && word.status() != Status::Failed;
    let is_time = rest.starts_with(|first: char| first.is_ascii_digit()) && rest.ends_with('s') && rest.len() < 12;
    (rest.is_empty() || is_progress || has_reason || is_time || word == Word::Subfailed).then_some(word)
}

/// Reads xdist's `[gw0] [ 9%] PASSED id`, and gives the line of the summary that it would be.
pub(super) fn without_worker(text: &str) -> Option<&str> {
    let (_, rest) = text.strip_prefix("[gw")?.split_once("] ")?;
    Some(rest.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(rest, |(_, rest)| rest))
}

/// A line of the short summary.
pub(super) struct Entry<'a> {
    pub(super) word: Word,
    /// A test, or a file that could not be imported.
    pub(super) id: &'a str,
    pub(super) message: &'a str,
}

/// Reads `FAILED id - message`.
pub(super) fn entry(text: &str) -> Option<Entry<'_>> {
    let (word, mut rest) = split_word(text);
    let word = Word::read(word)?;
    if word == Word::Subfailed {
        // The subtest's own parameters come first.
        let before_id = rest[..rest.find("::")?].rfind(' ').map_or(0, |at| at + 1);
        rest = &rest[before_id..];
    }
    let is_file = |(path, after): &(&str, &str)| {
        word == Word::Error && path.ends_with(".py") && (after.is_empty() || after.starts_with("- "))
    };
    let (id, rest) = test_id(rest).or(Some(split_word(rest)).filter(is_file))?;
    Some(Entry { word, id, message: rest.strip_prefix("- ").unwrap_or_default() })
}

/// A test's class and name, as its JUnit report has them.
pub(super) struct Names {
    pub(super) class: String,
    pub(super) name: String,
    /// What pytest writes above its traceback.
    pub(super) headline: String,
}

pub(super) fn names(id: &str) -> Names {
    let (address, parameters) = id.split_at(id.find('[').unwrap_or(id.len()));
    let mut parts: Vec<&str> = address.split("::").filter(|part| *part != "()").collect();
    let path = if parts.is_empty() { "" } else { parts.remove(0) };
    let module = path.trim_start_matches("../").trim_end_matches(".py").replace(['/', '\\'], ".");
    let headline = parts.join(".") + parameters;
    match parts.pop() {
        Some(name) => {
            parts.insert(0, &module);
            Names { class: parts.join("."), name: format!("{name}{parameters}"), headline }
        }
        None => Names { class: String::new(), name: module, headline: id.to_owned() },
    }
}
