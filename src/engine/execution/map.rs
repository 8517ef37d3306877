//! A mapper process.

use anyhow::{Result, bail};

use super::record_reader::{ReaderContext, RecordReader};
use super::sample::{KeySampler, MapperIdentity};
use super::{Engine, TaskContext};
use crate::engine::input::reader::{BlockIterator, Input, Reader};
use crate::engine::output::partition::{Parting, Partitioner};
use crate::engine::steps::emit::EmitterConfig;
use crate::engine::steps::facts::Starts;
use crate::engine::steps::{ShuffleSpec, Steps};
use crate::engine::wire::control::ControlRecordKind;
use crate::engine::wire::facts::SerializedStart;
use crate::engine::wire::records::RecordWriter;
use crate::text::Text;
use crate::util::error::fault;

/// What a mapper prints.
#[derive(Clone, Copy)]
pub struct MapOutputOptions {
    /// Whether to combine the values of equal keys.
    pub combine: bool,
    /// Whether to print packs instead of plain records.
    pub pack: bool,
    /// Whether to send this process's options to each reducer.
    pub broadcast_options: bool,
    /// Determines this process's share of a sample.
    pub mapper: MapperIdentity,
}

impl Engine<'_> {
    /// Runs the mapper of the first step, whose input is lines.
    pub fn map_lines(&self, input: &Input, context: TaskContext, options: MapOutputOptions) -> Result<()> {
        let reader = Reader::new(input, self.budget);
        let mut facts = self.facts.clone();
        // Starts from the distributed cache are those of the whole input, and the reducers have them too.
        let reads_starts = facts.starts.is_empty();
        if reads_starts {
            facts.read_starts(self.needs, &reader)?;
        }
        let steps = self.job.build_steps(&facts)?;
        self.check_splits(input, &steps)?;

        self.broadcast_options(context, options)?;
        if reads_starts {
            for start in &facts.starts {
                ControlRecordKind::Schema.broadcast(&SerializedStart::new(start, &steps), context.reducer_count)?;
            }
        }
        self.read_input(reader, &steps, |blocks| {
            self.print_records(steps.plan.shuffles[0], context, options, |config| (steps.plan.map)(blocks, config))
        })?;
        Ok(())
    }

    /// Runs the mapper of a later `step`, whose input is the records that the previous step's reducers printed.
    pub fn map_records(
        &self,
        input: &Input,
        step: usize,
        context: TaskContext,
        options: MapOutputOptions,
    ) -> Result<()> {
        let shuffle = self.job.build_steps(self.facts)?.plan.shuffles[step];
        self.broadcast_options(context, options)?;
        let reader_context = ReaderContext::new(self);
        let forward_records = |blocks: BlockIterator, config: EmitterConfig| {
            let mut record_reader = RecordReader::new(&reader_context, (shuffle.create_decoder)(config));
            blocks.for_each_block(|lines| record_reader.read_block(lines))?;
            record_reader.flush()
        };
        Reader::new(input, self.budget).read_in_parallel(None, |blocks| {
            self.print_records(shuffle, context, options, |config| forward_records(blocks, config))
        })?;
        Ok(())
    }

    /// Fails if a source begins in the middle of its file, and the job cannot process such a split.
    fn check_splits(&self, input: &Input, steps: &Steps) -> Result<()> {
        let Some(source) = input.sources.iter().find(|source| !source.starts_file()) else { return Ok(()) };
        let message = if self.needs.starts == Starts::ForAll && self.facts.starts.is_empty() {
            format!("this split of {} does not hold the file's header", source.label())
        } else if steps.plan.input_format.as_ref().is_some_and(|format| format.requires_whole_files()) {
            format!("{} has several splits, but skipping a footer requires the whole file", source.label())
        } else {
            return Ok(());
        };
        let hint =
            format!("use `mapline submit`, or add -D mapreduce.input.fileinputformat.split.minsize={}", i64::MAX);
        bail!(fault(message, hint))
    }

    fn broadcast_options(&self, context: TaskContext, options: MapOutputOptions) -> Result<()> {
        if options.broadcast_options {
            ControlRecordKind::Options.broadcast(self.options, context.reducer_count)?;
        }
        Ok(())
    }

    /// Prints the records that `emit_records` produces on this thread; in a sampling job, a sample of their keys.
    fn print_records(
        &self,
        shuffle: ShuffleSpec,
        context: TaskContext,
        options: MapOutputOptions,
        emit_records: impl FnOnce(EmitterConfig) -> Result<()>,
    ) -> Result<()> {
        let scheme = if context.sample.is_some() { Parting::First } else { shuffle.parting };
        let partitioner = Partitioner::new(context.reducer_count, scheme, self.facts.split_points.clone());
        let mut writer = RecordWriter::new(options.pack.then_some(partitioner), self.budget)?;
        let mut sampler =
            context.sample.map(|partition_count| KeySampler::new(partition_count, options.mapper, self.budget));

        // A sample weights each key by its number of values, so it may lose only those that exceed a limit.
        let combine = if sampler.is_some() { shuffle.value_limit.is_some() } else { options.combine };
        // This process buffers no records, so the combiner gets their share of the memory.
        let combiner_bytes = if combine { self.budget.spill_threshold() } else { 0 };
        let mut sink = |batch: Text| match &mut sampler {
            Some(sampler) => {
                sampler.add_batch(batch);
                Ok(())
            }
            None => writer.push(batch),
        };
        emit_records(
            EmitterConfig::for_wire(&mut sink, shuffle.value_limit, self.budget).with_combiner_bytes(combiner_bytes),
        )?;

        if let Some(sampler) = sampler {
            sampler.finish(&mut |batch| writer.push(batch))?;
        }
        writer.finish()
    }
}
