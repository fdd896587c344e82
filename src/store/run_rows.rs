//! Reads back the rows of single runs, a column at a time and only where asked.
//!
//! Runs that were ingested together share row groups, so the last few groups stay decoded.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Int32Type, Int64Type, TimestampMicrosecondType};

use super::manifest::{Manifest, Part, RowRange};
use super::parquet::PartReader;
use crate::schema::Table;

const GROUPS_PER_THREAD: usize = 6;

/// A store as a reader or a writer has it.
pub(crate) trait Parts: Sync {
    fn manifest(&self) -> &Manifest;
    fn open(&self, part: &Part) -> Result<PartReader>;
    /// What to tell the user about a part that cannot be read.
    fn damaged(&self, part: &Part) -> String;
}

/// Neighbouring rows of one source, or of a run in a table without sources.
pub(crate) struct Location<'a> {
    part: &'a Part,
    group: usize,
    pub(crate) source: String,
    pub(crate) rows: Range<usize>,
}

impl Location<'_> {
    /// Whether these rows came out of merging, as every step and test does.
    pub(crate) fn is_merged(&self) -> bool {
        self.part.holds_merged_rows()
    }

    /// Some of these rows, to be dropped.
    pub(crate) fn range(&self, rows: Range<usize>) -> RowRange {
        RowRange { part: self.part.path(), group: self.group, rows }
    }
}

type ByRun<'a> = HashMap<String, Arc<[Location<'a>]>>;

pub(crate) struct RunRows<'a> {
    parts: &'a dyn Parts,
    runs: BTreeSet<&'a str>,
    /// Made for a table when it is first asked for.
    locations: Mutex<HashMap<Table, ByRun<'a>>>,
    /// The latest last.
    groups: Mutex<VecDeque<Arc<RowGroup<'a>>>>,
    max_groups: usize,
}

impl<'a> RunRows<'a> {
    pub(crate) fn new(parts: &'a dyn Parts, runs: impl IntoIterator<Item = &'a str>) -> RunRows<'a> {
        RunRows {
            parts,
            runs: runs.into_iter().collect(),
            locations: Mutex::default(),
            groups: Mutex::default(),
            max_groups: GROUPS_PER_THREAD,
        }
    }

    pub(crate) fn shared_by(self, threads: usize) -> RunRows<'a> {
        RunRows { max_groups: threads * GROUPS_PER_THREAD, ..self }
    }

    /// Where a run's rows lie, each source's in file order.
    pub(crate) fn locations(&self, table: Table, run: &str) -> Result<Arc<[Location<'a>]>> {
        let mut tables = locked(&self.locations);
        let by_run = match tables.entry(table) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(self.locate(table)?),
        };
        Ok(by_run.get(run).cloned().unwrap_or_default())
    }

    fn locate(&self, table: Table) -> Result<ByRun<'a>> {
        let mut found = HashMap::<String, Vec<Location<'a>>>::new();
        for part in self.parts.manifest().parts_with(table, self.runs.iter().copied()) {
            let reader = self.parts.open(part)?;
            for group in reader.groups() {
                let stretches = reader.stretches(group).with_context(|| self.parts.damaged(part))?;
                for stretch in stretches.into_iter().filter(|stretch| self.runs.contains(stretch.run.as_str())) {
                    let source = stretch.source.unwrap_or_default();
                    found.entry(stretch.run).or_default().push(Location { part, group, source, rows: stretch.rows });
                }
            }
        }
        Ok(found.into_iter().map(|(run, locations)| (run, locations.into())).collect())
    }

    pub(crate) fn group(&self, location: &Location<'a>) -> Result<Arc<RowGroup<'a>>> {
        let mut groups = locked(&self.groups);
        let is_it = |group: &Arc<RowGroup<'_>>| group.part.file == location.part.file && group.number == location.group;
        let group = match groups.iter().position(is_it).and_then(|at| groups.remove(at)) {
            Some(cached) => cached,
            None => Arc::new(RowGroup {
                parts: self.parts,
                part: location.part,
                number: location.group,
                reader: self.parts.open(location.part)?,
                columns: Mutex::default(),
            }),
        };
        if groups.len() == self.max_groups {
            groups.pop_front();
        }
        groups.push_back(group.clone());
        Ok(group)
    }
}

pub(crate) struct RowGroup<'a> {
    parts: &'a dyn Parts,
    part: &'a Part,
    number: usize,
    reader: PartReader,
    columns: Mutex<HashMap<&'static str, ArrayRef>>,
}

impl RowGroup<'_> {
    pub(crate) fn column(&self, name: &'static str) -> Result<StoredColumn> {
        let mut columns = locked(&self.columns);
        if !columns.contains_key(name) {
            let column = self.reader.column(self.number, name).with_context(|| self.parts.damaged(self.part))?;
            columns.insert(name, column);
        }
        Ok(StoredColumn(columns[name].clone()))
    }
}

/// These are caches, which a panic leaves whole.
fn locked<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A column of one row group. Asking for a value of another type gives `None`.
pub(crate) struct StoredColumn(ArrayRef);

impl StoredColumn {
    pub(crate) fn text(&self, row: usize) -> Option<&str> {
        let texts = self.0.as_dictionary_opt::<Int32Type>()?;
        Some(texts.values().as_string::<i32>().value(texts.key(row)?))
    }

    /// The texts of these rows, empty for NULL.
    pub(crate) fn texts_of(&self, rows: Range<usize>) -> impl Iterator<Item = &str> {
        let column = self.0.as_dictionary_opt::<Int32Type>().map(|keys| (keys, keys.values().as_string::<i32>()));
        rows.map(move |row| column.and_then(|(keys, texts)| Some(texts.value(keys.key(row)?))).unwrap_or_default())
    }

    pub(crate) fn string(&self, row: usize) -> Option<String> {
        self.text(row).map(str::to_owned)
    }

    /// For timestamps too.
    pub(crate) fn integer(&self, row: usize) -> Option<i64> {
        self.integers_of(row..row + 1).next()?
    }

    pub(crate) fn integers_of(&self, rows: Range<usize>) -> impl Iterator<Item = Option<i64>> {
        let times = || Some(self.0.as_primitive_opt::<TimestampMicrosecondType>()?.values());
        let values = self.0.as_primitive_opt::<Int64Type>().map(|column| column.values()).or_else(times);
        let nulls = self.0.nulls();
        rows.map(move |row| Some(values?[row]).filter(|_| nulls.is_none_or(|nulls| nulls.is_valid(row))))
    }

    pub(crate) fn is_true(&self, row: usize) -> bool {
        self.0.as_boolean_opt().is_some_and(|flags| flags.is_valid(row) && flags.value(row))
    }

    /// The value of a key in a map.
    pub(crate) fn get(&self, row: usize, key: &str) -> Option<&str> {
        let map = self.0.as_map_opt()?;
        let mut pairs = map.value_offsets()[row] as usize..map.value_offsets()[row + 1] as usize;
        let pair = pairs.find(|&pair| map.keys().as_string::<i32>().value(pair) == key)?;
        Some(map.values().as_string::<i32>().value(pair))
    }
}
