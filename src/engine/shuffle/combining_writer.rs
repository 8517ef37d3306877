//! [`CombiningWriter`]: the implementation of an emitter, which passes records through the combiner into batches.

use std::sync::Arc;

use anyhow::Result;

use super::bypass::BypassPolicy;
use super::combiner::{Combiner, CombinerState, InsertResult, MAX_INLINE_KEY_BYTES};
use super::fold::Fold;
use super::key_set::{KeyFilter, SharedKeySet};
use super::record::{Batch, Sink};
use super::top_k::TopK;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;

/// How a [`Fold`] is serialized in a record.
#[derive(Clone, Copy)]
pub enum ValueFormat {
    /// By [`Fold::encode`].
    InProcess,
    /// By [`Fold::write`].
    Wire,
}

impl ValueFormat {
    #[inline(always)]
    fn serialize(self, value: &impl Fold, out: &mut Buffer) {
        match self {
            Self::InProcess => value.encode(out),
            Self::Wire => value.write(out),
        }
    }
}

/// The destination and the limits of one thread's records, whatever their value type.
pub struct EmitterConfig<'a> {
    sink: &'a mut Sink<'a>,
    value_format: ValueFormat,
    pub combiner_bytes: usize,
    /// How many of each key's smallest values the reducer needs, if not all.
    value_limit: Option<u64>,
    pub budget: Budget<'a>,
}

impl<'a> EmitterConfig<'a> {
    /// For records that go into a shuffle of this process. Values are serialized by [`Fold::encode`].
    pub fn for_shuffle(sink: &'a mut Sink<'a>, value_limit: Option<u64>, budget: Budget<'a>) -> Self {
        Self {
            sink,
            value_format: ValueFormat::InProcess,
            combiner_bytes: budget.combiner_bytes(),
            value_limit,
            budget,
        }
    }

    /// For records that are printed. Values are serialized by [`Fold::write`].
    pub fn for_wire(sink: &'a mut Sink<'a>, value_limit: Option<u64>, budget: Budget<'a>) -> Self {
        Self { value_format: ValueFormat::Wire, ..Self::for_shuffle(sink, value_limit, budget) }
    }

    /// Sets the combiner's memory limit. With 0, records are not combined.
    pub fn with_combiner_bytes(self, combiner_bytes: usize) -> Self {
        Self { combiner_bytes, ..self }
    }
}

/// A combiner state that turns back into records when it is evicted.
pub trait EvictableState: CombinerState {
    fn evict(self, key: Text, format: ValueFormat, batch: &mut Batch);
}

impl<F: Fold> EvictableState for F {
    #[inline(always)]
    fn evict(self, key: Text, format: ValueFormat, batch: &mut Batch) {
        batch.push(key, |out| format.serialize(&self, out));
    }
}

impl EvictableState for TopK {
    fn evict(self, key: Text, _: ValueFormat, batch: &mut Batch) {
        self.write_records(key, batch);
    }
}

pub struct CombiningWriter<'a, S: EvictableState> {
    batch: Batch<'a>,
    value_format: ValueFormat,
    bypass: BypassPolicy,
    combiner: Combiner<S>,
    /// If records have no value, this replaces `combiner` for the keys that are too long to be stored in a slot.
    key_filter: Option<KeyFilter>,
    /// Set under a value limit.
    limited_values: Option<LimitedValues>,
}

struct LimitedValues {
    /// The values of the empty key. A global top N has no other key, and so needs no hash table.
    global_top_k: TopK,
    max_bytes: usize,
}

impl<'a, S: EvictableState> CombiningWriter<'a, S> {
    const HAS_NO_VALUE: bool = size_of::<S>() == 0;

    /// All writers that share `key_set` must write to the same shuffle or output.
    pub fn new(config: EmitterConfig<'a>, key_set: Arc<SharedKeySet>) -> Self {
        let EmitterConfig { sink, value_format, combiner_bytes, value_limit, budget } = config;
        Self {
            batch: Batch::new(sink),
            value_format,
            bypass: if combiner_bytes == 0 { BypassPolicy::always() } else { BypassPolicy::adaptive() },
            // An input rarely fills both tables, and the budget has a reserve for the excess if it does.
            combiner: Combiner::new(if Self::HAS_NO_VALUE { combiner_bytes / 2 } else { combiner_bytes }),
            key_filter: Self::HAS_NO_VALUE.then(|| KeyFilter::new(key_set, combiner_bytes, budget.thread_count)),
            limited_values: value_limit
                .map(|limit| LimitedValues { global_top_k: TopK::new(limit), max_bytes: combiner_bytes }),
        }
    }

