//! What sources report before merging, kept in a private table as blocks of JSON lines. With it a run can be merged
//! again when it changes, even if some of its files are gone.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use anyhow::Result;
use arrow::array::{AsArray, StringArray};
use serde::Serialize;

use super::fresh::{FreshReports, SourceReports};
use super::tables::Owner;
use crate::merge::Report;
use crate::model::{Attrs, Event, MonitorHints};
use crate::schema::Table;
use crate::store::manifest::Part;
use crate::store::rows::ReportsRow;
use crate::store::{PartWriter, Pool, Transaction};
use crate::text::split_lines;

const BLOCK_BYTES: usize = 64 << 10;
/// Runs that were ingested together share row groups.
const CACHED_GROUPS: usize = 4;
/// The reports of such a run are read once, and held for both passes of its merging.
const SMALL_RUN_BYTES: u64 = 8 << 20;

/// Gives the JSON of a [`Report`] about an event without owning its text.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum EventReport<'a> {
    Event(&'a Event<'a>, &'a Attrs),
    Monitor { event: &'a Event<'a>, attrs: &'a Attrs, hints: MonitorHints },
    KubeEvent(&'a Event<'a>, &'a Attrs),
}

impl From<EventReport<'_>> for Report {
    fn from(report: EventReport<'_>) -> Report {
        match report {
            EventReport::Event(event, attrs) => Report::Event(event.owned(), attrs.clone()),
            EventReport::Monitor { event, attrs, hints } => {
                Report::Monitor { event: event.owned(), attrs: attrs.clone(), hints }
            }
            EventReport::KubeEvent(event, attrs) => Report::KubeEvent(event.owned(), attrs.clone()),
        }
    }
}

/// Writes the reports of one source.
pub(super) struct Spool<'a> {
    owner: Owner<'a>,
    block: Vec<u8>,
    blocks: u64,
    fresh: &'a FreshReports,
    /// All its reports so far, while there is room for them.
    kept: Option<Vec<Report>>,
}

impl<'a> Spool<'a> {
    pub(super) fn new(owner: Owner<'a>, fresh: &'a FreshReports) -> Spool<'a> {
        Spool { owner, block: Vec::new(), blocks: 0, fresh, kept: Some(Vec::new()) }
    }

    pub(super) fn push(&mut self, report: impl Serialize + Into<Report>, writer: &mut PartWriter<'_>) {
        let start = self.block.len();
        serde_json::to_writer(&mut self.block, &report).expect("reports have no map with keys other than text");
        self.block.push(b'\n');
        match &mut self.kept {
            Some(kept) if self.fresh.reserve(size_of::<Report>() + self.block.len() - start) => {
                kept.push(report.into())
            }
            _ => self.kept = None,
        }
        if self.block.len() >= BLOCK_BYTES {
            self.flush(writer);
        }
    }

    /// Returns how many rows it wrote.
    pub(super) fn finish(mut self, writer: &mut PartWriter<'_>) -> u64 {
        self.flush(writer);
        if let Some(reports) = self.kept.filter(|reports| !reports.is_empty()) {
            self.fresh.put(self.owner, SourceReports { reports, blocks: self.blocks });
        }
        self.blocks
    }

    fn flush(&mut self, writer: &mut PartWriter<'_>) {
        if !self.block.is_empty() {
            let block = simdutf8::basic::from_utf8(&self.block).expect("JSON is UTF-8");
            writer.write(&ReportsRow { run: self.owner.run, source: Some(self.owner.source), payload: block });
            self.block.clear();
            self.blocks += 1;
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

    fn locations(&self, owner: Owner<'_>) -> &[Location] {
        self.runs.get(owner.run).and_then(|sources| sources.get(owner.source)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn reader<'r>(&'r self, fresh: &'r FreshReports) -> ReportReader<'r> {
        ReportReader { index: self, fresh, cache: Vec::new() }
    }
}

pub(super) struct ReportReader<'a> {
    index: &'a Index<'a>,
    fresh: &'a FreshReports,
    /// The payloads of row groups, the latest last.
    cache: Vec<(RowGroup, StringArray)>,
}

impl ReportReader<'_> {
    /// All the reports of a source, if they are still in memory or its run has few.
    pub(super) fn whole(&mut self, owner: Owner<'_>, run_weight: u64) -> Result<Option<Vec<Report>>> {
        let blocks: u64 = self.index.locations(owner).iter().map(|location| location.rows.len() as u64).sum();
        // An archive may hold one name twice.
        if let Some(fresh) = self.fresh.take(owner).filter(|fresh| fresh.blocks == blocks) {
            return Ok(Some(fresh.reports));
        }
        if run_weight > SMALL_RUN_BYTES {
            return Ok(None);
        }
        let mut reports = Vec::new();
        self.each(owner, true, |report| reports.push(report))?;
        Ok(Some(reports))
    }

    /// Gives `each` a source's reports in order; those of [`Report::Event`] only if `with_events`.
    pub(super) fn each(&mut self, owner: Owner<'_>, with_events: bool, mut each: impl FnMut(Report)) -> Result<()> {
        for location in self.index.locations(owner) {
            let blocks = self.blocks(location.group)?;
            let lines = location.rows.clone().flat_map(|row| split_lines(blocks.value(row)));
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
