//! Reads a plain file in parallel.
//!
//! The file is divided into byte ranges, and each thread reads its range with `pread`. The block of a range begins where
//! the previous block ends, and ends at the last row boundary in the range. Only the previous range can tell whether a
//! line terminator is inside a quoted field, so a thread proceeds in three steps:
//!
//! 1. It reads its range and a short overlap with the previous one, and guesses that the last line terminator in the
//!    overlap ends a row.
//! 2. It finds the end of its own block under that assumption.
//! 3. It compares the guess with the previous range's [`Boundary`], repeats step 2 if they differ, and publishes its own.
//!
//! Only step 3 is ordered among threads. If rows are lines, the guess is always right and no thread waits.

use std::fs::File;
use std::mem;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::blocks::{LineBuffer, LineEnding};
use super::file::{InputKind, UnreadPart};
use super::format::{BlockBoundary, InputFormat};
use super::source::Source;
use super::stream::{RangeReader, RegularFile};
use crate::text::buffer::Buffer;
use crate::util::counters::{BYTES_READ, Counters};
use crate::util::error::Cancelled;

/// The overlap is this fraction of a range. A block that begins before the overlap costs a second read.
const OVERLAP_DIVISOR: u64 = 64;

const CACHE_LINE_BYTES: u64 = 64;

/// What a range passes to the next one. All values are file offsets.
#[derive(Clone, Copy)]
struct Boundary {
    /// The start of the next block, which is the start of a row.
    block_start: u64,
    /// The end of the last row that is known to be complete. It follows `block_start` if a possible footer does.
    rows_end: u64,
    /// Ranges that end before this offset yield no block. While a row or a footer is incomplete, this doubles the length
    /// of each attempt, which keeps the total cost linear.
    min_range_end: u64,
}

impl Boundary {
    fn at_row_start(offset: u64) -> Self {
        Self { block_start: offset, rows_end: offset, min_range_end: offset }
    }
}

/// Set by the thread that reads the previous range; to `None` if that fails.
type PendingBoundary = Arc<OnceLock<Option<Boundary>>>;

/// The ranges of a file that no thread has claimed yet.
pub(super) struct RangeQueue {
    file: RegularFile,
    range_bytes: u64,
    next_offset: u64,
    next_boundary: PendingBoundary,
}

impl RangeQueue {
    pub fn new(unread_part: UnreadPart, range_bytes: usize) -> Self {
        Self {
            file: unread_part.file,
            range_bytes: range_bytes as u64,
            next_offset: unread_part.read_end,
            next_boundary: Arc::new(Some(Boundary::at_row_start(unread_part.block_start)).into()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.next_offset == self.file.size
    }

    /// Claims the next range. The queue must not be empty.
    pub fn claim_range(&mut self) -> FileRange {
        let range = self.next_offset..self.file.size.min(self.next_offset + self.range_bytes);
        self.next_offset = range.end;
        FileRange {
            file: self.file.file.clone(),
            overlap_start: range.start.saturating_sub(self.range_bytes / OVERLAP_DIVISOR),
            range,
            is_last: self.is_empty(),
            previous_boundary: mem::take(&mut self.next_boundary),
            next_boundary: self.next_boundary.clone(),
        }
    }
}

/// What all ranges of a file have in common.
#[derive(Clone, Copy)]
pub(super) struct RangeContext<'a> {
    pub source: &'a Source,
    pub kind: InputKind,
    pub format: Option<&'a dyn InputFormat>,
    pub counters: &'a Counters,
}

/// The position of a block that [`FileRange::read_block`] has read.
pub(super) struct RangeBlock {
    pub file_offset: u64,
    pub buffer_range: Range<usize>,
}

/// One claimed range.
pub(super) struct FileRange {
    pub file: Arc<File>,
    overlap_start: u64,
    range: Range<u64>,
    pub is_last: bool,
    previous_boundary: PendingBoundary,
    next_boundary: PendingBoundary,
}

/// Ensures that the next range does not wait forever after an error.
impl Drop for FileRange {
    fn drop(&mut self) {
        self.next_boundary.get_or_init(|| None);
    }
}

impl FileRange {
    /// Reads the range into `buffer`, and returns its block. That is empty if no row ends in the range.
    pub fn read_block(&self, buffer: &mut Buffer, context: RangeContext) -> Result<RangeBlock> {
        // On some CPUs the kernel's copy takes five times as long unless its source and destination are equally aligned.
        buffer.clear().reserve((self.range.end - self.overlap_start + CACHE_LINE_BYTES) as usize);
        let misalignment = self.overlap_start.wrapping_sub(buffer.as_ptr().addr() as u64) % CACHE_LINE_BYTES;
        let start = self.overlap_start.saturating_sub(misalignment);
        let mut window = Window { buffer, start, context };
        window.read(&self.file, start..self.range.end)?;
        context.counters.add(BYTES_READ, self.range.end - self.range.start);
        let block = if self.is_last { self.find_last_block(&mut window)? } else { self.find_block(&mut window)? };
        if block.is_empty() {
            return Ok(RangeBlock { file_offset: block.start, buffer_range: 0..0 });
        }
        Ok(RangeBlock { file_offset: block.start, buffer_range: window.to_buffer_range(block) })
    }

