//! What one report says of one attempt, in a few dozen bytes.

use std::num::{NonZeroI64, NonZeroU32};

use twox_hash::XxHash3_64;

use crate::model::{Framework, Micros, Status, TestResult, hints, to_micros};
use crate::text::labels::without_labels;

pub(super) const LIFECYCLES: [&str; 2] = ["blocking", "informing"];

/// The kinds of report, the most trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Junit,
    GoJson,
    Console,
    Monitor,
    Mention,
}

/// A short text by its hash; `None` if it is unknown.
pub(super) type Token = Option<NonZeroU32>;

pub(super) fn token(text: &str) -> Token {
    (!text.is_empty()).then(|| NonZeroU32::new(XxHash3_64::oneshot(text.as_bytes()) as u32).unwrap_or(NonZeroU32::MIN))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub(super) struct Times {
    start: Option<NonZeroI64>,
    end: Option<NonZeroI64>,
    /// One more than it took, in microseconds.
    length: Option<NonZeroI64>,
    pub(super) inferred: bool,
}

impl Times {
    pub(super) fn start(&self) -> Option<Micros> {
        self.start.map(NonZeroI64::get)
    }

    pub(super) fn end(&self) -> Option<Micros> {
        self.end.map(NonZeroI64::get)
    }

    pub(super) fn length(&self) -> Option<Micros> {
        self.length.map(|length| length.get() - 1)
    }

    pub(super) fn stated_end(&self) -> Option<Micros> {
        self.end().filter(|_| !self.inferred)
    }

    /// Takes over what `other` knows better.
    pub(super) fn learn(&mut self, other: &Times) {
        let merit = |times: &Times| (times.end.is_some(), times.stated_end().is_some());
        let length = self.length.or(other.length);
        if merit(other) > merit(self) {
            *self = *other;
            if let (None, Some(end), Some(length)) = (other.length, other.end(), length) {
                self.start = NonZeroI64::new(end.saturating_sub(length.get() - 1));
            }
        }
        self.length = length;
    }
}

#[derive(Clone, Debug)]
pub(super) struct Account {
    /// The name, less what differs between reports.
    pub(super) key: u64,
    pub(super) name: Token,
    pub(super) suite: Token,
    pub(super) class: Token,
    pub(super) execution: Token,
    /// Its place among the run's accounts.
    pub(super) index: u32,
    /// Which source, and which part of that. Numbered in order.
    pub(super) report: u32,
    pub(super) line: u32,
    pub(super) times: Times,
    /// When its suite ran, in seconds since 1970.
    pub(super) window: Option<(NonZeroU32, u32)>,
    /// The outcome: 0 if another account stands for this one.
    pub(super) attempt: u32,
    pub(super) kind: Kind,
    pub(super) status: Status,
    pub(super) lifecycle: Option<u8>,
    pub(super) is_explained: bool,
    /// It takes no part in the merging.
    pub(super) is_void: bool,
}

impl Account {
    pub(super) fn new(test: &TestResult, index: u32, report: u32) -> Account {
        let has = |hint| test.attrs.get(hint).is_some();
        let kind = match test.framework {
            Framework::Junit => Kind::Junit,
            _ if has(hints::STRUCTURED) => Kind::GoJson,
            _ if has(hints::MONITOR) => Kind::Monitor,
            _ if has(hints::MENTION) => Kind::Mention,
            _ => Kind::Console,
        };
        let window = test.attrs.get(hints::WINDOW).and_then(|window| window.split_once(".."));
        Account {
            key: key(&test.name),
            name: token(&test.name),
            suite: token(&test.suite),
            class: token(&test.classname),
            execution: test.attrs.get(hints::EXECUTION).and_then(token),
            index,
            report,
            line: test.position.line.try_into().unwrap_or(u32::MAX),
            times: Times {
                start: test.start_ts.and_then(NonZeroI64::new),
                end: test.end_ts.and_then(NonZeroI64::new),
                length: test
                    .duration_s
                    .and_then(|seconds| NonZeroI64::new(to_micros(seconds).max(0).saturating_add(1))),
                inferred: test.ts_inferred,
            },
            window: window.and_then(|(from, to)| from.parse().ok().zip(to.parse().ok())),
            attempt: 0,
            kind,
            status: test.status,
            lifecycle: LIFECYCLES.iter().position(|kind| test.attrs.get("lifecycle") == Some(kind)).map(|at| at as u8),
            is_explained: test.failure_message.is_some(),
            is_void: has(hints::NAMES_SUITE),
        }
    }
}

/// Consoles differ from reports in their blanks and in Ginkgo's labels.
fn key(name: &str) -> u64 {
    let bare = std::iter::successors(Some(name.trim()), |name| Some(without_labels(name)?.0)).take(8).last();
    let words = bare.unwrap_or_default().split_whitespace();
    words.fold(0, |hash, word| XxHash3_64::oneshot_with_seed(hash, word.as_bytes()))
}
