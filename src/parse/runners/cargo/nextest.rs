//! The output of cargo-nextest.
//!
//! ```text
//!     Starting 2 tests across 1 binary
//!         PASS [   0.030s] (1/2) tea kettle::fills
//!   TRY 1 FAIL [   0.030s] (2/2) tea kettle::boils       its output follows; with --no-capture it stands above
//!     thread 'kettle::boils' panicked at src/lib.rs:13:9:
//!      Summary [   0.099s] 2 tests run: 1 passed, 1 failed, 0 skipped
//!   TRY 1 FAIL [   0.030s] (2/2) tea kettle::boils       the same attempt again
//! ```

use std::collections::HashSet;
use std::mem;

use super::{CARGO, explain, panic};
use crate::model::hints::Origin;
use crate::model::{Framework, Status, TestResult};
use crate::parse::runners::captured::Captured;
use crate::parse::runners::totals::{Totals, count_of};
use crate::parse::runners::{Claim, ConsoleLine, Out, seconds, set_times};
use crate::text::split_word;

/// The words before the bracket are aligned to fewer columns than this.
const STATUS_BYTES: usize = 24;

/// A line such as `TRY 2 PASS [   0.030s] (1/2) tea kettle::fills`.
pub(super) struct StatusLine<'a> {
    /// Without `TRY 2`.
    words: &'a str,
    is_retry: bool,
    duration_s: Option<f64>,
    /// The binary and the test, or the totals.
    rest: &'a str,
}

pub(super) fn status_line(text: &str) -> Option<StatusLine<'_>> {
    if !matches!(text.as_bytes(), [b'A'..=b'Z', ..=b'Z', ..] | [b'S', b'u', b'm', ..]) {
        return None;
    }
    let bracket = text.bytes().take(STATUS_BYTES).position(|byte| byte == b'[')?;
    let words = text[..bracket].strip_suffix(' ')?;
    let (time, rest) = text[bracket + 1..].split_once("] ")?;
    // The time is padded, and has thousandths.
    let amount = time.trim_start_matches(['>', ' ']);
    let duration_s = amount.strip_suffix('s').filter(|amount| amount.rfind('.') == amount.len().checked_sub(4));
    let duration_s = duration_s.and_then(seconds);
    let is_status = words == "Summary" || !words.contains(char::is_lowercase);
    if !is_status || time.len() < 9 || duration_s.is_none() && !amount.is_empty() {
        return None;
    }
    let retried = words.strip_prefix("TRY ").map(|rest| split_word(rest).1);
    let counted = rest.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(") "));
    let rest = counted.map_or(rest, |(_, rest)| rest).trim_start();
    Some(StatusLine { words: retried.unwrap_or(words), is_retry: retried.is_some(), duration_s, rest })
}

impl StatusLine<'_> {
    /// `None` if the line is about a test that goes on.
    fn status(&self) -> Option<Status> {
        const FAILURES: [&str; 10] =
            ["FAIL", "XFAIL", "LEAK-FAIL", "LKFAIL", "FL+LK", "TIMEOUT", "TMT", "ABORT", "ABRT", "SEGV"];
        match split_word(self.words).0 {
            "PASS" | "LEAK" | "FLAKY" | "TIMEOUT-PASS" | "TMPASS" => Some(Status::Passed),
            "SLOW" if self.words.contains("PASS") => Some(Status::Passed),
            "SKIP" => Some(Status::Skipped),
            word if FAILURES.contains(&word) || word.starts_with("SIG") => Some(Status::Failed),
            _ => None,
        }
    }
}

/// Whether the line is `Starting 6 tests across 2 binaries`.
pub(super) fn is_start(text: &str) -> bool {
    text.starts_with("Starting ") && text.contains(" across ") && text.contains(" binar")
}

#[derive(Default)]
pub(super) struct Run {
    /// The test of the last line with a status, and the output since.
    open: Option<TestResult>,
    output: Captured,
    has_summed_up: bool,
    /// The tests whose last attempt failed.
    failed: HashSet<String>,
    /// As the summary has them, to be compared once its list has ended.
    totals: Option<(String, Totals)>,
}

impl Run {
    pub(super) fn current_test(&self) -> Option<&str> {
        self.open.as_ref().map(|test| test.name.as_str())
    }

    /// Whether what follows is not nextest's any more, unless it has a status.
    pub(super) fn may_have_ended(&self) -> bool {
        self.has_summed_up && self.open.as_ref().is_none_or(|test| test.status != Status::Failed)
    }

    pub(super) fn print(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) {
        if text.starts_with("────────────") || text.starts_with("Cancel") || text == "------------"
        {
            return self.end_test(out);
        }
        let Some(test) = &mut self.open else { return };
        self.output.push_line(line.text);
        if panic::panicking_thread(text).is_some() && !self.has_summed_up {
            test.position = line.position;
        }
    }

    pub(super) fn take(&mut self, status: &StatusLine<'_>, line: &ConsoleLine<'_>, out: &mut Out<'_>) -> Claim {
        if status.words == "Summary" {
            self.end_test(out);
            self.has_summed_up = true;
            self.totals = Some((status.rest.to_owned(), Totals { runner: "nextest", position: line.position }));
            return CARGO;
        }
        let (binary, name) = split_word(status.rest);
        let mut test = TestResult {
            position: line.position,
            framework: Framework::Cargo,
            suite: binary.to_owned(),
            name: name.to_owned(),
            ..TestResult::default()
        };
        let is_started = |open: &TestResult| open.status == Status::Incomplete && open.name == name;
        let (Some(verdict), false) = (status.status(), name.is_empty()) else {
            if status.words == "START" {
                self.drop_start(out);
                self.open = Some(test);
            }
            return CARGO;
        };
        if !self.open.as_ref().is_some_and(is_started) {
            self.drop_start(out);
        }
        (test.status, test.duration_s) = (verdict, status.duration_s);
        if self.has_summed_up {
            test.hints.origin = Origin::Mention;
            test.hints.execution = self.totals.as_ref().map(|(text, _)| text.clone());
            test.hints.ruling = (verdict == Status::Failed).then_some(verdict);
        } else {
            set_times(&mut test, None, line.moment());
        }
        if status.words.starts_with("FLAKY") {
            out.test(TestResult { status: Status::Failed, duration_s: None, ..test.clone() });
        }
        if verdict == Status::Failed {
            self.failed.insert(status.rest.to_owned());
            // What a test that was killed has printed need not say so.
            test.failure_message = (!status.words.starts_with("FAIL")).then(|| status.words.to_owned());
        } else if status.is_retry {
            self.failed.remove(status.rest);
        }
        self.open = Some(test);
        CARGO.of_verdict(verdict)
    }

    /// Tests that run side by side are all started first, and get their verdicts later.
    fn drop_start(&mut self, out: &mut Out<'_>) {
        self.open.take_if(|test| test.status == Status::Incomplete);
        self.end_test(out);
    }

    fn end_test(&mut self, out: &mut Out<'_>) {
        let output = mem::take(&mut self.output);
        if let Some(mut test) = self.open.take() {
            explain(&mut test, output, out);
            out.test(test);
        }
    }

    pub(super) fn close(mut self, out: &mut Out<'_>) {
        self.end_test(out);
        if let Some((text, totals)) = self.totals {
            let kinds = ["failed", "timed out", "exec failed"];
            let stated = kinds.iter().filter_map(|words| count_of(&text, words)).fold(0, usize::saturating_add);
            totals.compare("failed", Some(stated), self.failed.len(), out);
        }
    }
}
