//! `join`: a reduce-side join of [`factories`] and addresses, or of any two [`tables`].

mod factories;
mod options;
mod output_schema;
mod reducer;
mod side;
mod tables;
mod unmatched;

use anyhow::ensure;

use crate::{Delimiter, Facts, Needs, Program, Result, Steps};
use options::JoinOptions;

/// Joins two tables on a key, or factories (`name id`) with addresses (`id place`)
#[derive(clap::Args)]
pub struct Join {
    #[command(flatten)]
    options: JoinOptions,
}

impl Program for Join {
    const EXAMPLE: &str = "--key item";
    const EXAMPLE_INPUTS: &str = "orders.csv items.csv";
    const ELSEWHERE: &[(&str, &str)] = &[
        ("--on --by --using -j -k", "write --key COLS"),
        ("--left-on --right-on -1 -2", "write --left-key COLS and --right-key COLS"),
        ("--how --type --outer --inner -a -v", "write --kind, with inner, left, right, full, semi or anti"),
        ("--top --sort --limit", "pipe the result into `mapline run sort --by COLS --top N`"),
        ("--where --let", "filter or compute each input first, with `mapline run sort --where EXPR --let NAME=EXPR`"),
    ];

    fn needs(&self) -> Result<Needs> {
        if self.options.has_tables() {
            return self.options.get_table_needs();
        }
        ensure!(!self.options.has_table_format(), "the options for tables need --key, or --left and --right");
        Ok(Needs::default())
    }

    fn steps(&self, facts: &Facts) -> Result<Steps<'_>> {
        if self.options.has_tables() {
            return tables::build_steps(&self.options, facts);
        }
        Ok(factories::build_steps(Delimiter::or(&self.options.format.output_delimiter, b"\t")))
    }
}
