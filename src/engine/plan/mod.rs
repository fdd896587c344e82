//! The last changes to a physical plan: fast time joins, work on all cores, and one order of rows whatever the thread count.

mod chunks;
mod final_groups;
mod in_order;
mod meter;
mod partial_groups;
mod sort;
mod stand_in;
mod stop;
mod time_join;
mod top_rows;

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_optimizer::join_selection::JoinSelection;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_optimizer::projection_pushdown::ProjectionPushdown;
use datafusion::physical_plan::analyze::AnalyzeExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::projection::remove_unnecessary_projections;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{
    ChildrenPropertiesMode, ExecutionPlan, ExecutionPlanProperties, ReplaceChildrenOptions,
};
use tokio::runtime::Handle;

use super::scan::ScanExec;
use super::workarounds::{HideFromJoins, RestoreOrder, WhereSafe, replacing_window};
use in_order::InOrderExec;
pub(crate) use in_order::compact;
pub(super) use in_order::shrink_to_fit;
pub(super) use stand_in::{Batches, Job, Method, StandInExec};
pub(super) use stop::StopOnDrop;
use time_join::TimeJoinExec;
use top_rows::TopRowsExec;

pub(crate) type Plan = Arc<dyn ExecutionPlan>;
pub(super) type Rule = Arc<dyn PhysicalOptimizerRule + Send + Sync>;

const STAND_INS: [fn(&Plan) -> Option<StandInExec>; 4] =
    [replacing_window, sort::replacing, partial_groups::replacing, final_groups::replacing];

/// [`refine`], as the last rule of a session's optimizer.
#[derive(Debug)]
pub(super) struct Refine;

impl PhysicalOptimizerRule for Refine {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        refine(plan)
    }

    fn name(&self) -> &str {
        "refine"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// DataFusion's rule for projections, less the part that moves `end_ts IS NULL` out of a join's condition, after
/// which a time join could not be recognised.
#[derive(Debug)]
struct MergeProjections;

impl PhysicalOptimizerRule for MergeProjections {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        Ok(plan.transform_down(remove_unnecessary_projections)?.data)
    }

    fn name(&self) -> &str {
        "merge_projections"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// The rules that make the plain plan.
pub(super) fn rules() -> Vec<Rule> {
    let mut rules = PhysicalOptimizer::new().rules;
    for rule in rules.iter_mut().filter(|rule| rule.name() == ProjectionPushdown::new().name()) {
        *rule = Arc::new(MergeProjections);
    }
    for rule in rules.iter_mut().filter(|rule| rule.name().starts_with(FilterPushdown::new().name())) {
        *rule = Arc::new(WhereSafe(rule.clone()));
    }
    let choice_of_sides = rules.iter().position(|rule| rule.name() == JoinSelection::new().name());
    rules.insert(choice_of_sides.expect("DataFusion has this rule") + 1, Arc::new(HideFromJoins));
    // The last rule checks the plan.
    rules.insert(rules.len() - 1, Arc::new(RestoreOrder));
    rules
}

/// The plan to run on this machine. It has one partition.
pub(super) fn refine(plan: Plan) -> Result<Plan> {
    refine_steps(gather(plan)?)
}

/// Makes a plan of DataFusion's own steps bring its partitions together wherever their order would show.
pub(crate) fn gather(plan: Plan) -> Result<Plan> {
    let gathered = plan.transform_up(|step| {
        if step.is::<RepartitionExec>()
            && step.output_partitioning().partition_count() == 1
            && step.output_ordering().is_none()
        {
            return Ok(Transformed::yes(one_partition(step.children()[0].clone())));
        }
        if needs_one_partition(&step) || step.is::<AnalyzeExec>() {
            let children = step.children().into_iter().cloned().map(one_partition).collect();
            return with_children(step, children).map(Transformed::yes);
        }
        Ok(Transformed::no(step))
    })?;
    Ok(one_partition(gathered.data))
}

/// Puts our steps in the place of DataFusion's. No step's partitions change, so it suits a part of a plan too.
pub(crate) fn refine_steps(plan: Plan) -> Result<Plan> {
    let refined = plan.transform_up(|step| {
        let ours: Plan = if step.is::<CoalescePartitionsExec>() {
            Arc::new(InOrderExec::new(step.children()[0].clone(), step.properties().clone()))
        } else if let Some(join) = TimeJoinExec::replacing(&step)? {
            Arc::new(join)
        } else if let Some(stand_in) = STAND_INS.iter().find_map(|replacing| replacing(&step)) {
            Arc::new(stand_in)
        } else if step.is::<RecursiveQueryExec>() {
            return without_thresholds(step);
        } else if let Some(top) = TopRowsExec::replacing(&step) {
            return Ok(Transformed::yes(Arc::new(top)));
        } else {
            return Ok(Transformed::no(step));
        };
        Ok(Transformed::yes(match step.fetch() {
            Some(rows) => Arc::new(LocalLimitExec::new(ours, rows)),
            None => ours,
        }))
    })?;
    Ok(refined.data)
}

/// A scan under `ORDER BY ... LIMIT` would go by the cutoff that the top rows had in the round before.
fn without_thresholds(recursion: Plan) -> Result<Transformed<Plan>> {
    recursion.transform_up(|step| match step.downcast_ref::<ScanExec>() {
        Some(scan) => Ok(Transformed::yes(Arc::new(scan.without_threshold()) as Plan)),
        None => Ok(Transformed::no(step)),
    })
}

/// More than there are threads, so that none is idle while the first in line finishes.
pub(super) fn tasks_at_once() -> usize {
    let threads = Handle::current().metrics().num_workers();
    threads + threads.min(8)
}

fn one_partition(plan: Plan) -> Plan {
    if plan.output_partitioning().partition_count() > 1 { Arc::new(CoalescePartitionsExec::new(plan)) } else { plan }
}

pub(crate) fn with_children(step: Plan, children: Vec<Plan>) -> Result<Plan> {
    step.replace_children(children, ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute))
}

/// Whether the step is a join that gives its leftover rows to whichever partition ends last.
pub(crate) fn needs_one_partition(step: &Plan) -> bool {
    let hashed = step.downcast_ref::<HashJoinExec>().map(HashJoinExec::join_type);
    let join_type = hashed.or_else(|| step.downcast_ref::<NestedLoopJoinExec>().map(NestedLoopJoinExec::join_type));
    join_type.copied().is_some_and(ends_with_build_rows)
}

/// Whether the join has rows to give once it has seen all of its right side.
fn ends_with_build_rows(join_type: JoinType) -> bool {
    use JoinType::*;
    matches!(join_type, Left | Full | LeftSemi | LeftAnti | LeftMark)
}
