//! A spec's timeline, which is the same on the console and in Ginkgo's reports. Only it tells of each attempt.

use crate::model::{Status, TestResult};
use crate::parse::runners::failure::{self, Failure, lines_at};

/// No suite retries more often, and each attempt is a row.
pub(super) const MAX_ATTEMPTS: usize = 100;

pub(in crate::parse::runners) struct Attempts<'a> {
    /// The text of each attempt that failed and was tried again.
    pub(in crate::parse::runners) retried: Vec<&'a str>,
    pub(in crate::parse::runners) last: &'a str,
}

/// Cuts the text at each `Attempt #1 Failed.  Retrying`.
pub(in crate::parse::runners) fn attempts(text: &str) -> Attempts<'_> {
    let mut retried = Vec::new();
    let mut start = 0;
    if text.contains("Attempt #") {
        let is_retry = |line: &str| line.trim_start().starts_with("Attempt #") && line.contains(" Retrying ");
        for (at, line) in lines_at(text).filter(|(_, line)| is_retry(line)).take(MAX_ATTEMPTS) {
            retried.push(&text[start..at]);
            start = at + line.len();
        }
    }
    Attempts { retried, last: &text[start..] }
}

/// The row for an attempt of `test` that failed and was tried again. Ginkgo times only all attempts together.
pub(in crate::parse::runners) fn retried_attempt(test: &TestResult, text: &str) -> TestResult {
    let mut attempt = TestResult {
        position: test.position,
        framework: test.framework,
        suite: test.suite.clone(),
        classname: test.classname.clone(),
        name: test.name.clone(),
        status: Status::Failed,
        attrs: test.attrs.iter().filter(|(key, _)| !key.starts_with("failure_")).collect(),
        hints: test.hints.clone(),
        ..TestResult::default()
    };
    attempt.hints.ruling = None;
    let mut reason = failure::in_ginkgo_2(text).or_else(|| short_failure(text)).unwrap_or_default();
    if let Some(message) = &mut reason.message
        && message.starts_with("Failure recorded during attempt ")
        && let Some((_, own)) = message.split_once('\n')
    {
        *message = own.to_owned();
    }
    reason.explain(&mut attempt);
    attempt
}

/// Short of `-vv`, a timeline has only `[FAILED] in [It] - place`.
fn short_failure(text: &str) -> Option<Failure> {
    let place = text.lines().find_map(|line| line.split_once("] in [")?.1.split_once("] - ")?.1.split(' ').next())?;
    Some(Failure::new("", Some(place)))
}

/// What Ginkgo's verdict says about the attempts before it, and about other specs of that name.
pub(in crate::parse::runners) fn ruling(status: Status, was_retried: bool) -> Option<Status> {
    match status {
        Status::Failed => Some(Status::Failed),
        Status::Skipped if was_retried => Some(Status::Skipped),
        _ => None,
    }
}

/// The spec's own text in `> Enter [It] text - place @ time`.
pub(super) fn entered_spec(line: &str) -> Option<&str> {
    Some(line.strip_prefix("> Enter [It] ")?.rsplit_once(" - ")?.0)
}
