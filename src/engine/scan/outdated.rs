//! The table `failures` of a store that an earlier release wrote. It is found anew for each statement, since a
//! reader never changes a store.

use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{MemTable, Session, TableProvider};
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::Store;
use crate::engine::SqlError;
use crate::failures;
use crate::schema::Table;
use crate::store::BatchWriter;

#[derive(Debug)]
pub(super) struct OutdatedFailures {
    pub(super) store: Arc<Store>,
    /// The only run to show.
    pub(super) run: Option<String>,
}

#[async_trait]
impl TableProvider for OutdatedFailures {
    fn schema(&self) -> SchemaRef {
        Table::Failures.arrow_schema(&DataType::Utf8View)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (store, run, schema) = (self.store.clone(), self.run.clone(), self.schema());
        let find = move || {
            let runs = run.as_deref().map_or_else(|| store.manifest().runs_in_stored_order(), |run| vec![run]);
            let mut writer = BatchWriter::new(Table::Failures);
            failures::stored::each_row(&*store, &runs, crate::parallel::cores(), |row| writer.write(row))?;
            writer.finish(schema)
        };
        let batches =
            SpawnedTask::spawn_blocking(find).join().await.map_err(SqlError::from)?.map_err(SqlError::from)?;
        MemTable::try_new(self.schema(), vec![batches])?.scan(session, projection, filters, limit).await
    }
}
