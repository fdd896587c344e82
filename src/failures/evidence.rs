//! What is known of one run, as far as it bears on why it failed.

use std::rc::Rc;

use anyhow::Result;

use crate::model::{Level, Micros, Status};

pub(crate) struct Evidence<'a> {
    /// As in `runs.result`.
    pub(crate) result: Option<String>,
    /// Every step, in the order of `intervals`.
    pub(crate) steps: Vec<Step>,
    /// The tests that failed for good, and the suites that broke.
    pub(crate) tests: Vec<FailedTest>,
    pub(crate) logs: &'a dyn Logs,
}

/// Reads the run's logs on demand: most of them have no bearing.
pub(crate) trait Logs {
    /// The sources that have records, sorted.
    fn sources(&self) -> Vec<&str>;
    /// Whether a source may be the output of a job or a program that died, as far as can be told without its text.
    fn may_tell_of_failure(&self, source: &str) -> Result<bool>;
    /// At most so many of its last records.
    fn tail(&self, source: &str, records: usize) -> Result<Rc<Log>>;
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Step {
    pub(crate) source: String,
    pub(crate) line: u64,
    pub(crate) name: String,
    pub(crate) status: Status,
    pub(crate) phase: Option<String>,
    /// The CI system whose console has it; `None` for ci-operator.
    pub(crate) system: Option<String>,
    pub(crate) start_ts: Option<Micros>,
    pub(crate) end_ts: Option<Micros>,
    pub(crate) message: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FailedTest {
    pub(crate) source: String,
    pub(crate) line: Option<u64>,
    pub(crate) suite: String,
    /// `None` for a suite whose failure belongs to no test.
    pub(crate) name: Option<String>,
    pub(crate) ts: Option<Micros>,
    pub(crate) message: Option<String>,
    pub(crate) output: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Log {
    pub(crate) source: String,
    pub(crate) records: Vec<Record>,
}

#[derive(Debug, Default)]
pub(crate) struct Record {
    pub(crate) line: u64,
    pub(crate) ts: Option<Micros>,
    pub(crate) level: Option<Level>,
    pub(crate) is_ci_operators: bool,
    pub(crate) message: String,
}

/// One line of a record, or of a test's or step's message.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Line<'a> {
    pub(crate) number: u64,
    pub(crate) ts: Option<Micros>,
    /// Only a record's first line has one.
    pub(crate) level: Option<Level>,
    /// Whether its record has the format of ci-operator.
    pub(crate) is_ci_operators: bool,
    pub(crate) text: &'a str,
}

impl Log {
    pub(crate) fn lines(&self) -> Vec<Line<'_>> {
        let mut lines = Vec::with_capacity(self.records.len());
        for (index, record) in self.records.iter().enumerate() {
            // Where newlines were lost, several records share a line.
            let last = self.records.get(index + 1).map_or(u64::MAX, |next| next.line.max(record.line));
            let mut level = record.level;
            for (number, text) in (record.line..).zip(record.message.split('\n')) {
                lines.push(Line {
                    number: number.min(last),
                    ts: record.ts,
                    level: level.take(),
                    is_ci_operators: record.is_ci_operators,
                    text,
                });
            }
        }
        lines
    }
}

/// The lines of a message that a report file holds. They all have the place of the report's entry.
pub(crate) fn lines_of(message: &str, number: u64, ts: Option<Micros>) -> Vec<Line<'_>> {
    message.lines().map(|text| Line { number, ts, text, ..Line::default() }).collect()
}

/// The lines with numbers from `first` to `last`.
pub(crate) fn between<'a, 'b>(lines: &'b [Line<'a>], first: u64, last: u64) -> &'b [Line<'a>] {
    let lines = &lines[..lines.partition_point(|line| line.number <= last)];
    &lines[lines.partition_point(|line| line.number < first)..]
}

/// The lines as a terminal would leave them, less those that are blank or only steer a CI system's page.
pub(crate) fn visible<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    const MARKERS: [&str; 8] = [
        "travis_fold:",
        "travis_time:",
        "section_start:",
        "section_end:",
        "##[endgroup]",
        "##[debug]",
        "::endgroup::",
        "[Pipeline] ",
    ];
    let is_shown = |text: &&str| !text.trim().is_empty() && !MARKERS.iter().any(|marker| text.starts_with(marker));
    let shown = |line: &Line<'a>| Some(Line { text: line.text.rsplit('\r').find(is_shown)?.trim_end(), ..*line });
    lines.iter().filter_map(shown).collect()
}
