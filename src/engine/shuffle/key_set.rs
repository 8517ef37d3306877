//! A lock-free hash set, shared by all mapper threads, that drops repeated keys of records without a value.
//!
//! With a combiner per thread, every thread stores and emits each distinct key once. Here the first thread that sees a
//! key emits it at once, so all threads share one copy in the last-level cache, and nothing is left to evict.
//!
//! The set may forget a key, which only lets a duplicate reach the shuffle. It never drops a key that was not emitted.
//! That makes resizing simple: one thread copies the table while the others keep using the old one. At its memory
//! limit the set takes no more keys. Starting again with an empty table would leave freed tables in every malloc arena.

use std::hash::{BuildHasher, Hasher};
use std::hint::select_unpredictable;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};

use foldhash::fast::RandomState;
use prefetch_index::prefetch_index;

use super::bypass::LookupStats;
use super::combiner::{InsertResult, MAX_TABLE_BYTES, QUEUE_CAPACITY, get_max_key_bytes};
use super::huge_pages::HugePageArray;
use super::padded_key::load_zero_padded;
use crate::text::Text;

/// Keys are hashed and compared in blocks of this size, so that no branch depends on the length of a short key.
const BLOCK_BYTES: usize = 64;
const WORDS_PER_BLOCK: usize = BLOCK_BYTES / size_of::<u64>();
/// The number of keys that are queued between the prefetch of a slot and its first read.
const PREFETCH_DISTANCE: usize = 16;
const INITIAL_SLOT_COUNT: usize = 8 * QUEUE_CAPACITY;
const INITIAL_WORD_COUNT: usize = 2 * INITIAL_SLOT_COUNT;

/// A slot is 0 if it is empty. Otherwise it has, from its most significant bit: the top of the key's hash, the key's
/// length, and the offset of its first word. The first two fields are the key's signature.
const OFFSET_BITS: u32 = 26;
const LENGTH_BITS: u32 = 12;
const OFFSET_MASK: u64 = (1 << OFFSET_BITS) - 1;
const HASH_MASK: u64 = u64::MAX << (OFFSET_BITS + LENGTH_BITS);
const _: () = assert!(MAX_TABLE_BYTES / size_of::<u64>() <= 1 << OFFSET_BITS);

type Block = [u8; BLOCK_BYTES];

/// Appends the first block of `bytes`, padded with zeros, to `blocks` and to the hash.
#[inline(always)]
fn push_block(bytes: Text, blocks: &mut Vec<Block>, hasher: &mut impl Hasher) {
    blocks.push(load_zero_padded(bytes));
    for &quarter in blocks[blocks.len() - 1].as_chunks().0 {
        hasher.write_u128(u128::from_ne_bytes(quarter));
    }
}

/// The state that the threads share. Its table is freed when the last [`KeyFilter`] is dropped.
#[derive(Default)]
pub struct SharedKeySet {
    hasher: RandomState,
    current_table: Mutex<Weak<Table>>,
}

impl SharedKeySet {
    fn get_or_create_table(&self) -> Arc<Table> {
        let mut current_table = self.current_table.lock().unwrap();
        current_table.upgrade().unwrap_or_else(|| {
            let table = Arc::new(Table::new(INITIAL_SLOT_COUNT, INITIAL_WORD_COUNT));
            *current_table = Arc::downgrade(&table);
            table
        })
    }
}

/// A hash table of fixed capacity, with open addressing and linear probing.
struct Table {
    /// The length is a power of two. A key's home slot is given by the top bits of its hash.
    slots: HugePageArray<AtomicU64>,
    /// The keys, each padded with zeros to whole words. One spare block at the end allows reading whole blocks.
    words: HugePageArray<AtomicU64>,
    reservations: Reservations,
    /// Set once `current_table` refers to a newer table.
    is_replaced: AtomicBool,
}

