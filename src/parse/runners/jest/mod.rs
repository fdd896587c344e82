//! The console output of Jest, which prints all about a file when that has run.
//!
//! ```text
//! FAIL ./kettle.test.js
//!   kettle                            the tree of tests, with --verbose or for a single file
//!     ✓ fills (17 ms)
//!     ✕ boils (7 ms)
//!
//!   ● kettle › boils                  each failure, which makes one row with its line in the tree
//!
//!     too cold
//!       at Object.toBe (kettle.test.js:4:36)
//!
//! Tests:       1 failed, 1 passed, 2 total
//! ```

#[cfg(test)]
mod cases;

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem;

use super::captured::Captured;
use super::failure::{Failure, without_column};
use super::totals::{Totals, count_of};
use super::{Claim, ConsoleLine, Moment, Out, Outer, Runner, seconds, set_times};
use crate::model::hints::Origin;
use crate::model::limits::MAX_NESTING;
use crate::model::{Framework, Position, Status, TestResult, TestSuite};
use crate::text::split_word;

const JEST: Claim = Claim::plain("jest");
const UNRUN: &str = "Test suite failed to run";
/// Past this, the tests of a file are let go before it ends.
const HELD_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Jest {
    file: Option<File>,
    /// Below `Summary of all failing tests`, which repeats them.
    is_in_summary: bool,
    earlier_runs: usize,
    failed: usize,
    failed_in_summary: usize,
    failed_in_groups: usize,
    passed: usize,
    /// The files that could not be run, which the summary repeats too.
    unrun: HashSet<String>,
}

#[derive(Default)]
struct File {
    path: String,
    has_failed: bool,
    /// Its heading has the time that a slow file took, which tells two runs of it apart.
    execution: String,
    /// Of its heading.
    indent: usize,
    end: Option<Moment>,
    /// Its failures may have been told before.
    is_repeat: bool,
    is_in_tree: bool,
    /// The `describe` blocks around this line of the tree, outermost first.
    groups: Vec<Group>,
    tests: Vec<TestResult>,
    held_bytes: usize,
    /// For each name, the failed tests of the tree that have no text yet.
    unexplained: HashMap<String, VecDeque<usize>>,
    explained: HashSet<String>,
    failure: Option<Bullet>,
    /// Why it could not be run.
    unrun: Option<Failure>,
}

struct Group {
    indent: usize,
    title: String,
}

/// A `●` line and the text below it.
struct Bullet {
    name: String,
    indent: usize,
    position: Position,
    text: Captured,
}

impl Runner for Jest {
    fn framework(&self) -> Framework {
        Framework::Jest
    }

    fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, _outer: Outer, out: &mut Out<'_>) -> Option<Claim> {
        // A failure may quote another run of Jest.
        if let Some(failure) = self.file.as_mut().and_then(|file| file.failure.as_mut())
            && (text.is_empty() || line.indent() > failure.indent)
        {
            failure.text.push_line(line.text);
            return None;
        }
        let grouped = actions_group(text).map(|path| (Status::Failed, path));
        if let Some((status, path)) = heading(text).or(grouped) {
            // So may what a test logs.
            if self.file.as_ref().is_some_and(|file| line.indent() > file.indent + 2) {
                return None;
            }
            self.end_file(out);
            self.file = Some(File {
                path: path.to_owned(),
                execution: format!("{} {text}", self.earlier_runs),
                has_failed: status == Status::Failed,
                indent: line.indent(),
                end: line.moment().map(|moment| Moment::inferred(moment.ts)),
                is_in_tree: true,
                is_repeat: self.is_in_summary || grouped.is_some(),
                ..File::default()
            });
            return Some(JEST.of_verdict(status));
        }
        if text == "Summary of all failing tests" {
            self.end_file(out);
            self.is_in_summary = true;
            return Some(JEST);
        }
        self.file.as_ref()?;
        if text.starts_with("Tests: ") && text.ends_with(" total") {
            self.end_file(out);
            let next = Jest { earlier_runs: self.earlier_runs + 1, ..Jest::default() };
            mem::replace(self, next).compare(text, line.position, out);
            return Some(JEST);
        }
        if self.file.as_ref()?.held_bytes > HELD_BYTES {
            self.deliver_tests(out);
        }
        self.file.as_mut()?.observe(line, text, out)
    }

    fn is_active(&self) -> bool {
        self.file.is_some()
    }

    fn current_test(&self) -> Option<&str> {
        let name = self.file.as_ref()?.failure.as_ref()?.name.as_str();
        (name != UNRUN).then_some(name)
    }

    fn close(&mut self, out: &mut Out<'_>) {
        self.end_file(out);
        *self = Jest::default();
    }

    #[cfg(test)]
    fn samples(&self) -> &'static [&'static str] {
        &[fixture!("jest/default.log"), fixture!("jest/one-file.log")]
    }
}

