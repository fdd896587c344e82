//! Parquet and Arrow files, in the plain types that every reader knows.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use arrow::ipc::writer::FileWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;

use super::format::{Encoder, Out};

/// A row group is held in memory until it is full.
const ROW_GROUP_ROWS: usize = 1 << 17;
const ROW_GROUP_BYTES: usize = 64 << 20;

pub(super) struct ParquetFile<'a> {
    schema: SchemaRef,
    writer: ArrowWriter<Out<'a>>,
}

impl<'a> ParquetFile<'a> {
    pub(super) fn new(schema: &Schema, out: Out<'a>) -> Result<ParquetFile<'a>> {
        let schema = plain_schema(schema);
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
            .set_max_row_group_bytes(Some(ROW_GROUP_BYTES))
            .build();
        Ok(ParquetFile { writer: ArrowWriter::try_new(out, schema.clone(), Some(properties))?, schema })
    }
}

impl Encoder for ParquetFile<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.writer.write(&converted(batch, &self.schema)?)?)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.writer.finish().map(drop)?)
    }
}

pub(super) struct ArrowFile<'a> {
    schema: SchemaRef,
    writer: FileWriter<Out<'a>>,
}

impl<'a> ArrowFile<'a> {
    pub(super) fn new(schema: &Schema, out: Out<'a>) -> Result<ArrowFile<'a>> {
        let schema = plain_schema(schema);
        Ok(ArrowFile { writer: FileWriter::try_new(out, &schema)?, schema })
    }
}

impl Encoder for ArrowFile<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.writer.write(&converted(batch, &self.schema)?)?)
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.writer.finish()?)
    }
}

fn plain_schema(schema: &Schema) -> SchemaRef {
    let fields = schema.fields().iter().map(plain_field);
    Arc::new(Schema::new(fields.collect::<Fields>()))
}

fn plain_field(field: &FieldRef) -> Field {
    Field::new(field.name(), plain_type(field.data_type()), field.is_nullable())
}

/// Views and dictionaries are how the engine holds text, not types of the result.
fn plain_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::Dictionary(_, values) => plain_type(values),
        DataType::List(item) => DataType::List(plain_field(item).into()),
        DataType::Map(entries, sorted) => DataType::Map(plain_field(entries).into(), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(plain_field).collect()),
        plain => plain.clone(),
    }
}

fn converted(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(schema.fields());
    let columns = columns.map(|(column, field)| arrow::compute::cast(column, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_, _>>()?, &options)?)
}
