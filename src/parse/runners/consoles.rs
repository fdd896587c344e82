//! Shows the lines of one source to every runner.

use super::{Claim, ConsoleLine, LineStarts, Out, Outer, RUNNERS, Runner};
use crate::model::Sink;

/// How the lines around a log that ci-operator quotes begin.
const PART_STARTS: LineStarts = LineStarts { strong: &[], weak: &["Container [a-z-]+ exited with code "] };

/// How the lines of each runner begin.
pub(crate) fn line_starts() -> Vec<LineStarts> {
    RUNNERS.iter().map(|start| start().line_starts()).chain([PART_STARTS]).collect()
}

pub(crate) struct Consoles {
    runners: Vec<Box<dyn Runner>>,
    /// Whether any runner is. It is asked for every log record.
    is_active: bool,
    /// ci-operator's log quotes the logs of failed steps, some of them twice. Each quotation is a part.
    part: u32,
}

impl Consoles {
    pub(crate) fn new() -> Consoles {
        Consoles { runners: RUNNERS.iter().map(|start| start()).collect(), is_active: false, part: 0 }
    }

    /// Whether log records and blank lines matter here, since they may be a test's output.
    #[inline]
    pub(crate) fn is_active(&self) -> bool {
        self.is_active
    }

    /// The test that printed the line just observed.
    pub(crate) fn current_test(&self) -> Option<&str> {
        if !self.is_active {
            return None;
        }
        self.runners.iter().find_map(|runner| runner.current_test())
    }

    pub(crate) fn observe(&mut self, line: &ConsoleLine<'_>, sink: &mut dyn Sink) -> Option<Claim> {
        let text = line.trimmed();
        if separates_parts(text) {
            self.gap(sink);
            self.part = self.part.saturating_add(1);
            return None;
        }
        let out = &mut Out { sink, part: self.part };
        let mut outer = Outer::default();
        let mut claim = None;
        let mut is_active = false;
        for runner in &mut self.runners {
            if claim.is_none_or(|claim: Claim| claim.is_tentative) {
                claim = runner.observe(line, text, outer, out).or(claim);
                outer.is_claimed = claim.is_some();
            }
            if runner.is_active() {
                is_active = true;
                outer.suite = runner.is_in_suite().then(|| runner.framework()).or(outer.suite);
            }
        }
        self.is_active = is_active;
        claim
    }

    /// Lines are missing here, so nothing before pairs with anything after.
    pub(crate) fn gap(&mut self, sink: &mut dyn Sink) {
        let out = &mut Out { sink, part: self.part };
        for runner in &mut self.runners {
            runner.close(out);
        }
        self.is_active = false;
    }

    pub(crate) fn finish(mut self, sink: &mut dyn Sink) {
        self.gap(sink);
    }
}

/// Whether ci-operator says this before or after it quotes a step's log.
fn separates_parts(text: &str) -> bool {
    text.starts_with("Logs for container ")
        || text.starts_with("Container ") && text.contains(" exited with code ")
        || text.starts_with("Step ") && text.contains(" failed after ")
        || text.starts_with("Link to step on registry info site")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Collected;

    /// How many tests and suites the runner finds in a text, with no other runner before it.
    fn rows_found(mut runner: Box<dyn Runner>, text: &str) -> usize {
        let mut found = Collected::default();
        let out = &mut Out { sink: &mut found, part: 0 };
        for text in text.lines() {
            runner.observe(&ConsoleLine { text, ..ConsoleLine::default() }, text.trim(), Outer::default(), out);
        }
        runner.close(out);
        assert!(!runner.is_active());
        found.tests.len() + found.suites.len()
    }

    #[test]
    fn each_sample_is_read_by_its_runner_and_by_no_other() {
        for owner in RUNNERS.iter().map(|start| start()) {
            assert!(!owner.samples().is_empty(), "{:?} has no samples", owner.framework());
            for sample in owner.samples() {
                for runner in RUNNERS.iter().map(|start| start()) {
                    let framework = runner.framework();
                    let is_read = rows_found(runner, sample) > 0;
                    assert_eq!(is_read, framework == owner.framework(), "{framework:?} on\n{sample}");
                }
            }
        }
    }
}
