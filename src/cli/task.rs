//! The mapper and reducer executables, `JOB-map` and `JOB-reduce`.
//!
//! Their environment provides their [`TaskContext`]: the number of reducers, and under `submit` the step to run.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Error, Result, anyhow};
use clap::{Args, Command, FromArgMatches};

use super::options::{JobConfig, Threading, add_job_options, add_option_hint};
use super::run_main;
use crate::engine::execution::TaskContext;
use crate::engine::execution::map::MapOutputOptions;
use crate::engine::execution::reduce::ReduceInputOptions;
use crate::engine::execution::sample::MapperIdentity;
use crate::engine::input::discovery::find_sources;
use crate::engine::input::reader::Input;
use crate::engine::output::partition::Parting;
use crate::engine::steps::ShuffleSpec;
use crate::engine::steps::facts::Facts;
use crate::engine::steps::program::{MAP_OPTIONS, Program, REDUCE_OPTIONS};
use crate::engine::wire::control::broadcast_failure;
use crate::hadoop::split::Split;
use crate::hadoop::{packing, task};
use crate::util::error::{BrokenPipe, UsageError, fault};
use crate::util::pipe::enlarge_pipe;
use crate::util::signals::{register_cleanup, run_uninterrupted};

/// How long a mapper that received a signal waits to write its failure record. The write blocks if no process reads.
const FAILURE_WRITE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TaskKind {
    Mapper,
    Reducer,
}

#[derive(Args)]
struct TaskArgs {
    /// Files, directories or globs [default: standard input]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// Disable the combiner: print every record, in input order
    #[arg(long, help_heading = MAP_OPTIONS)]
    no_combine: bool,

    /// Print compressed batches of records, which Hadoop shuffles much faster [default: on Hadoop, when that is safe]
    #[arg(long, help_heading = MAP_OPTIONS)]
    pack: bool,

    /// Print plain records on Hadoop too; implied by --no-combine
    #[arg(long, conflicts_with = "pack", help_heading = MAP_OPTIONS)]
    no_pack: bool,

    /// The input is sorted by key in byte order: stream the result, in constant memory
    #[arg(long, help_heading = REDUCE_OPTIONS)]
    sorted: bool,
}

/// The command line of `NAME-map` or `NAME-reduce`. Each accepts the other's options, but omits them from its help.
pub(super) fn create_command<P: Program>(name: &str, kind: TaskKind) -> Command {
    let (suffix, noun, hidden_heading) = match kind {
        TaskKind::Mapper => ("map", "mapper", REDUCE_OPTIONS),
        TaskKind::Reducer => ("reduce", "reducer", MAP_OPTIONS),
    };
    let command = add_job_options::<P>(Command::new(format!("{name}-{suffix}")));
    let about = format!("{} (the {noun})", command.get_about().cloned().unwrap_or_default());
    let options = if P::EXAMPLE.is_empty() { String::new() } else { format!(" {}", P::EXAMPLE) };
    // clap wraps long lines, which would break the command. A shell continues the line after a pipe.
    let example = format!("{name}-map{options} {} |\n    sort | {name}-reduce{options}", P::EXAMPLE_INPUTS);
    TaskArgs::augment_args(command)
        .mut_args(|arg| if arg.get_help_heading() == Some(hidden_heading) { arg.hide(true) } else { arg })
        // A mapper buffers no records, so it never spills.
        .mut_arg("temp_dir", |arg| arg.hide(kind == TaskKind::Mapper))
        .about(about)
        .version(env!("CARGO_PKG_VERSION"))
        .after_help(format!("The mapper and the reducer take the same options.\n\nExample:\n  {example}"))
}

/// The `main` function of a job's mapper, `NAME-map`.
pub fn map_main<P: Program>(name: &str) -> ExitCode {
    run_task::<P>(name, TaskKind::Mapper, env::args_os().collect())
}

/// The `main` function of a job's reducer, `NAME-reduce`.
pub fn reduce_main<P: Program>(name: &str) -> ExitCode {
    run_task::<P>(name, TaskKind::Reducer, env::args_os().collect())
}

pub(super) fn run_task<P: Program>(name: &str, kind: TaskKind, arguments: Vec<OsString>) -> ExitCode {
    let parse_arguments = || parse_arguments::<P>(name, kind, arguments);
    match kind {
        TaskKind::Mapper => run_main(Some(notify_reducers), || parse_arguments().and_then(run_mapper)),
        TaskKind::Reducer => run_main(None, || parse_arguments().and_then(run_reducer)),
    }
}

struct TaskConfig {
    job: JobConfig,
    args: TaskArgs,
}

fn parse_arguments<P: Program>(name: &str, kind: TaskKind, arguments: Vec<OsString>) -> Result<TaskConfig> {
    let arguments = arguments.into_iter().chain(task::read_list_variable(task::OPTIONS));
    let matches = create_command::<P>(name, kind)
        .try_get_matches_from(arguments)
        .map_err(|error| add_option_hint(error, P::ELSEWHERE))?;
    Ok(TaskConfig { job: JobConfig::new::<P>(&matches)?, args: TaskArgs::from_arg_matches(&matches)? })
}

