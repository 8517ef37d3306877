//! How `--memory` is divided.
//!
//! | phase | one half | one quarter | one quarter |
//! |---|---|---|---|
//! | map | buffered records | the combiner | input blocks, and partitioning chunks |
//! | reduce | buffered records | sorting buckets | pending pages of rows, and the buffers of part files |

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Error, Result};

use super::counters::Counters;
use super::error::fault;

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;

/// The resources that a task may use, and the counters that it updates.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    /// The memory limit of all threads together, in bytes.
    pub memory_bytes: usize,
    pub thread_count: usize,
    pub temp_dir: &'a Path,
    pub counters: &'a Counters,
}

impl Budget<'_> {
    /// The minimum memory of one thread.
    pub const MIN_THREAD_BYTES: usize = 256 * KB;

    pub fn bytes_per_thread(&self) -> usize {
        (self.memory_bytes / self.thread_count).max(Self::MIN_THREAD_BYTES)
    }

    /// One thread's share of this budget.
    pub fn single_threaded(self) -> Self {
        Self { memory_bytes: self.bytes_per_thread(), thread_count: 1, ..self }
    }

    /// The budget that remains while a shuffle has its records in memory.
    pub fn quarter(self) -> Self {
        Self { memory_bytes: self.memory_bytes / 4, ..self }
    }

    /// The size of one read or write. It should take at most half of a core's L2 cache.
    pub fn block_bytes(&self) -> usize {
        (self.bytes_per_thread() / 64).min(256 * KB)
    }

    /// The size of a chunk of records. It is a power of two, so that a large chunk consists of whole huge pages.
    pub fn chunk_bytes(&self) -> usize {
        1 << (self.bytes_per_thread() / 16).clamp(32 * KB, 4 * MB).ilog2()
    }

    /// The bytes of records that a thread buffers before it spills them.
    pub fn spill_threshold(&self) -> usize {
        self.bytes_per_thread() / 2
    }

    /// The memory limit of one thread's combiner.
    pub fn combiner_bytes(&self) -> usize {
        self.bytes_per_thread() / 4
    }

    /// The largest bucket, including its sort entries, that a thread sorts while the shuffle is in memory.
    pub fn bucket_bytes(&self) -> usize {
        (self.bytes_per_thread() / 4).min(64 * MB)
    }

    /// The total size of the buffers of all part files.
    pub fn output_buffer_bytes(&self) -> usize {
        self.memory_bytes / 8
    }

    /// Creates an unnamed temporary file, which cannot outlive the process.
    pub fn create_temp_file(&self) -> Result<File> {
        tempfile::tempfile_in(self.temp_dir).map_err(|error| self.create_spill_error(error))
    }

    /// Adds the temporary directory and a hint to an I/O error of a temporary file.
    pub fn create_spill_error(&self, error: io::Error) -> Error {
        let message = format!("cannot spill to {}: {error}", self.temp_dir.display());
        fault(message, "name a directory with free space in --temp-dir, or raise --memory")
    }
}
