//! Leaves filters where they are in a plan in which DataFusion would change their meaning by moving them.
//!
//! - It moves `r < 0.5` below `random() AS r` as `random() < 0.5`.
//! - It finds columns by their name alone, and so moves `a.line <> b.line` below a join as `line <> line`.

use std::collections::HashSet;

use datafusion::common::tree_node::TreeNode;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;

use crate::engine::plan::{Plan, Rule};

#[derive(Debug)]
pub(in crate::engine) struct WhereSafe(pub(in crate::engine) Rule);

impl PhysicalOptimizerRule for WhereSafe {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        if plan.exists(|step| Ok(has_column_by_chance(step) || filters_namesakes(step)?))? {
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

fn has_column_by_chance(step: &Plan) -> bool {
    step.downcast_ref::<ProjectionExec>().is_some_and(|step| step.expr().iter().any(|column| is_volatile(&column.expr)))
}

/// Whether the step filters rows that had two columns of one name on their way. A sort with a limit is a filter too.
fn filters_namesakes(step: &Plan) -> Result<bool> {
    let has_namesakes = |step: &Plan| {
        let (schema, mut names) = (step.schema(), HashSet::new());
        Ok(!schema.fields().iter().all(|field| names.insert(field.name())))
    };
    Ok((step.is::<FilterExec>() || step.fetch().is_some()) && step.exists(has_namesakes)?)
}
