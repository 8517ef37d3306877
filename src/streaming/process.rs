//! [`TaskProcess`]: a running mapper, combiner or reducer.
//!
//! One thread writes the program's input and reads both of its outputs, through non-blocking pipes and `poll`. So
//! neither the program nor its children can block that thread.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, bail};
use nix::errno::Errno;
use nix::fcntl::{F_SETFL, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};

use super::command::{TaskCommand, find_executable};
use super::diagnosis::{diagnose_exec_failure, diagnose_exit, diagnose_undistributed_file};
use super::output_pipe::OutputPipe;
use super::stderr_log::RecentMessages;
use super::supervisor::ProcessGroup;
use super::task::Task;
use crate::engine::input::blocks::LineIterator;
use crate::util::error::{Cancelled, ChildFailure, fault, note};
use crate::util::pipe::resize_pipe;

/// Many pipes are open at once, and Linux limits one user's pipes to 64 MB in total.
const PIPE_BYTES: usize = 256 << 10;
const MAX_STDOUT_LINE_BYTES: usize = 256 << 20;
/// An unterminated line of standard error is truncated to this length.
const MAX_STDERR_LINE_BYTES: usize = 64 << 10;
/// Hadoop buffers this much input, and reports no error if a program exits without reading it.
const MAX_UNREAD_BYTES: u64 = 128 << 10;
/// How often an idle task checks its timeout, and whether another task has failed.
const POLL_INTERVAL_MS: u16 = 50;
/// After this much idle time, a note explains that the task is waiting for a child of its exited program.
const OPEN_STDOUT_NOTE_DELAY: Duration = Duration::from_secs(5);

pub struct TaskProcess<'a, C> {
    task: &'a Task<'a>,
    command: &'a TaskCommand,
    executable: PathBuf,
    group: ProcessGroup<'a>,
    has_exited: bool,

    /// `None` once the input is complete, or the program has finished.
    stdin: Option<PipeWriter>,
    /// A duplicate of the program's end of `stdin`. It shows how much input was left unread, regardless of timing.
    stdin_reader: PipeReader,
    /// The input bytes that the program had not read when it exited.
    unread_byte_count: u64,

    stdout: OutputPipe,
    /// Called with the lines of `stdout`.
    consume_output: C,
    stderr: OutputPipe,
    recent_messages: RecentMessages,

    /// When a byte last passed through a pipe.
    last_activity: Instant,
    has_noted_open_stdout: bool,
}

impl<'a, C: FnMut(LineIterator) -> Result<()>> TaskProcess<'a, C> {
    /// Starts `command` as a program of `task`. Its output lines are passed to `consume_output`.
    pub fn start(task: &'a Task, command: &'a TaskCommand, consume_output: C) -> Result<Self> {
        let result = match find_executable(&command.program, task.get_working_directory()) {
            Some(executable) => Self::spawn(task, command, &executable, consume_output)
                .map_err(|error| diagnose_exec_failure(&executable).unwrap_or(error.into())),
            None => Err(diagnose_undistributed_file(command, task.get_working_directory()).unwrap_or_else(|| {
                let message = format!("no executable {} is in the distributed cache, nor on PATH", command.program);
                fault(message, "distribute it with -files, or give its absolute path")
            })),
        };
        result.map_err(|error| error.context(format!("{}: cannot start the {}", task.name, command.role)))
    }

    fn spawn(task: &'a Task, command: &'a TaskCommand, executable: &Path, consume_output: C) -> io::Result<Self> {
        let (stdin_reader, stdin) = io::pipe()?;
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        for descriptor in [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()] {
            fcntl(descriptor, F_SETFL(OFlag::O_NONBLOCK))?;
        }
        resize_pipe(&stdin, PIPE_BYTES);
        resize_pipe(&stdout, PIPE_BYTES);
        let spawn_group = |process: &mut Command| {
            process.args(&command.arguments).stdin(stdin_reader.try_clone()?);
            process.stdout(stdout_writer.try_clone()?).stderr(stderr_writer.try_clone()?);
            task.context.supervisor.spawn_group(process)
        };
        let group = match spawn_group(&mut task.create_command(executable)) {
            // Java runs a script without a `#!` line in the shell.
            Err(error) if error.raw_os_error() == Some(Errno::ENOEXEC as i32) => {
                spawn_group(task.create_command("/bin/sh".as_ref()).arg(executable))?
            }
            result => result?,
        };
        Ok(Self {
            task,
            command,
            executable: executable.to_owned(),
            group,
            has_exited: false,
            stdin: Some(stdin),
            stdin_reader,
            unread_byte_count: 0,
            stdout: OutputPipe::new(stdout),
            consume_output,
            stderr: OutputPipe::new(stderr),
            recent_messages: RecentMessages::default(),
            last_activity: Instant::now(),
            has_noted_open_stdout: false,
        })
    }

