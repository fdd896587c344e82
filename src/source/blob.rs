//! The bytes of a file, an object or a pipe, as they lie.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use twox_hash::XxHash3_64;

use super::Content;
use super::unpack::{self, Allowance, Reader, Visitor, damage};
use crate::cloud;
use crate::model::{Micros, SourceStatus};

#[derive(Clone)]
pub(super) struct Blob {
    /// Below the path that the user gave; empty for an archive that is that path.
    pub(super) path: String,
    pub(super) size: u64,
    pub(super) modified: Micros,
    /// Changes whenever the content does.
    pub(super) signature: Option<u64>,
    pub(super) body: Body,
}

#[derive(Clone)]
pub(super) enum Body {
    File(PathBuf),
    Object(Arc<cloud::Object>),
    /// A nameless temporary file with what could not be read twice, still packed.
    Spool(Arc<Mutex<File>>),
    Note(SourceStatus, String),
    /// An object whose download has failed, with why.
    Unfetched(String),
}

impl Blob {
    pub(super) fn file(path: String, file: PathBuf, metadata: &Metadata) -> Blob {
        let modified = metadata.modified().map_or_else(|_| now(), micros);
        Blob { path, size: metadata.len(), modified, signature: signature(metadata, modified), body: Body::File(file) }
    }

    pub(super) fn object(path: String, object: cloud::Object) -> Blob {
        let signature = object.version().map(|version| XxHash3_64::oneshot(version.as_bytes()));
        let modified = object.modified().unwrap_or_else(now);
        Blob { path, size: object.size().unwrap_or(0), modified, signature, body: Body::Object(Arc::new(object)) }
    }

    pub(super) fn note(path: String, status: SourceStatus, note: impl ToString) -> Blob {
        Blob { path, size: 0, modified: 0, signature: None, body: Body::Note(status, note.to_string()) }
    }

    pub(super) fn spool(path: String, mut stream: impl Read, cancelled: &AtomicBool) -> Result<Blob> {
        let no_room = || format!("cannot write a temporary file in {}", std::env::temp_dir().display());
        let mut file = tempfile::tempfile().with_context(no_room)?;
        let (mut buffer, mut size) = (vec![0; 256 << 10], 0);
        loop {
            check(cancelled)?;
            let length = match stream.read(&mut buffer) {
                Ok(0) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                length => length?,
            };
            file.write_all(&buffer[..length]).with_context(no_room)?;
            size += length as u64;
        }
        Ok(Blob { path, size, modified: now(), signature: None, body: Body::Spool(Arc::new(Mutex::new(file))) })
    }

    /// Fetches an object once, for several readings.
    pub(super) fn download(&mut self, cancelled: &AtomicBool) -> Result<()> {
        if let Body::Object(object) = &self.body {
            let Blob { size, body, .. } = Blob::spool(String::new(), object.reader(cancelled), cancelled)?;
            (self.size, self.body) = (size, body);
        }
        Ok(())
    }

    pub(super) fn give_up(&mut self, cause: String) {
        (self.body, self.signature) = (Body::Unfetched(cause), None);
    }

    pub(super) fn is_remote(&self) -> bool {
        matches!(self.body, Body::Object(_))
    }

    pub(super) fn as_file(&self) -> unpack::File<'_> {
        unpack::File { path: &self.path, modified: self.modified, offset: None }
    }

    /// The bytes, or why there are none.
    pub(super) fn open<'a>(&self, cancelled: &'a AtomicBool, outage: &Outage) -> Result<Reader<'a>, Content<'static>> {
        let (inner, outage): (Reader<'a>, _) = match &self.body {
            Body::File(file) => match File::open(file) {
                Ok(file) => (Box::new(file), None),
                Err(error) => return Err(Content::failed(format!("cannot open it: {error}"))),
            },
            Body::Object(object) => (Box::new(object.reader(cancelled)), Some(outage.clone())),
            Body::Spool(file) => (Box::new(Shared { file: Arc::clone(file), offset: 0 }), None),
            Body::Note(status, note) => return Err(Content::Note { status: *status, note: note.clone() }),
            Body::Unfetched(cause) => return Err(Content::failed(outage.0.get_or_init(|| cause.clone()))),
        };
        Ok(Box::new(Raw { inner, cancelled, outage }))
    }

    /// Shows `visitor` all that the blob holds, and `count` the bytes as they are read. Tells why a download failed.
    pub(super) fn walk(
        &self,
        cancelled: &AtomicBool,
        count: impl FnMut(u64) + Send,
        visitor: &mut dyn Visitor,
    ) -> Result<Option<String>> {
        let outage = Outage::default();
        let walked = match self.open(cancelled, &outage) {
            Ok(inner) => {
                unpack::walk(self.as_file(), Box::new(Counted { inner, count }), Allowance::new(self.size), visitor)
            }
            Err(note) => visitor.file(self.as_file(), note),
        };
        check(cancelled).and(walked).map(|()| outage.cause())
    }
}

pub(super) fn check(cancelled: &AtomicBool) -> Result<()> {
    ensure!(!cancelled.load(Ordering::Relaxed), "interrupted");
    Ok(())
}

/// Remembers a failed download. To the decoders it looks like a cut-off file, but the next ingest must try it again.
#[derive(Clone, Default)]
pub(super) struct Outage(Arc<OnceLock<String>>);

impl Outage {
    pub(super) fn cause(&self) -> Option<String> {
        self.0.get().cloned()
    }
}

struct Raw<'a> {
    inner: Reader<'a>,
    cancelled: &'a AtomicBool,
    outage: Option<Outage>,
}

impl Read for Raw<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        check(self.cancelled).map_err(damage)?;
        self.inner.read(out).map_err(|error| match &self.outage {
            Some(Outage(cause)) => damage(cause.get_or_init(|| error.to_string())),
            None => damage(format!("cannot read it: {error}")),
        })
    }
}

struct Counted<R, F> {
    inner: R,
    count: F,
}

impl<R: Read, F: FnMut(u64)> Read for Counted<R, F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.inner.read(out).inspect(|&length| (self.count)(length as u64))
    }
}

/// One of several readers of an open file.
struct Shared {
    file: Arc<Mutex<File>>,
    offset: u64,
}

impl Read for Shared {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.offset))?;
        file.read(out).inspect(|&length| self.offset += length as u64)
    }
}

fn micros(time: SystemTime) -> Micros {
    match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(since) => Micros::try_from(since.as_micros()).unwrap_or(0).min(DateTime::<Utc>::MAX_UTC.timestamp_micros()),
        Err(_) => 0,
    }
}

fn now() -> Micros {
    micros(SystemTime::now())
}

#[cfg(unix)]
fn signature(metadata: &Metadata, modified: Micros) -> Option<u64> {
    use std::os::unix::fs::MetadataExt;

    use crate::model::SECOND;

    // File times advance in ticks, of two seconds on some disks. A second write in the same tick would go unnoticed.
    let changed = metadata.ctime().saturating_mul(SECOND).saturating_add(metadata.ctime_nsec() / 1_000);
    let tick = if metadata.ctime_nsec() == 0 { 2 * SECOND } else { SECOND / 50 };
    let fields = [metadata.len(), modified as u64, changed as u64, metadata.ino()].map(u64::to_le_bytes);
    (now().saturating_sub(changed) > tick).then(|| XxHash3_64::oneshot(fields.as_flattened()))
}

/// Without a change time, a file can be replaced unnoticed.
#[cfg(not(unix))]
fn signature(_: &Metadata, _: Micros) -> Option<u64> {
    None
}
