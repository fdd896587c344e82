//! Runs the report's queries and reads their rows into structs.

use anyhow::{Context, Result, anyhow};
use datafusion::arrow::json::ArrayWriter;
use serde::de::DeserializeOwned;

use crate::engine::{Engine, Params};
use crate::queries::SavedQuery;

/// Its queries start when they are first polled, so those that are joined run side by side.
#[derive(Clone, Copy)]
pub(super) struct Querier<'a> {
    pub(super) engine: &'a Engine,
    /// The only run that they see.
    pub(super) run: Option<&'a str>,
}

impl Querier<'_> {
    pub(super) async fn sql<Row: DeserializeOwned>(&self, sql: &str, given: &[(&str, &str)]) -> Result<Vec<Row>> {
        self.rows(sql, &params(given)).await
    }

    pub(super) async fn saved<Row: DeserializeOwned>(&self, name: &str, given: &[(&str, &str)]) -> Result<Vec<Row>> {
        let query = SavedQuery::built_in(name)?;
        self.rows(&query.sql, &query.bind(&params(given))?).await.with_context(|| format!("cannot run {name}"))
    }

    /// Runs `select`, in which the table `saved` holds the rows of a saved query, in no order.
    pub(super) async fn over<Row: DeserializeOwned>(
        &self,
        name: &str,
        given: &[(&str, &str)],
        select: &str,
    ) -> Result<Vec<Row>> {
        let query = SavedQuery::built_in(name)?;
        let sql = format!("WITH saved AS (\n{}\n)\n{select}", query.sql);
        self.rows(&sql, &query.bind(&params(given))?).await.with_context(|| format!("cannot run {name}"))
    }

    /// The same with only the part `logged` of a query, for a run without objects. The rest takes long to plan.
    pub(super) async fn over_logged<Row: DeserializeOwned>(&self, name: &str, select: &str) -> Result<Vec<Row>> {
        let query = SavedQuery::built_in(name)?;
        let (parts, _) = query.sql.rsplit_once("\nSELECT ").context("a query has no parts")?;
        let sql = format!("{parts}, saved AS (FROM logged)\n{select}");
        self.sql(&sql, &[]).await.with_context(|| format!("cannot run {name}"))
    }

    async fn rows<Row: DeserializeOwned>(&self, sql: &str, params: &Params) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let batches = async { self.engine.execute_in(self.run.map(str::to_owned), sql, params).await?.collect().await };
        for batch in batches.await.map_err(|error| anyhow!("{error}"))? {
            let mut writer = ArrayWriter::new(Vec::new());
            writer.write(&batch)?;
            writer.finish()?;
            rows.extend(serde_json::from_slice::<Vec<Row>>(&writer.into_inner())?);
        }
        Ok(rows)
    }
}

fn params(given: &[(&str, &str)]) -> Params {
    given.iter().map(|(name, value)| (name.to_string(), Some(value.to_string()))).collect()
}
