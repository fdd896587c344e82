use crate::parse::read_text;
use crate::parse::runners::cases::{attempts, check_log, failed, statuses};

const KETTLE: [&str; 5] = [
    "kettle::boils failed: assertion `left == right` failed: too cold @lib.rs:13",
    "kettle::fills passed",
    "kettle::overflows failed: test did not panic as expected @lib.rs:23",
    "kettle::pours failed: Error: \"no cup\"",
    "kettle::whistles skipped",
];
const WARMS: &str = "warms failed: still cold @pot.rs:6";

#[test]
fn cargo_test() {
    let doctest = "src/lib.rs - degrees (line 1) failed: assertion `left == right` failed @lib.rs:5";
    check_log(fixture!("cargo/default.log"), &[&["brews passed"], &KETTLE[..], &[doctest, WARMS]].concat());
    check_log(fixture!("cargo/uncaptured.log"), &KETTLE);
    check_log(fixture!("cargo/backtrace.log"), &KETTLE);
    check_log(fixture!("cargo/quiet.log"), &failed(&KETTLE));
    let suites = read_text(fixture!("cargo/default.log")).suites;
    assert_eq!(suites.iter().map(|suite| suite.name.as_str()).collect::<Vec<_>>(), ["tea", "pot", "tea"]);
}

#[test]
fn nextest_and_its_report() {
    let expected = [&["brews passed"], &KETTLE[..4], &[WARMS]].concat();
    check_log(fixture!("cargo/nextest.log"), &expected);
    check_log(fixture!("cargo/nextest-uncaptured.log"), &expected);
    let both = attempts(&[fixture!("cargo/nextest.log"), fixture!("cargo/nextest.xml")]);
    assert_eq!((both.len(), both[1].as_str()), (6, KETTLE[0]));
}

#[test]
fn nextest_names_each_retry_once() {
    let rows = statuses(&[fixture!("cargo/nextest-retries.log")]);
    assert_eq!(rows[1..3], ["kettle::boils failed"; 2]);
    assert_eq!(rows[8..], ["kettle::whistles skipped", "warms failed", "warms passed"]);
}

#[test]
fn old_panics_crashes_and_other_runners() {
    check_log(
        "running 1 test\nF\nfailures:\n\n---- a stdout ----\nthread 'a' panicked at 'cold\nvery', src/a.rs:3:5\n",
        &["a failed: cold @a.rs:3"],
    );
    check_log(
        "     SIGSEGV [   0.004s] tea a\n     TIMEOUT [  60.004s] tea b",
        &["a failed: SIGSEGV", "b failed: TIMEOUT"],
    );
    let crash = "Running target/debug/deps/tea-0123456789abcdef\nrunning 2 tests\ntest a ... \n  process didn't exit successfully: `tea` (signal: 6)";
    assert_eq!(
        read_text(crash).told(),
        ["tea/a incomplete", "= tea failed: process didn't exit successfully: `tea` (signal: 6)"]
    );
    check_log(
        "test that it pours ... ok\ntest_a (tea.Pot) ... FAILED\nINFO [    0.004s] tea a\nFAIL [1.000s] tea a",
        &[],
    );
}
