//! A sample of keys, taken at regular byte intervals, from which the splitters are chosen.

use std::mem;

use super::prefix_encoding::ReferenceKey;
use super::splitters::{SampledKey, Splitters};
use crate::text::Text;
use crate::text::buffer::Buffer;

/// The number of keys that are sampled for each bucket.
const OVERSAMPLING_FACTOR: usize = 16;

pub struct Sample {
    keys: Vec<SampledKey>,
    bucket_count: usize,
    /// One key is sampled for this many bytes of records.
    interval_bytes: usize,
    /// The bytes of records since the last sampled key.
    unsampled_bytes: usize,
    /// The total length of `keys`.
    used_bytes: usize,
    max_bytes: usize,
    /// The first long key, if there is one. All keys are then encoded against it.
    reference_key: Option<ReferenceKey>,
    max_encoded_len: usize,
}

impl Sample {
    /// Creates a sample of about `max_bytes`, for dividing `byte_count` bytes of records into `bucket_count` buckets.
    pub fn new(byte_count: usize, bucket_count: usize, max_bytes: usize) -> Self {
        Self {
            keys: Vec::new(),
            bucket_count,
            interval_bytes: byte_count / bucket_count / OVERSAMPLING_FACTOR,
            unsampled_bytes: 0,
            used_bytes: 0,
            max_bytes,
            reference_key: None,
            max_encoded_len: usize::MAX,
        }
    }

    /// Truncates long keys, so that more of them fit. Any number of keys that differ only later may then share a
    /// bucket, so a sample for repartitioning must not do this.
    pub fn with_truncated_keys(self) -> Self {
        Self { max_encoded_len: self.get_long_key_threshold(), ..self }
    }

    pub fn get_interval_bytes(&self) -> usize {
        self.interval_bytes
    }

    fn get_long_key_threshold(&self) -> usize {
        self.max_bytes / 256
    }

    /// Accounts for `byte_count` bytes of records that `key` represents, and samples it if an interval is complete.
    pub fn observe_key(&mut self, key: Text, byte_count: usize) {
        self.unsampled_bytes += byte_count;
        if self.unsampled_bytes < self.interval_bytes {
            return;
        }
        if self.reference_key.is_none() && key.len() > self.get_long_key_threshold() {
            self.set_reference_key(key);
        }
        let weight = mem::take(&mut self.unsampled_bytes);
        self.push_key(key, weight);
        if self.used_bytes > self.max_bytes && self.keys.len() >= 4 {
            self.drop_every_other_key();
            self.interval_bytes = 2 * self.interval_bytes.max(byte_count);
        }
    }

    fn set_reference_key(&mut self, key: Text) {
        self.reference_key = Some(ReferenceKey::new(key));
        self.used_bytes = 0;
        for sampled in mem::take(&mut self.keys) {
            self.push_key(Text::from(&sampled.key), sampled.weight);
        }
    }

    fn push_key(&mut self, key: Text, weight: usize) {
        let key = match &self.reference_key {
            None => key.to_vec(),
            Some(reference_key) => {
                let mut encoded_key = Buffer::default();
                reference_key.encode_key(key, self.max_encoded_len, &mut encoded_key);
                encoded_key.to_vec()
            }
        };
        self.used_bytes += key.len();
        self.keys.push(SampledKey { key, weight });
    }

    fn drop_every_other_key(&mut self) {
        let mut keys = mem::take(&mut self.keys).into_iter();
        while let Some(mut retained) = keys.next() {
            retained.weight += keys.next().map_or(0, |dropped| dropped.weight);
            self.keys.push(retained);
        }
        self.used_bytes = self.keys.iter().map(|sampled| sampled.key.len()).sum();
    }

    /// Returns splitters for at most `3 * bucket_count + 1` buckets.
    pub fn into_splitters(mut self) -> Splitters {
        self.keys.sort_unstable_by(|left, right| left.key.cmp(&right.key));
        Splitters::new(&self.keys, self.bucket_count, self.reference_key)
    }
}

#[cfg(test)]
mod tests;
