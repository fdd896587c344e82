//! Decodes the columns of one row group, each only when needed and only for the rows still wanted.

use std::collections::HashMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, MapArray, StringViewArray, UInt32Array,
    new_null_array,
};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp::eq;
use arrow::compute::{FilterBuilder, cast, prep_null_mask_filter, take};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use bytes::{Buf, Bytes};
use datafusion::error::Result;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::basic::Encoding;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::reader::{ChunkReader, Length};
use serde::{Deserialize, Serialize};

use super::exec::ScanExec;
use super::part::PartFile;
use crate::store::FramedChunk;
use crate::store::index::Section;

/// Something that a scan can read for each row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Input {
    /// A column, by its place in the table.
    Column(usize),
    /// The value under one key of a map column.
    Entry(usize, String),
}

impl Input {
    pub(super) fn column(&self) -> usize {
        let (Input::Column(column) | Input::Entry(column, _)) = self;
        *column
    }

    pub(super) fn field(&self, table: &Schema, name: &str) -> Field {
        match self {
            Input::Column(column) => table.field(*column).clone().with_name(name),
            Input::Entry(..) => Field::new(name, DataType::Utf8, true),
        }
    }
}

/// A part's footer, and its columns as Arrow sees them.
#[derive(Debug)]
pub(super) struct Layout {
    pub(super) footer: Arc<ParquetMetaData>,
    pub(super) schema: SchemaRef,
    /// Of its search index.
    pub(super) sections: Vec<Section>,
}

pub(super) struct RowGroup<'a> {
    pub(super) scan: &'a ScanExec,
    pub(super) file: &'a PartFile,
    pub(super) layout: &'a Layout,
    pub(super) index: usize,
    /// Which of all its rows are still wanted.
    pub(super) wanted: BooleanBuffer,
    /// By place in the table, with only the rows still wanted. Text may be a dictionary or a view.
    pub(super) decoded: HashMap<usize, ArrayRef>,
    /// The searched column, once its index has been looked for.
    pub(super) framed: Option<Option<Arc<FramedChunk<'a>>>>,
}

impl<'a> RowGroup<'a> {
    pub(super) fn new(scan: &'a ScanExec, file: &'a PartFile, layout: &'a Layout, index: usize) -> Self {
        let wanted = BooleanBuffer::new_set(layout.footer.row_group(index).num_rows() as usize);
        RowGroup { scan, file, layout, index, wanted, decoded: HashMap::new(), framed: None }
    }

    pub(super) fn rows(&self) -> usize {
        self.wanted.count_set_bits()
    }

    /// Gives up the rows for which `verdicts` is not true, and the columns that are not `needed`.
    pub(super) fn keep(&mut self, verdicts: &BooleanArray, needed: impl Fn(usize) -> bool) -> Result<()> {
        self.decoded.retain(|column, _| needed(*column));
        let verdicts = if verdicts.null_count() > 0 { prep_null_mask_filter(verdicts) } else { verdicts.clone() };
        if !verdicts.has_false() {
            return Ok(());
        }
        let filter = FilterBuilder::new(&verdicts).build();
        for array in self.decoded.values_mut() {
            *array = filter.filter(array)?;
        }
        if verdicts.len() == self.wanted.len() {
            self.wanted = verdicts.values().clone();
        } else {
            let mut staying = BooleanBufferBuilder::new(self.wanted.len());
            staying.append_n(self.wanted.len(), false);
            self.wanted.set_indices().zip(verdicts.values()).for_each(|(row, stays)| staying.set_bit(row, stays));
            self.wanted = staying.finish();
        }
        Ok(())
    }

    /// The values of `inputs`. With `dictionaries`, text that is stored as a dictionary may stay one.
    pub(super) async fn read(&mut self, inputs: &[Input], dictionaries: bool) -> Result<Vec<ArrayRef>> {
        if inputs.iter().any(|input| Some(input.column()) == self.scan.searched) {
            self.read_wanted_frames().await?;
        }
        let mut missing: Vec<(usize, usize)> = Vec::new();
        for column in inputs.iter().map(Input::column).filter(|column| !self.decoded.contains_key(column)) {
            missing.extend(self.stored(column).map(|stored| (column, stored)).filter(|new| !missing.contains(new)));
        }
        let ranges: Vec<Range<u64>> = missing.iter().map(|&(_, stored)| self.byte_range(stored)).collect();
        let fetched = self.file.read(&ranges).await?;
        for ((&(column, stored), range), bytes) in missing.iter().zip(ranges).zip(fetched) {
            let is_whole = inputs.contains(&Input::Column(column));
            let data_type = self.cheapest_type(stored, dictionaries, is_whole);
            // The decoder trusts its input in places.
            let decoded = catch_unwind(AssertUnwindSafe(|| {
                self.decode(stored, data_type, Chunks { offset: range.start, bytes })
            }));
            let decoded = decoded.map_err(|_| self.file.damaged("it cannot be decoded"))?;
            self.decoded.insert(column, decoded.map_err(|error| self.file.damaged(error))?);
        }
        let read = |input: &Input| match (self.decoded.get(&input.column()), input) {
            (None, _) => Ok(new_null_array(input.field(&self.scan.table, "").data_type(), self.rows())),
            (Some(array), Input::Column(_)) => Ok(array.clone()),
            (Some(map), Input::Entry(_, key)) => {
                lookup(map.as_map_opt().ok_or_else(|| self.file.damaged("a column is of the wrong type"))?, key)
            }
        };
        inputs.iter().map(read).collect()
    }

