//! The command line of `mapline streaming`, which runs a Hadoop Streaming command on this machine.

use std::ffi::OsString;

use anyhow::{Context, Result, anyhow};
use clap::{CommandFactory, Parser};

use super::monitor::{self, Progress};
use super::resources::Resources;
use crate::streaming::args::StreamingArgs;
use crate::streaming::input_files::list_input_files;
use crate::streaming::job::StreamingJob;
use crate::streaming::run::run_job;
use crate::util::counters::Counters;
use crate::util::error::UsageError;

pub const NAME: &str = "streaming";

/// [`StreamingArgs`] parses these options, because clap has no long options with a single dash.
const HADOOP_OPTIONS_HELP: &str = "\
Hadoop's generic options (Hadoop requires them first):
  -D NAME=VALUE           A setting; also -jobconf
  -conf FILE              Read settings from an XML configuration file
  -files A,B#ALIAS        Distribute files to each task's working directory; also -file and -cacheFile
  -archives A,B#ALIAS     Unpack tar, tar.gz, tgz, zip or jar files there; also -cacheArchive
  -fs file:///            The local file system, which is the only one
  -libjars JARS           Ignored

Hadoop's streaming options:
  -input PATH...          Files, directories or globs
  -output DIR             Write part files to this new directory
  -mapper CMD             A program and its arguments, without a shell
  -combiner CMD           A reducer for each mapper's records
  -reducer CMD            A program, or aggregate [default: the sorted records are the result]
  -numReduceTasks N       With 0, each mapper's output is a part file [default: 1]
  -partitioner CLASS      org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner
  -inputformat CLASS      KeyValueTextInputFormat, org.apache.hadoop.mapred.lib.NLineInputFormat
                          or org.apache.hadoop.mapred.lib.CombineTextInputFormat
  -cmdenv NAME=VALUE      An environment variable for the programs

Example:
  mapline streaming -input in.txt -output out -mapper 'cut -f 1' -reducer 'uniq -c'";

/// Run a Hadoop Streaming command on this machine, without Java
#[derive(Parser)]
#[command(name = NAME, no_binary_name = true, after_help = HADOOP_OPTIONS_HELP)]
#[command(override_usage = "mapline streaming [OPTIONS] -input PATH -output DIR -mapper CMD")]
struct Options {
    /// Replace an earlier job's output in DIR, once this job has succeeded
    #[arg(long)]
    overwrite: bool,

    #[command(flatten)]
    resources: Resources,
}

/// The definition for help, manual pages and shell completions.
pub fn command() -> clap::Command {
    Options::command()
}

/// Runs the subcommand with the `arguments` that follow its name.
pub fn main(arguments: impl Iterator<Item = OsString>) -> Result<()> {
    let arguments = arguments.map(|argument| argument.into_string().map_err(|text| anyhow!("{text:?} is not UTF-8")));
    let args = arguments.collect::<Result<_>>().and_then(StreamingArgs::parse).context(UsageError)?;
    let Options { overwrite, resources } = Options::try_parse_from(&args.mapline_args)?;
    let job = StreamingJob::from_args(&args).context(UsageError)?;
    let sources = list_input_files(&job)?;
    let counters = Counters::default();
    let budget = resources.create_budget(&counters)?;
    let progress = Progress::new(&sources);
    monitor::run_monitored(&counters, progress.as_ref(), false, || run_job(&job, &sources, overwrite, budget))
}
