//! Every step by which a commit changes the disk. Tests make each of them fail in turn.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::transaction::Durability;

fn step(verb: &str, path: &Path, action: impl FnOnce() -> io::Result<()>) -> Result<()> {
    #[cfg(test)]
    faults::step(verb, path)?;
    action().with_context(|| format!("cannot {verb} {}", path.display()))
}

fn unless_absent(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(super) fn create_folder(path: &Path) -> Result<()> {
    step("create", path, || fs::create_dir_all(path))
}

pub(super) fn write(path: &Path, content: &[u8]) -> Result<()> {
    step("write", path, || File::create(path)?.write_all(content))
}

pub(super) fn rename(from: &Path, to: &Path) -> Result<()> {
    step("move a file to", to, || fs::rename(from, to))
}

pub(super) fn remove(path: &Path) -> Result<()> {
    step("remove", path, || unless_absent(fs::remove_file(path)))
}

impl Durability {
    pub(super) fn sync_file(self, path: &Path) -> Result<()> {
        self.sync(path, || File::options().write(true).open(path)?.sync_all())
    }

    pub(super) fn sync_folder(self, path: &Path) -> Result<()> {
        // Windows and some network file systems have no way to sync a folder.
        let cannot = |error: &io::Error| {
            cfg!(windows) || matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported)
        };
        let sync = || unless_absent(File::open(path).and_then(|folder| folder.sync_all()));
        self.sync(path, || sync().or_else(|error| if cannot(&error) { Ok(()) } else { Err(error) }))
    }

    fn sync(self, path: &Path, action: impl FnOnce() -> io::Result<()>) -> Result<()> {
        match self {
            // Unit tests make hundreds of commits, and only need to know when a sync would be.
            Durability::Synced => step("sync", path, || if cfg!(test) { Ok(()) } else { action() }),
            Durability::Temporary => Ok(()),
        }
    }
}

#[cfg(test)]
pub(crate) mod faults {
    use std::cell::RefCell;
    use std::ops::Range;
    use std::path::{Path, PathBuf};

    /// A verb, and what it was done to.
    pub(crate) type Step = (String, PathBuf);

    thread_local!(static TRIAL: RefCell<(Range<usize>, Vec<Step>)> = RefCell::default());

    /// Runs `work` with this thread's steps of these numbers failing, and lists the steps that it tried.
    pub(crate) fn failing<T>(steps: Range<usize>, work: impl FnOnce() -> T) -> (T, Vec<Step>) {
        TRIAL.set((steps, Vec::new()));
        (work(), TRIAL.take().1)
    }

    pub(super) fn step(verb: &str, path: &Path) -> anyhow::Result<()> {
        TRIAL.with_borrow_mut(|(failing, tried)| {
            tried.push((verb.to_owned(), path.to_owned()));
            anyhow::ensure!(!failing.contains(&(tried.len() - 1)), "an injected failure");
            Ok(())
        })
    }
}
