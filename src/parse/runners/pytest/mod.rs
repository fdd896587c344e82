//! The console output of pytest. It tells of a failed test in up to three places, which make one row:
//!
//! ```text
//! tests/test_pot.py::test_pours FAILED  [ 50%]            its progress, with -v
//! ================= FAILURES =================
//! ________________ test_pours ________________            a section with the traceback
//! E       assert 3 == 2
//! tests/test_pot.py:7: AssertionError
//! ========== short test summary info =========
//! FAILED tests/test_pot.py::test_pours - assert 3 == 2    the summary
//! ======== 1 failed, 1 passed in 0.07s =======
//! ```

#[cfg(test)]
mod cases;
mod lines;
mod session;
pub(super) mod traceback;

use std::mem;

use self::lines::Word;
use self::session::{Section, Session};
use super::{Claim, ConsoleLine, Out, Outer, Runner};
use crate::model::{Framework, Position, Status};
use crate::text::{holds_pair, split_word};

const PYTEST: Claim = Claim::plain("pytest");
const START: &str = "test session starts";
/// The stack of the thread that crashed comes first.
const CRASH_BYTES: usize = 64 << 10;

/// What the last line of `=` signs began.
#[derive(Clone, Copy, Default, PartialEq)]
enum Chapter {
    #[default]
    Progress,
    Failures,
    Summary,
    /// Such as warnings, or the output of tests that passed.
    Other,
}

#[derive(Default)]
pub(super) struct Pytest {
    session: Option<Box<Session>>,
    chapter: Chapter,
    /// The test that was named last, and has no verdict yet.
    running: Option<String>,
    section: Option<Section>,
    /// Below `--- Captured stdout call ---` or the like.
    is_in_output: bool,
    follows_error_line: bool,
    /// How many runs of pytest a test has started, whose output this is.
    nested_runs: usize,
}

impl Runner for Pytest {
    fn framework(&self) -> Framework {
        Framework::Pytest
    }

    fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, _outer: Outer, out: &mut Out<'_>) -> Option<Claim> {
        let title = lines::title(text, '=');
        if self.session.is_none() && !begins_session(text, title) {
            return None;
        }
        if self.is_nested(text, title) {
            self.section.iter_mut().for_each(|section| section.output.push_line(line.text));
            return None;
        }
        if title == Some(START) {
            self.close(out);
        }
        self.session.get_or_insert_default();
        let words = title.unwrap_or(text);
        if lines::is_totals(words) {
            self.end_session(Some((words, line.position)), out);
            return Some(PYTEST);
        }
        if let Some(chapter) = title.and_then(|title| self.chapter_of(title)) {
            self.end_section();
            (self.chapter, self.running) = (chapter, None);
            return Some(PYTEST);
        }
        match self.chapter {
            Chapter::Progress => self.progress(line, text, out),
            Chapter::Failures => self.failures(line, text),
            Chapter::Summary => self.summary(text, line.position),
            Chapter::Other => {
                self.is_in_output |= lines::title(text, '-').is_some_and(|title| title.starts_with("Captured "));
                None
            }
        }
    }

    fn is_active(&self) -> bool {
        self.session.is_some()
    }

    fn current_test(&self) -> Option<&str> {
        let in_section = || Some(name_in_headline(&self.section.as_ref()?.headline));
        self.running.as_deref().map(name_in_id).or_else(in_section)
    }

    fn close(&mut self, out: &mut Out<'_>) {
        self.end_session(None, out);
    }

    #[cfg(test)]
    fn samples(&self) -> &'static [&'static str] {
        &[fixture!("pytest/default.log"), fixture!("pytest/quiet.log"), fixture!("pytest/xdist.log")]
    }
}

/// `-q` does not announce itself, and a log may have lost its start.
fn begins_session(text: &str, title: Option<&str>) -> bool {
    if let Some(title) = title {
        return matches!(title, START | "FAILURES" | "ERRORS" | "short test summary info" | "rerun test summary info");
    }
    if !holds_pair(text, |first, second| (first == b'y') & (second == b':')) || !text.contains(".py::") {
        return false;
    }
    let has_verdict = lines::test_id(text).is_some_and(|(_, rest)| lines::verdict(rest).is_some());
    has_verdict || lines::entry(lines::without_worker(text).unwrap_or(text)).is_some()
}

fn name_in_id(id: &str) -> &str {
    let address = id.split('[').next().unwrap_or(id);
    &id[address.rfind("::").map_or(0, |at| at + 2)..]
}

fn name_in_headline(headline: &str) -> &str {
    let address = headline.split('[').next().unwrap_or(headline);
    if address.ends_with(".py") { headline } else { &headline[address.rfind('.').map_or(0, |at| at + 1)..] }
}

impl Pytest {
    fn is_nested(&mut self, text: &str, title: Option<&str>) -> bool {
        // With -s, the inner run starts on the line that names the test.
        let follows_name = title.is_none() && text.ends_with('=') && text.contains(START) && text.contains("::");
        if follows_name || title == Some(START) && (self.is_in_output || self.nested_runs > 0) {
            self.nested_runs += 1;
        } else if self.nested_runs == 0 {
            return false;
        } else if lines::is_totals(title.unwrap_or(text)) {
            self.nested_runs -= 1;
        }
        true
    }

