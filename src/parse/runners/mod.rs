//! What test runners print and write, into tests and suites.
//!
//! Each runner whose console is read implements [`Runner`], and has a line in [`RUNNERS`].

/// What a runner printed for one of the programs in `tests/fixtures/runners`.
#[cfg(test)]
macro_rules! fixture {
    ($path:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/runners/", $path))
    };
}

mod captured;
mod cargo;
#[cfg(test)]
mod cases;
mod consoles;
mod failure;
mod ginkgo;
mod go;
mod jest;
mod junit;
mod openshift;
mod pytest;
mod totals;

use chrono_tz::Tz;

pub(crate) use consoles::{Consoles, line_starts};
pub(crate) use go::json::{GoJson, GoJsonLine};
pub(crate) use junit::{is_junit, read_junit};

use crate::model::{Framework, Level, Micros, Position, Sink, Status, TestResult, TestSuite, to_micros};
use crate::text::{skip_blanks, trim};

/// Lines are shown to them in this order, so a runner stands before those whose output it may wrap.
const RUNNERS: &[fn() -> Box<dyn Runner>] = &[
    start::<openshift::OpenshiftTests>,
    start::<ginkgo::Ginkgo>,
    start::<go::text::GoTest>,
    start::<pytest::Pytest>,
    start::<cargo::Cargo>,
    start::<jest::Jest>,
];

fn start<R: Runner + Default + 'static>() -> Box<dyn Runner> {
    Box::new(R::default())
}

/// Follows one test runner's console output through a source.
trait Runner {
    fn framework(&self) -> Framework;

    /// Takes the next line, and says whether the runner printed it. Most lines are no runner's, so that must be quick.
    /// `text` is the line without the blanks around it.
    fn observe(&mut self, line: &ConsoleLine<'_>, text: &str, outer: Outer, out: &mut Out<'_>) -> Option<Claim>;

    /// Whether log records and blank lines matter here, since they may be a test's output.
    fn is_active(&self) -> bool;

    /// Whether the runners after it in the list should know that its tests are running. It is then active too.
    fn is_in_suite(&self) -> bool {
        false
    }

    /// The test that printed the line just observed.
    fn current_test(&self) -> Option<&str>;

    /// The text ends, or has a gap: delivers what is still open.
    fn close(&mut self, out: &mut Out<'_>);

    fn line_starts(&self) -> LineStarts {
        LineStarts::default()
    }

    /// Output in which it finds tests, and no other runner does.
    #[cfg(test)]
    fn samples(&self) -> &'static [&'static str];
}

/// Patterns for how a runner's lines begin, by which text that lost its newlines is cut.
/// Where a pattern has a group named `only`, the line begins there.
#[derive(Clone, Copy, Default)]
pub(crate) struct LineStarts {
    /// Only a lost newline puts these into the middle of a line.
    pub(crate) strong: &'static [&'static str],
    /// These could also be part of a message.
    pub(crate) weak: &'static [&'static str],
}

/// What the runners earlier in the list made of a line.
#[derive(Clone, Copy, Default)]
struct Outer {
    /// The last of them whose tests are running.
    suite: Option<Framework>,
    /// One of them has a tentative claim on it.
    is_claimed: bool,
}

/// A line of a log, or a piece of one that lost its newlines.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ConsoleLine<'a> {
    /// With its indentation.
    pub(crate) text: &'a str,
    pub(crate) position: Position,
    /// Its own or its wrapper's.
    pub(crate) stamp: Option<Micros>,
    /// The last one before it in its source.
    pub(crate) last_stamp: Option<Micros>,
    /// A log format recognised it, or it continues such a record.
    pub(crate) is_log_record: bool,
    pub(crate) collapsed: bool,
    /// Of stamps that state none.
    pub(crate) zone: Tz,
}

impl<'a> ConsoleLine<'a> {
    #[inline]
    fn trimmed(&self) -> &'a str {
        trim(self.text)
    }

    fn indent(&self) -> usize {
        indent_of(self.text)
    }

    fn moment(&self) -> Option<Moment> {
        let stated = self.stamp.map(|ts| Moment { ts, inferred: false });
        stated.or(self.last_stamp.map(Moment::inferred))
    }
}

fn indent_of(text: &str) -> usize {
    text.len() - skip_blanks(text).trim_start().len()
}

/// A line is a test runner's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Claim {
    pub(crate) format: &'static str,
    /// One that the line states.
    pub(crate) stamp: Option<Micros>,
    pub(crate) level: Option<Level>,
    /// The runners later in the list see the line too, and may know it better.
    is_tentative: bool,
}

impl Claim {
    const fn plain(format: &'static str) -> Claim {
        Claim { format, stamp: None, level: None, is_tentative: false }
    }

    fn of_verdict(self, status: Status) -> Claim {
        Claim { level: (status == Status::Failed).then_some(Level::Error), ..self }
    }
}

#[derive(Clone, Copy, Debug)]
struct Moment {
    ts: Micros,
    inferred: bool,
}

impl Moment {
    fn inferred(ts: Micros) -> Moment {
        Moment { ts, inferred: true }
    }
}

/// Gives a test its times. With a duration, it is the end that counts.
fn set_times(test: &mut TestResult, start: Option<Moment>, end: Option<Moment>) {
    let start = match (end, test.duration_s) {
        (Some(end), Some(seconds)) => Some(Moment { ts: end.ts - to_micros(seconds), ..end }),
        _ => start,
    };
    test.start_ts = start.map(|start| start.ts);
    test.end_ts = end.map(|end| end.ts);
    test.ts_inferred = start.into_iter().chain(end).any(|moment| moment.inferred);
}

/// Seconds as a report writes them, unless no test could have taken that long.
fn seconds(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(is_duration)
}

fn is_duration(seconds: &f64) -> bool {
    (0.0..1e9).contains(seconds)
}

/// Where the runners deliver what they find.
struct Out<'a> {
    sink: &'a mut dyn Sink,
    /// Which of the logs that the source quotes is being read.
    part: u32,
}

impl Out<'_> {
    fn test(&mut self, mut test: TestResult) {
        test.hints.part = self.part;
        self.sink.test(test);
    }

    fn suite(&mut self, mut suite: TestSuite) {
        suite.hints.part = self.part;
        self.sink.suite(suite);
    }
}
