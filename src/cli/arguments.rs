//! Converts parsed options back to command-line arguments, for the tasks that `submit` starts.

use std::ffi::{OsStr, OsString};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command};

/// One occurrence of an option on the command line.
pub struct ArgOccurrence {
    /// The option with its dashes, such as `--by`.
    pub name: String,
    pub help_heading: Option<String>,
    /// Arguments that parse to this occurrence.
    pub arguments: Vec<OsString>,
}

/// Returns the occurrences of `A`'s options in `matches`, in command-line order.
pub fn list_occurrences<A: Args>(matches: &ArgMatches) -> Vec<ArgOccurrence> {
    let mut command = A::augment_args(Command::new("options").disable_help_flag(true));
    command.build();
    let mut indexed_occurrences = Vec::new();
    for arg in command.get_arguments() {
        let id = arg.get_id().as_str();
        if matches.value_source(id).is_none_or(|source| source == ValueSource::DefaultValue) {
            continue;
        }
        let name = get_option_name(arg);
        let repeat_count = if matches!(arg.get_action(), ArgAction::Count) { matches.get_count(id).into() } else { 1 };
        // clap records one index for each value.
        let mut value_indices = matches.indices_of(id).into_iter().flatten();
        for values in matches.get_raw_occurrences(id).into_iter().flatten().map(Vec::from_iter) {
            let index = value_indices.by_ref().take(values.len()).min();
            let occurrence = ArgOccurrence {
                name: name.clone(),
                help_heading: arg.get_help_heading().map(str::to_owned),
                arguments: vec![format_arguments(arg, &values); repeat_count].concat(),
            };
            indexed_occurrences.push((index, occurrence));
        }
    }
    indexed_occurrences.sort_by_key(|&(index, _)| index);
    indexed_occurrences.into_iter().map(|(_, occurrence)| occurrence).collect()
}

fn get_option_name(arg: &Arg) -> String {
    match (arg.get_long(), arg.get_short()) {
        (Some(long), _) => format!("--{long}"),
        (None, Some(short)) => format!("-{short}"),
        (None, None) => panic!("a job cannot have the positional argument {}: those are its inputs", arg.get_id()),
    }
}

fn format_arguments(arg: &Arg, values: &[&OsStr]) -> Vec<OsString> {
    let mut option = OsString::from(get_option_name(arg));
    let max_value_count = arg.get_num_args().map_or(0, |range| range.max_values());
    if max_value_count == 0 || values.is_empty() {
        return vec![option];
    }
    if values.len() > 1 && max_value_count > 1 && !arg.is_require_equals_set() {
        return [option].into_iter().chain(values.iter().map(OsString::from)).collect();
    }
    // In the form `--name=value`, the value may start with a hyphen.
    let delimiter = arg.get_value_delimiter().map(String::from).unwrap_or_default();
    option.push("=");
    option.push(values.join(delimiter.as_ref()));
    vec![option]
}
