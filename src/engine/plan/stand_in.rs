//! A step of DataFusion's with one input, done in a way of our own.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::StreamExt;
use futures::stream::{self, BoxStream};

use super::meter::Meter;
use super::{Plan, with_children};

pub(in crate::engine) type Batches = BoxStream<'static, Result<RecordBatch>>;

#[derive(Debug)]
pub(in crate::engine) struct Method {
    /// What `EXPLAIN` puts before the name of the plain step.
    pub(in crate::engine) label: &'static str,
    pub(in crate::engine) run: fn(Job, SendableRecordBatchStream) -> Result<Batches>,
}

/// What a method has to work with, for one partition.
#[derive(Clone)]
pub(in crate::engine) struct Job {
    pub(in crate::engine) plain: Plan,
    pub(in crate::engine) context: Arc<TaskContext>,
    pub(in crate::engine) meter: Meter,
    pub(in crate::engine) metrics: ExecutionPlanMetricsSet,
    left_to: Arc<OnceLock<Plan>>,
}

#[derive(Debug)]
pub(in crate::engine) struct StandInExec {
    /// The step that this one stands for, which has the input and the properties.
    plain: Plan,
    method: &'static Method,
    metrics: ExecutionPlanMetricsSet,
    /// The copy of the plain step that did the work after all, if one did.
    left_to: Arc<OnceLock<Plan>>,
}

impl StandInExec {
    pub(in crate::engine) fn new(plain: Plan, method: &'static Method) -> StandInExec {
        StandInExec { plain, method, metrics: ExecutionPlanMetricsSet::new(), left_to: Arc::default() }
    }
}

impl Job {
    pub(in crate::engine) fn input_schema(&self) -> SchemaRef {
        self.plain.children()[0].schema()
    }

    pub(super) fn batch_rows(&self) -> usize {
        self.context.session_config().batch_size()
    }

    pub(in crate::engine) fn memory_limit(&self) -> usize {
        match self.context.memory_pool().memory_limit() {
            MemoryLimit::Finite(bytes) => bytes,
            _ => usize::MAX,
        }
    }

    /// The plain step, with these rows as its input. It can be run once.
    pub(super) fn plain_on(&self, rows: Batches) -> Result<Plan> {
        let source = Arc::new(Source { schema: self.input_schema(), rows: Mutex::new(Some(rows)) });
        let input = StreamingTableExec::try_new(self.input_schema(), vec![source], None, [], false, None)?;
        with_children(self.plain.clone(), vec![Arc::new(input)])
    }

    /// Has the plain step do all the work.
    pub(super) fn leave_to_plain(&self, rows: Batches) -> Result<Batches> {
        let plain = self.plain_on(rows)?;
        self.left_to.get_or_init(|| plain.clone());
        Ok(plain.execute(0, self.context.clone())?.boxed())
    }
}

struct Source {
    schema: SchemaRef,
    rows: Mutex<Option<Batches>>,
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Source")
    }
}

impl PartitionStream for Source {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let rows = self.rows.lock().unwrap_or_else(PoisonError::into_inner).take();
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), stream::iter(rows).flatten()))
    }
}

impl DisplayAs for StandInExec {
    fn fmt_as(&self, format: DisplayFormatType, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.method.label)?;
        self.plain.fmt_as(format, formatter)
    }
}

impl ExecutionPlan for StandInExec {
    fn name(&self) -> &str {
        self.plain.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.plain.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.plain.children()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(StandInExec::new(with_children(self.plain.clone(), children)?, self.method)))
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.plain.apply_expressions(visit)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.left_to.get().map_or_else(|| Some(self.metrics.clone_inner()), |plain| plain.metrics())
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let meter = Meter::new(&self.metrics, partition);
        let input = meter.input(self.children()[0].execute(partition, context.clone())?);
        let (plain, metrics, left_to) = (self.plain.clone(), self.metrics.clone(), self.left_to.clone());
        let job = Job { plain, context, meter: meter.clone(), metrics, left_to };
        Ok(meter.output(self.schema(), (self.method.run)(job, input)?))
    }
}
