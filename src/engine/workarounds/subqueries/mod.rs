//! Turns subqueries into joins. DataFusion's own rules lose the NULL of `IN`, `ANY` and `ALL`, lose the row that an
//! aggregate gives for no input, and refuse most ways of referring to the outer query.
//!
//! Nearly every subquery comes down to aggregates of its rows, joined to the outer row by the keys that tie the two:
//!
//! ```text
//! r.result IN (SELECT level FROM events e WHERE e.run = r.run)
//!
//! runs r LEFT JOIN (SELECT run, level, count(*) AS equal FROM events GROUP BY ALL) ON run = r.run AND level = r.result
//!        LEFT JOIN (SELECT run, count(*) AS rows, count(level) AS known FROM events GROUP BY ALL) ON run = r.run
//!
//! CASE WHEN equal > 0 THEN true WHEN rows = 0 THEN false WHEN r.result IS NULL OR known < rows THEN NULL ELSE false END
//! ```
//!
//! A count with no match is 0. `correlation` finds the keys, and `domain` makes some where there are none to find.
//! `EXISTS` and `IN` that stand alone in a `WHERE` become semi joins.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/25336>, <https://github.com/apache/datafusion/issues/25347>

mod correlation;
mod domain;

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, ScalarValue};
use datafusion::error::Result;
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::functions_aggregate::expr_fn::{count, first_value, max, min};
use datafusion::logical_expr::expr::{Exists, InSubquery, SetComparison, SetQuantifier};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{
    Distinct, Expr, ExprSchemable, FetchType, Join, JoinType, LogicalPlan, LogicalPlanBuilder, Operator, SkipType,
    Sort, binary_expr, lit, not, when,
};

use super::plans::{Names, aggregate, columns, filter, join, project};
use crate::engine::SqlError;
use crate::engine::functions::scalar::{Scalar, SqlType};
use correlation::{Correlated, Outer};
pub(super) use domain::ROW_KEY;

pub(super) static ONLY_VALUE: Scalar = Scalar {
    syntax: "__only_value(value, rows)",
    description: "The value of a subquery, which may not have more than one row.",
    takes: &[&[SqlType::Any, SqlType::Integer]],
    gives: SqlType::Any,
    invoke: |arguments| {
        if arguments[1].as_primitive::<Int64Type>().iter().any(|rows| rows > Some(1)) {
            let error = SqlError::new("a subquery that stands for one value gave more than one row");
            return Err(error.with_help("use an aggregate, or ORDER BY with LIMIT 1").into());
        }
        Ok(arguments[0].clone())
    },
};

pub(super) struct Subqueries<'a> {
    pub(super) names: &'a Names,
    /// Whether DataFusion runs a subquery that gives one constant value, ahead of the query.
    pub(super) leaves_constants: bool,
}

