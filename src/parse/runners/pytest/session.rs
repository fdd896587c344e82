//! Puts together what one run of pytest says about each test: in its progress, its tracebacks and its summary.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::lines::{self, Entry, Word};
use super::traceback;
use crate::model::limits::MAX_OPEN_STARTS;
use crate::model::{Framework, Limit, Position, Status, TestResult};
use crate::parse::runners::captured::Captured;
use crate::parse::runners::failure::Failure;
use crate::parse::runners::totals::{Totals, count_of};
use crate::parse::runners::{ConsoleLine, Moment, Out, set_times};

/// Past this many attempts, those that did not fail are let go.
const HELD_ATTEMPTS: usize = 20_000;
/// Past this, the tracebacks that are held keep only their ends.
const HELD_BYTES: usize = 64 << 20;
const SHORT_TEXT_BYTES: usize = 1 << 10;

struct Attempt {
    id: String,
    word: Word,
    position: Position,
    end: Option<Moment>,
    /// From the summary, which cuts it to the width of the terminal.
    short_message: String,
    section: Option<Section>,
}

/// A traceback, and the output below it.
#[derive(Default)]
pub(super) struct Section {
    /// The test as [`lines::Names`] has it.
    pub(super) headline: String,
    pub(super) is_error: bool,
    /// Of the error, or else of the headline.
    pub(super) position: Position,
    pub(super) traceback: Captured,
    pub(super) output: Captured,
}

#[derive(Default)]
pub(super) struct Session {
    attempts: Vec<Attempt>,
    /// The latest attempt of each test.
    latest: HashMap<String, usize>,
    added: usize,
    /// The tests that have started, and where.
    running: BTreeMap<String, Position>,
    sections: Vec<Section>,
    section_bytes: usize,
    /// With `--tb=line`, a line for each failure, which does not name its test.
    pub(super) one_line_tracebacks: Vec<Section>,
    /// From `Fatal Python error` on. Its headline is the file whose progress it broke into.
    pub(super) crash: Option<Section>,
    /// Every test is named as it ends.
    is_verbose: bool,
    has_subtests: bool,
    passed: usize,
}

impl Session {
    pub(super) fn start(&mut self, id: &str, position: Position, out: &mut Out<'_>) {
        if self.running.len() < MAX_OPEN_STARTS {
            self.running.insert(id.to_owned(), position);
        } else {
            out.sink.limit(Limit::OpenStarts);
        }
    }

    /// Takes a verdict as the test ends.
    pub(super) fn end(&mut self, id: &str, word: Word, line: &ConsoleLine<'_>, out: &mut Out<'_>) {
        self.shed(out);
        self.running.remove(id);
        self.is_verbose = true;
        self.passed += usize::from(word == Word::Passed);
        match (self.latest_mut(id), word) {
            // Its clean-up failed.
            (Some(latest), Word::Error | Word::Rerun) if latest.word.status() != Status::Failed => latest.word = word,
            (Some(Attempt { word: Word::Failed, .. }), Word::Error) => {}
            (Some(latest @ Attempt { word: Word::Subfailed, .. }), _) if word != Word::Subfailed => {
                latest.word = Word::Failed;
            }
            (Some(Attempt { word: Word::Subfailed, .. }), _) => {}
            _ => self.add(id, word, line.position).end = line.moment(),
        }
    }

    /// Takes a line of the summary, which `-v` has told before.
    pub(super) fn sum_up(&mut self, entry: &Entry<'_>, position: Position) {
        let has_failed = entry.word.status() == Status::Failed;
        self.has_subtests |= entry.word == Word::Subfailed;
        if self.is_verbose && !has_failed {
            return;
        }
        let is_verbose = self.is_verbose;
        let attempt = match self.latest_mut(entry.id) {
            Some(_) if is_verbose && entry.word == Word::Rerun => return,
            Some(latest) if latest.word != Word::Rerun && entry.word != Word::Rerun => latest,
            _ => self.add(entry.id, entry.word, position),
        };
        if has_failed && attempt.word.status() != Status::Failed {
            attempt.word = entry.word;
        }
        if has_failed && attempt.short_message.is_empty() {
            attempt.short_message = entry.message.to_owned();
            attempt.position = position;
        }
        self.running.remove(entry.id);
    }

