//! Runs the report's queries and reads their rows into structs.

use anyhow::{Context, Result, anyhow};
use datafusion::arrow::json::ArrayWriter;
use serde::de::DeserializeOwned;

use crate::engine::{Engine, Params};
use crate::queries::Catalog;

pub(super) struct Querier<'a> {
    engine: &'a Engine,
    /// The built-in queries only: a user's query of the same name may have other columns.
    catalog: Catalog,
    /// The engine's run filter as it was found, which is put back on drop.
    first_run: Option<String>,
}

impl<'a> Querier<'a> {
    pub(super) fn new(engine: &'a Engine) -> Result<Self> {
        Ok(Self { engine, catalog: Catalog::load(&[])?, first_run: engine.run() })
    }

    /// Makes later queries see only this run, or all of them.
    pub(super) fn see(&self, run: Option<&str>) -> Result<()> {
        self.engine.set_run(run.map(str::to_owned))
    }

    pub(super) async fn sql<Row: DeserializeOwned>(&self, sql: &str, given: &[(&str, &str)]) -> Result<Vec<Row>> {
        self.rows(sql, &params(given)).await
    }

    pub(super) async fn saved<Row: DeserializeOwned>(&self, name: &str, given: &[(&str, &str)]) -> Result<Vec<Row>> {
        let query = self.catalog.get(name)?;
        self.rows(&query.sql, &query.bind(&params(given))?).await.with_context(|| format!("cannot run {name}"))
    }

    /// Runs `select`, in which the table `saved` holds the rows of a saved query, in no order.
    pub(super) async fn over<Row: DeserializeOwned>(
        &self,
        name: &str,
        given: &[(&str, &str)],
        select: &str,
    ) -> Result<Vec<Row>> {
        let query = self.catalog.get(name)?;
        let sql = format!("WITH saved AS (\n{}\n)\n{select}", query.sql);
        self.rows(&sql, &query.bind(&params(given))?).await.with_context(|| format!("cannot run {name}"))
    }

    /// The same with only the part `logged` of a query, for a run without objects. The rest takes long to plan.
    pub(super) async fn over_logged<Row: DeserializeOwned>(&self, name: &str, select: &str) -> Result<Vec<Row>> {
        let (parts, _) = self.catalog.get(name)?.sql.rsplit_once("\nSELECT ").context("a query has no parts")?;
        let sql = format!("{parts}, saved AS (FROM logged)\n{select}");
        self.sql(&sql, &[]).await.with_context(|| format!("cannot run {name}"))
    }

    async fn rows<Row: DeserializeOwned>(&self, sql: &str, params: &Params) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for batch in self.engine.collect(sql, params).await.map_err(|error| anyhow!("{error}"))? {
            let mut writer = ArrayWriter::new(Vec::new());
            writer.write(&batch)?;
            writer.finish()?;
            rows.extend(serde_json::from_slice::<Vec<Row>>(&writer.into_inner())?);
        }
        Ok(rows)
    }
}

impl Drop for Querier<'_> {
    fn drop(&mut self) {
        // It fails only if that run has left the store meanwhile, and then there is nothing to go back to.
        let _ = self.see(self.first_run.as_deref());
    }
}

fn params(given: &[(&str, &str)]) -> Params {
    given.iter().map(|(name, value)| (name.to_string(), Some(value.to_string()))).collect()
}
