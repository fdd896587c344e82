//! `query`, `saved`, scripts and their mistakes, through the binary.

use serde_json::json;

use crate::sandbox::{Outcome, Sandbox, example, klog};

fn with_log() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", klog(3, "tick"));
    sandbox
}

#[test]
fn paths_and_standard_input_leave_nothing_behind() {
    let sandbox = with_log();
    assert_eq!(sandbox.rows("SELECT count(*) FROM events", &["a.log"]), ["3"]);
    let piped = sandbox.run_with_input(&["query", "SELECT count(*) n FROM events", "-", "--format=csv"], klog(2, "x"));
    assert_eq!(piped.exits(0).stdout, "n\n2\n");
    sandbox.run(&["query", "SELECT nope FROM events", "a.log"]).exits(1);
    assert_eq!(sandbox.list(""), ["a.log"]);
    assert!(sandbox.list("../tmp").is_empty() && sandbox.list("../home").is_empty());
}

#[test]
fn each_mistake_is_named_and_has_its_status() {
    let sandbox = with_log();
    for (args, status, text) in [
        (&["ingest", "absent.log"][..], 1, "absent.log"),
        (&["query", "FROM events"], 1, "logquet ingest"),
        (&["query", "SELECT mesage FROM events", "a.log"], 1, "message"),
        (&["query", "FROM intervls", "a.log"], 1, "intervals"),
        (&["query", "FROM events", "a.log", "--run", "a.lg"], 1, "did you mean 'a.log'"),
        (&["query", "-f", "absent.sql"], 1, "cannot read absent.sql"),
        (&["query", "SELECT 1", "-o", "absent/a.csv"], 1, "cannot write absent/a.csv"),
        (&["saved", "--queries", "absent"], 1, "absent"),
        (&["remove", "a.log"], 1, "logquet-data"),
        (&["qeury", "SELECT 1"], 2, "did you mean `logquet query`"),
        (&["SELECT 1"], 2, "logquet query SQL"),
        (&["query", "a.log", "FROM events"], 2, "a path where SQL belongs"),
        (&["query", " ; "], 2, "no SQL"),
        (&["query", "-f", "-", "-"], 2, "both the SQL and the logs"),
        (&["query", "SELECT $limit"], 2, "-p limit=VALUE"),
        (&["query", "SELECT $limit", "-p", "limt=1"], 2, "did you mean limit"),
        (&["query", "SELECT 1 LIMIT $n", "-p", "n=many"], 2, "many"),
        (&["query", "SELECT 1", "-p", "n"], 2, "NAME=VALUE"),
        (&["query", "SELECT 1", "-o", "a.xlsx"], 2, "--format"),
        (&["query", "SELECT 1", "--threads", "0"], 2, "--threads"),
        (&["query", "SELECT 1", "a.log", "--cluster", "127.0.0.1:1"], 2, "ingest them first"),
        (&["saved", "slow-trace", "a.log"], 2, "slow-traces"),
        (&["saved", "during-test", "a.log"], 2, "test=VALUE"),
        (&["ingest", "a.log", "--tz", "Prague"], 2, "Europe/Prague"),
        (&["report", "a.log", "-o", "a.pdf"], 2, ".html"),
    ] {
        assert_eq!(sandbox.run(args).says(text).exits(status).stdout, "", "{args:?}");
        assert_eq!(sandbox.list(""), ["a.log"], "{args:?}");
    }
}

#[test]
fn a_script_stops_at_its_first_error_and_points_at_it() {
    let sandbox = with_log();
    sandbox.write("s.sql", ".mode csv\nSELECT 'a;b' AS s; -- it's\n\nSELECT line,\n  mesage FROM events;\nSELECT 17;");
    let outcome = sandbox.run(&["query", "-f", "s.sql", "a.log"]).exits(1).says("error: s.sql, line 5: ");
    assert_eq!(outcome.says("  5 │   mesage FROM events;\n    │   ^^^^^^\n").stdout, "s\n\"a;b\"\n");
}

