//! Keys of sorts, groups and windows that are computed, and that DataFusion mistakes for others.
//!
//! It names `ts::DATE` as it does `ts`, and so drops the second key of `ORDER BY ts::DATE, line` where `ts` is unique.
//! And it may fail to see that the rows which it has sorted for a window by `-line` are in that order.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, Window};

use super::Marker;
use super::plans::{Names, aggregate, columns, extend, named_as, project};

/// A key that is named twice is one column of the result, while rewrites pair keys with columns by their place.
pub(super) fn drop_repeats(mut step: LogicalPlan) -> LogicalPlan {
    if let LogicalPlan::Aggregate(grouping) = &mut step {
        let mut seen = HashSet::new();
        grouping.group_expr.retain(|key| seen.insert(key.clone()));
    }
    step
}

pub(super) fn set_apart(step: LogicalPlan, names: &Names) -> Result<Transformed<LogicalPlan>> {
    // What it knows of unique columns may stem from keys below that have just been set apart.
    let step = step.recompute_schema()?;
    let output = step.schema().columns();
    let under_old_names = |plan, values: Vec<Expr>| {
        project(plan, values.into_iter().zip(&output).map(|(value, column)| named_as(value, column)).collect())
    };
    Ok(Transformed::yes(match step {
        LogicalPlan::Sort(mut sort) if sort.expr.len() > 1 => {
            for key in sort.expr.iter_mut().filter(|key| is_cast(&key.expr)) {
                key.expr = Marker::Opaque.around(key.expr.clone());
            }
            LogicalPlan::Sort(sort)
        }
        LogicalPlan::Aggregate(step) if step.group_expr.iter().any(is_cast) => {
            let (keys, key_columns) = names.give(step.group_expr);
            let (calls, results) = names.give(step.aggr_expr);
            under_old_names(aggregate(Arc::unwrap_or_clone(step.input), keys, calls)?, [key_columns, results].concat())?
        }
        LogicalPlan::Window(step) => {
            let mut computed: Vec<Expr> = Vec::new();
            let mut calls: Vec<Expr> = step.window_expr.iter().cloned().map(Expr::unalias).collect();
            for key in
                calls.iter_mut().flat_map(window_keys).filter(|key| !matches!(key, Expr::Column(_) | Expr::Literal(..)))
            {
                if !computed.contains(key) {
                    computed.push(key.clone());
                }
            }
            if computed.is_empty() {
                return Ok(Transformed::no(LogicalPlan::Window(step)));
            }
            let (named, key_columns) = names.give(computed.iter().map(|key| Marker::Opaque.around(key.clone())));
            for key in calls.iter_mut().flat_map(window_keys) {
                if let Some(at) = computed.iter().position(|known| known == key) {
                    *key = key_columns[at].clone();
                }
            }
            let passed = columns(&step.input);
            let (calls, results) = names.give(calls);
            let input = extend(Arc::unwrap_or_clone(step.input), named)?;
            under_old_names(LogicalPlan::Window(Window::try_new(calls, Arc::new(input))?), [passed, results].concat())?
        }
        other => return Ok(Transformed::no(other)),
    }))
}

fn is_cast(key: &Expr) -> bool {
    match key {
        Expr::Alias(alias) => alias.expr.exists(|part| Ok(is_cast(part))).unwrap_or(false),
        other => matches!(other, Expr::Cast(_) | Expr::TryCast(_)),
    }
}

fn window_keys(call: &mut Expr) -> Vec<&mut Expr> {
    let Expr::WindowFunction(call) = call else { return Vec::new() };
    call.params.partition_by.iter_mut().chain(call.params.order_by.iter_mut().map(|sort| &mut sort.expr)).collect()
}
