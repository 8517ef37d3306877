//! [`Plan`]: the options of `sort`, resolved against the table.

use super::sort_key::SortKey;
use crate::table::batch::Batch;
use crate::table::expression::{Column, Query};
use crate::table::value::Value;
use crate::{Buffer, Result, Style, Table, Text};

/// How a row is printed.
pub enum Projection {
    /// As it was read.
    Verbatim,
    /// Every field, in the output dialect.
    AllFields,
    Columns(Vec<Column>),
}

pub struct Plan {
    pub query: Query,
    pub sort_key: SortKey,
    pub group_columns: Vec<Column>,
    pub projection: Projection,
    pub style: Style,
}

/// The columns that a job reads, for the rows of a batch that pass its filter.
pub struct Columns<'a> {
    pub batch: Batch<'a>,
    pub sort_values: Vec<&'a [Value<'a>]>,
    pub group_columns: Vec<&'a [Option<Text<'a>>]>,
    selected_columns: Vec<&'a [Option<Text<'a>>]>,
}

impl Plan {
    pub fn extract_columns<'a>(&self, batch: Batch<'a>) -> Result<Columns<'a>> {
        batch.extract_columns(|batch| {
            let batch = self.query.filter(batch);
            let get_texts = |columns: &[Column]| columns.iter().map(|column| column.get_texts(batch)).collect();
            Columns {
                batch,
                sort_values: self.sort_key.extract(batch),
                group_columns: get_texts(&self.group_columns),
                selected_columns: match &self.projection {
                    Projection::Columns(columns) => get_texts(columns),
                    _ => Vec::new(),
                },
            }
        })
    }

    /// The row at `row_index` as it is printed, possibly built in `scratch`. A row that cannot be printed is rejected.
    #[inline(always)]
    pub fn format_row<'a>(&self, columns: &Columns<'a>, row_index: usize, scratch: &'a mut Buffer) -> Option<Text<'a>> {
        if matches!(self.projection, Projection::Verbatim) {
            return Some(columns.batch.get_row(row_index).text());
        }
        match self.write_fields(columns, row_index, scratch.clear()) {
            Ok(()) => Some(scratch.text()),
            Err(error) => {
                columns.batch.reject(row_index, error);
                None
            }
        }
    }

    fn write_fields(&self, columns: &Columns, row_index: usize, out: &mut Buffer) -> Result<()> {
        let mut row = self.style.start_row();
        if matches!(self.projection, Projection::AllFields) {
            columns.batch.get_row(row_index).fields().try_for_each(|field| row.write_field(field, out))?;
        }
        for column in &columns.selected_columns {
            match column[row_index] {
                Some(field) => row.write_field(field, out)?,
                None => row.write_null(out),
            }
        }
        row.finish(out)
    }

    /// The result's header, without the rank.
    pub fn format_header(&self, table: &Table) -> Result<Option<Vec<u8>>> {
        if !table.has_output_header() {
            return Ok(None);
        }
        match &self.projection {
            Projection::Verbatim => Ok(table.get_header_text().map(<[u8]>::to_vec)),
            Projection::AllFields => self.style.format_row(table.get_names().iter().map(Text::from)).map(Some),
            Projection::Columns(columns) => {
                let names = columns.iter().map(|column| column.name.as_ref().map_or(Text::default(), Text::from));
                self.style.format_row(names).map(Some)
            }
        }
    }
}
