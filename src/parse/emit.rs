//! Finished records into rows: each is an event, and some start, end or hold an interval or a test.

use super::followers::Followers;
use super::record::{Extent, Names, Placed, Record};
use super::year::Clock;
use super::{Context, Outcome};
use crate::model::hints::{MonitorHints, Origin, TestHints};
use crate::model::{Attrs, Event, Framework, Limit, Sink, Status, TestResult, to_micros};

pub(super) struct Emitter<'a> {
    pub(super) sink: &'a mut dyn Sink,
    pub(super) clock: Clock,
    /// The writer that the source's path gives.
    pub(super) writer: Names,
    pub(super) followers: Followers,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(head: &[u8], context: &Context<'_>, sink: &'a mut dyn Sink) -> Emitter<'a> {
        let own = |name: Option<&str>| name.unwrap_or_default().to_owned();
        let writer = Names {
            namespace: own(context.writer.namespace.as_deref()),
            pod: own(context.writer.pod.as_deref()),
            container: own(context.writer.container.as_deref()),
            node: own(context.node),
        };
        let clock = Clock::new(head, context.name, context.dates);
        Emitter { sink, clock, writer, followers: Followers::default() }
    }

    /// `writer` is given where the record's wrapper names one.
    #[inline]
    pub(super) fn emit(&mut self, record: &mut Record, placed: &Placed, writer: Option<&Names>) {
        if let Some(limit) = record.limit.or(record.attrs.overflowed().then_some(Limit::Fields)) {
            self.sink.limit(limit);
        }
        let writer = writer.unwrap_or(&self.writer);
        if record.extent.is_some() {
            return emit_monitor(record, placed, writer, self.sink);
        }
        let event = record.event(placed, writer);
        self.sink.event(&event, &record.attrs);
        self.followers.observe(record, &event, placed, self.sink);
    }

    /// Lines are missing here, so nothing before pairs with anything after.
    pub(super) fn gap(&mut self) {
        self.followers.gap(self.sink);
    }

    pub(super) fn finish(self) -> Outcome {
        Outcome { year: self.clock.year_used(), note: self.clock.zone_note(), ..self.followers.finish(self.sink) }
    }
}

pub(super) fn emit_monitor(record: &mut Record, placed: &Placed, writer: &Names, sink: &mut dyn Sink) {
    let is_open = record.extent == Some(Extent::Open);
    let hints = MonitorHints { is_open, has_whole_seconds: record.has_whole_seconds };
    let event = record.event(placed, writer);
    sink.monitor(&event, &record.attrs, hints);
    report_test(&event, &record.attrs, sink);
}

/// The monitor's own account of a test.
fn report_test(event: &Event<'_>, attrs: &Attrs, sink: &mut dyn Sink) -> Option<()> {
    let (name, duration_s) = (attrs.get("e2e-test")?, event.duration_s?);
    let in_prose = || event.message.as_deref()?.split_once("finished As \"")?.1.split('"').next();
    let attempts: &[Status] = match attrs.get("status").or_else(|| attrs.get("finishedStatus")).or_else(in_prose)? {
        "Passed" => &[Status::Passed],
        "Failed" => &[Status::Failed],
        // As in JUnit, a test that calls itself a flake is a failure and a pass.
        "Flaked" => &[Status::Failed, Status::Passed],
        "Skipped" => &[Status::Skipped],
        _ => &[Status::Incomplete],
    };
    for &status in attempts {
        sink.test(TestResult {
            position: event.position,
            framework: Framework::OpenshiftTests,
            name: name.to_owned(),
            status,
            start_ts: event.ts,
            end_ts: event.ts.map(|start| start + to_micros(duration_s)),
            duration_s: Some(duration_s),
            hints: TestHints::of(Origin::Monitor),
            ..TestResult::default()
        });
    }
    Some(())
}
