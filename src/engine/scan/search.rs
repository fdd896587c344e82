//! Reads the searched column of a row group through its index: only the frames that may hold a needle, or that hold
//! the rows still wanted. Without a sound index, the column is read like any other.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter;
use datafusion::error::Result;

use super::filter::{Filter, look_up};
use super::needle::Needle;
use super::row_group::RowGroup;
use crate::store::{Excerpt, Frame, FramedChunk, Wanted};

struct Opened {
    excerpt: Excerpt,
    /// For the rows still wanted, if they have been read.
    entries: Option<UInt32Array>,
}

impl<'a> RowGroup<'a> {
    /// `None` if the column has been read, or has no index that can be believed.
    async fn framed(&mut self) -> Option<(usize, Arc<FramedChunk<'a>>)> {
        let column = self.scan.searched.filter(|column| !self.decoded.contains_key(column))?;
        if self.framed.is_none() {
            self.framed = Some(self.load_index(column).await.map(Arc::new));
        }
        Some((column, self.framed.clone()??))
    }

    async fn load_index(&self, column: usize) -> Option<FramedChunk<'a>> {
        let section = self.layout.sections.get(self.index).filter(|section| !section.bytes.is_empty())?;
        let index = self.file.read_index(&section.bytes).await.filter(|index| section.is(index))?;
        FramedChunk::new(self.chunks(self.stored(column)?).next()?, index)
    }

    /// Whether the index alone shows that no row passes.
    pub(super) async fn rules_out(&mut self, filter: &Filter) -> bool {
        let Some(needle) = filter.needle.as_ref().filter(|_| filter.needs_its_needle) else { return false };
        let Some((_, chunk)) = self.framed().await else { return false };
        let is_ruled_out = !chunk.frames.iter().any(|frame| needle.may_be_in(&frame.grams));
        if is_ruled_out {
            self.scan.counters.frames.add_pruned(chunk.frames.len());
        }
        is_ruled_out
    }

    /// The verdicts of a filter that has a needle.
    pub(super) async fn search(&mut self, filter: &Filter) -> Result<Option<BooleanArray>> {
        let Some(needle) = &filter.needle else { return Ok(None) };
        let Some((column, chunk)) = self.framed().await else { return Ok(None) };
        let opened = self.open(&chunk, Some(needle)).await?;
        let passes = filter.needs_its_needle.then(|| filter.passes(opened.excerpt.texts.clone()).ok()).flatten();
        if passes.as_ref().is_some_and(|passes| !passes.contains(&true)) {
            return Ok(Some(BooleanArray::new(BooleanBuffer::new_unset(self.rows()), None)));
        }
        let texts = self.texts(&chunk, opened).await?;
        self.decoded.insert(column, texts.clone());
        if let Some(passes) = passes {
            // The rows that stay have their own text, so it may serve what comes later.
            return Ok(Some(look_up(&passes, false, texts.as_dictionary().keys())));
        }
        let values = self.read(&filter.inputs, true).await?;
        self.decoded.remove(&column);
        filter.test(&values, self.rows()).map(Some)
    }

    /// Reads the column for the rows still wanted, if they are not all.
    pub(super) async fn read_wanted_frames(&mut self) -> Result<()> {
        if self.rows() < self.wanted.len()
            && let Some((column, chunk)) = self.framed().await
        {
            let opened = self.open(&chunk, None).await?;
            let texts = self.texts(&chunk, opened).await?;
            self.decoded.insert(column, texts);
        }
        Ok(())
    }

    async fn open(&self, chunk: &FramedChunk<'_>, needle: Option<&Needle>) -> Result<Opened> {
        let may_match = |frame: &&Frame| needle.is_none_or(|needle| needle.may_be_in(&frame.grams));
        let entries = if self.rows() < self.wanted.len() { Some(self.entries(chunk).await?) } else { None };
        let pieces = needle.and_then(Needle::pieces);
        let wanted = Wanted { is_used: entries.as_ref().map(|rows| chunk.used_by(rows)), pieces: pieces.as_deref() };
        let frames: Vec<&Frame> = chunk.frames.iter().filter(may_match).filter(|frame| wanted.is_used(frame)).collect();
        self.scan.counters.frames.add_matched(frames.len());
        self.scan.counters.frames.add_pruned(chunk.frames.len() - frames.len());
        let compressed = self.file.read(&frames.iter().map(|frame| frame.bytes.clone()).collect::<Vec<_>>()).await?;
        let excerpt = chunk.read(&frames, &compressed, &wanted).map_err(|error| self.file.damaged(error))?;
        Ok(Opened { excerpt, entries })
    }

    async fn entries(&self, chunk: &FramedChunk<'_>) -> Result<UInt32Array> {
        let page = self.file.read(&[chunk.data_page()]).await?.remove(0);
        let entries = chunk.entries_of_rows(page).map_err(|error| self.file.damaged(error))?;
        Ok(filter(&entries, &BooleanArray::new(self.wanted.clone(), None))?.as_primitive().clone())
    }

    async fn texts(&self, chunk: &FramedChunk<'_>, opened: Opened) -> Result<ArrayRef> {
        let entries = match opened.entries {
            Some(entries) => entries,
            None => self.entries(chunk).await?,
        };
        Ok(opened.excerpt.of_rows(&entries).map_err(|error| self.file.damaged(error))?)
    }
}
