//! Finds line boundaries: [`LineBuffer`] collects a byte stream into blocks of complete lines, and [`LineIterator`]
//! iterates over a block.

use std::{io, mem};

use anyhow::Result;
use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};
use memchr::{memchr2, memrchr, memrchr2};

use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::scan::{ByteSet, WINDOW_BYTES, find_line_ends, load_padded};
use crate::util::error::fault;

const MAX_TEXT_LINE_BYTES: usize = 1 << 30;
/// Enough for a text line of the maximum length with every byte escaped, and a value.
pub const MAX_RECORD_BYTES: usize = 3 << 30;

/// The error context of a line that exceeds its length limit. The reader adds the line number to such an error.
#[derive(Debug, thiserror::Error)]
#[error("the line is too long")]
pub struct LineTooLong;

/// The byte sequences that terminate a line.
#[derive(Clone, Copy, PartialEq)]
pub enum LineEnding {
    /// LF, CRLF or CR, as in Hadoop's `LineReader`. Used for text.
    Any,
    /// LF only. Used for records.
    LineFeed,
}

impl LineEnding {
    /// The length of the complete lines at the start of `bytes`, if there are any. A CR at the very end does not
    /// complete its line, because an LF may follow.
    pub fn find_last_line_end(self, bytes: &[u8]) -> Option<usize> {
        let terminator_index = match self {
            Self::Any => memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes)),
            Self::LineFeed => memrchr(b'\n', bytes),
        };
        terminator_index.map(|index| index + 1)
    }

    /// The number of line terminators in `bytes`.
    pub fn count_lines(self, bytes: &[u8]) -> u64 {
        #[inline(always)]
        fn count_terminators<S: Simd>(simd: S, bytes: &[u8], is_cr_terminator: bool) -> u64 {
            let (mut line_count, mut previous_window_cr) = (0, 0);
            for window in bytes.chunks(WINDOW_BYTES) {
                let window = u8x64::from_slice(simd, &load_padded::<WINDOW_BYTES>(window));
                let cr_mask = if is_cr_terminator { [b'\r'].match_vector(window) } else { 0 };
                let lf_mask = [b'\n'].match_vector(window) & !(cr_mask << 1 | previous_window_cr);
                line_count += u64::from((cr_mask | lf_mask).count_ones());
                previous_window_cr = cr_mask >> 63;
            }
            line_count
        }
        dispatch!(Level::new(), simd => count_terminators(simd, bytes, self == Self::Any))
    }

    /// Replaces `offsets` with the offset of each line terminator in `bytes`.
    pub fn find_terminators(self, bytes: &[u8], offsets: &mut Vec<usize>) {
        offsets.clear();
        find_line_ends(bytes, self == Self::Any, offsets);
    }

    /// The length limit of a line, without its terminator.
    pub fn get_max_line_bytes(self) -> usize {
        match self {
            Self::Any => MAX_TEXT_LINE_BYTES,
            Self::LineFeed => MAX_RECORD_BYTES,
        }
    }

    /// Fails with [`LineTooLong`] if `line_length` exceeds the limit.
    pub fn check_line_length(self, line_length: usize) -> Result<()> {
        if line_length > self.get_max_line_bytes() {
            let message = format!("the limit is {} GiB", self.get_max_line_bytes() >> 30);
            return Err(fault(message, "check that the file is text, or split the line").context(LineTooLong));
        }
        Ok(())
    }
}

/// Bytes read from a stream and not yet consumed: complete lines, followed by at most one incomplete line.
pub struct LineBuffer {
    line_ending: LineEnding,
    bytes: Buffer,
    /// The length of the complete lines in `bytes`, with their terminators.
    complete_length: usize,
    is_closed: bool,
    is_terminator_added: bool,
}

impl LineBuffer {
    pub fn new(line_ending: LineEnding) -> Self {
        Self { line_ending, bytes: Buffer::default(), complete_length: 0, is_closed: false, is_terminator_added: false }
    }

    /// Reads `byte_count` bytes, or up to EOF, which closes the buffer. A closed buffer never reads again, because a
    /// terminal reports EOF only once. After an error, the bytes read so far remain available.
    pub fn fill(&mut self, stream: &mut dyn io::Read, byte_count: usize) -> Result<()> {
        if self.is_closed {
            return Ok(());
        }
        let old_length = self.bytes.len();
        // Reading no more than the longest line and a CRLF ensures that every complete line is within the limit.
        let max_length = self.complete_length + self.line_ending.get_max_line_bytes() + 2;
        let has_more = self.bytes.read_from(stream, byte_count.min(max_length - old_length));

        // The previous search could not decide on a CR at its end.
        let search_start = old_length.saturating_sub(1).max(self.complete_length);
        let incomplete_start = self.complete_length;
        if let Some(length) = self.line_ending.find_last_line_end(&self.bytes[search_start..]) {
            self.complete_length = search_start + length;
        }
        if self.complete_length == incomplete_start {
            let line = self.get_incomplete_line();
            self.line_ending.check_line_length(line.strip_suffix(b"\r").unwrap_or(&line).len())?;
        }
        if !has_more? {
            self.close();
        }
        Ok(())
    }

