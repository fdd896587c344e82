//! Checks a store, and rebuilds what can be rebuilt from its parts.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Int64Type, TimestampMicrosecondType};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::api::{Progress, Verdict};
use super::commit::commit;
use super::finish::{Revision, finish};
use super::fresh::FreshReports;
use super::ledger::{Ledger, RowCounts, RunRecord, SourceRecord};
use crate::model::SourceStatus;
use crate::schema::Table;
use crate::store::{self, Layer, Pool, Salvage, Transaction};

const LOST_ROWS: &str = "some of its rows were lost with a damaged part of the store; ingest it again";

/// Compares every part with the manifest. With `repair`, leaves a sound store, in which `sources` marks what was lost.
pub(crate) fn verify(store: &Path, repair: bool, progress: &Progress) -> Result<Verdict> {
    let pool = progress.pool(None);
    if !repair {
        let findings = store::check(store, pool, progress.lock_wait())?;
        return Ok(Verdict {
            runs: findings.runs,
            parts: findings.parts,
            problems: findings.problems,
            ..Verdict::default()
        });
    }
    let Salvage { mut transaction, findings, mut repairs, affected, unmerged } =
        Transaction::salvage(store, pool, progress.lock_wait())?;
    let mut raised_from = None;
    if !findings.problems.is_empty() {
        let runs = revise(&affected.iter().map(String::as_str).collect(), &unmerged, &transaction, pool, &mut repairs)?;
        let origins = &transaction.manifest().runs;
        let origin = |run: &Revision| origins[&run.name].origin.clone().or(run.ledger.run.origin.clone());
        let origins: Vec<_> = runs.iter().map(|run| (run.name.as_str(), origin(run))).collect();
        transaction.set_runs(origins);
        let parts = finish(&runs, 0, &FreshReports::default(), &mut transaction, pool)?;
        transaction.add(parts);
        let changed: Vec<&str> = runs.iter().map(|run| run.name.as_str()).collect();
        raised_from = commit(transaction, &changed, pool)?.raised_from;
    }
    Ok(Verdict { runs: findings.runs, parts: findings.parts, problems: findings.problems, repairs, raised_from })
}

/// The ledgers of these runs, made to agree with the rows that are left.
fn revise(
    runs: &BTreeSet<&str>,
    unmerged: &BTreeSet<String>,
    transaction: &Transaction,
    pool: Pool<'_>,
    repairs: &mut Vec<String>,
) -> Result<Vec<Revision>> {
    let mut ledgers = Ledger::load(runs, transaction, pool)?;
    let mut counts = count_rows(runs, transaction, pool)?;
    let mut public = public_ledgers(runs, transaction)?;
    let revision = |&run: &&str| {
        let (public, counts) = (public.remove(run).unwrap_or_default(), counts.remove(run).unwrap_or_default());
        let origin = transaction.manifest().runs[run].origin.clone();
        let run_record = RunRecord { origin, ..public.run };
        let mut ledger = ledgers.remove(run).unwrap_or(Ledger { run: run_record, ..Ledger::default() });
        let mut unrecorded = public.sources;
        for source in counts.keys() {
            unrecorded.entry(source.clone()).or_insert_with(|| mark_lost(SourceRecord::default()));
        }
        for (source, record) in unrecorded {
            let rows = counts.get(&source).copied().unwrap_or_default();
            // Without reports, each of a source's records is one of its events.
            let events = if rows.reports == 0 { rows.events.max(record.facts.records) } else { rows.events };
            ledger.sources.entry(source).or_insert(SourceRecord { rows: RowCounts { events, ..rows }, ..record });
        }
        let mut lost = 0;
        for (source, record) in &mut ledger.sources {
            let rows = counts.get(source).copied().unwrap_or_default();
            if rows != record.rows {
                // Its merged rows may be left even if its reports are not, and must go when it is read again.
                let reports = rows.reports.max(record.rows.reports);
                *record = mark_lost(SourceRecord { rows: RowCounts { reports, ..rows }, ..std::mem::take(record) });
                lost += 1;
            }
        }
        if lost > 0 {
            repairs.push(format!("the run '{run}' lost rows of {lost} of its sources, now 'partial': ingest it again"));
        }
        // Merged rows whose reports are gone are better than none.
        let has_reports = |(source, record): (&String, &SourceRecord)| {
            record.rows.reports == counts.get(source).map_or(0, |rows| rows.reports)
        };
        let needs_merging = unmerged.contains(run) && ledger.sources.iter().all(has_reports);
        if unmerged.contains(run) && !needs_merging {
            repairs
                .push(format!("the run '{run}' may lack tests, steps and monitor records until it is ingested again"));
        }
        Revision { name: run.to_owned(), ledger, needs_merging }
    };
    Ok(runs.iter().map(revision).collect())
}

