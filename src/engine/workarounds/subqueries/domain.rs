//! Runs a subquery for all outer rows at once, however it refers to them (Neumann and Kemper, "Unnesting Arbitrary
//! Queries", 2015).
//!
//! The domain is the distinct values of the outer columns that the subquery uses. It is joined in at the bottom of the
//! subquery, and every step above works on each of its rows apart:
//!
//! ```text
//! SELECT message FROM events WHERE ts < t.start_ts ORDER BY ts DESC LIMIT 1
//!
//! SELECT message, d.start_ts FROM (SELECT DISTINCT start_ts FROM t) d, events WHERE ts < d.start_ts
//! QUALIFY row_number() OVER (PARTITION BY d.start_ts ORDER BY ts DESC) <= 1
//! ```
//!
//! The result is tied to the outer row by `d.start_ts` being `t.start_ts`, NULL or not.

use std::sync::Arc;

use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use datafusion::common::NullEquality;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::{DataFusionError, Result};
use datafusion::functions::core::expr_fn::coalesce;
use datafusion::logical_expr::{
    Aggregate, Distinct, Expr, ExprSchemable, Join, JoinType, Limit, LogicalPlan, Projection, SortExpr, Union, Unnest,
    Window, cast, ident, lit,
};

use super::correlation::{Correlated, Outer, has_expression, substitute};
use super::or_default;
use crate::engine::SqlError;
use crate::engine::functions::scalar::{Scalar, SqlType};
use crate::engine::workarounds::plans::{aggregate, columns, extend, filter, join, named_as, numbered, project};

pub(in crate::engine::workarounds) static ROW_KEY: Scalar = Scalar {
    syntax: "__row_key(value)",
    description: "Bytes that are equal where the values are, or where both are NULL.",
    takes: &[&[SqlType::Any]],
    gives: SqlType::Bytes,
    invoke: |arguments| {
        let converter = RowConverter::new(vec![SortField::new(arguments[0].data_type().clone())])?;
        Ok(Arc::new(converter.convert_columns(arguments)?.try_into_binary()?))
    },
};

pub(super) struct Domain<'a> {
    outer: &'a Outer<'a>,
    /// What the subquery uses of the outer row, as the subquery writes it.
    uses: Vec<Expr>,
    /// The same, as the outer query writes it.
    outer_values: Vec<Expr>,
    /// Has at least the outer query's rows.
    source: LogicalPlan,
}

/// The rows of a step for each row of the domain.
struct Spread {
    plan: LogicalPlan,
    /// The step's columns, about those of `plan`.
    values: Vec<Expr>,
    /// The domain's columns.
    keys: Vec<Expr>,
}