/// The frequently written fields of a table, in a cache line of their own.
#[derive(Default)]
#[repr(align(64))]
struct Reservations {
    /// The two counts may exceed the capacity; reservations past it have failed.
    key_count: AtomicUsize,
    word_count: AtomicUsize,
    /// Set by the first thread whose reservation fails, which then tries to replace the table.
    is_full: AtomicBool,
}

impl Table {
    fn new(slot_count: usize, word_capacity: usize) -> Self {
        Self {
            slots: HugePageArray::new(slot_count),
            words: HugePageArray::new(word_capacity + WORDS_PER_BLOCK),
            reservations: Reservations::default(),
            is_replaced: AtomicBool::new(false),
        }
    }

    fn get_word_capacity(&self) -> usize {
        self.words.len() - WORDS_PER_BLOCK
    }

    #[inline(always)]
    fn get_view(&self) -> TableView<'_> {
        TableView { slots: &self.slots, words: &self.words }
    }

    /// Reserves capacity, and returns the offset of the reserved words. Returns `None` if the table is full.
    fn reserve(&self, key_count: usize, word_count: usize) -> Option<usize> {
        if self.reservations.is_full.load(Relaxed) {
            return None;
        }
        let total_key_count = self.reservations.key_count.fetch_add(key_count, Relaxed) + key_count;
        let offset = self.reservations.word_count.fetch_add(word_count, Relaxed);
        (total_key_count <= self.slots.len() / 2 && offset + word_count <= self.get_word_capacity()).then_some(offset)
    }

    /// Returns a larger copy of this table, unless the two together would exceed `max_bytes`.
    fn create_successor(&self, max_bytes: usize) -> Option<Self> {
        let key_count = self.reservations.key_count.load(Relaxed).min(self.slots.len() / 2);
        let word_count = self.reservations.word_count.load(Relaxed).min(self.get_word_capacity());
        // Both arrays grow, in the proportion of the keys so far, so that they next fill up at about the same time.
        let slot_count = (4 * key_count).next_power_of_two().max(self.slots.len());
        let preferred_word_capacity = (word_count * (slot_count / 2) / key_count).min(4 * word_count);
        let available_words = (max_bytes / size_of::<u64>()).saturating_sub(self.slots.len() + self.words.len());
        let word_capacity = preferred_word_capacity.min(available_words.saturating_sub(slot_count));
        if word_capacity < word_count + word_count / 4 {
            return None;
        }
        let successor = Self::new(slot_count, word_capacity);
        let view = successor.get_view();
        // The slots are copied first: the words of every key that is visible here are then visible too.
        let mut copied_count = 0;
        for slot in self.slots.iter().map(|slot| slot.load(Acquire)).filter(|&slot| slot != 0) {
            // A key that another thread has reserved since the counts were read is left out.
            if ((slot & OFFSET_MASK) as usize) < word_count {
                let mut index = view.get_home_index(slot);
                while view.get_slot(index).load(Relaxed) != 0 {
                    index += 1;
                }
                view.get_slot(index).store(slot, Relaxed);
                copied_count += 1;
            }
        }
        for (copy, word) in successor.words.iter().zip(&self.words[..word_count]) {
            copy.store(word.load(Relaxed), Relaxed);
        }
        successor.reservations.key_count.store(copied_count, Relaxed);
        successor.reservations.word_count.store(word_count, Relaxed);
        Some(successor)
    }
}

/// The arrays of a [`Table`] as slices. The compiler keeps these in registers across atomic loads.
#[derive(Clone, Copy)]
struct TableView<'t> {
    slots: &'t [AtomicU64],
    words: &'t [AtomicU64],
}

