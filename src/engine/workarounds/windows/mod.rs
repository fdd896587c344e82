//! Window functions within the memory limit. For a frame that reaches the end of its partition, DataFusion holds all
//! rows of all partitions, and counts none of them. For other frames it keeps every buffer of text that it has seen.
//!
//! The rows come sorted by partition. They are held until their partition ends, and go to disk if they do not fit.
//! Partitions that have ended are computed on all cores. One whose arguments do not fit either is left to `slide`,
//! unless its frames reach its end.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/22946>

mod framed;
mod slide;

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, RecordBatch};
use arrow::compute::{concat, concat_batches, partition};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::window::StandardWindowExpr;
use datafusion::physical_plan::metrics::SpillMetrics;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{InputOrderMode, SpillManager, WindowExpr};
use futures::{StreamExt, TryStreamExt, stream};

use crate::engine::plan::{Batches, Job, Method, Plan, StandInExec, shrink_to_fit, tasks_at_once};
pub(super) use framed::{register, simplify_call};
use slide::Slide;

/// Functions that only count rows need none of them held, so they slide from this size of a partition.
const MOST_BYTES_TO_COUNT: usize = 64 << 20;

type Functions = Arc<[Arc<dyn WindowExpr>]>;

static METHOD: Method = Method { label: "Spilling", run };

pub(in crate::engine) fn replacing(step: &Plan) -> Option<StandInExec> {
    functions_of(step)?;
    // Rows that are not sorted by partition can only be streamed.
    let streaming = step.downcast_ref::<BoundedWindowAggExec>();
    let is_sorted = streaming.is_none_or(|window| window.input_order_mode == InputOrderMode::Sorted);
    is_sorted.then(|| StandInExec::new(step.clone(), &METHOD))
}

fn functions_of(step: &Plan) -> Option<&[Arc<dyn WindowExpr>]> {
    let streaming = || step.downcast_ref::<BoundedWindowAggExec>().map(BoundedWindowAggExec::window_expr);
    step.downcast_ref::<WindowAggExec>().map(WindowAggExec::window_expr).or_else(streaming)
}

fn run(job: Job, input: SendableRecordBatchStream) -> Result<Batches> {
    let mut read_columns = HashSet::new();
    job.plain.apply_expressions(&mut |expr| {
        read_columns.extend(collect_columns(expr).iter().map(|column| column.index()));
        Ok(TreeNodeRecursion::Continue)
    })?;
    let pool = job.context.memory_pool();
    let window = Window {
        disk: SpillManager::new(job.context.runtime_env(), SpillMetrics::new(&job.metrics, 0), input.schema()),
        input: VecDeque::from([input.boxed()]),
        functions: functions_of(&job.plain).unwrap_or_default().into(),
        read_columns,
        arguments: Vec::new(),
        arguments_memory: MemoryConsumer::new("window arguments").register(pool),
        spilled: Vec::new(),
        rows: Vec::new(),
        rows_memory: MemoryConsumer::new("window rows").with_can_spill(true).register(pool),
        slide: None,
        started: VecDeque::new(),
        job,
    };
    Ok(stream::try_unfold(window, Window::next).try_flatten().boxed())
}

struct Window {
    job: Job,
    /// Rows that were put back, and then the rest.
    input: VecDeque<Batches>,
    functions: Functions,
    /// The places of the columns that the functions read.
    read_columns: HashSet<usize>,
    /// The rows that are held, with only those columns. The first starts a partition.
    arguments: Vec<RecordBatch>,
    arguments_memory: MemoryReservation,
    /// The whole rows: the earlier ones on disk, the later ones in memory.
    spilled: Vec<Batches>,
    rows: Vec<RecordBatch>,
    rows_memory: MemoryReservation,
    disk: SpillManager,
    /// Present while a partition is too large to hold.
    slide: Option<Slide>,
    /// The output that is being computed, each piece with the bytes that it takes.
    started: VecDeque<(Batches, usize)>,
}

