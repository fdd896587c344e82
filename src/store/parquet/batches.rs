//! Rows that are not stored, as Arrow batches. They take the way of stored ones, so that both read alike.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::writer::SerializedFileWriter;

use super::{EncodedGroup, Rows, encode, parquet_schema};
use crate::schema::Table;
use crate::store::rows::TableRow;

pub(crate) struct BatchWriter {
    rows: Rows,
    groups: Vec<EncodedGroup>,
}

impl BatchWriter {
    pub(crate) fn new(table: Table) -> BatchWriter {
        BatchWriter { rows: Rows::new(table), groups: Vec::new() }
    }

    pub(crate) fn write(&mut self, values: &impl TableRow) -> Result<()> {
        self.rows.push(|row| values.fill(row));
        if self.rows.is_full() {
            self.groups.push(encode(&mut self.rows)?);
        }
        Ok(())
    }

    pub(crate) fn finish(mut self, schema: SchemaRef) -> Result<Vec<RecordBatch>> {
        if !self.rows.is_empty() {
            self.groups.push(encode(&mut self.rows)?);
        }
        let columns = parquet_schema(self.rows.table()).root_schema_ptr();
        let mut writer = SerializedFileWriter::new(Vec::new(), columns, Arc::default())?;
        for group in self.groups {
            group.append_to(&mut writer)?;
        }
        let options = ArrowReaderOptions::new().with_schema(schema);
        let reader = ParquetRecordBatchReaderBuilder::try_new_with_options(Bytes::from(writer.into_inner()?), options)?;
        Ok(reader.build()?.collect::<Result<_, _>>()?)
    }
}
