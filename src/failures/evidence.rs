//! What is known of one run, as far as it bears on why it failed.

use super::logs::Logs;
use crate::model::{Level, Micros, Status};
use crate::text::{holds_byte, split_at_newlines, split_lines, trim};

pub(crate) struct Evidence<'a, 'p> {
    /// As in `runs.result`.
    pub(crate) result: Option<String>,
    /// Every step, in the order of `intervals`.
    pub(crate) steps: Vec<Step>,
    /// The tests that failed for good, and the suites that broke.
    pub(crate) tests: Vec<FailedTest>,
    pub(super) logs: Logs<'a, 'p>,
    /// So many may read the logs.
    pub(super) threads: usize,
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

/// Cuts `count` records, each given as one line with all its text, at their newlines.
pub(super) fn lines_of_records<'a>(count: usize, records: impl Iterator<Item = Line<'a>>) -> Vec<Line<'a>> {
    let mut lines = Vec::<Line<'a>>::with_capacity(count);
    let mut start = 0;
    for record in records {
        // Where newlines were lost, several records share a line.
        if let Some((first, further)) = lines[start..].split_first_mut() {
            further.iter_mut().for_each(|line| line.number = line.number.min(record.number.max(first.number)));
        }
        start = lines.len();
        if !holds_byte(record.text, |byte| byte == b'\n') {
            lines.push(record);
            continue;
        }
        let mut level = record.level;
        for (number, text) in (record.number..).zip(split_at_newlines(record.text)) {
            lines.push(Line { number, level: level.take(), text, ..record });
        }
    }
    lines
}

/// The lines of a message that a report file holds. They all have the place of the report's entry.
pub(crate) fn lines_of(message: &str, number: u64, ts: Option<Micros>) -> Vec<Line<'_>> {
    split_lines(message).map(|text| Line { number, ts, text, ..Line::default() }).collect()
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
    let is_shown = |text: &&str| !trim(text).is_empty() && !MARKERS.iter().any(|marker| text.starts_with(marker));
    let last_shown = |text: &'a str| match holds_byte(text, |byte| byte == b'\r') {
        true => text.rsplit('\r').find(is_shown),
        false => Some(text).filter(is_shown),
    };
    let shown = |line: &Line<'a>| Some(Line { text: last_shown(line.text)?.trim_end(), ..*line });
    lines.iter().filter_map(shown).collect()
}
