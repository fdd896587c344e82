//! One log in two places counts once.
//!
//! Dumps overlap: kind exports a container's log under `pods/` and `containers/`, and a job may have both gather-extra
//! and a must-gather. The copies differ in their wrappers and in where they start and end, so they are compared record
//! by record, as they are stored. That costs nothing in a run without such a pair, and it does not matter whether the
//! two came in one ingest or in two.

mod overlap;
mod places;

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use twox_hash::XxHash3_64;

use self::overlap::RecordKey;
use self::places::{Log, Place};
use super::api::Summary;
use super::batches::batches;
use super::finish::Revision;
use super::ledger::SourceRecord;
use crate::schema::Table;
use crate::store::manifest::RowRange;
use crate::store::{Location, Pool, RunRows, Transaction, Worker};

/// About what a record weighs, in bytes that could be parsed instead.
const RECORD_WEIGHT: u64 = 100;

/// The sources of a run that may hold one log, by name.
struct Family<'a> {
    run: &'a str,
    is_journal: bool,
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    source: &'a str,
    record: &'a SourceRecord,
    place: Place<'a>,
}

impl Member<'_> {
    fn is_to_compare_with(&self, original: &Member<'_>) -> bool {
        self.place.may_repeat(&original.place) && !(self.record.is_compared && original.record.is_compared)
    }
}

/// What one source repeats.
struct Repeats {
    run: String,
    source: String,
    /// How many of its records each other source has.
    originals: Vec<(String, usize)>,
    events: Vec<RowRange>,
    intervals: Vec<RowRange>,
}

/// How many rows were dropped.
#[derive(Default)]
pub(super) struct Dropped {
    events: u64,
    intervals: u64,
}

impl Dropped {
    pub(super) fn subtract_from(&self, summary: &mut Summary) {
        for (table, dropped) in [(Table::Events, self.events), (Table::Intervals, self.intervals)] {
            if let Some((_, rows)) = summary.rows.iter_mut().find(|(name, _)| *name == table.name()) {
                *rows = rows.saturating_sub(dropped);
            }
        }
    }
}

/// Drops the records that another source of their run has, with their traces and syncs, and notes where they count.
pub(super) fn drop_copies(runs: &mut [Revision], transaction: &mut Transaction, pool: Pool<'_>) -> Result<Dropped> {
    let families: Vec<Family<'_>> = runs.iter().flat_map(families).collect();
    let weight =
        |family: &Family<'_>| family.members.iter().map(|member| member.record.rows.events * RECORD_WEIGHT).sum();
    let found = pool.run(&batches(&families, weight), |_, task, worker| compare(task, transaction, worker))?;
    let found: Vec<Repeats> = found.into_iter().flatten().collect();
    transaction.drop_rows(pool, found.iter().flat_map(|repeats| repeats.events.iter().chain(&repeats.intervals)))?;

    let mut dropped = Dropped::default();
    let mut ledgers: HashMap<&str, _> = runs.iter_mut().map(|run| (run.name.as_str(), &mut run.ledger)).collect();
    for repeats in found {
        let record = ledgers.get_mut(repeats.run.as_str()).and_then(|ledger| ledger.sources.get_mut(&repeats.source));
        let Some(record) = record else { continue };
        let count = |ranges: &[RowRange]| ranges.iter().map(|range| range.rows.len() as u64).sum::<u64>();
        dropped.events += count(&repeats.events);
        dropped.intervals += count(&repeats.intervals);
        record.rows.events = record.rows.events.saturating_sub(count(&repeats.events));
        record.rows.intervals = record.rows.intervals.saturating_sub(count(&repeats.intervals));
        let notes = repeats.originals.iter().map(|(original, records)| note(original, *records, record.facts.records));
        record.facts.note = Some(record.facts.note.take().into_iter().chain(notes).collect::<Vec<_>>().join("; "));
    }
    for record in ledgers.into_values().flat_map(|ledger| ledger.sources.values_mut()) {
        record.is_compared = true;
    }
    Ok(dropped)
}

fn note(original: &str, repeated: usize, records: u64) -> String {
    if repeated as u64 == records {
        format!("a copy of {original}, where its records count")
    } else {
        format!("partly a copy of {original}, where {repeated} of its {records} records count")
    }
}

/// Those that have a pair of sources still to compare.
fn families(run: &Revision) -> Vec<Family<'_>> {
    let mut by_log = BTreeMap::<Log<'_>, Vec<Member<'_>>>::new();
    for (source, record) in run.ledger.sources.iter().filter(|(_, record)| record.rows.events > 0) {
        if let Some((log, place)) = Place::of(source) {
            by_log.entry(log).or_default().push(Member { source, record, place });
        }
    }
    let has_pair =
        |members: &[Member<'_>]| members.iter().any(|copy| members.iter().any(|other| copy.is_to_compare_with(other)));
    by_log.retain(|_, members| has_pair(members));
    by_log
        .into_iter()
        .map(|(log, members)| Family { run: &run.name, is_journal: log == Log::Journal, members })
        .collect()
}

