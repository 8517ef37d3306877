//! Formats a plan as a script for `sh`, which `--dry-run` prints.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use shlex::bytes::{try_join, try_quote};

use super::command::CommandBuilder;
use super::fs::DELETE_PERMANENTLY;
use super::plan::{Action, Plan};
use super::splitting::SplitStrategy;

pub fn format_script(plan: &Plan, commands: &CommandBuilder, strategy: SplitStrategy) -> Result<Vec<u8>> {
    let hadoop = commands.hadoop;
    let mut script = Script::default();
    if !plan.intermediate_directories.is_empty() {
        script.add_cleanup(&hadoop.create_fs_command(DELETE_PERMANENTLY, &[&plan.staging_directory]))?;
    }
    for action in &plan.actions {
        match action {
            Action::CreateLocalDirectory(path) => {
                script.add_command(Command::new("mkdir").args(["-m", "700"]).arg(path))?;
                script.add_cleanup(Command::new("rm").arg("-r").arg(path))?;
            }
            Action::CreateSymlink { target, link } => {
                script.add_command(Command::new("ln").arg("-s").args([target, link]))?;
            }
            Action::WriteLocalFile { path, content } => {
                script.add_redirected_command(Command::new("printf").arg(escape_for_printf(content)), path)?;
            }
            Action::DownloadFiles { glob, path } => {
                script.add_redirected_command(&hadoop.create_fs_command("-cat", &[glob]), path)?;
            }
            Action::RunJob(job) => script.add_command(&commands.build_job_command(job, strategy)?)?,
        }
    }
    Ok(script.into_text())
}

#[derive(Default)]
struct Script {
    lines: Vec<Vec<u8>>,
    /// The commands of the EXIT trap, in the order in which they run.
    cleanup_commands: Vec<Vec<u8>>,
}

impl Script {
    fn add_command(&mut self, command: &Command) -> Result<()> {
        self.lines.push(quote_command(command)?);
        Ok(())
    }

    /// Adds `command >path`.
    fn add_redirected_command(&mut self, command: &Command, path: &Path) -> Result<()> {
        self.lines.push([&*quote_command(command)?, b" >", &try_quote(path.as_os_str().as_bytes())?].concat());
        Ok(())
    }

    /// Makes `command` run on exit, if the script gets as far as its current last line.
    fn add_cleanup(&mut self, command: &Command) -> Result<()> {
        self.cleanup_commands.insert(0, quote_command(command)?);
        let handler = self.cleanup_commands.join(&b" || :; "[..]);
        self.lines.push([b"trap ", &*try_quote(&handler)?, b" EXIT"].concat());
        Ok(())
    }

    fn into_text(self) -> Vec<u8> {
        let preamble = if self.lines.len() > 1 { "set -e\ntrap 'exit 1' HUP INT TERM\n" } else { "" };
        [preamble.as_bytes(), &self.lines.join(&b'\n'), b"\n"].concat()
    }
}

/// A format string for which `printf` writes `bytes`. `-` is escaped too, since it could start an option.
fn escape_for_printf(bytes: &[u8]) -> String {
    let escape_byte = |&byte: &u8| match byte {
        b' '..=b'~' if !b"%'\\-".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    bytes.iter().map(escape_byte).collect()
}

fn quote_command(command: &Command) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    for (name, value) in command.get_envs() {
        line.extend([name.as_bytes(), b"=", &try_quote(value.unwrap_or_default().as_bytes())?, b" "].concat());
    }
    line.extend(try_join([command.get_program()].into_iter().chain(command.get_args()).map(OsStr::as_bytes))?);
    Ok(line)
}
