//! Findings that are kept for a sink that must not have them yet.

use crate::model::{
    Attrs, Event, Interval, Limit, MonitorHints, Object, PieceSink, Resource, Sink, TestResult, TestSuite,
};

type Call = Box<dyn FnOnce(&mut dyn Sink) + Send>;

#[derive(Default)]
pub(super) struct Recording(Vec<Call>);

impl Recording {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn play(self, sink: &mut dyn Sink) {
        self.0.into_iter().for_each(|call| call(sink));
    }

    fn keep(&mut self, call: impl FnOnce(&mut dyn Sink) + Send + 'static) {
        self.0.push(Box::new(call));
    }
}

#[deny(clippy::missing_trait_methods)]
impl Sink for Recording {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        let (event, attrs) = (event.owned(), attrs.clone());
        self.keep(move |sink| sink.event(&event, &attrs));
    }

    fn monitor(&mut self, event: &Event<'_>, attrs: &Attrs, hints: MonitorHints) {
        let (event, attrs) = (event.owned(), attrs.clone());
        self.keep(move |sink| sink.monitor(&event, &attrs, hints));
    }

    fn kube_event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        let (event, attrs) = (event.owned(), attrs.clone());
        self.keep(move |sink| sink.kube_event(&event, &attrs));
    }

    fn object(&mut self, object: Object) {
        self.keep(|sink| sink.object(object));
    }

    fn resource(&mut self, resource: Resource) {
        self.keep(|sink| sink.resource(resource));
    }

    fn interval(&mut self, interval: Interval) {
        self.keep(|sink| sink.interval(interval));
    }

    fn intervals_are_settled(&mut self) {
        self.keep(|sink| sink.intervals_are_settled());
    }

    fn test(&mut self, test: TestResult) {
        self.keep(|sink| sink.test(test));
    }

    fn suite(&mut self, suite: TestSuite) {
        self.keep(|sink| sink.suite(suite));
    }

    fn limit(&mut self, limit: Limit) {
        self.keep(move |sink| sink.limit(limit));
    }

    fn note(&mut self, note: &str) {
        let note = note.to_owned();
        self.keep(move |sink| sink.note(&note));
    }

    fn pieces(&mut self) -> Option<&mut dyn PieceSink> {
        None
    }
}
