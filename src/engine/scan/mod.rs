//! The store's tables, read a row group at a time.
//!
//! DataFusion's own Parquet reader would do, but for four things: it opens files by path, outside the snapshot; it
//! divides work by thread count; it tests every row, where most text is in a dictionary; and it knows no search index.

mod counters;
mod exec;
mod filter;
mod needle;
mod outdated;
mod part;
mod request;
mod row_group;
mod search;

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, StringViewArray};
use arrow::datatypes::{DataType, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType, col, lit};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::scalar::ScalarValue;

use crate::schema::Table;
use crate::store::manifest::{Part, RunId};
pub(crate) use exec::ScanExec;
pub(crate) use part::Store;
use request::Request;
use row_group::Input;

#[derive(Debug)]
struct StoreTable {
    store: Arc<Store>,
    table: Table,
    /// The only run to show.
    run: Option<String>,
    schema: SchemaRef,
}

/// A table of the store, showing only `run` if that is given.
pub(super) fn table(store: Arc<Store>, table: Table, run: Option<String>) -> Arc<dyn TableProvider> {
    if table == Table::Failures && store.manifest().failures_version < crate::failures::VERSION {
        return Arc::new(outdated::OutdatedFailures { store, run });
    }
    Arc::new(StoreTable::new(store, table, run))
}

impl StoreTable {
    fn new(store: Arc<Store>, table: Table, run: Option<String>) -> StoreTable {
        StoreTable { store, table, run, schema: table.arrow_schema(&DataType::Utf8View) }
    }

    /// The parts that hold a run which passes the filters on `run`.
    fn parts(&self, session: &dyn Session, filters: &[Expr]) -> Vec<Part> {
        let on_run = filters.iter().filter(|filter| filter.column_refs().iter().all(|column| column.name == "run"));
        // A filter that fails on some name is left for the rows, which may not have that name.
        let wanted = on_run.cloned().reduce(Expr::and).and_then(|filter| self.matching_runs(session, filter).ok());
        let is_wanted =
            |part: &&Part| wanted.as_ref().is_none_or(|runs| part.runs.iter().any(|run| runs.contains(run)));
        self.store.manifest().parts_of(self.table, self.run.as_deref()).filter(is_wanted).cloned().collect()
    }

    fn matching_runs(&self, session: &dyn Session, filter: Expr) -> Result<HashSet<RunId>> {
        let runs = &self.store.manifest().runs;
        let names =
            RecordBatch::try_from_iter([("run", Arc::new(StringViewArray::from_iter_values(runs.keys())) as _)])?;
        let filter = session.create_physical_expr(filter, &DFSchema::try_from(names.schema())?)?;
        let passed = filter.evaluate(&names)?.into_array(runs.len())?;
        let verdicts = passed.as_boolean_opt().ok_or_else(|| super::SqlError::new("a filter is not a condition"))?;
        Ok(runs.values().zip(verdicts).filter(|(_, verdict)| *verdict == Some(true)).map(|(run, _)| run.id).collect())
    }
}

#[async_trait]
impl TableProvider for StoreTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match filter.is_volatile() {
            true => TableProviderFilterPushDown::Unsupported,
            false => TableProviderFilterPushDown::Exact,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let of_run = self.run.iter().map(|run| col("run").eq(lit(ScalarValue::Utf8View(Some(run.clone())))));
        let filters: Vec<Expr> = of_run.chain(filters.iter().cloned()).collect();
        let columns = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let outputs = columns.into_iter().map(|at| (self.schema.field(at).name().clone(), Input::Column(at))).collect();
        let request = Request::new(self.table, self.parts(session, &filters), outputs, limit);
        let schema = DFSchema::try_from(self.schema.clone())?;
        let filters = filters.into_iter().map(|filter| session.create_physical_expr(filter, &schema));
        Ok(Arc::new(ScanExec::try_new(self.store.clone(), request, filters.collect::<Result<_>>()?)?))
    }
}