fn mark_lost(mut record: SourceRecord) -> SourceRecord {
    (record.facts.status, record.facts.note) = (SourceStatus::Partial, Some(LOST_ROWS.to_owned()));
    (record.facts.fingerprint, record.signature) = (None, None);
    record
}

/// The rows that each source has written by itself, by run and source.
fn count_rows(
    runs: &BTreeSet<&str>,
    transaction: &Transaction,
    pool: Pool<'_>,
) -> Result<HashMap<String, HashMap<String, RowCounts>>> {
    let tables = [Table::Events, Table::Intervals, Table::Reports];
    let parts = tables.into_iter().flat_map(|table| transaction.parts_with(table, runs.iter().copied()));
    let parts: Vec<_> = parts.filter(|part| part.layer() == Layer::Source).collect();
    let mut counts = HashMap::<String, HashMap<String, RowCounts>>::new();
    for (part, groups) in parts.iter().zip(pool.run(&parts, |_, part, _| transaction.stretches(part))?) {
        for stretch in groups.into_iter().flatten() {
            let rows = counts.entry(stretch.run).or_default().entry(stretch.source.unwrap_or_default()).or_default();
            *match part.table {
                Table::Events => &mut rows.events,
                Table::Intervals => &mut rows.intervals,
                _ => &mut rows.reports,
            } += stretch.rows.len() as u64;
        }
    }
    Ok(counts)
}

/// As much of the ledgers as the tables `runs` and `sources` repeat.
fn public_ledgers(runs: &BTreeSet<&str>, transaction: &Transaction) -> Result<HashMap<String, Ledger>> {
    let mut ledgers = HashMap::<String, Ledger>::new();
    for (run, _, facts) in facts_in(Table::Runs, runs, transaction)? {
        ledgers.entry(run).or_default().run.facts = facts;
    }
    for (run, source, facts) in facts_in(Table::Sources, runs, transaction)? {
        ledgers.entry(run).or_default().sources.insert(source, SourceRecord { facts, ..SourceRecord::default() });
    }
    Ok(ledgers)
}

/// The run, source and facts of each row. The facts' fields are named as the columns are.
fn facts_in<T: DeserializeOwned>(
    table: Table,
    runs: &BTreeSet<&str>,
    transaction: &Transaction,
) -> Result<Vec<(String, String, T)>> {
    let mut rows = Vec::new();
    for part in transaction.parts_with(table, runs.iter().copied()) {
        let batches: Vec<_> =
            transaction.read(part, |reader| reader.groups().map(|group| reader.rows(group)).collect())?;
        for (batch, row) in batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row))) {
            let columns = batch.schema_ref().fields().iter().zip(batch.columns());
            let object: Value = columns.map(|(field, column)| (field.name().as_str(), to_json(column, row))).collect();
            let [run, source] = ["run", "source"].map(|name| object[name].as_str().unwrap_or_default().to_owned());
            rows.push((run, source, serde_json::from_value(object)?));
        }
    }
    Ok(rows)
}

fn to_json(column: &ArrayRef, row: usize) -> Value {
    match column.data_type() {
        _ if column.is_null(row) => Value::Null,
        DataType::Utf8 => column.as_string::<i32>().value(row).into(),
        DataType::Int64 => column.as_primitive::<Int64Type>().value(row).into(),
        DataType::Timestamp(..) => column.as_primitive::<TimestampMicrosecondType>().value(row).into(),
        _ => {
            let pairs = column.as_map().value(row);
            (0..pairs.len())
                .map(|pair| json!([to_json(pairs.column(0), pair), to_json(pairs.column(1), pair)]))
                .collect()
        }
    }
}
