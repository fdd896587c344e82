//! Where results go, and in which format.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use arrow::array::RecordBatch;

use super::file::OutputFile;
use super::fit::{Fit, fit};
use super::format::{Encoding, Format, column_names};
use super::message::{self, Usage};
use super::preview::{Preview, elapsed, footnotes, records};
use super::screen::Screen;
use super::value::rows;
use super::{Batches, Collected, pager, progress};
use crate::display::counted;

const BUFFER_BYTES: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Printer {
    pub(crate) format: Format,
    pub(crate) verbatim: bool,
    /// How many rows a terminal shows; by default, what suits its height.
    pub(crate) max_rows: Option<usize>,
    pub(crate) is_shell: bool,
    pub(crate) uses_pager: bool,
    /// By default, times are shown on a terminal only.
    pub(crate) timer: Option<bool>,
    pub(crate) redirection: Option<Redirection>,
}

/// A file that takes results in place of standard output.
pub(crate) struct Redirection {
    file: OutputFile,
    format: Format,
    results: usize,
    /// Whether the file appears with its first result. Otherwise it waits for [`Redirection::publish`].
    pub(crate) is_eager: bool,
    /// Whether it takes only the next result.
    pub(crate) is_for_once: bool,
}

/// What became of a result.
#[derive(Default)]
pub(crate) struct Printed {
    /// How many rows were written. If there are any, at least one is counted.
    pub(crate) rows: u64,
    /// The rows that are on the screen, for commands that refer to them.
    pub(crate) first_rows: Vec<RecordBatch>,
    pub(crate) is_pipe_closed: bool,
}

impl Redirection {
    /// The format is the one `chosen`, else that of the file's extension.
    pub(crate) fn new(path: &Path, chosen: Option<Format>, store: &Path) -> Result<Redirection> {
        let name = path.display();
        let format = match (chosen, Format::of_file(path)) {
            (Some(chosen), Some(implied)) if implied.is_binary() && chosen != implied => {
                bail!(Usage(format!("{name} would hold {}, not {}: rename it", chosen.name(), implied.name())))
            }
            (Some(format), _) | (None, Some(format)) => format,
            (None, None) => bail!(Usage(format!(
                "cannot tell a format from the name {name}: end it in .csv, .tsv, .json, .jsonl, .md, .txt, \
                 .parquet or .arrow, or choose one with --format"
            ))),
        };
        let file = OutputFile::create(path, store)?;
        Ok(Redirection { file, format, results: 0, is_eager: false, is_for_once: false })
    }

    pub(crate) fn write(&mut self, result: &mut dyn Batches, verbatim: bool) -> Result<Printed> {
        if self.format.is_binary() && self.results > 0 {
            bail!("{} can hold only one result: write the next to another file", self.file.path().display());
        }
        let encoding = Encoding { format: self.format, verbatim, screen: None };
        let mut printed = Printed::default();
        self.file.append(|file| stream(result, encoding, file, &mut printed))?;
        self.results += 1;
        if self.is_eager {
            self.publish()?;
        }
        Ok(printed)
    }

    pub(crate) fn publish(&mut self) -> Result<()> {
        if self.results == 0 {
            message::warning(&format!("no statement gave a result, so {} was not written", self.file.path().display()));
            return Ok(());
        }
        self.file.publish()
    }
}

impl Printer {
    pub(crate) fn print(&mut self, result: &mut dyn Batches, started: Instant) -> Result<Printed> {
        progress::await_first_rows(result)?;
        let printed = match (&mut self.redirection, Screen::of_stdout()) {
            (Some(redirection), _) => {
                let printed = redirection.write(result, self.verbatim)?;
                if self.is_shell {
                    let path = redirection.file.path().display();
                    message::status(&format!("{} written to {path}", counted(printed.rows, "row")));
                }
                self.redirection.take_if(|redirection| redirection.is_for_once);
                printed
            }
            (None, Some(_)) if self.format.is_binary() => {
                bail!(Usage(format!("{} is not for a terminal: write it to a file with -o", self.format.name())))
            }
            (None, Some(_)) if self.uses_pager => self.page(result)?,
            (None, Some(screen)) if matches!(self.format, Format::Table | Format::Line) => {
                let Printer { format, max_rows, is_shell, .. } = *self;
                let shows_time = self.timer.unwrap_or(true);
                let first_rows = Preview { screen, format, max_rows, is_shell, shows_time, started }.show(result)?;
                let rows = first_rows.iter().map(|batch| batch.num_rows() as u64).sum();
                return Ok(Printed { rows, first_rows, is_pipe_closed: false });
            }
            (None, _) => self.write_to_stdout(result)?,
        };
        if self.timer == Some(true) {
            message::status(&format!("{} · {}", counted(printed.rows, "row"), elapsed(started.elapsed())));
        }
        Ok(printed)
    }

