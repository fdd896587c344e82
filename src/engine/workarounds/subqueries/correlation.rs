//! Takes a subquery apart into a plan that can run alone, and the conditions that tie its rows to an outer row.
//!
//! `SELECT line + 1 FROM events e WHERE e.run = r.run AND level = 'error'` is the plan `events WHERE level = 'error'`,
//! the value `line + 1`, and the condition `e.run = r.run`. That works as long as only filters, projections and inner
//! joins stand above the uses of the outer row.

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{BinaryExpr, Expr, JoinType, LogicalPlan, Operator};

use super::domain::Domain;
use crate::engine::workarounds::plans::{Names, columns, extend, filter, join, named_as, project};

#[derive(Clone)]
pub(super) struct Correlated {
    /// Its columns have names that no other plan has.
    pub(super) plan: LogicalPlan,
    /// The subquery's columns. These and the conditions are about the columns of `plan` and of the outer query.
    pub(super) values: Vec<Expr>,
    pub(super) conditions: Vec<Expr>,
}

/// Conditions as pairs of expressions that must be equal.
#[derive(Default)]
pub(super) struct Keys {
    pub(super) inner: Vec<Expr>,
    pub(super) outer: Vec<Expr>,
    /// The conditions on the outer row alone.
    pub(super) others: Vec<Expr>,
}

impl Correlated {
    fn is_all_inner(&self, expr: &Expr) -> bool {
        expr.column_refs().iter().all(|column| self.plan.schema().has_column(column))
    }

    fn is_all_outer(&self, expr: &Expr) -> bool {
        !expr.column_refs().iter().any(|column| self.plan.schema().has_column(column))
    }

    /// `None` if some condition on both sides is not an equality.
    pub(super) fn keys(&self) -> Option<Keys> {
        let mut keys = Keys::default();
        for condition in &self.conditions {
            if let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition
                && let Some((inner, outer)) = [(right, left), (left, right)]
                    .into_iter()
                    .find(|(inner, outer)| self.is_all_inner(inner) && self.is_all_outer(outer))
            {
                keys.inner.push(Expr::clone(inner));
                keys.outer.push(Expr::clone(outer));
            } else if self.is_all_outer(condition) {
                keys.others.push(condition.clone());
            } else {
                return None;
            }
        }
        Some(keys)
    }

    fn with_condition(mut self, condition: Expr) -> Result<Correlated> {
        let (inner, tying): (Vec<_>, Vec<_>) =
            split_conjunction_owned(condition).into_iter().partition(|it| self.is_all_inner(it));
        self.conditions.extend(tying);
        Ok(Correlated { plan: filter(self.plan, inner)?, ..self })
    }

    /// The plan with its values as these columns, and its conditions.
    pub(super) fn under_names(self, names: &[Column]) -> Result<(LogicalPlan, Vec<Expr>)> {
        let values = self.values.into_iter().zip(names).map(|(value, name)| named_as(value, name));
        Ok((extend(self.plan, values.collect())?, self.conditions))
    }
}

/// The query around a subquery.
pub(super) struct Outer<'a> {
    pub(super) plan: LogicalPlan,
    pub(super) names: &'a Names,
}

impl<'a> Outer<'a> {
    pub(super) fn new(plan: LogicalPlan, names: &'a Names) -> Outer<'a> {
        Outer { plan, names }
    }

    /// Whether it stands for a column of this query, and not of one further out.
    pub(super) fn owns(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::OuterReferenceColumn(_, column) if self.plan.schema().has_column(column))
    }

    pub(super) fn is_used_in(&self, plan: &LogicalPlan) -> bool {
        has_expression(plan, |expr| self.owns(expr))
    }

    /// Whether the subquery that `expr` is refers to this query.
    pub(super) fn is_used_by(&self, expr: &Expr) -> bool {
        match expr {
            Expr::ScalarSubquery(subquery) => self.is_used_in(&subquery.subquery),
            Expr::Exists(test) => self.is_used_in(&test.subquery.subquery),
            Expr::InSubquery(test) => self.is_used_in(&test.subquery.subquery),
            Expr::SetComparison(test) => self.is_used_in(&test.subquery.subquery),
            _ => false,
        }
    }

