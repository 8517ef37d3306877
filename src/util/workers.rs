//! The worker pool: scoped threads, and a task queue that stops at the first error.

use std::iter;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::thread;

use anyhow::{Error, Result};

use super::error::Cancelled;

/// Runs `worker` on up to `thread_count` threads, including the calling one, and returns each thread's result.
///
/// The other threads start when the first worker calls its argument, so a small job starts none. If several workers
/// fail, an error other than [`Cancelled`] is preferred.
pub fn run_workers<T: Send>(
    thread_count: usize,
    worker: impl Fn(&mut dyn FnMut()) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut results = thread::scope(|scope| {
        let mut handles = Vec::new();
        let mut spawn_workers = || handles.resize_with(thread_count - 1, || scope.spawn(|| worker(&mut || {})));
        let mut results = vec![worker(&mut spawn_workers)];
        results.extend(handles.into_iter().map(|handle| handle.join().unwrap_or_else(|panic| resume_unwind(panic))));
        results
    });
    results.sort_by_key(|result| result.as_ref().is_err_and(Error::is::<Cancelled>));
    results.into_iter().collect()
}

/// Runs `worker` on up to `thread_count` threads, and returns each thread's result. At least one worker runs.
///
/// Every worker gets an iterator over the same queue of `tasks`, so each task is dequeued once, in order. A worker's
/// local variables are its per-thread state. After a worker has failed, the iterators end, and the earliest error other
/// than [`Cancelled`] is returned.
pub fn run_tasks<T, R: Send>(
    tasks: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    thread_count: usize,
    worker: impl Fn(&mut dyn Iterator<Item = T>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let pending_tasks = tasks.into_iter();
    let thread_count = thread_count.min(pending_tasks.len()).max(1);
    let queue = Mutex::new(TaskQueue { pending_tasks, first_error: None });
    let results = run_workers(thread_count, |spawn_workers| {
        spawn_workers();
        let result = worker(&mut iter::from_fn(|| queue.lock().unwrap().dequeue()));
        Ok(result.map_err(|error| queue.lock().unwrap().record_error(error)).ok())
    })?;
    match queue.into_inner().unwrap().first_error {
        Some(error) => Err(error),
        None => Ok(results.into_iter().flatten().collect()),
    }
}

/// Applies `function` to every task on up to `thread_count` threads, and returns the results in the order of `tasks`.
pub fn map_tasks<T, R: Send>(
    tasks: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    thread_count: usize,
    function: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let results_by_thread = run_tasks(tasks.into_iter().enumerate(), thread_count, |tasks| {
        tasks.map(|(index, task)| Ok((index, function(task)?))).collect::<Result<Vec<_>>>()
    })?;
    let mut results: Vec<_> = results_by_thread.into_iter().flatten().collect();
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

struct TaskQueue<I> {
    pending_tasks: I,
    first_error: Option<Error>,
}

impl<I: Iterator> TaskQueue<I> {
    fn dequeue(&mut self) -> Option<I::Item> {
        if self.first_error.is_some() { None } else { self.pending_tasks.next() }
    }

    fn record_error(&mut self, error: Error) {
        if self.first_error.as_ref().is_none_or(Error::is::<Cancelled>) {
            self.first_error = Some(error);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use anyhow::{anyhow, ensure};

    use super::*;

    #[test]
    fn results_are_in_task_order() {
        for thread_count in [1, 4, 32] {
            let squares = map_tasks(0..500, thread_count, |task: usize| Ok(task * task)).unwrap();
            assert_eq!(squares, Vec::from_iter((0..500).map(|task| task * task)));
        }
    }

    #[test]
    fn error_stops_the_queue() {
        let started_tasks = Mutex::new(Vec::new());
        let result = map_tasks(0..100, 1, |task: usize| {
            started_tasks.lock().unwrap().push(task);
            ensure!(task != 2, "task {task}");
            Ok(())
        });
        assert_eq!(result.unwrap_err().to_string(), "task 2");
        assert_eq!(started_tasks.into_inner().unwrap(), [0, 1, 2]);
    }

    #[test]
    fn cancellation_does_not_hide_its_cause() {
        let barrier = Barrier::new(4);
        let result = map_tasks(0..4, 4, |task: usize| -> Result<()> {
            barrier.wait();
            Err(if task == 3 { anyhow!("disk full") } else { Cancelled.into() })
        });
        assert_eq!(result.unwrap_err().to_string(), "disk full");
    }
}
