//! Writes the rows that depend on all the sources of a run.

use std::collections::HashMap;

use anyhow::Result;

use super::batches::batches;
use super::fresh::FreshReports;
use super::ledger::Ledger;
use super::reports::{Index, ReportReader};
use super::sink::MergedSink;
use super::tables::{Owner, Writers};
use crate::merge::{Report, RunMerger};
use crate::model::{IntervalKind, Sink};
use crate::schema::Table;
use crate::store::{Keep, Layer, Pool, StagedPart, Transaction, Worker};

/// About what a source's entries take.
const SOURCE_WEIGHT: u64 = 512;

/// A run that has changed.
pub(super) struct Revision {
    pub(super) name: String,
    pub(super) ledger: Ledger,
    /// Whether its reports have changed too.
    pub(super) needs_merging: bool,
}

/// Drops the runs' outdated rows, and gives the parts with the new ones, in slots from `first_slot`.
pub(super) fn finish(
    runs: &[Revision],
    first_slot: usize,
    fresh: &FreshReports,
    transaction: &mut Transaction,
    pool: Pool<'_>,
) -> Result<Vec<StagedPart>> {
    let by_name: HashMap<&str, &Revision> = runs.iter().map(|run| (run.name.as_str(), run)).collect();
    transaction.retain(pool, |part, run| match by_name.get(run) {
        Some(run) if part.layer() == Layer::Run && (run.needs_merging || !part.holds_merged_rows()) => Keep::Nothing,
        _ => Keep::All,
    })?;

    let to_merge = runs.iter().filter(|run| run.needs_merging).map(|run| run.name.as_str()).collect();
    let index = Index::build(&to_merge, transaction, pool)?;
    let tasks = batches(runs, |run| index.weight(&run.name) + run.ledger.sources.len() as u64 * SOURCE_WEIGHT);
    let parts = pool.run(&tasks, |slot, task, worker| {
        let mut writers = Writers::new(transaction, Layer::Run, first_slot + slot, worker);
        let mut reports = index.reader(fresh);
        for run in *task {
            if run.needs_merging {
                merge(run, index.weight(&run.name), &mut reports, &mut writers, worker)?;
            }
            writers.run(&run.name, &run.ledger.run_facts());
            for (source, record) in &run.ledger.sources {
                writers.source(Owner { run: &run.name, source }, &record.facts);
            }
            run.ledger.write(&run.name, writers.of(Table::Ledger))?;
        }
        writers.finish()
    })?;
    Ok(parts.into_iter().flatten().collect())
}

fn merge(
    run: &Revision,
    weight: u64,
    reports: &mut ReportReader<'_>,
    writers: &mut Writers<'_>,
    worker: &Worker<'_>,
) -> Result<()> {
    let sources = || (0..).zip(run.ledger.sources.keys().map(|source| Owner { run: &run.name, source }));
    let mut merger = RunMerger::default();
    let mut held = Vec::new();
    for (number, owner) in sources() {
        let mut observe = |report: &Report| match report {
            Report::Interval(interval) if IntervalKind::SINGLE_SOURCE.contains(&interval.kind) => {}
            report => merger.observe(number, report),
        };
        let whole = reports.whole(owner, weight)?;
        match &whole {
            Some(whole) => whole.iter().for_each(observe),
            None => reports.each(owner, false, |report| observe(&report))?,
        }
        held.push(whole);
        worker.check_stop()?;
    }
    merger.decide();
    for ((number, owner), whole) in sources().zip(held) {
        let mut rows = MergedSink::new(owner, writers);
        let resolve = |report| match report {
            // These waited only to keep their place.
            Report::Event(event, attrs) => rows.event(&event, &attrs),
            Report::Interval(interval) if IntervalKind::SINGLE_SOURCE.contains(&interval.kind) => {
                rows.interval(interval)
            }
            report => merger.resolve(number, report, &mut rows),
        };
        match whole {
            Some(whole) => whole.into_iter().for_each(resolve),
            None => reports.each(owner, true, resolve)?,
        }
        rows.flush();
        worker.check_stop()?;
    }
    Ok(())
}
