//! Follows a failed job of ci-operator down to the output of each failed step. That may stand in four places:
//!
//! ```text
//! artifacts/e2e/install/build-log.txt                     the step's own log
//! INFO[..] Logs for container test in pod e2e-install:    a copy in the job's console, up to
//! INFO[..] Step e2e-install failed after 41m.
//! ERRO[..] Some steps failed:                             the closing error, which quotes its last lines
//!   * could not run steps: step e2e failed: .. pod "e2e-install" failed: ..
//! junit_operator.xml                                      its last lines again
//! ```

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::evidence::{Evidence, Line, Step, lines_of, visible};
use super::reason::{RANKED_LINES, Reason, reasons};
use super::stage::{self, Stage};
use super::wording::{STOPPED, wording};
use super::{ALL_RECORDS, FailedStep, MAX_STEPS, Place, step_of};
use crate::model::{Level, Status};

pub(super) const CONSOLE: &str = "build-log.txt";
const CLOSING_ERROR: &str = "could not run steps: ";

wording! {
    /// Where the closing error begins to speak of a step or of a pod, and names it.
    CLAUSE = r#"(?-i: \bstep_(\S+)_failed:_ | "([^"]+)"_(?:(pre|test|post)_steps_failed:_\[?"[^"]+"_)?pod_"([^"]+)"_failed(?::_|\b) )"#;
    PHASE_FAILED = r#"^\[?"[^"]+"_\w+_steps_failed\W*$"#;
    /// What ci-operator puts around the output of a container.
    FRAME = r"(?-i: ^---$ | ^Link_to_(step|job)_on_ | ^Container_\S+_exited_with_code | ^Reporting_job_state
        | ContainerFailed_one_or_more_containers_exited$ | ^Logs_for_container_ )";
}

/// What the closing error says of one step.
struct Clause<'a> {
    name: &'a str,
    /// The multi-stage test that the step is part of.
    test: Option<&'a str>,
    phase: Option<&'a str>,
    lines: Vec<Line<'a>>,
}

/// What the search has at hand.
struct Job<'a, 'p> {
    evidence: &'a Evidence<'a, 'p>,
    console: &'a str,
    lines: &'a [Line<'a>],
    clauses: Vec<Clause<'a>>,
    /// The name of the multi-stage test, where the closing error does not give it.
    test: &'a str,
}

pub(super) fn failed_steps(evidence: &Evidence<'_, '_>) -> Result<Vec<FailedStep>> {
    let steps: Vec<&Step> = evidence.steps.iter().filter(|step| step.system.is_none()).collect();
    let console = console_of(evidence, &steps)?.map(|source| evidence.logs.tail(source, ALL_RECORDS));
    let console = console.transpose()?.unwrap_or_default();
    let lines = console.lines();
    let job = Job {
        evidence,
        console: &console.source,
        lines: &lines,
        clauses: closing_clauses(&lines),
        test: common_prefix(&steps),
    };

    let mut failed = lasting_failures(&steps);
    // JUnit only describes a step of the graph, and the description adds nothing once any step has a name.
    if !job.clauses.is_empty() || failed.iter().any(|step| !is_description(&step.name)) {
        failed.retain(|step| !is_description(&step.name));
    }
    let names = job.clauses.iter().map(|clause| clause.name).chain(failed.iter().map(|step| step.name.as_str()));
    let mut seen = BTreeSet::new();
    let names = names.filter(|name| seen.insert(*name)).take(MAX_STEPS);
    let explain = |name| job.explain(name, failed.iter().copied().find(|step| step.name == name));
    let mut found = names.map(explain).collect::<Result<Vec<_>>>()?;

    // Observers, and steps that run beside others, are interrupted once another has failed.
    let is_stopped = |step: &FailedStep| step.reasons.first().is_some_and(Reason::is_stop);
    let is_interrupted = |step: &FailedStep| is_stopped(step) && step.stage == Some(Stage::Infrastructure);
    if found.iter().any(|step| !is_interrupted(step) && !step.is_cleanup()) {
        found.retain(|step| !is_interrupted(step));
    }
    if let Some(stopped) = job.stopped_step(&steps).filter(|_| !found.iter().any(is_stopped)) {
        found.retain(|step| step.name != stopped.name);
        found.push(stopped);
    }
    Ok(found)
}

fn is_description(name: &str) -> bool {
    name.contains(' ')
}

