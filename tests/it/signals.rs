//! Commands that are interrupted or killed leave nothing behind.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use crate::sandbox::{Sandbox, klog};

/// Starts a command on standard input, and returns once it is reading: the logs are more than a pipe holds.
fn reading(sandbox: &Sandbox, args: &[&str]) -> Child {
    let mut child = sandbox.command(args).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(klog(5000, "tick").as_bytes()).unwrap();
    child
}

/// Sends the signal, keeps the logs coming, and returns the signal by which the command ended.
fn stop(sandbox: &Sandbox, mut child: Child, signal: &str) -> Option<i32> {
    let kill = format!("kill -{signal} {}", child.id());
    assert!(sandbox.program("sh").args(["-c", &kill]).status().unwrap().success());
    let mut input = child.stdin.take().unwrap();
    while input.write_all(klog(100, "tick").as_bytes()).is_ok() {}
    child.wait().unwrap().signal()
}

#[test]
fn ctrl_c_during_an_ingest_leaves_the_store_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", klog(3, "tick"));
    sandbox.ok(&["ingest", "a.log"]);
    let parts = sandbox.list("logquet-data/events");
    assert_eq!(stop(&sandbox, reading(&sandbox, &["ingest", "-", "--run-name", "piped"]), "INT"), Some(2));
    assert_eq!(sandbox.list("logquet-data/events"), parts);
    assert_eq!(sandbox.rows("SELECT run, count(*) FROM events GROUP BY run", &[]), ["a.log,3"]);
    sandbox.ok(&["verify"]);
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    let sandbox = Sandbox::new();
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        let child = reading(&sandbox, &["query", "FROM events", "-", "-o", "a.csv"]);
        assert_eq!([sandbox.list("../tmp").len(), sandbox.list("").len()], [1, 1]);
        assert_eq!(stop(&sandbox, child, name), Some(number));
        assert_eq!([sandbox.list("../tmp").len(), sandbox.list("").len()], [0, 0]);
    }
}

#[test]
fn the_next_command_removes_what_a_killed_one_left() {
    let sandbox = Sandbox::new();
    stop(&sandbox, reading(&sandbox, &["query", "FROM events", "-"]), "KILL");
    assert_eq!(sandbox.list("../tmp").len(), 1);
    sandbox.run_with_input(&["query", "FROM events", "-"], "a line").exits(0);
    assert!(sandbox.list("../tmp").is_empty());
}
