//! Parses the output of a job's client: the job's ID, state, split count, counters and error messages.

use std::collections::HashMap;
use std::process::ExitStatus;

use crate::util::error::ERROR_PREFIX;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum JobState {
    /// The job may still be running, because a client can exit without its job.
    #[default]
    Unknown,
    /// No job started, so nothing in the output directory belongs to it.
    Rejected,
    Succeeded,
    Failed,
    /// Someone killed the job, or this process did after a signal.
    Killed,
}

#[derive(Default)]
pub struct JobReport {
    pub exit_status: ExitStatus,
    pub state: JobState,
    /// The part of the job's ID after `job_`, which is also the part of YARN's ID after `application_`.
    pub id: Option<String>,
    /// Whether the job went to a cluster rather than to the local runner.
    pub is_remote: bool,
    pub file_count: Option<u64>,
    pub split_count: Option<u64>,
    pub has_reducer_failed: bool,
    /// The lines that may explain a failure.
    pub error_lines: Vec<String>,
    pub counters: JobCounters,
}

impl JobReport {
    pub fn parse_line(&mut self, line: &str) {
        // The local runner prints each task's counters too. The job's totals follow its success.
        if self.state == JobState::Succeeded {
            self.counters.parse_line(line);
        }
        let id_prefixes = ["Submitted application application_", "Running job: job_", "LocalJobRunner: job_"];
        if self.id.is_none()
            && let Some((_, id)) = id_prefixes.iter().find_map(|prefix| line.split_once(prefix))
        {
            self.is_remote |= !id.starts_with("local");
            self.id = id.split_whitespace().next().map(str::to_owned);
        }
        // Unlike the IDs, this line and "Job not successful!" are printed at log level WARN too.
        self.is_remote |= line.starts_with("packageJobJar: ");

        let parse_count = |label| line.split_once(label)?.1.trim().parse().ok();
        self.file_count = self.file_count.or(parse_count(" to process :"));
        self.split_count = self.split_count.or(parse_count("number of splits:"));
        self.has_reducer_failed |= line.contains("reduce task executor complete") || line.contains("failedReduces:1");

        let is_failure = line.contains(" failed with state ") || line.to_lowercase().contains("job not successful!");
        if line.contains(" failed with state KILLED") {
            self.state = JobState::Killed;
        } else if is_failure && self.state != JobState::Killed {
            self.state = JobState::Failed;
        } else if line.contains("Job job_") && line.ends_with(" completed successfully") {
            self.state = JobState::Succeeded;
        }

        let has_error_marker = [" ERROR ", "Exception", "is running "].iter().any(|marker| line.contains(marker));
        // The further lines of a mapline error are indented.
        if has_error_marker || line.starts_with(ERROR_PREFIX) || line.starts_with("  ") {
            self.error_lines.push(line.to_owned());
        }
    }
}

/// A job's counters, parsed from `\tGROUP` and `\t\tNAME=VALUE` lines.
#[derive(Default)]
pub struct JobCounters {
    current_group: String,
    values_by_group: HashMap<String, HashMap<String, u64>>,
}

impl JobCounters {
    pub fn parse_line(&mut self, line: &str) {
        if let Some(counter) = line.strip_prefix("\t\t") {
            if let Some((name, value)) = counter.rsplit_once('=')
                && let Ok(value) = value.parse()
            {
                self.values_by_group.entry(self.current_group.clone()).or_default().insert(name.to_owned(), value);
            }
        } else if let Some(group) = line.strip_prefix('\t') {
            self.current_group = group.to_owned();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.values_by_group.is_empty()
    }

    /// 0 for a counter that no task reported.
    pub fn get(&self, group: &str, name: &str) -> u64 {
        self.values_by_group.get(group).and_then(|values| values.get(name)).copied().unwrap_or(0)
    }
}
