//! What one report says of one attempt, in a few dozen bytes.

use std::num::{NonZeroI64, NonZeroU32};

use twox_hash::XxHash3_64;

use crate::model::hints::{LateSuite, Origin, Window};
use crate::model::{Micros, Status, TestResult, to_micros};
use crate::text::labels::without_labels;
use crate::text::{holds_pair, split_first, trim};

/// How many lists of labels are taken off the end of a name.
const LABEL_LISTS: usize = 7;

/// Whether a failure of the test fails its job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lifecycle {
    Blocking,
    Informing,
}

impl Lifecycle {
    fn of(test: &TestResult) -> Option<Lifecycle> {
        match test.attrs.get("lifecycle")? {
            "blocking" => Some(Lifecycle::Blocking),
            "informing" => Some(Lifecycle::Informing),
            _ => None,
        }
    }

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Lifecycle::Blocking => "blocking",
            Lifecycle::Informing => "informing",
        }
    }
}

/// Stands for a short text; `None` if that is unknown.
pub(super) type TextHash = Option<NonZeroU32>;

pub(super) fn text_hash(text: &str) -> TextHash {
    if text.is_empty() {
        return None;
    }
    let hash = XxHash3_64::oneshot(text.as_bytes()) as u32;
    Some(NonZeroU32::new(hash).unwrap_or(NonZeroU32::MIN))
}

/// An attempt's times. They are never zero, so that an unknown one takes no more room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub(super) struct Times {
    start: Option<NonZeroI64>,
    end: Option<NonZeroI64>,
    /// One more than it took, in microseconds.
    length: Option<NonZeroI64>,
    pub(super) inferred: bool,
}

impl Times {
    fn of(test: &TestResult) -> Times {
        let length = test.duration_s.map(|seconds| to_micros(seconds).max(0));
        Times {
            start: test.start_ts.and_then(NonZeroI64::new),
            end: test.end_ts.and_then(NonZeroI64::new),
            length: length.and_then(|length| NonZeroI64::new(length.saturating_add(1))),
            inferred: test.ts_inferred,
        }
    }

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
        if self.inferred { None } else { self.end() }
    }

    pub(super) fn overlaps(&self, other: &Times) -> bool {
        self.start() <= other.end() && other.start() <= self.end()
    }

    /// Takes over what `other` knows better.
    pub(super) fn learn(&mut self, other: &Times) {
        self.length = self.length.or(other.length);
        let gains_end = self.end.is_none() && other.end.is_some();
        let gains_stated_end = self.stated_end().is_none() && other.stated_end().is_some();
        if !gains_end && !gains_stated_end {
            return;
        }
        *self = Times { length: self.length, ..*other };
        if other.length.is_none()
            && let Some((end, length)) = self.end().zip(self.length())
        {
            self.start = NonZeroI64::new(end.saturating_sub(length));
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Account {
    /// The name, less all that may differ between reports.
    pub(super) key: u64,
    /// The name, less its blanks and the labels that repeat its tags.
    pub(super) words: u32,
    pub(super) name: TextHash,
    pub(super) suite: TextHash,
    pub(super) class: TextHash,
    /// The class after its last dot, which does not depend on the folder in which the runner was started.
    pub(super) class_end: TextHash,
    pub(super) execution: TextHash,
    /// Its place among the run's accounts.
    pub(super) index: u32,
    /// Which source, and which part of that. Numbered in order.
    pub(super) report: u32,
    pub(super) line: u32,
    pub(super) times: Times,
    /// When its suite ran.
    pub(super) window: Option<Window>,
    /// The number that merging gives its row: 0 if another account stands for this one.
    pub(super) attempt: u32,
    pub(super) origin: Origin,
    pub(super) status: Status,
    pub(super) lifecycle: Option<Lifecycle>,
    /// It says why the attempt failed.
    pub(super) is_explained: bool,
    /// It takes no part in the merging.
    pub(super) is_void: bool,
    pub(super) ruling: Option<Status>,
    pub(super) is_overruled: bool,
    pub(super) has_own_suite_name: bool,
    pub(super) has_loose_labels: bool,
}

/// What the attempts of one test share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Test {
    pub(super) suite: TextHash,
    pub(super) class: TextHash,
    pub(super) name: TextHash,
}

impl Account {
    pub(super) fn new(test: &TestResult, index: u32, report: u32) -> Account {
        let bare_name = without_repeated_labels(&test.name);
        let mut buffer = String::with_capacity(2 * bare_name.len());
        Account {
            words: hash_words(bare_name, &mut buffer) as u32,
            key: key(bare_name, &mut buffer),
            class_end: test.classname.rsplit('.').next().and_then(text_hash),
            name: text_hash(&test.name),
            suite: text_hash(&test.suite),
            class: text_hash(&test.classname),
            execution: test.hints.execution.as_deref().and_then(text_hash),
            index,
            report,
            line: test.position.line.try_into().unwrap_or(u32::MAX),
            times: Times::of(test),
            window: test.hints.window,
            attempt: 0,
            origin: test.hints.origin,
            status: test.status,
            lifecycle: Lifecycle::of(test),
            is_explained: test.failure_message.is_some(),
            is_void: test.hints.late_suite == Some(LateSuite::Names),
            ruling: test.hints.ruling,
            is_overruled: false,
            has_own_suite_name: test.hints.has_own_suite_name,
            has_loose_labels: test.hints.has_loose_labels,
        }
    }

    pub(super) fn test(&self) -> Test {
        Test { suite: self.suite, class: self.class, name: self.name }
    }

    pub(super) fn has_verdict(&self) -> bool {
        self.status != Status::Incomplete
    }

    /// Whether its report may tell of one attempt more than once.
    pub(super) fn may_repeat(&self) -> bool {
        matches!(self.origin, Origin::Monitor | Origin::Mention)
    }
}

/// Kubernetes' console lists labels that its JUnit report does not.
fn without_repeated_labels(name: &str) -> &str {
    let mut bare = name.trim();
    for _ in 0..LABEL_LISTS {
        let Some((shorter, _)) = without_labels(bare) else { break };
        bare = shorter;
    }
    bare
}

/// Appends the words of `text`, with a space after each.
fn push_words(text: &str, words: &mut String) {
    let text = trim(text);
    let is_odd = |first: u8, second: u8| !(b' '..=b'~').contains(&second) | ((first == b' ') & (second == b' '));
    if text.is_empty() || holds_pair(text, is_odd) {
        words.extend(text.split_whitespace().flat_map(|word| [word, " "]));
    } else {
        words.extend([text, " "]);
    }
}

fn hash_words(text: &str, buffer: &mut String) -> u64 {
    let start = buffer.len();
    push_words(text, buffer);
    let hash = XxHash3_64::oneshot(&buffer.as_bytes()[start..]);
    buffer.truncate(start);
    hash
}

/// The same for `Pot [hot] pours [slow]` and `Pot pours [hot, slow]`, as Ginkgo writes one name in both ways.
fn key(name: &str, words: &mut String) -> u64 {
    let mut labels = Vec::new();
    let mut rest = name;
    while let Some((before, after)) = split_first(rest, "[")
        && let Some((list, after)) = split_first(after, "]")
    {
        push_words(before, words);
        labels.extend(list.split(',').map(|label| hash_words(label, words)));
        rest = after;
    }
    push_words(rest, words);
    labels.sort_unstable();
    labels.dedup();
    labels.into_iter().fold(XxHash3_64::oneshot_with_seed(1, words.as_bytes()), u64::wrapping_add)
}
