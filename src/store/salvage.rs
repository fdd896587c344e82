//! The first half of a repair: a manifest that lists only sound parts, with every row that can still be read.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::check::{Findings, examine, measure};
use super::index::{INDEX_SUFFIX, index_file};
use super::layout::{Layout, PartName, entries};
use super::lock::{LockWait, WriterLock};
use super::manifest::{FORMAT_VERSION, MANIFEST_FILE, Manifest, NewerFormat, Part};
use super::parquet::PartReader;
use super::part_writer::StagedPart;
use super::pool::{Pool, Worker};
use super::transaction::{Durability, Transaction, local_layout};
use super::{disk, journal};
use crate::schema::Table;

/// A repair under way.
pub(crate) struct Salvage {
    pub(crate) transaction: Transaction,
    pub(crate) findings: Findings,
    /// One sentence each.
    pub(crate) repairs: Vec<String>,
    /// The runs that may have lost rows.
    pub(crate) affected: BTreeSet<String>,
    /// Those of them whose merged rows may be among the lost.
    pub(crate) unmerged: BTreeSet<String>,
}

impl Transaction {
    /// Begins on a store whose manifest or parts may be damaged.
    pub(crate) fn salvage(root: &Path, pool: Pool<'_>, wait: LockWait<'_>) -> Result<Salvage> {
        let layout = local_layout(root)?;
        if sound_manifest(&layout)?.is_none() {
            refuse_without_own_parts(&layout)?;
        }
        let lock = WriterLock::acquire(&layout, wait)?;
        let manifest = sound_manifest(&layout)?;
        journal::recover(&layout, &lock, manifest.as_ref(), Durability::Synced)?;
        let is_lost = manifest.is_none();
        let mut transaction =
            Transaction::start(layout, lock, manifest.unwrap_or_else(Manifest::empty), Durability::Synced, None)?;
        if is_lost {
            transaction.adopt_parts(pool)?;
        }
        let findings = examine(&transaction.layout, &transaction.manifest, pool)?;
        let mut salvage = Salvage {
            transaction,
            findings,
            repairs: Vec::new(),
            affected: BTreeSet::new(),
            unmerged: BTreeSet::new(),
        };
        if is_lost {
            salvage.note_lost_manifest();
        }
        salvage.take_out_damage(pool)?;
        salvage.mend_indexes(pool)?;
        Ok(salvage)
    }

    /// Lists the parts that lie in the tables' folders. Those with unreadable rows get a hash that marks them as damaged.
    fn adopt_parts(&mut self, pool: Pool<'_>) -> Result<()> {
        let files = self.layout.parquet_files()?;
        let parts: Vec<StagedPart> = pool
            .run(&files, |_, (table, file), _| describe(&self.layout, *table, file))?
            .into_iter()
            .flatten()
            .collect();
        let runs: BTreeSet<String> = parts.iter().flat_map(|staged| staged.runs.clone()).collect();
        self.set_runs(runs.iter().map(|run| (run.as_str(), None)));
        self.add(parts);
        let last_commit = files.iter().filter_map(|(_, file)| PartName::parse(file)?.sequence()).max();
        self.manifest.commit = last_commit.unwrap_or(0) + 1;
        self.before = self.manifest.parts.clone();
        Ok(())
    }

    /// A successor with the row groups that can be read.
    fn rescue(&self, part: &Part, worker: &Worker<'_>) -> Result<Vec<StagedPart>> {
        let mut writer = self.successor(part, worker);
        if let Some(reader) = open(&self.layout, part.table, &part.file) {
            for batch in reader.groups().filter_map(|group| reader.rows(group).ok()) {
                writer.copy(&batch, 0..batch.num_rows())?;
            }
        }
        writer.finish()
    }
}

impl Salvage {
    fn note_lost_manifest(&mut self) {
        let Transaction { layout, manifest, .. } = &self.transaction;
        self.findings.problems.insert(0, format!("{} is missing or damaged", layout.manifest().display()));
        self.repairs.push(format!("rebuilt {MANIFEST_FILE} from {} parts", manifest.parts.len()));
        // Nothing tells which other files went with it.
        self.affected = manifest.runs.keys().cloned().collect();
        self.unmerged = self.affected.clone();
    }

