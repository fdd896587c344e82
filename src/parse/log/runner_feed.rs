//! The way from the assembler to the test runners, whose answers change how a line is read.
//!
//! Only one set of runners follows a source. A piece that is read ahead of its turn assumes that they have nothing to
//! say, and keeps its [`Questions`]. They are asked when its turn comes. If they then do say something, the piece is
//! read again and asks the same questions up to there, which get the answers that were already given.

use std::mem;

use crate::model::{Position, Sink};
use crate::parse::recording::Recording;
use crate::parse::runners::{Claim, ConsoleLine, Consoles, GoJson, GoJsonLine};

/// Bounds the memory of a piece. One with more is read in its turn.
const MAX_QUESTIONS: usize = 200_000;

pub(super) struct RunnerFeed {
    consoles: Consoles,
    go_json: GoJson,
    mode: Mode,
}

enum Mode {
    Direct,
    Postponed(Questions),
    /// The runners have had these questions: so many to which they said nothing, and one more.
    Repeated {
        unanswered: usize,
        claim: Option<Claim>,
        findings: Recording,
    },
}

#[derive(Default)]
pub(super) struct Questions {
    texts: String,
    asked: Vec<Question>,
    /// They cannot wait.
    are_urgent: bool,
}

enum Question {
    /// With the length of its text, which is the next in `texts`.
    Line(ConsoleLine<'static>, usize),
    Gap,
}

impl Questions {
    fn push(&mut self, line: Option<&ConsoleLine<'_>>) {
        self.are_urgent |= self.asked.len() == MAX_QUESTIONS;
        if !self.are_urgent {
            self.texts.extend(line.map(|line| line.text));
            let kept = |line: &ConsoleLine<'_>| Question::Line(ConsoleLine { text: "", ..*line }, line.text.len());
            self.asked.push(line.map_or(Question::Gap, kept));
        }
    }
}

impl RunnerFeed {
    pub(super) fn new() -> RunnerFeed {
        RunnerFeed { consoles: Consoles::new(), go_json: GoJson::default(), mode: Mode::Direct }
    }

    pub(super) fn postpone(&mut self) {
        self.mode = Mode::Postponed(Questions::default());
    }

    /// `None` if the piece must be read in its turn.
    pub(super) fn take_questions(&mut self) -> Option<Questions> {
        match mem::replace(&mut self.mode, Mode::Direct) {
            Mode::Postponed(questions) if !questions.are_urgent => Some(questions),
            _ => None,
        }
    }

    /// Whether the runners had nothing to say. If they had, the piece must be read next.
    pub(super) fn confirm(&mut self, questions: &Questions) -> bool {
        if self.is_active() {
            return false;
        }
        let mut texts = questions.texts.as_str();
        let mut findings = Recording::default();
        for (unanswered, question) in questions.asked.iter().enumerate() {
            let line = match question {
                Question::Line(line, length) => {
                    let text;
                    (text, texts) = texts.split_at(*length);
                    Some(ConsoleLine { text, ..*line })
                }
                Question::Gap => None,
            };
            let claim = self.ask_now(line.as_ref(), &mut findings);
            if claim.is_some() || self.consoles.is_active() || !findings.is_empty() {
                self.mode = Mode::Repeated { unanswered, claim, findings };
                return false;
            }
        }
        true
    }

    /// Whether log records and blank lines matter here, since they may be a test's output.
    #[inline]
    pub(super) fn is_active(&self) -> bool {
        self.consoles.is_active() && matches!(self.mode, Mode::Direct)
    }

    /// The test that printed the line just observed.
    #[inline]
    pub(super) fn current_test(&self) -> Option<&str> {
        if self.is_active() { self.consoles.current_test() } else { None }
    }

    #[inline]
    pub(super) fn observe(&mut self, line: &ConsoleLine<'_>, sink: &mut dyn Sink) -> Option<Claim> {
        self.ask(Some(line), sink)
    }

    /// Lines are missing here, so nothing before pairs with anything after.
    pub(super) fn gap(&mut self, sink: &mut dyn Sink) {
        self.ask(None, sink);
    }

    /// `None` stands for a gap.
    #[inline]
    fn ask(&mut self, line: Option<&ConsoleLine<'_>>, sink: &mut dyn Sink) -> Option<Claim> {
        match &mut self.mode {
            Mode::Direct => return self.ask_now(line, sink),
            Mode::Postponed(questions) => questions.push(line),
            Mode::Repeated { unanswered: unanswered @ 1.., .. } => *unanswered -= 1,
            Mode::Repeated { claim, findings, .. } => {
                let claim = *claim;
                mem::take(findings).play(sink);
                self.mode = Mode::Direct;
                return claim;
            }
        }
        None
    }

    #[inline]
    fn ask_now(&mut self, line: Option<&ConsoleLine<'_>>, sink: &mut dyn Sink) -> Option<Claim> {
        if line.is_none() {
            self.consoles.gap(sink);
        }
        self.consoles.observe(line?, sink)
    }

    /// `None` if the line is other JSON than that of `go test -json`.
    #[inline]
    pub(super) fn go_json(&mut self, line: &str, position: Position, sink: &mut dyn Sink) -> Option<GoJsonLine> {
        let found = self.go_json.observe(line, position, sink)?;
        if let Mode::Postponed(questions) = &mut self.mode {
            questions.are_urgent = true;
        }
        Some(found)
    }

    pub(super) fn finish(self, sink: &mut dyn Sink) {
        self.consoles.finish(sink);
        self.go_json.finish(sink);
    }
}
