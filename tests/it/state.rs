//! Kubernetes objects, from a dump to the store and the report.

use std::fs::File;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::sandbox::{Sandbox, example};

fn pod(version: &str, ready: bool) -> String {
    let state = if ready { json!({"running": {}}) } else { json!({"waiting": {"reason": "ErrImagePull"}}) };
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": "till", "namespace": "shop", "uid": "7a", "resourceVersion": version},
        "status": {"containerStatuses": [{"name": "app", "ready": ready, "restartCount": 0, "state": state}]},
    });
    format!("{pod:#}")
}

fn texts(report: &Value, section: &str) -> Vec<String> {
    report[section].as_array().unwrap().iter().map(|entry| entry["text"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_object_counts_once_though_its_copies_come_in_separate_ingests() {
    let sandbox = Sandbox::new();
    for (name, version) in [("a.json", "9"), ("b.json", "11"), ("c.json", "10")] {
        sandbox.write(name, pod(version, version == "11"));
        sandbox.ok(&["ingest", name, "--run-name", "dump"]);
    }
    let sql = "SELECT concat(r.source, ' ', c.state) FROM resources r, containers c";
    assert_eq!(sandbox.rows(sql, &[]), ["b.json running"]);
}

#[test]
fn no_file_of_the_store_has_the_value_of_a_secret() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest", &example("dump"), "--store", "store"]);
    let paths = WalkDir::new(sandbox.path("store")).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let mut everything = String::new();
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "parquet")) {
        for batch in ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap().build().unwrap() {
            everything += &arrow::util::pretty::pretty_format_batches(&[batch.unwrap()]).unwrap().to_string();
        }
    }
    // Once in `resources`, and once among the private reports.
    assert!(everything.contains(r#""password":null"#) && everything.contains(r#"\"password\":null"#));
    assert!(!everything.contains("bm90LWEtcmVhbC1wYXNzd29yZA"));
}

#[test]
fn the_report_on_a_dump_has_the_unhealthy_the_restarts_and_the_last_lines() {
    let report = Sandbox::new().json(&["report", &example("dump")]);
    assert_eq!(texts(&report, "unhealthy")[..2], ["worker-b: Ready is unknown", "ingress: Degraded"]);
    assert_eq!(texts(&report, "restarts"), ["shop/till-7c9d8f6b5-q4x2n till", "shop/stock-0 stock"]);
    let crash = &report["last_lines"][0];
    assert_eq!(crash["message"], "giving up on the ledger after 2 attempts");
    assert!(crash["at"].as_str().unwrap().ends_with("previous.log:4"));
    assert_eq!(crash["lines"].as_array().unwrap().len(), 4);
}

#[test]
fn a_healthy_cluster_is_told_so_and_a_manifest_is_not() {
    let sandbox = Sandbox::new();
    let report = |input: &str| sandbox.run_with_input(&["report", "-"], input).exits(0).stdout;
    assert!(report(&pod("1", true)).contains("The cluster was healthy"));
    assert!(!report("apiVersion: v1\nkind: Pod\nmetadata:\n  name: till\n").contains("ealthy"));
}

#[test]
fn in_a_failed_job_the_unhealthy_follow_the_reason() {
    let sandbox = Sandbox::new();
    sandbox.write("job/1/started.json", r#"{"timestamp": 1749718800}"#);
    sandbox.write("job/1/finished.json", r#"{"timestamp": 1749722400, "result": "FAILURE"}"#);
    sandbox.write("job/1/build-log.txt", "--- FAIL: TestTill (0.01s)\n    till_test.go:9: no answer\nFAIL\n");
    sandbox.write("job/1/artifacts/pods.json", pod("1", false));
    let report = sandbox.ok(&["report", "job"]).stdout;
    let titles: Vec<&str> = report.split("\n\n").filter_map(|section| section.lines().next()).collect();
    assert_eq!(titles[1..3], ["Why it failed", "Unhealthy at the end of the job"], "{report}");
    assert!(report.contains("ErrImagePull"), "{report}");
}
