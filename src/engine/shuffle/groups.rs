//! Iterates over a bucket as a reducer sees it: each key with its values, which are [`Rows`].

use anyhow::Result;

use super::bucket::{Bucket, LoadResult};
use super::entry::SortEntry;
use super::external_values::for_each_distinct_value;
use super::radix_sort::RadixScratch;
pub use super::sort::SortBuffers;
use super::sort::{GroupIterator, index_keys};
use crate::text::Text;

impl Bucket<'_> {
    /// Calls `visit` with each key, in byte order, and its values.
    #[inline]
    pub fn for_each_key(self, buffers: &mut SortBuffers, visit: impl FnMut(Text, Rows) -> Result<()>) -> Result<()> {
        self.for_each_retained_key(buffers, |_, _| {}, visit)
    }

    /// Like [`Self::for_each_key`], but `prune` may first remove keys from the unsorted entries of a bucket in memory.
    // `visit` has exactly one call site, so the compiler inlines a job's reducer without any attribute.
    #[inline]
    pub fn for_each_retained_key(
        self,
        buffers: &mut SortBuffers,
        prune: impl FnOnce(&[u8], &mut Vec<SortEntry>),
        mut visit: impl FnMut(Text, Rows) -> Result<()>,
    ) -> Result<()> {
        let external_bucket = (self.load(buffers)? == LoadResult::FirstRecordOnly).then_some(&self);
        let SortBuffers { records, entries, scratch } = buffers;
        let data = records.text().padded();
        let common_len = index_keys(records.text(), entries);
        if external_bucket.is_none() {
            prune(data, entries);
        }
        if entries.is_empty() {
            return Ok(());
        }
        let mut groups = GroupIterator::new(data, entries, common_len, scratch);
        let mut preceding_value_count = self.get_preceding_record_count();
        while let Some(key_entries) = groups.next_group(scratch) {
            let key = key_entries[0].get_text(data);
            let value_count = key_entries.len() as u64;
            visit(key, Rows { data, key_entries, scratch, external_bucket, limit: u64::MAX, preceding_value_count })?;
            preceding_value_count += value_count;
        }
        Ok(())
    }
}

/// The values of one key in a step whose value type is `[u8]`. They may exceed memory, and can be read once.
#[doc(alias = "values")]
pub struct Rows<'a> {
    /// The records of the bucket.
    data: &'a [u8],
    /// The entries of this key's records in `data`.
    key_entries: &'a mut [SortEntry],
    scratch: &'a mut RadixScratch,
    /// Set if the values exceed memory. They are then all the values of this bucket, and `key_entries` is incomplete.
    external_bucket: Option<&'a Bucket<'a>>,
    /// Only this many of the smallest values are visited.
    limit: u64,
    preceding_value_count: u64,
}

impl Rows<'_> {
    #[inline(always)]
    pub(crate) fn with_limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// The number of values that this process has shuffled for all smaller keys. Under `keep_first` it is unspecified.
    #[inline(always)]
    pub(crate) fn get_preceding_value_count(&self) -> u64 {
        self.preceding_value_count
    }

    /// Calls `visit` with each value, in byte order, and stops at the first error.
    #[doc(alias = "try_for_each")]
    #[inline]
    pub fn each(self, mut visit: impl FnMut(Text<'_>) -> Result<()>) -> Result<()> {
        self.each_distinct(|value, count| (0..count).try_for_each(|_| visit(value)))
    }

    /// Calls `visit` with each distinct value, in byte order, and the number of times that it was emitted. It stops at
    /// the first error.
    #[inline]
    pub fn each_distinct(self, mut visit: impl FnMut(Text<'_>, u64) -> Result<()>) -> Result<()> {
        let Self { data, key_entries, scratch, external_bucket, limit: mut remaining_count, .. } = self;
        let mut visit_within_limit = |value: Text, count: u64| {
            let count = count.min(remaining_count);
            remaining_count -= count;
            if count > 0 { visit(value, count) } else { Ok(()) }
        };
        if let Some(bucket) = external_bucket {
            return for_each_distinct_value(*bucket, &mut visit_within_limit);
        }
        if let [key_entry] = key_entries {
            return visit_within_limit(key_entry.to_value_entry(data).get_text(data), 1);
        }
        key_entries.iter_mut().for_each(|entry| *entry = entry.to_value_entry(data));
        let mut groups = GroupIterator::new(data, key_entries, 0, scratch);
        while let Some(group) = groups.next_group(scratch) {
            visit_within_limit(group[0].get_text(data), group.len() as u64)?;
        }
        Ok(())
    }

    /// Calls `visit` with each value, in no particular order, ignoring the limit.
    #[inline(always)]
    pub(crate) fn for_each_unsorted(self, mut visit: impl FnMut(Text) -> Result<()>) -> Result<()> {
        if let Some(bucket) = self.external_bucket {
            return bucket.for_each_value(&mut visit);
        }
        for key_entry in self.key_entries {
            visit(key_entry.to_value_entry(self.data).get_text(self.data))?;
        }
        Ok(())
    }
}