    /// Like [`Self::fill`] for a non-blocking stream. Returns the number of bytes that were added.
    #[cfg(feature = "jobs")]
    pub fn fill_available(&mut self, stream: &mut dyn io::Read, byte_count: usize) -> Result<usize> {
        let old_length = self.bytes.len();
        match self.fill(stream, byte_count) {
            Err(error) if error.downcast_ref().map(io::Error::kind) != Some(io::ErrorKind::WouldBlock) => Err(error),
            _ => Ok(self.bytes.len() - old_length),
        }
    }

    /// Marks the end of the stream, and terminates an incomplete last line with an LF.
    pub fn close(&mut self) {
        if !self.get_incomplete_line().is_empty() {
            self.complete_length = self.bytes.push_byte(b'\n').len();
            self.is_terminator_added = true;
        }
        self.is_closed = true;
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether [`Self::close`] added an LF.
    pub fn is_terminator_added(&self) -> bool {
        self.is_terminator_added
    }

    /// The complete lines, with their terminators.
    pub fn get_lines(&self) -> Text<'_> {
        self.bytes.text().slice(0..self.complete_length)
    }

    pub fn get_incomplete_line(&self) -> Text<'_> {
        self.bytes.text().skip(self.complete_length)
    }

    /// Discards the bytes of the incomplete line beyond `length`.
    #[cfg(feature = "jobs")]
    pub fn truncate_incomplete_line(&mut self, length: usize) {
        self.bytes.truncate(self.complete_length + length);
    }

    /// Discards the first `length` bytes, which must be complete lines.
    pub fn consume(&mut self, length: usize) {
        if length > 0 {
            self.bytes.remove_prefix(length);
            self.complete_length -= length;
        }
    }

    /// Like [`Self::consume`], but moves the lines into `block`. Only the remaining bytes are copied.
    pub fn move_lines(&mut self, length: usize, block: &mut Buffer) {
        block.clear().push(self.bytes.text().skip(length));
        mem::swap(&mut self.bytes, block);
        block.truncate(length);
        self.complete_length -= length;
    }

    /// Continues in the allocation of `spare`, which is in the calling thread's CPU cache, unless that requires copying
    /// more than `max_copy_bytes`. The content of `spare` is lost.
    pub fn reuse_allocation(&mut self, spare: &mut Buffer, max_copy_bytes: usize) {
        if self.bytes.len() <= max_copy_bytes {
            spare.clear().push(self.bytes.text());
            mem::swap(&mut self.bytes, spare);
        }
    }
}

/// The lines of a block, without their terminators.
#[derive(Clone, Copy)]
pub struct LineIterator<'a> {
    padded_block: &'a [u8],
    terminator_offsets: &'a [usize],
    line_start: usize,
}

impl<'a> LineIterator<'a> {
    /// Iterates over `block`, which consists of complete lines. `scratch` is overwritten.
    #[cfg(feature = "jobs")]
    pub fn new(block: Text<'a>, line_ending: LineEnding, scratch: &'a mut Vec<usize>) -> Self {
        line_ending.find_terminators(&block, scratch);
        Self::from_terminators(block, scratch)
    }

    /// Iterates over `block`, given the result of [`LineEnding::find_terminators`].
    #[inline(always)]
    pub fn from_terminators(block: Text<'a>, terminator_offsets: &'a [usize]) -> Self {
        Self { padded_block: block.padded(), terminator_offsets, line_start: 0 }
    }
}

impl<'a> Iterator for LineIterator<'a> {
    type Item = Text<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Text<'a>> {
        let &line_end = self.terminator_offsets.split_off_first()?;
        let line = Text::from_range(self.padded_block, self.line_start..line_end);
        self.line_start = line_end + 1 + usize::from(self.padded_block[line_end..].starts_with(b"\r\n"));
        Some(line)
    }
}

/// Returns the first line of `text`, and its length including the LF, CRLF or CR.
pub fn split_first_line(text: Text<'_>) -> (Text<'_>, usize) {
    let line_end = memchr2(b'\n', b'\r', &text).unwrap_or(text.len());
    let terminator_length = if text[line_end..].starts_with(b"\r\n") { 2 } else { 1 };
    (text.slice(0..line_end), text.len().min(line_end + terminator_length))
}
