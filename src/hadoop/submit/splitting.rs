//! Chooses how the input is divided among map tasks. `submit` tries the fastest strategy that may work, and retries
//! with a safer one if a mapper fails because of it.

use super::inputs::InputSize;
use super::report::{JobReport, JobState};
use super::submission::Submission;
use crate::engine::input::format::InputFormat;
use crate::hadoop::job_conf::MIN_SPLIT_SIZE;

/// Files are combined from this count on, if they average less than [`SMALL_FILE_BYTES`].
const MIN_COMBINED_FILE_COUNT: u64 = 16;
/// Starting a task takes about as long as mapping a few megabytes.
const SMALL_FILE_BYTES: u64 = 4 << 20;
const TARGET_COMBINED_SPLIT_COUNT: u64 = 16;
const MAX_COMBINED_SPLIT_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum SplitStrategy {
    /// `CombineTextInputFormat`: a task reads several files, and does not get their names.
    Combined { max_split_bytes: u64 },
    /// One task for each file, or for each block of a large file.
    Default,
    /// One task for each file.
    WholeFiles,
}

pub struct Retry {
    pub strategy: SplitStrategy,
    /// A note for the user.
    pub reason: &'static str,
}

/// The properties of a job that limit how its input may be split.
#[derive(Clone, Copy)]
pub struct SplitConstraints {
    requires_file_names: bool,
    requires_whole_files: bool,
    /// A split boundary may be inside a quoted field.
    rows_span_lines: bool,
    /// A mapper checks the last rows of its split for a footer.
    is_table: bool,
}

impl SplitConstraints {
    pub fn new(submission: &Submission, input_format: Option<&dyn InputFormat>) -> Self {
        let needs = submission.needs;
        Self {
            // A file's name determines its set, and locates the lines that `--skip-bad` reports.
            requires_file_names: needs.file_names || !needs.file_sets.is_empty() || submission.input_options.skip_bad,
            requires_whole_files: input_format.is_some_and(|format| format.requires_whole_files()),
            rows_span_lines: input_format.is_some_and(|format| format.rows_span_lines()),
            is_table: input_format.is_some(),
        }
    }

    /// The strategy for the first attempt. It affects only the job's speed, so an estimate of the size is enough.
    pub fn choose_strategy(&self, estimate_size: impl FnOnce() -> Option<InputSize>) -> SplitStrategy {
        if self.requires_whole_files {
            return SplitStrategy::WholeFiles;
        }
        if !self.requires_file_names
            && let Some(InputSize { file_count, byte_count }) = estimate_size()
            && file_count >= MIN_COMBINED_FILE_COUNT
            && byte_count / file_count < SMALL_FILE_BYTES
        {
            let split_bytes = byte_count / TARGET_COMBINED_SPLIT_COUNT;
            return SplitStrategy::Combined {
                max_split_bytes: split_bytes.clamp(2 * SMALL_FILE_BYTES, MAX_COMBINED_SPLIT_BYTES),
            };
        }
        SplitStrategy::Default
    }

    /// The strategy for a job that will not be retried because of a quoted field or a file name.
    pub fn get_strategy_without_retry(&self) -> SplitStrategy {
        if self.requires_whole_files || self.rows_span_lines {
            SplitStrategy::WholeFiles
        } else {
            SplitStrategy::Default
        }
    }

    /// Decides whether to retry a job that read the input with `failed_strategy`.
    ///
    /// `get_task_errors` may be slow, and is called only if the decision depends on the messages of the failed tasks.
    pub fn choose_retry<'a>(
        &self,
        failed_strategy: SplitStrategy,
        report: &JobReport,
        get_task_errors: impl FnOnce() -> &'a [String],
    ) -> Option<Retry> {
        if report.state != JobState::Failed || report.has_reducer_failed {
            return None;
        }
        let may_have_split_files = report.split_count.is_none() || report.split_count != report.file_count;
        let retry_with_whole_files = |reason| Some(Retry { strategy: SplitStrategy::WholeFiles, reason });
        match failed_strategy {
            SplitStrategy::Combined { .. } => Some(Retry {
                strategy: self.get_strategy_without_retry(),
                reason: "a task with many files does not get their names, so the job runs again with a task for each",
            }),
            // A split that starts inside a quoted field can cause any error.
            SplitStrategy::Default if may_have_split_files && self.rows_span_lines => {
                retry_with_whole_files("a quoted field may span two splits, so the job runs again with each file whole")
            }
            SplitStrategy::Default if may_have_split_files && self.is_table => {
                let errors = get_task_errors();
                // Without the tasks' logs, the cause is unknown.
                if !errors.is_empty() && !errors.iter().any(|error| error.contains(MIN_SPLIT_SIZE)) {
                    return None;
                }
                retry_with_whole_files("a split may end with a footer row, so the job runs again with each file whole")
            }
            SplitStrategy::Default | SplitStrategy::WholeFiles => None,
        }
    }
}