/// The source that holds the job's own output.
fn console_of<'a>(evidence: &'a Evidence<'_, '_>, steps: &[&'a Step]) -> Result<Option<&'a str>> {
    let sources = evidence.logs.sources();
    let is_console = |source: &&str| sources.binary_search(source).is_ok() && !source.ends_with("ci-operator.log");
    let found = [CONSOLE].into_iter().chain(steps.iter().map(|step| step.source.as_str())).find(is_console);
    Ok(match sources[..] {
        [only] if found.is_none() && evidence.logs.may_tell_of_failure(only)? => Some(only),
        _ => found,
    })
}

impl Job<'_, '_> {
    fn explain(&self, name: &str, step: Option<&Step>) -> Result<FailedStep> {
        let clause = self.clauses.iter().find(|clause| clause.name == name);
        let logs = &self.evidence.logs;
        let mut accounts = Vec::new();
        if let Some(own_log) = logs.sources().into_iter().find(|source| is_log_of(name, source)) {
            accounts.push(reasons(own_log, &logs.tail(own_log, RANKED_LINES)?.lines()));
        }
        let failed_first = self.clauses.first().is_some_and(|first| first.name == name);
        let mut places = Vec::new();
        for lines in [copy_in_console(name, self.lines, failed_first), clause.map_or(&[], |clause| &clause.lines)] {
            accounts.push(reasons(self.console, &without_frame(lines)));
            if let (Some(first), Some(last)) = (lines.first(), lines.last()) {
                places.push(Place { source: self.console.to_owned(), lines: first.number..=last.number });
            }
        }
        let mut found = best_account(accounts);
        if let Some(step) = step.filter(|_| !found.first().is_some_and(Reason::has_cause)) {
            let lines = lines_of(step.message.as_deref().unwrap_or_default(), step.line, step.end_ts);
            found = best_account(vec![found, reasons(&step.source, &without_frame(&lines))]);
        }
        let phase = step.and_then(|step| step.phase.as_deref()).or(clause.and_then(|clause| clause.phase));
        let is_pod = clause.map_or(!is_description(name), |clause| clause.test.is_some());
        let own_name = own_name(name, clause.and_then(|clause| clause.test).unwrap_or(self.test));
        let message = found.first().and_then(|reason| reason.message.as_deref()).unwrap_or_default();
        Ok(FailedStep {
            name: Some(name.to_owned()),
            stage: stage::of_ci_operator_step(own_name, is_pod, phase, message),
            period: step.and_then(|step| Some(step.start_ts?..=step.end_ts?)),
            places,
            reasons: found,
        })
    }

    /// A step that was running when the whole job was stopped has no end. The lines after its start tell why.
    fn stopped_step(&self, steps: &[&Step]) -> Option<FailedStep> {
        let start =
            self.lines.iter().rposition(|line| line.is_ci_operators && line.text.starts_with("Running step "))?;
        let name = self.lines[start].text.strip_prefix("Running step ")?.strip_suffix('.')?;
        let (after_start, end) = (&self.lines[start..], format!("Step {name} "));
        let before_end =
            after_start.split(|line| line.text.starts_with(&end) || line.text.starts_with("Logs for ")).next()?;
        let last_lines = visible(&before_end[before_end.len().saturating_sub(RANKED_LINES)..]);
        last_lines.iter().find(|line| STOPPED.is_in(line.text))?;
        let stop = reasons(self.console, before_end).into_iter().find(Reason::is_stop)?;
        let phase = steps.iter().find(|step| step.name == name).and_then(|step| step.phase.as_deref());
        let stage = stage::of_ci_operator_step(own_name(name, self.test), true, phase, stop.message.as_deref()?);
        Some(FailedStep { name: Some(name.to_owned()), stage, reasons: vec![stop], ..FailedStep::default() })
    }
}

fn own_name<'a>(step: &'a str, test: &str) -> &'a str {
    step.strip_prefix(test).and_then(|rest| rest.strip_prefix('-')).unwrap_or(step)
}

/// The failed steps, less those that passed when they were tried again.
fn lasting_failures<'a>(steps: &[&'a Step]) -> Vec<&'a Step> {
    let mut last_pass = HashMap::new();
    for step in steps.iter().filter(|step| step.status == Status::Passed) {
        let latest = last_pass.entry(step.name.as_str()).or_insert(step.start_ts);
        *latest = step.start_ts.max(*latest);
    }
    let is_mended = |step: &Step| {
        step.start_ts.is_some() && last_pass.get(step.name.as_str()).is_some_and(|pass| *pass > step.start_ts)
    };
    let mut failed: Vec<&Step> =
        steps.iter().copied().filter(|step| step.status == Status::Failed && !is_mended(step)).collect();
    failed.sort_by_key(|step| (step.start_ts.is_none(), step.start_ts));
    failed
}

