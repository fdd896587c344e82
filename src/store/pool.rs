//! Threads that work through a list of tasks. Those that run out of tasks parse pieces and encode row groups for
//! the others, which spreads even one big file over the cores.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, ensure};
use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::parquet::{EncodedGroup, Rows, encode};
use crate::interrupt::Interrupted;
use crate::parallel;
use crate::schema::Table;

type Job = Box<dyn FnOnce() + Send>;

/// Emptied buffers, kept from task to task: fresh memory costs a tenth of an ingest in page faults.
#[derive(Clone, Default)]
pub(super) struct Buffers(Arc<Mutex<Vec<Rows>>>);

impl Buffers {
    pub(super) fn take(&self, table: Table) -> Rows {
        let mut spare = self.0.lock().expect("no holder of the lock panics");
        let found = spare.iter().rposition(|rows| rows.table() == table);
        found.map_or_else(|| Rows::new(table), |at| spare.remove(at))
    }

    /// Encodes the rows, and keeps their buffer.
    pub(super) fn encode(&self, mut rows: Rows) -> Result<EncodedGroup> {
        let group = encode(&mut rows)?;
        self.keep(rows);
        Ok(group)
    }

    pub(super) fn keep(&self, emptied: Rows) {
        self.0.lock().expect("no holder of the lock panics").push(emptied);
    }
}

/// A task keeps at most this many threads busy.
const THREADS_PER_TASK: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Pool<'a> {
    pub(crate) threads: usize,
    pub(crate) cancelled: &'a AtomicBool,
}

#[derive(Default)]
struct Shared {
    threads: usize,
    idle_threads: AtomicUsize,
    failure: OnceLock<anyhow::Error>,
}

/// A task's link to its pool.
pub(crate) struct Worker<'a> {
    shared: &'a Shared,
    cancelled: &'a AtomicBool,
    jobs: Sender<Job>,
    pub(super) buffers: Buffers,
}

impl Worker<'_> {
    /// Whether the result of the task is no longer wanted.
    pub(crate) fn should_stop(&self) -> bool {
        self.cancelled.load(Relaxed) || self.shared.failure.get().is_some()
    }

    pub(crate) fn check_stop(&self) -> Result<()> {
        ensure!(!self.should_stop(), Interrupted);
        Ok(())
    }

    /// Ends the pool's work with this error, unless another came first.
    pub(crate) fn fail(&self, error: anyhow::Error) {
        let _ = self.shared.failure.set(error);
    }

    /// This task's share of the threads that have none left.
    pub(crate) fn helpers(&self) -> usize {
        let idle = self.shared.idle_threads.load(Relaxed);
        idle.div_ceil(self.shared.threads - idle)
    }

    /// Has one of the [helpers](Worker::helpers) run the job.
    pub(crate) fn hand_off(&self, job: Job) {
        drop(self.jobs.send(job));
    }

    /// Has a helper encode the rows, or does it at once if the helpers have work waiting.
    pub(super) fn encode(&self, rows: Rows) -> Receiver<Result<EncodedGroup>> {
        let (reply, receiver) = bounded(1);
        let buffers = self.buffers.clone();
        let job = move || {
            let group = buffers.encode(rows);
            // Nobody listens once a task has failed.
            drop(reply.send(group));
        };
        if self.helpers() > 0 && self.jobs.is_empty() {
            self.hand_off(Box::new(job))
        } else {
            job()
        }
        receiver
    }
}

impl Pool<'_> {
    /// The result of each task, in the order of the tasks. The first failure stops them all.
    pub(crate) fn run<T: Sync, R: Send>(
        self,
        tasks: &[T],
        work: impl Fn(usize, &T, &Worker<'_>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (sender, jobs) = unbounded::<Job>();
        let threads = self.threads.min(tasks.len() * THREADS_PER_TASK).max(1);
        let shared = Shared { threads, ..Shared::default() };
        let buffers = Buffers::default();
        let workers = std::iter::repeat_n(sender, threads).map(|jobs| Worker {
            shared: &shared,
            cancelled: self.cancelled,
            jobs,
            buffers: buffers.clone(),
        });
        let run_task = |worker: &Worker<'_>, (index, task)| {
            worker.check_stop()?;
            work(index, task, worker).map_err(|error| {
                // The cause is kept there, ahead of the errors of the tasks that it stops.
                worker.fail(error);
                Interrupted.into()
            })
        };
        let help_others = |worker: Worker<'_>| {
            // The queue closes when the last worker has dropped its end.
            drop(worker);
            shared.idle_threads.fetch_add(1, Relaxed);
            jobs.iter().for_each(|job| job());
        };
        let tasks = tasks.iter().enumerate().collect();
        let results = parallel::map_with(workers.collect(), tasks, run_task, help_others);
        ensure!(!self.cancelled.load(Relaxed), Interrupted);
        shared.failure.into_inner().map_or(results, Err)
    }
}
