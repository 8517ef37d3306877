//! [`Submission`]: what the user asked `submit` to run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::distributed_cache::Executables;
use super::inputs::remove_nested_paths;
use crate::engine::codec::Codec;
use crate::engine::execution::PlanBuilder;
use crate::engine::input::reader::Input;
use crate::engine::output::partition::MAX_PARTITION_COUNT;
use crate::engine::steps::facts::{Facts, Needs};
use crate::hadoop::job_conf::{JobConf, REDUCER_COUNT};
use crate::util::error::UsageError;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Run the job. The output directory must not exist.
    Create,
    /// Run the job, and replace an earlier job's output.
    Overwrite,
    /// Print the commands of [`Mode::Create`].
    DryRun,
}

pub struct Submission<'a> {
    pub job_name: &'a str,
    pub executables: Executables,
    pub job: &'a dyn PlanBuilder,
    pub needs: &'a Needs,
    /// The facts that come from local files.
    pub facts: Facts,
    /// The command-line options of both executables.
    pub options: Vec<OsString>,
    /// The encoding of the inputs, and `--skip-bad`. It has no sources.
    pub input_options: Input,
    /// Hadoop paths or globs. They may be empty if the job has file sets.
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
    /// The value of `--compress`.
    pub output_codec: Option<Codec>,
    /// The value of `-r`.
    pub reducer_count: usize,
    /// The user's `-D` options.
    pub settings: JobConf,
    pub mode: Mode,
}

impl Submission<'_> {
    /// `-D mapreduce.job.reduces` takes precedence over `-r`.
    pub(super) fn get_reducer_count(&self) -> Result<usize> {
        let count = self.settings.get_integer(REDUCER_COUNT, self.reducer_count as u64).ok();
        count.map(|count| count as usize).filter(|count| (1..=MAX_PARTITION_COUNT).contains(count)).ok_or_else(|| {
            let value = self.settings.get(REDUCER_COUNT).unwrap_or_default();
            anyhow!("{REDUCER_COUNT}={value}: a job needs a reducer, and has at most {MAX_PARTITION_COUNT}")
                .context(UsageError)
        })
    }

    /// The paths that the first job reads: the inputs, or else the paths of the file sets.
    pub(super) fn get_input_paths(&self) -> Vec<&Path> {
        let file_sets = &self.needs.file_sets;
        let mut paths: Vec<_> = self.inputs.iter().map(PathBuf::as_path).collect();
        if paths.is_empty() {
            paths.extend(file_sets.iter().flat_map(|set| &set.paths).map(PathBuf::as_path));
        }
        // Hadoop reads a file once for each path that covers it, but one mapper serves all of the file's sets.
        if file_sets.is_empty() { paths } else { remove_nested_paths(paths) }
    }
}
