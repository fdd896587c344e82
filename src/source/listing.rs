//! A first look into files, for the metadata that says which runs there are.

use std::sync::atomic::AtomicBool;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::job::Marker;
use super::unpack::{File, Visitor};
use super::{Content, names};
use crate::model::RunFacts;
use crate::parallel;
use crate::text::prow;

const CONCURRENT_DOWNLOADS: usize = 16;

/// What one blob holds. Paths are those of [`File`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Listing {
    /// Each with its folder and what it says.
    pub(super) markers: Vec<(String, Marker, Result<RunFacts, String>)>,
    /// The blob itself, if it is an archive, and the archives in it.
    pub(super) archives: Vec<String>,
    pub(super) stretches: Vec<Stretch>,
    pub(super) is_damaged: bool,
    /// Why the blob could not be fetched, if it could not.
    #[serde(skip)]
    pub(super) outage: Option<String>,
}

/// Members of an archive that follow each other and share a folder.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Stretch {
    pub(super) folder: String,
    /// The offsets of the first and the last one's entries.
    pub(super) first: u64,
    pub(super) last: u64,
}

impl Listing {
    pub(super) fn of(blob: &Blob, cancelled: &AtomicBool) -> Result<Listing> {
        let mut listing = Listing::default();
        listing.outage = blob.walk(cancelled, |_| {}, &mut listing)?;
        Ok(listing)
    }

    pub(super) fn is_archive(&self) -> bool {
        !self.archives.is_empty()
    }

    fn reach(&mut self, file: File<'_>) {
        let (folder, Some(offset)) = (names::split(file.path).0, file.offset) else { return };
        match self.stretches.last_mut() {
            Some(stretch) if stretch.folder == folder => stretch.last = offset,
            _ => self.stretches.push(Stretch { folder: folder.into(), first: offset, last: offset }),
        }
    }
}

impl Visitor for Listing {
    fn file(&mut self, file: File<'_>, content: Content<'_>) -> Result<()> {
        if !prow::is_index_file(&format!("/{}", file.path)) {
            self.reach(file);
        }
        if let Some(marker) = Marker::of(file.path) {
            let facts = match content {
                Content::Bytes(reader) => marker.read(reader),
                Content::Note { note, .. } => Err(note),
            };
            self.markers.push((names::split(file.path).0.into(), marker, facts));
        }
        Ok(())
    }

    fn archive(&mut self, file: File<'_>, _: u64, damage: Option<String>) -> Result<()> {
        self.is_damaged |= damage.is_some();
        if self.stretches.last().is_none_or(|stretch| names::inside(&stretch.folder, file.path).is_none()) {
            self.reach(file);
        }
        self.archives.push(file.path.into());
        Ok(())
    }
}

/// How many threads look into files: more, if they wait for a network.
pub(super) fn threads(is_remote: bool) -> usize {
    if is_remote { CONCURRENT_DOWNLOADS } else { parallel::cores() }
}