    /// Tests print such titles too, so only pytest's own end a chapter.
    fn chapter_of(&self, title: &str) -> Option<Chapter> {
        let others = ["warnings summary", "PASSES", "XPASSES", "XFAILURES", "RERUNS", "slowest ", "tests coverage"];
        match title {
            START => Some(Chapter::Progress),
            "FAILURES" | "ERRORS" => Some(Chapter::Failures),
            "short test summary info" | "rerun test summary info" => Some(Chapter::Summary),
            _ => others.iter().any(|start| title.starts_with(start)).then_some(Chapter::Other),
        }
    }

    fn progress(&mut self, line: &ConsoleLine<'_>, text: &str, out: &mut Out<'_>) -> Option<Claim> {
        let session = self.session.as_mut()?;
        if let Some(at) = text.find("Fatal Python error: ") {
            let crash = session.crash.insert(Section { position: line.position, ..Section::default() });
            crash.traceback.push_line(&text[at..]);
            // It is printed where the progress had got to.
            match lines::test_id(&text[..at]) {
                Some((id, _)) => session.start(id, line.position, out),
                None => crash.headline = split_word(&text[..at]).0.to_owned(),
            }
            return None;
        }
        if let Some(crash) = session.crash.as_mut().filter(|crash| crash.traceback.len() < CRASH_BYTES) {
            crash.traceback.push_line(text);
        }
        if let Some(entry) = lines::without_worker(text).and_then(lines::entry) {
            session.end(entry.id, entry.word, line, out);
            self.running = None;
            return Some(PYTEST.of_verdict(entry.word.status()));
        }
        let mut rest = text;
        let named = lines::test_id(text);
        if let Some((id, after)) = named {
            (self.running, rest) = (Some(id.to_owned()), after);
        }
        let Some(id) = &self.running else { return self.summary(text, line.position) };
        let Some(word) = lines::verdict(rest) else {
            named?;
            session.start(id, line.position, out);
            return Some(PYTEST);
        };
        session.end(id, word, line, out);
        self.running = None;
        Some(PYTEST.of_verdict(word.status()))
    }

    fn failures(&mut self, line: &ConsoleLine<'_>, text: &str) -> Option<Claim> {
        if let Some(title) = lines::title(text, '_') {
            self.end_section();
            self.section = section_of(title, line.position);
            return Some(PYTEST);
        }
        if let Some(title) = lines::title(text, '-') {
            if title.starts_with("generated ") || title.starts_with("coverage: ") {
                self.end_section();
                self.chapter = Chapter::Other;
            }
            self.is_in_output |= title.starts_with("Captured ");
        }
        let Some(section) = &mut self.section else {
            let frame = traceback::frame(text)?;
            let section =
                Section { position: line.position, ..Section::of_one_line(frame.path, frame.line, frame.rest) };
            self.session.as_mut()?.one_line_tracebacks.push(section);
            return Some(PYTEST);
        };
        if self.is_in_output {
            section.output.push_line(line.text);
            return None;
        }
        section.traceback.push_line(line.text);
        let is_error_line = traceback::is_error_line(text);
        if !mem::replace(&mut self.follows_error_line, is_error_line) && is_error_line {
            section.position = line.position;
        }
        is_error_line.then_some(PYTEST)
    }

    fn summary(&mut self, text: &str, position: Position) -> Option<Claim> {
        let entry = lines::entry(text)?;
        self.session.as_mut()?.sum_up(&entry, position);
        Some(PYTEST.of_verdict(if entry.word == Word::Rerun { Status::Skipped } else { entry.word.status() }))
    }

    fn end_section(&mut self) {
        (self.is_in_output, self.follows_error_line) = (false, false);
        if let Some((section, session)) = self.section.take().zip(self.session.as_mut()) {
            session.add_section(section);
        }
    }

    fn end_session(&mut self, totals: Option<(&str, Position)>, out: &mut Out<'_>) {
        self.end_section();
        if let Some(session) = mem::take(self).session {
            session.close(totals, out);
        }
    }
}

/// `None` if the title names no test, as when a worker of xdist has crashed.
fn section_of(title: &str, position: Position) -> Option<Section> {
    let errors = ["ERROR at setup of ", "ERROR at teardown of ", "ERROR collecting "];
    let error = errors.iter().find_map(|start| title.strip_prefix(start));
    let headline = error.unwrap_or(title).trim_start_matches("[doctest] ");
    // A subtest's parameters follow the name of its test.
    let (first, _) = split_word(headline);
    let headline = if first.contains('[') || error.is_some() { headline } else { first };
    let is_test = error.is_some() || !headline.ends_with(".py");
    is_test.then(|| Section {
        headline: headline.to_owned(),
        is_error: error.is_some(),
        position,
        ..Section::default()
    })
}