/// Loads the side files and what `submit` has distributed. Fails if the job has several reducers, and needs more than
/// one hash-partitioned step from a Hadoop job that `submit` did not start.
fn load_facts(job: &JobConfig, context: TaskContext) -> Result<Facts> {
    let requires_one_step = context.reducer_count > 1 && context.step.is_none();
    let facts = job.with_side_files(task::load_facts()?)?;
    if requires_one_step
        && !matches!(job.job.build_steps(&facts)?.plan.shuffles[..], [ShuffleSpec { parting: Parting::Hash, .. }])
    {
        let message = format!("with these options the job needs a single reducer here, not {}", context.reducer_count);
        let hint = "use one reducer; `mapline submit` and `mapline run` support several";
        return Err(fault(message, hint).context(UsageError));
    }
    Ok(facts)
}

fn run_mapper(TaskConfig { mut job, mut args }: TaskConfig) -> Result<()> {
    let _signal_guard = register_cleanup(notify_reducers_of_signal)?;
    // The pipe buffers of a user have a total limit. Under Hadoop, a mapper gains more from enlarging its input pipe.
    if !task::is_task() {
        enlarge_pipe(io::stdout());
    }
    let context = task::load_context()?;
    let facts = load_facts(&job, context)?;
    let options = resolve_output_options(&job, &args)?;

    if let Some(step @ 1..) = context.step {
        let input = Input::from_records(find_sources(&args.inputs, &[])?);
        job.run_engine(&facts, Threading::Parallel, None, |engine| engine.map_records(&input, step, context, options))?;
    } else {
        let reads_hadoop_split = task::is_task() && args.inputs.is_empty();
        job.fill_file_sets(&mut args.inputs)?;
        let split = reads_hadoop_split.then(|| Split::receive(&job.needs.file_sets)).transpose()?;
        let sources = match &split {
            Some(split) => split.sources.clone(),
            None => find_sources(&args.inputs, &job.needs.file_sets)?,
        };
        let input = job.create_input(sources);
        let threading = if args.no_combine { Threading::Sequential } else { Threading::Parallel };
        job.run_engine(&facts, threading, None, |engine| engine.map_lines(&input, context, options))?;
    }
    // Ctrl-C also terminates the process that writes the input, and the resulting EOF must not count as success.
    run_uninterrupted(|| anyhow::Ok(()))?;
    task::report_completion();
    Ok(())
}

fn resolve_output_options(job: &JobConfig, args: &TaskArgs) -> Result<MapOutputOptions> {
    let pack = args.pack || (!args.no_pack && !args.no_combine && packing::is_safe());
    let mapper = MapperIdentity { index: task::get_task_index()?, mapper_count: task::get_mapper_count()? };
    let broadcast_options = if task::is_submitted() {
        // All tasks have the same options. But Hadoop Streaming discards the output and the counters of a reducer that
        // receives no record, so one mapper sends a record to each.
        mapper.index == 0
    } else {
        // Plain records may go to a user's own reducer, so they have no control record unless the job requires it.
        job.needs.same_options || pack
    };
    Ok(MapOutputOptions { combine: !args.no_combine, pack, broadcast_options, mapper })
}

fn notify_reducers(error: &Error) {
    let is_help_request = error.downcast_ref::<clap::Error>().is_some_and(|error| !error.use_stderr());
    if !is_help_request && !error.is::<BrokenPipe>() && !io::stdout().is_terminal() {
        broadcast_failure(error, task::get_reducer_count().unwrap_or(1));
    }
}

/// Writes the failure record on another thread, because it must wait for any write that is in progress.
fn notify_reducers_of_signal() {
    let (completion_sender, completion_receiver) = mpsc::channel();
    thread::spawn(move || {
        notify_reducers(&anyhow!("it was ended by a signal"));
        completion_sender.send(())
    });
    let _ = completion_receiver.recv_timeout(FAILURE_WRITE_TIMEOUT);
}

fn run_reducer(TaskConfig { mut job, args }: TaskConfig) -> Result<()> {
    // A program that sets this variable, even to the empty list, gives the same options to both executables.
    if env::var_os(task::OPTIONS).is_some() {
        job.trust_map_options();
    }
    enlarge_pipe(io::stdout());
    let context = task::load_context()?;
    let facts = load_facts(&job, context)?;
    let input = Input::from_records(find_sources(&args.inputs, &[])?);
    let options = ReduceInputOptions { sorted: args.sorted || task::is_task(), combiner: task::is_combiner() };
    let threading = if options.sorted { Threading::Sequential } else { Threading::Parallel };
    job.run_engine(&facts, threading, None, |engine| engine.reduce(&input, context, options))?;
    task::report_completion();
    Ok(())
}
