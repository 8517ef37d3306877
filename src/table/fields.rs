//! [`Fields`]: where the fields of scanned rows are, and how one is turned into its value.

use bumpalo::Bump;

use super::column_names::ColumnIndex;
use super::dialect::Dialect;
use super::scanner::scalar::{RawField, skip_padding, trim_padding_end};
use super::scanner::vector::FieldIndex;
use crate::text::Text;

/// The position of a row in its block, and of its fields in a [`Fields`].
#[derive(Clone, Copy, Default)]
pub struct RowSpan {
    pub start: u32,
    /// Before the line end.
    pub end: u32,
    pub first_field: u32,
    pub field_count: u32,
    /// The index of the row among those that were scanned together.
    pub id: u32,
}

/// The fields of the rows that were scanned together.
#[derive(Clone, Copy)]
pub enum Fields<'a> {
    /// From the vector scanner. A field is unquoted and trimmed only when it is read.
    Indexed(IndexedFields<'a>),
    /// From the scalar or the JSON parser. `None` is a JSON `null`, or a missing key.
    Parsed(&'a [Option<Text<'a>>]),
}

impl<'a> Fields<'a> {
    /// The value of the field at `index`, which must be below the field count of `row`.
    #[inline(always)]
    pub fn get(&self, row: RowSpan, index: usize) -> Option<Text<'a>> {
        match self {
            Self::Indexed(fields) => Some(fields.decode(fields.get_raw(row, index))),
            Self::Parsed(fields) => fields[row.first_field as usize + index],
        }
    }
}

#[derive(Clone, Copy)]
pub struct IndexedFields<'a> {
    block: Text<'a>,
    /// See [`FieldIndex`].
    offsets: &'a [u32],
    dialect: &'a Dialect,
    arena: &'a Bump,
    /// Whether any field is quoted.
    pub has_quotes: bool,
    pub has_escaped_quotes: bool,
}

impl<'a> IndexedFields<'a> {
    pub fn new(block: Text<'a>, index: &'a FieldIndex, dialect: &'a Dialect, arena: &'a Bump) -> Self {
        Self {
            block,
            offsets: index.get_offsets(),
            dialect,
            arena,
            has_quotes: dialect.is_csv && index.has_quoted_fields,
            has_escaped_quotes: index.has_escaped_quotes,
        }
    }

    /// The field of `row` in `column`, with its padding. With `STRIPS_QUOTES`, the quotes around it are removed.
    #[inline(always)]
    pub fn find_field<const STRIPS_QUOTES: bool>(&self, row: &RowSpan, column: ColumnIndex) -> Option<Text<'a>> {
        let field = self.get_raw(*row, column.locate(row.field_count as usize)?);
        if !STRIPS_QUOTES {
            return Some(field);
        }
        // In a regular row, a field that starts with a quote also ends with one.
        let quote_len = usize::from(field.padded().first() == Some(&b'"'));
        Some(field.slice(quote_len..field.len() - quote_len))
    }

    /// The field with its padding and its quotes.
    #[inline(always)]
    fn get_raw(&self, row: RowSpan, index: usize) -> Text<'a> {
        let field = row.first_field as usize + index;
        let offsets = &self.offsets[field..field + 2];
        // The last field of a row ends before the CR of a CRLF.
        let end = offsets[1].min(row.end);
        self.block.slice(offsets[0].wrapping_add(1) as usize..end as usize)
    }

    #[inline(always)]
    fn decode(&self, field: Text<'a>) -> Text<'a> {
        // The quote and all padding bytes are below `#`.
        match *field {
            [] => field,
            _ if field[0].min(field[field.len() - 1]) >= b'#' => field,
            [b'"', .., b'"'] if self.dialect.is_csv && !self.has_escaped_quotes => field.slice(1..field.len() - 1),
            _ => self.trim_and_unquote(field),
        }
    }

    #[inline(never)]
    fn trim_and_unquote(&self, field: Text<'a>) -> Text<'a> {
        let field = trim_padding_end(self.dialect, field.skip(skip_padding(self.dialect, field, 0)));
        match *field {
            [b'"', .., b'"'] if self.dialect.is_csv => {
                RawField { text: field.slice(1..field.len() - 1), is_quoted: true }.decode(self.arena)
            }
            _ => field,
        }
    }
}
