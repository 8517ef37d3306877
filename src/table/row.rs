//! [`Row`]: one row of a batch, as a mapper sees it.

use anyhow::{Error, Result};

use super::batch::BatchContext;
use super::column_names::ColumnIndex;
use super::fields::{Fields, RowSpan};
use super::scanner::scalar::normalize_line_ends;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::digits::Digits;
use crate::util::error::fault;

/// The fields of one row. An `index` is one that [`Table::columns`](crate::Table::columns) returned, or counts from 0.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) context: &'a BatchContext<'a>,
    pub(super) span: RowSpan,
}

impl<'a> Row<'a> {
    /// The row as it appears in its file, with LF for each line end inside it.
    #[inline(always)]
    pub fn text(self) -> Text<'a> {
        let text = self.context.get_raw_row(self.span);
        // The vector scanner accepts no row that contains a CR.
        if matches!(self.context.fields, Fields::Parsed(_)) && text.find([b'\r']).is_some() {
            return normalize_line_ends(text, self.context.arena);
        }
        text
    }

    /// The number of fields. It may be less than the header's, because many files omit trailing empty fields.
    #[inline(always)]
    pub fn field_count(self) -> usize {
        self.span.field_count as usize
    }

    /// Each field, without its quotes and padding.
    #[inline(always)]
    pub fn fields(self) -> impl DoubleEndedIterator<Item = Text<'a>> {
        (0..self.field_count()).map(
            #[inline(always)]
            move |index| self.context.fields.get(self.span, index).unwrap_or_default(),
        )
    }

    /// The field at `index`, without its quotes and padding. Fails if the row is too short.
    #[doc(alias = "field")]
    #[inline(always)]
    pub fn cell(self, index: usize) -> Result<Text<'a>> {
        let column = ColumnIndex(index.cast_signed());
        match column.locate(self.field_count()) {
            Some(index) => Ok(self.context.fields.get(self.span, index).unwrap_or_default()),
            None => Err(describe_short_row(column, self.span.field_count)),
        }
    }

    /// Like [`Row::cell`], but `None` if the field is NULL.
    #[inline(always)]
    pub fn value(self, index: usize) -> Result<Option<Text<'a>>> {
        Ok(Some(self.cell(index)?).filter(|field| !self.context.table.is_null(field)))
    }

    /// The number at `index`, or `None` if the field is NULL or a missing value such as `NA`. `scratch` holds the
    /// digits if they differ from the field's text.
    #[inline]
    pub fn number<'s>(self, index: usize, scratch: &'s mut Buffer) -> Result<Option<Digits<'s>>>
    where
        'a: 's,
    {
        let table = self.context.table;
        let field = self.cell(index)?.trim();
        if field.is_empty() || table.is_null(&field) {
            return Ok(None);
        }
        let label = table.get_column_label(ColumnIndex(index.cast_signed()));
        let number = table.get_value_parser().parse_number(field, &label, scratch)?;
        if number.is_none() {
            self.context.count_missing_value();
        }
        Ok(number.map(|number| number.digits))
    }
}

#[cold]
pub fn describe_short_row(column: ColumnIndex, field_count: u32) -> Error {
    fault(
        format!("the line has no column {column}, only {field_count} fields"),
        "check the column's number, and --delimiter or --csv",
    )
}
