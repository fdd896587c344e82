//! The console output of `go test`, with and without `-v`.
//!
//! ```text
//! === RUN   TestBoil                 TestBoil is running, and owns what follows
//!     boil_test.go:8: too cold       an entry of `t.Log` or `t.Error`
//! --- FAIL: TestBoil (3.00s)         its verdict; without -v the entries follow here, indented
//! FAIL                               the test binary has ended
//! FAIL    x/tea   3.100s             only now is the package named, so its tests were held back
//! ```

use std::mem;

use super::builds::BuildErrors;
use super::lines::{self, Marker, PackageEnd, Verdict};
use super::package::{Id, Package};
use super::recap::Recap;
use crate::model::hints::TestHints;
use crate::model::limits::MAX_NESTING;
use crate::model::{Framework, Position, Status, TestSuite};
use crate::parse::runners::captured::Captured;
use crate::parse::runners::failure::{go_entry, starts_crash};
use crate::parse::runners::{Claim, ConsoleLine, LineStarts, Moment, Out, Outer, Runner};

const GO_TEST: Claim = Claim::plain("go_test");
/// The tests that a crash names come first in it. A program that is no test must not keep the console busy for long.
const CRASH_BYTES: usize = 1 << 20;
const LAST_WORDS_BYTES: usize = 1 << 10;

#[derive(Default)]
pub(in crate::parse::runners) struct GoTest {
    package: Package,
    builds: BuildErrors,
    recap: Recap,
    /// The test that `=== RUN`, `CONT` or `NAME` last named.
    running: Option<Id>,
    /// The verdicts under which output may follow, outermost first.
    verdicts: Vec<Judged>,
    /// The test that the last line belongs to.
    current: Option<Id>,
    /// The indentation of the `t.Log` entry that the last line was part of.
    entry_indent: Option<usize>,
    /// Entries of no known test: a benchmark's, or those of one whose start was cut off.
    unowned: Captured,
    last_words: String,
    crashed: Option<Crash>,
    /// The test binary has printed its `PASS` or `FAIL`.
    has_ended: bool,
}

struct Judged {
    test: Id,
    /// Of its verdict.
    indent: usize,
}

struct Crash {
    position: Position,
    moment: Option<Moment>,
    /// The test whose verdict came just before it.
    recovered_in: Option<Id>,
}

impl Runner for GoTest {
    fn framework(&self) -> Framework {
        Framework::Go
    }

    fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, outer: Outer, out: &mut Out<'_>) -> Option<Claim> {
        let text = text.trim_start_matches('\x16');
        self.current = None;
        if self.recap.observe(line, text, out) {
            let is_own = text.starts_with(['=', '-']) || text.starts_with("DONE ") || go_entry(text).is_some();
            return is_own.then_some(GO_TEST);
        }
        let claim = if line.is_log_record { None } else { self.own_line(line, text, out) };
        if claim.is_some() {
            self.builds.end();
            self.entry_indent = None;
            return claim;
        }
        self.package.shed(None, out);
        // A Ginkgo suite runs inside a Go test, and keeps its own output.
        if outer.is_claimed || outer.suite == Some(Framework::Ginkgo) {
            return None;
        }
        self.other_line(line, text)
    }

    fn is_active(&self) -> bool {
        self.running.is_some()
            || self.current.is_some()
            || self.is_reading_crash()
            || self.recap.current_test().is_some()
    }

    fn current_test(&self) -> Option<&str> {
        self.recap.current_test().or_else(|| Some(&self.package.get(self.current?)?.result.name))
    }

    fn close(&mut self, out: &mut Out<'_>) {
        self.recap.close(out);
        self.builds.end();
        self.close_package(None, None, out);
    }

    fn line_starts(&self) -> LineStarts {
        lines::STARTS
    }

    #[cfg(test)]
    fn samples(&self) -> &'static [&'static str] {
        &[super::cases::PARALLEL, "ok  \tx/tea\t(cached)", "=== FAIL: x.test/a TestA (0.50s)"]
    }
}

impl GoTest {
    fn is_reading_crash(&self) -> bool {
        self.crashed.is_some() && self.package.crash.len() < CRASH_BYTES
    }

