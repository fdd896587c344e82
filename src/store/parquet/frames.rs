//! The search index of one row group.
//!
//! The dictionary page of a searched column is a series of zstd frames, which any reader takes as one. The index gives
//! each frame's size and its [grams](super::grams), so that a search opens only the frames that may hold its text:
//!
//! ```text
//! page    | frame 0: 410 messages | frame 1: 380 messages | frame 2: 95 messages |
//! index   | bytes, 410, filter    | bytes, 380, filter    | bytes, 95, filter    |
//! ```

use std::ops::Range;

use bytes::{Buf, Bytes};

use super::grams::{GramFilter, GramSet};
use crate::schema::Table;

/// Smaller frames compress worse, and larger ones make a search read more.
pub(super) const FRAME_BYTES: usize = if cfg!(test) { 256 } else { 128 << 10 };
/// A smaller dictionary is read as fast as an index.
pub(super) const MIN_INDEXED_BYTES: usize = FRAME_BYTES / 4;

/// The column of a table that has an index.
pub(crate) fn searched_column(table: Table) -> Option<&'static str> {
    match table {
        Table::Events => Some("message"),
        Table::TestResults => Some("failure_message"),
        _ => None,
    }
}

/// Adds a frame to an index: its compressed size, its entries and the size of its filter, then the filter.
pub(super) fn describe(plain: &[u8], compressed_bytes: usize, entries: usize, index: &mut Vec<u8>) {
    let filter = GramSet::of(plain).filter();
    for number in [compressed_bytes, entries, filter.len()] {
        index.extend_from_slice(&(number as u32).to_le_bytes());
    }
    index.extend_from_slice(&filter);
}

pub(crate) struct Frame {
    /// Where it lies in the part.
    pub(crate) bytes: Range<u64>,
    /// Its entries of the dictionary.
    pub(super) entries: Range<usize>,
    pub(crate) grams: GramFilter,
}

/// The frames that an index lists, of a page that ends at `page_end`; `None` if it is no index.
pub(super) fn list(mut index: Bytes, page_end: u64) -> Option<Vec<Frame>> {
    let mut frames = Vec::new();
    let (mut byte, mut entry) = (0, 0);
    while !index.is_empty() {
        let mut number = || index.try_get_u32_le().ok();
        let (bytes, entries, filter_bytes) = (u64::from(number()?), number()? as usize, number()? as usize);
        let grams = GramFilter((filter_bytes <= index.len()).then(|| index.split_to(filter_bytes))?);
        frames.push(Frame { bytes: byte..byte + bytes, entries: entry..entry + entries, grams });
        (byte, entry) = (byte + bytes, entry + entries);
    }
    let page_start = page_end.checked_sub(byte)?;
    for Frame { bytes, .. } in &mut frames {
        *bytes = page_start + bytes.start..page_start + bytes.end;
    }
    Some(frames)
}
