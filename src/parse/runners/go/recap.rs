//! gotestsum's summary, which repeats each failed and skipped test with its output.

use super::lines::{Marker, Verdict, elapsed, marker, with_newlines};
use crate::model::hints::{Origin, TestHints};
use crate::model::{Framework, Status, TestResult};
use crate::parse::runners::captured::Captured;
use crate::parse::runners::{ConsoleLine, Out, failure};
use crate::text::split_word;

#[derive(Default)]
pub(super) struct Recap {
    open: Option<(TestResult, Captured)>,
    /// Subtests are listed before their parents.
    last_failed: String,
}

impl Recap {
    pub(super) fn current_test(&self) -> Option<&str> {
        self.open.as_ref().map(|(test, _)| test.name.as_str())
    }

    /// Whether the line belongs to the summary.
    pub(super) fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> bool {
        if let Some((test, rest)) = heading(text) {
            self.close(out);
            let mut output = Captured::default();
            output.push_line(&with_newlines(&ConsoleLine { text: rest, ..*line }));
            self.open = Some((TestResult { position: line.position, ..test }, output));
            return true;
        }
        let is_total = text.starts_with("DONE ") && text.contains(" tests");
        if is_total || matches!(text, "=== Failed" | "=== Skipped" | "=== Errors") {
            self.close(out);
            return true;
        }
        let Some((test, output)) = &mut self.open else { return false };
        match marker(text) {
            Some((Marker::Run(_), _)) => self.close(out),
            // Go's own mix-ups of parallel output put one test's verdict into another's.
            Some((Marker::Verdict(Verdict { name, status, duration_s }), _)) if name != test.name => {
                let other = TestResult {
                    suite: test.suite.clone(),
                    hints: test.hints.clone(),
                    position: line.position,
                    name: name.to_owned(),
                    status,
                    duration_s,
                    ..TestResult::default()
                };
                out.test(other);
            }
            Some(_) => {}
            None => output.push_line(&with_newlines(line)),
        }
        self.open.is_some()
    }

    pub(super) fn close(&mut self, out: &mut Out<'_>) {
        let Some((mut test, output)) = self.open.take() else { return };
        if test.status == Status::Failed {
            let is_parent = self.last_failed.strip_prefix(&test.name).is_some_and(|rest| rest.starts_with('/'));
            let read = if is_parent { failure::in_go_parent } else { failure::in_go_output };
            read(output.as_str()).unwrap_or_default().explain(&mut test);
            self.last_failed.clone_from(&test.name);
        }
        test.output = output.finish(out.sink);
        out.test(test);
    }
}

/// Reads `=== FAIL: package TestName (re-run 1) (0.25s)`, and gives what follows too.
fn heading(text: &str) -> Option<(TestResult, &str)> {
    let (word, rest) = text.strip_prefix("=== ")?.split_once(": ")?;
    let status = match word {
        "FAIL" => Status::Failed,
        "SKIP" => Status::Skipped,
        _ => return None,
    };
    let (package, rest) = split_word(rest);
    let (name, rest) = split_word(rest);
    let (rerun, rest) = match rest.find(") ") {
        Some(at) if rest.starts_with("(re-run") => rest.split_at(at + 2),
        _ => ("", rest),
    };
    let (duration_s, rest) = elapsed(rest)?;
    // Within its own module a package is named by its folder, which is not the name that other reports use.
    let is_import_path = package.split('/').next().is_some_and(|host| host.contains('.') && !host.starts_with('.'));
    let suite = if is_import_path { package.to_owned() } else { String::new() };
    let hints = TestHints { execution: Some(format!("{package} {rerun}")), ..TestHints::of(Origin::Mention) };
    let name = name.to_owned();
    Some((
        TestResult { framework: Framework::Go, suite, name, status, duration_s, hints, ..TestResult::default() },
        rest,
    ))
}