impl Window {
    async fn next(mut self) -> Result<Option<(Batches, Window)>> {
        while self.may_start_more()
            && let Some(input) = self.input.front_mut()
        {
            match input.try_next().await? {
                Some(batch) if batch.num_rows() == 0 => {}
                Some(batch) if self.slide.is_some() => self.slide_over(batch)?,
                Some(batch) => self.take(batch)?,
                None => {
                    self.input.pop_front();
                    if self.input.is_empty() {
                        self.end_slide()?;
                        self.compute();
                    }
                }
            }
        }
        Ok(self.started.pop_front().map(|(output, _)| (output, self)))
    }

    fn may_start_more(&self) -> bool {
        let bytes: usize = self.started.iter().map(|(_, bytes)| bytes).sum();
        self.started.len() < tasks_at_once() && bytes <= self.job.memory_limit() / 16
    }

    /// A partition that ends with a batch is noticed only when the next one ends.
    fn take(&mut self, batch: RecordBatch) -> Result<()> {
        let start = partitions(&self.functions, &batch)?.last().map_or(0, |rows| rows.start);
        if start > 0 {
            self.put_back(batch.slice(start, batch.num_rows() - start));
        }
        self.hold(if start > 0 { batch.slice(0, start) } else { batch })?;
        if start > 0 {
            self.compute();
        }
        Ok(())
    }

    fn put_back(&mut self, batch: RecordBatch) {
        self.input.push_front(stream::iter([Ok(batch)]).boxed());
    }

    fn hold(&mut self, batch: RecordBatch) -> Result<()> {
        let batch = shrink_to_fit(batch)?;
        let unread: ArrayRef = Arc::new(NullArray::new(batch.num_rows()));
        let columns = batch.columns().iter().enumerate();
        let columns = columns.map(|(at, column)| if self.read_columns.contains(&at) { column } else { &unread });
        // The last column gives a number of rows even to a batch that has no others.
        let columns = columns.chain([&unread]).map(|column| ("", column.clone(), true));
        let arguments = RecordBatch::try_from_iter_with_nullable(columns)?;

        // With room for the copy that `compute` makes, which shares the text, and for the results.
        let cells = (self.read_columns.len() + self.functions.len()) * batch.num_rows();
        let bytes = arguments.get_array_memory_size() + cells * size_of::<u128>();
        let rows_fit = self.rows_memory.try_grow(batch.get_array_memory_size()).is_ok();
        self.rows.push(batch);
        self.arguments.push(arguments);
        let arguments_fit = self.arguments_memory.try_grow(bytes).is_ok();
        if self.job.plain.is::<BoundedWindowAggExec>() && (!arguments_fit || self.holds_too_much()) {
            self.start_slide();
            return Ok(());
        }
        if !rows_fit || !arguments_fit {
            self.spill()?;
        }
        if arguments_fit { Ok(()) } else { self.arguments_memory.try_grow(bytes) }
    }

    fn holds_too_much(&self) -> bool {
        let only_counts = |function: &Arc<dyn WindowExpr>| {
            function.as_any().is::<StandardWindowExpr>() && function.expressions().is_empty()
        };
        let bytes = self.arguments_memory.size();
        // The sort below and the steps above need memory too.
        bytes > self.job.memory_limit() / 4
            || bytes + self.rows_memory.size() > MOST_BYTES_TO_COUNT && self.functions.iter().all(only_counts)
    }

    fn spill(&mut self) -> Result<()> {
        if let Some(file) = self.disk.spill_record_batch_and_finish(&std::mem::take(&mut self.rows), "a window")? {
            let disk = self.disk.clone();
            let reading = stream::once(async move { disk.read_spill_as_stream_unbuffered(file, None) });
            self.spilled.push(reading.try_flatten().boxed());
        }
        self.rows_memory.free();
        Ok(())
    }

