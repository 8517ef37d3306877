//! Distributes the blocks of the input among threads.
//!
//! A pipe or a compressed file is read by one thread at a time, which releases it before it maps the block; several
//! such sources are read concurrently. A plain file is read in that way only for its first block, and after that as
//! parallel byte ranges.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;
use std::sync::{Condvar, Mutex};

use anyhow::{Error, Result};

use super::bad_lines::{BlockPosition, SkippedLines};
use super::file::{InputKind, SequentialReader};
use super::file_head::{Preamble, Start};
use super::file_ranges::{FileRange, RangeBlock, RangeContext, RangeQueue};
use super::format::InputFormat;
use super::lines::{BlockInfo, BlockLocation, LineIndex, Lines};
use super::source::Source;
use super::stream::RawStream;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::counters::{Counters, LINES_READ};
use crate::util::error::Cancelled;
use crate::util::workers::run_workers;

/// For less input than this, starting threads costs more time than it saves.
const MIN_PARALLEL_BYTES: usize = 64 << 10;
/// Opening a file takes about as long as mapping this many bytes.
const FILE_OVERHEAD_BYTES: usize = 1024;

/// The sources to read, and the options for reading them.
pub struct Input {
    pub sources: Vec<Source>,
    pub kind: InputKind,
    pub skip_bad: bool,
}

impl Input {
    pub fn from_text(sources: Vec<Source>) -> Self {
        Self { sources, kind: InputKind::Text(None), skip_bad: false }
    }

    pub fn from_records(sources: Vec<Source>) -> Self {
        Self { sources, kind: InputKind::Records, skip_bad: false }
    }

    /// Calls `consume` with each block, in order, on this thread and outside any job's memory budget.
    pub fn for_each_block(&self, consume: impl FnMut(Lines) -> Result<()>) -> Result<()> {
        Reader::new(self, create_small_budget(&Counters::default())).read_sequentially(consume)
    }
}

/// Reads the head of a file that this process cannot open. `stream` yields the bytes of `source` as they are stored.
pub fn read_start(
    source: &Source,
    stream: impl Read + Send,
    input: &Input,
    preamble: &Preamble,
) -> Result<Option<Start>> {
    let counters = Counters::default();
    let raw_stream = RawStream { stream: Box::new(stream), regular_file: None };
    let mut reader = SequentialReader::new(source, raw_stream, input.kind, create_small_budget(&counters))?;
    reader.read_head(preamble)?;
    Ok(reader.start)
}

fn create_small_budget(counters: &Counters) -> Budget<'_> {
    Budget { memory_bytes: 16 << 20, thread_count: 1, temp_dir: "".as_ref(), counters }
}

/// How a job separates the rows of a file from its other lines.
#[derive(Clone, Copy)]
pub struct RowLayout<'a> {
    pub preamble: &'a Preamble,
    pub format: &'a dyn InputFormat,
}

/// One pass over an [`Input`].
pub struct Reader<'a> {
    input: &'a Input,
    budget: Budget<'a>,
    state: Mutex<ReaderState<'a>>,
    /// Notified when a source is released. It wakes one thread, because waking all would cost more than the read.
    source_released: Condvar,
    skipped_lines: SkippedLines,
}

#[derive(Default)]
struct ReaderState<'a> {
    /// The index of the first source that no thread has claimed yet.
    next_source_index: usize,
    /// No more blocks are read from this source index on. An error lowers it. The earlier sources are still read, since
    /// the error to report is the first in the input.
    source_limit: usize,
    /// The sources that [`Reader::peek_start`] has opened, by index.
    peeked_sources: BTreeMap<usize, SequentialReader<'a>>,
    /// The partly read sources that no thread has claimed, by the position of their next block.
    open_sources: BTreeMap<BlockPosition, OpenSource<'a>>,
    /// The number of [`SourceGuard`]s.
    claimed_count: usize,
    errors: BTreeMap<BlockPosition, Error>,
}

enum OpenSource<'a> {
    Sequential(Box<SequentialReader<'a>>),
    Ranges(RangeQueue),
}

