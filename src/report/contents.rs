//! What one run has, counted once. Planning a query takes milliseconds, so none is asked that could find nothing.

use anyhow::{Context, Result};
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::querier::Querier;
use super::text::Time;
use crate::schema::Table;

const RECORDS: &str = "
    SELECT level, count(*) AS count, min(ts) AS first_ts, max(ts) AS last_ts, count(reason) AS with_reason
    FROM events GROUP BY level";

const INTERVALS: &str = "SELECT kind, count(*) AS count, count(start_ts) AS timed FROM intervals GROUP BY kind";

/// The records of one level.
#[derive(Debug, Deserialize)]
pub(super) struct Records {
    pub(super) level: Option<String>,
    pub(super) count: u64,
    pub(super) first_ts: Option<Time>,
    pub(super) last_ts: Option<Time>,
    pub(super) with_reason: u64,
}

/// The intervals of one kind.
#[derive(Debug, Deserialize)]
pub(super) struct Intervals {
    pub(super) kind: String,
    pub(super) count: usize,
    pub(super) timed: usize,
}

pub(super) struct Contents<'a> {
    /// Sees only the run.
    pub(super) querier: Querier<'a>,
    tables: Vec<Table>,
    records: OnceCell<Vec<Records>>,
    intervals: OnceCell<Vec<Intervals>>,
}

impl<'a> Contents<'a> {
    pub(super) fn of(querier: Querier<'a>) -> Result<Self> {
        let tables = querier.engine.tables_of(querier.run.context("no run is chosen")?)?;
        Ok(Self { querier, tables, records: OnceCell::new(), intervals: OnceCell::new() })
    }

    pub(super) fn may_have(&self, table: Table) -> bool {
        self.tables.contains(&table)
    }

    /// The query's rows, or none if the run has nothing in the table that they come from.
    pub(super) async fn if_any<Row>(
        &self,
        table: Table,
        query: impl Future<Output = Result<Vec<Row>>>,
    ) -> Result<Vec<Row>> {
        if self.may_have(table) { query.await } else { Ok(Vec::new()) }
    }

    pub(super) async fn records(&self) -> Result<&[Records]> {
        Ok(self.records.get_or_try_init(|| self.querier.sql(RECORDS, &[])).await?)
    }

    pub(super) async fn intervals(&self) -> Result<&[Intervals]> {
        Ok(self.intervals.get_or_try_init(|| self.if_any(Table::Intervals, self.querier.sql(INTERVALS, &[]))).await?)
    }

    pub(super) async fn has_intervals(&self, kind: &str) -> Result<bool> {
        Ok(self.intervals().await?.iter().any(|intervals| intervals.kind == kind))
    }
}
