//! CSV, quoted as in RFC 4180, and TSV, with backslash escapes so that a row is always one line.

use anyhow::Result;
use arrow::array::RecordBatch;

use super::format::{Encoder, Encoding, Format, Out};
use super::message;
use super::value::Value;
use crate::display::{counted, printable};

pub(super) struct Delimited<'a> {
    encoding: Encoding,
    /// How many values were kept from being formulas.
    guarded: u64,
    line: String,
    out: Out<'a>,
}

impl<'a> Delimited<'a> {
    pub(super) fn new(names: &[String], encoding: Encoding, out: Out<'a>) -> Result<Delimited<'a>> {
        let mut encoder = Delimited { encoding, guarded: 0, line: String::new(), out };
        encoder.write_row(names.iter().map(|name| Value::Text(name.into())))?;
        Ok(encoder)
    }

    fn write_row<'v>(&mut self, values: impl Iterator<Item = Value<'v>>) -> Result<()> {
        let is_csv = self.encoding.format == Format::Csv;
        self.line.clear();
        for (index, value) in values.enumerate() {
            if index > 0 {
                self.line.push(if is_csv { ',' } else { '\t' });
            }
            if value == Value::Null {
                continue;
            }
            let is_text = matches!(value, Value::Text(_));
            let mut text = value.into_exact();
            if is_text && !self.encoding.verbatim && is_formula(&text, is_csv) {
                self.guarded += 1;
                text.to_mut().insert(0, '\'');
            }
            if is_csv { push_csv(&text, &mut self.line) } else { push_tsv(&text, &mut self.line) }
        }
        if is_csv && self.line.is_empty() {
            // Readers skip blank lines, and would lose a row that is one NULL.
            self.line.push_str("\"\"");
        }
        self.line.push('\n');
        let line = if self.encoding.screen.is_some() { printable(&self.line) } else { self.line.as_str().into() };
        Ok(self.out.write_all(line.as_bytes())?)
    }
}

impl Encoder for Delimited<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for row in 0..batch.num_rows() {
            self.write_row(batch.columns().iter().map(|column| Value::at(column, row)))?;
        }
        Ok(self.out.flush()?)
    }

    fn finish(&mut self) -> Result<()> {
        if self.guarded > 0 {
            message::note(&format!(
                "put ' before {} that a spreadsheet would run as a formula; --verbatim turns this off",
                counted(self.guarded, "value")
            ));
        }
        Ok(())
    }
}

fn is_formula(text: &str, is_csv: bool) -> bool {
    // A spreadsheet takes the quotes off a TSV field, which is written with its own.
    let start = text.trim_start_matches(|character: char| character.is_whitespace() || (!is_csv && character == '"'));
    start.starts_with(['=', '+', '-', '@']) && !start.parse::<f64>().is_ok_and(f64::is_finite)
}

fn push_csv(text: &str, out: &mut String) {
    if text.is_empty() || text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t')) {
        out.extend(["\"", &text.replace('"', "\"\""), "\""]);
    } else {
        out.push_str(text);
    }
}

fn push_tsv(text: &str, out: &mut String) {
    for character in text.chars() {
        match character {
            '\t' => out.push_str("\\t"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\\' => out.push_str("\\\\"),
            plain => out.push(plain),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas() {
        for (text, in_csv, in_tsv) in [
            ("=SUM(A1)", true, true),
            (" \t@cmd", true, true),
            ("--- FAIL: TestOven", true, true),
            ("-inf", true, true),
            ("\"=1+1\"", false, true),
            ("-1", false, false),
            ("+2.5", false, false),
            ("a=b", false, false),
        ] {
            assert_eq!((is_formula(text, true), is_formula(text, false)), (in_csv, in_tsv), "{text}");
        }
    }
}
