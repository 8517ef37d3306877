//! [`JobConf`]: the settings of a Hadoop job, named and parsed as Hadoop's `Configuration` does it.

mod deprecated_names;
mod result_settings;
mod value;

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};

use anyhow::Result;

use crate::util::error::fault;
pub use deprecated_names::{get_current_name, get_deprecated_name};
pub use result_settings::{Effect, RESULT_SETTINGS, ResultSetting};
use value::{parse_boolean, parse_integer, trim_value};

pub const REDUCER_COUNT: &str = "mapreduce.job.reduces";
pub const INPUT_PATHS: &str = "mapreduce.input.fileinputformat.inputdir";
pub const INPUT_FORMAT: &str = "mapred.input.format.class";
pub const IGNORE_INPUT_KEY: &str = "stream.map.input.ignoreKey";
pub const MIN_SPLIT_SIZE: &str = "mapreduce.input.fileinputformat.split.minsize";
pub const MAX_SPLIT_SIZE: &str = "mapreduce.input.fileinputformat.split.maxsize";
pub const COMPRESS_OUTPUT: &str = "mapreduce.output.fileoutputformat.compress";
pub const OUTPUT_CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec";
pub const TASK_TIMEOUT: &str = "mapreduce.task.timeout";

/// Hadoop's default for [`TASK_TIMEOUT`].
pub const DEFAULT_TASK_TIMEOUT_MS: u64 = 600_000;

/// Linux does not start a program that has an environment variable of 128 KiB, including its name.
const MAX_VARIABLE_BYTES: usize = 127 << 10;

/// The settings of a job. Every method accepts a setting's deprecated name as well as its current one.
#[derive(Clone, Default)]
pub struct JobConf {
    /// Values by current name.
    values: BTreeMap<String, OsString>,
    /// A task's environment. Variable names cannot be converted back to setting names, so it is kept separately.
    environment: BTreeMap<OsString, OsString>,
}

impl JobConf {
    /// The effective settings of this task, which Streaming exports as environment variables.
    pub fn from_environment() -> Self {
        Self { values: BTreeMap::new(), environment: env::vars_os().collect() }
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.values.insert(get_current_name(name.trim()).to_owned(), value.as_ref().to_owned());
    }

    /// The raw value of `name`. An empty value counts as unset, because Hadoop drops it when a task loads `job.xml`.
    pub fn get_os_str(&self, name: &str) -> Option<&OsStr> {
        let name = get_current_name(name);
        let value = self.values.get(name).or_else(|| self.environment.get(OsStr::new(&to_variable_name(name))))?;
        (!value.is_empty()).then_some(value.as_os_str())
    }

    /// Like [`Self::get_os_str`], for a value that is UTF-8.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_os_str(name)?.to_str()
    }

    /// The value without surrounding spaces and control characters, which is how Hadoop reads a class name.
    pub fn get_trimmed(&self, name: &str) -> Option<&str> {
        self.get(name).map(trim_value)
    }

    /// A non-negative decimal or `0x` hexadecimal integer, or `default` if `name` is unset.
    pub fn get_integer(&self, name: &str, default: u64) -> Result<u64> {
        let Some(value) = self.get(name) else { return Ok(default) };
        let integer = parse_integer(value).and_then(|integer| u64::try_from(integer).ok());
        integer.ok_or_else(|| fault(format!("{name} is {value:?}"), "give it a whole number, from 0"))
    }

    /// As in Hadoop, a value other than `true` or `false`, in any letter case, gives `default`.
    pub fn get_boolean(&self, name: &str, default: bool) -> bool {
        self.get(name).and_then(parse_boolean).unwrap_or(default)
    }

    /// A field separator, which is not trimmed. The default is a tab.
    pub fn get_separator(&self, name: &str) -> &[u8] {
        self.get(name).unwrap_or("\t").as_bytes()
    }

    /// The settings from [`Self::set`], sorted by current name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_os_str()))
    }

    /// The entries of [`RESULT_SETTINGS`] that are set to a value other than their neutral one.
    pub fn iter_non_neutral_settings(&self) -> impl Iterator<Item = &'static ResultSetting> {
        RESULT_SETTINGS.iter().filter(|setting| {
            let value = self.get_os_str(setting.name);
            value.is_some_and(|value| !setting.neutral_value.matches(&value.to_string_lossy()))
        })
    }

    /// The environment variables that Streaming exports for these settings, under current and deprecated names.
    pub fn iter_environment_variables(&self) -> impl Iterator<Item = (String, &OsStr)> {
        let exported = self.iter().filter(|(_, value)| (1..MAX_VARIABLE_BYTES).contains(&value.len()));
        exported.flat_map(|(name, value)| {
            let names = [Some(name), get_deprecated_name(name)];
            names.into_iter().flatten().map(move |name| (to_variable_name(name), value))
        })
    }
}

fn to_variable_name(setting_name: &str) -> String {
    setting_name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_conf(name: &str, value: &str) -> JobConf {
        let mut conf = JobConf::default();
        conf.set(name, value);
        conf
    }

    #[test]
    fn integers_are_trimmed_and_may_be_hexadecimal() {
        for (value, expected) in
            [(" 3\n", Some(3)), ("+3", Some(3)), ("0X1f", Some(31)), ("", Some(7)), ("-1", None), ("3k", None)]
        {
            let conf = create_conf("mapred.reduce.tasks", value);
            assert_eq!(conf.get_integer(REDUCER_COUNT, 7).ok(), expected, "{value:?}");
        }
    }

    #[test]
    fn values_are_compared_with_the_neutral_value_after_parsing() {
        for (name, value, is_neutral) in [
            ("stream.non.zero.exit.is.failure", " TRUE ", true),
            ("stream.non.zero.exit.is.failure", "no", true),
            ("stream.non.zero.exit.is.failure", " False", false),
            ("mapred.max.map.failures.percent", " 0x0 ", true),
            ("mapred.max.map.failures.percent", "5", false),
            ("mapred.partitioner.class", " org.apache.hadoop.mapred.lib.HashPartitioner\n", true),
            ("stream.map.output.field.separator", "\t ", false),
            ("textinputformat.record.delimiter", "", true),
            ("textinputformat.record.delimiter", "\n", false),
        ] {
            let conf = create_conf(name, value);
            assert_eq!(conf.iter_non_neutral_settings().next().is_none(), is_neutral, "{name}={value:?}");
        }
    }
}
