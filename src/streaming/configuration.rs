//! Builds a job's [`JobConf`] from its command line, and refuses the settings that are not implemented.

use std::collections::HashSet;

use anyhow::{Error, Result, bail};

use super::args::StreamingArgs;
use super::conf_file::read_properties;
use super::paths::parse_local_path;
use crate::hadoop::job_conf::{Effect, INPUT_PATHS, JobConf, REDUCER_COUNT, get_current_name, get_deprecated_name};
use crate::util::error::{fault, note};

pub const PARTITIONER_CLASS: &str = "mapred.partitioner.class";
pub const COMPARATOR_CLASS: &str = "mapreduce.job.output.key.comparator.class";
pub const IDENTITY_REDUCER: &str = "org.apache.hadoop.mapred.lib.IdentityReducer";
const DEFAULT_FILE_SYSTEM: &str = "fs.defaultFS";

/// The settings that can change a result and that are implemented. All others of that kind are refused.
const IMPLEMENTED_SETTINGS: [&str; 10] = [
    COMPARATOR_CLASS,
    PARTITIONER_CLASS,
    "stream.map.input.field.separator",
    "stream.map.output",
    "stream.map.output.field.separator",
    "stream.non.zero.exit.is.failure",
    "stream.num.map.output.key.fields",
    "stream.reduce.input",
    "stream.reduce.input.field.separator",
    "stream.stderr.reporter.prefix",
];

/// Settings that Hadoop normally assigns itself, with the value that is equivalent to leaving each unset.
const INTERNAL_SETTINGS: [(&str, &str); 7] = [
    (INPUT_PATHS, ""),
    ("mapred.output.committer.class", "org.apache.hadoop.mapred.FileOutputCommitter"),
    ("mapred.reducer.class", IDENTITY_REDUCER),
    ("mapreduce.job.cache.archives", ""),
    ("mapreduce.job.cache.files", ""),
    ("tmparchives", ""),
    ("tmpfiles", ""),
];

/// Applies `-conf`, `-fs`, `-D`, `-jobconf` and the options that stand for a setting. Each overrides those before it.
pub fn build_job_conf(args: &StreamingArgs) -> Result<JobConf> {
    let mut conf = load_conf_files(args)?;
    if let Some(uri) = args.get_value("fs") {
        if !is_local_file_system(uri) {
            bail!(fault(format!("-fs {uri} is not supported"), "use -fs file:///, with a local copy of the input"));
        }
        conf.set(DEFAULT_FILE_SYSTEM, "file:///");
    }
    for assignment in args.get_values("D").chain(args.get_values("jobconf")) {
        let Some((name, value)) = assignment.split_once('=') else {
            bail!(fault(format!("the setting {assignment} has no value"), "write NAME=VALUE, with no space at the ="));
        };
        conf.set(name, value);
    }
    for (option, name) in [("numReduceTasks", REDUCER_COUNT), ("partitioner", PARTITIONER_CLASS)] {
        if let Some(value) = args.get_value(option) {
            conf.set(name, value);
        }
    }
    if args.get_value("reducer") == Some("NONE") {
        conf.set(REDUCER_COUNT, "0");
    }
    refuse_unsupported_settings(&conf)?;
    if let Some(uri) = conf.get_trimmed(DEFAULT_FILE_SYSTEM).filter(|uri| !is_local_file_system(uri)) {
        note(format_args!("{DEFAULT_FILE_SYSTEM}={uri} is ignored: all paths are local"));
    }
    Ok(conf)
}

/// A later file overrides an earlier one, except for the properties that the earlier one marks as final.
fn load_conf_files(args: &StreamingArgs) -> Result<JobConf> {
    let mut conf = JobConf::default();
    let mut final_names = HashSet::new();
    for path in args.get_values("conf") {
        for property in read_properties(&parse_local_path(path)?)? {
            let name = get_current_name(&property.name);
            if let Some(value) = property.value.filter(|_| !final_names.contains(name)) {
                conf.set(name, value);
            }
            if property.is_final {
                final_names.insert(name.to_owned());
            }
        }
    }
    Ok(conf)
}

fn is_local_file_system(uri: &str) -> bool {
    matches!(uri, "local" | "file:/" | "file:///")
}

fn refuse_unsupported_settings(conf: &JobConf) -> Result<()> {
    if let Some((name, _)) = conf.iter().find(|(_, value)| value.to_string_lossy().contains("${")) {
        return Err(create_unsupported_setting_error(conf, name, "replace each ${...} with its value"));
    }
    // Streaming overwrites its own classes, and the minimum split sizes per node and rack need several nodes to matter.
    let non_neutral_names = conf
        .iter_non_neutral_settings()
        .filter(|setting| !matches!(setting.effect, Effect::ReplacesStreamingClass | Effect::ChangesSplits))
        .map(|setting| setting.name)
        .filter(|name| !IMPLEMENTED_SETTINGS.contains(name));
    let internal_names = INTERNAL_SETTINGS
        .into_iter()
        .filter(|&(name, neutral_value)| conf.get_trimmed(name).is_some_and(|value| value != neutral_value))
        .map(|(name, _)| name);
    match non_neutral_names.chain(internal_names).next() {
        Some(name) => Err(create_unsupported_setting_error(conf, name, get_alternative_hint(name))),
        None => Ok(()),
    }
}

/// What to do instead of using the unsupported setting `name`.
fn get_alternative_hint(name: &str) -> &'static str {
    match name {
        INPUT_PATHS => "name each path in -input",
        "mapred.combiner.class" | "mapreduce.job.combine.class" => "name a program in -combiner",
        "mapred.reducer.class" => "name a program in -reducer",
        "mapreduce.input.linerecordreader.line.maxlength" => "make the mapper skip long lines",
        "mapreduce.input.pathFilter.class" => "select the files with a glob in -input",
        "mapreduce.job.cache.archives" | "tmparchives" => "name the archives in -archives",
        "mapreduce.job.cache.files" | "tmpfiles" => "name the files in -files",
        "mapreduce.job.partitioner.class" => "name the class in -partitioner",
        "stream.minRecWrittenToEnableSkip_" => "make the mapper read all of its input",
        "textinputformat.record.delimiter" => "convert the delimiters to line ends first",
        _ => "omit it, or run the job on Hadoop",
    }
}

/// The error for the value that the setting `name` has in `conf`.
pub fn create_unsupported_setting_error(conf: &JobConf, name: &str, hint: &str) -> Error {
    let value = conf.get(name).unwrap_or_default();
    let alias = get_deprecated_name(name).map(|deprecated_name| format!(" (or {deprecated_name})")).unwrap_or_default();
    fault(format!("the setting {name}={value}{alias} is not supported"), hint)
}
