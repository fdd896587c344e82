//! Results in every format, in files and in pipes.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::sandbox::{Sandbox, example, klog};

const SAMPLE: &str = "SELECT 'a,\"b\"|' || chr(10) || 'c' AS s, 1.5 AS x, NULL AS n, MAP {'k': 'v'} AS m, \
    CAST('2024-05-16T02:41:06.5Z' AS TIMESTAMP) AS t";

#[test]
fn every_format_spells_every_type() {
    let object = r#"{"s":"a,\"b\"|\nc","x":1.5,"n":null,"m":{"k":"v"},"t":"2024-05-16T02:41:06.500Z"}"#;
    for (format, lines) in [
        (
            "table",
            &[
                "s      │   x │ n    │ m     │ t",
                "───────┼─────┼──────┼───────┼────────────────────────",
                "a,\"b\"| │ 1.5 │ NULL │ {k=v} │ 2024-05-16 02:41:06.500",
                "c      │     │      │       │",
            ][..],
        ),
        (
            "line",
            &["── row 1 ──", "s │ a,\"b\"|", "  │ c", "x │ 1.5", "n │ NULL", "m │ k=v", "t │ 2024-05-16 02:41:06.500"],
        ),
        ("csv", &["s,x,n,m,t", r#""a,""b""|"#, r#"c",1.5,,"{""k"":""v""}",2024-05-16T02:41:06.500Z"#]),
        ("tsv", &["s\tx\tn\tm\tt", "a,\"b\"|\\nc\t1.5\t\t{\"k\":\"v\"}\t2024-05-16T02:41:06.500Z"]),
        ("json", &[&format!("[{object}]")]),
        ("jsonl", &[object]),
        (
            "markdown",
            &[
                "| s | x | n | m | t |",
                "| --- | --: | --- | --- | --- |",
                r#"| a,"b"\|<br>c | 1.5 | NULL | {k=v} | 2024-05-16 02:41:06.500 |"#,
            ],
        ),
    ] {
        let printed = Sandbox::new().ok(&["query", SAMPLE, "--format", format]).stdout;
        assert_eq!(printed.lines().collect::<Vec<_>>(), lines, "{format}");
    }
}

#[test]
fn an_empty_result_keeps_its_shape() {
    for (format, text) in [("json", "[]\n"), ("jsonl", ""), ("csv", "n\n"), ("table", "n\n─\n")] {
        assert_eq!(Sandbox::new().ok(&["query", "SELECT 1 AS n WHERE false", "--format", format]).stdout, text);
    }
}

#[test]
fn a_formula_is_guarded_unless_verbatim() {
    let sandbox = Sandbox::new();
    let args = ["query", "SELECT '=SUM(A1)' AS s, -1 AS n", "--format", "csv"];
    assert_eq!(sandbox.ok(&args).says("--verbatim").stdout, "s,n\n'=SUM(A1),-1\n");
    assert_eq!(sandbox.ok(&[&args[..], &["--verbatim"]].concat()).stdout, "s,n\n=SUM(A1),-1\n");
}

#[test]
fn files_take_the_format_of_their_extension_and_read_back() {
    let sandbox = Sandbox::new();
    let expected = sandbox.json(&["query", SAMPLE]);
    sandbox.ok(&["query", SAMPLE, "-o", "o.parquet"]);
    sandbox.ok(&["query", &format!("COPY ({SAMPLE}) TO 'copy.parquet'; COPY (SELECT 1 AS n) TO 'copy.csv'")]);
    for file in ["o.parquet", "copy.parquet"] {
        assert_eq!(sandbox.json(&["query", &format!("FROM '{file}'")]), expected, "{file}");
    }
    assert_eq!(sandbox.read("copy.csv"), "n\n1\n");
    sandbox.ok(&["query", SAMPLE, "-o", "o.arrow"]);
    let file = std::fs::File::open(sandbox.path("o.arrow")).unwrap();
    let batch = arrow::ipc::reader::FileReader::try_new(file, None).unwrap().next().unwrap().unwrap();
    assert_eq!((batch.num_rows(), batch.num_columns()), (1, 5));
}

#[test]
fn a_failed_query_leaves_the_earlier_file() {
    let sandbox = Sandbox::new();
    sandbox.write("kept.csv", "earlier");
    sandbox.run(&["query", "SELECT 1; SELECT nope", "-o", "kept.csv"]).exits(1);
    sandbox.run(&["query", "SELECT 1; SELECT 2", "-o", "two.parquet"]).exits(1).says("only one result");
    assert_eq!((sandbox.list(""), sandbox.read("kept.csv")), (vec!["kept.csv".to_owned()], "earlier".to_owned()));
}

#[test]
fn nothing_is_written_into_the_store() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", klog(1, "tick"));
    sandbox.ok(&["ingest", "a.log"]);
    for args in [
        &["query", "SELECT 1", "-o", "logquet-data/events/x.parquet"][..],
        &["query", "COPY (SELECT 1) TO 'logquet-data/events/x.parquet'", "a.log"],
        &["query", "COPY events TO 'logquet-data/events/new/0.parquet'"],
        &["query", "COPY events TO 'logquet-data/../logquet-data/manifest.json'"],
        &["query", ".output logquet-data/manifest.json"],
        &["export", "logquet-data/events"],
    ] {
        sandbox.run(args).exits(1).says("inside the store");
    }
    sandbox.ok(&["verify"]);
}

#[test]
fn results_stream_and_a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    for (options, status) in
        [("--format=csv", 0), ("--format=table", 0), ("--format=parquet", 0), ("--fail-if-rows", 3)]
    {
        let mut command = sandbox.command(&["query", "FROM generate_series(1, 1000000000000)", options]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr.is_empty()), (Some(status), status == 0), "{options}");
    }
}

#[test]
fn an_export_holds_the_rows_of_every_table() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["ingest", &example("jobs")]);
    sandbox.ok(&["export", "out", "--run", "103"]).says("1 runs");
    assert_eq!(sandbox.list("out").len(), 10);
    for table in ["events", "intervals", "test_results", "test_suites", "runs", "sources"] {
        let stored = sandbox.json(&["query", &format!("FROM {table}"), "--run", "103"]);
        assert_ne!(stored, json!([]), "{table}");
        assert_eq!(sandbox.json(&["query", &format!("FROM 'out/{table}.parquet'")]), stored, "{table}");
    }
}
