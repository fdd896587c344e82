//! The scan as a step of a plan: how it is divided into partitions, and what each one does.

use std::fmt;
use std::sync::Arc;

use arrow::array::{BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeIterator, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::expressions::{Column, DynamicFilterPhysicalExpr};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExprRef, conjunction_opt};
use datafusion::physical_optimizer::pruning::{PruningPredicate, PruningPredicateBuilder};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, SchedulingType};
use datafusion::physical_plan::filter_pushdown::{ChildPushdownResult, FilterPushdownPhase, FilterPushdownPropagation};
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::projection::{ProjectionExec, ProjectionExpr};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, Statistics, StatisticsArgs,
};
use futures::{StreamExt, TryStreamExt, stream};
use parquet::arrow::parquet_to_arrow_schema;
use tokio::sync::OnceCell;

use super::counters::Counters;
use super::filter::{Filter, GroupStatistics, as_input, conform, extract_inputs};
use super::part::{PartFile, Store};
use super::request::{Piece, Request};
use super::row_group::{Input, Layout, RowGroup};
use crate::store::index::Section;
use crate::store::searched_column;

/// The share of rows that a filter is taken to keep, for choosing the smaller side of a join.
const FILTERED_SHARE: u64 = 5;

#[derive(Clone, Debug)]
pub(crate) struct ScanExec {
    pub(crate) store: Arc<Store>,
    pub(crate) request: Arc<Request>,
    /// About the columns of the table.
    pub(crate) conditions: Vec<PhysicalExprRef>,
    pub(crate) table: SchemaRef,
    /// The place of the column that has a search index.
    pub(super) searched: Option<usize>,
    pub(super) counters: Counters,
    filters: Arc<[Filter]>,
    pruning: Option<Arc<PruningPredicate>>,
    /// What a row must pass to be among the top rows that a sort has seen so far. About the outputs.
    threshold: Option<PhysicalExprRef>,
    layouts: Arc<[OnceCell<Arc<Layout>>]>,
    properties: Arc<PlanProperties>,
}

