//! Listings kept from one ingest to the next, so that an unchanged archive is neither unpacked nor fetched again.
//! They are only a cache: one that is missing or damaged is made anew.

use std::fs;
use std::path::{Path, PathBuf};

use twox_hash::XxHash3_128;

use super::listing::Listing;

/// Listings hold what this release makes of metadata.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A listing that has yet to be written.
pub(crate) struct Memo {
    file: PathBuf,
    json: String,
}

fn file(folder: &Path, place: &str) -> PathBuf {
    folder.join(format!("{:032x}.json", XxHash3_128::oneshot(place.as_bytes())))
}

/// The listing of the file at `place`, if it was made while the file had this signature.
pub(super) fn recall(folder: &Path, place: &str, signature: u64) -> Option<Listing> {
    let (release, then, listing): (String, u64, Listing) =
        serde_json::from_slice(&fs::read(file(folder, place)).ok()?).ok()?;
    (release == RELEASE && then == signature).then_some(listing)
}

impl Memo {
    pub(super) fn new(folder: &Path, place: &str, signature: u64, listing: &Listing) -> Option<Memo> {
        Some(Memo { file: file(folder, place), json: serde_json::to_string(&(RELEASE, signature, listing)).ok()? })
    }

    /// Apart from discovery, since no folder may be made in a store before it is known to be one.
    pub(crate) fn write(&self) {
        let _ = self.file.parent().map(fs::create_dir);
        let _ = fs::write(&self.file, &self.json);
    }
}
