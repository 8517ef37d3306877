//! The options of a join of two named tables.

use std::path::PathBuf;

use anyhow::{bail, ensure};

use super::reducer::{JoinType, LEFT, RIGHT, SIDE_NAMES};
use crate::table::format::parse_footer_row_count;
use crate::{Delimiter, FileSet, Format, Needs, Result, Starts};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
#[command(group = clap::ArgGroup::new("tables").args(["left", "key", "left_key", "right_key"]).multiple(true))]
pub struct JoinOptions {
    /// The key columns of both tables, which are the two inputs
    #[arg(long, value_name = "COLS", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["left_key", "right_key"])]
    key: Vec<String>,
    /// A file, directory or glob of the left table; repeatable
    #[arg(long, value_name = "PATH", requires = "right")]
    left: Vec<PathBuf>,
    /// The same for the right table
    #[arg(long, value_name = "PATH", requires = "left")]
    right: Vec<PathBuf>,
    /// The left table's key columns [default: 1]
    #[arg(long, value_name = "COLS", value_delimiter = ',', allow_hyphen_values = true)]
    left_key: Vec<String>,
    /// The right table's key columns [default: 1]
    #[arg(long, value_name = "COLS", value_delimiter = ',', allow_hyphen_values = true)]
    right_key: Vec<String>,
    /// The left table's field delimiter
    #[arg(long, value_name = "C", requires = "tables")]
    pub left_delimiter: Option<Delimiter>,
    /// The right table's field delimiter
    #[arg(long, value_name = "C", requires = "tables")]
    right_delimiter: Option<Delimiter>,
    /// --skip-footer for the left table
    #[arg(long, value_name = "N", value_parser = parse_footer_row_count, requires = "tables")]
    left_skip_footer: Option<u64>,
    /// --skip-footer for the right table
    #[arg(long, value_name = "N", value_parser = parse_footer_row_count, requires = "tables")]
    right_skip_footer: Option<u64>,
    /// The join type
    #[arg(long, default_value = "inner", requires = "tables")]
    pub kind: JoinType,
    /// The columns to print: 1.COL from the left, 2.COL from the right, 0 for the key
    #[arg(long, value_name = "1.2,2.3", value_delimiter = ',', requires = "tables")]
    select: Vec<String>,
    #[command(flatten)]
    pub format: Format,
}

/// A column of `--select`.
#[derive(Clone)]
pub enum Selection {
    Key,
    Column { side: usize, name: String },
}

impl JoinOptions {
    /// Whether the job joins two named tables, instead of factories and addresses.
    pub fn has_tables(&self) -> bool {
        !(self.left.is_empty() && self.key.is_empty() && self.left_key.is_empty() && self.right_key.is_empty())
    }

    /// Whether any option describes how to read a table.
    pub fn has_table_format(&self) -> bool {
        let format = &self.format;
        [format.header, format.csv, format.no_output_header, !format.null.is_empty()].contains(&true)
            || format.delimiter.is_some()
            || format.skip_lines.or(format.skip_footer).is_some()
            || format.comment.is_some()
            || format.decimal.is_some()
    }

    pub fn get_table_needs(&self) -> Result<Needs> {
        let [left_key, right_key] = [LEFT, RIGHT].map(|side| self.get_key_columns(side));
        let [left_columns, right_columns] = [self.get_selected_columns(LEFT)?, self.get_selected_columns(RIGHT)?];
        ensure!(
            !self.kind.is_semi_or_anti() || right_columns.is_empty(),
            "this --kind has no right columns to --select"
        );
        let column_lists = [&left_key[..], &right_key, &left_columns, &right_columns];
        self.get_format(RIGHT).needs(&column_lists)?;
        let mut needs = self.get_format(LEFT).needs(&column_lists)?;

        if needs.starts == Starts::Unused {
            // A name may contain a comma, so with a header the lengths are only known from it.
            check_key_lengths(left_key.len(), right_key.len())?;
            // The reducers pad short rows to the width of the first rows.
            needs.starts = Starts::ForReducers;
        }
        needs.file_sets = vec![
            FileSet { option: "--left", paths: self.left.clone() },
            FileSet { option: "--right", paths: self.right.clone() },
        ];
        Ok(needs)
    }

    pub fn get_key_columns(&self, side: usize) -> Vec<String> {
        let lists = [[&self.left_key, &self.right_key][side], &self.key];
        lists.into_iter().find(|list| !list.is_empty()).map_or(vec!["1".into()], Vec::clone)
    }

    /// The shared format, with the options of one side applied.
    pub fn get_format(&self, side: usize) -> Format {
        let delimiter = [&self.left_delimiter, &self.right_delimiter][side];
        Format {
            delimiter: delimiter.as_ref().or(self.format.delimiter.as_ref()).cloned(),
            skip_footer: [self.left_skip_footer, self.right_skip_footer][side].or(self.format.skip_footer),
            side_name: Some(SIDE_NAMES[side]),
            ..self.format.clone()
        }
    }

    pub fn parse_selections(&self) -> Result<Vec<Selection>> {
        let mut selections = Vec::new();
        for item in &self.select {
            match (item.trim_start().split_once('.'), selections.last_mut()) {
                (None, _) if item.trim() == "0" => selections.push(Selection::Key),
                (Some(("1", name)), _) => selections.push(Selection::Column { side: LEFT, name: name.into() }),
                (Some(("2", name)), _) => selections.push(Selection::Column { side: RIGHT, name: name.into() }),
                // The previous name contains a comma.
                (_, Some(Selection::Column { name, .. })) if name.parse::<isize>().is_err() => {
                    *name += &format!(",{item}")
                }
                _ => bail!("--select has {item:?}: write 1.COL, 2.COL or 0"),
            }
        }
        Ok(selections)
    }

    /// The names or numbers that `--select` has for `selected_side`.
    pub fn get_selected_columns(&self, selected_side: usize) -> Result<Vec<String>> {
        let get_name = |selection| match selection {
            Selection::Column { side, name } if side == selected_side => Some(name),
            _ => None,
        };
        Ok(self.parse_selections()?.into_iter().filter_map(get_name).collect())
    }

    pub fn has_selections(&self) -> bool {
        !self.select.is_empty()
    }
}

pub fn check_key_lengths(left_len: usize, right_len: usize) -> Result<()> {
    ensure!(left_len == right_len, "--left-key and --right-key must have as many columns");
    Ok(())
}
