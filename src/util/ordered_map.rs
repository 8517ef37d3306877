//! A parallel map whose results are consumed in task order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, MutexGuard};

use anyhow::{Error, Result};

use super::error::Cancelled;
use super::workers::run_workers;

/// Runs `produce` for each task on up to `thread_count` threads, and passes the items that it sends to `consume`, in
/// task order. `S` is the state of one thread.
///
/// The workers call `consume` themselves, usually while the item is still in their cache. At most `max_pending_count`
/// tasks and as many items are buffered, plus one item per thread. The first error in task order is returned.
pub fn parallel_map_ordered<S: Default, T: Send>(
    tasks: Range<usize>,
    thread_count: usize,
    max_pending_count: usize,
    produce: impl Fn(&mut S, usize, &mut dyn FnMut(T) -> Result<()>) -> Result<()> + Sync,
    consume: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let thread_count = thread_count.min(tasks.len()).max(1);
    let buffer = ReorderBuffer::new(tasks, max_pending_count, consume);
    run_workers(thread_count, |spawn_workers| {
        spawn_workers();
        let mut worker_state = S::default();
        while let Some(task) = buffer.start_task() {
            let mut items = Vec::new();
            let result = produce(&mut worker_state, task, &mut |item| buffer.send_item(task, item, &mut items));
            buffer.finish_task(task, FinishedTask { items, result });
        }
        buffer.task_may_start.notify_all();
        Ok(())
    })?;
    buffer.state.into_inner().unwrap().error.map_or(Ok(()), Err)
}

struct FinishedTask<T> {
    /// The items that have not been consumed.
    items: Vec<T>,
    result: Result<()>,
}

struct State<T> {
    unstarted_tasks: Range<usize>,
    /// The task whose items are consumed next.
    output_task: usize,
    /// The number of items that have been sent but not consumed.
    pending_item_count: usize,
    finished_tasks: BTreeMap<usize, FinishedTask<T>>,
    error: Option<Error>,
}

struct ReorderBuffer<T, C> {
    state: Mutex<State<T>>,
    max_pending_count: usize,
    /// Each advance of `output_task` admits one more task, so it wakes only one of the waiting threads.
    task_may_start: Condvar,
    output_task_advanced: Condvar,
    consume: Mutex<C>,
}

impl<T, C: FnMut(T) -> Result<()>> ReorderBuffer<T, C> {
    fn new(tasks: Range<usize>, max_pending_count: usize, consume: C) -> Self {
        let state = State {
            output_task: tasks.start,
            unstarted_tasks: tasks,
            pending_item_count: 0,
            finished_tasks: BTreeMap::new(),
            error: None,
        };
        Self {
            state: Mutex::new(state),
            max_pending_count,
            task_may_start: Condvar::new(),
            output_task_advanced: Condvar::new(),
            consume: Mutex::new(consume),
        }
    }

