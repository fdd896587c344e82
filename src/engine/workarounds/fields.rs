//! Computes `attrs['key']` right above the scan, which finds one entry far faster than it builds the map.
//!
//! DataFusion has rules for this. They mix up the columns that they add once a plan has a few joins or subqueries.
//!
//! Upstream: <https://github.com/apache/datafusion/issues/25414>

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema};
use datafusion::error::Result;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, Projection, ScalarUDF};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use super::plans::{columns, extend, project, rewrite_expressions};

#[derive(Debug)]
pub(super) struct ReadFieldsEarly;

/// `map[key]`
#[derive(Clone)]
struct Lookup {
    function: Arc<ScalarUDF>,
    map: Column,
    key: Expr,
}

impl Lookup {
    fn of(expr: &Expr, schema: &DFSchema) -> Option<Lookup> {
        let Expr::ScalarFunction(call) = expr else { return None };
        let [value @ Expr::Column(map), key @ Expr::Literal(..)] = call.args.as_slice() else { return None };
        let is_lookup = call.name() == "get_field" && matches!(value.get_type(schema), Ok(DataType::Map(..)));
        is_lookup.then(|| Lookup { function: call.func.clone(), map: map.clone(), key: key.clone() })
    }
}

impl OptimizerRule for ReadFieldsEarly {
    fn name(&self) -> &str {
        "read_fields_early"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, mut step: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        use LogicalPlan::*;
        let is_on_scan = matches!(&step, Projection(projection) if matches!(*projection.input, TableScan(_)));
        if is_on_scan || !matches!(step, Projection(_) | Aggregate(_) | Filter(_) | Sort(_) | Window(_) | Join(_)) {
            return Ok(Transformed::no(step));
        }
        let schema = merge_schema(&step.inputs());
        let mut lookups: Vec<(Expr, Lookup)> = Vec::new();
        step.apply_expressions(|expr| {
            expr.apply(|part| {
                if let Some(lookup) = Lookup::of(part, &schema)
                    && lookups.iter().all(|(known, _)| known != part)
                {
                    lookups.push((part.clone(), lookup));
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
        let output = columns(&step);
        let mut provided: Vec<(Expr, Column)> = Vec::new();
        for (expr, lookup) in lookups {
            let column;
            (step, column) = provide_to(step, &lookup, &config.alias_generator().next("__field"))?;
            provided.extend(column.map(|column| (expr, column)));
        }
        if provided.is_empty() {
            return Ok(Transformed::no(step));
        }
        let column_for =
            |expr: &Expr, _: &DFSchema| Some(Expr::Column(provided.iter().find(|(known, _)| known == expr)?.1.clone()));
        let step = rewrite_expressions(step, column_for)?.data.recompute_schema()?;
        Ok(Transformed::yes(if step.schema().fields().len() == output.len() { step } else { project(step, output)? }))
    }
}

/// The step with the lookup as one more column of an input, if it can be had from a scan.
fn provide_to(step: LogicalPlan, lookup: &Lookup, name: &str) -> Result<(LogicalPlan, Option<Column>)> {
    let mut column = None;
    let step = step.map_children(|input| {
        match input.schema().has_column(&lookup.map).then(|| provide(&input, lookup, name)) {
            Some(found) => Ok(match found? {
                Some((input, provided)) => {
                    column = Some(provided);
                    Transformed::yes(input)
                }
                None => Transformed::no(input),
            }),
            None => Ok(Transformed::no(input)),
        }
    })?;
    Ok((step.data, column))
}

/// The plan with the lookup as one more column of its own. A lookup in a NULL map is NULL, as an outer join needs.
fn provide(plan: &LogicalPlan, lookup: &Lookup, name: &str) -> Result<Option<(LogicalPlan, Column)>> {
    let at = plan.schema().index_of_column(&lookup.map)?;
    let as_input = |map: Column| provide_to(plan.clone(), &Lookup { map, ..lookup.clone() }, name);
    let (plan, column) = match plan {
        LogicalPlan::TableScan(_) => {
            let value = lookup.function.call(vec![Expr::Column(lookup.map.clone()), lookup.key.clone()]);
            return Ok(Some((extend(plan.clone(), vec![value.alias(name)])?, Column::new_unqualified(name))));
        }
        LogicalPlan::Projection(step) => {
            let Expr::Column(map) = step.expr[at].clone().unalias() else { return Ok(None) };
            if matches!(*step.input, LogicalPlan::TableScan(_)) {
                let value = lookup.function.call(vec![Expr::Column(map), lookup.key.clone()]).alias(name);
                let plan = project(LogicalPlan::clone(&step.input), [step.expr.clone(), vec![value]].concat())?;
                return Ok(Some((plan, Column::new_unqualified(name))));
            }
            let (LogicalPlan::Projection(Projection { mut expr, input, .. }), Some(column)) = as_input(map)? else {
                return Ok(None);
            };
            expr.push(Expr::Column(column.clone()));
            return Ok(Some((LogicalPlan::Projection(Projection::try_new(expr, input)?), column)));
        }
        LogicalPlan::SubqueryAlias(step) => {
            let (plan, column) = as_input(step.input.schema().qualified_field(at).into())?;
            (plan, column.map(|_| Column::new(Some(step.alias.clone()), name)))
        }
        LogicalPlan::Filter(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::Join(_)
        | LogicalPlan::Window(_) => as_input(lookup.map.clone())?,
        _ => return Ok(None),
    };
    column.map(|column| Ok((plan.recompute_schema()?, column))).transpose()
}
