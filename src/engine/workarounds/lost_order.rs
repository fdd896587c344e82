//! Puts back a sort that DataFusion has left out because its key was a constant, where a later rule has lost sight of
//! that and the last check would refuse the plan.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::sorts::sort::SortExec;

use crate::engine::plan::{Plan, with_children};

#[derive(Debug)]
pub(in crate::engine) struct RestoreOrder;

impl PhysicalOptimizerRule for RestoreOrder {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let restored = plan.transform_up(|step| {
            let ([input], [Some(needed)]) = (&step.children()[..], &step.required_input_ordering()[..]) else {
                return Ok(Transformed::no(step.clone()));
            };
            if input.equivalence_properties().ordering_satisfy_requirement(needed.first().clone())? {
                return Ok(Transformed::no(step.clone()));
            }
            let sort =
                SortExec::new(needed.first().clone().into(), Plan::clone(input)).with_preserve_partitioning(true);
            with_children(step.clone(), vec![Arc::new(sort)]).map(Transformed::yes)
        })?;
        Ok(restored.data)
    }

    fn name(&self) -> &str {
        "restore_order"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
