//! Buffered rows into compressed column chunks: one data page each, after a dictionary page for text.

use std::cell::RefCell;
use std::io::Write;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::ByteArray;
use parquet::file::metadata::{ColumnChunkMetaData, PageEncodingStats};
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use zstd::bulk::Compressor;

use super::bits::{Hybrid, bit_width, pack};
use super::columns::{Column, Repeats, Texts};
use super::dictionary::Dictionary;
use super::frames::{self, FRAME_BYTES, MIN_INDEXED_BYTES, searched_column};
use super::rows::Rows;
use crate::schema::Table;

/// On klog, levels 2 for text and 3 for numbers save 2% of the size and cost 10% of the time.
const ZSTD_LEVEL: i32 = 1;

pub(crate) fn parquet_schema(table: Table) -> &'static SchemaDescriptor {
    static SCHEMAS: LazyLock<[SchemaDescriptor; Table::ALL.len()]> = LazyLock::new(|| {
        Table::ALL.map(|table| {
            let converted = ArrowSchemaConverter::new().convert(&table.arrow_schema(&DataType::Utf8));
            converted.expect("every column kind has a Parquet type")
        })
    });
    &SCHEMAS[table as usize]
}

/// A row group, ready to be appended to a file.
pub(crate) struct EncodedGroup {
    pages: Bytes,
    chunks: Vec<ColumnCloseResult>,
    /// The runs that it holds rows of.
    pub(crate) runs: Vec<String>,
    /// The search index of its [frames], or nothing.
    pub(crate) index: Vec<u8>,
}

impl EncodedGroup {
    pub(crate) fn append_to(self, file: &mut SerializedFileWriter<impl Write + Send>) -> Result<()> {
        let mut group = file.next_row_group()?;
        for chunk in self.chunks {
            group.append_column(&self.pages, chunk)?;
        }
        group.close()?;
        Ok(())
    }
}

/// What a thread keeps from one row group to the next.
struct Scratch {
    compressor: Compressor<'static>,
    /// The page or frame being made, before and after compression.
    plain: Vec<u8>,
    compressed: Vec<u8>,
}

impl Scratch {
    fn new() -> Result<Scratch> {
        let mut compressor = Compressor::new(ZSTD_LEVEL)?;
        // With it, every reader of Parquet notices a damaged page.
        compressor.include_checksum(true)?;
        Ok(Scratch { compressor, plain: Vec::new(), compressed: Vec::new() })
    }

    fn compress(&mut self) -> Result<&[u8]> {
        self.compressed.clear();
        self.compressed.reserve(zstd::zstd_safe::compress_bound(self.plain.len()));
        self.compressor.compress_to_buffer(&self.plain, &mut self.compressed)?;
        Ok(&self.compressed)
    }

    /// With an `index` to fill, the page is cut into frames.
    fn dictionary_page(
        &mut self,
        dictionary: &Dictionary,
        order: &[u32],
        mut index: Option<&mut Vec<u8>>,
    ) -> Result<CompressedPage> {
        let frame_bytes = if index.is_some() { FRAME_BYTES } else { usize::MAX };
        let mut entries = order.iter().map(|&id| dictionary.encoded(id)).peekable();
        let mut page = Vec::new();
        while entries.peek().is_some() {
            let (plain, before) = (&mut self.plain, entries.len());
            while let Some(entry) =
                entries.next_if(|entry| plain.is_empty() || plain.len() + entry.len() <= frame_bytes)
            {
                plain.extend_from_slice(entry);
            }
            page.extend_from_slice(self.compress()?);
            if let Some(index) = &mut index {
                frames::describe(&self.plain, self.compressed.len(), before - entries.len(), index);
            }
            self.plain.clear();
        }
        let num_values = order.len() as u32;
        let page = Page::DictionaryPage { buf: page.into(), num_values, encoding: Encoding::PLAIN, is_sorted: false };
        Ok(CompressedPage::new(page, dictionary.bytes()))
    }

