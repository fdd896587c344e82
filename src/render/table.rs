//! Rows in aligned columns.

use std::borrow::Cow;

use anstyle::Style;
use anyhow::Result;
use arrow::array::RecordBatch;

use super::format::{Encoder, Out};
use super::screen::{BOLD, DIM, Palette, Screen, verdict_style};
use super::value::{Value, rows};
use crate::display::{one_line, width, without_tabs};

pub(super) const SEPARATOR: &str = " │ ";
/// The rows from which a streamed table takes its widths.
const SAMPLE_ROWS: usize = 1000;
/// One huge value must not pad every other row to its size.
const WIDEST_PADDING: usize = 200;

/// Where the cells of one column go.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub(super) width: usize,
    pub(super) is_number: bool,
}

/// What one column of one row shows.
pub(super) struct Cell<'a> {
    pub(super) lines: Vec<Cow<'a, str>>,
    pub(super) style: Style,
}

pub(super) fn style_of(value: &Value<'_>) -> Style {
    match value {
        Value::Text(text) => verdict_style(text),
        _ if value.is_absent() => DIM,
        _ => Style::new(),
    }
}

/// The characters from the decimal point on.
pub(super) fn fraction_width(value: &Value<'_>, text: &str) -> usize {
    text.find('.').filter(|_| matches!(value, Value::Float(_))).map_or(0, |point| text.len() - point)
}

/// Pads a number so that its decimal point lines up with those of numbers that have this `fraction`.
pub(super) fn align_point(value: &Value<'_>, mut text: String, fraction: usize) -> String {
    if matches!(value, Value::Float(_)) {
        text += &" ".repeat(fraction.saturating_sub(fraction_width(value, &text)));
    }
    text
}

pub(super) fn push_rule(slots: &[Slot], palette: Palette, out: &mut String) {
    let rule = slots.iter().map(|slot| "─".repeat(slot.width)).collect::<Vec<_>>().join("─┼─");
    out.extend([&palette.paint(DIM, &rule), "\n"]);
}

pub(super) fn push_row(slots: &[Slot], cells: &[Cell<'_>], palette: Palette, out: &mut String) {
    for index in 0..cells.iter().map(|cell| cell.lines.len()).max().unwrap_or(0) {
        let start = out.len();
        for (position, (slot, cell)) in slots.iter().zip(cells).enumerate() {
            if position > 0 {
                out.push_str(&palette.paint(DIM, SEPARATOR));
            }
            let line = cell.lines.get(index).map_or("", Cow::as_ref);
            let padding = " ".repeat(slot.width.saturating_sub(width(line)));
            let line = palette.paint(cell.style, line);
            out.extend(if slot.is_number { [&padding, line.as_ref()] } else { [line.as_ref(), &padding] });
        }
        out.truncate(start + out[start..].trim_end_matches(' ').len());
        out.push('\n');
    }
}

/// A table with every row and every value whole. It streams, so a late value may be wider than its column.
pub(super) struct WholeTable<'a> {
    names: Vec<String>,
    palette: Palette,
    sample: Vec<RecordBatch>,
    /// `None` until the heading is written.
    columns: Option<Columns>,
    out: Out<'a>,
}

struct Columns {
    slots: Vec<Slot>,
    /// For each slot, the width of its fractions.
    fractions: Vec<usize>,
}

impl<'a> WholeTable<'a> {
    pub(super) fn new(names: Vec<String>, screen: Option<Screen>, out: Out<'a>) -> WholeTable<'a> {
        let names = names.iter().map(|name| one_line(name)).collect();
        let palette = screen.map(|screen| screen.palette).unwrap_or_default();
        WholeTable { names, palette, sample: Vec::new(), columns: None, out }
    }

    fn write_sample(&mut self) -> Result<()> {
        let sample = std::mem::take(&mut self.sample);
        let measured: Vec<_> = sample.iter().flat_map(rows).take(SAMPLE_ROWS).collect();
        let measure = |(index, name): (usize, &String)| {
            let values = || measured.iter().map(|row| &row[index]);
            let fraction = values().map(|value| fraction_width(value, &value.readable())).max().unwrap_or(0);
            let widest = values().filter_map(|value| whole_text(value, fraction).split('\n').map(width).max()).max();
            let width = widest.unwrap_or(0).min(WIDEST_PADDING).max(width(name));
            (Slot { width, is_number: values().any(Value::is_number) }, fraction)
        };
        let (slots, fractions): (Vec<_>, Vec<_>) = self.names.iter().enumerate().map(measure).unzip();
        let heading: Vec<_> = self.names.iter().map(|name| Cell { lines: vec![name.into()], style: BOLD }).collect();
        let mut text = String::new();
        push_row(&slots, &heading, self.palette, &mut text);
        push_rule(&slots, self.palette, &mut text);
        self.out.write_all(text.as_bytes())?;
        self.columns = Some(Columns { slots, fractions });
        sample.iter().try_for_each(|batch| self.write(batch))
    }
}

fn whole_text(value: &Value<'_>, fraction: usize) -> String {
    align_point(value, without_tabs(&value.readable()), fraction)
}

impl Encoder for WholeTable<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let Some(Columns { slots, fractions }) = &self.columns else {
            self.sample.push(batch.clone());
            let is_enough = self.sample.iter().map(RecordBatch::num_rows).sum::<usize>() >= SAMPLE_ROWS;
            return if is_enough { self.write_sample() } else { Ok(()) };
        };
        let mut text = String::new();
        for row in rows(batch) {
            let texts: Vec<_> = row.iter().zip(fractions).map(|(value, &digits)| whole_text(value, digits)).collect();
            let cells = row
                .iter()
                .zip(&texts)
                .map(|(value, text)| Cell { lines: text.split('\n').map(Cow::from).collect(), style: style_of(value) });
            text.clear();
            push_row(slots, &cells.collect::<Vec<_>>(), self.palette, &mut text);
            self.out.write_all(text.as_bytes())?;
        }
        Ok(self.out.flush()?)
    }

    fn finish(&mut self) -> Result<()> {
        if self.columns.is_none() { self.write_sample() } else { Ok(()) }
    }
}
