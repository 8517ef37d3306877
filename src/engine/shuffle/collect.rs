//! The write side of the shuffle: collects records from many threads, and spills them when memory is full.

use std::mem;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::chunk::{BucketSize, Chunk, PartitionedChunk, get_max_bucket_count};
use super::pool::ChunkPool;
use super::sample::Sample;
use super::spill::SpillFile;
use super::splitters::Splitters;
use crate::text::Text;
use crate::util::budget::Budget;
use crate::util::workers::run_tasks;

/// The memory for sorting one bucket, including its entries. It is about the size of a core's L2 cache.
const TARGET_SORT_BYTES: usize = 512 << 10;

/// Creates a sample for dividing records of `total_size` into cache-sized buckets, and at least `min_bucket_count`.
pub(super) fn create_sample(total_size: BucketSize, min_bucket_count: usize, budget: Budget) -> Sample {
    let bucket_count = total_size.get_sort_bytes().div_ceil(TARGET_SORT_BYTES).max(min_bucket_count);
    let bucket_count = bucket_count.min(get_max_bucket_count(budget.chunk_bytes()));
    Sample::new(total_size.byte_count, bucket_count, budget.chunk_bytes())
}

/// The state that the collectors of one shuffle share.
pub struct Shuffle<'a> {
    budget: Budget<'a>,
    splitters: Mutex<Option<Arc<Splitters>>>,
    /// The files that no thread is writing. Each writer has its own, because the kernel serializes writes to one file.
    idle_spill_files: Mutex<Vec<SpillFile>>,
    /// The number of records whose keys precede those that are being collected.
    preceding_record_count: Mutex<u64>,
}

/// All records of a shuffle, partitioned into buckets. They are either in `chunks` or in `spill_files`.
pub struct ShuffleOutput<'a> {
    pub(super) budget: Budget<'a>,
    pub(super) splitters: Arc<Splitters>,
    pub(super) chunks: Vec<PartitionedChunk>,
    pub(super) spill_files: Vec<SpillFile>,
    pub(super) bucket_sizes: Vec<BucketSize>,
    /// For each bucket, the number of records with smaller keys: a prefix sum of `bucket_sizes`.
    pub(super) preceding_record_counts: Vec<u64>,
}

impl ShuffleOutput<'_> {
    /// The total size of the records.
    pub fn get_byte_count(&self) -> usize {
        self.bucket_sizes.iter().map(|size| size.byte_count).sum()
    }
}

impl<'a> Shuffle<'a> {
    pub fn new(budget: Budget<'a>) -> Self {
        Self {
            budget,
            splitters: Mutex::default(),
            idle_spill_files: Mutex::default(),
            preceding_record_count: Mutex::default(),
        }
    }

    /// Creates the shuffle that repartitions one bucket of another.
    pub(super) fn for_bucket(budget: Budget<'a>, splitters: Splitters, preceding_record_count: u64) -> Self {
        Self {
            splitters: Mutex::new(Some(Arc::new(splitters))),
            preceding_record_count: Mutex::new(preceding_record_count),
            ..Self::new(budget)
        }
    }

