//! logquet beside DuckDB and pyarrow. The scripts are in `tests/peers`.
//!
//! Without a `python3` that has both, these tests pass untried, unless `LOGQUET_TEST_PEERS` is `required`.

use std::process::Command;

use crate::sandbox::Outcome;

pub(crate) fn run_script(script: &str, arguments: &[&str]) {
    let probe = Command::new("python3").args(["-c", "import duckdb, pyarrow"]).output();
    if !probe.is_ok_and(|done| done.status.success()) {
        let is_required = std::env::var("LOGQUET_TEST_PEERS").is_ok_and(|value| value == "required");
        assert!(!is_required, "LOGQUET_TEST_PEERS is required, and python3 lacks duckdb or pyarrow");
        eprintln!("skipped: no DuckDB");
        return;
    }
    let mut command = Command::new("python3");
    command.arg("-B").arg(format!("{}/tests/peers/{script}", env!("CARGO_MANIFEST_DIR")));
    command.arg(env!("CARGO_BIN_EXE_logquet")).args(arguments);
    Outcome::of(command, b"").exits(0);
}

#[test]
fn generated_queries_get_duckdbs_answers() {
    run_script("differential.py", &["--count", "300"]);
}

#[test]
fn duckdb_and_pyarrow_read_a_fresh_store() {
    run_script("read_store.py", &[]);
}
