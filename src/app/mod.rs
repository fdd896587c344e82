//! The application: a session of SQL statements and dot commands on a workspace.
//!
//! The command line and the shell both drive one [`Session`]: the first with a script, the second with what is typed.

pub(crate) mod commands;
pub(crate) mod database;
mod gate;
pub(crate) mod highlight;
pub(crate) mod lexer;
pub(crate) mod script;
pub(crate) mod session;
mod workspace;

pub(crate) use commands::describe::{definitions, list_saved_queries};
pub(crate) use commands::words::parse_parameter;
pub(crate) use database::Running;
pub(crate) use gate::{Gate, GateTripped};
pub(crate) use highlight::coloured_sql;
pub(crate) use script::Script;
pub(crate) use session::{Session, bind};
pub(crate) use workspace::Workspace;

/// Every spelling of every dot command.
#[cfg(test)]
pub(crate) fn command_names() -> impl Iterator<Item = &'static str> {
    commands::COMMANDS.iter().flat_map(|command| command.aliases.iter().copied().chain([command.name]))
}
