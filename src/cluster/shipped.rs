//! The steps that a plan needs only while it is on a cluster.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, StringArray};
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{Distribution, EquivalenceProperties, PhysicalExprRef};
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, InputDistributionRequirements, PlanProperties,
};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;

use crate::engine::SqlError;
use crate::engine::plan::{self, Plan};
use crate::engine::scan::{ScanExec, Store};

#[derive(Debug)]
pub(super) struct ShippedExec {
    pub(super) role: Role,
    children: Vec<Plan>,
    properties: Arc<PlanProperties>,
}

#[derive(Clone, Debug)]
pub(super) enum Role {
    /// Ballista can give a task its share only of the sources that it knows. So the scan's input is a table in
    /// memory, each partition of which holds the request for that partition.
    Scan(Arc<Scan>),
    /// Hides a join from Ballista, which would plan it anew and lose the order of its rows.
    Join(Plan),
    /// The top of a stage. Its rows go out in batches that are small enough for a message.
    Output,
}

#[derive(Debug)]
pub(super) struct Scan {
    pub(super) location: PathBuf,
    pub(super) conditions: Vec<PhysicalExprRef>,
    pub(super) table: SchemaRef,
    pub(super) schema: SchemaRef,
    pub(super) store: OnceCell<Arc<Store>>,
}

/// The plan as it is sent to a scheduler.
pub(super) fn pack(plan: Plan) -> Result<Plan> {
    let packed = plan::gather(plan)?.transform_up(|step| {
        if let Some(scan) = step.downcast_ref::<ScanExec>() {
            return pack_scan(scan).map(Transformed::yes);
        }
        if step.is::<HashJoinExec>() || step.is::<NestedLoopJoinExec>() || step.is::<CrossJoinExec>() {
            let children = step.children().into_iter().cloned().collect();
            return ShippedExec::try_new(Role::Join(step), children).map(Transformed::yes);
        }
        Ok(Transformed::no(step))
    })?;
    Ok(packed.data)
}

fn pack_scan(scan: &ScanExec) -> Result<Plan> {
    let mut partitions = Vec::new();
    for request in scan.request.split() {
        let json = serde_json::to_string(&request).map_err(|error| DataFusionError::External(error.into()))?;
        partitions.push(vec![RecordBatch::try_from_iter([("request", Arc::new(StringArray::from(vec![json])) as _)])?]);
    }
    let requests = MemorySourceConfig::try_new_exec(&partitions, partitions[0][0].schema(), None)?;
    let role = Role::Scan(Arc::new(Scan {
        location: scan.store.location().to_owned(),
        conditions: scan.conditions.clone(),
        table: scan.table.clone(),
        schema: scan.schema(),
        store: OnceCell::new(),
    }));
    ShippedExec::try_new(role, vec![requests])
}

/// The body of a stage as an executor runs it.
pub(super) fn unpack(stage: Plan) -> Result<Plan> {
    let opened = stage.transform_up(|step| match step.downcast_ref::<ShippedExec>().map(|shipped| &shipped.role) {
        Some(Role::Join(join)) => Ok(Transformed::yes(join.clone())),
        _ => Ok(Transformed::no(step)),
    })?;
    ShippedExec::try_new(Role::Output, vec![plan::refine_steps(opened.data)?])
}

impl ShippedExec {
    pub(super) fn try_new(role: Role, children: Vec<Plan>) -> Result<Plan> {
        let (role, properties) = match role {
            Role::Scan(ref scan) => {
                let properties = PlanProperties::clone(children[0].properties())
                    .with_eq_properties(EquivalenceProperties::new(scan.schema.clone()));
                (role, Arc::new(properties))
            }
            Role::Join(join) => {
                let join = plan::with_children(join, children.clone())?;
                (Role::Join(join.clone()), join.properties().clone())
            }
            Role::Output => (role, children[0].properties().clone()),
        };
        Ok(Arc::new(ShippedExec { role, children, properties }))
    }
}

impl Scan {
    async fn run(
        self: Arc<Self>,
        request: RecordBatch,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let request = serde_json::from_str(request.column(0).as_string::<i32>().value(0))
            .map_err(|error| SqlError::new(format!("the client is another version of logquet: {error}")))?;
        let open = async || match Store::open(&self.location).await? {
            Some(store) => Ok(Arc::new(store)),
            None => Err(SqlError::new(format!("an executor finds no store at {}", Store::label(&self.location)))
                .with_help("every node must see the store at the same path or URL")),
        };
        let store = self.store.get_or_try_init(open).await?.clone();
        ScanExec::try_new(store, request, self.conditions.clone())?.execute(0, context)
    }
}

impl DisplayAs for ShippedExec {
    fn fmt_as(&self, format: DisplayFormatType, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.role {
            Role::Join(join) => join.fmt_as(format, formatter),
            Role::Scan(_) => formatter.write_str("ShippedExec: scan"),
            Role::Output => formatter.write_str("ShippedExec: output"),
        }
    }
}

impl ExecutionPlan for ShippedExec {
    fn name(&self) -> &str {
        "ShippedExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.children.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        ShippedExec::try_new(self.role.clone(), children)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    /// Every task of a join needs the whole left side, and one that ends with left rows the whole right side too.
    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        InputDistributionRequirements::new(match &self.role {
            Role::Join(join) if plan::needs_one_partition(join) => vec![Distribution::SinglePartition; 2],
            Role::Join(_) => vec![Distribution::SinglePartition, Distribution::UnspecifiedDistribution],
            _ => vec![Distribution::UnspecifiedDistribution],
        })
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        if let Role::Join(join) = &self.role { join.maintains_input_order() } else { vec![false] }
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = || self.children[0].execute(partition, context.clone());
        let batches = match self.role.clone() {
            Role::Join(join) => return join.execute(partition, context),
            Role::Scan(scan) => {
                input()?.and_then(move |request| scan.clone().run(request, context.clone())).try_flatten().boxed()
            }
            Role::Output => {
                let rows = context.session_config().batch_size();
                input()?.map_ok(move |batch| stream::iter(plan::compact(batch, rows))).try_flatten().boxed()
            }
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
