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

use super::evidence::{Evidence, Line, Step, lines_of};
use super::reason::{Reason, reasons};
use super::stage::{self, Stage};
use super::wording::wording;
use super::{ALL_RECORDS, FailedStep, MAX_ROWS};
use crate::model::Status;

const CONSOLE: &str = "build-log.txt";
const CLOSING_ERROR: &str = "could not run steps: ";

wording! {
    /// Where the closing error begins to speak of a step or of a pod, and names it.
    CLAUSE = r#"(?-i: \bstep_(\S+)_failed:_ | "([^"]+)"_(?:(pre|test|post)_steps_failed:_\[?"[^"]+"_)?pod_"([^"]+)"_failed(?::_|$) )"#;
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

pub(super) fn failed_steps(evidence: &Evidence<'_>) -> Result<Vec<FailedStep>> {
    let steps: Vec<&Step> = evidence.steps.iter().filter(|step| step.system.is_none()).collect();
    let sources = evidence.logs.sources();
    let is_text_log = |source: &&str| sources.contains(source) && !source.ends_with("ci-operator.log");
    let of_steps = steps.iter().map(|step| step.source.as_str()).find(is_text_log);
    let lone_log = match sources[..] {
        [only] if evidence.logs.may_tell_of_failure(only)? => Some(only),
        _ => None,
    };
    let console_name = Some(CONSOLE).filter(is_text_log).or(of_steps).or(lone_log);
    let console = console_name.map(|source| evidence.logs.tail(source, ALL_RECORDS)).transpose()?.unwrap_or_default();
    let lines = console.lines();
    let clauses = closing_clauses(&lines);

    let mut failed = lasting_failures(&steps);
    // A step of the graph has a description in JUnit, and its name only in the closing error.
    let has_graph_clause = clauses.iter().any(|clause| clause.test.is_none());
    let has_pod =
        clauses.iter().any(|clause| clause.test.is_some()) || failed.iter().any(|step| !step.name.contains(' '));
    failed.retain(|step| !(step.name.contains(' ') && (has_graph_clause || has_pod)));
    let mut names: Vec<&str> = Vec::new();
    let in_order = clauses.iter().map(|clause| clause.name).chain(failed.iter().map(|step| step.name.as_str()));
    let mut seen = BTreeSet::new();
    names.extend(in_order.filter(|name| seen.insert(*name)).take(MAX_ROWS));
    let test_prefix = common_prefix(&steps);

    let mut found = Vec::new();
    for name in names {
        let step = failed.iter().find(|step| step.name == name);
        let clause = clauses.iter().find(|clause| clause.name == name);
        let test = clause.and_then(|clause| clause.test).unwrap_or(test_prefix);
        let own_name = name.strip_prefix(test).and_then(|rest| rest.strip_prefix('-')).unwrap_or(name);
        let mut failed_step = FailedStep { name: Some(name.to_owned()), ..FailedStep::default() };

        let mut accounts = Vec::new();
        if let Some(source) = sources.iter().find(|source| is_log_of(name, source)) {
            accounts.push(reasons(source, &evidence.logs.tail(source, ALL_RECORDS)?.lines()));
            failed_step.folder = source.strip_suffix(CONSOLE).map(str::to_owned);
        }
        let copy = copy_in_console(name, &lines, clause.is_some_and(|clause| std::ptr::eq(clause, &clauses[0])));
        let quoted = clause.map_or(&[][..], |clause| &clause.lines);
        for lines in [copy, quoted] {
            accounts.push(reasons(&console.source, &without_frame(lines)));
            if let (Some(first), Some(last)) = (lines.first(), lines.last()) {
                failed_step.places.push((console.source.clone(), first.number..=last.number));
            }
        }
        failed_step.reasons = best_account(accounts);
        if let Some(step) = step {
            if !failed_step.reasons.first().is_some_and(|reason| reason.rank.is_some()) {
                let lines = lines_of(step.message.as_deref().unwrap_or_default(), step.line, step.end_ts);
                let stated = reasons(&step.source, &without_frame(&lines));
                failed_step.reasons = best_account(vec![std::mem::take(&mut failed_step.reasons), stated]);
            }
            failed_step.period = step.start_ts.zip(step.end_ts).map(|(start, end)| start..=end);
        }
        let phase = step.and_then(|step| step.phase.as_deref()).or(clause.and_then(|clause| clause.phase));
        let message = failed_step.reasons.first().and_then(|reason| reason.message.as_deref()).unwrap_or_default();
        let is_pod = clause.map_or(!name.contains(' '), |clause| clause.test.is_some());
        failed_step.stage = stage::of_ci_operator_step(own_name, is_pod, phase, message);
        found.push(failed_step);
    }
    // Observers, and steps that run beside others, are interrupted once another has failed.
    let is_interrupted = |step: &FailedStep| {
        step.reasons.first().is_some_and(Reason::is_stop) && step.stage == Some(Stage::Infrastructure)
    };
    if found.iter().any(|step| !is_interrupted(step) && step.stage != Some(Stage::Cleanup)) {
        found.retain(|step| !is_interrupted(step));
    }
    // A step that was running when the job was stopped has no end. The console's last lines tell why.
    if let Some(stop) =
        reasons(&console.source, lines.rsplit(|line| line.text.starts_with("Running step ")).next().unwrap_or_default())
            .into_iter()
            .find(Reason::is_stop)
        && let Some(step) =
            steps.iter().rfind(|step| step.status == Status::Incomplete && step.source == console.source)
        && !found.iter().any(|known| known.reasons.first().is_some_and(Reason::is_stop))
    {
        let stage = if stage::is_systems_fault(stop.message.as_deref().unwrap_or_default()) {
            Some(Stage::Infrastructure)
        } else {
            stage::of_ci_operator_step(
                step.name.strip_prefix(test_prefix).unwrap_or(&step.name),
                true,
                step.phase.as_deref(),
                "",
            )
        };
        found.retain(|known| known.name.as_ref() != Some(&step.name));
        found.push(FailedStep { name: Some(step.name.clone()), stage, reasons: vec![stop], ..FailedStep::default() });
    }
    Ok(found)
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

/// `artifacts/TEST/STEP/build-log.txt` is the log of the step `TEST-STEP`.
fn is_log_of(step: &str, source: &str) -> bool {
    let mut folders = source.rsplit('/');
    let (Some(CONSOLE), Some(own_name), Some(test)) = (folders.next(), folders.next(), folders.next()) else {
        return false;
    };
    step.strip_prefix(test).and_then(|rest| rest.strip_prefix('-')) == Some(own_name)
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
        line.text.trim_start_matches([' ', '*']).trim_start_matches("error: ").starts_with(CLOSING_ERROR)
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
            let level = if rest > 0 { Some(crate::model::Level::Error) } else { line.level };
            open.lines.push(Line { text: &line.text[rest..], level, ..*line });
        }
    }
    clauses
}

fn without_frame<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    let recent = &lines[lines.len().saturating_sub(super::reason::RANKED_LINES)..];
    recent.iter().filter(|line| !FRAME.is_in(line.text)).copied().collect()
}

/// The fullest account comes first, and stands unless another has a clearly better line.
fn best_account(accounts: Vec<Vec<Reason>>) -> Vec<Reason> {
    let mut accounts = accounts.into_iter().filter(|reasons| !reasons.is_empty());
    let first = accounts.next().unwrap_or_default();
    accounts.fold(first, |best, other| if other[0].score() > best[0].score() + 1.5 { other } else { best })
}
