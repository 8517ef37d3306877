//! Decides when records bypass the combiner because too few keys repeat.
//!
//! The hit rate is sampled every [`SAMPLE_INTERVAL`] lookups. If it is too low, the next keys bypass the hash table.
//! Their number doubles while the rate stays low and halves when it recovers, so an unusual part of the input costs
//! little.

use std::mem;
use std::ops::AddAssign;

const SAMPLE_INTERVAL: usize = 4096;
const MIN_BYPASS_COUNT: usize = 8 * SAMPLE_INTERVAL;
const MAX_BYPASS_COUNT: usize = 256 * SAMPLE_INTERVAL;
/// The first occurrence of a key is always a miss, so nothing is bypassed until this many keys have been inserted.
const WARMUP_KEY_COUNT: usize = 50_000;
/// Combining is expected to save time if all distinct keys fit in a table of this size.
const INITIAL_TARGET_BYTES: usize = 48 << 20;
const MAX_TARGET_BYTES: usize = 96 << 20;

/// The results of some hash table lookups.
#[derive(Clone, Copy, Default)]
pub struct LookupStats {
    pub lookup_count: usize,
    pub miss_count: usize,
}

impl AddAssign for LookupStats {
    fn add_assign(&mut self, other: Self) {
        self.lookup_count += other.lookup_count;
        self.miss_count += other.miss_count;
    }
}

pub struct BypassPolicy {
    /// The number of keys that will bypass the table before it is tried again.
    remaining_bypass_count: usize,
    next_bypass_count: usize,
    sample: LookupStats,
    /// The misses of all earlier samples.
    total_miss_count: usize,
    /// A longer input amortizes a larger table, so this grows with each bypass.
    target_bytes: usize,
}

impl BypassPolicy {
    /// A policy that adapts to the hit rate.
    pub fn adaptive() -> Self {
        Self {
            remaining_bypass_count: 0,
            next_bypass_count: MIN_BYPASS_COUNT,
            sample: LookupStats::default(),
            total_miss_count: 0,
            target_bytes: INITIAL_TARGET_BYTES,
        }
    }

    /// A policy under which every key bypasses the table.
    pub fn always() -> Self {
        Self { remaining_bypass_count: usize::MAX, ..Self::adaptive() }
    }

    /// Returns whether the next key bypasses the table, and counts it if so.
    #[inline(always)]
    pub fn bypass_next_key(&mut self) -> bool {
        let is_bypassed = self.remaining_bypass_count > 0;
        if is_bypassed {
            self.remaining_bypass_count -= 1;
        }
        is_bypassed
    }

    /// Accounts for lookups in a table whose keys now occupy `table_bytes`.
    pub fn record_lookups(&mut self, stats: LookupStats, table_bytes: usize) {
        self.sample += stats;
        if self.sample.lookup_count < SAMPLE_INTERVAL {
            return;
        }
        let LookupStats { lookup_count, miss_count } = mem::take(&mut self.sample);
        // At hit rate `h`, all distinct keys would occupy about `table_bytes / h`. So a few hits justify a small table,
        // and the required rate rises with its size, up to one half.
        let hit_rate = (lookup_count - miss_count) as f64 / lookup_count as f64;
        let required_hit_rate = (table_bytes as f64 / self.target_bytes as f64).min(0.5);
        if self.total_miss_count > WARMUP_KEY_COUNT && hit_rate < required_hit_rate {
            self.remaining_bypass_count = self.next_bypass_count;
            self.target_bytes = (self.target_bytes + self.next_bypass_count).min(MAX_TARGET_BYTES);
            self.next_bypass_count = (2 * self.next_bypass_count).min(MAX_BYPASS_COUNT);
        } else {
            self.next_bypass_count = (self.next_bypass_count / 2).max(MIN_BYPASS_COUNT);
        }
        self.total_miss_count += miss_count;
    }
}
