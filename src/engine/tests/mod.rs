//! The engine as its callers use it, on a small store of many row groups.

mod cores;
mod dialect;
mod errors;
mod search;
mod store;

use std::fs::{self, File};
use std::path::PathBuf;

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use arrow::json::ReaderBuilder;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use futures::executor::block_on;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::schema::Table;
use crate::store::manifest::{MANIFEST_FILE, Manifest, Part, RunEntry, table_folder};

const RUNS: [&str; 3] = ["job/1", "job/2", "job/3"];
const EVENTS_A_RUN: usize = 300;

/// Each run has an event a second from 10:00 on 2025-03-01, and two intervals.
struct Fixture {
    folder: TempDir,
}

impl Fixture {
    fn new() -> Fixture {
        let fixture = Fixture { folder: TempDir::new().unwrap() };
        let mut manifest = Manifest::empty();
        for (run, id) in RUNS.into_iter().zip(0..) {
            manifest.runs.insert(run.to_owned(), RunEntry { id, origin: None });
            let events: Vec<Value> = (0..EVENTS_A_RUN).map(|n| event(run, n)).collect();
            let intervals = [interval(run, "drain", 10, Some(19)), interval(run, "alert", 290, None)];
            for (table, rows) in [(Table::Events, &events[..]), (Table::Intervals, &intervals)] {
                manifest.parts.push(fixture.write_part(table, id, rows));
            }
        }
        fs::write(fixture.store().join(MANIFEST_FILE), serde_json::to_vec(&manifest).unwrap()).unwrap();
        fixture
    }

    /// The second run's text has no dictionaries.
    fn write_part(&self, table: Table, run: u32, rows: &[Value]) -> Part {
        let schema = table.arrow_schema(&DataType::Utf8);
        let mut decoder = ReaderBuilder::new(schema.clone()).build_decoder().unwrap();
        decoder.serialize(rows).unwrap();
        let (folder, file) = (self.store().join(table_folder(table)), format!("{run}-run.parquet"));
        fs::create_dir_all(&folder).unwrap();
        let properties =
            WriterProperties::builder().set_max_row_group_row_count(Some(50)).set_dictionary_enabled(run != 1);
        let mut writer =
            ArrowWriter::try_new(File::create(folder.join(&file)).unwrap(), schema, Some(properties.build())).unwrap();
        writer.write(&decoder.flush().unwrap().unwrap()).unwrap();
        writer.close().unwrap();
        let bytes = fs::metadata(folder.join(&file)).unwrap().len();
        Part { table, file, rows: rows.len() as u64, bytes, hash: String::new(), runs: vec![run] }
    }

    fn store(&self) -> PathBuf {
        self.folder.path().join("store")
    }

    fn engine(&self) -> Engine {
        self.engine_with(Settings::default())
    }

    fn engine_with(&self, settings: Settings) -> Engine {
        Engine::new(Some(self.store()), settings).unwrap()
    }
}

fn stamp(second: usize) -> String {
    format!("2025-03-01T10:{:02}:{:02}Z", second / 60, second % 60)
}

fn event(run: &str, n: usize) -> Value {
    let level = [Some("info"), Some("info"), Some("warning"), Some("error"), None][n % 5];
    let attrs = match n % 3 {
        0 => json!({}),
        1 => json!({"code": (n % 7).to_string(), "URI": "/ovens"}),
        _ => json!({"shelf": "top", "code": "none"}),
    };
    json!({
        "run": run, "source": "oven.log", "line": n + 1, "byte_offset": n * 80, "ts": stamp(n), "ts_inferred": false,
        "level": level, "format": "klog", "duration_s": (!n.is_multiple_of(4)).then_some(n as f64 / 7.0),
        "message": format!("tray {} is ready", n % 20), "attrs": attrs,
    })
}

fn interval(run: &str, name: &str, start: usize, end: Option<usize>) -> Value {
    json!({
        "run": run, "source": "oven.log", "line": 1, "byte_offset": 0, "kind": "monitor", "name": name,
        "start_ts": stamp(start), "end_ts": end.map(stamp), "ts_inferred": false, "attrs": {},
    })
}

/// Each row as its cells with `|` between them.
pub(super) fn lines(batches: &[RecordBatch]) -> Vec<String> {
    let options = FormatOptions::new().with_null("NULL");
    let mut lines = Vec::new();
    for batch in batches {
        let columns: Vec<_> = batch.columns().iter().map(|it| ArrayFormatter::try_new(it, &options).unwrap()).collect();
        let line = |row| columns.iter().map(|column| column.value(row).to_string()).collect::<Vec<_>>().join("|");
        lines.extend((0..batch.num_rows()).map(line));
    }
    lines
}

/// The rows, with `;` between them. `params` is like `a=1 b`, where `b` is NULL.
fn ask_with(engine: &Engine, sql: &str, params: &str) -> Result<String, SqlError> {
    let param = |pair: &str| match pair.split_once('=') {
        Some((name, value)) => (name.to_owned(), Some(value.replace('_', " "))),
        None => (pair.to_owned(), None),
    };
    Ok(lines(&block_on(engine.collect(sql, &params.split_whitespace().map(param).collect()))?).join(";"))
}

fn ask(engine: &Engine, sql: &str) -> Result<String, SqlError> {
    ask_with(engine, sql, "")
}

/// Runs every case before it fails, and reports each that went wrong.
#[track_caller]
fn check<Case>(cases: impl IntoIterator<Item = Case>, compare: impl Fn(&Case) -> (String, String, String)) {
    let wrong = cases.into_iter().map(|case| compare(&case)).filter(|(_, found, expected)| found != expected);
    let report: Vec<String> =
        wrong.map(|(case, found, expected)| format!("{case}\n  gave {found}\n  not  {expected}")).collect();
    assert!(report.is_empty(), "\n{}", report.join("\n"));
}

#[track_caller]
fn check_answers(engine: &Engine, cases: &[(&str, &str)]) {
    check(cases, |(sql, rows)| {
        (sql.to_string(), ask(engine, sql).unwrap_or_else(|error| error.to_string()), rows.to_string())
    });
}

impl Engine {
    pub(super) async fn collect(&self, sql: &str, params: &Params) -> Result<Vec<RecordBatch>, SqlError> {
        self.execute(sql, params).await?.collect().await
    }
}
