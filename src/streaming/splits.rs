//! Divides the input files into splits, one for each map task.
//!
//! The boundaries are Hadoop's, because a mapper can observe them: it may count its lines, or skip a header.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::mem;

use anyhow::{Context, Result, bail};

use super::input_format::InputFormat;
use crate::engine::input::blocks::{LineBuffer, LineEnding, split_first_line};
use crate::engine::input::source::Source;
use crate::engine::input::stream::open_split;
use crate::hadoop::job_conf::{JobConf, MAX_SPLIT_SIZE, MIN_SPLIT_SIZE};
use crate::util::counters::Counters;
use crate::util::error::fault;

pub const MAPPER_COUNT: &str = "mapreduce.job.maps";
/// The default on a cluster. Hadoop's local runner always uses 1.
const DEFAULT_MAPPER_COUNT: u64 = 2;
const DEFAULT_BLOCK_SIZE: u64 = 32 << 20;
/// A file's last split may be this many times the split size.
const LAST_SPLIT_TOLERANCE: f64 = 1.1;
const LINE_SCAN_BYTES: usize = 256 << 10;

/// The lines of a file that start after byte `start` (or at byte 0, if `start` is 0), up to and at `start + length`.
#[derive(Clone, Copy)]
pub struct FileSegment<'a> {
    pub source: &'a Source,
    pub start: u64,
    pub length: u64,
}

impl<'a> FileSegment<'a> {
    /// A pipe has the length 0.
    fn from_whole_file(source: &'a Source) -> Self {
        Self { source, start: 0, length: source.get_size().unwrap_or(0) }
    }

    pub fn is_whole_file(&self) -> bool {
        self.source.get_size().is_none_or(|size| size == self.length)
    }
}

/// The input of one map task. It has at least one segment, and exactly one except under `CombineTextInputFormat`.
pub struct InputSplit<'a> {
    pub segments: Vec<FileSegment<'a>>,
}

impl InputSplit<'_> {
    fn get_length(&self) -> u64 {
        self.segments.iter().map(|segment| segment.length).sum()
    }
}

impl Display for InputSplit<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let first = self.segments[0];
        write!(formatter, "{}", first.source.label())?;
        if !first.is_whole_file() {
            write!(formatter, ", bytes {} to {}", first.start, first.start + first.length)?;
        }
        if self.segments.len() > 1 {
            write!(formatter, ", and {} more files or ranges", self.segments.len() - 1)?;
        }
        Ok(())
    }
}

/// Returns the splits in the order of their tasks, which is by descending length.
pub fn compute_splits<'a>(format: InputFormat, conf: &JobConf, sources: &'a [Source]) -> Result<Vec<InputSplit<'a>>> {
    let wrap_segments = |segments: Vec<_>| segments.into_iter().map(|segment| InputSplit { segments: vec![segment] });
    let mut splits: Vec<_> = match format {
        InputFormat::Text | InputFormat::KeyValueText { .. } => wrap_segments(split_by_size(conf, sources)?).collect(),
        InputFormat::NLine => wrap_segments(split_by_line_count(conf, sources)?).collect(),
        InputFormat::CombineText => combine_files(conf.get_integer(MAX_SPLIT_SIZE, 0)?, sources),
    };
    splits.sort_by_key(|split| Reverse(split.get_length()));
    Ok(splits)
}

fn is_splittable(source: &Source) -> bool {
    source.get_codec().is_none() && source.get_size().is_some()
}

/// Hadoop's `FileInputFormat.getSplits`.
fn split_by_size<'a>(conf: &JobConf, sources: &'a [Source]) -> Result<Vec<FileSegment<'a>>> {
    let total_size: u64 = sources.iter().filter_map(Source::get_size).sum();
    let goal_size = total_size / conf.get_integer(MAPPER_COUNT, DEFAULT_MAPPER_COUNT)?.max(1);
    let block_size = conf.get_integer("fs.local.block.size", DEFAULT_BLOCK_SIZE)?;
    let min_size = conf.get_integer(MIN_SPLIT_SIZE, 1)?.max(1);
    let split_size = goal_size.min(block_size).max(min_size);
    let mut segments = Vec::new();
    for source in sources {
        let mut remainder = FileSegment::from_whole_file(source);
        while is_splittable(source) && remainder.length as f64 / split_size as f64 > LAST_SPLIT_TOLERANCE {
            segments.push(FileSegment { length: split_size, ..remainder });
            remainder.start += split_size;
            remainder.length -= split_size;
        }
        segments.push(remainder);
    }
    Ok(segments)
}

