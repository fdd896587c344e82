//! Makes `IS NOT DISTINCT FROM` a join's key only once the other rules are done.
//!
//! A join has one setting for whether NULL matches NULL. DataFusion adds `=` keys to a join in which it does, and gives
//! the setting of the top join to all those that it reorders.
//!
//! Upstream, for the first: <https://github.com/apache/datafusion/pull/12458>

use datafusion::common::NullEquality;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Join, JoinType, LogicalPlan, Operator, binary_expr};
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

/// DataFusion's rule that finds the keys in a join's condition.
#[derive(Debug, PartialEq)]
pub(super) enum FindKeys {
    Early,
    Last,
}

impl OptimizerRule for FindKeys {
    fn name(&self) -> &str {
        match self {
            FindKeys::Early => "extract_equijoin_predicate",
            FindKeys::Last => "find_last_keys",
        }
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Join(join) = &plan else { return Ok(Transformed::no(plan)) };
        // The other kinds are never reordered, and take no condition from above.
        let may_change = matches!(join.join_type, JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full);
        let opened = if may_change || join.filter.is_some() { keys_to_condition(plan)? } else { Transformed::no(plan) };
        let keyed = opened.transform_data(|plan| ExtractEquijoinPredicate::new().rewrite(plan, config))?;
        if may_change && *self == FindKeys::Early { keyed.transform_data(keys_to_condition) } else { Ok(keyed) }
    }
}

/// Only those in which NULL matches NULL.
fn keys_to_condition(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match plan {
        LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNull => {
            let same = join.on.into_iter().map(|(left, right)| binary_expr(left, Operator::IsNotDistinctFrom, right));
            let filter = conjunction(same.chain(join.filter));
            let null_equality = NullEquality::NullEqualsNothing;
            Ok(Transformed::yes(LogicalPlan::Join(Join { on: Vec::new(), filter, null_equality, ..join })))
        }
        other => Ok(Transformed::no(other)),
    }
}
