//! The reports of this ingest that are still in memory, so that merging need not read them back from the store.
//!
//! They are stored all the same, and merging gives the same rows from either place.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::tables::Owner;
use crate::merge::Report;

/// Enough for the jobs that someone waits for. Past it, reports are only stored.
const MAX_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct FreshReports {
    bytes: AtomicUsize,
    /// By run and source.
    sources: Mutex<HashMap<(String, String), SourceReports>>,
}

#[derive(Default)]
pub(super) struct SourceReports {
    pub(super) reports: Vec<Report>,
    /// How many rows they make in the store.
    pub(super) blocks: u64,
}

impl FreshReports {
    /// Whether there is room for so much more. Once there was none, there never is.
    pub(super) fn reserve(&self, bytes: usize) -> bool {
        self.bytes.fetch_add(bytes, Relaxed) + bytes <= MAX_BYTES
    }

    pub(super) fn put(&self, owner: Owner<'_>, reports: SourceReports) {
        self.sources.lock().expect("no holder of the lock panics").insert(key(owner), reports);
    }

    pub(super) fn take(&self, owner: Owner<'_>) -> Option<SourceReports> {
        self.sources.lock().expect("no holder of the lock panics").remove(&key(owner))
    }
}

fn key(owner: Owner<'_>) -> (String, String) {
    (owner.run.to_owned(), owner.source.to_owned())
}
