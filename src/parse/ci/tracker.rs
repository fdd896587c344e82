//! One system's marks into steps and a result.

use super::{CiSystem, Mark};
use crate::model::limits::MAX_STEPS;
use crate::model::{Interval, IntervalKind, JobResult, Level, Limit, Micros, Position, Sink, Status, to_seconds};

/// A name is looked for among so many steps, which keeps a console of any length linear.
const STEPS_SEARCHED: usize = 1_000;
const MAX_TEXT_BYTES: usize = 1_000;

#[derive(Debug)]
pub(crate) struct CiConsole {
    pub(crate) system: &'static str,
    pub(crate) result: Option<JobResult>,
    /// The line that gave the result.
    pub(crate) verdict_line: Option<u64>,
    /// In the order in which they began.
    pub(crate) steps: Vec<CiStep>,
    /// Whether there were more steps than are kept.
    met_limit: bool,
}

#[derive(Debug, Default)]
pub(crate) struct CiStep {
    pub(crate) name: String,
    pub(crate) position: Position,
    /// `None` if it goes on to the end of the log.
    pub(crate) last_line: Option<u64>,
    /// Where its script ends and its output begins, if the system prints the script first.
    pub(crate) last_echo_line: Option<u64>,
    pub(crate) status: Status,
    pub(crate) is_cleanup: bool,
    start_ts: Option<Micros>,
    end_ts: Option<Micros>,
    /// The line that says that it failed.
    message: Option<String>,
}

impl CiConsole {
    /// Gives its steps to the sink, and returns its result.
    pub(in crate::parse) fn report(self, sink: &mut dyn Sink) -> Option<JobResult> {
        if self.met_limit {
            sink.limit(Limit::Steps);
        }
        self.steps.into_iter().for_each(|step| sink.interval(step.into_interval(self.system)));
        self.result
    }
}

impl CiStep {
    fn into_interval(self, system: &str) -> Interval {
        let phase = self.is_cleanup.then_some(("phase", "post"));
        Interval {
            position: self.position,
            kind: IntervalKind::Step,
            name: Some(self.name).filter(|name| !name.is_empty()),
            start_ts: self.start_ts,
            end_ts: self.end_ts,
            duration_s: self.start_ts.zip(self.end_ts).map(|(start, end)| to_seconds(end - start)),
            level: (self.status == Status::Failed).then_some(Level::Error),
            message: self.message,
            attrs: [("status", self.status.as_str()), ("system", system)].into_iter().chain(phase).collect(),
            ..Interval::default()
        }
    }
}

#[derive(Default)]
pub(super) struct Tracker {
    steps: Vec<CiStep>,
    /// Places in `steps`, the innermost last.
    open: Vec<usize>,
    result: Option<JobResult>,
    /// The line that gave the result.
    last_word: String,
    verdict_line: Option<u64>,
    /// The first line that only this system can have written.
    first_line: Option<u64>,
    /// The latest step that may have failed without a word.
    silent_step: Option<usize>,
    /// It has the words that end a job, and nothing before them.
    has_finished_unseen: bool,
    met_limit: bool,
}

impl Tracker {
    pub(super) fn has_marks(&self) -> bool {
        self.first_line.is_some() || self.has_finished_unseen
    }

    pub(super) fn first_line(&self) -> Option<u64> {
        self.first_line
    }

    pub(super) fn has_verdict(&self) -> bool {
        self.result.is_some()
    }

    #[cold]
    pub(super) fn take(&mut self, mark: Mark<'_>, text: &str, position: Position, ts: Option<Micros>) {
        if !matches!(mark, Mark::MayBegin(_) | Mark::EchoEnds | Mark::Finished) {
            self.first_line.get_or_insert(position.line);
        }
        match mark {
            Mark::Begins(name) | Mark::MayBegin(name) => {
                self.close(0, position.line.saturating_sub(1), ts);
                self.begin(name, position, ts);
            }
            Mark::Opens(name, stated) => self.begin(name, position, stated.or(ts)),
            Mark::Closes(name, stated) => {
                let is_meant = |&at: &usize| name.is_none_or(|name| self.steps[at].name == name);
                if let Some(inside) = self.open.iter().rev().take(STEPS_SEARCHED).position(is_meant) {
                    let depth = self.open.len() - inside;
                    // Steps inside it that have no end of their own were cut short.
                    self.open.truncate(depth);
                    self.close(depth - 1, position.line, stated.or(ts));
                }
            }
            Mark::Ends(name, status) => self.end(name, status, text, position, ts),
            Mark::Fails => {
                if self.open.is_empty() {
                    self.begin_unseen("", position);
                }
                if let Some(step) = self.innermost() {
                    step.status = Status::Failed;
                    step.message = Some(brief(text));
                }
            }
            Mark::EchoEnds => {
                if let Some(step) = self.innermost() {
                    step.last_echo_line.get_or_insert(position.line);
                }
            }
            Mark::MayFailSilently => self.silent_step = self.open.last().copied(),
            Mark::Lasted(start, end) => {
                if let Some(step) = self.innermost() {
                    // What follows the first end is the system's own work between two steps.
                    step.start_ts = step.end_ts.and(step.start_ts).or(Some(start));
                    step.end_ts.get_or_insert(end);
                }
            }
            Mark::Verdict(result) => self.conclude(result, text, position, ts),
            Mark::Finished if self.first_line.is_none() => self.has_finished_unseen = true,
            Mark::Finished => {
                let any_failed = self.steps.iter().any(|step| step.status == Status::Failed);
                self.conclude(if any_failed { JobResult::Failure } else { JobResult::Success }, text, position, ts);
            }
        }
    }

