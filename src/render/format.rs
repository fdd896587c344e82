//! The output formats, and the streaming of a result through one of them.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::Schema;

use super::binary::{ArrowFile, ParquetFile};
use super::delimited::Delimited;
use super::json::Json;
use super::line::Lines;
use super::markdown::Markdown;
use super::screen::Screen;
use super::table::WholeTable;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Table,
    Line,
    Csv,
    Tsv,
    Json,
    #[value(alias = "ndjson", alias = "jsonlines")]
    Jsonl,
    #[value(alias = "md")]
    Markdown,
    Parquet,
    Arrow,
}

pub(super) type Out<'a> = &'a mut (dyn Write + Send);

/// Writes one result in one format.
pub(super) trait Encoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;
    fn finish(&mut self) -> Result<()>;
}

#[derive(Clone, Copy, Default)]
pub(super) struct Encoding {
    pub(super) format: Format,
    pub(super) verbatim: bool,
    /// The terminal on which the output will appear.
    pub(super) screen: Option<Screen>,
}

impl Format {
    /// The format that a file's extension stands for.
    pub(crate) fn of_file(path: &Path) -> Option<Format> {
        let extension = path.extension().unwrap_or_default().to_str()?.to_ascii_lowercase();
        match extension.as_str() {
            "" | "txt" => Some(Format::Table),
            "feather" => Some(Format::Arrow),
            name => clap::ValueEnum::from_str(name, false).ok(),
        }
    }

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn is_binary(self) -> bool {
        matches!(self, Format::Parquet | Format::Arrow)
    }
}

impl Encoding {
    pub(super) fn encoder<'a>(self, schema: &Schema, out: Out<'a>) -> Result<Box<dyn Encoder + 'a>> {
        let names = column_names(schema);
        Ok(match self.format {
            Format::Table => Box::new(WholeTable::new(names, self.screen, out)),
            Format::Line => Box::new(Lines::new(names, self.screen, 1, out)),
            Format::Csv | Format::Tsv => Box::new(Delimited::new(&names, self, out)?),
            Format::Json | Format::Jsonl => Box::new(Json::new(&names, self.format == Format::Json, out)),
            Format::Markdown => Box::new(Markdown::new(&names, schema, out)?),
            Format::Parquet => Box::new(ParquetFile::new(schema, out)?),
            Format::Arrow => Box::new(ArrowFile::new(schema, out)?),
        })
    }
}

pub(super) fn column_names(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_by_extension() {
        for (file, format) in [
            ("a.CSV", Some(Format::Csv)),
            ("a.ndjson", Some(Format::Jsonl)),
            ("a.md", Some(Format::Markdown)),
            ("a.b.parquet", Some(Format::Parquet)),
            ("notes", Some(Format::Table)),
            ("a.xlsx", None),
            ("a.csv.gz", None),
        ] {
            assert_eq!(Format::of_file(Path::new(file)), format, "{file}");
        }
    }
}
