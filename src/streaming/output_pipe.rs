//! [`OutputPipe`]: reads the lines of a program's standard output or standard error without blocking.

use std::io::PipeReader;
use std::os::fd::{AsFd, BorrowedFd};

use anyhow::Result;

use crate::engine::input::blocks::{LineBuffer, LineEnding, LineIterator};

/// One read of this size empties a pipe, even one that its writer has enlarged to Linux's limit.
const READ_BYTES: usize = 1 << 20;

/// As in Hadoop, a line ends at LF, CRLF or CR.
pub struct OutputPipe {
    pipe: PipeReader,
    pub buffer: LineBuffer,
    /// Reused by each [`LineIterator`].
    line_ends: Vec<usize>,
}

impl OutputPipe {
    /// `pipe` must be non-blocking.
    pub fn new(pipe: PipeReader) -> Self {
        Self { pipe, buffer: LineBuffer::new(LineEnding::Any), line_ends: Vec::new() }
    }

    /// The descriptor to poll, until the end of the stream.
    pub fn get_descriptor(&self) -> Option<BorrowedFd<'_>> {
        (!self.buffer.is_closed()).then(|| self.pipe.as_fd())
    }

    /// Reads the bytes that are available, and returns their number.
    pub fn read_available(&mut self) -> Result<usize> {
        if self.buffer.is_closed() { Ok(0) } else { self.buffer.fill_available(&mut self.pipe, READ_BYTES) }
    }

    /// Passes the complete lines to `consume`, if there are any, and removes them from the buffer.
    pub fn consume_lines(&mut self, consume: impl FnOnce(LineIterator) -> Result<()>) -> Result<()> {
        let lines = self.buffer.get_lines();
        let byte_count = lines.len();
        if byte_count > 0 {
            consume(LineIterator::new(lines, LineEnding::Any, &mut self.line_ends))?;
            self.buffer.consume(byte_count);
        }
        Ok(())
    }
}