    pub(super) fn add_section(&mut self, mut section: Section) {
        if self.section_bytes > HELD_BYTES {
            section.traceback.shorten(SHORT_TEXT_BYTES);
            section.output.shorten(SHORT_TEXT_BYTES);
        }
        self.section_bytes += section.traceback.len() + section.output.len();
        self.sections.push(section);
    }

    fn latest_mut(&mut self, id: &str) -> Option<&mut Attempt> {
        self.attempts.get_mut(*self.latest.get(id)?)
    }

    fn add(&mut self, id: &str, word: Word, position: Position) -> &mut Attempt {
        let at = self.attempts.len();
        self.latest.insert(id.to_owned(), at);
        self.added += 1;
        let id = id.to_owned();
        self.attempts.push(Attempt { id, word, position, end: None, short_message: String::new(), section: None });
        &mut self.attempts[at]
    }

    /// Keeps memory flat. The failures wait for their tracebacks.
    fn shed(&mut self, out: &mut Out<'_>) {
        if self.added < HELD_ATTEMPTS.max(self.attempts.len() / 2) {
            return;
        }
        self.added = 0;
        // The last may still fail in its clean-up.
        let older = ..self.attempts.len() - 1;
        for attempt in self.attempts.extract_if(older, |attempt| attempt.word.status() != Status::Failed) {
            attempt.deliver(None, out);
        }
        self.latest = self.attempts.iter().enumerate().map(|(at, attempt)| (attempt.id.clone(), at)).collect();
    }

    /// `totals` is the last line, if the run got that far.
    pub(super) fn close(mut self, totals: Option<(&str, Position)>, out: &mut Out<'_>) {
        self.hand_out_sections();
        match totals {
            Some((text, position)) => {
                self.add_unnamed_passes(position);
                self.compare(text, position, out);
            }
            None => self.blame_crash(),
        }
        let execution = totals.map(|(text, _)| text);
        self.attempts.into_iter().for_each(|attempt| attempt.deliver(execution, out));
        // A run that sums up has ended its tests, even where their output hides the verdict.
        if totals.is_none() {
            self.running.iter().for_each(|(id, position)| out.test(result(id, Status::Incomplete, *position)));
        }
    }

    /// Tracebacks come in the order of their failures, and name no file.
    fn hand_out_sections(&mut self) {
        let mut failures: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (at, attempt) in self.attempts.iter().enumerate() {
            if attempt.word.status() == Status::Failed && attempt.word != Word::Rerun {
                failures.entry(lines::names(&attempt.id).headline).or_default().push_back(at);
            }
        }
        let mut explained: HashMap<String, usize> = HashMap::new();
        for section in std::mem::take(&mut self.sections) {
            let is_alike = |at: &usize| (self.attempts[*at].word == Word::Error) == section.is_error;
            let waiting = failures.get_mut(&section.headline);
            let own =
                waiting.and_then(|waiting| waiting.remove(waiting.iter().take(100).position(is_alike).unwrap_or(0)));
            if let (None, Some(&earlier)) = (own, explained.get(&section.headline)) {
                self.attempts[earlier].append(section);
                continue;
            }
            let at = own.unwrap_or_else(|| {
                let word = if section.is_error { Word::Error } else { Word::Failed };
                self.add(&section.guessed_id(), word, section.position);
                self.attempts.len() - 1
            });
            explained.insert(section.headline.clone(), at);
            self.attempts[at].section = Some(section);
        }
        let is_waiting = |attempt: &&mut Attempt| attempt.word == Word::Failed && attempt.section.is_none();
        let waiting: Vec<&mut Attempt> = self.attempts.iter_mut().filter(is_waiting).collect();
        if waiting.len() == self.one_line_tracebacks.len() {
            for (attempt, section) in waiting.into_iter().zip(self.one_line_tracebacks.drain(..)) {
                attempt.section = Some(section);
            }
        }
    }

