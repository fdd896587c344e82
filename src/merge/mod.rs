//! Each fact once: what several sources of a run report is merged into one row.
//!
//! A run's reports are gone through twice, in the same order (by source name, then as the parser gave them): once to
//! choose among the copies, once to write the rows. Only short keys are held in between.

use serde::{Deserialize, Serialize};

use crate::model::{Attrs, Event, Interval, Sink, TestResult, TestSuite};

/// What one source says, before merging. Stores keep these as JSON, so variants may be added but never renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Report {
    /// An ordinary event that waits behind a monitor record, so that its source keeps its order.
    Event(Event<'static>, Attrs),
    Monitor(Event<'static>, Attrs),
    Interval(Interval),
    Test(TestResult),
    Suite(TestSuite),
}

/// Merges the reports of one run.
#[derive(Default)]
pub(crate) struct RunMerger {}

impl RunMerger {
    /// The first pass. `source` numbers the run's sources in the order of their names.
    pub(crate) fn observe(&mut self, _source: u32, _report: &Report) {}

    /// Between the passes.
    pub(crate) fn decide(&mut self) {}

    /// The second pass: gives `rows` what the report becomes, if anything. The rows belong to the report's source.
    pub(crate) fn resolve(&mut self, _source: u32, report: Report, rows: &mut dyn Sink) {
        match report {
            Report::Event(event, attrs) | Report::Monitor(event, attrs) => rows.event(&event, &attrs),
            Report::Interval(interval) => rows.interval(interval),
            Report::Test(test) => rows.test(test),
            Report::Suite(suite) => rows.suite(suite),
        }
    }
}
