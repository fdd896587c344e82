//! The files below a folder, each once.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use walkdir::WalkDir;

use super::blob::{Blob, check};
use super::names;
use crate::model::SourceStatus::{Failed, Skipped};

/// `folder` and `store` are canonical. Links are followed after all else, and only to what has not been seen.
pub(super) fn files(folder: &Path, store: Option<&Path>, cancelled: &AtomicBool) -> Result<Vec<Blob>> {
    let mut walk = Walk { folder, store, cancelled, seen: BTreeMap::new(), links: BTreeMap::new(), blobs: Vec::new() };
    walk.tree(folder, "")?;
    while let Some((path, link)) = walk.links.pop_first() {
        walk.link(path, &link)?;
    }
    Ok(walk.blobs)
}

pub(super) fn is_store(folder: &Path) -> bool {
    let manifest = folder.join("manifest.json");
    manifest.is_file()
        && ["events", "sources"].iter().all(|table| folder.join(table).is_dir())
        && fs::read_to_string(manifest).is_ok_and(|text| text.contains("\"format_version\""))
}

/// Whatever is no folder.
pub(super) fn blob(path: String, file: PathBuf, metadata: io::Result<Metadata>) -> Blob {
    match metadata {
        Ok(metadata) if metadata.is_file() => Blob::file(path, file, &metadata),
        Ok(_) => Blob::note(path, Skipped, "a pipe, socket or device, not a file"),
        Err(error) => Blob::note(path, Failed, format!("cannot open it: {error}")),
    }
}

struct Walk<'a> {
    folder: &'a Path,
    store: Option<&'a Path>,
    cancelled: &'a AtomicBool,
    /// The folder and the targets of followed links, with their paths in the run.
    seen: BTreeMap<PathBuf, String>,
    links: BTreeMap<String, PathBuf>,
    blobs: Vec<Blob>,
}

impl Walk<'_> {
    fn tree(&mut self, top: &Path, top_path: &str) -> Result<()> {
        let path_of = |file: &Path| match file.strip_prefix(top) {
            Ok(below) if below != Path::new("") => names::join(top_path, &names::tidy(below)),
            _ => top_path.to_owned(),
        };
        let mut entries = WalkDir::new(top).into_iter();
        while let Some(entry) = entries.next() {
            check(self.cancelled)?;
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    let folder = entry.path();
                    if self.store == Some(folder) || self.seen.contains_key(folder) || is_store(folder) {
                        entries.skip_current_dir();
                    }
                }
                Ok(entry) if entry.path_is_symlink() => {
                    drop(self.links.insert(path_of(entry.path()), entry.into_path()))
                }
                Ok(entry) if self.seen.contains_key(entry.path()) => {}
                Ok(entry) => {
                    let metadata = fs::metadata(entry.path());
                    self.blobs.push(blob(path_of(entry.path()), entry.into_path(), metadata));
                }
                Err(error) => {
                    let cause = error.io_error().map_or_else(|| error.to_string(), io::Error::to_string);
                    let path = path_of(error.path().unwrap_or(top));
                    self.blobs.push(Blob::note(path, Failed, format!("cannot list the folder: {cause}")));
                }
            }
        }
        self.seen.insert(top.to_owned(), top_path.to_owned());
        Ok(())
    }

    fn link(&mut self, path: String, link: &Path) -> Result<()> {
        let note = match fs::canonicalize(link) {
            Err(_) => "a link that leads nowhere".to_owned(),
            Ok(target) if self.folder.starts_with(&target) => "a link to a folder above it".to_owned(),
            Ok(target) if self.store.is_some_and(|store| target.starts_with(store)) => "a link to the store".to_owned(),
            Ok(target) => match self.path_if_seen(&target) {
                Some(original) => format!("a link to {original}"),
                None => return self.tree(&target, &path),
            },
        };
        self.blobs.push(Blob::note(path, Skipped, note));
        Ok(())
    }

    fn path_if_seen(&self, target: &Path) -> Option<String> {
        let (top, path) = target.ancestors().find_map(|top| self.seen.get_key_value(top))?;
        let below = target.strip_prefix(top).ok().filter(|below| *below != Path::new(""));
        Some(names::join(path, &below.map(names::tidy).unwrap_or_default()))
    }
}
