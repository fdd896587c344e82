//! `ORDER BY ... LIMIT`, in which the earlier of two equal rows wins.
//!
//! DataFusion's choice between equal rows depends on how many others the scan has ruled out by then, and so on timing.
//!
//! Rows are held until there are twice as many as are wanted, and then cut to the best. The last of those sets a
//! cutoff, which later rows must pass. For `ORDER BY line LIMIT 2`:
//!
//! ```text
//! batch     held after it   cutoff
//! 7 3 9     7 3 9           none
//! 5 8       3 5             line < 5    five rows were held, so they were cut to two
//! 6 5 4     3 5 4           line < 5    the second 5 came later than the first, and loses
//! the end   3 4
//! ```
//!
//! The scan is told the cutoff too, and does not decode the other columns of a row that fails it.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow::compute::{SortColumn, concat_batches, filter_record_batch, lexsort_to_indices, take_record_batch};
use datafusion::common::ScalarValue;
use datafusion::common::cast::as_boolean_array;
use datafusion::common::tree_node::{TreeNodeIterator, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryConsumer;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{
    BinaryExpr, Column, DynamicFilterPhysicalExpr, is_not_null, is_null, lit,
};
use datafusion::physical_expr::{LexOrdering, PhysicalExprRef};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use futures::{TryStreamExt, stream};

use super::Plan;
use super::in_order::{compact, shrink_to_fit};
use super::meter::Meter;

#[derive(Clone, Debug)]
pub(super) struct TopRowsExec {
    input: Plan,
    order: LexOrdering,
    count: usize,
    /// Tells the scan which rows are no longer worth reading.
    threshold: Option<PhysicalExprRef>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl TopRowsExec {
    pub(super) fn replacing(step: &Plan) -> Option<TopRowsExec> {
        let sort = step.downcast_ref::<SortExec>()?;
        let threshold = sort.dynamic_expressions_produced().pop().filter(|_| !is_volatile(&sort.expr().first().expr));
        (sort.input().output_partitioning().partition_count() == 1).then_some(TopRowsExec {
            input: sort.input().clone(),
            order: sort.expr().clone(),
            count: sort.fetch().filter(|count| *count > 0)?,
            threshold,
            properties: step.properties().clone(),
            metrics: ExecutionPlanMetricsSet::new(),
        })
    }

    async fn top_rows(self, context: Arc<TaskContext>, meter: Meter) -> Result<RecordBatch> {
        let memory = MemoryConsumer::new("top rows").register(context.memory_pool());
        let mut batches = meter.input(self.input.execute(0, context)?);
        let mut held = Vec::new();
        let mut rows = 0;
        let mut cutoff: Option<PhysicalExprRef> = None;
        while let Some(batch) = batches.try_next().await? {
            let mut batch = self.with_keys_first(&batch)?;
            if let Some(cutoff) = &cutoff {
                batch = filter_record_batch(
                    &batch,
                    as_boolean_array(&cutoff.evaluate(&batch)?.into_array(batch.num_rows())?)?,
                )?;
            }
            if batch.num_rows() == 0 {
                continue;
            }
            rows += batch.num_rows();
            held.push(shrink_to_fit(batch)?);
            if rows / 2 >= self.count {
                let best = self.best(&held)?;
                let last = ScalarValue::try_from_array(best.column(0), self.count - 1)?;
                cutoff = Some(self.can_beat(Arc::new(Column::new("key", 0)), &last)?);
                if let Some(threshold) =
                    self.threshold.as_ref().and_then(|it| it.downcast_ref::<DynamicFilterPhysicalExpr>())
                {
                    threshold.update(self.can_beat(self.order.first().expr.clone(), &last)?)?;
                }
                (held, rows) = (vec![best], self.count);
                memory.free();
            }
            memory.try_grow(held.last().map_or(0, RecordBatch::get_array_memory_size))?;
        }
        if held.is_empty() {
            return Ok(RecordBatch::new_empty(self.schema()));
        }
        let best = self.best(&held)?;
        // A count needs rows, but no columns.
        let rows = RecordBatchOptions::new().with_row_count(Some(best.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.schema(), best.columns()[self.order.len()..].to_vec(), &rows)?)
    }

    /// The keys are kept beside the rows, since one such as `random()` must be computed only once.
    fn with_keys_first(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let keys = self.order.iter().map(|key| key.expr.evaluate(batch)?.into_array(batch.num_rows()));
        let keys = keys.collect::<Result<Vec<ArrayRef>>>()?;
        let columns = keys.iter().chain(batch.columns()).map(|column| ("key", column.clone(), true));
        Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
    }

    fn best(&self, held: &[RecordBatch]) -> Result<RecordBatch> {
        let all = concat_batches(&held[0].schema(), held)?;
        let keys = self.order.iter().zip(all.columns());
        let keys = keys.map(|(key, values)| SortColumn { values: values.clone(), options: Some(key.options) });
        let arrival = Arc::new(UInt64Array::from_iter_values(0..all.num_rows() as u64));
        let keys: Vec<_> = keys.chain([SortColumn { values: arrival, options: None }]).collect();
        shrink_to_fit(take_record_batch(&all, &lexsort_to_indices(&keys, Some(self.count))?)?)
    }

    /// What the first `key` of a later row must pass, if it is to displace a row whose first key is `last`.
    fn can_beat(&self, key: PhysicalExprRef, last: &ScalarValue) -> Result<PhysicalExprRef> {
        let options = self.order.first().options;
        let tie_may_win = self.order.len() > 1;
        if last.data_type().is_nested() {
            return Ok(lit(true));
        }
        if last.is_null() {
            return match (options.nulls_first, tie_may_win) {
                (true, true) => is_null(key),
                (false, false) => is_not_null(key),
                (_, passes) => Ok(lit(passes)),
            };
        }
        let comparison = match (options.descending, tie_may_win) {
            (false, false) => Operator::Lt,
            (false, true) => Operator::LtEq,
            (true, false) => Operator::Gt,
            (true, true) => Operator::GtEq,
        };
        let better = Arc::new(BinaryExpr::new(key.clone(), comparison, lit(last.clone())));
        Ok(if options.nulls_first { Arc::new(BinaryExpr::new(is_null(key)?, Operator::Or, better)) } else { better })
    }
}

impl DisplayAs for TopRowsExec {
    fn fmt_as(&self, _: DisplayFormatType, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "TopRowsExec: rows={}, order=[{}]", self.count, self.order)
    }
}

impl ExecutionPlan for TopRowsExec {
    fn name(&self) -> &str {
        "TopRowsExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(TopRowsExec { input: children.swap_remove(0), ..TopRowsExec::clone(&self) }))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.order.iter().map(|key| &key.expr).apply_until_stop(visit)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let rows = context.session_config().batch_size();
        let meter = Meter::new(&self.metrics, 0);
        let top = stream::once(self.clone().top_rows(context, meter.clone()));
        let pieces = top.map_ok(move |top| stream::iter(compact(top, rows)));
        Ok(meter.output(self.schema(), pieces.try_flatten()))
    }
}
