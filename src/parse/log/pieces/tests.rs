//! Tiny pieces give the rows that the whole log gives.

use std::any::Any;
use std::cell::{Cell, RefCell};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::model::{
    Attrs, Branch, Collected, Event, Interval, Limit, MonitorHints, PieceSink, Sink, TestResult, TestSuite,
};
use crate::parse::properties::LINES;
use crate::parse::read_into;

/// Besides those of the other properties: lines that leave something for later ones.
const MORE_LINES: [&str; 27] = [
    "I1231 23:59:59.000000 7 oven.go:1] @",
    "I0101 00:00:01.000000 7 oven.go:1] @",
    "I0309 10:00:01.000000 7 jobs.go:1] Started syncing job \"a\"",
    "I0309 10:00:02.000000 7 jobs.go:2] Finished syncing job \"a\" (1s)",
    "2024-03-09T10:00:06.000000000Z stderr F I0309 12:00:06.000000 7 oven.go:1] @",
    "2021-03-09T10:00:06.000000000Z stderr P I0309 10:00:06.000000 7 oven.go:1] @",
    r#"{"level":"info","ts":"2024-03-09T10:00:09Z","msg":"Running step bake."}"#,
    r#"{"level":"info","ts":"2024-03-09T10:00:19Z","msg":"Step bake failed after 10s."}"#,
    r#"{"log":"@","stream":"stdout","time":"2024-03-09T10:00:09Z"}"#,
    r#"{"Action":"run","Package":"oven","Test":"TestA"}"#,
    r#"{"Action":"fail","Package":"oven","Test":"TestA"}"#,
    "--- PASS: TestA (0.10s)",
    "ok  \toven\t0.1s",
    "FAIL\toven\t0.1s",
    "# oven",
    "./oven.go:1:2: undefined: @",
    "FAIL\toven [build failed]",
    "Logs for container test in pod @:",
    "##[group]Run @",
    "##[error]Process completed with exit code 1.",
    "see https://prow.ci.openshift.org/view/gs/results/logs/bake/1766400000000000001",
    "a.log:I0309 10:00:01.000000 7 oven.go:1] @",
    "b.log:12:I0309 10:00:01.000000 7 oven.go:1] @",
    "+ till-0 › app",
    "till-0 app @",
    "till-1 app @",
    "oven-1  | @",
];
const KLOG: &str = "I0309 10:00:01.000000 7 oven.go:1] @";

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct InPieces {
    found: Collected,
    piece_bytes: usize,
    /// Its bits say, in turn, when a helper is free and when one is quick.
    luck: Cell<u64>,
    late_jobs: RefCell<Vec<Job>>,
    /// How many events there were at the end of each piece.
    cuts: Vec<usize>,
    joins: usize,
}

impl InPieces {
    fn is_lucky(&self) -> bool {
        self.luck.replace(self.luck.get().rotate_right(1)) & 1 == 1
    }
}

#[derive(Default)]
struct Events {
    found: Collected,
    is_cut: bool,
}

impl Branch for Events {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.found.event(event, attrs);
    }

    fn end_piece(&mut self) {
        self.is_cut = true;
    }
}

impl PieceSink for InPieces {
    fn piece_bytes(&self) -> usize {
        self.piece_bytes
    }

    fn end_piece(&mut self) {
        self.cuts.push(self.found.events.len());
    }

    fn takes_branches(&self) -> bool {
        true
    }

    fn helpers(&self) -> usize {
        usize::from(self.is_lucky()) + usize::from(self.is_lucky())
    }

    fn hand_off(&self, job: Job) {
        if self.is_lucky() { job() } else { self.late_jobs.borrow_mut().push(job) }
    }

    fn branch(&mut self) -> Box<dyn Branch> {
        Box::new(Events::default())
    }

    fn join(&mut self, branch: Box<dyn Branch>) {
        let branch = (branch as Box<dyn Any>).downcast::<Events>().unwrap();
        self.found.events.extend(branch.found.events);
        self.joins += 1;
        if branch.is_cut {
            self.end_piece();
        }
    }
}

