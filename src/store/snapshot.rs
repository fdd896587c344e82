//! A reader's view of the store.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::journal;
use super::layout::Layout;
use super::lock::{WriterLock, join_readers};
use super::manifest::{Manifest, Part};
use super::transaction::Durability;

/// The store as of one commit. Its parts stay readable for as long as it lives, whatever writers do.
#[derive(Debug)]
pub(crate) struct Snapshot {
    layout: Layout,
    pub(crate) manifest: Manifest,
    _reading: Option<File>,
}

impl Snapshot {
    /// `None` if there is no store at `root`. Tidies up after a writer that died, where the disk allows it.
    pub(crate) fn take(root: &Path) -> Result<Option<Snapshot>> {
        let layout = Layout::new(root);
        tidy(&layout)?;
        let mut reading = join_readers(&layout);
        let Some(mut manifest) = layout.read_manifest()? else {
            layout.refuse_foreign_files()?;
            // During a first commit there are parts too, but then also a journal, or by now a manifest.
            let has_parts = !layout.parquet_files()?.is_empty();
            let is_lost = has_parts && !layout.journal().exists() && !layout.manifest().exists();
            return if is_lost { Err(layout.lost_manifest()) } else { Ok(None) };
        };
        if reading.is_none() {
            // The store may have been made since the first try.
            reading = join_readers(&layout);
            if reading.is_some() {
                manifest = layout.read_manifest()?.unwrap_or(manifest);
            }
        }
        Ok(Some(Snapshot { layout, manifest, _reading: reading }))
    }

    pub(crate) fn open_part(&self, part: &Part) -> Result<File> {
        self.layout.open_part(part, &self.layout.retired())
    }

    pub(crate) fn open_index(&self, part: &Part) -> Option<File> {
        File::open(self.layout.index(&part.file)).ok()
    }

    /// What to tell the user about a part that cannot be read.
    pub(crate) fn damaged(&self, part: &Part) -> String {
        self.layout.damaged(part)
    }
}

fn tidy(layout: &Layout) -> Result<()> {
    let has_retired = std::fs::read_dir(layout.retired()).is_ok_and(|mut files| files.next().is_some());
    if (has_retired || journal::is_untidy(layout))
        && let Some(lock) = WriterLock::if_free(layout)
    {
        let manifest = layout.read_manifest()?;
        // The manifest alone decides what is read, so a reader can do without the tidying.
        let _ = journal::recover(layout, &lock, manifest.as_ref(), Durability::Synced);
    }
    Ok(())
}