impl TableView<'_> {
    #[inline(always)]
    fn get_home_index(&self, signature: u64) -> usize {
        (signature >> (self.slots.len().leading_zeros() + 1)) as usize
    }

    #[inline(always)]
    fn get_slot(&self, index: usize) -> &AtomicU64 {
        &self.slots[index & (self.slots.len() - 1)]
    }

    /// Picks the slot among the first three candidates that probably has `key`, without branching, and prefetches its
    /// words.
    #[inline(always)]
    fn guess_and_prefetch(&self, key: &mut QueuedKey) {
        let home_index = self.get_home_index(key.signature);
        let mut guess = self.get_slot(home_index + 2).load(Acquire);
        for distance in [1, 0] {
            let slot = self.get_slot(home_index + distance).load(Acquire);
            guess = select_unpredictable(slot & !OFFSET_MASK == key.signature, slot, guess);
        }
        let offset = (guess & OFFSET_MASK) as usize;
        prefetch_index(self.words, offset);
        prefetch_index(self.words, offset + key.count_words() - 1);
        key.guessed_slot = guess;
    }

    /// Whether `slot` refers to `key`, whose bytes are in the queue's `blocks`.
    #[inline(always)]
    fn is_match(&self, slot: u64, key: &QueuedKey, blocks: &[Block]) -> bool {
        let offset = (slot & OFFSET_MASK) as usize;
        slot & !OFFSET_MASK == key.signature
            && self.is_block_equal(offset, &blocks[key.first_block], key.len)
            && (key.len <= BLOCK_BYTES || self.are_later_blocks_equal(offset, key.get_blocks(blocks), key.len))
    }

    /// Whether the words at `offset` equal the words of `block` that contain its first `len` bytes.
    #[inline(always)]
    fn is_block_equal(&self, offset: usize, block: &Block, len: usize) -> bool {
        let stored_words = &self.words[offset..offset + WORDS_PER_BLOCK];
        let last_index = (len - 1) / size_of::<u64>();
        let mut differing_bits = 0;
        // Comparing the last word repeatedly avoids both a branch on `len` and a read of the next cache line.
        for index in (0..WORDS_PER_BLOCK).map(|index| index.min(last_index)) {
            differing_bits |= stored_words[index].load(Relaxed) ^ u64::from_ne_bytes(block.as_chunks().0[index]);
        }
        differing_bits == 0
    }

    #[inline(never)]
    fn are_later_blocks_equal(&self, offset: usize, key_blocks: &[Block], key_len: usize) -> bool {
        (1..key_blocks.len()).all(|index| {
            self.is_block_equal(offset + index * WORDS_PER_BLOCK, &key_blocks[index], key_len - index * BLOCK_BYTES)
        })
    }

    /// Probes for `key`, and returns the index of the empty slot that ends the search if the key is absent.
    #[inline(always)]
    fn find_empty_slot(&self, key: &QueuedKey, blocks: &[Block]) -> Option<usize> {
        let mut index = self.get_home_index(key.signature);
        loop {
            match self.get_slot(index).load(Acquire) {
                0 => return Some(index),
                slot if self.is_match(slot, key, blocks) => return None,
                _ => index += 1,
            }
        }
    }

    /// Stores `key` in the words reserved at `offset`. It is forgotten if another thread takes the slot first.
    #[inline(always)]
    fn insert(&self, slot_index: usize, offset: usize, key: &QueuedKey, blocks: &[Block]) {
        let key_words = key.get_blocks(blocks).as_flattened().as_chunks().0;
        for (stored_word, &bytes) in self.words[offset..offset + key.count_words()].iter().zip(key_words) {
            stored_word.store(u64::from_ne_bytes(bytes), Relaxed);
        }
        // `Release` publishes the words. Overwriting another thread's slot only makes the set forget that key.
        self.get_slot(slot_index).store(key.signature | offset as u64, Release);
    }
}

#[derive(Clone, Copy, Default)]
struct QueuedKey {
    signature: u64,
    len: usize,
    /// The index of the key's first block in [`KeyFilter::blocks`].
    first_block: usize,
    /// The slot that probably refers to this key.
    guessed_slot: u64,
}

impl QueuedKey {
    #[inline(always)]
    fn get_blocks<'b>(&self, queued_blocks: &'b [Block]) -> &'b [Block] {
        &queued_blocks[self.first_block..][..self.len.div_ceil(BLOCK_BYTES)]
    }

    #[inline(always)]
    fn count_words(&self) -> usize {
        self.len.div_ceil(size_of::<u64>())
    }
}

