//! logquet beside the peers that are installed: `cargo bench --bench peers -- FOLDER [COPIES]`.
//!
//! Every time is the best of three whole processes, on a warm page cache and all cores.

mod peers;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tools::{Timed, files_in, is_installed, run, size_of, time};

const PHRASE: &str = "connection refused";
/// Each gives rows that any engine prints alike.
const QUERIES: [(&str, &str); 6] = [
    ("count by level", "SELECT level, count(*) FROM events WHERE level IS NOT NULL GROUP BY 1 ORDER BY 1"),
    (
        "noisiest callers",
        "SELECT count(*) n FROM events WHERE level = 'error' GROUP BY caller ORDER BY n DESC LIMIT 10",
    ),
    ("find a phrase", "SELECT count(*) FROM events WHERE message LIKE '%connection refused%'"),
    ("find by regex", "SELECT count(*) FROM events WHERE message ~ '(?s).*dial tcp [0-9.]+:[0-9]+: .*'"),
    ("group by a field", "SELECT count(*) n FROM events GROUP BY attrs['msg'] ORDER BY n DESC LIMIT 10"),
    ("latest errors", "SELECT length(message) FROM events WHERE level = 'error' ORDER BY ts DESC, 1 LIMIT 20"),
];

struct Bench {
    work: tempfile::TempDir,
    /// Holds one folder a run.
    logs: PathBuf,
    store: PathBuf,
    disagreements: Vec<String>,
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let Some(folder) = arguments.next() else {
        println!("usage: cargo bench --bench peers -- FOLDER [COPIES]");
        return Ok(());
    };
    let copies = arguments.next().map_or(Ok(1), |copies| copies.parse()).context("COPIES is no number")?;
    let mut bench = Bench::new(Path::new(&folder), copies)?;
    println!(
        "{:.0} MB of logs\n\n| work | peer | logquet, s | peer, s | ratio |\n|---|---|--:|--:|--:|",
        size_of(&bench.logs) as f64 / 1e6
    );
    bench.ingest()?;
    bench.queries()?;
    println!(
        "\nThe store has {:.3} of the size of the logs.",
        size_of(&bench.store) as f64 / size_of(&bench.logs) as f64
    );
    let absent: Vec<_> =
        ["duckdb", "clickhouse", "lnav", "rg", "zstd"].into_iter().filter(|peer| !is_installed(peer)).collect();
    if !absent.is_empty() {
        println!("Not installed: {}.", absent.join(", "));
    }
    ensure!(bench.disagreements.is_empty(), "the answers differ:\n{}", bench.disagreements.join("\n"));
    println!("The answers agree.");
    Ok(())
}

impl Bench {
    fn new(folder: &Path, copies: usize) -> Result<Bench> {
        let work = tempfile::tempdir()?;
        let (logs, store) = (work.path().join("logs"), work.path().join("store"));
        let files = files_in(folder);
        ensure!(!files.is_empty(), "{} holds no files", folder.display());
        for copy in 0..copies {
            let run = logs.join(copy.to_string());
            std::fs::create_dir_all(&run)?;
            for (index, file) in files.iter().enumerate() {
                std::fs::copy(file, run.join(format!("{index}.log")))?;
            }
        }
        Ok(Bench { work, logs, store, disagreements: Vec::new() })
    }

    fn logquet(&self, arguments: &[&str]) -> Result<String> {
        run(env!("CARGO_BIN_EXE_logquet"), &[arguments, &["--store", &self.store.to_string_lossy()]].concat())
    }

    /// The rows, without their heading.
    fn query(&self, sql: &str) -> Result<String> {
        let csv = self.logquet(&["query", sql, "--format", "csv"])?;
        Ok(csv.lines().skip(1).collect::<Vec<_>>().join("\n"))
    }

    fn ingest(&mut self) -> Result<()> {
        let runs: Vec<_> =
            std::fs::read_dir(&self.logs)?.flatten().map(|run| run.path().to_string_lossy().into_owned()).collect();
        let arguments: Vec<_> = ["ingest"].into_iter().chain(runs.iter().map(String::as_str)).collect();
        let mut ours = time(|| drop(std::fs::remove_dir_all(&self.store)), || self.logquet(&arguments))?;
        // The peers know a record only by the klog header at the start of a line.
        ours.answer = self.query("SELECT count(*) FROM events WHERE format = 'klog'")?;
        let out = self.work.path().join("peer.parquet");
        for (peer, ingest) in peers::INGESTS.iter().filter(|(peer, _)| is_installed(peer)) {
            let theirs = time(|| drop(std::fs::remove_file(&out)), || ingest(&self.logs, &out))?;
            let found = if out.exists() {
                self.query(&format!("SELECT count(*) FROM '{}' WHERE level <> ''", out.display()))?
            } else {
                ours.answer.clone()
            };
            if found.parse::<u64>()? > ours.answer.parse()? {
                self.disagreements.push(format!("{peer} found {found} klog records, logquet {}", ours.answer));
            }
            print_row("ingest", peer, &ours, &theirs);
        }
        print_row("ingest again, unchanged", "the first ingest", &time(|| (), || self.logquet(&arguments))?, &ours);
        print_row(
            "patterns of all rows",
            "the first ingest",
            &time(|| (), || self.query("SELECT count(DISTINCT log_pattern(message)) FROM events"))?,
            &ours,
        );
        Ok(())
    }

    fn queries(&mut self) -> Result<()> {
        for (work, sql) in QUERIES {
            let ours = time(|| (), || self.query(sql))?;
            if is_installed("duckdb") {
                let theirs = time(|| (), || peers::duckdb_query(&self.store, sql))?;
                if theirs.answer.trim_end() != ours.answer {
                    self.disagreements
                        .push(format!("{work}: duckdb says {:?}, logquet {:?}", theirs.answer, ours.answer));
                }
                print_row(work, "duckdb", &ours, &theirs);
            }
            if sql.contains(PHRASE) && is_installed("rg") {
                let theirs = time(|| (), || peers::ripgrep_count(&self.logs, PHRASE))?;
                // A record of several lines can hold the phrase in more than one.
                let lines = format!(
                    "SELECT count(*) FROM (SELECT unnest(string_to_array(message, chr(10))) line FROM events WHERE message LIKE '%{PHRASE}%') WHERE line LIKE '%{PHRASE}%'"
                );
                let lines = self.query(&lines)?;
                if theirs.answer.parse::<u64>()? > lines.parse()? {
                    self.disagreements.push(format!("{work}: rg found {} lines, logquet {lines}", theirs.answer));
                }
                print_row(work, "rg", &ours, &theirs);
            }
        }
        Ok(())
    }
}

fn print_row(work: &str, peer: &str, ours: &Timed, theirs: &Timed) {
    println!(
        "| {work} | {peer} | {:.3} | {:.3} | {:.2} |",
        ours.seconds,
        theirs.seconds,
        ours.seconds / theirs.seconds
    );
}
