//! Output through the user's pager.

use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use super::message::{self, is_closed_pipe};
use super::screen::Screen;

/// What `sh` exits with when it finds no such program.
const NOT_FOUND: i32 = 127;

/// Runs `write` into the pager, which reads only as far as the user scrolls.
pub(super) fn page(write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
    let chosen = std::env::var("PAGER").ok().filter(|pager| !pager.trim().is_empty());
    let pager = chosen.as_deref().unwrap_or("if command -v less >/dev/null; then less -R; else more; fi");
    let mut command = Command::new("sh");
    command.args(["-c", pager]).stdin(Stdio::piped());
    if std::env::var_os("LESS").is_none() {
        // Quit if it fits, pass colours, scroll long lines sideways, leave the text on the screen.
        command.env("LESS", "FRSX");
    }
    let mut child = command.spawn().context("cannot start the pager")?;
    let mut input = BufWriter::new(child.stdin.take().context("cannot write to the pager")?);
    let written = write(&mut input).and_then(|()| Ok(input.flush()?));
    drop(input);
    if child.wait()?.code() == Some(NOT_FOUND) {
        bail!("the pager was not found: install less, or set PAGER");
    }
    written.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

/// Prints text that is safe for a terminal, through the pager if it is taller than the screen.
pub(crate) fn print_or_page(text: &str) -> Result<()> {
    match Screen::of_stdout() {
        Some(screen) if text.lines().count() >= screen.height => page(|out| Ok(out.write_all(text.as_bytes())?)),
        _ => Ok(message::print(text)?),
    }
}
