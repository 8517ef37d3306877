//! A reducer process.

use std::cell::OnceCell;

use anyhow::{Result, bail};

use super::record_reader::{ReaderContext, RecordReader};
use super::reduce_phase::{ReducePhase, ReduceTarget, ShuffleConsumer};
use super::sorted_input::shuffle_sorted_records;
use super::{Engine, TaskContext, sample};
use crate::engine::input::reader::{Input, Reader};
use crate::engine::output::writer::OutputWriter;
use crate::engine::shuffle::collect::Shuffle;
use crate::engine::steps::emit::EmitterConfig;
use crate::engine::steps::facts::Facts;
use crate::engine::steps::{ShuffleSpec, Steps};
use crate::text::Text;
use crate::util::budget::Budget;
use crate::util::error::fault;

/// What a reducer may assume about its records.
#[derive(Clone, Copy)]
pub struct ReduceInputOptions {
    /// Whether the records are in byte order of their keys.
    pub sorted: bool,
    /// Whether this process may be Hadoop's `-combiner`, whose output is read as records again.
    pub combiner: bool,
}

impl Engine<'_> {
    pub fn reduce(&self, input: &Input, context: TaskContext, options: ReduceInputOptions) -> Result<()> {
        // The mappers' starts arrive among the records. They cannot change the shuffles, so steps that are built without
        // them suffice for reading the records.
        let initial_steps = self.build_reducer_steps(self.facts, context)?;
        if options.combiner && !initial_steps.rows_are_records {
            let message = "this reducer cannot be a combiner: its rows are not records";
            bail!(fault(message, "drop -combiner: mappers combine"));
        }
        let mut reader_context = ReaderContext::new(self);
        reader_context.is_combiner = options.combiner;
        let final_steps = OnceCell::new();
        let get_final_steps = || match final_steps.get() {
            Some(steps) => Ok(steps),
            None => {
                let steps = self.build_reducer_steps(&reader_context.get_facts(), context)?;
                Ok(final_steps.get_or_init(|| steps))
            }
        };

        let shuffles = &initial_steps.plan.shuffles;
        let only_step = context.step.filter(|_| context.sample.is_none());
        let target = if only_step.is_some_and(|step| step + 1 < shuffles.len()) {
            ReduceTarget::Packs
        } else {
            ReduceTarget::Rows {
                writer: OutputWriter::new(None, &|| {}),
                is_single_reducer: context.reducer_count == 1,
            }
        };
        let first_step = only_step.unwrap_or(0);
        let budget = self.get_shuffle_budget(shuffles.len() - first_step);
        let shuffle_records = if options.sorted { shuffle_sorted_records } else { shuffle_unsorted_records };
        ReducePhase { shuffles, get_steps: &get_final_steps, budget }.run(first_step, target, |consume| {
            shuffle_records(Reader::new(input, budget), &reader_context, shuffles[first_step], budget, consume)
        })?;

        if !reader_context.has_mapper_options() {
            self.options.report_unchecked_map_options();
        }
        Ok(())
    }

    fn build_reducer_steps(&self, facts: &Facts, context: TaskContext) -> Result<Steps<'_>> {
        match context.sample {
            Some(partition_count) => Ok(sample::create_split_point_steps(partition_count)),
            None => self.job.build_steps(facts),
        }
    }
}

/// Reads records in any order on all threads, and passes them to `consume` as one shuffle.
fn shuffle_unsorted_records(
    reader: Reader,
    context: &ReaderContext,
    spec: ShuffleSpec,
    budget: Budget,
    consume: ShuffleConsumer,
) -> Result<()> {
    let shuffle = Shuffle::new(budget);
    let collectors = reader.read_in_parallel(None, |blocks| {
        let mut collector = shuffle.create_collector();
        {
            let mut sink = |batch: Text| collector.push(batch);
            let decoder = (spec.create_decoder)(EmitterConfig::for_shuffle(&mut sink, spec.value_limit, budget));
            let mut record_reader = RecordReader::new(context, decoder);
            blocks.for_each_block(|lines| record_reader.read_block(lines))?;
            record_reader.flush()?;
        }
        Ok(collector)
    })?;
    consume(&shuffle.finish(collectors)?)
}
