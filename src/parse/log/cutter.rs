//! Lost newlines in any text: a record's header in the middle of a line starts a piece, unless it is quoted.
//!
//! ```text
//! I0309 10:00:01.000000 7 a.go:1] said "E0309 10:00:00.000000 7 b.go:2] x" E0309 10:00:02.000000 7 a.go:3] y
//! ^ the first piece                     ^ a candidate, but in quotes       ^ a candidate that starts a piece
//! ```
//!
//! Every header in the line is a candidate. If a strong one starts a piece, the line has lost newlines, and a second
//! pass lets the weak ones start pieces too.

use std::sync::LazyLock;

use chrono_tz::Tz;
use memchr::{memchr, memchr_iter};
use regex::Regex;

use super::repeats::awaits_a_value;
use crate::model::{Micros, SECOND};
use crate::parse::formats::{klog, monitor};
use crate::parse::runners::line_starts;
use crate::text::time::{DAY, dated};
use crate::text::{holds_pair, skip_blanks};

/// `I0309 10:00:00.000000`
const KLOG_STAMP_BYTES: usize = 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Start {
    Klog(Micros),
    Monitor,
    /// Nothing but a lost newline puts this into a line.
    Strong,
    /// This may be part of a message, so it counts only in a line that lost other newlines.
    Weak,
}

const STRONG_HEADERS: [&str; 2] = [r"(?:INFO|WARN|ERRO|FATA)\[20[0-9-]{8}T", r"\.\.\. [0-9]+ lines not shown"];
const WEAK_HEADERS: [&str; 5] = [
    r"(?:(?:WARNING|ERROR|INFO): |raft)?20[0-9]{2}/[0-9]{2}/[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}[ .]",
    r#"\{"(?:level|ts|time|component)":"#,
    r#"time="20[0-9-]{8}T[^" ]+" level="#,
    r"Flag --[a-z-]+ has been deprecated",
    r"panic: [^\n]{1,200}? goroutine [0-9]+ \[running\]",
];

/// Each pattern with what it starts.
fn patterns() -> impl Iterator<Item = (&'static str, Start)> {
    let runners = line_starts();
    let strong_starts = runners.clone().into_iter().flat_map(|starts| starts.strong);
    let weak_starts = runners.into_iter().flat_map(|starts| starts.weak);
    let strong = STRONG_HEADERS.iter().chain(strong_starts).map(|pattern| (*pattern, Start::Strong));
    let weak = WEAK_HEADERS.iter().chain(weak_starts).map(|pattern| (*pattern, Start::Weak));
    strong.chain([(monitor::HEADER_PATTERN, Start::Monitor)]).chain(weak)
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the built-in patterns are valid")
}

static PATTERNS: LazyLock<Vec<(Regex, Start)>> =
    LazyLock::new(|| patterns().map(|(pattern, start)| (compile(pattern), start)).collect());

thread_local! {
    /// Matches wherever a pattern does that is not weak. Threads that shared it would take a lock for each line.
    static ANY_STRONG: Regex = {
        static COMPILED: LazyLock<Regex> = LazyLock::new(|| {
            let strong = patterns().filter(|(_, start)| *start != Start::Weak);
            let choices = strong.map(|(pattern, _)| format!("(?:{})", pattern.replace("(?<only>", "(?:")));
            compile(&choices.collect::<Vec<_>>().join("|"))
        });
        COMPILED.clone()
    };
}

/// A header somewhere in a line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    at: usize,
    start: Start,
}

#[derive(Default)]
pub(super) struct Cutter {
    candidates: Vec<Candidate>,
    cuts: Vec<usize>,
}

/// Whether a klog header stands anywhere in `text`.
#[inline]
pub(super) fn may_hold_header(text: &str) -> bool {
    klog_headers(text).next().is_some()
}

/// Found from their `]` backwards, which is rare enough to search for quickly.
#[inline]
fn klog_headers(text: &str) -> impl Iterator<Item = Candidate> {
    let bytes = text.as_bytes();
    let skip_back = move |end: usize, wanted: fn(&u8) -> bool| {
        end - bytes[..end].iter().rev().take(200).take_while(|byte| wanted(byte)).count()
    };
    memchr_iter(b']', bytes).filter_map(move |end| {
        let line_number = skip_back(end, u8::is_ascii_digit);
        if line_number == end || bytes[..line_number].last() != Some(&b':') {
            return None;
        }
        let pid_end = skip_back(line_number, |byte| *byte != b' ').checked_sub(1)?;
        let start =
            skip_back(skip_back(pid_end, u8::is_ascii_digit), |byte| *byte == b' ').checked_sub(KLOG_STAMP_BYTES)?;
        let header = klog::header(text.get(start..=end)?)?;
        Some(Candidate { at: start, start: Start::Klog(header.stamp.comparable()) })
    })
}

