//! `logquet query`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, ValueHint};

use super::options::{Asking, Scope};
use crate::app::Script;
use crate::render::message::Usage;

const EXAMPLES: &str = "\
Examples:
  logquet query \"SELECT ts, message FROM events WHERE level = 'error'\" job-folder/
  logquet query 'FROM intervals WHERE duration_s > $least' -p least=5m -o long.csv
  logquet query -f checks.sql --fail-if-rows job-folder/
  kubectl logs my-pod | logquet query 'FROM patterns' - --format json";

#[derive(Args)]
#[command(
    after_help = EXAMPLES,
    override_usage = "logquet query [OPTIONS] SQL [PATH]...\n       logquet query [OPTIONS] -f FILE [PATH]..."
)]
pub(super) struct Query {
    /// One statement, or several with ; between them
    #[arg(value_name = "SQL", required_unless_present = "file")]
    sql: Option<PathBuf>,
    /// Logs to read in place of the store: files, folders, archives, URLs, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the SQL from a file, or from standard input if it is -
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Queries")]
    file: Option<PathBuf>,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    scope: Scope,
}

impl Query {
    pub(super) fn run(mut self) -> Result<()> {
        let script = match self.file {
            Some(file) => {
                // With -f, what stands in the place of SQL is the first path.
                self.paths.splice(..0, self.sql);
                if file == Path::new("-") && self.paths.contains(&file) {
                    bail!(Usage("standard input cannot hold both the SQL and the logs".into()));
                }
                Script::read(&file)?
            }
            None => script_in(&self.sql.unwrap_or_default())?,
        };
        if script.is_empty() {
            bail!(Usage("there is no SQL to run".into()));
        }
        run_script(&script, &self.asking, &self.scope, &self.paths)
    }
}

fn script_in(argument: &Path) -> Result<Script> {
    if argument.exists() || argument == Path::new("-") {
        bail!(Usage(format!(
            "{} is a path where SQL belongs: use `logquet query SQL [PATH...]`, or -f for a file of SQL",
            argument.display()
        )));
    }
    match argument.to_str() {
        Some(sql) => Ok(Script::typed(sql)),
        None => bail!(Usage("the SQL is not valid UTF-8".into())),
    }
}

pub(super) fn run_script(script: &Script, asking: &Asking, scope: &Scope, paths: &[PathBuf]) -> Result<()> {
    script.check_parameters(&asking.parameters())?;
    let mut session = asking.open(scope, paths, false)?;
    session.run_script(script)?;
    session.finish()
}
