//! [`Output`]: the row writer of a reducer.

use std::mem;
use std::ops::{Deref, DerefMut};

use anyhow::{Result, ensure};

use super::page::{PageSegment, RowPage};
use super::partition::Partitioner;
use super::spool::Spool;
use crate::engine::shuffle::ordered_writer::FlushPage;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::counters::RECORDS_WRITTEN;

/// Receives the rows of a job's last reducer.
///
/// It derefs to a [`Buffer`] that holds only the row being built. Call [`Output::end_row`] after each row.
pub struct Output<'a> {
    row: Buffer,
    page: &'a mut RowPage,
    flush_page: &'a mut FlushPage<'a, RowPage>,
    /// The page is flushed when it reaches this size.
    page_bytes: usize,
    partitioner: Partitioner,
    /// The key that is being reduced. It is tracked only if there are several partitions.
    key: Buffer,
    /// Whether no segment has rows of `key` yet.
    is_new_key: bool,
    row_count: u64,
    /// The part of `row_count` that is in segments.
    segmented_row_count: u64,
    /// Increments that are added to the shared counters at the end, to avoid a lock per row.
    counter_increments: Vec<(&'static str, u64)>,
    budget: Budget<'a>,
}

impl<'a> Output<'a> {
    pub(crate) fn new(
        page: &'a mut RowPage,
        partitioner: Partitioner,
        flush_page: &'a mut FlushPage<'a, RowPage>,
        budget: Budget<'a>,
    ) -> Self {
        Self {
            row: Buffer::default(),
            page,
            flush_page,
            page_bytes: budget.block_bytes(),
            partitioner,
            key: Buffer::default(),
            is_new_key: false,
            row_count: 0,
            segmented_row_count: 0,
            counter_increments: Vec::new(),
            budget,
        }
    }

    /// Ends the row with a line feed. Fails if the output cannot be written.
    #[inline(always)]
    pub fn end_row(&mut self) -> Result<()> {
        self.move_row_to_page();
        self.terminate_row()
    }

    /// Appends `text` and ends the row. It copies `text` once, where [`Buffer::push`] and `end_row` copy it twice.
    #[inline(always)]
    pub fn end_row_with(&mut self, text: Text<'_>) -> Result<()> {
        if !self.row.is_empty() {
            self.move_row_to_page();
        }
        self.page.rows.push(text);
        self.terminate_row()
    }

    /// Flushes the beginning of the current row without ending it. Call it periodically in a row that may exceed
    /// memory.
    #[doc(alias = "flush")]
    #[inline]
    pub fn pass_on(&mut self) -> Result<()> {
        self.move_row_to_page();
        self.flush_if_full()
    }

    /// Adds `amount` to the counter `name`, which `--stats` prints and Hadoop collects. `name` must not contain a
    /// comma.
    #[doc(alias = "increment_counter")]
    #[inline]
    pub fn count(&mut self, name: &'static str, amount: u64) {
        // Comparing addresses is cheaper than comparing text, and duplicate entries are summed in the end.
        match self.counter_increments.iter_mut().find(|(known_name, _)| std::ptr::eq(*known_name, name)) {
            Some((_, increment)) => *increment += amount,
            None => self.counter_increments.push((name, amount)),
        }
    }

    /// Creates an empty list of rows that spills to disk if it exceeds its memory limit.
    #[inline]
    pub fn spool(&self) -> Spool<'a> {
        Spool::new(self.budget)
    }

    #[inline(always)]
    fn move_row_to_page(&mut self) {
        self.page.rows.push(self.row.text());
        self.row.clear();
    }

    #[inline(always)]
    fn terminate_row(&mut self) -> Result<()> {
        self.row_count += 1;
        self.page.rows.push_byte(b'\n');
        self.flush_if_full()
    }

    #[inline(always)]
    fn flush_if_full(&mut self) -> Result<()> {
        if self.page.rows.len() >= self.page_bytes { self.flush() } else { Ok(()) }
    }

    /// The memory that this thread's reducer may use for working buffers of its own.
    #[cfg(feature = "jobs")]
    pub(crate) fn get_scratch_bytes(&self) -> usize {
        self.budget.bytes_per_thread() / 8
    }

    /// Called before the reducer gets `key`.
    #[inline(always)]
    pub(crate) fn begin_key(&mut self, key: Text) {
        if self.partitioner.partition_count > 1 {
            self.end_segment();
            self.key.clear().push(key);
            self.is_new_key = true;
        }
    }

    /// Called after the reducer has returned. Fails if it left a row unterminated.
    #[inline(always)]
    pub(crate) fn end_key(&mut self) -> Result<()> {
        if self.row.is_empty() { Ok(()) } else { self.accept_manually_terminated_row() }
    }

    #[cold]
    fn accept_manually_terminated_row(&mut self) -> Result<()> {
        ensure!(self.row.ends_with(b"\n"), "the job's reducer left a row without calling end_row");
        self.pass_on()
    }

    /// Adds a segment for the bytes since the last one. The key is hashed only here, because many keys have no rows.
    #[inline(always)]
    fn end_segment(&mut self) {
        let byte_range = self.page.get_segmented_len()..self.page.rows.len();
        if !byte_range.is_empty() {
            self.page.segments.push(PageSegment {
                partition: self.partitioner.get_partition(self.key.text()),
                byte_range,
                row_count: self.row_count - self.segmented_row_count,
                starts_key: mem::take(&mut self.is_new_key),
            });
            self.segmented_row_count = self.row_count;
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.end_segment();
        (self.flush_page)(self.page)
    }

    /// Publishes the counters, and flushes the last page.
    pub(crate) fn finish(mut self) -> Result<()> {
        for &(name, increment) in &self.counter_increments {
            self.budget.counters.add(name, increment);
        }
        self.budget.counters.add(RECORDS_WRITTEN, self.row_count);
        self.flush()
    }
}

impl Deref for Output<'_> {
    type Target = Buffer;

    #[inline(always)]
    fn deref(&self) -> &Buffer {
        &self.row
    }
}

impl DerefMut for Output<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Buffer {
        &mut self.row
    }
}