    fn take_out_damage(&mut self, pool: Pool<'_>) -> Result<()> {
        let damaged = std::mem::take(&mut self.findings.damaged);
        let successors = pool.run(&damaged, |_, part, worker| self.transaction.rescue(part, worker))?;
        for (part, successors) in damaged.iter().zip(successors) {
            let rescued: u64 = successors.iter().map(|staged| staged.part.rows).sum();
            self.repairs.push(format!("rescued {rescued} of the {} rows of {}", part.rows, part.path()));
            let runs = self.transaction.manifest.runs.iter().filter(|(_, entry)| part.runs.contains(&entry.id));
            let runs: Vec<String> = runs.map(|(name, _)| name.clone()).collect();
            if part.holds_merged_rows() {
                self.unmerged.extend(runs.iter().cloned());
            }
            self.affected.extend(runs);
            self.transaction.replace([(vec![part.file.clone()], successors)]);
            self.set_aside(&self.transaction.layout.part(part), false)?;
        }
        std::mem::take(&mut self.findings.strays).iter().try_for_each(|path| self.set_aside(path, true))
    }

    /// An index is made with its part, so the part is written again. One that has lost its part is deleted.
    fn mend_indexes(&mut self, pool: Pool<'_>) -> Result<()> {
        let unindexed = std::mem::take(&mut self.findings.unindexed);
        let successors = pool.run(&unindexed, |_, part, worker| self.transaction.join(&[part], worker))?;
        self.transaction.replace(successors);
        self.repairs.extend(unindexed.iter().map(|part| format!("rebuilt the index of {}", part.path())));
        let Transaction { layout, before, .. } = &self.transaction;
        let owned: BTreeSet<String> = before.iter().map(|part| index_file(&part.file)).collect();
        let mut orphans = entries(&layout.indexes())?;
        orphans.retain(|file| file.ends_with(INDEX_SUFFIX) && !owned.contains(file));
        orphans.iter().try_for_each(|file| disk::remove(&layout.indexes().join(file)))
    }

    /// Keeps a file for the user to look at. A part that the old manifest lists must stay until the commit retires it.
    fn set_aside(&mut self, path: &Path, move_it: bool) -> Result<()> {
        let (Some(table), Some(file)) = (path.parent().and_then(Path::file_name), path.file_name()) else {
            return Ok(());
        };
        if path.exists() {
            let folder = self.transaction.layout.set_aside().join(table);
            disk::create_folder(&folder)?;
            let kept = folder.join(file);
            if move_it {
                disk::rename(path, &kept)?;
            } else {
                std::fs::copy(path, &kept).with_context(|| format!("cannot write {}", kept.display()))?;
            }
            self.repairs.push(format!("moved {} to {}", path.display(), folder.display()));
        }
        Ok(())
    }
}

/// `None` if it is missing or makes no sense.
fn sound_manifest(layout: &Layout) -> Result<Option<Manifest>> {
    match layout.read_manifest() {
        Err(error) if !error.is::<NewerFormat>() && !error.is::<std::io::Error>() && layout.root.is_dir() => Ok(None),
        read => read,
    }
}

fn open(layout: &Layout, table: Table, file: &str) -> Option<PartReader> {
    PartReader::open(File::open(layout.table(table).join(file)).ok()?, table).ok()
}

fn refuse_without_own_parts(layout: &Layout) -> Result<()> {
    let files = layout.parquet_files()?;
    match files.iter().filter_map(|(table, file)| open(layout, *table, file)?.format_version()).max() {
        Some(version) if version > FORMAT_VERSION => bail!(NewerFormat::new(&layout.root.to_string_lossy(), version)),
        Some(_) => Ok(()),
        None if layout.root.exists() => Err(layout.not_a_store("has no parts to rebuild one from")),
        None => Err(layout.absent()),
    }
}

/// What the manifest would say of a file; `None` if it is no part of a store.
fn describe(layout: &Layout, table: Table, file: &str) -> Result<Option<StagedPart>> {
    let path = layout.table(table).join(file);
    let (bytes, hash) = measure(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let is_own = |reader: &PartReader| reader.format_version().is_some() && PartName::parse(file).is_some();
    let Some(reader) = open(layout, table, file).filter(is_own) else { return Ok(None) };
    let mut part = Part { table, file: file.to_owned(), rows: reader.row_count(), bytes, hash, runs: Vec::new() };
    let mut runs = BTreeSet::new();
    for group in reader.groups() {
        runs.extend(reader.stretches(group).into_iter().flatten().map(|stretch| stretch.run));
        if reader.rows(group).is_err() {
            part.hash.clear();
        }
    }
    Ok(Some(StagedPart { part, runs }))
}
