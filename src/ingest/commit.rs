//! The end of every change to a store: its failures are brought up to date, and it is committed.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::failures;
use crate::schema::Table;
use crate::store::manifest::FORMAT_VERSION;
use crate::store::{Keep, Layer, Pool, Transaction};

#[derive(Debug, Default)]
pub(crate) struct Committed {
    pub(super) failures: u64,
    /// The format version that the store had, if this commit raised it.
    pub(crate) raised_from: Option<u64>,
}

/// Finds the failures of the runs that changed, or of all runs if an earlier release found those that are stored.
pub(super) fn commit(mut transaction: Transaction, changed: &[&str], pool: Pool<'_>) -> Result<Committed> {
    let manifest = transaction.manifest();
    let raised_from = Some(manifest.format_version).filter(|&version| version < FORMAT_VERSION);
    let runs: Vec<String> = if manifest.failures_version == failures::VERSION {
        changed.iter().map(|&run| run.to_owned()).collect()
    } else {
        manifest.runs_in_stored_order().into_iter().map(str::to_owned).collect()
    };
    let runs: Vec<&str> = runs.iter().map(String::as_str).collect();
    let outdated: BTreeSet<&str> = runs.iter().copied().collect();
    transaction.retain(pool, |part, run| {
        if part.table == Table::Failures && outdated.contains(run) { Keep::Nothing } else { Keep::All }
    })?;

    let parts = pool.run(&[&runs], |slot, runs, worker| {
        let mut writer = transaction.writer(Table::Failures, Layer::Run, slot, worker);
        failures::stored::each_row(&transaction, runs, pool.threads, |row| {
            writer.write(row);
            worker.check_stop()
        })?;
        writer.finish()
    })?;
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let failures = parts.iter().map(|part| part.rows_of(Table::Failures)).sum();
    transaction.add(parts);
    transaction.set_failures_version(failures::VERSION);
    transaction.commit()?;
    Ok(Committed { failures, raised_from })
}