/// The right to read one block.
enum ReadTask<'r, 'a> {
    /// The reader is `None` if the source is not open yet.
    Sequential(SourceGuard<'r, 'a>, Option<Box<SequentialReader<'a>>>),
    Range(FileRange),
}

/// Exclusive access to a source. Dropping it makes the `remainder` available to other threads.
struct SourceGuard<'r, 'a> {
    reader: &'r Reader<'a>,
    position: BlockPosition,
    remainder: Option<OpenSource<'a>>,
}

impl Drop for SourceGuard<'_, '_> {
    fn drop(&mut self) {
        let mut state = self.reader.state.lock().unwrap();
        state.claimed_count -= 1;
        if matches!(self.remainder, Some(OpenSource::Ranges(_))) {
            self.reader.source_released.notify_all();
        } else {
            self.reader.source_released.notify_one();
        }
        if let Some(remainder) = self.remainder.take() {
            state.open_sources.insert(self.position.get_next(), remainder);
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(input: &'a Input, budget: Budget<'a>) -> Self {
        let state = Mutex::new(ReaderState { source_limit: input.sources.len(), ..ReaderState::default() });
        Self { input, budget, state, source_released: Condvar::new(), skipped_lines: SkippedLines::default() }
    }

    pub fn get_sources(&self) -> &'a [Source] {
        &self.input.sources
    }

    /// Returns the head of the source at `index`. The source stays open, so that a pipe loses no lines.
    pub fn peek_start(&self, index: usize, preamble: &Preamble) -> Result<Option<Start>> {
        let peeked_sources = &mut self.state.lock().unwrap().peeked_sources;
        let source_reader = match peeked_sources.remove(&index) {
            Some(source_reader) => source_reader,
            None => self.open_source(index, Some(preamble))?,
        };
        let start = source_reader.start.clone();
        // An empty regular file is reopened later, so that thousands of them do not exhaust the descriptors.
        if start.is_some() || self.input.sources[index].get_size() != Some(0) {
            peeked_sources.insert(index, source_reader);
        }
        Ok(start)
    }

    /// Runs `work` on each thread. Returns the results, or the error that comes first in the input.
    pub fn read_in_parallel<T: Send>(
        self,
        layout: Option<RowLayout>,
        work: impl Fn(BlockIterator) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let results = run_workers(self.budget.thread_count, |spawn_workers| {
            work(BlockIterator { reader: &self, layout, spawn_workers })
        });
        self.finish(results)
    }

    /// Calls `consume` with each block, in order, on this thread.
    pub fn read_sequentially(self, consume: impl FnMut(Lines) -> Result<()>) -> Result<()> {
        let result = BlockIterator { reader: &self, layout: None, spawn_workers: &mut || {} }.for_each_block(consume);
        self.finish(result)
    }

    fn finish<T>(self, result: Result<T>) -> Result<T> {
        if let Some((_, error)) = self.state.into_inner().unwrap().errors.pop_first() {
            return Err(error);
        }
        self.skipped_lines.report(self.budget.counters);
        result
    }

    fn open_source(&self, index: usize, preamble: Option<&Preamble>) -> Result<SequentialReader<'a>> {
        let mut source_reader = SequentialReader::open(&self.input.sources[index], self.input.kind, self.budget)?;
        if let Some(preamble) = preamble {
            source_reader.read_head(preamble)?;
        }
        Ok(source_reader)
    }

    /// Claims the first block that is available. Waits while other threads hold all remaining sources.
    fn claim_block(&self) -> Option<(BlockPosition, ReadTask<'_, 'a>)> {
        let mut state = self.state.lock().unwrap();
        let (position, source_reader) = loop {
            let source_limit = state.source_limit;
            match state.open_sources.pop_first().filter(|(position, _)| position.source_index < source_limit) {
                Some((position, OpenSource::Sequential(source_reader))) => break (position, Some(source_reader)),
                Some((position, OpenSource::Ranges(mut ranges))) => {
                    let range = ranges.claim_range();
                    if !ranges.is_empty() {
                        state.open_sources.insert(position.get_next(), OpenSource::Ranges(ranges));
                    }
                    return Some((position, ReadTask::Range(range)));
                }
                None if state.next_source_index < source_limit => {
                    let source_index = state.next_source_index;
                    state.next_source_index += 1;
                    let source_reader = state.peeked_sources.remove(&source_index).map(Box::new);
                    break (BlockPosition { source_index, block_index: 0 }, source_reader);
                }
                None if state.claimed_count == 0 => {
                    self.source_released.notify_all();
                    return None;
                }
                None => state = self.source_released.wait(state).unwrap(),
            }
        };
        state.claimed_count += 1;
        Some((position, ReadTask::Sequential(SourceGuard { reader: self, position, remainder: None }, source_reader)))
    }

