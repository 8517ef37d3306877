//! Reports on a running job: a progress bar and `--stats` in a terminal, and status lines and counters in a Hadoop
//! task.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::engine::input::source::Source;
use crate::hadoop::task;
use crate::util::counters::{BYTES_READ, BYTES_REDUCED, BYTES_SHUFFLED, Counters, LINES_READ, RECORDS_WRITTEN};
use crate::util::error::write_stderr;

/// A job that ends sooner shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// A progress bar on standard error.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    /// The total size of the inputs. It is unknown if one of them is a pipe.
    input_bytes: Option<u64>,
}

impl Progress {
    /// Returns a bar if standard error is a terminal, unless the user is typing the input.
    pub fn new(sources: &[Source]) -> Option<Self> {
        let is_input_typed = || sources.iter().any(Source::is_stdin) && io::stdin().is_terminal();
        (io::stderr().is_terminal() && !is_input_typed()).then(|| Self {
            bar: ProgressBar::no_length().with_finish(ProgressFinish::AndClear),
            input_bytes: sources.iter().map(Source::get_size).sum(),
        })
    }

    /// Removes the bar from the terminal permanently.
    pub fn clear(&self) {
        if !self.bar.is_finished() {
            self.bar.finish_and_clear();
        }
    }

    fn redraw(&self, counters: &Counters) {
        if self.bar.elapsed() < PROGRESS_DELAY || self.bar.is_finished() {
            return;
        }
        let (phase, completed_bytes, total_bytes) = match counters.get(BYTES_SHUFFLED) {
            0 => ("reading", counters.get(BYTES_READ), self.input_bytes),
            shuffled_bytes => ("sorting", counters.get(BYTES_REDUCED), Some(shuffled_bytes)),
        };
        let amount = if total_bytes.is_some() { "{wide_bar} {percent:>3}%" } else { "{bytes}" };
        let style = ProgressStyle::with_template(&format!("{phase} {amount} {{elapsed}}"));
        self.bar.set_style(style.expect("the template is valid"));
        self.bar.update(|state| {
            state.set_len(total_bytes.unwrap_or(0));
            state.set_pos(completed_bytes);
        });
    }
}

/// Runs `job`, and reports its `counters` to Hadoop in a task, or else through `progress` and, with `print_stats`, at
/// the end.
pub fn run_monitored(
    counters: &Counters,
    progress: Option<&Progress>,
    print_stats: bool,
    job: impl FnOnce() -> Result<()>,
) -> Result<()> {
    if task::is_task() {
        return run_hadoop_task(counters, job);
    }
    if let Some(progress) = progress {
        let result = run_with_timer(PROGRESS_INTERVAL, || progress.redraw(counters), job);
        progress.clear();
        result?;
    } else {
        job()?;
    }
    if print_stats {
        counters.collect_reported().iter().for_each(|(name, value)| write_stderr(format_args!("{name}: {value}")));
    }
    Ok(())
}

/// The periodic status line keeps Hadoop from killing a task that has no output for a long time.
fn run_hadoop_task(counters: &Counters, job: impl FnOnce() -> Result<()>) -> Result<()> {
    let report_status = || {
        let (line_count, record_count) = (counters.get(LINES_READ), counters.get(RECORDS_WRITTEN));
        write_stderr(format_args!("reporter:status:{line_count} lines read, {record_count} records written"));
    };
    run_with_timer(task::get_heartbeat_interval(), report_status, job)?;
    report_status();
    // A combiner's counters would be added to those of its mapper.
    if !(task::is_map_side() && task::is_combiner()) {
        counters.collect_reported().into_iter().for_each(|(name, value)| task::report_counter(name, value));
    }
    Ok(())
}

/// Calls `on_tick` on another thread, once per `interval`, while `job` runs.
fn run_with_timer(interval: Duration, on_tick: impl Fn() + Send, job: impl FnOnce() -> Result<()>) -> Result<()> {
    thread::scope(|scope| {
        // Dropping the sender, when `job` returns, stops the timer.
        let (_sender, receiver) = mpsc::channel::<()>();
        scope.spawn(move || {
            while receiver.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                on_tick();
            }
        });
        job()
    })
}
