//! Which records of one source another has too.
//!
//! ```text
//! original   10:00:01 up   10:00:02 serving   10:00:02 GET /
//! copy       10:00:01 up            serving            GET /   10:00:09 stopped
//!            the same text and time \__ next in both, no time __/ only here, so it stays
//! ```
//!
//! A record with a time is known by that and its text. One without is known only by its place: beside a record that
//! is known, or in a stretch that goes from the start of both sources to the end of one.

use std::collections::BTreeSet;

use crate::model::{Micros, SECOND};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RecordKey {
    /// `None` unless the record or its wrapper states it.
    pub(super) ts: Option<Micros>,
    pub(super) text_hash: u64,
}

impl RecordKey {
    /// A copy without its wrapper may have been given another zone or year.
    fn may_be(self, other: RecordKey) -> bool {
        let is_same_clock = |(one, other): (Micros, Micros)| one.abs_diff(other).is_multiple_of(900 * SECOND as u64);
        self.text_hash == other.text_hash && self.ts.zip(other.ts).is_none_or(is_same_clock)
    }

    fn surely_is(self, other: RecordKey) -> bool {
        self.ts.is_some() && self == other
    }
}

/// The places in `copy` of the records that `original` has, each of whose records stands for one at most.
pub(super) fn repeated(copy: &[RecordKey], original: &[RecordKey], start_alike: bool) -> Vec<usize> {
    let common_start = copy.iter().zip(original).take_while(|(one, other)| one.may_be(**other)).count();
    let is_whole = common_start == copy.len().min(original.len());
    let is_sure = copy[..common_start].iter().zip(original).any(|(one, other)| one.surely_is(*other));
    let start = if is_sure || is_whole && start_alike { common_start } else { 0 };
    let mut repeated: Vec<usize> = (0..start).collect();
    if start == copy.len() {
        return repeated;
    }

    let mut is_used = vec![false; original.len()];
    is_used[..start].fill(true);
    let mut unused: BTreeSet<(RecordKey, usize)> = original.iter().copied().zip(0..).skip(start).collect();
    let mut at = start;
    while let Some(&key) = copy.get(at) {
        let twin = unused.range((key, 0)..).next().filter(|(other, _)| key.surely_is(*other));
        let Some(&(_, twin)) = twin else {
            at += 1;
            continue;
        };
        let fits = |(one, other): &(usize, usize)| !is_used[*other] && copy[*one].may_be(original[*other]);
        let needs_neighbour = |(one, other): &(usize, usize)| copy[*one].ts.is_none() || original[*other].ts.is_none();
        let free_from = repeated.last().map_or(0, |last| last + 1);
        let before = (free_from..at).rev().zip((0..twin).rev()).take_while(fits).take_while(needs_neighbour).count();
        let after =
            (at + 1..copy.len()).zip(twin + 1..original.len()).take_while(fits).take_while(needs_neighbour).count();
        for other in twin - before..=twin + after {
            is_used[other] = true;
            unused.remove(&(original[other], other));
        }
        repeated.extend(at - before..=at + after);
        at += after + 1;
    }
    repeated
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A record is a letter for its text, and any seconds for its time.
    fn keys(records: &str) -> Vec<RecordKey> {
        let key = |record: &str| RecordKey {
            ts: record[1..].parse::<i64>().ok().map(|seconds| seconds * SECOND),
            text_hash: record.as_bytes()[0].into(),
        };
        records.split(' ').map(key).collect()
    }

    #[test]
    fn overlaps() {
        let cases: [(&str, &str, bool, &[usize]); 10] = [
            ("a1 b c d9", "a1 b2 c2", true, &[0, 1, 2]),
            ("a b", "a1 b2 c3", true, &[0, 1]),
            // Another run of the container, which starts with the same words.
            ("a b", "a1 b2 c3", false, &[]),
            ("a b5", "a1 b2 c3", true, &[]),
            // The log was rotated between the dumps.
            ("a1 b c3 d", "b2 c3 d4 e5", true, &[1, 2, 3]),
            ("a1 a2 a3", "a4 a5", true, &[]),
            // One unit of a journal.
            ("a1 a1 c3 d4", "x1 a1 y1 a1 z2 c3", true, &[0, 1, 2]),
            ("a1 a1 a1", "x0 a1 a1", true, &[0, 1]),
            // Read in another zone.
            ("a3601 b3602", "a1 b2", true, &[0, 1]),
            ("x a3601", "a1 b2", true, &[]),
        ];
        for (copy, original, start_alike, expected) in cases {
            assert_eq!(repeated(&keys(copy), &keys(original), start_alike), expected, "{copy} in {original}");
        }
    }
}
