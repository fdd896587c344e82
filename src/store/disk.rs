//! Every step by which a commit changes the disk. Tests make each of them fail in turn.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};

use super::transaction::Durability;

/// Each has a thread and an open file.
const MAX_RUNNING_SYNCS: usize = 16;

fn step(verb: &str, path: &Path, action: impl FnOnce() -> io::Result<()>) -> Result<()> {
    #[cfg(test)]
    faults::step(verb, path)?;
    action().with_context(|| format!("cannot {verb} {}", path.display()))
}

fn unless_absent(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(super) fn create_folder(path: &Path) -> Result<()> {
    step("create", path, || fs::create_dir_all(path))
}

pub(super) fn write(path: &Path, content: &[u8]) -> Result<()> {
    step("write", path, || File::create(path)?.write_all(content))
}

pub(super) fn rename(from: &Path, to: &Path) -> Result<()> {
    step("move a file to", to, || fs::rename(from, to))
}

pub(super) fn remove(path: &Path) -> Result<()> {
    step("remove", path, || unless_absent(fs::remove_file(path)))
}

/// Syncs that go on side by side, and beside the work. A disk takes many in the time of one.
pub(super) struct Syncs {
    durability: Durability,
    running: Mutex<VecDeque<JoinHandle<Result<()>>>>,
    failure: OnceLock<anyhow::Error>,
}

impl Syncs {
    pub(super) fn new(durability: Durability) -> Syncs {
        Syncs { durability, running: Mutex::default(), failure: OnceLock::new() }
    }

    pub(super) fn begin_file(&self, path: &Path) -> Result<()> {
        self.begin(path, |path| File::options().write(true).open(path)?.sync_all())
    }

    pub(super) fn begin_folder(&self, path: &Path) -> Result<()> {
        self.begin(path, |path| {
            // Windows and some network file systems have no way to sync a folder.
            let cannot = |error: &io::Error| {
                cfg!(windows) || matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported)
            };
            let synced = unless_absent(File::open(path).and_then(|folder| folder.sync_all()));
            synced.or_else(|error| if cannot(&error) { Ok(()) } else { Err(error) })
        })
    }

    fn begin(&self, path: &Path, sync: fn(&Path) -> io::Result<()>) -> Result<()> {
        if self.durability == Durability::Temporary {
            return Ok(());
        }
        #[cfg(test)]
        faults::step("sync", path)?;
        let path = path.to_owned();
        // Unit tests make hundreds of commits, and only need to know when a sync would be.
        let sync = move || {
            if cfg!(test) { Ok(()) } else { sync(&path).with_context(|| format!("cannot sync {}", path.display())) }
        };
        let Ok(thread) = std::thread::Builder::new().spawn(sync.clone()) else { return sync() };
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running.push_back(thread);
        if running.len() > MAX_RUNNING_SYNCS
            && let Some(Err(error)) = running.pop_front().map(outcome)
        {
            // The commit must hear of it, even if this caller gives up only its own part.
            let _ = self.failure.set(error);
        }
        Ok(())
    }

    /// Returns once all that were begun are on the disk.
    pub(super) fn wait(&self) -> Result<()> {
        #[cfg(test)]
        faults::step("wait for", Path::new("syncs"))?;
        let running = std::mem::take(&mut *self.running.lock().unwrap_or_else(PoisonError::into_inner));
        running.into_iter().try_for_each(outcome)?;
        self.failure.get().map_or(Ok(()), |error| Err(anyhow!("{error:#}")))
    }

    pub(super) fn folder(&self, path: &Path) -> Result<()> {
        self.begin_folder(path)?;
        self.wait()
    }
}

fn outcome(sync: JoinHandle<Result<()>>) -> Result<()> {
    sync.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
pub(crate) mod faults {
    use std::cell::RefCell;
    use std::ops::Range;
    use std::path::{Path, PathBuf};

    /// A verb, and what it was done to.
    pub(crate) type Step = (String, PathBuf);

    thread_local!(static TRIAL: RefCell<(Range<usize>, Vec<Step>)> = RefCell::default());

    /// Runs `work` with this thread's steps of these numbers failing, and lists the steps that it tried.
    pub(crate) fn failing<T>(steps: Range<usize>, work: impl FnOnce() -> T) -> (T, Vec<Step>) {
        TRIAL.set((steps, Vec::new()));
        (work(), TRIAL.take().1)
    }

    pub(super) fn step(verb: &str, path: &Path) -> anyhow::Result<()> {
        TRIAL.with_borrow_mut(|(failing, tried)| {
            tried.push((verb.to_owned(), path.to_owned()));
            anyhow::ensure!(!failing.contains(&(tried.len() - 1)), "an injected failure");
            Ok(())
        })
    }
}
