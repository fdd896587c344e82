//! Ginkgo's specs in `go test -json`: as tests of their own in the report that Ginkgo writes in that form, or as its
//! console in the output of the test that runs the suite.

use crate::model::{Framework, Micros, Position, Status, TestResult};
use crate::parse::runners::ginkgo::names::after_hook;
use crate::parse::runners::ginkgo::{Ginkgo, timeline};
use crate::parse::runners::{ConsoleLine, Out, Outer, Runner, failure};

/// Output comes in pieces. A line that is longer than this is read in parts.
const LINE_BYTES: usize = 1 << 20;

pub(super) fn is_spec(name: &str) -> bool {
    name.starts_with("[It] ") || after_hook(name).is_some()
}

/// Delivers a test of Ginkgo's own report as its console and its JUnit report would have it.
pub(super) fn deliver(mut test: TestResult, out: &mut Out<'_>) {
    match test.name.strip_prefix("[It] ") {
        Some(name) => test.name = name.to_owned(),
        None if test.status == Status::Failed => {}
        None => return,
    }
    test.framework = Framework::Ginkgo;
    // The report names the package where the others name the suite.
    test.hints.has_own_suite_name = true;
    let output = test.output.take();
    let attempts = timeline::attempts(output.as_deref().unwrap_or_default());
    for text in &attempts.retried {
        out.test(timeline::retried_attempt(&test, text));
    }
    test.hints.ruling = timeline::ruling(test.status, !attempts.retried.is_empty());
    if test.status == Status::Failed {
        failure::in_ginkgo_2(attempts.last).unwrap_or_default().explain(&mut test);
    }
    out.test(TestResult { output, ..test });
}

/// Reads Ginkgo's console out of the `output` events of one package.
#[derive(Default)]
pub(super) struct Console {
    ginkgo: Ginkgo,
    unfinished_line: String,
}

impl Console {
    pub(super) fn starts_at(output: &str) -> bool {
        output.starts_with("Running Suite: ")
    }

    pub(super) fn print(&mut self, output: &str, position: Position, stamp: Option<Micros>, out: &mut Out<'_>) {
        for piece in output.split_inclusive('\n') {
            self.unfinished_line.push_str(piece);
            if piece.ends_with('\n') || self.unfinished_line.len() > LINE_BYTES {
                let text = self.unfinished_line.trim_end();
                let line = ConsoleLine { text, position, stamp, ..ConsoleLine::default() };
                self.ginkgo.observe(&line, line.trimmed(), Outer::default(), out);
                self.unfinished_line.clear();
            }
        }
    }

    pub(super) fn close(&mut self, out: &mut Out<'_>) {
        self.ginkgo.close(out);
    }
}
