//! Merges the partitions' groups on all cores, where there are many.
//!
//! A hash of its key deals each group to one of a fixed number of shards, and DataFusion merges each shard apart. The
//! parts of a group still meet in the order of the partitions, so a sum of floats is the same for any number of threads.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::{ExecutionPlanProperties, InputOrderMode};
use futures::{StreamExt, TryStreamExt, stream};

use super::Plan;
use super::chunks::{self, Chunk, Input};
use super::stand_in::{Batches, Job, Method, StandInExec};

const SHARDS: usize = 128;
/// Any but that of DataFusion's tables, whose keys would else all fall in a few buckets.
const SEED: u64 = 0x6c6f_6771_7565_7421;

static METHOD: Method =
    Method { label: "Parallel", run: |job, input| Ok(stream::once(merge(job, input)).try_flatten().boxed()) };

pub(super) fn replacing(step: &Plan) -> Option<StandInExec> {
    let grouping = step.downcast_ref::<AggregateExec>()?;
    let is_wanted = *grouping.mode() == AggregateMode::Final
        && is_hashed(grouping)
        && step.output_partitioning().partition_count() == 1
        && step.output_ordering().is_none();
    is_wanted.then(|| StandInExec::new(step.clone(), &METHOD))
}

/// Whether it has keys, and makes no use of an order of its rows or of a limit.
pub(super) fn is_hashed(grouping: &AggregateExec) -> bool {
    !grouping.group_expr().is_empty()
        && *grouping.input_order_mode() == InputOrderMode::Linear
        && grouping.limit_options().is_none()
}

pub(super) fn grouping(job: &Job) -> &AggregateExec {
    job.plain.downcast_ref().expect("it stands for a grouping")
}

async fn merge(job: Job, input: SendableRecordBatchStream) -> Result<Batches> {
    let (chunks, memory) = match chunks::take_in(&job, input, deal).await? {
        Input::Chunks(chunks, memory) => (chunks, memory),
        Input::Stream(rows) => return job.leave_to_plain(rows),
    };
    // Without a limit of its own: the memory is reserved already, and a spill would make the order depend on timing.
    let context = Arc::new(TaskContext::default().with_session_config(job.context.session_config().clone()));
    let (own, chunks) = (job.clone(), Arc::new(chunks));
    Ok(chunks::finish(&job, SHARDS, memory, move |shard| {
        let (job, chunks, context) = (own.clone(), chunks.clone(), context.clone());
        async move {
            let rows: Vec<RecordBatch> = chunks.iter().filter_map(|chunk| chunk.share(shard)).collect();
            job.plain_on(stream::iter(rows).map(Ok).boxed())?.execute(0, context)?.try_collect().await
        }
    }))
}

/// Puts the rows in the order of their shards.
fn deal(job: &Job, rows: RecordBatch) -> Result<Chunk> {
    let keys =
        grouping(job).group_expr().expr().iter().map(|(key, _)| key.evaluate(&rows)?.into_array(rows.num_rows()));
    let mut hashes = vec![0; rows.num_rows()];
    create_hashes(&keys.collect::<Result<Vec<_>>>()?, &RandomState::with_seed(SEED), &mut hashes)?;
    let shard_of = |hash: u64| (hash >> 32) as usize % SHARDS;

    let mut cuts = vec![0; SHARDS + 1];
    hashes.iter().for_each(|hash| cuts[shard_of(*hash) + 1] += 1);
    (0..SHARDS).for_each(|shard| cuts[shard + 1] += cuts[shard]);
    let (mut next, mut order) = (cuts.clone(), vec![0; hashes.len()]);
    for (row, hash) in (0..).zip(hashes) {
        let place = &mut next[shard_of(hash)];
        order[*place] = row;
        *place += 1;
    }
    Ok(Chunk { rows: take_record_batch(&rows, &UInt32Array::from(order))?, cuts })
}