/// One thread's access to a [`SharedKeySet`]. Keys are queued while their memory is prefetched.
pub struct KeyFilter {
    set: Arc<SharedKeySet>,
    table: Arc<Table>,
    max_table_bytes: usize,
    max_key_bytes: usize,
    keys: Vec<QueuedKey>,
    /// The queued keys, each padded with zeros to whole blocks.
    blocks: Vec<Block>,
}

impl KeyFilter {
    /// Each of `thread_count` threads contributes `bytes_per_thread` to the memory limit of the set.
    pub fn new(set: Arc<SharedKeySet>, bytes_per_thread: usize, thread_count: usize) -> Self {
        Self {
            table: set.get_or_create_table(),
            set,
            max_table_bytes: (bytes_per_thread * thread_count).min(MAX_TABLE_BYTES),
            max_key_bytes: get_max_key_bytes(bytes_per_thread),
            keys: Vec::new(),
            blocks: Vec::new(),
        }
    }

    /// Queues `key`, which must not be empty.
    ///
    /// A lookup has two dependent cache misses. This prefetches the slot of `key`, and the stored bytes of an earlier
    /// key, whose slot has arrived. Prefetching in bursts instead is slower, because the processor drops some of the
    /// requests.
    #[inline(never)]
    pub fn insert(&mut self, key: Text) -> InsertResult {
        if key.len() > self.max_key_bytes {
            return InsertResult::Rejected;
        }
        let first_block = self.blocks.len();
        let mut hasher = self.set.hasher.build_hasher();
        push_block(key, &mut self.blocks, &mut hasher);
        if key.len() > BLOCK_BYTES {
            for offset in (BLOCK_BYTES..key.len()).step_by(BLOCK_BYTES) {
                push_block(key.skip(offset), &mut self.blocks, &mut hasher);
            }
        }
        let signature = hasher.finish() & HASH_MASK | (key.len() as u64) << OFFSET_BITS;
        let table = self.table.get_view();
        prefetch_index(table.slots, table.get_home_index(signature));
        prefetch_index(table.slots, table.get_home_index(signature) + 2);
        if let Some(earlier_index) = self.keys.len().checked_sub(PREFETCH_DISTANCE) {
            table.guess_and_prefetch(&mut self.keys[earlier_index]);
        }
        self.keys.push(QueuedKey { signature, len: key.len(), first_block, guessed_slot: 0 });
        if self.keys.len() == QUEUE_CAPACITY { InsertResult::QueueFull } else { InsertResult::Queued }
    }

    /// Looks up the queued keys, and calls `emit` with those that are not in the set.
    pub fn flush_queue(&mut self, emit: impl FnMut(Text)) -> LookupStats {
        let lookup_count = self.keys.len();
        self.remove_known_keys();
        let miss_count = if self.keys.is_empty() { 0 } else { self.insert_new_keys(emit) };
        self.keys.clear();
        self.blocks.clear();
        // The guessed slots of queued keys are valid only for one table, so it changes only while the queue is empty.
        if self.table.is_replaced.load(Relaxed) {
            self.table = self.set.get_or_create_table();
        }
        LookupStats { lookup_count, miss_count }
    }

    /// Removes the keys that are in the set from the queue.
    fn remove_known_keys(&mut self) {
        let (table, keys, blocks) = (self.table.get_view(), &mut self.keys[..], &self.blocks[..]);
        keys.iter_mut().rev().take(PREFETCH_DISTANCE).for_each(|key| table.guess_and_prefetch(key));
        let mut unknown_count = 0;
        for index in 0..keys.len() {
            let key = keys[index];
            if !table.is_match(key.guessed_slot, &key, blocks) && table.find_empty_slot(&key, blocks).is_some() {
                keys[unknown_count] = key;
                unknown_count += 1;
            }
        }
        self.keys.truncate(unknown_count);
    }

