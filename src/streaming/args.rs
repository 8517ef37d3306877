//! Parses the arguments that follow `hadoop jar hadoop-streaming.jar`.
//!
//! Hadoop's long options have a single dash, which clap cannot parse.

use anyhow::{Result, bail};

use crate::util::error::{fault, note};

/// How many values an option takes.
#[derive(Clone, Copy, PartialEq)]
enum Arity {
    /// One value. Hadoop ignores later occurrences of the option.
    Single,
    /// One value for each occurrence.
    Repeated,
    /// All arguments up to the next option, for each occurrence.
    List,
}

/// Hadoop's generic options, which it accepts only before all other options.
const GENERIC_OPTIONS: [&str; 6] = ["D", "archives", "conf", "files", "fs", "libjars"];

/// The arity of the supported option `name`.
fn get_arity(name: &str) -> Option<Arity> {
    match name {
        "D" | "cacheArchive" | "cacheFile" | "cmdenv" | "conf" | "jobconf" => Some(Arity::Repeated),
        "file" | "input" => Some(Arity::List),
        "archives" | "combiner" | "files" | "fs" | "inputformat" | "libjars" | "mapper" | "numReduceTasks"
        | "output" | "outputformat" | "partitioner" | "reducer" => Some(Arity::Single),
        _ => None,
    }
}

/// The hint for `name`, if it is an option of Hadoop that is not implemented.
fn get_unsupported_option_hint(name: &str) -> Option<&'static str> {
    match name {
        "additionalconfspec" => Some("use -conf"),
        "io" => Some("omit it for text, or select keyonlytext with -D, as in -D stream.reduce.output=keyonlytext"),
        "inputreader" | "lazyOutput" => Some("omit it, or run the job on Hadoop"),
        "background" | "dfs" | "jt" | "mapdebug" | "reducedebug" | "tokenCacheFile" => Some("omit it"),
        _ => None,
    }
}

/// One value of one of Hadoop's options.
struct OptionValue {
    /// The option's name, without its dash.
    name: String,
    value: String,
}

/// A command line, divided into Hadoop's options and mapline's.
#[derive(Default)]
pub struct StreamingArgs {
    hadoop_options: Vec<OptionValue>,
    /// The arguments that Hadoop does not define, such as `--threads 4`.
    pub mapline_args: Vec<String>,
}

impl StreamingArgs {
    pub fn parse(arguments: Vec<String>) -> Result<Self> {
        let mut parsed = Self::default();
        let mut arguments = arguments.into_iter().peekable();
        while let Some(argument) = arguments.next() {
            let name = argument.strip_prefix("--").or(argument.strip_prefix('-')).unwrap_or_default();
            if let Some(arity) = get_arity(name) {
                let Some(value) = arguments.next() else { bail!("{argument} needs a value") };
                parsed.add_value(name, &value);
                while let Some(value) = arguments.next_if(|next| arity == Arity::List && !next.starts_with('-')) {
                    parsed.add_value(name, &value);
                }
            } else if let Some(setting) = argument.strip_prefix("-D") {
                parsed.add_value("D", setting);
            } else if let Some(hint) = get_unsupported_option_hint(name) {
                bail!(fault(format!("{argument} is not supported"), hint));
            } else if let "h" | "help" | "info" = name {
                parsed.mapline_args.push("--help".into());
            } else if let "verbose" | "debug" = name {
                // These affect only Hadoop's logging.
            } else if name.is_empty() || argument.starts_with("--") {
                parsed.mapline_args.push(argument);
            } else {
                bail!(fault(format!("there is no option {argument}"), "see `mapline streaming --help`"));
            }
        }
        Ok(parsed)
    }

    fn add_value(&mut self, name: &str, value: &str) {
        if get_arity(name) == Some(Arity::Single) && self.get_value(name).is_some() {
            note(format_args!("Hadoop uses only the first -{name}, so {value} is ignored"));
            return;
        }
        if GENERIC_OPTIONS.contains(&name)
            && let Some(earlier) = self.hadoop_options.iter().find(|option| !GENERIC_OPTIONS.contains(&&*option.name))
        {
            note(format_args!("Hadoop would reject this command: -{name} must come before -{}", earlier.name));
        }
        self.hadoop_options.push(OptionValue { name: name.into(), value: strip_enclosing_quotes(value).into() });
    }

    /// All values of the option `name`, in the order of the command line.
    pub(super) fn get_values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.hadoop_options.iter().filter(move |option| option.name == name).map(|option| &*option.value)
    }

    /// The first value of the option `name`.
    pub(super) fn get_value(&self, name: &str) -> Option<&str> {
        self.get_values(name).next()
    }
}

/// Hadoop's parser removes double quotes around a whole value, unless the value contains further ones.
fn strip_enclosing_quotes(value: &str) -> &str {
    let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|unquoted| !unquoted.contains('"')).unwrap_or(value)
}
