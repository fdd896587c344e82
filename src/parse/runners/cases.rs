//! What the tables of cases share, and the checks that hold for every runner.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::merge::merge_texts;
use crate::model::{Collected, IntervalKind, Micros};
use crate::parse::read_text;

fn span(start: Option<Micros>, end: Option<Micros>) -> String {
    let clock =
        |ts: Option<Micros>| ts.and_then(chrono::DateTime::from_timestamp_micros).map(|ts| ts.format("%T").to_string());
    format!("{}-{}", clock(start).unwrap_or_default(), clock(end).unwrap_or_default())
}

fn between(before: &str, value: Option<impl std::fmt::Display>, after: &str) -> String {
    value.map(|value| format!("{before}{value}{after}")).unwrap_or_default()
}

impl Collected {
    /// Each test as `suite/class/name status 1s: message @place`, and then each suite as `= name status 1s: message`.
    pub(crate) fn told(&self) -> Vec<String> {
        let ending =
            |seconds, message: &Option<String>| between(" ", seconds, "s") + &between(": ", message.as_ref(), "");
        let tests = self.tests.iter().map(|test| {
            let path = [test.suite.as_str(), &test.classname, &test.name].join("/").replace("//", "/");
            let place = between(" @", test.failure_location.as_ref(), "");
            format!(
                "{} {}{}{place}",
                path.trim_start_matches('/'),
                test.status.as_str(),
                ending(test.duration_s, &test.failure_message)
            )
        });
        let suites = self.suites.iter().map(|suite| {
            format!("= {} {}{}", suite.name, suite.status.as_str(), ending(suite.duration_s, &suite.failure_message))
        });
        tests.chain(suites).collect()
    }

    /// The times of day of each test, after a `~` if they are inferred.
    pub(crate) fn times(&self) -> Vec<String> {
        self.tests.iter().map(|test| "~".repeat(test.ts_inferred.into()) + &span(test.start_ts, test.end_ts)).collect()
    }

    /// Each step as `name status phase start-end 1s`.
    pub(crate) fn steps(&self) -> Vec<String> {
        let steps = self.intervals.iter().filter(|interval| interval.kind == IntervalKind::Step);
        let told = steps.map(|step| {
            let words = [step.name.as_deref(), step.attrs.get("status"), step.attrs.get("phase")];
            words.map(|word| between("", word, " ")).concat()
                + &span(step.start_ts, step.end_ts)
                + &between(" ", step.duration_s, "s")
        });
        told.collect()
    }
}

/// The rows of a run with these sources, in the order of their names, and without their durations.
/// An attempt that is overruled stands in brackets. No source may have a note.
#[track_caller]
pub(super) fn attempts(sources: &[&str]) -> Vec<String> {
    sources.iter().for_each(|source| assert_eq!(read_text(source).notes, [""; 0]));
    let mut tests = merge_texts(sources).tests;
    tests.sort_by_key(|test| (test.name.clone(), test.classname.clone(), test.suite.clone(), test.attempt));
    let told = tests.iter().map(|test| {
        let message = between(": ", test.failure_message.as_ref().and_then(|message| message.lines().next()), "");
        let place = between(" @", test.failure_location.as_ref(), "");
        let row = format!("{} {}{message}{place}", test.name, test.status.as_str());
        if test.attrs.get("overruled").is_some() { format!("({row})") } else { row }
    });
    told.collect()
}

/// The same, less the messages and the places.
#[track_caller]
pub(super) fn statuses(sources: &[&str]) -> Vec<String> {
    let bare = |row: String| {
        let end = [" failed", " passed", " skipped", " incomplete"]
            .iter()
            .find_map(|word| Some(row.find(word)? + word.len()));
        row[..end.unwrap()].to_owned() + if row.starts_with('(') { ")" } else { "" }
    };
    attempts(sources).into_iter().map(bare).collect()
}

/// Those of these rows that tell of a failure.
pub(super) fn failed<'a>(rows: &[&'a str]) -> Vec<&'a str> {
    rows.iter().copied().filter(|row| row.contains(" failed")).collect()
}

/// A log gives the same rows with Windows' line ends, indented, and under a CI system's stamps.
#[track_caller]
pub(super) fn check_log(log: &str, expected: &[&str]) {
    let prefixed = |prefix: &str| log.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>();
    for form in [log.to_owned(), log.replace('\n', "\r\n"), prefixed("    "), prefixed("2024-03-09T10:00:00.0000000Z ")]
    {
        assert_eq!(attempts(&[&form]), expected, "{form}");
    }
}

/// Each text tells the same however it was saved.
#[track_caller]
pub(super) fn check(cases: &[(&str, &[&str])]) {
    for (text, expected) in cases {
        let prefixed = |prefix: &str| text.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>();
        let forms = [
            text.to_string(),
            text.replace('\n', "\r\n"),
            prefixed("    "),
            prefixed("> "),
            format!("```\n{text}\n```\n"),
        ];
        for form in forms {
            assert_eq!(read_text(&form).told(), *expected, "{form}");
        }
    }
}

