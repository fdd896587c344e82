//! Sorts, windows and `IN` lists tell -0.0 from 0.0, though `=` does not. `round(-0.01, 1)` is such a zero.
//!
//! Adding 0.0 makes it the plain one, and changes no other number.

use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, lit};

use super::plans::rewrite_expressions;

pub(super) fn make_plain(step: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Sort(mut sort) = step else { return rewrite_expressions(step, in_expression) };
    // Equal values of the last key may come in any order.
    let has_changed = add_zero(sort.expr.iter_mut().rev().skip(1).map(|key| &mut key.expr), sort.input.schema());
    Ok(Transformed::new_transformed(LogicalPlan::Sort(sort), has_changed))
}

fn in_expression(expr: &Expr, schema: &DFSchema) -> Option<Expr> {
    match expr {
        Expr::InList(list) if zero_for(&list.expr, schema).is_some() => {
            let mut list = list.clone();
            add_zero(list.list.iter_mut().chain([&mut *list.expr]), schema).then_some(Expr::InList(list))
        }
        Expr::WindowFunction(window) => {
            let mut window = window.clone();
            let params = &mut window.params;
            let keys = params.partition_by.iter_mut().chain(params.order_by.iter_mut().map(|key| &mut key.expr));
            add_zero(keys, schema).then_some(Expr::WindowFunction(window))
        }
        _ => None,
    }
}

/// Tells whether any of the values was a float.
fn add_zero<'a>(values: impl Iterator<Item = &'a mut Expr>, schema: &DFSchema) -> bool {
    let mut has_changed = false;
    for value in values {
        if let Some(zero) = zero_for(value, schema) {
            *value = value.clone().unalias() + lit(zero);
            has_changed = true;
        }
    }
    has_changed
}

fn zero_for(value: &Expr, schema: &DFSchema) -> Option<ScalarValue> {
    let float = value.get_type(schema).ok().filter(|data_type| data_type.is_floating())?;
    ScalarValue::new_zero(&float).ok()
}
