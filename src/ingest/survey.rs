//! Finds out, before anything is written, which sources need reading.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::AtomicU64;

use anyhow::Result;

use super::batches::batches;
use super::change::{Change, Digesting};
use super::ledger::SourceRecord;
use super::plan::{Job, RunPlan, Visited};
use crate::error::ErrorKind;
use crate::model::SourceStatus;
use crate::source::{self, Content, Input, Member, Watch};
use crate::store::Worker;

/// What opening a file costs, in bytes that could be read instead.
const LOCAL_OPENING: u64 = 2 << 10;
const REMOTE_OPENING: u64 = 256 << 10;

/// An input that needs reading.
#[derive(Clone)]
pub(super) struct Visit<'a> {
    pub(super) input: &'a Input,
    /// What the survey found out.
    pub(super) so_far: Visited,
    pub(super) has_stored_rows: bool,
    /// Whether all that the survey saw of it was sound.
    is_whole: bool,
}

pub(super) fn weight(input: &Input) -> u64 {
    input.size + if input.is_remote() { REMOTE_OPENING } else { LOCAL_OPENING }
}

/// An input, with the stored sources that came from it.
struct Candidate<'a, 'p> {
    run: usize,
    input: &'a Input,
    stored: Vec<(&'p String, &'p SourceRecord)>,
    /// Whether its run may have got another date.
    run_has_news: bool,
}

impl Candidate<'_, '_> {
    /// The stored sources that its signature vouches for.
    fn vouched(&self) -> impl Iterator<Item = &(&String, &SourceRecord)> {
        self.stored.iter().filter(|(_, record)| record.signature.is_some() && record.signature == self.input.signature)
    }

    fn is_settled(&self, job: &Job<'_>) -> bool {
        let is_doubtful = |record: &SourceRecord| {
            record.is_outdated(&job.reading, None) || self.run_has_news && record.depends_on_run_date()
        };
        let awaits_retry =
            |record: &SourceRecord| record.facts.status == SourceStatus::Failed && record.signature.is_none();
        !self.stored.iter().any(|(_, record)| awaits_retry(record))
            && self.vouched().next().is_some()
            && !self.vouched().any(|(_, record)| is_doubtful(record))
    }
}

/// The inputs that have nothing new, and those that need reading.
pub(super) fn survey<'a>(runs: &[RunPlan<'a>], job: &Job<'_>) -> Result<(Vec<Visited>, Vec<Visit<'a>>)> {
    let candidates: Vec<_> = runs.iter().enumerate().flat_map(|(index, run)| candidates(index, run, job)).collect();
    let pool = job.pool_for(candidates.iter().map(|candidate| candidate.input));
    let surveyed = pool.run(&batches(&candidates, |candidate| weight(candidate.input)), |_, batch, worker| {
        batch
            .iter()
            .map(|candidate| survey_input(candidate, &runs[candidate.run], job, worker))
            .collect::<Result<Vec<_>>>()
    })?;
    let (to_read, settled): (Vec<_>, Vec<_>) = surveyed.into_iter().flatten().partition(|(_, has_news)| *has_news);
    Ok((
        settled.into_iter().map(|(visit, _)| visit.so_far).collect(),
        to_read.into_iter().map(|(visit, _)| visit).collect(),
    ))
}

fn candidates<'a, 'p>(index: usize, run: &'p RunPlan<'a>, job: &Job<'_>) -> Vec<Candidate<'a, 'p>> {
    let mut by_input = HashMap::<&str, Vec<_>>::new();
    for (name, record) in &run.ledger.sources {
        by_input.entry(&record.input).or_default().push((name, record));
    }
    let candidate = |input: &'a Input| {
        let stored = by_input.remove(input.name.as_str()).unwrap_or_default();
        Candidate { run: index, input, stored, run_has_news: false }
    };
    let mut candidates: Vec<_> = run.inputs.iter().map(candidate).collect();
    let run_has_news = candidates.iter().any(|candidate| !candidate.is_settled(job));
    candidates.iter_mut().for_each(|candidate| candidate.run_has_news = run_has_news);
    candidates
}

