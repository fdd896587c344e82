//! Bytes of a store's parts, from a folder or a bucket.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use object_store::path::Path as ObjectPath;
use object_store::{ObjectStore, ObjectStoreExt};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};

use crate::cloud;
use crate::engine::SqlError;
use crate::store::index::{INDEX_FOLDER, index_file};
use crate::store::manifest::{MANIFEST_FILE, Manifest, Part};
use crate::store::{PartReader, Parts, Snapshot};

/// How much of a part's end is read in the hope that it holds the whole footer.
const FOOTER_GUESS: u64 = 32 << 10;

/// A store as of one commit.
#[derive(Debug)]
pub(crate) struct Store {
    location: PathBuf,
    place: Place,
}

#[derive(Debug)]
enum Place {
    Folder(Snapshot),
    Bucket { objects: Arc<dyn ObjectStore>, prefix: ObjectPath, manifest: Manifest },
}

fn url(location: &Path) -> Option<&str> {
    location.to_str().filter(|_| cloud::is_url(location))
}

impl Store {
    /// `None` if there is no store at `location`, which is a folder or a URL.
    pub(crate) async fn open(location: &Path) -> Result<Option<Store>> {
        let Some(url) = url(location) else {
            let location = std::path::absolute(location)?;
            return Ok(Snapshot::take(&location)?.map(|snapshot| Store { location, place: Place::Folder(snapshot) }));
        };
        let (objects, prefix) = cloud::open(url)?;
        let label = Store::label(location);
        let json = match async { objects.get(&prefix.clone().join(MANIFEST_FILE)).await?.bytes().await }.await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            read => read.map_err(|error| cloud::explain(url, &error))?,
        };
        let manifest = Manifest::parse(&json, &label)?;
        Ok(Some(Store { location: location.to_owned(), place: Place::Bucket { objects, prefix, manifest } }))
    }

    /// A location as messages give it.
    pub(crate) fn label(location: &Path) -> String {
        url(location).map_or_else(|| location.display().to_string(), cloud::shown)
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        match &self.place {
            Place::Folder(snapshot) => &snapshot.manifest,
            Place::Bucket { manifest, .. } => manifest,
        }
    }

    /// Where another process on any machine finds it.
    #[cfg(feature = "cluster")]
    pub(crate) fn location(&self) -> &Path {
        &self.location
    }

    fn damaged(&self, part: &Part) -> String {
        match &self.place {
            Place::Folder(snapshot) => snapshot.damaged(part),
            Place::Bucket { .. } => format!(
                "the part {}/{} is damaged or missing: copy the store there again, the manifest last",
                Store::label(&self.location).trim_end_matches('/'),
                part.path()
            ),
        }
    }
}

/// For threads that may block.
impl Parts for Store {
    fn manifest(&self) -> &Manifest {
        Store::manifest(self)
    }

    fn open(&self, part: &Part) -> Result<PartReader> {
        let file = match &self.place {
            Place::Folder(snapshot) => snapshot.open_part(part)?,
            Place::Bucket { objects, prefix, .. } => {
                let path = part.path().split('/').fold(prefix.clone(), ObjectPath::join);
                let download = async { objects.get(&path).await?.bytes().await };
                let bytes = tokio::runtime::Handle::current().block_on(download);
                let mut file = tempfile::tempfile()?;
                file.write_all(&bytes.map_err(|error| cloud::explain(&self.location.to_string_lossy(), &error))?)?;
                file
            }
        };
        PartReader::open(file, part.table).with_context(|| Store::damaged(self, part))
    }

    fn damaged(&self, part: &Part) -> String {
        Store::damaged(self, part)
    }
}

/// One part, open for reading.
pub(super) struct PartFile {
    store: Arc<Store>,
    part: Part,
    /// `None` in a bucket.
    file: Option<Mutex<File>>,
}

