//! Queries beside DuckDB on the same Parquet, and searches beside ripgrep on the logs.

use anyhow::Result;

use crate::tools::{is_installed, time};
use crate::{Bench, RARE_PHRASE, peers, print_row};

const PHRASES: [(&str, &str); 2] =
    [("find a common phrase", "connection refused"), ("find a rare phrase", RARE_PHRASE)];
/// Each gives rows that any engine prints alike.
const QUERIES: [(&str, &str); 8] = [
    ("count by level", "SELECT level, count(*) FROM events WHERE level IS NOT NULL GROUP BY 1 ORDER BY 1"),
    (
        "noisiest callers",
        "SELECT count(*) n FROM events WHERE level = 'error' GROUP BY caller ORDER BY n DESC LIMIT 10",
    ),
    ("find by regex", "SELECT count(*) FROM events WHERE message ~ '(?s).*dial tcp [0-9.]+:[0-9]+: .*'"),
    ("group by a field", "SELECT count(*) n FROM events GROUP BY attrs['msg'] ORDER BY n DESC LIMIT 10"),
    ("latest errors", "SELECT length(message) FROM events WHERE level = 'error' ORDER BY ts DESC, 1 LIMIT 20"),
    (
        "`IN` on a repeated key",
        "SELECT count(*) FROM events WHERE run IN (SELECT run FROM events WHERE level = 'error')",
    ),
    ("many groups", "SELECT count(*) FROM (SELECT DISTINCT run, ts, caller FROM events)"),
    (
        "a window",
        "SELECT max(step) FROM (SELECT line - lag(line) OVER (PARTITION BY run, source ORDER BY ts, line) step FROM events)",
    ),
];

impl Bench {
    pub(crate) fn queries(&mut self, ingest_seconds: f64) -> Result<()> {
        for (work, sql) in QUERIES.into_iter().filter(|_| is_installed("duckdb")) {
            let ours = time(|| (), || self.query(sql))?;
            let theirs = time(|| (), || peers::duckdb_query(&self.store, sql))?;
            if theirs.answer.trim_end() != ours.answer {
                self.disagreements.push(format!("{work}: duckdb says {:?}, logquet {:?}", theirs.answer, ours.answer));
            }
            print_row(work, "duckdb", ours.seconds, theirs.seconds);
        }
        let patterns = time(|| (), || self.query("SELECT count(DISTINCT log_pattern(message)) FROM events"))?;
        print_row("`log_pattern` of every row", "the ingest", patterns.seconds, ingest_seconds);
        Ok(())
    }

    pub(crate) fn searches(&mut self) -> Result<()> {
        for (work, phrase) in PHRASES.into_iter().filter(|_| is_installed("rg")) {
            let holders = format!("FROM events WHERE message LIKE '%{phrase}%'");
            let ours = time(|| (), || self.query(&format!("SELECT count(*) {holders}")))?;
            let theirs = time(|| (), || peers::ripgrep_count(&self.logs, phrase))?;
            // A record of several lines can hold the phrase in more than one.
            let lines = format!("SELECT unnest(string_to_array(message, chr(10))) line {holders}");
            let lines = self.query(&format!("SELECT count(*) FROM ({lines}) WHERE line LIKE '%{phrase}%'"))?;
            if theirs.answer.parse::<u64>()? > lines.parse()? {
                self.disagreements.push(format!("{work}: rg found {} lines, logquet {lines}", theirs.answer));
            }
            print_row(work, "rg", ours.seconds, theirs.seconds);
        }
        Ok(())
    }
}
