//! Compares, sorts and groups intervals by their length. Arrow goes field by field, so that 36 hours are less than
//! one day, and 24 hours are not one.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/8468>

use std::sync::Arc;

use arrow::array::{AsArray, Decimal128Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::functions_aggregate::expr_fn::first_value;
use datafusion::functions_window::nth_value::first_value_udwf;
use datafusion::logical_expr::expr::{AggregateFunction, InList, WindowFunction};
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{
    Aggregate, Between, BinaryExpr, Distinct, Expr, ExprSchemable, LogicalPlan, Operator, SortExpr, Window,
    WindowFrameBound, WindowFunctionDefinition, binary_expr, when,
};

use super::plans::{Names, aggregate, columns, named_as, project, rewrite_expressions};
use crate::engine::functions::scalar::{Scalar, SqlType};
use crate::engine::functions::{self, is_span};
use crate::engine::sql::literals;

const DAY_NANOS: i128 = 86_400 * 1_000_000_000;

pub(super) static LENGTH: Scalar = Scalar {
    syntax: "__length(interval)",
    description: "Its nanoseconds.",
    takes: &[&[SqlType::Span]],
    gives: SqlType::Huge,
    invoke: |arguments| {
        let intervals = cast(&arguments[0], &DataType::Interval(IntervalUnit::MonthDayNano))?;
        let lengths: Decimal128Array = intervals.as_primitive::<IntervalMonthDayNanoType>().unary(nanoseconds);
        Ok(Arc::new(lengths.with_precision_and_scale(38, 0)?))
    },
};

pub(super) static IN_DAYS: Scalar = Scalar {
    syntax: "__in_days(interval)",
    description: "The interval as days and less than a day, the one form in which Arrow compares it rightly.",
    takes: &[&[SqlType::Span]],
    gives: SqlType::Span,
    invoke: |arguments| {
        let in_days = |interval| {
            let length = nanoseconds(interval);
            IntervalMonthDayNano::new(0, (length / DAY_NANOS) as i32, (length % DAY_NANOS) as i64)
        };
        let intervals = cast(&arguments[0], &DataType::Interval(IntervalUnit::MonthDayNano))?;
        Ok(Arc::new(intervals.as_primitive::<IntervalMonthDayNanoType>().unary::<_, IntervalMonthDayNanoType>(in_days)))
    },
};

/// A month counts as 30 days.
fn nanoseconds(interval: IntervalMonthDayNano) -> i128 {
    (i128::from(interval.months) * 30 + i128::from(interval.days)) * DAY_NANOS + i128::from(interval.nanoseconds)
}

fn is_interval(expr: &Expr, schema: &DFSchema) -> bool {
    matches!(expr.get_type(schema), Ok(DataType::Interval(_)))
}

fn length(interval: &Expr) -> Expr {
    LENGTH.call(vec![interval.clone().unalias()])
}

/// What to compare in place of the value.
fn key(value: &Expr, schema: &DFSchema) -> Expr {
    if is_interval(value, schema) { length(value) } else { value.clone() }
}

fn sort_keys(order: &[SortExpr], schema: &DFSchema) -> Vec<SortExpr> {
    order.iter().map(|sort| sort.with_expr(key(&sort.expr, schema))).collect()
}

/// Comes before types are checked, since DataFusion refuses a window that is ordered by any span of time.
pub(super) fn order_window(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    let Expr::WindowFunction(window) = expr else { return None };
    let first =
        window.params.order_by.first().filter(|first| first.expr.get_type(schema).is_ok_and(|it| is_span(&it)))?;
    let mut window = window.clone();
    window.params.order_by[0].expr = length(&first.expr);
    for bound in [&mut window.params.window_frame.start_bound, &mut window.params.window_frame.end_bound] {
        if let WindowFrameBound::Preceding(offset) | WindowFrameBound::Following(offset) = bound
            && let ScalarValue::Utf8(Some(text)) = offset
        {
            *text = nanoseconds(literals::interval(text)?).to_string();
        }
    }
    Some(Expr::WindowFunction(window))
}

/// The hour of a difference of 36 hours is 12, and its day 1. Arrow gives all of it in each unit.
pub(super) fn part_of_difference(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    let Expr::ScalarFunction(call) = expr else { return None };
    let [part, value] = call.args.as_slice() else { return None };
    let is_wanted = call.name() == "date_part" && matches!(value.get_type(schema), Ok(DataType::Duration(_)));
    is_wanted.then(|| call.func.call(vec![part.clone(), IN_DAYS.call(vec![value.clone()])]))
}

pub(super) fn compare_by_length(step: LogicalPlan, names: &Names) -> Result<Transformed<LogicalPlan>> {
    let has_intervals =
        |plan: &LogicalPlan| plan.schema().fields().iter().any(|it| matches!(it.data_type(), DataType::Interval(_)));
    rewrite_expressions(step, in_expression)?.transform_data(|step| {
        Ok(Transformed::yes(match step {
            LogicalPlan::Sort(mut sort) => {
                sort.expr = sort_keys(&sort.expr, sort.input.schema());
                LogicalPlan::Sort(sort)
            }
            LogicalPlan::Join(mut join) => {
                for (left, right) in &mut join.on {
                    (*left, *right) = (key(left, join.left.schema()), key(right, join.right.schema()));
                }
                LogicalPlan::Join(join)
            }
            LogicalPlan::Distinct(Distinct::On(mut distinct)) => {
                let schema = distinct.input.schema();
                distinct.on_expr = distinct.on_expr.iter().map(|value| key(value, schema)).collect();
                distinct.sort_expr = distinct.sort_expr.map(|order| sort_keys(&order, schema));
                LogicalPlan::Distinct(Distinct::On(distinct))
            }
            LogicalPlan::Distinct(Distinct::All(input)) if has_intervals(&input) => {
                let keys = columns(&input);
                group_by_length(Aggregate::try_new(input, keys, Vec::new())?, names)?
            }
            LogicalPlan::Aggregate(grouping) if matches!(grouping.group_expr[..], [Expr::GroupingSet(_)]) => {
                return spell_keys_alike(grouping, names);
            }
            LogicalPlan::Aggregate(grouping)
                if grouping.group_expr.iter().any(|it| is_interval(it, grouping.input.schema())) =>
            {
                group_by_length(grouping, names)?
            }
            other => return Ok(Transformed::no(other)),
        }))
    })
}

/// Each group shows the first of its intervals as it was written, since a month is not always 30 days.
fn group_by_length(grouping: Aggregate, names: &Names) -> Result<LogicalPlan> {
    let schema = grouping.input.schema();
    let (keys, mut values) = names.give(grouping.group_expr.iter().map(|value| key(value, schema)));
    let (mut aggregates, results) = names.give(grouping.aggr_expr);
    for (value, original) in values.iter_mut().zip(&grouping.group_expr) {
        if is_interval(original, schema) {
            let (first, column) = names.give([first_value(original.clone().unalias(), Vec::new())]);
            aggregates.extend(first);
            *value = column[0].clone();
        }
    }
    let output = values.into_iter().chain(results).zip(grouping.schema.columns());
    let output = output.map(|(value, column)| named_as(value, &column)).collect();
    project(aggregate(Arc::unwrap_or_clone(grouping.input), keys, aggregates)?, output)
}

/// For `ROLLUP` and its like, whose keys are NULL in some sets: each interval becomes the first of its length.
fn spell_keys_alike(mut grouping: Aggregate, names: &Names) -> Result<Transformed<LogicalPlan>> {
    let mut intervals: Vec<Expr> = grouping_set_to_exprlist(&grouping.group_expr)?.into_iter().cloned().collect();
    intervals.retain(|key| is_interval(key, grouping.input.schema()));
    if intervals.is_empty() {
        return Ok(Transformed::no(LogicalPlan::Aggregate(grouping)));
    }
    let (firsts, first_columns) = names.give(intervals.iter().map(|interval| {
        let mut first = WindowFunction::new(first_value_udwf(), vec![interval.clone().unalias()]);
        first.params.partition_by = vec![length(interval)];
        first.into()
    }));
    for first in firsts {
        grouping.input = Arc::new(LogicalPlan::Window(Window::try_new(vec![first], grouping.input)?));
    }
    let sets = grouping.group_expr.remove(0).map_children(|key| {
        let Some(at) = intervals.iter().position(|interval| *interval == key) else { return Ok(Transformed::no(key)) };
        let (table, name) = key.qualified_name();
        Ok(Transformed::yes(first_columns[at].clone().alias_qualified(table, name)))
    })?;
    aggregate(Arc::unwrap_or_clone(grouping.input), vec![sets.data], grouping.aggr_expr).map(Transformed::yes)
}

fn in_expression(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    use Operator::*;
    let is_interval = |value: &Expr| is_interval(value, schema);
    match expr {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom),
            right,
        }) if is_interval(left) => Some(binary_expr(length(left), *op, length(right))),
        Expr::Between(Between { expr, negated, low, high }) if is_interval(expr) => {
            Some(Expr::Between(Between::new(length(expr).into(), *negated, length(low).into(), length(high).into())))
        }
        Expr::InList(InList { expr, list, negated }) if is_interval(expr) => {
            Some(length(expr).in_list(list.iter().map(length).collect(), *negated))
        }
        Expr::Case(case) if case.expr.as_deref().is_some_and(is_interval) => {
            let mut case = case.clone();
            for compared in case.expr.iter_mut().chain(case.when_then_expr.iter_mut().map(|(when, _)| when)) {
                **compared = length(compared);
            }
            Some(Expr::Case(case))
        }
        Expr::ScalarFunction(call)
            if ["nullif", "greatest", "least"].contains(&call.name()) && is_interval(&call.args[0]) =>
        {
            choice(call.name(), &call.args, |lengths| call.func.call(lengths))
        }
        Expr::AggregateFunction(call) => Some(in_aggregate(call, schema)).filter(|new| new != expr),
        Expr::WindowFunction(window) => Some(in_window(window, schema)).filter(|new| new != expr),
        _ => None,
    }
}

