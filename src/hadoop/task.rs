//! The environment of a mapper or reducer process: Hadoop's settings, and the variables that `submit` adds.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};

use super::job_conf::{DEFAULT_TASK_TIMEOUT_MS, JobConf, REDUCER_COUNT, TASK_TIMEOUT};
use super::settings_check::{self, SubmittedJob};
use crate::engine::execution::TaskContext;
use crate::engine::execution::sample::parse_split_points;
use crate::engine::output::partition::MAX_PARTITION_COUNT;
use crate::engine::steps::facts::Facts;
use crate::engine::wire::facts::deserialize_facts;
use crate::util::error::write_stderr;

/// The job's command-line options.
pub const OPTIONS: &str = "MAPLINE_OPTIONS";
/// The name of the distributed cache file with the job's [`Facts`].
pub const FACTS: &str = "MAPLINE_FACTS";
/// The name of the distributed cache file with the split points that the sampling job computed.
pub const SPLIT_POINTS: &str = "MAPLINE_SPLIT_POINTS";
/// The index of the only step to run, in a job with several reducers.
pub const STEP: &str = "MAPLINE_STEP";
/// Set in a sampling job: the number of partitions to compute split points for.
pub const SAMPLE: &str = "MAPLINE_SAMPLE";
/// The name of the directory that `--overwrite` will replace. It is a sibling of the parent of the job's output.
pub const REPLACES: &str = "MAPLINE_REPLACES";
/// The job-specific settings that must be in effect, each as `NAME=VALUE`. `submit` always sets this variable.
pub const SETTINGS: &str = "MAPLINE_SETTINGS";
/// The number of `-input` options.
pub const INPUT_COUNT: &str = "MAPLINE_INPUT_COUNT";

pub const MAP_COUNTER_GROUP: &str = "mapline map";
pub const REDUCE_COUNTER_GROUP: &str = "mapline reduce";
/// The counter of [`report_completion`].
pub const TASKS_COMPLETED: &str = "tasks completed";

/// The bytes that are not preserved by `-cmdenv`, by a URI or by a JVM in the C locale.
pub const PERCENT_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');

const MIN_HEARTBEAT_INTERVAL_MS: u64 = 10;
const MAX_HEARTBEAT_INTERVAL_MS: u64 = 30_000;

/// The effective settings of this task. It has none outside Hadoop, unless the user exported them.
pub fn get_job_conf() -> &'static JobConf {
    static JOB_CONF: LazyLock<JobConf> = LazyLock::new(JobConf::from_environment);
    &JOB_CONF
}

/// Formats `NAME=ITEM,ITEM...` for `-cmdenv`. [`read_list_variable`] is the inverse.
pub fn format_list_variable(name: &str, items: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let encode_item = |item: &OsStr| percent_encode(item.as_bytes(), PERCENT_ENCODE_SET).to_string();
    let encoded_items: Vec<_> = items.into_iter().map(|item| encode_item(item.as_ref())).collect();
    format!("{name}={}", encoded_items.join(","))
}

pub fn read_list_variable(name: &str) -> Vec<OsString> {
    let value = env::var(name).unwrap_or_default();
    value.split_terminator(',').map(|item| OsString::from_vec(percent_decode(item.as_bytes()).collect())).collect()
}

fn read_integer_variable(name: &str) -> Option<usize> {
    env::var(name).ok()?.parse().ok()
}

/// Whether Hadoop started this process.
pub fn is_task() -> bool {
    get_job_conf().get("mapreduce.task.attempt.id").is_some()
}

/// Whether this process belongs to a job that `submit` started.
pub fn is_submitted() -> bool {
    env::var_os(SETTINGS).is_some()
}

/// Whether this process is a mapper, or a combiner in a map task.
pub fn is_map_side() -> bool {
    get_job_conf().get_boolean("mapreduce.task.ismap", false)
}