    fn innermost(&mut self) -> Option<&mut CiStep> {
        self.open.last().map(|&at| &mut self.steps[at])
    }

    fn begin(&mut self, name: &str, position: Position, start_ts: Option<Micros>) {
        if self.steps.len() == MAX_STEPS {
            self.met_limit = true;
            return;
        }
        self.open.push(self.steps.len());
        self.steps.push(CiStep { name: brief(name.trim()), position, start_ts, ..CiStep::default() });
    }

    /// A step whose first line is missing from the log. It began after the one before.
    fn begin_unseen(&mut self, name: &str, position: Position) {
        let line = self.steps.last().map_or(Some(1), |before| before.last_line.map(|line| line + 1));
        let from_the_start = line == Some(1);
        self.begin(name, if from_the_start { Position { line: 1, byte_offset: 0 } } else { position }, None);
    }

    /// Closes the open steps from this depth on. Those that nothing has failed have passed.
    fn close(&mut self, depth: usize, last_line: u64, ts: Option<Micros>) {
        for at in self.open.drain(depth..) {
            let step = &mut self.steps[at];
            step.last_line = Some(last_line.max(step.position.line));
            step.end_ts = step.end_ts.or(ts);
            if step.status == Status::Incomplete {
                step.status = Status::Passed;
            }
        }
    }

    fn end(&mut self, name: Option<&str>, status: Status, text: &str, position: Position, ts: Option<Micros>) {
        let name = name.map(|name| brief(name.trim()));
        let is_meant = |step: &CiStep| name.as_ref().is_none_or(|name| *name == step.name);
        let named = self.steps.iter().rev().take(STEPS_SEARCHED).position(is_meant);
        let named = named.map(|from_the_end| self.steps.len() - 1 - from_the_end);
        if named.is_none() && self.open.is_empty() {
            self.begin_unseen(name.as_deref().unwrap_or_default(), position);
        }
        let Some(at) = named.or(self.open.last().copied()) else { return };
        let depth = self.open.iter().rposition(|&open| open <= at).map_or(0, |outer| outer + 1);
        // What looked like further commands since it began was its own output.
        if depth == 0
            && self.steps[at + 1..].iter().all(|later| later.status != Status::Failed)
            && !self.open.is_empty()
        {
            let end_ts = self.steps.drain(at + 1..).next_back().and_then(|last| last.end_ts);
            self.steps[at].end_ts = end_ts.or(self.steps[at].end_ts);
            self.open = vec![at];
        }
        self.steps[at].status = status;
        self.steps[at].message = (status == Status::Failed).then(|| brief(text));
        if self.open == [at] {
            self.close(0, position.line, ts);
        }
    }

    fn conclude(&mut self, result: JobResult, text: &str, position: Position, ts: Option<Micros>) {
        if self.result.is_none() {
            self.result = Some(result);
            self.last_word = brief(text);
            self.verdict_line = Some(position.line);
            self.close(0, position.line, ts);
        }
    }

    pub(super) fn finish(mut self, system: &CiSystem) -> CiConsole {
        for step in &mut self.steps {
            step.is_cleanup = (system.is_cleanup)(&step.name);
        }
        if self.steps.iter().all(|step| step.status != Status::Failed) {
            match self.result {
                Some(JobResult::Failure | JobResult::Error) => self.blame_last_step(Status::Failed),
                Some(JobResult::Aborted) => self.blame_last_step(Status::Incomplete),
                Some(JobResult::Success) => self.doubt_silent_step(),
                None => {}
            }
        } else {
            // The log may be cut off before the verdict.
            self.result.get_or_insert(JobResult::Failure);
        }
        CiConsole {
            system: system.name,
            result: self.result,
            verdict_line: self.verdict_line,
            steps: self.steps,
            met_limit: self.met_limit,
        }
    }

    /// A step that another followed has passed. Of the last, only its own output tells.
    fn doubt_silent_step(&mut self) {
        if let Some(at) = self.silent_step.filter(|&at| self.steps[at + 1..].iter().all(|step| step.is_cleanup)) {
            self.steps[at].status = Status::Incomplete;
            self.result = None;
        }
    }

    /// Where the system names no step, the job ended in the last that did its work, and in those cut short with it.
    fn blame_last_step(&mut self, status: Status) {
        let works = |step: &&mut CiStep| !step.is_cleanup && step.status != Status::Skipped;
        let mut working: Vec<&mut CiStep> = self.steps.iter_mut().filter(works).collect();
        let last_end = working.iter().filter_map(|step| step.last_line).max();
        for step in working.iter_mut().filter(|step| step.last_line.is_none() || step.last_line == last_end) {
            step.status = status;
            step.last_line = last_end;
            step.message = Some(self.last_word.clone());
        }
    }
}

fn brief(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned()
}
