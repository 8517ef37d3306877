//! [`Partition`]: reads one partition of a shuffle, as sorted lines or as the results of `-reducer aggregate`.

use std::mem;

use anyhow::{Context, Result};

use super::aggregate::Accumulator;
use super::java::decode_utf8;
use super::job::StreamingJob;
use super::line_format::LineFormat;
use super::shuffle_record::{ShuffleValue, get_partition_prefix_length, strip_line_hash, write_partition_prefix};
use crate::engine::shuffle::bucket::Bucket;
use crate::engine::shuffle::collect::ShuffleOutput;
use crate::engine::shuffle::groups::{Rows, SortBuffers};
use crate::engine::shuffle::ordered_writer::{FlushPage, write_buckets_in_order};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::counters::BYTES_REDUCED;
use crate::util::error::quote_for_display;

/// The limit on the values whose duplicates are deferred. It affects the output order, so it is not part of the budget.
const MAX_DEFERRED_BYTES: usize = 16 << 10;

pub struct Partition<'a> {
    pub job: &'a StreamingJob,
    pub shuffle_output: &'a ShuffleOutput<'a>,
    pub index: usize,
    /// The budget for this partition alone.
    pub budget: Budget<'a>,
}

impl Partition<'_> {
    /// Passes the lines of all records to `consume_block`, sorted by key.
    pub fn read_lines(&self, consume_block: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<()> {
        // With a comparator, the shuffle's key is a sort key, and the tail contains the whole line.
        let has_key_in_tail = self.job.comparator.is_some();
        self.write_groups(
            #[inline(always)]
            |duplicates: &mut DuplicateQueue, key, values, page| {
                duplicates.write_lines(if has_key_in_tail { Text::default() } else { key }, values, page)
            },
            consume_block,
        )
    }

    /// Passes one line for each key to `consume_block`, with the result of its aggregate function.
    ///
    /// The records must have been collected in a format with an empty separator, so that a tail is a value and its LF.
    pub fn read_aggregates(&self, consume_block: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<()> {
        let output_format = LineFormat::for_part_files(&self.job.conf, &self.job.map_output_format);
        let write_aggregate = |(): &mut (), key: Text, values: Rows, page: &mut PageWriter| {
            let line = aggregate_values(key, values, &output_format)
                .with_context(|| format!("-reducer aggregate failed for the key {}", quote_for_display(&key)))?;
            page.write_line(Text::default(), line.text())
        };
        self.write_groups(write_aggregate, consume_block)
    }

    /// Calls `write_group` for each key, in parallel, and passes the pages to `consume_block` in key order.
    fn write_groups<S: Default>(
        &self,
        write_group: impl Fn(&mut S, Text, Rows, &mut PageWriter) -> Result<()> + Sync,
        mut consume_block: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        let mut prefix = Buffer::default();
        write_partition_prefix(self.index, get_partition_prefix_length(self.job.reducer_count), &mut prefix);
        let write_bucket = |(sort_buffers, state): &mut (SortBuffers, S),
                            bucket: Bucket,
                            page: &mut Buffer,
                            flush_page: &mut FlushPage<Buffer>| {
            let mut writer = PageWriter { page, flush_page, max_bytes: self.budget.block_bytes() };
            bucket.for_each_key(
                sort_buffers,
                #[inline(always)]
                |key, values| {
                    // The first and the last bucket may also contain keys of other partitions.
                    let is_in_partition = key.iter().zip(prefix.iter()).all(|(actual, expected)| actual == expected);
                    if is_in_partition {
                        write_group(state, key.skip(prefix.len()), values, &mut writer)
                    } else {
                        Ok(())
                    }
                },
            )?;
            self.budget.counters.add(BYTES_REDUCED, bucket.get_byte_count() as u64);
            Ok(())
        };
        write_buckets_in_order(self.shuffle_output, &prefix, self.budget, write_bucket, |page| consume_block(page))
    }
}

/// Returns the output line for `key`.
fn aggregate_values(key: Text, values: Rows, output_format: &LineFormat) -> Result<Buffer> {
    let key = decode_utf8(&key);
    let (mut accumulator, id) = Accumulator::parse_key(&key)?;
    values.each_distinct(|encoded, record_count| {
        let value = ShuffleValue::decode(encoded, record_count)?;
        let tail = strip_line_hash(value.hashed_tail);
        accumulator.add_value(&decode_utf8(&tail[..tail.len() - 1]), value.copy_count)
    })?;
    let mut line = Buffer::default();
    output_format.write_value(Text::from(&accumulator.format_result()), line.push(id));
    Ok(line)
}

/// Appends lines to a page, and flushes the page when it is full.
struct PageWriter<'a, 'b> {
    page: &'a mut Buffer,
    flush_page: &'a mut FlushPage<'b, Buffer>,
    max_bytes: usize,
}

impl PageWriter<'_, '_> {
    #[inline(always)]
    fn write_line(&mut self, key: Text, tail: Text) -> Result<()> {
        self.page.push(key).push(tail);
        if self.page.len() >= self.max_bytes { (self.flush_page)(self.page) } else { Ok(()) }
    }
}

/// Separates equal values of one key.
///
/// The shuffle makes them adjacent, which a cluster does not, and a job must not come to rely on that. So each value is
/// written once in its sorted position, and its duplicates are deferred until after the other values.
#[derive(Default)]
struct DuplicateQueue {
    /// The hashed tail of the value that was written last, or nothing at the start of a key.
    current_value: Buffer,
    current_duplicate_count: u64,
    /// The concatenated hashed tails of earlier values that have duplicates.
    deferred_values: Buffer,
    deferred_entries: Vec<DeferredEntry>,
}

struct DeferredEntry {
    /// The length of this value in `deferred_values`.
    length: usize,
    duplicate_count: u64,
}

impl DuplicateQueue {
    /// Writes a line that starts with `key` for every copy of each of `values`.
    #[inline(always)]
    fn write_lines(&mut self, key: Text, values: Rows, page: &mut PageWriter) -> Result<()> {
        values.each_distinct(
            #[inline(always)]
            |encoded, record_count| {
                let ShuffleValue { hashed_tail, copy_count } = ShuffleValue::decode(encoded, record_count)?;
                if hashed_tail.compare(self.current_value.text()).is_eq() {
                    self.current_duplicate_count += copy_count;
                    return Ok(());
                }
                self.defer_current_duplicates();
                if self.deferred_values.len() > MAX_DEFERRED_BYTES {
                    self.write_deferred_duplicates(key, page)?;
                }
                self.current_value.clear().push(hashed_tail);
                self.current_duplicate_count = copy_count - 1;
                page.write_line(key, strip_line_hash(hashed_tail))
            },
        )?;
        self.defer_current_duplicates();
        self.current_value.clear();
        if self.deferred_entries.is_empty() { Ok(()) } else { self.write_deferred_duplicates(key, page) }
    }

    #[inline(always)]
    fn defer_current_duplicates(&mut self) {
        let duplicate_count = mem::take(&mut self.current_duplicate_count);
        if duplicate_count > 0 {
            self.deferred_values.push(self.current_value.text());
            self.deferred_entries.push(DeferredEntry { length: self.current_value.len(), duplicate_count });
        }
    }

    fn write_deferred_duplicates(&mut self, key: Text, page: &mut PageWriter) -> Result<()> {
        let mut remaining_values = self.deferred_values.text();
        for entry in &self.deferred_entries {
            let tail = strip_line_hash(remaining_values.slice(0..entry.length));
            (0..entry.duplicate_count).try_for_each(|_| page.write_line(key, tail))?;
            remaining_values = remaining_values.skip(entry.length);
        }
        self.deferred_values.clear();
        self.deferred_entries.clear();
        Ok(())
    }
}
