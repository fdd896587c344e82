//! Lets any column of a `WITH RECURSIVE` be NULL. DataFusion fails the query if a column is never NULL, and the plan that
//! computes it does not know as much.

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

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
