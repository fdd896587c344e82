use crate::merge::merge_texts;
use crate::model::Framework;
use crate::parse::read_text;
use crate::parse::runners::cases::{attempts, check_log, failed, statuses};

const ALL: [&str; 11] = [
    "test_boils passed",
    "test_boils passed",
    "test_dries failed: RuntimeError: still wet @test_kettle.py:24",
    "test_fills failed: RuntimeError: no water @test_kettle.py:18",
    "test_pours[2] passed",
    "test_pours[3] failed: assert 3 == 2 @test_kettle.py:34",
    "test_pours[a - b::c] failed: AssertionError: assert 'a - b::c' == 2 @test_kettle.py:34",
    "test_shines skipped",
    "test_shuts failed: ValueError: too hot: 120 @test_kettle.py:48",
    "test_warms failed: AssertionError: still cold @test_kettle.py:63",
    "test_whistles skipped",
];

#[test]
fn a_verbose_run_names_every_test() {
    check_log(fixture!("pytest/verbose.log"), &ALL);
    check_log(fixture!("pytest/uncaptured.log"), &ALL);
    check_log(fixture!("pytest/live-log.log"), &ALL);
    check_log(fixture!("pytest/xdist.log"), &ALL);
}

#[test]
fn other_runs_name_the_failures() {
    check_log(fixture!("pytest/default.log"), &failed(&ALL));
    check_log(fixture!("pytest/quiet.log"), &failed(&ALL));
    check_log(
        fixture!("pytest/first.log"),
        &["test_pours[3] failed: AssertionError: assert 3 == 2 @test_kettle.py:34"],
    );
    check_log(fixture!("pytest/doctest.log"), &["test_kettle.heat failed: Expected: @test_kettle.py:10"]);
    assert_eq!(attempts(&[fixture!("pytest/no-traceback.log")])[2], "test_pours[3] failed: assert 3 == 2");
    assert_eq!(
        attempts(&[fixture!("pytest/line.log")])[4],
        "test_shuts failed: ValueError: too hot: 120 @test_kettle.py:13"
    );
}

#[test]
fn a_failure_stands_at_its_error_and_keeps_its_output() {
    let log = fixture!("pytest/default.log");
    let found = read_text(log);
    let test = found.tests.iter().find(|test| test.name == "test_shuts").unwrap();
    assert_eq!(test.classname, "tests.test_kettle.TestLid");
    assert_eq!(log.lines().nth(test.position.line as usize - 1), Some("E       ValueError: too hot: 120"));
    assert!(test.output.as_ref().unwrap().ends_with("the lid is loose"));
}

#[test]
fn a_file_that_cannot_be_imported_is_one_failed_test() {
    let expected = ["broken.test_leaves failed: ModuleNotFoundError: No module named 'no_such_leaf' @test_leaves.py:1"];
    check_log(fixture!("pytest/collection.log"), &expected);
    assert_eq!(attempts(&[fixture!("pytest/collection.log"), fixture!("pytest/collection.xml")]), expected);
}

#[test]
fn a_test_that_the_report_has_too_is_one_row() {
    for log in [fixture!("pytest/default.log"), fixture!("pytest/verbose.log")] {
        let rows = merge_texts(&[log, fixture!("pytest/default.xml")]).tests;
        assert_eq!(rows.iter().map(|test| test.framework).collect::<Vec<_>>(), [Framework::Junit; 11]);
    }
}

#[test]
fn a_rerun_is_a_failed_attempt_on_the_console_and_in_the_report() {
    let (log, report) = (fixture!("pytest/reruns.log"), fixture!("pytest/reruns.xml"));
    for sources in [&[log][..], &[report], &[log, report]] {
        let rows = statuses(sources);
        let of = |name: &str| rows.iter().filter_map(|row| row.strip_prefix(name)).collect::<String>();
        assert_eq!(
            [of("test_warms"), of("test_dries"), of("test_shuts")],
            [" failed passed", " failed failed", " failed failed"]
        );
        assert_eq!(rows.len(), 17);
    }
    let given_twice = r#"<testsuite name="pytest" tests="2"><testcase name="a"/><testcase name="a"/></testsuite>"#;
    assert_eq!(statuses(&[given_twice]), ["a passed", "a passed"]);
    let unnamed_pass = "= rerun test summary info =\nRERUN a.py::test_a\n= 1 passed, 1 rerun in 0.1s =";
    assert_eq!(statuses(&[unnamed_pass]), ["test_a failed", "test_a passed"]);
}

#[test]
fn logs_that_are_cut_off_or_quote_another_run() {
    let default = fixture!("pytest/default.log");
    check_log(default.split("=== short test").next().unwrap(), &failed(&ALL));
    check_log("= test session starts =\na.py::test_a PASSED\na.py::test_b ", &["test_a passed", "test_b incomplete"]);
    let quoting =
        format!("a.py::test_a PASSED\n= PASSES =\n_ test_a _\n- Captured stdout call -\n{default}= 1 passed in 1s =");
    check_log(&quoting, &["test_a passed"]);
    let unsummed = fixture!("pytest/quiet.log").split("_____ test_warms").next().unwrap().trim_end_matches('_');
    let two_runs = format!("{unsummed}3 failed in 0.09 seconds\n= test session starts =\na.py::test_z PASSED");
    assert_eq!(attempts(&[&two_runs]).last().unwrap(), "test_z passed");
    let crash = "= test session starts =\na.py ..Fatal Python error: Aborted\n\n  File \"/w/a.py\", line 7 in test_c\n";
    check_log(crash, &["test_c failed: Fatal Python error: Aborted @a.py:7"]);
    assert_eq!(
        read_text("FAILED a.py::test_a - cold\n2 failed in 1.00s").notes,
        ["pytest counts 2 failed at line 2, but this file shows 1"]
    );
}

#[test]
fn uncaptured_output_may_run_into_a_verdict_or_a_crash() {
    let log = "= test session starts =\nt/a.py::test_a dripPASSED\nt/a.py::test_b Fatal Python error: Aborted\n\
               File \"/w/t/a.py\", line 7 in test_b";
    assert_eq!(read_text(log).told(), ["t.a/test_a passed", "t.a/test_b failed: Fatal Python error: Aborted @a.py:7"]);
}

#[test]
fn subtests_fail_their_test() {
    let log = "= short test summary info =\nSUBFAILED(i=1) a.py::test_a - cold\nSUBFAILED[two cups] (i=2) a.py::test_a - wet\n\
               FAILED a.py::test_a - contains 2 failed subtests\n= 3 failed in 1s =";
    check_log(log, &["test_a failed: cold"]);
}
