use crate::merge::merge_texts;
use crate::parse::read_text;
use crate::parse::runners::cases::{attempts, check_log, failed, statuses};

const KETTLE: [&str; 4] = [
    "kettle fills passed",
    "kettle when full boils failed: expect(received).toBe(expected) // Object.is equality @kettle.test.js:4",
    "kettle when full whistles skipped",
    "pours (slowly) failed: no cup @kettle.test.js:11",
];

#[test]
fn with_and_without_the_tree() {
    check_log(fixture!("jest/default.log"), &failed(&KETTLE));
    check_log(fixture!("jest/one-file.log"), &KETTLE);
    check_log(fixture!("jest/verbose.log"), &[&["brews passed"], &KETTLE[..]].concat());
}

#[test]
fn the_summary_repeats_failures_and_files_that_did_not_run() {
    let (files, totals) = fixture!("jest/default.log").split_once("PASS ./pot.test.js").unwrap();
    let log = format!("{files}Summary of all failing tests\n{files}{totals}");
    check_log(&log, &failed(&KETTLE));
    let told = merge_texts(&[&log]).told();
    assert_eq!(told[2..], ["= leaves.test.js failed: Cannot find module './no-such-leaf' from 'leaves.test.js'"]);
}

#[test]
fn a_test_that_the_report_has_too_is_one_row() {
    let report = fixture!("jest/default.xml");
    assert_eq!(attempts(&[fixture!("jest/verbose.log"), report]), attempts(&[report]));
}

#[test]
fn two_tests_of_one_name_are_no_flake() {
    assert_eq!(statuses(&["FAIL a.test.js\n  ✓ pours\n  ✕ pours\n"]), ["(pours passed)", "pours failed"]);
}

#[test]
fn remarks_and_other_runners_are_no_failures() {
    for text in [
        "PASS a.test.js\n  ● Console\n\n    console.log\n      FAIL b.test.js\n      ● pours",
        "FAIL a.test.js\n  ●  Cannot log after tests are done.",
        " FAIL  a.test.ts > reads b.ts\n  ● pours",
    ] {
        assert_eq!(read_text(text).told(), [""; 0]);
    }
}

#[test]
fn the_tree_goes_on_after_a_title_of_several_lines() {
    check_log("PASS a.test.js\n  pot\n    ✓ holds {\n}\n\n    ✓ pours\n", &["pot holds { passed", "pot pours passed"]);
}

#[test]
fn two_runs_of_a_file_differ_by_its_time() {
    let run = |seconds: u8| format!("FAIL a.test.js ({seconds}.1 s)\n  ● pours\n");
    assert_eq!([statuses(&[&run(5), &run(5)]).len(), statuses(&[&run(5), &run(6)]).len()], [1, 2]);
}

#[test]
fn the_reporter_for_github_actions_alone_or_beside_the_default() {
    let grouped = fixture!("jest/actions.log");
    check_log(grouped, &failed(&KETTLE));
    let (files, _) = fixture!("jest/default.log").split_once("PASS ./pot.test.js").unwrap();
    check_log(&format!("{files}{}", grouped.replace("::group::", "##[group]")), &failed(&KETTLE));
}
