//! `logquet [PATH...]`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, CommandFactory};

use super::Cli;
use super::options::{Asking, Scope};
use crate::app::Script;
use crate::engine::nearest;
use crate::render::message::Usage;
use crate::repl;

#[derive(Args)]
pub(super) struct Shell {
    /// Logs to read in place of the store: files, folders, archives, URLs, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    scope: Scope,
}

impl Shell {
    pub(super) fn run(self) -> Result<()> {
        self.paths.first().map_or(Ok(()), |path| refuse_mistaken_path(path))?;
        let has_piped_logs = self.paths.iter().any(|path| path == Path::new("-"));
        if has_piped_logs && std::fs::File::open("/dev/tty").is_err() {
            bail!(Usage(
                "standard input holds the logs, and there is no terminal for the shell: use `logquet query SQL -`"
                    .into()
            ));
        }
        if has_piped_logs || std::io::stdin().is_terminal() {
            return repl::interact(self.asking.open(&self.scope, &self.paths, true)?);
        }
        super::query::run_script(&Script::read(Path::new("-"))?, &self.asking, &self.scope, &self.paths)
    }
}

/// A misspelt command, or SQL without `query`, would otherwise be reported as a missing file.
fn refuse_mistaken_path(path: &Path) -> Result<()> {
    let Some(word) = path.to_str().filter(|_| !path.exists()) else { return Ok(()) };
    let first_word = word.split_once(char::is_whitespace).map(|(first, _)| first.to_ascii_lowercase());
    if matches!(first_word.as_deref(), Some("select" | "from" | "with")) {
        bail!(Usage("this is SQL where a path belongs: run it with `logquet query SQL [PATH...]`".into()));
    }
    let definition = Cli::command();
    let commands = definition.get_subcommands().map(clap::Command::get_name);
    match nearest(word, commands).filter(|_| word.chars().all(char::is_alphabetic)) {
        Some(command) => {
            bail!(Usage(format!("{word} is neither a path nor a command; did you mean `logquet {command}`?")))
        }
        None => Ok(()),
    }
}