    fn data_page(&mut self, encoding: Encoding, values: usize) -> Result<CompressedPage> {
        let page = Page::DataPage {
            buf: Bytes::copy_from_slice(self.compress()?),
            num_values: values as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let page = CompressedPage::new(page, self.plain.len());
        self.plain.clear();
        Ok(page)
    }
}

/// Encodes the rows, and leaves their buffer empty.
pub(crate) fn encode(rows: &mut Rows) -> Result<EncodedGroup> {
    thread_local!(static SCRATCH: RefCell<Option<Scratch>> = const { RefCell::new(None) });
    let mut scratch = SCRATCH.take().map_or_else(Scratch::new, Ok)?;
    let mut encoder = GroupEncoder {
        scratch: &mut scratch,
        schema: parquet_schema(rows.table),
        searched_column: searched_column(rows.table),
        rows: rows.count,
        pages: TrackedWrite::new(Vec::new()),
        chunks: Vec::new(),
        runs: Vec::new(),
        index: Vec::new(),
    };
    rows.columns.iter().try_for_each(|column| encoder.column(column))?;
    let GroupEncoder { pages, chunks, runs, index, .. } = encoder;
    let group = EncodedGroup { pages: pages.into_inner()?.into(), chunks, runs, index };
    rows.clear();
    SCRATCH.set(Some(scratch));
    Ok(group)
}

/// How many values a chunk has, NULLs and empty maps included, and how many of them are such.
#[derive(Clone, Copy)]
struct Counts {
    values: usize,
    nulls: usize,
}

impl Counts {
    fn statistics<T: parquet::data_type::DataType>(self, bounds: Option<(T::T, T::T)>) -> Statistics {
        let (least, greatest) = bounds.unzip();
        Statistics::new(least, greatest, None, Some(self.nulls as u64), false)
    }
}

struct GroupEncoder<'a> {
    scratch: &'a mut Scratch,
    schema: &'a SchemaDescriptor,
    searched_column: Option<&'static str>,
    rows: usize,
    pages: TrackedWrite<Vec<u8>>,
    chunks: Vec<ColumnCloseResult>,
    runs: Vec<String>,
    index: Vec<u8>,
}

impl GroupEncoder<'_> {
    /// The leaf column that is being encoded.
    fn leaf(&self) -> ColumnDescPtr {
        self.schema.column(self.chunks.len())
    }

    fn column(&mut self, column: &Column) -> Result<()> {
        use parquet::data_type::{BoolType, DoubleType, Int64Type};
        match column {
            Column::Text(texts) => self.texts(texts, |encoder| encoder.flat_levels(texts.presence())),
            Column::Integer(integers) => {
                let counts = self.flat_levels(integers.presence.iter())?;
                let bounds = integers.values.write(&mut self.scratch.plain);
                let encoding = if bounds.is_some() { Encoding::DELTA_BINARY_PACKED } else { Encoding::PLAIN };
                self.chunk(None, encoding, counts, counts.statistics::<Int64Type>(bounds))
            }
            Column::Double(scalars) => {
                let counts = self.flat_levels(scalars.presence.iter())?;
                self.scratch.plain.extend(scalars.values.iter().flat_map(|value| value.to_le_bytes()));
                self.chunk(None, Encoding::PLAIN, counts, counts.statistics::<DoubleType>(None))
            }
            Column::Boolean(scalars) => {
                let counts = self.flat_levels(scalars.presence.iter())?;
                pack(scalars.values.iter().map(|&value| value.into()), 1, &mut self.scratch.plain);
                self.chunk(None, Encoding::PLAIN, counts, counts.statistics::<BoolType>(None))
            }
            Column::Map(maps) => {
                let repetition = repetition_levels(&maps.sizes);
                let levels = |encoder: &mut Self| Ok(encoder.map_levels(&repetition, &maps.sizes));
                self.texts(&maps.keys, levels)?;
                self.texts(&maps.values, levels)
            }
        }
    }

    /// Starts the data page of a column that is not nested.
    fn flat_levels(&mut self, presence: impl Iterator<Item = (bool, usize)> + Clone) -> Result<Counts> {
        let nulls = presence.clone().filter(|&(present, _)| !present).map(|(_, count)| count).sum();
        if self.leaf().max_def_level() == 0 {
            ensure!(nulls == 0, "the column {} may not be NULL", self.leaf().name());
        } else {
            write_levels(1, &mut self.scratch.plain, |levels| match nulls {
                0 => levels.push(1, self.rows),
                _ => presence.for_each(|(present, count)| levels.push(present.into(), count)),
            });
        }
        Ok(Counts { values: self.rows, nulls })
    }

    /// Starts the data page of a map's keys or values.
    fn map_levels(&mut self, repetition: &[u8], sizes: &Repeats<u32>) -> Counts {
        self.scratch.plain.extend_from_slice(repetition);
        let defined = self.leaf().max_def_level() as u32;
        let mut counts = Counts { values: 0, nulls: 0 };
        write_levels(defined, &mut self.scratch.plain, |definition| {
            for (size, rows) in sizes.iter() {
                let values = rows * size.max(1) as usize;
                definition.push(if size == 0 { 0 } else { defined }, values);
                counts.values += values;
                counts.nulls += if size == 0 { rows } else { 0 };
            }
        });
        counts
    }

    /// `levels` starts the data page.
    fn texts(&mut self, texts: &Texts, levels: impl FnOnce(&mut Self) -> Result<Counts>) -> Result<()> {
        use parquet::data_type::ByteArrayType;
        let dictionary = &texts.dictionary;
        if dictionary.len() == 0 {
            let counts = levels(self)?;
            return self.chunk(None, Encoding::PLAIN, counts, counts.statistics::<ByteArrayType>(None));
        }
        // Every table begins with `run`.
        if self.chunks.is_empty() {
            self.runs = dictionary.texts().map(|run| String::from_utf8_lossy(run).into_owned()).collect();
        }
        let is_indexed = self.searched_column == Some(self.leaf().name()) && dictionary.bytes() >= MIN_INDEXED_BYTES;
        let order = dictionary.page_order();
        let page = self.scratch.dictionary_page(dictionary, &order, is_indexed.then_some(&mut self.index))?;
        let counts = levels(self)?;
        write_indices(texts, &order, &mut self.scratch.plain);
        let owned = |text: &[u8]| ByteArray::from(text.to_vec());
        let bounds = dictionary.bounds().map(|(least, greatest)| (owned(least), owned(greatest)));
        self.chunk(Some(page), Encoding::RLE_DICTIONARY, counts, counts.statistics::<ByteArrayType>(bounds))
    }

    /// Writes the data page that has been made, after its dictionary.
    fn chunk(
        &mut self,
        dictionary: Option<CompressedPage>,
        encoding: Encoding,
        counts: Counts,
        statistics: Statistics,
    ) -> Result<()> {
        let pages: Vec<_> = dictionary.into_iter().chain([self.scratch.data_page(encoding, counts.values)?]).collect();
        let kinds: Vec<_> = pages
            .iter()
            .map(|page| PageEncodingStats { page_type: page.page_type(), encoding: page.encoding(), count: 1 })
            .collect();
        let start = self.pages.bytes_written() as i64;
        let (mut data_offset, mut uncompressed) = (0, 0);
        for page in pages {
            let written = SerializedPageWriter::new(&mut self.pages).write_page(page)?;
            data_offset = written.offset as i64;
            uncompressed += written.uncompressed_size as i64;
        }
        let bytes = self.pages.bytes_written() as i64 - start;
        let metadata = ColumnChunkMetaData::builder(self.leaf())
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_encodings(kinds.iter().map(|kind| kind.encoding).chain([Encoding::RLE]).collect())
            .set_page_encoding_stats(kinds)
            .set_total_compressed_size(bytes)
            .set_total_uncompressed_size(uncompressed)
            .set_num_values(counts.values as i64)
            .set_dictionary_page_offset((data_offset > start).then_some(start))
            .set_data_page_offset(data_offset)
            .set_statistics(statistics)
            .build()?;
        self.chunks.push(ColumnCloseResult {
            bytes_written: bytes as u64,
            rows_written: self.rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        });
        Ok(())
    }
}

