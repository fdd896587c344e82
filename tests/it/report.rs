//! `logquet report` in a terminal.

use crate::sandbox::{Outcome, Sandbox, example};

#[track_caller]
fn assert_holds(report: &str, parts: &[&str]) {
    let flowing = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(flowing.contains(part), "no {part:?} in:\n{report}");
    }
}

fn report_of(log: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", log);
    sandbox.ok(&["report", "a.log", "--year", "2025"]).stdout
}

/// Every command that the report offers runs in a shell, and finds something.
#[track_caller]
fn follow_hints(sandbox: &Sandbox, report: &str) {
    let hints: Vec<&str> = report.lines().filter_map(|line| line.strip_prefix("  $ logquet ")).collect();
    assert!(!hints.is_empty(), "{report}");
    for hint in hints {
        let mut shell = sandbox.program("sh");
        shell.args(["-c", &format!(r#""$0" {hint} --fail-if-empty"#), env!("CARGO_BIN_EXE_logquet")]);
        assert_eq!(Outcome::of(shell, b"").status, Some(0), "{hint}");
    }
}

#[test]
fn the_latest_failed_run_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest", &example("jobs")]);
    let report = sandbox.ok(&["report"]).stdout;
    assert_holds(
        &report,
        &[
            "FAILURE e2e-upgrade/103",
            "the latest failed run of 3",
            "Why it failed test [sig-api-machinery] the API stays reachable",
            "kube-api was unreachable for 52s",
            "step e2e-upgrade · 11:05:00 for 7m · failed in 0 of 2 other runs · api.go:112 · a new failure",
            "during disruption kube-api new 2× 52s",
            "etcd Degraded=True 6m30s",
            "flaked in 1 of 2 other runs",
            "never in 2 passing runs",
        ],
    );
    assert!(!report.contains("caused") && report.lines().count() <= 70, "{report}");
    follow_hints(&sandbox, &report);

    let passed = sandbox.ok(&["report", "--run", "e2e-upgrade/102"]).stdout;
    assert_holds(&passed, &["SUCCESS e2e-upgrade/102", "also logged in the baseline, 1 passing run", "Top errors"]);
    assert!(!passed.contains("latest"), "{passed}");
    sandbox.run(&["report", "--run", "e2e-upgrade/104"]).exits(1).says("e2e-upgrade/104");
}

#[test]
fn a_report_says_what_the_logs_lack() {
    for (log, parts) in [
        ("", &["Nothing in these logs says that the run failed", "No tests", "No times"][..]),
        ("$ bake\nThe command \"bake\" exited with 1.\n", &["It failed, and no line names a cause"]),
        ("failed: (5m0s) 2025-03-01T08:00:00 \"bakes\"\nI0301 10:00:00.000000 1 oven.go:2] on\n", &["no logs cover"]),
        (
            "cc -o oven oven.c\nthe link failed with error: no gas\n0 errors\n",
            &["speak of failure", "error: no gas", "No baseline"],
        ),
        ("W0301 10:00:00.000000 1 oven.go:2] door left open\n", &["Top warnings", "door left open", "No tests"]),
        ("=== RUN   TestBake\n", &["reached no verdict", "TestBake"]),
        ("--- FAIL: TestBake (0.00s)\n    oven_test.go:9: burnt\nFAIL\n", &["TestBake", "burnt", "No times"]),
        (
            "=== RUN   TestBake\nE0301 10:00:05.000000 1 oven.go:2] no gas\n--- FAIL: TestBake (2.00s)\nFAIL\n",
            &["~10:00:03 (inferred) for 2s", "during error 1× no gas"],
        ),
    ] {
        assert_holds(&report_of(log), parts);
    }
}

#[test]
fn log_text_neither_acts_nor_leaks() {
    let token = format!("sha256~{}", "aB3".repeat(14));
    let line = format!("E0301 10:00:00.000000 1 oven.go:2] \x07\u{9b}2J\u{202e}login with {token} refused\n");
    let report = report_of(&line.repeat(2));
    assert_holds(&report, &["login with [masked] refused"]);
    assert!(!report.contains(['\x07', '\u{9b}', '\u{202e}']) && !report.contains("aB3"), "{report}");
}

#[test]
fn a_hint_quotes_what_it_takes_from_a_log() {
    let sandbox = Sandbox::new();
    let name = "it's $(touch made) `touch made`; touch made";
    sandbox.write("a b.log", format!("failed: (2s) 2025-03-01T10:00:05 \"{name}\"\n"));
    follow_hints(&sandbox, &sandbox.ok(&["report", "a b.log"]).stdout);
    assert_eq!(sandbox.list(""), ["a b.log"]);
}
