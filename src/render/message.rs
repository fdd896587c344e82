//! Errors, warnings and notes, on standard error.

use std::io::{ErrorKind, Write};
use std::sync::{Mutex, PoisonError};

use anstyle::Style;

use super::screen::{BOLD, Palette, RED, YELLOW};
use crate::display::printable;

/// An error in how logquet was called, which has an exit status of its own.
#[derive(Debug)]
pub(crate) struct Usage(pub(crate) String);

impl Usage {
    pub(crate) fn from_error(error: anyhow::Error) -> Usage {
        Usage(format!("{error:#}"))
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

pub(crate) fn error(error: &anyhow::Error) {
    labelled(RED.bold(), "error:", &format!("{error:#}"));
}

/// An error that lets the command go on, and fails it at its end.
static DEFERRED: Mutex<Option<anyhow::Error>> = Mutex::new(None);

pub(crate) fn defer(error: anyhow::Error) {
    *DEFERRED.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
}

pub(crate) fn take_deferred() -> Option<anyhow::Error> {
    DEFERRED.lock().unwrap_or_else(PoisonError::into_inner).take()
}

pub(crate) fn warning(text: &str) {
    labelled(YELLOW.bold(), "warning:", text);
}

pub(crate) fn note(text: &str) {
    labelled(BOLD, "note:", text);
}

/// Says what was done, where standard output is kept for results.
pub(crate) fn status(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
}

fn labelled(style: Style, label: &str, text: &str) {
    let mut stderr = std::io::stderr().lock();
    let label = Palette::of(&stderr).paint(style, label);
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(stderr, "{label} {}", printable(text.trim_end()));
}

/// Writes text that is already safe for a terminal to standard output.
pub(crate) fn print(text: &str) -> std::io::Result<()> {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Whether the error only means that the reader of the output has seen enough.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    // Only a write of ours counts, and not a broken connection deep inside another error.
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        && error.chain().count() == 1
}
