//! Decides whether a mapper may write packs (compressed batches of records) without `--pack`.

use super::job_conf::{Effect, JobConf, REDUCER_COUNT};
use super::task;

/// Whether this process's records go directly to the reducer of the same job, through Hadoop's default shuffle.
pub fn is_safe() -> bool {
    let conf = task::get_job_conf();
    let mapper = get_command_arguments(conf, "stream.map.streamprocessor");
    let reducer = get_command_arguments(conf, "stream.reduce.streamprocessor");
    // A wrapper script that started this process may read its records.
    let is_started_by_hadoop = mapper.first() == task::get_program_name().as_ref();
    let has_reducers = conf.get_integer(REDUCER_COUNT, 0).is_ok_and(|count| count > 0);
    let has_default_shuffle = conf.iter_non_neutral_settings().all(|setting| setting.effect != Effect::ChangesShuffle);
    is_started_by_hadoop && is_same_job(&mapper, &reducer) && has_reducers && has_default_shuffle
}

/// Whether the commands are `JOB-map` and `JOB-reduce`, or `JOB map` and `JOB reduce`.
fn is_same_job(mapper: &[String], reducer: &[String]) -> bool {
    match (mapper, reducer) {
        ([mapper, map, ..], [reducer, reduce, ..]) if map == "map" && reduce == "reduce" => mapper == reducer,
        ([mapper, ..], [reducer, ..]) => {
            mapper.strip_suffix("-map").is_some_and(|job| *reducer == format!("{job}-reduce"))
        }
        _ => false,
    }
}

/// The arguments of `-mapper` or `-reducer`, each without its directory. Streaming stores the command form-encoded.
fn get_command_arguments(conf: &JobConf, setting_name: &str) -> Vec<String> {
    let encoded_command = conf.get(setting_name).unwrap_or_default();
    let Some((command, _)) = form_urlencoded::parse(encoded_command.as_bytes()).next() else { return Vec::new() };
    command.split_whitespace().map(|argument| argument.rsplit('/').next().unwrap_or_default().to_owned()).collect()
}
