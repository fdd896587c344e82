//! Keeps a filter above an aggregate that gives a row even for no input.
//!
//! DataFusion moves a condition below the aggregate if it uses no column but the keys. One that uses no column at all,
//! such as what is left of `NULL IN (SELECT count(*) ...)`, then removes the input and not the total.

use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

#[derive(Debug, Default)]
pub(super) struct PushDownToTotals(PushDownFilter);

impl OptimizerRule for PushDownToTotals {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        self.0.apply_order()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        if has_total(&plan) { Ok(Transformed::no(plan)) } else { self.0.rewrite(plan, config) }
    }
}

fn has_total(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Filter(step) => has_total(&step.input),
        LogicalPlan::Aggregate(step) => matches!(step.group_expr[..], [] | [Expr::GroupingSet(_), ..]),
        _ => false,
    }
}