/// Hadoop's `NLineInputFormat.getSplits`.
fn split_by_line_count<'a>(conf: &JobConf, sources: &'a [Source]) -> Result<Vec<FileSegment<'a>>> {
    let lines_per_split = conf.get_integer("mapreduce.input.lineinputformat.linespermap", 1)?;
    let mut segments = Vec::new();
    for source in sources {
        if !is_splittable(source) {
            let message = format!("NLineInputFormat cannot split {}, which is compressed or a pipe", source.label());
            bail!(fault(message, "save it as an uncompressed file"));
        }
        let end_offsets = find_line_group_ends(source, lines_per_split);
        let mut start = 0;
        for end_offset in end_offsets.with_context(|| format!("cannot read {}", source.label()))? {
            // A segment includes the line that starts at its end, so each boundary is one byte before a line's start.
            let end = end_offset - 1;
            segments.push(FileSegment { source, start, length: end - start });
            start = end;
        }
    }
    Ok(segments)
}

/// The offset after each group of `group_line_count` lines of `source`. The last group may be shorter.
fn find_line_group_ends(source: &Source, group_line_count: u64) -> Result<Vec<u64>> {
    // This pass does not count toward the job's progress.
    let counters = Counters::default();
    let mut stream = open_split(source, None, &counters)?;
    let mut buffer = LineBuffer::new(LineEnding::Any);
    let mut end_offsets = Vec::new();
    let mut offset = 0;
    let mut line_count = 0u64;
    while !buffer.is_closed() {
        buffer.fill(&mut stream, LINE_SCAN_BYTES)?;
        let mut lines = buffer.get_lines();
        let block_length = lines.len();
        while !lines.is_empty() {
            let (_, line_length) = split_first_line(lines);
            lines = lines.skip(line_length);
            offset += line_length as u64;
            line_count += 1;
            if line_count.is_multiple_of(group_line_count) {
                end_offsets.push(offset);
            }
        }
        buffer.consume(block_length);
    }
    // The buffer terminates an unterminated last line, so the last offset may be past the end of the file.
    let file_size = source.get_size().unwrap_or(0);
    end_offsets.retain(|&end_offset| end_offset < file_size);
    end_offsets.extend((file_size > 0).then_some(file_size));
    Ok(end_offsets)
}

/// Hadoop's `CombineFileInputFormat.getSplits` for a single node. A `max_size` of 0 means no limit.
fn combine_files(max_size: u64, sources: &[Source]) -> Vec<InputSplit<'_>> {
    let max_size = if max_size == 0 { u64::MAX } else { max_size };
    // An empty file is on no node, so Hadoop assigns it after all others.
    let (empty_files, other_files): (Vec<_>, Vec<_>) = sources.iter().partition(|source| source.get_size() == Some(0));
    let mut splits = Vec::new();
    let mut pending_segments = Vec::new();
    let mut pending_length = 0;
    for segment in other_files.into_iter().chain(empty_files).flat_map(|source| split_for_combining(source, max_size)) {
        pending_length += segment.length;
        pending_segments.push(segment);
        if pending_length >= max_size {
            splits.push(InputSplit { segments: mem::take(&mut pending_segments) });
            pending_length = 0;
        }
    }
    if !pending_segments.is_empty() {
        splits.push(InputSplit { segments: pending_segments });
    }
    splits
}

/// Divides a file into segments of `max_size`. A remainder of less than two such segments is halved.
fn split_for_combining(source: &Source, max_size: u64) -> Vec<FileSegment<'_>> {
    let mut segments = Vec::new();
    let mut remainder = FileSegment::from_whole_file(source);
    while is_splittable(source) && remainder.length > max_size {
        let length = max_size.min(remainder.length / 2);
        segments.push(FileSegment { length, ..remainder });
        remainder.start += length;
        remainder.length -= length;
    }
    segments.push(remainder);
    segments
}
