//! Leaves filters where they are in a plan that has a column made by chance. DataFusion would move `r < 0.5` below
//! `random() AS r` as `random() < 0.5`.

use datafusion::common::tree_node::TreeNode;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::projection::ProjectionExec;

use crate::engine::plan::{Plan, Rule};

#[derive(Debug)]
pub(in crate::engine) struct UnlessVolatile(pub(in crate::engine) Rule);

impl PhysicalOptimizerRule for UnlessVolatile {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let is_by_chance = |step: &ProjectionExec| step.expr().iter().any(|column| is_volatile(&column.expr));
        if plan.exists(|step| Ok(step.downcast_ref().is_some_and(is_by_chance)))? {
            return Ok(plan);
        }
        self.0.optimize(plan, config)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn schema_check(&self) -> bool {
        self.0.schema_check()
    }
}
