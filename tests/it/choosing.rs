//! `--last`, `--since` and `remove`, on folders.

use crate::sandbox::{Sandbox, klog};
use crate::sources::{Files, tar};

const RUNS: &str = "SELECT run FROM runs ORDER BY run";

/// A build in `folder` that started on this day of March 2025.
pub(crate) fn build(folder: &str, day: usize, result: &str) -> Files {
    let started = 1_740_787_200 + (day - 1) * 86_400;
    vec![
        (format!("{folder}/build-log.txt"), klog(2, "baking").into()),
        (format!("{folder}/finished.json"), format!(r#"{{"result": "{result}"}}"#).into()),
        (format!("{folder}/started.json"), format!(r#"{{"timestamp": {started}}}"#).into()),
    ]
}

fn two_jobs() -> Files {
    let builds = [("bake/9", 1), ("bake/10", 2), ("bake/11", 3), ("wash/9", 1)];
    let mut files: Files =
        builds.iter().flat_map(|(name, day)| build(&format!("logs/{name}"), *day, "FAILURE")).collect();
    files.push(("logs/bake/latest-build.txt".into(), b"11".into()));
    files
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, bytes) in two_jobs() {
        sandbox.write(name, bytes);
    }
    sandbox.write("logs.tar", tar(&two_jobs()));
    sandbox.write("plain.log", klog(1, "m"));
    sandbox
}

#[test]
fn last_and_since_choose_among_the_builds_of_each_job() {
    let sandbox = sandbox();
    for logs in ["logs", "logs.tar"] {
        assert_eq!(sandbox.rows(RUNS, &[logs]), ["bake/10", "bake/11", "bake/9", "wash/9"]);
        assert_eq!(sandbox.rows(RUNS, &[logs, "--last", "2"]), ["bake/10", "bake/11", "wash/9"]);
        assert_eq!(sandbox.rows(RUNS, &[logs, "--since", "2025-03-02"]), ["bake/10", "bake/11"]);
    }
    for option in [["--last", "1"], ["--since", "1d"]] {
        sandbox
            .ok(&[&["query", RUNS, "logs", "plain.log"], &option[..]].concat())
            .says("kept plain.log, which has no start");
    }
    sandbox.ok(&["ingest", "logs", "--since", "1d"]).says("--since leaves none of 4 runs");
    sandbox.run(&["ingest", "logs", "--since", "60"]).exits(2).says("such as 60d");
    sandbox.run(&["ingest", "logs", "--last", "0"]).exits(2);
}

#[test]
fn remove_goes_by_age_or_by_a_build_number() {
    let sandbox = sandbox();
    sandbox.ok(&["ingest", "logs", "plain.log"]);
    sandbox.run(&["remove", "11", "9"]).exits(1).says("2 runs end in 9");
    sandbox.run(&["remove", "11", "1"]).exits(1).says("no run called '1'");
    sandbox.ok(&["remove", "11"]).says(": bake/11");
    sandbox.ok(&["remove", "--older-than", "2025-03-01"]).says("Removed 0 runs");
    let removed =
        sandbox.ok(&["remove", "--older-than", "2025-03-02"]).says("Removed 2 runs that started before 2025-03-02");
    removed.says("kept 1 run with no start time: plain.log");
    assert_eq!(sandbox.rows(RUNS, &[]), ["bake/10", "plain.log"]);
    sandbox.ok(&["verify"]);
}
