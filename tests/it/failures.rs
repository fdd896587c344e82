//! The table `failures` on whole runs, and what the report makes of it.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::sandbox::{Outcome, Sandbox, example, klog};

const DAY: u64 = 86_400;
const ENTRYPOINT_EXIT: &str = r#"{"component":"entrypoint","error":"wrapped process failed: exit status 1","level":"error","msg":"Error executing test process"}
error: failed to execute wrapped command: exit status 1
"#;

fn job(sandbox: &Sandbox, name: &str, result: &str, started: u64, console: &str) {
    sandbox.write(format!("logs/{name}/started.json"), json!({ "timestamp": started }).to_string());
    sandbox.write(
        format!("logs/{name}/finished.json"),
        json!({ "timestamp": started + 60, "result": result }).to_string(),
    );
    sandbox.write(format!("logs/{name}/build-log.txt"), console);
}

fn said(message: &str) -> String {
    format!("INFO[2025-03-01T10:00:00Z] {message}\n")
}

fn failed_step(phase: &str, name: &str, output: &str) -> String {
    let before = [
        format!("Running multi-stage phase {phase}"),
        format!("Running step {name}."),
        format!("Logs for container test in pod {name}:"),
    ];
    before.map(|line| said(&line)).concat() + output + ENTRYPOINT_EXIT + &said(&format!("Step {name} failed after 9s."))
}

fn noise(lines: usize) -> String {
    (0..lines).map(|line| format!("copying tray {line}\n")).collect()
}