    fn own_line(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> Option<Claim> {
        // What a test logs is indented, and may be the output of another `go test`.
        let is_logged = self.entry_indent.is_some_and(|indent| line.indent() > indent);
        let is_own = |(marker, _): &(Marker<'_>, &str)| match marker {
            Marker::Verdict(Verdict { name, .. }) if is_logged => {
                self.package.open(name).is_some() || self.has_parent(name)
            }
            _ => !is_logged,
        };
        if let Some((marker, rest)) = lines::marker(text).filter(is_own).or_else(|| self.glued_verdict(text)) {
            let claim = self.marker(&marker, line, out);
            if let Some((verdict, _)) = self.glued_verdict(rest) {
                self.marker(&verdict, line, out);
            } else if !rest.is_empty() {
                self.other_line(&ConsoleLine { text: rest, ..*line }, rest);
            }
            return Some(claim);
        }
        if is_logged {
            return None;
        }
        if let Some(end) = lines::package_end(text) {
            let claim = GO_TEST.of_verdict(end.suite.status);
            self.end_package(end, out);
            return Some(claim);
        }
        if let Some(suite) = text.ends_with("statements").then(|| lines::untested_package(text)).flatten() {
            out.suite(suite);
            return Some(GO_TEST);
        }
        let is_in_test = self.running.and_then(|id| self.package.get(id)).is_some_and(|test| !test.is_benchmark());
        let is_framing = lines::is_framing(text) && (!is_in_test || self.crashed.is_some());
        if is_framing && lines::is_measurement(text) {
            self.package.measure(text);
        }
        if is_framing && matches!(text, "PASS" | "FAIL") {
            if !self.has_ended && self.crashed.is_none() {
                self.package.end_benchmarks();
            }
            self.has_ended = true;
            self.verdicts.clear();
        }
        // Any program may end with `exit status 1`.
        let is_sure = !text.starts_with("exit") || self.has_ended || self.crashed.is_some();
        (is_framing && is_sure).then_some(GO_TEST)
    }

    fn last_judged(&self) -> Option<Id> {
        self.verdicts.last().map(|judged| judged.test)
    }

    fn has_parent(&self, name: &str) -> bool {
        name.split_once('/').is_some_and(|(parent, _)| self.package.latest(parent).is_some())
    }

    /// A test whose output lacks its last newline has its verdict on the same line.
    fn glued_verdict<'a>(&mut self, text: &'a str) -> Option<(Marker<'a>, &'a str)> {
        let running = self.running?;
        if !text.ends_with(')') {
            return None;
        }
        let (output, verdict) = text.split_at(text.rfind("--- ")?);
        let found = lines::marker(verdict)?;
        let is_open = matches!(&found.0, Marker::Verdict(verdict) if self.package.open(verdict.name).is_some());
        is_open.then(|| {
            self.package.print(running, &[output, "\n"]);
            found
        })
    }

    fn marker(&mut self, marker: &Marker<'_>, line: &ConsoleLine<'_>, out: &mut Out<'_>) -> Claim {
        if self.has_ended && matches!(marker, Marker::Run(_) | Marker::Verdict(_)) {
            // A binary that was run directly has no line that names its package.
            self.close_package(None, None, out);
        }
        self.package.shed(None, out);
        self.crashed = None;
        self.package.crash.clear();
        self.last_words.clear();
        match *marker {
            Marker::Verdict(ref verdict) => return self.verdict(verdict, line),
            Marker::Run(name) => self.running = Some(self.package.start(name, line.position, line.moment())),
            Marker::Switch("") => self.running = None,
            Marker::Switch(name) => {
                let id = self.package.latest(name).unwrap_or_else(|| self.package.start(name, line.position, None));
                self.package.get_mut(id).into_iter().for_each(|test| test.is_paused = false);
                self.running = Some(id);
            }
            Marker::Pause(name) => {
                if let Some(test) = self.package.open(name).and_then(|id| self.package.get_mut(id)) {
                    test.is_paused = true;
                }
                self.running = None;
            }
            Marker::Attr { name, key, value } => {
                if let Some(test) = self.package.latest(name).and_then(|id| self.package.get_mut(id)) {
                    test.result.attrs.insert(key, value);
                }
            }
        }
        self.verdicts.clear();
        self.unowned.clear();
        self.current = self.running;
        GO_TEST
    }

