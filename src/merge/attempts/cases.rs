use crate::merge::merge_texts;
use crate::model::{IntervalKind, SECOND};

const CONSOLE: &str = r#"started: 0/1/1 "[sig-a] one"
fail [x/a.go:3]: cold
failed: (5s) 2024-03-09T10:00:05 "[sig-a] one"
started: 1/2/2 "[sig-a] one"
passed: (2s) 2024-03-09T10:00:20 "[sig-a] one"
Flaky tests:

[sig-a] one
"#;
/// The pass comes first.
const REPORT: &str = r#"<testsuite name="s"><testcase name="[sig-a] one" time="2"/>
<testcase name="[sig-a] one" time="5"><failure>cold</failure></testcase></testsuite>"#;
const SPAN: &str = "2024-03-09T10:00:00Z\n\
    Mar 09 10:00:17.500 - 2s    I e2e-test/\"[sig-a] one\" status/Passed e2e test finished As \"Passed\"\n";

/// Each row as `framework suite attempt status times`.
fn rows(sources: &[&str]) -> Vec<String> {
    let rows = merge_texts(sources);
    let told = rows.tests.iter().zip(rows.times()).map(|(test, times)| {
        format!("{} {} {} {} {times}", test.framework.as_str(), test.suite, test.attempt, test.status.as_str())
    });
    told.collect()
}

#[test]
fn a_report_takes_its_times_and_its_order_from_the_console() {
    let expected = ["junit s 2 passed 10:00:18-10:00:20", "junit s 1 failed 10:00:00-10:00:05"];
    assert_eq!(rows(&[CONSOLE, REPORT, CONSOLE, SPAN]), expected);
    assert_eq!(rows(&[REPORT, CONSOLE]), expected);
    assert_eq!(rows(&[SPAN, SPAN, REPORT]), ["junit s 1 passed 10:00:17-10:00:19", "junit s 2 failed -"]);
}

#[test]
fn consoles() {
    let both = ["openshift_tests  1 failed 10:00:00-10:00:05", "openshift_tests  2 passed 10:00:18-10:00:20"];
    let tail = CONSOLE.split_once("failed: ").unwrap().1;
    assert_eq!(rows(&[&format!("{CONSOLE}\nContainer test exited with code 1, reason Error\n---\n{tail}")]), both);
    assert_eq!(rows(&["started: 0/1/1 \"[sig-a] one\"", CONSOLE]), both);
    assert_eq!(rows(&[CONSOLE, &CONSOLE.replace("T10:", "T11:")]).len(), 4);
    assert_eq!(rows(&[SPAN, SPAN]), ["openshift_tests  1 passed 10:00:17-10:00:19"]);
}

#[test]
fn go_runs_differ_by_package_and_by_its_time() {
    let run = |package: &str, time: &str| {
        format!("--- FAIL: TestA (0.00s)\n--- FAIL: TestA (0.00s)\nFAIL\t{package}\t{time}s\n")
    };
    let (a, b) = (run("x/a", "0.100"), run("x/b", "0.100"));
    let report = r#"<testsuite name="x/b"><testcase name="TestA" time="0"><failure/></testcase></testsuite>"#;
    assert_eq!(rows(&[&a, &a]), ["go x/a 1 failed -", "go x/a 2 failed -"]);
    assert_eq!(rows(&[&a, &run("x/a", "0.200")]).len(), 4);
    assert_eq!(rows(&["--- FAIL: TestA (0.00s)", &a]), ["go x/a 1 failed -", "go x/a 2 failed -"]);
    assert_eq!(
        rows(&[&(a + &b), report]),
        ["go x/a 1 failed -", "go x/a 2 failed -", "go x/b 2 failed -", "junit x/b 1 failed -"]
    );
}

#[test]
fn two_reports_tell_of_two_attempts_unless_one_is_a_copy() {
    let untimed = r#"<testsuite name="s"><testcase name="a" time="0"/></testsuite>"#;
    assert_eq!(rows(&[REPORT, REPORT]).len(), 2);
    assert_eq!(rows(&[REPORT, &REPORT.replace("\"5\"", "\"6\"")]).len(), 4);
    assert_eq!(rows(&[untimed, untimed]), ["junit s 1 passed -", "junit s 2 passed -"]);
}

#[test]
fn a_console_joins_the_suite_that_ran_at_its_time() {
    let suite = |name: &str, hour: u8| {
        format!(
            r#"<testsuite name="{name}" timestamp="2024-03-09T{hour:02}:00:00" time="60"><testcase name="[sig-a] one" time="2"/></testsuite>"#
        )
    };
    let console = CONSOLE.lines().nth(4).unwrap();
    assert_eq!(
        rows(&[&suite("early", 8), &suite("late", 10), console]),
        ["junit early 1 passed -", "junit late 1 passed 10:00:18-10:00:20"]
    );
}

#[test]
fn names_match_despite_blanks_and_labels() {
    let console = "• [1.000 seconds]\n[sig-a] one  two [sig-a, Slow]\n/a.go:1\n";
    for name in ["[It] [sig-a] one two", "[It] [sig-a] one  two [sig-a, Slow]"] {
        let report = format!(r#"<testsuite name="s"><testcase name="{name}" time="1"/></testsuite>"#);
        assert_eq!(rows(&[console, &report]), ["junit s 1 passed -"]);
    }
}

#[test]
fn a_list_lends_its_lifecycle_and_a_timed_attempt_is_an_interval() {
    let list = "Informing test failures that do no harm:\n\n\t* [sig-a] one\n";
    let rows = merge_texts(&[CONSOLE, list]);
    assert_eq!(rows.tests.iter().map(|test| test.attrs.get("lifecycle")).collect::<Vec<_>>(), [Some("informing"); 2]);
    let interval = &rows.intervals[0];
    assert_eq!((interval.kind, interval.attrs.get("status")), (IntervalKind::Test, Some("failed")));
    assert_eq!(interval.start_ts.map(|start| start + 5 * SECOND), interval.end_ts);
    assert!(merge_texts(&[REPORT]).intervals.is_empty());
}
