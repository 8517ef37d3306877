//! [`Emitter`]: receives the records of a mapper or an intermediate reducer.

use std::sync::Arc;

use anyhow::Result;

use super::value::Value;
use crate::engine::output::spool::Spool;
use crate::engine::shuffle::combining_writer::CombiningWriter;
pub use crate::engine::shuffle::combining_writer::EmitterConfig;
use crate::engine::shuffle::fold::Fold;
use crate::engine::shuffle::key_set::SharedKeySet;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;

/// Receives the records of a mapper, or of a reducer that another step follows. It is Hadoop's `OutputCollector`.
#[doc(alias = "OutputCollector", alias = "Context")]
pub struct Emitter<'a, V: Value + ?Sized> {
    writer: CombiningWriter<'a, V::State>,
    key_buffer: Buffer,
    combiner_bytes: usize,
    budget: Budget<'a>,
}

impl<F: Fold> Emitter<'_, F> {
    /// Emits a record. The key may contain any bytes; [`Cells`](crate::Cells) builds a composite key.
    #[inline(always)]
    pub fn emit<'k>(&mut self, key: impl Into<Text<'k>>, value: &F) {
        self.writer.write_fold(key.into(), value);
    }

    /// Emits a record whose key `write_key` appends to a buffer. That can save a copy of the key.
    #[inline(always)]
    pub fn emit_with(&mut self, write_key: impl Fn(&mut Buffer), value: &F) {
        self.writer.write_fold_with(write_key, &mut self.key_buffer, value);
    }

    /// Emits a record that the mapper has already combined, bypassing the combiner.
    #[inline(always)]
    pub(crate) fn emit_combined<'k>(&mut self, key: impl Into<Text<'k>>, value: &F) {
        let key = key.into();
        self.writer.write_uncombined(|out| _ = out.push(key), value);
    }
}

impl Emitter<'_, [u8]> {
    /// Emits a record. The key and the value may contain any bytes.
    #[inline(always)]
    pub fn emit<'k, 'v>(&mut self, key: impl Into<Text<'k>>, value: impl Into<Text<'v>>) {
        self.writer.write_bytes(key.into(), value.into());
    }

    /// Whether every value of `key` that starts with `prefix` would be discarded, so that it need not be built. That
    /// happens only under [`Chain::keep_first`](crate::Chain::keep_first).
    #[inline(always)]
    pub fn would_drop(&self, key: Text<'_>, prefix: Text<'_>) -> bool {
        self.writer.would_drop(key, prefix)
    }
}

impl<'a, V: Value + ?Sized> Emitter<'a, V> {
    /// Creates an emitter that shares nothing with other threads, and so uses only this thread's part of the budget.
    pub(crate) fn new(mut config: EmitterConfig<'a>) -> Self {
        config.budget = config.budget.single_threaded();
        Self::with_key_set(config, Arc::default())
    }

    /// Creates one of several emitters with the same destination, which drop duplicates through `key_set`.
    pub(super) fn with_key_set(config: EmitterConfig<'a>, key_set: Arc<SharedKeySet>) -> Self {
        let (combiner_bytes, budget) = (config.combiner_bytes, config.budget);
        Self { writer: CombiningWriter::new(config, key_set), key_buffer: Buffer::default(), combiner_bytes, budget }
    }

    /// Creates an empty list of rows that spills to disk if it exceeds its memory limit.
    #[inline]
    pub fn spool(&self) -> Spool<'a> {
        Spool::new(self.budget)
    }

    /// The memory that a mapper may use for a hash table of its own. It is 0 under `--no-combine`.
    pub(crate) fn get_combiner_bytes(&self) -> usize {
        self.combiner_bytes
    }

    /// Fails if a record has been lost. `emit` does not return such errors, so that they are not mistaken for a bad
    /// line.
    #[inline]
    pub(crate) fn take_error(&mut self) -> Result<()> {
        self.writer.take_error()
    }

    /// Sends all records to the sink.
    pub(crate) fn flush(&mut self) -> Result<()> {
        self.writer.flush()
    }
}

/// An [`Emitter`] of any value type, for records that another process has printed.
pub trait RecordDecoder {
    /// Emits a record. Fails if `value` is not a valid value of the step.
    fn emit_record(&mut self, key: Text, value: Text) -> Result<()>;

    /// See [`Emitter::check`].
    fn take_error(&mut self) -> Result<()>;

    /// See [`Emitter::flush`].
    fn flush(&mut self) -> Result<()>;
}

struct TypedRecordDecoder<'a, V: Value + ?Sized> {
    emitter: Emitter<'a, V>,
    scratch: V::State,
}

pub fn create_decoder<'a, V: Value + ?Sized>(config: EmitterConfig<'a>) -> Box<dyn RecordDecoder + 'a> {
    Box::new(TypedRecordDecoder::<V> { emitter: Emitter::new(config), scratch: V::State::default() })
}

impl<V: Value + ?Sized> RecordDecoder for TypedRecordDecoder<'_, V> {
    fn emit_record(&mut self, key: Text, value: Text) -> Result<()> {
        V::write_wire_record(key, value, &mut self.scratch, &mut self.emitter.writer)
    }

    fn take_error(&mut self) -> Result<()> {
        self.emitter.take_error()
    }

    fn flush(&mut self) -> Result<()> {
        self.emitter.flush()
    }
}
