use std::fmt::Write;

use crate::merge::merge_texts;
use crate::model::{Limit, Status};
use crate::parse::read_text;
use crate::parse::runners::cases::check;

pub(super) const PARALLEL: &str = "=== RUN   TestBoil
=== PAUSE TestBoil
=== RUN   TestPour
=== RUN   TestPour/half
    pour_test.go:4: filling
I0309 10:00:09.000000       7 spout.go:3] open
=== CONT  TestBoil
    boil_test.go:8: got 90, want 100
    boil_test.go:2: switching off
=== NAME  TestPour/half
    pour_test.go:6: spilt
        on the cloth
--- FAIL: TestPour (2.00s)
    --- FAIL: TestPour/half (1.00s)
--- FAIL: TestBoil (3.00s)
FAIL
FAIL\tx/tea\t3.100s";

#[test]
fn verdicts() {
    check(&[
        (
            PARALLEL,
            &[
                "x/tea/TestBoil failed 3s: got 90, want 100 @boil_test.go:8",
                "x/tea/TestPour failed 2s",
                "x/tea/TestPour/half failed 1s: spilt\non the cloth @pour_test.go:6",
                "= x/tea failed 3.1s",
            ],
        ),
        (
            "--- FAIL: TestA (0.10s)\n    a_test.go:1: setting up\n    --- FAIL: TestA/b (0.10s)\n        a_test.go:3: cold\nFAIL\nFAIL\tx/a\t0.200s\nok  \tx/b\t(cached)",
            &[
                "x/a/TestA failed 0.1s",
                "x/a/TestA/b failed 0.1s: cold @a_test.go:3",
                "= x/a failed 0.2s",
                "= x/b passed",
            ],
        ),
        (
            "=== RUN TestA\nno newline--- SKIP: TestA (0.25 seconds)\nPASS\n=== RUN TestB",
            &["TestA skipped 0.25s", "TestB incomplete"],
        ),
        (
            "=== RUN   TestA\n    a_test.go:3: the child said:\n        === RUN   TestB\n        --- FAIL: TestB (0.00s)\n        FAIL\tx/b\t0.001s\n--- PASS: TestA (1.00s)",
            &["TestA passed 1s"],
        ),
        ("BenchmarkA\n    a_test.go:3: cold\n--- FAIL: BenchmarkA", &["BenchmarkA failed: cold @a_test.go:3"]),
        (
            "--- FAIL: TestA (1.00s)\n?   \tx/cmd\t[no test files]\nFAIL\tx/a\t1.000s",
            &["x/a/TestA failed 1s", "= x/cmd skipped", "= x/a failed 1s"],
        ),
        (
            "=== Failed\n=== FAIL: x.test/a TestA (re-run 1) (0.50s)\n    a_test.go:3: cold\n--- FAIL: TestA (0.50s)\n\nDONE 9 tests, 1 failure in 1s",
            &["x.test/a/TestA failed 0.5s: cold @a_test.go:3"],
        ),
    ]);
}

#[test]
fn crashes_and_builds() {
    let stack = "\n\ngoroutine 9 [running]:\nx/a.TestA.func1()\n\t/w/a_test.go:7 +0x1\nFAIL\tx/a\t1.000s";
    check(&[
        (
            &format!("--- FAIL: TestA (0.00s)\npanic: spilt [recovered]\n\tpanic: spilt{stack}"),
            &["x/a/TestA failed 0s: panic: spilt @a_test.go:7", "= x/a failed 1s"],
        ),
        (
            &format!("=== RUN   TestB\n=== PAUSE TestB\n=== RUN   TestA\npanic: spilt{stack}"),
            &["x/a/TestB incomplete", "x/a/TestA failed: panic: spilt @a_test.go:7", "= x/a failed 1s"],
        ),
        (
            &format!("panic: test timed out after 1m0s\n\trunning tests:\n\t\tTestB (59s){stack}"),
            &["x/a/TestB failed 59s: panic: test timed out after 1m0s", "= x/a failed 1s"],
        ),
        ("=== RUN   TestA\npanic: only printed\n--- PASS: TestA (0.00s)", &["TestA passed 0s"]),
        ("panic: no kettle\nFAIL\tx/a\t0.003s", &["= x/a failed 0.003s: panic: no kettle"]),
        (
            "# x/a_test [x/a.test]\na/a_test.go:3:1: undefined: cup\n# x/lib\nlib/l.go:1:1: bad\nok  \tx/c\t0.100s\nFAIL\tx/a [build failed]\nFAIL\tx/b [build failed]",
            &[
                "= x/c passed 0.1s",
                "= x/a failed: a/a_test.go:3:1: undefined: cup",
                "= x/b failed: # x/lib\nlib/l.go:1:1: bad",
            ],
        ),
    ]);
}

