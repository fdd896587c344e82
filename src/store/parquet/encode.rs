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

use super::bits::{Hybrid, bit_width, pack, write_deltas};
use super::columns::{Column, Repeats, Texts};
use super::dictionary::Dictionary;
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
    dictionary: Dictionary,
    /// The pages being made.
    dictionary_page: Vec<u8>,
    page: Vec<u8>,
}

impl Scratch {
    fn new() -> Result<Scratch> {
        let mut compressor = Compressor::new(ZSTD_LEVEL)?;
        // With it, every reader of Parquet notices a damaged page.
        compressor.include_checksum(true)?;
        Ok(Scratch { compressor, dictionary: Dictionary::default(), dictionary_page: Vec::new(), page: Vec::new() })
    }

    fn take_pages(&mut self, encoding: Encoding, values: usize) -> Result<Vec<CompressedPage>> {
        let mut pages = Vec::with_capacity(2);
        if encoding == Encoding::RLE_DICTIONARY {
            let compressed = Page::DictionaryPage {
                buf: self.compressor.compress(&self.dictionary_page)?.into(),
                num_values: self.dictionary.len() as u32,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            };
            pages.push(CompressedPage::new(compressed, self.dictionary_page.len()));
        }
        let compressed = Page::DataPage {
            buf: self.compressor.compress(&self.page)?.into(),
            num_values: values as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        pages.push(CompressedPage::new(compressed, self.page.len()));
        self.dictionary_page.clear();
        self.page.clear();
        Ok(pages)
    }
}

/// Encodes the rows, and leaves their buffer empty.
pub(crate) fn encode(rows: &mut Rows) -> Result<EncodedGroup> {
    thread_local!(static SCRATCH: RefCell<Option<Scratch>> = const { RefCell::new(None) });
    let mut scratch = SCRATCH.take().map_or_else(Scratch::new, Ok)?;
    let mut encoder = GroupEncoder {
        scratch: &mut scratch,
        schema: parquet_schema(rows.table),
        rows: rows.count,
        pages: TrackedWrite::new(Vec::new()),
        chunks: Vec::new(),
        runs: Vec::new(),
    };
    rows.columns.iter().try_for_each(|column| encoder.column(column))?;
    let group = EncodedGroup { pages: encoder.pages.into_inner()?.into(), chunks: encoder.chunks, runs: encoder.runs };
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
    rows: usize,
    pages: TrackedWrite<Vec<u8>>,
    chunks: Vec<ColumnCloseResult>,
    runs: Vec<String>,
}

impl GroupEncoder<'_> {
    /// The leaf column that is being encoded.
    fn leaf(&self) -> ColumnDescPtr {
        self.schema.column(self.chunks.len())
    }

    fn column(&mut self, column: &Column) -> Result<()> {
        use parquet::data_type::{BoolType, DoubleType, Int64Type};
        match column {
            Column::Text(texts) => {
                let counts = self.flat_levels(texts.presence())?;
                self.texts(texts, counts)
            }
            Column::Integer(scalars) => {
                let counts = self.flat_levels(scalars.presence.iter())?;
                let bounds = scalars.values.iter().copied().min().zip(scalars.values.iter().copied().max());
                let encoding = bounds.map_or(Encoding::PLAIN, |_| {
                    write_deltas(&scalars.values, &mut self.scratch.page);
                    Encoding::DELTA_BINARY_PACKED
                });
                self.chunk(encoding, counts, counts.statistics::<Int64Type>(bounds))
            }
            Column::Double(scalars) => {
                let counts = self.flat_levels(scalars.presence.iter())?;
                self.scratch.page.extend(scalars.values.iter().flat_map(|value| value.to_le_bytes()));
                self.chunk(Encoding::PLAIN, counts, counts.statistics::<DoubleType>(None))
            }
            Column::Boolean(scalars) => {
                let counts = self.flat_levels(scalars.presence.iter())?;
                pack(scalars.values.iter().map(|&value| value.into()), 1, &mut self.scratch.page);
                self.chunk(Encoding::PLAIN, counts, counts.statistics::<BoolType>(None))
            }
            Column::Map(maps) => [&maps.keys, &maps.values].into_iter().try_for_each(|texts| {
                let counts = self.map_levels(&maps.sizes);
                self.texts(texts, counts)
            }),
        }
    }

    /// Starts the data page of a column that is not nested.
    fn flat_levels(&mut self, presence: impl Iterator<Item = (bool, usize)> + Clone) -> Result<Counts> {
        let nulls = presence.clone().filter(|&(present, _)| !present).map(|(_, count)| count).sum();
        if self.leaf().max_def_level() == 0 {
            ensure!(nulls == 0, "the column {} may not be NULL", self.leaf().name());
        } else {
            self.levels(1, |levels| presence.for_each(|(present, count)| levels.push(present.into(), count)));
        }
        Ok(Counts { values: self.rows, nulls })
    }

    /// Starts the data page of a map's keys or values.
    fn map_levels(&mut self, sizes: &Repeats<u32>) -> Counts {
        self.levels(1, |repetition| {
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
        let defined = self.leaf().max_def_level() as u32;
        let mut counts = Counts { values: 0, nulls: 0 };
        self.levels(defined, |definition| {
            for (size, rows) in sizes.iter() {
                let values = rows * size.max(1) as usize;
                definition.push(if size == 0 { 0 } else { defined }, values);
                counts.values += values;
                counts.nulls += if size == 0 { rows } else { 0 };
            }
        });
        counts
    }

    fn levels(&mut self, greatest: u32, fill: impl FnOnce(&mut Hybrid<'_>)) {
        let page = &mut self.scratch.page;
        let length_at = page.len()..page.len() + size_of::<u32>();
        page.resize(length_at.end, 0);
        let mut levels = Hybrid::new(bit_width(greatest.into()), page);
        fill(&mut levels);
        levels.finish();
        let length = (page.len() - length_at.end) as u32;
        page[length_at].copy_from_slice(&length.to_le_bytes());
    }

    fn texts(&mut self, texts: &Texts, counts: Counts) -> Result<()> {
        use parquet::data_type::ByteArrayType;
        if counts.nulls == counts.values {
            return self.chunk(Encoding::PLAIN, counts, counts.statistics::<ByteArrayType>(None));
        }
        let Scratch { dictionary, dictionary_page, page, .. } = &mut *self.scratch;
        dictionary.build(texts);
        dictionary.write(texts, dictionary_page, page);
        // Every table begins with `run`.
        if self.chunks.is_empty() {
            self.runs = dictionary.texts(texts).map(|run| String::from_utf8_lossy(run).into_owned()).collect();
        }
        let owned = |text: &[u8]| ByteArray::from(text.to_vec());
        let bounds = dictionary.bounds(texts).map(|(least, greatest)| (owned(least), owned(greatest)));
        self.chunk(Encoding::RLE_DICTIONARY, counts, counts.statistics::<ByteArrayType>(bounds))
    }

    /// Writes the pages that have been made.
    fn chunk(&mut self, encoding: Encoding, counts: Counts, statistics: Statistics) -> Result<()> {
        let pages = self.scratch.take_pages(encoding, counts.values)?;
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
