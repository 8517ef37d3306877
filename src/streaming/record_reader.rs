//! [`RecordReader`]: reads a split, and formats its records as the lines that Hadoop sends to a mapper.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use memchr::memchr2;

use super::input_format::InputFormat;
use super::line_format::LineFormat;
use super::splits::{FileSegment, InputSplit};
use crate::engine::input::blocks::{LineBuffer, LineEnding, LineIterator};
use crate::engine::input::stream::open_split;
use crate::hadoop::job_conf::{IGNORE_INPUT_KEY, JobConf};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct RecordReader {
    /// Splits an input line into key and value. If it is `None`, the key is the line's offset, and the value the line.
    key_value_format: Option<LineFormat>,
    /// Joins key and value in the mapper's line. If it is `None`, the mapper gets only the value.
    mapper_line_format: Option<LineFormat>,
}

/// A segment's lines, starting at the first line that belongs to it.
struct SegmentStream<R> {
    reader: R,
    /// The offset of the reader's first byte in the (decompressed) file.
    start_offset: u64,
    /// The offset of the first line. It is less than `start_offset` if a byte-order mark was removed.
    first_line_offset: u64,
}

impl RecordReader {
    /// The reader for a mapper program. By default, only `TextInputFormat` omits the key.
    pub fn for_program(input_format: InputFormat, conf: &JobConf) -> Self {
        let omits_key = conf.get_boolean(IGNORE_INPUT_KEY, input_format == InputFormat::Text);
        let separator = conf.get_separator("stream.map.input.field.separator");
        Self::new(input_format, (!omits_key).then(|| LineFormat::with_separator(separator)))
    }

    /// Writes each record in `mapper_line_format`, or only its value if that is `None`.
    pub fn new(input_format: InputFormat, mapper_line_format: Option<LineFormat>) -> Self {
        let key_value_format = match input_format {
            InputFormat::KeyValueText { separator } => Some(LineFormat::with_separator(&[separator])),
            _ => None,
        };
        Self { key_value_format, mapper_line_format }
    }

    /// Passes the mapper's lines to `consume_block`, in blocks of whole lines that end in LF.
    pub fn read_split(
        &self,
        split: &InputSplit,
        budget: Budget,
        mut consume_block: impl FnMut(Text) -> Result<()>,
    ) -> Result<()> {
        split.segments.iter().try_for_each(|segment| self.read_segment(segment, budget, &mut consume_block))
    }

    fn read_segment(
        &self,
        segment: &FileSegment,
        budget: Budget,
        consume_block: &mut impl FnMut(Text) -> Result<()>,
    ) -> Result<()> {
        let format_read_error = || format!("cannot read {}", segment.source.label());
        let mut stream = open_segment(segment, budget).with_context(format_read_error)?;
        let copies_lines = self.key_value_format.is_none() && self.mapper_line_format.is_none();
        let mut buffer = LineBuffer::new(LineEnding::Any);
        let mut line_ends = Vec::new();
        let mut formatted_block = Buffer::default();
        let mut block_offset = stream.start_offset;
        while !buffer.is_closed() {
            buffer.fill(&mut stream.reader, budget.block_bytes()).with_context(format_read_error)?;
            let block = buffer.get_lines();
            if copies_lines && memchr::memchr(b'\r', &block).is_none() {
                consume_block(block)?;
            } else {
                formatted_block.reset(budget.block_bytes());
                for line in LineIterator::new(block, LineEnding::Any, &mut line_ends) {
                    let offset = block_offset + block.range_of(line).start as u64;
                    let line_offset = if offset == stream.start_offset { stream.first_line_offset } else { offset };
                    self.write_record(line, line_offset, &mut formatted_block);
                }
                consume_block(formatted_block.text())?;
            }
            let block_length = block.len();
            block_offset += block_length as u64;
            buffer.consume(block_length);
        }
        Ok(())
    }

    #[inline(always)]
    fn write_record(&self, line: Text, line_offset: u64, output: &mut Buffer) {
        match (&self.key_value_format, &self.mapper_line_format) {
            (None, None) => _ = output.push(line).push_byte(b'\n'),
            (None, Some(line_format)) => line_format.write_value(line, output.push_number(line_offset)),
            (Some(key_value_format), line_format) => {
                let (key, value) = key_value_format.split_line(line);
                match line_format {
                    Some(line_format) => line_format.write_value(value, output.push(key)),
                    None => _ = output.push(value).push_byte(b'\n'),
                }
            }
        }
    }
}

/// Opens the lines of `segment`, without the file's byte-order mark.
fn open_segment<'a>(segment: &FileSegment, budget: Budget<'a>) -> Result<SegmentStream<impl Read + use<'a>>> {
    let range = if segment.is_whole_file() { None } else { Some(align_to_lines(segment)?) };
    let first_line_offset = range.as_ref().map_or(0, |range| range.start);
    let mut stream = open_split(segment.source, range, budget.counters)?;
    let mut head = Vec::new();
    (&mut stream).take(BYTE_ORDER_MARK.len() as u64).read_to_end(&mut head)?;
    let mut start_offset = first_line_offset;
    if first_line_offset == 0 && head == BYTE_ORDER_MARK {
        start_offset = head.len() as u64;
        head.clear();
    }
    Ok(SegmentStream { reader: Cursor::new(head).chain(stream), start_offset, first_line_offset })
}

/// The byte range of the whole lines that belong to `segment`, which is part of an uncompressed file.
fn align_to_lines(segment: &FileSegment) -> io::Result<Range<u64>> {
    let file = File::open(segment.source.name())?;
    let segment_end = segment.start + segment.length;
    let start = if segment.start == 0 { 0 } else { find_line_end(&file, segment.start, segment_end)? };
    let end = if start > segment_end { start } else { find_line_end(&file, segment_end, u64::MAX)? };
    Ok(start..end)
}

/// The offset after the line that contains the byte at `offset`.
///
/// The search stops at some offset past `max_offset`, so that the segments within one huge line do not each read it.
fn find_line_end(file: &File, mut offset: u64, max_offset: u64) -> io::Result<u64> {
    let mut buffer = [0; 16 << 10];
    while offset <= max_offset
        && let byte_count @ 1.. = file.read_at(&mut buffer, offset)?
    {
        if let Some(index) = memchr2(b'\n', b'\r', &buffer[..byte_count]) {
            offset += index as u64;
            let byte_count = file.read_at(&mut buffer[..2], offset)?;
            return Ok(offset + if buffer[..byte_count] == *b"\r\n" { 2 } else { 1 });
        }
        offset += byte_count as u64;
    }
    Ok(offset)
}
