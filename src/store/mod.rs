//! The store: folders of Parquet parts, and a manifest that says which of them are live.

pub(crate) mod manifest;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use manifest::{MANIFEST_FILE, Manifest, Part};

/// The store as of one commit. Its parts stay readable for as long as it lives, whatever writers do.
#[derive(Debug)]
pub(crate) struct Snapshot {
    root: PathBuf,
    pub(crate) manifest: Manifest,
}

impl Snapshot {
    /// `None` if there is no store at `root`.
    pub(crate) fn take(root: &Path) -> Result<Option<Snapshot>> {
        let Ok(json) = std::fs::read(root.join(MANIFEST_FILE)) else { return Ok(None) };
        Ok(Some(Snapshot { root: root.to_owned(), manifest: Manifest::parse(&json, &root.display().to_string())? }))
    }

    pub(crate) fn open_part(&self, part: &Part) -> Result<File> {
        let file = File::open(self.root.join(part.path())).with_context(|| self.damaged(part))?;
        if file.metadata()?.len() != part.bytes {
            bail!(self.damaged(part));
        }
        Ok(file)
    }

    /// What to tell the user about a part that cannot be read.
    pub(crate) fn damaged(&self, part: &Part) -> String {
        format!("the part {} is damaged or missing", self.root.join(part.path()).display())
    }
}
