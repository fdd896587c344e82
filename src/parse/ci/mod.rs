//! The consoles of CI systems: their steps, and their last word on the job.
//!
//! A system is a function from a line to the [`Mark`] that it makes. What marks add up to is the same for all:
//!
//! ```text
//! $ make lint                               Begins "make lint"
//! The command "make lint" exited with 2.    Ends "make lint", failed
//! Done. Your build exited with 1.           Verdict failure
//! ```

mod actions;
mod gitlab;
mod jenkins;
mod prow;
mod tracker;
mod travis;

use std::sync::LazyLock;

pub(crate) use tracker::{CiConsole, CiStep};

use crate::model::{JobResult, Micros, Position, Status};
use crate::text::{ByFirstByte, holds_byte};
use tracker::Tracker;

static SYSTEMS: [&CiSystem; 5] = [&actions::SYSTEM, &gitlab::SYSTEM, &jenkins::SYSTEM, &prow::SYSTEM, &travis::SYSTEM];

static READERS: LazyLock<ByFirstByte> = LazyLock::new(|| ByFirstByte::new(SYSTEMS.map(|system| system.may_begin)));

struct CiSystem {
    /// As in `attrs['system']` of its steps.
    name: &'static str,
    /// Whether one of its marks may begin with this byte.
    may_begin: fn(u8) -> bool,
    /// Reads a line, or a stretch of one between carriage returns.
    read: fn(&str) -> Option<Mark<'_>>,
    /// Whether a step of this name only tidies up after the others.
    is_cleanup: fn(&str) -> bool,
    /// Consoles, each with its verdict and its steps.
    #[cfg(test)]
    samples: &'static [(&'static str, Option<JobResult>, &'static [&'static str])],
}

/// What a line says of the job.
#[derive(Clone, Copy, Debug)]
enum Mark<'a> {
    /// A step begins, and the one before it is over.
    Begins(&'a str),
    /// Like `Begins`, in words that other programs use too. It takes another mark to tell whose console this is.
    MayBegin(&'a str),
    /// A step begins inside those that are open, perhaps at a time that the line states.
    Opens(&'a str, Option<Micros>),
    /// The open step of this name, or the innermost, is over.
    Closes(Option<&'a str>, Option<Micros>),
    /// The latest step of this name, or the latest of all, is over with this status.
    Ends(Option<&'a str>, Status),
    /// What the open step printed so far was only its own script and settings.
    EchoEnds,
    /// The open step has failed, though it may go on printing.
    Fails,
    /// The open step is of a kind that can fail without a word.
    MayFailSilently,
    /// When the open step began and ended.
    Lasted(Micros, Micros),
    /// The job's result. The first counts.
    Verdict(JobResult),
    /// The job is over, and its result is that of its steps.
    Finished,
}

/// Follows a source for every system at once, since only its lines tell whose console it is.
#[derive(Default)]
pub(crate) struct CiWatcher {
    trackers: [Tracker; SYSTEMS.len()],
}

impl CiWatcher {
    /// Of a record of several lines, only the first is read.
    pub(crate) fn observe(&mut self, line: &str, position: Position, ts: Option<Micros>) {
        if !holds_byte(line, |byte| (byte == b'\r') | (byte == b'\n')) {
            return self.read(line, position, ts);
        }
        // Travis and GitLab hide their markers from terminals behind a carriage return.
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\r', b'\n', line.as_bytes()).chain([line.len()]) {
            self.read(&line[start..end], position, ts);
            if line[end..].starts_with('\n') {
                break;
            }
            start = end + 1;
        }
    }

    #[inline]
    fn read(&mut self, stretch: &str, position: Position, ts: Option<Micros>) {
        for index in READERS.readers_of(stretch) {
            if let Some(mark) = (SYSTEMS[index].read)(stretch) {
                self.trackers[index].take(mark, stretch, position, ts);
            }
        }
    }

    /// Whether the lines may be part of a console.
    pub(crate) fn has_marks(&self) -> bool {
        self.trackers.iter().any(Tracker::has_marks)
    }

    /// The console of the system that spoke first. Others may be tools that the job ran.
    pub(crate) fn finish(self) -> Option<CiConsole> {
        let speakers = SYSTEMS.iter().zip(self.trackers).filter(|(_, tracker)| tracker.first_line().is_some());
        let (system, tracker) = speakers.min_by_key(|(_, tracker)| (!tracker.has_verdict(), tracker.first_line()))?;
        Some(tracker.finish(system))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sample_is_read_by_its_own_system() {
        for system in SYSTEMS {
            for (text, result, steps) in system.samples {
                let mut watcher = CiWatcher::default();
                for (line, text) in (1..).zip(text.split('\n')) {
                    watcher.observe(text, Position { line, byte_offset: 0 }, None);
                }
                let console = watcher.finish().unwrap();
                let describe = |step: &CiStep| {
                    let last = step.last_line.map(|line| line.to_string()).unwrap_or_default();
                    format!("{}-{last} {} {}", step.position.line, step.status.as_str(), step.name)
                };
                let found: Vec<String> = console.steps.iter().map(describe).collect();
                assert_eq!((console.system, console.result), (system.name, *result), "{text}");
                assert_eq!(found, *steps, "{text}");
            }
        }
    }

    #[test]
    fn a_shell_transcript_is_no_console() {
        let mut watcher = CiWatcher::default();
        for line in ["$ make", "[home] $ ls", "Finished: the first half", "Job succeeded"] {
            watcher.observe(line, Position::default(), None);
        }
        assert!(watcher.finish().is_none());
    }
}
