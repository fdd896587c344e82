//! What the store remembers of each run and source, to tell later what has changed. It is kept as JSON in a private
//! table, so fields may be added but never renamed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use arrow::array::{Array, AsArray, RecordBatch};
use serde::{Deserialize, Serialize};

use crate::model::{JobResult, Micros, RunFacts, SourceFacts, YearSource};
use crate::schema::Table;
use crate::store::rows::LedgerRow;
use crate::store::{PartWriter, Pool, Transaction};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct RunRecord {
    /// The place that identifies it, if its name does not.
    pub(super) origin: Option<String>,
    /// As its metadata gives them.
    pub(super) facts: RunFacts,
}

/// The options that decide which rows a source gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reading {
    pub(super) year: Option<i32>,
    pub(super) zone: Option<String>,
    /// A hash of the user's formats.
    pub(super) parsers: Option<String>,
}

/// How many rows a source has in the tables that it writes by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct RowCounts {
    pub(super) events: u64,
    pub(super) intervals: u64,
    pub(super) reports: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SourceRecord {
    pub(super) facts: SourceFacts,
    /// The file that held it, and that file's signature if all of it was read.
    pub(super) input: String,
    pub(super) signature: Option<String>,
    /// Whether a failed read ended its bytes.
    pub(super) cut_short: bool,
    pub(super) reading: Reading,
    pub(super) run_date: Option<Micros>,
    pub(super) rows: RowCounts,
    /// Whether its rows have been compared with those of the sources that may hold the same log.
    pub(super) is_compared: bool,
    /// The job that its text names.
    pub(super) job: Option<Box<RunFacts>>,
    /// What the CI system said, if it is a console.
    pub(super) result: Option<JobResult>,
}

impl SourceRecord {
    pub(super) fn has_rows(&self) -> bool {
        self.rows != RowCounts::default()
    }

    pub(super) fn depends_on_run_date(&self) -> bool {
        matches!(self.facts.year_source, Some(YearSource::Run | YearSource::Mtime))
    }

    /// Whether the same bytes would now give other rows. An option that is left out changes nothing.
    pub(super) fn is_outdated(&self, asked: &Reading, run_date: Option<Micros>) -> bool {
        fn differs<T: PartialEq>(now: &Option<T>, before: &Option<T>) -> bool {
            now.is_some() && now != before
        }
        self.facts.year_source.is_some() && differs(&asked.year, &self.reading.year)
            || self.depends_on_run_date() && differs(&run_date, &self.run_date)
            || self.has_rows() && differs(&asked.zone, &self.reading.zone)
            || self.has_rows() && differs(&asked.parsers, &self.reading.parsers)
    }
}

/// The entries of one run.
#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
    pub(super) run: RunRecord,
    pub(super) sources: BTreeMap<String, SourceRecord>,
}

impl Ledger {
    /// Those of these runs that have entries.
    pub(super) fn load(
        runs: &BTreeSet<&str>,
        transaction: &Transaction,
        pool: Pool<'_>,
    ) -> Result<HashMap<String, Ledger>> {
        let parts = transaction.parts_with(Table::Ledger, runs.iter().copied());
        let loaded = pool.run(&parts, |_, part, _| {
            transaction.read(part, |reader| {
                let mut ledgers = HashMap::new();
                reader.groups().try_for_each(|group| load_rows(&reader.rows(group)?, runs, &mut ledgers))?;
                Ok(ledgers)
            })
        })?;
        let mut ledgers = HashMap::<String, Ledger>::new();
        // A run's own entry is its first, so it is in the first of its parts.
        for (run, mut more) in loaded.into_iter().flatten() {
            let ledger = ledgers.entry(run).or_insert_with(|| Ledger { run: more.run, sources: BTreeMap::new() });
            ledger.sources.append(&mut more.sources);
        }
        Ok(ledgers)
    }

    pub(super) fn write(&self, run: &str, writer: &mut PartWriter<'_>) -> Result<()> {
        let mut write = |source: Option<&str>, json: String| {
            writer.write(&LedgerRow { run, source, payload: &json });
        };
        write(None, serde_json::to_string(&self.run)?);
        for (source, record) in &self.sources {
            write(Some(source), serde_json::to_string(record)?);
        }
        Ok(())
    }

    /// The run's row: its metadata, or else the job that its sources name, if they name just one.
    /// A result that no metadata states is the worst that a console does.
    pub(super) fn run_facts(&self) -> RunFacts {
        let facts = self.run.facts.clone();
        let mut named = self.sources.values().filter_map(|source| source.job.as_deref());
        let is_same = |one: &RunFacts, other: &RunFacts| (&one.job, &one.build_id) == (&other.job, &other.build_id);
        let mut facts = match named.next() {
            Some(first) if facts.job.is_none() && named.all(|other| is_same(first, other)) => facts.or(first.clone()),
            _ => facts,
        };
        let worst = self.sources.values().filter_map(|source| source.result).max();
        facts.result = facts.result.or(worst.map(|result| result.as_str().to_owned()));
        facts
    }
}

fn load_rows(batch: &RecordBatch, wanted: &BTreeSet<&str>, ledgers: &mut HashMap<String, Ledger>) -> Result<()> {
    let [runs, sources, payloads] = ["run", "source", "payload"].map(|name| batch[name].as_string::<i32>());
    for row in (0..batch.num_rows()).filter(|&row| wanted.contains(runs.value(row))) {
        let ledger = ledgers.entry(runs.value(row).to_owned()).or_default();
        if sources.is_null(row) {
            ledger.run = serde_json::from_str(payloads.value(row))?;
        } else {
            ledger.sources.insert(sources.value(row).to_owned(), serde_json::from_str(payloads.value(row))?);
        }
    }
    Ok(())
}
