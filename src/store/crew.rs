//! Threads that work through a list of tasks. Those that run out of tasks encode row groups for the others, which
//! spreads even one big file over the cores.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};
use crossbeam_channel::{Receiver, Sender, bounded};

use super::parquet::{EncodedGroup, Rows, encode};
use crate::schema::Table;

/// The user stopped the work.
#[derive(Debug)]
pub(crate) struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("interrupted; the store is as it was")
    }
}

impl std::error::Error for Interrupted {}

/// A row group, and the emptied buffer that it was made from.
pub(super) type Encoded = (Result<EncodedGroup>, Rows);

struct Job {
    rows: Rows,
    reply: Sender<Encoded>,
}

impl Job {
    fn run(mut self) {
        // Nobody listens once a task has failed.
        let _ = self.reply.send((encode(&mut self.rows), self.rows));
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Crew<'a> {
    pub(crate) threads: usize,
    pub(crate) cancelled: &'a AtomicBool,
}

#[derive(Default)]
struct Shared {
    next_task: AtomicUsize,
    has_helper: AtomicBool,
    failure: OnceLock<anyhow::Error>,
}

/// A task's link to its crew.
pub(crate) struct Worker<'a> {
    shared: &'a Shared,
    cancelled: &'a AtomicBool,
    helpers: Sender<Job>,
    /// Emptied buffers, kept from task to task: fresh memory costs a tenth of an ingest in page faults.
    spare: RefCell<Vec<Rows>>,
}

impl Worker<'_> {
    /// Whether the result of the task is no longer wanted.
    pub(crate) fn should_stop(&self) -> bool {
        self.cancelled.load(Relaxed) || self.shared.failure.get().is_some()
    }

    pub(crate) fn go_on(&self) -> Result<()> {
        ensure!(!self.should_stop(), Interrupted);
        Ok(())
    }

    /// Ends the crew's work with this error, unless another came first.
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

    /// Has a helper encode the rows, or does it at once if none is free.
    pub(super) fn encode(&self, rows: Rows) -> Receiver<Encoded> {
        let (reply, receiver) = bounded(1);
        let job = Job { rows, reply };
        if !self.shared.has_helper.load(Relaxed) {
            job.run();
        } else if let Err(refused) = self.helpers.try_send(job) {
            refused.into_inner().run();
        }
        receiver
    }
}

impl Crew<'_> {
    /// The result of each task, in the order of the tasks. The first failure stops them all.
    pub(crate) fn run<T: Sync, R: Send>(
        self,
        tasks: &[T],
        work: impl Fn(usize, &T, &Worker<'_>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let shared = Shared::default();
        let (helpers, jobs) = bounded::<Job>(1);
        let member = |worker: Worker<'_>| {
            let mut done = Vec::new();
            while !worker.should_stop() {
                let index = shared.next_task.fetch_add(1, Relaxed);
                let Some(task) = tasks.get(index) else { break };
                match work(index, task, &worker) {
                    Ok(result) => done.push((index, result)),
                    Err(error) => worker.fail(error),
                }
            }
            // The queue closes when the last worker has dropped its end.
            drop(worker);
            shared.has_helper.store(true, Relaxed);
            jobs.iter().for_each(Job::run);
            done
        };
        let mut done = std::thread::scope(|scope| {
            let worker =
                |helpers| Worker { shared: &shared, cancelled: self.cancelled, helpers, spare: RefCell::default() };
            // A task keeps at most a few helpers busy.
            let others = (1..self.threads.min(tasks.len() * 4)).filter_map(|_| {
                let worker = worker(helpers.clone());
                std::thread::Builder::new().spawn_scoped(scope, || member(worker)).ok()
            });
            let others: Vec<_> = others.collect();
            let mut done = member(worker(helpers));
            for other in others {
                done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            done
        });
        ensure!(!self.cancelled.load(Relaxed), Interrupted);
        done.sort_by_key(|&(index, _)| index);
        shared.failure.into_inner().map_or_else(|| Ok(done.into_iter().map(|(_, result)| result).collect()), Err)
    }
}
