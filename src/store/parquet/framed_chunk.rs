//! Reads a column chunk that has an [index](super::frames), opening only some frames of its dictionary.
//!
//! Entries that are not wanted read as one blank text. With only `c` and `d` wanted, the first frame stays closed:
//!
//! ```text
//! stored    dictionary [a, b | c, d, e]    rows 0 3 4 2
//! read      dictionary ["", c, d]          rows 0 2 0 1
//! ```

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::array::{ArrayRef, DictionaryArray, Int32Array, StringViewBuilder, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use bytes::{Buf, Bytes};
use memchr::memmem::Finder;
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

    /// Whether each entry is the text of one of these rows.
    pub(crate) fn used_by(&self, entries_of_rows: &UInt32Array) -> Vec<bool> {
        let mut is_used = vec![false; self.entry_count()];
        entries_of_rows.iter().flatten().for_each(|entry| is_used[entry as usize] = true);
        is_used
    }

    /// The wanted entries of the `open` frames, from their bytes.
    pub(crate) fn read(&self, open: &[&Frame], compressed: &[Bytes], wanted: &Wanted<'_>) -> Result<Excerpt> {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let (mut texts, mut keys, mut count) = (StringViewBuilder::new(), vec![0; self.entry_count()], 0);
        texts.append_value("");
        let mut scratch = SCRATCH.take();
        for (frame, compressed) in open.iter().zip(compressed) {
            scratch.decompress(compressed)?;
            let Scratch { plain, lower, .. } = &mut scratch;
            let pieces = wanted.pieces.filter(|_| !frame.grams.is_for_odd_letters());
            let mut sieve = pieces.map(|pieces| Sieve::new(pieces, plain, lower));
            let mut end = 0;
            for entry in frame.entries.clone() {
                let length = plain.get(end..).unwrap_or_default().try_get_u32_le()?;
                let place = end + LENGTH_BYTES..end + LENGTH_BYTES + length as usize;
                let text = plain.get(place.clone()).context("a text runs past its frame")?;
                end = place.end;
                if wanted.has(entry) && sieve.as_mut().is_none_or(|sieve| sieve.may_have_piece(place)) {
                    texts.append_value(simdutf8::basic::from_utf8(text)?);
                    count += 1;
                    keys[entry] = count;
                }
            }
            ensure!(end == plain.len(), "a frame has too many entries");
        }
        SCRATCH.set(scratch);
        Ok(Excerpt { texts: Arc::new(texts.finish()), keys })
    }
}

/// Which entries a reader needs. It may get more.
#[derive(Default)]
pub(crate) struct Wanted<'a> {
    /// Only those that rows use.
    pub(crate) is_used: Option<Vec<bool>>,
    /// Only those that hold one of these texts in lower case, once their own ASCII letters are.
    pub(crate) pieces: Option<&'a [&'a Finder<'a>]>,
}

impl Wanted<'_> {
    fn has(&self, entry: usize) -> bool {
        self.is_used.as_ref().is_none_or(|is_used| is_used[entry])
    }

    pub(crate) fn is_used(&self, frame: &Frame) -> bool {
        frame.entries.clone().any(|entry| self.has(entry))
    }
}

/// The dictionary as it is read.
pub(crate) struct Excerpt {
    pub(crate) texts: ArrayRef,
    /// The place there of each stored entry.
    keys: Vec<i32>,
}

impl Excerpt {
    pub(crate) fn of_rows(self, entries_of_rows: &UInt32Array) -> Result<ArrayRef> {
        let keys: Int32Array = entries_of_rows.unary(|entry| self.keys[entry as usize]);
        Ok(Arc::new(DictionaryArray::try_new(keys, self.texts)?))
    }
}

/// Searches a whole frame at once, which is many times faster than a test of each of its texts.
struct Sieve<'a> {
    frame: &'a [u8],
    /// Each with the place where it comes next.
    pieces: Vec<(&'a Finder<'a>, Option<usize>)>,
}

impl<'a> Sieve<'a> {
    fn new(pieces: &[&'a Finder<'a>], frame: &[u8], lower: &'a mut Vec<u8>) -> Sieve<'a> {
        lower.clear();
        lower.extend(frame.iter().map(u8::to_ascii_lowercase));
        Sieve { pieces: pieces.iter().map(|&piece| (piece, piece.find(lower))).collect(), frame: lower }
    }

    /// Texts must be asked about in their order.
    fn may_have_piece(&mut self, text: Range<usize>) -> bool {
        self.pieces.iter_mut().any(|(piece, next)| {
            if next.is_some_and(|next| next < text.start) {
                *next = piece.find(&self.frame[text.start..]).map(|at| text.start + at);
            }
            next.is_some_and(|next| next < text.end)
        })
    }
}

/// What a thread keeps from one frame to the next.
#[derive(Default)]
struct Scratch {
    decompressor: Option<Decompressor<'static>>,
    plain: Vec<u8>,
    lower: Vec<u8>,
}

impl Scratch {
    fn decompress(&mut self, frame: &[u8]) -> Result<()> {
        let size = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten();
        let size = size.filter(|&size| size <= MAX_FRAME_BYTES).context("a frame has no size")?;
        self.plain.clear();
        self.plain.reserve(size as usize);
        self.decompressor.get_or_insert_default().decompress_to_buffer(frame, &mut self.plain)?;
        Ok(())
    }
}
