//! `logquet completions` and `logquet man`, both made from the definitions of the commands.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory, ValueHint};

use super::Cli;
use crate::render::message;

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  source <(logquet completions bash)
  logquet completions zsh > ~/.zfunc/_logquet
  logquet completions fish > ~/.config/fish/completions/logquet.fish";

const MAN_EXAMPLES: &str = "\
Examples:
  logquet man | man -l -
  logquet man ~/.local/share/man/man1";

#[derive(Args)]
#[command(after_help = COMPLETIONS_EXAMPLES)]
pub(super) struct Completions {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "logquet", &mut script);
        Ok(message::print(&String::from_utf8(script)?)?)
    }
}

#[derive(Args)]
#[command(after_help = MAN_EXAMPLES)]
pub(super) struct Man {
    /// Write logquet.1, logquet-query.1 and the rest into this folder
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: Option<PathBuf>,
}

impl Man {
    pub(super) fn run(self) -> Result<()> {
        let definition = Cli::command().disable_help_subcommand(true);
        let Some(folder) = self.folder else {
            let mut page = Vec::new();
            clap_mangen::Man::new(definition).render(&mut page)?;
            return Ok(message::print(&String::from_utf8(page)?)?);
        };
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(definition, &folder))
            .with_context(|| format!("cannot write the manual pages to {}", folder.display()))
    }
}
