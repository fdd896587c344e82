//! JSON: one array of objects, or an object a line.

use std::fmt::Write;

use anyhow::Result;
use arrow::array::RecordBatch;

use super::format::{Encoder, Out};
use super::value::Value;
use crate::display::is_active;

pub(super) struct Json<'a> {
    /// Each column's `"name":`.
    keys: Vec<String>,
    is_array: bool,
    has_rows: bool,
    out: Out<'a>,
}

impl<'a> Json<'a> {
    pub(super) fn new(names: &[String], is_array: bool, out: Out<'a>) -> Json<'a> {
        let key = |name: &String| {
            let mut key = String::new();
            push_string(name, &mut key);
            key + ":"
        };
        Json { keys: names.iter().map(key).collect(), is_array, has_rows: false, out }
    }
}

impl Encoder for Json<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut text = String::new();
        for row in 0..batch.num_rows() {
            text.clear();
            if self.is_array {
                text.push_str(if self.has_rows { ",\n" } else { "[" });
            }
            self.has_rows = true;
            push_all(['{', '}'], self.keys.iter().zip(batch.columns()), &mut text, |(key, column), text| {
                text.push_str(key);
                push_value(Value::at(column, row), text);
            });
            if !self.is_array {
                text.push('\n');
            }
            self.out.write_all(text.as_bytes())?;
        }
        Ok(self.out.flush()?)
    }

    fn finish(&mut self) -> Result<()> {
        if self.is_array {
            self.out.write_all(if self.has_rows { b"]\n" } else { b"[]\n" })?;
        }
        Ok(())
    }
}

pub(super) fn push_value(value: Value<'_>, out: &mut String) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Boolean(value) => out.push_str(if value { "true" } else { "false" }),
        Value::Integer(number) => drop(write!(out, "{number}")),
        // JSON has no such numbers, and null would say "unknown".
        Value::Float(number) if !number.is_finite() => push_string(&value.into_exact(), out),
        Value::Float(_) | Value::Digits(_) | Value::Duration(_) => out.push_str(&value.into_exact()),
        Value::Text(_) | Value::Time(_) => push_string(&value.into_exact(), out),
        Value::List(items) => push_all(['[', ']'], items, out, push_value),
        Value::Map(entries) => push_all(['{', '}'], entries, out, |(key, value), out| {
            push_string(&key, out);
            out.push(':');
            push_value(value, out);
        }),
    }
}

fn push_all<T>(
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut String,
    push: impl Fn(T, &mut String),
) {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        push(item, out);
    }
    out.push(close);
}

/// Escapes more than JSON demands, so that the output is also safe on a terminal.
fn push_string(text: &str, out: &mut String) {
    out.push('"');
    let mut copied = 0;
    for (at, special) in text.match_indices(|character| matches!(character, '"' | '\\') || is_active(character)) {
        out.push_str(&text[copied..at]);
        copied = at + special.len();
        match special {
            "\"" => out.push_str("\\\""),
            "\\" => out.push_str("\\\\"),
            "\n" => out.push_str("\\n"),
            "\t" => out.push_str("\\t"),
            _ => out.extend(special.encode_utf16().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    out.push_str(&text[copied..]);
    out.push('"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_survive_and_hold_no_active_character() {
        let text = "a\"b\\c\n\t\r\0\x1b\x7f\u{9b}\u{202e}é😀";
        let mut json = String::new();
        push_string(text, &mut json);
        assert!(!json.contains(is_active), "{json}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
