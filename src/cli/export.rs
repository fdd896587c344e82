//! `logquet export`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueHint};

use super::options::Scope;
use crate::app::{Running, Session};
use crate::display::grouped;
use crate::engine::Params;
use crate::render::file::refuse_inside_store;
use crate::render::message;
use crate::render::printer::{Printer, Redirection};
use crate::schema::Table;
use crate::store::Snapshot;

const EXAMPLES: &str = "\
Examples:
  logquet export out
  logquet export out --run 103
  logquet export out job-folder/ && duckdb -c \"FROM 'out/events.parquet'\"";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Export {
    /// Where events.parquet, intervals.parquet and the rest go
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
    /// Logs to read in place of the store: files, folders, archives, URLs, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    scope: Scope,
}

impl Export {
    pub(super) fn run(self) -> Result<()> {
        let store = self.scope.store();
        refuse_inside_store(&self.folder, &store)?;
        let session = self.scope.open(&self.paths, Printer::default())?;
        let mut files = Vec::new();
        let mut counts = Vec::new();
        for (table, mut rows) in start_reading(&session, &store)? {
            std::fs::create_dir_all(&self.folder)
                .with_context(|| format!("cannot create {}", self.folder.display()))?;
            let mut file = Redirection::new(&self.folder.join(format!("{table}.parquet")), None, &store)?;
            counts.push(format!("{} {table}", grouped(file.write(&mut rows, true)?.rows)));
            files.push(file);
        }
        // An earlier export is replaced only once all of this one is written.
        files.iter_mut().try_for_each(Redirection::publish)?;
        message::status(&format!("Exported to {}: {}", self.folder.display(), counts.join(", ")));
        Ok(())
    }
}

/// Starts a query of every table, all on one snapshot of the store: if a writer commits between them, starts again.
fn start_reading(session: &Session, store: &Path) -> Result<Vec<(&'static str, Running)>> {
    let commit = || Snapshot::take(store).ok().flatten().map(|snapshot| snapshot.manifest.commit);
    let start = |table| Ok((table, session.database.query(&format!("SELECT * FROM {table}"), &Params::new())?));
    loop {
        let before = commit();
        let tables = Table::PUBLIC.map(Table::name).into_iter().map(start).collect::<Result<_>>()?;
        if commit() == before {
            return Ok(tables);
        }
    }
}
