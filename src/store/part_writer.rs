//! Writes rows of one table to parts in the staging folder.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use arrow::array::RecordBatch;
use crossbeam_channel::{Receiver, bounded};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use twox_hash::XxHash3_64;

use super::detached::DetachedRows;
use super::disk::Syncs;
use super::index::{IndexWriter, index_file};
use super::layout::{Layer, PartName};
use super::manifest::{FORMAT_VERSION, Part};
use super::parquet::{EncodedGroup, Row, Rows, VERSION_KEY, parquet_schema};
use super::pool::Worker;
use super::rows::TableRow;
use crate::schema::Table;

/// Bounds what must be rewritten when one source changes.
const MAX_PART_BYTES: usize = 128 << 20;
/// Bounds memory when the encoding threads fall behind.
const MAX_PENDING_GROUPS: usize = 3;

/// A finished part that no commit has made live yet.
#[derive(Debug)]
pub(crate) struct StagedPart {
    /// Its `runs` are still empty.
    pub(super) part: Part,
    pub(super) runs: BTreeSet<String>,
}

impl StagedPart {
    pub(crate) fn rows_of(&self, table: Table) -> u64 {
        if self.part.table == table { self.part.rows } else { 0 }
    }
}

/// Where parts go in their table's order.
pub(super) enum Place {
    /// After all that is stored, in the order of the slots.
    Fresh { sequence: u64, slot: usize },
    /// Where another part was. All the rows go into one part.
    Inherited(String),
}

/// What a writer's parts have in common.
pub(super) struct Destination {
    pub(super) folder: PathBuf,
    pub(super) table: Table,
    pub(super) layer: Layer,
    pub(super) place: Place,
    pub(super) syncs: Arc<Syncs>,
}

pub(crate) struct PartWriter<'a> {
    destination: Destination,
    worker: &'a Worker<'a>,
    rows: Rows,
    pending: VecDeque<Receiver<Result<EncodedGroup>>>,
    open: Option<OpenPart>,
    finished: Vec<StagedPart>,
}

impl<'a> PartWriter<'a> {
    pub(super) fn new(destination: Destination, worker: &'a Worker<'a>) -> PartWriter<'a> {
        let rows = worker.buffers.take(destination.table);
        PartWriter { destination, worker, rows, pending: VecDeque::new(), open: None, finished: vec![] }
    }

    /// Adds a row of this writer's table. A failure stops the whole pool.
    #[inline(always)]
    pub(crate) fn write<R: TableRow>(&mut self, values: &R) {
        debug_assert_eq!(R::TABLE, self.destination.table);
        self.push(|row| values.fill(row));
    }

    #[inline(always)]
    fn push(&mut self, fill: impl FnOnce(&mut Row<'_>)) {
        self.rows.push(fill);
        if self.rows.is_full() {
            self.end_group();
        }
    }

    /// The next row begins a row group.
    pub(crate) fn end_group(&mut self) {
        self.try_end_group().unwrap_or_else(|error| self.worker.fail(error));
    }

    pub(crate) fn detach(&self) -> DetachedRows {
        DetachedRows::new(self.destination.table, self.worker.buffers.clone())
    }

    /// Adds the rows, from the start of a row group on.
    pub(crate) fn attach(&mut self, detached: DetachedRows) {
        self.end_group();
        for group in detached.groups {
            let (ready, receiver) = bounded(1);
            drop(ready.send(group));
            self.pending.push_back(receiver);
        }
        if let Some(rows) = detached.rows {
            self.worker.buffers.keep(std::mem::replace(&mut self.rows, rows));
        }
        self.append_encoded(MAX_PENDING_GROUPS).unwrap_or_else(|error| self.worker.fail(error));
    }

    pub(super) fn copy(&mut self, batch: &RecordBatch, rows: impl Iterator<Item = usize>) -> Result<()> {
        rows.for_each(|index| self.push(|row| row.copy(batch, index)));
        self.worker.check_stop()
    }

    /// No rows make no part.
    pub(crate) fn finish(mut self) -> Result<Vec<StagedPart>> {
        self.worker.check_stop()?;
        self.try_end_group()?;
        self.append_encoded(0)?;
        self.close_part()?;
        self.worker.buffers.keep(self.rows);
        Ok(self.finished)
    }

    fn try_end_group(&mut self) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let full = std::mem::replace(&mut self.rows, Rows::new(self.destination.table));
        self.worker.check_stop()?;
        self.pending.push_back(self.worker.encode(full));
        self.append_encoded(MAX_PENDING_GROUPS)?;
        self.rows = self.worker.buffers.take(self.destination.table);
        Ok(())
    }

    /// Appends the groups that are ready, and waits until at most `may_stay` are not.
    fn append_encoded(&mut self, may_stay: usize) -> Result<()> {
        while let Some(next) = self.pending.front()
            && (self.pending.len() > may_stay || !next.is_empty())
        {
            let group = next.recv().context("an encoding thread died")?;
            self.pending.pop_front();
            self.append(group?)?;
        }
        Ok(())
    }

    fn append(&mut self, group: EncodedGroup) -> Result<()> {
        let open = match &mut self.open {
            Some(open) => open,
            closed => closed.insert(OpenPart::create(&self.destination, self.finished.len())?),
        };
        open.append(group)?;
        if open.writer.bytes_written() >= MAX_PART_BYTES && matches!(self.destination.place, Place::Fresh { .. }) {
            self.close_part()?;
        }
        Ok(())
    }

    fn close_part(&mut self) -> Result<()> {
        self.finished.extend(self.open.take().map(|open| open.close(&self.destination)).transpose()?);
        Ok(())
    }
}