impl<'a> Domain<'a> {
    pub(super) fn of(outer: &'a Outer<'a>, subquery: &LogicalPlan) -> Result<Domain<'a>> {
        let mut uses = Vec::new();
        subquery.apply(|step| {
            step.apply_expressions(|expr| {
                expr.apply(|part| {
                    if !is_outer_value(part, outer) {
                        return Ok(TreeNodeRecursion::Continue);
                    }
                    if !uses.contains(part) {
                        uses.push(part.clone());
                    }
                    Ok(TreeNodeRecursion::Jump)
                })
            })
        })?;
        let outer_values: Vec<Expr> = uses.iter().map(|value| outer.localize(value.clone())).collect::<Result<_>>()?;
        Ok(Domain { source: repeatable(&outer.plan, &outer_values)?, outer, uses, outer_values })
    }

    pub(super) fn tie(&self, subquery: &LogicalPlan) -> Result<Correlated> {
        let Spread { plan, values, keys } = self.spread(subquery)?;
        Ok(Correlated { plan, values, conditions: same(&self.outer_values, &keys) })
    }

    /// The domain itself, under new names.
    fn rows(&self) -> Result<Spread> {
        let (groups, keys) = self.outer.names.give(self.outer_values.clone());
        Ok(Spread { plan: aggregate(self.source.clone(), groups, Vec::new())?, values: Vec::new(), keys })
    }

    /// An expression of a step whose input has become `spread`.
    fn rewrite(&self, expr: &Expr, input: &LogicalPlan, spread: &Spread) -> Result<Expr> {
        let rewritten = substitute(expr, input, &spread.values)?.transform_down(|part| {
            Ok(match self.uses.iter().position(|used| *used == part) {
                Some(at) => Transformed::yes(spread.keys[at].clone()),
                None => Transformed::no(part),
            })
        })?;
        Ok(rewritten.data)
    }

    fn rewrite_all(&self, exprs: &[Expr], input: &LogicalPlan, spread: &Spread) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.rewrite(expr, input, spread)).collect()
    }

    fn rewrite_order(&self, order: &[SortExpr], input: &LogicalPlan, spread: &Spread) -> Result<Vec<SortExpr>> {
        order.iter().map(|sort| Ok(sort.with_expr(self.rewrite(&sort.expr, input, spread)?))).collect()
    }

    /// A plan that does not use the outer row, under new names and without keys.
    fn unspread(&self, plan: &LogicalPlan) -> Result<Spread> {
        let (renamed, values) = self.outer.names.give(columns(plan));
        Ok(Spread { plan: project(plan.clone(), renamed)?, values, keys: Vec::new() })
    }

    fn spread(&self, plan: &LogicalPlan) -> Result<Spread> {
        if !self.outer.is_used_in(plan) {
            let (domain, rows) = (self.rows()?, self.unspread(plan)?);
            let plan = join(domain.plan, JoinType::Inner, rows.plan, Vec::new())?;
            return Ok(Spread { plan, values: rows.values, keys: domain.keys });
        }
        match plan {
            LogicalPlan::SubqueryAlias(step) => self.spread(&step.input),
            // Only a limit gives a meaning to the order of a subquery.
            LogicalPlan::Sort(step) => self.spread(&step.input),
            LogicalPlan::Filter(step) => {
                let input = self.spread(&step.input)?;
                let condition = self.rewrite(&step.predicate, &step.input, &input)?;
                Ok(Spread { plan: filter(input.plan, vec![condition])?, ..input })
            }
            LogicalPlan::Projection(step) => self.projection(&step.expr, &step.input, self.spread(&step.input)?),
            LogicalPlan::Distinct(Distinct::All(input)) => {
                self.aggregate(&Aggregate::try_new(input.clone(), columns(input), Vec::new())?)
            }
            LogicalPlan::Distinct(Distinct::On(step)) => {
                let input = self.spread(&step.input)?;
                let partition = self.rewrite_all(&step.on_expr, &step.input, &input)?;
                let order = self.rewrite_order(step.sort_expr.as_deref().unwrap_or_default(), &step.input, &input)?;
                let firsts = self.by_number(input, partition, order, |number| vec![number.eq(lit(1_u64))])?;
                self.projection(&step.select_expr, &step.input, firsts)
            }
            LogicalPlan::Aggregate(step) => self.aggregate(step),
            LogicalPlan::Window(step) => self.window(step),
            LogicalPlan::Limit(step) => self.limit(step, &step.input),
            LogicalPlan::Union(step) => self.union(step),
            LogicalPlan::Join(step) => self.join(step),
            LogicalPlan::Unnest(step) => self.unnest(step),
            _ => Err(unsupported("refer to the outer query in this way")),
        }
    }

    fn projection(&self, exprs: &[Expr], input: &LogicalPlan, spread: Spread) -> Result<Spread> {
        let (named, values) = self.outer.names.give(self.rewrite_all(exprs, input, &spread)?);
        Ok(Spread { plan: project(spread.plan, [named, spread.keys.clone()].concat())?, values, keys: spread.keys })
    }

    fn aggregate(&self, step: &Aggregate) -> Result<Spread> {
        if matches!(step.group_expr.first(), Some(Expr::GroupingSet(_))) {
            return Err(unsupported("have grouping sets and refer to the outer query"));
        }
        let input = self.spread(&step.input)?;
        let (groups, group_columns) = self.outer.names.give(self.rewrite_all(&step.group_expr, &step.input, &input)?);
        let (calls, results) = self.outer.names.give(self.rewrite_all(&step.aggr_expr, &step.input, &input)?);
        let plan = aggregate(input.plan, [input.keys.clone(), groups].concat(), calls)?;
        if !step.group_expr.is_empty() {
            return Ok(Spread { plan, values: [group_columns, results].concat(), keys: input.keys });
        }
        // Without groups there is a row even where there is no input.
        let domain = self.rows()?;
        let values = results.into_iter().zip(&step.aggr_expr).map(|(column, call)| {
            let data_type = column.get_type(plan.schema())?;
            or_default(column, call, &data_type)
        });
        let (named, values) = self.outer.names.give(values.collect::<Result<Vec<_>>>()?);
        let joined = join(plan, JoinType::Right, domain.plan, same(&input.keys, &domain.keys))?;
        Ok(Spread { plan: extend(joined, named)?, values, keys: domain.keys })
    }

    fn window(&self, step: &Window) -> Result<Spread> {
        let input = self.spread(&step.input)?;
        let mut calls = self.rewrite_all(&step.window_expr, &step.input, &input)?;
        for call in &mut calls {
            if let Expr::WindowFunction(call) = call {
                call.params.partition_by.splice(..0, input.keys.clone());
            }
        }
        let (calls, results) = self.outer.names.give(calls);
        let plan = LogicalPlan::Window(Window::try_new(calls, Arc::new(input.plan))?);
        Ok(Spread { plan, values: [input.values, results].concat(), keys: input.keys })
    }

    fn limit(&self, step: &Limit, input: &LogicalPlan) -> Result<Spread> {
        let (spread, order) = match input {
            LogicalPlan::Projection(Projection { expr, input, .. }) if matches!(**input, LogicalPlan::Sort(_)) => {
                return self.projection(expr, input, self.limit(step, input)?);
            }
            LogicalPlan::Sort(sort) => {
                let spread = self.spread(&sort.input)?;
                let order = self.rewrite_order(&sort.expr, &sort.input, &spread)?;
                (spread, order)
            }
            unordered => (self.spread(unordered)?, Vec::new()),
        };
        let count = |count: &Expr, unless_null: i64| {
            Ok::<_, DataFusionError>(coalesce(vec![self.rewrite(count, input, &spread)?, lit(unless_null)]))
        };
        let skip = step.skip.as_deref().map_or(Ok(lit(0_i64)), |skip| count(skip, 0))?;
        let fetch = step.fetch.as_deref().map_or(Ok(lit(i64::MAX)), |fetch| count(fetch, i64::MAX))?;
        self.by_number(spread, Vec::new(), order, |number| {
            let place = cast(number, DataType::Int64) - skip;
            vec![place.between(lit(1_i64), fetch)]
        })
    }

    /// Numbers the rows of each partition for each row of the domain, and keeps those whose number passes.
    fn by_number(
        &self,
        input: Spread,
        partition: Vec<Expr>,
        order: Vec<SortExpr>,
        conditions: impl FnOnce(Expr) -> Vec<Expr>,
    ) -> Result<Spread> {
        let number = self.outer.names.next();
        let plan = numbered(input.plan, [input.keys.clone(), partition].concat(), order, &number)?;
        Ok(Spread { plan: filter(plan, conditions(ident(number)))?, ..input })
    }

    fn union(&self, step: &Union) -> Result<Spread> {
        let width = step.schema.fields().len();
        let names: Vec<String> = (0..width + self.uses.len()).map(|_| self.outer.names.next()).collect();
        let branch = |input: &Arc<LogicalPlan>| {
            let Spread { plan, values, keys } = self.spread(input)?;
            project(plan, values.into_iter().chain(keys).zip(&names).map(|(value, name)| value.alias(name)).collect())
                .map(Arc::new)
        };
        let plan = LogicalPlan::Union(Union::try_new_with_loose_types(
            step.inputs.iter().map(branch).collect::<Result<_>>()?,
        )?);
        let mut values: Vec<Expr> = names.iter().map(ident).collect();
        let keys = values.split_off(width);
        Ok(Spread { plan, values, keys })
    }

    fn join(&self, step: &Join) -> Result<Spread> {
        use JoinType::*;
        // A side whose rows show without a match needs the domain, and so does one that uses it.
        let keeps_right = matches!(step.join_type, Right | Full | RightSemi | RightAnti | RightMark);
        let spreads_right = keeps_right || self.outer.is_used_in(&step.right);
        let keeps_left = matches!(step.join_type, Left | Full | LeftSemi | LeftAnti | LeftMark);
        let spreads_left = keeps_left || !spreads_right || self.outer.is_used_in(&step.left);
        let side = |plan, is_spread| if is_spread { self.spread(plan) } else { self.unspread(plan) };
        let (left, right) = (side(&step.left, spreads_left)?, side(&step.right, spreads_right)?);

        let pairs = join(LogicalPlan::clone(&step.left), Inner, LogicalPlan::clone(&step.right), Vec::new());
        let keys = if spreads_left { left.keys.clone() } else { right.keys.clone() };
        let mut conditions = same(&left.keys, &right.keys);
        for (left_key, right_key) in &step.on {
            let left_key = self.rewrite(left_key, &step.left, &left)?;
            let right_key = self.rewrite(right_key, &step.right, &right)?;
            match step.null_equality {
                NullEquality::NullEqualsNull => conditions.extend(same(&[left_key], &[right_key])),
                NullEquality::NullEqualsNothing => conditions.push(left_key.eq(right_key)),
            }
        }
        let both =
            Spread { plan: left.plan.clone(), values: [left.values.clone(), right.values.clone()].concat(), keys };
        if let Some(condition) = &step.filter {
            conditions.push(self.rewrite(condition, &pairs?, &both)?);
        }
        let plan = join(left.plan, step.join_type, right.plan, conditions)?;
        Ok(match step.join_type {
            Inner | Left => Spread { plan, ..both },
            Right => Spread { plan, values: both.values, keys: right.keys },
            LeftSemi | LeftAnti => Spread { plan, ..left },
            RightSemi | RightAnti => Spread { plan, ..right },
            Full => {
                let either = left.keys.into_iter().zip(right.keys).map(|(left, right)| coalesce(vec![left, right]));
                let (named, keys) = self.outer.names.give(either);
                Spread { plan: extend(plan, named)?, values: both.values, keys }
            }
            LeftMark => {
                let (mark, value) = self.outer.names.give(columns(&plan).pop());
                let mut output = columns(&plan);
                output.splice(output.len() - 1.., mark);
                Spread { plan: project(plan, output)?, values: [left.values, value].concat(), keys: left.keys }
            }
            RightMark => return Err(unsupported("refer to the outer query in this way")),
        })
    }

    fn unnest(&self, step: &Unnest) -> Result<Spread> {
        let input = self.spread(&step.input)?;
        // An unnesting finds its columns by name, so the input gets its own back.
        let values = input.values.into_iter().zip(step.input.schema().columns());
        let named = values.map(|(value, column)| named_as(value, &column));
        let rows = project(input.plan, named.chain(input.keys.clone()).collect())?;
        let unnested = Unnest::try_new(Arc::new(rows), step.exec_columns.clone(), step.options.clone())?;
        let (named, values) = self.outer.names.give(step.schema.columns().into_iter().map(Expr::Column));
        Ok(Spread {
            plan: project(LogicalPlan::Unnest(unnested), [named, input.keys.clone()].concat())?,
            values,
            keys: input.keys,
        })
    }
}

