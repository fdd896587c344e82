//! Hides that a running `min` or `max` only falls or rises. DataFusion would leave out a sort by it, and forgets that it
//! is NULL until its first value.

use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, SetMonotonicity, WindowFunctionDefinition};

use super::Marker;
use super::plans::{named_as, project};

pub(super) fn hide(step: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Window(window) = &step else { return Ok(Transformed::no(step)) };
    let first_result = window.input.schema().fields().len();
    let is_extreme = |index: usize| {
        let call = index.checked_sub(first_result).map(|call| window.window_expr[call].clone().unalias());
        let Some(Expr::WindowFunction(call)) = call else { return false };
        let WindowFunctionDefinition::AggregateUDF(function) = &call.fun else { return false };
        let result = window.schema.field(index);
        result.is_nullable() && function.inner().set_monotonicity(result.data_type()) != SetMonotonicity::NotMonotonic
    };
    let columns = window.schema.columns();
    if !(0..columns.len()).any(is_extreme) {
        return Ok(Transformed::no(step));
    }
    let outputs = columns.iter().enumerate().map(|(index, column)| {
        let value = Expr::Column(column.clone());
        named_as(if is_extreme(index) { Marker::Opaque.around(value) } else { value }, column)
    });
    let outputs = outputs.collect();
    project(step, outputs).map(Transformed::yes)
}