    /// Flushes the queues if they are full. Returns whether the record was queued.
    #[inline(always)]
    fn complete_insert(&mut self, result: InsertResult) -> bool {
        match result {
            InsertResult::Queued => true,
            InsertResult::QueueFull => {
                self.flush_queues();
                true
            }
            InsertResult::Rejected => false,
        }
    }

    #[inline(never)]
    fn flush_queues(&mut self) {
        let (batch, format) = (&mut self.batch, self.value_format);
        let mut stats = self.combiner.flush_queues().map_err(|error| batch.store_error(error)).unwrap_or_default();
        let mut table_bytes = self.combiner.estimate_used_bytes();
        if let Some(key_filter) = &mut self.key_filter {
            stats += key_filter.flush_queue(|key| S::default().evict(key, format, batch));
            table_bytes += key_filter.estimate_used_bytes();
        }
        self.bypass.record_lookups(stats, table_bytes);
        self.combiner.grow_or_evict(|key, state| state.evict(key, format, batch));
    }

    /// Fails if a record has been lost since the last call.
    #[inline]
    pub fn take_error(&mut self) -> Result<()> {
        self.batch.take_error()
    }

    /// Sends all records to the sink.
    pub fn flush(&mut self) -> Result<()> {
        self.flush_queues();
        self.combiner.evict_all(|key, state| state.evict(key, self.value_format, &mut self.batch));
        if let Some(limited_values) = &mut self.limited_values {
            limited_values.global_top_k.take().write_records(Text::default(), &mut self.batch);
        }
        self.batch.flush();
        self.take_error()
    }
}

impl<F: Fold> CombiningWriter<'_, F> {
    #[inline(always)]
    pub fn write_fold(&mut self, key: Text, value: &F) {
        if self.bypass.bypass_next_key() || !self.try_combine_fold(key, value) {
            self.write_uncombined(
                #[inline(always)]
                |out| _ = out.push(key),
                value,
            );
        }
    }

    /// Like [`Self::write_fold`], for a key that `write_key` builds: in `key_buffer`, or else directly in the batch.
    #[inline(always)]
    pub fn write_fold_with(&mut self, write_key: impl Fn(&mut Buffer), key_buffer: &mut Buffer, value: &F) {
        if !self.bypass.bypass_next_key() {
            write_key(key_buffer.clear());
            if self.try_combine_fold(key_buffer.text(), value) {
                return;
            }
        }
        self.write_uncombined(write_key, value);
    }

    #[inline(always)]
    pub fn write_uncombined(&mut self, write_key: impl FnOnce(&mut Buffer), value: &F) {
        let format = self.value_format;
        self.batch.build(
            write_key,
            #[inline(always)]
            |out| format.serialize(value, out),
        );
    }

    #[inline(always)]
    fn try_combine_fold(&mut self, key: Text, value: &F) -> bool {
        let result = match &mut self.key_filter {
            Some(key_filter) if Self::HAS_NO_VALUE && key.len() > MAX_INLINE_KEY_BYTES => key_filter.insert(key),
            _ => self.combiner.insert(
                key,
                #[inline(always)]
                |state| state.clone_from(value),
            ),
        };
        self.complete_insert(result)
    }
}

impl CombiningWriter<'_, TopK> {
    #[inline(always)]
    pub fn write_bytes(&mut self, key: Text, value: Text) {
        if !self.try_combine_bytes(key, value) {
            self.batch.push(
                key,
                #[inline(always)]
                |out| _ = out.push(value),
            );
        }
    }

    /// Whether the value limit excludes every value of `key` that starts with `prefix`.
    #[inline(always)]
    pub fn would_drop(&self, key: Text, prefix: Text) -> bool {
        key.is_empty()
            && self.limited_values.as_ref().is_some_and(|values| values.global_top_k.exceeds_threshold(prefix))
    }

    /// Byte values are combined only under a value limit. Returns whether the record was consumed.
    #[inline(always)]
    fn try_combine_bytes(&mut self, key: Text, value: Text) -> bool {
        let Some(LimitedValues { global_top_k, max_bytes }) = &mut self.limited_values else { return false };
        // The combiner's queues keep the capacity of the values that they have held.
        if value.len() >= *max_bytes / 512 {
            return false;
        }
        if key.is_empty() {
            global_top_k.insert(value);
            if global_top_k.get_heap_bytes() > *max_bytes / 4 {
                global_top_k.take().write_records(key, &mut self.batch);
            }
            return true;
        }
        if self.bypass.bypass_next_key() {
            return false;
        }
        let result = self.combiner.insert(
            key,
            #[inline(always)]
            |state| state.reset_to(value, global_top_k),
        );
        self.complete_insert(result)
    }
}
