//! Data records as lines, `key<TAB>value<LF>`, either plain or in packs.
//!
//! Hadoop's overhead is per record. A pack is a compressed batch: one control record whose value is a zstd frame with
//! many records of the same partition.

use anyhow::{Context, Result, ensure};
use zstd::bulk::Compressor;

use super::control::{ControlRecordKind, append_control_record};
use crate::engine::input::blocks::MAX_RECORD_BYTES;
use crate::engine::output::partition::Partitioner;
use crate::engine::output::writer::write_stdout;
use crate::engine::shuffle::record::iter_records;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::escape::escape;
use crate::util::budget::Budget;
use crate::util::counters::RECORDS_WRITTEN;

/// The counter of the data records that a process has received, plain or in packs.
pub const RECORDS_READ: &str = "records read";

const PACK_COMPRESSION_LEVEL: i32 = 1;

/// Returns the key and the value of a record, both still escaped.
#[inline(always)]
pub fn split_record(line: Text) -> (Text, Text) {
    match line.find([b'\t']) {
        Some(tab_index) => (line.slice(0..tab_index), line.skip(tab_index + 1)),
        None => (line, line.skip(line.len())),
    }
}

/// Decompresses `pack` into `buffer`, and returns its lines.
pub fn decompress_pack<'a>(pack: &[u8], buffer: &'a mut Buffer) -> Result<impl Iterator<Item = Text<'a>> + use<'a>> {
    let mut decompress = || {
        let is_too_long = buffer.clear().read_from(&mut zstd::Decoder::with_buffer(pack)?, MAX_RECORD_BYTES)?;
        ensure!(!is_too_long && buffer.ends_with(b"\n"), "its last record is incomplete");
        Ok(())
    };
    decompress().context("a pack of records is damaged")?;
    Ok(buffer.text().slice(0..buffer.len() - 1).split([b'\n']))
}

/// Prints one thread's records on standard output.
pub struct RecordWriter<'a> {
    budget: Budget<'a>,
    partitioner: Partitioner,
    /// The buffered lines of each partition.
    partition_buffers: Vec<Buffer>,
    /// A partition's buffer is flushed when it reaches this size.
    flush_bytes: usize,
    pack_writer: Option<PackWriter>,
    record_count: u64,
}

impl<'a> RecordWriter<'a> {
    /// Prints packs if there is a `pack_partitioner`, and otherwise plain records.
    pub fn new(pack_partitioner: Option<Partitioner>, budget: Budget<'a>) -> Result<Self> {
        let pack_writer = pack_partitioner.as_ref().map(|it| PackWriter::new(it.partition_count)).transpose()?;
        let partitioner = pack_partitioner.unwrap_or_else(Partitioner::single);
        let partition_buffers = vec![Buffer::default(); partitioner.partition_count];
        let flush_bytes = (budget.block_bytes() / 2).min(budget.bytes_per_thread() / 8 / partition_buffers.len());
        Ok(Self { budget, partitioner, partition_buffers, flush_bytes, pack_writer, record_count: 0 })
    }

    /// Writes the records of `batch`, which is in the shuffle's in-memory format.
    pub fn push(&mut self, batch: Text) -> Result<()> {
        for (key, value) in iter_records(batch) {
            let partition = self.partitioner.get_partition(key);
            let buffer = &mut self.partition_buffers[partition];
            escape(key, false, buffer);
            if !value.is_empty() {
                escape(value, true, buffer.push_byte(b'\t'));
            }
            buffer.push_byte(b'\n');
            self.record_count += 1;
            if buffer.len() >= self.flush_bytes {
                self.flush_partition(partition)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.budget.counters.add(RECORDS_WRITTEN, self.record_count);
        (0..self.partition_buffers.len()).try_for_each(|partition| self.flush_partition(partition))
    }

    fn flush_partition(&mut self, partition: usize) -> Result<()> {
        let lines = &mut self.partition_buffers[partition];
        match &mut self.pack_writer {
            _ if lines.is_empty() => {}
            None => write_stdout(lines)?,
            Some(pack_writer) => pack_writer.write_pack(partition, lines)?,
        }
        lines.reset(self.flush_bytes);
        Ok(())
    }
}

struct PackWriter {
    /// The key of each partition's packs.
    keys: Vec<Vec<u8>>,
    compressor: Compressor<'static>,
    record: Buffer,
}

impl PackWriter {
    fn new(partition_count: usize) -> Result<Self> {
        let mut compressor = Compressor::new(PACK_COMPRESSION_LEVEL)?;
        compressor.include_checksum(true)?;
        Ok(Self { keys: ControlRecordKind::Pack.create_keys(partition_count), compressor, record: Buffer::default() })
    }

    fn write_pack(&mut self, partition: usize, lines: &[u8]) -> Result<()> {
        let pack = self.compressor.compress(lines)?;
        append_control_record(&self.keys[partition], Text::from(&pack), self.record.clear());
        write_stdout(&self.record)
    }
}
