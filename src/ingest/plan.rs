//! Which stored run each found run is, and what an ingest changes in it.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, bail};
use twox_hash::XxHash3_64;

use super::api::{Options, Progress, Summary};
use super::finish::Revision;
use super::fresh::FreshReports;
use super::ledger::{Ledger, Reading, SourceRecord};
use crate::error::ErrorKind;
use crate::model::{SourceStatus, YearSource};
use crate::parse::UserFormats;
use crate::source::{Input, Origin, Run, Watch};
use crate::store::{Keep, Layer, Pool, Transaction};

/// Visits of a bucket mostly wait, so there are this many at once even on few cores.
const REMOTE_THREADS: usize = 16;

/// What all the stages of one ingest share.
pub(super) struct Job<'a> {
    pub(super) options: &'a Options,
    pub(super) progress: &'a Progress,
    pub(super) pool: Pool<'a>,
    pub(super) user_formats: UserFormats,
    pub(super) reading: Reading,
    pub(super) fresh_reports: FreshReports,
}

impl<'a> Job<'a> {
    pub(super) fn new(options: &'a Options, progress: &'a Progress) -> Result<Job<'a>> {
        let user_formats = UserFormats::load(&options.parsers)?;
        let mut definitions = Vec::new();
        for file in &options.parsers {
            definitions.extend(std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?);
        }
        let reading = Reading {
            year: options.year,
            zone: options.zone.map(|zone| zone.name().to_owned()),
            parsers: (!options.parsers.is_empty()).then(|| format!("{:016x}", XxHash3_64::oneshot(&definitions))),
        };
        Ok(Job {
            options,
            progress,
            pool: progress.pool(options.threads),
            user_formats,
            reading,
            fresh_reports: FreshReports::default(),
        })
    }

    pub(super) fn watch(&self) -> Watch<'a> {
        Watch { read_bytes: &self.progress.read_bytes, cancelled: &self.progress.cancelled }
    }

    pub(super) fn pool_for<'i>(&self, mut inputs: impl Iterator<Item = &'i Input>) -> Pool<'a> {
        let waits = self.options.threads.is_none() && inputs.any(Input::is_remote);
        Pool { threads: self.pool.threads.max(if waits { REMOTE_THREADS } else { 1 }), ..self.pool }
    }
}

pub(super) struct RunPlan<'a> {
    pub(super) name: String,
    pub(super) inputs: &'a [Input],
    /// As stored, until [`RunPlan::absorb`] brings it up to date.
    pub(super) ledger: Ledger,
    pub(super) is_changed: bool,
    needs_merging: bool,
    /// How many sources have stored rows, and those of them that were read again.
    sources_with_rows: usize,
    replaced: HashSet<String>,
}

/// What became of one input.
#[derive(Clone, Debug, Default)]
pub(super) struct Visited {
    /// Its run's place among the plans.
    pub(super) run: usize,
    pub(super) input: String,
    /// To remember, if all of it was read.
    pub(super) signature: Option<String>,
    /// Sources whose stored rows stay.
    pub(super) unchanged: BTreeSet<String>,
    pub(super) read: Vec<ReadSource>,
    /// Sources that stood for a failure which is over.
    pub(super) cured: Vec<String>,
    pub(super) excluded: u64,
    /// Why its download failed, if it did.
    pub(super) outage: Option<String>,
    pub(super) warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct ReadSource {
    pub(super) name: String,
    pub(super) record: SourceRecord,
    pub(super) year: Option<i32>,
}

pub(super) fn plan<'a>(found: &'a [Run], transaction: &Transaction, job: &Job<'_>) -> Result<Vec<RunPlan<'a>>> {
    let stored = &transaction.manifest().runs;
    let by_origin: HashMap<&str, &str> =
        stored.iter().filter_map(|(name, entry)| Some((entry.origin.as_deref()?, name.as_str()))).collect();
    let stored_name = |run: &'a Run| match &run.origin {
        Origin::Stream if !job.options.temporary => {
            bail!("to store standard input or a pipe, name its run with --run-name")
        }
        Origin::Place(place) => match (by_origin.get(place.as_str()), stored.get(&run.name)) {
            (Some(name), _) => Ok(*name),
            (None, Some(other)) => Err(name_taken(&run.name, other.origin.as_deref())),
            (None, None) => Ok(run.name.as_str()),
        },
        Origin::Job { place } if !stored.contains_key(&run.name) => {
            Ok(by_origin.get(place.as_str()).copied().unwrap_or(&run.name))
        }
        Origin::Named | Origin::Job { .. } | Origin::Stream => Ok(run.name.as_str()),
    };
    let names = found.iter().map(stored_name).collect::<Result<Vec<_>>>()?;
    let mut distinct = BTreeSet::new();
    if let Some(name) = names.iter().find(|&&name| !distinct.insert(name)) {
        bail!("two of the paths are the run '{name}': ingest them one after the other");
    }
    let mut ledgers = Ledger::load(&distinct, transaction, job.pool)?;
    Ok(names.into_iter().zip(found).map(|(name, run)| RunPlan::new(name, run, ledgers.remove(name), job)).collect())
}

