//! `manifest.json`: which runs a store holds, and which parts are live.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::layout::PartName;
use crate::display::counted;
use crate::error::ErrorKind;
use crate::schema::Table;

pub(crate) const MANIFEST_FILE: &str = "manifest.json";
pub(crate) const FORMAT_VERSION: u64 = 2;

/// Stands for a run in the manifest, where thousands of names would otherwise repeat.
pub(crate) type RunId = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) format_version: u64,
    /// Counts the store's commits.
    pub(crate) commit: u64,
    /// The version of the rules that found the rows of `failures`; 0 if there are none.
    #[serde(default)]
    pub(crate) failures_version: u32,
    pub(crate) runs: BTreeMap<String, RunEntry>,
    /// Reading a table's parts in this order gives its rows in file order.
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunEntry {
    pub(crate) id: RunId,
    /// The place that identifies it, if its name does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<String>,
}

/// One immutable Parquet file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub(crate) table: Table,
    pub(crate) file: String,
    pub(crate) rows: u64,
    pub(crate) bytes: u64,
    /// XXH3 of the file, in hexadecimal.
    pub(crate) hash: String,
    pub(crate) runs: Vec<RunId>,
}

impl Part {
    /// Its path inside the store, with `/` between the names.
    pub(crate) fn path(&self) -> String {
        format!("{}/{}", table_folder(self.table), self.file)
    }
}

/// The run of this name, or the only one whose name ends in it after a slash. Several such are an error.
pub(crate) fn find_run<'a>(wanted: &str, runs: &'a [String]) -> Result<Option<&'a str>> {
    // A shell completes a folder's name with a slash.
    let tidied = wanted.trim_start_matches("./").trim_end_matches('/');
    if let Some(exact) = [wanted, tidied].into_iter().find_map(|name| runs.iter().find(|run| *run == name)) {
        return Ok(Some(exact));
    }
    let ending = format!("/{tidied}");
    match runs.iter().filter(|run| run.ends_with(&ending)).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        ref all @ [first, second, ..] => {
            let count = counted(all.len() as u64, "run");
            bail!("{count} end in {wanted}, such as {first} and {second}: give the whole name")
        }
    }
}

/// Neighbouring rows of one row group of a part.
pub(crate) struct RowRange {
    /// Its path inside the store.
    pub(super) part: String,
    pub(super) group: usize,
    pub(crate) rows: Range<usize>,
}

pub(crate) fn table_folder(table: Table) -> String {
    if Table::PUBLIC.contains(&table) { table.name().to_owned() } else { format!("private/{}", table.name()) }
}

impl Manifest {
    pub(crate) fn empty() -> Manifest {
        Manifest {
            format_version: FORMAT_VERSION,
            commit: 0,
            failures_version: 0,
            runs: BTreeMap::new(),
            parts: Vec::new(),
        }
    }

    /// Reads the manifest of the store called `store` in messages.
    pub(crate) fn parse(json: &[u8], store: &str) -> Result<Manifest> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let damaged = || {
            ErrorKind::DamagedStore.message(format!(
                "{store}/{MANIFEST_FILE} is damaged, or not logquet's (`logquet verify --repair` rebuilds a store's manifest)"
            ))
        };
        let parsed = serde_json::from_slice::<Manifest>(json);
        let version = match &parsed {
            Ok(manifest) => manifest.format_version,
            Err(_) => serde_json::from_slice::<Versioned>(json).with_context(damaged)?.format_version,
        };
        if version > FORMAT_VERSION {
            bail!(NewerFormat::new(store, version));
        }
        let manifest = parsed.with_context(damaged)?;
        if manifest.parts.iter().any(|part| PartName::parse(&part.file).is_none()) {
            bail!(damaged());
        }
        Ok(manifest)
    }

    /// Runs that were ingested together share parts, so this is the order in which to read many.
    pub(crate) fn runs_in_stored_order(&self) -> Vec<&str> {
        let mut runs: Vec<_> = self.runs.iter().collect();
        runs.sort_by_key(|(_, entry)| entry.id);
        runs.into_iter().map(|(name, _)| name.as_str()).collect()
    }

    /// The parts of a table that hold rows of any of these runs, in file order.
    pub(crate) fn parts_with<'a>(&self, table: Table, runs: impl IntoIterator<Item = &'a str>) -> Vec<&Part> {
        let ids: BTreeSet<_> = runs.into_iter().filter_map(|run| Some(self.runs.get(run)?.id)).collect();
        self.parts_of(table, None).filter(|part| part.runs.iter().any(|id| ids.contains(id))).collect()
    }

    /// The parts of a table, in file order; with `run`, only those that hold rows of it.
    pub(crate) fn parts_of(&self, table: Table, run: Option<&str>) -> impl Iterator<Item = &Part> {
        let wanted = run.map(|name| self.runs.get(name).map(|entry| entry.id));
        self.parts.iter().filter(move |part| {
            part.table == table && wanted.is_none_or(|id| id.is_some_and(|id| part.runs.contains(&id)))
        })
    }
}

/// A store that a later release wrote. Nothing may touch it, not even a repair.
#[derive(Debug)]
pub(crate) struct NewerFormat {
    store: String,
    version: u64,
}

impl NewerFormat {
    pub(super) fn new(store: &str, version: u64) -> NewerFormat {
        NewerFormat { store: store.to_owned(), version }
    }
}

impl std::fmt::Display for NewerFormat {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let NewerFormat { store, version } = self;
        write!(
            formatter,
            "the store {store} has format version {version}, and this logquet reads up to {FORMAT_VERSION}: upgrade logquet"
        )
    }
}

impl std::error::Error for NewerFormat {}
