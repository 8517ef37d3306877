//! [`Task`]: the working directory and the environment in which a map or reduce task runs its programs.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use tempfile::TempDir;

use super::environment::{JOB_ID, build_shared_task_conf, get_container_variables};
use super::job::StreamingJob;
use super::job_directory::JobDirectory;
use super::paths::format_file_uri;
use super::splits::InputSplit;
use super::stderr_log::StderrLog;
use super::supervisor::ProcessSupervisor;
use crate::hadoop::job_conf::JobConf;

/// The state that the tasks of a running job share.
pub struct JobContext<'a> {
    pub job: &'a StreamingJob,
    pub stderr_log: StderrLog,
    /// Declared before `job_directory`, so that the processes are killed before their directories are removed.
    pub supervisor: ProcessSupervisor,
    job_directory: JobDirectory,
    shared_task_conf: JobConf,
    is_cancelled: AtomicBool,
}

impl<'a> JobContext<'a> {
    /// Creates the job's directory in `temp_dir`, and fills its distributed cache.
    pub fn new(job: &'a StreamingJob, mapper_count: usize, temp_dir: &Path) -> Result<Self> {
        let job_directory = JobDirectory::create(temp_dir)?;
        let context = Self {
            job,
            stderr_log: StderrLog::new(&job.conf, job.reducer_count)?,
            supervisor: ProcessSupervisor::new(job_directory.path())?,
            job_directory,
            shared_task_conf: build_shared_task_conf(job, mapper_count)?,
            is_cancelled: AtomicBool::new(false),
        };
        context.job_directory.populate_cache(&job.cache_entries)?;
        Ok(context)
    }

    /// Makes the running tasks stop, because one has failed.
    pub fn cancel_tasks(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    pub fn create_map_task(&self, task_index: usize, split: &InputSplit) -> Result<Task<'_>> {
        let mut task = self.create_task("map", task_index, &split.to_string())?;
        // The environment is fixed when the mapper starts, so it describes only the first segment of a combined split.
        let segment = split.segments[0];
        task.conf.set("mapreduce.map.input.file", format_file_uri(segment.source.name())?);
        task.conf.set("mapreduce.map.input.start", segment.start.to_string());
        task.conf.set("mapreduce.map.input.length", segment.length.to_string());
        Ok(task)
    }

    pub fn create_reduce_task(&self, partition: usize) -> Result<Task<'_>> {
        self.create_task("reduce", partition, &format!("the records for part-{partition:05}"))
    }

    fn create_task(&self, phase: &'static str, task_index: usize, input_description: &str) -> Result<Task<'_>> {
        let task_id = format!("{JOB_ID}_{}_{task_index:06}", &phase[..1]);
        let mut conf = self.shared_task_conf.clone();
        conf.set("mapreduce.task.id", format!("task_{task_id}"));
        conf.set("mapreduce.task.attempt.id", format!("attempt_{task_id}_0"));
        conf.set("mapreduce.task.ismap", (phase == "map").to_string());
        conf.set("mapreduce.task.partition", task_index.to_string());
        Ok(Task {
            context: self,
            name: format!("{phase} task {task_index} ({input_description})"),
            phase,
            working_directory: self.job_directory.create_working_directory(&self.job.cache_entries)?,
            conf,
        })
    }
}

pub struct Task<'a> {
    pub context: &'a JobContext<'a>,
    /// Identifies the task and its input in messages.
    pub name: String,
    /// `map` or `reduce`.
    phase: &'static str,
    working_directory: TempDir,
    conf: JobConf,
}

impl Task<'_> {
    pub fn get_working_directory(&self) -> &Path {
        self.working_directory.path()
    }

    /// Creates a command that runs `executable` in this task's working directory and environment.
    pub fn create_command(&self, executable: &Path) -> Command {
        let working_directory = self.get_working_directory();
        let mut command = Command::new(executable);
        // Later variables override earlier ones, in Hadoop's order.
        command
            .current_dir(working_directory)
            .env("PWD", working_directory)
            .envs(get_container_variables(&self.conf, self.phase, working_directory))
            .envs(self.conf.iter_environment_variables())
            .env("HADOOP_ROOT_LOGGER", "")
            .envs(self.context.job.command_variables.iter().cloned())
            .env("TMPDIR", self.context.job_directory.get_temp_directory());
        command
    }
}
