//! The failed steps of CI consoles, and the logs that end in a fatal line.

use anyhow::Result;

use super::evidence::{Evidence, Line, between, visible};
use super::rank::severity;
use super::reason::{Reason, reasons};
use super::stage::{self, Stage};
use super::wording::{PASSES_ON, wording};
use super::{ALL_RECORDS, FailedStep};
use crate::model::{JobResult, Level, Position, Status};
use crate::parse::{CiConsole, CiStep, CiWatcher};

/// How much of a log's end is looked at to tell whether it needs reading.
const TAIL_RECORDS: usize = 40;
/// A fatal line ends a log if at most so many lines follow it, not counting its stack.
const LINES_AFTER_FATAL: usize = 2;
/// A system gives its own reason in the last lines before its verdict.
const VERDICT_LINES: u64 = 4;

wording! {
    /// How shells, build tools and runtimes say that they give up.
    GIVES_UP = r"
        ^\S*make(\[\d+\])?:_\*\*\*_ | ^ninja:_build_stopped | ^(\[\w+\]_)?build_fail(ed|ure)\b | ^npm_(err!|error)_
        | ^\[error\]_\[help_\d\] | (?-i:^(error|fatal|panic|FATAL)(\[\w+\])?:_) | ^error_command_failed
        | ^exit_(status|code)_[1-9] | exit(ed)?_with_(exit_)?(code_|status_)?[1-9]\d*\W*$
        | (?-i:^[\w.]*[a-z](Error|Exception)(:_|$)) | ^exception_in_thread_.main | ^thread_'main'_.*panicked
        | ^segmentation_fault | ^\S+:_line_\d+:_ | ^rake_aborted";
    STACK = r"^(at_|note:_|goroutine_|\S+\(.*\)$|\S+\.go:\d+|\.\.\._\d+_more|node\.js_v)";
}

/// What the consoles of a run say.
#[derive(Default)]
pub(super) struct Consoles {
    pub(super) result: Option<JobResult>,
    pub(super) failed_steps: Vec<FailedStep>,
    /// The lines of steps that passed, by source.
    pub(super) passed: Vec<(String, std::ops::RangeInclusive<u64>)>,
    /// Sources that end as if they failed, whether a system says so or not.
    pub(super) failed_logs: Vec<String>,
}

/// The marks are read again from the records, since a store of an earlier release has no steps for them.
pub(super) fn read(evidence: &Evidence<'_>) -> Result<Consoles> {
    let mut consoles = Consoles::default();
    for source in evidence.logs.sources() {
        let has_steps = evidence.steps.iter().any(|step| step.system.is_some() && step.source == source);
        if !has_steps {
            if !evidence.logs.may_tell_of_failure(source)? {
                continue;
            }
            let tail = evidence.logs.tail(source, TAIL_RECORDS)?;
            let lines = tail.lines();
            if !watch(&lines).has_marks() {
                if ends_fatally(&visible(&lines)) {
                    consoles.failed_logs.push(source.to_owned());
                }
                continue;
            }
        }
        let log = evidence.logs.tail(source, ALL_RECORDS)?;
        let lines = log.lines();
        if let Some(console) = watch(&lines).finish() {
            consoles.add(source, &console, &lines);
        }
    }
    Ok(consoles)
}

fn watch(lines: &[Line<'_>]) -> CiWatcher {
    let mut watcher = CiWatcher::default();
    for line in lines {
        watcher.observe(line.text, Position { line: line.number, byte_offset: 0 }, line.ts);
    }
    watcher
}

fn ends_fatally(lines: &[Line<'_>]) -> bool {
    let is_stack = |line: &&Line<'_>| line.level != Some(Level::Fatal) && STACK.is_in(line.text);
    let last_lines = lines.iter().rev().filter(|line| !is_stack(line)).take(1 + LINES_AFTER_FATAL);
    let mut is_last = true;
    for line in last_lines {
        let is_fatal = line.level == Some(Level::Fatal) || GIVES_UP.is_in(line.text);
        // A program that went on about its business has survived.
        let went_on = line.level.is_some_and(|level| level < Level::Error);
        if is_fatal && (is_last || PASSES_ON.is_in(line.text) || line.level == Some(Level::Fatal)) {
            return true;
        } else if went_on && !line.text.starts_with("[INFO] ") {
            return false;
        }
        is_last &= severity(line, false).is_clear;
    }
    false
}

impl Consoles {
    fn add(&mut self, source: &str, console: &CiConsole, lines: &[Line<'_>]) {
        self.result = self.result.max(console.result);
        let range = |step: &CiStep| step.position.line..=step.last_line.unwrap_or(u64::MAX);
        let failed = || console.steps.iter().filter(|step| step.status == Status::Failed);
        if console.result == Some(JobResult::Success) {
            return self.passed.push((source.to_owned(), 0..=u64::MAX));
        }
        let passed = console.steps.iter().filter(|step| step.status == Status::Passed);
        let failed_starts: Vec<u64> = failed().map(|step| step.position.line).collect();
        let holds_failure = |step: &CiStep| {
            let next = failed_starts.partition_point(|&start| start <= step.position.line);
            failed_starts.get(next).is_some_and(|start| Some(*start) < step.last_line)
        };
        self.passed.extend(passed.filter(|step| !holds_failure(step)).map(|step| (source.to_owned(), range(step))));
        for step in failed().filter(|step| !holds_failure(step)).take(super::MAX_ROWS) {
            let reasons = step_reasons(source, step, console, lines);
            let message = reasons.first().and_then(|reason| reason.message.as_deref()).unwrap_or_default();
            let stage = if step.is_cleanup { Some(Stage::Cleanup) } else { stage::of_command(&step.name, message) };
            let name = Some(step.name.clone()).filter(|name| !name.is_empty());
            self.failed_steps.push(FailedStep {
                name,
                stage,
                places: vec![(source.to_owned(), range(step))],
                reasons,
                ..FailedStep::default()
            });
        }
        // Some systems go on after a failed command. One that gives a clear error explains more than one that does not.
        self.failed_steps.sort_by_key(|step| !step.reasons.first().is_some_and(Reason::is_clear));
        let is_unexplained = failed_starts.is_empty() && console.system != "prow";
        if is_unexplained && (console.result.is_some_and(JobResult::is_failure) || ends_fatally(&visible(lines))) {
            self.failed_logs.push(source.to_owned());
        }
    }
}

fn step_reasons(source: &str, step: &CiStep, console: &CiConsole, lines: &[Line<'_>]) -> Vec<Reason> {
    let first = step.last_echo_line.unwrap_or(step.position.line);
    let last = step.last_line.unwrap_or(u64::MAX);
    let own = reasons(source, between(lines, first, last));
    let Some(verdict) = console.verdict_line.filter(|&verdict| verdict > last) else { return own };
    let closing = reasons(source, between(lines, verdict.saturating_sub(VERDICT_LINES).max(last + 1), verdict));
    let has_cause = own.first().is_some_and(|reason| reason.rank.is_some());
    match closing.into_iter().next() {
        Some(mut closing) if closing.is_stop() || closing.is_clear() && !has_cause => {
            closing.excerpt = super::excerpt::after_last_lines(between(lines, first, last), &closing);
            vec![closing]
        }
        _ => own,
    }
}
