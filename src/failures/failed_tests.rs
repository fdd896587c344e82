//! The reason of a failed test: the line of its message that says most, and where the log has it.

use std::collections::HashSet;

use super::evidence::{FailedTest, Line, between, lines_of, visible};
use super::excerpt::{self, MAX_LINES, telling_part};
use super::rank::rank;
use super::reason::{Reason, reasons};
use super::wording::wording;

/// A message is looked for at most so many lines from where its test is reported.
const SEARCHED_LINES: u64 = 3_000;
const LINES_BEFORE: usize = 8;

wording! {
    /// A line that only announces the reason, or holds together a printed value.
    PRELUDE = r"^( \W* | .{0,60}\b(error|errors|got|occurred|with|following|reason|messages?):_* | expected | occurred | failed\W*
        | (failed|timed_out)_(during|after)_\S+ | <[^>]*>:?[\s\[{]* | \w+:_*(<[^>]*>)?[\s\[{]* | \d+_events?_happened_too_frequently
        | \d+_.*:_* | (fail_\[.*\]:_)?(unexpected_error:|expected) | ---_fail.* | ===_.* | test_case_failed\W* )$";
}

/// A test that failed only because one inside it did is not a failure of its own.
pub(super) fn without_parents(tests: &[FailedTest]) -> Vec<&FailedTest> {
    let mut parents = HashSet::new();
    for test in tests {
        let name = test.name.as_deref().unwrap_or_default();
        parents.extend(name.match_indices('/').map(|(at, _)| (test.suite.as_str(), &name[..at])));
    }
    let is_parent = |test: &FailedTest| test.name.as_deref().is_some_and(|name| parents.contains(&(&test.suite, name)));
    let has_own_message =
        |test: &FailedTest| test.message.as_deref().is_some_and(|message| super::wording::CAUSE.is_in(message));
    tests.iter().filter(|test| !is_parent(test) || has_own_message(test)).collect()
}

/// `log` is the lines of the test's source, if that is a console.
pub(super) fn reason(test: &FailedTest, log: &[Line<'_>]) -> Reason {
    let line = test.line.unwrap_or(1);
    let message = visible(&lines_of(test.message.as_deref().unwrap_or_default(), line, test.ts));
    let telling = message.iter().take(MAX_LINES).position(|line| !PRELUDE.is_in(line.text));
    let output = lines_of(test.output.as_deref().unwrap_or_default(), line, test.ts);
    let mut reason = match telling {
        Some(index) => {
            let start = index.saturating_sub(LINES_BEFORE);
            Reason::at(&test.source, &message[index], &message[start..message.len().min(start + MAX_LINES)])
        }
        None => match reasons(&test.source, &output).into_iter().next().filter(|reason| reason.rank.is_some()) {
            Some(reason) => reason,
            None if message.is_empty() => {
                Reason { source: Some(test.source.clone()), ts: test.ts, ..Reason::default() }
            }
            None => Reason::at(&test.source, &message[0], &message[..message.len().min(MAX_LINES)]),
        },
    };
    reason.line = test.line;
    in_log(&reason, test, log).unwrap_or(reason)
}

/// The same reason, at the nearest line of the console that has it, with the console's own lines around it.
fn in_log(reason: &Reason, test: &FailedTest, log: &[Line<'_>]) -> Option<Reason> {
    let message = reason.message.as_deref().or(test.name.as_deref())?;
    let near = match test.line {
        Some(line) => between(log, line.saturating_sub(SEARCHED_LINES), line + SEARCHED_LINES),
        None => log,
    };
    let holders = near.iter().enumerate().filter(|(_, line)| line.text.contains(message));
    let (index, found) = holders.min_by_key(|(_, line)| line.number.abs_diff(test.line.unwrap_or(0)))?;
    // Where newlines were lost, the neighbours of a line are anything at all.
    if near.get(index + 1).is_some_and(|next| next.number == found.number) {
        return None;
    }
    let before = visible(&near[index.saturating_sub(2 * MAX_LINES)..index]);
    let lines = [&before[..], &visible(&near[index..near.len().min(index + 2 * MAX_LINES)])].concat();
    let window = excerpt::window(&lines, before.len().min(lines.len().checked_sub(1)?), &rank(&lines));
    Some(Reason {
        line: Some(found.number),
        ts: reason.ts.or(found.ts),
        excerpt: excerpt::text_of(&lines[window], telling_part(message)),
        ..reason.clone()
    })
}
