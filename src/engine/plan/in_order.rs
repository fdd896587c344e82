//! Runs a few partitions at a time, and gives their rows in the order of the partitions.
//!
//! With one thread, partitions 0 and 1 start. The rows of 0 are passed on as they come, while those of 1 wait in a
//! short queue. When 0 ends, 2 starts, and it is the turn of 1.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::take_record_batch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use futures::{StreamExt, stream};
use std::collections::VecDeque;
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::meter::Meter;
use super::{Plan, tasks_at_once};

/// How many batches a partition may have ready before its turn: those of a row group, and a few more.
const WAITING_BATCHES: usize = 20;

#[derive(Debug)]
pub(super) struct InOrderExec {
    input: Plan,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl InOrderExec {
    pub(super) fn new(input: Plan, properties: Arc<PlanProperties>) -> InOrderExec {
        InOrderExec { input, properties, metrics: ExecutionPlanMetricsSet::new() }
    }
}

struct Merge {
    input: Plan,
    context: Arc<TaskContext>,
    /// How many partitions have been started.
    started: usize,
    running: VecDeque<Partition>,
}

struct Partition {
    batches: Receiver<RecordBatch>,
    task: SpawnedTask<Result<()>>,
}

impl Merge {
    async fn next(mut self) -> Result<Option<(RecordBatch, Merge)>> {
        loop {
            self.start_more();
            let Some(Partition { batches, task }) = self.running.front_mut() else { return Ok(None) };
            if let Some(batch) = batches.recv().await {
                return Ok(Some((batch, self)));
            }
            task.await.map_err(|panic| DataFusionError::ExecutionJoin(Box::new(panic)))??;
            self.running.pop_front();
        }
    }

    fn start_more(&mut self) {
        let at_once = tasks_at_once();
        while self.running.len() < at_once && self.started < self.input.output_partitioning().partition_count() {
            let (sender, batches) = mpsc::channel(WAITING_BATCHES);
            let task = SpawnedTask::spawn(produce(self.input.clone(), self.started, self.context.clone(), sender));
            self.running.push_back(Partition { batches, task });
            self.started += 1;
        }
    }
}

async fn produce(input: Plan, partition: usize, context: Arc<TaskContext>, out: Sender<RecordBatch>) -> Result<()> {
    let batch_rows = context.session_config().batch_size();
    let mut batches = input.execute(partition, context)?;
    while let Some(batch) = batches.next().await.transpose()? {
        for piece in compact(batch, batch_rows) {
            if out.send(piece?).await.is_err() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// The batch in pieces that hold little more memory than they need: a sort or a join may keep them for long.
pub(crate) fn compact(batch: RecordBatch, rows: usize) -> impl Iterator<Item = Result<RecordBatch>> {
    (0..batch.num_rows()).step_by(rows).map(move |start| piece(&batch, start, rows.min(batch.num_rows() - start)))
}

fn piece(batch: &RecordBatch, start: usize, rows: usize) -> Result<RecordBatch> {
    if batch.num_columns() == 0 {
        return Ok(batch.slice(start, rows));
    }
    let batch = match rows == batch.num_rows() {
        true => batch.clone(),
        false => take_record_batch(batch, &UInt32Array::from_iter_values(start as u32..(start + rows) as u32))?,
    };
    shrink_to_fit(batch)
}

/// Lets go of text that the rows no longer point to.
pub(in crate::engine) fn shrink_to_fit(batch: RecordBatch) -> Result<RecordBatch> {
    let rows = batch.num_rows();
    let shrink = |column: &ArrayRef| match column.as_string_view_opt() {
        Some(text) if text.get_buffer_memory_size() > 2 * (text.total_buffer_bytes_used() + 16 * rows) => {
            Arc::new(text.gc())
        }
        _ => column.clone(),
    };
    // A count needs rows, but no columns.
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(batch.schema(), batch.columns().iter().map(shrink).collect(), &options)?)
}

impl DisplayAs for InOrderExec {
    fn fmt_as(&self, _: DisplayFormatType, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "InOrderExec: partitions={}", self.input.output_partitioning().partition_count())
    }
}

impl ExecutionPlan for InOrderExec {
    fn name(&self) -> &str {
        "InOrderExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        let plain = CoalescePartitionsExec::new(children.swap_remove(0));
        Ok(Arc::new(InOrderExec::new(plain.input().clone(), plain.properties().clone())))
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let merge = Merge { input: self.input.clone(), context, started: 0, running: VecDeque::new() };
        Ok(Meter::new(&self.metrics, 0).output(self.schema(), stream::try_unfold(merge, Merge::next)))
    }
}
