//! Runs out of a store.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow};

use super::Progress;
use super::commit::commit;
use crate::model::Micros;
use crate::schema::Table;
use crate::store::manifest::find_run;
use crate::store::{Keep, RunRows, Transaction};

#[derive(Debug, Default)]
pub(crate) struct Removed {
    pub(crate) runs: Vec<String>,
    /// The runs that stay because their age is unknown.
    pub(crate) undated: Vec<String>,
    /// The format version that the store had, if it was raised.
    pub(crate) raised_from: Option<u64>,
}

/// Takes out the runs of these names, and those that started before `older_than`. If a name is unknown, none goes.
pub(crate) fn remove(
    names: &[String],
    older_than: Option<Micros>,
    store: &Path,
    progress: &Progress,
) -> Result<Removed> {
    let mut transaction = Transaction::resume(store, progress.lock_wait())?;
    let stored: Vec<String> = transaction.manifest().runs_in_stored_order().into_iter().map(str::to_owned).collect();
    let mut runs = BTreeSet::new();
    for name in names {
        let unknown =
            || anyhow!("{} has no run called '{name}': `SELECT run FROM runs` lists its runs", store.display());
        runs.insert(find_run(name, &stored)?.ok_or_else(unknown)?);
    }
    let mut removed = Removed::default();
    if let Some(time) = older_than {
        let rows = RunRows::new(&transaction, stored.iter().map(String::as_str));
        for run in stored.iter().map(String::as_str) {
            match start_of(&rows, run)? {
                Some(start) if start < time => runs.extend([run]),
                None if !runs.contains(run) => removed.undated.push(run.to_owned()),
                _ => {}
            }
        }
    }
    if !runs.is_empty() {
        let pool = progress.pool(None);
        transaction.retain(pool, |_, run| if runs.contains(run) { Keep::Nothing } else { Keep::All })?;
        transaction.forget_runs(&runs);
        removed.raised_from = commit(transaction, &[], pool)?.raised_from;
    }
    removed.runs = runs.into_iter().map(str::to_owned).collect();
    Ok(removed)
}

fn start_of(rows: &RunRows<'_>, run: &str) -> Result<Option<Micros>> {
    let locations = rows.locations(Table::Runs, run)?;
    let Some(location) = locations.first() else { return Ok(None) };
    Ok(rows.group(location)?.column("start_ts")?.integer(location.rows.start))
}