fn write_levels(greatest: u32, page: &mut Vec<u8>, fill: impl FnOnce(&mut Hybrid<'_>)) {
    let length_at = page.len()..page.len() + size_of::<u32>();
    page.resize(length_at.end, 0);
    let mut levels = Hybrid::new(bit_width(greatest.into()), page);
    fill(&mut levels);
    levels.finish();
    let length = (page.len() - length_at.end) as u32;
    page[length_at].copy_from_slice(&length.to_le_bytes());
}

/// Where each row begins among the pairs of a map.
fn repetition_levels(sizes: &Repeats<u32>) -> Vec<u8> {
    let mut levels = Vec::new();
    write_levels(1, &mut levels, |repetition| {
        for (size, rows) in sizes.iter() {
            if size <= 1 {
                repetition.push(0, rows);
                continue;
            }
            for _ in 0..rows {
                repetition.push(0, 1);
                repetition.push(1, size as usize - 1);
            }
        }
    });
    levels
}

/// Appends each text's place in a dictionary page that has the ids in this `order`.
fn write_indices(texts: &Texts, order: &[u32], page: &mut Vec<u8>) {
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&id, place)| places[id as usize] = place);
    // Indices that do not straddle bytes let zstd find the sequences that repeat.
    let width = match bit_width(order.len().saturating_sub(1) as u64) {
        narrow @ ..8 => narrow.next_power_of_two(),
        wide => wide.next_multiple_of(8),
    };
    page.push(width as u8);
    let mut indices = Hybrid::new(width, page);
    for (id, count) in texts.ids.iter() {
        if id != Texts::NULL {
            indices.push(places[id as usize], count);
        }
    }
    indices.finish();
}