/// The argument whose length the function chooses among their lengths.
fn choice(name: &str, arguments: &[Expr], function: impl Fn(Vec<Expr>) -> Expr) -> Option<Expr> {
    let chosen = function(arguments.iter().map(length).collect());
    let candidates = if name == "nullif" { &arguments[..1] } else { arguments };
    let mut case = when(chosen.clone().eq(length(&candidates[0])), candidates[0].clone());
    for candidate in &candidates[1..] {
        case = case.when(chosen.clone().eq(length(candidate)), candidate.clone());
    }
    case.end().ok()
}

fn in_aggregate(call: &AggregateFunction, schema: &DFSchema) -> Expr {
    let mut call = call.clone();
    let params = &mut call.params;
    params.order_by = sort_keys(&params.order_by, schema);
    match (call.func.name(), params.args.as_mut_slice()) {
        (name @ ("min" | "max"), [value]) if is_interval(value, schema) => {
            let by = length(value);
            params.args.push(by);
            params.distinct = false;
            call.func = functions::arg_extreme(name == "max").into();
        }
        ("arg_min" | "arg_max", [_, by]) => *by = key(by, schema),
        ("count", [value]) if params.distinct => *value = key(value, schema),
        _ => {}
    }
    Expr::AggregateFunction(call)
}

fn in_window(window: &WindowFunction, schema: &DFSchema) -> Expr {
    let mut window = window.clone();
    let params = &mut window.params;
    params.partition_by = params.partition_by.iter().map(|value| key(value, schema)).collect();
    params.order_by = sort_keys(&params.order_by, schema);
    if let WindowFunctionDefinition::AggregateUDF(function) = &window.fun {
        match (function.name(), params.args.as_mut_slice()) {
            // `arg_max` cannot follow a sliding frame.
            ("min" | "max", [value]) if is_interval(value, schema) => *value = IN_DAYS.call(vec![value.clone()]),
            ("arg_min" | "arg_max", [_, by]) => *by = key(by, schema),
            ("count", [value]) if params.distinct => *value = key(value, schema),
            _ => {}
        }
    }
    window.into()
}
