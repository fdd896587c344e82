//! The user's own folders, and temporary ones that outlive no process for long.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::interrupt::RemovedOnSignal;

const SCRATCH_PREFIX: &str = "logquet-scratch-";
/// Appears in a scratch folder once its owner holds the lock, so that a folder being set up is never swept.
const CLAIM: &str = "claimed-by-logquet";

pub(crate) fn saved_queries() -> Option<PathBuf> {
    Some(configuration()?.join("queries"))
}

/// The parser files in the configuration folder, by name.
pub(crate) fn parser_files() -> Result<Vec<PathBuf>> {
    let Some(folder) = configuration().map(|folder| folder.join("parsers")).filter(|folder| folder.is_dir()) else {
        return Ok(Vec::new());
    };
    let entries = fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let visible = entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let is_parser = |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"));
    let mut files: Vec<_> = visible.map(|entry| entry.path()).filter(is_parser).collect();
    files.sort();
    Ok(files)
}

pub(crate) fn history_file() -> Option<PathBuf> {
    Some(user_folder("XDG_STATE_HOME", ".local/state")?.join("history"))
}

fn configuration() -> Option<PathBuf> {
    user_folder("XDG_CONFIG_HOME", ".config")
}

fn user_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("logquet"))
}

/// A private temporary folder. If its process is killed outright, the next one removes it.
pub(crate) struct Scratch {
    folder: TempDir,
    _lock: File,
    _cleanup: RemovedOnSignal,
}

impl Scratch {
    pub(crate) fn new() -> Result<Scratch> {
        let parent = std::env::temp_dir();
        Scratch::inside(&parent)
            .with_context(|| format!("cannot make a temporary folder in {} (TMPDIR moves it)", parent.display()))
    }

    fn inside(parent: &Path) -> std::io::Result<Scratch> {
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix(SCRATCH_PREFIX).permissions(Permissions::from_mode(0o700)).tempdir_in(parent);
        let folder = folder.map_err(|error| error.kind())?;
        let _cleanup = RemovedOnSignal::new(folder.path());
        let lock = File::open(folder.path())?;
        // Some file systems cannot lock a folder. Unclaimed, it is never taken for abandoned.
        if lock.try_lock().is_ok() {
            File::create(folder.path().join(CLAIM))?;
            sweep(parent, lock.metadata()?.uid());
        }
        Ok(Scratch { folder, _lock: lock, _cleanup })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Removes the user's scratch folders whose process is gone.
fn sweep(parent: &Path, user: u32) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_scratch = entry.file_name().as_encoded_bytes().starts_with(SCRATCH_PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == user)
            && entry.path().join(CLAIM).exists();
        if is_scratch && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_abandoned_scratch_folders_are_swept() {
        let parent = tempfile::tempdir().unwrap();
        let live = Scratch::inside(parent.path()).unwrap();
        let [abandoned, unclaimed] = ["gone", "theirs"].map(|end| parent.path().join(format!("{SCRATCH_PREFIX}{end}")));
        fs::create_dir(&abandoned).and(fs::create_dir(&unclaimed)).unwrap();
        File::create(abandoned.join(CLAIM)).unwrap();
        let next = Scratch::inside(parent.path()).unwrap();
        assert_eq!([live.path(), next.path(), &unclaimed, &abandoned].map(Path::exists), [true, true, true, false]);
    }
}