/// Also tells whether the input needs reading.
fn survey_input<'a>(
    candidate: &Candidate<'a, '_>,
    run: &RunPlan<'_>,
    job: &Job<'_>,
    worker: &Worker<'_>,
) -> Result<(Visit<'a>, bool)> {
    let input = candidate.input;
    let so_far = Visited {
        run: candidate.run,
        input: input.name.clone(),
        signature: input.signature.clone(),
        ..Visited::default()
    };
    let has_stored_rows = candidate.stored.iter().any(|(_, record)| record.has_rows());
    let mut visit = Visit { input, so_far, has_stored_rows, is_whole: true };
    if !job.options.replace && candidate.is_settled(job) {
        visit.so_far.unchanged = candidate.vouched().map(|&(name, _)| name.clone()).collect();
        return Ok((visit, false));
    }
    // What an earlier visit could not read, the next one reports again if it still cannot.
    let mut troubles: BTreeSet<&str> = candidate
        .stored
        .iter()
        .filter(|(_, record)| record.facts.status.is_damaged() && !record.has_rows())
        .map(|(name, _)| name.as_str())
        .chain(unreadable_folders(run, &input.name))
        .collect();
    let is_unknown = run.ledger.sources.is_empty() || input.is_remote() && candidate.stored.is_empty();
    let mut has_news = job.options.replace || is_unknown;
    if !has_news {
        let unshown = AtomicU64::new(0);
        let visited = input.visit(Watch { read_bytes: &unshown, ..job.watch() }, &mut |member| {
            troubles.remove(member.name);
            has_news |= !visit.keep_if_unchanged(member, run, job, worker)?;
            Ok(())
        })?;
        if visited.outage.is_some() {
            troubles.clear();
        }
        // The reading that follows has a download of its own.
        let outage = if has_news && visit.is_whole { None } else { visited.outage };
        visit.conclude(source::Visited { outage, ..visited }, run, job)?;
    }
    visit.so_far.cured = troubles.into_iter().map(str::to_owned).collect();
    Ok((visit, has_news))
}

/// The folders above a file that are stored as sources, because they could not be listed.
fn unreadable_folders<'p>(run: &'p RunPlan<'_>, file: &str) -> impl Iterator<Item = &'p str> {
    let stored = file.match_indices('/').filter_map(|(end, _)| run.ledger.sources.get_key_value(&file[..end]));
    stored.filter(|(_, record)| record.facts.status == SourceStatus::Failed).map(|(name, _)| name.as_str())
}

impl Visit<'_> {
    /// Whether what is stored of a source stays. Content that would overwrite other content is refused.
    fn keep_if_unchanged(
        &mut self,
        member: Member<'_>,
        run: &RunPlan<'_>,
        job: &Job<'_>,
        worker: &Worker<'_>,
    ) -> Result<bool> {
        let Some(stored) = run.ledger.sources.get(member.name) else { return Ok(false) };
        let is_outdated = stored.is_outdated(&job.reading, member.run_date);
        let is_vouched = stored.signature.is_some() && stored.signature == self.input.signature;
        let trouble = match member.content {
            Content::Bytes(_) if is_vouched && !is_outdated => None,
            Content::Bytes(bytes) if stored.facts.fingerprint.is_some() || stored.has_rows() => {
                let digest = Digesting::new(bytes, Some(stored), worker).finish(u64::MAX);
                worker.check_stop()?;
                match digest.change_from(stored, member.is_job_metadata) {
                    Change::None if !is_outdated && stored.facts.status.is_damaged() => stored.facts.note.clone(),
                    Change::None if !is_outdated => None,
                    Change::None | Change::Acceptable => return Ok(false),
                    Change::Worse => digest.failure.map(|failure| stored_rows_stay(&failure)),
                    Change::Different => return Err(run.refusal(member.name)),
                }
            }
            Content::Note { status, note }
                if (status, Some(&note)) == (stored.facts.status, stored.facts.note.as_ref()) =>
            {
                status.is_damaged().then_some(note)
            }
            Content::Bytes(_) | Content::Note { .. } => return Ok(false),
        };
        if let Some(trouble) = trouble {
            self.complain(&run.describe(member.name), &trouble, job)?;
        }
        self.so_far.unchanged.insert(member.name.to_owned());
        Ok(true)
    }

    /// Warns of a source that cannot be read whole, which under `--strict` is an error.
    pub(super) fn complain(&mut self, source: &str, cause: &str, job: &Job<'_>) -> Result<()> {
        if job.options.strict {
            return Err(ErrorKind::DamagedInput
                .error(format!("{source} cannot be read whole: {cause}. Nothing was stored, as --strict asks")));
        }
        self.so_far.warnings.push(format!("{source}: {cause}"));
        self.is_whole = false;
        Ok(())
    }

    pub(super) fn conclude(&mut self, visited: source::Visited, run: &RunPlan<'_>, job: &Job<'_>) -> Result<()> {
        if let Some(cause) = visited.outage {
            if self.is_whole {
                self.complain(&run.describe(&self.input.name), &cause, job)?;
            }
            self.so_far.outage = Some(cause);
        }
        self.so_far.excluded = visited.excluded;
        if visited.excluded > 0 || !self.is_whole {
            self.so_far.signature = None;
        }
        Ok(())
    }
}

pub(super) fn stored_rows_stay(cause: &str) -> String {
    format!("{cause}; the rows that were stored before stay")
}
