//! [`InputFormat`]: what the reader must know about a job's files beyond their lines.

use anyhow::Result;

use super::file_head::{ResolvedSchema, Start};
use super::source::Source;
use crate::text::Text;
use crate::util::counters::Counters;

/// The length limit of a row that spans lines. A quote that is still open after this many bytes is an error.
pub const MAX_ROW_BYTES: usize = 4 << 20;

/// The header, the row boundaries and the footer of a job's files.
///
/// The methods that take a `block` run once per block, in parallel. The reader may call them speculatively, with a
/// `block` that starts inside a row, and then discards the result.
pub trait InputFormat: Sync {
    /// The number of lines at the beginning of `start` that are not data.
    fn count_header_lines(&self, start: &Start) -> Result<usize>;

    /// The schema of the file of `start`. It replaces the lines of `start` in what other processes receive.
    fn resolve_schema(&self, _start: &Start) -> Option<ResolvedSchema> {
        None
    }

    /// Whether a row may contain line terminators, so that a Hadoop split may start inside a row.
    fn rows_span_lines(&self) -> bool {
        false
    }

    /// Whether one mapper must read each file from its first byte to its last.
    fn requires_whole_files(&self) -> bool {
        false
    }

    /// The length of the complete rows in `block`, which starts with a row and ends with a line terminator.
    fn find_last_record_end(&self, _source: &Source, block: Text) -> usize {
        block.len()
    }

    /// The offset of the first of the trailing rows of `block` that would be the footer if the file ended here; 0 if
    /// `block` has no other rows. `block` consists of complete rows. The reader moves the trailing rows to the next
    /// block, so a file's last block contains its whole footer.
    fn find_footer_start(&self, _source: &Source, block: Text) -> usize {
        block.len()
    }

    /// Prints notes for the user, after all input is read.
    fn report(&self, _counters: &Counters) {}
}

/// A closure is a format whose rows are lines. It returns the number of header lines.
impl<F: Fn(&Start) -> Result<usize> + Sync> InputFormat for F {
    fn count_header_lines(&self, start: &Start) -> Result<usize> {
        self(start)
    }
}

/// Where to end a block that is not the last of its file. Both offsets are relative to the start of the block.
pub(super) struct BlockBoundary {
    /// The end of the last complete row.
    pub rows_end: usize,
    /// The end of the block, which excludes a possible footer. If it is 0, more input is needed.
    pub block_end: usize,
}

impl BlockBoundary {
    /// Finds the boundary in `lines`, which start with a row and end with a line terminator.
    pub fn find(format: Option<&dyn InputFormat>, source: &Source, lines: Text) -> Self {
        let after_all_lines = Self { rows_end: lines.len(), block_end: lines.len() };
        let Some(format) = format.filter(|_| !lines.is_empty()) else { return after_all_lines };
        let rows_end = format.find_last_record_end(source, lines);
        // The mapper reports a row that is too long. The factor allows for CRLF, which it counts as one byte.
        if lines.len() - rows_end > 2 * MAX_ROW_BYTES {
            return after_all_lines;
        }
        Self { rows_end, block_end: format.find_footer_start(source, lines.slice(0..rows_end)) }
    }
}
