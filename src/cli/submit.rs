//! The command line of `submit`, which runs a job on Hadoop.

use anyhow::{Context, Result, anyhow};
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::options::JobConfig;
use super::run::{self, PathArgs};
use crate::engine::steps::facts::Facts;
use crate::engine::steps::program::Program;
use crate::hadoop::job_conf::JobConf;
use crate::hadoop::submit::{self, Executables, Mode, Submission};
use crate::util::error::UsageError;

pub const ABOUT: &str = "Run a job on Hadoop";

#[derive(Args)]
struct HadoopArgs {
    /// A Hadoop setting; it overrides mapline's, unless it would change the result
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = parse_setting, help_heading = "Hadoop")]
    settings: Vec<(String, String)>,

    /// Print the Hadoop commands instead of running them
    #[arg(long, conflicts_with = "overwrite", help_heading = "Hadoop")]
    dry_run: bool,
}

fn parse_setting(text: &str) -> Result<(String, String)> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).context("write KEY=VALUE")
}

/// Adds the arguments of `submit` to `base`. The example in `--help` starts with `invocation`.
pub fn command<P: Program>(base: Command, invocation: &str) -> Command {
    HadoopArgs::augment_args(run::add_job_arguments::<P>(base, invocation, "-o out"))
        .mut_arg("output", |arg| arg.required(true))
        .mut_arg("inputs", |arg| arg.help("Files, directories or globs on Hadoop's file system"))
        // Hadoop's client always prints the counters.
        .mut_arg("stats", |arg| arg.hide(true))
}

pub fn submit<P: Program>(job_name: &str, matches: &ArgMatches, executables: Executables) -> Result<()> {
    let mut paths = PathArgs::from_arg_matches(matches)?;
    let hadoop_args = HadoopArgs::from_arg_matches(matches)?;
    let mut job_config = JobConfig::new::<P>(matches)?;
    job_config.fill_file_sets(&mut paths.inputs)?;
    if paths.inputs.is_empty() && job_config.needs.file_sets.is_empty() {
        return Err(anyhow!("name an INPUT").context(UsageError));
    }
    let mut settings = JobConf::default();
    for (name, value) in &hadoop_args.settings {
        settings.set(name, value);
    }
    let mode = if hadoop_args.dry_run {
        Mode::DryRun
    } else if paths.overwrite {
        Mode::Overwrite
    } else {
        Mode::Create
    };
    submit::submit(&Submission {
        job_name,
        executables,
        job: &*job_config.job,
        needs: &job_config.needs,
        facts: job_config.with_side_files(Facts::default())?,
        options: job_config.arguments.clone(),
        input_options: job_config.create_input(Vec::new()),
        inputs: paths.inputs,
        output: paths.output.expect("-o is required"),
        output_codec: paths.compress,
        reducer_count: paths.reducers,
        settings,
        mode,
    })
}