#[test]
fn a_script_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let script = "-- A note.\n.mode csv\nSELECT 'é' AS s\n;\n";
    let utf16 = format!("\u{feff}{}", script.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (form, bytes) in [
        ("UTF-16", utf16),
        ("a byte-order mark", format!("\u{feff}{script}").into_bytes()),
        ("lone CR", script.replace('\n', "\r").into_bytes()),
        ("Latin-1", script.chars().map(|character| character as u8).collect()),
        ("no-break spaces", script.replace(' ', "\u{a0}").into_bytes()),
        ("a code fence", format!("```sql\n{script}```\n").into_bytes()),
    ] {
        sandbox.write("s.sql", &bytes);
        assert_eq!(sandbox.ok(&["query", "-f", "s.sql"]).stdout, "s\né\n", "{form}");
        assert_eq!(sandbox.run_with_input(&[], &bytes).exits(0).stdout, "s\né\n", "{form}");
    }
}

#[test]
fn a_script_that_reads_itself_ends() {
    let sandbox = Sandbox::new();
    sandbox.write("s.sql", ".read s.sql");
    sandbox.run(&["query", "-f", "s.sql"]).exits(1).says("scripts read each other");
}

#[test]
fn parameters_are_values() {
    let sandbox = with_log();
    let text = "x'; DROP TABLE events; --";
    assert_eq!(sandbox.json(&["query", "SELECT $t AS t", "-p", &format!("t={text}")]), json!([{ "t": text }]));
    assert_eq!(sandbox.rows("SELECT line FROM events LIMIT $n", &["a.log", "-p", "n=2"]), ["1", "2"]);
    assert_eq!(sandbox.rows("SELECT 299.5 < $d", &["-p", "d=5m"]), ["true"]);
}

#[test]
fn gates_see_every_result() {
    let sandbox = Sandbox::new();
    for (sql, if_rows, if_empty) in [
        ("SELECT 1", 3, 0),
        ("SELECT 1 WHERE false", 0, 3),
        ("SELECT 1; SELECT 1 WHERE false", 3, 3),
        ("CREATE VIEW v AS SELECT 1; FROM v", 3, 0),
        ("CREATE VIEW v AS SELECT 1", 2, 2),
        ("SELECT 1; SELECT nope", 1, 1),
    ] {
        sandbox.run(&["query", sql, "--fail-if-rows"]).exits(if_rows);
        sandbox.run(&["query", sql, "--fail-if-empty"]).exits(if_empty);
    }
    sandbox.run(&["query", "SELECT 1 AS n", "--fail-if-rows", "-o", "found.csv"]).exits(3);
    assert_eq!(sandbox.read("found.csv"), "n\n1\n");
}

#[test]
fn saved_queries_come_from_the_option_and_the_configuration_folder() {
    let sandbox = with_log();
    sandbox
        .write("mine/late.sql", "-- Late lines.\n-- $after = 1: Where.\nSELECT line FROM events WHERE line > $after");
    sandbox.write("../home/.config/logquet/queries/one.sql", "SELECT 1 AS n");
    assert_eq!(sandbox.json(&["saved", "late", "a.log", "--queries", "mine", "-p", "after=2"]), json!([{ "line": 3 }]));
    assert_eq!(sandbox.json(&["saved", "one"]), json!([{ "n": 1 }]));
    assert_eq!(sandbox.ok(&["saved", "one", "--show"]).stdout, "SELECT 1 AS n\n");
    let listed = json!({ "name": "late", "parameters": "[after=1]", "description": "Late lines." });
    assert!(sandbox.json(&["saved", "--queries", "mine"]).as_array().unwrap().contains(&listed));
}

