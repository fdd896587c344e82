//! Takes in the whole input of a sort or a grouping, in chunks that other threads prepare as they come.
//!
//! Where chunks end depends on the rows alone, never on the threads, and so does all that is made of them.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use futures::stream::{self, FuturesOrdered};
use futures::{StreamExt, TryStreamExt};

use super::stand_in::{Batches, Job};
use super::{compact, tasks_at_once};

/// Fewer rows than this are not worth more than one thread.
pub(super) const CHUNK_ROWS: usize = if cfg!(test) { 128 } else { 64 << 10 };

/// Rows of the input, in another order. More columns may follow those of the input.
pub(super) struct Chunk {
    pub(super) rows: RecordBatch,
    /// Where each task's share of the rows starts, and where the last ends.
    pub(super) cuts: Vec<usize>,
}

impl Chunk {
    pub(super) fn share(&self, task: usize) -> Option<RecordBatch> {
        let (start, end) = (self.cuts[task], self.cuts[task + 1]);
        (start < end).then(|| self.rows.slice(start, end - start))
    }
}

pub(super) enum Input {
    /// The memory covers the chunks, and as much again to work on them.
    Chunks(Vec<Chunk>, MemoryReservation),
    /// It is small, or does not fit in memory, and so is best left to the plain step, which can spill.
    Stream(Batches),
}

pub(super) async fn take_in(
    job: &Job,
    mut input: SendableRecordBatchStream,
    prepare: fn(&Job, RecordBatch) -> Result<Chunk>,
) -> Result<Input> {
    let memory = MemoryConsumer::new("chunks").register(job.context.memory_pool());
    let start = |batches: Vec<RecordBatch>| {
        let own = job.clone();
        job.meter.spawn(async move { prepare(&own, concat_batches(&own.input_schema(), &batches)?) })
    };
    let (mut chunks, mut preparing) = (Vec::new(), FuturesOrdered::new());
    let (mut latest, mut latest_rows) = (Vec::new(), 0);
    while let Some(batch) = input.try_next().await? {
        let bytes = 2 * batch.get_array_memory_size();
        latest_rows += batch.num_rows();
        latest.push(batch);
        if memory.size() + bytes > job.memory_limit() / 2 || memory.try_grow(bytes).is_err() {
            chunks.extend(preparing.try_collect::<Vec<_>>().await?);
            let held = give_back(job, chunks, memory).chain(stream::iter(latest).map(Ok));
            return Ok(Input::Stream(held.chain(input).boxed()));
        }
        if latest_rows >= CHUNK_ROWS {
            preparing.push_back(start(std::mem::take(&mut latest)));
            latest_rows = 0;
        }
        if preparing.len() > tasks_at_once() {
            chunks.extend(preparing.try_next().await?);
        }
    }
    if preparing.is_empty() {
        return Ok(Input::Stream(stream::iter(latest).map(Ok).boxed()));
    }
    if latest_rows > 0 {
        preparing.push_back(start(latest));
    }
    chunks.extend(preparing.try_collect::<Vec<_>>().await?);
    Ok(Input::Chunks(chunks, memory))
}

/// The rows of the chunks as input again. Their memory is freed as they go.
fn give_back(job: &Job, chunks: Vec<Chunk>, memory: MemoryReservation) -> Batches {
    let (schema, batch_rows) = (job.input_schema(), job.batch_rows());
    let bytes_each = memory.size() / 2 / chunks.len().max(1);
    memory.resize(bytes_each * chunks.len());
    let batches = chunks.into_iter().flat_map(move |chunk| {
        memory.shrink(bytes_each);
        let schema = schema.clone();
        compact(chunk.rows, batch_rows).map(move |piece| {
            let piece = piece?;
            Ok(RecordBatch::try_new(schema.clone(), piece.columns()[..schema.fields().len()].to_vec())?)
        })
    });
    stream::iter(batches).boxed()
}

/// Runs a few tasks at a time, and gives their rows in the order of the tasks.
pub(super) fn finish<Work>(
    job: &Job,
    tasks: usize,
    memory: MemoryReservation,
    work: impl Fn(usize) -> Work + Send + 'static,
) -> Batches
where
    Work: Future<Output = Result<Vec<RecordBatch>>> + Send + 'static,
{
    let (meter, memory) = (job.meter.clone(), Arc::new(memory));
    let started = stream::iter(0..tasks).map(move |task| {
        let _held_until_the_end = &memory;
        meter.spawn(work(task))
    });
    started.buffered(tasks_at_once()).map_ok(|batches| stream::iter(batches).map(Ok)).try_flatten().boxed()
}
