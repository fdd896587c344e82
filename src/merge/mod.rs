//! Each fact once: what several sources of a run report is merged into one row.
//!
//! A run's reports are gone through twice, in the same order (by source name, then as the parser gave them): once to
//! choose among the copies, once to write the rows. Only short keys are held in between.

mod attempts;
mod monitor;
mod objects;
mod spans;
mod step_names;
mod steps;
mod suites;
mod version_1;

use serde::{Deserialize, Serialize};

use self::attempts::TestMerger;
use self::monitor::MonitorMerger;
use self::objects::ObjectMerger;
use self::steps::StepMerger;
use self::suites::SuiteMerger;
use crate::model::{Attrs, Event, Interval, MonitorHints, Object, Sink, TestResult, TestSuite};

/// What one source says, before merging. Stores keep these as JSON, so variants may be added but never renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Report {
    /// An ordinary event that waits behind a monitor record, so that its source keeps its order.
    Event(Event<'static>, Attrs),
    Monitor {
        event: Event<'static>,
        attrs: Attrs,
        hints: MonitorHints,
    },
    Interval(Interval),
    Test(TestResult),
    Suite(TestSuite),
    Object(Object),
    KubeEvent(Event<'static>, Attrs),
}

impl Report {
    /// Reads a report as any release has stored it.
    pub(crate) fn from_json(line: &str) -> serde_json::Result<Report> {
        // Only a key can look like this, since the quotes within a text are escaped.
        let is_of_cluster = line.starts_with(r#"{"object":"#) || line.starts_with(r#"{"kube_event":"#);
        let is_current = Report::is_event_json(line) || is_of_cluster || line.contains(r#""hints":"#);
        if is_current { serde_json::from_str(line) } else { version_1::from_json(line) }
    }

    pub(crate) fn is_event_json(line: &str) -> bool {
        line.starts_with(r#"{"event":"#)
    }
}

/// Merges the reports of one run.
#[derive(Default)]
pub(crate) struct RunMerger {
    monitor: MonitorMerger,
    objects: ObjectMerger,
    steps: StepMerger,
    tests: TestMerger,
    suites: SuiteMerger,
}

impl RunMerger {
    /// The first pass. `source` numbers the run's sources in the order of their names.
    pub(crate) fn observe(&mut self, source: u32, report: &Report) {
        match report {
            Report::Monitor { event, attrs, hints } => {
                self.monitor.observe(event, attrs, *hints);
                self.objects.observe_monitor(event, attrs, *hints);
            }
            Report::Object(object) => self.objects.observe_object(object),
            Report::KubeEvent(event, attrs) => self.objects.observe_event(event, attrs),
            Report::Interval(step) if steps::has_other_witnesses(step) => self.steps.observe(source, step),
            Report::Test(test) => self.tests.observe(source, test),
            Report::Suite(suite) => self.suites.observe(source, suite),
            Report::Event(..) | Report::Interval(_) => {}
        }
    }

    /// Between the passes.
    pub(crate) fn decide(&mut self) {
        self.monitor.decide();
        self.objects.decide();
        self.steps.decide();
        self.tests.decide();
        self.suites.decide();
    }

    /// The second pass: gives `rows` what the report becomes, if anything. The rows belong to the report's source.
    pub(crate) fn resolve(&mut self, source: u32, report: Report, rows: &mut dyn Sink) {
        match report {
            Report::Event(event, attrs) => rows.event(&event, &attrs),
            Report::Object(object) => self.objects.resolve_object(object, rows),
            Report::KubeEvent(event, attrs) => self.objects.resolve_event(&event, &attrs, rows),
            Report::Monitor { event, attrs, hints } => {
                let Some(event) = self.monitor.resolve(event, &attrs) else { return };
                rows.event(&event, &attrs);
                if monitor::is_span(&event, hints)
                    && let Some(interval) = spans::interval_of(&event, &attrs)
                {
                    rows.interval(interval);
                }
            }
            Report::Interval(step) if steps::has_other_witnesses(&step) => {
                if let Some(step) = self.steps.resolve(source, step) {
                    rows.interval(step);
                }
            }
            Report::Interval(interval) => rows.interval(interval),
            Report::Test(test) => {
                let Some(test) = self.tests.resolve(source, test) else { return };
                if let Some(interval) = attempts::interval_of(&test) {
                    rows.interval(interval);
                }
                rows.test(test);
            }
            Report::Suite(suite) => {
                if let Some(suite) = self.suites.resolve(source, suite) {
                    rows.suite(suite);
                }
            }
        }
    }
}

/// The rows of a run whose sources have these texts.
#[cfg(test)]
pub(crate) fn merge_texts(sources: &[&str]) -> crate::model::Collected {
    let mut reports = Vec::new();
    for (source, text) in (0..).zip(sources) {
        let found = crate::parse::read_text(text);
        let events =
            found.events.into_iter().enumerate().map(|(at, (event, attrs))| match found.monitor_hints.get(&at) {
                Some(&hints) => Report::Monitor { event, attrs, hints },
                None if event.format == "kube_event" => Report::KubeEvent(event, attrs),
                None => Report::Event(event, attrs),
            });
        let events = events.chain(found.objects.into_iter().map(Report::Object));
        let events = events.chain(found.intervals.into_iter().map(Report::Interval));
        let tests = found.tests.into_iter().map(Report::Test).chain(found.suites.into_iter().map(Report::Suite));
        reports.extend(events.chain(tests).map(|report| (source, report)));
    }
    let (mut merger, mut rows) = (RunMerger::default(), crate::model::Collected::default());
    reports.iter().for_each(|(source, report)| merger.observe(*source, report));
    merger.decide();
    reports.into_iter().for_each(|(source, report)| merger.resolve(source, report, &mut rows));
    rows
}