#[test]
fn a_run_limits_the_tables_but_not_a_comparison() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest", &example("jobs")]);
    assert_eq!(sandbox.rows("SELECT DISTINCT run FROM events", &["--run", "102"]), ["e2e-upgrade/102"]);
    let compared = sandbox.json(&["saved", "new-patterns", "--run", "103"]);
    assert_eq!(compared, sandbox.json(&["saved", "new-patterns", "-p", "run=e2e-upgrade/103"]));
    assert_eq!(compared[0]["baseline_runs"], 2);
}

#[test]
fn the_store_is_that_of_the_option_else_of_the_variable() {
    let sandbox = with_log();
    for args in [&["ingest", "a.log"][..], &["--store", "my [store] #1?", "ingest", "a.log"]] {
        let mut command = sandbox.command(args);
        command.env("LOGQUET_STORE", "named");
        Outcome::of(command, b"").exits(0).says("Stored 1 run in ").says("3 events").says("--year sets it");
    }
    assert_eq!(sandbox.list(""), ["a.log", "my [store] #1?", "named"]);
    sandbox.ok(&["ingest", "a.log", "--store", "named"]).says("Nothing new");
    assert!(sandbox.ok(&["verify", "--store", "named"]).stdout.starts_with("named is sound: 1 run"));
    sandbox.ok(&["remove", "a.log", "--store", "named"]).says("Removed 1 run");
    assert_eq!(sandbox.rows("SELECT count(*) FROM events", &["--store", "my [store] #1?"]), ["3"]);
}

#[test]
fn the_options_for_reading_reach_the_logs() {
    let sandbox = Sandbox::new();
    for name in ["logs/a.log", "logs/b.log", "logs/c.txt"] {
        sandbox.write(name, klog(1, "tick"));
    }
    let options = "logs --include *.log --exclude b.* --run-name mine --year 2021 --tz Asia/Tokyo";
    let rows = sandbox.rows("SELECT run, source, ts FROM events", &options.split(' ').collect::<Vec<_>>());
    assert_eq!(rows, ["mine,a.log,2021-03-09T01:00:00Z"]);
}

#[test]
fn parser_files_come_from_the_option_and_the_configuration_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", "oven>> hot\n");
    let parser = "name = 'oven'\nregex = '^oven>> (?<message>.*)'\nsamples = ['oven>> cold']\n";
    sandbox.write("oven.toml", parser);
    let sql = "SELECT format, message FROM events";
    assert_eq!(sandbox.rows(sql, &["a.log"]), ["text,oven>> hot"]);
    assert_eq!(sandbox.rows(sql, &["a.log", "--parser", "oven.toml"]), ["oven,hot"]);
    sandbox.write("../home/.config/logquet/parsers/oven.toml", parser);
    assert_eq!(sandbox.rows(sql, &["a.log"]), ["oven,hot"]);
}

#[test]
fn completions_and_manual_pages_name_the_options() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ok(&["completions", "bash"]).stdout.contains("--fail-if-rows"));
    assert!(sandbox.ok(&["man"]).stdout.contains(".TH logquet 1"));
    sandbox.ok(&["man", "pages"]);
    assert!(sandbox.read("pages/logquet-ingest.1").contains(r"\-\-replace"));
}

#[test]
fn the_library_and_the_command_share_a_store() {
    let sandbox = with_log();
    let store = logquet::Store::open(sandbox.path("logquet-data"));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    assert!(runtime.block_on(store.session_context()).is_err());
    let mut options = logquet::IngestOptions::default();
    options.run_name = Some("mine".into());
    assert_eq!(store.ingest([sandbox.path("a.log")], &options).unwrap().runs, ["mine"]);
    assert_eq!(sandbox.rows("SELECT run, count(*) FROM events GROUP BY run", &[]), ["mine,3"]);
    let patterns = runtime.block_on(async {
        let context = store.session_context().await.unwrap();
        context.sql("SELECT * FROM patterns WHERE records = 3").await.unwrap().count().await.unwrap()
    });
    assert_eq!(patterns, 1);
}
