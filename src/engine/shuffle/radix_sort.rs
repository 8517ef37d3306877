//! An MSD radix sort of entries by their 64-bit prefixes, with few data-dependent branches.
//!
//! Text uses few of the 256 byte values, so a pass over raw bytes would divide it poorly. Instead each byte is replaced
//! by its rank among the values that occur at its position, and the ranks of several positions form a bin number. A
//! large bin gets another pass. Small ranges are rank sorted: SIMD comparisons count the smaller prefixes for each
//! entry.

use std::ops::Range;
use std::{array, mem};

use fearless_simd::{Level, dispatch, prelude::*};

use super::entry::SortEntry;
use crate::text::scan::{self, WINDOW_BYTES};

/// The number of byte positions that contribute to a bin number.
const POSITION_COUNT: usize = 4;
/// Adjacent small bins are rank sorted together, up to this many entries.
const MERGED_RANGE_LEN: u32 = 32;
const MAX_RANK_SORT_LEN: usize = 64;
/// The number of vectors of counters that the rank sort updates in one loop.
const VECTOR_COUNT: usize = 4;

/// The memory that sorting needs for each entry, including the entry.
pub const SORT_BYTES_PER_ENTRY: usize = 2 * size_of::<SortEntry>() + 3 * size_of::<u32>();

/// For each position, what each byte value adds to the bin number.
type BinOffsets = [[u32; 256]];

#[derive(Default)]
pub struct RadixScratch {
    /// The output of the radix passes.
    entries: Vec<SortEntry>,
    /// For each bin, first its size and then its next free index.
    bin_cursors: Vec<u32>,
    /// For each entry, its bin.
    entry_bins: Vec<u32>,
    /// The ranges of `entries` that remain to be sorted.
    pending_ranges: Vec<Range<u32>>,
    bin_offsets: Vec<[u32; 256]>,
    rank_sort_words: Vec<u64>,
}

pub fn sort_by_prefix(entries: &mut [SortEntry], scratch: &mut RadixScratch) {
    dispatch!(Level::new(), simd => sort_with_simd(simd, entries, scratch));
}

#[inline(always)]
fn sort_with_simd<S: Simd>(simd: S, entries: &mut [SortEntry], scratch: &mut RadixScratch) {
    let max_rank_sort_len = MAX_RANK_SORT_LEN.min(16 * S::u64s::LEN);
    if scratch.entries.len() < entries.len() {
        scratch.entries.resize(entries.len(), SortEntry::default());
        scratch.rank_sort_words.resize(2 * MAX_RANK_SORT_LEN, 0);
    }
    if entries.len() <= max_rank_sort_len {
        let source = &mut scratch.entries[..entries.len()];
        source.copy_from_slice(entries);
        return rank_sort(simd, source, entries, &mut scratch.rank_sort_words);
    }
    run_radix_pass(entries, 0, scratch);
    while let Some(range) = scratch.pending_ranges.pop() {
        let indices = range.start as usize..range.end as usize;
        let (source, destination) = (&scratch.entries[indices.clone()], &mut entries[indices]);
        if source.len() <= max_rank_sort_len {
            rank_sort(simd, source, destination, &mut scratch.rank_sort_words);
        } else {
            destination.copy_from_slice(source);
            run_radix_pass(destination, range.start, scratch);
        }
    }
}

/// Sorts `source` into `destination`. `words` first holds the prefixes, and then the count of smaller ones for each.
#[inline(always)]
fn rank_sort<S: Simd>(simd: S, source: &[SortEntry], destination: &mut [SortEntry], words: &mut [u64]) {
    let lane_count = S::u64s::LEN;
    let words = &mut words[..source.len().next_multiple_of(VECTOR_COUNT * lane_count)];
    let mut differing_bits = 0;
    for index in 0..source.len() {
        words[index] = source[index].prefix;
        differing_bits |= source[index].prefix ^ source[0].prefix;
    }
    if differing_bits == 0 {
        return destination.copy_from_slice(source);
    }
    for block in words.chunks_exact_mut(VECTOR_COUNT * lane_count) {
        let [mut prefixes, mut smaller_counts] = [[S::u64s::splat(simd, 0); VECTOR_COUNT]; 2];
        for vector in 0..VECTOR_COUNT {
            prefixes[vector] = S::u64s::from_slice(simd, &block[vector * lane_count..][..lane_count]);
        }
        for entry in source {
            for vector in 0..VECTOR_COUNT {
                let counts = smaller_counts[vector];
                smaller_counts[vector] = prefixes[vector].simd_gt(entry.prefix).select(counts + 1, counts);
            }
        }
        for vector in 0..VECTOR_COUNT {
            smaller_counts[vector].store_slice(&mut block[vector * lane_count..][..lane_count]);
        }
    }
    // Equal prefixes have the same rank, and take consecutive indices from there.
    let mut tie_counts = [0u8; MAX_RANK_SORT_LEN];
    for index in 0..source.len() {
        let rank = words[index] as usize;
        destination[rank + tie_counts[rank] as usize] = source[index];
        tie_counts[rank] += 1;
    }
}

