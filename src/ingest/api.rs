//! What goes into an ingest, and what comes out.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64};

use anyhow::{Result, bail};
use chrono_tz::Tz;

use crate::display::counted;
use crate::source::Choice;

/// How logs are read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// Makes all the paths one run of this name.
    pub(crate) run_name: Option<String>,
    /// The year of the first stamp that states none.
    pub(crate) year: Option<i32>,
    /// The zone of stamps that state none; UTC by default.
    pub(crate) zone: Option<Tz>,
    pub(crate) replace: bool,
    pub(crate) strict: bool,
    pub(crate) include: Vec<String>,
    pub(crate) exclude: Vec<String>,
    pub(crate) choice: Choice,
    /// TOML files that describe the user's own formats.
    pub(crate) parsers: Vec<PathBuf>,
    /// All cores by default.
    pub(crate) threads: Option<usize>,
    /// The store will be thrown away after the command: nothing is synced, and standard input needs no run name.
    pub(crate) temporary: bool,
}

/// Shared with another thread, which may show the progress and stop the work.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    /// Bytes to read, as they lie on disk; 0 until known.
    pub(crate) total_bytes: AtomicU64,
    pub(crate) read_bytes: AtomicU64,
    /// True while another writer holds the store.
    pub(crate) waiting: AtomicBool,
    /// Set it to stop: the ingest then fails, and leaves the store as it was.
    pub(crate) cancelled: AtomicBool,
}

#[derive(Debug, Default)]
pub(crate) struct Summary {
    /// The runs that were added or changed.
    pub(crate) runs: Vec<String>,
    pub(crate) unchanged_runs: Vec<String>,
    pub(crate) sources_read: u64,
    pub(crate) sources_unchanged: u64,
    /// Binary files, and documents that hold no records.
    pub(crate) sources_skipped: u64,
    /// Files that `include` and `exclude` left out.
    pub(crate) sources_excluded: u64,
    /// Decompressed bytes read.
    pub(crate) bytes: u64,
    /// Rows written to each public table, by its name.
    pub(crate) rows: Vec<(&'static str, u64)>,
    /// Records of format `text`.
    pub(crate) unrecognized: u64,
    /// Sources whose year was guessed from their modification time, with that year.
    pub(crate) guessed_years: Vec<(String, i32)>,
    /// One sentence for each source that was damaged or met a limit, naming it.
    pub(crate) warnings: Vec<String>,
    /// The format version that the store had, if it was raised.
    pub(crate) raised_from: Option<u64>,
    /// Builds that `choice` left out.
    pub(crate) runs_passed_over: u64,
    /// The error of each download that failed for good. All else was stored.
    pub(crate) unfetched: BTreeSet<String>,
    /// One sentence each, on what is no fault.
    pub(crate) notes: Vec<String>,
}

impl Summary {
    /// Fails if a download did.
    pub(crate) fn check_downloads(&self) -> Result<()> {
        let Some(first) = self.unfetched.first() else { return Ok(()) };
        let objects = counted(self.unfetched.len() as u64, "object");
        let which = if self.unfetched.len() == 1 { ":" } else { ", such as" };
        bail!(
            "{objects} could not be fetched{which} {first}. The rest was read; run the command again for what is missing"
        )
    }
}

/// What `verify` found.
#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub(crate) runs: usize,
    pub(crate) parts: usize,
    /// One sentence each.
    pub(crate) problems: Vec<String>,
    /// What a repair did about them, one sentence each.
    pub(crate) repairs: Vec<String>,
    /// The format version that the store had, if a repair raised it.
    pub(crate) raised_from: Option<u64>,
}
