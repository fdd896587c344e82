//! One path that the user gave, and the files there.

use std::fs;
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail, ensure};

use super::blob::Blob;
use super::{Choice, Found, folder, history, job, names};
use crate::cloud;
use crate::model::Micros;

pub(super) struct Root {
    /// As the user spelt it, tidied and without secrets.
    pub(super) given: String,
    /// Its one true spelling. A stream has only a name here.
    pub(super) place: String,
    pub(super) kind: RootKind,
    /// The date of a job or dump that the path is a part of.
    pub(super) date: Option<Micros>,
    /// Sorted by path. Anything but a folder has one, whose path is empty.
    pub(super) blobs: Vec<Blob>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RootKind {
    Folder,
    File,
    Stream,
}

impl Root {
    pub(super) fn open(
        path: &Path,
        store: Option<&Path>,
        choice: Choice,
        cancelled: &AtomicBool,
        found: &mut Found,
    ) -> Result<Root> {
        let mut root = match path.to_str() {
            Some("-") => Root::stream("stdin".into(), io::stdin().lock(), cancelled).context("standard input"),
            Some(url) if cloud::is_url(path) => Root::remote(url, choice, cancelled, found),
            _ => Root::local(path, store, cancelled).with_context(|| format!("cannot read {}", path.display())),
        }?;
        root.blobs.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(root)
    }

    fn stream(given: String, stream: impl io::Read, cancelled: &AtomicBool) -> Result<Root> {
        let blobs = vec![Blob::spool(String::new(), stream, cancelled)?];
        Ok(Root { place: names::split(&given).1.to_owned(), given, kind: RootKind::Stream, date: None, blobs })
    }

    fn local(path: &Path, store: Option<&Path>, cancelled: &AtomicBool) -> Result<Root> {
        let (given, metadata) = (names::tidy(path), fs::metadata(path)?);
        if !metadata.is_file() && !metadata.is_dir() {
            return Root::stream(given, fs::File::open(path)?, cancelled);
        }
        let place = match fs::canonicalize(path) {
            Ok(place) => place,
            // A deleted file that is still open, as shells make for a here-document.
            Err(_) if metadata.is_file() => return Root::stream(given, fs::File::open(path)?, cancelled),
            Err(error) => bail!(error),
        };
        let (kind, blobs) = if metadata.is_dir() {
            ensure!(!folder::is_store(&place), "it is a store, not a folder of logs; read it with --store {given}");
            ensure!(store != Some(&place), "it is the store as well; give --store a folder of its own");
            fs::read_dir(&place)?;
            (RootKind::Folder, folder::files(&place, store, cancelled)?)
        } else {
            (RootKind::File, vec![Blob::file(String::new(), place.clone(), &metadata)])
        };
        let date = place.ancestors().skip(1).find_map(job::date_of_folder);
        Ok(Root { given, place: names::tidy(&place), kind, date, blobs })
    }

    fn remote(url: &str, choice: Choice, cancelled: &AtomicBool, found: &mut Found) -> Result<Root> {
        let (place, objects) = history::list(url, choice, cancelled, found)?;
        let kind =
            if matches!(&objects[..], [(path, _)] if path.is_empty()) { RootKind::File } else { RootKind::Folder };
        let mut blobs = Vec::with_capacity(objects.len());
        for (path, object) in objects {
            let needs_measuring = object.size().is_none();
            let mut blob = Blob::object(path, object);
            if needs_measuring {
                blob.download(cancelled)?;
            }
            blobs.push(blob);
        }
        Ok(Root { given: cloud::shown(url), place, kind, date: None, blobs })
    }
}
