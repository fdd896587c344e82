//! Reads parts back, for the writer's own needs. Queries have their own reader.

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use arrow::compute::partition;
use arrow::datatypes::{
    DataType, FieldRef, Fields, Float64Type, Int32Type, Int64Type, Schema, TimestampMicrosecondType,
};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::ParquetMetaData;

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
    /// The same, for reading text without spelling out each value.
    as_dictionaries: ArrowReaderMetadata,
}

impl PartReader {
    pub(crate) fn open(file: File, table: Table) -> Result<PartReader> {
        let metadata = guarded(|| Ok(ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?))?;
        let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
        let as_dictionary = |field: &FieldRef| match field.data_type() {
            DataType::Utf8 => field.as_ref().clone().with_data_type(dictionary.clone()),
            _ => field.as_ref().clone(),
        };
        let schema = Schema::new(metadata.schema().fields().iter().map(as_dictionary).collect::<Fields>());
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        let as_dictionaries = guarded(|| Ok(ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)?))?;
        Ok(PartReader { table, file, metadata, as_dictionaries })
    }

    /// The format version of the store that the part was written for; `None` if logquet did not write it.
    pub(crate) fn format_version(&self) -> Option<u64> {
        let pairs = self.metadata.metadata().file_metadata().key_value_metadata()?;
        pairs.iter().find(|pair| pair.key == VERSION_KEY)?.value.as_ref()?.parse().ok()
    }

    pub(crate) fn footer(&self) -> &ParquetMetaData {
        self.metadata.metadata()
    }

    pub(crate) fn row_count(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows() as u64
    }

    pub(crate) fn groups(&self) -> Range<usize> {
        0..self.metadata.metadata().num_row_groups()
    }

    /// The rows of a group, in the table's columns of today.
    pub(crate) fn rows(&self, group: usize) -> Result<RecordBatch> {
        let stored = self.read(&self.metadata, group, ProjectionMask::all())?;
        let schema = self.table.arrow_schema(&DataType::Utf8);
        let all_known = stored.schema().fields().iter().all(|field| schema.field_with_name(field.name()).is_ok());
        ensure!(all_known, "it has columns that this logquet does not know");
        let columns = schema.fields().iter().map(|field| match stored.column_by_name(field.name()) {
            Some(column) => Arc::clone(column),
            None => new_null_array(field.data_type(), stored.num_rows()),
        });
        Ok(RecordBatch::try_new(Arc::clone(&schema), columns.collect())?)
    }

    /// One column of a group. Text comes as a dictionary, which is how it is stored.
    pub(crate) fn column(&self, group: usize, name: &str) -> Result<ArrayRef> {
        let index = self.metadata.schema().index_of(name)?;
        let column = ProjectionMask::roots(self.metadata.parquet_schema(), [index]);
        Ok(self.read(&self.as_dictionaries, group, column)?.column(0).clone())
    }

    pub(crate) fn stretches(&self, group: usize) -> Result<Vec<Stretch>> {
        let runs = self.column(group, "run")?;
        let has_sources = self.metadata.schema().index_of("source").is_ok();
        let sources = has_sources.then(|| self.column(group, "source")).transpose()?;
        let columns: Vec<ArrayRef> = [&runs].into_iter().chain(&sources).map(keys_of).collect::<Result<_>>()?;
        let text = |column: &ArrayRef, row: usize| {
            let texts = column.as_dictionary::<Int32Type>();
            texts.key(row).map(|key| texts.values().as_string::<i32>().value(key).to_owned())
        };
        let stretch = |rows: Range<usize>| Stretch {
            run: text(&runs, rows.start).unwrap_or_default(),
            source: sources.as_ref().and_then(|sources| text(sources, rows.start)),
            rows,
        };
        Ok(partition(&columns)?.ranges().into_iter().map(stretch).collect())
    }

    fn read(&self, metadata: &ArrowReaderMetadata, group: usize, columns: ProjectionMask) -> Result<RecordBatch> {
        let rows = usize::try_from(self.metadata.metadata().row_group(group).num_rows())?;
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.try_clone()?, metadata.clone())
            .with_row_groups(vec![group])
            .with_projection(columns)
            .with_batch_size(rows.max(1));
        let batch = guarded(|| Ok(builder.build()?.next().transpose()?))?;
        batch.filter(|batch| batch.num_rows() == rows).context("a row group lacks rows")
    }
}

fn keys_of(texts: &ArrayRef) -> Result<ArrayRef> {
    Ok(Arc::new(texts.as_dictionary_opt::<Int32Type>().context("a column of text holds none")?.keys().clone()))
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
