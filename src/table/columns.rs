//! Extracts the columns of a [`Batch`].
//!
//! Each extraction makes two passes. The first handles the common fields in loops without calls, and leaves NULL for
//! all others. The second, which most batches do not need, applies the complete rules to those.

use std::fmt::Display;

use super::batch::Batch;
use super::column_names::ColumnIndex;
use super::fields::{Fields, IndexedFields};
use super::plain_number::PlainNumberParser;
use super::row::describe_short_row;
use super::value::{Conversion, DecimalSeparator, Value};
use crate::text::Text;

impl<'a> Batch<'a> {
    /// The fields of `column`, with `None` for NULL. A row that lacks the field is rejected.
    pub fn get_texts(self, column: ColumnIndex) -> &'a [Option<Text<'a>>] {
        let texts = self.get_arena().alloc_slice_fill_copy(self.len(), None);
        let is_complete = match self.context.fields {
            Fields::Indexed(fields) if fields.has_quotes => self.store_plain_texts::<true>(fields, column, texts),
            Fields::Indexed(fields) => self.store_plain_texts::<false>(fields, column, texts),
            Fields::Parsed(_) => false,
        };
        if is_complete {
            return texts;
        }
        let (table, fields) = (self.get_table(), self.context.fields);
        for (row_index, (text, &row)) in texts.iter_mut().zip(self.rows).enumerate() {
            match column.locate(row.field_count as usize) {
                _ if text.is_some() => {}
                Some(index) => *text = fields.get(row, index).filter(|field| !table.is_null(field)),
                None => self.reject(row_index, describe_short_row(column, row.field_count)),
            }
        }
        texts
    }

    /// Stores the fields that have no padding or escapes, and cannot be NULL. Returns whether all were stored.
    #[inline(never)]
    fn store_plain_texts<const HAS_QUOTES: bool>(
        self,
        fields: IndexedFields<'a>,
        column: ColumnIndex,
        texts: &mut [Option<Text<'a>>],
    ) -> bool {
        let is_plain_start = &self.get_table().is_plain_field_start;
        let is_plain = |field: &Text| {
            let has_plain_ends = field
                .first()
                .zip(field.last())
                .is_some_and(|(&first, &last)| is_plain_start[usize::from(first)] & (last > b' '));
            has_plain_ends && !(HAS_QUOTES && fields.has_escaped_quotes && field.find([b'"']).is_some())
        };
        let mut is_complete = true;
        for (text, row) in texts.iter_mut().zip(self.rows) {
            match fields.find_field::<HAS_QUOTES>(row, column).filter(is_plain) {
                Some(field) => *text = Some(field),
                None => is_complete = false,
            }
        }
        is_complete
    }

    /// The fields of `column` as typed values. A row whose field cannot be converted is rejected.
    pub fn get_values(self, column: ColumnIndex, conversion: Conversion) -> &'a [Value<'a>] {
        self.convert_texts(self.get_texts(column), conversion, &self.get_table().get_column_label(column))
    }

    /// Converts a column of this batch. `label` names it in error messages.
    pub fn convert_texts(
        self,
        texts: &[Option<Text<'a>>],
        conversion: Conversion,
        label: &dyn Display,
    ) -> &'a [Value<'a>] {
        let (table, arena) = (self.get_table(), self.get_arena());
        let parser = table.get_value_parser();
        let plain_number_parser = PlainNumberParser {
            decimal_separator: parser.decimal_separator.get_byte(),
            // In a table that may be European, `1.200` is ambiguous.
            excluded_scale: (parser.decimal_separator == DecimalSeparator::Ambiguous).then_some(3),
        };
        let values = arena.alloc_slice_fill_copy(texts.len(), Value::Null);
        if parser.accepts_plain_numbers(conversion) && plain_number_parser.parse_column(texts, values, arena) {
            return values;
        }

        for (row_index, (value, text)) in values.iter_mut().zip(texts).enumerate() {
            let Some(text) = text.filter(|_| value.is_null()) else { continue };
            if let Some(common_value) = parser.convert_common_field(text, conversion) {
                *value = common_value;
                continue;
            }
            let trimmed_text = text.trim();
            if conversion != Conversion::Any && (trimmed_text.is_empty() || table.is_null(&trimmed_text)) {
                continue;
            }
            match parser.convert(text, conversion, label, arena) {
                Ok(Value::Null) => self.context.count_missing_value(),
                Ok(converted_value) => *value = converted_value,
                Err(error) => self.reject(row_index, error),
            }
        }
        values
    }
}
