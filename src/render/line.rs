//! One record at a time, a column a line, with nothing cut short.

use anyhow::Result;
use arrow::array::RecordBatch;

use super::format::{Encoder, Out};
use super::screen::{BOLD, DIM, Screen, verdict_style};
use super::value::{Value, pairs, rows};
use crate::display::{one_line, printable, width, without_tabs, wrap};

pub(super) struct Lines<'a> {
    names: Vec<String>,
    screen: Option<Screen>,
    next_number: usize,
    out: Out<'a>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(names: Vec<String>, screen: Option<Screen>, first_number: usize, out: Out<'a>) -> Lines<'a> {
        Lines { names: names.iter().map(|name| one_line(name)).collect(), screen, next_number: first_number, out }
    }

    fn write_record(&mut self, row: &[Value<'_>]) -> Result<()> {
        let palette = self.screen.map(|screen| screen.palette).unwrap_or_default();
        let bar = palette.paint(DIM, "│");
        let is_shown = |value: &Value<'_>| self.screen.is_none() || !value.is_absent();
        let (shown, absent): (Vec<_>, Vec<_>) = self.names.iter().zip(row).partition(|(_, value)| is_shown(value));
        let mut fields: Vec<_> = shown.iter().map(|(name, value)| (name.as_str(), text_of(value), false)).collect();
        if !absent.is_empty() {
            fields.push(("NULL", absent.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", "), true));
        }
        let name_width = fields.iter().map(|(name, ..)| width(name)).max().unwrap_or(0);
        let heading = format!("── row {} ──", self.next_number);
        writeln!(self.out, "{}", palette.paint(DIM, &heading))?;
        for (name, text, is_note) in fields {
            let (text, room) = match self.screen {
                Some(screen) => (without_tabs(&text), screen.width.saturating_sub(name_width + 3).max(20)),
                None => (printable(&text).into_owned(), usize::MAX),
            };
            let (name_style, style) = if is_note { (DIM, DIM) } else { (BOLD, verdict_style(&text)) };
            for (index, line) in wrap(&text, room).enumerate() {
                let name = if index == 0 { name } else { "" };
                let indent = " ".repeat(name_width - width(name));
                writeln!(self.out, "{indent}{} {bar} {}", palette.paint(name_style, name), palette.paint(style, line))?;
            }
        }
        self.next_number += 1;
        Ok(())
    }
}

fn text_of(value: &Value<'_>) -> String {
    match value {
        Value::Map(entries) if !entries.is_empty() => pairs(entries).join("\n"),
        other => other.readable().into_owned(),
    }
}

impl Encoder for Lines<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        rows(batch).try_for_each(|row| self.write_record(&row))?;
        Ok(self.out.flush()?)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
