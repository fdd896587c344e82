//! What works around faults of DataFusion, one to a file.
//!
//! `tests.rs` asks plain DataFusion a query for each, and fails once that answers rightly: the file can then go.

pub(super) mod chains;
mod clashing_names;
mod fields;
mod intervals;
mod join_inputs;
mod keys;
mod lossy_casts;
mod lost_order;
mod marker;
mod moved_filters;
mod negative_zero;
mod null_keys;
mod once;
mod overflow;
mod plans;
mod recursion;
mod running_extremes;
mod semi_joins;
pub(super) mod series;
mod set_operations;
mod simplifier;
mod subqueries;
#[cfg(test)]
mod tests;
mod totals;
mod using;
mod windows;

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::common::tree_node::TransformedResult;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use datafusion::optimizer::{AnalyzerRule, Optimizer, OptimizerRule};

use super::sql::rounding::mark_written_cast;
pub(super) use clashing_names::repair as repair_clashing_names;
pub(super) use join_inputs::HideFromJoins;
pub(super) use lost_order::RestoreOrder;
pub(super) use marker::Marker;
pub(super) use moved_filters::WhereSafe;
use plans::Names;
pub(super) use plans::rewrite_expressions;
use subqueries::Subqueries;
pub(super) use using::spell_out as spell_out_using;
pub(super) use windows::replacing as replacing_window;

/// Adds the functions that the rewritten plans call. A cluster's nodes find them by name.
pub(super) fn register_functions(session: &mut SessionState) -> Result<()> {
    let scalars = [&intervals::LENGTH, &intervals::IN_DAYS, &subqueries::ONLY_VALUE, &subqueries::ROW_KEY];
    for function in scalars.into_iter().map(|scalar| scalar.udf()).chain(Marker::ALL.map(Marker::udf)) {
        session.register_udf(function.into())?;
    }
    session.register_udf(chains::CHAIN.clone())?;
    windows::register(session)
}

/// DataFusion's rules for logical plans, with ours among them.
pub(super) fn optimizer_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let mut rules = Optimizer::new().rules;
    let guarded: [Arc<dyn OptimizerRule + Send + Sync>; 3] = [
        Arc::new(simplifier::Simplifier::default()),
        Arc::new(totals::PushDownToTotals::default()),
        Arc::new(null_keys::FindKeys::Early),
    ];
    for ours in guarded {
        for rule in rules.iter_mut().filter(|rule| rule.name() == ours.name()) {
            *rule = ours.clone();
        }
    }
    // The last rule drops the columns that nothing needs any more.
    rules.insert(rules.len() - 1, Arc::new(null_keys::FindKeys::Last));
    rules.insert(rules.len() - 1, Arc::new(semi_joins::DistinctKeys));
    rules.insert(rules.len() - 1, Arc::new(fields::ReadFieldsEarly));
    rules.push(Arc::new(recursion::AllowNulls));
    rules
}

/// DataFusion's coercion of types, with the rewrites that come before and after it.
#[derive(Debug)]
pub(super) struct Coercion;

impl AnalyzerRule for Coercion {
    fn name(&self) -> &str {
        "type_coercion"
    }

    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
        let names = &Names::new("__");
        let prepared = plan.transform_up_with_subqueries(|step| {
            once::compute_once(keys::drop_repeats(step))?.transform_data(|step| {
                // DataFusion has added its casts to `VALUES` already.
                let has_written_casts = !matches!(step, LogicalPlan::Values(_));
                rewrite_expressions(step, |expr, schema| match expr {
                    Expr::Cast(_) if has_written_casts => mark_written_cast(expr, schema),
                    Expr::ScalarFunction(call) if Marker::Named.is_on(expr) => Some(call.args[0].clone()),
                    other => intervals::order_window(other, schema),
                })
            })
        })?;
        let typed = TypeCoercion::new().analyze(prepared.data, config)?;

        let subqueries =
            Subqueries { names, leaves_constants: config.optimizer.enable_physical_uncorrelated_scalar_subquery };
        let joined = typed
            .transform_up_with_subqueries(|step| set_operations::count_copies(step, names))?
            .transform_data(|plan| plan.transform_up_with_subqueries(|step| subqueries.rewrite(step)))?;
        let typed = if joined.transformed { TypeCoercion::new().analyze(joined.data, config)? } else { joined.data };

        typed.transform_up_with_subqueries(|step| intervals::compare_by_length(step, names)).data()
    }
}

/// The rewrites that come last, when types are settled and no more casts are added.
#[derive(Debug)]
pub(super) struct Finish;

impl AnalyzerRule for Finish {
    fn name(&self) -> &str {
        "finish"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let names = &Names::new("__last");
        let rewrite = |expr: &Expr, schema: &DFSchema| {
            lossy_casts::hide(expr, schema)
                .or_else(|| overflow::check_operator(expr, schema))
                .or_else(|| windows::simplify_call(expr))
                .or_else(|| intervals::part_of_difference(expr, schema))
        };
        let keyed = plan.transform_up_with_subqueries(|step| {
            negative_zero::make_plain(step)?.transform_data(|step| keys::set_apart(step, names))
        })?;
        let rewritten = keyed.data.transform_up_with_subqueries(|step| {
            rewrite_expressions(step, rewrite)?.transform_data(|step| overflow::widen_sums(step, names))
        })?;
        // By now `bool_or` has become `max`.
        rewritten.data.transform_up_with_subqueries(running_extremes::hide).data()
    }
}
