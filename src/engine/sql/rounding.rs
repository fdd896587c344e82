//! How a cast to a whole number rounds a half. In DuckDB and PostgreSQL a decimal goes away from zero, and a float to
//! the even neighbour: `2.5` is 3, and `2.5::DOUBLE` is 2.
//!
//! Here a number with a point is a `DOUBLE` too, so the cast looks at what its value is made of.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::DFSchema;
use datafusion::functions::math::expr_fn::round;
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, ExprSchemable, LogicalPlan, Operator, cast};

use crate::engine::functions::scalar::{Scalar, SqlType};

pub(in crate::engine) static ROUND_EVEN: Scalar = Scalar {
    syntax: "__round_even(number)",
    description: "The nearest whole number; of two, the even one.",
    takes: &[&[SqlType::Double]],
    gives: SqlType::Double,
    invoke: |arguments| {
        Ok(Arc::new(arguments[0].as_primitive::<Float64Type>().unary::<_, Float64Type>(f64::round_ties_even)))
    },
};

/// A float, which is about the columns of `inputs`, as a whole number.
pub(super) fn whole(value: &Expr, inputs: &[LogicalPlan]) -> Expr {
    let double = cast(value.clone(), DataType::Float64);
    if is_decimal(value, inputs) { round(vec![double]) } else { ROUND_EVEN.call(vec![double]) }
}

/// The `DOUBLE` nearest to `1.005` is a little less, so it is first rounded to a few more places than `target` has.
pub(super) fn as_written(value: &Expr, target: &DataType, schema: &DFSchema, inputs: &[LogicalPlan]) -> Option<Expr> {
    const MORE_PLACES: u8 = 6;
    let DataType::Decimal128(digits @ ..=30, places) = *target else { return None };
    let finer = DataType::Decimal128(digits + MORE_PLACES, places + MORE_PLACES as i8);
    (value.get_type(schema).ok()?.is_floating() && is_decimal(value, inputs)).then(|| cast(value.clone(), finer))
}

/// Doubles a written cast of an exact number to a float. So it differs from those that DataFusion is about to add.
pub(in crate::engine) fn mark_written_cast(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    let Expr::Cast(Cast { expr: value, field }) = expr else { return None };
    (field.data_type().is_floating() && is_exact(value, schema)).then(|| cast(expr.clone(), field.data_type().clone()))
}

fn is_exact(value: &Expr, schema: &DFSchema) -> bool {
    value.get_type(schema).is_ok_and(|it| it.is_numeric() && !it.is_floating())
}

/// Whether the value is made only of written numbers and whole ones, without division.
fn is_decimal(value: &Expr, inputs: &[LogicalPlan]) -> bool {
    const KEEP_THEIR_TYPE: [&str; 8] = ["first_value", "lag", "last_value", "lead", "max", "min", "nth_value", "sum"];
    let of = |part: &Expr| is_decimal(part, inputs);
    match value {
        Expr::Literal(..) => true,
        Expr::Alias(alias) => of(&alias.expr),
        Expr::Negative(inner) => of(inner),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => *op != Operator::Divide && of(left) && of(right),
        Expr::Case(case) => case.when_then_expr.iter().map(|(_, then)| then).chain(&case.else_expr).all(|it| of(it)),
        Expr::ScalarSubquery(scalar) => is_decimal_column(&scalar.subquery, 0),
        // Its other argument counts the subquery's rows.
        Expr::ScalarFunction(call) if call.name() == "__only_value" => of(&call.args[0]),
        Expr::ScalarFunction(call) => {
            ["__chain", "abs", "coalesce", "greatest", "least", "nullif", "round"].contains(&call.name())
                && call.args.iter().all(of)
        }
        Expr::AggregateFunction(call) => KEEP_THEIR_TYPE.contains(&call.func.name()) && of(&call.params.args[0]),
        Expr::WindowFunction(call) => KEEP_THEIR_TYPE.contains(&call.fun.name()) && of(&call.params.args[0]),
        // One that DataFusion has added, to compute with a number of another type.
        Expr::Cast(Cast { expr, .. }) => {
            is_exact(expr, &DFSchema::empty()) || inputs.iter().any(|input| is_exact(expr, input.schema()))
        }
        Expr::Column(column) => inputs
            .iter()
            .any(|input| input.schema().maybe_index_of_column(column).is_some_and(|at| is_decimal_column(input, at))),
        _ => false,
    }
}

fn is_decimal_column(plan: &LogicalPlan, at: usize) -> bool {
    let inputs: Vec<LogicalPlan> = plan.inputs().into_iter().cloned().collect();
    match plan {
        LogicalPlan::Values(step) => step.values.iter().all(|row| is_decimal(&row[at], &[])),
        LogicalPlan::Projection(step) => is_decimal(&step.expr[at], &inputs),
        LogicalPlan::Aggregate(step) => {
            step.group_expr.iter().chain(&step.aggr_expr).nth(at).is_some_and(|it| is_decimal(it, &inputs))
        }
        LogicalPlan::Window(step) if at >= step.input.schema().fields().len() => {
            is_decimal(&step.window_expr[at - step.input.schema().fields().len()], &inputs)
        }
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Union(_) => {
            inputs.iter().all(|input| is_decimal_column(input, at))
        }
        _ => is_decimal(&Expr::Column(plan.schema().qualified_field(at).into()), &inputs),
    }
}
