//! Ctrl-C and SIGTERM: work that can stop is asked to, and no temporary file outlives the process.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// How often waiting threads look for a request to stop.
pub(crate) const POLL: Duration = Duration::from_millis(25);
/// How long work may take to stop. Work that is blocked on a pipe never would.
const GRACE: Duration = Duration::from_secs(5);

static STOP_REQUESTED: AtomicBool = AtomicBool::new(false);
/// The signal that ends the process, or 0.
static FATAL_SIGNAL: AtomicI32 = AtomicI32::new(0);
static LISTENERS: AtomicUsize = AtomicUsize::new(0);
static SURVIVES_CTRL_C: AtomicBool = AtomicBool::new(false);
static TEMPORARY_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The error of work that was stopped by a signal.
#[derive(Debug)]
pub(crate) struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub(crate) fn install() -> Result<()> {
    // Under nohup, which redirects the output, a hang-up must stay ignored.
    let hang_up = std::io::stderr().is_terminal().then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up)).context("cannot watch for Ctrl-C")?;
    std::thread::Builder::new().name("signals".into()).spawn(move || signals.forever().for_each(receive))?;
    Ok(())
}

fn receive(signal: i32) {
    if signal != SIGINT || !SURVIVES_CTRL_C.load(SeqCst) {
        let repeated = FATAL_SIGNAL.swap(signal, SeqCst) != 0;
        if repeated || LISTENERS.load(SeqCst) == 0 {
            exit_if_signalled();
        }
        std::thread::spawn(|| {
            std::thread::sleep(GRACE);
            exit_if_signalled();
        });
    }
    STOP_REQUESTED.store(true, SeqCst);
}

/// From now on Ctrl-C stops only the work at hand. Forgets an earlier Ctrl-C.
pub(crate) fn survive_ctrl_c() {
    SURVIVES_CTRL_C.store(true, SeqCst);
    STOP_REQUESTED.store(is_ending(), SeqCst);
}

/// Whether a signal has asked the whole process to end.
pub(crate) fn is_ending() -> bool {
    FATAL_SIGNAL.load(SeqCst) != 0
}

/// Ends the process by the signal that it was sent, so that its parent sees why.
pub(crate) fn exit_if_signalled() {
    let signal = FATAL_SIGNAL.load(SeqCst);
    if signal == 0 {
        return;
    }
    let paths = temporary_paths();
    for path in paths.iter() {
        let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal);
}

/// Held by work that looks for requests to stop. Without one, a signal ends the process at once.
pub(crate) struct Listener(());

impl Listener {
    pub(crate) fn new() -> Listener {
        LISTENERS.fetch_add(1, SeqCst);
        Listener(())
    }

    pub(crate) fn check(&self) -> Result<(), Interrupted> {
        if STOP_REQUESTED.load(SeqCst) { Err(Interrupted) } else { Ok(()) }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        LISTENERS.fetch_sub(1, SeqCst);
    }
}

/// While this lives, a signal that ends the process removes the path first.
pub(crate) struct RemovedOnSignal(PathBuf);

impl RemovedOnSignal {
    pub(crate) fn new(path: &Path) -> RemovedOnSignal {
        temporary_paths().push(path.to_owned());
        RemovedOnSignal(path.to_owned())
    }
}

impl Drop for RemovedOnSignal {
    fn drop(&mut self) {
        temporary_paths().retain(|path| *path != self.0);
    }
}

fn temporary_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY_PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}
