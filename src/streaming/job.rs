//! [`StreamingJob`]: a validated command line.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::args::StreamingArgs;
use super::command::TaskCommand;
use super::comparator::Comparator;
use super::configuration::{COMPARATOR_CLASS, IDENTITY_REDUCER, build_job_conf, create_unsupported_setting_error};
use super::distributed_cache::{CacheEntry, list_cache_entries};
use super::input_format::{InputFormat, KeyType};
use super::line_format::LineFormat;
use super::partitioner::Partitioner;
use super::paths::{parse_local_path, split_path_list};
use super::record_reader::RecordReader;
use crate::engine::codec::Codec;
use crate::engine::output::partition::MAX_PARTITION_COUNT;
use crate::hadoop::job_conf::{
    COMPRESS_OUTPUT, DEFAULT_TASK_TIMEOUT_MS, JobConf, OUTPUT_CODEC, REDUCER_COUNT, TASK_TIMEOUT,
};
use crate::util::error::{fault, note};

const IDENTITY_MAPPER: &str = "org.apache.hadoop.mapred.lib.IdentityMapper";

pub struct StreamingJob {
    pub(super) conf: JobConf,
    pub(super) input_paths: Vec<PathBuf>,
    pub(super) output_directory: PathBuf,
    pub(super) cache_entries: Vec<CacheEntry>,
    /// The variables of `-cmdenv`, as names and values.
    pub(super) command_variables: Vec<(String, String)>,
    /// How long a program may neither read nor write.
    pub(super) task_timeout: Option<Duration>,

    pub(super) input_format: InputFormat,
    pub(super) record_reader: RecordReader,
    /// `None` is `IdentityMapper`, whose output lines are those of `record_reader`.
    pub(super) mapper: Option<TaskCommand>,
    pub(super) map_output_format: LineFormat,

    pub(super) partitioner: Partitioner,
    /// `None` sorts the keys in byte order.
    pub(super) comparator: Option<Comparator>,
    pub(super) combiner: Option<TaskCommand>,

    pub(super) reducer_count: usize,
    pub(super) reducer: Reducer,
    pub(super) reduce_input_format: LineFormat,
    pub(super) reduce_output_format: LineFormat,
    pub(super) output_codec: Option<Codec>,
}

pub(super) enum Reducer {
    /// `IdentityReducer`: the sorted records are the output.
    Identity,
    /// `-reducer aggregate`.
    Aggregate,
    Command(TaskCommand),
}

impl Reducer {
    pub fn get_command(&self) -> Option<&TaskCommand> {
        match self {
            Self::Command(command) => Some(command),
            Self::Identity | Self::Aggregate => None,
        }
    }
}

impl StreamingJob {
    pub fn from_args(args: &StreamingArgs) -> Result<Self> {
        get_required_value(args, "input", "PATH")?;
        check_output_format(args)?;
        if let Some(jars) = args.get_value("libjars") {
            note(format_args!("-libjars {jars} is ignored, because no Java class is loaded"));
        }
        let conf = build_job_conf(args)?;
        let cache_entries = list_cache_entries(args)?;
        let input_format =
            InputFormat::from_class_name(args.get_value("inputformat").unwrap_or("TextInputFormat"), &conf)?;
        let reducer_count = get_reducer_count(&conf)?;

        let parse_command = |role, identity_class| {
            let command_line = args.get_value(role).filter(|&command_line| command_line != identity_class);
            command_line.map(|command_line| TaskCommand::parse(role, command_line, &cache_entries)).transpose()
        };
        let mapper = parse_command("mapper", IDENTITY_MAPPER)?;
        let is_aggregate = args.get_value("reducer").is_some_and(|reducer| reducer.eq_ignore_ascii_case("aggregate"));
        let (combiner, reducer) = match reducer_count {
            0 => (None, Reducer::Identity),
            // Hadoop replaces `-combiner` with its own combiner, which has no effect on the result.
            _ if is_aggregate => (None, Reducer::Aggregate),
            _ => {
                let reducer = parse_command("reducer", IDENTITY_REDUCER)?.map_or(Reducer::Identity, Reducer::Command);
                (parse_command("combiner", IDENTITY_REDUCER)?, reducer)
            }
        };

        let mut map_output_format = LineFormat::for_stream(&conf, "map.output")?;
        let mut record_reader = RecordReader::for_program(input_format, &conf);
        let mut key_type = KeyType::Text;
        if mapper.is_none() {
            map_output_format = LineFormat::with_separator(&[input_format.get_key_terminator()]);
            record_reader = RecordReader::new(input_format, Some(map_output_format.clone()));
            key_type = input_format.get_key_type();
            if reducer_count > 0 {
                check_identity_mapper_types(args, &conf, key_type, &reducer)?;
            }
        }

        let timeout_ms = conf.get_integer(TASK_TIMEOUT, DEFAULT_TASK_TIMEOUT_MS)?;
        let job = Self {
            input_paths: args
                .get_values("input")
                .flat_map(split_path_list)
                .map(parse_local_path)
                .collect::<Result<_>>()?,
            output_directory: parse_local_path(get_required_value(args, "output", "DIR")?)?,
            command_variables: parse_command_variables(args),
            task_timeout: (timeout_ms > 0).then(|| Duration::from_millis(timeout_ms)),
            partitioner: Partitioner::from_conf(&conf, reducer_count, key_type)?,
            comparator: if reducer_count > 0 { Comparator::from_conf(&conf, key_type)? } else { None },
            reduce_input_format: LineFormat::for_stream(&conf, "reduce.input")?,
            reduce_output_format: LineFormat::for_stream(&conf, "reduce.output")?,
            output_codec: get_output_codec(&conf)?,
            conf,
            cache_entries,
            input_format,
            record_reader,
            mapper,
            map_output_format,
            combiner,
            reducer_count,
            reducer,
        };
        job.check_record_types(key_type)?;
        Ok(job)
    }