#[test]
fn lost_newlines() {
    let cases: [(&str, &[&str]); 4] = [
        (
            "? x/cmd [no test files] === RUN TestA help.go:3: boiling help.go:4: not hot --- FAIL: TestA (0.50s) FAIL FAIL x/tea 0.600s FAIL",
            &["x/tea/TestA failed 0.5s: not hot @help.go:4", "= x/cmd skipped", "= x/tea failed 0.6s"],
        ),
        (
            r#"started: 0/1/1 "a b" fail [x/a.go:3]: cold failed: (2s) 2024-03-09T10:00:00 "a b""#,
            &["a b failed 2s: cold @a.go:3"],
        ),
        ("see Failing tests: [sig-a] one [Slow] [sig-b] two", &["[sig-b] two failed", "[sig-a] one [Slow] failed"]),
        (
            "SS• ------------------------------ • [FAILED] [2.000 seconds] Tea [It] is hot /t.go:3 [FAILED] cold In [It] at: /t.go:5 @ 03/09/24 10:00:00 ------------------------------",
            &["Tea is hot failed 2s: cold @t.go:5"],
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(read_text(text).told(), expected, "{text}");
    }
}

#[test]
fn a_later_pass_mends_a_failure_and_an_earlier_one_does_not() {
    let nextest_failure = "FAIL [   0.030s] tea a\n";
    let runs = [
        ["a.py::a PASSED\n1 passed in 1s\n", "a.py::a FAILED\n1 failed in 1s\n"],
        [
            "running 1 test\ntest a ... ok\ntest result: ok. 1 passed\n",
            "running 1 test\ntest a ... FAILED\ntest result: FAILED. 1 failed\n",
        ],
        [
            "Starting 1 test across 1 binary\nPASS [   0.020s] tea a\n",
            &format!(
                "Starting 1 test across 1 binary\n{nextest_failure}Summary [   0.030s] 1 failed\n{nextest_failure}"
            ),
        ],
        ["PASS a.js\n  ✓ a\nTests: 1 passed, 1 total\n", "FAIL a.js\n  ✕ a\nTests: 1 failed, 1 total\n"],
    ];
    for [pass, failure] in runs {
        assert_eq!(statuses(&[&[failure, pass].concat()]), ["a failed", "a passed"]);
        assert_eq!(statuses(&[&[pass, failure].concat()]), ["(a passed)", "a failed"]);
    }
}

#[test]
fn other_logs_hold_no_tests() {
    let text = "ok then 5s\nFAIL to connect\n--- FAIL: maybe\n# Notes\nstarted: true\nfailed: (twice) \"x\"\n\
                ------------------------------\nmain.brew(...)\n\t/w/main.go:7\n\
                I0309 10:00:00.000000       1 a.go:1] \"saw\" line=\"x --- FAIL: TestA (0.00s) y\"\n\
                panic: spilt\n\ngoroutine 1 [running]:\nmain.TestWater()\n\t/w/main.go:9 +0x1\n";
    assert_eq!(read_text(text).told(), [""; 0]);
}

/// Parts of every runner's output, to be put together at random.
const FRAGMENTS: &[&str] = &[
    "\n",
    "\n",
    "\n",
    " ",
    "    ",
    "\u{a0}",
    "é",
    "=== RUN   TestA",
    "=== RUN   TestA/b",
    "=== PAUSE TestA",
    "=== NAME  TestA",
    "--- FAIL: TestA (1.00s)",
    "--- PASS: TestA/b (1e300s)",
    "=== FAIL: . TestA (0.00s)",
    "a_test.go:1: ",
    "# x/a",
    "FAIL",
    "FAIL\tx/a\t1.000s",
    "FAIL\tx/a [build failed]",
    "panic: test timed out after 1s",
    "running tests: TestA (9999999h)",
    "started: 0/1/1 \"a\"",
    "failed: (1s) 2024-03-09T10:00:00 \"a\"",
    "fail [a.go:1]: ",
    "Failing tests:",
    "[sig-a] a",
    "* ",
    "Running Suite: T",
    "------------------------------",
    "• [FAILED] [1.0 seconds]",
    "•",
    "/a.go:1",
    "[FAILED] ",
    "In [It] at: ",
    "STEP: a @ 03/09/24 10:00:00",
    "Summarizing 1 Failure:",
    "[FAIL] ",
    "<testsuite name='a'>",
    "<testcase name='a' time='1'>",
    "<failure>",
    "</failure>",
    "<flakyFailure>",
    "</testcase>",
    "<![CDATA[",
    "]]>",
    "&#x",
    "&lt;",
    "<",
    r#"{"Action":"run","Package":"x/a","Test":"TestA"}"#,
    r#"{"Action":"fail","Package":"x/a","Elapsed":1e300}"#,
    "Container test exited with code 1",
    "... 3 lines not shown",
    "Attempt #1 Failed.  Retrying ",
    "> Enter [It] a - ",
    "=== test session starts ===",
    "=== FAILURES ===",
    "___ test_a ___",
    "E   ",
    "=== short test summary info ===",
    "a.py::test_a[é] ",
    "FAILED ",
    "RERUN ",
    "PASSED",
    "1 failed in 1s",
    "running 1 test",
    "test a ... ",
    "---- a stdout ----",
    "thread 'a' panicked at ",
    "test result: FAILED. 1 failed",
    "FAIL [   0.030s] a b",
    "Summary [   0.030s] ",
    "FAIL a.js",
    "● a",
    "✕ a",
    "Tests: 1 total",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_mixture_gives_numbered_attempts(
        start in prop::sample::select(&["", "<testsuites>"][..]),
        fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..60),
    ) {
        let text = start.to_owned() + &fragments.concat();
        let rows = merge_texts(&[&text, &text]);
        let mut attempts: Vec<_> = rows.tests.iter().map(|test| ((&test.suite, &test.classname, &test.name), test.attempt)).collect();
        attempts.sort();
        for attempts in attempts.chunk_by(|a, b| a.0 == b.0) {
            prop_assert!(attempts.iter().map(|(_, number)| *number).eq(1..=attempts.len() as u32), "{attempts:?}");
        }
    }
}
