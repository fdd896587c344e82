//! The reason of a failed test: the line of its message that says most, and where the log has it.

use std::collections::HashSet;

use super::evidence::{FailedTest, Line, between, lines_of, visible};
use super::excerpt::{self, MAX_LINES, telling_part};
use super::rank::{rank, severity};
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
    tests.iter().filter(|test| !is_parent(test)).collect()
}

/// `log` is the lines of the test's source, if that is a console.
pub(super) fn reason(test: &FailedTest, log: &[Line<'_>]) -> Reason {
    let line = test.line.unwrap_or(1);
    let message = visible(&lines_of(test.message.as_deref().unwrap_or_default(), line, test.ts));
    let telling = message.iter().take(MAX_LINES).position(|line| !PRELUDE.is_in(line.text));
    // A long text that opens with no word of failure is the test's output, and the reason is somewhere in it.
    let is_output = |index: usize| message.len() > MAX_LINES && severity(&message[index], true).points == 0.0;
    let output = lines_of(test.output.as_deref().unwrap_or_default(), line, test.ts);
    let best_of =
        |lines: &[Line<'_>]| reasons(&test.source, lines).into_iter().next().filter(|found| found.rank.is_some());
    if telling.is_none_or(is_output)
        && let Some(found) = best_of(&message).or_else(|| best_of(&output))
    {
        return in_log(&found, test, log).unwrap_or(found);
    }
    let index = telling.unwrap_or(0);
    let start = index.saturating_sub(LINES_BEFORE);
    let mut reason = match message.get(index) {
        Some(line) => Reason::at(&test.source, line, &message[start..message.len().min(start + MAX_LINES)]),
        None => Reason { source: Some(test.source.clone()), ts: test.ts, ..Reason::default() },
    };
    reason.line = test.line;
    in_log(&reason, test, log).or_else(|| in_log(&reason, test, &output)).unwrap_or(reason)
}

/// The same reason, at the nearest line of the console that has it, with the console's own lines around it.
fn in_log(reason: &Reason, test: &FailedTest, log: &[Line<'_>]) -> Option<Reason> {
    let message = reason.message.as_deref().or(test.name.as_deref())?;
    let near = match test.line {
        Some(line) => between(log, line.saturating_sub(SEARCHED_LINES), line + SEARCHED_LINES),
        None => log,
    };
    let finder = memchr::memmem::Finder::new(message);
    let holders = near.iter().enumerate().filter(|(_, line)| finder.find(line.text.as_bytes()).is_some());
    let (index, found) = holders.min_by_key(|(_, line)| line.number.abs_diff(test.line.unwrap_or(0)))?;
    let before = visible(&near[index.saturating_sub(2 * MAX_LINES)..index]);
    let lines = [&before[..], &visible(&near[index..near.len().min(index + 2 * MAX_LINES)])].concat();
    let window = excerpt::window(&lines, before.len().min(lines.len().checked_sub(1)?), &rank(&lines), MAX_LINES);
    Some(Reason {
        line: Some(found.number),
        message: reason.message.clone().or(Some(telling_part(found.text).to_owned())),
        ts: reason.ts.or(found.ts),
        excerpt: excerpt::text_of(&lines[window], telling_part(message)),
        ..reason.clone()
    })
}
