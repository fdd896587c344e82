//! What sources report before merging, kept in a private table as blocks of JSON lines. With it a run can be merged
//! again when it changes, even if some of its files are gone.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use anyhow::Result;
use arrow::array::{AsArray, StringArray};
use serde::Serialize;

use super::tables::Owner;
use crate::merge::Report;
use crate::model::{Attrs, Event, Interval, TestResult, TestSuite};
use crate::schema::Table;
use crate::store::manifest::Part;
use crate::store::{Crew, PartWriter, Transaction};

const BLOCK_BYTES: usize = 64 << 10;
/// Both passes over a small run find its row groups still decoded.
const CACHED_GROUPS: usize = 4;

/// Gives the JSON of a [`Report`] without owning its text.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ReportRef<'a> {
    Event(&'a Event<'a>, &'a Attrs),
    Monitor(&'a Event<'a>, &'a Attrs),
    Interval(&'a Interval),
    Test(&'a TestResult),
    Suite(&'a TestSuite),
}

/// Writes the reports of one source.
#[derive(Default)]
pub(super) struct Spool {
    block: Vec<u8>,
    pub(super) rows: u64,
}

impl Spool {
    pub(super) fn push(&mut self, report: &ReportRef<'_>, owner: Owner<'_>, writer: &mut PartWriter<'_>) {
        serde_json::to_writer(&mut self.block, report).expect("reports have no map with keys other than text");
        self.block.push(b'\n');
        if self.block.len() >= BLOCK_BYTES {
            self.flush(owner, writer);
        }
    }

    pub(super) fn flush(&mut self, owner: Owner<'_>, writer: &mut PartWriter<'_>) {
        if !self.block.is_empty() {
            let block = simdutf8::basic::from_utf8(&self.block).expect("JSON is UTF-8");
            writer.write(|row| _ = row.text(owner.run).text(owner.source).text(block));
            self.block.clear();
            self.rows += 1;
        }
    }
}

/// Neighbouring blocks of one source.
struct Location {
    part: usize,
    group: usize,
    rows: Range<usize>,
}

/// Where the reports of some runs lie.
pub(super) struct Index<'a> {
    transaction: &'a Transaction,
    parts: Vec<&'a Part>,
    runs: HashMap<String, HashMap<String, Vec<Location>>>,
}

impl<'a> Index<'a> {
    pub(super) fn build(runs: &BTreeSet<&str>, transaction: &'a Transaction, crew: Crew<'_>) -> Result<Index<'a>> {
        let parts = transaction.parts_with(Table::Reports, runs.iter().copied());
        let stretches = crew.run(&parts, |_, part, _| transaction.stretches(part))?;
        let mut index = Index { transaction, parts, runs: HashMap::new() };
        for (part, groups) in stretches.into_iter().enumerate() {
            for (group, stretches) in groups.into_iter().enumerate() {
                for stretch in stretches.into_iter().filter(|stretch| runs.contains(stretch.run.as_str())) {
                    let source = index.runs.entry(stretch.run).or_default().entry(stretch.source.unwrap_or_default());
                    source.or_default().push(Location { part, group, rows: stretch.rows });
                }
            }
        }
        Ok(index)
    }

    /// About how many bytes of reports a run has.
    pub(super) fn weight(&self, run: &str) -> u64 {
        let locations = self.runs.get(run).into_iter().flat_map(HashMap::values).flatten();
        // A source's last block may be nearly empty.
        locations.map(|location| location.rows.len() * BLOCK_BYTES - BLOCK_BYTES * 7 / 8).sum::<usize>() as u64
    }

    pub(super) fn reader(&self) -> Reader<'_> {
        Reader { index: self, cache: Vec::new() }
    }
}

pub(super) struct Reader<'a> {
    index: &'a Index<'a>,
    /// The payloads of row groups by part and group, the latest last.
    cache: Vec<((usize, usize), StringArray)>,
}

impl Reader<'_> {
    /// Gives `each` a source's reports in order; those of [`Report::Event`] only if `with_events`.
    pub(super) fn each(&mut self, owner: Owner<'_>, with_events: bool, mut each: impl FnMut(Report)) -> Result<()> {
        let locations = self.index.runs.get(owner.run).and_then(|sources| sources.get(owner.source));
        for location in locations.into_iter().flatten() {
            let blocks = self.blocks(location)?;
            let lines = location.rows.clone().flat_map(|row| blocks.value(row).lines());
            for line in lines.filter(|line| with_events || !line.starts_with(r#"{"event":"#)) {
                each(serde_json::from_str(line)?);
            }
        }
        Ok(())
    }

    fn blocks(&mut self, location: &Location) -> Result<StringArray> {
        let key = (location.part, location.group);
        if let Some((_, blocks)) = self.cache.iter().find(|(cached, _)| *cached == key) {
            return Ok(blocks.clone());
        }
        let batch =
            self.index.transaction.read(self.index.parts[location.part], |reader| reader.rows(location.group))?;
        let blocks = batch["payload"].as_string::<i32>().clone();
        if self.cache.len() == CACHED_GROUPS {
            self.cache.remove(0);
        }
        self.cache.push((key, blocks.clone()));
        Ok(blocks)
    }
}
