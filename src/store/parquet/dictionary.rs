//! The distinct texts of a column chunk.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::bits::{Hybrid, bit_width};
use super::columns::{LENGTH_BYTES, Texts};

/// Bounds on longer texts, or on more of them, cost time and rarely rule out a row group.
const MAX_BOUND_BYTES: usize = 512;
const MAX_BOUNDED_ENTRIES: usize = 2_000;

/// Where a text lies in [`Texts::plain`].
struct Entry {
    hash: u64,
    start: u32,
    length: u32,
}

impl Entry {
    fn text<'a>(&self, texts: &'a Texts) -> &'a [u8] {
        &texts.plain[self.start as usize..][..self.length as usize]
    }
}

/// Reused from chunk to chunk, for its memory.
#[derive(Default)]
pub(super) struct Dictionary {
    hasher: RandomState,
    /// In the order in which they first occur.
    entries: Vec<Entry>,
    index: HashTable<u32>,
    /// The entry of each repeat that is not NULL.
    ids: Vec<u32>,
}

impl Dictionary {
    pub(super) fn build(&mut self, texts: &Texts) {
        let Dictionary { hasher, entries, index, ids } = self;
        entries.clear();
        index.clear();
        ids.clear();
        let mut end = 0;
        for (length, _) in texts.lengths.iter().filter(|&(length, _)| length != Texts::NULL) {
            let start = end + LENGTH_BYTES;
            end = start + length as usize;
            let text = &texts.plain[start..end];
            let hash = hasher.hash_one(text);
            let known = index.find(hash, |&id| entries[id as usize].text(texts) == text).copied();
            ids.push(known.unwrap_or(entries.len() as u32));
            if known.is_none() {
                index.insert_unique(hash, entries.len() as u32, |&id| entries[id as usize].hash);
                entries.push(Entry { hash, start: start as u32, length });
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn texts<'a>(&self, texts: &'a Texts) -> impl Iterator<Item = &'a [u8]> {
        self.entries.iter().map(|entry| entry.text(texts))
    }

    /// The least and the greatest text, if they are worth keeping.
    pub(super) fn bounds<'a>(&self, texts: &'a Texts) -> Option<(&'a [u8], &'a [u8])> {
        if self.len() > MAX_BOUNDED_ENTRIES {
            return None;
        }
        let (least, greatest) = (self.texts(texts).min()?, self.texts(texts).max()?);
        (least.len().max(greatest.len()) <= MAX_BOUND_BYTES).then_some((least, greatest))
    }

    /// Appends the entries to the dictionary page, and each value's index to the data page.
    pub(super) fn write(&self, texts: &Texts, dictionary_page: &mut Vec<u8>, data_page: &mut Vec<u8>) {
        // Texts of one length tend to be of one kind, and compress better and faster side by side.
        let mut order: Vec<u64> =
            self.entries.iter().zip(0..).map(|(entry, id)| u64::from(entry.length) << 32 | id).collect();
        order.sort_unstable();
        let mut ranks = vec![0; self.len()];
        for (id, rank) in order.into_iter().map(|key| key as u32 as usize).zip(0..) {
            let Entry { start, length, .. } = self.entries[id];
            dictionary_page.extend_from_slice(&texts.plain[start as usize - LENGTH_BYTES..(start + length) as usize]);
            ranks[id] = rank;
        }
        // Indices that do not straddle bytes let zstd find the sequences that repeat.
        let width = match bit_width(self.len().saturating_sub(1) as u64) {
            narrow @ ..8 => narrow.next_power_of_two(),
            wide => wide.next_multiple_of(8),
        };
        data_page.push(width as u8);
        let mut indices = Hybrid::new(width, data_page);
        for (&id, (_, count)) in self.ids.iter().zip(texts.presence().filter(|&(present, _)| present)) {
            indices.push(ranks[id as usize], count);
        }
        indices.finish();
    }
}
