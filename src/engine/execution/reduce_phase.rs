//! Runs a step's reducer on its shuffle, then the later steps, and writes the result.

use std::sync::Mutex;

use anyhow::Result;

use crate::engine::output::page::RowPage;
use crate::engine::output::partition::{Parting, Partitioner};
use crate::engine::output::rows::Output;
use crate::engine::output::writer::OutputWriter;
use crate::engine::shuffle::bucket::Bucket;
use crate::engine::shuffle::collect::{Collector, Shuffle, ShuffleOutput};
use crate::engine::shuffle::ordered_writer::{FlushPage, Page, write_buckets_in_order};
use crate::engine::steps::emit::EmitterConfig;
use crate::engine::steps::{BucketReducer, ShuffleSpec, Steps};
use crate::engine::wire::records::RecordWriter;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::counters::{BYTES_REDUCED, BYTES_SHUFFLED, Counters, RECORDS_WRITTEN};
use crate::util::workers::run_tasks;

/// What a process produces.
#[expect(clippy::large_enum_variant, reason = "a process has only one")]
pub enum ReduceTarget<'a> {
    /// The rows of the last step. `is_single_reducer` is false in one of several reducer processes.
    Rows { writer: OutputWriter<'a>, is_single_reducer: bool },
    /// The next step's records, as compressed batches on standard output. Only one step is run.
    Packs,
}

/// Reduces a shuffle. It may be called several times, with ascending and disjoint key ranges.
pub type ShuffleConsumer<'c> = &'c mut dyn FnMut(&ShuffleOutput) -> Result<()>;

pub struct ReducePhase<'p, 'a> {
    pub shuffles: &'p [ShuffleSpec],
    /// Called only once a shuffle is complete, because a reducer process may get its facts from its input records.
    pub get_steps: &'p dyn Fn() -> Result<&'p Steps<'a>>,
    pub budget: Budget<'p>,
}

/// One thread's destination for the records of the next step.
trait RecordSink: Send {
    fn push_batch(&mut self, batch: Text) -> Result<()>;
}

impl RecordSink for Collector<'_> {
    fn push_batch(&mut self, batch: Text) -> Result<()> {
        self.push(batch)
    }
}

impl RecordSink for RecordWriter<'_> {
    fn push_batch(&mut self, batch: Text) -> Result<()> {
        self.push(batch)
    }
}

/// [`EmitterConfig::for_shuffle`] or [`EmitterConfig::for_wire`].
type ConfigureEmitter =
    for<'e> fn(&'e mut (dyn FnMut(Text) -> Result<()> + 'e), Option<u64>, Budget<'e>) -> EmitterConfig<'e>;

/// The sinks that no thread is using, which are reused for the next batch of buckets.
struct SinkPool<'s, S> {
    idle_sinks: Mutex<Vec<S>>,
    create_sink: &'s (dyn Fn() -> Result<S> + Sync),
    configure_emitter: ConfigureEmitter,
}

/// One thread's state in the last step.
#[derive(Default)]
struct RowWorker<'a> {
    reducer: Option<Box<BucketReducer<'a>>>,
    scratch: Buffer,
}

impl<'p, 'a> ReducePhase<'p, 'a> {
    /// Reduces the shuffles that `produce` passes to its argument as the step `first_step`, and continues to `target`.
    pub fn run(
        &self,
        first_step: usize,
        target: ReduceTarget<'p>,
        produce: impl FnOnce(ShuffleConsumer) -> Result<()>,
    ) -> Result<()> {
        let ReduceTarget::Rows { writer, is_single_reducer } = target else {
            return self.print_next_step(first_step, produce);
        };
        let last_step = self.shuffles.len() - 1;
        if first_step == last_step {
            produce(&mut |shuffled| self.write_rows(shuffled, &writer))?;
        } else {
            let mut shuffled = self.shuffle_next_step(first_step, produce)?;
            for step in first_step + 1..last_step {
                shuffled = self.shuffle_next_step(step, move |consume| consume(&shuffled))?;
            }
            self.write_rows(&shuffled, &writer)?;
        }
        ((self.get_steps)()?.check_counters)(self.budget.counters, is_single_reducer)?;
        writer.finish()
    }

    /// Runs the intermediate reducer of `step`, and prints its records.
    fn print_next_step(&self, step: usize, produce: impl FnOnce(ShuffleConsumer) -> Result<()>) -> Result<()> {
        let budget = self.budget;
        let writers = SinkPool {
            idle_sinks: Mutex::default(),
            create_sink: &|| RecordWriter::new(Some(Partitioner::single()), budget),
            configure_emitter: |sink, value_limit, budget| EmitterConfig::for_wire(sink, value_limit, budget),
        };
        produce(&mut |shuffled| self.reduce_to_sinks(step, shuffled, &writers))?;
        writers.idle_sinks.into_inner().unwrap().into_iter().try_for_each(RecordWriter::finish)
    }

