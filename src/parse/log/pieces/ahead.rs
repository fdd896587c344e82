//! A piece that is read ahead of its turn, and the check that it was read as it would have been in its turn.
//!
//! All that one line leaves for later ones is of three kinds:
//!
//! - [`Carried`] is small. A helper guesses it, by reading the lines just before its piece from the reader's latest
//!   state. The guess must equal what the reader has when it arrives there.
//! - The test runners are assumed to say nothing, and are asked at the join (`runner_feed`).
//! - The followers change no event, and catch up after the join (`followers`).

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crossbeam_channel::Sender;

use super::Text;
use crate::model::{Attrs, Branch, Event, Interval, Limit, Micros, MonitorHints, Sink, TestResult, TestSuite};
use crate::parse::UserFormats;
use crate::parse::emit::Emitter;
use crate::parse::followers::{Cues, Followers};
use crate::parse::log::assembler::Assembler;
use crate::parse::log::partials::Partials;
use crate::parse::log::pending::Pending;
use crate::parse::log::runner_feed::Questions;
use crate::parse::log::wrappers::Unwrapper;
use crate::parse::log::{LogReader, Unfinished};
use crate::parse::record::Names;
use crate::parse::year::Clock;

/// What decides how the next line is read, besides the test runners.
#[derive(Clone, PartialEq)]
struct Carried {
    unwrapper: Unwrapper,
    partials: Partials,
    unfinished: Option<Unfinished>,
    pending: Pending,
    last_stamp: Option<Micros>,
    clock: Clock,
}

impl LogReader<'_, '_> {
    fn carried(&self) -> Carried {
        // Every field is named, so that a new one does not compile until it is carried, or known to serve one line only.
        let LogReader { assembler, unwrapper, partials, unfinished, wrapping: _, unescaped: _, cutter: _ } = self;
        let Assembler { emitter, pending, last_stamp, user_formats: _, runners: _, next: _ } = assembler;
        let Emitter { clock, sink: _, writer: _, followers: _ } = &**emitter;
        Carried {
            unwrapper: unwrapper.clone(),
            partials: partials.clone(),
            unfinished: *unfinished,
            pending: pending.clone(),
            last_stamp: *last_stamp,
            clock: clock.clone(),
        }
    }

    fn resume(&mut self, carried: Carried) {
        let Carried { unwrapper, partials, unfinished, pending, last_stamp, clock } = carried;
        (self.unwrapper, self.partials, self.unfinished) = (unwrapper, partials, unfinished);
        (self.assembler.pending, self.assembler.last_stamp) = (pending, last_stamp);
        self.assembler.emitter.clock = clock;
    }

    /// False if a piece that was read ahead is of no use here, whatever its guess.
    pub(super) fn may_take_piece(&mut self) -> bool {
        !self.assembler.runners.is_active()
            && self.assembler.emitter.sink.pieces().is_some_and(|sink| sink.takes_branches())
    }
}

/// The reading of one piece. It owns all that it needs, so any thread can run it.
pub(super) struct Job {
    source: Source,
    latest: Carried,
    run_up: Text,
    text: Arc<Text>,
    is_cut: bool,
    branch: Box<dyn Branch>,
    reply: Sender<ReadAhead>,
}

/// What is the same for all the pieces of a source.
struct Source {
    user_formats: UserFormats,
    writer: Names,
}

pub(super) struct ReadAhead {
    guess: Carried,
    branch: Box<dyn Branch>,
    limits: Vec<Limit>,
    questions: Questions,
    cues: Cues,
    end: Carried,
}

impl Job {
    pub(super) fn new(
        reader: &LogReader<'_, '_>,
        run_up: Text,
        text: Arc<Text>,
        is_cut: bool,
        branch: Box<dyn Branch>,
        reply: Sender<ReadAhead>,
    ) -> Job {
        let Assembler { user_formats, emitter, .. } = &reader.assembler;
        let source = Source { user_formats: (*user_formats).clone(), writer: emitter.writer.clone() };
        Job { source, latest: reader.carried(), run_up, text, is_cut, branch, reply }
    }

    pub(super) fn is_for(&self, text: &Arc<Text>) -> bool {
        Arc::ptr_eq(&self.text, text)
    }

    /// Replies nothing if the piece has to be read in its turn. So a parser that panics does it again there.
    pub(super) fn run(self) {
        let reply = self.reply.clone();
        if let Ok(Some(found)) = catch_unwind(AssertUnwindSafe(|| self.read())) {
            // Nobody listens once the guess has been given up.
            drop(reply.send(found));
        }
    }

    fn read(mut self) -> Option<ReadAhead> {
        let (guess, ..) = self.source.read(&self.run_up, self.latest, &mut BranchSink::default());
        let mut sink = BranchSink { branch: Some(&mut *self.branch), ..BranchSink::default() };
        let (end, questions, cues) = self.source.read(&self.text, guess.clone(), &mut sink);
        let BranchSink { limits, has_more: false, .. } = sink else { return None };
        let (questions, cues) = (questions?, cues?);
        if self.is_cut {
            self.branch.end_piece();
        }
        Some(ReadAhead { guess, branch: self.branch, limits, questions, cues, end })
    }
}

impl Source {
    fn read(&self, text: &Text, start: Carried, sink: &mut dyn Sink) -> (Carried, Option<Questions>, Option<Cues>) {
        let (clock, writer) = (start.clock.clone(), self.writer.clone());
        let mut emitter = Emitter { sink, clock, writer, followers: Followers::postponed() };
        let mut reader = LogReader::new(&self.user_formats, &mut emitter);
        reader.assembler.runners.postpone();
        reader.resume(start);
        text.read(&mut reader);
        (reader.carried(), reader.assembler.runners.take_questions(), emitter.followers.take_cues())
    }
}

impl ReadAhead {
    /// Moves the reader past the piece. If that returns false, the reader must read the piece next.
    pub(super) fn join(self, reader: &mut LogReader<'_, '_>) -> bool {
        let fits = reader.may_take_piece() && reader.carried() == self.guess;
        if !fits || !reader.assembler.runners.confirm(&self.questions) {
            return false;
        }
        reader.resume(self.end);
        let Emitter { sink, followers, .. } = &mut *reader.assembler.emitter;
        sink.pieces().expect("it takes branches").join(self.branch);
        self.limits.into_iter().for_each(|limit| sink.limit(limit));
        followers.catch_up(self.cues, *sink);
        true
    }
}

#[derive(Default)]
struct BranchSink<'a> {
    /// `None` for the lines before the piece.
    branch: Option<&'a mut dyn Branch>,
    limits: Vec<Limit>,
    /// Something was found that a branch cannot keep.
    has_more: bool,
}

impl Sink for BranchSink<'_> {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        if let Some(branch) = &mut self.branch {
            branch.event(event, attrs);
        }
    }

    fn limit(&mut self, limit: Limit) {
        if !self.limits.contains(&limit) {
            self.limits.push(limit);
        }
    }

    fn monitor(&mut self, _: &Event<'_>, _: &Attrs, _: MonitorHints) {
        self.has_more = true;
    }

    fn kube_event(&mut self, _: &Event<'_>, _: &Attrs) {
        self.has_more = true;
    }

    fn interval(&mut self, _: Interval) {
        self.has_more = true;
    }

    fn test(&mut self, _: TestResult) {
        self.has_more = true;
    }

    fn suite(&mut self, _: TestSuite) {
        self.has_more = true;
    }

    fn note(&mut self, _: &str) {
        self.has_more = true;
    }
}
