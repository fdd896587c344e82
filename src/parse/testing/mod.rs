//! What test runners print and write, into tests and suites.

mod captured;
#[cfg(test)]
mod cases;
mod failure;
mod ginkgo;
mod go;
mod junit;
mod openshift;

use chrono_tz::Tz;

pub(crate) use go::json::{GoJson, GoJsonLine};
pub(crate) use junit::{is_junit, read_junit};

use crate::model::{Level, Micros, Position, Sink, Status, TestResult, TestSuite, hints, to_micros};

/// Runner output that only a lost newline puts into the middle of a line.
pub(crate) const STRONG_STARTS: &[&str] = &[
    r"=== (?:RUN|PAUSE|CONT|NAME) +(?:Test|Example|Fuzz|Benchmark)",
    r"--- (?:PASS|FAIL|SKIP): [^ ]+ \([0-9.]+(?:s| seconds)\)",
    r"\[no test files\] (?<only>[^ ])",
    r"(?:ok|FAIL)[ \t]+[^ \t]+/[^ \t]+[ \t]+(?:[0-9]+\.[0-9]{3}s|\(cached\)|\[(?:build|setup) failed\])",
    r#"started: \(?[0-9]+/[0-9]+/[0-9]+\)? ""#,
    r#"(?:passed|failed|skipped|flaked): \([0-9][0-9.hms]+\) (?:20[0-9T:-]{17} )?""#,
    r"fail \[[^ \]]+\.go:[0-9]+\]: ",
    r"(?:Failing|Flaky) (?:tests|invariants): +\[",
    r"Blocking test failures:\s+\* ",
    r"-{30} (?<only>• )",
    r"Ran [0-9]+ of [0-9]+ Specs in ",
];

/// Runner output that could also be part of a message.
pub(crate) const WEAK_STARTS: &[&str] = &[
    r"\?[ \t]+[^ \t]+[ \t]+\[no test files\]",
    r"(?:ok|FAIL)[ \t]+[^ \t]+[ \t]+(?:[0-9]+\.[0-9]{3}s|\(cached\)|\[(?:build|setup) failed\])",
    r"(?:PASS|FAIL)(?: +(?:[IWEF][0-9]{4} |ok[ \t]|exit status |coverage: |panic: |=== )|\s*$)",
    r"FAIL +FAIL[ \t]",
    r"--- (?:PASS|FAIL|SKIP|BENCH): Benchmark",
    r"=== (?:FAIL|SKIP): |=== (?:Failed|Skipped) |DONE [0-9]+ (?:tests|runs)",
    r"[A-Za-z0-9_-]+_test\.go:[0-9]+: ",
    r"panic: test timed out after ",
    r"# [^ ]+/[^ ]+ (?:\[[^ ]+\] )?[^ ]+\.go:[0-9]+",
    r"skip \[[^ \]]+\.go:[0-9]+\]: ",
    r"(?:Failing|Flaky) (?:tests|invariants):|Informing test failures|Writing JUnit report|Suite run returned error",
    r"error: [0-9]+ (?:blocking )?fail, |Container [a-z-]+ exited with code ",
    r"-{30}|Running Suite: |Summarizing [0-9]+ Failures?:|(?:SUCCESS|FAIL)! -",
    r"[•↺](?:!|\.\.\.)? (?:\[|Failure|Panic|Timeout)|[SP] \[(?:SKIPP|PENDING)|•(?:[ {]|$)",
    r"STEP: ",
];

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
}

impl ConsoleLine<'_> {
    fn indent(&self) -> usize {
        indent_of(self.text)
    }

    fn moment(&self) -> Option<Moment> {
        let stated = self.stamp.map(|ts| Moment { ts, inferred: false });
        stated.or(self.last_stamp.map(Moment::inferred))
    }
}

fn indent_of(text: &str) -> usize {
    text.len() - text.trim_start().len()
}

/// A line is a test runner's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Claim {
    pub(crate) format: &'static str,
    /// One that the line states.
    pub(crate) stamp: Option<Micros>,
    pub(crate) level: Option<Level>,
}

