//! Results and messages, for people and for programs.

mod binary;
mod delimited;
pub(crate) mod excerpt;
pub(crate) mod file;
mod fit;
mod format;
mod json;
mod line;
mod markdown;
pub(crate) mod message;
pub(crate) mod pager;
mod preview;
pub(crate) mod printer;
pub(crate) mod progress;
pub(crate) mod screen;
pub(crate) mod summary;
mod table;
pub(crate) mod value;

use std::time::Instant;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

pub(crate) use format::Format;

/// A result that arrives a batch at a time.
pub(crate) trait Batches {
    fn schema(&self) -> SchemaRef;

    /// Waits for the next batch, which has rows.
    fn next(&mut self) -> Result<Option<RecordBatch>>;

    /// Whether [`Batches::next`] has its answer ready by the deadline.
    fn is_ready_by(&mut self, deadline: Instant) -> Result<bool>;
}

/// A result that is already in memory.
pub(crate) struct Collected {
    schema: SchemaRef,
    batches: std::vec::IntoIter<RecordBatch>,
}

impl Collected {
    pub(crate) fn new(schema: SchemaRef, mut batches: Vec<RecordBatch>) -> Collected {
        batches.retain(|batch| batch.num_rows() > 0);
        Collected { schema, batches: batches.into_iter() }
    }
}

impl From<RecordBatch> for Collected {
    fn from(batch: RecordBatch) -> Collected {
        Collected::new(batch.schema(), vec![batch])
    }
}

impl Batches for Collected {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        Ok(self.batches.next())
    }

    fn is_ready_by(&mut self, _: Instant) -> Result<bool> {
        Ok(true)
    }
}
