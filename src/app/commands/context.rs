//! `.context`: the records around a row of the last result.

use anyhow::{Context, Result, bail, ensure};
use arrow::array::RecordBatch;

use super::{WrongArguments, number};
use crate::app::session::Session;
use crate::display::counted;
use crate::render::message;
use crate::render::value::{Value, rows};

const RECORDS_AROUND: usize = 5;
const TIME_COLUMNS: [&str; 3] = ["ts", "start_ts", "first_ts"];

/// The row's own record is the last that starts at or before its place.
const IN_THE_SOURCE: &str = "
    WITH records AS (SELECT line, byte_offset, ts, level, message FROM events WHERE run = $run AND source = $source),
    before AS (
        SELECT * FROM records WHERE line <= $line AND byte_offset <= $offset ORDER BY byte_offset DESC LIMIT $before),
    after AS (SELECT * FROM records WHERE line > $line OR byte_offset > $offset ORDER BY byte_offset LIMIT $after)
    SELECT mark AS \" \", line, ts, level, message FROM (
        SELECT CASE WHEN byte_offset = max(byte_offset) OVER () THEN '>' END AS mark, * FROM before
        UNION ALL SELECT NULL, * FROM after)
    ORDER BY byte_offset";

const AT_THE_TIME: &str = "
    WITH records AS (SELECT ts, source, line, byte_offset, level, message FROM events WHERE run = $run)
    SELECT CASE WHEN ts = $ts THEN '>' END AS \" \", ts, source, line, level, message FROM (
        (SELECT * FROM records WHERE ts < $ts ORDER BY ts DESC, source DESC, byte_offset DESC LIMIT $after)
        UNION ALL (SELECT * FROM records WHERE ts >= $ts ORDER BY ts, source, byte_offset LIMIT $before))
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

    fn records_around(&self, row: &RecordBatch, around: usize) -> Result<(String, RecordBatch)> {
        let cell = |name: &str| {
            let value = row.column_by_name(name).map(|column| Value::at(column, 0));
            value.filter(|value| *value != Value::Null).map(|value| value.into_exact().into_owned())
        };
        let (source, time) = (cell("source"), TIME_COLUMNS.into_iter().find_map(cell));
        let place = source.as_ref().zip(cell("line"));
        ensure!(place.is_some() || time.is_some(), ".context needs the columns source and line, or ts, in the result");
        let run = cell("run").map_or_else(|| self.only_run(source.as_deref(), time.as_deref()), Ok)?;
        let (before, after) = (around.saturating_add(1).to_string(), around.to_string());
        let mut parameters = vec![("run", Some(run.as_str())), ("before", Some(&before)), ("after", Some(&after))];
        let Some((source, line)) = place else {
            parameters.push(("ts", time.as_deref()));
            let heading = format!("around {} in every source of {run}", time.as_deref().unwrap_or_default());
            return Ok((heading, self.database.collect(AT_THE_TIME, &parameters)?));
        };
        let offset = cell("byte_offset").unwrap_or_else(|| i64::MAX.to_string());
        parameters.extend([("source", Some(source.as_str())), ("line", Some(&line)), ("offset", Some(&offset))]);
        Ok((format!("around line {line} of {source} in {run}"), self.database.collect(IN_THE_SOURCE, &parameters)?))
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
