//! [`Lines`]: one block of input, as a mapper sees it.

use std::fs::File;
use std::mem;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Error, Result};
use memchr::memchr;

use super::bad_lines::{BlockPosition, SkippedLines};
use super::blocks::{LineEnding, LineIterator, split_first_line};
use super::file_ranges::find_line_number;
use super::source::Source;
use super::transcoder::DECODE_ERROR_MARKER;
use crate::text::Text;
use crate::util::counters::Counters;
use crate::util::error::{BadLine, fault, is_fatal, quote_for_display};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Where a block starts in its source.
pub(super) enum BlockLocation {
    /// The number of its first line, in a source that can be read only once.
    LineNumber(u64),
    /// Its offset in a plain file. The line number is computed only for an error message.
    FileOffset { file: Arc<File>, offset: u64 },
}

/// The properties of a block, other than its bytes.
pub(super) struct BlockInfo<'a> {
    pub source: &'a Source,
    pub position: BlockPosition,
    pub location: BlockLocation,
    pub line_ending: LineEnding,
    pub is_last: bool,
    pub is_transcoded: bool,
    /// Set under `--skip-bad`.
    pub skipped_lines: Option<&'a SkippedLines>,
}

/// The line terminators of a thread's current block, found on first use. The table scanner does not use them.
#[derive(Default)]
pub(super) struct LineIndex {
    terminator_offsets: OnceLock<Vec<usize>>,
    /// The allocation of an earlier block's `terminator_offsets`.
    spare_offsets: Mutex<Vec<usize>>,
    pub line_count: OnceLock<u64>,
}

impl LineIndex {
    /// Prepares for the next block, and returns the number of lines in the current one if that is known.
    pub fn reset(&mut self) -> Option<u64> {
        if let Some(offsets) = self.terminator_offsets.take() {
            self.line_count.get_or_init(|| offsets.len() as u64);
            self.spare_offsets = Mutex::new(offsets);
        }
        self.line_count.take()
    }
}

/// Consecutive lines of one file.
#[doc(alias = "Block")]
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    pub(super) block: Text<'a>,
    pub(super) info: &'a BlockInfo<'a>,
    pub(super) index: &'a LineIndex,
    pub(super) counters: &'a Counters,
}

impl<'a> Lines<'a> {
    /// The file that the lines come from.
    pub fn source(&self) -> &'a Source {
        self.info.source
    }

    /// Calls `map` with each non-blank line, without its line terminator or a byte-order mark (BOM).
    ///
    /// An error from `map` makes the line a bad line. The job then fails with the file name and the line number, or
    /// under `--skip-bad` continues with the next line. So validate a line completely before emitting anything for it.
    #[doc(alias = "for_each_line")]
    #[inline(always)]
    pub fn each(self, mut map: impl FnMut(Text<'a>) -> Result<()>) -> Result<()> {
        let has_decode_errors = self.has_decode_errors();
        for line in self.iter_lines() {
            let line = strip_bom(line);
            if is_blank(line) {
                continue;
            }
            let result =
                if has_decode_errors && let Err(error) = self.check_decoding(line) { Err(error) } else { map(line) };
            if let Err(error) = result {
                self.reject_line(line, error)?;
            }
        }
        Ok(())
    }

    /// The bytes of the block: complete lines, with their terminators.
    #[inline(always)]
    pub(crate) fn get_block(&self) -> Text<'a> {
        self.block
    }

    /// Every line without its terminator, including blank lines and BOMs.
    #[inline(always)]
    pub(crate) fn iter_lines(&self) -> LineIterator<'a> {
        LineIterator::from_terminators(self.block, self.get_terminator_offsets())
    }

    fn get_terminator_offsets(&self) -> &'a [usize] {
        self.index.terminator_offsets.get_or_init(|| {
            let mut offsets = mem::take(&mut *self.index.spare_offsets.lock().unwrap());
            self.info.line_ending.find_terminators(&self.block, &mut offsets);
            offsets
        })
    }

    /// Whether this is the last block of its file or Hadoop split.
    pub(crate) fn is_last_block(&self) -> bool {
        self.info.is_last
    }

    pub(crate) fn get_counters(&self) -> &'a Counters {
        self.counters
    }

    /// Saves the reader from counting the lines of the block again.
    pub(crate) fn report_line_count(&self, line_count: u64) {
        self.index.line_count.get_or_init(|| line_count);
    }

    /// Whether [`Self::check_decoding`] fails for any line of the block.
    pub(crate) fn has_decode_errors(&self) -> bool {
        self.contains_decode_error(self.block)
    }

    /// Fails if `row` had bytes that are malformed in the file's encoding.
    pub(crate) fn check_decoding(&self, row: Text) -> Result<()> {
        if self.contains_decode_error(row) {
            return Err(fault("the line does not decode", "pass the file's actual encoding in --encoding"));
        }
        Ok(())
    }

    fn contains_decode_error(&self, text: Text) -> bool {
        self.info.is_transcoded && memchr(DECODE_ERROR_MARKER, &text).is_some()
    }

    /// Skips a bad line under `--skip-bad`, and otherwise fails with its location. `line` is a slice of the block.
    #[cold]
    pub(crate) fn reject_line(&self, line: Text, error: Error) -> Result<()> {
        match self.info.skipped_lines {
            Some(skipped_lines) if !is_fatal(&error) => {
                let offset = self.block.range_of(line).start;
                skipped_lines.add_line(self.info.position, offset, || self.locate_error(line, error));
                Ok(())
            }
            _ => Err(error.context(BadLine { is_skippable: true, ..self.describe_line(line) })),
        }
    }

    /// Adds the location and the text of `line` to `error`, without suggesting `--skip-bad`.
    #[cold]
    pub(crate) fn locate_error(&self, line: Text, error: Error) -> Error {
        error.context(self.describe_line(line))
    }

    fn describe_line(&self, line: Text) -> BadLine {
        let BlockInfo { source, line_ending, .. } = *self.info;
        let offset = self.block.range_of(line).start;
        let first_line_number = match &self.info.location {
            BlockLocation::LineNumber(line_number) => Ok(*line_number),
            BlockLocation::FileOffset { file, offset } => find_line_number(file, *offset, line_ending),
        };
        let location = match first_line_number {
            Ok(line_number) => source.format_location(line_number + line_ending.count_lines(&self.block[..offset])),
            // The error of the line matters more than the failure to read the file again.
            Err(_) => source.label().to_string(),
        };
        let first_line =
            if line_ending == LineEnding::Any { split_first_line(self.block.skip(offset)).0 } else { line };
        let text = if self.info.is_transcoded {
            quote_for_display(String::from_utf8_lossy(&first_line).as_bytes())
        } else {
            quote_for_display(&first_line)
        };
        BadLine { location, quoted_line: text, is_skippable: false }
    }
}

/// Removes all byte-order marks from the start of `line`. Concatenated files have them on lines other than the first.
#[inline(always)]
pub fn strip_bom(mut line: Text<'_>) -> Text<'_> {
    while line.padded().starts_with(BYTE_ORDER_MARK) {
        line = line.skip(BYTE_ORDER_MARK.len());
    }
    line
}

/// Whether `line` consists of ASCII whitespace.
#[inline(always)]
pub fn is_blank(line: Text) -> bool {
    // Scanning backward is faster: many lines are indented, and few end with a space.
    line.trim_ascii_end().is_empty()
}
