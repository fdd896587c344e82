//! Joins on time: a point in a span, or two spans that overlap, with or without equal keys.
//!
//! DataFusion tests every pair of rows whose keys are equal. This step indexes the spans of the left side,
//! so that its work goes with the pairs that match, however long or far off the spans are.

mod condition;
mod index;
mod probe;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{TryStreamExt, stream};
use tokio::sync::OnceCell;

use super::meter::Meter;
use super::{Plan, with_children};
use condition::Join;
use probe::{BuildSide, Probe};

#[derive(Debug)]
pub(super) struct TimeJoinExec {
    /// The join that this one stands for. It is never run, but has the inputs and the properties.
    plain: Plan,
    join: Arc<Join>,
    built: Arc<OnceCell<Result<Arc<BuildSide>, Arc<DataFusionError>>>>,
    metrics: ExecutionPlanMetricsSet,
}

impl TimeJoinExec {
    /// `None` unless `step` is a join on time.
    pub(super) fn replacing(step: &Plan) -> Result<Option<TimeJoinExec>> {
        Ok(Join::of(step)?.map(|join| TimeJoinExec {
            plain: step.clone(),
            join: Arc::new(join),
            built: Arc::default(),
            metrics: ExecutionPlanMetricsSet::new(),
        }))
    }
}

impl DisplayAs for TimeJoinExec {
    fn fmt_as(&self, _: DisplayFormatType, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "TimeJoinExec: {}", self.join)
    }
}

impl ExecutionPlan for TimeJoinExec {
    fn name(&self) -> &str {
        "TimeJoinExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.plain.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.plain.children()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let plain = with_children(self.plain.clone(), children)?;
        Ok(TimeJoinExec::replacing(&plain)?.map_or(plain, |join| Arc::new(join)))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.plain.apply_expressions(visit)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let [left, right] = [0, 1].map(|side| self.children()[side].clone());
        let (join, built, schema) = (self.join.clone(), self.built.clone(), self.schema());
        let meter = Meter::new(&self.metrics, partition);
        let inputs = meter.clone();
        let start = async move {
            let build = async || {
                let rows = inputs.input(left.execute(0, context.clone())?);
                Ok(Arc::new(BuildSide::collect(&join, rows, &context).await?))
            };
            let built = built.get_or_init(build).await.clone().map_err(DataFusionError::Shared)?;
            let batch_rows = context.session_config().batch_size();
            let probe = Probe::new(join, built, inputs.input(right.execute(partition, context)?), schema, batch_rows);
            Result::<_>::Ok(stream::try_unfold(probe, Probe::next))
        };
        Ok(meter.output(self.schema(), stream::once(start).try_flatten()))
    }
}
