//! Runs a job: its map tasks in parallel, and then its reduce tasks.

use anyhow::Result;

use super::command::TaskCommand;
use super::comparator::Comparator;
use super::job::{Reducer, StreamingJob};
use super::line_format::LineFormat;
use super::map_output::MapOutputCollector;
use super::process::TaskProcess;
use super::reduce_input::Partition;
use super::scheduling::enable_batch_scheduling;
use super::splits::{InputSplit, compute_splits};
use super::task::{JobContext, Task};
use crate::engine::input::blocks::{LineEnding, LineIterator};
use crate::engine::input::source::Source;
use crate::engine::output::committer::{OutputCommitter, OutputOptions};
use crate::engine::shuffle::collect::Shuffle;
use crate::engine::shuffle::record::iter_records;
use crate::engine::steps::emit::{Emitter, EmitterConfig};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::counters::BYTES_SHUFFLED;
use crate::util::workers::run_tasks;

/// A part file's buffer is freed after a line has made it much larger than this.
const PART_BUFFER_BYTES: usize = 1 << 20;

/// Runs `job` on the files `sources`. With `overwrite`, it may replace an earlier job's output directory.
pub fn run_job(job: &StreamingJob, sources: &[Source], overwrite: bool, budget: Budget) -> Result<()> {
    enable_batch_scheduling();
    let splits = compute_splits(job.input_format, &job.conf, sources)?;
    let part_count = if job.reducer_count == 0 { splits.len() } else { job.reducer_count };
    let options = OutputOptions { part_count, codec: job.output_codec, overwrite };
    let output = OutputCommitter::new(&job.output_directory, options, budget, sources)?;
    let context = JobContext::new(job, splits.len(), budget.temp_dir)?;
    let runner = JobRunner { job, context: &context, splits: &splits, output: &output, budget };
    if job.reducer_count == 0 {
        runner.run_map_only_job()?;
    } else {
        runner.run_map_reduce_job()?;
    }
    context.stderr_log.print_counters();
    // This kills the remaining processes, before the output becomes visible.
    drop(context);
    output.commit()
}

struct JobRunner<'a> {
    job: &'a StreamingJob,
    context: &'a JobContext<'a>,
    splits: &'a [InputSplit<'a>],
    output: &'a OutputCommitter,
    budget: Budget<'a>,
}

