//! Hides from a join what DataFusion knows of its inputs, where it would wrongly hold that true of the joined rows and
//! leave out a sort.
//!
//! - A column that is constant in one input is not so once an outer join has padded it with NULLs.
//! - Rows in the order of the right input are not also, among equals, in the order of the left.
//!
//! Upstream, for the second: <https://github.com/apache/datafusion/pull/25053>

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::functions::math::pi;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::projection::ProjectionExec;

use super::Marker;
use crate::engine::plan::{Plan, with_children};

/// It must run once the sides of joins are settled, and before sorts are.
#[derive(Debug)]
pub(in crate::engine) struct HideFromJoins;

impl PhysicalOptimizerRule for HideFromJoins {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let hidden = plan.transform_up(|step| {
            let (Some(join_type), [left, right]) = (join_type(&step), &step.children()[..]) else {
                return Ok(Transformed::no(step.clone()));
            };
            let pads = |side| join_type == side || join_type == JoinType::Full;
            let mut of_left = if pads(JoinType::Right) { known_columns(left) } else { HashSet::new() };
            let of_right = if pads(JoinType::Left) { known_columns(right) } else { HashSet::new() };
            if matches!(join_type, JoinType::Inner | JoinType::Right) && may_be_sorted(left)? && may_be_sorted(right)? {
                of_left.extend(0..left.schema().fields().len());
            }
            if of_left.is_empty() && of_right.is_empty() {
                return Ok(Transformed::no(step.clone()));
            }
            let inputs = vec![hide(left, &of_left, config)?, hide(right, &of_right, config)?];
            with_children(step.clone(), inputs).map(Transformed::yes)
        })?;
        Ok(hidden.data)
    }

    fn name(&self) -> &str {
        "hide_from_joins"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn join_type(step: &Plan) -> Option<JoinType> {
    let of_loop = || step.downcast_ref::<NestedLoopJoinExec>().map(|join| *join.join_type());
    step.downcast_ref::<HashJoinExec>().map(|join| *join.join_type()).or_else(of_loop)
}

/// Those that are known to be constant, or equal to something else.
fn known_columns(input: &Plan) -> HashSet<usize> {
    let known = input.equivalence_properties().eq_group().iter().flat_map(|class| class.iter());
    known.flat_map(collect_columns).map(|column| column.index()).collect()
}

/// A window has yet to get its sort.
fn may_be_sorted(input: &Plan) -> Result<bool> {
    input.exists(|step| {
        Ok(step.output_ordering().is_some() || step.required_input_ordering().iter().any(Option::is_some))
    })
}

fn hide(input: &Plan, columns: &HashSet<usize>, config: &ConfigOptions) -> Result<Plan> {
    if columns.is_empty() {
        return Ok(input.clone());
    }
    let (schema, config) = (input.schema(), Arc::new(config.clone()));
    let call = |function, arguments| -> Result<PhysicalExprRef> {
        Ok(Arc::new(ScalarFunctionExpr::try_new(function, arguments, &schema, config.clone())?))
    };
    let outputs = schema.fields().iter().enumerate().map(|(index, field)| {
        let mut value: PhysicalExprRef = Arc::new(Column::new(field.name(), index));
        if columns.contains(&index) {
            // A call counts as constant if its arguments do, which a call without arguments never does.
            value = call(Marker::Opaque.udf().into(), vec![value, call(pi(), Vec::new())?])?;
        }
        Ok((value, field.name().clone()))
    });
    Ok(Arc::new(ProjectionExec::try_new(outputs.collect::<Result<Vec<_>>>()?, input.clone())?))
}