    /// Closes the output file, if there is one.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.redirection.take().map_or(Ok(()), |mut redirection| redirection.publish())
    }

    fn encoding(&self) -> Encoding {
        Encoding { format: self.format, verbatim: self.verbatim, screen: Screen::of_stdout() }
    }

    fn write_to_stdout(&self, result: &mut dyn Batches) -> Result<Printed> {
        let mut printed = Printed::default();
        let mut stdout = WatchedPipe { inner: std::io::stdout(), is_closed: false };
        match stream(result, self.encoding(), &mut stdout, &mut printed) {
            Err(_) if stdout.is_closed => printed.is_pipe_closed = true,
            Err(error) if error.is::<std::io::Error>() => return Err(error.context("cannot write the result")),
            other => other?,
        }
        Ok(printed)
    }

    /// Shows the whole result, in the pager if there is a terminal.
    pub(crate) fn page(&self, result: &mut dyn Batches) -> Result<Printed> {
        if Screen::of_stdout().is_none() {
            return self.write_to_stdout(result);
        }
        let mut printed = Printed::default();
        pager::page(|out| stream(result, self.encoding(), out, &mut printed))?;
        Ok(printed)
    }

    /// Prints a list that describes the store or the shell: on a terminal, every row and word of it.
    pub(crate) fn list(&mut self, list: RecordBatch) -> Result<()> {
        match Screen::of_stdout() {
            Some(screen) if self.redirection.is_none() && matches!(self.format, Format::Table | Format::Line) => {
                let names = column_names(&list.schema());
                let fitted = fit(&names, &rows(&list).collect::<Vec<_>>(), screen, Fit::Wrapped);
                Ok(message::print(&(fitted.text + &footnotes(&fitted.notes, screen)))?)
            }
            _ => self.print(&mut Collected::from(list), Instant::now()).map(drop),
        }
    }
}

/// Shows rows one at a time and whole, numbered from `first_number`.
pub(crate) fn print_records(batches: &[RecordBatch], first_number: usize) -> Result<()> {
    let names = batches.first().map(|batch| column_names(&batch.schema())).unwrap_or_default();
    pager::print_or_page(&records(&names, batches, first_number, Screen::of_stdout())?)
}

fn stream(
    result: &mut dyn Batches,
    encoding: Encoding,
    out: &mut (dyn Write + Send),
    printed: &mut Printed,
) -> Result<()> {
    // A query that fails at once prints nothing, not even a heading.
    let mut next = result.next()?;
    printed.first_rows.extend(next.clone());
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    let mut encoder = encoding.encoder(&result.schema(), &mut out)?;
    while let Some(batch) = next {
        printed.rows += batch.num_rows() as u64;
        encoder.write(&batch)?;
        next = result.next()?;
    }
    encoder.finish()?;
    drop(encoder);
    Ok(out.flush()?)
}

/// Notices a closed pipe, whichever error an encoder then wraps it in.
struct WatchedPipe<W> {
    inner: W,
    is_closed: bool,
}

impl<W> WatchedPipe<W> {
    fn watch<T>(&mut self, result: std::io::Result<T>) -> std::io::Result<T> {
        result.inspect_err(|error| self.is_closed |= error.kind() == std::io::ErrorKind::BrokenPipe)
    }
}

impl<W: Write> Write for WatchedPipe<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let written = self.inner.write(bytes);
        self.watch(written)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        let flushed = self.inner.flush();
        self.watch(flushed)
    }
}
