//! Types and casts as DuckDB has them.

use arrow::datatypes::{DataType, FieldRef, TimeUnit};
use datafusion::common::datatype::DataTypeExt;
use datafusion::common::tree_node::TransformedResult;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::functions::math::expr_fn::round;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::logical_expr::{Cast, Expr, ExprSchemable, LogicalPlan, TryCast, cast, lit};
use datafusion::optimizer::AnalyzerRule;
use datafusion::sql::sqlparser::ast;

use super::{literals, rounding};
use crate::engine::functions::{self, is_span, is_text};
use crate::engine::workarounds::rewrite_expressions;

#[derive(Debug)]
pub(in crate::engine) struct Casts;

impl TypePlanner for Casts {
    /// Every timestamp is of the tables' type. One in nanoseconds could not hold their years.
    fn plan_type_field(&self, sql_type: &ast::DataType) -> Result<Option<FieldRef>> {
        let is_timestamp = matches!(sql_type, ast::DataType::Timestamp(None, _) | ast::DataType::Datetime(None));
        Ok(is_timestamp.then(|| functions::timestamp_type().into_nullable_field_ref()))
    }
}

impl AnalyzerRule for Casts {
    fn name(&self) -> &str {
        "casts"
    }

    /// Comes after DataFusion has made the implicit casts explicit.
    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        plan.transform_up_with_subqueries(|step| {
            let inputs: Vec<LogicalPlan> = step.inputs().into_iter().cloned().collect();
            rewrite_expressions(step, |expr, schema| rewrite(expr, schema, &inputs))
        })
        .data()
    }
}

fn rewrite(expr: &Expr, schema: &DFSchema, inputs: &[LogicalPlan]) -> Option<Expr> {
    match expr {
        Expr::Cast(Cast { expr, field }) => {
            let converted = convert(expr, field.data_type(), schema, inputs)
                .or_else(|| seconds(expr, field.data_type()))
                .or_else(|| rounding::as_written(expr, field.data_type(), schema, inputs))?;
            Some(Expr::Cast(Cast { expr: Box::new(converted), field: field.clone() }))
        }
        Expr::TryCast(TryCast { expr, field }) => {
            let converted = convert(expr, field.data_type(), schema, inputs)?;
            Some(Expr::TryCast(TryCast { expr: Box::new(converted), field: field.clone() }))
        }
        // DataFusion would drop the fraction of a second.
        Expr::ScalarFunction(call) if call.name() == "date_part" => {
            let [part, value] = call.args.as_slice() else { return None };
            let is_wanted = text_of(part)?.eq_ignore_ascii_case("epoch") && is_span(&value.get_type(schema).ok()?);
            is_wanted.then(|| functions::SECONDS.call(vec![value.clone()]))
        }
        _ => None,
    }
}

/// What to cast to `target` in place of `value`.
fn convert(value: &Expr, target: &DataType, schema: &DFSchema, inputs: &[LogicalPlan]) -> Option<Expr> {
    if let Some(text) = text_of(value) {
        return match target {
            // DataFusion compares a time with text in nanoseconds, which span only these years.
            DataType::Timestamp(TimeUnit::Nanosecond, _) => {
                literals::timestamp(text).map(|time| lit(time.as_str().clamp("1678-01-01", "2262-01-01")))
            }
            DataType::Timestamp(..) => literals::timestamp(text).map(lit),
            span if is_span(span) => Some(lit(ScalarValue::IntervalMonthDayNano(Some(literals::interval(text)?)))),
            _ => None,
        };
    }
    match value.get_type(schema).ok()? {
        DataType::Map(..) if is_text(target) => Some(functions::TO_JSON.call(vec![value.clone()])),
        float if float.is_floating() && target.is_integer() => Some(rounding::whole(value, inputs)),
        decimal if decimal.is_decimal() && target.is_integer() => Some(round(vec![value.clone()])),
        text if is_text(&text) && is_span(target) => {
            Some(functions::TO_INTERVAL.call(vec![cast(value.clone(), DataType::Utf8View)]))
        }
        _ => None,
    }
}

/// Lets `duration_s > '5m'` work.
fn seconds(value: &Expr, target: &DataType) -> Option<Expr> {
    let text = text_of(value).filter(|text| target.is_floating() && text.trim().parse::<f64>().is_err())?;
    literals::duration_seconds(text).map(lit)
}

pub(super) fn text_of(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}
