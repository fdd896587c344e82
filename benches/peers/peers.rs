//! The nearest thing that each peer can do. None of them joins lines into records or reads fields.

use std::path::Path;

use anyhow::Result;

use crate::tools::{files_in, run};

/// Reads the logs under the first path. A peer that makes Parquet writes it to the second, with a column `level`.
type Ingest = fn(&Path, &Path) -> Result<String>;

pub(crate) const INGESTS: [(&str, Ingest); 4] =
    [("duckdb", duckdb_ingest), ("clickhouse", clickhouse_ingest), ("lnav", lnav_ingest), ("zstd", zstd_pack)];

const KLOG_HEADER: &str = r"^([IWEF])([0-9]{4} [0-9:.]{15}) +([0-9]+) ([^ ]+:[0-9]+)[]] ?(.*)";

fn duckdb(sql: &str) -> Result<String> {
    run("duckdb", &["-csv", "-noheader", "-c", sql])
}

fn duckdb_ingest(logs: &Path, out: &Path) -> Result<String> {
    let (logs, out) = (logs.display(), out.display());
    duckdb(&format!(
        "SET preserve_insertion_order = false;
         CREATE VIEW lines AS FROM read_csv('{logs}/*/*', columns = {{text: 'VARCHAR'}}, auto_detect = false, header = false,
             delim = chr(31), quote = '', escape = '', strict_mode = false, ignore_errors = true, filename = true);
         CREATE VIEW split AS SELECT *, regexp_extract(text, '{KLOG_HEADER}', ['level', 'stamp', 'pid', 'caller', 'rest']) AS part FROM lines;
         COPY (SELECT filename, part.level, try_strptime(part.stamp, '%m%d %H:%M:%S.%f') AS ts, try_cast(part.pid AS BIGINT) AS pid,
                      part.caller, CASE part.level WHEN '' THEN text ELSE part.rest END AS message FROM split)
         TO '{out}' (COMPRESSION zstd, COMPRESSION_LEVEL 1)"
    ))
}

/// It is told the columns, which logquet has to find.
pub(crate) fn duckdb_json(file: &Path, out: &Path) -> Result<String> {
    let (file, out) = (file.display(), out.display());
    let columns = "level: 'TEXT', ts: 'TIMESTAMPTZ', caller: 'TEXT', msg: 'TEXT', worker: 'BIGINT', attempt: 'BIGINT'";
    duckdb(&format!(
        "COPY (FROM read_ndjson('{file}', columns = {{{columns}}})) TO '{out}' (COMPRESSION zstd, COMPRESSION_LEVEL 1)"
    ))
}

fn clickhouse_ingest(logs: &Path, out: &Path) -> Result<String> {
    let (logs, out, header) = (logs.display(), out.display(), KLOG_HEADER.replace("[]]", r"\\]"));
    let sql = format!(
        "SELECT _path, part[1] AS level, parseDateTime64InJodaSyntaxOrNull(concat('2000', part[2]), 'yyyyMMdd HH:mm:ss.SSSSSS') AS ts,
                toInt64OrNull(part[3]) AS pid, part[4] AS caller, if(level = '', line, part[5]) AS message
         FROM (SELECT _path, line, extractGroups(line, '{header}') AS part FROM file('{logs}/*/*', LineAsString))
         INTO OUTFILE '{out}' FORMAT Parquet SETTINGS output_format_parquet_compression_method = 'zstd'"
    );
    run("clickhouse", &["local", "--query", &sql])
}

fn lnav_ingest(logs: &Path, _out: &Path) -> Result<String> {
    // lnav would notice that the copies are alike and read only one, so each gets a process.
    std::fs::read_dir(logs)?.flatten().map(|run| lnav_count(&run.path())).collect()
}

pub(crate) fn lnav_count(folder: &Path) -> Result<String> {
    run("lnav", &["-n", "-c", ";SELECT count(*) FROM all_logs", &folder.to_string_lossy()])
}

fn zstd_pack(logs: &Path, out: &Path) -> Result<String> {
    let files: Vec<_> = files_in(logs).iter().map(|file| file.to_string_lossy().into_owned()).collect();
    let out = out.with_extension("zst").to_string_lossy().into_owned();
    run(
        "zstd",
        &["-1", "-T0", "-q", "-f", "-o", &out].into_iter().chain(files.iter().map(String::as_str)).collect::<Vec<_>>(),
    )
}

pub(crate) fn duckdb_query(store: &Path, sql: &str) -> Result<String> {
    duckdb(&sql.replace("FROM events", &format!("FROM '{}/events/*.parquet'", store.display())))
}

/// How many lines hold the phrase.
pub(crate) fn ripgrep_count(logs: &Path, phrase: &str) -> Result<String> {
    let output = std::process::Command::new("rg")
        .args(["--count", "--no-filename", "--fixed-strings", phrase])
        .arg(logs)
        .output()?;
    let counts = String::from_utf8(output.stdout)?;
    Ok(counts.lines().map(str::parse::<u64>).sum::<Result<u64, _>>()?.to_string())
}
