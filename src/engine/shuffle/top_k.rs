//! [`TopK`]: the combiner state of a step that needs only the `k` smallest values of each key.

use std::cell::RefCell;
use std::mem;
use std::ops::Range;

use anyhow::Result;
use prefetch_index::prefetch_index;

use super::combiner::CombinerState;
use super::record::{Batch, iter_records, iter_spans, push_record};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::scan::load_key_prefix;

/// Greater than the sort prefix of any value.
const NO_THRESHOLD: u64 = u64::MAX;

/// Fewer than `2 * limit` values, which include the `limit` smallest ones that were inserted.
#[derive(Default)]
pub struct TopK {
    /// Each value is the key of a record. After pruning, the first is the threshold: the largest value that was kept.
    values: Buffer,
    /// The sort prefix of the threshold. It rejects most values without a cache miss on `values`.
    threshold_prefix: u64,
    value_count: u32,
    limit: u32,
}

/// A value in the scratch buffer of [`TopK::prune`].
struct Candidate {
    prefix: u64,
    range: Range<usize>,
}

impl TopK {
    pub fn new(limit: u64) -> Self {
        // No table has memory for `u32::MAX` values, so a larger limit is equivalent.
        Self { limit: limit.try_into().unwrap_or(u32::MAX), threshold_prefix: NO_THRESHOLD, ..Self::default() }
    }

    /// Returns the state, and leaves an empty one with the same limit.
    pub fn take(&mut self) -> Self {
        mem::replace(self, Self::new(self.limit.into()))
    }

    /// Whether every value that starts with `prefix` would be discarded.
    #[inline(always)]
    pub fn exceeds_threshold(&self, prefix: Text) -> bool {
        let sort_prefix = load_key_prefix(prefix.padded(), prefix.len());
        sort_prefix > self.threshold_prefix
            || sort_prefix == self.threshold_prefix && prefix.compare(self.get_first_value()).is_ge()
    }

    #[inline(always)]
    fn get_first_value(&self) -> Text<'_> {
        self.values.text().slice(iter_spans(&self.values).next().map_or(0..0, |span| span.key))
    }

    /// Replaces the content with `value`, and the limit with that of `template`.
    #[inline(always)]
    pub fn reset_to(&mut self, value: Text, template: &Self) {
        push_record(self.values.clear(), value, Text::default());
        self.threshold_prefix = NO_THRESHOLD;
        self.value_count = 1;
        self.limit = template.limit;
    }

    #[inline(always)]
    pub fn insert(&mut self, value: Text) {
        if !self.exceeds_threshold(value) {
            push_record(&mut self.values, value, Text::default());
            self.value_count += 1;
            if self.value_count / 2 >= self.limit {
                self.prune();
            }
        }
    }

    /// Keeps only the `limit` smallest values, and updates the threshold.
    #[inline(never)]
    fn prune(&mut self) {
        thread_local!(static SCRATCH: RefCell<(Buffer, Vec<Candidate>)> = RefCell::default());
        if self.value_count <= self.limit {
            return;
        }
        SCRATCH.with_borrow_mut(|(copy, candidates)| {
            let copy = copy.clear().push(self.values.text()).text();
            candidates.clear();
            for range in iter_spans(&copy).map(|span| span.key) {
                let prefix = load_key_prefix(&copy.padded()[range.start..], range.len());
                candidates.push(Candidate { prefix, range });
            }
            self.values.clear();
            let Some(threshold_index) = self.limit.checked_sub(1) else { return };
            let (smaller, threshold, _) = candidates.select_nth_unstable_by(threshold_index as usize, |left, right| {
                left.prefix.cmp(&right.prefix).then_with(|| copy[left.range.clone()].cmp(&copy[right.range.clone()]))
            });
            self.threshold_prefix = threshold.prefix;
            push_record(&mut self.values, copy.slice(threshold.range.clone()), Text::default());
            for candidate in smaller {
                push_record(&mut self.values, copy.slice(candidate.range.clone()), Text::default());
            }
        });
        self.value_count = self.limit;
    }

    /// Appends a record with `key` for each of the `limit` smallest values.
    pub fn write_records(mut self, key: Text, batch: &mut Batch) {
        self.prune();
        for (value, _) in iter_records(self.values.text()) {
            batch.push(key, |out| _ = out.push(value));
        }
    }
}

impl Clone for TopK {
    /// The combiner clones a state with one value when it inserts a key, so this reserves space for the next values.
    fn clone(&self) -> Self {
        let mut values = Buffer::default();
        values.reserve(self.values.len() * 2 * self.limit.min(4) as usize);
        values.push(self.values.text());
        Self { values, ..*self }
    }
}

/// A key and a `TopK` fill exactly one cache line.
#[derive(Default)]
#[repr(align(64))]
pub struct CacheLineAlignment;

impl CombinerState for TopK {
    type Alignment = CacheLineAlignment;

    /// `other` is a queued state, which has one value.
    #[inline(always)]
    fn merge_state(&mut self, other: &Self) -> Result<()> {
        self.insert(other.get_first_value());
        Ok(())
    }

    #[inline(always)]
    fn prefetch_for_merge(&self, other: &Self) {
        let value = other.get_first_value();
        if load_key_prefix(value.padded(), value.len()) <= self.threshold_prefix {
            (0..4).for_each(|cache_line| prefetch_index(&*self.values, 64 * cache_line));
        }
    }

    #[inline(always)]
    fn get_heap_bytes(&self) -> usize {
        self.values.capacity()
    }
}