impl Subqueries<'_> {
    /// The step without subqueries. Those inside them are gone already.
    pub(super) fn rewrite(&self, step: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
        if let LogicalPlan::Join(lateral) = &step
            && let Some(joined) = self.lateral(lateral)?
        {
            return Ok(Transformed::yes(joined));
        }
        if !step.expressions().iter().any(|expr| self.has_subquery(expr)) {
            return Ok(Transformed::no(step));
        }
        let output = columns(&step);
        let rewritten = match step {
            LogicalPlan::Filter(step) => self.in_filter(Arc::unwrap_or_clone(step.input), step.predicate)?,
            LogicalPlan::Join(step) => self.in_join(step)?,
            LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_) => return self.in_step(step).map(Transformed::yes),
            LogicalPlan::Sort(step) => self.in_step(with_unselected_columns(step)?)?,
            LogicalPlan::Window(_) | LogicalPlan::Distinct(_) => self.in_step(step)?,
            other => return Ok(Transformed::no(other)),
        };
        project(rewritten, output).map(Transformed::yes)
    }

    fn is_subquery(&self, expr: &Expr) -> bool {
        match expr {
            Expr::ScalarSubquery(scalar) => {
                !self.leaves_constants
                    || correlation::has_outer_columns(&scalar.subquery)
                    || hides_a_null(&scalar.subquery)
            }
            other => matches!(other, Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_)),
        }
    }

    fn has_subquery(&self, expr: &Expr) -> bool {
        expr.exists(|part| Ok(self.is_subquery(part))).unwrap_or(false)
    }

    fn in_filter(&self, input: LogicalPlan, condition: Expr) -> Result<LogicalPlan> {
        let (nested, plain): (Vec<_>, _) =
            split_conjunction_owned(condition).into_iter().partition(|it| self.has_subquery(it));
        let mut rows = Rows::new(filter(input, plain)?, self.names);
        for condition in nested {
            if !self.filter_by_semi_join(&mut rows, &condition)? {
                let condition = self.replace(&mut rows, condition)?.data;
                rows.plan = filter(rows.plan, vec![condition])?;
            }
        }
        Ok(rows.plan)
    }

    /// False if the condition is not of a kind that a semi or anti join can test.
    fn filter_by_semi_join(&self, rows: &mut Rows, condition: &Expr) -> Result<bool> {
        let (subquery, join_type, comparison) = match condition {
            Expr::Exists(Exists { subquery, negated }) => {
                let join_type = if *negated { JoinType::LeftAnti } else { JoinType::LeftSemi };
                (whether_any(&subquery.subquery), join_type, None)
            }
            Expr::InSubquery(InSubquery { expr, subquery, negated: false }) if !self.has_subquery(expr) => {
                (&*subquery.subquery, JoinType::LeftSemi, Some(expr))
            }
            _ => return Ok(false),
        };
        let mut inner = rows.outer.tie(subquery)?;
        inner.conditions.extend(comparison.map(|value| Expr::clone(value).eq(inner.values[0].clone())));
        // Without a condition, a count is far quicker than a join.
        if inner.conditions.is_empty() {
            return Ok(false);
        }
        rows.plan = join(rows.plan.clone(), join_type, inner.plan, inner.conditions)?;
        Ok(true)
    }

    /// A subquery in `ON` is computed for the side that it is about. That of an inner join may be about both.
    fn in_join(&self, mut step: Join) -> Result<LogicalPlan> {
        let Some(condition) = step.filter.take() else { return Ok(LogicalPlan::Join(step)) };
        if step.join_type == JoinType::Inner {
            return self.in_filter(LogicalPlan::Join(step), condition);
        }
        let mut sides = [&step.left, &step.right].map(|side| Rows::new(LogicalPlan::clone(side), self.names));
        let condition = condition.transform_up(|expr| {
            if !self.is_subquery(&expr) {
                return Ok(Transformed::no(expr));
            }
            match sides.each_ref().map(|side| side.outer.is_used_by(&expr) || side.is_used_by(&expr)) {
                [true, true] => {
                    Err(SqlError::new("a subquery in the ON of an outer join cannot use both of its sides")
                        .with_help("join the pairs that match in a WITH query, and then join that")
                        .into())
                }
                [_, uses_right] => sides[usize::from(uses_right)].value_of(expr).map(Transformed::yes),
            }
        })?;
        let [left, right] = sides.map(|side| Arc::new(side.plan));
        LogicalPlan::Join(Join { left, right, filter: Some(condition.data), ..step }).recompute_schema()
    }

    fn in_step(&self, step: LogicalPlan) -> Result<LogicalPlan> {
        let mut rows = Rows::new(step.inputs()[0].clone(), self.names);
        let names = NamePreserver::new(&step);
        let step = step.map_expressions(|expr| {
            let name = names.save(&expr);
            Ok(self.replace(&mut rows, expr)?.update_data(|expr| name.restore(expr)))
        })?;
        step.data.map_children(|_| Ok(Transformed::yes(rows.plan.clone())))?.data.recompute_schema()
    }

    fn replace(&self, rows: &mut Rows, expr: Expr) -> Result<Transformed<Expr>> {
        expr.transform_up(|expr| {
            if self.is_subquery(&expr) { rows.value_of(expr).map(Transformed::yes) } else { Ok(Transformed::no(expr)) }
        })
    }

    /// `None` unless the right side of the join is a `LATERAL` subquery.
    fn lateral(&self, step: &Join) -> Result<Option<LogicalPlan>> {
        let right = match &*step.right {
            LogicalPlan::SubqueryAlias(alias) => &*alias.input,
            other => other,
        };
        let LogicalPlan::Subquery(subquery) = right else { return Ok(None) };
        let outer = Outer::new(LogicalPlan::clone(&step.left), self.names);
        let (rows, mut conditions) =
            outer.tie_with_own_values(&subquery.subquery)?.under_names(&step.right.schema().columns())?;
        conditions
            .extend(step.on.iter().map(|(left, right)| left.clone().eq(right.clone())).chain(step.filter.clone()));
        let joined = join(LogicalPlan::clone(&step.left), step.join_type, rows, conditions)?;
        let joined = self.rewrite(joined)?.data;
        project(joined, step.schema.columns().into_iter().map(Expr::Column).collect()).map(Some)
    }
}