impl ScanExec {
    pub(crate) fn try_new(store: Arc<Store>, request: Request, conditions: Vec<PhysicalExprRef>) -> Result<ScanExec> {
        let table = request.table.arrow_schema(&DataType::Utf8View);
        let searched = searched_column(request.table).and_then(|name| table.index_of(name).ok());
        let filters = conditions.iter().map(|condition| Filter::try_new(condition.clone(), &table, searched));
        let mut filters = filters.collect::<Result<Vec<_>>>()?;
        filters.sort_by_key(|filter| !filter.is_simple(&table));
        let pruning = conjunction_opt(conditions.iter().cloned())
            .and_then(|condition| PruningPredicateBuilder::new().with_file_schema(table.clone()).build(condition));
        let fields = request.outputs.iter().map(|(name, input)| input.field(&table, name));
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(Schema::new(fields.collect::<Vec<_>>()))),
            Partitioning::UnknownPartitioning(request.partitions.len()),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(ScanExec {
            store,
            layouts: request.parts.iter().map(|_| OnceCell::new()).collect(),
            conditions,
            table,
            searched,
            counters: Counters::new(),
            filters: filters.into(),
            pruning,
            threshold: None,
            request: Arc::new(request),
            properties: Arc::new(properties.with_scheduling_type(SchedulingType::Cooperative)),
        })
    }

    pub(in crate::engine) fn without_threshold(&self) -> ScanExec {
        ScanExec { threshold: None, ..self.clone() }
    }

    fn inputs(&self) -> Vec<Input> {
        self.request.outputs.iter().map(|(_, input)| input.clone()).collect()
    }

    async fn open(self: Arc<Self>, piece: Piece) -> Result<impl futures::Stream<Item = Result<Option<RecordBatch>>>> {
        let file = Arc::new(PartFile::open(self.store.clone(), self.request.parts[piece.part].clone())?);
        let layout = self.layouts[piece.part].get_or_try_init(async || {
            let footer = Arc::new(file.footer().await?);
            let schema = parquet_to_arrow_schema(footer.file_metadata().schema_descr(), None);
            let schema = Arc::new(schema.map_err(|error| file.damaged(error))?);
            Result::<_>::Ok(Arc::new(Layout { schema, sections: Section::all_of(&footer), footer }))
        });
        let layout = layout.await?.clone();
        let all = piece.row_groups(&layout);
        let groups = self.prune(&layout, &all);
        self.counters.row_groups.add_pruned(all.len() - groups.len());
        Ok(stream::iter(groups).then(move |index| {
            let (scan, file, layout) = (self.clone(), file.clone(), layout.clone());
            async move { scan.read(RowGroup::new(&scan, &file, &layout, index)).await }
        }))
    }

    fn prune(&self, layout: &Layout, groups: &[usize]) -> Vec<usize> {
        let statistics = GroupStatistics { layout, groups };
        match self.pruning.as_ref().and_then(|pruning| pruning.prune(&statistics).ok()) {
            Some(may_match) => groups.iter().zip(may_match).filter_map(|(&index, may)| may.then_some(index)).collect(),
            None => groups.to_vec(),
        }
    }

    async fn read(&self, mut group: RowGroup<'_>) -> Result<Option<RecordBatch>> {
        // The place at which a stopped query ends.
        tokio::task::yield_now().await;
        let _timer = self.counters.time.timer();
        for filter in self.filters.iter() {
            if group.rules_out(filter).await {
                self.counters.row_groups.add_pruned(1);
                return Ok(None);
            }
        }
        self.counters.row_groups.add_matched(1);
        let outputs = self.inputs();
        let threshold = self.current_threshold(&outputs)?;
        let (simple, costly) = self.filters.split_at(self.filters.partition_point(|it| it.is_simple(&self.table)));
        let (early, late) = match &threshold {
            Some(filter) if filter.is_simple(&self.table) => (Some(filter), None),
            other => (None, other.as_ref()),
        };
        let filters: Vec<&Filter> = simple.iter().chain(early).chain(costly).chain(late).collect();
        for (done, filter) in filters.iter().enumerate() {
            let verdicts = match group.search(filter).await? {
                Some(verdicts) => verdicts,
                None => filter.test(&group.read(&filter.inputs, true).await?, group.rows())?,
            };
            let later = filters[done + 1..].iter().flat_map(|filter| &filter.inputs).chain(&outputs);
            group.keep(&verdicts, |column| later.clone().any(|input| input.column() == column))?;
            if group.rows() == 0 {
                return Ok(None);
            }
        }
        if let Some(limit) = self.request.limit.filter(|limit| (1..group.rows()).contains(limit)) {
            group
                .keep(&BooleanArray::new(BooleanBuffer::collect_bool(group.rows(), |row| row < limit), None), |_| {
                    true
                })?;
        }
        self.counters.rows.add(group.rows());
        conform(&group.read(&outputs, false).await?, &self.schema(), group.rows()).map(Some)
    }

    fn current_threshold(&self, outputs: &[Input]) -> Result<Option<Filter>> {
        let Some(threshold) = self.threshold.as_ref().and_then(|it| it.downcast_ref::<DynamicFilterPhysicalExpr>())
        else {
            return Ok(None);
        };
        let about_table = threshold.current()?.transform_up(|expr| match as_input(&expr, outputs, &self.table) {
            Some(Input::Column(at)) => {
                Ok(Transformed::yes(Arc::new(Column::new(self.table.field(at).name(), at)) as _))
            }
            _ => Ok(Transformed::no(expr)),
        })?;
        about_table.transformed.then(|| Filter::try_new(about_table.data, &self.table, None)).transpose()
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Request { table, parts, outputs, .. } = &*self.request;
        let columns: Vec<&str> = outputs.iter().map(|(name, _)| name.as_str()).collect();
        write!(formatter, "ScanExec: {}, parts={}, columns=[{}]", table.name(), parts.len(), columns.join(", "))?;
        self.conditions.iter().chain(&self.threshold).try_for_each(|filter| write!(formatter, ", filter={filter}"))
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "ScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.conditions.iter().chain(&self.threshold).apply_until_stop(visit)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let scan = Arc::new(self.clone());
        let pieces = stream::iter(self.request.partitions.get(partition).cloned().unwrap_or_default());
        let batches = pieces.then(move |piece| scan.clone().open(piece)).try_flatten();
        let batches = batches.try_filter_map(|batch| std::future::ready(Ok(batch)));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.counters.all.clone_inner())
    }

    /// Never exact, or `count(*)` would be answered without a look at whether the parts are there.
    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], args: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let mut rows: u64 = self.request.parts.iter().map(|part| part.rows).sum();
        if args.partition().is_some() {
            rows /= self.request.partitions.len() as u64;
        }
        if !self.conditions.is_empty() {
            rows = rows.div_ceil(FILTERED_SHARE);
        }
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Inexact(rows as usize))))
    }

    fn try_swapping_with_projection(&self, projection: &ProjectionExec) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let (available, mut outputs) = (self.inputs(), Vec::new());
        let mut computed = Vec::new();
        for ProjectionExpr { expr, alias } in projection.expr() {
            computed.push((extract_inputs(expr.clone(), &available, &self.table, &mut outputs)?, alias.clone()));
        }
        if self.threshold.is_some() || outputs.iter().all(|(_, input)| available.contains(input)) {
            return Ok(None);
        }
        let request = Request { outputs, ..Request::clone(&self.request) };
        let scan = ScanExec::try_new(self.store.clone(), request, self.conditions.clone())?;
        Ok(Some(Arc::new(ProjectionExec::try_new(computed, Arc::new(scan))?)))
    }

    /// Takes the threshold of an `ORDER BY ... LIMIT`, as a hint: the sort still decides.
    fn handle_child_pushdown_result(
        &self,
        _: FilterPushdownPhase,
        offered: ChildPushdownResult,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn ExecutionPlan>>> {
        let outputs = self.inputs();
        let is_entry =
            |expr: &PhysicalExprRef| Ok(matches!(as_input(expr, &outputs, &self.table), Some(Input::Entry(..))));
        let threshold = offered.parent_filters.iter().map(|offer| offer.filter.clone()).find(|filter| {
            filter.is::<DynamicFilterPhysicalExpr>()
                && self.request.limit.is_none()
                && !filter.exists(is_entry).unwrap_or(true)
        });
        let declined = FilterPushdownPropagation::all_unsupported(offered);
        Ok(if threshold.is_some() {
            declined.with_updated_node(Arc::new(ScanExec { threshold, ..self.clone() }) as _)
        } else {
            declined
        })
    }
}
