//! The `mapline` executable, for any list of jobs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, slice};

use anyhow::{Context, Result};
use clap::{ArgMatches, Command, FromArgMatches, Subcommand};
use clap_complete::Shell;

use super::harness::HarnessCommand;
use super::options::add_option_hint;
use super::run::CommandBuilder;
use super::task::TaskKind;
use super::{run, run_main, streaming, submit, task};
use crate::engine::output::writer::write_stdout;
use crate::engine::steps::program::Program;
use crate::hadoop::submit::Executables;
use crate::util::error::{UsageError, fault, format_write_error};

/// A job in the list of [`driver_main`], with its type erased.
pub struct Entry {
    name: &'static str,
    option_hints: &'static [(&'static str, &'static str)],
    create_run_command: CommandBuilder,
    create_submit_command: CommandBuilder,
    create_task_command: fn(&str, TaskKind) -> Command,
    run: fn(&ArgMatches) -> Result<()>,
    submit: fn(&str, &ArgMatches, Executables) -> Result<()>,
}

impl Entry {
    /// The job `P`, whose executables are `NAME-map` and `NAME-reduce`.
    pub fn of<P: Program>(name: &'static str) -> Self {
        Self {
            name,
            option_hints: P::ELSEWHERE,
            create_run_command: run::create_run_command::<P>,
            create_submit_command: submit::command::<P>,
            create_task_command: task::create_command::<P>,
            run: run::run_job::<P>,
            submit: submit::submit::<P>,
        }
    }
}

// The subcommands that do not run a job.
#[derive(Subcommand)]
enum UtilityCommand {
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(mapline completions bash)")]
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write the man pages of all executables
    #[command(after_help = "Example:\n  mapline man ~/.local/share/man/man1")]
    Man {
        /// The output directory
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
    #[command(subcommand, hide = true)]
    Harness(HarnessCommand),
}

/// The `main` function of an executable that runs and submits any of `jobs`.
pub fn driver_main(jobs: &[Entry]) -> ExitCode {
    run_main(None, || run_driver(jobs))
}

fn run_driver(jobs: &[Entry]) -> Result<()> {
    let find_job = |name: &OsStr| jobs.iter().find(|job| name == job.name);
    let subcommand = env::args_os().nth(1).unwrap_or_default();
    if let Some(Entry { name, .. }) = find_job(&subcommand) {
        let hint = format!("write `mapline run {name}`, or `mapline submit {name}` for Hadoop");
        return Err(fault(format!("{name} is a job, not a command"), hint).context(UsageError));
    }
    if subcommand == streaming::NAME {
        return streaming::main(env::args_os().skip(2));
    }

    // Building the options of all jobs would be a large part of a small job's run time.
    let takes_job = subcommand == "run" || subcommand == "submit";
    let selected_job = env::args_os().nth(2).filter(|_| takes_job).and_then(|name| find_job(&name));
    let matches = create_driver_command(selected_job.map_or(jobs, slice::from_ref))
        .try_get_matches()
        .map_err(|error| add_option_hint(error, selected_job.map_or(&[], |job| job.option_hints)))?;

    if let Some((mode @ ("run" | "submit"), mode_matches)) = matches.subcommand() {
        let (name, job_matches) = mode_matches.subcommand().expect("a job is required");
        let job = find_job(name.as_ref()).expect("each subcommand is a job");
        return match mode {
            "run" => (job.run)(job_matches),
            _ => (job.submit)(name, job_matches, Executables::find_siblings(name)?),
        };
    }
    match UtilityCommand::from_arg_matches(&matches)? {
        UtilityCommand::Completions { shell } => print_completions(jobs, shell),
        UtilityCommand::Man { directory } => write_man_pages(jobs, &directory),
        UtilityCommand::Harness(command) => command.run(),
    }
}

fn print_completions(jobs: &[Entry], shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    for mut command in create_all_commands(jobs) {
        let name = command.get_name().to_owned();
        clap_complete::generate(shell, &mut command, name, &mut script);
    }
    write_stdout(&script)
}

fn write_man_pages(jobs: &[Entry], directory: &Path) -> Result<()> {
    fs::create_dir_all(directory).with_context(|| format_write_error(directory))?;
    for command in create_all_commands(jobs) {
        clap_mangen::generate_to(command, directory).with_context(|| format_write_error(directory))?;
    }
    Ok(())
}

/// The command line of `mapline`, and of each job's mapper and reducer.
fn create_all_commands(jobs: &[Entry]) -> Vec<Command> {
    let mut commands = vec![create_driver_command(jobs)];
    for job in jobs {
        commands.extend([TaskKind::Mapper, TaskKind::Reducer].map(|kind| (job.create_task_command)(job.name, kind)));
    }
    commands
}

fn create_driver_command(jobs: &[Entry]) -> Command {
    let run_command = create_mode_command("run", jobs, |job| job.create_run_command)
        .about(run::ABOUT_RUN)
        .after_help("Example:\n  mapline run JOB in.txt");
    let submit_command = create_mode_command("submit", jobs, |job| job.create_submit_command)
        .about(submit::ABOUT)
        .after_help("Example:\n  mapline submit JOB /data/in -o /data/out");
    let command = create_parent_command("mapline").subcommands([run_command, submit_command, streaming::command()]);
    UtilityCommand::augment_subcommands(command)
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .version(env!("CARGO_PKG_VERSION"))
        .after_help(format!("Example:\n  mapline run {} in.txt", jobs.first().map_or("JOB", |job| job.name)))
}

/// The command `mapline MODE`, with a subcommand for each job.
fn create_mode_command(mode: &'static str, jobs: &[Entry], get_builder: fn(&Entry) -> CommandBuilder) -> Command {
    let create_job_command = |job| get_builder(job)(Command::new(job.name), &format!("mapline {mode} {}", job.name));
    create_parent_command(mode)
        .subcommand_value_name("JOB")
        .subcommand_help_heading("Jobs")
        .subcommands(jobs.iter().map(create_job_command))
}

fn create_parent_command(name: &'static str) -> Command {
    Command::new(name).subcommand_required(true).arg_required_else_help(true).disable_help_subcommand(true)
}
