//! What sources report before merging, kept in a private table as blocks of JSON lines. With it a run can be merged
//! again when it changes, even if some of its files are gone.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use anyhow::Result;
use arrow::array::{AsArray, StringArray};
use serde::Serialize;

use super::tables::Owner;
use crate::merge::Report;
use crate::model::{Attrs, Event, Interval, MonitorHints, Object, TestResult, TestSuite};
use crate::schema::Table;
use crate::store::manifest::Part;
use crate::store::rows::ReportsRow;
use crate::store::{PartWriter, Pool, Transaction};

const BLOCK_BYTES: usize = 64 << 10;
/// Both passes over a small run find its row groups still decoded.
const CACHED_GROUPS: usize = 4;

/// Gives the JSON of a [`Report`] without owning its text.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ReportRef<'a> {
    Event(&'a Event<'a>, &'a Attrs),
    Monitor { event: &'a Event<'a>, attrs: &'a Attrs, hints: MonitorHints },
    Interval(&'a Interval),
    Test(&'a TestResult),
    Suite(&'a TestSuite),
    Object(&'a Object),
    KubeEvent(&'a Event<'a>, &'a Attrs),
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
            writer.write(&ReportsRow { run: owner.run, source: Some(owner.source), payload: block });
            self.block.clear();
            self.rows += 1;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct RowGroup {
    part: usize,
    number: usize,
}

/// Neighbouring blocks of one source.
struct Location {
    group: RowGroup,
    rows: Range<usize>,
}

/// Where the reports of some runs lie.
pub(super) struct Index<'a> {
    transaction: &'a Transaction,
    parts: Vec<&'a Part>,
    runs: HashMap<String, HashMap<String, Vec<Location>>>,
}

impl<'a> Index<'a> {
    pub(super) fn build(runs: &BTreeSet<&str>, transaction: &'a Transaction, pool: Pool<'_>) -> Result<Index<'a>> {
        let parts = transaction.parts_with(Table::Reports, runs.iter().copied());
        let stretches = pool.run(&parts, |_, part, _| transaction.stretches(part))?;
        let mut index = Index { transaction, parts, runs: HashMap::new() };
        for (part, groups) in stretches.into_iter().enumerate() {
            for (number, stretches) in groups.into_iter().enumerate() {
                for stretch in stretches.into_iter().filter(|stretch| runs.contains(stretch.run.as_str())) {
                    let source = index.runs.entry(stretch.run).or_default().entry(stretch.source.unwrap_or_default());
                    source.or_default().push(Location { group: RowGroup { part, number }, rows: stretch.rows });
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

    pub(super) fn reader(&self) -> ReportReader<'_> {
        ReportReader { index: self, cache: Vec::new() }
    }
}

pub(super) struct ReportReader<'a> {
    index: &'a Index<'a>,
    /// The payloads of row groups, the latest last.
    cache: Vec<(RowGroup, StringArray)>,
}

impl ReportReader<'_> {
    /// Gives `each` a source's reports in order; those of [`Report::Event`] only if `with_events`.
    pub(super) fn each(&mut self, owner: Owner<'_>, with_events: bool, mut each: impl FnMut(Report)) -> Result<()> {
        let locations = self.index.runs.get(owner.run).and_then(|sources| sources.get(owner.source));
        for location in locations.into_iter().flatten() {
            let blocks = self.blocks(location.group)?;
            let lines = location.rows.clone().flat_map(|row| blocks.value(row).lines());
            for line in lines.filter(|line| with_events || !Report::is_event_json(line)) {
                each(Report::from_json(line)?);
            }
        }
        Ok(())
    }

    fn blocks(&mut self, group: RowGroup) -> Result<StringArray> {
        if let Some((_, blocks)) = self.cache.iter().find(|(cached, _)| *cached == group) {
            return Ok(blocks.clone());
        }
        let batch = self.index.transaction.read(self.index.parts[group.part], |reader| reader.rows(group.number))?;
        let blocks = batch["payload"].as_string::<i32>().clone();
        if self.cache.len() == CACHED_GROUPS {
            self.cache.remove(0);
        }
        self.cache.push((group, blocks.clone()));
        Ok(blocks)
    }
}
