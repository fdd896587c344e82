//! The one place where a DataFusion session is set up: for local queries, tests and cluster nodes alike.

use std::sync::Arc;

use anyhow::Context;
use datafusion::error::Result;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder, SessionStateDefaults};
use datafusion::logical_expr::planner::ExprPlanner;
use datafusion::optimizer::analyzer::resolve_grouping_function::ResolveGroupingFunction;
use datafusion::prelude::SessionConfig;
use tokio::runtime::Runtime;

use super::sql::{casts::Casts, operators::Operators};
use super::{Settings, functions, plan, workarounds};

/// Planning recurses over the query, and this holds the longest chain that `sql::limits` admits. Only the part that is
/// used takes memory.
const STACK_BYTES: usize = 512 << 20;
/// Where the machine does not say how much memory it has.
const FALLBACK_MEMORY_LIMIT: usize = 4 << 30;

/// Where the plans of a session run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placement {
    Local,
    Cluster,
}

pub(crate) fn build(settings: &Settings, placement: Placement) -> Result<SessionState> {
    let memory_limit = memory_limit(settings);
    let mut runtime = RuntimeEnvBuilder::new()
        .with_memory_pool(Arc::new(FairSpillPool::new(memory_limit)))
        .with_object_list_cache_limit(0);
    if let Some(folder) = &settings.spill_folder {
        runtime = runtime.with_temp_file_path(folder);
    }
    let mut planners: Vec<Arc<dyn ExprPlanner>> = vec![Arc::new(Operators)];
    planners.extend(SessionStateDefaults::default_expr_planners());
    let mut builder = SessionStateBuilder::new_with_default_features()
        .with_config(config(placement, memory_limit))
        .with_runtime_env(runtime.build_arc()?)
        .with_expr_planners(planners)
        .with_physical_optimizer_rules(plan::rules())
        .with_type_planner(Arc::new(Casts))
        .with_analyzer_rules(vec![
            Arc::new(ResolveGroupingFunction::new()),
            Arc::new(workarounds::Coercion),
            Arc::new(Casts),
            Arc::new(workarounds::Finish),
        ])
        .with_optimizer_rules(workarounds::optimizer_rules());
    // A cluster's plans travel in their plain form, and its executors refine them.
    if placement == Placement::Local {
        builder = builder.with_physical_optimizer_rule(Arc::new(plan::Refine));
    }
    let mut session = builder.build();
    functions::register(&mut session)?;
    Ok(session)
}

fn config(placement: Placement, memory_limit: usize) -> SessionConfig {
    // The tables divide themselves into partitions by size alone, and `plan` merges those in order.
    // Dealing rows out to one partition a thread would make results depend on the thread count.
    let mut config = SessionConfig::new().with_target_partitions(1).with_repartition_sorts(false);
    let options = config.options_mut();
    options.sql_parser.collect_spans = true;
    options.sql_parser.default_null_ordering = "nulls_last".to_owned();
    options.sql_parser.enable_subquery_sort_elimination = false;
    options.execution.time_zone = Some("UTC".to_owned());
    options.execution.parquet.pushdown_filters = true;
    options.execution.enable_file_stream_work_stealing = false;
    options.execution.sort_spill_reservation_bytes = (memory_limit / 8).min(32 << 20);
    options.optimizer.enable_round_robin_repartition = false;
    options.optimizer.enable_join_dynamic_filter_pushdown = false;
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    options.optimizer.enable_leaf_expression_pushdown = false;
    // It fails valid queries, where the two plans differ only in whether a column may be NULL.
    options.execution.skip_physical_aggregate_schema_check = true;
    // These two share state between the steps of a plan, which then cannot be in different processes.
    options.optimizer.enable_topk_dynamic_filter_pushdown = placement == Placement::Local;
    options.optimizer.enable_physical_uncorrelated_scalar_subquery = placement == Placement::Local;
    config
}

pub(crate) fn thread_count(settings: &Settings) -> usize {
    settings.threads.unwrap_or_else(crate::parallel::cores).max(1)
}

pub(crate) fn worker_threads(settings: &Settings) -> anyhow::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(thread_count(settings))
        .thread_name("query")
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()
        .context("cannot start the query threads")
}

pub(crate) fn memory_limit(settings: &Settings) -> usize {
    settings.memory_limit.or_else(|| Some(machine_memory()? / 2)).unwrap_or(FALLBACK_MEMORY_LIMIT)
}

/// The bytes of memory that the machine has, or its container allows.
fn machine_memory() -> Option<usize> {
    let first_number = |path| std::fs::read_to_string(path).ok()?.split_whitespace().find_map(|word| word.parse().ok());
    let installed = first_number("/proc/meminfo").map(|kibibytes: usize| kibibytes.saturating_mul(1024));
    let allowed = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"].map(first_number);
    allowed.into_iter().chain([installed]).flatten().min()
}
