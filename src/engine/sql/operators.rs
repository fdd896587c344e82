//! Operators as DuckDB has them: `/` keeps the fraction, and spans of time can be scaled and compared.

use arrow::datatypes::{DataType, IntervalUnit};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::get_field;
use datafusion::functions_nested::expr_fn::{array_element, map_extract};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr, RawFieldAccessExpr};
use datafusion::logical_expr::{Expr, ExprSchemable, GetFieldAccess, Operator, binary_expr, cast, lit};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use super::casts::text_of;
use super::literals;
use crate::engine::functions::scalar::{Scalar, SqlType};
use crate::engine::functions::{SECONDS, TO_SECONDS, is_span};

/// A union's column has no type yet if it starts as NULL. Unlike a cast, this takes it only if it turns out a number.
pub(in crate::engine) static NUMBER: Scalar = Scalar {
    syntax: "__number(value)",
    description: "The number as a DOUBLE.",
    takes: &[&[SqlType::Double]],
    gives: SqlType::Double,
    invoke: |arguments| Ok(arguments[0].clone()),
};

#[derive(Debug)]
pub(in crate::engine) struct Operators;

impl ExprPlanner for Operators {
    fn plan_binary_op(&self, raw: RawBinaryExpr, schema: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        Ok(binary(&raw, schema).map_or(PlannerResult::Original(raw), PlannerResult::Planned))
    }

    /// DataFusion takes only a constant as the key of a map.
    fn plan_field_access(
        &self,
        raw: RawFieldAccessExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        Ok(match (&raw.field_access, raw.expr.get_type(schema)) {
            (GetFieldAccess::ListIndex { key }, Ok(DataType::Map(..))) if key.as_literal().is_none() => {
                PlannerResult::Planned(array_element(map_extract(raw.expr.clone(), *key.clone()), lit(1_i64)))
            }
            _ => PlannerResult::Original(raw),
        })
    }
}

fn binary(RawBinaryExpr { op, left, right }: &RawBinaryExpr, schema: &DFSchema) -> Option<Expr> {
    use BinaryOperator::*;
    let comparison = comparison(op);
    if comparison.is_none() && !matches!(op, Plus | Minus | Multiply | Divide | DuckIntegerDivide | Arrow | LongArrow) {
        return None;
    }
    if *op == DuckIntegerDivide {
        return Some(left.clone() / right.clone());
    }
    let (left_type, right_type) = (left.get_type(schema).ok()?, right.get_type(schema).ok()?);
    let number = |value: &Expr, data_type: &DataType| match is_span(data_type) {
        true => SECONDS.call(vec![value.clone()]),
        false if data_type.is_null() => NUMBER.call(vec![value.clone()]),
        false => cast(value.clone(), DataType::Float64),
    };
    let numbers = || (number(left, &left_type), number(right, &right_type));
    let combined = |operator| {
        let (left, right) = numbers();
        binary_expr(left, operator, right)
    };
    let may_be_whole = |data_type: &DataType| data_type.is_integer() || data_type.is_null();
    let span_by_number = is_span(&left_type) && right_type.is_numeric();
    let is_mixed = span_by_number || left_type.is_numeric() && is_span(&right_type);
    match op {
        Divide if may_be_whole(&left_type) && may_be_whole(&right_type) => Some(combined(Operator::Divide)),
        Divide if is_span(&left_type) && is_span(&right_type) => Some(combined(Operator::Divide)),
        Divide if span_by_number => Some(TO_SECONDS.call(vec![combined(Operator::Divide)])),
        Multiply if is_mixed => Some(TO_SECONDS.call(vec![combined(Operator::Multiply)])),
        Plus | Minus if matches!(left_type, DataType::Timestamp(..)) => {
            // Text that is a time is left for DataFusion to subtract.
            text_of(right).filter(|text| literals::timestamp(text).is_none())?;
            let span = cast(right.clone(), DataType::Interval(IntervalUnit::MonthDayNano));
            Some(if *op == Plus { left.clone() + span } else { left.clone() - span })
        }
        Arrow | LongArrow if matches!(left_type, DataType::Map(..)) => Some(get_field(left.clone(), text_of(right)?)),
        // By their seconds: Arrow compares intervals field by field, so that 36 hours are less than a day.
        _ if is_mixed || is_span(&left_type) && is_span(&right_type) => comparison.map(combined),
        _ if is_span(&left_type) => {
            let seconds = literals::duration_seconds(text_of(right)?)?;
            Some(binary_expr(number(left, &left_type), comparison?, lit(seconds)))
        }
        _ => None,
    }
}

fn comparison(op: &BinaryOperator) -> Option<Operator> {
    Some(match op {
        BinaryOperator::Eq => Operator::Eq,
        BinaryOperator::NotEq => Operator::NotEq,
        BinaryOperator::Lt => Operator::Lt,
        BinaryOperator::LtEq => Operator::LtEq,
        BinaryOperator::Gt => Operator::Gt,
        BinaryOperator::GtEq => Operator::GtEq,
        _ => return None,
    })
}
