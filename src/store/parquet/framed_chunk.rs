//! Reads a column chunk that has an [index](super::frames), opening only some frames of its dictionary.
//!
//! The entries of the other frames read as one blank text. With the second of two frames open:
//!
//! ```text
//! stored    dictionary [a, b | c, d]    rows 0 3 1 2
//! read      dictionary ["", c, d]       rows 0 2 0 1
//! ```

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{ArrayRef, BinaryViewBuilder, Int32Array, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use bytes::{Buf, Bytes};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use zstd::bulk::Decompressor;

use super::bits::read_hybrid;
use super::dictionary::LENGTH_BYTES;
use super::frames::{self, Frame};

/// More than a frame can hold, so that a damaged size asks for no absurd memory.
const MAX_FRAME_BYTES: u64 = 1 << 30;

pub(crate) struct FramedChunk<'a> {
    chunk: &'a ColumnChunkMetaData,
    pub(crate) frames: Vec<Frame>,
}

impl<'a> FramedChunk<'a> {
    /// `None` if `index` makes no sense.
    pub(crate) fn new(chunk: &'a ColumnChunkMetaData, index: Bytes) -> Option<FramedChunk<'a>> {
        Some(FramedChunk { chunk, frames: frames::list(index, chunk.data_page_offset().try_into().ok()?)? })
    }

    /// Where its data page lies in the part.
    pub(crate) fn data_page(&self) -> Range<u64> {
        let start = self.chunk.dictionary_page_offset().unwrap_or_default();
        self.chunk.data_page_offset() as u64..start.saturating_add(self.chunk.compressed_size()) as u64
    }

    fn entry_count(&self) -> usize {
        self.frames.last().map_or(0, |last| last.entries.end)
    }

    /// Each row's entry of the stored dictionary, from the bytes of the data page.
    pub(crate) fn entries_of_rows(&self, data_page: Bytes) -> Result<UInt32Array> {
        let alone = self.chunk.clone().into_builder().set_dictionary_page_offset(None).set_data_page_offset(0);
        let alone = alone.set_total_compressed_size(data_page.len() as i64).build()?;
        let page = SerializedPageReader::new(Arc::new(data_page), &alone, 0, None)?.get_next_page()?;
        let Some(Page::DataPage { buf, num_values, .. }) = page else { bail!("a data page is missing") };
        ensure!(i64::from(num_values) == self.chunk.num_values(), "a column has too few rows");
        self.decode(&buf, num_values as usize).context("a data page cannot be decoded")
    }

    fn decode(&self, mut page: &[u8], rows: usize) -> Option<UInt32Array> {
        let mut nulls = None;
        if self.chunk.column_descr().max_def_level() > 0 {
            let length = page.try_get_u32_le().ok()?;
            let levels = page.split_off(..length as usize)?;
            if self.chunk.statistics().and_then(|statistics| statistics.null_count_opt()) != Some(0) {
                let levels = read_hybrid(levels, 1, rows)?;
                nulls = Some(NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| levels[row] == 1)));
            }
        }
        let (&width, indices) = page.split_first()?;
        let mut entries = read_hybrid(indices, width.into(), rows - nulls.as_ref().map_or(0, NullBuffer::null_count))?;
        if entries.iter().copied().max()? as usize >= self.entry_count() {
            return None;
        }
        if let Some(nulls) = &nulls {
            let present = std::mem::replace(&mut entries, vec![0; rows]);
            nulls.valid_indices().zip(present).for_each(|(row, entry)| entries[row] = entry);
        }
        Some(UInt32Array::new(entries.into(), nulls))
    }

    /// Keeps those of `frames` that hold the text of a row.
    pub(crate) fn keep_used(&self, frames: &mut Vec<&Frame>, entries_of_rows: &UInt32Array) {
        let mut is_used = vec![false; self.entry_count()];
        entries_of_rows.iter().flatten().for_each(|entry| is_used[entry as usize] = true);
        frames.retain(|frame| is_used[frame.entries.clone()].contains(&true));
    }

    /// The dictionary as it is read, from the `open` frames and their bytes.
    pub(crate) fn dictionary(open: &[&Frame], compressed: &[Bytes]) -> Result<ArrayRef> {
        let mut texts =
            BinaryViewBuilder::with_capacity(1 + open.iter().map(|frame| frame.entries.len()).sum::<usize>());
        texts.append_value("");
        for (frame, compressed) in open.iter().zip(compressed) {
            let plain = Bytes::from(decompress(compressed)?);
            let block = texts.append_block(plain.clone().into());
            let mut at = 0;
            for _ in frame.entries.clone() {
                let length = plain.get(at..).unwrap_or_default().try_get_u32_le()?;
                texts.try_append_view(block, (at + LENGTH_BYTES) as u32, length)?;
                at += LENGTH_BYTES + length as usize;
            }
            ensure!(at == plain.len(), "a frame has too many entries");
        }
        Ok(Arc::new(texts.finish().to_string_view()?))
    }

    /// Each row's place in the [`FramedChunk::dictionary`] of the `open` frames.
    pub(crate) fn keys(&self, open: &[&Frame], entries_of_rows: &UInt32Array) -> Int32Array {
        let mut keys = vec![0; self.entry_count()];
        open.iter().flat_map(|frame| frame.entries.clone()).zip(1..).for_each(|(entry, key)| keys[entry] = key);
        entries_of_rows.unary(|entry| keys[entry as usize])
    }
}

fn decompress(frame: &[u8]) -> Result<Vec<u8>> {
    thread_local!(static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default());
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten();
    let size = size.filter(|&size| size <= MAX_FRAME_BYTES).context("a frame has no size")?;
    Ok(DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(frame, size as usize))?)
}
