//! Finds the tables, views and files that one statement names, all in one snapshot of the store.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, MemoryCatalogProvider, MemoryCatalogProviderList, MemorySchemaProvider,
    SchemaProvider, TableProvider,
};
use datafusion::common::TableReference;
use datafusion::datasource::ViewTable;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement as DataFusionStatement;
use datafusion::sql::sqlparser::ast::{Query, Statement};
use futures::future::BoxFuture;

use super::scan::{self, Store};
use super::{SqlError, files, nearest, sql};
use crate::schema::{Definition, Table, VIEWS};

/// What statements can see.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) store: Option<PathBuf>,
    pub(super) run: Option<String>,
    pub(super) defined: BTreeMap<String, Defined>,
}

/// What the user has created, for the life of the engine.
#[derive(Clone)]
pub(super) enum Defined {
    /// Planned anew by each statement, so that it follows the store.
    View(Box<Query>),
    Table {
        rows: Arc<dyn TableProvider>,
        _memory: Arc<MemoryReservation>,
    },
}

/// logquet's own tables, then its views.
pub(super) fn built_in() -> impl Iterator<Item = &'static Definition> {
    Table::PUBLIC.into_iter().map(Table::definition).chain(VIEWS.iter())
}

pub(super) fn check_run<'a>(run: &str, runs: impl Iterator<Item = &'a str> + Clone) -> Result<(), SqlError> {
    if runs.clone().any(|name| name == run) {
        return Ok(());
    }
    let help = match runs.clone().find(|name| name.ends_with(&format!("/{run}"))).or_else(|| nearest(run, runs)) {
        Some(near) => format!("did you mean '{near}'?"),
        None => "`SELECT run FROM runs` lists them".to_owned(),
    };
    Err(SqlError::new(format!("there is no run '{run}'")).with_help(help))
}

pub(super) struct Catalog {
    pub(super) session: SessionState,
    pub(super) scope: Scope,
    found: Arc<MemorySchemaProvider>,
    snapshot: Option<Arc<Store>>,
    /// The views that are being planned, to notice one that is made from itself.
    open_views: Vec<String>,
}

impl Catalog {
    pub(super) fn new(mut session: SessionState, scope: Scope) -> Catalog {
        let found = Arc::new(MemorySchemaProvider::new());
        let names = &session.config_options().catalog;
        let (catalog, catalogs) = (MemoryCatalogProvider::new(), MemoryCatalogProviderList::new());
        catalog.register_schema(&names.default_schema, found.clone()).expect("a catalog in memory takes any schema");
        catalogs.register_catalog(names.default_catalog.clone(), Arc::new(catalog));
        session.register_catalog_list(Arc::new(catalogs));
        session.mark_start_execution();
        Catalog { session, scope, found, snapshot: None, open_views: Vec::new() }
    }

    pub(super) async fn into_context(mut self) -> anyhow::Result<SessionContext> {
        // First, since an error that has passed through DataFusion has lost its kind.
        self.snapshot().await?;
        for definition in built_in() {
            self.load(&TableReference::bare(definition.name)).await?;
        }
        *self.session.execution_props_mut() = Default::default();
        Ok(SessionContext::new_with_state(self.session))
    }

    /// Plans a statement, rewriting what only DuckDB would take as it stands.
    pub(super) fn plan(&mut self, statement: Statement) -> BoxFuture<'_, Result<LogicalPlan>> {
        Box::pin(async move {
            let wrap = |statement: &Statement| DataFusionStatement::Statement(Box::new(statement.clone()));
            let functions = sql::table_functions(&statement);
            let reading = match &statement {
                Statement::CreateTable(table) => table.query.clone().map(Statement::Query).map(|query| wrap(&query)),
                other => Some(wrap(other)),
            };
            let tables = reading.map(|reading| self.session.resolve_table_references(&reading)).transpose()?;
            for table in tables.unwrap_or_default() {
                if !functions.iter().any(|name| name == table.table()) {
                    self.load(&table).await?;
                }
            }
            sql::plan(statement, &self.session)
        })
    }

    /// Whether a table of the store has been named.
    pub(super) fn reads_store(&self) -> bool {
        self.snapshot.is_some()
    }

    async fn load(&mut self, table: &TableReference) -> Result<()> {
        let name = table.table();
        if table.schema().is_some() {
            return Err(self.no_such_table(&table.to_string()).into());
        }
        if !self.found.table_exist(name) {
            let provider = self.provider(name).await?;
            self.found.register_table(name.to_owned(), provider)?;
        }
        Ok(())
    }

    async fn provider(&mut self, name: &str) -> Result<Arc<dyn TableProvider>> {
        if let Some(table) = Table::PUBLIC.into_iter().find(|table| table.name() == name) {
            let store = self.snapshot().await.map_err(SqlError::from)?;
            return Ok(scan::table(store, table, self.scope.run.clone()));
        }
        if let Some(view) = VIEWS.iter().find(|view| view.name == name) {
            return self.view(name, sql::view_query(view.sql)?).await;
        }
        match self.scope.defined.get(name).cloned() {
            Some(Defined::Table { rows, .. }) => Ok(rows),
            Some(Defined::View(query)) => self.view(name, query).await,
            None if name.contains(['.', '/']) => files::table(&self.session, name).await,
            None => Err(self.no_such_table(name).into()),
        }
    }

    async fn view(&mut self, name: &str, query: Box<Query>) -> Result<Arc<dyn TableProvider>> {
        if self.open_views.iter().any(|open| open == name) {
            return Err(SqlError::new(format!("the view '{name}' would be made from itself")).into());
        }
        self.open_views.push(name.to_owned());
        let plan = self.plan(Statement::Query(query)).await;
        self.open_views.pop();
        // Its place is in the text of the view, not in that of the statement.
        let unplaced =
            |error| DataFusionError::from(SqlError { span: None, ..SqlError::explain(error, "", &self.session) });
        Ok(Arc::new(ViewTable::new(plan.map_err(unplaced)?, None)))
    }

    async fn snapshot(&mut self) -> anyhow::Result<Arc<Store>> {
        if let Some(store) = &self.snapshot {
            return Ok(store.clone());
        }
        let advice = "add logs with `logquet ingest PATH`, or name them after the query";
        let location =
            self.scope.store.as_ref().ok_or_else(|| SqlError::new("no logs are loaded").with_help(advice))?;
        let absent = || {
            let error = SqlError::new(format!("there is no store at {}", Store::label(location))).with_help(advice);
            SqlError { is_missing_store: true, ..error }
        };
        let store = Store::open(location).await?.ok_or_else(absent)?;
        if let Some(run) = &self.scope.run {
            check_run(run, store.manifest().runs.keys().map(String::as_str))?;
        }
        Ok(self.snapshot.insert(Arc::new(store)).clone())
    }

    pub(super) fn no_such_table(&self, name: &str) -> SqlError {
        let names: Vec<&str> =
            built_in().map(|table| table.name).chain(self.scope.defined.keys().map(String::as_str)).collect();
        let bare = name.rsplit('.').next().unwrap_or(name);
        let help = match nearest(bare, names.iter().copied()) {
            Some(near) => format!("did you mean '{near}'?"),
            None => format!("the tables are {}", names.join(", ")),
        };
        SqlError::new(format!("there is no table '{name}'")).with_help(help).about(bare)
    }
}
