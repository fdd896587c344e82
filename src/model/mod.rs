//! What parsers produce. Nothing here knows of Arrow, files or clocks.

mod attrs;
mod facts;
pub(crate) mod hints;
pub(crate) mod limits;
mod object;
mod pieces;
mod run;
mod stored;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use self::stored::{exact_seconds, is_default};
pub(crate) use attrs::Attrs;
pub(crate) use facts::{Framework, Interval, IntervalKind, Status, TestResult, TestSuite};
pub(crate) use hints::MonitorHints;
pub(crate) use limits::Limit;
pub(crate) use object::{Condition, Container, ContainerState, Object, Resource};
pub(crate) use pieces::{Branch, PieceSink};
pub(crate) use run::{JobResult, RunFacts, SourceFacts, SourceStatus, YearSource};

/// Microseconds since 1970, UTC.
pub(crate) type Micros = i64;

pub(crate) const SECOND: Micros = 1_000_000;

pub(crate) fn to_micros(seconds: f64) -> Micros {
    (seconds * 1e6).round() as Micros
}

pub(crate) fn to_seconds(micros: Micros) -> f64 {
    micros as f64 / 1e6
}

/// Where a record starts in its decompressed file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    pub(crate) line: u64,
    pub(crate) byte_offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    Debug,
    Info,
    Warning,
    Error,
    Fatal,
}

impl Level {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Level::Debug => "debug",
            Level::Info => "info",
            Level::Warning => "warning",
            Level::Error => "error",
            Level::Fatal => "fatal",
        }
    }

    /// The level that a logger means by this word, in any case.
    pub(crate) fn from_word(word: &str) -> Option<Level> {
        let mut lower = [0; 9];
        let lower = lower.get_mut(..word.len())?;
        lower.copy_from_slice(word.as_bytes());
        lower.make_ascii_lowercase();
        Level::from_lowercase(lower)
    }

    #[inline]
    pub(crate) fn from_lowercase(word: &[u8]) -> Option<Level> {
        match word {
            b"trace" | b"trac" | b"debug" | b"debu" | b"dbg" => Some(Level::Debug),
            b"info" | b"notice" => Some(Level::Info),
            b"warn" | b"warning" => Some(Level::Warning),
            b"error" | b"erro" | b"err" => Some(Level::Error),
            b"fatal" | b"fata" | b"panic" | b"pani" | b"dpanic" | b"crit" | b"critical" | b"emerg" => {
                Some(Level::Fatal)
            }
            _ => None,
        }
    }

    /// The level that klog, capnslog and the OpenShift monitor mean by this letter.
    pub(crate) fn from_letter(letter: u8) -> Option<Level> {
        match letter {
            b'D' | b'T' => Some(Level::Debug),
            b'I' | b'N' => Some(Level::Info),
            b'W' => Some(Level::Warning),
            b'E' => Some(Level::Error),
            b'F' | b'C' => Some(Level::Fatal),
            _ => None,
        }
    }
}

/// Text that is borrowed while a log is read, and owned when it comes back from storage.
pub(crate) type Text<'a> = Option<Cow<'a, str>>;

/// The text, unless it is empty: unknown is NULL, never `''`.
pub(crate) fn known(text: &str) -> Text<'_> {
    (!text.is_empty()).then_some(Cow::Borrowed(text))
}

fn own(text: &Text<'_>) -> Text<'static> {
    text.as_deref().map(|text| Cow::Owned(text.to_owned()))
}

/// A namespace, pod and container that belong together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Subject<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) namespace: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pod: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) container: Text<'a>,
}

impl Subject<'_> {
    pub(crate) fn is_unknown(&self) -> bool {
        self.namespace.is_none() && self.pod.is_none() && self.container.is_none()
    }

    pub(crate) fn owned(&self) -> Subject<'static> {
        Subject { namespace: own(&self.namespace), pod: own(&self.pod), container: own(&self.container) }
    }
}

