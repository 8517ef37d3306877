//! The read side of the shuffle: loads buckets, and repartitions those that are too large for memory or the cache.

use std::mem;
use std::sync::Mutex;

use anyhow::Result;
use prefetch_index::prefetch_index;

use super::chunk::BucketSize;
use super::collect::{Shuffle, ShuffleOutput, create_sample};
use super::record::{Batch, SHORT_HEADER_BYTES, iter_records, iter_spans};
use super::sort::SortBuffers;
use super::splitters::Splitters;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::workers::{map_tasks, run_tasks};

/// The sort accesses its entries at random, and those of more records outgrow a core's share of the last-level cache.
/// The records themselves are prefetched, so their size matters much less.
const MAX_BUCKET_RECORD_COUNT: usize = 1 << 17;
/// Repartitioning yields at least this many buckets, so that the recursion stays shallow.
const MIN_REPARTITION_BUCKET_COUNT: usize = 8;

/// Receives buckets in key order. Each of them either fits in memory or has only one key.
pub type BucketVisitor<'v> = dyn FnMut(&[Bucket]) -> Result<()> + 'v;

/// The records of one key range.
#[derive(Clone, Copy)]
pub struct Bucket<'a> {
    shuffled: &'a ShuffleOutput<'a>,
    index: usize,
}

/// How [`Bucket::load`] has read a bucket.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LoadResult {
    AllRecords,
    /// The bucket has one key, and too many values for memory.
    FirstRecordOnly,
}

impl ShuffleOutput<'_> {
    /// Calls `visit` with consecutive batches of the buckets that may have keys with `key_prefix`. Oversized buckets
    /// are repartitioned first, within `budget`.
    pub fn for_each_bucket_batch(&self, key_prefix: &[u8], budget: Budget, visit: &mut BucketVisitor) -> Result<()> {
        visit_buckets(&Vec::from_iter(self.iter_buckets(key_prefix)), key_prefix, budget, visit)
    }

    fn iter_buckets(&self, key_prefix: &[u8]) -> impl Iterator<Item = Bucket<'_>> + use<'_> {
        let buckets = self.splitters.find_buckets_with_prefix(key_prefix).map(|index| Bucket { shuffled: self, index });
        buckets.filter(|bucket| bucket.get_size().record_count > 0)
    }

    fn is_in_memory(&self) -> bool {
        self.spill_files.is_empty()
    }
}

/// Processes `buckets` in batches with at most one oversized bucket per thread. Those are repartitioned in parallel,
/// and replaced by their sub-buckets.
fn visit_buckets(mut buckets: &[Bucket], key_prefix: &[u8], budget: Budget, visit: &mut BucketVisitor) -> Result<()> {
    let is_in_memory = buckets.iter().any(|bucket| bucket.shuffled.is_in_memory());
    let free_budget = if is_in_memory { budget.quarter() } else { budget };
    while !buckets.is_empty() {
        let mut oversized_indices = (0..buckets.len()).filter(|&index| buckets[index].needs_repartitioning());
        let batch_len = oversized_indices.nth(budget.thread_count).unwrap_or(buckets.len());
        let (batch, remainder) = buckets.split_at(batch_len);
        buckets = remainder;

        let oversized_buckets: Vec<_> = batch.iter().copied().filter(|bucket| bucket.needs_repartitioning()).collect();
        if oversized_buckets.is_empty() {
            visit(batch)?;
            continue;
        }
        let sub_shuffles = repartition_all(&oversized_buckets, free_budget)?;
        let mut sub_shuffles = sub_shuffles.iter();
        let mut expanded_batch = Vec::new();
        for &bucket in batch {
            match bucket.needs_repartitioning().then(|| sub_shuffles.next()).flatten() {
                Some(sub_shuffle) => expanded_batch.extend(sub_shuffle.iter_buckets(key_prefix)),
                None => expanded_batch.push(bucket),
            }
        }
        visit_buckets(&expanded_batch, key_prefix, free_budget, visit)?;
    }
    Ok(())
}

