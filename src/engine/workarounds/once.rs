//! Computes a column such as `random() AS r` once for a row, where DataFusion would compute it for each use of `r`.
//!
//! Each use is marked. The lowest step that has one gets the value as a column of its input, where the steps above
//! find it too.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/25415>

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};

use super::Marker;
use super::plans::{extend, rewrite_expressions};

pub(super) fn compute_once(step: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let [input] = step.inputs()[..] else { return Ok(Transformed::no(step)) };
    let mut input = input.clone();
    let mut missing: Vec<(Column, Expr)> = Vec::new();
    let rewritten = rewrite_expressions(step, |expr, schema| {
        let Expr::ScalarFunction(call) = expr else { return None };
        let [value, id] = call.args.as_slice() else { return None };
        let column = Column::new_unqualified(format!("__once {}", Marker::Once.is_on(expr).then_some(id)?));
        if !schema.has_column(&column) && missing.iter().all(|(known, _)| *known != column) {
            missing.push((column.clone(), value.clone()));
        }
        Some(Expr::Column(column))
    })?;
    for (column, value) in missing {
        input = extend(input, vec![value.alias(column.name)])?;
    }
    let has_new_columns = input.schema().fields().iter().any(|field| field.name().starts_with("__once "));
    if !has_new_columns {
        return Ok(rewritten);
    }
    rewritten.data.map_children(|_| Ok(Transformed::yes(input.clone())))?.map_data(LogicalPlan::recompute_schema)
}