    /// Emits the queued keys, and inserts them if the table has capacity. Returns the number of emitted keys.
    fn insert_new_keys(&mut self, mut emit: impl FnMut(Text)) -> usize {
        let table = self.table.get_view();
        let mut free_offset = self.table.reserve(self.keys.len(), self.keys.iter().map(QueuedKey::count_words).sum());
        let mut emitted_count = 0;
        for key in &self.keys {
            // The queue may have the same new key twice.
            let Some(slot_index) = table.find_empty_slot(key, &self.blocks) else { continue };
            if let Some(offset) = &mut free_offset {
                table.insert(slot_index, *offset, key, &self.blocks);
                *offset += key.count_words();
            }
            emit(Text::from_range(key.get_blocks(&self.blocks).as_flattened(), 0..key.len));
            emitted_count += 1;
        }
        if free_offset.is_none() && !self.table.reservations.is_full.swap(true, Relaxed) {
            self.replace_table();
        }
        emitted_count
    }

    #[cold]
    fn replace_table(&mut self) {
        let Some(successor) = self.table.create_successor(self.max_table_bytes).map(Arc::new) else { return };
        *self.set.current_table.lock().unwrap() = Arc::downgrade(&successor);
        self.table.is_replaced.store(true, Relaxed);
        self.table = successor;
    }

    /// Estimates the memory that the keys in the set need, at a load factor of one half.
    pub fn estimate_used_bytes(&self) -> usize {
        let Reservations { key_count, word_count, .. } = &self.table.reservations;
        (2 * key_count.load(Relaxed) + word_count.load(Relaxed)) * size_of::<u64>()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;

    use super::*;
    use crate::util::workers::map_tasks;

    /// Key number `id` is a run of zeros, around the block size, with the number at its start or end.
    fn create_key(id: usize) -> Vec<u8> {
        let mut key = vec![0; [16, 17, 24, 63, 64, 65, 128, 200][id % 8]];
        let offset = if id % 16 < 8 { 0 } else { key.len() - 2 };
        key[offset..offset + 2].copy_from_slice(&(id as u16 / 16).to_le_bytes());
        key
    }

    /// Returns the keys that `thread_count` threads insert, and those that they emit.
    fn filter_keys(thread_count: usize, bytes_per_thread: usize) -> (BTreeSet<Vec<u8>>, Vec<Vec<u8>>) {
        let set = Arc::new(SharedKeySet::default());
        let results = map_tasks(0..thread_count, thread_count, |thread_index| {
            let mut rng = Rng::with_seed(thread_index as u64);
            let keys: Vec<_> = (0..20_000).map(|_| create_key(rng.usize(..3000))).collect();
            let mut filter = KeyFilter::new(set.clone(), bytes_per_thread, thread_count);
            let mut emitted_keys = Vec::new();
            for key in &keys {
                if matches!(filter.insert(key.into()), InsertResult::QueueFull) {
                    filter.flush_queue(|key| emitted_keys.push(key.to_vec()));
                }
            }
            filter.flush_queue(|key| emitted_keys.push(key.to_vec()));
            Ok((keys, emitted_keys))
        });
        let (keys, emitted_keys): (Vec<_>, Vec<_>) = results.unwrap().into_iter().unzip();
        (keys.into_iter().flatten().collect(), emitted_keys.concat())
    }

    #[test]
    fn every_key_is_emitted_during_growth_and_at_the_memory_limit() {
        for (thread_count, bytes_per_thread) in [(1, 16 << 10), (1, 4 << 20), (8, 16 << 10), (8, 4 << 20)] {
            let (keys, emitted_keys) = filter_keys(thread_count, bytes_per_thread);
            assert_eq!(BTreeSet::from_iter(emitted_keys), keys, "{thread_count} threads, {bytes_per_thread} bytes");
        }
    }

    #[test]
    fn few_duplicates_are_emitted_if_the_keys_fit() {
        let (keys, emitted_keys) = filter_keys(1, 4 << 20);
        assert!(emitted_keys.len() < keys.len() * 5 / 4, "{} for {} keys", emitted_keys.len(), keys.len());
    }
}