impl Destination {
    /// A part without rows, so that other tools find a file in every table's folder.
    pub(super) fn placeholder(&self) -> Result<StagedPart> {
        OpenPart::create(self, 0)?.close(self)
    }
}

struct OpenPart {
    file: String,
    path: PathBuf,
    writer: SerializedFileWriter<Hashing<BufWriter<File>>>,
    index: IndexWriter,
    runs: BTreeSet<String>,
}

impl OpenPart {
    fn create(destination: &Destination, index: usize) -> Result<OpenPart> {
        let place = match &destination.place {
            Place::Fresh { sequence, slot } => &PartName::place(*sequence, *slot, index),
            Place::Inherited(place) => place,
        };
        let file = PartName { place, layer: destination.layer }.unique();
        let path = destination.folder.join(&file);
        let output = File::create_new(&path).with_context(|| format!("cannot create {}", path.display()))?;
        let output = Hashing::new(BufWriter::with_capacity(256 << 10, output));
        let properties = WriterProperties::builder()
            .set_key_value_metadata(Some(vec![KeyValue::new(VERSION_KEY.to_owned(), FORMAT_VERSION.to_string())]))
            .build();
        let schema = parquet_schema(destination.table).root_schema_ptr();
        let writer = SerializedFileWriter::new(output, schema, Arc::new(properties))?;
        let index = IndexWriter::new(destination.folder.join(index_file(&file)));
        Ok(OpenPart { file, path, writer, index, runs: BTreeSet::new() })
    }

    fn append(&mut self, mut group: EncodedGroup) -> Result<()> {
        self.runs.extend(group.runs.drain(..));
        self.index.append(&group.index)?;
        group.append_to(&mut self.writer).map_err(|error| self.cannot_write(error))
    }

    fn close(mut self, destination: &Destination) -> Result<StagedPart> {
        if let Some(index) = self.index.finish(&destination.syncs)? {
            self.writer.append_key_value_metadata(index);
        }
        let footer = self.writer.finish().map_err(|error| self.cannot_write(error.into()))?;
        self.writer.flush().map_err(|error| self.cannot_write(error.into()))?;
        destination.syncs.begin_file(&self.path)?;
        let part = Part {
            table: destination.table,
            file: self.file,
            rows: footer.file_metadata().num_rows() as u64,
            bytes: self.writer.bytes_written() as u64,
            hash: self.writer.inner().hash(),
            runs: Vec::new(),
        };
        Ok(StagedPart { part, runs: self.runs })
    }

    fn cannot_write(&self, error: anyhow::Error) -> anyhow::Error {
        let cause = match error.downcast::<ParquetError>() {
            Ok(ParquetError::External(cause)) => anyhow!(cause),
            Ok(other) => other.into(),
            Err(other) => other,
        };
        cause.context(format!("cannot write {}", self.path.display()))
    }
}

/// Hashes what passes through, as the manifest does a part.
pub(super) struct Hashing<W> {
    output: W,
    hasher: XxHash3_64,
}

impl<W> Hashing<W> {
    pub(super) fn new(output: W) -> Hashing<W> {
        Hashing { output, hasher: XxHash3_64::new() }
    }

    pub(super) fn hash(&self) -> String {
        format!("{:016x}", std::hash::Hasher::finish(&self.hasher))
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.output.write(bytes)?;
        std::hash::Hasher::write(&mut self.hasher, &bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
