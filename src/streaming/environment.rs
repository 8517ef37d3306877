//! The settings and variables that Hadoop adds to a program's environment.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use anyhow::Result;

use super::job::StreamingJob;
use super::paths::format_file_uri;
use super::splits::MAPPER_COUNT;
use crate::hadoop::job_conf::{
    DEFAULT_TASK_TIMEOUT_MS, INPUT_FORMAT, INPUT_PATHS, JobConf, REDUCER_COUNT, TASK_TIMEOUT,
};

/// Hadoop's job IDs contain a time or a random number. This one is constant, so that results are reproducible.
pub const JOB_ID: &str = "local1_0001";

/// Returns the job's settings, together with those that Hadoop adds for all of its tasks.
pub fn build_shared_task_conf(job: &StreamingJob, mapper_count: usize) -> Result<JobConf> {
    let mut conf = job.conf.clone();
    for (name, default) in [
        ("mapreduce.framework.name", "local"),
        ("mapreduce.job.name", "streamjob"),
        ("mapreduce.job.queuename", "default"),
        ("mapreduce.job.user.name", &env::var("USER").unwrap_or_default()),
        (TASK_TIMEOUT, &DEFAULT_TASK_TIMEOUT_MS.to_string()),
    ] {
        conf.set(name, job.conf.get(name).unwrap_or(default));
    }
    let input_uris = job.input_paths.iter().map(|path| format_file_uri(path)).collect::<Result<Vec<_>>>()?;
    conf.set(INPUT_PATHS, input_uris.join(",".as_ref()));
    conf.set(INPUT_FORMAT, job.input_format.get_class_name());
    conf.set(MAPPER_COUNT, mapper_count.to_string());
    conf.set(REDUCER_COUNT, job.reducer_count.to_string());
    conf.set("mapreduce.job.id", format!("job_{JOB_ID}"));
    conf.set("mapreduce.job.working.dir", format_file_uri(".".as_ref())?);
    conf.set("mapreduce.output.fileoutputformat.outputdir", format_file_uri(&job.output_directory)?);
    for (stage, command) in
        [("map", job.mapper.as_ref()), ("combine", job.combiner.as_ref()), ("reduce", job.reducer.get_command())]
    {
        let command_line = command.map_or("", |command| &command.command_line);
        let encoded_command_line: String = form_urlencoded::byte_serialize(command_line.as_bytes()).collect();
        conf.set(&format!("stream.{stage}.streamprocessor"), encoded_command_line);
    }
    // mapline's own mappers read this setting, and then print records that a combiner can process.
    if job.combiner.is_some() {
        conf.set("mapred.combiner.class", "org.apache.hadoop.streaming.PipeCombiner");
    }
    Ok(conf)
}

/// Returns the variables that YARN sets for `mapreduce.PHASE.env` and `mapreduce.PHASE.env.NAME`.
///
/// `phase` is `map` or `reduce`. In a value, `$NAME` comes from our environment, and `$PWD` is `working_directory`.
pub fn get_container_variables(conf: &JobConf, phase: &str, working_directory: &Path) -> BTreeMap<String, String> {
    let setting_name = format!("mapreduce.{phase}.env");
    let assignments = conf.get(&setting_name).or(conf.get("mapred.child.env")).unwrap_or_default();
    let mut variables = BTreeMap::<String, String>::new();
    for (name, value) in assignments.split(',').filter_map(|assignment| assignment.split_once('=')) {
        if is_variable_name(name) {
            // A repeated variable is treated as a search path.
            variables.entry(name.into()).and_modify(|path| *path += &format!(":{value}")).or_insert(value.into());
        }
    }
    let name_prefix = setting_name + ".";
    for (name, value) in conf.iter() {
        if let Some(variable_name) = name.strip_prefix(&name_prefix) {
            variables.insert(variable_name.into(), value.to_string_lossy().into());
        }
    }
    for value in variables.values_mut() {
        *value = expand_variables(value, working_directory);
    }
    variables
}

fn is_variable_name(text: &str) -> bool {
    !text.is_empty() && measure_variable_name(text) == text.len()
}

/// The length of the variable name that `text` starts with, which is 0 if there is none.
fn measure_variable_name(text: &str) -> usize {
    if text.starts_with(|character: char| character.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()
}

/// Replaces each `$NAME` in `value`. An unset variable is empty.
fn expand_variables(value: &str, working_directory: &Path) -> String {
    let mut pieces = value.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, remainder) = piece.split_at(measure_variable_name(piece));
        match name {
            "" => expanded.push('$'),
            "PWD" => expanded += &working_directory.to_string_lossy(),
            _ => expanded += &env::var(name).unwrap_or_default(),
        }
        expanded += remainder;
    }
    expanded
}
