//! [`SequentialReader`]: reads a source from beginning to end, as blocks of complete rows.

use std::mem;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Error, Result};
use encoding_rs::Encoding;

use super::blocks::{LineBuffer, LineEnding, LineTooLong, split_first_line};
use super::file_head::{HeadScanner, Preamble, Start};
use super::format::{BlockBoundary, InputFormat};
use super::source::Source;
use super::stream::{RawStream, RegularFile, Stream, TextStream};
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::counters::LINES_READ;
use crate::util::error::{BadLine, fault};

/// `PIPE_BUF` on Linux: a write of up to this many bytes is atomic.
const ATOMIC_WRITE_BYTES: u64 = 4096;
/// The size of each read while looking for the end of a file's head.
const HEAD_READ_BYTES: usize = 16 << 10;

/// What the lines of an input are.
#[derive(Clone, Copy)]
pub enum InputKind {
    /// Text, with the value of `--encoding`.
    Text(Option<&'static Encoding>),
    /// Records, which are never transcoded. An unterminated last record means that the mapper was killed.
    Records,
    /// Records from any program, as Hadoop accepts them: the last one may be unterminated.
    #[cfg(feature = "jobs")]
    ForeignRecords,
}

impl InputKind {
    pub(super) fn get_line_ending(self) -> LineEnding {
        if matches!(self, Self::Text(_)) { LineEnding::Any } else { LineEnding::LineFeed }
    }

    /// Called if the last line of an input of `input_size` bytes has no terminator. That is accepted in records only
    /// if they are too short to come from an interrupted write, such as a few that were typed.
    pub(super) fn check_unterminated_input(self, input_size: u64) -> Result<()> {
        if matches!(self, Self::Records) && input_size > ATOMIC_WRITE_BYTES {
            let hint = "check whether the mapper was killed; if it is your own, end each record with a line feed";
            return Err(fault("the last record is cut off", hint));
        }
        Ok(())
    }
}

/// The number of the first line of a block. The thread that reads the previous block sets it, after it has released the
/// reader, so that counting lines does not delay other threads.
type PendingLineNumber = Arc<OnceLock<u64>>;

/// A block from [`SequentialReader::read_block`]. The caller must call [`Self::resolve_line_number`].
pub(super) struct SequentialBlock {
    pub is_last: bool,
    first_line_number: PendingLineNumber,
    next_line_number: PendingLineNumber,
}

impl SequentialBlock {
    /// Given the number of lines in this block, waits for the previous block's count and returns the number of the
    /// first line.
    pub fn resolve_line_number(self, line_count: u64) -> u64 {
        let first_line_number = *self.first_line_number.wait();
        self.next_line_number.get_or_init(|| first_line_number + line_count);
        first_line_number
    }
}

/// The part of a plain file that a [`SequentialReader`] has not yet returned. All values are file offsets.
pub(super) struct UnreadPart {
    pub file: RegularFile,
    /// The start of the next block.
    pub block_start: u64,
    /// The end of the bytes that were read.
    pub read_end: u64,
}

pub(super) struct SequentialReader<'a> {
    source: &'a Source,
    kind: InputKind,
    budget: Budget<'a>,
    stream: Stream<'a>,
    /// Set if offsets in `stream` are offsets in this file: it is neither compressed nor transcoded.
    plain_file: Option<RegularFile>,
    pub is_transcoded: bool,
    buffer: LineBuffer,
    /// The offset in `stream` of the first byte of `buffer`.
    buffer_offset: u64,
    /// The file's head, from [`Self::read_head`] until its header lines are skipped.
    pub start: Option<Start>,
    next_line_number: PendingLineNumber,
}

impl<'a> SequentialReader<'a> {
    pub fn open(source: &'a Source, kind: InputKind, budget: Budget<'a>) -> Result<Self> {
        let raw_stream = RawStream::open(source, budget.counters).with_context(|| source.format_read_error())?;
        Self::new(source, raw_stream, kind, budget)
    }

    pub fn new(source: &'a Source, raw_stream: RawStream<'a>, kind: InputKind, budget: Budget<'a>) -> Result<Self> {
        let RawStream { stream, regular_file } =
            raw_stream.decompress(source.get_codec()).with_context(|| source.format_read_error())?;
        let TextStream { stream, is_transcoded } = match kind {
            InputKind::Text(encoding) => {
                TextStream::new(stream, source, encoding).with_context(|| source.format_read_error())?
            }
            _ => TextStream { stream, is_transcoded: false },
        };
        Ok(Self {
            source,
            kind,
            budget,
            stream,
            plain_file: regular_file.filter(|_| !is_transcoded),
            is_transcoded,
            buffer: LineBuffer::new(kind.get_line_ending()),
            buffer_offset: 0,
            start: None,
            next_line_number: Arc::new(1.into()),
        })
    }

