//! Commits, and the tidying up after those that were cut short.
//!
//! A commit happens at the instant when the manifest is replaced. Before it touches a table's folder, it lists in the
//! journal every part that it will add or retire. Whichever of those the manifest then lacks is provably a leftover.

use std::collections::{BTreeSet, HashSet};
use std::io::ErrorKind;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::disk::{self, Syncs};
use super::index::index_file;
use super::layout::{Layout, PartName, entries};
use super::lock::{WriterLock, shut_out_readers};
use super::manifest::{Manifest, Part};
use super::transaction::Durability;
use crate::schema::Table;

#[derive(Serialize, Deserialize)]
struct Journal {
    added: Vec<(Table, String)>,
    retired: Vec<(Table, String)>,
}

/// The parts of `these` that `those` lacks.
fn difference(these: &[Part], those: &[Part]) -> Vec<(Table, String)> {
    let those: HashSet<&str> = those.iter().map(|part| part.file.as_str()).collect();
    these
        .iter()
        .filter(|part| !those.contains(part.file.as_str()))
        .map(|part| (part.table, part.file.clone()))
        .collect()
}

fn sync_tables(layout: &Layout, files: &[(Table, String)], syncs: &Syncs) -> Result<()> {
    let tables: BTreeSet<Table> = files.iter().map(|&(table, _)| table).collect();
    tables.into_iter().try_for_each(|table| syncs.begin_folder(&layout.table(table)))?;
    syncs.wait()
}

/// Makes `manifest` the store's. Its new parts lie staged, and are among `syncs`.
/// Whatever the result, [`recover`] must follow.
pub(super) fn publish(layout: &Layout, before: &[Part], manifest: &Manifest, syncs: &Syncs) -> Result<()> {
    let journal = Journal { added: difference(&manifest.parts, before), retired: difference(before, &manifest.parts) };
    let staged_journal = layout.staging().join("journal.json");
    for (path, json) in
        [(&layout.staged_manifest(), serde_json::to_vec(manifest)?), (&staged_journal, serde_json::to_vec(&journal)?)]
    {
        disk::write(path, &json)?;
        syncs.begin_file(path)?;
    }
    for table in Table::ALL.into_iter().filter(|&table| !layout.table(table).is_dir()) {
        disk::create_folder(&layout.table(table))?;
    }
    let indexes = journal.added.iter().map(|(_, file)| index_file(file));
    let indexes: Vec<String> = indexes.filter(|index| layout.staging().join(index).exists()).collect();
    if !indexes.is_empty() && !layout.indexes().is_dir() {
        disk::create_folder(&layout.indexes())?;
    }
    syncs.folder(&layout.staging())?;
    disk::rename(&staged_journal, &layout.journal())?;
    syncs.begin_folder(&layout.private())?;
    syncs.folder(&layout.root)?;

    for index in &indexes {
        disk::rename(&layout.staging().join(index), &layout.indexes().join(index))?;
    }
    for (table, file) in &journal.added {
        disk::rename(&layout.staging().join(file), &layout.table(*table).join(file))?;
    }
    if !indexes.is_empty() {
        syncs.begin_folder(&layout.indexes())?;
    }
    sync_tables(layout, &journal.added, syncs)?;
    disk::rename(&layout.staged_manifest(), &layout.manifest())
}

/// Whether a writer is at work, or died at it.
pub(super) fn is_untidy(layout: &Layout) -> bool {
    layout.journal().exists() || layout.staging().exists()
}

/// Completes or undoes the last commit. `manifest` is the one on disk, as read under the lock.
pub(super) fn recover(
    layout: &Layout,
    _lock: &WriterLock,
    manifest: Option<&Manifest>,
    durability: Durability,
) -> Result<()> {
    if let Some(Journal { added, retired }) = read_journal(layout)? {
        let dead: Vec<_> = match manifest {
            Some(manifest) => {
                let live: HashSet<&String> = manifest.parts.iter().map(|part| &part.file).collect();
                added.into_iter().chain(retired).filter(|(_, file)| !live.contains(file)).collect()
            }
            None if layout.staged_manifest().exists() => added,
            None => retired,
        };
        // No part may go while a power cut could still bring back the manifest that lists it.
        let syncs = Syncs::new(durability);
        syncs.folder(&layout.root)?;
        for (table, file) in dead.iter().filter(|(_, file)| PartName::parse(file).is_some()) {
            let path = layout.table(*table).join(file);
            if path.exists() {
                disk::create_folder(&layout.retired())?;
                disk::rename(&path, &layout.retired().join(file))?;
            }
            // A reader that still has the part does without its index.
            if layout.index(file).exists() {
                disk::remove(&layout.index(file))?;
            }
        }
        sync_tables(layout, &dead, &syncs)?;
        disk::remove(&layout.journal())?;
    }
    for file in entries(&layout.staging())? {
        disk::remove(&layout.staging().join(file))?;
    }
    let _ = std::fs::remove_dir(layout.staging());
    purge(layout);
    Ok(())
}

fn read_journal(layout: &Layout) -> Result<Option<Journal>> {
    match std::fs::read(layout.journal()) {
        // A damaged journal proves nothing, so nothing is deleted; `verify` names what it left behind.
        Ok(json) => Ok(Some(serde_json::from_slice(&json).unwrap_or(Journal { added: vec![], retired: vec![] }))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", layout.journal().display())),
    }
}

/// Deletes the retired parts if nobody is reading. What stays is tried again by the next command.
pub(super) fn purge(layout: &Layout) {
    let files = entries(&layout.retired()).unwrap_or_default();
    if !files.is_empty()
        && let Some(_no_readers) = shut_out_readers(layout)
    {
        for file in files.iter().filter(|file| PartName::parse(file).is_some()) {
            let _ = disk::remove(&layout.retired().join(file));
        }
    }
}