/// The number of map tasks of the job, which is its number of splits.
pub fn get_mapper_count() -> Result<usize> {
    Ok(get_job_conf().get_integer("mapreduce.job.maps", 1)?.max(1) as usize)
}

/// The index of this task among the job's map tasks, or among its reduce tasks.
pub fn get_task_index() -> Result<u64> {
    get_job_conf().get_integer("mapreduce.task.partition", 0)
}

/// Whether the job's `-combiner` names this program. In a reduce task, this process may be the combiner or the reducer.
pub fn is_combiner() -> bool {
    let combiner_command = get_job_conf().get("stream.combine.streamprocessor");
    combiner_command.zip(get_program_name()).is_some_and(|(command, program_name)| command.contains(&program_name))
}

/// The file name that this process was started with.
pub(super) fn get_program_name() -> Option<String> {
    let program = env::args_os().next()?;
    Some(Path::new(&program).file_name()?.to_str()?.to_owned())
}

/// The number of partitions of the map output. A map-only job has one.
pub fn get_reducer_count() -> Result<usize> {
    let count = get_job_conf().get_integer(REDUCER_COUNT, 1)?.max(1) as usize;
    ensure!(count <= MAX_PARTITION_COUNT, "the job has {count} reducers, and the limit is {MAX_PARTITION_COUNT}");
    Ok(count)
}

/// Returns this process's part of the job. Fails if an effective setting would make the job's result wrong.
pub fn load_context() -> Result<TaskContext> {
    let submitted_job = is_submitted().then(|| SubmittedJob {
        required_settings: read_list_variable(SETTINGS),
        input_count: read_integer_variable(INPUT_COUNT),
    });
    settings_check::check_effective_settings(get_job_conf(), submitted_job.as_ref())?;
    Ok(TaskContext {
        reducer_count: get_reducer_count()?,
        step: read_integer_variable(STEP),
        sample: read_integer_variable(SAMPLE),
    })
}

/// Loads the facts that `submit` put in the distributed cache. They are empty in any other job.
pub fn load_facts() -> Result<Facts> {
    let split_points = parse_split_points(&read_cache_file(SPLIT_POINTS)?);
    Ok(Facts { split_points, ..deserialize_facts(&read_cache_file(FACTS)?)? })
}

/// The content of the file that the environment variable `variable_name` names; empty if the variable is unset.
fn read_cache_file(variable_name: &str) -> Result<Vec<u8>> {
    let Some(path) = read_list_variable(variable_name).pop() else { return Ok(Vec::new()) };
    fs::read(&path).with_context(|| format!("cannot read {} from the distributed cache", path.display()))
}

/// How often to report a status. Hadoop kills a task that reports nothing for `mapreduce.task.timeout`.
pub fn get_heartbeat_interval() -> Duration {
    let timeout_ms = get_job_conf().get_integer(TASK_TIMEOUT, DEFAULT_TASK_TIMEOUT_MS).ok();
    // 0 disables the timeout.
    let timeout_ms = timeout_ms.filter(|&timeout_ms| timeout_ms > 0).unwrap_or(DEFAULT_TASK_TIMEOUT_MS);
    Duration::from_millis((timeout_ms / 10).clamp(MIN_HEARTBEAT_INTERVAL_MS, MAX_HEARTBEAT_INTERVAL_MS))
}

/// Adds `amount` to the Hadoop counter `name`, in the group of this side of the job.
pub fn report_counter(name: &str, amount: u64) {
    let group = if is_map_side() { MAP_COUNTER_GROUP } else { REDUCE_COUNTER_GROUP };
    let name = name.replace([',', '\n', '\r'], " ");
    write_stderr(format_args!("reporter:counter:{group},{name},{amount}"));
}

/// Tells `submit` that this process has read all of its input and written all of its output.
pub fn report_completion() {
    if is_submitted() {
        report_counter(TASKS_COMPLETED, 1);
    }
}