/// Repartitions `buckets` at the same time. Each gets a share of the threads and memory in proportion to its size.
fn repartition_all<'a>(buckets: &[Bucket<'a>], budget: Budget<'a>) -> Result<Vec<ShuffleOutput<'a>>> {
    let total_bytes: usize = buckets.iter().map(|bucket| bucket.get_byte_count()).sum();
    let get_thread_count = |bucket: &Bucket| (budget.thread_count * bucket.get_byte_count() / total_bytes).max(1);
    let bytes_per_thread = budget.memory_bytes / buckets.iter().map(get_thread_count).sum::<usize>();
    map_tasks(buckets, budget.thread_count, |bucket| {
        let threads = get_thread_count(bucket);
        bucket.repartition(
            Budget { thread_count: threads, memory_bytes: threads * bytes_per_thread, ..budget },
            |key, value| (key, value),
        )
    })
}

impl<'a> Bucket<'a> {
    pub(super) fn get_size(self) -> BucketSize {
        self.shuffled.bucket_sizes[self.index]
    }

    pub fn get_byte_count(self) -> usize {
        self.get_size().byte_count
    }

    /// The number of records with keys below this bucket's.
    pub(super) fn get_preceding_record_count(self) -> u64 {
        self.shuffled.preceding_record_counts[self.index]
    }

    fn fits_in_memory(self) -> bool {
        // Spilled records leave their memory free for sorting.
        let max_bytes = self.shuffled.budget.bucket_bytes() * if self.shuffled.is_in_memory() { 1 } else { 2 };
        self.get_size().get_sort_bytes() <= max_bytes
    }

    fn needs_repartitioning(self) -> bool {
        let is_oversized = !self.fits_in_memory() || self.get_size().record_count > MAX_BUCKET_RECORD_COUNT;
        is_oversized && !self.shuffled.splitters.is_equality_bucket(self.index)
    }

