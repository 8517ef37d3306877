//! `aggregate`: GROUP BY with aggregate functions.
//!
//! The options become a [`plan`]. Each thread aggregates its batches in its own [`groups`], and emits partial states
//! that the reducer merges. [`state_steps`] does only that, and [`value_steps`] also shuffles individual values.

mod accumulator;
mod accumulator_column;
mod binary;
mod distinct;
mod fixed_point;
mod functions;
mod group_state;
mod groups;
mod key_table;
mod percentile;
mod plan;
mod result_writer;
mod state_steps;
mod value_steps;

use std::sync::Arc;

use anyhow::ensure;

use crate::table::query_args::QueryArgs;
use crate::{Facts, Needs, Program, Result, Steps};
use functions::FunctionCalls;
use plan::{InputColumns, Plan};
use value_steps::MAX_COLUMN_COUNT;

/// Groups the rows of a table (GROUP BY), and prints each group's count, sum, min, max, mean, median or distinct count
#[derive(clap::Args)]
pub struct Aggregate {
    /// The columns to group by [default: one group]
    #[arg(long, value_name = "COLS", value_delimiter = ',', allow_hyphen_values = true)]
    by: Vec<String>,
    #[command(flatten)]
    calls: FunctionCalls,
    #[command(flatten)]
    table: QueryArgs,
}

impl Program for Aggregate {
    const EXAMPLE: &str = "--by city --count --sum price";
    const ELSEWHERE: &[(&str, &str)] = &[
        (
            "--top --sort --order --order-by --limit --head --rank",
            "pipe the result into `mapline run sort --by COL:nr --top N`",
        ),
        ("--first --last --per", "for the first or last row of each group, use `sort --per COLS --by COL --top 1`"),
        ("--key -k --group --group-by --groupby -g", "write --by COLS"),
        ("--avg --average", "write --mean COL"),
        ("--unique --nunique --count-distinct", "write --distinct COL, or --list COL for the values"),
        ("--filter", "write --where EXPR"),
        ("--having", "pipe the result into `mapline run sort --where EXPR`"),
        ("--quantile", "write --percentile P:COL, with P from 0 to 100"),
    ];

    fn needs(&self) -> Result<Needs> {
        ensure!(
            !self.by.is_empty() || !self.calls.0.is_empty(),
            "give --by, --count, --sum, --min, --max, --mean, --median, --percentile, --distinct or --list"
        );
        let inputs = InputColumns::new(&self.calls.0);
        ensure!(
            !self.calls.0.iter().any(|call| call.function.needs_values())
                || inputs.numeric.len() + inputs.text.len() <= MAX_COLUMN_COUNT,
            "with --distinct, --list, --median or --percentile, the functions can read up to {MAX_COLUMN_COUNT} columns"
        );
        self.table.get_needs(&inputs.get_column_lists(&self.by))
    }

    fn steps(&self, facts: &Facts) -> Result<Steps<'_>> {
        let calls = &self.calls.0;
        let (table, query) = self.table.bind(&InputColumns::new(calls).get_column_lists(&self.by), facts)?;
        let plan = Arc::new(Plan::new(&table, query, &self.by, calls)?);
        let header = table.has_output_header().then(|| plan.format_header()).transpose()?;
        let steps = match calls.iter().any(|call| call.function.needs_values()) {
            true => value_steps::build_steps(table, plan),
            false => state_steps::build_steps(table, plan),
        };
        Ok(steps.with_header(header))
    }
}