    /// Fails if the combiner or the aggregate reducer cannot process the map output, whose keys have `key_type`.
    fn check_record_types(&self, key_type: KeyType) -> Result<()> {
        let is_aggregate = matches!(self.reducer, Reducer::Aggregate);
        if key_type == KeyType::Offset && (is_aggregate || self.combiner.is_some()) {
            let message = "-combiner and -reducer aggregate need text keys, but IdentityMapper's keys are byte offsets";
            bail!(fault(message, "use -mapper cat"));
        }
        if self.combiner.is_some() && self.map_output_format.is_key_only != self.reduce_output_format.is_key_only {
            let message = "Hadoop rejects a combiner's records if only one of map and reduce output is keyonlytext";
            bail!(fault(message, "omit -combiner, or give stream.map.output and stream.reduce.output the same value"));
        }
        if is_aggregate && self.map_output_format.is_key_only {
            bail!(create_unsupported_setting_error(&self.conf, "stream.map.output", "omit it: aggregate needs values"));
        }
        if is_aggregate && self.comparator.is_some() {
            bail!(create_unsupported_setting_error(&self.conf, COMPARATOR_CLASS, "omit it with -reducer aggregate"));
        }
        Ok(())
    }
}

fn get_required_value<'a>(args: &'a StreamingArgs, option: &str, placeholder: &str) -> Result<&'a str> {
    args.get_value(option).ok_or_else(|| fault(format!("-{option} is missing"), format!("add -{option} {placeholder}")))
}

fn check_output_format(args: &StreamingArgs) -> Result<()> {
    match args.get_value("outputformat") {
        None | Some("TextOutputFormat" | "org.apache.hadoop.mapred.TextOutputFormat") => Ok(()),
        Some(class) => Err(fault(format!("-outputformat {class} is not supported"), "omit it to write lines of text")),
    }
}

fn get_reducer_count(conf: &JobConf) -> Result<usize> {
    let reducer_count = conf.get_integer(REDUCER_COUNT, 1)? as usize;
    ensure!(
        reducer_count <= MAX_PARTITION_COUNT,
        "the job has {reducer_count} reducers, and the limit is {MAX_PARTITION_COUNT}"
    );
    Ok(reducer_count)
}

fn get_output_codec(conf: &JobConf) -> Result<Option<Codec>> {
    if !conf.get_boolean(COMPRESS_OUTPUT, false) {
        return Ok(None);
    }
    let codec = conf.get_trimmed(OUTPUT_CODEC).map_or(Some(Codec::Deflate), Codec::from_hadoop_class);
    let hint = format!("use one of Hadoop's own codecs, such as {}", Codec::Gzip.get_hadoop_class());
    codec.map(Some).ok_or_else(|| create_unsupported_setting_error(conf, OUTPUT_CODEC, &hint))
}

/// Fails where Hadoop's shuffle rejects the records of `IdentityMapper`, whose keys have `key_type`.
///
/// The shuffle requires the declared map output classes, which Streaming derives from the job's programs.
fn check_identity_mapper_types(
    args: &StreamingArgs,
    conf: &JobConf,
    key_type: KeyType,
    reducer: &Reducer,
) -> Result<()> {
    let declares_map_output = conf.get("stream.map.output").is_some();
    let declares_job_output = reducer.get_command().is_some() || conf.get("stream.reduce.output").is_some();
    let text_class = KeyType::Text.get_class_name();
    let get_key_class = |is_declared, name| if is_declared { Some(text_class) } else { conf.get_trimmed(name) };
    let expected_class = get_key_class(declares_map_output, "mapreduce.map.output.key.class")
        .or(get_key_class(declares_job_output, "mapreduce.job.output.key.class"))
        .unwrap_or(KeyType::Offset.get_class_name());
    let value_stream = if declares_map_output { "map.output" } else { "reduce.output" };

    let actual_class = key_type.get_class_name();
    let mismatch = if actual_class != expected_class {
        format!("keys are {actual_class}, but Hadoop expects {expected_class}")
    } else if LineFormat::for_stream(conf, value_stream)?.is_key_only {
        format!("records have values, but Hadoop expects none under stream.{value_stream}=keyonlytext")
    } else {
        return Ok(());
    };
    let prefix = if args.get_value("mapper").is_none() { "-mapper is missing, and the default " } else { "" };
    Err(fault(format!("{prefix}IdentityMapper's {mismatch}"), "use -mapper cat, which copies each line unchanged"))
}

/// Hadoop splits the value of `-cmdenv` at spaces, and ignores each piece that is not `NAME=VALUE`.
fn parse_command_variables(args: &StreamingArgs) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for assignment in args.get_values("cmdenv").flat_map(|value| value.split(' ')) {
        match assignment.split_once('=') {
            Some((name, value)) if !name.is_empty() => variables.push((name.into(), value.into())),
            _ => note(format_args!(
                "Hadoop splits -cmdenv at spaces, and ignores {assignment:?}, which is not NAME=VALUE"
            )),
        }
    }
    variables
}
