//! Long work, with a sign of life and a way to stop it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{Batches, message};
use crate::ingest::Progress;
use crate::interrupt::{Listener, POLL};

/// Work that is over sooner shows no bar.
const QUIET_START: Duration = Duration::from_millis(200);
const QUIET_QUERY: Duration = Duration::from_secs(1);
const RUNNING: &str = "running {spinner} {elapsed}; Ctrl-C stops it";
const KNOWN_SIZE: &str = "reading [{wide_bar}] {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left";
const UNKNOWN_SIZE: &str = "reading {spinner} {bytes}, {bytes_per_sec}";

/// Runs `work`, shows its progress on a terminal, and passes on a request to stop.
pub(crate) fn watched<T>(work: impl FnOnce(&Progress) -> Result<T>) -> Result<T> {
    let progress = Progress::default();
    let listener = Listener::new();
    let (working, finished) = crossbeam_channel::bounded(0);
    let result = std::thread::scope(|scope| {
        scope.spawn(|| watch(&progress, &listener, &finished));
        let _working = working;
        work(&progress)
    });
    result.map_err(|error| listener.check().err().map_or(error, Into::into))
}

fn watch(progress: &Progress, listener: &Listener, finished: &Receiver<()>) {
    let started = Instant::now();
    let mut bar: Option<ProgressBar> = None;
    let mut has_said_so = false;
    while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        if listener.check().is_err() {
            progress.cancelled.store(true, Relaxed);
        }
        if progress.waiting.load(Relaxed) && !std::mem::replace(&mut has_said_so, true) {
            bar.take().inspect(|bar| bar.finish_and_clear());
            message::status("waiting for another logquet to finish writing to the store");
        }
        let (read, total) = (progress.read_bytes.load(Relaxed), progress.total_bytes.load(Relaxed));
        if read > 0 && started.elapsed() > QUIET_START {
            // It draws only on a terminal.
            let bar = bar.get_or_insert_with(|| new_bar(if total > 0 { KNOWN_SIZE } else { UNKNOWN_SIZE }));
            bar.set_length(total.max(read));
            bar.set_position(read);
        }
    }
    bar.inspect(|bar| bar.finish_and_clear());
}

/// Waits for a result's first rows, and shows on a terminal for how long.
pub(super) fn await_first_rows(result: &mut dyn Batches) -> Result<()> {
    if result.is_ready_by(Instant::now() + QUIET_QUERY)? {
        return Ok(());
    }
    let bar = new_bar(RUNNING).with_elapsed(QUIET_QUERY).with_finish(ProgressFinish::AndClear);
    while !result.is_ready_by(Instant::now() + QUIET_START)? {
        bar.tick();
    }
    Ok(())
}

fn new_bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(0).with_style(style.progress_chars("=> "))
}