    fn verdict(&mut self, verdict: &Verdict<'_>, line: &ConsoleLine<'_>) -> Claim {
        let was_started = self.package.open(verdict.name).is_some();
        let id = self.package.end(verdict, line.position, line.moment());
        if !was_started {
            self.package.print(id, &[self.unowned.as_str()]);
        }
        self.unowned.clear();
        self.verdicts.retain(|judged| judged.indent < line.indent());
        self.verdicts.truncate(MAX_NESTING);
        self.verdicts.push(Judged { test: id, indent: line.indent() });
        (self.running, self.current) = (None, Some(id));
        GO_TEST.of_verdict(verdict.status)
    }

    fn other_line(&mut self, line: &ConsoleLine<'_>, text: &str) -> Option<Claim> {
        let continues_entry = self.entry_indent.is_some_and(|indent| line.indent() > indent || text.is_empty());
        if self.crashed.is_none() && !continues_entry && starts_crash(text) {
            let recovered_in = if text.contains(" [recovered") { self.last_judged() } else { None };
            self.crashed = Some(Crash { position: line.position, moment: line.moment(), recovered_in });
        }
        if self.is_reading_crash() {
            self.package.crash.push_line(line.text);
        } else if !line.is_log_record && self.running.is_none() && self.builds.observe(line.text) {
            return Some(GO_TEST);
        }
        let is_entry = !continues_entry && !line.is_log_record && go_entry(text).is_some();
        if !continues_entry {
            self.entry_indent = is_entry.then(|| line.indent());
        }
        self.current = self.owner(line, is_entry || continues_entry);
        match self.current {
            Some(id) => self.package.print(id, &[&lines::with_newlines(line), "\n"]),
            None if is_entry || continues_entry => self.unowned.push_line(line.text),
            None if text.is_empty() || line.is_log_record => {}
            None => {
                self.unowned.clear();
                self.last_words.clear();
                self.last_words.push_str(&text[..text.floor_char_boundary(LAST_WORDS_BYTES)]);
            }
        }
        ((is_entry || continues_entry) && self.current.is_some()).then_some(GO_TEST)
    }

    fn owner(&mut self, line: &ConsoleLine<'_>, is_logged: bool) -> Option<Id> {
        if let Some(id) = self.running.or(self.crashed.as_ref().and_then(|crash| crash.recovered_in)) {
            return Some(id);
        }
        if line.trimmed().is_empty() {
            return None;
        }
        let above = self.verdicts.iter().rev().find(|judged| judged.indent < line.indent());
        let owner = above.map(|judged| judged.test).or(if is_logged { self.last_judged() } else { None });
        // An example's `got:` and `want:` are not indented, and a log record may come between any two lines.
        let is_example = |id: &Id| {
            self.package
                .get(*id)
                .is_some_and(|test| test.result.status == Status::Failed && test.result.name.starts_with("Example"))
        };
        let owner = owner.or(self.last_judged().filter(is_example));
        if owner.is_none() && !line.is_log_record {
            self.verdicts.clear();
        }
        owner
    }

    fn end_package(&mut self, end: PackageEnd<'_>, out: &mut Out<'_>) {
        let PackageEnd { mut suite, execution, unbuilt } = end;
        if execution.is_some() {
            return self.close_package(Some(suite), execution, out);
        }
        // No tests ran in it, so those seen so far belong to a package that is still to be named.
        suite.failure_message = unbuilt.map(|note| self.builds.of(&suite.name).unwrap_or_else(|| note.to_owned()));
        out.suite(suite);
    }

    fn close_package(&mut self, suite: Option<TestSuite>, execution: Option<&str>, out: &mut Out<'_>) {
        let mut package = mem::take(&mut self.package);
        let is_timeout = package.crash.as_str().trim_start().starts_with("panic: test timed out");
        let is_test_binary =
            suite.as_ref().map_or(!package.is_empty() || is_timeout, |suite| suite.status == Status::Failed);
        if let Some(crash) = self.crashed.take()
            && is_test_binary
        {
            package.blame(Some(crash.position), crash.moment);
        }
        let hints = TestHints { execution: execution.map(str::to_owned), ..TestHints::default() };
        package.close(suite, &self.last_words, &hints, out);
        *self = GoTest { builds: mem::take(&mut self.builds), ..GoTest::default() };
    }
}
