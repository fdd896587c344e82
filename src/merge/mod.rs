//! Each fact once: what several sources of a run report is merged into one row.
//!
//! A run's reports are gone through twice, in the same order (by source name, then as the parser gave them): once to
//! choose among the copies, once to write the rows. Only short keys are held in between.

mod monitor;
mod spans;
mod steps;
mod suites;
mod tests;

use serde::{Deserialize, Serialize};

use self::monitor::MonitorMerger;
use self::steps::StepMerger;
use self::suites::SuiteMerger;
use self::tests::TestMerger;
use crate::model::{Attrs, Event, Interval, IntervalKind, Sink, TestResult, TestSuite, hints};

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
pub(crate) struct RunMerger {
    monitor: MonitorMerger,
    steps: StepMerger,
    tests: TestMerger,
    suites: SuiteMerger,
}

impl RunMerger {
    /// The first pass. `source` numbers the run's sources in the order of their names.
    pub(crate) fn observe(&mut self, source: u32, report: &Report) {
        match report {
            Report::Monitor(event, attrs) => self.monitor.observe(event, attrs),
            Report::Interval(step) if step.kind == IntervalKind::Step => self.steps.observe(source, step),
            Report::Test(test) => self.tests.observe(source, test),
            Report::Suite(suite) => self.suites.observe(source, suite),
            Report::Event(..) | Report::Interval(_) => {}
        }
    }

    /// Between the passes.
    pub(crate) fn decide(&mut self) {
        self.monitor.decide();
        self.steps.decide();
        self.tests.decide();
        self.suites.decide();
    }

    /// The second pass: gives `rows` what the report becomes, if anything. The rows belong to the report's source.
    pub(crate) fn resolve(&mut self, source: u32, report: Report, rows: &mut dyn Sink) {
        let interval = match report {
            Report::Event(event, attrs) => return rows.event(&event, &attrs),
            Report::Suite(suite) => {
                return self.suites.resolve(source, suite).into_iter().for_each(|suite| rows.suite(suite));
            }
            Report::Monitor(event, mut attrs) => self.monitor.resolve(event, &attrs).and_then(|event| {
                let is_span = event.duration_s.is_some() || attrs.get(hints::OPEN).is_some();
                hints::remove(&mut attrs);
                rows.event(&event, &attrs);
                is_span.then(|| spans::interval_of(&event, &attrs))?
            }),
            Report::Interval(step) if step.kind == IntervalKind::Step => self.steps.resolve(source, step),
            Report::Interval(interval) => Some(interval),
            Report::Test(test) => self.tests.resolve(source, test).and_then(|test| {
                let interval = tests::interval_of(&test);
                rows.test(test);
                interval
            }),
        };
        interval.into_iter().for_each(|interval| rows.interval(interval));
    }
}

/// The rows of a run whose sources have these texts.
#[cfg(test)]
pub(crate) fn merge_texts(sources: &[&str]) -> crate::model::Collected {
    let mut reports = Vec::new();
    for (source, text) in (0..).zip(sources) {
        let found = crate::parse::read_text(text);
        let event = |(event, attrs): (Event<'static>, _)| {
            if event.format == "monitor" { Report::Monitor(event, attrs) } else { Report::Event(event, attrs) }
        };
        let events = found.events.into_iter().map(event).chain(found.intervals.into_iter().map(Report::Interval));
        let tests = found.tests.into_iter().map(Report::Test).chain(found.suites.into_iter().map(Report::Suite));
        reports.extend(events.chain(tests).map(|report| (source, report)));
    }
    let (mut merger, mut rows) = (RunMerger::default(), crate::model::Collected::default());
    reports.iter().for_each(|(source, report)| merger.observe(*source, report));
    merger.decide();
    reports.into_iter().for_each(|(source, report)| merger.resolve(source, report, &mut rows));
    rows
}
