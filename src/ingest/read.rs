//! Parses sources into the rows that need no merging, and into reports.

use std::any::Any;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};

use super::batches::batches;
use super::change::{Change, Digest, Digesting};
use super::ledger::{Reading, RowCounts, SourceRecord};
use super::plan::{Job, ReadSource, RunPlan, Visited};
use super::sink::{Parsed, SourceSink};
use super::survey::{Visit, stored_rows_stay, weight};
use super::tables::Writers;
use crate::model::{SourceFacts, SourceStatus};
use crate::parse::{self, DateHints, Outcome};
use crate::source::{Content, Member};
use crate::store::{Layer, StagedPart, Transaction, Worker};

/// A skipped source is read this much further for its size and fingerprint, which otherwise stay unknown.
const SKIPPED_BYTES_TO_HASH: u64 = 16 << 20;

pub(super) struct ReadResults {
    /// How many of the commit's slots were used.
    pub(super) slots: usize,
    pub(super) inputs: Vec<Visited>,
    pub(super) parts: Vec<StagedPart>,
}

pub(super) fn read(
    visits: &[Visit<'_>],
    runs: &[RunPlan<'_>],
    transaction: &Transaction,
    job: &Job<'_>,
) -> Result<ReadResults> {
    job.progress.total_bytes.store(visits.iter().map(|visit| visit.input.size).sum(), Relaxed);
    let tasks = batches(visits, |visit| weight(visit.input));
    let done = job.pool_for(visits.iter().map(|visit| visit.input)).run(&tasks, |slot, task, worker| {
        let mut reader = TaskReader { job, worker, writers: Writers::new(transaction, Layer::Source, slot, worker) };
        let inputs = task.iter().map(|visit| reader.input(visit.clone(), &runs[visit.so_far.run]));
        Ok((inputs.collect::<Result<Vec<_>>>()?, reader.writers.finish()?))
    })?;
    let (inputs, parts): (Vec<_>, Vec<_>) = done.into_iter().unzip();
    let (inputs, parts) = (inputs.into_iter().flatten().collect(), parts.into_iter().flatten().collect());
    Ok(ReadResults { slots: tasks.len(), inputs, parts })
}

/// One task's reading.
struct TaskReader<'a> {
    job: &'a Job<'a>,
    worker: &'a Worker<'a>,
    writers: Writers<'a>,
}

impl TaskReader<'_> {
    fn input(&mut self, mut visit: Visit<'_>, run: &RunPlan<'_>) -> Result<Visited> {
        // A download that breaks off must not replace stored rows with fewer.
        let downloaded = if visit.has_stored_rows { visit.input.downloaded(self.job.watch().cancelled) } else { None };
        let input = downloaded.as_ref().unwrap_or(visit.input);
        let visited = input.visit(self.job.watch(), &mut |member| self.member(member, &mut visit, run))?;
        visit.conclude(visited, run, self.job)?;
        Ok(visit.so_far)
    }

    fn member(&mut self, member: Member<'_>, visit: &mut Visit<'_>, run: &RunPlan<'_>) -> Result<()> {
        let name = member.name;
        if visit.so_far.unchanged.contains(name) {
            return Ok(());
        }
        let stored = run.ledger.sources.get(name);
        let (source, met_limit) = match member.content {
            Content::Note { note, .. } if stored.is_some_and(SourceRecord::has_rows) => {
                visit.so_far.unchanged.insert(name.to_owned());
                return visit.complain(&run.describe(name), &stored_rows_stay(&note), self.job);
            }
            Content::Note { status, note } => {
                let facts =
                    SourceFacts { status, note: Some(note), parser_version: parse::VERSION, ..Default::default() };
                let record = SourceRecord { facts, ..SourceRecord::default() };
                (ReadSource { name: name.to_owned(), record, year: None }, false)
            }
            Content::Bytes(bytes) => {
                let to_update = if self.job.options.replace { None } else { stored };
                let reading = self.reading(to_update);
                let dates = DateHints {
                    year: reading.year,
                    zone: reading.zone.as_ref().and_then(|zone| zone.parse().ok()),
                    run_date: member.run_date.or(stored.and_then(|stored| stored.run_date)),
                    modified: member.modified,
                };
                let user_formats = &self.job.user_formats;
                let context = parse::Context { name, writer: member.writer, node: member.node, dates, user_formats };
                let (outcome, parsed, digest) = self.parse(bytes, &context, run)?;
                // The survey has seen to this, unless the file has changed since.
                match to_update.map(|old| digest.change_from(old, member.is_job_metadata)) {
                    Some(Change::Different) => return Err(run.refusal(name)),
                    Some(Change::Worse) => bail!("{} changed while it was read: try again", run.describe(name)),
                    None | Some(Change::None | Change::Acceptable) => {}
                }
                let year = outcome.year.map(|(_, year)| year);
                let record = SourceRecord { reading, run_date: dates.run_date, ..record(outcome, &parsed, digest) };
                (ReadSource { name: name.to_owned(), record, year }, !parsed.limits.is_empty())
            }
        };
        let note = source.record.facts.note.as_deref().unwrap_or("it is damaged");
        if source.record.facts.status.is_damaged() {
            visit.complain(&run.describe(name), note, self.job)?;
        } else if met_limit {
            visit.so_far.warnings.push(format!("{}: {note}", run.describe(name)));
        }
        visit.so_far.read.push(source);
        Ok(())
    }

    /// A source that is only brought up to date keeps the year and zone that it was given.
    fn reading(&self, stored: Option<&SourceRecord>) -> Reading {
        let mut reading = self.job.reading.clone();
        if let Some(stored) = stored {
            reading.year = reading.year.or(stored.reading.year);
            reading.zone = reading.zone.or_else(|| stored.reading.zone.clone());
        }
        reading
    }

    fn parse(
        &mut self,
        bytes: &mut dyn Read,
        context: &parse::Context<'_>,
        run: &RunPlan<'_>,
    ) -> Result<(Outcome, Parsed, Digest)> {
        let mut input = Digesting::new(bytes, run.ledger.sources.get(context.name), self.worker);
        let mut sink =
            SourceSink::new(&run.name, context.name, &mut self.writers, self.worker, &self.job.fresh_reports);
        let outcome = catch_unwind(AssertUnwindSafe(|| read_source(&mut input, context, &mut sink)));
        let parsed = sink.finish();
        let outcome = outcome.unwrap_or_else(|panic| after_panic(&*panic, &parsed));
        let digest =
            input.finish(if outcome.status == SourceStatus::Skipped { SKIPPED_BYTES_TO_HASH } else { u64::MAX });
        self.worker.check_stop()?;
        Ok((outcome, parsed, digest))
    }
}

