//! Gives a semi or anti join each key of its right side once.
//!
//! DataFusion visits every pair of rows with equal keys even where one match is enough, so
//! `run IN (SELECT run FROM events)` would take time by the square of a run's size.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/22930>

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{JoinType, LogicalPlan, ident};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::plans::aggregate;

#[derive(Debug)]
pub(super) struct DistinctKeys;

impl OptimizerRule for DistinctKeys {
    fn name(&self) -> &str {
        "distinct_keys"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Join(mut join) = plan else { return Ok(Transformed::no(plan)) };
        let is_wanted = matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
            && !join.on.is_empty()
            && join.filter.is_none()
            && !is_grouped_by_keys(&join.right, join.on.len());
        if !is_wanted {
            return Ok(Transformed::no(LogicalPlan::Join(join)));
        }
        let mut groups = Vec::new();
        for (_, key) in &mut join.on {
            let name = config.alias_generator().next("__key");
            groups.push(std::mem::replace(key, ident(&name)).alias(name));
        }
        join.right = Arc::new(aggregate(Arc::unwrap_or_clone(join.right), groups, Vec::new())?);
        Ok(Transformed::yes(LogicalPlan::Join(join)))
    }
}

fn is_grouped_by_keys(plan: &LogicalPlan, keys: usize) -> bool {
    match plan {
        LogicalPlan::Aggregate(step) => step.group_expr.len() <= keys,
        LogicalPlan::Projection(step) => is_grouped_by_keys(&step.input, keys),
        _ => false,
    }
}
