//! [`Spool`]: rows that a reducer reads more than once.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use anyhow::Result;

use crate::engine::shuffle::record::{iter_records, push_record};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::counters::BYTES_SPILLED;

/// An append-only list of rows that can be read many times, and spills to a temporary file to stay within bounded
/// memory. [`Output::spool`](crate::Output::spool) creates one.
pub struct Spool<'a> {
    budget: Budget<'a>,
    spill_threshold: usize,
    spilled: Option<SpilledRows>,
    /// The rows after the spilled ones, each as the key of a record.
    buffered_rows: Buffer,
    row_count: u64,
}

struct SpilledRows {
    file: File,
    /// The length in bytes of each batch of records in `file`.
    batch_lengths: Vec<usize>,
}

impl<'a> Spool<'a> {
    #[inline]
    pub(crate) fn new(budget: Budget<'a>) -> Self {
        let spill_threshold = 4 * budget.block_bytes();
        Self { budget, spill_threshold, spilled: None, buffered_rows: Buffer::default(), row_count: 0 }
    }

    /// The number of rows.
    pub fn len(&self) -> u64 {
        self.row_count
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.row_count == 0
    }

    /// Appends a row.
    #[inline]
    pub fn push(&mut self, row: Text<'_>) -> Result<()> {
        push_record(&mut self.buffered_rows, row, Text::default());
        self.row_count += 1;
        if self.buffered_rows.len() >= self.spill_threshold { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let spilled = match &mut self.spilled {
            Some(spilled) => spilled,
            None => {
                self.spilled.insert(SpilledRows { file: self.budget.create_temp_file()?, batch_lengths: Vec::new() })
            }
        };
        spilled.file.write_all(&self.buffered_rows).map_err(|error| self.budget.create_spill_error(error))?;
        spilled.batch_lengths.push(self.buffered_rows.len());
        self.budget.counters.add(BYTES_SPILLED, self.buffered_rows.len() as u64);
        self.buffered_rows.clear();
        Ok(())
    }

    /// Calls `visit` with each row, in insertion order, and stops at the first error.
    #[doc(alias = "try_for_each")]
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(Text<'_>) -> Result<()>) -> Result<()> {
        if let Some(SpilledRows { file, batch_lengths }) = &self.spilled {
            let mut batch = Buffer::default();
            let mut offset = 0;
            for &length in batch_lengths {
                let destination = batch.clear().extend_by(length);
                file.read_exact_at(destination, offset).map_err(|error| self.budget.create_spill_error(error))?;
                iter_records(batch.text()).try_for_each(|(row, _)| visit(row))?;
                offset += length as u64;
            }
        }
        iter_records(self.buffered_rows.text()).try_for_each(|(row, _)| visit(row))
    }
}
