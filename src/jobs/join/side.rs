//! [`Side`]: one table of a join, and which of its fields form a record's key and value.

use std::slice;

use anyhow::{Error, bail};

use super::options::JoinOptions;
use super::reducer::{LEFT, RIGHT, SIDE_NAMES, SIDE_TAGS};
use crate::table::column_names::ColumnIndex;
use crate::{Cells, Facts, Result, Row, Table, Text, fatal, fault};

#[derive(Clone)]
pub struct Side {
    side: usize,
    pub table: Table,
    pub key_columns: Vec<ColumnIndex>,
    projection: Projection,
    /// The number of fields in a row, according to the header or the first rows. 0 for a table without rows.
    pub width: usize,
    /// Whether a narrower row is padded, so that the fields after it stay in their columns.
    pub is_padded: bool,
    /// A wider row would shift the right table's fields. A mapper that cannot know the width leaves it to the reducer.
    max_field_count: Option<usize>,
}

/// The fields of a record's value.
#[derive(Clone)]
enum Projection {
    Columns(Vec<ColumnIndex>),
    All,
    AllExceptKey,
}

#[derive(Clone, Default)]
pub struct Record {
    pub key: Cells,
    pub value: Cells,
}

impl Side {
    pub fn new(options: &JoinOptions, side: usize, facts: &Facts) -> Result<Self> {
        let table = resolve_table(options, side, facts)?;
        let key_columns = resolve_indices(&table, &options.get_key_columns(side))?;
        let projection = match (options.has_selections(), options.kind.is_semi_or_anti()) {
            (false, false) => Projection::AllExceptKey,
            (false, true) if side == LEFT => Projection::All,
            _ => {
                let names = options.get_selected_columns(side)?;
                let columns = names.iter().map(|name| resolve_indices(&table, slice::from_ref(name)));
                Projection::Columns(columns.collect::<Result<Vec<_>>>()?.concat())
            }
        };

        // Runs of white space split the last field, such as a log's message, into any number of fields.
        let is_ragged = table.is_space_delimited() && options.get_format(side).delimiter.is_some();
        let mut field_counts = table.get_sampled_field_counts().iter().copied();
        let has_key = |&field_count: &usize| key_columns.iter().all(|column| column.locate(field_count).is_some());
        let width = match table.get_names().len() {
            0 if is_ragged => field_counts.find(has_key).unwrap_or(0),
            0 => field_counts.max().unwrap_or(0),
            header_width => header_width,
        };
        let is_padded = matches!(projection, Projection::AllExceptKey) && !is_ragged;
        let max_field_count = (is_padded && side == LEFT && table.has_complete_sample()).then_some(width);
        Ok(Self { side, table, key_columns, projection, width, is_padded, max_field_count })
    }

    #[inline(always)]
    pub fn build_record(&self, row: Row, record: &mut Record) -> Result<()> {
        if self.max_field_count.is_some_and(|max_field_count| row.field_count() > max_field_count) {
            return Err(describe_wide_left_row(self.width));
        }
        let header_width = self.table.get_names().len();
        record.key.clear();
        for column in &self.key_columns {
            record.key.push(row.cell(column.0.cast_unsigned())?);
        }
        // A row may omit the empty fields at its end.
        let get_field = |column: ColumnIndex| match column.0.cast_unsigned() {
            index if (row.field_count()..header_width).contains(&index) => Ok(Text::default()),
            index => row.cell(index),
        };
        self.build_value(row.field_count(), get_field, &mut record.value)
    }

    /// The record that the header would have. `None` without a header.
    pub fn build_header_record(&self) -> Result<Option<Record>> {
        if self.table.get_names().is_empty() {
            return Ok(None);
        }
        let get_name = |column| self.table.get_column_name(column).map_or(Text::default(), Text::from);
        let mut record = Record::default();
        self.key_columns.iter().for_each(|&column| _ = record.key.push(get_name(column)));
        self.build_value(self.width, |column| Ok(get_name(column)), &mut record.value)?;
        Ok(Some(record))
    }

    #[inline(always)]
    fn build_value<'f>(
        &self,
        field_count: usize,
        get_field: impl Fn(ColumnIndex) -> Result<Text<'f>>,
        value: &mut Cells,
    ) -> Result<()> {
        value.clear().push(SIDE_TAGS[self.side]);
        if let Projection::Columns(columns) = &self.projection {
            return columns.iter().try_for_each(|&column| get_field(column).map(|field| _ = value.push(field)));
        }
        let includes_key = matches!(self.projection, Projection::All);
        for index in 0..field_count.max(self.table.get_names().len()) {
            if includes_key || !self.is_key_field(index, field_count) {
                value.push(get_field(ColumnIndex(index.cast_signed()))?);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn is_key_field(&self, index: usize, field_count: usize) -> bool {
        self.key_columns.iter().any(|column| column.locate(field_count) == Some(index))
    }

    /// The number of fields in a row of full width that are not in the key.
    pub fn count_value_fields(&self) -> usize {
        (0..self.width).filter(|&index| !self.is_key_field(index, self.width)).count()
    }
}

fn resolve_indices(table: &Table, list: &[String]) -> Result<Vec<ColumnIndex>> {
    Ok(table.resolve_columns(list)?.iter().map(|column| column.index).collect())
}

/// A name on one side suggests a header on the other, but its first line counts as one only if the key's name matches.
fn resolve_table(options: &JoinOptions, side: usize, facts: &Facts) -> Result<Table> {
    let (format, other_side) = (options.get_format(side), if side == LEFT { RIGHT } else { LEFT });
    let (key, other_key) = (options.get_key_columns(side), options.get_key_columns(other_side));
    let selected_columns = options.get_selected_columns(side)?;
    let column_lists: Vec<_> = [&key[..]].into_iter().chain(selected_columns.iter().map(slice::from_ref)).collect();
    let other_side_has_header = format.has_header(&[&other_key, &options.get_selected_columns(other_side)?]);
    if format.has_header(&column_lists) || !other_side_has_header {
        return Table::new(&format, &column_lists, facts.starts(side));
    }

    if format.has_header(&[&other_key])
        && let Ok(table) = Table::new(&format, &[&other_key], facts.starts(side))
    {
        let is_same_key =
            || !table.get_names().is_empty() && table.columns(&key).ok() == table.columns(&other_key).ok();
        if facts.starts(side).next().is_none() || is_same_key() {
            return Ok(table);
        }
    }
    let side_name = SIDE_NAMES[side];
    bail!(fault(
        format!("the {side_name} table may have a header or not: none of its columns is named"),
        format!("give --{side_name}-key a name, or pass --header; if it has no header, give every column by number"),
    ))
}

#[cold]
pub fn describe_wide_left_row(width: usize) -> Error {
    fatal(
        format!("a left row has more fields than the {width} of its table's first {} lines", Facts::LINES),
        "name the result's columns with --select, or give the first line as many fields",
    )
}
