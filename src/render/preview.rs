//! A result on a terminal: its first rows, its size, and how to see the rest.

use std::time::{Duration, Instant};

use anyhow::Result;
use arrow::array::RecordBatch;

use super::fit::{Fit, fit};
use super::format::{Encoder, Format, column_names};
use super::line::Lines;
use super::screen::{DIM, Screen};
use super::value::rows;
use super::{Batches, message};
use crate::display::{counted, grouped, wrap};

/// A table of up to this many rows is shown whole, so that `LIMIT 100` shows a hundred.
const WHOLE_TABLE_ROWS: usize = 100;
const WHOLE_LINE_ROWS: usize = 10;
/// How long the shell keeps its user waiting for rows that it may not show.
const LONGEST_WAIT: Duration = Duration::from_millis(500);

pub(super) struct Preview {
    pub(super) screen: Screen,
    pub(super) format: Format,
    pub(super) max_rows: Option<usize>,
    pub(super) is_shell: bool,
    pub(super) shows_time: bool,
    pub(super) started: Instant,
}

impl Preview {
    /// Prints the result, and returns the rows that were shown.
    pub(super) fn show(&self, result: &mut dyn Batches) -> Result<Vec<RecordBatch>> {
        let (whole, screenful) = match (self.max_rows, self.format) {
            (Some(rows), _) => (rows, rows),
            (None, Format::Line) => (WHOLE_LINE_ROWS, WHOLE_LINE_ROWS / 2),
            (None, _) => (WHOLE_TABLE_ROWS, self.screen.height.saturating_sub(10).clamp(10, WHOLE_TABLE_ROWS)),
        };
        let mut batches = Vec::new();
        let mut seen = 0;
        let mut has_ended = false;
        while !has_ended && seen <= whole && (seen <= screenful || result.is_ready_by(Instant::now() + LONGEST_WAIT)?) {
            let batch = result.next()?;
            has_ended = batch.is_none();
            seen += batch.as_ref().map_or(0, RecordBatch::num_rows);
            batches.extend(batch);
        }
        let shown = if has_ended { seen } else { screenful };
        let batches = first_rows(&batches, shown);
        let Omissions { mut notes, is_shortened } = self.print_rows(&column_names(&result.schema()), &batches)?;

        let deadline = Instant::now() + LONGEST_WAIT;
        while !has_ended && (!self.is_shell || (Instant::now() < deadline && result.is_ready_by(deadline)?)) {
            let batch = result.next()?;
            has_ended = batch.is_none();
            seen += batch.map_or(0, |batch| batch.num_rows());
        }
        notes.push(self.footer(shown, seen, has_ended, is_shortened));
        message::print(&footnotes(&notes, self.screen))?;
        Ok(batches)
    }

    fn print_rows(&self, names: &[String], batches: &[RecordBatch]) -> Result<Omissions> {
        if self.format == Format::Line {
            message::print(&records(names, batches, 1, Some(self.screen))?)?;
            return Ok(Omissions::default());
        }
        let style = match names {
            [first, second] if first == "plan_type" && second == "plan" => Fit::Wrapped,
            _ if self.is_shell => Fit::Numbered,
            _ => Fit::Cut,
        };
        let fitted = fit(names, &batches.iter().flat_map(rows).collect::<Vec<_>>(), self.screen, style);
        message::print(&fitted.text)?;
        let notes = if batches.is_empty() { Vec::new() } else { fitted.notes };
        Ok(Omissions { notes, is_shortened: fitted.is_shortened })
    }

    fn footer(&self, shown: usize, seen: usize, has_ended: bool, is_shortened: bool) -> String {
        let count = counted(seen as u64, "row");
        let mut parts = vec![match (shown == seen, has_ended) {
            (true, _) => count,
            (false, true) => format!("first {} of {count}", grouped(shown as u64)),
            (false, false) => format!("first {} of at least {count}", grouped(shown as u64)),
        }];
        parts.extend(self.shows_time.then(|| elapsed(self.started.elapsed())));
        let (for_rows, for_values) = match self.is_shell {
            true if shown == 1 => (".more shows all", ".last shows it whole"),
            true => (".more shows all", ".last N shows row N whole"),
            false => ("pipe it to less, or use -o FILE, for all", "--format line shows values whole"),
        };
        parts.extend((shown < seen).then(|| for_rows.to_owned()));
        parts.extend(is_shortened.then(|| for_values.to_owned()));
        parts.join(" · ")
    }
}

/// What the printed rows leave out.
#[derive(Default)]
struct Omissions {
    notes: Vec<String>,
    /// Whether some value was cut short.
    is_shortened: bool,
}

pub(super) fn footnotes(notes: &[String], screen: Screen) -> String {
    let lines = notes.iter().flat_map(|note| wrap(note, screen.width));
    lines.map(|line| format!("{}\n", screen.palette.paint(DIM, line))).collect()
}

fn first_rows(batches: &[RecordBatch], mut wanted: usize) -> Vec<RecordBatch> {
    let slices = batches.iter().map_while(|batch| {
        let taken = wanted.min(batch.num_rows());
        wanted -= taken;
        (taken > 0).then(|| batch.slice(0, taken))
    });
    slices.collect()
}

/// The rows in the `line` format, numbered from `first_number`.
pub(super) fn records(
    names: &[String],
    batches: &[RecordBatch],
    first_number: usize,
    screen: Option<Screen>,
) -> Result<String> {
    let mut text = Vec::new();
    let mut lines = Lines::new(names.to_vec(), screen, first_number, &mut text);
    batches.iter().try_for_each(|batch| lines.write(batch))?;
    Ok(String::from_utf8(text)?)
}

pub(super) fn elapsed(time: Duration) -> String {
    if time < Duration::from_secs(1) {
        format!("{} ms", time.as_millis())
    } else {
        format!("{:.1} s", time.as_secs_f64())
    }
}
