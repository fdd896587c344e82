//! What `WITH RECURSIVE` needs.
//!
//! A scan under `ORDER BY ... LIMIT` would go by the cutoff that the top rows had in the round before. And a column
//! that is never NULL fails the query if the plan that computes it does not know as much.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/17060>

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use crate::engine::plan::Plan;
use crate::engine::scan::ScanExec;

pub(in crate::engine) fn without_thresholds(recursion: Plan) -> Result<Transformed<Plan>> {
    recursion.transform_up(|step| match step.downcast_ref::<ScanExec>() {
        Some(scan) => Ok(Transformed::yes(Arc::new(scan.without_threshold()) as Plan)),
        None => Ok(Transformed::no(step)),
    })
}

#[derive(Debug)]
pub(super) struct AllowNulls;

impl OptimizerRule for AllowNulls {
    fn name(&self) -> &str {
        "allow_nulls_in_recursion"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::RecursiveQuery(mut step) = plan else { return Ok(Transformed::no(plan)) };
        let fields = step.schema.iter();
        let fields =
            fields.map(|(table, field)| (table.cloned(), Arc::new(field.as_ref().clone().with_nullable(true))));
        step.schema = Arc::new(DFSchema::new_with_metadata(fields.collect(), step.schema.metadata().clone())?);
        Ok(Transformed::yes(LogicalPlan::RecursiveQuery(step)))
    }
}
