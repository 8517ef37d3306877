//! Sorts the keys or values of one bucket, seven bytes at a time, and finds the groups of equal ones.

use std::ops::Range;

use prefetch_index::prefetch_index;

use super::entry::SortEntry;
use super::radix_sort::{RadixScratch, sort_by_prefix};
use super::record::iter_spans;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::scan::{KEY_PREFIX_BYTES, count_equal_prefix_bytes, is_complete_prefix, load_key_prefix, load_padded};

/// One thread's reusable memory for sorting buckets.
#[derive(Default)]
pub struct SortBuffers {
    pub(super) records: Buffer,
    pub(super) entries: Vec<SortEntry>,
    pub(super) scratch: RadixScratch,
}

/// Fills `entries` with the keys of `records`, and returns the length of a prefix that they all share.
pub fn index_keys(records: Text, entries: &mut Vec<SortEntry>) -> usize {
    let data = records.padded();
    let first_key_start = iter_spans(&records).next().map_or(0, |span| span.key.start);
    let first_key_head = load_padded::<32>(&data[first_key_start..]);
    let mut common_len = usize::MAX;
    entries.clear();
    for key in iter_spans(&records).map(|span| span.key) {
        common_len = common_len
            .min(count_equal_prefix_bytes::<32>(&first_key_head, &data[key.start..]).min(key.end - key.start));
        entries.push(SortEntry::new(key));
    }
    common_len
}

/// Entries up to `end` that are sorted by their prefixes at `depth`.
#[derive(Clone, Copy)]
struct SortedRange {
    end: usize,
    depth: usize,
}

/// Yields the groups of entries with equal fields, in byte order.
///
/// It sorts lazily: a run of equal prefixes is sorted by its next bytes when it is reached, while its fields are in
/// cache.
pub struct GroupIterator<'a> {
    data: &'a [u8],
    entries: &'a mut [SortEntry],
    next_index: usize,
    current_range: SortedRange,
    /// The ranges that contain `current_range`, outermost first.
    outer_ranges: Vec<SortedRange>,
}

impl<'a> GroupIterator<'a> {
    /// `entries` refer to fields in `data` whose first `depth` bytes are equal.
    #[inline(always)]
    pub fn new(data: &'a [u8], entries: &'a mut [SortEntry], depth: usize, scratch: &mut RadixScratch) -> Self {
        let depth = sort_by_first_difference(data, entries, depth, scratch);
        let current_range = SortedRange { end: entries.len(), depth };
        Self { data, entries, next_index: 0, current_range, outer_ranges: Vec::new() }
    }

    #[inline(always)]
    pub fn next_group(&mut self, scratch: &mut RadixScratch) -> Option<&mut [SortEntry]> {
        const PREFETCH_DISTANCE: usize = 16;
        let start = self.next_index;
        while start == self.current_range.end {
            self.current_range = self.outer_ranges.pop()?;
        }
        if let Some(later_entry) = self.entries.get(start + PREFETCH_DISTANCE) {
            prefetch_index(self.data, later_entry.get_suffix_range(0).start);
        }
        loop {
            let SortedRange { end, depth } = self.current_range;
            let (first, later) = (self.entries[start], &self.entries[start + 1..end]);
            // Most runs of equal prefixes are copies of one short field, and need no further sorting.
            let is_copy = |entry: &&SortEntry| {
                entry.prefix == first.prefix
                    && are_equal_and_short(self.data, entry.get_suffix_range(depth), first.get_suffix_range(depth))
            };
            let copy_count = later.iter().take_while(is_copy).count();
            let tie_count = later[copy_count..].iter().take_while(|entry| entry.prefix == first.prefix).count();
            let run_end = start + 1 + copy_count + tie_count;
            if tie_count == 0 {
                self.next_index = run_end;
                return Some(&mut self.entries[start..run_end]);
            }
            let run = &mut self.entries[start..run_end];
            let depth = sort_by_first_difference(self.data, run, depth + KEY_PREFIX_BYTES, scratch);
            self.outer_ranges.push(self.current_range);
            self.current_range = SortedRange { end: run_end, depth };
        }
    }
}

/// Whether two ranges of `data` have the same bytes, and at most 32 of them.
#[inline(always)]
fn are_equal_and_short(data: &[u8], left: Range<usize>, right: Range<usize>) -> bool {
    let len = left.end - left.start;
    (len == right.end - right.start)
        & (count_equal_prefix_bytes::<32>(&data[left.start..], &data[right.start..]) >= len)
}

/// Sorts fields whose first `depth` bytes are equal by the first sort prefix in which they differ, if there is one.
/// Returns the depth of the prefixes that are left in `entries`.
#[inline(always)]
fn sort_by_first_difference(
    data: &[u8],
    entries: &mut [SortEntry],
    mut depth: usize,
    scratch: &mut RadixScratch,
) -> usize {
    // The last entry may end a long comparison of all the others, so the compared length only doubles in each round.
    let mut max_compared_len = 64;
    loop {
        let (mut set_bits, mut clear_bits, mut min_len) = (0, 0, usize::MAX);
        for entry in entries.iter_mut() {
            let suffix = entry.get_suffix_range(depth);
            let len = suffix.end - suffix.start;
            entry.prefix = load_key_prefix(&data[suffix.start..], len);
            set_bits |= entry.prefix;
            clear_bits |= !entry.prefix;
            min_len = min_len.min(len);
        }
        let differing_bits = set_bits & clear_bits;
        if differing_bits == 0 {
            if is_complete_prefix(set_bits) {
                return depth;
            }
            let mut common = entries[0].get_text(data).skip(depth).slice(0..min_len.min(max_compared_len));
            for entry in &entries[1..] {
                common = common.slice(0..common.common_prefix_len(entry.get_text(data).skip(depth)));
            }
            depth += common.len();
            max_compared_len *= 2;
            continue;
        }
        // Common bytes waste space in the prefix. For many entries, reloading it costs less than the extra ties.
        let common_len = (differing_bits.leading_zeros() as usize / 8).min(min_len);
        if common_len < 2 || entries.len() < 64 {
            sort_by_prefix(entries, scratch);
            return depth;
        }
        depth += common_len;
    }
}