fn compare(families: &[Family<'_>], transaction: &Transaction, worker: &Worker<'_>) -> Result<Vec<Repeats>> {
    let rows = RunRows::new(transaction, families.iter().map(|family| family.run));
    let mut found = Vec::new();
    for of_run in families.chunk_by(|one, other| one.run == other.run) {
        let events = rows.locations(Table::Events, of_run[0].run)?;
        let intervals = rows.locations(Table::Intervals, of_run[0].run)?;
        let stored = StoredRun { rows: &rows, events: by_source(&events), intervals: by_source(&intervals) };
        for family in of_run {
            for copy in &family.members {
                found.extend(stored.repeats_of(copy, family)?);
                worker.check_stop()?;
            }
        }
    }
    Ok(found)
}

type BySource<'l, 'a> = HashMap<&'l str, Vec<&'l Location<'a>>>;

/// Rows that came out of merging have been compared there.
fn by_source<'l, 'a>(locations: &'l [Location<'a>]) -> BySource<'l, 'a> {
    let mut sources = BySource::new();
    for location in locations.iter().filter(|location| !location.is_merged()) {
        sources.entry(&location.source).or_default().push(location);
    }
    sources
}

struct StoredRun<'l, 'a> {
    rows: &'l RunRows<'a>,
    events: BySource<'l, 'a>,
    intervals: BySource<'l, 'a>,
}

impl<'a> StoredRun<'_, 'a> {
    fn repeats_of(&self, copy: &Member<'_>, family: &Family<'_>) -> Result<Option<Repeats>> {
        let candidates: Vec<_> = family.members.iter().filter(|other| copy.is_to_compare_with(other)).collect();
        if candidates.is_empty() {
            return Ok(None);
        }
        let keys = self.keys(copy.source, family.is_journal)?;
        let mut is_repeated = vec![false; keys.len()];
        let mut originals = Vec::new();
        for original in candidates {
            let original_keys = self.keys(original.source, family.is_journal)?;
            let mut repeated = overlap::repeated(&keys, &original_keys, copy.place.starts_like(&original.place));
            repeated.retain(|at| !std::mem::replace(&mut is_repeated[*at], true));
            if !repeated.is_empty() {
                originals.push((original.source.to_owned(), repeated.len()));
            }
        }
        if originals.is_empty() {
            return Ok(None);
        }

        let mut verdicts = is_repeated.into_iter();
        let mut lines = HashSet::new();
        let events = self.select(self.events.get(copy.source), |line| {
            let is_repeated = verdicts.next() == Some(true);
            lines.extend(is_repeated.then_some(line));
            is_repeated
        })?;
        let intervals = self.select(self.intervals.get(copy.source), |line| lines.contains(&line))?;
        Ok(Some(Repeats { run: family.run.to_owned(), source: copy.source.to_owned(), originals, events, intervals }))
    }

    /// A journal has many writers. Of a container's log, one dump names the node and another does not.
    fn keys(&self, source: &str, with_writer: bool) -> Result<Vec<RecordKey>> {
        let names: &[&str] =
            if with_writer { &["message", "caller", "component", "node"] } else { &["message", "caller"] };
        let mut keys = Vec::new();
        for location in self.events.get(source).into_iter().flatten() {
            let group = self.rows.group(location)?;
            let texts = names.iter().map(|name| group.column(name)).collect::<Result<Vec<_>>>()?;
            let (ts, ts_inferred) = (group.column("ts")?, group.column("ts_inferred")?);
            for row in location.rows.clone() {
                let bytes = texts.iter().map(|column| column.text(row).unwrap_or_default().as_bytes());
                let text_hash = bytes.fold(0, |so_far: u64, bytes| so_far.rotate_left(1) ^ XxHash3_64::oneshot(bytes));
                let ts = if ts_inferred.is_true(row) { None } else { ts.integer(row) };
                keys.push(RecordKey { ts, text_hash });
            }
        }
        Ok(keys)
    }

    /// The rows that `is_wanted` says yes to. It is given the `line` of each in turn.
    fn select(
        &self,
        locations: Option<&Vec<&Location<'a>>>,
        mut is_wanted: impl FnMut(Option<i64>) -> bool,
    ) -> Result<Vec<RowRange>> {
        let mut ranges = Vec::new();
        for location in locations.into_iter().flatten() {
            let lines = self.rows.group(location)?.column("line")?;
            let wanted: Vec<usize> = location.rows.clone().filter(|row| is_wanted(lines.integer(*row))).collect();
            let neighbours = wanted.chunk_by(|row, next| row + 1 == *next);
            ranges.extend(neighbours.map(|rows| location.range(rows[0]..rows[0] + rows.len())));
        }
        Ok(ranges)
    }
}
