//! A session of SQL and dot commands: typed at a prompt, or read from a script.

mod commands;
mod complete;
mod context;
mod database;
mod describe;
mod editor;
mod greeting;
mod highlight;
mod lexer;
mod script;
mod session;
mod words;
mod workspace;

pub(crate) use database::Running;
#[cfg(test)]
pub(crate) use describe::definitions;
pub(crate) use describe::list_saved_queries;
pub(crate) use editor::interact;
pub(crate) use highlight::coloured_sql;
pub(crate) use script::Script;
pub(crate) use session::{Gate, GateTripped, Session, bind};
pub(crate) use words::parse_parameter;
pub(crate) use workspace::Workspace;

/// Every spelling of every dot command.
#[cfg(test)]
pub(crate) fn command_names() -> impl Iterator<Item = &'static str> {
    commands::COMMANDS.iter().flat_map(|command| command.aliases.iter().copied().chain([command.name]))
}
