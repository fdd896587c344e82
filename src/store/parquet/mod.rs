//! Rows into Parquet, and back.
//!
//! The general-purpose writer would take three quarters of an ingest's time. Logs have a shape that it cannot use:
//! most columns are constant or NULL for long stretches. So rows are buffered as runs of equal values, and the pages
//! are encoded here, while the `parquet` crate writes the page headers and the footer.

mod batches;
mod bits;
mod columns;
mod dictionary;
mod encode;
mod framed_chunk;
mod frames;
mod grams;
mod reader;
mod rows;
#[cfg(test)]
mod tests;

pub(crate) use batches::BatchWriter;
pub(crate) use encode::{EncodedGroup, encode, parquet_schema};
pub(crate) use framed_chunk::{Excerpt, FramedChunk, Wanted};
pub(crate) use frames::{Frame, searched_column};
pub(crate) use grams::{GramFilter, Grams, ODD_LETTERS};
pub(crate) use reader::{PartReader, Stretch};
pub(crate) use rows::{Row, Rows};

/// The footer key that marks a part as logquet's. Its value is the store's format version.
pub(super) const VERSION_KEY: &str = "logquet.format_version";
