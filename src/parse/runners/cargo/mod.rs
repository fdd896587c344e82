//! Rust's tests: `cargo test`, a test binary that is run directly, and cargo-nextest, which runs one for each test.

#[cfg(test)]
mod cases;
mod libtest;
mod nextest;
pub(super) mod panic;

use std::mem;

use super::captured::Captured;
use super::{Claim, ConsoleLine, Out, Outer, Runner};
use crate::model::{Framework, Status, TestResult, TestSuite};

const CARGO: Claim = Claim::plain("cargo_test");

#[derive(Default)]
pub(super) struct Cargo {
    /// The binary that cargo has said it runs next.
    announced: String,
    binary: Option<libtest::Binary>,
    nextest: Option<nextest::Run>,
}

impl Runner for Cargo {
    fn framework(&self) -> Framework {
        Framework::Cargo
    }

    fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, _outer: Outer, out: &mut Out<'_>) -> Option<Claim> {
        if self.binary.as_mut().is_some_and(|binary| binary.is_nested(line, text)) {
            return None;
        }
        if nextest::is_start(text) {
            self.close(out);
            self.nextest = Some(nextest::Run::default());
            return Some(CARGO);
        }
        if self.binary.is_none()
            && let Some(status) = nextest::status_line(text)
        {
            return Some(self.nextest.get_or_insert_default().take(&status, line, out));
        }
        if let Some(run) = &mut self.nextest {
            let has_ended = run.may_have_ended() && !text.is_empty() || text.starts_with("error: test run failed");
            if !has_ended && !text.starts_with("Doc-tests ") {
                run.print(line, text, out);
                return None;
            }
            self.close(out);
        }
        self.libtest_line(line, text, out)
    }

    fn is_active(&self) -> bool {
        self.binary.is_some() || self.nextest.is_some()
    }

    fn current_test(&self) -> Option<&str> {
        let of_binary = || self.binary.as_ref()?.current_test();
        self.nextest.as_ref().and_then(nextest::Run::current_test).or_else(of_binary)
    }

    fn close(&mut self, out: &mut Out<'_>) {
        if let Some(binary) = self.binary.take() {
            binary.close(TestSuite::default(), None, out);
        }
        if let Some(run) = self.nextest.take() {
            run.close(out);
        }
    }

    #[cfg(test)]
    fn samples(&self) -> &'static [&'static str] {
        &[fixture!("cargo/default.log"), fixture!("cargo/quiet.log"), fixture!("cargo/nextest.log")]
    }
}

impl Cargo {
    fn libtest_line(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> Option<Claim> {
        if let Some(name) = announced_binary(text) {
            self.announced = name.to_owned();
            return Some(CARGO);
        }
        if libtest::is_start(text) {
            self.close(out);
            self.binary = Some(libtest::Binary::new(mem::take(&mut self.announced)));
            return Some(CARGO);
        }
        if self.binary.is_none() && libtest::is_midway(text) {
            self.binary = Some(libtest::Binary::default());
        }
        let binary = self.binary.as_mut()?;
        if let Some(totals) = text.strip_prefix("test result: ") {
            self.binary.take()?.end(totals, line.position, out);
            return Some(CARGO);
        }
        // The binary died before it could sum up.
        if text.starts_with("process didn't exit successfully: ") && binary.is_in_progress() {
            let suite =
                TestSuite { status: Status::Failed, failure_message: Some(text.to_owned()), ..TestSuite::default() };
            self.binary.take()?.close(suite, None, out);
            return None;
        }
        binary.observe(line, text, out)
    }
}

/// Reads `Running tests/pot.rs (target/debug/deps/pot-807d1edb38d88219)` or `Doc-tests tea`.
fn announced_binary(text: &str) -> Option<&str> {
    if let Some(name) = text.strip_prefix("Doc-tests ") {
        return Some(name);
    }
    let path = text.strip_prefix("Running ")?.trim_end_matches([')', '`']).trim_end_matches(".exe");
    let (name, hash) = path.rsplit(['/', '\\']).next()?.rsplit_once('-')?;
    (hash.len() == 16 && hash.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(name)
}

/// Gives a test its output, and the reason in that if it failed.
fn explain(test: &mut TestResult, output: Captured, out: &mut Out<'_>) {
    let reason = if test.status == Status::Failed { panic::read(output.as_str(), &test.name) } else { None };
    test.output = output.finish(out.sink);
    match reason {
        Some(reason) => reason.explain(test),
        // Other harnesses, and the compiler for a doctest, say why in their own ways.
        None if test.status == Status::Failed && test.failure_message.is_none() => {
            test.failure_message = test.output.as_deref().and_then(first_error);
        }
        None => {}
    }
}

fn first_error(output: &str) -> Option<String> {
    let error = output.lines().find(|line| line.contains("error: ") || line.contains("error["))?;
    Some(error.trim().to_owned())
}