fn read_source(input: &mut dyn Read, context: &parse::Context<'_>, sink: &mut SourceSink<'_, '_>) -> Outcome {
    let outcome = parse::read(input, context, sink);
    #[cfg(test)]
    assert_ne!(context.name, super::tests::SOURCE_THAT_PANICS, "an injected panic");
    outcome
}

/// A fault in a parser costs the rest of one source, and no more.
fn after_panic(panic: &(dyn Any + Send), parsed: &Parsed) -> Outcome {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    let cause = text.and_then(|text| text.lines().next()).unwrap_or("no cause is known");
    let records = parsed.records;
    Outcome {
        status: if parsed.rows == RowCounts::default() { SourceStatus::Failed } else { SourceStatus::Partial },
        note: Some(format!("a parser panicked after {records} records, which is a fault in logquet ({cause})")),
        ..Outcome::default()
    }
}

fn record(outcome: Outcome, parsed: &Parsed, digest: Digest) -> SourceRecord {
    let cut_short = digest.failure.is_some();
    let status = match outcome.status {
        _ if cut_short && digest.bytes == 0 => SourceStatus::Failed,
        SourceStatus::Ok if cut_short => SourceStatus::Partial,
        status => status,
    };
    let mut notes = Vec::<String>::new();
    for note in outcome
        .note
        .into_iter()
        .chain(digest.failure)
        .chain(parsed.limits.iter().map(ToString::to_string))
        .chain(parsed.notes.clone())
    {
        if !notes.iter().any(|earlier| earlier.contains(&note)) {
            notes.push(note);
        }
    }
    let facts = SourceFacts {
        status,
        note: (!notes.is_empty()).then(|| notes.join("; ")),
        bytes: digest.is_complete.then_some(digest.bytes),
        records: parsed.records,
        unrecognized: parsed.unrecognized,
        year_source: outcome.year.map(|(source, _)| source),
        fingerprint: digest.is_complete.then_some(digest.fingerprint),
        parser_version: parse::VERSION,
    };
    SourceRecord {
        facts,
        cut_short,
        rows: parsed.rows,
        job: outcome.job.map(Box::new),
        result: outcome.result,
        ..SourceRecord::default()
    }
}
