//! [`OutputWriter`]: sends pages of rows to standard output or to part files.

use std::io::{self, ErrorKind, Write};
use std::mem;
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::committer::OutputCommitter;
use super::page::{PageSegment, RowPage};
use crate::util::error::BrokenPipe;

/// Writes `lines` to standard output under its lock, so that the lines of different threads do not interleave.
pub fn write_stdout(lines: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(lines).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(BrokenPipe.into()),
        result => result.context("cannot write to standard output"),
    }
}

/// The destination of a result: the part files of `directory`, or else standard output.
pub struct OutputWriter<'a> {
    directory: Option<OutputCommitter>,
    before_printing: &'a (dyn Fn() + Sync),
    state: Mutex<WriterState>,
}

struct WriterState {
    /// For each part, whether it has rows.
    has_rows: Vec<bool>,
    range_partitioner: Option<RangePartitioner>,
}

/// Divides a sorted result into parts with about the same number of rows, without splitting a key.
///
/// The boundaries depend only on the rows, so they are the same for any number of threads and any memory limit.
struct RangePartitioner {
    part_count: usize,
    total_row_count: u64,
    written_row_count: u64,
    /// The part of the current key.
    part_index: usize,
    /// A key that starts at this row or later belongs to a later part.
    part_end_row: u64,
}

impl RangePartitioner {
    /// Returns the part of `segment`, which follows the previous one in key order.
    #[inline]
    fn assign_part(&mut self, segment: &PageSegment) -> usize {
        while segment.starts_key && self.written_row_count >= self.part_end_row {
            self.start_part(self.part_index + 1);
        }
        self.written_row_count += segment.row_count;
        self.part_index
    }

    fn start_part(&mut self, part_index: usize) {
        self.part_index = part_index;
        self.part_end_row = if part_index + 1 == self.part_count {
            u64::MAX
        } else {
            let scaled_end = u128::from(self.total_row_count.max(1)) * (part_index as u128 + 1);
            scaled_end.div_ceil(self.part_count as u128) as u64
        };
    }
}

impl<'a> OutputWriter<'a> {
    /// `before_printing` is called before each write to standard output.
    pub fn new(directory: Option<OutputCommitter>, before_printing: &'a (dyn Fn() + Sync)) -> Self {
        let part_count = directory.as_ref().map_or(1, OutputCommitter::get_part_count);
        let state = WriterState { has_rows: vec![false; part_count], range_partitioner: None };
        Self { directory, before_printing, state: Mutex::new(state) }
    }

    pub fn get_part_count(&self) -> usize {
        self.directory.as_ref().map_or(1, OutputCommitter::get_part_count)
    }

    /// Assigns rows to parts by their position among `total_row_count` rows, instead of by their segment's partition.
    pub fn partition_by_range(&self, total_row_count: u64) {
        let part_count = self.get_part_count();
        let mut partitioner =
            RangePartitioner { part_count, total_row_count, written_row_count: 0, part_index: 0, part_end_row: 0 };
        partitioner.start_part(0);
        self.state.lock().unwrap().range_partitioner = Some(partitioner);
    }

    /// Appends the next page in key order. `header` precedes a part's first row, so an empty part stays empty, as on
    /// Hadoop. Part files are only buffered here; see [`OutputWriter::write_full_blocks`].
    pub fn append_page(&self, header: &[u8], page: &RowPage) -> Result<()> {
        let WriterState { has_rows, range_partitioner } = &mut *self.state.lock().unwrap();
        let mut assign_part = |segment: &PageSegment| match range_partitioner {
            Some(partitioner) => partitioner.assign_part(segment),
            None => segment.partition,
        };
        let mut segments = page.segments.iter().map(|segment| (assign_part(segment), &segment.byte_range)).peekable();
        while let Some((part_index, byte_range)) = segments.next() {
            // Adjacent segments of one part are appended together.
            let mut end = byte_range.end;
            while let Some((_, next_range)) = segments.next_if(|(next_index, _)| *next_index == part_index) {
                end = next_range.end;
            }
            if !mem::replace(&mut has_rows[part_index], true) {
                self.append(part_index, header)?;
            }
            self.append(part_index, &page.rows[byte_range.start..end])?;
        }
        Ok(())
    }

    fn append(&self, part_index: usize, bytes: &[u8]) -> Result<()> {
        if let Some(directory) = &self.directory {
            directory.append(part_index, bytes);
            return Ok(());
        }
        (self.before_printing)();
        write_stdout(bytes)
    }

    /// Compresses and writes buffered blocks of the part files. Every worker calls this after each of its pages.
    pub fn write_full_blocks(&self) -> Result<()> {
        self.directory.as_ref().map_or(Ok(()), OutputCommitter::write_full_blocks)
    }

    /// Commits the output directory, if there is one.
    pub fn finish(self) -> Result<()> {
        self.directory.map_or(Ok(()), OutputCommitter::commit)
    }
}
