//! The failed steps of CI consoles, and the logs that end in a fatal line.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use anyhow::Result;

use super::evidence::{Evidence, FailedTest, Line, between, visible};
use super::logs::Logs;
use super::rank::severity;
use super::reason::{Reason, reasons};
use super::stage::{self, Stage};
use super::wording::{PASSES_ON, wording};
use super::{ALL_RECORDS, FailedStep, MAX_STEPS, Place};
use crate::model::{JobResult, Level, Position, Status};
use crate::parallel;
use crate::parse::{CiConsole, CiStep, CiWatcher};

/// How much of a log's end is looked at to tell whether it needs reading.
const TAIL_RECORDS: usize = 40;
/// A fatal line ends a log if at most so many lines follow it, not counting its stack.
const LINES_AFTER_FATAL: usize = 2;
/// A system gives its own reason in the last lines before its verdict.
const VERDICT_LINES: u64 = 4;
/// Neighbouring sources share row groups, so one thread reads them.
const SOURCES_PER_TASK: usize = 16;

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
    /// The lines of the steps that passed, by source and in order.
    passed: HashMap<String, Vec<RangeInclusive<u64>>>,
    /// Sources that end as if they failed, whether a system says so or not.
    pub(super) failed_logs: Vec<String>,
}

/// The marks are read again from the records, since a store of an earlier release has no steps for them.
pub(super) fn read(evidence: &Evidence<'_, '_>) -> Result<Consoles> {
    let steps = evidence.steps.iter().filter(|step| step.system.is_some());
    let with_steps: HashSet<&str> = steps.map(|step| step.source.as_str()).collect();
    let sources = evidence.logs.sources();
    let tasks = sources.chunks(SOURCES_PER_TASK).collect();
    let found = parallel::map(evidence.threads, tasks, |sources: &[&str]| {
        let mut consoles = Consoles::default();
        for source in sources {
            consoles.read(&evidence.logs, source, with_steps.contains(source))?;
        }
        Ok(consoles)
    })?;
    let mut all = Consoles::default();
    for consoles in found {
        all.result = all.result.max(consoles.result);
        all.failed_steps.extend(consoles.failed_steps);
        all.passed.extend(consoles.passed);
        all.failed_logs.extend(consoles.failed_logs);
    }
    // Some systems go on after a failed command. One with a clear error explains more than one without.
    all.failed_steps.sort_by_key(|step| !step.reasons.first().is_some_and(Reason::is_clear));
    Ok(all)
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

/// The name and the lines of the last step that did some work, or all the lines if they are no console's.
pub(super) fn last_step<'a, 'b>(lines: &'b [Line<'a>]) -> (Option<String>, &'b [Line<'a>]) {
    let steps = watch(lines).finish().map(|console| console.steps).unwrap_or_default();
    match steps.into_iter().rfind(|step| !step.is_cleanup) {
        Some(step) => (Some(step.name.clone()), output_of(&step, lines)),
        None => (None, lines),
    }
}

fn output_of<'a, 'b>(step: &CiStep, lines: &'b [Line<'a>]) -> &'b [Line<'a>] {
    between(lines, step.last_echo_line.unwrap_or(step.position.line), step.last_line.unwrap_or(u64::MAX))
}

impl Consoles {
    /// Whether the test was run by a step that passed all the same.
    pub(super) fn has_passed(&self, test: &FailedTest) -> bool {
        let Some(passed) = self.passed.get(&test.source) else { return false };
        let line = test.line.unwrap_or(u64::MAX);
        passed[..passed.partition_point(|lines| *lines.start() <= line)]
            .last()
            .is_some_and(|lines| lines.contains(&line))
    }

    fn read(&mut self, logs: &Logs<'_, '_>, source: &str, has_steps: bool) -> Result<()> {
        if !has_steps {
            if !logs.may_tell_of_failure(source)? {
                return Ok(());
            }
            let tail = logs.tail(source, TAIL_RECORDS)?;
            let lines = tail.lines();
            if !watch(&lines).has_marks() {
                self.failed_logs.extend(ends_fatally(&visible(&lines)).then(|| source.to_owned()));
                return Ok(());
            }
        }
        let log = logs.tail(source, ALL_RECORDS)?;
        let lines = log.lines();
        if let Some(console) = watch(&lines).finish() {
            self.add(source, &console, &lines);
        }
        Ok(())
    }

    fn add(&mut self, source: &str, console: &CiConsole, lines: &[Line<'_>]) {
        self.result = self.result.max(console.result);
        if console.result == Some(JobResult::Success) {
            self.passed.insert(source.to_owned(), vec![0..=u64::MAX]);
            return;
        }
        let range = |step: &CiStep| step.position.line..=step.last_line.unwrap_or(u64::MAX);
        let with_status = |status: Status| console.steps.iter().filter(move |step| step.status == status);
        let failed_starts: Vec<u64> = with_status(Status::Failed).map(|step| step.position.line).collect();
        // A step around a failed one only passes that failure on.
        let is_innermost = |step: &&CiStep| {
            let next = failed_starts.partition_point(|&start| start <= step.position.line);
            failed_starts.get(next).is_none_or(|start| Some(*start) >= step.last_line)
        };
        self.passed.insert(source.to_owned(), with_status(Status::Passed).filter(is_innermost).map(range).collect());
        for step in with_status(Status::Failed).filter(is_innermost).take(MAX_STEPS) {
            let reasons = step_reasons(source, step, console, lines);
            let message = reasons.first().and_then(|reason| reason.message.as_deref()).unwrap_or_default();
            self.failed_steps.push(FailedStep {
                name: Some(step.name.clone()).filter(|name| !name.is_empty()),
                stage: if step.is_cleanup { Some(Stage::Cleanup) } else { stage::of_command(&step.name, message) },
                places: vec![Place { source: source.to_owned(), lines: range(step) }],
                period: None,
                reasons,
            });
        }
        let has_failed = console.result.map_or_else(|| ends_fatally(&visible(lines)), JobResult::is_failure);
        if has_failed && failed_starts.is_empty() {
            self.failed_logs.push(source.to_owned());
        }
    }
}

fn step_reasons(source: &str, step: &CiStep, console: &CiConsole, lines: &[Line<'_>]) -> Vec<Reason> {
    let last = step.last_line.unwrap_or(u64::MAX);
    let own = reasons(source, output_of(step, lines));
    let Some(verdict) = console.verdict_line.filter(|&verdict| verdict > last) else { return own };
    let closing = reasons(source, between(lines, verdict.saturating_sub(VERDICT_LINES).max(last + 1), verdict));
    let has_cause = own.first().is_some_and(Reason::has_cause);
    match closing.into_iter().next() {
        Some(mut closing) if closing.is_stop() || closing.is_clear() && !has_cause => {
            closing.excerpt = super::excerpt::after_last_lines(output_of(step, lines), &closing);
            vec![closing]
        }
        _ => own,
    }
}