fn name_taken(name: &str, origin: Option<&str>) -> anyhow::Error {
    let origin = origin.map(|origin| format!(", from {origin}")).unwrap_or_default();
    ErrorKind::Conflict.error(format!(
        "the store has another run called '{name}'{origin}: give these logs a name with --run-name (that same name adds them to it)"
    ))
}

impl<'a> RunPlan<'a> {
    fn new(name: &str, run: &'a Run, stored: Option<Ledger>, job: &Job<'_>) -> RunPlan<'a> {
        let is_new = stored.is_none();
        let mut ledger = stored.unwrap_or_default();
        if is_new && let Origin::Place(place) = &run.origin {
            ledger.run.origin = Some(place.clone());
        }
        // Metadata that has vanished stays, like any source.
        let facts = run.facts.clone().or(ledger.run.facts.clone());
        let is_changed = is_new || job.options.replace || facts != ledger.run.facts;
        ledger.run.facts = facts;
        RunPlan {
            name: name.to_owned(),
            inputs: &run.inputs,
            is_changed,
            needs_merging: job.options.replace,
            sources_with_rows: ledger.sources.values().filter(|source| source.has_rows()).count(),
            replaced: HashSet::new(),
            ledger,
        }
    }

    /// How a message names one of its sources.
    pub(super) fn describe(&self, source: &str) -> String {
        let is_the_file = self.name.strip_suffix(source).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        if is_the_file { self.name.clone() } else { format!("{source} in {}", self.name) }
    }

    pub(super) fn refusal(&self, source: &str) -> anyhow::Error {
        ErrorKind::Conflict.error(format!(
            "{} has changed since it was stored, and not just by growing. Nothing was stored: --replace overwrites what \
             is stored of it, and --run-name NAME keeps both",
            self.describe(source)
        ))
    }

    pub(super) fn absorb(&mut self, visited: Visited, summary: &mut Summary) {
        summary.sources_excluded += visited.excluded;
        summary.sources_unchanged += visited.unchanged.len() as u64;
        summary.warnings.extend(visited.warnings);
        summary.unfetched.extend(visited.outage);
        for name in &visited.cured {
            self.is_changed |= self.ledger.sources.remove(name).is_some();
        }
        for name in &visited.unchanged {
            if let Some(record) = self.ledger.sources.get_mut(name) {
                (record.input, record.signature) = (visited.input.clone(), visited.signature.clone());
            }
        }
        for ReadSource { name, mut record, year } in visited.read {
            (record.input, record.signature) = (visited.input.clone(), visited.signature.clone());
            let stored = self.ledger.sources.get(&name);
            if stored.is_some_and(|stored| !stored.has_rows() && !record.has_rows() && stored.facts == record.facts) {
                summary.sources_unchanged += 1;
            } else {
                self.is_changed = true;
                self.needs_merging |= record.rows.reports > 0 || stored.is_some_and(|stored| stored.rows.reports > 0);
                if stored.is_some_and(SourceRecord::has_rows) {
                    self.replaced.insert(name.clone());
                }
                self.tally(&name, &record, year, summary);
            }
            self.ledger.sources.insert(name, record);
        }
    }

    fn tally(&self, name: &str, record: &SourceRecord, year: Option<i32>, summary: &mut Summary) {
        match record.facts.status {
            SourceStatus::Ok | SourceStatus::Partial => summary.sources_read += 1,
            SourceStatus::Skipped => summary.sources_skipped += 1,
            SourceStatus::Failed => {}
        }
        summary.bytes += record.facts.bytes.unwrap_or(0);
        summary.unrecognized += record.facts.unrecognized;
        if let (Some(YearSource::Mtime), Some(year)) = (record.facts.year_source, year) {
            summary.guessed_years.push((name.to_owned(), year));
        }
    }

    pub(super) fn into_revision(self) -> Revision {
        Revision { name: self.name, ledger: self.ledger, needs_merging: self.needs_merging }
    }
}

/// Drops what is stored of the sources that were read again.
pub(super) fn drop_replaced_rows(runs: &[RunPlan<'_>], transaction: &mut Transaction, pool: Pool<'_>) -> Result<()> {
    let runs: HashMap<&str, &RunPlan<'_>> = runs.iter().map(|run| (run.name.as_str(), run)).collect();
    transaction.retain(pool, |part, run| match runs.get(run) {
        Some(run) if part.layer() == Layer::Source && !run.replaced.is_empty() => {
            if run.replaced.len() == run.sources_with_rows { Keep::Nothing } else { Keep::AllBut(&run.replaced) }
        }
        _ => Keep::All,
    })
}
