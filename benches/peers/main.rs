//! logquet beside the peers that are installed: `cargo bench --bench peers -- KLOG_FOLDER [COPIES [FOLDER...]]`.
//!
//! Every time is the best of three whole processes, on a warm page cache and all cores.

mod ingests;
mod peers;
mod queries;
mod stock;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tools::{files_in, is_installed, run, size_of};

const USAGE: &str = "usage: cargo bench --bench peers -- KLOG_FOLDER [COPIES [FOLDER...]]";
/// One more run has it, and no other.
const RARE_PHRASE: &str = "the kettle boiled dry";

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
        println!("{USAGE}");
        return Ok(());
    };
    let copies = arguments.next().map_or(Ok(1), |copies| copies.parse()).context("COPIES is no number")?;
    let mut bench = Bench::new(Path::new(&folder), copies)?;
    println!("{:.0} MB of logs\n", size_of(&bench.logs) as f64 / 1e6);
    println!("| Work | Beside | logquet, s | Beside it, s | Ratio |\n|---|---|--:|--:|--:|");

    let klog_seconds = bench.klog()?;
    bench.one_run()?;
    bench.json_lines()?;
    arguments.try_for_each(|folder| bench.other_logs(Path::new(&folder), klog_seconds))?;
    bench.queries(klog_seconds)?;
    bench.searches()?;
    bench.stock_scan()?;
    bench.stock_encoder()?;

    let share = size_of(&bench.store) as f64 / size_of(&bench.logs) as f64;
    println!("\nThe store has {share:.3} of the size of the logs.");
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
        std::fs::create_dir_all(logs.join("rare"))?;
        std::fs::write(logs.join("rare/0.log"), format!("E0309 10:00:00.000000 1 stove.go:7] {RARE_PHRASE}\n"))?;
        Ok(Bench { work, logs, store, disagreements: Vec::new() })
    }

    fn runs(&self) -> Result<Vec<PathBuf>> {
        Ok(std::fs::read_dir(&self.logs)?.flatten().map(|run| run.path()).collect())
    }

    /// A store that is made only to be timed.
    fn scrap(&self) -> PathBuf {
        self.work.path().join("scrap")
    }

    /// The rows, without their heading.
    fn query(&self, sql: &str) -> Result<String> {
        let csv = logquet(&["query", sql, "--format", "csv", "--store", &self.store.to_string_lossy()])?;
        Ok(csv.lines().skip(1).collect::<Vec<_>>().join("\n"))
    }
}

fn logquet(arguments: &[&str]) -> Result<String> {
    run(env!("CARGO_BIN_EXE_logquet"), arguments)
}

fn print_row(work: &str, beside: &str, ours: f64, theirs: f64) {
    println!("| {work} | {beside} | {ours:.3} | {theirs:.3} | {:.2} |", ours / theirs);
}