impl Cutter {
    /// Where the pieces after the first start, and whether the line has lost newlines.
    pub(super) fn cut(&mut self, line: &str, thorough: bool, collapsed: bool) -> (&[usize], bool) {
        self.cuts.clear();
        let text = skip_blanks(line);
        if text.starts_with('{')
            && text.ends_with('}')
            && !collapsed
            && (!thorough || crate::parse::formats::json::fields(text).is_some())
        {
            return (&self.cuts, false);
        }
        let indent = line.len() - text.len();
        // Ginkgo prints no newline after the sign for a spec.
        let after_signs = text.trim_start_matches(['S', 'P', '•', '↺']);
        let first = if after_signs.starts_with("{\"") || klog::header(after_signs).is_some() {
            line.len() - after_signs.len()
        } else {
            indent
        };
        if first > indent {
            self.cuts.push(first);
        }

        self.candidates.clear();
        if holds_pair(line, |first, second| first.is_ascii_digit() & (second == b']')) {
            self.candidates.extend(klog_headers(line));
        }
        let is_plain_klog = !thorough && matches!(self.candidates[..], [only] if only.at == first);
        let has_more = |from: usize| {
            self.candidates.iter().any(|candidate| candidate.at > first)
                || ANY_STRONG.with(|strong| strong.is_match(&line[line.ceil_char_boundary(from)..]))
        };
        if !collapsed && (is_plain_klog || text.len() < 24 || !has_more(first + 1)) {
            return (&self.cuts, false);
        }
        for (pattern, start) in PATTERNS.iter() {
            let found =
                pattern.captures_iter(line).map(|found| found.name("only").unwrap_or(found.get_match()).start());
            self.candidates.extend(
                found
                    .filter(|at| *at == first || line[..*at].ends_with([' ', '\t']))
                    .map(|at| Candidate { at, start: *start }),
            );
        }
        self.candidates.sort_unstable();
        let kept = self.cuts.len();
        let is_list = thorough
            && !line.contains("\\n")
            && self.candidates.iter().filter(|candidate| matches!(candidate.start, Start::Klog(_))).count() > 2;
        let collapsed = collapsed || is_list || self.choose(line, first, false);
        if collapsed {
            self.cuts.truncate(kept);
            self.choose(line, first, true);
        }
        (&self.cuts, collapsed)
    }

    /// Adds the candidates that start a piece to the cuts; returns whether there were any.
    fn choose(&mut self, line: &str, first: usize, collapsed: bool) -> bool {
        let before = self.cuts.len();
        let mut piece = Candidate { at: first, start: Start::Weak };
        let mut quotes = Quotes::from(first);
        for &Candidate { at, start } in &self.candidates {
            if at <= piece.at {
                if at == piece.at {
                    piece.start = piece.start.min(start);
                }
                continue;
            }
            let preceding = &line[..at];
            let starts_piece = match (piece.start, start) {
                // A monitor record quotes whole logs, unmarked.
                (Start::Monitor, Start::Strong) => ends_monitor_list(&line[at..]),
                (Start::Monitor, Start::Klog(_) | Start::Weak) => {
                    collapsed && is_written_later(&line[piece.at..], &line[at..])
                }
                (_, Start::Klog(_))
                    if preceding.ends_with(['"', '\'', '[', '(', '='])
                        || preceding.ends_with("\\n")
                        || preceding.ends_with("\\t") =>
                {
                    false
                }
                // What a record quotes was written before it.
                (Start::Klog(own), Start::Klog(other)) if other < own - SECOND / 2 => {
                    collapsed && !preceding.trim_end().ends_with(':')
                }
                (_, Start::Monitor) => monitor::header(&line[at..]).is_some(),
                (_, Start::Weak) => collapsed && !awaits_a_value(preceding),
                _ => true,
            };
            if starts_piece && (piece.start == Start::Monitor || !quotes.enclose(line.as_bytes(), at)) {
                self.cuts.push(at);
                piece = Candidate { at, start };
                quotes = Quotes { next: quotes.next, ..Quotes::from(at) };
            }
        }
        self.cuts.len() > before
    }
}

/// What a monitor record quotes was written before it, so a log line of a later time is a record of its own.
fn is_written_later(record: &str, log_line: &str) -> bool {
    let klog_time = || klog::level_and_stamp(log_line).map(|(_, stamp, _)| stamp.time_of_day);
    let time = dated(log_line).and_then(|(stamp, _)| stamp.in_zone(Tz::UTC)).or_else(klog_time);
    let opening = &record[..record.floor_char_boundary(500)];
    let quotes_a_log = || opening.contains("ContainerExit") || opening.contains("container exited");
    let delay = time.zip(monitor::header(record)).map(|(time, own)| (time - own.stamp.time_of_day).rem_euclid(DAY));
    delay.is_some_and(|delay| (SECOND..DAY / 4).contains(&delay)) && !quotes_a_log()
}

fn ends_monitor_list(text: &str) -> bool {
    ["Failing ", "Flaky ", "Blocking ", "Informing ", "... ", "started: ", "INFO[", "ERRO["]
        .iter()
        .any(|start| text.starts_with(start))
}

/// Follows the double quotes of one piece, in time linear in the line.
struct Quotes {
    scanned: usize,
    is_open: bool,
    /// The first quote at or after `scanned`, or the end of the line.
    next: usize,
}

impl Quotes {
    fn from(start: usize) -> Quotes {
        Quotes { scanned: start, is_open: false, next: 0 }
    }

    /// Whether `at` lies between a quote and one that looks like its end. A cut-off record has no such end.
    fn enclose(&mut self, line: &[u8], at: usize) -> bool {
        loop {
            if self.next < self.scanned || self.scanned == 0 {
                self.next = next_quote(line, self.scanned);
            }
            if self.next >= at {
                break;
            }
            (self.is_open, self.scanned) = (!self.is_open, self.next + 1);
        }
        let follows_text = || !matches!(line[self.next - 1], b' ' | b'=' | b':' | b'(' | b'{' | b'[' | b',');
        let ends_value = || line.get(self.next + 1).is_none_or(|byte| b" ,.)}]".contains(byte));
        self.is_open && self.next < line.len() && follows_text() && ends_value()
    }
}

fn next_quote(line: &[u8], mut from: usize) -> usize {
    while let Some(at) = memchr(b'"', &line[from..]).map(|at| from + at) {
        if line[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
            return at;
        }
        from = at + 1;
    }
    line.len()
}