impl Jest {
    fn end_file(&mut self, out: &mut Out<'_>) {
        self.deliver_tests(out);
        if let Some(File { path, unrun: Some(reason), .. }) = self.file.take()
            && self.unrun.insert(path.clone())
        {
            out.suite(TestSuite {
                framework: Framework::Jest,
                name: path,
                status: Status::Failed,
                failure_message: reason.message,
                ..TestSuite::default()
            });
        }
    }

    fn deliver_tests(&mut self, out: &mut Out<'_>) {
        let Some(file) = &mut self.file else { return };
        file.end_failure(out);
        file.unexplained.clear();
        file.held_bytes = 0;
        let tests = mem::take(&mut file.tests);
        for mut test in tests {
            let has_failed = test.status == Status::Failed;
            if file.is_repeat {
                test.hints.origin = Origin::Mention;
                let count = if self.is_in_summary { &mut self.failed_in_summary } else { &mut self.failed_in_groups };
                *count += usize::from(has_failed);
            } else {
                set_times(&mut test, None, file.end);
                self.failed += usize::from(has_failed);
                self.passed += usize::from(test.status == Status::Passed);
            }
            // Jest shows only the last of a test's attempts.
            if has_failed {
                test.hints.ruling = Some(Status::Failed);
            }
            out.test(test);
        }
    }

    /// `text` is such as `Tests: 1 failed, 1 passed, 2 total`.
    fn compare(self, text: &str, position: Position, out: &mut Out<'_>) {
        let totals = Totals { runner: "Jest", position };
        let failed = self.failed.max(self.failed_in_summary).max(self.failed_in_groups);
        totals.compare("failed", count_of(text, "failed").or(Some(0)), failed, out);
        // Only the tree names passes.
        if self.passed > 0 {
            totals.compare("passed", count_of(text, "passed"), self.passed, out);
        }
    }
}

impl File {
    fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> Option<Claim> {
        self.end_failure(out);
        if let Some(title) = text.strip_prefix("● ") {
            self.is_in_tree = false;
            if !self.has_failed || line.indent() > self.indent + 2 || !names_failure(title) {
                return None;
            }
            let name = title.replace(" › ", " ");
            self.failure =
                Some(Bullet { name, indent: line.indent(), position: line.position, text: Captured::default() });
            return Some(JEST.of_verdict(Status::Failed));
        }
        self.is_in_tree &= !text.starts_with("console.");
        // A title may have several lines, of which only the first is indented.
        if !self.is_in_tree || line.indent() <= self.indent {
            return None;
        }
        self.groups.retain(|group| group.indent < line.indent());
        let (sign, title) = split_word(text);
        let (status, title) = match sign {
            "✓" | "√" => (Status::Passed, title),
            "✕" | "×" if self.has_failed => (Status::Failed, title),
            "○" => (Status::Skipped, title.strip_prefix("skipped ")?),
            // A test that is still to be written.
            "✎" => return Some(JEST),
            _ => {
                self.groups.truncate(MAX_NESTING);
                self.groups.push(Group { indent: line.indent(), title: text.to_owned() });
                return None;
            }
        };
        // Old versions only count the tests that they skip.
        if status == Status::Skipped
            && matches!(split_word(title), (count, "test" | "tests") if count.parse::<u32>().is_ok())
        {
            return Some(JEST);
        }
        let (title, duration_s) = without_duration(title);
        let titles: Vec<&str> = self.groups.iter().map(|group| group.title.as_str()).chain([title]).collect();
        let name = titles.join(" ");
        if status == Status::Failed {
            self.unexplained.entry(name.clone()).or_default().push_back(self.tests.len());
        }
        self.add(name, status, line.position).duration_s = duration_s;
        Some(JEST.of_verdict(status))
    }

