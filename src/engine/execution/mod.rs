//! Connects input, steps and output for each execution mode:
//!
//! | module | input | processing | output |
//! |---|---|---|---|
//! | [`run`] | lines | the mapper, then each step's shuffle and reducer | part files or standard output |
//! | [`map`] | lines | the mapper | records on standard output |
//! | [`reduce`] | records | each step's shuffle and reducer | standard output |
//!
//! With several reducers on Hadoop, each step is a separate job, identified by a [`TaskContext`]. Its reducers print the
//! next step's records as packs, and the next job's mappers partition them. A step with range partitioning is preceded
//! by a job that computes split points from a [`sample`].

pub mod job_options;
pub mod map;
mod record_reader;
pub mod reduce;
mod reduce_phase;
pub mod run;
pub mod sample;
mod sorted_input;

use anyhow::Result;

use crate::engine::input::reader::{BlockIterator, Reader, RowLayout};
use crate::engine::steps::Steps;
use crate::engine::steps::facts::{Facts, Needs};
use crate::engine::steps::program::Program;
use crate::util::budget::Budget;
use job_options::JobOptions;

/// The object-safe part of [`Program`].
pub trait PlanBuilder: Sync {
    fn build_steps(&self, facts: &Facts) -> Result<Steps<'_>>;
}

impl<P: Program> PlanBuilder for P {
    fn build_steps(&self, facts: &Facts) -> Result<Steps<'_>> {
        Program::steps(self, facts)
    }
}

/// A job with its options and resources.
pub struct Engine<'a> {
    pub job: &'a dyn PlanBuilder,
    pub needs: &'a Needs,
    /// The facts that are known before any input is read.
    pub facts: &'a Facts,
    pub options: &'a JobOptions,
    pub budget: Budget<'a>,
}

/// The part of a job that a mapper or reducer process runs.
#[derive(Clone, Copy)]
pub struct TaskContext {
    /// The number of reducer processes.
    pub reducer_count: usize,
    /// The index of the only step to run. If `None`, the reducer runs all steps.
    pub step: Option<usize>,
    /// Set in the job that samples the keys of `step`: the number of partitions to compute split points for.
    pub sample: Option<usize>,
}

impl Engine<'_> {
    /// Reads the input in the format of `steps`, with `work` on each thread.
    fn read_input<T: Send>(
        &self,
        reader: Reader,
        steps: &Steps,
        work: impl Fn(BlockIterator) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.needs.check_file_names(reader.get_sources())?;
        let format = steps.plan.input_format.as_deref();
        let layout = format.map(|format| RowLayout { preamble: &self.needs.preamble, format });
        let results = reader.read_in_parallel(layout, work)?;
        if let Some(format) = format {
            format.report(self.budget.counters);
        }
        Ok(results)
    }

    /// The budget of each shuffle in a process that runs `step_count` steps. At most two hold records at a time.
    fn get_shuffle_budget(&self, step_count: usize) -> Budget<'_> {
        Budget { memory_bytes: self.budget.memory_bytes / step_count.min(2), ..self.budget }
    }
}
