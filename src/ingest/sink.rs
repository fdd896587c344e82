//! Where the records of one source go: from its parser, and later from merging.

use std::any::Any;
use std::collections::BTreeSet;

use serde::Serialize;

use super::fresh::FreshReports;
use super::ledger::RowCounts;
use super::reports::{EventReport, Spool};
use super::tables::{Owner, Writers, event_row};
use crate::merge::Report;
use crate::model::{
    Attrs, Branch, Event, Interval, IntervalKind, Limit, MonitorHints, Object, PieceSink, Resource, Sink, TestResult,
    TestSuite,
};
use crate::schema::Table;
use crate::store::{DetachedRows, Worker};

/// A row group ends with each piece. Larger ones take more memory, and compress hardly better.
const PIECE_BYTES: usize = 4 << 20;
const MAX_NOTES: usize = 5;
const MAX_SORTED_BYTES: usize = 32 << 20;
/// Intervals that need not wait are written while they are still in the processor's cache.
const MAX_SETTLED_BYTES: usize = 256 << 10;

/// Intervals come when they end, and are stored by where they begin. Past a bound, they are sorted in stretches.
#[derive(Default)]
struct Sorter {
    intervals: Vec<Interval>,
    bytes: usize,
}

impl Sorter {
    /// Tells whether it is full.
    fn push(&mut self, interval: Interval) -> bool {
        let texts = [&interval.name, &interval.locator, &interval.message].into_iter().flatten().map(String::len);
        self.bytes += size_of::<Interval>() + texts.sum::<usize>() + interval.attrs.heap_bytes();
        self.intervals.push(interval);
        self.bytes >= MAX_SORTED_BYTES
    }

    fn drain(&mut self, take: impl FnMut(Interval)) {
        if !self.intervals.is_sorted_by_key(|interval| interval.position) {
            self.intervals.sort_by_cached_key(|interval| interval.position);
        }
        self.intervals.drain(..).for_each(take);
        self.bytes = 0;
    }
}

#[derive(Default)]
pub(super) struct Parsed {
    pub(super) records: u64,
    pub(super) unrecognized: u64,
    pub(super) rows: RowCounts,
    pub(super) limits: BTreeSet<Limit>,
    pub(super) notes: Vec<String>,
}

impl Parsed {
    fn count(&mut self, event: &Event<'_>) {
        self.records += 1;
        self.unrecognized += u64::from(event.format == "text");
    }
}

/// Takes what a parser finds. Once a record of a table has to wait for merging, those after it wait too, so that the
/// source keeps its order.
pub(super) struct SourceSink<'a, 'w> {
    owner: Owner<'a>,
    writers: &'a mut Writers<'w>,
    worker: &'a Worker<'a>,
    spool: Spool<'a>,
    sorter: Sorter,
    events_wait: bool,
    intervals_wait: bool,
    parsed: Parsed,
}

impl<'a, 'w> SourceSink<'a, 'w> {
    pub(super) fn new(
        run: &'a str,
        source: &'a str,
        writers: &'a mut Writers<'w>,
        worker: &'a Worker<'a>,
        fresh: &'a FreshReports,
    ) -> SourceSink<'a, 'w> {
        let owner = Owner { run, source };
        SourceSink {
            owner,
            writers,
            worker,
            spool: Spool::new(owner, fresh),
            sorter: Sorter::default(),
            events_wait: false,
            intervals_wait: false,
            parsed: Parsed::default(),
        }
    }

    pub(super) fn finish(mut self) -> Parsed {
        self.flush_intervals();
        self.parsed.rows.reports = self.spool.finish(self.writers.of(Table::Reports));
        self.parsed
    }

    fn report(&mut self, report: impl Serialize + Into<Report>) {
        self.spool.push(report, self.writers.of(Table::Reports));
    }

    fn flush_intervals(&mut self) {
        self.sorter.drain(|interval| {
            if self.intervals_wait {
                self.spool.push(Report::Interval(interval), self.writers.of(Table::Reports));
            } else {
                self.parsed.rows.intervals += 1;
                self.writers.interval(self.owner, &interval);
            }
        });
    }
}

