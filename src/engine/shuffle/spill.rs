//! Spill files: partitioned records on disk.
//!
//! A bucket's records are written in runs. Each run is followed by the location of that bucket's previous run, so the
//! runs form a linked list, and the index in memory does not grow with the file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::chunk::{BucketSize, PartitionedChunk};
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::counters::BYTES_SPILLED;

/// The size of a serialized [`RunLocation`].
const LINK_BYTES: usize = 2 * size_of::<u64>();

/// A length of 0 ends the list.
#[derive(Clone, Copy, Default)]
struct RunLocation {
    offset: u64,
    len: u64,
}

pub struct SpillFile {
    file: File,
    len: u64,
    /// For each bucket, the head of its list.
    last_runs: Vec<RunLocation>,
    bucket_sizes: Vec<BucketSize>,
}

impl SpillFile {
    pub fn create(budget: Budget, bucket_count: usize) -> Result<Self> {
        Ok(Self {
            file: budget.create_temp_file()?,
            len: 0,
            last_runs: vec![RunLocation::default(); bucket_count],
            bucket_sizes: vec![BucketSize::default(); bucket_count],
        })
    }

    pub fn append_chunks(&mut self, chunks: &[PartitionedChunk], budget: Budget) -> Result<()> {
        let old_len = self.len;
        self.write_runs(chunks, budget.block_bytes()).map_err(|error| budget.create_spill_error(error))?;
        chunks.iter().for_each(|chunk| chunk.add_sizes_to(&mut self.bucket_sizes));
        budget.counters.add(BYTES_SPILLED, self.len - old_len);
        Ok(())
    }

    /// A run is read back in one piece, so it ends with the slice that takes it to `run_bytes`.
    fn write_runs(&mut self, chunks: &[PartitionedChunk], run_bytes: usize) -> io::Result<()> {
        let mut writer = BufWriter::with_capacity(run_bytes, &self.file);
        for (bucket_index, last_run) in self.last_runs.iter_mut().enumerate() {
            let mut run_len = 0;
            for (chunk_index, chunk) in chunks.iter().enumerate() {
                let slice = chunk.get_slice(bucket_index);
                writer.write_all(&slice)?;
                run_len += slice.len();
                let is_last_chunk = chunk_index + 1 == chunks.len();
                if run_len >= run_bytes || (is_last_chunk && run_len > 0) {
                    writer.write_all([last_run.offset, last_run.len].map(u64::to_le_bytes).as_flattened())?;
                    *last_run = RunLocation { offset: self.len, len: run_len as u64 };
                    self.len += (run_len + LINK_BYTES) as u64;
                    run_len = 0;
                }
            }
        }
        // Dropping a BufWriter discards its error, so a full disk would truncate the file silently.
        writer.flush()
    }

    /// Adds the size of each bucket's runs to `bucket_sizes`.
    pub fn add_sizes_to(&self, bucket_sizes: &mut [BucketSize]) {
        bucket_sizes.iter_mut().zip(&self.bucket_sizes).for_each(|(total, &size)| *total += size);
    }

    /// Returns a reader of one bucket's runs. It uses `pread`, so any number of threads can read the file at once.
    pub fn read_bucket(&self, bucket_index: usize) -> RunReader<'_> {
        RunReader { file: &self.file, next_run: self.last_runs[bucket_index] }
    }
}

pub struct RunReader<'a> {
    file: &'a File,
    next_run: RunLocation,
}

impl RunReader<'_> {
    /// Appends the records of the next run to `out`. Returns false if there are no more runs.
    pub fn append_run(&mut self, out: &mut Buffer, budget: Budget) -> Result<bool> {
        let RunLocation { offset, len } = self.next_run;
        if len == 0 {
            return Ok(false);
        }
        let destination = out.extend_by(len as usize + LINK_BYTES);
        self.file.read_exact_at(destination, offset).map_err(|error| budget.create_spill_error(error))?;
        let (link, _) = destination[len as usize..].as_chunks();
        self.next_run = RunLocation { offset: u64::from_le_bytes(link[0]), len: u64::from_le_bytes(link[1]) };
        out.truncate(out.len() - LINK_BYTES);
        Ok(true)
    }
}
