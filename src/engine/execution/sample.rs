//! Computes the split points for range partitioning on Hadoop, like `InputSampler` for `TotalOrderPartitioner`.
//!
//! A separate job precedes the step. Each of its mappers emits a random sample of the step's keys, and a single reducer
//! prints the quantiles. The mappers share a total sample size that depends only on the number of partitions.

use std::hash::BuildHasher;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use foldhash::quality::FixedState;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode, percent_encode};

use crate::engine::shuffle::record::{Batch, Sink, iter_records};
use crate::engine::steps::Steps;
use crate::text::Text;
use crate::text::cells::Cells;
use crate::util::budget::Budget;

/// The sample has between half this many keys per partition and this many. That makes a partition of twice the average
/// size extremely unlikely.
const KEYS_PER_PARTITION: usize = 256;
const MIN_TOTAL_KEY_COUNT: usize = 4096;
const MIN_MAPPER_KEY_COUNT: usize = 16;
/// A mapper may exceed its share of the sample in order to keep one in this many records. Otherwise one large split among
/// many small ones would be represented by too few keys.
const MAX_RECORDS_PER_KEY: u64 = 4096;
/// The memory of a [`SampledKey`] in addition to its bytes.
const KEY_OVERHEAD_BYTES: usize = 64;

/// The position of a mapper process among those of its job.
#[derive(Clone, Copy)]
pub struct MapperIdentity {
    pub index: u64,
    pub mapper_count: usize,
}

struct SampledKey {
    /// A random number. One record in `2^level` has this level or a higher one.
    level: u32,
    key: Vec<u8>,
}

/// A uniform sample of one thread's keys. It halves its sampling rate whenever it exceeds its size limit.
pub struct KeySampler {
    keys: Vec<SampledKey>,
    /// Records with a lower level are discarded, so each key represents `2^min_level` records.
    min_level: u32,
    /// Differs between mappers, so that similar splits are not sampled at the same positions.
    hasher: FixedState,
    record_count: u64,
    /// The size of the whole job's sample, and this thread's share of it.
    total_key_count: usize,
    share_key_count: usize,
    heap_bytes: usize,
    max_heap_bytes: usize,
}

impl KeySampler {
    pub fn new(partition_count: usize, mapper: MapperIdentity, budget: Budget) -> Self {
        let total_key_count = (KEYS_PER_PARTITION * partition_count).max(MIN_TOTAL_KEY_COUNT);
        Self {
            keys: Vec::new(),
            min_level: 0,
            hasher: FixedState::with_seed(mapper.index),
            record_count: 0,
            total_key_count,
            share_key_count: (total_key_count / mapper.mapper_count).max(MIN_MAPPER_KEY_COUNT),
            heap_bytes: 0,
            max_heap_bytes: budget.combiner_bytes(),
        }
    }

    pub fn add_batch(&mut self, batch: Text) {
        for (key, _) in iter_records(batch) {
            self.record_count += 1;
            let level = self.hasher.hash_one(self.record_count).trailing_zeros();
            if level < self.min_level {
                continue;
            }
            self.heap_bytes += key.len() + KEY_OVERHEAD_BYTES;
            self.keys.push(SampledKey { level, key: key.to_vec() });
            while self.is_too_large() {
                self.min_level += 1;
                self.keys.retain(|sampled| sampled.level >= self.min_level);
                self.heap_bytes = self.keys.iter().map(|sampled| sampled.key.len() + KEY_OVERHEAD_BYTES).sum();
            }
        }
    }

    fn is_too_large(&self) -> bool {
        let key_count = self.keys.len();
        let can_halve_rate = 2 << self.min_level <= MAX_RECORDS_PER_KEY;
        key_count > self.total_key_count
            || (key_count > self.share_key_count && can_halve_rate)
            || (key_count > MIN_MAPPER_KEY_COUNT && self.heap_bytes > self.max_heap_bytes)
    }

    /// Emits the sample as values of the empty key, so that the reducer gets it sorted. Each has the fields key and level.
    pub fn finish<'s>(self, sink: &'s mut Sink<'s>) -> Result<()> {
        let mut batch = Batch::new(sink);
        let mut value = Cells::default();
        for sampled in &self.keys {
            value.clear().push(&sampled.key).push(&self.min_level.to_string());
            batch.push(Text::default(), |output| _ = output.push(value.text()));
        }
        batch.finish()
    }
}

/// A sampled key, and the number of records that it represents.
struct WeightedKey {
    key: Vec<u8>,
    weight: u128,
}

impl WeightedKey {
    /// Parses a value from [`KeySampler::finish`].
    fn parse(value: Text) -> Result<Self> {
        let mut fields = Cells::read(value);
        let key = fields.next_field()?.unwrap_or_default().to_vec();
        let level = fields.next_field()?.and_then(|level| level.utf8().ok()?.parse().ok());
        let weight = level.and_then(|level| 1u64.checked_shl(level)).context("the value is not a sampled key")?;
        Ok(Self { key, weight: weight.into() })
    }
}

/// The steps of the sampling job's reducer. It prints the smallest key of each partition except the first.
pub fn create_split_point_steps<'a>(partition_count: usize) -> Steps<'a> {
    Steps::map::<[u8]>(|_, _| Ok(())).reduce(move |_, values, out| {
        let mut sample = out.spool();
        let mut total_weight = 0;
        values.each(|value| {
            total_weight += WeightedKey::parse(value)?.weight;
            sample.push(value)
        })?;

        let mut preceding_weight = 0;
        let mut partition = 0;
        let mut previous_key = None;
        sample.each(|value| {
            let WeightedKey { key, weight } = WeightedKey::parse(value)?;
            // Only a key's first occurrence starts a partition, so a frequent key stays with the keys before it.
            let is_first_occurrence = previous_key.as_ref() != Some(&key);
            while is_first_occurrence && partition < preceding_weight * partition_count as u128 / total_weight {
                write!(out, "{}", percent_encode(&key, NON_ALPHANUMERIC));
                out.end_row()?;
                partition += 1;
            }
            preceding_weight += weight;
            previous_key = Some(key);
            Ok(())
        })
    })
}

/// Parses the output of [`create_split_point_steps`].
pub fn parse_split_points(output: &[u8]) -> Vec<Vec<u8>> {
    output.lines().map(|line| percent_decode(line).collect()).collect()
}
