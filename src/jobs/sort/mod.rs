//! `sort`: ORDER BY, with top N and ranks, overall or in each group.

mod plan;
mod ranking;
mod sort_key;
mod total_order;

use std::sync::Arc;

use anyhow::{bail, ensure};

use crate::table::query_args::QueryArgs;
use crate::{Facts, Needs, Program, Result, Steps, Table, fault};
use plan::{Plan, Projection};
use ranking::{RankingOptions, Ties};
use sort_key::{SortKey, parse_suffix};

/// Sorts whole lines by their bytes, or the rows of a table by its columns (ORDER BY)
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("ranking").args(["top", "rank"]).multiple(true))]
pub struct Sort {
    /// The columns to sort by; a suffix sets the type (:n number, :d date, :t text), :r reverses, as in price:nr
    #[arg(long, value_name = "COLS", value_delimiter = ',', allow_hyphen_values = true)]
    by: Vec<String>,
    /// Print only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<u64>,
    /// Sort, limit and rank within each group of these columns
    #[arg(long, value_name = "COLS", value_delimiter = ',', allow_hyphen_values = true)]
    per: Vec<String>,
    /// Print each row's rank, from 1, before it
    #[arg(long)]
    rank: bool,
    /// Give equal rows the same rank, and keep all that tie with the last of --top
    #[arg(long, requires = "ranking")]
    ties: bool,
    /// Print only these columns
    #[arg(long, value_name = "COLS", value_delimiter = ',', allow_hyphen_values = true)]
    select: Vec<String>,
    #[command(flatten)]
    table: QueryArgs,
}

impl Program for Sort {
    const EXAMPLE: &str = "--by price:r --per city --top 3";
    const ELSEWHERE: &[(&str, &str)] = &[
        ("--key -k -n --numeric --reverse --desc --descending", "write --by 2:n for numbers, 2:r to descend, or 2:nr"),
        ("--unique -u", "for each distinct line once, use `dedup`; for one row of each key, --per COLS --top 1"),
        ("-t", "write --delimiter, or --csv"),
        ("--limit --head", "write --top N"),
        ("--filter", "write --where EXPR"),
    ];

    fn needs(&self) -> Result<Needs> {
        let has_empty_column = self.by.iter().any(|item| item.starts_with(':'));
        ensure!(!has_empty_column, "--by needs a column before the colon, as in 1:n");
        self.table.get_needs(&[&self.get_sort_columns(), &self.per, &self.select])
    }

    fn steps(&self, facts: &Facts) -> Result<Steps<'_>> {
        let (table, plan) = self.create_plan(facts)?;
        let mut header = plan.format_header(&table)?;
        if self.rank {
            header = header.map(|header| [b"rank", plan.style.get_delimiter(), &header].concat());
        }
        let plan = Arc::new(plan);
        let ties = if self.ties { Ties::Share } else { Ties::Break };
        let steps = match (self.top, self.rank) {
            (None, false) => total_order::build_plain_steps(table, plan),
            (None, true) if self.per.is_empty() => total_order::build_ranked_steps(table, plan, ties),
            (top, prints_rank) => ranking::build_steps(table, plan, RankingOptions { top, prints_rank, ties }),
        };
        Ok(steps.with_header(header))
    }
}

impl Sort {
    /// The items of `--by` without their suffixes.
    fn get_sort_columns(&self) -> Vec<String> {
        self.by.iter().map(|item| parse_suffix(item).0.to_owned()).collect()
    }

    fn create_plan(&self, facts: &Facts) -> Result<(Table, Plan)> {
        let sort_columns = self.get_sort_columns();
        let column_lists = [&sort_columns[..], &self.per, &self.select];
        let (table, query) = match column_lists.iter().all(|list| list.is_empty()) {
            true => self.table.bind_whole_rows(facts)?,
            false => self.table.bind(&column_lists, facts)?,
        };

        let changes_delimiter = self.table.format.output_delimiter.is_some();
        let projection = if !self.select.is_empty() {
            Projection::Columns(query.resolve_columns(&self.select)?)
        } else if table.is_json() && (self.rank || changes_delimiter) {
            bail!(fault("--rank and --output-delimiter do not apply to whole JSON lines", "name the keys in --select"));
        } else if changes_delimiter {
            Projection::AllFields
        } else {
            Projection::Verbatim
        };
        let sort_columns = query.resolve_columns(&sort_columns)?.into_iter().map(|column| {
            let (_, options) = parse_suffix(&self.by[column.list_index]);
            (column, options)
        });
        let plan = Plan {
            sort_key: SortKey { columns: sort_columns.collect() },
            group_columns: query.resolve_columns(&self.per)?,
            projection,
            style: table.style(),
            query,
        };
        Ok((table, plan))
    }
}
