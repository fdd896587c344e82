//! Runs a list of tasks on several threads.

use std::num::NonZero;
use std::sync::Mutex;

use anyhow::Result;

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The result of each task, in their order. After a failure no more are begun, and the earliest failure is returned.
pub(crate) fn map<T: Send, R: Send>(
    threads: usize,
    tasks: Vec<T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let states = vec![(); threads.min(tasks.len()).max(1)];
    map_with(states, tasks, |(), task| work(task), drop)
}

/// Like [`map`], with a thread for each of `states`, the caller's among them.
/// A thread that finds no task left gives its state to `when_idle`.
pub(crate) fn map_with<S: Send, T: Send, R: Send>(
    mut states: Vec<S>,
    tasks: Vec<T>,
    work: impl Fn(&S, T) -> Result<R> + Sync,
    when_idle: impl Fn(S) + Sync,
) -> Result<Vec<R>> {
    let queue = Mutex::new(tasks.into_iter().enumerate());
    let next_task = || queue.lock().ok()?.next();
    let run_thread = |state: S| {
        let mut results = Vec::new();
        while let Some((index, task)) = next_task() {
            let result = work(&state, task);
            if result.is_err() {
                while next_task().is_some() {}
            }
            results.push((index, result));
        }
        when_idle(state);
        results
    };
    let own_state = states.pop().expect("there is at least one thread");
    let mut results = std::thread::scope(|scope| {
        // Where the system refuses a thread, the others do its share.
        let spawn = |state| std::thread::Builder::new().spawn_scoped(scope, || run_thread(state)).ok();
        let threads: Vec<_> = states.into_iter().filter_map(spawn).collect();
        let mut results = run_thread(own_state);
        for thread in threads {
            results.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use anyhow::ensure;

    use super::*;

    #[test]
    fn results_keep_their_order_and_the_earliest_failure_wins() {
        for threads in [1, 4] {
            assert_eq!(map(threads, (0..50).collect(), |n| Ok(n * 2)).unwrap(), Vec::from_iter((0..100).step_by(2)));
            let below_seven = |n: i32| {
                ensure!(n < 7, "{n}");
                Ok(())
            };
            assert_eq!(map(threads, (0..50).collect(), below_seven).unwrap_err().to_string(), "7");
        }
    }
}
