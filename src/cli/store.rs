//! `logquet ingest`, `remove` and `verify`: the commands that may change the store.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::options::{Reading, StoreOption, Threads};
use super::when::When;
use crate::app::Workspace;
use crate::display::{counted, printable};
use crate::ingest;
use crate::render::{message, progress, summary};

const INGEST_EXAMPLES: &str = "\
Ingesting again never doubles a row: an unchanged file is skipped, a grown one updated, a new one added.

Examples:
  logquet ingest jobs/
  logquet ingest must-gather.tar.gz --exclude '*audit*' --store ~/ci-logs
  logquet ingest gs://results/logs/e2e-upgrade --since 60d
  logquet ingest apiserver.log --year 2024 --replace
  kubectl logs my-pod | logquet ingest - --run-name my-pod";

const REMOVE_EXAMPLES: &str = "\
The logs themselves are not touched.

Examples:
  logquet query 'SELECT run FROM runs'
  logquet remove e2e-upgrade/101 102
  logquet remove --older-than 60d";

const VERIFY_EXAMPLES: &str = "\
Examples:
  logquet verify
  logquet verify --repair --store ~/ci-logs";

#[derive(Args)]
#[command(after_help = INGEST_EXAMPLES)]
pub(super) struct Ingest {
    /// Files, folders, archives, URLs, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    store: StoreOption,
    /// Read the files again and overwrite what is stored of them, changed or not
    #[arg(long, help_heading = "Store")]
    replace: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    threads: Threads,
}

impl Ingest {
    pub(super) fn run(self) -> Result<()> {
        let workspace = Workspace::open(self.store.path(), &[], self.reading.options(&self.threads))?;
        workspace.ingest(&self.paths, self.replace)
    }
}

#[derive(Args)]
#[command(after_help = REMOVE_EXAMPLES)]
pub(super) struct Remove {
    /// A run; the end of its name, such as a build number, is enough
    #[arg(value_name = "RUN", required_unless_present = "older_than")]
    runs: Vec<String>,
    /// Take out the runs that started before a date, or longer ago than a duration such as 60d
    #[arg(long, value_name = "WHEN", value_parser = When::parse, conflicts_with = "runs")]
    older_than: Option<When>,
    #[command(flatten)]
    store: StoreOption,
}

impl Remove {
    pub(super) fn run(self) -> Result<()> {
        let store = self.store.path();
        let time = self.older_than.as_ref().map(When::micros);
        let removed = progress::watched(|progress| ingest::remove(&self.runs, time, &store, progress))?;
        summary::note_new_format(removed.raised_from);
        if !removed.undated.is_empty() {
            let count = counted(removed.undated.len() as u64, "run");
            message::note(&format!("kept {count} with no start time: {}", summary::some_of(&removed.undated)));
        }
        let which = self.older_than.map(|when| format!(" that started before {when}")).unwrap_or_default();
        let names =
            if removed.runs.is_empty() { String::new() } else { format!(": {}", summary::some_of(&removed.runs)) };
        let count = counted(removed.runs.len() as u64, "run");
        message::status(&format!("Removed {count}{which} from {}{names}", store.display()));
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = VERIFY_EXAMPLES)]
pub(super) struct Verify {
    #[command(flatten)]
    store: StoreOption,
    /// Rebuild what can be rebuilt from the Parquet files
    #[arg(long, help_heading = "Store")]
    repair: bool,
}

impl Verify {
    pub(super) fn run(self) -> Result<()> {
        let store = self.store.path();
        let verdict = progress::watched(|progress| ingest::verify(&store, self.repair, progress))?;
        summary::note_new_format(verdict.raised_from);
        for (label, findings) in [("problem", &verdict.problems), ("repair", &verdict.repairs)] {
            findings.iter().try_for_each(|finding| message::print(&format!("{label}: {}\n", printable(finding))))?;
        }
        if !self.repair && !verdict.problems.is_empty() {
            bail!(
                "the store {} has {}; `logquet verify --repair` rebuilds what it can",
                store.display(),
                counted(verdict.problems.len() as u64, "problem")
            );
        }
        let (runs, parts) = (counted(verdict.runs as u64, "run"), counted(verdict.parts as u64, "part"));
        Ok(message::print(&printable(&format!("{} is sound: {runs} in {parts}\n", store.display())))?)
    }
}