    /// Where the part has a column of the table. One from before the column was added does not have it.
    pub(super) fn stored(&self, column: usize) -> Option<usize> {
        self.layout.schema.index_of(self.scan.table.field(column).name()).ok()
    }

    /// The chunks of a stored column: one, or for a map its keys and its values.
    pub(super) fn chunks(&self, stored: usize) -> impl Iterator<Item = &'a ColumnChunkMetaData> + use<'a> {
        let group = self.layout.footer.row_group(self.index);
        let is_its = move |leaf: &usize| group.schema_descr().get_column_root_idx(*leaf) == stored;
        (0..group.num_columns()).filter(is_its).map(|leaf| group.column(leaf))
    }

    fn byte_range(&self, stored: usize) -> Range<u64> {
        let range = |chunk: &ColumnChunkMetaData| {
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) as u64;
            start..start.saturating_add(chunk.compressed_size() as u64)
        };
        self.chunks(stored).map(range).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    }

    fn cheapest_type(&self, stored: usize, dictionaries: bool, is_whole: bool) -> DataType {
        let text = |chunk: &ColumnChunkMetaData, may_be_dictionary: bool| {
            let is_dictionary = chunk.page_encoding_stats_mask().is_some_and(|pages| {
                pages.is_only(Encoding::RLE_DICTIONARY) || pages.is_only(Encoding::PLAIN_DICTIONARY)
            });
            match may_be_dictionary && is_dictionary {
                true => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
                false => DataType::Utf8View,
            }
        };
        let mut chunks = self.chunks(stored);
        match self.layout.schema.field(stored).data_type() {
            DataType::Utf8 => chunks.next().map_or(DataType::Utf8View, |chunk| text(chunk, dictionaries)),
            DataType::Map(entries, sorted) if !is_whole => {
                let DataType::Struct(pair) = entries.data_type() else { return DataType::Null };
                let cheap = |(half, chunk): (&Arc<Field>, _)| half.as_ref().clone().with_data_type(text(chunk, true));
                let pair = DataType::Struct(pair.iter().zip(chunks).map(cheap).collect());
                DataType::Map(Arc::new(entries.as_ref().clone().with_data_type(pair)), *sorted)
            }
            other => other.clone(),
        }
    }

    fn decode(&self, stored: usize, data_type: DataType, chunks: Chunks) -> Result<ArrayRef, ParquetError> {
        let Layout { footer, schema, .. } = self.layout;
        let mut fields = schema.fields().to_vec();
        fields[stored] = Arc::new(schema.field(stored).clone().with_data_type(data_type));
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
        let metadata = ArrowReaderMetadata::try_new(footer.clone(), options)?;
        let rows = self.rows();
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(chunks, metadata)
            .with_row_groups(vec![self.index])
            .with_projection(ProjectionMask::roots(footer.file_metadata().schema_descr(), [stored]))
            .with_batch_size(rows);
        if rows < self.wanted.len() {
            builder = builder.with_row_selection(RowSelection::from_boolean_buffer(self.wanted.clone()));
        }
        match builder.build()?.next().transpose()? {
            Some(batch) if batch.num_rows() == rows => Ok(batch.column(0).clone()),
            _ => Err(ParquetError::General("a column has too few rows".to_owned())),
        }
    }
}

/// The value under `key` in each row.
fn lookup(map: &MapArray, key: &str) -> Result<ArrayRef> {
    let key = StringViewArray::new_scalar(key);
    let matches = match map.keys().as_any_dictionary_opt() {
        Some(keys) => take(&eq(&cast(keys.values(), &DataType::Utf8View)?, &key)?, keys.keys(), None)?,
        None => Arc::new(eq(&cast(map.keys(), &DataType::Utf8View)?, &key)?),
    };
    let mut found = matches.as_boolean().values().set_indices().peekable();
    let place = |row: &[i32]| {
        while found.next_if(|&entry| entry < row[0] as usize).is_some() {}
        found.next_if(|&entry| entry < row[1] as usize).map(|entry| entry as u32)
    };
    Ok(take(map.values(), &map.value_offsets().windows(2).map(place).collect::<UInt32Array>(), None)?)
}

/// The bytes of a file from some offset on.
struct Chunks {
    offset: u64,
    bytes: Bytes,
}

impl Chunks {
    fn from(&self, start: u64) -> Result<Bytes, ParquetError> {
        let skipped = start.checked_sub(self.offset).filter(|skipped| *skipped <= self.bytes.len() as u64);
        Ok(self.bytes.slice(skipped.ok_or_else(outside)? as usize..))
    }
}

fn outside() -> ParquetError {
    ParquetError::EOF("a page lies outside its column".to_owned())
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

impl ChunkReader for Chunks {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.from(start)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let rest = self.from(start)?;
        if length <= rest.len() { Ok(rest.slice(..length)) } else { Err(outside()) }
    }
}
