//! Logs into a store.
//!
//! An ingest is one transaction in six stages. `plan` names the runs and recalls what is stored of them. `survey`
//! finds the sources that need reading. `read` parses those, writing most rows at once and putting aside the reports
//! that other sources may repeat. `copies` drops the records of a log that is there twice.
//! `finish` merges each run's reports, and writes its entries in `runs` and `sources`.
//! `commit` finds why the runs failed, and makes it all visible.

mod api;
mod batches;
mod change;
mod commit;
mod copies;
mod finish;
mod fresh;
mod ledger;
mod plan;
mod read;
mod remove;
mod repair;
mod reports;
mod sink;
mod survey;
mod tables;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

pub(crate) use api::{Options, Progress, Summary};
pub(crate) use remove::remove;
pub(crate) use repair::verify;

use crate::interrupt::Interrupted;
use crate::schema::Table;
use crate::source::{self, Memo, Selection};
use crate::store::{Durability, LockWait, Pool, StagedPart, Transaction};
use crate::{cloud, parallel};
use commit::commit;
use plan::{Job, RunPlan};
use read::ReadResults;

/// Adds the logs at `paths` to the store, which it makes if need be. A failure leaves the store as it was.
pub(crate) fn ingest(paths: &[PathBuf], store: &Path, options: &Options, progress: &Progress) -> Result<Summary> {
    let result = try_ingest(paths, store, options, progress);
    // Whatever a cancelled read made go wrong is of no interest.
    result.map_err(|error| if progress.is_cancelled() { Interrupted.into() } else { error })
}

fn try_ingest(paths: &[PathBuf], store: &Path, options: &Options, progress: &Progress) -> Result<Summary> {
    let job = Job::new(options, progress)?;
    let selection = Selection {
        run_name: options.run_name.clone(),
        include: options.include.clone(),
        exclude: options.exclude.clone(),
        choice: options.choice,
        store_to_skip: Some(store.to_owned()),
        memo_folder: (!options.temporary).then(|| store.join("private/listings")),
    };
    let found = source::discover(paths, &selection, &progress.cancelled)?;
    if let Some(trouble) = found.unfetched.iter().chain(&found.damaged).next().filter(|_| options.strict) {
        bail!("{trouble}. Nothing was stored, as --strict asks");
    }
    let mut summary = Summary {
        sources_excluded: found.excluded,
        runs_passed_over: found.passed_over,
        warnings: [found.warnings, found.damaged].concat(),
        unfetched: found.unfetched.into_iter().collect(),
        notes: found.notes,
        ..Summary::default()
    };

    let durability = if options.temporary { Durability::Temporary } else { Durability::Synced };
    let mut transaction = Transaction::begin(store, durability, progress.lock_wait())?;
    let mut runs = plan::plan(&found.runs, &transaction, &job)?;
    let (settled, visits) = survey::survey(&runs, &job)?;
    let ReadResults { slots, inputs, parts } = read::read(&visits, &runs, &transaction, &job)?;
    for visited in settled.into_iter().chain(inputs) {
        runs[visited.run].absorb(visited, &mut summary);
    }

    summary.notes.extend(cloud::take_notes());

    let (changed, unchanged): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.is_changed);
    summary.runs = changed.iter().map(|run| run.name.clone()).collect();
    summary.unchanged_runs = unchanged.into_iter().map(|run| run.name).collect();
    summary.rows = Table::PUBLIC.map(|table| (table.name(), 0)).to_vec();
    if changed.is_empty() && !transaction.is_new() {
        found.memos.iter().for_each(Memo::write);
        return Ok(summary);
    }

    transaction.set_runs(changed.iter().map(|run| (run.name.as_str(), run.ledger.run.origin.clone())));
    plan::drop_replaced_rows(&changed, &mut transaction, job.pool)?;
    count_rows(&parts, &mut summary);
    transaction.add(parts);
    let mut changed: Vec<_> = changed.into_iter().map(RunPlan::into_revision).collect();
    copies::drop_copies(&mut changed, &mut transaction, job.pool)?.subtract_from(&mut summary);
    let parts = finish::finish(&changed, slots, &job.fresh_reports, &mut transaction, job.pool)?;
    count_rows(&parts, &mut summary);
    transaction.add(parts);
    transaction.compact(job.pool)?;
    let runs: Vec<&str> = changed.iter().map(|run| run.name.as_str()).collect();
    let committed = commit(transaction, &runs, job.pool)?;
    summary
        .rows
        .iter_mut()
        .filter(|(table, _)| *table == Table::Failures.name())
        .for_each(|(_, rows)| *rows = committed.failures);
    summary.raised_from = committed.raised_from;
    found.memos.iter().for_each(Memo::write);
    Ok(summary)
}

fn count_rows(parts: &[StagedPart], summary: &mut Summary) {
    for (table, (_, rows)) in Table::PUBLIC.into_iter().zip(&mut summary.rows) {
        *rows += parts.iter().map(|part| part.rows_of(table)).sum::<u64>();
    }
}

impl Progress {
    fn is_cancelled(&self) -> bool {
        self.cancelled.load(std::sync::atomic::Ordering::Relaxed)
    }

    fn lock_wait(&self) -> LockWait<'_> {
        LockWait { waiting: &self.waiting, cancelled: &self.cancelled }
    }

    fn pool(&self, threads: Option<usize>) -> Pool<'_> {
        let threads = threads.unwrap_or_else(parallel::cores);
        Pool { threads, cancelled: &self.cancelled }
    }
}
