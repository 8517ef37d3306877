//! Reduces records that arrive in key order as a series of small shuffles, so that output starts early and memory stays
//! constant.

use std::cell::RefCell;
use std::cmp::Ordering;

use anyhow::{Result, bail};

use super::record_reader::{ReaderContext, RecordReader};
use super::reduce_phase::ShuffleConsumer;
use crate::engine::input::reader::Reader;
use crate::engine::shuffle::collect::Shuffle;
use crate::engine::steps::ShuffleSpec;
use crate::engine::steps::emit::EmitterConfig;
use crate::engine::wire::control::ControlRecordKind;
use crate::engine::wire::records::split_record;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::error::{fault, quote_for_display};

const ORDER_HINT: &str = "sort with LC_ALL=C, or drop --sorted";

/// Reads sorted records on this thread, and calls `consume` for consecutive key ranges.
pub fn shuffle_sorted_records(
    reader: Reader,
    context: &ReaderContext,
    spec: ShuffleSpec,
    budget: Budget,
    consume: ShuffleConsumer,
) -> Result<()> {
    let shuffle = Shuffle::new(budget);
    let collector = RefCell::new(shuffle.create_collector());
    let mut sink = |batch: Text| collector.borrow_mut().push(batch);
    let decoder = (spec.create_decoder)(EmitterConfig::for_shuffle(&mut sink, spec.value_limit, budget));
    let mut record_reader = RecordReader::new(context, decoder);
    let mut reduce_buffered_records = |record_reader: &mut RecordReader| {
        record_reader.flush()?;
        let full_collector = collector.replace(shuffle.create_collector());
        consume(&shuffle.finish(vec![full_collector])?)
    };

    let mut splitter = KeyRangeSplitter::new(budget.chunk_bytes() / 4);
    reader.read_sequentially(|lines| {
        for line in lines.iter_lines() {
            if splitter.starts_new_range(line).map_err(|error| lines.locate_error(line, error))? {
                reduce_buffered_records(&mut record_reader)?;
            }
            record_reader.read_record(&lines, line)?;
        }
        record_reader.finish_block()
    })?;
    reduce_buffered_records(&mut record_reader)
}

/// Checks the order of the keys, and divides the records into key ranges of about `range_bytes`.
struct KeyRangeSplitter {
    range_bytes: usize,
    buffered_bytes: usize,
    previous_key: Buffer,
    /// A pack may contain any key, so after one no range is complete until the end of the input.
    has_pack: bool,
}

impl KeyRangeSplitter {
    fn new(range_bytes: usize) -> Self {
        Self { range_bytes, buffered_bytes: 0, previous_key: Buffer::default(), has_pack: false }
    }

    /// Whether the records before `record` should be reduced now. Fails if `record` is out of order.
    #[inline(always)]
    fn starts_new_range(&mut self, record: Text) -> Result<bool> {
        let (key, _) = split_record(record);
        if let Some(kind) = ControlRecordKind::from_key(&key)? {
            // Only the empty key sorts before control records, and it is not reduced until a greater key arrives.
            if !self.previous_key.is_empty() && kind != ControlRecordKind::Failure {
                bail!(fault("a reserved record is out of order: it comes after data", ORDER_HINT));
            }
            self.has_pack |= kind == ControlRecordKind::Pack;
            return Ok(false);
        }
        self.buffered_bytes += record.len() + 1;
        match key.compare(self.previous_key.text()) {
            Ordering::Equal => return Ok(false),
            Ordering::Greater => self.previous_key.clear().push(key),
            Ordering::Less => {
                let previous_key = quote_for_display(&self.previous_key);
                bail!(fault(format!("the key is out of order: it comes after {previous_key}"), ORDER_HINT))
            }
        };
        let is_range_full = self.buffered_bytes >= self.range_bytes && !self.has_pack;
        if is_range_full {
            self.buffered_bytes = 0;
        }
        Ok(is_range_full)
    }
}