    /// Without `-v`, a test that was rerun and is not among the failures has passed.
    fn add_unnamed_passes(&mut self, position: Position) {
        let is_last_word = |attempt: &&Attempt| attempt.word.status() == Status::Failed && attempt.word != Word::Rerun;
        let failed = self.attempts.iter().filter(is_last_word);
        let failed: HashSet<String> = failed.map(|attempt| lines::names(&attempt.id).headline).collect();
        for at in 0..self.attempts.len() {
            let Attempt { id, word, .. } = &self.attempts[at];
            if *word == Word::Rerun && self.latest[id] == at && !failed.contains(&lines::names(id).headline) {
                self.add(&id.clone(), Word::Passed, position);
            }
        }
    }

    /// Python itself died, and its stack names the test that ran.
    fn blame_crash(&mut self) {
        let Some(crash) = self.crash.take() else { return };
        let text = crash.traceback.as_str();
        let mut frames = text.lines().filter_map(traceback::frame);
        let Some(frame) = frames.find(|frame| frame.rest.starts_with("in test")) else { return };
        let function = &frame.rest["in ".len()..];
        let running = self.running.keys().find(|id| lines::names(id).name.split('[').next() == Some(function));
        let is_named = crash.headline.ends_with(".py") && frame.path.ends_with(&crash.headline);
        let file = if is_named { &crash.headline } else { frame.path.rsplit(['/', '\\']).next().unwrap_or_default() };
        let id = running.cloned().unwrap_or_else(|| format!("{file}::{function}"));
        let mut section = Section::of_one_line(frame.path, frame.line, text.lines().next().unwrap_or_default());
        section.position = crash.position;
        section.output = crash.traceback.clone();
        self.running.remove(&id);
        self.add(&id, Word::Failed, crash.position).section = Some(section);
    }

    fn compare(&self, text: &str, position: Position, out: &mut Out<'_>) {
        // pytest counts each subtest.
        if self.has_subtests || text.contains("subtests") {
            return;
        }
        let totals = Totals { runner: "pytest", position };
        let failed = self.attempts.iter().filter(|attempt| attempt.word == Word::Failed).count();
        totals.compare("failed", count_of(text, "failed").or(Some(0)), failed, out);
        if self.is_verbose {
            totals.compare("passed", count_of(text, "passed"), self.passed, out);
        }
    }
}

impl Section {
    pub(super) fn of_one_line(path: &str, line: u32, error: &str) -> Section {
        let mut section = Section::default();
        section.traceback.push(&format!("File \"{path}\", line {line}\nE   {error}\n"));
        section
    }

    /// Where no summary names the test, its file is taken to be the first in its traceback.
    fn guessed_id(&self) -> String {
        if self.headline.ends_with(".py") {
            return self.headline.clone();
        }
        let path = traceback::frames(self.traceback.as_str()).next().map_or("", |frame| frame.path);
        let (address, parameters) = self.headline.split_at(self.headline.find('[').unwrap_or(self.headline.len()));
        format!("{}::{}{parameters}", path.trim_start_matches('/'), address.replace('.', "::"))
    }
}

impl Attempt {
    /// A test that fails in several ways is explained by the first.
    fn append(&mut self, later: Section) {
        if let Some(section) = &mut self.section {
            section.output.push_line(later.traceback.as_str());
            section.output.push_line(later.output.as_str());
        }
    }

    fn deliver(self, execution: Option<&str>, out: &mut Out<'_>) {
        let mut test = result(&self.id, self.word.status(), self.position);
        test.hints.execution = execution.map(str::to_owned);
        if test.status == Status::Failed && self.word != Word::Rerun && execution.is_some() {
            test.hints.ruling = Some(Status::Failed);
        }
        set_times(&mut test, None, self.end);
        let mut reason = Failure::default();
        if let Some(Section { position, mut traceback, output, .. }) = self.section {
            reason = traceback::read(traceback.as_str());
            traceback.push(output.as_str());
            test.position = position;
            test.output = traceback.finish(out.sink);
        }
        if reason.message.is_none() {
            reason.message = Failure::new(&self.short_message, None).message;
        }
        reason.explain(&mut test);
        out.test(test);
    }
}

fn result(id: &str, status: Status, position: Position) -> TestResult {
    let lines::Names { class, name, .. } = lines::names(id);
    let classname = class.trim_start_matches('.').to_owned();
    TestResult { position, framework: Framework::Pytest, classname, name, status, ..TestResult::default() }
}
