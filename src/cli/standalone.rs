//! A single executable for a user's job, with every execution mode.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Command;

use super::options::add_option_hint;
use super::task::{TaskKind, run_task};
use super::{run, run_main, submit};
use crate::engine::steps::program::Program;
use crate::hadoop::submit::Executables;

/// The `main` function of an executable with the subcommands `run`, `submit`, `map` and `reduce` for the job `P`.
///
/// Linked or copied to the names `NAME-map` and `NAME-reduce`, it acts as the job's mapper and reducer.
pub fn main<P: Program>(name: &'static str) -> ExitCode {
    let mut arguments: Vec<_> = env::args_os().collect();
    match take_task_kind(&mut arguments) {
        Some(kind) => run_task::<P>(name, kind, arguments),
        None => run_main(None, || run_or_submit::<P>(name)),
    }
}

/// Detects a mapper or reducer by the program name, or by a subcommand, which it removes from `arguments`.
fn take_task_kind(arguments: &mut Vec<OsString>) -> Option<TaskKind> {
    let program_name = arguments.first()?.as_encoded_bytes();
    if program_name.ends_with(b"-map") {
        return Some(TaskKind::Mapper);
    }
    if program_name.ends_with(b"-reduce") {
        return Some(TaskKind::Reducer);
    }
    let kind = match arguments.get(1)?.to_str()? {
        "map" => TaskKind::Mapper,
        "reduce" => TaskKind::Reducer,
        _ => return None,
    };
    arguments.remove(1);
    Some(kind)
}

fn run_or_submit<P: Program>(name: &'static str) -> Result<()> {
    let run_command = run::create_run_command::<P>(Command::new("run"), &format!("{name} run"));
    let submit_command = submit::command::<P>(Command::new("submit"), &format!("{name} submit"));
    let command = Command::new(name)
        .about(run_command.get_about().cloned().unwrap_or_default())
        .subcommand_required(true)
        .arg_required_else_help(true)
        .disable_help_subcommand(true)
        .subcommand(run_command.about(run::ABOUT_RUN))
        .subcommand(submit_command.about(submit::ABOUT))
        .subcommand(Command::new("map").about("Run as the mapper of a pipeline or a Hadoop job"))
        .subcommand(Command::new("reduce").about("Run as the reducer of a pipeline or a Hadoop job"));
    let matches = command.try_get_matches().map_err(|error| add_option_hint(error, P::ELSEWHERE))?;
    match matches.subcommand().expect("a subcommand is required") {
        ("submit", matches) => submit::submit::<P>(name, matches, Executables::from_current_executable(name)?),
        (_, matches) => run::run_job::<P>(matches),
    }
}