/// Whether it may have no row, and so be NULL, while DataFusion takes it to be never NULL because its column is.
/// A computed column may come to be so, as `trim('a')` does once it is worked out.
fn hides_a_null(subquery: &LogicalPlan) -> bool {
    fn has_one_row(plan: &LogicalPlan) -> bool {
        match plan {
            LogicalPlan::Projection(step) => has_one_row(&step.input),
            LogicalPlan::Aggregate(step) => step.group_expr.is_empty(),
            LogicalPlan::EmptyRelation(step) => step.produce_one_row,
            _ => false,
        }
    }
    fn is_stored(plan: &LogicalPlan, index: usize) -> bool {
        use LogicalPlan::*;
        match plan {
            Projection(step) => {
                let source = step.expr[index].try_as_col().and_then(|it| step.input.schema().maybe_index_of_column(it));
                source.is_some_and(|index| is_stored(&step.input, index))
            }
            Filter(_) | Sort(_) | Limit(_) | SubqueryAlias(_) => is_stored(plan.inputs()[0], index),
            other => matches!(other, TableScan(_)),
        }
    }
    let stays_nullable = subquery.schema().field(0).is_nullable() && is_stored(subquery, 0);
    !stays_nullable && !has_one_row(subquery)
}

/// A subquery in `ORDER BY` may use columns that are not selected.
fn with_unselected_columns(mut sort: Sort) -> Result<LogicalPlan> {
    if let LogicalPlan::Projection(selected) = &*sort.input {
        let mut hidden = selected.input.schema().columns();
        let shown = selected.schema.columns();
        hidden.retain(|column| {
            column.relation.is_some()
                && !shown.contains(column)
                && !shown.contains(&Column::new_unqualified(&column.name))
        });
        let exprs = selected.expr.iter().cloned().chain(hidden.into_iter().map(Expr::Column)).collect();
        sort.input = Arc::new(project(LogicalPlan::clone(&selected.input), exprs)?);
    }
    Ok(LogicalPlan::Sort(sort))
}

/// The subquery without the steps that do not change whether it has a row.
fn whether_any(subquery: &LogicalPlan) -> &LogicalPlan {
    match subquery {
        LogicalPlan::Projection(step) => whether_any(&step.input),
        LogicalPlan::Sort(step) => whether_any(&step.input),
        LogicalPlan::Distinct(Distinct::All(input)) => whether_any(input),
        LogicalPlan::Limit(step)
            if matches!(step.get_skip_type(), Ok(SkipType::Literal(0)))
                && matches!(step.get_fetch_type(), Ok(FetchType::Literal(Some(1..)))) =>
        {
            whether_any(&step.input)
        }
        other => other,
    }
}

/// What an aggregate gives for no rows, where `column` is NULL because there was no group.
fn or_default(column: Expr, call: &Expr, data_type: &DataType) -> Result<Expr> {
    let Expr::AggregateFunction(call) = call.clone().unalias() else { return Ok(column) };
    let default = call.func.default_value(data_type)?;
    Ok(if default.is_null() { column } else { coalesce(vec![column, lit(default)]) })
}

/// The rows of the outer query, to which the columns that stand for subqueries are joined.
struct Rows<'a> {
    plan: LogicalPlan,
    outer: Outer<'a>,
}