    fn record_error(&self, position: BlockPosition, error: Error) {
        let mut state = self.state.lock().unwrap();
        state.source_limit = state.source_limit.min(position.source_index);
        state.errors.insert(position, error);
    }
}

/// One thread's share of the blocks.
pub struct BlockIterator<'r, 'a> {
    reader: &'r Reader<'a>,
    layout: Option<RowLayout<'r>>,
    spawn_workers: &'r mut dyn FnMut(),
}

/// The memory that a thread reuses for each block.
#[derive(Default)]
struct BlockBuffers {
    bytes: Buffer,
    line_index: LineIndex,
}

impl<'r, 'a> BlockIterator<'r, 'a> {
    /// Calls `map` with blocks until the input is exhausted. Fails with [`Cancelled`] if any thread has failed; the
    /// [`Reader`] returns the actual error.
    pub fn for_each_block(mut self, mut map: impl FnMut(Lines) -> Result<()>) -> Result<()> {
        let reader = self.reader;
        let mut buffers = BlockBuffers::default();
        let mut work_bytes = 0;
        while let Some((position, task)) = reader.claim_block() {
            let result = self.map_block(position, task, &mut buffers, &mut work_bytes, &mut map);
            if let Err(error) = result {
                reader.record_error(position, error);
            }
        }
        if reader.state.lock().unwrap().errors.is_empty() { Ok(()) } else { Err(Cancelled.into()) }
    }

    /// Reads and maps one block. `work_bytes` is the running total that decides when to start the other threads.
    fn map_block(
        &mut self,
        position: BlockPosition,
        task: ReadTask<'r, 'a>,
        buffers: &mut BlockBuffers,
        work_bytes: &mut usize,
        map: &mut dyn FnMut(Lines) -> Result<()>,
    ) -> Result<()> {
        let budget = self.reader.budget;
        buffers.bytes.reset(budget.block_bytes());
        let (info, buffer_range) = match task {
            ReadTask::Sequential(guard, source_reader) => {
                let info = self.read_sequential_block(guard, source_reader, buffers)?;
                (info, 0..buffers.bytes.len())
            }
            ReadTask::Range(range) => self.read_range_block(position, range, &mut buffers.bytes)?,
        };
        let block = buffers.bytes.text().slice(buffer_range);

        *work_bytes += block.len() + FILE_OVERHEAD_BYTES;
        if *work_bytes >= MIN_PARALLEL_BYTES.min(budget.block_bytes()) {
            (self.spawn_workers)();
        }
        let mut result = Ok(());
        if !block.is_empty() || info.is_last {
            result = map(Lines { block, info: &info, index: &buffers.line_index, counters: budget.counters });
        }
        let line_count = buffers.line_index.reset().unwrap_or_else(|| info.line_ending.count_lines(&block));
        budget.counters.add(LINES_READ, line_count);
        result
    }

    fn read_sequential_block(
        &self,
        mut guard: SourceGuard<'r, 'a>,
        source_reader: Option<Box<SequentialReader<'a>>>,
        buffers: &mut BlockBuffers,
    ) -> Result<BlockInfo<'r>> {
        let position = guard.position;
        let mut source_reader = match source_reader {
            Some(source_reader) => source_reader,
            None => Box::new(self.reader.open_source(position.source_index, self.layout.map(|it| it.preamble))?),
        };
        let block = source_reader.read_block(&mut buffers.bytes, self.get_format())?;
        let (is_last, is_transcoded) = (block.is_last, source_reader.is_transcoded);
        if !is_last {
            guard.remainder = Some(match source_reader.get_unread_part() {
                Some(unread_part) => OpenSource::Ranges(RangeQueue::new(unread_part, self.reader.budget.block_bytes())),
                None => OpenSource::Sequential(source_reader),
            });
        }
        drop(guard);

        let line_count = self.reader.input.kind.get_line_ending().count_lines(&buffers.bytes);
        buffers.line_index.line_count = line_count.into();
        let location = BlockLocation::LineNumber(block.resolve_line_number(line_count));
        Ok(BlockInfo { is_last, is_transcoded, ..self.create_block_info(position, location) })
    }

    /// Returns the block's properties and its range in `buffer`.
    fn read_range_block(
        &self,
        position: BlockPosition,
        range: FileRange,
        buffer: &mut Buffer,
    ) -> Result<(BlockInfo<'r>, Range<usize>)> {
        let Reader { input, budget, .. } = self.reader;
        let source = &input.sources[position.source_index];
        let context = RangeContext { source, kind: input.kind, format: self.get_format(), counters: budget.counters };
        let RangeBlock { file_offset, buffer_range } = range.read_block(buffer, context)?;
        let location = BlockLocation::FileOffset { file: range.file.clone(), offset: file_offset };
        Ok((BlockInfo { is_last: range.is_last, ..self.create_block_info(position, location) }, buffer_range))
    }

    fn create_block_info(&self, position: BlockPosition, location: BlockLocation) -> BlockInfo<'r> {
        let Reader { input, skipped_lines, .. } = self.reader;
        BlockInfo {
            source: &input.sources[position.source_index],
            position,
            location,
            line_ending: input.kind.get_line_ending(),
            is_last: false,
            is_transcoded: false,
            skipped_lines: input.skip_bad.then_some(skipped_lines),
        }
    }

    fn get_format(&self) -> Option<&'r dyn InputFormat> {
        self.layout.map(|layout| layout.format)
    }
}
