//! A task's check of its effective settings. A `<final>` value in a node's configuration wins over `submit`'s `-D`.

use std::ffi::OsString;

use anyhow::{Error, Result};

use super::job_conf::{Effect, INPUT_PATHS, JobConf};
use crate::util::error::fault;

/// `submit` makes Streaming truncate each setting in a task's environment to this many UTF-16 code units.
pub const MAX_SETTING_LENGTH: usize = 20_000;

const SITE_HINT: &str = "ask the cluster's administrator to remove the setting, or its <final>, from mapred-site.xml";

/// What `submit` expects of one job, in addition to the neutral values that all jobs need.
pub struct SubmittedJob {
    /// Each is `NAME=VALUE`.
    pub required_settings: Vec<OsString>,
    /// The number of `-input` options.
    pub input_count: Option<usize>,
}

/// Fails, naming the setting, if `conf` would make the result wrong.
///
/// Without a `submitted_job`, the user wrote the `hadoop jar` command and may want another partitioner or input format,
/// so only the settings that drop records are rejected.
pub fn check_effective_settings(conf: &JobConf, submitted_job: Option<&SubmittedJob>) -> Result<()> {
    for setting in conf.iter_non_neutral_settings() {
        if submitted_job.is_some() && setting.effect != Effect::ChangesSplits {
            return Err(create_setting_error(conf, setting.name, SITE_HINT));
        }
        if setting.effect == Effect::DropsRecords {
            let hint = format!("add -D {}={}", setting.name, setting.neutral_value.to_text().unwrap_or_default());
            return Err(create_setting_error(conf, setting.name, &hint));
        }
    }
    submitted_job.map_or(Ok(()), |job| check_job_settings(conf, job))
}

fn check_job_settings(conf: &JobConf, job: &SubmittedJob) -> Result<()> {
    for (name, expected) in job.required_settings.iter().filter_map(|setting| setting.to_str()?.split_once('=')) {
        if !conf.get_trimmed(name).is_some_and(|actual| actual.eq_ignore_ascii_case(expected)) {
            return Err(create_setting_error(conf, name, SITE_HINT));
        }
    }
    // `-input` appends to this setting, so a default value would add input files.
    if let (Some(expected_count), Some(input_paths)) = (job.input_count, get_input_paths(conf))
        && input_paths.len() != expected_count
    {
        return Err(create_setting_error(conf, INPUT_PATHS, SITE_HINT));
    }
    Ok(())
}

fn create_setting_error(conf: &JobConf, name: &str, hint: &str) -> Error {
    let value = conf.get_os_str(name).unwrap_or_default();
    fault(format!("the Hadoop setting {name} is {value:?}, which can change the job's result"), hint)
}

/// The job's input paths, as Hadoop resolved them. None if the list is unset or may be truncated.
pub fn get_input_paths(conf: &JobConf) -> Option<Vec<String>> {
    let list = conf.get(INPUT_PATHS).filter(|list| list.encode_utf16().count() < MAX_SETTING_LENGTH)?;
    let mut paths = Vec::new();
    let mut path = String::new();
    let mut characters = list.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => path.extend(characters.next()),
            ',' => paths.push(std::mem::take(&mut path)),
            _ => path.push(character),
        }
    }
    paths.push(path);
    Some(paths)
}
