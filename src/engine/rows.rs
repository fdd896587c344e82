//! The result of a statement, as it arrives.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::DataFusionError;
use datafusion::execution::SendableRecordBatchStream;
use futures::StreamExt;
use tokio::sync::mpsc::{self, Receiver};

use super::SqlError;
use super::plan::StopOnDrop;
use super::sql::UniqueNames;

/// Where `COPY ... TO` wants its rows written.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Destination {
    pub(crate) path: PathBuf,
    /// In lower case. Without one, the extension tells.
    pub(crate) format: Option<String>,
}

/// Dropping it stops the query.
pub(crate) struct Rows {
    schema: SchemaRef,
    query: Option<Running>,
    destination: Option<Destination>,
}

struct Running {
    batches: Receiver<Result<RecordBatch, SqlError>>,
    /// `None` once it is known how it ended.
    task: Option<SpawnedTask<()>>,
    _stop: StopOnDrop,
}

impl Rows {
    /// What a statement such as `CREATE VIEW` gives.
    pub(super) fn nothing() -> Rows {
        Rows { schema: Arc::new(Schema::empty()), query: None, destination: None }
    }

    /// Drives `stream` on the current runtime, a little ahead of the reader.
    pub(super) fn drive(
        mut stream: SendableRecordBatchStream,
        stop: StopOnDrop,
        explain: impl Fn(DataFusionError) -> SqlError + Send + 'static,
    ) -> Rows {
        let schema = with_unique_names(&stream.schema());
        let (sender, batches) = mpsc::channel(2);
        let renamed = schema.clone();
        let task = SpawnedTask::spawn(async move {
            while let Some(batch) = stream.next().await {
                let batch = batch.and_then(|batch| relabel(&batch, &renamed)).map_err(&explain);
                let failed = batch.is_err();
                let is_empty = batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0);
                if !is_empty && (sender.send(batch).await.is_err() || failed) {
                    return;
                }
            }
        });
        Rows { schema, query: Some(Running { batches, task: Some(task), _stop: stop }), destination: None }
    }

    pub(super) fn bound_for(self, destination: Destination) -> Rows {
        Rows { destination: Some(destination), ..self }
    }

    /// No two of its columns have the same name.
    pub(crate) fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// False for a statement that has no rows to show.
    pub(crate) fn is_result(&self) -> bool {
        self.query.is_some()
    }

    /// For `COPY ... TO`: the file that the caller is to write the rows to.
    pub(crate) fn destination(&self) -> Option<&Destination> {
        self.destination.as_ref()
    }

    /// The next rows, never an empty batch. No rows are lost if the future is dropped.
    pub(crate) async fn next(&mut self) -> Option<Result<RecordBatch, SqlError>> {
        let query = self.query.as_mut()?;
        if let Some(batch) = query.batches.recv().await {
            return Some(batch);
        }
        // A task that panicked closes the channel too, which must not pass for the end of the rows.
        let ended = query.task.as_mut()?.await;
        query.task = None;
        ended.err().map(|panic| Err(panic.into()))
    }

    pub(crate) async fn collect(mut self) -> Result<Vec<RecordBatch>, SqlError> {
        let mut batches = Vec::new();
        while let Some(batch) = self.next().await {
            batches.push(batch?);
        }
        Ok(batches)
    }
}

fn with_unique_names(schema: &Schema) -> SchemaRef {
    let mut names = UniqueNames::default();
    let fields = schema.fields().iter().map(|field| field.as_ref().clone().with_name(names.claim(field.name())));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

fn relabel(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, DataFusionError> {
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows())).with_match_field_names(false);
    Ok(RecordBatch::try_new_with_options(schema.clone(), batch.columns().to_vec(), &options)?)
}