impl PartFile {
    pub(super) fn open(store: Arc<Store>, part: Part) -> Result<PartFile, SqlError> {
        let file = match &store.place {
            Place::Folder(snapshot) => Some(Mutex::new(snapshot.open_part(&part)?)),
            Place::Bucket { .. } => None,
        };
        Ok(PartFile { store, part, file })
    }

    pub(super) fn damaged(&self, cause: impl std::fmt::Display) -> SqlError {
        SqlError::new(format!("{} ({cause})", self.store.damaged(&self.part)))
    }

    pub(super) async fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>, SqlError> {
        if ranges.iter().any(|range| range.start > range.end || range.end > self.part.bytes) {
            return Err(self.damaged("its footer points past its end"));
        }
        if let Some(file) = &self.file {
            let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
            return ranges
                .iter()
                .map(|range| read_range(&mut file, range).map_err(|error| self.damaged(error)))
                .collect();
        }
        let Place::Bucket { objects, prefix, .. } = &self.store.place else {
            unreachable!("a folder's part is a file")
        };
        let path = self.part.path().split('/').fold(prefix.clone(), ObjectPath::join);
        match objects.get_ranges(&path, ranges).await {
            Ok(read) if read.iter().zip(ranges).all(|(bytes, range)| bytes.len() as u64 == range.end - range.start) => {
                Ok(read)
            }
            Ok(_) => Err(self.damaged("it is too short")),
            Err(object_store::Error::NotFound { .. }) => Err(self.damaged("it is not there")),
            Err(error) => Err(cloud::explain(&self.store.location.to_string_lossy(), &error).into()),
        }
    }

    /// Bytes of the part's search index; `None` if they cannot be had, for whatever reason.
    pub(super) async fn read_index(&self, range: &Range<u64>) -> Option<Bytes> {
        match &self.store.place {
            Place::Folder(snapshot) => read_range(&mut snapshot.open_index(&self.part)?, range).ok(),
            Place::Bucket { objects, prefix, .. } => {
                let folder = INDEX_FOLDER.split('/').fold(prefix.clone(), ObjectPath::join);
                objects.get_range(&folder.join(index_file(&self.part.file)), range.clone()).await.ok()
            }
        }
    }

    pub(super) async fn footer(&self) -> Result<ParquetMetaData, SqlError> {
        let mut tail = self.tail(FOOTER_GUESS).await?;
        let length = footer_length(&tail).map_err(|error| self.damaged(error))?;
        if length > tail.len() {
            tail = self.tail(length as u64).await?;
        }
        decode_footer(&tail, length, self.part.rows).map_err(|error| self.damaged(error))
    }

    async fn tail(&self, length: u64) -> Result<Bytes, SqlError> {
        let range = self.part.bytes.saturating_sub(length)..self.part.bytes;
        Ok(self.read(std::slice::from_ref(&range)).await?.remove(0))
    }
}

fn read_range(file: &mut File, range: &Range<u64>) -> Result<Bytes> {
    let length = range.end - range.start;
    let mut bytes = Vec::with_capacity(usize::try_from(length)?);
    file.seek(SeekFrom::Start(range.start))?;
    ensure!(file.take(length).read_to_end(&mut bytes)? as u64 == length, "it is too short");
    Ok(bytes.into())
}

fn footer_length(tail: &[u8]) -> Result<usize> {
    let end = tail.last_chunk::<FOOTER_SIZE>().context("it is too short")?;
    Ok(FooterTail::try_new(end)?.metadata_length() + FOOTER_SIZE)
}

fn decode_footer(tail: &[u8], length: usize, rows: u64) -> Result<ParquetMetaData> {
    let start = tail.len().checked_sub(length).context("it is shorter than its footer")?;
    let footer = ParquetMetaDataReader::decode_metadata(&tail[start..tail.len() - FOOTER_SIZE])?;
    let found: i128 = footer.row_groups().iter().map(|group| i128::from(group.num_rows().max(0))).sum();
    ensure!(found == i128::from(rows), "it has {found} rows, not {rows}");
    Ok(footer)
}
