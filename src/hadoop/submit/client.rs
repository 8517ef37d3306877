//! Runs a job's client, and determines the job's final state.

use std::io::{self, BufReader, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use bstr::io::BufReadExt;

use super::installation::Hadoop;
use super::interrupt;
use super::report::{JobReport, JobState};
use crate::util::signals::is_signal_received;

/// A client that cannot reach the cluster would retry for 15 minutes.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(90);

impl Hadoop {
    /// Runs `command`, whose job has the YARN tag `tag`, and copies its output to standard error. A signal kills the job.
    pub fn run_job(&self, command: Command, tag: &str) -> Result<JobReport> {
        let mut report = run_client(command)?;
        if report.exit_status.success() {
            report.state = JobState::Succeeded;
            if report.is_remote && report.counters.is_empty() {
                self.query_counters(&mut report, tag);
            }
            return Ok(report);
        }
        // A JVM that gets a signal exits with 128 plus the signal's number.
        let was_client_terminated = report.exit_status.code().is_none_or(|code| code > 128);
        let has_job_ended = matches!(report.state, JobState::Failed | JobState::Killed);
        if report.is_remote && report.id.is_none() && (was_client_terminated || has_job_ended) {
            self.query_application(&mut report, tag);
        }
        if !has_job_ended {
            report.state = match &report.id {
                None if !was_client_terminated => JobState::Rejected,
                // The local runner's job runs inside its client.
                _ if !report.is_remote && was_client_terminated => JobState::Killed,
                _ if !report.is_remote => JobState::Failed,
                Some(id) if is_signal_received() && self.kill_job(id) => JobState::Killed,
                _ => JobState::Unknown,
            };
        }
        Ok(report)
    }

    /// Gets the job's ID, and whether it was killed, from YARN. A client at log level WARN prints neither.
    fn query_application(&self, report: &mut JobReport, tag: &str) {
        let arguments = ["application", "-list", "-appStates", "ALL", "-appTags", tag];
        let table = capture_stdout(self.create_command("yarn").args(arguments)).unwrap_or_default();
        let Some(row) = table.lines().find_map(|row| row.trim_start().strip_prefix("application_")) else { return };
        let mut fields = row.split('\t').map(str::trim);
        report.id = fields.next().map(str::to_owned);
        if fields.any(|field| field == "KILLED") {
            report.state = JobState::Killed;
        }
    }

    /// Gets the counters of a successful job from the cluster. A client at log level WARN does not print them.
    fn query_counters(&self, report: &mut JobReport, tag: &str) {
        if report.id.is_none() {
            self.query_application(report, tag);
        }
        let Some(id) = &report.id else { return };
        let status = capture_stdout(self.create_tool_command("job").args(["-status", &format!("job_{id}")]));
        for line in status.unwrap_or_default().lines() {
            // A job has one map task for each split.
            if let Some(map_count) = line.strip_prefix("Number of maps: ") {
                report.split_count = map_count.parse().ok();
            }
            report.counters.parse_line(line);
        }
    }

    /// Returns whether the job was killed.
    fn kill_job(&self, id: &str) -> bool {
        capture_stdout(self.create_tool_command("job").args(["-kill", &format!("job_{id}")])).is_some()
    }
}

fn run_client(mut command: Command) -> Result<JobReport> {
    interrupt::check_not_interrupted()?;
    let (pipe_reader, pipe_writer) = io::pipe()?;
    let mut client =
        command.stdout(pipe_writer.try_clone()?).stderr(pipe_writer).spawn().context("cannot run hadoop")?;
    // `command` holds the write end of the pipe, so the reader would never see EOF.
    drop(command);
    let mut report = JobReport::default();
    interrupt::forward_signal_to_client(&client, || {
        for line in BufReader::new(pipe_reader).byte_lines().map_while(Result::ok) {
            let _ = io::stderr().write_all(&[&line[..], b"\n"].concat());
            report.parse_line(&line.to_str_lossy());
        }
    });
    report.exit_status = client.wait()?;
    Ok(report)
}

/// The standard output of `command`, if it succeeds within [`COMMAND_TIMEOUT`].
pub fn capture_stdout(command: &mut Command) -> Option<String> {
    let mut child =
        interrupt::detach_process_group(command).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut stdout = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut text = Vec::new();
        sender.send(stdout.read_to_end(&mut text).map(|_| text))
    });
    let read_result = receiver.recv_timeout(COMMAND_TIMEOUT).inspect_err(|_| _ = child.kill());
    child.wait().ok().filter(ExitStatus::success)?;
    Some(read_result.ok()?.ok()?.to_str_lossy().into_owned())
}
