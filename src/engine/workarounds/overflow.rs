//! Makes whole numbers fail when they overflow. DataFusion lets them wrap around, so that the sum of a few thousand
//! times in microseconds may be negative.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/17539>

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, Window, cast};

use super::chains;
use super::plans::{Names, aggregate, columns, named_as, project};

pub(super) fn check_operator(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply), right }) =
        expr
    else {
        return None;
    };
    let data_type = right.get_type(schema).ok().filter(DataType::is_integer)?;
    if left.get_type(schema).ok()? == data_type { chains::extend(left, *op, right) } else { None }
}

/// Sums in 38 digits, and casts the result back.
pub(super) fn widen_sums(step: LogicalPlan, names: &Names) -> Result<Transformed<LogicalPlan>> {
    let (calls, input) = match &step {
        LogicalPlan::Aggregate(step) => (&step.aggr_expr, &step.input),
        LogicalPlan::Window(step) => (&step.window_expr, &step.input),
        _ => return Ok(Transformed::no(step)),
    };
    let widened: Vec<Option<Expr>> = calls.iter().map(|call| widen(call.clone().unalias(), input.schema())).collect();
    if widened.iter().all(Option::is_none) {
        return Ok(Transformed::no(step));
    }
    let (calls, results) =
        names.give(widened.iter().zip(calls).map(|(wide, call)| wide.as_ref().unwrap_or(call).clone()));
    let mut output = columns(&step);
    let old_results = step.schema().columns().split_off(output.len() - calls.len());
    output.truncate(output.len() - calls.len());
    for ((result, wide), column) in results.into_iter().zip(widened).zip(old_results) {
        output.push(named_as(if wide.is_some() { cast(result, DataType::Int64) } else { result }, &column));
    }
    let wide_step = match &step {
        LogicalPlan::Aggregate(step) => aggregate(LogicalPlan::clone(input), step.group_expr.clone(), calls)?,
        _ => LogicalPlan::Window(Window::try_new(calls, Arc::clone(input))?),
    };
    project(wide_step, output).map(Transformed::yes)
}

fn widen(mut call: Expr, schema: &DFSchema) -> Option<Expr> {
    let argument = match &mut call {
        Expr::AggregateFunction(sum) if sum.func.name() == "sum" => sum.params.args.first_mut()?,
        Expr::WindowFunction(sum) if sum.fun.name() == "sum" => sum.params.args.first_mut()?,
        _ => return None,
    };
    argument.get_type(schema).ok().filter(|data_type| *data_type == DataType::Int64)?;
    *argument = cast(argument.clone(), DataType::Decimal128(28, 0));
    Some(call)
}