impl Claim {
    const fn plain(format: &'static str) -> Claim {
        Claim { format, stamp: None, level: None }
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
    let counted_back = end.zip(test.duration_s);
    let start = counted_back.map(|(end, seconds)| Moment { ts: end.ts - to_micros(seconds), ..end }).or(start);
    (test.start_ts, test.end_ts) = (start.map(|start| start.ts), end.map(|end| end.ts));
    test.ts_inferred = start.into_iter().chain(end).any(|moment| moment.inferred);
}

/// Seconds as a report writes them, unless no test could have taken that long.
fn seconds(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(is_duration)
}

fn is_duration(seconds: &f64) -> bool {
    (0.0..1e9).contains(seconds)
}

/// Where the consoles deliver what they find.
struct Out<'a> {
    sink: &'a mut dyn Sink,
    part: u32,
}

impl Out<'_> {
    fn test(&mut self, mut test: TestResult) {
        test.attrs.extend(self.hint());
        self.sink.test(test);
    }

    fn suite(&mut self, mut suite: TestSuite) {
        suite.attrs.extend(self.hint());
        self.sink.suite(suite);
    }

    fn hint(&self) -> Option<(&'static str, String)> {
        (self.part > 0).then(|| (hints::PART, self.part.to_string()))
    }
}

/// Follows the console output of every runner through one source.
pub(crate) struct Consoles {
    zone: Tz,
    openshift: openshift::Console,
    ginkgo: ginkgo::Console,
    go: go::text::Console,
    /// ci-operator's log quotes the logs of failed steps, some of them twice. Each quotation is a part.
    part: u32,
}

impl Consoles {
    pub(crate) fn new(zone: Tz) -> Consoles {
        Consoles { zone, openshift: Default::default(), ginkgo: Default::default(), go: Default::default(), part: 0 }
    }

    /// Whether log records and blank lines matter here, since they may be a test's output.
    #[inline]
    pub(crate) fn is_active(&self) -> bool {
        self.go.is_active() || self.ginkgo.is_active() || self.openshift.is_active()
    }

    /// The test that printed the line just observed.
    pub(crate) fn current_test(&self) -> Option<&str> {
        self.openshift.current_test().or_else(|| self.ginkgo.current_test()).or_else(|| self.go.current_test())
    }

    pub(crate) fn observe(&mut self, line: &ConsoleLine<'_>, sink: &mut dyn Sink) -> Option<Claim> {
        if separates_parts(line.text.trim_start()) {
            self.gap(sink);
            self.part = self.part.saturating_add(1);
            return None;
        }
        let out = &mut Out { sink, part: self.part };
        if let Some(claim) = self.openshift.observe(line, out) {
            return Some(claim);
        }
        let stamped = ginkgo::stamps::claim(line, self.zone);
        // openshift-tests runs each test as a Ginkgo suite of its own, whose verdict it then repeats.
        let ginkgo = if self.openshift.is_running() { stamped } else { self.ginkgo.observe(line, stamped, out) };
        let is_taken = ginkgo.is_some() || self.ginkgo.is_in_suite();
        self.go.observe(line, is_taken, out).or(ginkgo)
    }

    /// Lines are missing here, so nothing before pairs with anything after.
    pub(crate) fn gap(&mut self, sink: &mut dyn Sink) {
        let out = &mut Out { sink, part: self.part };
        self.openshift.close(out);
        self.ginkgo.close(out);
        self.go.close(out);
    }

    pub(crate) fn finish(mut self, sink: &mut dyn Sink) {
        self.gap(sink);
    }
}

/// Whether ci-operator says this before or after it quotes a step's log.
fn separates_parts(text: &str) -> bool {
    text.starts_with("Logs for container ")
        || text.starts_with("Container ") && text.contains(" exited with code ")
        || text.starts_with("Step ") && text.contains(" failed after ")
        || text.starts_with("Link to step on registry info site")
}
