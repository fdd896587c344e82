//! A Markdown table, in which log text is never markup.

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::Schema;

use super::format::{Encoder, Out};
use super::value::rows;
use crate::display::printable;

pub(super) struct Markdown<'a> {
    out: Out<'a>,
}

impl<'a> Markdown<'a> {
    pub(super) fn new(names: &[String], schema: &Schema, out: Out<'a>) -> Result<Markdown<'a>> {
        let mut encoder = Markdown { out };
        encoder.write_row(names.iter().map(|name| escaped(name)))?;
        let rules = schema.fields().iter().map(|field| if field.data_type().is_numeric() { "--:" } else { "---" });
        encoder.write_row(rules.map(String::from))?;
        Ok(encoder)
    }

    fn write_row(&mut self, cells: impl Iterator<Item = String>) -> Result<()> {
        Ok(writeln!(self.out, "| {} |", cells.collect::<Vec<_>>().join(" | "))?)
    }
}

impl Encoder for Markdown<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for row in rows(batch) {
            self.write_row(row.iter().map(|value| escaped(&value.readable())))?;
        }
        Ok(self.out.flush()?)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

fn escaped(text: &str) -> String {
    let text = printable(text);
    let mut out = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let is_inside_word =
            || text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
        match character {
            '\n' => out.push_str("<br>"),
            '<' => out.push_str("&lt;"),
            '&' => out.push_str("&amp;"),
            '_' if is_inside_word() => out.push('_'),
            '\\' | '|' | '`' | '*' | '_' | '[' | ']' | '~' | '$' => out.extend(['\\', character]),
            plain => out.push(plain),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text() {
        assert_eq!(escaped("a|b\n<img> [x](y) _z_ duration_s"), r"a\|b<br>&lt;img> \[x\](y) \_z\_ duration_s");
    }
}
