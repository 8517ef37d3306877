//! Builds the `hadoop jar` command of one job.

use std::ffi::OsStr;
use std::process::Command;

use anyhow::Result;

use super::distributed_cache::format_files_argument;
use super::installation::{Hadoop, format_setting_arguments};
use super::plan::{JobKind, StreamingJob};
use super::settings::{COMBINE_INPUT_FORMAT, JobSettings};
use super::splitting::SplitStrategy;
use super::submission::Submission;
use crate::hadoop::job_conf::JobConf;
use crate::hadoop::task::{self, format_list_variable};

pub struct CommandBuilder<'a> {
    pub hadoop: &'a Hadoop,
    pub submission: &'a Submission<'a>,
    pub run_id: &'a str,
    /// The number of part files of the result.
    pub reducer_count: usize,
    /// The name of the directory that `--overwrite` replaces, if it exists.
    pub replaced_name: Option<&'a OsStr>,
}

impl CommandBuilder<'_> {
    /// `input_strategy` applies only to a job that reads the user's input, and not to a later step.
    pub fn build_job_command(&self, job: &StreamingJob, input_strategy: SplitStrategy) -> Result<Command> {
        let strategy = if job.step_index == 0 { input_strategy } else { SplitStrategy::Default };
        let tag = self.format_job_tag(job, input_strategy);
        let settings = JobSettings::new(self.submission, job, strategy, &tag, &self.hadoop.locale.utf8_locale);
        let executables = &self.submission.executables;

        let mut command = self.hadoop.create_command("hadoop");
        command.arg("jar").arg(self.hadoop.find_streaming_jar()?).args(format_setting_arguments(&settings.all));
        command.args(["-files", &format_files_argument(job.iter_cache_files())]);
        command.args(["-mapper", &format!("{} --pack", executables.mapper_command)]);
        command.args(["-reducer", &executables.reducer_command]);
        for variable in self.format_task_variables(job, &settings.verified) {
            command.args(["-cmdenv", &variable]);
        }
        if let SplitStrategy::Combined { .. } = strategy {
            command.args(["-inputformat", COMBINE_INPUT_FORMAT]);
        }
        for input in &job.inputs {
            command.arg("-input").arg(input);
        }
        command.arg("-output").arg(&job.output);
        Ok(command)
    }

    /// A YARN tag that is unique to this attempt of `job`. A job is tried at most once with each strategy.
    pub fn format_job_tag(&self, job: &StreamingJob, input_strategy: SplitStrategy) -> String {
        let kind = if job.kind == JobKind::Sample { "sample" } else { "step" };
        let strategy = match input_strategy {
            SplitStrategy::Combined { .. } => "combined",
            SplitStrategy::Default => "default",
            SplitStrategy::WholeFiles => "whole",
        };
        format!("mapline-{}-{kind}{}-{strategy}", self.run_id, job.step_index)
    }

    /// The `NAME=VALUE` of each variable that [`task`] reads.
    fn format_task_variables(&self, job: &StreamingJob, verified_settings: &JobConf) -> Vec<String> {
        let settings = verified_settings.iter().map(|(name, value)| [name.as_ref(), value].join("=".as_ref()));
        let mut variables = vec![
            format_list_variable(task::OPTIONS, &self.submission.options),
            format_list_variable(task::SETTINGS, settings),
            format!("{}={}", task::INPUT_COUNT, job.inputs.len()),
        ];
        if let Some(file) = &job.facts_file {
            variables.push(format_list_variable(task::FACTS, [&file.alias]));
        }
        if let Some(file) = &job.split_points_file {
            variables.push(format_list_variable(task::SPLIT_POINTS, [&file.alias]));
        }
        if self.reducer_count > 1 {
            variables.push(format!("{}={}", task::STEP, job.step_index));
        }
        if job.kind == JobKind::Sample {
            variables.push(format!("{}={}", task::SAMPLE, self.reducer_count));
        }
        if let Some(name) = self.replaced_name.filter(|_| job.step_index == 0) {
            variables.push(format_list_variable(task::REPLACES, [name]));
        }
        variables
    }
}