    /// Creates one thread's collector.
    pub fn create_collector(&self) -> Collector<'_> {
        let pool = ChunkPool::new(self.budget.chunk_bytes());
        Collector { shuffle: self, chunks: Vec::new(), buffered_bytes: 0, pool }
    }

    /// Returns the splitters. The first call computes them from a sample of its `chunks`.
    fn get_or_create_splitters(&self, chunks: &[Chunk], min_bucket_count: usize) -> Arc<Splitters> {
        let create_splitters = || {
            let mut total_size = BucketSize::default();
            chunks.iter().for_each(|chunk| total_size += chunk.estimate_size());
            let mut sample = create_sample(total_size, min_bucket_count, self.budget).with_truncated_keys();
            chunks.iter().for_each(|chunk| chunk.add_to_sample(&mut sample));
            Arc::new(sample.into_splitters())
        };
        self.splitters.lock().unwrap().get_or_insert_with(create_splitters).clone()
    }

    fn spill_chunks(&self, chunks: &[PartitionedChunk], splitters: &Splitters) -> Result<()> {
        let idle_file = self.idle_spill_files.lock().unwrap().pop();
        let mut file = idle_file.map_or_else(|| SpillFile::create(self.budget, splitters.get_bucket_count()), Ok)?;
        file.append_chunks(chunks, self.budget)?;
        self.idle_spill_files.lock().unwrap().push(file);
        Ok(())
    }

    /// Partitions the chunks that `collectors` still buffer, and returns all records.
    ///
    /// The shuffle is empty afterwards. It can be used again, for greater keys.
    pub fn finish(&self, collectors: Vec<Collector>) -> Result<ShuffleOutput<'a>> {
        let chunks: Vec<_> = collectors.into_iter().flat_map(|collector| collector.chunks).collect();
        let splitters = self.get_or_create_splitters(&chunks, 1);
        let has_spilled = !self.idle_spill_files.lock().unwrap().is_empty();
        let chunks_by_thread = run_tasks(chunks, self.budget.thread_count, |chunks| {
            let mut pool = ChunkPool::new(self.budget.chunk_bytes());
            let mut partitioned_chunks = partition_chunks(chunks, &splitters, &mut pool)?;
            // Spilling the remainder too frees all memory for sorting.
            if has_spilled && !partitioned_chunks.is_empty() {
                self.spill_chunks(&mem::take(&mut partitioned_chunks), &splitters)?;
            }
            Ok(partitioned_chunks)
        })?;
        let chunks: Vec<_> = chunks_by_thread.into_iter().flatten().collect();
        let spill_files = mem::take(&mut *self.idle_spill_files.lock().unwrap());
        *self.splitters.lock().unwrap() = None;

        let mut bucket_sizes = vec![BucketSize::default(); splitters.get_bucket_count()];
        chunks.iter().for_each(|chunk| chunk.add_sizes_to(&mut bucket_sizes));
        spill_files.iter().for_each(|file| file.add_sizes_to(&mut bucket_sizes));
        let mut record_count = self.preceding_record_count.lock().unwrap();
        let mut preceding_record_counts = Vec::with_capacity(bucket_sizes.len());
        for size in &bucket_sizes {
            preceding_record_counts.push(*record_count);
            *record_count += size.record_count as u64;
        }
        Ok(ShuffleOutput { budget: self.budget, splitters, chunks, spill_files, bucket_sizes, preceding_record_counts })
    }
}

/// One thread's input to a shuffle.
pub struct Collector<'a> {
    shuffle: &'a Shuffle<'a>,
    chunks: Vec<Chunk>,
    /// The total capacity of `chunks`.
    buffered_bytes: usize,
    pool: ChunkPool,
}

impl Collector<'_> {
    /// Adds a batch of complete records.
    pub fn push(&mut self, batch: Text) -> Result<()> {
        if let Some(chunk) = self.chunks.last_mut().filter(|chunk| chunk.has_capacity_for(batch)) {
            chunk.push(batch);
        } else if !batch.is_empty() {
            let budget = self.shuffle.budget;
            if self.buffered_bytes + budget.chunk_bytes() > budget.spill_threshold() {
                self.spill()?;
            }
            let chunk = Chunk::new(&mut self.pool, batch)?;
            self.buffered_bytes += chunk.capacity();
            self.chunks.push(chunk);
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        // The size of the remaining input is unknown, so this requests as many buckets as possible.
        let splitters = self.shuffle.get_or_create_splitters(&self.chunks, usize::MAX);
        let partitioned_chunks = partition_chunks(self.chunks.drain(..), &splitters, &mut self.pool)?;
        self.shuffle.spill_chunks(&partitioned_chunks, &splitters)?;
        partitioned_chunks.into_iter().for_each(|chunk| chunk.release_memory(&mut self.pool));
        self.buffered_bytes = 0;
        Ok(())
    }
}

fn partition_chunks(
    chunks: impl Iterator<Item = Chunk>,
    splitters: &Splitters,
    pool: &mut ChunkPool,
) -> Result<Vec<PartitionedChunk>> {
    let mut bucket_indices = Vec::new();
    chunks.map(|chunk| chunk.partition(splitters, pool, &mut bucket_indices)).collect()
}
