//! The `run` command, and the input and output options that it shares with `submit`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::builder::RangedU64ValueParser;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::monitor::Progress;
use super::options::{JobConfig, Threading, add_job_options};
use crate::engine::codec::Codec;
use crate::engine::input::discovery::find_sources;
use crate::engine::output::committer::{OutputCommitter, OutputOptions};
use crate::engine::output::partition::MAX_PARTITION_COUNT;
use crate::engine::output::writer::OutputWriter;
use crate::engine::steps::facts::Facts;
use crate::engine::steps::program::{Program, REDUCE_OPTIONS};
use crate::util::error::UsageError;

pub const ABOUT_RUN: &str = "Run a job in this process, on every core";

/// Adds the options of an execution mode to a command. The string is the command line up to the job's name, for the
/// example.
pub type CommandBuilder = fn(Command, &str) -> Command;

/// The parser of `--reducers`.
pub fn create_reducer_count_parser() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MAX_PARTITION_COUNT as u64)
}

#[derive(Args)]
pub struct PathArgs {
    /// Files, directories or globs [default: standard input]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Write part files to this new directory
    #[arg(short, long, value_name = "DIR", help_heading = REDUCE_OPTIONS)]
    pub output: Option<PathBuf>,

    /// The number of part files
    #[arg(short, long, value_name = "N", default_value = "1", value_parser = create_reducer_count_parser(), help_heading = REDUCE_OPTIONS)]
    pub reducers: usize,

    /// Compress the part files, which get Hadoop's suffix for CODEC
    #[arg(long, value_name = "CODEC", requires = "output", help_heading = REDUCE_OPTIONS)]
    pub compress: Option<Codec>,

    /// Replace an earlier job's output in DIR, once this job has succeeded
    #[arg(long, requires = "output", help_heading = REDUCE_OPTIONS)]
    pub overwrite: bool,
}

/// Adds the job's options and [`PathArgs`] to `command`. Its example is `invocation`, the job's example options and
/// inputs, and `example_output`.
pub fn add_job_arguments<P: Program>(command: Command, invocation: &str, example_output: &str) -> Command {
    let arguments: Vec<_> = [invocation, P::EXAMPLE, P::EXAMPLE_INPUTS, example_output]
        .into_iter()
        .filter(|text| !text.is_empty())
        .collect();
    PathArgs::augment_args(add_job_options::<P>(command)).after_help(format!("Example:\n  {}", arguments.join(" ")))
}

/// The [`CommandBuilder`] of `run`.
pub fn create_run_command<P: Program>(base: Command, invocation: &str) -> Command {
    add_job_arguments::<P>(base, invocation, "")
}

pub fn run_job<P: Program>(matches: &ArgMatches) -> Result<()> {
    let PathArgs { mut inputs, output, reducers, compress, overwrite } = PathArgs::from_arg_matches(matches)?;
    if reducers > 1 && output.is_none() {
        return Err(anyhow!("-r {reducers} needs -o DIR for the part files").context(UsageError));
    }
    let output_options = OutputOptions { part_count: reducers, codec: compress, overwrite };
    let mut job_config = JobConfig::new::<P>(matches)?;
    job_config.fill_file_sets(&mut inputs)?;
    let facts = job_config.with_side_files(Facts::default())?;
    let input = job_config.create_input(find_sources(&inputs, &job_config.needs.file_sets)?);
    let progress = Progress::new(&input.sources);
    // Rows that are printed to the terminal would mix with the progress bar.
    let conflicting_progress = progress.as_ref().filter(|_| io::stdout().is_terminal());
    let before_printing = || conflicting_progress.into_iter().for_each(Progress::clear);
    job_config.run_engine(&facts, Threading::Parallel, progress.as_ref(), |engine| {
        let create_committer = |path| OutputCommitter::new(path, output_options, engine.budget, &input.sources);
        let directory = output.as_deref().map(create_committer).transpose()?;
        engine.run(&input, OutputWriter::new(directory, &before_printing))
    })
}