impl JobRunner<'_> {
    /// Each mapper writes one part file.
    fn run_map_only_job(&self) -> Result<()> {
        let budget = Budget { thread_count: self.get_concurrency(self.splits.len()), ..self.budget };
        self.run_phase(self.splits.len(), |task_indices| {
            for task_index in task_indices {
                let split = &self.splits[task_index];
                let task = self.context.create_map_task(task_index, split)?;
                self.run_mapper(
                    &task,
                    split,
                    budget,
                    self.create_part_writer(task_index, &self.job.map_output_format),
                )?;
            }
            Ok(())
        })?;
        Ok(())
    }

    fn run_map_reduce_job(&self) -> Result<()> {
        let job = self.job;
        let reduce_concurrency = self.get_concurrency(job.reducer_count);
        let budget = Budget {
            thread_count: self.get_concurrency(self.splits.len()).max(reduce_concurrency).max(self.budget.thread_count),
            // With a combiner, the map tasks' own shuffles get the other half.
            memory_bytes: if job.combiner.is_some() { self.budget.memory_bytes / 2 } else { self.budget.memory_bytes },
            ..self.budget
        };

        let shuffle = Shuffle::new(budget);
        let collectors = self.run_map_phase(&shuffle, budget)?;
        let has_records: Vec<_> = (0..job.reducer_count)
            .map(|partition| collectors.iter().any(|collector| collector.has_records(partition)))
            .collect();
        if has_records.contains(&true) {
            self.report_missing_key_fields();
        }
        let shuffle_output =
            shuffle.finish(collectors.into_iter().map(MapOutputCollector::finish).collect::<Result<_>>()?)?;
        budget.counters.add(BYTES_SHUFFLED, shuffle_output.get_byte_count() as u64);

        let task_budget = Budget {
            thread_count: (self.budget.thread_count / reduce_concurrency).max(1),
            memory_bytes: budget.memory_bytes / reduce_concurrency,
            ..budget
        };
        self.run_phase(job.reducer_count, |partition_indices| {
            for index in partition_indices {
                let partition = Partition { job, shuffle_output: &shuffle_output, index, budget: task_budget };
                self.run_reduce_task(&partition, has_records[index])?;
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Adds the output of all map tasks to `shuffle`, and returns each thread's collector.
    fn run_map_phase<'s>(&'s self, shuffle: &'s Shuffle, budget: Budget) -> Result<Vec<MapOutputCollector<'s>>> {
        let job = self.job;
        let consumer_format = match job.reducer {
            Reducer::Identity => LineFormat::for_part_files(&job.conf, &job.map_output_format),
            Reducer::Aggregate => LineFormat::with_separator(b""),
            Reducer::Command(_) => job.reduce_input_format.clone(),
        };
        self.run_phase(self.splits.len(), |task_indices| {
            let mut collector = MapOutputCollector::new(job, consumer_format.clone(), shuffle.create_collector());
            for task_index in task_indices {
                let split = &self.splits[task_index];
                let task = self.context.create_map_task(task_index, split)?;
                match &job.combiner {
                    Some(combiner) => {
                        self.map_and_combine(&task, split, combiner, budget.single_threaded(), &mut collector)?
                    }
                    None => self.collect_map_output(&task, split, budget, &mut collector)?,
                }
            }
            Ok(collector)
        })
    }

    /// Runs the mapper on `split`, and passes its output lines to `consume_output`.
    fn run_mapper(
        &self,
        task: &Task,
        split: &InputSplit,
        budget: Budget,
        mut consume_output: impl FnMut(LineIterator) -> Result<()>,
    ) -> Result<()> {
        let record_reader = &self.job.record_reader;
        let Some(command) = &self.job.mapper else {
            let mut line_ends = Vec::new();
            return record_reader.read_split(split, budget, |block| {
                consume_output(LineIterator::new(block, LineEnding::Any, &mut line_ends))
            });
        };
        let mut process = TaskProcess::start(task, command, consume_output)?;
        record_reader.read_split(split, budget, |block| process.write_input(&block))?;
        process.finish()
    }

    /// Runs the mapper, and adds its output to `collector`. Equal lines are counted first, and then shuffled once.
    fn collect_map_output(
        &self,
        task: &Task,
        split: &InputSplit,
        budget: Budget,
        collector: &mut MapOutputCollector,
    ) -> Result<()> {
        let mut collect_batch = |batch: Text| {
            for (line, copy_count) in iter_records(batch) {
                collector.add_mapper_line(line, copy_count)?;
            }
            Ok(())
        };
        let mut line_counter = Emitter::<u64>::new(EmitterConfig::for_wire(&mut collect_batch, None, budget));
        self.run_mapper(task, split, budget, |lines| {
            for line in lines {
                line_counter.emit(line, &1);
            }
            line_counter.take_error()
        })?;
        line_counter.flush()
    }

    /// Runs the mapper, and then `combiner` once for each partition that has records, with `collector` as its output.
    fn map_and_combine(
        &self,
        task: &Task,
        split: &InputSplit,
        combiner: &TaskCommand,
        budget: Budget,
        collector: &mut MapOutputCollector,
    ) -> Result<()> {
        let job = self.job;
        let task_shuffle = Shuffle::new(budget);
        let mut task_collector =
            MapOutputCollector::new(job, job.reduce_input_format.clone(), task_shuffle.create_collector());
        self.collect_map_output(task, split, budget, &mut task_collector)?;
        let partition_indices: Vec<_> =
            (0..job.reducer_count).filter(|&index| task_collector.has_records(index)).collect();
        let shuffle_output = task_shuffle.finish(vec![task_collector.finish()?])?;
        for index in partition_indices {
            let mut process = TaskProcess::start(task, combiner, |mut lines: LineIterator| {
                lines.try_for_each(|line| collector.add_combiner_line(line, index))
            })?;
            let partition = Partition { job, shuffle_output: &shuffle_output, index, budget };
            partition.read_lines(|block| process.write_input(block))?;
            process.finish()?;
        }
        Ok(())
    }

    fn report_missing_key_fields(&self) {
        let comparator_fields = self.job.comparator.as_ref().and_then(Comparator::get_key_fields);
        for key_fields in self.job.partitioner.get_key_fields().into_iter().chain(comparator_fields) {
            key_fields.report_missing_field();
        }
    }

    fn run_reduce_task(&self, partition: &Partition, has_records: bool) -> Result<()> {
        let write_part = |block: &[u8]| self.output.write(partition.index, block);
        let command = match &self.job.reducer {
            Reducer::Identity => return partition.read_lines(write_part),
            Reducer::Aggregate => return partition.read_aggregates(write_part),
            Reducer::Command(command) => command,
        };
        let task = self.context.create_reduce_task(partition.index)?;
        let mut write_lines = self.create_part_writer(partition.index, &self.job.reduce_output_format);
        // Hadoop runs a reducer that has no records, but discards its output.
        let mut process =
            TaskProcess::start(&task, command, |lines| if has_records { write_lines(lines) } else { Ok(()) })?;
        partition.read_lines(|block| process.write_input(block))?;
        process.finish()
    }

    /// Returns a function that converts lines from `line_format`, and appends them to the part file `part_index`.
    fn create_part_writer(
        &self,
        part_index: usize,
        line_format: &LineFormat,
    ) -> impl FnMut(LineIterator) -> Result<()> {
        let part_format = LineFormat::for_part_files(&self.job.conf, line_format);
        let mut buffer = Buffer::default();
        move |lines| {
            buffer.reset(PART_BUFFER_BYTES);
            for line in lines {
                let (key, value) = line_format.split_line(line);
                part_format.write_value(value, buffer.push(key));
            }
            self.output.write(part_index, &buffer)
        }
    }

    /// How many of `task_count` tasks run at once: up to twice the thread count, if that avoids a last, partial round.
    fn get_concurrency(&self, task_count: usize) -> usize {
        let round_count = (task_count / self.budget.thread_count).max(1);
        task_count.div_ceil(round_count).max(1)
    }

    /// Distributes the indices of `task_count` tasks to threads that run `worker`. A failure cancels the running tasks.
    fn run_phase<R: Send>(
        &self,
        task_count: usize,
        worker: impl Fn(&mut dyn Iterator<Item = usize>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        run_tasks(0..task_count, self.get_concurrency(task_count), |task_indices| {
            worker(task_indices).inspect_err(|_| self.context.cancel_tasks())
        })
    }
}