    /// Skips the preamble and sets `start`. A split in the middle of a file has neither.
    pub fn read_head(&mut self, preamble: &Preamble) -> Result<()> {
        if !self.source.starts_file() {
            return Ok(());
        }
        let mut scanner = HeadScanner::new(preamble);
        while !scanner.is_complete() && !self.buffer.is_closed() {
            self.buffer
                .fill(&mut self.stream, HEAD_READ_BYTES.min(self.budget.block_bytes()))
                .map_err(|error| self.add_location(error, scanner.preamble_line_count + scanner.head_line_count))?;
            self.buffer_offset += scanner.scan_lines(&mut self.buffer) as u64;
        }
        self.count_skipped_lines(scanner.preamble_line_count);
        self.start = scanner.finish(self.source);
        if let Some(start) = self.start.as_mut().filter(|_| self.is_transcoded) {
            // Header names are copied to the output, so the marker of a decoding error becomes U+FFFD.
            start.text = String::from_utf8_lossy(&start.text).into_owned().into_bytes();
        }
        Ok(())
    }

    /// Replaces `block` with the next complete rows, excluding the header.
    pub fn read_block(&mut self, block: &mut Buffer, format: Option<&dyn InputFormat>) -> Result<SequentialBlock> {
        if let (Some(start), Some(format)) = (self.start.take(), format) {
            self.skip_header(&start, format)?;
        }
        let block_bytes = self.budget.block_bytes();
        self.buffer.reuse_allocation(block, block_bytes);
        // A plain file continues as byte ranges after its first block, so a short one lets other threads start sooner.
        let mut read_bytes = if self.plain_file.is_some() { block_bytes.min(HEAD_READ_BYTES) } else { block_bytes };
        let block_length = loop {
            if let Err(error) = self.buffer.fill(&mut self.stream, read_bytes) {
                let buffered_line_count = self.kind.get_line_ending().count_lines(&self.buffer.get_lines());
                return Err(self.add_location(error, buffered_line_count));
            }
            let lines = self.buffer.get_lines();
            if self.buffer.is_closed() {
                break lines.len();
            }
            match BlockBoundary::find(format, self.source, lines).block_end {
                // Doubling keeps the total cost of the repeated searches linear.
                0 => read_bytes = block_bytes.max(lines.len()),
                block_end => break block_end,
            }
        };
        self.buffer.move_lines(block_length, block);
        self.buffer_offset += block_length as u64;
        if self.buffer.is_terminator_added() {
            self.kind.check_unterminated_input(self.buffer_offset).with_context(|| self.source.format_read_error())?;
        }
        Ok(SequentialBlock {
            is_last: self.buffer.is_closed(),
            first_line_number: mem::take(&mut self.next_line_number),
            next_line_number: self.next_line_number.clone(),
        })
    }

    /// The remainder of the source, if it is a plain file that has unread bytes.
    pub fn get_unread_part(&self) -> Option<UnreadPart> {
        let buffered_length = self.buffer.get_lines().len() + self.buffer.get_incomplete_line().len();
        let read_end = self.buffer_offset + buffered_length as u64;
        let file = self.plain_file.clone().filter(|file| file.size > read_end)?;
        Some(UnreadPart { file, block_start: self.buffer_offset, read_end })
    }

    fn skip_header(&mut self, start: &Start, format: &dyn InputFormat) -> Result<()> {
        let add_location = |error: Error| if error.is::<BadLine>() { error } else { start.with_location(0, error) };
        let head_line_count = LineEnding::LineFeed.count_lines(&start.get_text());
        let line_count = head_line_count.min(format.count_header_lines(start).map_err(add_location)? as u64);
        let mut header_length = 0;
        for _ in 0..line_count {
            header_length += split_first_line(self.buffer.get_lines().skip(header_length)).1;
        }
        self.buffer.consume(header_length);
        self.buffer_offset += header_length as u64;
        self.count_skipped_lines(line_count);
        Ok(())
    }

    fn count_skipped_lines(&mut self, line_count: u64) {
        self.budget.counters.add(LINES_READ, line_count);
        self.next_line_number = Arc::new((self.next_line_number.wait() + line_count).into());
    }

    /// Adds the file name to a read error, and for a line that is too long its number. `pending_line_count` lines lie
    /// between the last block and that line.
    fn add_location(&self, error: Error, pending_line_count: u64) -> Error {
        if error.is::<LineTooLong>() {
            error.context(self.source.format_location(self.next_line_number.wait() + pending_line_count))
        } else {
            error.context(self.source.format_read_error())
        }
    }
}
