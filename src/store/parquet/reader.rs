//! Reads parts back, for the writer's own needs. Queries have their own reader.

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::datatypes::{DataType, Float64Type, Int64Type, TimestampMicrosecondType};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::VERSION_KEY;
use super::rows::Row;
use crate::schema::Table;

/// Neighbouring rows of one row group that have the same run and source.
#[derive(Debug, PartialEq)]
pub(crate) struct Stretch {
    pub(crate) run: String,
    pub(crate) source: Option<String>,
    pub(crate) rows: Range<usize>,
}

pub(crate) struct PartReader {
    table: Table,
    file: File,
    metadata: ArrowReaderMetadata,
}

impl PartReader {
    pub(crate) fn open(file: File, table: Table) -> Result<PartReader> {
        let metadata = guarded(|| Ok(ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?))?;
        Ok(PartReader { table, file, metadata })
    }

    /// The format version of the store that the part was written for; `None` if logquet did not write it.
    pub(crate) fn format_version(&self) -> Option<u64> {
        let pairs = self.metadata.metadata().file_metadata().key_value_metadata()?;
        pairs.iter().find(|pair| pair.key == VERSION_KEY)?.value.as_ref()?.parse().ok()
    }

    pub(crate) fn row_count(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows() as u64
    }

    pub(crate) fn groups(&self) -> Range<usize> {
        0..self.metadata.metadata().num_row_groups()
    }

    /// The rows of a group, in the table's columns of today.
    pub(crate) fn rows(&self, group: usize) -> Result<RecordBatch> {
        let stored = self.read(group, ProjectionMask::all())?;
        let schema = self.table.arrow_schema(&DataType::Utf8);
        let all_known = stored.schema().fields().iter().all(|field| schema.field_with_name(field.name()).is_ok());
        ensure!(all_known, "it has columns that this logquet does not know");
        let columns = schema.fields().iter().map(|field| match stored.column_by_name(field.name()) {
            Some(column) => Arc::clone(column),
            None => new_null_array(field.data_type(), stored.num_rows()),
        });
        Ok(RecordBatch::try_new(Arc::clone(&schema), columns.collect())?)
    }

    pub(crate) fn stretches(&self, group: usize) -> Result<Vec<Stretch>> {
        let keys = self.read(group, ProjectionMask::columns(self.metadata.parquet_schema(), ["run", "source"]))?;
        let text = |name| keys.column_by_name(name).and_then(|column| column.as_string_opt::<i32>());
        let (runs, sources) = (text("run").context("it has no column run")?, text("source"));
        let mut stretches = Vec::<Stretch>::new();
        for row in 0..keys.num_rows() {
            let run = runs.value(row);
            let source = sources.filter(|sources| sources.is_valid(row)).map(|sources| sources.value(row));
            match stretches.last_mut() {
                Some(last) if last.run == run && last.source.as_deref() == source => last.rows.end += 1,
                _ => stretches.push(Stretch { run: run.into(), source: source.map(Into::into), rows: row..row + 1 }),
            }
        }
        Ok(stretches)
    }

    fn read(&self, group: usize, columns: ProjectionMask) -> Result<RecordBatch> {
        let rows = usize::try_from(self.metadata.metadata().row_group(group).num_rows())?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.try_clone()?, self.metadata.clone())
            .with_row_groups(vec![group])
            .with_projection(columns)
            .with_batch_size(rows.max(1));
        let batch = guarded(|| Ok(builder.build()?.next().transpose()?))?;
        batch.filter(|batch| batch.num_rows() == rows).context("a row group lacks rows")
    }
}

/// The decoder trusts its input in places, and a repair gives it damaged files.
fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| bail!("it cannot be decoded"))
}

impl Row<'_> {
    /// Takes the values of a row that [`PartReader::rows`] gave.
    pub(crate) fn copy(&mut self, batch: &RecordBatch, row: usize) {
        for column in batch.columns() {
            self.copy_value(column, row);
        }
    }

    fn copy_value(&mut self, column: &ArrayRef, row: usize) {
        let valid = column.is_valid(row);
        match column.data_type() {
            DataType::Utf8 => self.text(valid.then(|| column.as_string::<i32>().value(row))),
            DataType::Int64 => self.integer(valid.then(|| column.as_primitive::<Int64Type>().value(row))),
            DataType::Timestamp(..) => {
                self.integer(valid.then(|| column.as_primitive::<TimestampMicrosecondType>().value(row)))
            }
            DataType::Float64 => self.double(valid.then(|| column.as_primitive::<Float64Type>().value(row))),
            DataType::Boolean => self.boolean(valid.then(|| column.as_boolean().value(row))),
            _ => {
                let map = column.as_map();
                let (keys, values) = (map.keys().as_string::<i32>(), map.values().as_string::<i32>());
                let pairs = map.value_offsets()[row] as usize..map.value_offsets()[row + 1] as usize;
                self.map(pairs.map(|pair| (keys.value(pair), values.value(pair))))
            }
        };
    }
}