    fn add(&mut self, name: String, status: Status, position: Position) -> &mut TestResult {
        self.held_bytes += size_of::<TestResult>() + name.len() + self.path.len() + self.execution.len();
        let suite = self.path.clone();
        let mut test =
            TestResult { position, framework: Framework::Jest, suite, name, status, ..TestResult::default() };
        test.hints.execution = Some(self.execution.clone());
        // jest-junit names a suite after its first `describe`.
        test.hints.has_own_suite_name = true;
        let at = self.tests.len();
        self.tests.push(test);
        &mut self.tests[at]
    }

    fn end_failure(&mut self, out: &mut Out<'_>) {
        let Some(Bullet { name, position, text, .. }) = self.failure.take() else { return };
        let reason = read_failure(text.as_str());
        if name == UNRUN {
            self.unrun = self.unrun.take().or(Some(reason));
            return;
        }
        let in_tree = self.unexplained.get_mut(&name).and_then(VecDeque::pop_front);
        // A test that fails in several ways has a bullet for each, and is explained by the first.
        if !self.explained.insert(name.clone()) && in_tree.is_none() {
            return;
        }
        self.held_bytes += 2 * text.len();
        let test = match in_tree {
            Some(at) => &mut self.tests[at],
            None => self.add(name, Status::Failed, position),
        };
        test.position = position;
        test.output = text.finish(out.sink);
        reason.explain(test);
    }
}

/// Reads `FAIL project path (1.2 s)`, in which the project and the time are optional.
fn heading(text: &str) -> Option<(Status, &str)> {
    const ENDINGS: [&str; 10] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "coffee"];
    let (status, rest) = match text.split_at_checked(5)? {
        ("PASS ", rest) => (Status::Passed, rest),
        ("FAIL ", rest) => (Status::Failed, rest),
        _ => return None,
    };
    let rest = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map_or(rest, |(rest, _)| rest);
    let path = rest.split_whitespace().next_back()?;
    // Vitest goes on with `> group > test`.
    let is_test_file = ENDINGS.contains(&path.rsplit_once('.')?.1) && !rest.contains(" > ");
    is_test_file.then(|| (status, path.trim_start_matches("./")))
}

/// The file whose failures Jest's reporter for GitHub Actions puts into this group.
fn actions_group(text: &str) -> Option<&str> {
    text.strip_prefix("##[group]").or(text.strip_prefix("::group::"))?.strip_prefix("Errors thrown in ")
}

/// Jest gives its own remarks a bullet too.
fn names_failure(title: &str) -> bool {
    const REMARKS: [&str; 4] = ["Validation Warning", "Validation Error", "Deprecation Warning", "Cannot log after"];
    title != "Console" && !title.starts_with(' ') && !REMARKS.iter().any(|remark| title.starts_with(remark))
}

/// Reads `title (17 ms)`.
fn without_duration(text: &str) -> (&str, Option<f64>) {
    let timed = || {
        let (title, time) = text.strip_suffix("ms)")?.rsplit_once(" (")?;
        Some((title, Some(seconds(time)? / 1000.0)))
    };
    timed().unwrap_or((text, None))
}

/// The message stands above the quoted code and the stack.
fn read_failure(text: &str) -> Failure {
    let is_code = |line: &str| {
        let numbered = line.trim_start_matches([' ', '>']).split_once(" |");
        numbered.is_some_and(|(number, _)| number.parse::<u32>().is_ok())
    };
    let message: Vec<&str> = text.lines().take_while(|line| !is_code(line) && frame(line).is_none()).collect();
    let is_own = |place: &&str| {
        !place.contains("node_modules") && !place.starts_with("node:") && !place.starts_with("internal/")
    };
    Failure::new(&message.join("\n"), text.lines().filter_map(frame).find(is_own))
}

/// The place in `at brew (pot.js:4:36)` or `at pot.js:4:36`.
fn frame(line: &str) -> Option<&str> {
    let rest = line.trim().strip_prefix("at ")?;
    let place = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')).map_or(rest, |(_, place)| place);
    (place.contains(':') && place.ends_with(|last: char| last.is_ascii_digit())).then(|| without_column(place))
}
