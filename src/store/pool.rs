//! Threads that work through a list of tasks. Those that run out of tasks encode row groups for the others, which
//! spreads even one big file over the cores.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, ensure};
use crossbeam_channel::{Receiver, Sender, bounded};

use super::parquet::{EncodedGroup, Rows, encode};
use crate::interrupt::Interrupted;
use crate::parallel;
use crate::schema::Table;

pub(super) struct Encoded {
    pub(super) group: Result<EncodedGroup>,
    /// The buffer that the group was made from.
    pub(super) emptied: Rows,
}

struct EncodeJob {
    rows: Rows,
    reply: Sender<Encoded>,
}

impl EncodeJob {
    fn run(mut self) {
        let group = encode(&mut self.rows);
        // Nobody listens once a task has failed.
        let _ = self.reply.send(Encoded { group, emptied: self.rows });
    }
}

/// A task keeps at most this many threads busy.
const THREADS_PER_TASK: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Pool<'a> {
    pub(crate) threads: usize,
    pub(crate) cancelled: &'a AtomicBool,
}

#[derive(Default)]
struct Shared {
    has_idle_thread: AtomicBool,
    failure: OnceLock<anyhow::Error>,
}

/// A task's link to its pool.
pub(crate) struct Worker<'a> {
    shared: &'a Shared,
    cancelled: &'a AtomicBool,
    idle_threads: Sender<EncodeJob>,
    /// Emptied buffers, kept from task to task: fresh memory costs a tenth of an ingest in page faults.
    spare: RefCell<Vec<Rows>>,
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

    pub(super) fn buffer(&self, table: Table) -> Rows {
        let mut spare = self.spare.borrow_mut();
        let found = spare.iter().rposition(|rows| rows.table() == table);
        found.map_or_else(|| Rows::new(table), |at| spare.remove(at))
    }

    pub(super) fn keep(&self, emptied: Rows) {
        self.spare.borrow_mut().push(emptied);
    }

    /// Has an idle thread encode the rows, or does it at once if none is free.
    pub(super) fn encode(&self, rows: Rows) -> Receiver<Encoded> {
        let (reply, receiver) = bounded(1);
        let job = EncodeJob { rows, reply };
        if !self.shared.has_idle_thread.load(Relaxed) {
            job.run();
        } else if let Err(refused) = self.idle_threads.try_send(job) {
            refused.into_inner().run();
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
        let shared = Shared::default();
        let (idle_threads, jobs) = bounded::<EncodeJob>(1);
        let threads = self.threads.min(tasks.len() * THREADS_PER_TASK).max(1);
        let workers = std::iter::repeat_n(idle_threads, threads).map(|idle_threads| Worker {
            shared: &shared,
            cancelled: self.cancelled,
            idle_threads,
            spare: RefCell::default(),
        });
        let run_task = |worker: &Worker<'_>, (index, task)| {
            worker.check_stop()?;
            work(index, task, worker).map_err(|error| {
                // The cause is kept there, ahead of the errors of the tasks that it stops.
                worker.fail(error);
                Interrupted.into()
            })
        };
        let encode_for_others = |worker: Worker<'_>| {
            // The queue closes when the last worker has dropped its end.
            drop(worker);
            shared.has_idle_thread.store(true, Relaxed);
            jobs.iter().for_each(EncodeJob::run);
        };
        let tasks = tasks.iter().enumerate().collect();
        let results = parallel::map_with(workers.collect(), tasks, run_task, encode_for_others);
        ensure!(!self.cancelled.load(Relaxed), Interrupted);
        shared.failure.into_inner().map_or(results, Err)
    }
}
