//! Window functions within the memory limit. For a frame that reaches the end of its partition, DataFusion holds all
//! rows of all partitions, and counts none of them.
//!
//! The rows come sorted by partition. They are held only until their partition ends, and go to disk if they do not
//! fit. What must fit is the columns that the functions read, for one partition.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, RecordBatch};
use arrow::compute::{concat, concat_batches, partition};
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::logical_expr::{Expr, when};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::window::StandardWindowExpr;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, InputOrderMode, PlanProperties, SpillManager, WindowExpr,
};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use crate::engine::plan::{Plan, shrink_to_fit, with_children};

type Batches = BoxStream<'static, Result<RecordBatch>>;

#[derive(Debug)]
pub(in crate::engine) struct WindowExec {
    /// The step that this one stands for. It is never run, but has the input and the properties.
    plain: Plan,
    functions: Vec<Arc<dyn WindowExpr>>,
}

impl WindowExec {
    pub(in crate::engine) fn replacing(step: &Plan) -> Option<WindowExec> {
        let functions = functions_of(step)?;
        let is_fine = step.downcast_ref().is_some_and(stays_small);
        (!is_fine && !has_filter(step)).then(|| WindowExec { plain: step.clone(), functions: functions.to_vec() })
    }
}

fn functions_of(step: &Plan) -> Option<&[Arc<dyn WindowExpr>]> {
    let streaming = || step.downcast_ref::<BoundedWindowAggExec>().map(BoundedWindowAggExec::window_expr);
    step.downcast_ref::<WindowAggExec>().map(WindowAggExec::window_expr).or_else(streaming)
}

/// A streaming window keeps every buffer of text that it has seen, as long as it holds on to a single row.
fn stays_small(step: &BoundedWindowAggExec) -> bool {
    let has_text = step.input().schema().fields().iter().any(|field| *field.data_type() == DataType::Utf8View);
    let only_counts = |function: &Arc<dyn WindowExpr>| {
        function.as_any().is::<StandardWindowExpr>() && function.expressions().is_empty()
    };
    // Rows that are not sorted by partition can only be streamed.
    !has_text || step.window_expr().iter().all(only_counts) || step.input_order_mode != InputOrderMode::Sorted
}

/// Whether it is a window with a `FILTER`. DataFusion does not tell which columns that reads, and leaves it out of a
/// plan that is sent to a cluster.
pub(crate) fn has_filter(step: &Plan) -> bool {
    functions_of(step).unwrap_or_default().iter().any(|function| format!("{function:?}").contains("filter: Some("))
}

/// The call in a form that the steps below can run.
pub(super) fn simplify_call(expr: &Expr) -> Option<Expr> {
    /// The aggregates for which a row whose first argument is NULL counts.
    const KEEP_NULLS: [&str; 4] = ["array_agg", "first_value", "last_value", "nth_value"];
    let Expr::WindowFunction(call) = expr else { return None };
    let mut call = call.clone();
    // These mean the same, and can follow a sliding frame.
    match call.fun.name() {
        "bool_and" => call.fun = min_udaf().into(),
        "bool_or" => call.fun = max_udaf().into(),
        _ => {}
    }
    if !KEEP_NULLS.contains(&call.fun.name())
        && let Some(value) = call.params.args.first_mut()
        && let Some(condition) = call.params.filter.take()
    {
        *value = when(*condition, value.clone()).end().ok()?;
    }
    Some(Expr::WindowFunction(call)).filter(|new| new != expr)
}

/// The rows of partitions that are not yet computed.
struct Pending {
    input: Option<SendableRecordBatchStream>,
    functions: Vec<Arc<dyn WindowExpr>>,
    schema: SchemaRef,
    /// The places of the columns that the functions read.
    read_columns: HashSet<usize>,
    /// The rows, with only those columns.
    arguments: Vec<RecordBatch>,
    arguments_memory: MemoryReservation,
    /// The whole rows: the earlier ones on disk, the later ones in memory.
    spilled: Vec<Batches>,
    rows: Vec<RecordBatch>,
    rows_memory: MemoryReservation,
    disk: SpillManager,
}

impl Pending {
    /// The output of the next partitions that have ended.
    async fn next(mut self) -> Result<Option<(Batches, Pending)>> {
        while let Some(input) = &mut self.input {
            let Some(batch) = input.try_next().await? else {
                self.input = None;
                return Ok(Some((self.compute()?, self)));
            };
            if batch.num_rows() == 0 {
                continue;
            }
            let Some(start) = self.start_of_last_partition(&batch)? else {
                self.hold(batch)?;
                continue;
            };
            self.hold(batch.slice(0, start))?;
            let output = self.compute()?;
            self.hold(batch.slice(start, batch.num_rows() - start))?;
            return Ok(Some((output, self)));
        }
        Ok(None)
    }

    /// The rows of each partition.
    fn partitions(&self, arguments: &RecordBatch) -> Result<Vec<std::ops::Range<usize>>> {
        let rows = arguments.num_rows();
        let keys = self.functions[0].partition_by().iter().map(|key| key.evaluate(arguments)?.into_array(rows));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        Ok(if keys.is_empty() { std::iter::once(0..rows).collect() } else { partition(&keys)?.ranges() })
    }

