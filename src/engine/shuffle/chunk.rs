//! Chunks: large blocks of records, and the counting sort that partitions one by bucket.

use std::ops::{AddAssign, Range};

use anyhow::Result;
use fearless_simd::{Level, Simd, dispatch};
use memmap2::MmapMut;
use prefetch_index::prefetch_index;

use super::pool::ChunkPool;
use super::radix_sort::SORT_BYTES_PER_ENTRY;
use super::record::{iter_records, iter_spans};
use super::sample::Sample;
use super::splitters::{CLASSIFY_BATCH_SIZE, Splitters};
use crate::text::Text;
use crate::text::buffer::copy_with_padding;

/// The average slice of a chunk that a bucket needs, so that gathering it is limited by bandwidth and not by latency.
const MIN_SLICE_BYTES: usize = 2048;

/// The largest number of buckets to request for chunks of `chunk_bytes`.
pub fn get_max_bucket_count(chunk_bytes: usize) -> usize {
    chunk_bytes / MIN_SLICE_BYTES
}

/// The amount of data in a bucket.
#[derive(Clone, Copy, Default)]
pub struct BucketSize {
    pub byte_count: usize,
    pub record_count: usize,
}

impl BucketSize {
    /// The memory that sorting these records needs.
    pub fn get_sort_bytes(self) -> usize {
        self.byte_count + self.record_count * SORT_BYTES_PER_ENTRY
    }
}

impl AddAssign for BucketSize {
    fn add_assign(&mut self, other: Self) {
        self.byte_count += other.byte_count;
        self.record_count += other.record_count;
    }
}

/// Records in arrival order.
pub struct Chunk {
    memory: MmapMut,
    len: usize,
    /// The range of each batch in `memory`. The batches' first keys are the chunk's sample.
    batch_ranges: Vec<Range<u32>>,
}

impl Chunk {
    /// Creates a chunk that starts with `batch`, which is not empty.
    pub fn new(pool: &mut ChunkPool, batch: Text) -> Result<Self> {
        let mut chunk = Self { memory: pool.acquire(batch.len())?, len: 0, batch_ranges: Vec::new() };
        chunk.push(batch);
        Ok(chunk)
    }

    /// Returns the exact byte count, and a record count that is extrapolated from the first batch.
    pub fn estimate_size(&self) -> BucketSize {
        let first_batch = &self.memory[..self.batch_ranges[0].end as usize];
        BucketSize {
            byte_count: self.len,
            record_count: iter_spans(first_batch).count() * self.len / first_batch.len(),
        }
    }

    pub fn capacity(&self) -> usize {
        self.memory.len()
    }

    pub fn has_capacity_for(&self, batch: Text) -> bool {
        self.len + batch.len() <= self.capacity()
    }

    pub fn push(&mut self, batch: Text) {
        let end = self.len + batch.len();
        self.memory[self.len..end].copy_from_slice(&batch);
        self.batch_ranges.push(self.len as u32..end as u32);
        self.len = end;
    }

    pub fn add_to_sample(&self, sample: &mut Sample) {
        for range in &self.batch_ranges {
            let batch = Text::from_range(&self.memory, range.start as usize..range.end as usize);
            if let Some((key, _)) = iter_records(batch).next() {
                sample.observe_key(key, batch.len());
            }
        }
    }

    /// Copies the records into bucket order, and releases this chunk's memory. `bucket_indices` is scratch space.
    pub fn partition(
        self,
        splitters: &Splitters,
        pool: &mut ChunkPool,
        bucket_indices: &mut Vec<u16>,
    ) -> Result<PartitionedChunk> {
        let records = Text::from_range(&self.memory, 0..self.len);
        let slices = dispatch!(Level::new(), simd => classify_records(simd, records, splitters, bucket_indices));
        let mut memory = pool.acquire(self.len)?;
        scatter_records(records, bucket_indices, &slices, &mut memory);
        pool.release(self.memory);
        Ok(PartitionedChunk { memory, slices })
    }
}

/// The first pass of the counting sort: fills `bucket_indices` with each record's bucket, and lays out the slices.
#[inline(always)]
fn classify_records<S: Simd>(
    simd: S,
    records: Text,
    splitters: &Splitters,
    bucket_indices: &mut Vec<u16>,
) -> Vec<BucketSlice> {
    const PREFETCH_BYTES: usize = 2048;
    let mut slices = vec![BucketSlice::default(); splitters.get_bucket_count()];
    let mut spans = iter_spans(&records);
    let mut keys = [Text::default(); CLASSIFY_BATCH_SIZE];
    let mut record_lengths = [0; CLASSIFY_BATCH_SIZE];
    bucket_indices.clear();
    loop {
        let mut key_count = 0;
        while key_count < CLASSIFY_BATCH_SIZE
            && let Some(span) = spans.next()
        {
            prefetch_index(records.bytes(), span.end + PREFETCH_BYTES);
            keys[key_count] = records.slice(span.key);
            record_lengths[key_count] = (span.end - span.start) as u32;
            key_count += 1;
        }
        if key_count == 0 {
            break;
        }
        let batch_start = bucket_indices.len();
        splitters.classify(simd, &keys[..key_count], bucket_indices);
        for (&bucket_index, record_length) in bucket_indices[batch_start..].iter().zip(&record_lengths) {
            let slice = &mut slices[bucket_index as usize];
            slice.len += record_length;
            slice.record_count += 1;
        }
    }
    let mut offset = 0;
    for slice in &mut slices {
        slice.start = offset;
        offset += slice.len;
    }
    slices
}

/// The second pass of the counting sort: copies each record to the slice of its bucket in `destination`.
fn scatter_records(records: Text, bucket_indices: &[u16], slices: &[BucketSlice], destination: &mut [u8]) {
    const PREFETCH_BYTES: usize = 128;
    let mut free_ranges: Vec<_> = slices.iter().map(|slice| slice.start..slice.start + slice.len).collect();
    for (&bucket_index, span) in bucket_indices.iter().zip(iter_spans(&records)) {
        let record = records.slice(span.start..span.end);
        let free_range = &mut free_ranges[bucket_index as usize];
        prefetch_index(&*destination, free_range.start as usize + PREFETCH_BYTES);
        // `copy` may write past the record's end, so it gets only the free part of this bucket's slice.
        copy_with_padding(record, &mut destination[free_range.start as usize..free_range.end as usize]);
        free_range.start += record.len() as u32;
    }
}

/// One bucket's part of a partitioned chunk.
#[derive(Clone, Copy, Default)]
struct BucketSlice {
    start: u32,
    len: u32,
    record_count: u32,
}

/// Records in bucket order.
pub struct PartitionedChunk {
    memory: MmapMut,
    slices: Vec<BucketSlice>,
}

impl PartitionedChunk {
    pub fn release_memory(self, pool: &mut ChunkPool) {
        pool.release(self.memory);
    }

    /// The records of one bucket.
    pub fn get_slice(&self, bucket_index: usize) -> Text<'_> {
        let BucketSlice { start, len, .. } = self.slices[bucket_index];
        Text::from_range(&self.memory, start as usize..(start + len) as usize)
    }

    /// Adds the size of each bucket's slice to `bucket_sizes`.
    pub fn add_sizes_to(&self, bucket_sizes: &mut [BucketSize]) {
        for (size, slice) in bucket_sizes.iter_mut().zip(&self.slices) {
            *size += BucketSize { byte_count: slice.len as usize, record_count: slice.record_count as usize };
        }
    }
}
