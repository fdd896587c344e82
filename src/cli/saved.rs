//! `logquet saved`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::options::{Asking, Scope};
use crate::app;
use crate::queries::Catalog;
use crate::render::message::{self, Usage};

const EXAMPLES: &str = "\
Examples:
  logquet saved
  logquet saved failed-tests job-folder/
  logquet saved during-test -p test='stay reachable' --run 103
  logquet saved slow-traces --show
  logquet saved disruptions --fail-if-rows --format markdown";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Saved {
    /// The query; without one, all are listed
    name: Option<String>,
    /// Logs to read in place of the store: files, folders, archives, URLs, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print the query, with what it does and its parameters, in place of running it
    #[arg(long, requires = "name", help_heading = "Queries")]
    show: bool,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    scope: Scope,
}

impl Saved {
    pub(super) fn run(self) -> Result<()> {
        let catalog = Catalog::load(&self.asking.query_folders()?)?;
        let Some(name) = &self.name else {
            let mut printer = self.asking.printer(&self.scope.store())?;
            printer.list(app::list_saved_queries(&catalog)?)?;
            return printer.finish();
        };
        let is_broken = catalog.problems().any(|problem| catalog.get(name).is_err_and(|it| it.to_string() == problem));
        let query =
            catalog.get(name).map_err(|error| if is_broken { error } else { Usage::from_error(error).into() })?;
        if self.show {
            return Ok(message::print(&app::coloured_sql(&query.sql))?);
        }
        let parameters = self.asking.parameters();
        // A mistake in the parameters shows before the logs are read.
        app::bind(query, &parameters, self.scope.run.as_deref())?;
        let mut session = self.asking.open(&self.scope, &self.paths, false)?;
        session.run_saved(query, &parameters)?;
        session.finish()
    }
}