impl Sink for InPieces {
    fn event(&mut self, event: &Event<'_>, attrs: &Attrs) {
        self.found.event(event, attrs);
    }

    fn monitor(&mut self, event: &Event<'_>, attrs: &Attrs, hints: MonitorHints) {
        self.found.monitor(event, attrs, hints);
    }

    fn interval(&mut self, interval: Interval) {
        self.found.interval(interval);
    }

    fn test(&mut self, test: TestResult) {
        self.found.test(test);
    }

    fn suite(&mut self, suite: TestSuite) {
        self.found.suite(suite);
    }

    fn limit(&mut self, limit: Limit) {
        self.found.limit(limit);
    }

    fn note(&mut self, note: &str) {
        self.found.note(note);
    }

    fn pieces(&mut self) -> Option<&mut dyn PieceSink> {
        Some(self)
    }
}

/// Returns how many pieces were read ahead and taken, and how many there were.
fn assert_same_in_pieces(log: &[u8], piece_bytes: usize, luck: u64) -> (usize, usize) {
    let mut whole = Collected::default();
    let outcome = format!("{:?}", read_into("a.log", log, &mut whole));
    let [alone, helped] = [0, luck].map(|luck| {
        let mut sink = InPieces { piece_bytes, luck: Cell::new(luck), ..InPieces::default() };
        assert_eq!(format!("{:?}", read_into("a.log", log, &mut sink)), outcome);
        assert_eq!(sink.found, whole);
        sink
    });
    assert_eq!(helped.cuts, alone.cuts);
    (helped.joins, helped.cuts.len())
}

fn numbered<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().enumerate().map(|(index, line)| line.replace('@', &format!("w{index}w")) + "\n").collect()
}

/// Klog with a few kinds of other lines, so that guesses are often right and often only just wrong.
fn logs() -> impl Strategy<Value = String> {
    let kinds = prop::collection::vec(prop::sample::select([&LINES[..], &MORE_LINES[..]].concat()), 1..8);
    let lines = |kinds| prop::collection::vec(prop_oneof![Just(KLOG), prop::sample::select(kinds)], 0..90);
    kinds.prop_flat_map(lines).prop_map(numbered)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn rows_do_not_depend_on_pieces_or_helpers(log in logs(), piece_bytes in 1..700_usize, luck: u64, form in 0..8) {
        let bytes = match form {
            0 => format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            1 => log.replace('\n', "\r\n").into_bytes(),
            2 => log.trim_end().into(),
            _ => log.into_bytes(),
        };
        assert_same_in_pieces(&bytes, piece_bytes, luck);
    }
}

#[test]
fn the_guesses_are_right_in_usual_logs() {
    let trace = [LINES[4], LINES[5], KLOG, MORE_LINES[2], "@", LINES[1], LINES[2], LINES[3], MORE_LINES[3]];
    let stern = ["oven-7d9f8b6c5-x2k4p app INFO @"];
    for lines in [&trace[..], &MORE_LINES[4..5], &MORE_LINES[6..8], &[LINES[7]], &stern] {
        let log = numbered(lines.iter().copied().cycle().take(300));
        let (joins, pieces) = assert_same_in_pieces(log.as_bytes(), 1000, u64::MAX);
        assert!(pieces > 5 && joins + 1 >= pieces, "{joins} of {pieces} in {lines:?}");
    }
}

#[test]
fn guessing_goes_on_after_a_new_year_and_after_a_test() {
    for [before, between, after] in [[MORE_LINES[0], MORE_LINES[1], MORE_LINES[1]], [KLOG, MORE_LINES[12], KLOG]] {
        let log = numbered([vec![before; 300], vec![between], vec![after; 300]].concat());
        let (joins, pieces) = assert_same_in_pieces(log.as_bytes(), 1000, u64::MAX);
        assert!(joins + 3 >= pieces, "{joins} of {pieces}");
    }
}
