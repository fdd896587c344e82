//! `.context`: the records around a row of the last result.

use anyhow::{Context, Result, bail, ensure};
use arrow::array::RecordBatch;

use super::{WrongArguments, number};
use crate::app::session::Session;
use crate::display::counted;
use crate::queries::Catalog;
use crate::render::message;
use crate::render::value::{Value, rows};

const RECORDS_AROUND: usize = 5;
const TIME_COLUMNS: [&str; 3] = ["ts", "start_ts", "first_ts"];

const AT_THE_TIME: &str = "
    WITH records AS (SELECT ts, source, line, byte_offset, level, message FROM events WHERE run = $run)
    SELECT CASE WHEN ts = $ts THEN '>' END AS \" \", ts, source, line, level, message FROM (
        (SELECT * FROM records WHERE ts < $ts ORDER BY ts DESC, source DESC, byte_offset DESC LIMIT $before)
        UNION ALL (SELECT * FROM records WHERE ts >= $ts ORDER BY ts, source, byte_offset LIMIT $after))
    ORDER BY ts, source, byte_offset";

impl Session {
    /// Row `number` of the last result, from 1.
    pub(super) fn last_row(&self, number: usize) -> Result<RecordBatch> {
        let batches = &self.last_result.as_ref().context("there is no result yet")?.first_rows;
        let mut shown = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
        let count = counted(shown.clone().count() as u64, "row");
        let found = shown.nth(number - 1).map(|(batch, row)| batch.slice(row, 1));
        found.with_context(|| format!("there is no row {number}: the last result showed {count}"))
    }

    pub(super) fn context(&mut self, arguments: &[&str]) -> Result<()> {
        let (row, around) = match arguments {
            [] => (1, RECORDS_AROUND),
            [row] => (number(row)?, RECORDS_AROUND),
            [row, around] => (number(row)?, number(around)?),
            _ => bail!(WrongArguments),
        };
        let row = self.last_row(row)?;
        let seen = self.last_result.as_ref().and_then(|last| last.run.clone());
        let (heading, records) = self.seeing(seen, |session| session.records_around(&row, around))?;
        ensure!(records.num_rows() > 0, "there are no records {heading}");
        message::status(&format!("Records {heading}"));
        self.printer.list(records)
    }

    fn records_around(&mut self, row: &RecordBatch, around: usize) -> Result<(String, RecordBatch)> {
        let cell = |name: &str| {
            let value = row.column_by_name(name).map(|column| Value::at(column, 0));
            value.filter(|value| *value != Value::Null).map(|value| value.into_exact().into_owned())
        };
        let (source, time) = (cell("source"), TIME_COLUMNS.into_iter().find_map(cell));
        let place = source.as_ref().zip(cell("line"));
        ensure!(place.is_some() || time.is_some(), ".context needs the columns source and line, or ts, in the result");
        let run = cell("run").map_or_else(|| self.only_run(source.as_deref(), time.as_deref()), Ok)?;
        let around = around.min(u32::MAX as usize);
        let Some((source, line)) = place else {
            let (before, after) = (around.to_string(), (around + 1).to_string());
            let parameters =
                [("run", Some(&*run)), ("ts", time.as_deref()), ("before", Some(&before)), ("after", Some(&after))];
            let heading = format!("around {} in every source of {run}", time.as_deref().unwrap_or_default());
            return Ok((heading, self.database.collect(AT_THE_TIME, &parameters)?));
        };
        let heading = format!("around line {line} of {source} in {run}");
        let at = format!("{source}:{line}");
        let offset = cell("byte_offset");
        let records = self.seeing(Some(run), |session| session.records_at(&at, around, offset.as_deref()))?;
        Ok((heading, records))
    }

    /// Runs the built-in query `context`, and leaves out what the heading says.
    fn records_at(&self, at: &str, around: usize, byte_offset: Option<&str>) -> Result<RecordBatch> {
        let sql = format!(
            "SELECT nullif(mark, '') AS \" \", * EXCLUDE (mark, source, run) FROM (\n{}\n)",
            Catalog::load(&[])?.get("context")?.sql
        );
        let around = around.to_string();
        self.database.collect(&sql, &[("at", Some(at)), ("around", Some(&around)), ("byte_offset", byte_offset)])
    }

    /// The one run that a row without a `run` column can be from.
    fn only_run(&self, source: Option<&str>, time: Option<&str>) -> Result<String> {
        let candidates = [
            ("SELECT run FROM runs LIMIT 2", None),
            ("SELECT run FROM sources WHERE source = $clue LIMIT 2", source),
            ("SELECT run FROM events GROUP BY run HAVING min(ts) <= $clue AND max(ts) >= $clue LIMIT 2", time),
        ];
        for (sql, clue) in candidates.into_iter().filter(|(sql, clue)| clue.is_some() || !sql.contains('$')) {
            let parameters: Vec<_> = clue.map(|clue| ("clue", Some(clue))).into_iter().collect();
            let runs = self.database.collect(sql, &parameters)?;
            if let [only] = rows(&runs).flatten().collect::<Vec<_>>().as_slice() {
                return Ok(only.readable().into_owned());
            }
        }
        bail!("the row could be from several runs: select the column run too, or choose one with .use")
    }
}
