//! One thread's combiner: a bounded hash table that merges the values of repeated keys before the shuffle.
//!
//! Insertions are queued, and applied [`QUEUE_CAPACITY`] at a time, so that their slots can be prefetched.

use std::hash::{BuildHasher, Hasher};
use std::hint::select_unpredictable;
use std::ops::Range;
use std::{array, mem};

use anyhow::Result;
use foldhash::fast::RandomState;
use prefetch_index::prefetch_index;

use super::bypass::LookupStats;
use super::huge_pages::HugePageArray;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::scan::load_padded;

pub const QUEUE_CAPACITY: usize = 64;
/// A larger table saves less time than it costs.
pub const MAX_TABLE_BYTES: usize = 384 << 20;
/// A key of up to this length is stored in its slot.
pub const MAX_INLINE_KEY_BYTES: usize = 15;
const MAX_KEY_BYTES: usize = 4095;
/// A table of up to this size fits in the L2 cache even at a low load factor, which saves probes.
const MAX_SPARSE_TABLE_BYTES: usize = 512 << 10;

/// The length of the longest key that a table with the memory limit `max_bytes` accepts.
pub fn get_max_key_bytes(max_bytes: usize) -> usize {
    MAX_KEY_BYTES.min(max_bytes / QUEUE_CAPACITY)
}

/// What the table stores for a key.
pub trait CombinerState: Clone + Default + Send + 'static {
    /// A zero-sized type whose alignment the table's slots get.
    type Alignment: Default + Send;

    fn merge_state(&mut self, other: &Self) -> Result<()>;

    /// Prefetches the heap memory that merging `other` will access.
    #[inline(always)]
    fn prefetch_for_merge(&self, _other: &Self) {}

    /// The heap memory that the state owns.
    fn get_heap_bytes(&self) -> usize;
}

/// A key in 16 bytes. All zeros marks an empty slot.
///
/// | key | `low` | `high`, from its least significant bit |
/// |---|---|---|
/// | inline | bytes 0 to 7 | bytes 8 to 14, and the length plus 1 (8 bits) |
/// | long | the hash | the offset in a buffer (32 bits), the length (24 bits), and 255 |
#[derive(Clone, Copy, Default)]
struct PackedKey {
    low: u64,
    high: u64,
}

impl PackedKey {
    const LONG_TAG: u64 = 255;

    #[inline(always)]
    fn from_inline(key: Text) -> Self {
        const MASKS_BY_LENGTH: [u128; MAX_INLINE_KEY_BYTES + 1] = {
            let mut masks = [0; MAX_INLINE_KEY_BYTES + 1];
            let mut len = 0;
            while len < masks.len() {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        let bytes = u128::from_le_bytes(load_padded(key.padded())) & MASKS_BY_LENGTH[key.len()];
        Self { low: bytes as u64, high: (bytes >> 64) as u64 | (key.len() as u64 + 1) << 56 }
    }

    /// Appends `key` to `storage`, and refers to it there.
    #[inline(always)]
    fn from_long(hash: u64, key: Text, storage: &mut Buffer) -> Self {
        let offset = storage.len();
        storage.push(key);
        Self { low: hash, high: offset as u64 | (key.len() as u64) << 32 | Self::LONG_TAG << 56 }
    }

    #[inline(always)]
    fn is_empty(self) -> bool {
        self.high == 0
    }

    #[inline(always)]
    fn is_long(self) -> bool {
        self.high >> 56 == Self::LONG_TAG
    }

    /// The range of a long key in its buffer.
    #[inline(always)]
    fn get_range(self) -> Range<usize> {
        let offset = self.high as u32 as usize;
        offset..offset + (self.high >> 32 & 0xff_ffff) as usize
    }

    #[inline(always)]
    fn get_long_text(self, storage: &Buffer) -> Text<'_> {
        Text::from_range(storage.text().padded(), self.get_range())
    }

    #[inline(always)]
    fn hash_inline(self, hasher: &RandomState) -> u64 {
        hasher.hash_one((self.high as u128) << 64 | self.low as u128)
    }
}

#[derive(Default)]
struct Slot<S: CombinerState> {
    key: PackedKey,
    state: S,
    _alignment: [S::Alignment; 0],
}

impl<S: CombinerState> Slot<S> {
    /// The number of slots after a key's home slot that are prefetched with it.
    const PREFETCH_DISTANCE: usize = if size_of::<Self>() > 32 { 1 } else { 2 };
}

#[derive(Default)]
struct QueuedRecord<S: CombinerState> {
    hash: u64,
    key: PackedKey,
    state: S,
}

/// Records whose slots are being prefetched.
struct Queue<S: CombinerState> {
    records: [QueuedRecord<S>; QUEUE_CAPACITY],
    len: usize,
}

impl<S: CombinerState> Queue<S> {
    fn new() -> Self {
        Self { records: array::from_fn(|_| QueuedRecord::default()), len: 0 }
    }