    /// The expression as this query itself would write it.
    pub(super) fn localize(&self, expr: Expr) -> Result<Expr> {
        let own = expr.transform_up(|expr| match expr {
            Expr::OuterReferenceColumn(_, ref column) if self.owns(&expr) => {
                Ok(Transformed::yes(Expr::Column(column.clone())))
            }
            other => Ok(Transformed::no(other)),
        })?;
        Ok(own.data)
    }

    /// The subquery, with conditions of any kind.
    pub(super) fn tie(&self, subquery: &LogicalPlan) -> Result<Correlated> {
        self.tie_if(subquery, |_| true)
    }

    /// The subquery, with values that the outer row has no part in.
    pub(super) fn tie_with_own_values(&self, subquery: &LogicalPlan) -> Result<Correlated> {
        self.tie_if(subquery, |found| found.values.iter().all(|value| found.is_all_inner(value)))
    }

    /// The same, and with [`Correlated::keys`].
    pub(super) fn tie_by_keys(&self, subquery: &LogicalPlan) -> Result<Correlated> {
        self.tie_if(subquery, |found| {
            found.keys().is_some() && found.values.iter().all(|value| found.is_all_inner(value))
        })
    }

    fn tie_if(&self, subquery: &LogicalPlan, will_do: impl Fn(&Correlated) -> bool) -> Result<Correlated> {
        match self.pull_up(subquery)? {
            Some(found) if will_do(&found) => Ok(found),
            _ => Domain::of(self, subquery)?.tie(subquery),
        }
    }

    fn pull_up(&self, plan: &LogicalPlan) -> Result<Option<Correlated>> {
        if !self.is_used_in(plan) {
            let (renamed, values) = self.names.give(columns(plan));
            return Ok(Some(Correlated { plan: project(plan.clone(), renamed)?, values, conditions: Vec::new() }));
        }
        let mut inputs = Vec::new();
        for input in plan.inputs() {
            let Some(found) = self.pull_up(input)? else { return Ok(None) };
            inputs.push(found);
        }
        let values: Vec<Expr> = inputs.iter().flat_map(|input| input.values.clone()).collect();
        let rewrite = |expr: &Expr, input: &LogicalPlan| self.localize(substitute(expr, input, &values)?);
        let Some(last) = inputs.pop() else { return Ok(None) };
        Ok(Some(match plan {
            LogicalPlan::SubqueryAlias(_) => last,
            LogicalPlan::Filter(step) => last.with_condition(rewrite(&step.predicate, &step.input)?)?,
            LogicalPlan::Projection(step) if !step.expr.iter().any(Expr::is_volatile) => {
                let values = step.expr.iter().map(|expr| rewrite(expr, &step.input)).collect::<Result<_>>()?;
                Correlated { values, ..last }
            }
            LogicalPlan::Join(step) if step.join_type == JoinType::Inner && step.on.is_empty() => {
                let first = inputs.remove(0);
                let both = Correlated {
                    plan: join(first.plan, JoinType::Inner, last.plan, Vec::new())?,
                    values: values.clone(),
                    conditions: [first.conditions, last.conditions].concat(),
                };
                match &step.filter {
                    Some(condition) => both.with_condition(rewrite(condition, plan)?)?,
                    None => both,
                }
            }
            _ => return Ok(None),
        }))
    }
}

pub(super) fn has_expression(plan: &LogicalPlan, is_wanted: impl Fn(&Expr) -> bool) -> bool {
    let in_step = |step: &LogicalPlan| {
        let visited = step.apply_expressions(|expr| {
            Ok(if expr.exists(|part| Ok(is_wanted(part)))? {
                TreeNodeRecursion::Stop
            } else {
                TreeNodeRecursion::Continue
            })
        })?;
        Ok(visited == TreeNodeRecursion::Stop)
    };
    plan.exists(in_step).unwrap_or(false)
}

pub(super) fn has_outer_columns(plan: &LogicalPlan) -> bool {
    has_expression(plan, |expr| matches!(expr, Expr::OuterReferenceColumn(..)))
}

/// `expr`, which is about the columns of `input`, with `values` in their place.
pub(super) fn substitute(expr: &Expr, input: &LogicalPlan, values: &[Expr]) -> Result<Expr> {
    let substituted = expr.clone().unalias().transform_up(|expr| match &expr {
        Expr::Column(column) => Ok(Transformed::yes(values[input.schema().index_of_column(column)?].clone())),
        _ => Ok(Transformed::no(expr)),
    })?;
    Ok(substituted.data)
}
