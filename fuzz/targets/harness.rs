//! Runs a job in this process, on one thread and with the smallest memory budget.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Command;
use tempfile::NamedTempFile;

use crate::engine::execution::job_options::JobOptions;
use crate::engine::execution::reduce::ReduceInputOptions;
use crate::engine::execution::{Engine, TaskContext};
use crate::engine::input::discovery::find_sources;
use crate::engine::input::reader::Input;
use crate::engine::output::writer::OutputWriter;
use crate::util::budget::Budget;
use crate::{Counters, Facts, Program};

/// What the fuzzer's bytes are to the job.
#[derive(Clone, Copy)]
pub enum InputMode {
    /// The input of `mapline run`.
    Lines,
    /// The input of `JOB-reduce`.
    Records(ReduceInputOptions),
}

/// A job type with command-line options, in which `FILE` stands for the path of the input.
pub struct JobCase {
    run_job: fn(&str, &[u8], InputMode) -> Result<()>,
    options: &'static str,
}

impl JobCase {
    pub const fn new<P: Program>(options: &'static str) -> Self {
        Self { run_job: run_job::<P>, options }
    }

    /// Ignores the job's error, which is a valid response to invalid input.
    pub fn run(&self, bytes: &[u8], mode: InputMode) {
        let _ = (self.run_job)(self.options, bytes, mode);
    }
}

pub fn create_budget(counters: &Counters) -> Budget<'_> {
    Budget { memory_bytes: Budget::MIN_THREAD_BYTES, thread_count: 1, temp_dir: "/tmp".as_ref(), counters }
}

pub fn create_input_file(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn run_job<P: Program>(options: &str, bytes: &[u8], mode: InputMode) -> Result<()> {
    let file = create_input_file(bytes);
    let paths = [PathBuf::from(file.path())];
    let arguments = shlex::split(&options.replace("FILE", file.path().to_str().unwrap())).unwrap();
    let matches = P::augment_args(Command::new("job").no_binary_name(true)).try_get_matches_from(arguments).unwrap();
    let job = P::from_arg_matches(&matches).unwrap();

    let needs = job.needs().unwrap();
    let counters = Counters::default();
    let budget = create_budget(&counters);
    let engine = Engine { job: &job, needs: &needs, facts: &Facts::default(), options: &JobOptions::default(), budget };
    match mode {
        InputMode::Lines => {
            let input = Input { skip_bad: true, ..Input::from_text(find_sources(&paths, &needs.file_sets)?) };
            engine.run(&input, OutputWriter::new(None, &|| {}))
        }
        InputMode::Records(input_options) => {
            let context = TaskContext { reducer_count: 1, step: None, sample: None };
            engine.reduce(&Input::from_records(find_sources(&paths, &[])?), context, input_options)
        }
    }
}