    /// The budget for sorting the values of this bucket's only key. Its share of the threads is its share of the
    /// records, since that many threads would run out of other buckets meanwhile.
    pub(super) fn get_proportional_budget(self) -> Budget<'a> {
        let budget = self.shuffled.budget;
        let free_budget = if self.shuffled.is_in_memory() { budget.quarter() } else { budget };
        let total_bytes = self.shuffled.get_byte_count();
        let thread_count = (budget.thread_count * self.get_byte_count() + total_bytes / 2) / total_bytes;
        // Those threads may not be idle yet, so only half of their memory is taken.
        let memory = free_budget.bytes_per_thread() * (thread_count / 2).max(1);
        Budget { thread_count: thread_count.max(1), memory_bytes: memory, ..budget }
    }

    /// Reads the bucket into `buffers.records`.
    pub(super) fn load(self, buffers: &mut SortBuffers) -> Result<LoadResult> {
        let budget = self.shuffled.budget;
        if !self.fits_in_memory() {
            // Sorting the values will need the memory.
            *buffers = SortBuffers::default();
            self.read_first_record(&mut buffers.records)?;
            return Ok(LoadResult::FirstRecordOnly);
        }
        buffers.records.reset(budget.bucket_bytes());
        let chunks = &self.shuffled.chunks;
        for (chunk_index, chunk) in chunks.iter().enumerate() {
            // The slices are short and far apart, so the hardware prefetcher misses their beginnings.
            if let Some(later_slice) = chunks.get(chunk_index + 2).map(|chunk| chunk.get_slice(self.index)) {
                (0..later_slice.len().min(1024))
                    .step_by(64)
                    .for_each(|offset| prefetch_index(later_slice.bytes(), offset));
            }
            buffers.records.push(chunk.get_slice(self.index));
        }
        for file in &self.shuffled.spill_files {
            let mut reader = file.read_bucket(self.index);
            while reader.append_run(&mut buffers.records, budget)? {}
        }
        Ok(LoadResult::AllRecords)
    }

    fn read_first_record(self, out: &mut Buffer) -> Result<()> {
        let mut slices = self.shuffled.chunks.iter().map(|chunk| chunk.get_slice(self.index));
        out.push(slices.find(|slice| !slice.is_empty()).unwrap_or_default());
        for file in &self.shuffled.spill_files {
            if out.is_empty() {
                file.read_bucket(self.index).append_run(out, self.shuffled.budget)?;
            }
        }
        let first_record_len = iter_spans(out).next().map_or(0, |span| span.end);
        out.truncate(first_record_len);
        Ok(())
    }

    /// The number of chunks and spill files. Each is a source of records that can be read independently.
    fn get_source_count(self) -> usize {
        self.shuffled.chunks.len() + self.shuffled.spill_files.len()
    }

    /// Calls `visit` with the key and value of each of this bucket's records in the given sources.
    fn read_sources(
        self,
        source_indices: impl Iterator<Item = usize>,
        mut visit: impl FnMut(Text, Text) -> Result<()>,
    ) -> Result<()> {
        let ShuffleOutput { chunks, spill_files, budget, .. } = self.shuffled;
        let mut visit_batch = |batch: Text| iter_records(batch).try_for_each(|(key, value)| visit(key, value));
        let mut run = Buffer::default();
        for source_index in source_indices {
            if let Some(chunk) = chunks.get(source_index) {
                visit_batch(chunk.get_slice(self.index))?;
            } else {
                let mut reader = spill_files[source_index - chunks.len()].read_bucket(self.index);
                while reader.append_run(run.clear(), *budget)? {
                    visit_batch(run.text())?;
                }
            }
        }
        Ok(())
    }

    /// Calls `visit` with the value of each record, in no particular order.
    pub(super) fn for_each_value(self, visit: &mut dyn FnMut(Text) -> Result<()>) -> Result<()> {
        self.read_sources(0..self.get_source_count(), |_, value| visit(value))
    }

    /// Shuffles the records again, on the threads of `budget`, after converting them with `map_record`.
    pub(super) fn repartition(
        self,
        budget: Budget<'a>,
        map_record: impl for<'t> Fn(Text<'t>, Text<'t>) -> (Text<'t>, Text<'t>) + Sync,
    ) -> Result<ShuffleOutput<'a>> {
        let splitters = self.sample_splitters(budget, |key, value| map_record(key, value).0)?;
        let shuffle = Shuffle::for_bucket(budget, splitters, self.get_preceding_record_count());
        let collectors = run_tasks(0..self.get_source_count(), budget.thread_count, |source_indices| {
            let mut collector = shuffle.create_collector();
            let mut sink = |records: Text| collector.push(records);
            let mut batch = Batch::new(&mut sink);
            self.read_sources(source_indices, |key, value| {
                let (key, value) = map_record(key, value);
                batch.push(key, |out| _ = out.push(value));
                batch.take_error()
            })?;
            batch.finish()?;
            Ok(collector)
        })?;
        shuffle.finish(collectors)
    }

    /// Samples the whole bucket. Sampling only its first records would take quadratic time on sorted input.
    fn sample_splitters(
        self,
        budget: Budget,
        get_key: impl for<'t> Fn(Text<'t>, Text<'t>) -> Text<'t> + Sync,
    ) -> Result<Splitters> {
        let sample = create_sample(self.get_size(), MIN_REPARTITION_BUCKET_COUNT, budget);
        // A thread locks the sample only once for this many bytes. The remainders of all threads are less than an
        // interval.
        let bytes_per_lock = sample.get_interval_bytes() / budget.thread_count;
        let sample = Mutex::new(sample);
        run_tasks(0..self.get_source_count(), budget.thread_count, |source_indices| {
            let mut unreported_bytes = 0;
            self.read_sources(source_indices, |key, value| {
                unreported_bytes += SHORT_HEADER_BYTES + key.len() + value.len();
                if unreported_bytes >= bytes_per_lock {
                    sample.lock().unwrap().observe_key(get_key(key, value), mem::take(&mut unreported_bytes));
                }
                Ok(())
            })
        })?;
        Ok(sample.into_inner().unwrap().into_splitters())
    }
}
