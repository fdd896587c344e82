//! The distinct texts of a column chunk.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::bits::{Hybrid, bit_width};
use super::columns::{LENGTH_BYTES, Texts};

/// Bounds on longer texts, or on more of them, cost time and rarely rule out a row group.
const MAX_BOUND_BYTES: usize = 512;
const MAX_BOUNDED_ENTRIES: usize = 20_000;

struct Entry {
    hash: u64,
    start: u32,
    length: u32,
}

impl Entry {
    fn range(&self) -> Range<usize> {
        self.start as usize..(self.start + self.length) as usize
    }
}

/// Reused from chunk to chunk, for its memory.
#[derive(Default)]
pub(super) struct Dictionary {
    hasher: RandomState,
    entries: Vec<Entry>,
    index: HashTable<u32>,
    /// The entry of each repeat that is not NULL.
    ids: Vec<u32>,
}

impl Dictionary {
    /// Drops the duplicates from `texts.plain`, which makes it the dictionary page.
    pub(super) fn build(&mut self, texts: &mut Texts) {
        let Dictionary { hasher, entries, index, ids } = self;
        entries.clear();
        index.clear();
        ids.clear();
        let plain = &mut texts.plain;
        let (mut read, mut kept) = (0, 0);
        for (length, _) in texts.lengths.iter().filter(|&(length, _)| length != Texts::NULL) {
            let end = read + LENGTH_BYTES + length as usize;
            let text = &plain[read + LENGTH_BYTES..end];
            let hash = hasher.hash_one(text);
            let known = index.find(hash, |&id| &plain[entries[id as usize].range()] == text).copied();
            ids.push(known.unwrap_or(entries.len() as u32));
            if known.is_none() {
                index.insert_unique(hash, entries.len() as u32, |&id| entries[id as usize].hash);
                entries.push(Entry { hash, start: (kept + LENGTH_BYTES) as u32, length });
                if kept != read {
                    plain.copy_within(read..end, kept);
                }
                kept += end - read;
            }
            read = end;
        }
        plain.truncate(kept);
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn texts<'a>(&self, texts: &'a Texts) -> impl Iterator<Item = &'a [u8]> {
        self.entries.iter().map(|entry| &texts.plain[entry.range()])
    }

    /// The least and the greatest text, if they are worth keeping.
    pub(super) fn bounds<'a>(&self, texts: &'a Texts) -> Option<(&'a [u8], &'a [u8])> {
        if self.len() > MAX_BOUNDED_ENTRIES {
            return None;
        }
        let (least, greatest) = (self.texts(texts).min()?, self.texts(texts).max()?);
        (least.len().max(greatest.len()) <= MAX_BOUND_BYTES).then_some((least, greatest))
    }

    pub(super) fn write_indices(&self, texts: &Texts, out: &mut Vec<u8>) {
        // Indices that do not straddle bytes let zstd find the sequences that repeat.
        let width = match bit_width(self.len().saturating_sub(1) as u64) {
            narrow @ ..8 => narrow.next_power_of_two(),
            wide => wide.next_multiple_of(8),
        };
        out.push(width as u8);
        let mut indices = Hybrid::new(width, out);
        for (&id, (_, count)) in self.ids.iter().zip(texts.presence().filter(|&(present, _)| present)) {
            indices.push(id, count);
        }
        indices.finish();
    }
}
