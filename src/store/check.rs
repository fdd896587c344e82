//! Compares the files of a store with its manifest.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::index::Section;
use super::journal;
use super::layout::Layout;
use super::lock::{LockWait, WriterLock};
use super::manifest::{Manifest, Part};
use super::parquet::{PartReader, searched_column};
use super::part_writer::Hashing;
use super::pool::Pool;
use super::snapshot::Snapshot;
use super::transaction::{Durability, local_layout};

#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub(crate) runs: usize,
    pub(crate) parts: usize,
    /// One sentence each.
    pub(crate) problems: Vec<String>,
    pub(super) damaged: Vec<Part>,
    /// Sound parts whose search index is not.
    pub(super) unindexed: Vec<Part>,
    /// Parquet files in the tables' folders that the manifest does not list.
    pub(super) strays: Vec<PathBuf>,
}

/// Reads every byte of a store, between two writers' turns.
pub(crate) fn check(root: &Path, pool: Pool<'_>, wait: LockWait<'_>) -> Result<Findings> {
    let layout = local_layout(root)?;
    let lock = WriterLock::acquire_if_writable(&layout, wait)?;
    if let Some(lock) = &lock {
        journal::recover(&layout, lock, layout.read_manifest()?.as_ref(), Durability::Synced)?;
    }
    let snapshot = Snapshot::take(root)?.ok_or_else(|| layout.absent())?;
    examine(&layout, &snapshot.manifest, pool)
}

pub(super) fn examine(layout: &Layout, manifest: &Manifest, pool: Pool<'_>) -> Result<Findings> {
    let mut findings = Findings { runs: manifest.runs.len(), parts: manifest.parts.len(), ..Findings::default() };
    let faults = pool.run(&manifest.parts, |_, part, _| fault(&layout.part(part), part))?;
    for (part, fault) in manifest.parts.iter().zip(faults).filter_map(|(part, fault)| Some((part, fault?))) {
        findings.problems.push(format!("the part {} {fault}", layout.part(part).display()));
        findings.damaged.push(part.clone());
    }
    let is_searched = |part: &&Part| searched_column(part.table).is_some() && !findings.damaged.contains(part);
    let searched: Vec<&Part> = manifest.parts.iter().filter(is_searched).collect();
    let lacks_index = pool.run(&searched, |_, part, _| Ok(lacks_its_index(layout, part)))?;
    for (part, _) in searched.into_iter().zip(lacks_index).filter(|&(_, lacks)| lacks) {
        let index = layout.index(&part.file);
        findings
            .problems
            .push(format!("the index {} is missing or damaged, which only slows searches", index.display()));
        findings.unindexed.push(part.clone());
    }
    let live: HashSet<_> = manifest.parts.iter().map(|part| (part.table, &part.file)).collect();
    for (table, file) in layout.parquet_files()?.iter().filter(|(table, file)| !live.contains(&(*table, file))) {
        let path = layout.table(*table).join(file);
        findings.problems.push(format!("{} is not in the manifest, so only other tools read it", path.display()));
        findings.strays.push(path);
    }
    Ok(findings)
}

fn fault(path: &Path, part: &Part) -> Result<Option<String>> {
    Ok(match measure(path) {
        Ok((bytes, _)) if bytes != part.bytes => Some(format!("has {bytes} bytes instead of {}", part.bytes)),
        Ok((_, hash)) => (hash != part.hash).then(|| "has changed since it was written".to_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Some("is missing".to_owned()),
        // Perhaps nothing is wrong with the file, so a repair must not take it out.
        Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
    })
}

fn lacks_its_index(layout: &Layout, part: &Part) -> bool {
    let reader = File::open(layout.part(part)).ok().and_then(|file| PartReader::open(file, part.table).ok());
    let sections = reader.map(|reader| Section::all_of(reader.footer())).unwrap_or_default();
    let index = std::fs::read(layout.index(&part.file)).unwrap_or_default();
    !sections.iter().all(|section| section.is_in(&index))
}

/// The size and hash of a file.
pub(super) fn measure(path: &Path) -> io::Result<(u64, String)> {
    let mut hashing = Hashing::new(io::sink());
    let bytes = io::copy(&mut BufReader::with_capacity(256 << 10, File::open(path)?), &mut hashing)?;
    Ok((bytes, hashing.hash()))
}