impl<'a> Rows<'a> {
    fn new(plan: LogicalPlan, names: &'a Names) -> Rows<'a> {
        Rows { outer: Outer::new(plan.clone(), names), plan }
    }

    fn is_used_by(&self, expr: &Expr) -> bool {
        expr.column_refs().iter().any(|column| self.plan.schema().has_column(column))
    }

    /// What to compute in place of a subquery.
    fn value_of(&mut self, subquery: Expr) -> Result<Expr> {
        let negated_if = |is_negated, value| if is_negated { not(value) } else { value };
        Ok(match subquery {
            Expr::ScalarSubquery(scalar) => self.scalar(&scalar.subquery)?,
            Expr::Exists(Exists { subquery, negated }) => negated_if(negated, self.exists(&subquery.subquery)?),
            Expr::InSubquery(InSubquery { expr, subquery, negated }) => {
                negated_if(negated, self.any(*expr, Operator::Eq, &subquery.subquery)?)
            }
            Expr::SetComparison(SetComparison { expr, subquery, op, quantifier }) => match (quantifier, op.negate()) {
                (SetQuantifier::All, Some(opposite)) => not(self.any(*expr, opposite, &subquery.subquery)?),
                _ => self.any(*expr, op, &subquery.subquery)?,
            },
            other => other,
        })
    }

    fn scalar(&mut self, subquery: &LogicalPlan) -> Result<Expr> {
        if let LogicalPlan::Projection(output) = subquery
            && let LogicalPlan::Aggregate(total) = &*output.input
            && total.group_expr.is_empty()
            && !total.aggr_expr.iter().any(Expr::contains_outer)
        {
            let inner = self.outer.tie_by_keys(&total.input)?;
            let calls = total.aggr_expr.iter().map(|call| correlation::substitute(call, &total.input, &inner.values));
            let results = self.aggregates(&inner, calls.collect::<Result<_>>()?)?;
            return self.outer.localize(correlation::substitute(&output.expr[0], &output.input, &results)?);
        }
        let inner = self.outer.tie_by_keys(subquery)?;
        let results = self.aggregates(&inner, vec![first_value(inner.values[0].clone(), Vec::new()), count(lit(1))])?;
        Ok(ONLY_VALUE.call(results))
    }

    fn exists(&mut self, subquery: &LogicalPlan) -> Result<Expr> {
        let inner = self.outer.tie(whether_any(subquery))?;
        if inner.keys().is_some() {
            return Ok(self.aggregates(&inner, vec![count(lit(1))])?.remove(0).gt(lit(0_i64)));
        }
        // The mark takes the qualifier of the right side, which keeps it apart from the marks of other joins.
        let qualifier = self.outer.names.next();
        let qualify = |condition: Expr| {
            let qualified = condition.transform_up(|expr| match expr {
                Expr::Column(column) if inner.plan.schema().has_column(&column) => {
                    Ok(Transformed::yes(Expr::Column(Column::new(Some(qualifier.as_str()), column.name))))
                }
                other => Ok(Transformed::no(other)),
            });
            qualified.map(|it| it.data)
        };
        let conditions = inner.conditions.iter().cloned().map(qualify).collect::<Result<_>>()?;
        let right = LogicalPlanBuilder::from(inner.plan).alias(qualifier.as_str())?.build()?;
        self.plan = join(self.plan.clone(), JoinType::LeftMark, right, conditions)?;
        Ok(Expr::Column(Column::new(Some(qualifier), "mark")))
    }

    /// `value op ANY (subquery)`
    fn any(&mut self, value: Expr, op: Operator, subquery: &LogicalPlan) -> Result<Expr> {
        let inner = self.outer.tie_by_keys(subquery)?;
        let item = inner.values[0].clone();
        let mut calls = vec![count(lit(1)), count(item.clone())];
        if op != Operator::Eq {
            calls.extend([min(item.clone()), max(item.clone())]);
        }
        let results = self.aggregates(&inner, calls)?;
        let (rows, known) = (results[0].clone(), results[1].clone());
        let is_true = if op == Operator::Eq {
            let conditions = [inner.conditions.clone(), vec![value.clone().eq(item)]].concat();
            self.aggregates(&Correlated { conditions, ..inner }, vec![count(lit(1))])?.remove(0).gt(lit(0_i64))
        } else {
            // If it holds for any item, it holds for the least or for the greatest.
            binary_expr(value.clone(), op, results[2].clone()).or(binary_expr(value.clone(), op, results[3].clone()))
        };
        let is_unknown = rows.clone().gt(lit(0_i64)).and(value.is_null().or(known.lt(rows)));
        when(is_true, lit(true)).when(is_unknown, lit(ScalarValue::Boolean(None))).otherwise(lit(false))
    }

    /// The value of each call over the rows of `inner` that belong to an outer row.
    fn aggregates(&mut self, inner: &Correlated, calls: Vec<Expr>) -> Result<Vec<Expr>> {
        let keys =
            inner.keys().ok_or_else(|| SqlError::new("a subquery cannot refer to the outer query in this way"))?;
        let (groups, key_columns) = self.outer.names.give(keys.inner);
        let (named_calls, results) = self.outer.names.give(calls.clone());
        let grouped = aggregate(inner.plan.clone(), groups, named_calls)?;
        let defaults = results.into_iter().zip(&calls).map(|(column, call)| {
            let data_type = column.get_type(grouped.schema())?;
            or_default(column, call, &data_type)
        });
        let defaults = defaults.collect::<Result<_>>()?;
        let equalities = key_columns.into_iter().zip(keys.outer).map(|(inner, outer)| inner.eq(outer));
        // A join holds its left side in memory, and keeps the order of its right side.
        self.plan = join(grouped, JoinType::Right, self.plan.clone(), equalities.chain(keys.others).collect())?;
        Ok(defaults)
    }
}
