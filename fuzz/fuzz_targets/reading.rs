//! Reads and merges one source, as an ingest would.

use crate::merge::{Report, RunMerger};
use crate::model::{Attrs, Event, Interval, Limit, MonitorHints, Object, Sink, Subject, TestResult, TestSuite};
use crate::parse::{self, Context, DateHints, Outcome, UserFormats};

#[derive(Default)]
struct Reports(Vec<Report>);

impl Sink for Reports {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.0.push(Report::Event(event.owned(), attrs.clone()));
    }

    fn monitor(&mut self, event: &Event<'_>, attrs: &Attrs, hints: MonitorHints) {
        self.0.push(Report::Monitor { event: event.owned(), attrs: attrs.clone(), hints });
    }

    fn kube_event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.0.push(Report::KubeEvent(event.owned(), attrs.clone()));
    }

    fn object(&mut self, object: Object) {
        self.0.push(Report::Object(object));
    }

    fn interval(&mut self, interval: Interval) {
        self.0.push(Report::Interval(interval));
    }

    fn test(&mut self, test: TestResult) {
        self.0.push(Report::Test(test));
    }

    fn suite(&mut self, suite: TestSuite) {
        self.0.push(Report::Suite(suite));
    }

    fn limit(&mut self, _limit: Limit) {}
}

/// Returns what the source reported before merging.
pub(crate) fn read(name: &str, mut bytes: &[u8]) -> (Vec<Report>, Outcome) {
    let dates = DateHints { modified: 1_735_600_000_000_000, ..DateHints::default() };
    let context =
        Context { name, writer: Subject::default(), node: None, dates, user_formats: &UserFormats::default() };
    let mut reports = Reports::default();
    let outcome = parse::read(&mut bytes, &context, &mut reports);
    let mut merger = RunMerger::default();
    reports.0.iter().for_each(|report| merger.observe(0, report));
    merger.decide();
    reports.0.iter().for_each(|report| merger.resolve(0, report.clone(), &mut Reports::default()));
    (reports.0, outcome)
}
