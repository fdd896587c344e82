//! A part's search index: a file in `private/index` with the [index of each row group](super::parquet::frames).
//!
//! The part's footer gives the size and the hash of each. So an index that is damaged, or another part's, is never
//! believed, and a reader does without it.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};
use parquet::file::metadata::{KeyValue, ParquetMetaData};
use twox_hash::XxHash3_64;

use super::disk::Syncs;

const FOOTER_KEY: &str = "logquet.index.v1";
pub(crate) const INDEX_FOLDER: &str = "private/index";
pub(super) const INDEX_SUFFIX: &str = ".index";

/// The name of a part's index.
pub(crate) fn index_file(part_file: &str) -> String {
    format!("{}{INDEX_SUFFIX}", part_file.trim_end_matches(".parquet"))
}

/// Where the index of one row group lies in its file.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    /// Empty if the row group has none.
    pub(crate) bytes: Range<u64>,
    hash: u64,
}

impl Section {
    /// One for each row group; none if the part has no index.
    pub(crate) fn all_of(footer: &ParquetMetaData) -> Vec<Section> {
        let mut pairs = footer.file_metadata().key_value_metadata().into_iter().flatten();
        let listed = pairs.find(|pair| pair.key == FOOTER_KEY).and_then(|pair| pair.value.as_deref());
        let listed: Vec<(u32, u64)> = listed.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let mut end = 0;
        let section = |(bytes, hash)| {
            let start = end;
            end += u64::from(bytes);
            Section { bytes: start..end, hash }
        };
        listed.into_iter().map(section).collect()
    }

    pub(crate) fn is(&self, bytes: &[u8]) -> bool {
        XxHash3_64::oneshot(bytes) == self.hash
    }

    pub(super) fn is_in(&self, file: &[u8]) -> bool {
        file.get(self.bytes.start as usize..self.bytes.end as usize).is_some_and(|bytes| self.is(bytes))
    }
}

pub(super) struct IndexWriter {
    path: PathBuf,
    /// Made for the first row group that has an index.
    file: Option<File>,
    sections: Vec<(u32, u64)>,
}

impl IndexWriter {
    pub(super) fn new(path: PathBuf) -> IndexWriter {
        IndexWriter { path, file: None, sections: Vec::new() }
    }

    /// Takes the index of the next row group, which may be empty.
    pub(super) fn append(&mut self, index: &[u8]) -> Result<()> {
        self.sections.push((index.len() as u32, XxHash3_64::oneshot(index)));
        let cannot_write = || format!("cannot write {}", self.path.display());
        if self.file.is_none() && !index.is_empty() {
            self.file = Some(File::create_new(&self.path).with_context(cannot_write)?);
        }
        self.file.iter_mut().try_for_each(|file| file.write_all(index)).with_context(cannot_write)
    }

    /// What the part's footer must say of the index, if there is one.
    pub(super) fn finish(&mut self, syncs: &Syncs) -> Result<Option<KeyValue>> {
        if self.file.take().is_none() {
            return Ok(None);
        }
        syncs.begin_file(&self.path)?;
        Ok(Some(KeyValue::new(FOOTER_KEY.to_owned(), serde_json::to_string(&self.sections)?)))
    }
}