    /// Writes `bytes` to the program, and meanwhile consumes its output.
    pub fn write_input(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.last_activity = Instant::now();
        while let Some(stdin) = &mut self.stdin {
            let written_count = match stdin.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
                result => result?,
            };
            bytes = &bytes[written_count..];
            if written_count > 0 {
                self.last_activity = Instant::now();
            }
            if self.has_exited {
                // A child of the program may read these bytes, but Hadoop would have closed the pipe.
                self.add_unread_bytes(written_count as u64)?;
            }
            self.handle_events()?;
            if bytes.is_empty() {
                return Ok(());
            }
            self.wait_for_events()?;
        }
        self.add_unread_bytes(bytes.len() as u64)
    }

    /// Closes the input, and consumes the output until the program has exited and every process has closed it.
    pub fn finish(mut self) -> Result<()> {
        self.stdin = None;
        self.last_activity = Instant::now();
        while !self.is_finished() {
            self.wait_for_events()?;
            self.handle_events()?;
        }
        self.stderr.buffer.close();
        self.consume_stderr()?;
        let remaining_count = io::copy(&mut self.stdin_reader, &mut io::sink())?;
        self.add_unread_bytes(remaining_count)
    }

    fn is_finished(&self) -> bool {
        self.has_exited && self.stdout.buffer.is_closed()
    }

    /// Blocks until a pipe is ready or the program may have exited, for at most [`POLL_INTERVAL_MS`].
    fn wait_for_events(&self) -> Result<()> {
        if self.is_finished() {
            return Ok(());
        }
        let readers =
            [self.stdout.get_descriptor(), self.stderr.get_descriptor(), Some(self.group.get_exit_descriptor())];
        let read_events = readers.into_iter().flatten().map(|reader| PollFd::new(reader, PollFlags::POLLIN));
        let write_events = self.stdin.iter().map(|stdin| PollFd::new(stdin.as_fd(), PollFlags::POLLOUT));
        match poll(&mut read_events.chain(write_events).collect::<Vec<_>>(), POLL_INTERVAL_MS) {
            Ok(_) | Err(Errno::EINTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Consumes the available output, and checks for cancellation, an exit and a timeout.
    fn handle_events(&mut self) -> Result<()> {
        if self.task.context.is_cancelled() {
            bail!(Cancelled);
        }
        // The status is read first, so that the reads below get everything that was printed before the exit.
        let exit_status = self.group.try_wait()?;
        let read_count = self.stdout.read_available()? + self.stderr.read_available()?;
        self.consume_stderr()?;
        if let Some(exit_status) = exit_status.filter(|_| !self.has_exited) {
            self.has_exited = true;
            self.check_exit_status(exit_status)?;
        }
        self.consume_stdout()?;
        if self.is_finished() {
            self.stdin = None;
        } else if read_count > 0 {
            self.last_activity = Instant::now();
        } else {
            self.check_timeout()?;
        }
        Ok(())
    }

    fn consume_stdout(&mut self) -> Result<()> {
        self.stdout.consume_lines(&mut self.consume_output)?;
        if self.stdout.buffer.get_incomplete_line().len() > MAX_STDOUT_LINE_BYTES {
            let message =
                format!("it printed a line of more than {} MiB, which is the limit", MAX_STDOUT_LINE_BYTES >> 20);
            bail!(self.add_failure_context(fault(message, "make it end each record with a line feed")));
        }
        Ok(())
    }

    fn consume_stderr(&mut self) -> Result<()> {
        let log = &self.task.context.stderr_log;
        let result = self.stderr.consume_lines(|lines| log.consume_lines(lines, &mut self.recent_messages));
        self.stderr.buffer.truncate_incomplete_line(MAX_STDERR_LINE_BYTES);
        result.map_err(|error| self.add_failure_context(error))
    }

    fn check_exit_status(&mut self, status: ExitStatus) -> Result<()> {
        let description = match status.code() {
            Some(0) => return Ok(()),
            Some(code) => format!("exit code {code}"),
            None => format!("killed by {status}, which is exit code {}", 128 + status.signal().unwrap_or(0)),
        };
        if !self.task.context.job.conf.get_boolean("stream.non.zero.exit.is.failure", true) {
            note(format_args!("{}: the {} ended with {description}", self.task.name, self.command.role));
            return Ok(());
        }
        // The program's last message may have no line end.
        self.stderr.buffer.close();
        self.consume_stderr()?;
        let error =
            match diagnose_exit(self.command, &self.executable, self.task.get_working_directory(), status.code()) {
                Some(cause) => cause.context(description),
                None => anyhow!(description),
            };
        Err(self.add_failure_context(error))
    }

    fn check_timeout(&mut self) -> Result<()> {
        const OPEN_STDOUT: &str = "has exited, but a process that it started keeps its standard output open";
        let idle_time = self.last_activity.elapsed();
        if self.has_exited && idle_time > OPEN_STDOUT_NOTE_DELAY && !self.has_noted_open_stdout {
            self.has_noted_open_stdout = true;
            note(format_args!("{} is waiting: the {} {OPEN_STDOUT}", self.task.name, self.command.role));
        }
        let Some(timeout) = self.task.context.job.task_timeout.filter(|&timeout| idle_time > timeout) else {
            return Ok(());
        };
        let error = if self.has_exited {
            let message = format!("it {OPEN_STDOUT}, and has printed nothing for {timeout:?}");
            fault(message, "redirect the output of a background process, as in `COMMAND >/dev/null &`")
        } else {
            let hint = "make it print reporter:status:TEXT on standard error, or add -D mapreduce.task.timeout=0";
            fault(format!("it neither read nor printed for {timeout:?}"), hint)
        };
        Err(self.add_failure_context(error))
    }

    fn add_unread_bytes(&mut self, byte_count: u64) -> Result<()> {
        self.unread_byte_count += byte_count;
        if self.unread_byte_count > MAX_UNREAD_BYTES {
            let hint = "make it read all of its input, as `sed -n 1,10p` does and `head` does not";
            bail!(
                self.add_failure_context(fault(
                    "it ended before its input did, which is a broken pipe on Hadoop",
                    hint
                ))
            );
        }
        Ok(())
    }

    /// Adds the task, the command and the program's last messages to `error`.
    fn add_failure_context(&self, error: Error) -> Error {
        let TaskCommand { role, command_line, .. } = self.command;
        error.context(ChildFailure {
            description: format!("{}: the {role} `{command_line}` failed", self.task.name),
            stderr_lines: self.recent_messages.to_strings(),
        })
    }
}