/// Distributes `source` by bin to `scratch.entries`, from index `start`, and adds the resulting pending ranges. It does
/// nothing if all prefixes are equal.
// If this were inlined into the SIMD code, its table lookups would be compiled to slow gather instructions.
#[inline(never)]
fn run_radix_pass(source: &[SortEntry], start: u32, scratch: &mut RadixScratch) {
    let mut differing_bits = source.iter().fold(0, |bits, entry| bits | entry.prefix ^ source[0].prefix);
    if differing_bits == 0 {
        return;
    }
    // The most significant bytes that differ. If there are too few, the last byte is repeated, which is harmless.
    let shifts: [u32; POSITION_COUNT] = array::from_fn(|_| {
        let shift = (differing_bits | 1).ilog2() & !7;
        differing_bits &= !(0xff << shift);
        shift
    });
    let extract_bytes = |entry: &SortEntry| shifts.map(|shift| (entry.prefix >> shift) as u8 as usize);
    let mut is_present = [[0; 256]; POSITION_COUNT];
    for entry in source {
        let bytes = extract_bytes(entry);
        (0..POSITION_COUNT).for_each(|position| is_present[position][bytes[position]] = 1);
    }

    scratch.bin_offsets.resize(POSITION_COUNT, [0; 256]);
    let bin_offsets = &mut scratch.bin_offsets[..POSITION_COUNT];
    let bin_count = compute_bin_offsets(&is_present, source.len(), bin_offsets);
    scratch.bin_cursors.clear();
    scratch.bin_cursors.resize(bin_count, 0);
    let bin_cursors = &mut scratch.bin_cursors[..];
    if scratch.entry_bins.len() < source.len() {
        scratch.entry_bins.resize(source.len(), 0);
    }
    let entry_bins = &mut scratch.entry_bins[..source.len()];
    for (entry, bin) in source.iter().zip(entry_bins.iter_mut()) {
        let bytes = extract_bytes(entry);
        *bin = (0..POSITION_COUNT).map(|position| bin_offsets[position][bytes[position]]).sum();
    }
    for &bin in entry_bins.iter() {
        bin_cursors[bin as usize] += 1;
    }

    lay_out_bins(bin_cursors, start, &mut scratch.pending_ranges);
    let destination = &mut scratch.entries[..];
    for (entry, &bin) in source.iter().zip(entry_bins.iter()) {
        let cursor = &mut bin_cursors[bin as usize];
        destination[*cursor as usize] = *entry;
        *cursor += 1;
    }
}

/// Replaces each bin's size with its first index, counting from `start`, and merges the bins into `pending_ranges`.
#[inline(always)]
fn lay_out_bins(bin_cursors: &mut [u32], start: u32, pending_ranges: &mut Vec<Range<u32>>) {
    let mut range_start = start;
    let mut bin_start = start;
    for cursor in bin_cursors {
        let bin_end = bin_start + mem::replace(cursor, bin_start);
        if bin_end - range_start > MERGED_RANGE_LEN && bin_start > range_start {
            pending_ranges.push(range_start..bin_start);
            range_start = bin_start;
        }
        bin_start = bin_end;
    }
    pending_ranges.push(range_start..bin_start);
}

/// Fills `bin_offsets` for the byte values that are present. Returns the number of bins, which is at most
/// `max_bin_count`.
fn compute_bin_offsets(
    is_present: &[[u8; 256]; POSITION_COUNT],
    max_bin_count: usize,
    bin_offsets: &mut BinOffsets,
) -> usize {
    let present_bitmaps: [[u64; 256 / WINDOW_BYTES]; POSITION_COUNT] = is_present
        .each_ref()
        .map(|flags| array::from_fn(|word| scan::get_match_mask([1], &flags[word * WINDOW_BYTES..])));
    let value_counts =
        present_bitmaps.map(|bitmap| bitmap.iter().map(|bits| bits.count_ones() as usize).sum::<usize>());
    // If a position has more values than there are ranks left, adjacent values share a rank. The later positions then
    // get only one rank, because they would break the order.
    let mut available_ranks = max_bin_count;
    let rank_counts = value_counts.map(|value_count| {
        let rank_count = value_count.min(available_ranks);
        available_ranks = if rank_count == value_count { available_ranks / rank_count } else { 1 };
        rank_count
    });
    let mut bins_per_rank = 1;
    for position in (0..POSITION_COUNT).rev() {
        // The rank is a fixed-point number with 16 fractional bits.
        let rank_increment = (rank_counts[position] << 16).div_ceil(value_counts[position]);
        let mut rank = 0;
        for (word, mut bits) in present_bitmaps[position].into_iter().enumerate() {
            while bits != 0 {
                let byte = word * WINDOW_BYTES + bits.trailing_zeros() as usize;
                bin_offsets[position][byte] = ((rank >> 16) * bins_per_rank) as u32;
                bits &= bits - 1;
                rank += rank_increment;
            }
        }
        bins_per_rank *= rank_counts[position];
    }
    bins_per_rank
}
