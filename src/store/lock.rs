//! The two locks of a store. The system releases them when their process dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::layout::Layout;
use crate::interrupt::Interrupted;

const RETRY_AFTER: Duration = Duration::from_millis(10);

/// How a writer that waits for its turn says so, and is told to give up.
#[derive(Clone, Copy)]
pub(crate) struct LockWait<'a> {
    pub(crate) waiting: &'a AtomicBool,
    pub(crate) cancelled: &'a AtomicBool,
}

/// Held by whoever changes the store.
pub(super) struct WriterLock {
    _file: File,
}

impl WriterLock {
    /// Makes the store's folder if need be, and waits for the writer before.
    pub(super) fn acquire(layout: &Layout, wait: LockWait<'_>) -> Result<WriterLock> {
        let path = layout.writer_lock();
        let cannot = || format!("cannot write to the store {}", layout.root.display());
        loop {
            fs::create_dir_all(layout.private()).with_context(cannot)?;
            // A writer whose first commit fails removes the whole store, this lock included.
            let file = match open(&path, true) {
                Err(error) if error.kind() == ErrorKind::NotFound && !layout.private().exists() => continue,
                opened => opened.with_context(cannot)?,
            };
            wait_for(&file, wait)?;
            if is_at(&file, &path) {
                open(&layout.readers_lock(), true).with_context(cannot)?;
                return Ok(WriterLock { _file: file });
            }
        }
    }

    /// Waits for the writer before; `None` where nobody may write, as on a read-only disk.
    pub(super) fn acquire_if_writable(layout: &Layout, wait: LockWait<'_>) -> Result<Option<WriterLock>> {
        let Ok(file) = open(&layout.writer_lock(), false) else { return Ok(None) };
        wait_for(&file, wait)?;
        Ok(Some(WriterLock { _file: file }))
    }

    pub(super) fn if_free(layout: &Layout) -> Option<WriterLock> {
        exclusive_if_free(&layout.writer_lock()).map(|file| WriterLock { _file: file })
    }
}

/// Keeps retired parts from being deleted, for as long as the file is open.
pub(super) fn join_readers(layout: &Layout) -> Option<File> {
    File::open(layout.readers_lock()).ok().filter(|file| file.lock_shared().is_ok())
}

/// If nobody reads, keeps it so for as long as the file is open.
pub(super) fn shut_out_readers(layout: &Layout) -> Option<File> {
    exclusive_if_free(&layout.readers_lock())
}

fn exclusive_if_free(path: &Path) -> Option<File> {
    open(path, false).ok().filter(|file| file.try_lock().is_ok() && is_at(file, path))
}

fn open(path: &Path, create: bool) -> io::Result<File> {
    File::options().read(true).write(true).create(create).truncate(false).open(path)
}

fn wait_for(file: &File, wait: LockWait<'_>) -> Result<()> {
    let locked = loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if !wait.cancelled.load(Relaxed) => wait.waiting.store(true, Relaxed),
            locked => break locked,
        }
        std::thread::sleep(RETRY_AFTER);
    };
    wait.waiting.store(false, Relaxed);
    ensure!(!wait.cancelled.load(Relaxed), Interrupted);
    locked.context("cannot lock the store")
}

/// Whether `path` still names this open file.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    matches!((file.metadata(), path.metadata()), (Ok(open), Ok(named)) if open.ino() == named.ino())
}

#[cfg(not(unix))]
fn is_at(_file: &File, path: &Path) -> bool {
    path.exists()
}
