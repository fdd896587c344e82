//! The command line.

mod arguments;
mod baseline;
mod cluster;
mod export;
mod manual;
#[cfg(feature = "cluster")]
mod node_log;
mod options;
mod query;
mod report;
mod saved;
mod shell;
mod store;
mod when;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::app::GateTripped;
use crate::interrupt;
use crate::render::message::{self, Usage};

const EXAMPLES: &str = "\
Exit status: 0 done, 1 error, 2 wrong usage, 3 a gate tripped.

Examples:
  logquet job-folder/                 Open the SQL shell on these logs
  kubectl logs my-pod | logquet -     Open it on standard input
  logquet report job-folder/          Explain why a run failed
  logquet ingest jobs/ && logquet     Keep logs in a store, and open that
  logquet job-folder/ < script.sql    Run a script";

/// Turn Kubernetes and OpenShift CI logs into Parquet, and ask SQL about them.
///
/// Without a command, logquet opens the SQL shell, or runs the SQL that is piped to it. Given paths, a command sees
/// just those logs and leaves nothing behind. Without paths it reads the store.
#[derive(Parser)]
#[command(
    name = "logquet",
    version,
    args_conflicts_with_subcommands = true,
    max_term_width = 110,
    after_help = EXAMPLES
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    shell: shell::Shell,
}

#[derive(Subcommand)]
enum Command {
    /// Run SQL and exit
    Query(query::Query),
    /// Run a saved query, or list them
    Saved(saved::Saved),
    /// Explain one run, with the others as its baseline
    Report(report::Report),
    /// Add logs to the store
    Ingest(store::Ingest),
    /// Take runs out of the store
    Remove(store::Remove),
    /// Check the store for damage
    Verify(store::Verify),
    /// Write each table as one Parquet file
    Export(export::Export),
    /// Run a node of a Ballista cluster
    Cluster(cluster::Cluster),
    /// Print a completion script for a shell
    Completions(manual::Completions),
    /// Print the manual page, or write one for each command
    Man(manual::Man),
}

/// Runs the command that the process was started with.
pub fn run_command_line() -> ExitCode {
    let cli = Cli::parse_from(arguments::tidied(std::env::args_os().collect(), Cli::command));
    let result = interrupt::install().and_then(|()| cli.run());
    interrupt::exit_if_signalled();
    crate::cloud::take_notes().iter().for_each(|note| message::note(note));
    let failure = result.err().filter(|error| !message::is_closed_pipe(error));
    let mut status = 0;
    // The deferred error decides, since a gate's verdict on part of the logs is no verdict.
    for error in failure.into_iter().chain(message::take_deferred()) {
        message::error(&error);
        status = exit_status(&error);
    }
    ExitCode::from(status)
}

fn exit_status(error: &anyhow::Error) -> u8 {
    match error {
        _ if error.is::<GateTripped>() => 3,
        _ if error.is::<Usage>() => 2,
        _ => 1,
    }
}

impl Cli {
    fn run(self) -> Result<()> {
        match self.command {
            None => self.shell.run(),
            Some(Command::Query(command)) => command.run(),
            Some(Command::Saved(command)) => command.run(),
            Some(Command::Report(command)) => command.run(),
            Some(Command::Ingest(command)) => command.run(),
            Some(Command::Remove(command)) => command.run(),
            Some(Command::Verify(command)) => command.run(),
            Some(Command::Export(command)) => command.run(),
            Some(Command::Cluster(command)) => command.run(),
            Some(Command::Completions(command)) => command.run(),
            Some(Command::Man(command)) => command.run(),
        }
    }
}

#[cfg(test)]
mod tests;
