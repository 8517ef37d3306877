//! [`QueryArgs`]: the options that `aggregate` and `sort` share.

use anyhow::Result;

use super::Table;
use super::expression::{Query, QueryOptions};
use super::format::{Format, JsonPolicy, TABLE_OPTIONS};
use super::value::DateFormat;
use crate::engine::steps::facts::{Facts, Needs};

/// A table's format, with a row filter and computed columns.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct QueryArgs {
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    pub format: Format,
    /// The strftime format of dates that are not year-first, such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT", help_heading = TABLE_OPTIONS)]
    date_format: Option<DateFormat>,
    /// Read JSON Lines, even if a named key is missing from the first lines
    #[arg(long, conflicts_with_all = ["csv", "delimiter", "header"], help_heading = TABLE_OPTIONS)]
    jsonl: bool,
}

impl QueryArgs {
    /// Validates the options of a job that reads `column_lists`, which may name computed columns.
    pub fn get_needs(&self, column_lists: &[&[String]]) -> Result<Needs> {
        let query = self.query.parse(&self.get_format())?;
        let input_columns = query.get_input_columns(column_lists);
        let needs = self.format.needs(&borrow_lists(&input_columns))?;
        Ok(Needs { file_names: query.uses_file_names(), ..needs })
    }

    /// Resolves the table, and binds the expressions to its columns.
    pub fn bind(&self, column_lists: &[&[String]], facts: &Facts) -> Result<(Table, Query)> {
        let format = self.get_format();
        let query = self.query.parse(&format)?;
        let table = Table::new(&format, &borrow_lists(&query.get_input_columns(column_lists)), facts.starts(0))?;
        let query = query.bind(&table)?;
        Ok((table, query))
    }

    /// Like [`QueryArgs::bind`], for a job that reads no column itself. Without expressions, rows are not split.
    pub fn bind_whole_rows(&self, facts: &Facts) -> Result<(Table, Query)> {
        let query = self.query.parse(&self.get_format())?;
        if !query.is_empty() || self.jsonl {
            return self.bind(&[], facts);
        }
        let table = Table::without_columns(&self.format, facts.starts(0))?;
        let query = query.bind(&table)?;
        Ok((table, query))
    }

    fn get_format(&self) -> Format {
        let json_policy = if self.jsonl { JsonPolicy::Force } else { JsonPolicy::Detect };
        Format { date_format: self.date_format.clone(), json_policy, ..self.format.clone() }
    }
}

fn borrow_lists(lists: &[Vec<String>]) -> Vec<&[String]> {
    lists.iter().map(Vec::as_slice).collect()
}
