//! The output of one test binary, as `cargo test` shows it.
//!
//! ```text
//! running 2 tests
//! test kettle::fills ... ok
//! test kettle::boils ... FAILED
//! failures:
//! ---- kettle::boils stdout ----      what it printed; with --nocapture, that stands above its verdict
//! thread 'kettle::boils' panicked at src/lib.rs:13:9:
//! too cold
//! failures:
//!     kettle::boils                   all that older versions say with -q
//! test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.01s
//! ```

use std::collections::BTreeMap;

use super::{CARGO, explain, panic};
use crate::model::{Framework, Position, Status, TestResult, TestSuite};
use crate::parse::runners::captured::Captured;
use crate::parse::runners::totals::{Totals, count_of};
use crate::parse::runners::{Claim, ConsoleLine, Out, seconds, set_times};
use crate::text::split_word;

/// Past this, the tests that are held are let go.
const HELD_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Test {
    result: TestResult,
    output: Captured,
    /// It has been named as a test, which a thread that panics need not be.
    is_named: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Chapter {
    #[default]
    Progress,
    Successes,
    Failures,
}

#[derive(Default)]
pub(super) struct Binary {
    suite: String,
    tests: BTreeMap<String, Test>,
    held_bytes: usize,
    chapter: Chapter,
    /// The test whose output this is.
    current: Option<String>,
    /// Its name has been printed, and its verdict will follow its output.
    awaits_verdict: bool,
    /// How many test binaries a test has run, whose output this is.
    nested_runs: usize,
    passed: usize,
    failed: usize,
}

/// Whether the line is `running 2 tests`.
pub(super) fn is_start(text: &str) -> bool {
    let counted = text.strip_prefix("running ").and_then(|rest| rest.split_once(' '));
    counted.is_some_and(|(count, word)| matches!(word, "test" | "tests") && count.parse::<u64>().is_ok())
}

/// Whether the line is surely libtest's, in a log that has lost the start.
pub(super) fn is_midway(text: &str) -> bool {
    let is_path = |name: &str| name.contains("::") && !name.contains(' ');
    let is_judged = test_line(text).is_some_and(|(name, rest)| is_path(name) && status_of(rest).is_some());
    is_judged || output_heading(text).is_some_and(is_path)
}

/// Reads `test name ... ok`.
fn test_line(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.strip_prefix("test ")?.split_once(" ...")?;
    Some((bare_name(name), rest.trim_start()))
}

/// Only the line with the verdict says what kind of test it is.
fn bare_name(name: &str) -> &str {
    let name = name.trim_end();
    [" - should panic", " - compile fail", " - compile"].iter().find_map(|kind| name.strip_suffix(kind)).unwrap_or(name)
}

fn output_heading(text: &str) -> Option<&str> {
    text.strip_prefix("---- ")?.strip_suffix(" stdout ----")
}

fn status_of(text: &str) -> Option<Status> {
    match text.split_once(" <").map_or(text, |(word, _time)| word) {
        "ok" => Some(Status::Passed),
        "FAILED" | "FAILED (time limit exceeded)" => Some(Status::Failed),
        "ignored" => Some(Status::Skipped),
        _ if text.starts_with("ignored, ") => Some(Status::Skipped),
        _ if text.starts_with("bench: ") => Some(Status::Passed),
        _ => None,
    }
}

impl Binary {
    pub(super) fn new(suite: String) -> Binary {
        Binary { suite, ..Binary::default() }
    }

    pub(super) fn is_in_progress(&self) -> bool {
        self.chapter == Chapter::Progress
    }

    pub(super) fn current_test(&self) -> Option<&str> {
        self.current.as_deref()
    }

    /// Whether the line is the output of another binary, which the current test has run.
    pub(super) fn is_nested(&mut self, line: &ConsoleLine<'_>, text: &str) -> bool {
        if is_start(text) && self.current.is_some() && self.chapter != Chapter::Progress {
            self.nested_runs += 1;
        } else if self.nested_runs == 0 {
            return false;
        } else if text.starts_with("test result: ") {
            self.nested_runs -= 1;
        }
        self.print(line.text, line.position);
        true
    }

    pub(super) fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> Option<Claim> {
        if self.held_bytes > HELD_BYTES {
            self.shed(out);
        }
        if matches!(text, "successes:" | "failures:") {
            self.chapter = if text == "failures:" { Chapter::Failures } else { Chapter::Successes };
            self.current = None;
            return Some(CARGO);
        }
        if let Some(name) = output_heading(text) {
            // Only a log that has lost its start has output among the progress.
            if self.chapter != Chapter::Successes {
                self.chapter = Chapter::Failures;
                self.judge(name, Status::Failed, line.position);
            }
            self.current = Some(name.to_owned());
            return Some(CARGO);
        }
        if self.chapter == Chapter::Progress
            && let Some(claim) = self.progress(line, text)
        {
            return Some(claim);
        }
        if self.chapter == Chapter::Failures && self.current.is_none() && line.text.starts_with("    ") {
            // Other text may stand here, and is no test.
            let is_name = self.tests.contains_key(text) || !text.is_empty() && !text.contains(' ');
            if is_name {
                self.judge(text, Status::Failed, line.position);
            }
            return is_name.then_some(CARGO);
        }
        self.print(line.text, line.position);
        None
    }

    fn progress(&mut self, line: &ConsoleLine<'_>, text: &str) -> Option<Claim> {
        if let Some((name, _)) =
            text.strip_prefix("test ").and_then(|rest| rest.split_once(" has been running for over"))
        {
            self.test(name, line.position).is_named = true;
            return Some(CARGO);
        }
        let (name, verdict) = if let Some((name, rest)) = test_line(text) {
            (name.to_owned(), rest)
        } else if let Some(name) = text.strip_suffix(" --- FAILED") {
            (bare_name(name).to_owned(), "FAILED")
        } else if self.awaits_verdict {
            status_of(text)?;
            (self.current.take()?, text)
        } else {
            self.current = Some(panic::panicking_thread(text)?.to_owned());
            return None;
        };
        let Some(status) = status_of(verdict) else {
            self.test(&name, line.position).is_named = true;
            (self.current, self.awaits_verdict) = (Some(name), true);
            self.print(verdict, line.position);
            return Some(CARGO);
        };
        let result = self.judge(&name, status, line.position);
        result.duration_s = verdict.split_once(" <").and_then(|(_, time)| seconds(time.strip_suffix("s>")?));
        set_times(result, None, line.moment());
        (self.current, self.awaits_verdict) = (None, false);
        Some(CARGO.of_verdict(status))
    }

    fn test(&mut self, name: &str, position: Position) -> &mut Test {
        self.tests.entry(name.to_owned()).or_insert_with(|| {
            self.held_bytes += 2 * size_of::<Test>() + name.len();
            Test { result: TestResult { position, ..TestResult::default() }, ..Test::default() }
        })
    }

    fn judge(&mut self, name: &str, status: Status, position: Position) -> &mut TestResult {
        if self.tests.get(name).is_none_or(|test| test.result.status != status) {
            self.passed += usize::from(status == Status::Passed);
            self.failed += usize::from(status == Status::Failed);
        }
        let test = self.test(name, position);
        test.is_named = true;
        test.result.status = status;
        &mut test.result
    }

    fn print(&mut self, text: &str, position: Position) {
        let Some(name) = self.current.take() else { return };
        self.held_bytes += text.len();
        let test = self.test(&name, position);
        test.output.push_line(text);
        if panic::panicking_thread(text.trim_start()).is_some() {
            test.result.position = position;
        }
        self.current = Some(name);
    }

    /// Keeps memory flat. The failures wait for their output, and keep only its ends.
    fn shed(&mut self, out: &mut Out<'_>) {
        self.held_bytes = 0;
        let is_settled = |_: &String, test: &mut Test| matches!(test.result.status, Status::Passed | Status::Skipped);
        for (name, test) in self.tests.extract_if(.., is_settled) {
            test.deliver(name, &self.suite, None, out);
        }
        self.tests.values_mut().for_each(|test| test.output.shorten(4 << 10));
    }

    /// `totals` is what follows `test result: `.
    pub(super) fn end(mut self, totals: &str, position: Position, out: &mut Out<'_>) {
        // A binary that sums up has ended its tests, even where their output hides the verdict.
        let hidden = self.tests.extract_if(.., |_, test| test.result.status == Status::Incomplete);
        let hidden = hidden.filter(|(_, test)| test.is_named).count();
        let counts = Totals { runner: "cargo test", position };
        counts.compare("failed", count_of(totals, "failed"), self.failed, out);
        // With -q no pass is named.
        if self.passed + hidden > 0 && count_of(totals, "measured") == Some(0) {
            counts.compare("passed", count_of(totals, "passed"), self.passed, out);
        }
        let status = match split_word(totals).0 {
            "FAILED." => Status::Failed,
            _ if count_of(totals, "passed") == Some(0) => Status::Skipped,
            _ => Status::Passed,
        };
        let duration_s = totals.split_once("finished in ").and_then(|(_, time)| seconds(time.strip_suffix('s')?));
        self.close(TestSuite { status, duration_s, ..TestSuite::default() }, Some(totals), out);
    }

    pub(super) fn close(self, suite: TestSuite, execution: Option<&str>, out: &mut Out<'_>) {
        let mut tests: Vec<_> = self.tests.into_iter().filter(|(_, test)| test.is_named).collect();
        tests.sort_by_key(|(_, test)| test.result.position);
        tests.into_iter().for_each(|(name, test)| test.deliver(name, &self.suite, execution, out));
        if !self.suite.is_empty() || suite.failure_message.is_some() {
            out.suite(TestSuite { framework: Framework::Cargo, name: self.suite, ..suite });
        }
    }
}

impl Test {
    fn deliver(self, name: String, suite: &str, execution: Option<&str>, out: &mut Out<'_>) {
        let mut test = TestResult { framework: Framework::Cargo, suite: suite.to_owned(), name, ..self.result };
        test.hints.execution = execution.map(str::to_owned);
        if test.status == Status::Failed && execution.is_some() {
            test.hints.ruling = Some(Status::Failed);
        }
        // Converters to JUnit do not see the name of the binary.
        test.hints.has_own_suite_name = true;
        explain(&mut test, self.output, out);
        out.test(test);
    }
}
