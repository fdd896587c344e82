//! The engine, for code that is not async and must notice Ctrl-C.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

use anyhow::{Result, anyhow};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::commands::describe::{definitions, no_rows_of};
use crate::engine::{Engine, Params, Rows, SqlError};
use crate::interrupt::{Interrupted, Listener, POLL};
use crate::render::Batches;
use crate::render::value::{Value, rows};

pub(crate) struct Database {
    pub(crate) engine: Engine,
}

impl Database {
    /// Starts one statement.
    pub(crate) fn query(&self, sql: &str, parameters: &Params) -> Result<Running> {
        let rows = wait_for(self.engine.execute(sql, parameters))??;
        Ok(Running { rows, arrived: None })
    }

    /// All of a small result.
    pub(crate) fn collect(&self, sql: &str, parameters: &[(&str, Option<&str>)]) -> Result<RecordBatch> {
        let parameters = parameters.iter().map(|(name, value)| (name.to_string(), value.map(str::to_owned)));
        let mut running = self.query(sql, &parameters.collect())?;
        let batches = std::iter::from_fn(|| running.next().transpose()).collect::<Result<Vec<_>>>()?;
        let schema = batches.first().map_or(running.schema(), RecordBatch::schema);
        Ok(arrow::compute::concat_batches(&schema, &batches)?)
    }

    /// The number of rows of a table, which may be followed by a `WHERE` clause.
    pub(crate) fn count(&self, from: &str) -> Result<i64> {
        let batch = self.collect(&format!("SELECT count(*) FROM {from}"), &[])?;
        match rows(&batch).next().as_deref() {
            Some([Value::Integer(count)]) => Ok(*count),
            _ => Err(anyhow!("cannot count {from}")),
        }
    }

    /// The views and tables that were made since the shell opened.
    pub(crate) fn own_tables(&self) -> Vec<String> {
        let mut names = self.engine.view_names();
        names.retain(|name| definitions().all(|known| known.name != name));
        names
    }

    /// None, if there is no such table.
    pub(crate) fn column_names(&self, table: &str) -> Vec<String> {
        if let Some(known) = definitions().find(|known| known.name == table) {
            return known.columns.iter().map(|column| column.name.to_owned()).collect();
        }
        let schema = self.query(&no_rows_of(table), &Params::new()).map(|running| running.schema());
        schema.iter().flat_map(|schema| schema.fields()).map(|field| field.name().clone()).collect()
    }
}

/// A statement that is being run. Dropping it stops the statement.
pub(crate) struct Running {
    pub(crate) rows: Rows,
    /// What `is_ready_by` waited for, until it is taken.
    arrived: Option<Option<Result<RecordBatch, SqlError>>>,
}

impl Batches for Running {
    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        Ok(self.arrived.take().map_or_else(|| wait_for(self.rows.next()), Ok)?.transpose()?)
    }

    fn is_ready_by(&mut self, deadline: Instant) -> Result<bool> {
        if self.arrived.is_none() {
            self.arrived = wait_until(self.rows.next(), Some(deadline))?;
        }
        Ok(self.arrived.is_some())
    }
}

/// Drives a future of the engine's to its end, unless the user stops it.
pub(crate) fn wait_for<T>(future: impl Future<Output = T>) -> Result<T, Interrupted> {
    wait_until(future, None)?.ok_or(Interrupted)
}

fn wait_until<T>(future: impl Future<Output = T>, deadline: Option<Instant>) -> Result<Option<T>, Interrupted> {
    let listener = Listener::new();
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = std::pin::pin!(future);
    loop {
        listener.check()?;
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return Ok(Some(value)),
            Poll::Pending if deadline.is_some_and(|deadline| Instant::now() >= deadline) => return Ok(None),
            Poll::Pending => thread::park_timeout(POLL),
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
