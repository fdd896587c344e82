//! What makes two failures the same, whatever their ids, names and times.
//!
//! ```text
//! ERROR: dial tcp 10.0.3.17:6443: connection refused       error dial tcp connection refused
//! error: dial tcp [fd00::2]:443: connection refused        error dial tcp connection refused
//! ```

use twox_hash::XxHash3_64;

use super::wording::PASSES_ON;
use crate::text::pattern::pattern;

/// The end of a long message is mostly a list of particulars.
const WORDS_KEPT: usize = 14;
/// A message of fewer words could be any test's.
const WORDS_THAT_TELL: usize = 5;
/// Assertions and polls say these of anything.
const STOCK_WORDS: [&str; 24] = [
    "a",
    "after",
    "an",
    "be",
    "but",
    "condition",
    "context",
    "deadline",
    "equal",
    "error",
    "exceeded",
    "expected",
    "failed",
    "false",
    "for",
    "got",
    "out",
    "the",
    "timed",
    "to",
    "true",
    "unexpected",
    "waiting",
    "want",
];

/// The constant words of a message.
pub(super) fn shape(message: &str) -> Vec<String> {
    let pattern = pattern(message);
    let is_word = |word: &&str| !word.is_empty() && !word.contains('<') && !word.contains(|c: char| c.is_ascii_digit());
    let words = pattern.split(|c: char| c.is_whitespace() || "\"'`()[]{},;=\\".contains(c)).filter(is_word);
    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).filter(|word| !word.is_empty());
    words.take(WORDS_KEPT).map(str::to_lowercase).collect()
}

/// A message that says little is the same failure only in the same test or step.
pub(super) fn signature(message: Option<&str>, test: Option<&str>, step: Option<&str>) -> String {
    let message = message.unwrap_or_default();
    let mut words = shape(message);
    let telling = words.iter().filter(|word| !STOCK_WORDS.contains(&word.as_str())).count();
    if let Some(test) = test.filter(|_| telling < WORDS_THAT_TELL - 1) {
        words.push(pattern(test));
    } else if telling == 0 || PASSES_ON.is_in(message) {
        words.extend(step.map(pattern));
    }
    format!("{:016x}", XxHash3_64::oneshot(words.join(" ").as_bytes()))
}
