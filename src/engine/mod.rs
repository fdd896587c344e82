//! Answers SQL about a store: DataFusion, with logquet's tables, functions and dialect.

mod catalog;
mod error;
mod files;
mod functions;
pub(crate) mod plan;
mod rows;
pub(crate) mod scan;
pub(crate) mod session;
mod sql;
mod statement;
#[cfg(test)]
mod tests;
mod workarounds;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::prelude::SessionContext;
use tokio::runtime::{Handle, Runtime};

use crate::schema::Table;
use catalog::{Catalog, Scope};
pub(crate) use error::{SqlError, nearest, type_name};
pub(crate) use functions::FunctionDoc;
pub(crate) use rows::{Destination, Rows};
use session::Placement;
pub(crate) use sql::{is_complete, parameter_names, split_statements};
use statement::Execution;

/// The values of `$name` parameters, as the user typed them. `None` is NULL.
pub(crate) type Params = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// One for each core by default.
    pub(crate) threads: Option<usize>,
    /// In bytes; half of the machine's memory by default.
    pub(crate) memory_limit: Option<usize>,
    /// Where sorts and groupings keep what does not fit in memory; the temporary folder by default.
    pub(crate) spill_folder: Option<PathBuf>,
    /// The only run that the tables show.
    pub(crate) run: Option<String>,
    /// Where queries of the store run, if not on this machine.
    pub(crate) cluster: Option<Arc<dyn Cluster>>,
}

/// Other machines, which run a finished plan.
#[async_trait]
pub(crate) trait Cluster: Debug + Send + Sync {
    async fn execute(&self, plan: plan::Plan, session: &SessionState) -> Result<SendableRecordBatchStream, SqlError>;
}

/// Runs statements on threads of its own, so that a caller is free to give up on one at any time.
pub(crate) struct Engine {
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
    workers: Handle,
    shared: Arc<Shared>,
}

/// What outlives a statement.
struct Shared {
    session: SessionState,
    cluster: Option<Arc<dyn Cluster>>,
    scope: Mutex<Scope>,
}

impl Shared {
    fn scope(&self) -> MutexGuard<'_, Scope> {
        self.scope.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn catalog(&self) -> Catalog {
        Catalog::new(self.session.clone(), self.scope().clone())
    }
}

impl Engine {
    /// `store` is a folder or the URL of a bucket. Nothing is read until a statement names a table.
    pub(crate) fn new(store: Option<PathBuf>, settings: Settings) -> Result<Engine> {
        let runtime = session::worker_threads(&settings)?;
        let placement = if settings.cluster.is_some() { Placement::Cluster } else { Placement::Local };
        let session = session::build(&settings, placement)?;
        let scope = Mutex::new(Scope { store, run: settings.run, defined: BTreeMap::new() });
        let shared = Arc::new(Shared { session, cluster: settings.cluster, scope });
        Ok(Engine { workers: runtime.handle().clone(), runtime: Some(runtime), shared })
    }

    /// Starts one statement. Dropping the future, or the rows, stops it.
    pub(crate) async fn execute(&self, sql: &str, params: &Params) -> Result<Rows, SqlError> {
        self.execute_in(self.run(), sql, params).await
    }

    /// The same, with tables that show only `run`, or else all runs.
    pub(crate) async fn execute_in(&self, run: Option<String>, sql: &str, params: &Params) -> Result<Rows, SqlError> {
        let execution = Execution::new(self.shared.clone(), run, sql);
        self.spawn(execution.start(params.clone())).join().await.map_err(SqlError::from)?
    }

    /// Makes the tables show only this run, or all of them.
    pub(crate) fn set_run(&self, run: Option<String>) -> Result<()> {
        if let Some(run) = &run {
            catalog::check_run(run, self.run_names()?.iter().map(String::as_str))?;
        }
        self.shared.scope().run = run;
        Ok(())
    }

    pub(crate) fn run(&self) -> Option<String> {
        self.shared.scope().run.clone()
    }

    /// Every run of the store, whichever one the tables show. There are none where there is no store.
    pub(crate) fn run_names(&self) -> Result<Vec<String>> {
        Ok(self.store()?.iter().flat_map(|store| store.manifest().runs.keys().cloned()).collect())
    }

    /// The tables in which a run may have rows.
    pub(crate) fn tables_of(&self, run: &str) -> Result<Vec<Table>> {
        let store = self.store()?;
        let manifests = || store.iter().map(scan::Store::manifest);
        catalog::check_run(run, manifests().flat_map(|manifest| manifest.runs.keys().map(String::as_str)))?;
        let has_rows = |table: &Table| manifests().any(|it| it.parts_of(*table, Some(run)).any(|part| part.rows > 0));
        Ok(Table::PUBLIC.into_iter().filter(has_rows).collect())
    }

    fn store(&self) -> Result<Option<scan::Store>> {
        let Some(location) = self.shared.scope().store.clone() else { return Ok(None) };
        let (sender, receiver) = std::sync::mpsc::channel();
        self.workers.spawn(async move { sender.send(scan::Store::open(&location).await).is_ok() });
        receiver.recv().context("cannot list the runs")?
    }

    /// The views and tables that the user has created.
    pub(crate) fn view_names(&self) -> Vec<String> {
        self.shared.scope().defined.keys().cloned().collect()
    }

    /// Every function, by name.
    pub(crate) fn function_docs(&self) -> Vec<FunctionDoc> {
        functions::docs(&self.shared.session)
    }

    /// A DataFusion session with the functions, and with the tables and views as they are now.
    pub(crate) async fn session_context(&self) -> Result<SessionContext> {
        self.spawn(self.shared.catalog().into_context()).join().await?
    }

    fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> SpawnedTask<T> {
        let _entered = self.workers.enter();
        SpawnedTask::spawn(work)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let Some(runtime) = self.runtime.take() else { return };
        // Stopped queries get a moment to remove their spill files, but async code may not wait.
        match Handle::try_current() {
            Ok(_) => runtime.shutdown_background(),
            Err(_) => runtime.shutdown_timeout(Duration::from_millis(500)),
        }
    }
}
