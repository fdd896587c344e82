//! Stores that releases have written. Each is committed once, and never made again.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::sandbox::{Sandbox, example, klog};

/// The rows that each table had when `examples/jobs` and `examples/pasted.txt` were ingested.
const VERSION_1: [(&str, usize); 6] =
    [("events", 468), ("intervals", 164), ("test_results", 46), ("test_suites", 12), ("runs", 4), ("sources", 47)];

/// The same for all of `examples/`, and for `kiln.log`, which is long enough to have a search index.
const VERSION_2: [(&str, usize); 10] = [
    ("events", 2039),
    ("intervals", 169),
    ("test_results", 46),
    ("test_suites", 12),
    ("runs", 7),
    ("sources", 62),
    ("failures", 4),
    ("resources", 8),
    ("conditions", 10),
    ("containers", 2),
];

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn copy_of(name: &str) -> Sandbox {
    let (sandbox, store) = (Sandbox::new(), fixture(name));
    for file in walkdir::WalkDir::new(&store).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file()) {
        let inside = file.path().strip_prefix(&store).unwrap();
        sandbox.write(Path::new("logquet-data").join(inside), fs::read(file.path()).unwrap());
    }
    sandbox
}

/// Compares each table with the fixture's own files, read as plain Parquet, in the columns that those have.
fn assert_holds(sandbox: &Sandbox, store: &str, counts: &[(&str, usize)]) {
    for &(table, count) in counts {
        let rows = |sql: &str| {
            let Value::Array(mut rows) = sandbox.json(&["query", sql]) else { panic!("{sql}") };
            rows.sort_by_cached_key(Value::to_string);
            rows
        };
        let written = rows(&format!("FROM '{}/{table}/*.parquet'", fixture(store)));
        assert_eq!(written.len(), count, "{table}");
        let columns: Vec<&str> = written[0].as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(rows(&format!("SELECT {} FROM {table} WHERE run <> 'new.log'", columns.join(", "))), written);
    }
    sandbox.ok(&["verify"]);
}

#[test]
fn a_store_of_version_1_opens_whole_and_takes_more() {
    let sandbox = copy_of("store-v1");
    assert_holds(&sandbox, "store-v1", &VERSION_1);
    assert!(sandbox.ok(&["report"]).stdout.contains("kube-api was unreachable for 52s"));
    let failures = sandbox.json(&["query", "FROM failures"]);
    assert_eq!(failures[0]["run"], "e2e-upgrade/103");
    assert_eq!(
        sandbox.read("logquet-data/manifest.json"),
        fs::read_to_string(fixture("store-v1/manifest.json")).unwrap()
    );
    sandbox.write("new.log", klog(3, "tick"));
    sandbox.ok(&["ingest", "new.log"]).says("from format version 1 to 2");
    assert_eq!(sandbox.json(&["query", "FROM 'logquet-data/failures/*.parquet'"]), failures);
    assert_eq!(sandbox.rows("SELECT count(*) FROM events WHERE run = 'new.log'", &[]), ["3"]);
    assert_holds(&sandbox, "store-v1", &VERSION_1);
}

#[test]
fn a_store_of_version_2_opens_whole_and_takes_more() {
    let sandbox = copy_of("store-v2");
    assert_holds(&sandbox, "store-v2", &VERSION_2);
    assert!(sandbox.ok(&["report", "--run", "103"]).stdout.contains("kube-api was unreachable for 52s"));
    let search = "SELECT line FROM events WHERE message LIKE '%pot 777 is fired%'";
    assert_eq!(sandbox.rows(search, &[]), ["777"]);
    sandbox.write("new.log", klog(3, "tick"));
    sandbox.ok(&["ingest", "new.log"]);
    assert_eq!(sandbox.rows("SELECT count(*) FROM events WHERE run = 'new.log'", &[]), ["3"]);
    // Later rules may find other failures.
    let kept: Vec<_> = VERSION_2.into_iter().filter(|(table, _)| *table != "failures").collect();
    assert_holds(&sandbox, "store-v2", &kept);
}

#[test]
fn failures_that_older_rules_found_are_found_again() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest", &example("failed-install")]);
    let (failures, files) = (sandbox.json(&["query", "FROM failures"]), sandbox.list("logquet-data/failures"));
    let mut manifest: Value = serde_json::from_str(&sandbox.read("logquet-data/manifest.json")).unwrap();
    manifest["failures_version"] = 0.into();
    sandbox.write("logquet-data/manifest.json", manifest.to_string());
    sandbox.write("new.log", klog(3, "tick"));
    sandbox.ok(&["ingest", "new.log"]);
    assert_ne!(sandbox.list("logquet-data/failures"), files);
    assert_eq!(sandbox.json(&["query", "FROM failures"]), failures);
}

/// Merging again needs the private records too.
#[test]
fn a_job_in_a_released_store_can_grow() {
    ["store-v1", "store-v2"].into_iter().for_each(assert_job_grows);
}

fn assert_job_grows(store: &str) {
    let sandbox = copy_of(store);
    let tests = || sandbox.rows("SELECT name, attempt, status FROM test_results ORDER BY run, 1, 2", &[]);
    let before = tests();
    sandbox.write("late/prowjob.json", fs::read(example("jobs/e2e-upgrade/103/prowjob.json")).unwrap());
    sandbox.write("late/unit.txt", "--- PASS: TestLate (0.01s)\n");
    sandbox.ok(&["ingest", "late"]);
    let (late, earlier): (Vec<_>, Vec<_>) = tests().into_iter().partition(|test| test.starts_with("TestLate"));
    assert_eq!((late, earlier), (vec!["TestLate,1,passed".to_owned()], before));
}
