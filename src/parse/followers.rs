//! What pairs a source's records across any distance: syncs, steps, the marks of CI systems and links to jobs.
//!
//! They never change how a line is read. So a piece that is read ahead of its turn only keeps the [`Cues`] that they
//! would have been given, and they catch up later.

use super::ci::CiWatcher;
use super::record::{Placed, Record};
use super::recording::Recording;
use super::steps::Steps;
use super::syncs::Syncs;
use super::{Outcome, trace};
use crate::model::{Event, RunFacts, Sink};
use crate::text::prow::JobUrl;

/// Bounds the memory of a piece. One with more is read in its turn.
const MAX_CUES: usize = 200_000;

#[derive(Default)]
pub(super) struct Followers {
    syncs: Syncs,
    steps: Steps,
    ci: CiWatcher,
    /// The first two jobs that the text links to.
    jobs: Vec<RunFacts>,
    /// Set in a piece that is read ahead.
    postponed: Option<Cues>,
}

#[derive(Default)]
pub(super) struct Cues(Vec<Cue>);

/// A call of the method of that name.
enum Cue {
    Text(String),
    Step(String, Placed),
    BareLine(String, Placed),
    Trace(Recording, bool),
    Sync(Box<(Record, Event<'static>)>),
    Gap,
}

impl Cues {
    fn push(&mut self, cue: Cue) {
        if self.0.len() < MAX_CUES {
            self.0.push(cue);
        }
    }
}

impl Followers {
    pub(super) fn postponed() -> Followers {
        Followers { postponed: Some(Cues::default()), ..Followers::default() }
    }

    /// `None` if there were too many.
    pub(super) fn take_cues(&mut self) -> Option<Cues> {
        self.postponed.take().filter(|cues| cues.0.len() < MAX_CUES)
    }

    pub(super) fn catch_up(&mut self, cues: Cues, sink: &mut dyn Sink) {
        for cue in cues.0 {
            match cue {
                Cue::Text(text) => self.text(&text),
                Cue::Step(message, placed) => self.step(&message, &placed, sink),
                Cue::BareLine(line, placed) => self.bare_line(&line, &placed),
                Cue::Trace(intervals, is_trace) => {
                    intervals.play(sink);
                    self.settle(is_trace, sink);
                }
                Cue::Sync(edge) => self.sync(&edge.0, &edge.1, sink),
                Cue::Gap => self.gap(sink),
            }
        }
    }

    /// Takes each record that is an event.
    #[inline]
    pub(super) fn observe(&mut self, record: &Record, event: &Event<'_>, placed: &Placed, sink: &mut dyn Sink) {
        match &*record.format {
            "klog" => {}
            "text" => self.text(&record.message),
            "ci_operator" | "logrus" | "json" | "go_log" => self.step(record.bare_message(), placed, sink),
            _ => {}
        }
        // A CI system writes bare lines, and a pod's log is not the console of the run.
        let is_bare = record.stamp.is_none() && record.caller.is_empty();
        if (is_bare || record.format == "ci_operator") && event.writer.pod.is_none() {
            self.bare_line(&record.message, placed);
        }
        if record.duration_s.is_some() {
            self.trace(record, event, sink);
        }
        self.sync(record, event, sink);
    }

    fn text(&mut self, text: &str) {
        for link in JobUrl::find_all(text) {
            if let Some(cues) = &mut self.postponed {
                return cues.push(Cue::Text(text.to_owned()));
            }
            let (job, build_id) = (Some(link.job.to_owned()), Some(link.build_id.to_owned()));
            if self.jobs.len() < 2 && !self.jobs.iter().any(|known| known.job == job && known.build_id == build_id) {
                let url = Some(link.url.to_owned());
                self.jobs.push(RunFacts { job, build_id, pr: link.pr, url, ..RunFacts::default() });
            }
        }
    }

    #[inline]
    fn step(&mut self, message: &str, placed: &Placed, sink: &mut dyn Sink) {
        match &mut self.postponed {
            None => self.steps.observe(message, placed.ts, placed.position, sink),
            Some(cues) if Steps::may_concern(message) => cues.push(Cue::Step(message.to_owned(), *placed)),
            Some(_) => {}
        }
    }

    #[inline]
    fn bare_line(&mut self, line: &str, placed: &Placed) {
        match &mut self.postponed {
            None => self.ci.observe(line, placed.position, if placed.ts_inferred { None } else { placed.ts }),
            Some(cues) => cues.push(Cue::BareLine(line.to_owned(), *placed)),
        }
    }

    fn trace(&mut self, record: &Record, event: &Event<'_>, sink: &mut dyn Sink) {
        let Some(cues) = &mut self.postponed else {
            let is_trace = trace::report(record, event, sink).is_some();
            return self.settle(is_trace, sink);
        };
        let mut intervals = Recording::default();
        let is_trace = trace::report(record, event, &mut intervals).is_some();
        if is_trace || !intervals.is_empty() {
            cues.push(Cue::Trace(intervals, is_trace));
        }
    }

    fn settle(&self, is_after_trace: bool, sink: &mut dyn Sink) {
        if is_after_trace && self.syncs.are_closed() {
            sink.intervals_are_settled();
        }
    }

    #[inline]
    fn sync(&mut self, record: &Record, event: &Event<'_>, sink: &mut dyn Sink) {
        match &mut self.postponed {
            None => self.syncs.observe(record, event, sink),
            Some(cues) if Syncs::concerns(record) => cues.push(Cue::Sync(Box::new((record.clone(), event.owned())))),
            Some(_) => {}
        }
    }

    /// Lines are missing here, so nothing before pairs with anything after.
    pub(super) fn gap(&mut self, sink: &mut dyn Sink) {
        if let Some(cues) = &mut self.postponed {
            return cues.push(Cue::Gap);
        }
        self.syncs.close(sink);
        self.steps.gap(sink);
    }

    pub(super) fn finish(mut self, sink: &mut dyn Sink) -> Outcome {
        self.syncs.close(sink);
        self.steps.finish(sink);
        let job = if self.jobs.len() == 1 { self.jobs.pop() } else { None };
        let result = self.ci.finish().and_then(|console| console.report(sink));
        Outcome { job, result, ..Outcome::default() }
    }
}
