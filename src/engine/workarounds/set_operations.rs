//! `EXCEPT ALL` and `INTERSECT ALL`, which DataFusion plans as joins that do not count the copies of a row.
//!
//! The copies on each side are numbered, and the number joins too: `a a a` less `a` is `a1 a2 a3` less `a1`.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/12955>, <https://github.com/apache/datafusion/issues/12956>

use std::sync::Arc;

use datafusion::common::NullEquality;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::{Distinct, Expr, Join, JoinType, LogicalPlan, ident};

use super::plans::{Names, columns, numbered, project};

pub(super) fn count_copies(plan: LogicalPlan, names: &Names) -> Result<Transformed<LogicalPlan>> {
    let join = match plan {
        LogicalPlan::Join(join) if keeps_copies(&join) => join,
        other => return Ok(Transformed::no(other)),
    };
    let output = columns(&join.left);
    let (left_keys, right_keys): (Vec<Expr>, Vec<Expr>) = join.on.iter().cloned().unzip();
    let (left_copy, right_copy) = (names.next(), names.next());
    let left = numbered(Arc::unwrap_or_clone(join.left), left_keys, Vec::new(), &left_copy)?;
    let right = numbered(Arc::unwrap_or_clone(join.right), right_keys, Vec::new(), &right_copy)?;
    let mut on = join.on;
    on.push((ident(left_copy), ident(right_copy)));
    let counted = Join::try_new(
        left.into(),
        right.into(),
        on,
        None,
        join.join_type,
        join.join_constraint,
        join.null_equality,
        false,
    )?;
    project(LogicalPlan::Join(counted), output).map(Transformed::yes)
}

/// Before a plan is optimised, only a set operation joins NULL with NULL. Without `ALL`, its left side is distinct.
fn keeps_copies(join: &Join) -> bool {
    matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti)
        && join.null_equality == NullEquality::NullEqualsNull
        && !matches!(*join.left, LogicalPlan::Distinct(Distinct::All(_)))
}
