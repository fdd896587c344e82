//! The distinct texts of a column chunk.
//!
//! A text is looked up as its row arrives, while it is in the processor's cache, so a repeated one is never copied.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// The size of the length that precedes each text in Parquet's plain encoding.
pub(super) const LENGTH_BYTES: usize = 4;
/// Bounds on longer texts, or on more of them, cost time and rarely rule out a row group.
const MAX_BOUND_BYTES: usize = 512;
const MAX_BOUNDED_ENTRIES: usize = 2_000;

/// Where a text lies in [`Dictionary::plain`], after its length.
#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    length: u32,
    /// The id of the other text that last came after it.
    successor: u32,
}

impl Entry {
    #[inline(always)]
    fn is(self, text: &[u8], plain: &[u8]) -> bool {
        self.length as usize == text.len() && is_same(&plain[self.start as usize..][..text.len()], text)
    }
}

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    id: u32,
}

/// Compares texts of one length. Most are too short to be worth a call.
#[inline(always)]
fn is_same(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn ends_agree<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    match other.len() {
        4..8 => ends_agree::<4>(one, other),
        8..16 => ends_agree::<8>(one, other),
        16..32 => ends_agree::<16>(one, other),
        32..64 => ends_agree::<32>(one, other),
        _ => one == other,
    }
}

/// The table takes its place from the low bits of a hash, and its tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// Ids count from 0, in the order in which the texts first occur.
#[derive(Default)]
pub(super) struct Dictionary {
    /// The text that was asked for last, with its id.
    latest: Option<(Entry, u32)>,
    /// The texts, in the plain encoding.
    plain: Vec<u8>,
    entries: Vec<Entry>,
    table: HashTable<Slot>,
    hasher: RandomState,
}

impl Dictionary {
    #[inline(always)]
    pub(super) fn id(&mut self, text: &[u8]) -> u32 {
        match self.latest {
            Some((latest, id)) if latest.is(text, &self.plain) => id,
            _ => self.other_id(text),
        }
    }

    /// Logs go in circles, so the text that came next the last time is worth a try before hashing.
    #[inline(never)]
    fn other_id(&mut self, text: &[u8]) -> u32 {
        let (likely, before) = self.latest.map_or((0, 0), |(latest, id)| (latest.successor, id));
        let id = match self.entries.get(likely as usize) {
            Some(entry) if entry.is(text, &self.plain) => likely,
            _ => self.find_or_add(text),
        };
        self.entries[before as usize].successor = id;
        self.latest = Some((self.entries[id as usize], id));
        id
    }

    #[inline(always)]
    fn find_or_add(&mut self, text: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text);
        let hash = hasher.finish() as u32;
        for slot in self.table.iter_hash(widen(hash)) {
            if slot.hash == hash && self.entries[slot.id as usize].is(text, &self.plain) {
                return slot.id;
            }
        }
        let (id, length) = (self.entries.len() as u32, text.len() as u32);
        self.table.insert_unique(widen(hash), Slot { hash, id }, |slot| widen(slot.hash));
        self.plain.extend_from_slice(&length.to_le_bytes());
        self.entries.push(Entry { start: self.plain.len() as u32, length, successor: id });
        self.plain.extend_from_slice(text);
        id
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The size of its page before compression.
    pub(super) fn bytes(&self) -> usize {
        self.plain.len()
    }

    /// A text after its length, as the page has it.
    #[inline]
    pub(super) fn encoded(&self, id: u32) -> &[u8] {
        let Entry { start, length, .. } = self.entries[id as usize];
        &self.plain[start as usize - LENGTH_BYTES..(start + length) as usize]
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len() as u32).map(|id| &self.encoded(id)[LENGTH_BYTES..])
    }

    /// The least and the greatest text, if they are worth keeping.
    pub(super) fn bounds(&self) -> Option<(&[u8], &[u8])> {
        if self.len() > MAX_BOUNDED_ENTRIES {
            return None;
        }
        let (least, greatest) = (self.texts().min()?, self.texts().max()?);
        (least.len().max(greatest.len()) <= MAX_BOUND_BYTES).then_some((least, greatest))
    }

    /// The ids in the order of the page.
    ///
    /// Texts that begin alike and are as long tend to be of one kind. Side by side they compress better and faster,
    /// and a search finds them in fewer frames.
    pub(super) fn page_order(&self) -> Vec<u32> {
        let kind = |text: &[u8]| {
            let beginning = text.first_chunk().map_or(0, |&bytes| u16::from_be_bytes(bytes));
            u32::from(beginning) << 16 | text.len().min(u16::MAX.into()) as u32
        };
        let mut keys: Vec<u64> = self.texts().zip(0..).map(|(text, id)| u64::from(kind(text)) << 32 | id).collect();
        keys.sort_unstable();
        keys.into_iter().map(|key| key as u32).collect()
    }

    pub(super) fn clear(&mut self) {
        self.latest = None;
        self.plain.clear();
        self.table.clear();
        self.entries.clear();
    }
}