    #[inline(always)]
    fn push(&mut self, hash: u64, key: PackedKey, set_state: impl FnOnce(&mut S), slots: &[Slot<S>]) -> InsertResult {
        let home_index = hash as usize & slots.len().wrapping_sub(1);
        prefetch_index(slots, home_index);
        prefetch_index(slots, home_index + Slot::<S>::PREFETCH_DISTANCE);
        let record = &mut self.records[self.len % QUEUE_CAPACITY];
        record.hash = hash;
        record.key = key;
        set_state(&mut record.state);
        self.len += 1;
        if self.len == QUEUE_CAPACITY { InsertResult::QueueFull } else { InsertResult::Queued }
    }
}

pub enum InsertResult {
    Queued,
    /// The record was queued, and the queue must be flushed before the next insertion.
    QueueFull,
    /// The key is too long. The caller must write the record itself.
    Rejected,
}

pub struct Combiner<S: CombinerState> {
    hasher: RandomState,
    /// Open addressing with linear probing. The length is a power of two.
    slots: HugePageArray<Slot<S>>,
    long_keys: Buffer,
    key_count: usize,
    /// An upper bound of the states' heap memory, which assumes that a merge keeps everything that it is given.
    heap_bytes: usize,
    /// The heap memory of the most recently inserted state.
    typical_heap_bytes: usize,
    max_bytes: usize,
    /// Separate queues keep the branch on the key's length out of the probe loops.
    inline_queue: Queue<S>,
    long_queue: Queue<S>,
    queued_long_keys: Buffer,
}

impl<S: CombinerState> Combiner<S> {
    /// Creates a table that stays within `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        Self {
            hasher: RandomState::default(),
            slots: HugePageArray::new(8 * QUEUE_CAPACITY),
            long_keys: Buffer::default(),
            key_count: 0,
            heap_bytes: 0,
            typical_heap_bytes: 0,
            max_bytes: max_bytes.min(MAX_TABLE_BYTES),
            inline_queue: Queue::new(),
            long_queue: Queue::new(),
            queued_long_keys: Buffer::default(),
        }
    }

    /// Queues a record. `set_state` overwrites a used state with the record's, so that its allocations are reused.
    #[inline(always)]
    pub fn insert(&mut self, key: Text, set_state: impl FnOnce(&mut S)) -> InsertResult {
        if key.len() > MAX_INLINE_KEY_BYTES {
            return self.insert_long(key, set_state);
        }
        let key = PackedKey::from_inline(key);
        self.inline_queue.push(key.hash_inline(&self.hasher), key, set_state, &self.slots)
    }

    #[inline(never)]
    fn insert_long(&mut self, key: Text, set_state: impl FnOnce(&mut S)) -> InsertResult {
        if key.len() > get_max_key_bytes(self.max_bytes) {
            return InsertResult::Rejected;
        }
        let mut hasher = self.hasher.build_hasher();
        hasher.write(&key);
        let hash = hasher.finish();
        let key = PackedKey::from_long(hash, key, &mut self.queued_long_keys);
        self.long_queue.push(hash, key, set_state, &self.slots)
    }

    /// Merges the queued records into the table. Call [`Combiner::grow_or_evict`] afterwards, also after an error.
    pub fn flush_queues(&mut self) -> Result<LookupStats> {
        let lookup_count = self.inline_queue.len + self.long_queue.len;
        let old_key_count = self.key_count;
        let inline_result = self.flush_queue::<false>();
        let long_result = self.flush_queue::<true>();
        self.queued_long_keys.clear();
        inline_result.and(long_result)?;
        Ok(LookupStats { lookup_count, miss_count: self.key_count - old_key_count })
    }

    #[inline(always)]
    fn flush_queue<const IS_LONG: bool>(&mut self) -> Result<()> {
        let queue = if IS_LONG { &mut self.long_queue } else { &mut self.inline_queue };
        let records = &queue.records[..mem::take(&mut queue.len)];
        let slots = &mut self.slots[..];
        let index_mask = slots.len() - 1;
        // The slots are in cache by now, so the memory that they point to can be prefetched.
        for record in records {
            let slot = guess_slot(slots, record);
            slot.state.prefetch_for_merge(&record.state);
            if IS_LONG {
                let key_start = slot.key.get_range().start;
                prefetch_index(&*self.long_keys, key_start);
                prefetch_index(&*self.long_keys, key_start + record.key.get_range().len() - 1);
            }
        }
        for QueuedRecord { hash, key, state } in records {
            let mut index = *hash as usize;
            loop {
                let slot = &mut slots[index & index_mask];
                let is_match = if IS_LONG {
                    slot.key.low == key.low
                        && slot.key.is_long()
                        && *slot.key.get_long_text(&self.long_keys) == *key.get_long_text(&self.queued_long_keys)
                } else {
                    (slot.key.low ^ key.low) | (slot.key.high ^ key.high) == 0
                };
                if is_match {
                    self.heap_bytes += state.get_heap_bytes();
                    slot.state.merge_state(state)?;
                    break;
                }
                if slot.key.is_empty() {
                    slot.key = if IS_LONG {
                        PackedKey::from_long(*hash, key.get_long_text(&self.queued_long_keys), &mut self.long_keys)
                    } else {
                        *key
                    };
                    slot.state = state.clone();
                    self.key_count += 1;
                    self.typical_heap_bytes = slot.state.get_heap_bytes();
                    self.heap_bytes += self.typical_heap_bytes;
                    break;
                }
                index = index.wrapping_add(1);
            }
        }
        Ok(())
    }

    /// Estimates the memory that the current keys need, at a load factor of one half.
    pub fn estimate_used_bytes(&self) -> usize {
        self.key_count * (2 * size_of::<Slot<S>>() + self.typical_heap_bytes) + self.long_keys.len()
    }

    /// Makes sure that full queues fit in the table. If that would exceed the memory limit, all keys are evicted.
    pub fn grow_or_evict(&mut self, evict: impl FnMut(Text, S)) {
        let slot_bytes = size_of_val(&self.slots[..]);
        let is_sparse = slot_bytes <= MAX_SPARSE_TABLE_BYTES.min(self.max_bytes / 16);
        let min_slots_per_key = if is_sparse { 16 } else { 2 };
        let must_grow = self.key_count * min_slots_per_key > self.slots.len();
        // The old slots still exist while the table doubles, and the key buffer has spare capacity.
        let peak_bytes = if must_grow { 3 * slot_bytes } else { slot_bytes } + 2 * self.long_keys.len();
        let exceeds_limit = match self.max_bytes.checked_sub(peak_bytes) {
            None => true,
            // Requiring half of the limit to be free keeps the measurements, which scan the table, far apart.
            Some(heap_limit) => self.heap_bytes > heap_limit && self.measure_heap_bytes() > heap_limit / 2,
        };
        if exceeds_limit {
            self.evict_all(evict);
        } else if must_grow {
            self.grow();
        }
    }

    fn grow(&mut self) {
        let mut new_slots = HugePageArray::<Slot<S>>::new(2 * self.slots.len());
        let index_mask = new_slots.len() - 1;
        self.compact_slots();
        for slot in self.slots[..self.key_count].iter_mut().map(mem::take) {
            let hash = if slot.key.is_long() { slot.key.low } else { slot.key.hash_inline(&self.hasher) };
            let mut index = hash as usize & index_mask;
            while !new_slots[index].key.is_empty() {
                index = (index + 1) & index_mask;
            }
            new_slots[index] = slot;
        }
        self.slots = new_slots;
    }

    /// Replaces the upper bound in `heap_bytes` with the exact value, and returns it.
    fn measure_heap_bytes(&mut self) -> usize {
        let occupied_slots = self.slots.iter().filter(|slot| !slot.key.is_empty());
        self.heap_bytes = occupied_slots.map(|slot| slot.state.get_heap_bytes()).sum();
        self.heap_bytes
    }

    /// Moves the occupied slots to the front, without the branch per slot that would be mispredicted.
    fn compact_slots(&mut self) {
        let slots = &mut *self.slots;
        let mut occupied_count = 0;
        for index in 0..slots.len() {
            let is_occupied = !slots[index].key.is_empty();
            slots.swap(occupied_count, index);
            occupied_count += usize::from(is_occupied);
        }
    }

    /// Removes every key from the table, but not from the queues, and passes it to `evict`.
    pub fn evict_all(&mut self, mut evict: impl FnMut(Text, S)) {
        const PREFETCH_DISTANCE: usize = 16;
        self.compact_slots();
        for index in 0..self.key_count {
            // For an inline key the range is meaningless, which is harmless in a prefetch.
            let later_key = self.slots[(index + PREFETCH_DISTANCE).min(self.key_count)].key;
            prefetch_index(&*self.long_keys, later_key.get_range().start);
            let Slot { key, state, .. } = mem::take(&mut self.slots[index]);
            // The zeros are padding, so that the key is copied with fixed-size loads.
            let inline_bytes = [key.low, key.high, 0, 0, 0, 0].map(u64::to_le_bytes);
            let key = if key.is_long() {
                key.get_long_text(&self.long_keys)
            } else {
                Text::from_range(inline_bytes.as_flattened(), 0..(key.high >> 56) as usize - 1)
            };
            evict(key, state);
        }
        self.long_keys.clear();
        self.key_count = 0;
        self.heap_bytes = 0;
    }
}

/// Returns the prefetched slot that probably has the key of `record`, without branching.
#[inline(always)]
fn guess_slot<'s, S: CombinerState>(slots: &'s [Slot<S>], record: &QueuedRecord<S>) -> &'s Slot<S> {
    let get_slot = |distance| &slots[(record.hash as usize).wrapping_add(distance) & (slots.len() - 1)];
    let mut guess = get_slot(Slot::<S>::PREFETCH_DISTANCE);
    for distance in 0..Slot::<S>::PREFETCH_DISTANCE {
        let slot = get_slot(distance);
        guess = select_unpredictable(slot.key.low == record.key.low, slot, guess);
    }
    guess
}
