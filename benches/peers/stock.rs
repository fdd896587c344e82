//! logquet's own scan and Parquet encoder, beside the stock ones that they replace. All run on one thread.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;

use crate::ingests::time_ingest;
use crate::tools::{files_in, size_of, time};
use crate::{Bench, logquet, print_row};

/// As in a store.
const GROUP_ROWS: usize = 131_072;
const SCANS: [(&str, &str); 5] = [
    ("a number", "SELECT max(line + pid) FROM events"),
    ("a short text", "SELECT count(DISTINCT caller) FROM events"),
    ("every message", "SELECT sum(length(message)) FROM events"),
    ("a filter on messages", "SELECT count(*) FROM events WHERE message ~ '[0-9]{3} [a-z]+ [0-9]'"),
    ("a field", "SELECT count(attrs['err']) FROM events"),
];

impl Bench {
    /// A file that a query names is read by DataFusion's scan.
    pub(crate) fn stock_scan(&mut self) -> Result<()> {
        let store = self.store.to_string_lossy();
        let query = |sql: &str| logquet(&["query", sql, "--threads", "1", "--format", "csv", "--store", &store]);
        let last_line = |answer: &str| answer.lines().last().map(str::to_owned);
        for (work, sql) in SCANS {
            let ours = time(|| (), || query(sql))?;
            let theirs = time(|| (), || query(&sql.replace("events", &format!("'{store}/events/*.parquet'"))))?;
            if last_line(&ours.answer) != last_line(&theirs.answer) {
                self.disagreements.push(format!("{work}: the scans say {:?} and {:?}", ours.answer, theirs.answer));
            }
            print_row(&format!("scan {work}"), "DataFusion's scan", ours.seconds, theirs.seconds);
        }
        Ok(())
    }

    /// The encoder cannot run without the parsers, so a whole ingest is set against the stock writer alone.
    pub(crate) fn stock_encoder(&self) -> Result<()> {
        let ours = time_ingest(&self.runs()?, &["--threads", "1"], &self.scrap())?;
        let events = self.store.join("events");
        let (theirs, bytes) = write_again(&events)?;
        print_row("a whole ingest", "`ArrowWriter` alone, given the rows", ours, theirs.as_secs_f64());
        print_row("the size of `events`, in MB", "`ArrowWriter`", size_of(&events) as f64 / 1e6, bytes as f64 / 1e6);
        Ok(())
    }
}

/// The time that the stock writer takes for the rows of a table, and the bytes that it makes of them.
fn write_again(table: &Path) -> Result<(Duration, usize)> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .build();
    let (mut took, mut bytes) = (Duration::ZERO, 0);
    for part in files_in(table) {
        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(part)?)?;
        let mut writer = ArrowWriter::try_new(Vec::new(), reader.schema().clone(), Some(properties.clone()))?;
        let batches = reader.with_batch_size(8_192).build()?.collect::<Result<Vec<_>, _>>()?;
        let began = Instant::now();
        batches.iter().try_for_each(|batch| writer.write(batch))?;
        bytes += writer.into_inner()?.len();
        took += began.elapsed();
    }
    Ok((took, bytes))
}