#[test]
fn a_job_is_followed_down_to_its_cause() {
    let closing =
        |text: &str| format!("ERRO[2025-03-01T10:00:00Z] Some steps failed:\n  * could not run steps: {text}\n");
    let timeout = r#"{"component":"entrypoint","level":"error","msg":"Process did not finish before 2h0m0s timeout"}"#;
    let cases = [
        (
            failed_step("pre", "e2e-install", &format!("level=fatal msg=no gas in the oven\n{}", noise(400)))
                + &failed_step("post", "e2e-gather", "error: cannot find the oven\n"),
            &["install|e2e-install|no gas in the oven", "cleanup|e2e-gather|error: cannot find the oven"][..],
        ),
        (
            failed_step("test", "e2e-run", &format!("error: a slow tray\nproofing\n{timeout}\n")),
            &["test|e2e-run|Process did not finish before 2h0m0s timeout"],
        ),
        (
            failed_step("test", "e2e-run", "error: the cluster did not complete the upgrade\n"),
            &["upgrade|e2e-run|error: the cluster did not complete the upgrade"],
        ),
        (
            closing("step e2e failed: failed to acquire lease for ovens: none left"),
            &["infrastructure|e2e|failed to acquire lease for ovens: none left"],
        ),
        (
            closing(
                r#"step e2e failed: "e2e" pre steps failed: "e2e" pod "e2e-rbac" failed: pod pending for more than 1h0m0s"#,
            ),
            &["infrastructure|e2e-rbac|pod pending for more than 1h0m0s"],
        ),
        (
            failed_step("test", "e2e-run", "--- FAIL: TestRye (0.01s)\n    rye_test.go:9: the loaf is flat\nFAIL\n")
                + &closing(r#"step e2e failed: "e2e" test steps failed"#),
            &["test|e2e-run|the loaf is flat"],
        ),
        (noise(50), &["||"]),
    ];
    let sandbox = Sandbox::new();
    let mut expected = Vec::new();
    for (build, (console, rows)) in cases.iter().enumerate() {
        job(&sandbox, &format!("e2e/{build}"), "FAILURE", DAY, console);
        expected.extend(rows.iter().map(|row| format!("e2e/{build}|{row}")));
    }
    job(&sandbox, "e2e/9", "SUCCESS", DAY, &cases[0].0);
    let sql = "SELECT concat(run, '|', stage, '|', step, '|', message) FROM failures ORDER BY run, rank";
    assert_eq!(sandbox.rows(sql, &["logs"]), expected);
}

#[test]
fn a_console_gives_its_result_its_steps_and_its_cause() {
    let actions = |ending: &str| {
        let text = format!(
            "##[group]Run make bake\necho error: only the script\n##[endgroup]\noven.c:3:1: error: no gas\n{ending}\
             Post job cleanup.\nerror: cannot sweep\nCleaning up orphan processes"
        );
        text.lines().map(|line| format!("2025-03-01T10:00:00.0000000Z {line}\n")).collect::<String>()
    };
    let sandbox = Sandbox::new();
    let red = actions("##[error]Process completed with exit code 2.\n");
    let logs = [
        ("actions.log", red.clone()),
        ("green.log", actions("")),
        ("matrix/a.log", red),
        ("matrix/b.log", actions("")),
        (
            "gitlab.log",
            "section_start:1750000000:step_script\r\x1b[0KBaking\nproofing\nsection_end:1750003600:step_script\r\x1b[0K\n\
             ERROR: Job failed: execution took longer than 1h0m0s seconds\n"
                .to_owned(),
        ),
        ("make.log", "oven.c:3:1: error: no gas\nmake: *** [all] Error 1\n".to_owned()),
        ("service.log", klog(2, "cannot reach the mill").replace("I0309", "E0309")),
        ("fatal.log", klog(2, "tick") + &klog(1, "lost the lease").replace("I0309", "F0309")),
    ];
    for (name, text) in logs {
        sandbox.write(name, text);
    }
    sandbox.ok(&["ingest", "actions.log", "green.log", "matrix", "gitlab.log", "make.log", "service.log", "fatal.log"]);
    let sql = "SELECT r.run, result, step, line, message FROM runs r LEFT JOIN failures f ON f.run = r.run ORDER BY 1";
    let expected = [
        "actions.log,failure,Run make bake,4,oven.c:3:1: error: no gas",
        "fatal.log,,,3,lost the lease 0",
        "gitlab.log,failure,step_script,4,ERROR: Job failed: execution took longer than 1h0m0s seconds",
        "green.log,success,,,",
        "make.log,,,1,oven.c:3:1: error: no gas",
        "matrix,failure,Run make bake,4,oven.c:3:1: error: no gas",
        "service.log,,,,",
    ];
    assert_eq!(sandbox.rows(sql, &[]), expected);
    let steps =
        "SELECT source, attrs['status'] FROM intervals WHERE run = 'matrix' AND name = 'Run make bake' ORDER BY 1";
    assert_eq!(sandbox.rows(steps, &[]), ["a.log,failed", "b.log,passed"]);
}

#[test]
fn flakes_and_informing_tests_are_no_failures() {
    let sandbox = Sandbox::new();
    job(&sandbox, "e2e/1", "FAILURE", DAY, "");
    sandbox.write(
        "logs/e2e/1/junit.xml",
        r#"<testsuite name="s"><testcase name="flakes"><failure>once</failure></testcase><testcase name="flakes"/>
        <testcase name="informs" lifecycle="informing"><failure>early days</failure></testcase>
        <testcase name="bakes"><failure>Unexpected error:
            &lt;*errors.errorString | 0xc000a1&gt;: {
                s: "the oven never lit",
            }
        occurred</failure></testcase></testsuite>"#,
    );
    let report = sandbox.json(&["report", "logs"]);
    assert_eq!(report["failures"], sandbox.json(&["query", "FROM failures", "logs"]));
    assert_eq!(report["failures"].as_array().unwrap().len(), 1);
    assert_eq!(report["failures"][0]["message"], "the oven never lit");
    assert_eq!(
        (&report["informing_tests"][0]["text"], &report["flaky_tests"][0]["text"]),
        (&json!("informs"), &json!("flakes"))
    );
}

#[test]
fn a_baseline_reorders_the_report_and_not_the_table() {
    let sandbox = Sandbox::new();
    let usual = |port: u16| format!("ERROR: cannot reach the cache on port {port}\n");
    job(&sandbox, "unit/1", "SUCCESS", DAY, &usual(81));
    job(&sandbox, "unit/2", "FAILURE", 2 * DAY, &format!("ERROR: cannot lift the tray\n{}{}", noise(60), usual(82)));
    assert_eq!(sandbox.rows("SELECT line FROM failures ORDER BY rank", &["logs"]), ["62", "1"]);
    let report = sandbox.json(&["report", "logs"]);
    assert_eq!((&report["baseline"], &report["failures"][0]["rank"]), (&json!(["unit/1"]), &json!(2)));
    assert_eq!(report["history"][1]["in_baseline"], true);
}

#[test]
fn every_form_has_the_reason_and_no_secret() {
    let sandbox = Sandbox::new();
    job(
        &sandbox,
        "unit/1",
        "FAILURE",
        DAY,
        "error: cannot bake ``` <img src=x> @baker password=hunter2secret\nexit status 1\n",
    );
    sandbox.ok(&["ingest", "logs"]);
    for file in ["report.txt", "report.md", "report.json", "report.html"] {
        sandbox.ok(&["report", "-o", file]);
        let text = sandbox.read(file);
        assert!(
            text.contains("cannot bake") && text.contains("build-log.txt:1") && !text.contains("hunter2"),
            "{text}"
        );
    }
    assert!(sandbox.read("report.md").contains("\n````text\nerror: cannot bake ``` <img"));
}

#[test]
fn a_flood_of_failures_makes_a_small_report_that_says_so() {
    let sandbox = Sandbox::new();
    let case =
        |n| format!(r#"<testcase name="loaf {n} {0}"><failure>burnt {0}</failure></testcase>"#, "rye ".repeat(200));
    sandbox.write("junit.xml", format!("<testsuite>{}</testsuite>", (0..300).map(case).collect::<String>()));
    sandbox.ok(&["ingest", "junit.xml"]);
    assert_eq!(sandbox.json(&["report"])["left_out"]["failures"], 100);
    let markdown = sandbox.ok(&["report", "--format", "markdown"]).stdout;
    assert!(markdown.contains("(4 of 300)") && markdown.len() < 10_000, "{markdown}");
}

#[test]
fn an_install_that_failed_without_a_test_is_explained() {
    let report = Sandbox::new().ok(&["report", &example("failed-install")]).stdout;
    let first_lines: Vec<&str> =
        report.lines().map(str::trim).skip_while(|line| *line != "Why it failed").take(3).collect();
    assert_eq!(first_lines[..2], ["Why it failed", "install step e2e-install"], "{report}");
    assert!(first_lines[2].ends_with("quota STATIC_ADDRESSES exceeded"), "{report}");
}

#[test]
fn the_nightly_script_of_the_manual_fails_once_for_a_new_failure() {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/history.md")).unwrap();
    let script = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::new();
    let night = || {
        let mut sh = sandbox.program("sh");
        let script = format!("logquet() {{ \"$LOGQUET\" \"$@\"; }}\n{script}");
        sh.args(["-c", &script, "nightly", "logs/unit"]).env("LOGQUET", env!("CARGO_BIN_EXE_logquet"));
        Outcome::of(sh, b"")
    };
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    job(&sandbox, "unit/1", "FAILURE", now - 90 * DAY, "error: the tray 1 is stuck\n");
    job(&sandbox, "unit/2", "FAILURE", now - 3 * DAY, "error: the tray 2 is stuck\n");
    assert!(night().exits(3).stdout.contains("tray 2"));
    job(&sandbox, "unit/3", "FAILURE", now - 2 * DAY, "error: the tray 3 is stuck\n");
    night().exits(0);
    assert_eq!(sandbox.rows("SELECT run FROM runs ORDER BY 1", &["--store", "history"]), ["unit/2", "unit/3"]);
}
