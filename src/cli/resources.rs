//! The options `--memory`, `--threads` and `--temp-dir`, and their defaults.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::thread;

use anyhow::{Result, ensure};
use clap::Args;

use super::system_limits;
use crate::hadoop::task;
use crate::util::budget::Budget;
use crate::util::counters::Counters;
use crate::util::error::note;

/// The title of these options' section in `--help`.
pub const RESOURCE_OPTIONS: &str = "Resources";
/// The memory that a default Hadoop container has left beside its JVM.
const TASK_MEMORY_BYTES: usize = 96 << 20;
/// By default each thread gets at least this much memory. With less, more threads only spill in smaller pieces.
const DEFAULT_MIN_THREAD_BYTES: usize = 16 << 20;

static DEFAULT_TEMP_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(system_limits::find_temp_directory);

#[derive(Args)]
pub struct Resources {
    /// The memory limit, such as 512M [default: a quarter of the machine's; 96M in a Hadoop task]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory_size, help_heading = RESOURCE_OPTIONS)]
    memory: Option<usize>,

    /// The number of threads; each needs 256K of --memory [default: one per core; 1 in a Hadoop task]
    #[arg(long, value_name = "N", help_heading = RESOURCE_OPTIONS)]
    threads: Option<NonZeroUsize>,

    /// The directory for spill files [default: $TMPDIR, or else /tmp or /var/tmp]
    #[arg(long, value_name = "DIR", help_heading = RESOURCE_OPTIONS)]
    temp_dir: Option<PathBuf>,
}

impl Resources {
    /// Resolves the defaults, and checks that an explicit `--temp-dir` is writable.
    pub fn create_budget<'a>(&'a self, counters: &'a Counters) -> Result<Budget<'a>> {
        let address_space_limit = system_limits::read_address_space_limit();
        if address_space_limit.is_some() {
            system_limits::use_single_malloc_arena();
        }
        let memory = self.resolve_memory(address_space_limit.unwrap_or(usize::MAX))?;
        let temp_dir = self.temp_dir.as_ref().unwrap_or_else(|| &DEFAULT_TEMP_DIRECTORY);
        let budget =
            Budget { memory_bytes: memory, thread_count: self.resolve_thread_count(memory), temp_dir, counters };
        if self.temp_dir.is_some() {
            // A mistyped directory should fail now, not at the first spill.
            budget.create_temp_file()?;
        }
        Ok(budget)
    }

    fn resolve_memory(&self, address_space_limit: usize) -> Result<usize> {
        Ok(match self.memory {
            Some(memory) => memory,
            None if task::is_task() => TASK_MEMORY_BYTES.min(address_space_limit / 4),
            None => system_limits::read_total_memory()?.min(address_space_limit) / 4,
        })
    }

    fn resolve_thread_count(&self, memory: usize) -> usize {
        let Some(requested_count) = self.threads.map(NonZeroUsize::get) else {
            let core_count = if task::is_task() { 1 } else { thread::available_parallelism().map_or(1, usize::from) };
            return core_count.min(memory / DEFAULT_MIN_THREAD_BYTES).max(1);
        };
        let max_count = (memory / Budget::MIN_THREAD_BYTES).max(1);
        if requested_count > max_count {
            let min_kilobytes = Budget::MIN_THREAD_BYTES >> 10;
            note(format_args!(
                "--threads {requested_count} is lowered to {max_count}: each thread needs {min_kilobytes}K of --memory"
            ));
        }
        requested_count.min(max_count)
    }
}

fn parse_memory_size(text: &str) -> Result<usize> {
    let bytes = usize::try_from(parse_size::Config::new().with_binary().parse_size(text)?)?;
    ensure!(bytes >= Budget::MIN_THREAD_BYTES, "the minimum is {}K", Budget::MIN_THREAD_BYTES >> 10);
    Ok(bytes)
}
