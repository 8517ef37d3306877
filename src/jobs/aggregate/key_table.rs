//! [`KeyTable`]: assigns consecutive indices to the distinct keys of one thread.

use std::hash::BuildHasher;
use std::mem;

use foldhash::fast::RandomState;
use prefetch_index::prefetch_index;

use crate::engine::shuffle::huge_pages::HugePageArray;
use crate::text::scan::load_padded;
use crate::{Buffer, Text};

/// A key of up to this many bytes is stored in its slot.
const MAX_INLINE_LEN: usize = 15;

/// The hit rate is first checked at this many keys. The threshold doubles after each bypass.
const INITIAL_CHECK_KEY_COUNT: usize = 1 << 16;

/// A table with a low hit rate is bypassed for this many lookups per key that it held.
const BYPASS_FACTOR: usize = 16;

/// Beyond this size, cache misses cost more than the shuffle would.
const MAX_TABLE_BYTES: usize = 256 << 20;

/// A table up to this size is kept sparser, because that saves probes and it still fits in the CPU cache.
const SMALL_TABLE_BYTES: usize = 192 << 10;

/// An inline key is its bytes, padded with zeros, with its length in the last byte. A longer key is its hash, then
/// [`LONG_KEY_MARKER`].
type KeyWords = [u64; 2];

const LONG_KEY_MARKER: u64 = u64::MAX;

/// The high word of an empty slot. No key has it.
const EMPTY_MARKER: u64 = u64::MAX - 1;

#[derive(Clone, Copy)]
struct Slot {
    words: KeyWords,
    index: u32,
    /// The offset of the key in the [`KeyStore`], for prefetching.
    key_start: u32,
}

impl Default for Slot {
    fn default() -> Self {
        Self { words: [0, EMPTY_MARKER], index: 0, key_start: 0 }
    }
}

/// A key whose slot has been prefetched.
#[derive(Clone, Copy, Default)]
struct Lookup {
    words: KeyWords,
    slot_index: usize,
}

/// An open-addressing table that looks up a batch of keys in passes, so that their cache misses overlap.
///
/// While few keys repeat, the table is bypassed: each key gets a new index, and the shuffle merges equal ones.
pub struct KeyTable {
    hasher: RandomState,
    /// The length is a power of two.
    slots: HugePageArray<Slot>,
    lookups: Vec<Lookup>,
    keys: KeyStore,
    memory_limit: usize,
    lookup_count: usize,
    check_key_count: usize,
    remaining_bypass_count: usize,
}

/// The keys, concatenated in the order of their indices.
struct KeyStore {
    bytes: Buffer,
    /// The start of each key, and the end of the last.
    offsets: Vec<usize>,
}

impl KeyStore {
    #[inline(always)]
    fn get(&self, index: usize) -> Text<'_> {
        self.bytes.text().slice(self.offsets[index]..self.offsets[index + 1])
    }

    #[inline(always)]
    fn push(&mut self, key: Text) -> u32 {
        self.offsets.push(self.bytes.push(key).len());
        (self.offsets.len() - 2) as u32
    }
}

impl KeyTable {
    /// With a `memory_limit` of 0, the table is always bypassed.
    pub fn new(memory_limit: usize) -> Self {
        Self {
            hasher: RandomState::default(),
            slots: HugePageArray::new(0),
            lookups: Vec::new(),
            keys: KeyStore { bytes: Buffer::default(), offsets: vec![0] },
            memory_limit: memory_limit.min(MAX_TABLE_BYTES),
            lookup_count: 0,
            check_key_count: INITIAL_CHECK_KEY_COUNT,
            remaining_bypass_count: if memory_limit == 0 { usize::MAX } else { 0 },
        }
    }

    /// The number of indices that have been assigned.
    pub fn len(&self) -> usize {
        self.keys.offsets.len() - 1
    }