    /// `None` unless one partition ends and another starts within the batch. One that ends with a batch is only late.
    fn start_of_last_partition(&self, batch: &RecordBatch) -> Result<Option<usize>> {
        Ok(self.partitions(batch)?.last().map(|rows| rows.start).filter(|start| *start > 0))
    }

    fn hold(&mut self, batch: RecordBatch) -> Result<()> {
        let batch = shrink_to_fit(batch)?;
        let unread: ArrayRef = Arc::new(NullArray::new(batch.num_rows()));
        let columns = batch
            .columns()
            .iter()
            .enumerate()
            .map(|(at, column)| if self.read_columns.contains(&at) { column } else { &unread });
        // The last column gives a number of rows even to a batch that has no others.
        let columns = columns.chain([&unread]).map(|column| ("", column.clone(), true));
        let arguments = RecordBatch::try_from_iter_with_nullable(columns)?;

        // With room for the copy that `compute` makes, which shares the text, and for the results.
        let cells = (self.read_columns.len() + self.functions.len()) * batch.num_rows();
        let bytes = arguments.get_array_memory_size() + cells * size_of::<u128>();
        if self.arguments_memory.try_grow(bytes).is_err() {
            self.spill()?;
            self.arguments_memory.try_grow(bytes)?;
        }
        self.arguments.push(arguments);
        let fits = self.rows_memory.try_grow(batch.get_array_memory_size()).is_ok();
        self.rows.push(batch);
        if fits { Ok(()) } else { self.spill() }
    }

    fn spill(&mut self) -> Result<()> {
        if let Some(file) = self.disk.spill_record_batch_and_finish(&std::mem::take(&mut self.rows), "a window")? {
            let disk = self.disk.clone();
            self.spilled.push(
                stream::once(async move { disk.read_spill_as_stream_unbuffered(file, None) }).try_flatten().boxed(),
            );
        }
        self.rows_memory.free();
        Ok(())
    }

    /// The pending rows with their results. They are all of whole partitions.
    fn compute(&mut self) -> Result<Batches> {
        let Some(first) = self.arguments.first() else { return Ok(stream::empty().boxed()) };
        let arguments = concat_batches(&first.schema(), &std::mem::take(&mut self.arguments))?;
        let partitions = self.partitions(&arguments)?;
        let evaluate = |function: &Arc<dyn WindowExpr>| {
            let parts = partitions.iter().map(|rows| function.evaluate(&arguments.slice(rows.start, rows.len())));
            Ok(concat(&parts.collect::<Result<Vec<_>>>()?.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
        };
        let results = self.functions.iter().map(evaluate).collect::<Result<Vec<ArrayRef>>>()?;

        let memory = [self.arguments_memory.take(), self.rows_memory.take()];
        let in_memory = stream::iter(std::mem::take(&mut self.rows)).map(Ok);
        let rows = stream::iter(std::mem::take(&mut self.spilled)).flatten().chain(in_memory);
        let (schema, mut start) = (self.schema.clone(), 0);
        let output = rows.map(move |batch| {
            let (batch, _held_until_the_end) = (batch?, &memory);
            let results = results.iter().map(|result| result.slice(start, batch.num_rows()));
            let columns = batch.columns().iter().cloned().chain(results).collect();
            start += batch.num_rows();
            Ok(RecordBatch::try_new(schema.clone(), columns)?)
        });
        Ok(output.boxed())
    }
}

impl DisplayAs for WindowExec {
    fn fmt_as(&self, _: DisplayFormatType, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<&str> = self.functions.iter().map(|function| function.name()).collect();
        write!(formatter, "WindowExec: {}", names.join(", "))
    }
}

impl ExecutionPlan for WindowExec {
    fn name(&self) -> &str {
        "WindowExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.plain.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.plain.children()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(WindowExec {
            plain: with_children(self.plain.clone(), children)?,
            functions: self.functions.clone(),
        }))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.plain.apply_expressions(visit)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut read_columns = HashSet::new();
        self.apply_expressions(&mut |expr| {
            read_columns.extend(collect_columns(expr).iter().map(|column| column.index()));
            Ok(TreeNodeRecursion::Continue)
        })?;
        let input = self.children()[0].execute(partition, context.clone())?;
        let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), partition);
        let pending = Pending {
            disk: SpillManager::new(context.runtime_env(), metrics, input.schema()),
            input: Some(input),
            functions: self.functions.clone(),
            schema: self.schema(),
            read_columns,
            arguments: Vec::new(),
            arguments_memory: MemoryConsumer::new("window arguments").register(context.memory_pool()),
            spilled: Vec::new(),
            rows: Vec::new(),
            rows_memory: MemoryConsumer::new("window rows").with_can_spill(true).register(context.memory_pool()),
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            stream::try_unfold(pending, Pending::next).try_flatten(),
        )))
    }
}