impl Sink for SourceSink<'_, '_> {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.parsed.count(event);
        if self.events_wait {
            self.report(EventReport::Event(event, attrs));
        } else {
            self.parsed.rows.events += 1;
            self.writers.event(self.owner, event, attrs);
        }
    }

    fn monitor(&mut self, event: &Event<'_>, attrs: &Attrs, hints: MonitorHints) {
        self.parsed.count(event);
        // Merging makes intervals of the spans among them.
        (self.events_wait, self.intervals_wait) = (true, true);
        self.report(EventReport::Monitor { event, attrs, hints });
    }

    fn kube_event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.parsed.count(event);
        // Merging makes intervals of those that tell of operators.
        (self.events_wait, self.intervals_wait) = (true, true);
        self.report(EventReport::KubeEvent(event, attrs));
    }

    fn object(&mut self, object: Object) {
        self.parsed.records += 1;
        self.intervals_wait = true;
        self.report(Report::Object(object));
    }

    fn interval(&mut self, interval: Interval) {
        if !IntervalKind::SINGLE_SOURCE.contains(&interval.kind) {
            self.intervals_wait = true;
            self.report(Report::Interval(interval));
        } else if self.sorter.push(interval) {
            self.flush_intervals();
        }
    }

    fn intervals_are_settled(&mut self) {
        if self.sorter.bytes >= MAX_SETTLED_BYTES {
            self.flush_intervals();
        }
    }

    fn test(&mut self, test: TestResult) {
        self.report(Report::Test(test));
    }

    fn suite(&mut self, suite: TestSuite) {
        self.report(Report::Suite(suite));
    }

    fn limit(&mut self, limit: Limit) {
        self.parsed.limits.insert(limit);
    }

    fn note(&mut self, note: &str) {
        let notes = &mut self.parsed.notes;
        if notes.len() <= MAX_NOTES && !notes.iter().any(|earlier| earlier == note) {
            notes.push(if notes.len() < MAX_NOTES { note } else { "and more" }.to_owned());
        }
    }

    fn pieces(&mut self) -> Option<&mut dyn PieceSink> {
        Some(self)
    }
}

impl PieceSink for SourceSink<'_, '_> {
    fn piece_bytes(&self) -> usize {
        #[cfg(test)]
        if self.owner.source == super::tests::SOURCE_IN_TINY_PIECES {
            return 4096;
        }
        PIECE_BYTES
    }

    fn end_piece(&mut self) {
        self.writers.of(Table::Events).end_group();
    }

    fn takes_branches(&self) -> bool {
        !self.events_wait
    }

    fn helpers(&self) -> usize {
        self.worker.helpers()
    }

    fn hand_off(&self, job: Box<dyn FnOnce() + Send>) {
        self.worker.hand_off(job);
    }

    fn branch(&mut self) -> Box<dyn Branch> {
        let (run, source) = (self.owner.run.to_owned(), self.owner.source.to_owned());
        Box::new(EventsBranch { run, source, rows: self.writers.of(Table::Events).detach(), parsed: Parsed::default() })
    }

    fn join(&mut self, branch: Box<dyn Branch>) {
        let branch = (branch as Box<dyn Any>).downcast::<EventsBranch>().expect("this sink made the branch");
        self.parsed.records += branch.parsed.records;
        self.parsed.unrecognized += branch.parsed.unrecognized;
        self.parsed.rows.events += branch.parsed.records;
        self.writers.of(Table::Events).attach(branch.rows);
    }
}

struct EventsBranch {
    run: String,
    source: String,
    rows: DetachedRows,
    parsed: Parsed,
}

impl Branch for EventsBranch {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.parsed.count(event);
        self.rows.write(&event_row(Owner { run: &self.run, source: &self.source }, event, attrs));
    }

    fn end_piece(&mut self) {
        self.rows.end_group();
    }
}

/// Takes what merging leaves of a source's reports.
pub(super) struct MergedSink<'a, 'w> {
    owner: Owner<'a>,
    writers: &'a mut Writers<'w>,
    sorter: Sorter,
}

impl<'a, 'w> MergedSink<'a, 'w> {
    pub(super) fn new(owner: Owner<'a>, writers: &'a mut Writers<'w>) -> MergedSink<'a, 'w> {
        MergedSink { owner, writers, sorter: Sorter::default() }
    }

    pub(super) fn flush(&mut self) {
        self.sorter.drain(|interval| self.writers.interval(self.owner, &interval));
    }
}

impl Sink for MergedSink<'_, '_> {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.writers.event(self.owner, event, attrs);
    }

    fn resource(&mut self, resource: Resource) {
        self.writers.resource(self.owner, &resource);
    }

    fn interval(&mut self, interval: Interval) {
        if self.sorter.push(interval) {
            self.flush();
        }
    }

    fn test(&mut self, test: TestResult) {
        self.writers.test(self.owner, &test);
    }

    fn suite(&mut self, suite: TestSuite) {
        self.writers.suite(self.owner, &suite);
    }

    /// Limits are met while parsing.
    fn limit(&mut self, _limit: Limit) {}
}
