//! [`MapOutputCollector`]: partitions the lines of mappers and combiners, and adds them to a shuffle.

use anyhow::Result;

use super::job::StreamingJob;
use super::line_format::LineFormat;
use super::shuffle_record::{get_partition_prefix_length, write_line_hash, write_partition_prefix};
use crate::engine::shuffle::collect::Collector;
use crate::engine::shuffle::record::{BATCH_BYTES, build_record};
use crate::text::Text;
use crate::text::buffer::Buffer;

/// Each thread has its own. [`super::shuffle_record`] defines the records that it writes.
pub struct MapOutputCollector<'a> {
    job: &'a StreamingJob,
    /// The format in which the records' consumer reads them.
    consumer_format: LineFormat,
    collector: Collector<'a>,
    partition_prefix_length: usize,
    shuffle_key: Buffer,
    batch: Buffer,
    /// Indexed by partition.
    has_records: Vec<bool>,
}

impl<'a> MapOutputCollector<'a> {
    pub fn new(job: &'a StreamingJob, consumer_format: LineFormat, collector: Collector<'a>) -> Self {
        Self {
            job,
            consumer_format,
            collector,
            partition_prefix_length: get_partition_prefix_length(job.reducer_count),
            shuffle_key: Buffer::default(),
            batch: Buffer::default(),
            has_records: vec![false; job.reducer_count],
        }
    }

    pub fn has_records(&self, partition: usize) -> bool {
        self.has_records[partition]
    }

    /// Adds copies of a mapper's `line` to its key's partition. `copy_count` is in decimal.
    #[inline(always)]
    pub fn add_mapper_line(&mut self, line: Text, copy_count: Text) -> Result<()> {
        let (key, value) = self.job.map_output_format.split_line(line);
        self.add_record(self.job.partitioner.get_partition(key), line, key, value, copy_count)
    }

    /// Adds a combiner's `line` to `partition`. As in Hadoop, it stays there even if the combiner has changed the key.
    pub fn add_combiner_line(&mut self, line: Text, partition: usize) -> Result<()> {
        let (key, value) = self.job.reduce_output_format.split_line(line);
        self.add_record(partition, line, key, value, "1".into())
    }

    #[inline(always)]
    fn add_record(&mut self, partition: usize, line: Text, key: Text, value: Text, copy_count: Text) -> Result<()> {
        self.has_records[partition] = true;
        write_partition_prefix(partition, self.partition_prefix_length, self.shuffle_key.clear());
        match &self.job.comparator {
            Some(comparator) => comparator.encode_key(key, &mut self.shuffle_key),
            None => _ = self.shuffle_key.push(key),
        }
        build_record(
            &mut self.batch,
            |output| _ = output.push(self.shuffle_key.text()),
            #[inline(always)]
            |output| {
                write_line_hash(line, output);
                if self.job.comparator.is_some() {
                    output.push(key);
                }
                self.consumer_format.write_value(value, output);
                if *copy_count != *b"1" {
                    output.push(copy_count);
                }
            },
        );
        if self.batch.len() >= BATCH_BYTES { self.flush_batch() } else { Ok(()) }
    }

    fn flush_batch(&mut self) -> Result<()> {
        self.collector.push(self.batch.text())?;
        self.batch.reset(16 * BATCH_BYTES);
        self.shuffle_key.reset(BATCH_BYTES);
        Ok(())
    }

    /// Returns the collector, for `Shuffle::finish`.
    pub fn finish(mut self) -> Result<Collector<'a>> {
        self.flush_batch()?;
        Ok(self.collector)
    }
}
