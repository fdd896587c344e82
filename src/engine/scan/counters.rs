//! What `EXPLAIN ANALYZE` shows of a scan, for all its partitions together.

use datafusion::physical_plan::metrics::{
    Count, ExecutionPlanMetricsSet, MetricBuilder, MetricType, PruningMetrics, Time,
};

#[derive(Clone, Debug)]
pub(super) struct Counters {
    pub(super) all: ExecutionPlanMetricsSet,
    pub(super) rows: Count,
    pub(super) time: Time,
    /// Those that statistics or the index ruled out, and those that were read.
    pub(super) row_groups: PruningMetrics,
    /// Of the dictionaries that were read through the index.
    pub(super) frames: PruningMetrics,
}

impl Counters {
    pub(super) fn new() -> Counters {
        let all = ExecutionPlanMetricsSet::new();
        let metric = || MetricBuilder::new(&all).with_type(MetricType::Summary);
        Counters {
            rows: metric().output_rows(0),
            time: metric().elapsed_compute(0),
            row_groups: metric().pruning_metrics("row_groups", 0),
            frames: metric().pruning_metrics("frames", 0),
            all,
        }
    }
}