/// A row of `events`, less its run, source and `attrs`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Event<'a> {
    pub(crate) position: Position,
    pub(crate) ts: Option<Micros>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ts_inferred: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) level: Option<Level>,
    pub(crate) format: Cow<'a, str>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) writer: Subject<'a>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) caller: Text<'a>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) pid: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) subject: Subject<'a>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) node: Text<'a>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) locator: Text<'a>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) reason: Text<'a>,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "exact_seconds")]
    pub(crate) duration_s: Option<f64>,
    pub(crate) message: Text<'a>,
}

impl Event<'_> {
    pub(crate) fn owned(&self) -> Event<'static> {
        Event {
            format: Cow::Owned(self.format.to_string()),
            writer: self.writer.owned(),
            caller: own(&self.caller),
            subject: self.subject.owned(),
            node: own(&self.node),
            locator: own(&self.locator),
            reason: own(&self.reason),
            message: own(&self.message),
            position: self.position,
            ts: self.ts,
            ts_inferred: self.ts_inferred,
            level: self.level,
            pid: self.pid,
            duration_s: self.duration_s,
        }
    }
}

/// Takes what parsers find in one source.
pub(crate) trait Sink {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs);
    /// An event that other sources of the run may report too.
    fn monitor(&mut self, event: &Event<'_>, attrs: &Attrs, _hints: MonitorHints) {
        self.event(event, attrs);
    }
    /// A Kubernetes Event, which other files of a dump may hold too.
    fn kube_event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.event(event, attrs);
    }
    /// One copy of a Kubernetes object.
    fn object(&mut self, _object: Object) {}
    /// The copy that merging chose.
    fn resource(&mut self, _resource: Resource) {}
    fn interval(&mut self, interval: Interval);
    /// No trace or sync that is still to be reported starts before those reported so far.
    fn intervals_are_settled(&mut self) {}
    fn test(&mut self, test: TestResult);
    fn suite(&mut self, suite: TestSuite);
    /// The source met a limit, which `sources.note` will name.
    fn limit(&mut self, limit: Limit);
    /// Something that a reader of the rows should know, for `sources.note`.
    fn note(&mut self, _note: &str) {}
    /// Set if a big log may be read on several threads.
    fn pieces(&mut self) -> Option<&mut dyn PieceSink> {
        None
    }
}

/// A sink that keeps everything, for tests.
#[cfg(test)]
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Collected {
    pub(crate) events: Vec<(Event<'static>, Attrs)>,
    /// Of the monitor records, by their places in `events`.
    pub(crate) monitor_hints: std::collections::BTreeMap<usize, MonitorHints>,
    pub(crate) objects: Vec<Object>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) intervals: Vec<Interval>,
    pub(crate) tests: Vec<TestResult>,
    pub(crate) suites: Vec<TestSuite>,
    pub(crate) limits: Vec<Limit>,
    pub(crate) notes: Vec<String>,
}

#[cfg(test)]
impl Sink for Collected {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.events.push((event.owned(), attrs.clone()));
    }

    fn monitor(&mut self, event: &Event<'_>, attrs: &Attrs, hints: MonitorHints) {
        self.monitor_hints.insert(self.events.len(), hints);
        self.event(event, attrs);
    }

    fn object(&mut self, object: Object) {
        self.objects.push(object);
    }

    fn resource(&mut self, resource: Resource) {
        self.resources.push(resource);
    }

    fn interval(&mut self, interval: Interval) {
        self.intervals.push(interval);
    }

    fn test(&mut self, test: TestResult) {
        self.tests.push(test);
    }

    fn suite(&mut self, suite: TestSuite) {
        self.suites.push(suite);
    }

    fn limit(&mut self, limit: Limit) {
        self.limits.push(limit);
    }

    fn note(&mut self, note: &str) {
        self.notes.push(note.to_owned());
    }
}