#[test]
fn a_test_ends_at_the_last_stamp_and_owns_what_it_logged() {
    let found = read_text(PARALLEL);
    assert_eq!(found.times(), ["~10:00:06-10:00:09", "~10:00:07-10:00:09", "~10:00:08-10:00:09"]);
    let (_, attrs) = found.events.iter().find(|(event, _)| event.format == "klog").unwrap();
    assert_eq!((attrs.get("test"), found.tests[2].attrs.get("parent")), (Some("TestPour/half"), Some("TestPour")));
}

#[test]
fn json() {
    let event = |second: u8, action: &str, package: &str, rest: &str| {
        format!(
            "{{\"Time\":\"2024-03-09T10:00:{second:02}Z\",\"Action\":\"{action}\",\"Package\":\"{package}\"{rest}}}\n"
        )
    };
    let lines = [
        r##"{"ImportPath":"x/c [x/c.test]","Action":"build-output","Output":"# x/c [x/c.test]\nc.go:1:1: bad\n"}"##
            .to_owned()
            + "\n",
        event(0, "fail", "x/c", r#","FailedBuild":"x/c [x/c.test]""#),
        event(0, "run", "x/a", r#","Test":"TestA""#),
        event(0, "run", "x/b", r#","Test":"TestA""#),
        event(1, "run", "x/a", r#","Test":"TestA/b""#),
        event(1, "output", "x/a", r#","Test":"TestA/b","Output":"    a_test.go:3: co""#),
        event(1, "output", "x/a", r#","Test":"TestA/b","Output":"ld\n""#),
        event(9, "fail", "x/a", r#","Test":"TestA/b","Elapsed":1"#),
        event(9, "output", "x/b", r#","Output":"panic: test timed out after 9s\n\trunning tests:\n\t\tTestA (9s)\n""#),
        event(9, "fail", "x/b", r#","Elapsed":9"#),
    ];
    let found = read_text(&lines.concat());
    let expected = [
        "x/a/TestA/b failed 1s: cold @a_test.go:3",
        "x/b/TestA failed 9s: panic: test timed out after 9s",
        "x/a/TestA incomplete",
        "= x/c failed: c.go:1:1: bad",
        "= x/b failed 9s",
        "= x/a incomplete",
    ];
    assert_eq!(found.told(), expected);
    assert_eq!(found.times(), ["10:00:01-10:00:02", "10:00:00-10:00:09", "10:00:00-"]);
}

#[test]
fn a_package_too_large_to_hold_still_names_all_its_tests() {
    let (mut text, output) = (String::new(), "x".repeat(1 << 20));
    (0..9).for_each(|n| writeln!(text, "=== RUN   Test{n}\n{output}\n--- PASS: Test{n} (0.00s)").unwrap());
    text.push_str("ok  \tx/a\t1.000s\n");
    assert_eq!(read_text(&text).tests[0].suite, "");
    let rows = merge_texts(&[&text]);
    assert_eq!(rows.tests.iter().filter(|test| test.suite == "x/a" && test.status == Status::Passed).count(), 9);
    assert_eq!(rows.tests.len(), 9);
}

#[test]
fn endless_starts_meet_the_limit_and_all_become_rows() {
    let found = read_text(&"=== RUN   TestA\n".repeat(115_000));
    assert_eq!(found.tests.iter().filter(|test| test.name == "TestA").count(), 115_000);
    assert!(found.limits.contains(&Limit::OpenStarts));
}

#[test]
fn a_benchmark_that_has_run_has_passed() {
    let event = |action: &str, rest: &str| format!("{{\"Action\":\"{action}\",\"Package\":\"x/a\"{rest}}}\n");
    let run = |name: &str| event("run", &format!(r#","Test":"{name}""#));
    let measured = event("output", r#","Test":"BenchmarkA/b","Output":"BenchmarkA/b-8 \t 5\t 2.0 ns/op\n""#);
    let cut_off = [run("BenchmarkA"), run("BenchmarkA/b"), measured].concat();
    assert_eq!(read_text(&cut_off).told()[..2], ["x/a/BenchmarkA incomplete", "x/a/BenchmarkA/b passed"]);
    assert_eq!(
        read_text(&(cut_off + &event("pass", ""))).told()[..2],
        ["x/a/BenchmarkA passed", "x/a/BenchmarkA/b passed"]
    );
    check(&[("=== RUN   BenchmarkA\nBenchmarkA\nBenchmarkA-8 \t 5\t 2.0 ns/op\nPASS", &["BenchmarkA passed"])]);
}
