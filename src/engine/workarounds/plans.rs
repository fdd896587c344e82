//! Small pieces of logical plans.

use std::cell::Cell;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, NullEquality};
use datafusion::error::Result;
use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::{conjunction, merge_schema};
use datafusion::logical_expr::{
    Aggregate, Expr, Filter, Join, JoinConstraint, JoinType, LogicalPlan, Projection, SortExpr, Window, lit,
};

/// Hands out names for columns that the user never sees.
pub(super) struct Names {
    prefix: &'static str,
    given: Cell<usize>,
}

impl Names {
    pub(super) fn new(prefix: &'static str) -> Names {
        Names { prefix, given: Cell::new(0) }
    }

    pub(super) fn next(&self) -> String {
        format!("{}{}", self.prefix, self.given.replace(self.given.get() + 1))
    }

    /// The expressions under new names, and the columns of those names.
    pub(super) fn give(&self, exprs: impl IntoIterator<Item = Expr>) -> (Vec<Expr>, Vec<Expr>) {
        let name = |expr: Expr| {
            let name = self.next();
            (expr.unalias().alias(&name), Expr::Column(Column::new_unqualified(name)))
        };
        exprs.into_iter().map(name).unzip()
    }
}

pub(super) fn columns(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

/// `value` under the name of `column`.
pub(super) fn named_as(value: Expr, column: &Column) -> Expr {
    match value.unalias() {
        Expr::Column(same) if same == *column => Expr::Column(same),
        other => other.alias_qualified(column.relation.clone(), &column.name),
    }
}

pub(super) fn project(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    Projection::try_new(exprs, Arc::new(input)).map(LogicalPlan::Projection)
}

/// `input` with more columns.
pub(super) fn extend(input: LogicalPlan, exprs: Vec<Expr>) -> Result<LogicalPlan> {
    let all = [columns(&input), exprs].concat();
    project(input, all)
}

pub(super) fn filter(input: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    match conjunction(conditions) {
        Some(condition) => Filter::try_new(condition, Arc::new(input)).map(LogicalPlan::Filter),
        None => Ok(input),
    }
}

pub(super) fn join(left: LogicalPlan, join_type: JoinType, right: LogicalPlan, on: Vec<Expr>) -> Result<LogicalPlan> {
    let (constraint, nulls) = (JoinConstraint::On, NullEquality::NullEqualsNothing);
    let condition = conjunction(on).or_else(|| (join_type != JoinType::Inner).then(|| lit(true)));
    Join::try_new(left.into(), right.into(), Vec::new(), condition, join_type, constraint, nulls, false)
        .map(LogicalPlan::Join)
}

pub(super) fn aggregate(input: LogicalPlan, keys: Vec<Expr>, aggregates: Vec<Expr>) -> Result<LogicalPlan> {
    Aggregate::try_new(Arc::new(input), keys, aggregates).map(LogicalPlan::Aggregate)
}

/// `input` with a column `name` that numbers the rows of each partition from 1.
pub(super) fn numbered(
    input: LogicalPlan,
    partition: Vec<Expr>,
    order: Vec<SortExpr>,
    name: &str,
) -> Result<LogicalPlan> {
    let mut number = WindowFunction::new(row_number_udwf(), Vec::new());
    number.params.partition_by = partition;
    number.params.order_by = order;
    Window::try_new(vec![Expr::from(number).alias(name)], Arc::new(input)).map(LogicalPlan::Window)
}

/// Replaces each part of the step's expressions for which `rewrite` gives another, inner parts first. Names stay.
pub(in crate::engine) fn rewrite_expressions(
    step: LogicalPlan,
    mut rewrite: impl FnMut(&Expr, &DFSchema) -> Option<Expr>,
) -> Result<Transformed<LogicalPlan>> {
    let schema = merge_schema(&step.inputs());
    let names = NamePreserver::new(&step);
    let mut rewrite_named = |expr: Expr| {
        let name = names.save(&expr);
        let rewritten = expr
            .transform_up(|expr| Ok(rewrite(&expr, &schema).map_or_else(|| Transformed::no(expr), Transformed::yes)))?;
        Ok(rewritten.update_data(|expr| name.restore(expr)))
    };
    step.map_expressions(|expr| match expr {
        Expr::GroupingSet(_) => expr.map_children(&mut rewrite_named),
        other => rewrite_named(other),
    })
}