    /// Runs the intermediate reducer of `step`, and shuffles its records.
    fn shuffle_next_step(
        &self,
        step: usize,
        produce: impl FnOnce(ShuffleConsumer) -> Result<()>,
    ) -> Result<ShuffleOutput<'p>> {
        let next_shuffle = Shuffle::new(self.budget);
        let collectors = SinkPool {
            idle_sinks: Mutex::default(),
            create_sink: &|| Ok(next_shuffle.create_collector()),
            configure_emitter: |sink, value_limit, budget| EmitterConfig::for_shuffle(sink, value_limit, budget),
        };
        produce(&mut |shuffled| self.reduce_to_sinks(step, shuffled, &collectors))?;
        next_shuffle.finish(collectors.idle_sinks.into_inner().unwrap())
    }

    /// Reduces the buckets on all threads, in any order. Each thread emits into one sink.
    fn reduce_to_sinks<S: RecordSink>(&self, step: usize, shuffled: &ShuffleOutput, sinks: &SinkPool<S>) -> Result<()> {
        let reduce_buckets = &(self.get_steps)()?.plan.intermediate_reducers[step];
        let (value_limit, budget) = (self.shuffles[step + 1].value_limit, self.budget);
        budget.counters.add(BYTES_SHUFFLED, shuffled.get_byte_count() as u64);
        shuffled.for_each_bucket_batch(&[], budget, &mut |buckets| {
            let used_sinks = run_tasks(buckets.iter().copied(), budget.thread_count, |buckets| {
                let idle_sink = sinks.idle_sinks.lock().unwrap().pop();
                let mut sink = idle_sink.map_or_else(sinks.create_sink, Ok)?;
                let mut buckets = buckets.inspect(|bucket| count_reduced_bytes(*bucket, budget));
                let mut push_batch = |batch: Text| sink.push_batch(batch);
                reduce_buckets(&mut buckets, (sinks.configure_emitter)(&mut push_batch, value_limit, budget))?;
                Ok(sink)
            })?;
            sinks.idle_sinks.lock().unwrap().extend(used_sinks);
            Ok(())
        })
    }

    /// Runs the last reducer on all threads, and writes the rows in key order.
    fn write_rows(&self, shuffled: &ShuffleOutput, writer: &OutputWriter) -> Result<()> {
        let (steps, budget) = ((self.get_steps)()?, self.budget);
        budget.counters.add(BYTES_SHUFFLED, shuffled.get_byte_count() as u64);
        let part_count = writer.get_part_count();
        let scheme = if part_count > 1 { self.shuffles[self.shuffles.len() - 1].parting } else { Parting::First };
        if scheme == Parting::Ranges {
            writer.partition_by_range(self.count_rows(shuffled)?);
        }
        let write_bucket = |worker: &mut RowWorker<'a>, bucket: Bucket, page: &mut _, send: &mut FlushPage<RowPage>| {
            let mut flush_page = |page: &mut RowPage| {
                if scheme == Parting::Hash {
                    page.group_by_partition(&mut worker.scratch);
                    worker.scratch.reset(budget.block_bytes());
                }
                send(page)?;
                writer.write_full_blocks()
            };
            let partition_count = if scheme == Parting::First { 1 } else { part_count };
            let partitioner = Partitioner::new(partition_count, scheme, Vec::new());
            let mut out = Output::new(page, partitioner, &mut flush_page, budget);
            worker.reducer.get_or_insert_with(&steps.create_reducer)(bucket, &mut out)?;
            count_reduced_bytes(bucket, budget);
            out.finish()
        };
        write_buckets_in_order(shuffled, &[], budget, write_bucket, |page| writer.append_page(&steps.header, page))
    }

    /// Runs the last reducer and discards its output, to count the rows. Range partitioning needs that number first,
    /// and this needs neither memory nor temporary space for the result.
    fn count_rows(&self, shuffled: &ShuffleOutput) -> Result<u64> {
        let steps = (self.get_steps)()?;
        let trial_counters = Counters::default();
        let budget = Budget { counters: &trial_counters, ..self.budget };
        let discard_page = |page: &mut RowPage| {
            page.reset(budget.block_bytes());
            Ok(())
        };
        shuffled.for_each_bucket_batch(&[], self.budget, &mut |buckets| {
            run_tasks(buckets.iter().copied(), budget.thread_count, |buckets| {
                let (mut page, mut flush_page) = (RowPage::default(), discard_page);
                let mut out = Output::new(&mut page, Partitioner::single(), &mut flush_page, budget);
                let mut reduce_bucket = (steps.create_reducer)();
                for bucket in buckets {
                    reduce_bucket(bucket, &mut out)?;
                }
                out.finish()
            })?;
            Ok(())
        })?;
        Ok(trial_counters.get(RECORDS_WRITTEN))
    }
}

/// Advances the progress bar.
fn count_reduced_bytes(bucket: Bucket, budget: Budget) {
    budget.counters.add(BYTES_REDUCED, bucket.get_byte_count() as u64);
}
