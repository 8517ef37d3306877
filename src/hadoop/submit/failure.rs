//! Finds the cause of a job's failure in the output of its client and in the logs of its tasks.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Error, anyhow};
use bstr::ByteSlice;

use super::client::capture_stdout;
use super::installation::Hadoop;
use super::report::{JobReport, JobState};
use crate::util::error::{ERROR_PREFIX, fault, note, write_stderr};
use crate::util::signals::is_signal_received;

/// YARN aggregates a job's logs some seconds after the job ends.
const LOG_AGGREGATION_TIMEOUT: Duration = Duration::from_secs(20);

pub struct FailedJob<'a> {
    hadoop: &'a Hadoop,
    report: &'a JobReport,
    /// Read on first use, since that can take several JVMs.
    task_logs: OnceCell<TaskLogs>,
}

struct TaskLogs {
    /// The tasks' `mapline: error:` messages, each with its indented lines.
    errors: Vec<String>,
    /// How to read the full logs. The local runner prints them, so it has none.
    hint: Option<String>,
}

impl<'a> FailedJob<'a> {
    pub fn new(hadoop: &'a Hadoop, report: &'a JobReport) -> Self {
        Self { hadoop, report, task_logs: OnceCell::new() }
    }

    pub fn get_task_errors(&self) -> &[String] {
        &self.get_task_logs().errors
    }

    fn get_task_logs(&self) -> &TaskLogs {
        self.task_logs.get_or_init(|| match &self.report.id {
            Some(id) if self.report.is_remote => {
                let application = format!("application_{id}");
                let local_logs = read_local_container_logs(self.hadoop, &application);
                local_logs.unwrap_or_else(|| fetch_aggregated_logs(self.hadoop, &application))
            }
            _ => TaskLogs { errors: extract_task_errors(&self.report.error_lines.join("\n")), hint: None },
        })
    }

    fn get_name(&self) -> String {
        self.report.id.as_ref().map_or("the job".into(), |id| format!("job_{id}"))
    }

    /// The error for a job that Hadoop did not report as successful.
    pub fn create_error(&self) -> Error {
        let JobReport { exit_status, error_lines, state, id, .. } = self.report;
        let job = self.get_name();
        match state {
            JobState::Unknown => {
                let hint = match id {
                    Some(id) => {
                        format!("kill it with `yarn application -kill application_{id}`, then remove its output")
                    }
                    None => "look for it with `yarn application -list`".into(),
                };
                fault(format!("hadoop ended with {exit_status}, and {job} may still be running"), hint)
            }
            _ if *state == JobState::Killed || is_signal_received() => anyhow!("{job} was killed"),
            JobState::Rejected => match error_lines.iter().rev().find_map(|line| line.split_once("StreamJob: ")) {
                Some((_, cause)) if cause.contains("already exists") => {
                    fault(cause, "name another directory, or pass --overwrite")
                }
                Some((_, cause)) => anyhow!("{cause}"),
                None => anyhow!("hadoop ended with {exit_status}; its messages are above"),
            },
            _ if error_lines.iter().any(|line| line.contains("is running ") && line.contains(" memory limit")) => {
                fault(
                    format!("{job} failed: YARN killed a task for the memory that it used or reserved"),
                    "enlarge the containers: -D mapreduce.map.memory.mb=3072 -D mapreduce.reduce.memory.mb=3072",
                )
            }
            // E2BIG. Before 2.8, Hadoop does not truncate the settings in a task's environment.
            _ if error_lines.iter().any(|line| line.contains("error=7,")) => fault(
                format!("{job} failed: its list of inputs is too long for this Hadoop"),
                "name their directory, or a quoted glob",
            ),
            _ => self.report_task_error(format!("{job} failed")),
        }
    }

    /// The error for a job that Hadoop reported as successful, but whose counters show `mismatch`.
    pub fn create_verification_error(&self, mismatch: &str) -> Error {
        self.report_task_error(format!("{} succeeded, but its result is incomplete: {mismatch}", self.get_name()))
    }

    /// Prints the first task's error message, if there is one, and returns `message` with a hint about the logs.
    fn report_task_error(&self, message: String) -> Error {
        let logs = self.get_task_logs();
        if let Some(error) = logs.errors.first() {
            write_stderr(error);
        }
        match &logs.hint {
            Some(hint) => fault(message, hint),
            None => anyhow!(message),
        }
    }
}

fn extract_task_errors(log: &str) -> Vec<String> {
    let mut errors = Vec::new();
    let mut lines = log.lines().peekable();
    while let Some(first_line) = lines.find(|line| line.starts_with(ERROR_PREFIX)) {
        let mut error = first_line.to_owned();
        while let Some(line) = lines.next_if(|line| line.starts_with("  ")) {
            error = error + "\n" + line;
        }
        errors.push(error);
    }
    errors
}

/// Reads the logs of the containers that ran on this machine. None if they contain no error message.
fn read_local_container_logs(hadoop: &Hadoop, application: &str) -> Option<TaskLogs> {
    let configured_directories = ["HADOOP_LOG_DIR", "YARN_LOG_DIR"].into_iter().filter_map(env::var_os);
    let default_directories = hadoop.iter_home_directories().map(|home| home.join("logs"));
    let mut logs = TaskLogs { errors: Vec::new(), hint: None };
    for directory in configured_directories.map(PathBuf::from).chain(default_directories) {
        for container in directory.join("userlogs").join(application).read_dir().into_iter().flatten().flatten() {
            let path = container.path().join("stderr");
            let errors = extract_task_errors(&fs::read(&path).unwrap_or_default().to_str_lossy());
            if !errors.is_empty() {
                logs.hint.get_or_insert_with(|| format!("read the task's log: {}", path.display()));
                logs.errors.extend(errors);
            }
        }
    }
    (!logs.errors.is_empty()).then_some(logs)
}

fn fetch_aggregated_logs(hadoop: &Hadoop, application: &str) -> TaskLogs {
    note("looking for error messages in the tasks' logs");
    let run_yarn = |arguments: &[&str]| capture_stdout(hadoop.create_command("yarn").args(arguments));
    let no_logs = || TaskLogs {
        errors: Vec::new(),
        hint: Some(format!(
            "YARN has not aggregated the logs, so read userlogs/{application}/*/stderr in a node's log directory"
        )),
    };
    let status = run_yarn(&["application", "-status", application]).unwrap_or_default();
    let mut arguments = vec!["logs", "-applicationId", application];
    let mut deadline = Instant::now();
    match status.lines().find_map(|line| line.trim().strip_prefix("Log Aggregation Status : ")) {
        Some("DISABLED") => return no_logs(),
        Some(_) => {
            arguments.extend(["-log_files", "stderr"]);
            deadline += LOG_AGGREGATION_TIMEOUT;
        }
        // Hadoop 2.7 has neither that status nor `-log_files`.
        None => {}
    }
    loop {
        // Each node uploads its logs separately, so an early response may lack those of the failed task.
        let is_last_attempt = Instant::now() >= deadline || is_signal_received();
        let log = run_yarn(&arguments);
        let errors = extract_task_errors(log.as_deref().unwrap_or_default());
        if !errors.is_empty() || is_last_attempt {
            let hint = Some(format!("read its tasks' logs: yarn {}", arguments.join(" ")));
            return if log.is_some() { TaskLogs { errors, hint } } else { no_logs() };
        }
        thread::sleep(Duration::from_secs(1));
    }
}