/// An outer column, or a field of one: `attrs['job']` has far fewer values than `attrs`.
fn is_outer_value(expr: &Expr, outer: &Outer) -> bool {
    match expr {
        Expr::ScalarFunction(call) if call.name() == "get_field" => {
            is_outer_value(&call.args[0], outer) && call.args[1..].iter().all(|key| key.as_literal().is_some())
        }
        other => outer.owns(other),
    }
}

fn same(left: &[Expr], right: &[Expr]) -> Vec<Expr> {
    let key = |value: &Expr| ROW_KEY.call(vec![value.clone()]);
    left.iter().zip(right).map(|(left, right)| key(left).eq(key(right))).collect()
}

fn unsupported(what: &str) -> DataFusionError {
    SqlError::new(format!("a subquery cannot {what}")).with_help("write it as a join").into()
}

/// A plan with at least the `values` that `plan` has, however often it is run: `plan` itself, less any sampling.
fn repeatable(plan: &LogicalPlan, values: &[Expr]) -> Result<LogicalPlan> {
    if !has_expression(plan, Expr::is_volatile_node) {
        return Ok(plan.clone());
    }
    match plan {
        LogicalPlan::Limit(_) | LogicalPlan::Sort(_) | LogicalPlan::Filter(_) => repeatable(plan.inputs()[0], values),
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Projection(_) => {
            let input = plan.inputs()[0];
            let output = if let LogicalPlan::Projection(step) = plan { step.expr.clone() } else { columns(input) };
            let below = values.iter().map(|value| substitute(value, plan, &output)).collect::<Result<Vec<_>>>()?;
            if below.iter().any(Expr::is_volatile) {
                return Err(random_rows());
            }
            Ok(plan.clone().map_children(|input| repeatable(&input, &below).map(Transformed::yes))?.data)
        }
        _ => Err(random_rows()),
    }
}

fn random_rows() -> DataFusionError {
    SqlError::new("a subquery of this kind cannot refer to rows that are made by chance")
        .with_help("keep the outer rows with CREATE TABLE first")
        .into()
}
