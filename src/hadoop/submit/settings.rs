//! The `-D` options of one job. In rising precedence: mapline's defaults, the user's `-D`, and the required values.

use super::plan::{JobKind, StreamingJob};
use super::splitting::SplitStrategy;
use super::submission::Submission;
use crate::hadoop::job_conf::{
    COMPRESS_OUTPUT, Effect, IGNORE_INPUT_KEY, INPUT_FORMAT, JobConf, MAX_SPLIT_SIZE, MIN_SPLIT_SIZE, OUTPUT_CODEC,
    REDUCER_COUNT, RESULT_SETTINGS,
};
use crate::hadoop::settings_check::MAX_SETTING_LENGTH;
use crate::util::error::note;

pub const COMBINE_INPUT_FORMAT: &str = "org.apache.hadoop.mapred.lib.CombineTextInputFormat";
const TEXT_INPUT_FORMAT: &str = "org.apache.hadoop.mapred.TextInputFormat";
const JOB_TAGS: &str = "mapreduce.job.tags";

pub struct JobSettings {
    /// The `-D` options.
    pub all: JobConf,
    /// The job-specific values that the tasks must verify, as they verify those of [`RESULT_SETTINGS`].
    pub verified: JobConf,
}

impl JobSettings {
    /// `tag` identifies the job in YARN, and `utf8_locale` is the locale for its map tasks.
    pub fn new(
        submission: &Submission,
        job: &StreamingJob,
        strategy: SplitStrategy,
        tag: &str,
        utf8_locale: &str,
    ) -> Self {
        let mut all = create_default_settings(submission, job, strategy, utf8_locale);
        for (name, value) in submission.settings.iter() {
            all.set(name, value);
        }
        // Streaming itself assigns the settings that are skipped here.
        for setting in RESULT_SETTINGS.iter().filter(|setting| setting.effect != Effect::ReplacesStreamingClass) {
            if let Some(value) = setting.neutral_value.to_text() {
                all.set(setting.name, value);
            }
        }
        let verified = create_verified_settings(submission, job, strategy);
        for (name, value) in verified.iter() {
            all.set(name, value);
        }
        // Otherwise a map task that is repeated after the loss of its node may be killed, and its counters lost.
        all.set("mapreduce.job.finish-when-all-reducers-done", "false");
        // Each setting becomes an environment variable, and Linux limits the length of one.
        all.set("stream.jobconf.truncate.limit", MAX_SETTING_LENGTH.to_string());
        // A client at log level WARN does not print the job's ID, so the job is looked up by this tag.
        all.set(JOB_TAGS, submission.settings.get(JOB_TAGS).map_or(tag.to_owned(), |tags| format!("{tags},{tag}")));
        if strategy == SplitStrategy::WholeFiles {
            all.set(MIN_SPLIT_SIZE, i64::MAX.to_string());
        }
        Self { all, verified }
    }
}

/// The settings that the user's `-D` may override.
fn create_default_settings(
    submission: &Submission,
    job: &StreamingJob,
    strategy: SplitStrategy,
    utf8_locale: &str,
) -> JobConf {
    let mut settings = JobConf::default();
    settings.set("mapreduce.job.name", format_job_name(submission.job_name, job));
    settings.set("mapreduce.input.fileinputformat.input.dir.recursive", "true");
    settings.set(COMPRESS_OUTPUT, "false");
    // In the C locale, a task's JVM turns the non-ASCII characters of its input's path into question marks.
    settings.set("mapreduce.map.env.LC_ALL", utf8_locale);
    // Version 2 moves part files into the output directory early, where those of a failed job cannot be identified.
    settings.set("mapreduce.fileoutputcommitter.algorithm.version", "1");
    // By default, files and the tasks' pipes are read 4 KB at a time.
    settings.set("io.file.buffer.size", "131072");
    // A reducer's JVM has no other use for its heap, so the shuffled records can stay in memory.
    settings.set("mapreduce.reduce.input.buffer.percent", "0.7");
    if let SplitStrategy::Combined { max_split_bytes } = strategy {
        settings.set(MAX_SPLIT_SIZE, max_split_bytes.to_string());
    }
    settings
}

fn create_verified_settings(submission: &Submission, job: &StreamingJob, strategy: SplitStrategy) -> JobConf {
    let mut settings = JobConf::default();
    settings.set(REDUCER_COUNT, job.reducer_count.to_string());
    // Otherwise Streaming appends a tab to each output line that has none.
    settings.set("stream.reduce.output", "keyonlytext");
    settings.set("stream.reduce.output.reader.class", "org.apache.hadoop.streaming.io.KeyOnlyTextOutputReader");
    // In a combined split, the keys are the offsets from which a mapper finds the boundaries between files.
    let is_combined = matches!(strategy, SplitStrategy::Combined { .. });
    settings.set(INPUT_FORMAT, if is_combined { COMBINE_INPUT_FORMAT } else { TEXT_INPUT_FORMAT });
    settings.set(IGNORE_INPUT_KEY, (!is_combined).to_string());
    if job.kind != JobKind::FinalStep {
        settings.set(COMPRESS_OUTPUT, "false");
    } else if let Some(codec) = submission.output_codec {
        settings.set(COMPRESS_OUTPUT, "true");
        settings.set(OUTPUT_CODEC, codec.get_hadoop_class());
    }
    settings
}

fn format_job_name(job_name: &str, job: &StreamingJob) -> String {
    let mut name = format!("mapline {job_name}");
    if job.step_count > 1 {
        name += &format!(", step {} of {}", job.step_index + 1, job.step_count);
    }
    if job.kind == JobKind::Sample {
        name += ", sample";
    }
    name
}

/// Tells the user which `-D` options will be overridden. One that cannot be overridden fails the job's tasks.
pub fn note_ignored_settings(submission: &Submission) {
    for setting in submission.settings.iter_non_neutral_settings() {
        if setting.neutral_value.to_text().is_some() {
            note(format_args!("-D {} is ignored, because it can change the job's result", setting.name));
        }
    }
}