/// The name of the multi-stage test, with which the names of its steps begin.
fn common_prefix<'a>(steps: &[&'a Step]) -> &'a str {
    let names: BTreeSet<&str> = steps
        .iter()
        .filter(|step| step.phase.is_some() || step.name.contains('-'))
        .map(|step| step.name.as_str())
        .filter(|name| !name.contains([' ', ':']))
        .collect();
    let Some(middle) = names.iter().nth(names.len() / 2).filter(|_| names.len() > 1) else { return "" };
    let is_common = |prefix: &&str| names.iter().filter(|name| name.starts_with(*prefix)).count() * 4 > names.len() * 3;
    middle.rmatch_indices('-').map(|(at, _)| &middle[..at]).find(is_common).unwrap_or_default()
}

fn is_log_of(step: &str, source: &str) -> bool {
    source.ends_with(CONSOLE) && source.matches('/').count() == 3 && step_of(source).as_deref() == Some(step)
}

/// The output of a step as the console has it. Where the console's start is cut off, so may that be.
fn copy_in_console<'a, 'b>(name: &str, lines: &'b [Line<'a>], failed_first: bool) -> &'b [Line<'a>] {
    let (step_end, pod_end) = (format!("Step {name} failed after "), format!(" in pod {name} failed, "));
    let build_start = format!("Build {name}");
    let is_end = |line: &Line<'_>| {
        line.text.starts_with(&step_end) || line.text.starts_with("Container ") && line.text.contains(&pod_end)
    };
    let is_start = |line: &Line<'_>| {
        line.text.starts_with("Logs for container ")
            && line.text.strip_suffix(':').is_some_and(|text| text.ends_with(name))
            || line.text.starts_with(&build_start) && line.text.ends_with("printing logs:")
    };
    let is_own_word = |line: &Line<'_>| {
        ["Running step ", "Step ", "Ran for ", "Some steps failed"].iter().any(|start| line.text.starts_with(start))
            && line.level.is_some()
    };
    match (lines.iter().rposition(is_start), lines.iter().rposition(is_end)) {
        (Some(start), Some(end)) if start < end => &lines[start + 1..end],
        (Some(start), _) => lines[start + 1..].split(is_own_word).next().unwrap_or_default(),
        (None, Some(end)) => lines[..end].rsplit(is_own_word).next().unwrap_or_default(),
        (None, None) if failed_first => lines.split(|line| line.is_ci_operators).next().unwrap_or_default(),
        (None, None) => &[],
    }
}

fn closing_clauses<'a>(lines: &[Line<'a>]) -> Vec<Clause<'a>> {
    let start = lines.iter().position(|line| {
        let text = line.text.trim_start_matches([' ', '*']);
        text.strip_prefix("error: ").unwrap_or(text).starts_with(CLOSING_ERROR)
    });
    let mut clauses = Vec::<Clause<'a>>::new();
    let mut phase = None;
    for line in &lines[start.unwrap_or(lines.len())..] {
        let mut rest = 0;
        let heads = line.text.contains(" failed: ").then(|| CLAUSE.regex().captures_iter(line.text.as_bytes()));
        for head in heads.into_iter().flatten() {
            let text = |group: usize| head.get(group).and_then(|found| line.text.get(found.range()));
            let whole = head.get_match();
            if let Some(open) = clauses.last_mut() {
                open.lines
                    .push(Line { text: line.text[rest..whole.start()].trim_end_matches([',', ' ', '[']), ..*line });
            }
            // A test that only lists its failed pods is no step of its own.
            if clauses.last().is_some_and(|open| open.test.is_none() && Some(open.name) == text(2)) {
                clauses.pop();
            }
            phase = text(3).or(phase);
            let name = text(4).or(text(1)).unwrap_or_default();
            clauses.push(Clause { name, test: text(2), phase: text(2).and(phase), lines: Vec::new() });
            rest = whole.end();
        }
        if let Some(open) = clauses.last_mut() {
            let level = if rest > 0 { Some(Level::Error) } else { line.level };
            open.lines.push(Line { text: &line.text[rest..], level, ..*line });
        }
    }
    // Nor is one that only says which of its phases failed.
    clauses.retain(|clause| !clause.lines.first().is_some_and(|line| PHASE_FAILED.is_in(line.text)));
    clauses
}

fn without_frame<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    let recent = &lines[lines.len().saturating_sub(RANKED_LINES)..];
    recent.iter().filter(|line| !FRAME.is_in(line.text)).copied().collect()
}

/// The fullest account comes first, and stands unless another has a clearly better line.
fn best_account(accounts: Vec<Vec<Reason>>) -> Vec<Reason> {
    let mut accounts = accounts.into_iter().filter(|reasons| !reasons.is_empty());
    let first = accounts.next().unwrap_or_default();
    accounts.fold(first, |best, other| if other[0].score() > best[0].score() + 1.5 { other } else { best })
}