    /// Blocks until `is_ready` holds, and returns the locked state. Returns `None` after an error.
    fn wait_until(&self, condvar: &Condvar, is_ready: impl Fn(&State<T>) -> bool) -> Option<MutexGuard<'_, State<T>>> {
        let state = self.state.lock().unwrap();
        let state = condvar.wait_while(state, |state| state.error.is_none() && !is_ready(state)).unwrap();
        state.error.is_none().then_some(state)
    }

    /// Dequeues the next task as soon as it is at most `max_pending_count` ahead of the output.
    fn start_task(&self) -> Option<usize> {
        let can_start_task = |state: &State<T>| {
            state.unstarted_tasks.is_empty()
                || state.unstarted_tasks.start <= state.output_task + self.max_pending_count
        };
        self.wait_until(&self.task_may_start, can_start_task)?.unstarted_tasks.next()
    }

    /// Adds `item` to the buffered `items` of `task`, and consumes them if all earlier tasks are consumed.
    fn send_item(&self, task: usize, item: T, items: &mut Vec<T>) -> Result<()> {
        items.push(item);
        self.state.lock().unwrap().pending_item_count += 1;
        let can_continue =
            |state: &State<T>| state.output_task == task || state.pending_item_count <= self.max_pending_count;
        let output_task = self.wait_until(&self.output_task_advanced, can_continue).ok_or(Cancelled)?.output_task;
        if output_task == task { self.consume_items(items) } else { Ok(()) }
    }

    fn consume_items(&self, items: &mut Vec<T>) -> Result<()> {
        let item_count = items.len();
        items.drain(..).try_for_each(&mut *self.consume.lock().unwrap())?;
        self.state.lock().unwrap().pending_item_count -= item_count;
        Ok(())
    }

    /// Buffers a finished task, and then consumes every finished task that is next in order.
    fn finish_task(&self, task: usize, finished: FinishedTask<T>) {
        let mut state = self.state.lock().unwrap();
        state.finished_tasks.insert(task, finished);
        while let output_task = state.output_task
            && let Some(FinishedTask { mut items, result }) = state.finished_tasks.remove(&output_task)
        {
            drop(state);
            let result = self.consume_items(&mut items).and(result);
            state = self.state.lock().unwrap();
            match result {
                Ok(()) => state.output_task += 1,
                Err(error) => state.error = Some(error),
            }
            self.task_may_start.notify_one();
            self.output_task_advanced.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use anyhow::ensure;

    use super::*;

    #[test]
    fn items_are_consumed_in_order_with_bounded_buffering() {
        let list_items = |task: usize| (0..task % 9).map(move |item| (task, item));
        for (thread_count, max_pending_count) in [(1, 0), (4, 0), (4, 2), (16, 100)] {
            let last_started_task = AtomicUsize::new(0);
            let sent_count = AtomicUsize::new(0);
            let mut consumed = Vec::new();
            let produce = |_: &mut (), task, send: &mut dyn FnMut(_) -> _| {
                last_started_task.fetch_max(task, SeqCst);
                list_items(task).inspect(|_| _ = sent_count.fetch_add(1, SeqCst)).try_for_each(send)
            };
            let consume = |(task, item): (usize, usize)| {
                consumed.push((task, item));
                ensure!(last_started_task.load(SeqCst) <= task + max_pending_count, "too many pending tasks");
                let pending_count = sent_count.load(SeqCst) - consumed.len();
                ensure!(pending_count <= max_pending_count + thread_count, "too many pending items");
                Ok(())
            };
            parallel_map_ordered(5..300, thread_count, max_pending_count, produce, consume).unwrap();
            assert_eq!(consumed, Vec::from_iter((5..300).flat_map(list_items)));
        }
    }

    #[test]
    fn first_error_in_task_order_is_returned_after_earlier_items() {
        let barrier = Barrier::new(4);
        let mut consumed = Vec::new();
        let produce = |_: &mut (), task, send: &mut dyn FnMut(_) -> _| {
            if task < 4 {
                barrier.wait();
            }
            ensure!(task != 2, "task {task}");
            // Task 3 exceeds `max_pending_count`, so it would block forever if it were not cancelled.
            let item_count = if task == 3 { 20 } else { 1 };
            (0..item_count).try_for_each(|_| send(task))?;
            ensure!(task == 0, "task {task}");
            Ok(())
        };
        let result = parallel_map_ordered(0..100, 4, 8, produce, |item| {
            consumed.push(item);
            Ok(())
        });
        assert_eq!(result.unwrap_err().to_string(), "task 1");
        assert_eq!(consumed, [0, 1]);
    }

    #[test]
    fn consumer_error_stops_the_workers() {
        let started_count = AtomicUsize::new(0);
        let produce = |_: &mut (), task, send: &mut dyn FnMut(_) -> _| {
            started_count.fetch_add(1, SeqCst);
            send(task)
        };
        let consume = |task| if task == 7 { Err(Error::msg("disk full")) } else { Ok(()) };
        let result = parallel_map_ordered(0..1000, 4, 8, produce, consume);
        assert_eq!(result.unwrap_err().to_string(), "disk full");
        assert!(started_count.into_inner() <= 7 + 8 + 1);
    }
}