    #[inline]
    pub fn get_key(&self, index: usize) -> Text<'_> {
        self.keys.get(index)
    }

    pub fn is_bypassed(&self) -> bool {
        self.remaining_bypass_count > 0
    }

    /// Counts keys that the caller did not look up because the table is bypassed.
    pub fn count_bypassed_keys(&mut self, key_count: usize) {
        self.lookup_count += key_count;
    }

    /// Replaces the content of `indices` with the index of each of `keys`.
    pub fn assign_indices(&mut self, keys: &[Text], indices: &mut Vec<u32>) {
        self.lookup_count += keys.len();
        indices.clear();
        if self.is_bypassed() {
            indices.extend(keys.iter().map(|&key| self.keys.push(key)));
            return;
        }
        self.reserve(keys.len());
        self.hash_keys(keys);
        indices.resize(keys.len(), 0);
        if self.probe_slots(keys, indices) {
            self.verify_long_keys(keys, indices);
        }
    }

    /// Grows the table so that `key_count` more keys fit.
    fn reserve(&mut self, key_count: usize) {
        let max_len = self.len() + key_count;
        let sparse_slot_count = (16 * self.len()).min(SMALL_TABLE_BYTES / size_of::<Slot>());
        let slot_count = (2 * max_len).max(sparse_slot_count).next_power_of_two();
        if slot_count <= self.slots.len() {
            return;
        }
        for &slot in mem::replace(&mut self.slots, HugePageArray::new(slot_count)).iter() {
            if slot.words[1] != EMPTY_MARKER {
                let first_index = hash_words(&self.hasher, slot.words) & (slot_count - 1);
                let slot_index = find_slot(&self.slots, Lookup { words: slot.words, slot_index: first_index });
                self.slots[slot_index] = slot;
            }
        }
    }

    fn hash_keys(&mut self, keys: &[Text]) {
        self.lookups.resize(keys.len(), Lookup::default());
        let (hasher, slots) = (self.hasher.clone(), &self.slots[..]);
        for (lookup, &key) in self.lookups.iter_mut().zip(keys) {
            let words = match key.len() {
                ..=MAX_INLINE_LEN => pack_inline_key(key),
                _ => [hasher.hash_one(key.bytes()), LONG_KEY_MARKER],
            };
            *lookup = Lookup { words, slot_index: hash_words(&hasher, words) & (slots.len() - 1) };
            if size_of_val(slots) > SMALL_TABLE_BYTES {
                prefetch_index(slots, lookup.slot_index);
                prefetch_index(slots, lookup.slot_index + 1);
            }
        }
    }

    /// Finds or inserts each key. A long key is matched only by its hash; returns whether there was one.
    fn probe_slots(&mut self, keys: &[Text], indices: &mut [u32]) -> bool {
        let slots = &mut self.slots[..];
        let mut has_long_key = false;
        for ((index, &lookup), &key) in indices.iter_mut().zip(&self.lookups).zip(keys) {
            let slot = &mut slots[find_slot(slots, lookup)];
            if slot.words[1] == EMPTY_MARKER {
                std::hint::cold_path();
                *slot =
                    Slot { words: lookup.words, key_start: self.keys.bytes.len() as u32, index: self.keys.push(key) };
            }
            *index = slot.index;
            if lookup.words[1] == LONG_KEY_MARKER {
                has_long_key = true;
                prefetch_index(&*self.keys.bytes, slot.key_start as usize);
                prefetch_index(&*self.keys.bytes, slot.key_start as usize + key.len() - 1);
                prefetch_index(&self.keys.offsets, slot.index as usize);
            }
        }
        has_long_key
    }

    /// Gives a key whose hash equals that of another key an index of its own.
    fn verify_long_keys(&mut self, keys: &[Text], indices: &mut [u32]) {
        for (index, &key) in indices.iter_mut().zip(keys) {
            if key.len() > MAX_INLINE_LEN && *self.keys.get(*index as usize) != *key {
                *index = self.keys.push(key);
            }
        }
    }

    /// Whether the caller should emit its state for all indices, and then call [`KeyTable::clear`]. That state takes
    /// `state_bytes`.
    pub fn needs_flush(&self, state_bytes: usize) -> bool {
        let key_bytes = self.keys.bytes.len() + self.len() * (size_of::<usize>() + 3 * size_of::<Slot>());
        // Each array may have twice the capacity that it uses.
        let is_full = 2 * (key_bytes + state_bytes) > self.memory_limit;
        self.is_bypassed() || is_full || (self.len() >= self.check_key_count && self.has_low_hit_rate())
    }

    fn has_low_hit_rate(&self) -> bool {
        4 * self.lookup_count < 5 * self.len()
    }

    /// Removes all keys, and starts or ends a bypass.
    pub fn clear(&mut self) {
        if self.is_bypassed() {
            self.remaining_bypass_count = self.remaining_bypass_count.saturating_sub(self.lookup_count);
        } else if self.len() > 0 {
            self.slots.fill(Slot::default());
            if self.has_low_hit_rate() {
                self.remaining_bypass_count = BYPASS_FACTOR * self.len();
                self.check_key_count = self.check_key_count.saturating_mul(2);
            }
        }
        self.lookup_count = 0;
        self.keys.bytes.clear();
        self.keys.offsets.truncate(1);
    }
}

#[inline(always)]
fn pack_inline_key(key: Text) -> KeyWords {
    const MASKS: [u128; MAX_INLINE_LEN + 1] = {
        let mut masks = [0; MAX_INLINE_LEN + 1];
        let mut len = 0;
        while len <= MAX_INLINE_LEN {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    let bytes = u128::from_le_bytes(load_padded(key.padded())) & MASKS[key.len()];
    [bytes as u64, (bytes >> 64) as u64 | (key.len() as u64) << 56]
}

#[inline(always)]
fn hash_words(hasher: &RandomState, [low, high]: KeyWords) -> usize {
    hasher.hash_one(u128::from(high) << 64 | u128::from(low)) as usize
}

/// The index of the slot that has the key of `lookup`, or else of the empty slot where it belongs.
#[inline(always)]
fn find_slot(slots: &[Slot], Lookup { words, mut slot_index }: Lookup) -> usize {
    loop {
        let [low, high] = slots[slot_index].words;
        if (low ^ words[0]) | (high ^ words[1]) == 0 || high == EMPTY_MARKER {
            return slot_index;
        }
        slot_index = (slot_index + 1) & (slots.len() - 1);
    }
}
