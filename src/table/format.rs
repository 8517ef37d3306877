//! [`Format`]: the command-line options that describe a table.

use anyhow::{Result, bail, ensure};
use clap::builder::NonEmptyStringValueParser;

use super::column_names::{ColumnIndex, contains_name};
use super::delimiter::Delimiter;
use super::value::DateFormat;
use crate::engine::input::file_head::Preamble;
use crate::engine::steps::facts::{Needs, Starts};
use crate::util::error::fault;

/// The heading of the table options in `--help`.
pub(crate) const TABLE_OPTIONS: &str = "Tables";

/// The footer of a file is buffered until the file ends, so its length is limited.
const MAX_FOOTER_ROW_COUNT: u64 = 10_000;

/// The options of a job that reads tables. Add them to your own with `#[command(flatten)]`.
#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Format {
    /// Each file starts with a header, and so does the result; implied by naming a column
    #[arg(long, help_heading = TABLE_OPTIONS)]
    pub header: bool,
    /// Read and write CSV: quoted fields, delimited by commas unless --delimiter is given
    #[arg(long, help_heading = TABLE_OPTIONS)]
    pub csv: bool,
    /// The field delimiter; a space means runs of white space [default: a tab, or detected from the header]
    #[arg(long, value_name = "C", help_heading = TABLE_OPTIONS)]
    pub delimiter: Option<Delimiter>,
    /// The field delimiter of the result [default: that of the input]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = TABLE_OPTIONS)]
    pub output_delimiter: Option<Delimiter>,
    /// Omit the header from the result, as part files under a Hive table require
    #[arg(long, help_heading = TABLE_OPTIONS)]
    pub no_output_header: bool,
    /// Skip the first N lines of each file
    #[arg(long, value_name = "N", help_heading = TABLE_OPTIONS)]
    pub skip_lines: Option<u64>,
    /// Skip the last N rows of each file; 0 declares that all rows are data
    #[arg(long, value_name = "N", value_parser = parse_footer_row_count, help_heading = TABLE_OPTIONS)]
    pub skip_footer: Option<u64>,
    /// Skip the lines that start with TEXT
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = TABLE_OPTIONS)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub comment: Option<String>,
    /// Read fields that equal TEXT as NULL; repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = TABLE_OPTIONS)]
    pub null: Vec<String>,
    /// The decimal separator, . or , (the other one may separate thousands)
    #[arg(long, value_name = "MARK", value_parser = parse_decimal_separator, help_heading = TABLE_OPTIONS)]
    pub decimal: Option<u8>,
    /// The `strftime` format of dates. A job that reads dates sets this from an option of its own.
    #[arg(skip)]
    pub(crate) date_format: Option<DateFormat>,
    #[arg(skip)]
    pub(crate) json_policy: JsonPolicy,
    /// For one table of a join, `left` or `right`, so that hints name the options of that table.
    #[arg(skip)]
    pub(crate) side_name: Option<&'static str>,
}

/// Whether a job reads JSON Lines as a table.
#[derive(Clone, Copy, Default, PartialEq)]
#[cfg_attr(not(feature = "jobs"), allow(dead_code, reason = "only built-in jobs read JSON Lines"))]
pub(crate) enum JsonPolicy {
    #[default]
    Refuse,
    /// If columns are named and the first line is a JSON object.
    Detect,
    /// Always, and without checking that the column names occur in the sampled lines.
    Force,
}

fn parse_decimal_separator(text: &str) -> Result<u8> {
    ensure!(text == "." || text == ",", "expected . or ,");
    Ok(text.as_bytes()[0])
}

pub(crate) fn parse_footer_row_count(text: &str) -> Result<u64> {
    let row_count = text.parse()?;
    ensure!(row_count <= MAX_FOOTER_ROW_COUNT, "the limit is {MAX_FOOTER_ROW_COUNT}");
    Ok(row_count)
}

impl Format {
    /// Validates the options, and returns what a job needs in order to read the given `column_lists`.
    pub fn needs(&self, column_lists: &[&[String]]) -> Result<Needs> {
        let delimiter = Delimiter::or(&self.delimiter, b",");
        ensure!(!delimiter.is_empty(), "--delimiter is empty");
        let is_csv_delimiter = matches!(delimiter, [byte] if *byte != b'"');
        ensure!(is_csv_delimiter || !self.csv, "with --csv, --delimiter must be one byte, and not a quote");

        let has_header = self.has_header(column_lists);
        let mut columns = column_lists.iter().copied().flatten();
        if !has_header && let Some(column) = columns.find(|column| ColumnIndex::parse(column).is_none()) {
            let hint = "count from 1, or from -1 for the last field; or pass --header to use names";
            bail!(fault(format!("{column:?} is not a column number"), hint));
        }
        let starts = if has_header { Starts::ForAll } else { Starts::Unused };
        Ok(Needs { starts, preamble: self.get_preamble(), same_options: true, ..Needs::default() })
    }

    /// Whether the table has a header: `--header` says so, or one of `column_lists` names a column.
    pub(crate) fn has_header(&self, column_lists: &[&[String]]) -> bool {
        self.header || column_lists.iter().any(|list| contains_name(list))
    }

    pub(super) fn get_preamble(&self) -> Preamble {
        Preamble { lines: self.skip_lines.unwrap_or(0), comment: self.comment.clone().map(String::into_bytes) }
    }

    /// The options that set this table's delimiter to `shell_word`, for a hint.
    pub(super) fn format_delimiter_option(&self, shell_word: &str) -> String {
        match self.side_name {
            None => format!("--delimiter {shell_word}"),
            Some(side) => format!("--{side}-delimiter {shell_word} (--delimiter {shell_word} for both tables)"),
        }
    }

    /// The option that sets this table's footer to `row_count` rows, for a hint.
    pub(super) fn format_footer_option(&self, row_count: usize) -> String {
        match self.side_name {
            None => format!("--skip-footer {row_count}"),
            Some(side) => format!("--{side}-skip-footer {row_count}"),
        }
    }
}
