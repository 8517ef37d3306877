//! The expression parser.

use clap::{Args, Command, FromArgMatches};

use crate::table::expression::QueryOptions;
use crate::table::format::Format;

/// Compiles the first line as `--where`, and each further line as the `--let` of the column `x`.
pub fn fuzz_expressions(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let mut lines = text.lines();
    let mut arguments = vec!["fuzz".to_owned(), format!("--where={}", lines.next().unwrap_or_default())];
    arguments.extend(lines.map(|line| format!("--let=x={line}")));
    let matches = QueryOptions::augment_args(Command::new("fuzz")).try_get_matches_from(arguments).unwrap();
    _ = QueryOptions::from_arg_matches(&matches).unwrap().parse(&Format::default());
}
