//! A writer's turn at the store: any number of changes, which one commit makes visible together.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::disk::Syncs;
use super::layout::{Layer, Layout};
use super::lock::{LockWait, WriterLock};
use super::manifest::{FORMAT_VERSION, Manifest, Part, RunEntry};
use super::parquet::{PartReader, Stretch};
use super::part_writer::{Destination, PartWriter, Place, StagedPart};
use super::pool::Worker;
use super::run_rows::Parts;
use super::{disk, journal};
use crate::schema::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Durability {
    /// A commit survives a power cut.
    Synced,
    /// The store is thrown away after the command.
    Temporary,
}

/// Dropping it uncommitted leaves the store as it was.
pub(crate) struct Transaction {
    pub(super) layout: Layout,
    durability: Durability,
    syncs: Arc<Syncs>,
    /// The store as it will be. Its parts lie in the tables' folders or in the staging folder.
    pub(super) manifest: Manifest,
    /// The parts that were live at the start.
    pub(super) before: Vec<Part>,
    /// For a store that is being made: the folders that did not exist, innermost first.
    new_folders: Option<Vec<PathBuf>>,
    lock: WriterLock,
}

impl Transaction {
    /// Waits for the writer before. Makes the store if there is none.
    pub(crate) fn begin(root: &Path, durability: Durability, wait: LockWait<'_>) -> Result<Transaction> {
        let layout = local_layout(root)?;
        if layout.read_manifest()?.is_none() {
            layout.refuse_foreign_files()?;
        }
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let new_folders = root.ancestors().take_while(is_missing).map(Path::to_owned).collect();
        let lock = WriterLock::acquire(&layout, wait)?;
        let manifest = layout.read_manifest()?;
        journal::recover(&layout, &lock, manifest.as_ref(), durability)?;
        if manifest.is_none() && !layout.parquet_files()?.is_empty() {
            return Err(layout.lost_manifest());
        }
        let new_folders = manifest.is_none().then_some(new_folders);
        Transaction::start(layout, lock, manifest.unwrap_or_else(Manifest::empty), durability, new_folders)
    }

    /// Like [`Transaction::begin`], for a store that must exist.
    pub(crate) fn resume(root: &Path, wait: LockWait<'_>) -> Result<Transaction> {
        let layout = local_layout(root)?;
        let transaction = root.exists().then(|| Transaction::begin(root, Durability::Synced, wait)).transpose()?;
        transaction.filter(|transaction| !transaction.is_new()).ok_or_else(|| layout.absent())
    }

    pub(super) fn start(
        layout: Layout,
        lock: WriterLock,
        mut manifest: Manifest,
        durability: Durability,
        new_folders: Option<Vec<PathBuf>>,
    ) -> Result<Transaction> {
        manifest.commit += 1;
        let syncs = Arc::new(Syncs::new(durability));
        let transaction =
            Transaction { layout, durability, syncs, before: manifest.parts.clone(), manifest, new_folders, lock };
        disk::create_folder(&transaction.layout.staging())?;
        Ok(transaction)
    }

    /// Whether the store has had no commit yet.
    pub(crate) fn is_new(&self) -> bool {
        self.new_folders.is_some()
    }

