//! Makes whole numbers fail when they overflow. DataFusion lets them wrap around, so that the sum of a few thousand
//! times in microseconds may be negative.

use std::sync::Arc;

use arrow::array::{ArrayRef, Datum};
use arrow::compute::kernels::numeric;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, Window, cast};

use super::plans::{Names, aggregate, columns, named_as, project};
use crate::engine::SqlError;
use crate::engine::functions::scalar::{Scalar, SqlType};

const fn operation(syntax: &'static str, invoke: fn(&[ArrayRef]) -> Result<ArrayRef>) -> Scalar {
    Scalar {
        syntax,
        description: "Fails on overflow.",
        takes: &[&[SqlType::Any, SqlType::Any]],
        gives: SqlType::Any,
        invoke,
    }
}

pub(super) static ADD: Scalar = operation("__add(a, b)", |arguments| checked(numeric::add, arguments));
pub(super) static SUBTRACT: Scalar = operation("__subtract(a, b)", |arguments| checked(numeric::sub, arguments));
pub(super) static MULTIPLY: Scalar = operation("__multiply(a, b)", |arguments| checked(numeric::mul, arguments));

fn checked(
    kernel: fn(&dyn Datum, &dyn Datum) -> Result<ArrayRef, ArrowError>,
    arguments: &[ArrayRef],
) -> Result<ArrayRef> {
    kernel(&arguments[0], &arguments[1]).map_err(|error| match error {
        ArrowError::ArithmeticOverflow(_) => {
            SqlError::new("a whole number overflows").with_help("compute it as a DOUBLE").into()
        }
        other => other.into(),
    })
}

pub(super) fn check_operator(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = expr else { return None };
    let function = match op {
        Operator::Plus => &ADD,
        Operator::Minus => &SUBTRACT,
        Operator::Multiply => &MULTIPLY,
        _ => return None,
    };
    let data_type = right.get_type(schema).ok().filter(DataType::is_integer)?;
    (left.get_type(schema).ok()? == data_type).then(|| function.call(vec![*left.clone(), *right.clone()]))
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
