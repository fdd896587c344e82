//! Reading logs: klog beside the peers, and other kinds beside klog.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::tools::{files_in, is_installed, size_of, time};
use crate::{Bench, logquet, peers, print_row};

/// The klog records, as a structured logger would write them.
const AS_JSON: &str = "SELECT level, ts, caller, message AS msg, pid AS worker, line % 7 AS attempt
    FROM events WHERE format = 'klog' LIMIT 1200000";

impl Bench {
    /// Fills the store, and gives the seconds that this takes.
    pub(crate) fn klog(&mut self) -> Result<f64> {
        let runs = self.runs()?;
        let ours = time_ingest(&runs, &[], &self.store)?;
        // The peers know a record only by the klog header at the start of a line.
        let records: u64 = self.query("SELECT count(*) FROM events WHERE format = 'klog'")?.parse()?;
        let out = self.work.path().join("peer.parquet");
        for (peer, ingest) in peers::INGESTS.iter().filter(|(peer, _)| is_installed(peer)) {
            let theirs = time(|| drop(fs::remove_file(&out)), || ingest(&self.logs, &out))?;
            if out.exists() {
                let found = self.query(&format!("SELECT count(*) FROM '{}' WHERE level <> ''", out.display()))?;
                if found.parse::<u64>()? > records {
                    self.disagreements.push(format!("{peer} found {found} klog records, logquet {records}"));
                }
            }
            print_row("klog", peer, ours, theirs.seconds);
        }
        let again = time(|| (), || ingest(&runs, &[], &self.store))?;
        print_row("klog again, unchanged", "the first ingest", again.seconds, ours);
        Ok(ours)
    }

    /// Here starting up weighs more.
    pub(crate) fn one_run(&self) -> Result<()> {
        let run = self.logs.join("0");
        if is_installed("lnav") {
            let theirs = time(|| (), || peers::lnav_count(&run))?;
            print_row("one run of klog", "lnav", time_ingest(&[run], &[], &self.scrap())?, theirs.seconds);
        }
        Ok(())
    }

    pub(crate) fn json_lines(&self) -> Result<()> {
        let file = [self.work.path().join("structured.log")];
        let store = self.store.to_string_lossy();
        fs::write(&file[0], logquet(&["query", AS_JSON, "--format", "jsonl", "--store", &store])?)?;
        let work = format!("{:.0} MB of JSON lines", size_of(&file[0]) as f64 / 1e6);
        let ours = time_ingest(&file, &[], &self.scrap())?;
        if is_installed("duckdb") {
            let out = self.work.path().join("peer.parquet");
            print_row(&work, "duckdb", ours, time(|| (), || peers::duckdb_json(&file[0], &out))?.seconds);
        }
        print_row(&work, "one thread", ours, time_ingest(&file, &["--threads", "1"], &self.scrap())?);
        Ok(())
    }

    /// Any folder as it is, and the report on its file of middle size.
    pub(crate) fn other_logs(&self, folder: &Path, klog_seconds: f64) -> Result<()> {
        let name = folder.file_name().unwrap_or_default().display();
        let as_klog = klog_seconds * size_of(folder) as f64 / size_of(&self.logs) as f64;
        let ours = time_ingest(&[folder.to_owned()], &[], &self.scrap())?;
        print_row(&format!("{name}, {:.0} MB", size_of(folder) as f64 / 1e6), "as much klog", ours, as_klog);

        let mut files = files_in(folder);
        files.sort_by_cached_key(|file| size_of(file));
        let file = files.get(files.len() / 2).context("a folder holds no files")?.to_string_lossy();
        let report = time(|| (), || logquet(&["report", &file]))?;
        let read = time(|| (), || logquet(&["query", "SELECT count(*) FROM events", &file]))?;
        print_row(&format!("`report` on a file of {name}"), "reading it", report.seconds, read.seconds);
        Ok(())
    }
}

pub(crate) fn time_ingest(paths: &[PathBuf], options: &[&str], store: &Path) -> Result<f64> {
    Ok(time(|| drop(fs::remove_dir_all(store)), || ingest(paths, options, store))?.seconds)
}

fn ingest(paths: &[PathBuf], options: &[&str], store: &Path) -> Result<String> {
    let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let paths: Vec<&str> = paths.iter().map(AsRef::as_ref).collect();
    logquet(&[&["ingest", "--store", &store.to_string_lossy()], options, &paths].concat())
}