    /// The store with the changes so far.
    pub(crate) fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The parts of a table that hold rows of any of these runs, in file order.
    pub(crate) fn parts_with<'a>(&self, table: Table, runs: impl IntoIterator<Item = &'a str>) -> Vec<&Part> {
        self.manifest.parts_with(table, runs)
    }

    /// Reads a part with `read`. Any failure is reported as damage to that part.
    pub(crate) fn read<T>(&self, part: &Part, read: impl FnOnce(&PartReader) -> Result<T>) -> Result<T> {
        read(&self.reader(part)?).with_context(|| self.layout.damaged(part))
    }

    /// Whose rows each row group of a part holds.
    pub(crate) fn stretches(&self, part: &Part) -> Result<Vec<Vec<Stretch>>> {
        self.read(part, |reader| reader.groups().map(|group| reader.stretches(group)).collect())
    }

    pub(super) fn reader(&self, part: &Part) -> Result<PartReader> {
        let file = self.layout.open_part(part, &self.layout.staging())?;
        PartReader::open(file, part.table).with_context(|| self.layout.damaged(part))
    }

    /// A writer whose parts follow those that are stored, and those of lower slots.
    pub(crate) fn writer<'a>(&self, table: Table, layer: Layer, slot: usize, worker: &'a Worker<'a>) -> PartWriter<'a> {
        PartWriter::new(self.destination(table, layer, Place::Fresh { sequence: self.manifest.commit, slot }), worker)
    }

    pub(super) fn destination(&self, table: Table, layer: Layer, place: Place) -> Destination {
        Destination { folder: self.layout.staging(), table, layer, place, syncs: self.syncs.clone() }
    }

    /// Adds runs that the store lacks, and notes where each came from.
    pub(crate) fn set_runs<'a>(&mut self, runs: impl IntoIterator<Item = (&'a str, Option<String>)>) {
        let mut next_id = self.manifest.runs.values().map(|entry| entry.id + 1).max().unwrap_or(0);
        for (name, origin) in runs {
            let entry = self.manifest.runs.entry(name.to_owned()).or_insert_with(|| {
                next_id += 1;
                RunEntry { id: next_id - 1, origin: None }
            });
            entry.origin = origin;
        }
    }

    /// Their rows must have been dropped.
    pub(crate) fn forget_runs(&mut self, runs: &BTreeSet<&str>) {
        self.manifest.runs.retain(|name, _| !runs.contains(name.as_str()));
    }

    /// Their runs must have been set.
    pub(crate) fn add(&mut self, parts: impl IntoIterator<Item = StagedPart>) {
        for StagedPart { mut part, runs } in parts {
            part.runs = runs.iter().map(|run| self.manifest.runs[run].id).collect();
            self.manifest.parts.push(part);
        }
        self.manifest.parts.sort_by(|one, other| (one.table, &one.file).cmp(&(other.table, &other.file)));
    }

    pub(crate) fn set_failures_version(&mut self, version: u32) {
        self.manifest.failures_version = version;
    }

    /// A store of an earlier format is of this one afterwards.
    pub(crate) fn commit(mut self) -> Result<()> {
        self.manifest.format_version = FORMAT_VERSION;
        for table in Table::PUBLIC {
            self.keep_one_file(table)?;
        }
        for folder in self.new_folders.iter().flatten() {
            self.syncs.begin_folder(&folder.join(".."))?;
        }
        journal::publish(&self.layout, &self.before, &self.manifest, &self.syncs)?;
        self.new_folders = None;
        self.syncs.folder(&self.layout.root).context("the change was made, but may not survive a power cut")
    }

    /// Gives a table a part without rows if, and only if, it has no other.
    fn keep_one_file(&mut self, table: Table) -> Result<()> {
        let parts = &mut self.manifest.parts;
        if parts.iter().any(|part| part.table == table && part.rows > 0) {
            parts.retain(|part| part.table != table || part.rows > 0);
        } else if !parts.iter().any(|part| part.table == table) {
            let place = Place::Fresh { sequence: self.manifest.commit, slot: 0 };
            let placeholder = self.destination(table, Layer::Run, place).placeholder()?;
            self.add([placeholder]);
        }
        Ok(())
    }

    /// Takes away a store whose first commit did not happen. Only empty folders go.
    fn unmake(&self, new_folders: &[PathBuf]) -> Result<()> {
        let layout = &self.layout;
        for folder in Table::ALL.map(|table| layout.table(table)).iter().chain([&layout.retired(), &layout.indexes()]) {
            let _ = std::fs::remove_dir(folder);
        }
        disk::remove(&layout.readers_lock())?;
        disk::remove(&layout.writer_lock())?;
        Ok([&layout.private()].into_iter().chain(new_folders).try_for_each(std::fs::remove_dir)?)
    }
}

impl Parts for Transaction {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn open(&self, part: &Part) -> Result<PartReader> {
        self.reader(part)
    }

    fn damaged(&self, part: &Part) -> String {
        self.layout.damaged(part).to_string()
    }
}

impl Drop for Transaction {
    /// What fails here is done by the next command.
    fn drop(&mut self) {
        let _ = self.syncs.wait();
        let Ok(manifest) = self.layout.read_manifest() else { return };
        if journal::recover(&self.layout, &self.lock, manifest.as_ref(), self.durability).is_ok()
            && let Some(new_folders) = &self.new_folders
        {
            let _ = self.unmake(new_folders);
        }
    }
}

pub(super) fn local_layout(root: &Path) -> Result<Layout> {
    let is_scheme = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if root.to_string_lossy().split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)) {
        bail!(
            "a store in a bucket can only be queried: keep it in a local folder, and copy that to the bucket, manifest.json last"
        );
    }
    Ok(Layout::new(root))
}