    /// Returns the file offsets of the block, and publishes the next boundary.
    fn find_block(&self, window: &mut Window) -> Result<Range<u64>> {
        let Some(lines_end) = window.find_last_line_end(self.range.end) else {
            let previous = self.wait_for_previous_boundary()?;
            // The last byte may be a CR that terminates the line.
            self.check_line_length(previous.rows_end..self.range.end - 1, window.context)?;
            self.publish_boundary(previous);
            return Ok(0..0);
        };

        let guessed_row_start = window.find_last_line_end(self.range.start);
        let speculation = guessed_row_start.map(|row_start| (row_start, window.find_boundary(row_start..lines_end)));
        let previous = match guessed_row_start {
            Some(row_start) if window.context.format.is_none() => Boundary::at_row_start(row_start),
            _ => self.wait_for_previous_boundary()?,
        };

        let next = match speculation {
            Some((row_start, next)) if row_start == previous.rows_end && next.block_start > row_start => next,
            _ if self.range.end < previous.min_range_end => previous,
            _ => {
                self.extend_window(window, previous)?;
                window.find_boundary(previous.block_start..lines_end)
            }
        };
        self.publish_boundary(next);
        if next.block_start > previous.block_start {
            self.extend_window(window, previous)?;
        }
        Ok(previous.block_start..next.block_start)
    }

    /// Returns the file offsets of the block that ends the file, and terminates its last line.
    fn find_last_block(&self, window: &mut Window) -> Result<Range<u64>> {
        let previous = self.wait_for_previous_boundary()?;
        self.extend_window(window, previous)?;
        if window.buffer.ends_with(b"\n") {
            return Ok(previous.block_start..self.range.end);
        }
        let RangeContext { kind, source, .. } = window.context;
        kind.check_unterminated_input(self.range.end).with_context(|| source.format_read_error())?;
        window.buffer.push_byte(b'\n');
        Ok(previous.block_start..self.range.end + 1)
    }

    /// Reads the bytes between the start of the block and the start of `window`, if there are any.
    fn extend_window(&self, window: &mut Window, previous: Boundary) -> Result<()> {
        if previous.block_start < window.start {
            let line_end = window.start + window.find_first_terminator() as u64;
            self.check_line_length(previous.rows_end..line_end, window.context)?;
            window.read(&self.file, previous.block_start..self.range.end)?;
        }
        Ok(())
    }

    fn check_line_length(&self, line: Range<u64>, context: RangeContext) -> Result<()> {
        let line_ending = context.kind.get_line_ending();
        line_ending.check_line_length(line.end.saturating_sub(line.start) as usize).or_else(|error| {
            let line_number = find_line_number(&self.file, line.start, line_ending)?;
            Err(error.context(context.source.format_location(line_number)))
        })
    }

    fn wait_for_previous_boundary(&self) -> Result<Boundary> {
        self.previous_boundary.wait().ok_or_else(|| Cancelled.into())
    }

    fn publish_boundary(&self, boundary: Boundary) {
        self.next_boundary.get_or_init(|| Some(boundary));
    }
}

/// Consecutive bytes of a file in a thread's buffer. Its methods take and return file offsets.
struct Window<'a> {
    buffer: &'a mut Buffer,
    start: u64,
    context: RangeContext<'a>,
}

impl Window<'_> {
    fn read(&mut self, file: &Arc<File>, range: Range<u64>) -> Result<()> {
        self.start = range.start;
        let length = (range.end - range.start) as usize;
        self.buffer.clear().reserve(length);
        let result = self.buffer.read_from(&mut RangeReader::new(file.clone(), range), length);
        result.map(drop).with_context(|| self.context.source.format_read_error())
    }

    fn to_buffer_range(&self, range: Range<u64>) -> Range<usize> {
        (range.start - self.start) as usize..(range.end - self.start) as usize
    }

    /// The length of the window's first line.
    fn find_first_terminator(&self) -> usize {
        let terminator_index = match self.context.kind.get_line_ending() {
            LineEnding::Any => memchr::memchr2(b'\n', b'\r', self.buffer),
            LineEnding::LineFeed => memchr::memchr(b'\n', self.buffer),
        };
        terminator_index.unwrap_or(self.buffer.len())
    }

    /// The end of the last line that is complete before `end`.
    fn find_last_line_end(&self, end: u64) -> Option<u64> {
        let bytes = &self.buffer[self.to_buffer_range(self.start..end)];
        self.context.kind.get_line_ending().find_last_line_end(bytes).map(|length| self.start + length as u64)
    }

    /// The boundary of a block that starts with `lines`.
    fn find_boundary(&self, lines: Range<u64>) -> Boundary {
        let text = self.buffer.text().slice(self.to_buffer_range(lines.clone()));
        let BlockBoundary { rows_end, block_end } = BlockBoundary::find(self.context.format, self.context.source, text);
        let retry_length = if block_end == 0 { 2 * text.len() as u64 } else { 0 };
        Boundary {
            block_start: lines.start + block_end as u64,
            rows_end: lines.start + rows_end as u64,
            min_range_end: lines.start + retry_length,
        }
    }
}

/// The number of the line that starts at `offset`, from 1. It reads the file up to there, so it is only for errors.
#[cold]
pub(super) fn find_line_number(file: &Arc<File>, offset: u64, line_ending: LineEnding) -> Result<u64> {
    const READ_BYTES: usize = 256 << 10;
    let mut reader = RangeReader::new(file.clone(), 0..offset);
    let mut buffer = LineBuffer::new(line_ending);
    let mut line_number = 1;
    while !buffer.is_closed() {
        buffer.fill(&mut reader, READ_BYTES)?;
        line_number += line_ending.count_lines(&buffer.get_lines());
        buffer.consume(buffer.get_lines().len());
    }
    Ok(line_number)
}