    fn take_rows(&mut self) -> Batches {
        let in_memory = stream::iter(std::mem::take(&mut self.rows)).map(Ok);
        stream::iter(std::mem::take(&mut self.spilled)).flatten().chain(in_memory).boxed()
    }

    /// Starts on the rows that are held, which are all of whole partitions.
    fn compute(&mut self) {
        if self.arguments.is_empty() {
            return;
        }
        let (functions, arguments) = (self.functions.clone(), std::mem::take(&mut self.arguments));
        let results = self.job.meter.spawn(async move { evaluate(&functions, arguments) });
        let bytes = self.arguments_memory.size() + self.rows_memory.size();
        let memory = [self.arguments_memory.take(), self.rows_memory.take()];
        let (rows, schema) = (self.take_rows(), self.job.plain.schema());
        let output = async move {
            let (results, mut start) = (results.await?, 0);
            Result::<_>::Ok(rows.map(move |batch| {
                let (batch, _held_until_the_end) = (batch?, &memory);
                let results = results.iter().map(|result| result.slice(start, batch.num_rows()));
                let columns = batch.columns().iter().cloned().chain(results).collect();
                start += batch.num_rows();
                Ok(RecordBatch::try_new(schema.clone(), columns)?)
            }))
        };
        self.started.push_back((stream::once(output).try_flatten().boxed(), bytes));
    }

    /// Reads the rows that are held once more, and this time slides over their first partition.
    fn start_slide(&mut self) {
        let rows = self.take_rows();
        self.input.push_front(rows);
        self.arguments.clear();
        self.arguments_memory.free();
        self.rows_memory.free();
        self.slide = Some(Slide::new(&self.job, self.functions.clone(), self.arguments_memory.new_empty()));
    }

    fn slide_over(&mut self, batch: RecordBatch) -> Result<()> {
        let Some(slide) = &mut self.slide else { return Ok(()) };
        let own_rows = slide.rows_of_partition(&batch)?;
        let output = slide.push(&batch.slice(0, own_rows), false)?;
        self.give(output);
        if own_rows < batch.num_rows() {
            self.put_back(batch.slice(own_rows, batch.num_rows() - own_rows));
            self.end_slide()?;
        }
        Ok(())
    }

    fn end_slide(&mut self) -> Result<()> {
        if let Some(mut slide) = self.slide.take() {
            self.give(slide.push(&RecordBatch::new_empty(self.job.input_schema()), true)?);
        }
        Ok(())
    }

    fn give(&mut self, output: RecordBatch) {
        if output.num_rows() > 0 {
            let bytes = output.get_array_memory_size();
            self.started.push_back((stream::iter([Ok(output)]).boxed(), bytes));
        }
    }
}

fn partition_keys(functions: &Functions, rows: &RecordBatch) -> Result<Vec<ArrayRef>> {
    functions[0].partition_by().iter().map(|key| key.evaluate(rows)?.into_array(rows.num_rows())).collect()
}

/// The rows of each partition.
fn partitions(functions: &Functions, rows: &RecordBatch) -> Result<Vec<Range<usize>>> {
    let keys = partition_keys(functions, rows)?;
    // They are sorted, so nothing else lies between two equal keys.
    let is_one = keys.iter().all(|key| *key.slice(0, 1) == *key.slice(key.len() - 1, 1));
    Ok(if is_one { std::iter::once(0..rows.num_rows()).collect() } else { partition(&keys)?.ranges() })
}

/// Each function's results for the rows, which are of whole partitions.
fn evaluate(functions: &Functions, batches: Vec<RecordBatch>) -> Result<Vec<ArrayRef>> {
    let rows = concat_batches(batches[0].schema_ref(), &batches)?;
    drop(batches);
    let partitions = partitions(functions, &rows)?;
    let results = |function: &Arc<dyn WindowExpr>| {
        let parts = partitions.iter().map(|range| function.evaluate(&rows.slice(range.start, range.len())));
        Ok(concat(&parts.collect::<Result<Vec<_>>>()?.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    };
    functions.iter().map(results).collect()
}
