//! [`TaskCommand`]: the value of `-mapper`, `-combiner` or `-reducer`, parsed as Hadoop parses it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::distributed_cache::CacheEntry;
use crate::engine::input::walk::canonicalize_path;
use crate::util::error::fault;

/// A program and its arguments.
pub struct TaskCommand {
    /// The option that gave the command: `mapper`, `combiner` or `reducer`.
    pub role: &'static str,
    /// The whole command, for messages and the environment.
    pub command_line: String,
    pub program: String,
    pub arguments: Vec<String>,
}

impl TaskCommand {
    pub fn parse(role: &'static str, command_line: &str, cache_entries: &[CacheEntry]) -> Result<Self> {
        if command_line.starts_with("org.apache.hadoop.") {
            let message = format!("-{role} {command_line} is a Java class, which is not supported");
            bail!(fault(message, format!("name a program; -{role} cat copies each line unchanged")));
        }
        let command_line = strip_program_directory(command_line, cache_entries);
        let mut arguments = split_arguments(command_line).map(String::from);
        let Some(program) = arguments.next() else { bail!(fault(format!("-{role} is empty"), "give it a command")) };
        Ok(Self { role, command_line: command_line.into(), program, arguments: arguments.collect() })
    }
}

/// Searches for `program` in `working_directory`, and then on `PATH`.
pub fn find_executable(program: &str, working_directory: &Path) -> Option<PathBuf> {
    let path = working_directory.join(program);
    if path.is_file() {
        return Some(path);
    }
    which::which_in(program, env::var_os("PATH"), working_directory).ok()
}

/// If `-file` distributes the program, Hadoop reduces its path to the file name, which the working directory contains.
fn strip_program_directory<'a>(command_line: &'a str, cache_entries: &[CacheEntry]) -> &'a str {
    let program = command_line.split(' ').next().unwrap_or_default();
    let program_path = canonicalize_path(program.as_ref());
    let is_distributed =
        cache_entries.iter().any(|entry| entry.is_from_file_option && entry.source_path == program_path);
    match program.rfind('/') {
        Some(slash_index) if is_distributed => &command_line[slash_index + 1..],
        _ => command_line,
    }
}

/// Splits at unquoted spaces and at every opening or closing quote. There is no escape, and no argument is empty.
fn split_arguments(command_line: &str) -> impl Iterator<Item = &str> {
    let mut open_quote = None;
    let is_separator = move |character| match open_quote {
        None if character == '\'' || character == '"' => {
            open_quote = Some(character);
            true
        }
        None => character == ' ',
        Some(quote) if character == quote => {
            open_quote = None;
            true
        }
        Some(_) => false,
    };
    command_line.split(is_separator).filter(|argument| !argument.is_empty())
}
