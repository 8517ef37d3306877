//! The list of actions that runs a submission. `executor` executes it, and `script` prints it.
//!
//! With one reducer, a single Hadoop job runs all steps. With several, each step is a job, and a step that partitions
//! by key range is preceded by a job that samples its keys.

use std::ffi::OsString;
use std::path::PathBuf;

use super::distributed_cache::{CacheFile, Executables, create_alias, get_local_directory, is_uri_safe};
use super::inputs::escape_commas;
use super::output::OutputDirectory;
use crate::engine::input::glob::escape_glob;
use crate::engine::output::partition::Parting;

pub struct Plan {
    pub actions: Vec<Action>,
    /// The Hadoop directories that all jobs but the last write. They are in the staging directory.
    pub intermediate_directories: Vec<PathBuf>,
    pub staging_directory: PathBuf,
}

pub enum Action {
    /// Creates a private local directory, which is removed after the last action.
    CreateLocalDirectory(PathBuf),
    CreateSymlink {
        target: PathBuf,
        link: PathBuf,
    },
    WriteLocalFile {
        path: PathBuf,
        content: Vec<u8>,
    },
    /// Concatenates the Hadoop files that match `glob` into a local file.
    DownloadFiles {
        glob: PathBuf,
        path: PathBuf,
    },
    RunJob(StreamingJob),
}

#[derive(Clone, Copy, PartialEq)]
pub enum JobKind {
    /// Computes the split points of a step.
    Sample,
    IntermediateStep,
    FinalStep,
}

#[derive(Clone)]
pub struct StreamingJob {
    pub kind: JobKind,
    pub step_index: usize,
    /// The number of steps that are run as separate jobs.
    pub step_count: usize,
    pub reducer_count: usize,
    /// The values of `-input`.
    pub inputs: Vec<OsString>,
    pub output: PathBuf,
    pub executables: Vec<CacheFile>,
    pub facts_file: Option<CacheFile>,
    pub split_points_file: Option<CacheFile>,
}

impl StreamingJob {
    pub fn iter_cache_files(&self) -> impl Iterator<Item = &CacheFile> {
        self.executables.iter().chain(&self.facts_file).chain(&self.split_points_file)
    }
}

pub struct Planner<'a> {
    pub executables: &'a Executables,
    pub output: &'a OutputDirectory<'a>,
    pub run_id: &'a str,
    pub reducer_count: usize,
}

impl Planner<'_> {
    /// `partitionings` has an entry for each step, `inputs` are the first step's, and `facts` are serialized.
    pub fn create_plan(&self, partitionings: &[Parting], mut inputs: Vec<OsString>, facts: Vec<u8>) -> Plan {
        let mut list = ActionList { actions: Vec::new(), local_directory: get_local_directory(self.run_id) };
        let executables: Vec<_> = self.executables.files.iter().map(|file| list.add_executable(file)).collect();
        let facts_file = (!facts.is_empty()).then(|| {
            list.add_cache_file(create_alias("facts"), |path| Action::WriteLocalFile { path, content: facts })
        });

        let step_count = if self.reducer_count == 1 { 1 } else { partitionings.len() };
        let mut intermediate_directories = Vec::new();
        for (step_index, &partitioning) in partitionings[..step_count].iter().enumerate() {
            let mut job = StreamingJob {
                kind: JobKind::FinalStep,
                step_index,
                step_count,
                reducer_count: self.reducer_count,
                inputs,
                output: self.output.get_result_path(),
                executables: executables.clone(),
                facts_file: facts_file.clone(),
                split_points_file: None,
            };
            if self.reducer_count > 1 && partitioning == Parting::Ranges {
                let sample_directory = self.output.get_staging_directory().join(format!("sample-{step_index}"));
                job.split_points_file = Some(list.add_sample_job(&job, sample_directory.clone()));
                intermediate_directories.push(sample_directory);
            }
            if step_index + 1 < step_count {
                job.kind = JobKind::IntermediateStep;
                job.output = self.output.get_staging_directory().join(format!("step-{step_index}"));
                intermediate_directories.push(job.output.clone());
            }
            inputs = vec![escape_commas(&escape_glob(&job.output).join("part-*"))];
            list.actions.push(Action::RunJob(job));
        }
        Plan { actions: list.actions, intermediate_directories, staging_directory: self.output.get_staging_directory() }
    }
}

struct ActionList {
    actions: Vec<Action>,
    local_directory: PathBuf,
}

impl ActionList {
    /// Links `file` into the local directory if `-files` cannot take its path.
    fn add_executable(&mut self, file: &CacheFile) -> CacheFile {
        if is_uri_safe(&file.local_path) {
            return file.clone();
        }
        self.add_cache_file(file.alias.clone(), |link| Action::CreateSymlink { target: file.local_path.clone(), link })
    }

    /// Adds the job that samples the keys of `step_job`, and returns the file that gets its split points.
    fn add_sample_job(&mut self, step_job: &StreamingJob, output: PathBuf) -> CacheFile {
        let glob = output.join("part-*");
        let sample_job = StreamingJob { kind: JobKind::Sample, reducer_count: 1, output, ..step_job.clone() };
        self.actions.push(Action::RunJob(sample_job));
        let alias = create_alias(&format!("split-points-{}", step_job.step_index));
        self.add_cache_file(alias, |path| Action::DownloadFiles { glob, path })
    }

    /// Allocates a path in the local directory, and adds the action that creates the file there.
    fn add_cache_file(&mut self, alias: String, create_action: impl FnOnce(PathBuf) -> Action) -> CacheFile {
        if !self.actions.iter().any(|action| matches!(action, Action::CreateLocalDirectory(_))) {
            self.actions.push(Action::CreateLocalDirectory(self.local_directory.clone()));
        }
        let local_path = self.local_directory.join(&alias);
        self.actions.push(create_action(local_path.clone()));
        CacheFile { alias, local_path }
    }
}
