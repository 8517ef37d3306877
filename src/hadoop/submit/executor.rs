//! Executes a plan: runs and verifies each job, retries with safer splits, and commits or removes the output.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::Path;

use anyhow::{Context, Result};

use super::command::CommandBuilder;
use super::distributed_cache::remove_local_runner_links;
use super::failure::FailedJob;
use super::interrupt;
use super::output::OutputDirectory;
use super::plan::{Action, JobKind, Plan, StreamingJob};
use super::report::{JobReport, JobState};
use super::splitting::{SplitConstraints, SplitStrategy};
use super::verify::{self, ExpectedCounts};
use crate::util::error::{format_write_error, note};
use crate::util::signals::is_signal_received;

pub fn execute_plan(
    plan: &Plan,
    commands: &CommandBuilder,
    output: &OutputDirectory,
    constraints: SplitConstraints,
    split_strategy: SplitStrategy,
) -> Result<()> {
    // Hadoop would notice an existing output directory only when the last job starts.
    if !plan.intermediate_directories.is_empty() {
        output.check_available()?;
    }
    let mut executor = Executor {
        commands,
        output,
        constraints,
        split_strategy,
        local_directory: None,
        step_output_record_count: None,
        may_job_be_running: false,
    };
    interrupt::defer_termination(|| executor.execute(plan))
}

struct Executor<'a> {
    commands: &'a CommandBuilder<'a>,
    output: &'a OutputDirectory<'a>,
    constraints: SplitConstraints,
    /// How the user's input is split. A retry changes it for the following jobs too.
    split_strategy: SplitStrategy,
    /// Set once the directory has been created.
    local_directory: Option<&'a Path>,
    /// The number of records that the previous step wrote.
    step_output_record_count: Option<u64>,
    may_job_be_running: bool,
}

impl<'a> Executor<'a> {
    fn execute(&mut self, plan: &'a Plan) -> Result<()> {
        let outcome = self.execute_actions(plan);
        if let Some(directory) = self.local_directory {
            let _ = fs::remove_dir_all(directory);
        }
        let intermediate_directories = &plan.intermediate_directories;
        if outcome.is_ok() {
            return self.output.commit(intermediate_directories);
        }
        // A job that is still running would complete with only the part files written after the removal.
        if self.output.uses_staging_directory(intermediate_directories) {
            if self.may_job_be_running {
                note(format_args!("{} is left for the running job", plan.staging_directory.display()));
            } else {
                self.output.remove_staged(&[&plan.staging_directory]);
            }
        }
        outcome
    }

    fn execute_actions(&mut self, plan: &'a Plan) -> Result<()> {
        self.output.prepare_staging_directory()?;
        plan.actions.iter().try_for_each(|action| self.execute_action(action))
    }

    fn execute_action(&mut self, action: &'a Action) -> Result<()> {
        match action {
            Action::CreateLocalDirectory(path) => {
                DirBuilder::new().mode(0o700).create(path).with_context(|| format_write_error(path))?;
                self.local_directory = Some(path);
                Ok(())
            }
            Action::CreateSymlink { target, link } => symlink(target, link).with_context(|| format_write_error(link)),
            Action::WriteLocalFile { path, content } => {
                fs::write(path, content).with_context(|| format_write_error(path))
            }
            Action::DownloadFiles { glob, path } => {
                let content = self.commands.hadoop.run_fs("-cat", &[glob])?;
                fs::write(path, content).with_context(|| format_write_error(path))
            }
            Action::RunJob(job) => self.run_job(job),
        }
    }

    fn run_job(&mut self, job: &StreamingJob) -> Result<()> {
        loop {
            let command = self.commands.build_job_command(job, self.split_strategy)?;
            let tag = self.commands.format_job_tag(job, self.split_strategy);
            let report = self.commands.hadoop.run_job(command, &tag)?;
            if report.state == JobState::Succeeded {
                return self.verify_job(job, &report);
            }
            remove_local_runner_links(job.iter_cache_files());
            self.split_strategy = self.prepare_retry(job, &report)?;
        }
    }

    fn verify_job(&mut self, job: &StreamingJob, report: &JobReport) -> Result<()> {
        let expected =
            ExpectedCounts { reducer_count: job.reducer_count, input_record_count: self.step_output_record_count };
        if let Some(mismatch) = verify::find_mismatch(report, &expected) {
            if self.output.is_target(&job.output) {
                self.output.remove_incomplete_result();
            }
            return Err(FailedJob::new(self.commands.hadoop, report).create_verification_error(&mismatch));
        }
        if job.kind != JobKind::Sample {
            self.step_output_record_count = verify::get_output_record_count(report);
        }
        Ok(())
    }

    /// Removes the files of a job that did not succeed. Returns the strategy for another attempt, or the job's error.
    fn prepare_retry(&mut self, job: &StreamingJob, report: &JobReport) -> Result<SplitStrategy> {
        self.may_job_be_running = report.state == JobState::Unknown;
        let writes_to_target = self.output.is_target(&job.output);
        if writes_to_target && matches!(report.state, JobState::Failed | JobState::Killed) {
            self.output.remove_uncommitted_files(report.id.as_deref());
        }
        let failed_job = FailedJob::new(self.commands.hadoop, report);
        if job.step_index == 0
            && !is_signal_received()
            && let Some(retry) =
                self.constraints.choose_retry(self.split_strategy, report, || failed_job.get_task_errors())
        {
            if !writes_to_target {
                self.output.remove_staged(&[&job.output]);
            }
            note(retry.reason);
            return Ok(retry.strategy);
        }
        Err(failed_job.create_error())
    }
}
