//! [`KeyPruner`]: removes keys that a `HAVING` predicate will reject from a bucket, before the bucket is sorted.
//!
//! The predicate can be evaluated early for a key that has only one record. Counting the hashes of the keys finds most
//! such keys, at a fraction of the cost of sorting them. A hash collision only leaves a key for the reducer to reject.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;

use super::entry::SortEntry;
use super::fold::Fold;
use super::padded_key::load_zero_padded;
use crate::text::Text;

/// With this many one-byte counters per record, about one in eight unique keys collides, or fewer.
const MIN_COUNTERS_PER_RECORD: usize = 8;
/// A key of up to this length is hashed without a branch on its length.
const SHORT_KEY_BYTES: usize = 32;

/// One thread's reusable state.
#[derive(Default)]
pub struct KeyPruner {
    hasher: RandomState,
    /// The saturating number of records for each hash value. The length is a power of two.
    record_counts: Vec<u8>,
}

impl KeyPruner {
    /// Removes entries whose key has no other record and whose value fails `predicate`. `data` is the bucket.
    #[inline]
    pub fn prune<F: Fold>(&mut self, data: &[u8], entries: &mut Vec<SortEntry>, predicate: impl Fn(&F) -> bool) {
        self.count_keys(data, entries);
        let mut value = F::default();
        let mut retained_count = 0;
        // `Vec::retain` would branch on a condition that is unpredictable.
        for index in 0..entries.len() {
            let entry = entries[index];
            let may_repeat = self.record_counts[entry.prefix as usize] > 1;
            // The reducer reports an invalid value, with its key.
            let is_accepted = value.decode(entry.to_value_entry(data).get_text(data)).is_err() || predicate(&value);
            entries[retained_count] = entry;
            retained_count += usize::from(may_repeat | is_accepted);
        }
        entries.truncate(retained_count);
    }

    /// Fills `record_counts`, and stores the index of each entry's counter in its `prefix`, which sorting overwrites.
    fn count_keys(&mut self, data: &[u8], entries: &mut [SortEntry]) {
        let counter_count = (entries.len() * MIN_COUNTERS_PER_RECORD).next_power_of_two();
        self.record_counts.clear();
        self.record_counts.resize(counter_count, 0);
        for entry in entries {
            let counter_index = hash_key(&self.hasher, entry.get_text(data)) as usize & (counter_count - 1);
            entry.prefix = counter_index as u64;
            self.record_counts[counter_index] = self.record_counts[counter_index].saturating_add(1);
        }
    }
}

#[inline(always)]
fn hash_key(hasher: &RandomState, key: Text) -> u64 {
    if key.len() > SHORT_KEY_BYTES {
        return hasher.hash_one(key.bytes());
    }
    let mut state = hasher.build_hasher();
    for &half in load_zero_padded::<SHORT_KEY_BYTES>(key).as_chunks().0 {
        state.write_u128(u128::from_ne_bytes(half));
    }
    state.finish()
}
