//! The cases of junit_operator.xml, which are ci-operator's steps. They state no times.

use crate::model::hints::{StepHints, StepOrigin};
use crate::model::{Interval, Sink, Status, TestResult};
use crate::parse::steps::step;
use crate::text::quote::split_quoted;
use crate::text::split_word;

/// More steps than any phase has.
const MAX_FAILED_PODS: usize = 1_000;

pub(super) fn read_case(case: &TestResult, failure: Option<String>, sink: &mut dyn Sink) {
    let description = case.name.as_str();
    if description.is_empty() {
        return;
    }
    let test = description.strip_prefix("Run multi-stage test ");
    if let Some(phase) = test.and_then(|test| test.strip_suffix(" phase")) {
        return read_phase(phase, case, failure, sink);
    }
    let (name, hints) = if let Some(rest) = description.strip_prefix("Run multi-stage step ") {
        (split_word(rest).0, StepHints::of(StepOrigin::ShortName))
    } else if let Some(pod) = pod_in(description) {
        (pod, StepHints::default())
    } else {
        (test.unwrap_or(description), StepHints { description: Some(description.to_owned()), ..StepHints::default() })
    };
    sink.interval(Interval {
        duration_s: case.duration_s,
        message: failure,
        hints,
        ..step(name, case.status, case.position)
    });
}

/// Reads `Run multi-stage test e2e - e2e-pour container test`.
fn pod_in(description: &str) -> Option<&str> {
    let (pod, rest) = split_word(description.rsplit_once(" - ")?.1);
    rest.starts_with("container ").then_some(pod)
}

/// A pod that never ran has no case of its own, so the failure of its phase is all that tells of it.
fn read_phase(phase: &str, case: &TestResult, failure: Option<String>, sink: &mut dyn Sink) {
    if case.status != Status::Failed {
        return;
    }
    let mut report = |name: &str, message: Option<&str>, origin| {
        let mut step = step(name, Status::Failed, case.position);
        step.message = message.map(str::to_owned);
        step.hints = StepHints::of(origin);
        step.attrs.insert("phase", phase);
        sink.interval(step);
    };
    let text = failure.as_deref().unwrap_or_default();
    let text = if text.starts_with('[') { text.strip_suffix(']').unwrap_or(text) } else { text };
    let pods = failed_pods(text);
    if pods.is_empty() {
        return report(&format!("{phase} phase"), failure.as_deref(), StepOrigin::WholePhase);
    }
    let ends = pods.iter().skip(1).map(|next| next.start).chain([text.len()]);
    for (pod, end) in pods.iter().zip(ends) {
        let error = &text[pod.start..end];
        let error = error.split_once("\nLink to step ").map_or(error, |(error, _)| error);
        report(pod.name, Some(error.trim_end_matches([',', ' '])), StepOrigin::PhaseFailure);
    }
}

struct FailedPod<'a> {
    name: &'a str,
    /// Where its error starts in the phase's.
    start: usize,
}

/// A phase's failure is one error, or several as `[a, b]`.
fn failed_pods(text: &str) -> Vec<FailedPod<'_>> {
    let is_list = text.starts_with('[');
    let further = text.match_indices(", ").map(|(at, comma)| at + comma.len());
    let starts = [usize::from(is_list)].into_iter().chain(is_list.then_some(further).into_iter().flatten());
    let pods = starts.filter_map(|start| Some(FailedPod { name: failed_pod(&text[start..])?, start }));
    pods.take(MAX_FAILED_PODS).collect()
}

/// Reads `"e2e" pod "e2e-pour" failed: ...` or `failed to create or restart e2e-pour pod: ...`.
fn failed_pod(error: &str) -> Option<&str> {
    let error = &error[..error.floor_char_boundary(1 << 10)];
    if let Some(rest) = error.strip_prefix("failed to create or restart ") {
        return Some(split_word(rest).0.trim_matches('"'));
    }
    let (_test, rest) = split_quoted(error)?;
    let (pod, rest) = split_quoted(rest.strip_prefix(" pod ")?)?;
    (rest.starts_with(" failed") || rest.starts_with(" exceeded")).then_some(pod)
}
