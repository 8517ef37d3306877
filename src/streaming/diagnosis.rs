//! Finds the probable cause when a task's program cannot be started or fails.
//!
//! Each function returns an error with a hint, or `None` if its cause does not apply.

use std::fs::File;
use std::io::Read;
use std::iter;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Error;
use bstr::ByteSlice;
use nix::unistd::{AccessFlags, access};

use super::command::{TaskCommand, find_executable};
use crate::util::error::fault;

/// Linux reads this many bytes of a script to find its `#!` line.
const SCRIPT_HEAD_BYTES: u64 = 256;

/// Diagnoses `command`, whose program `executable` has failed with `exit_code` (`None` after a signal).
pub fn diagnose_exit(
    command: &TaskCommand,
    executable: &Path,
    working_directory: &Path,
    exit_code: Option<i32>,
) -> Option<Error> {
    // A shell, or `env`, exits with 126 or 127 if it cannot start a program. A shell's syntax error gives 2.
    let is_exec_failure = matches!(exit_code, Some(126 | 127));
    let is_shell_error = is_exec_failure || exit_code == Some(2);
    if is_exec_failure && let Some(error) = diagnose_exec_failure(executable) {
        return Some(error);
    }
    if is_shell_error && let Some(error) = diagnose_missing_shebang(executable) {
        return Some(error);
    }
    diagnose_undistributed_file(command, working_directory).or_else(|| diagnose_shell_operator(command))
}

/// Checks the permissions of `executable`, and the interpreter in its `#!` line.
pub fn diagnose_exec_failure(executable: &Path) -> Option<Error> {
    let name = executable.file_name()?.display();
    if executable.metadata().ok()?.permissions().mode() & 0o111 == 0 {
        return Some(fault(format!("{name} has no execute permission"), format!("chmod +x {}", executable.display())));
    }
    if access(executable, AccessFlags::X_OK).is_err() {
        let hint = "if it is in the distributed cache, name a --temp-dir that is not mounted with noexec";
        return Some(fault(format!("{} cannot be executed", executable.display()), hint));
    }
    let head = read_script_head(executable)?;
    let shebang = head.strip_prefix(b"#!")?.split_str("\n").next()?.to_str_lossy();
    if shebang.ends_with('\r') {
        let message = format!("the #! line of {name} ends in CRLF, a Windows line end");
        return Some(fault(message, "save it with LF line ends, as `sed -i 's/\\r$//' FILE` does"));
    }
    let interpreter = shebang.split_ascii_whitespace().find(|argument| !is_part_of_env_prefix(argument))?;
    if find_executable(interpreter, executable.parent()?).is_some() {
        return None;
    }
    let message = format!("the interpreter {interpreter}, which the #! line of {name} names, is missing");
    Some(fault(message, "install it, or name an installed interpreter"))
}

/// Whether `argument` belongs to a prefix such as `/usr/bin/env -S NAME=VALUE`, which precedes the interpreter.
fn is_part_of_env_prefix(argument: &str) -> bool {
    let is_env_program = argument.ends_with("/env") && Path::new(argument).exists();
    is_env_program || argument.starts_with('-') || argument.contains('=')
}

/// Checks whether `executable` is a text file that does not start with `#!`.
fn diagnose_missing_shebang(executable: &Path) -> Option<Error> {
    let name = executable.file_name()?.display();
    let head = read_script_head(executable)?;
    if head.starts_with(b"#!") || head.contains(&0) {
        return None;
    }
    if head.starts_with("\u{feff}#!".as_bytes()) {
        let message = format!("{name} has a byte-order mark (BOM) before its #! line, so /bin/sh ran it");
        return Some(fault(message, "save it as UTF-8 without a BOM"));
    }
    let hint = "unless it is a shell script, name its interpreter in its first line, as in #!/usr/bin/env python3";
    Some(fault(format!("{name} has no #! line, so /bin/sh ran it"), hint))
}

fn read_script_head(path: &Path) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path).ok()?.take(SCRIPT_HEAD_BYTES).read_to_end(&mut head).ok()?;
    Some(head)
}

/// Checks whether `command` names a file that exists in the user's directory, but not in `working_directory`.
pub fn diagnose_undistributed_file(command: &TaskCommand, working_directory: &Path) -> Option<Error> {
    let mut paths = iter::once(&command.program).chain(&command.arguments).map(Path::new);
    let path = paths.find(|path| path.is_file() && !working_directory.join(path).exists())?;
    let message =
        format!("{} is not in the task's working directory, which has only the distributed cache", path.display());
    let hint =
        format!("list {} in -files, and call it {} in -{}", path.display(), path.file_name()?.display(), command.role);
    Some(fault(message, hint))
}

/// Checks whether `command` has a pipe or a redirection, which only a shell would interpret.
fn diagnose_shell_operator(command: &TaskCommand) -> Option<Error> {
    let operator =
        command.arguments.iter().find(|argument| matches!(argument.as_str(), "|" | "||" | "&&" | "<" | ">"))?;
    let hint = format!("distribute a script with -files, or write -{} 'sh -c \"COMMAND\"'", command.role);
    Some(fault(format!("Hadoop starts no shell, so {operator} was passed as an argument"), hint))
}
