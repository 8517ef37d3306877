//! The key of a group: the fields of some columns, in the format of [`Cells`].
//!
//! NULL is an empty field. In a table that also has empty strings, each field of only NUL bytes, the empty one included,
//! gets one more NUL. That keeps all fields distinct and in byte order.

use std::ops::Range;

use anyhow::Result;

use super::batch::Batch;
use super::writer::RowWriter;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::cells::Cells;
use crate::text::escape::{ESCAPE, escape, is_short_and_escape_free};
use crate::text::scan::UpTo;

/// A field of up to this many bytes is copied with one fixed-size store.
const SHORT_FIELD_BYTES: usize = 32;

/// Builds the keys of a batch.
#[derive(Default)]
pub struct GroupKeyEncoder {
    keys: Buffer,
    /// The range of each key in `keys`, with a tab after the key.
    key_ranges: Vec<Range<usize>>,
}

impl GroupKeyEncoder {
    /// The key of each row of `batch`, whose group columns are `columns`.
    pub fn encode<'a>(&'a mut self, batch: Batch<'a>, columns: &[&[Option<Text<'a>>]]) -> &'a [Text<'a>] {
        let has_empty_strings = batch.get_table().has_empty_strings();
        let keys = batch.get_arena().alloc_slice_fill_copy(batch.len(), Text::default());
        match columns {
            [] => return keys,
            _ if has_empty_strings => self.concatenate_any_fields(batch.len(), columns, has_empty_strings),
            // A single field without control bytes is its own key.
            [column] if store_escape_free_fields(column, keys) => return keys,
            _ if self.concatenate_short_fields(batch.len(), columns).is_some() => {}
            _ => self.concatenate_any_fields(batch.len(), columns, has_empty_strings),
        }
        let all_keys = self.keys.text();
        for (key, range) in keys.iter_mut().zip(&self.key_ranges) {
            *key = all_keys.slice(range.start..range.end - 1);
        }
        keys
    }

    /// Gives each key a slot of fixed size, so that the rows do not depend on each other. Returns `None` if a field is
    /// too long or must be escaped.
    fn concatenate_short_fields(&mut self, row_count: usize, columns: &[&[Option<Text>]]) -> Option<()> {
        let slot_bytes = columns.len() * (SHORT_FIELD_BYTES + 1);
        let slots = self.keys.clear().extend_by(row_count * slot_bytes);
        self.key_ranges.clear();
        self.key_ranges.extend((0..row_count).map(|row_index| row_index * slot_bytes..row_index * slot_bytes));
        for column in columns {
            for (range, field) in self.key_ranges.iter_mut().zip(*column) {
                let field = field.unwrap_or_default();
                if field.len() > SHORT_FIELD_BYTES || !is_short_and_escape_free(field) {
                    return None;
                }
                let destination = slots[range.end..].first_chunk_mut::<{ SHORT_FIELD_BYTES + 1 }>()?;
                destination[..SHORT_FIELD_BYTES].copy_from_slice(field.padded().first_chunk::<SHORT_FIELD_BYTES>()?);
                destination[field.len()] = b'\t';
                range.end += field.len() + 1;
            }
        }
        Some(())
    }

    fn concatenate_any_fields(&mut self, row_count: usize, columns: &[&[Option<Text>]], has_empty_strings: bool) {
        self.keys.clear();
        self.key_ranges.clear();
        for row_index in 0..row_count {
            let start = self.keys.len();
            for column in columns {
                if let Some(field) = column[row_index] {
                    escape(field, false, &mut self.keys);
                    if has_empty_strings && is_only_nul_bytes(field) {
                        escape(Text::from("\0"), false, &mut self.keys);
                    }
                }
                self.keys.push_byte(b'\t');
            }
            self.key_ranges.push(start..self.keys.len());
        }
    }
}

/// Copies `fields` to `keys`. Returns whether none of them must be escaped.
fn store_escape_free_fields<'a>(fields: &[Option<Text<'a>>], keys: &mut [Text<'a>]) -> bool {
    let mut is_escape_free = true;
    for (key, field) in keys.iter_mut().zip(fields) {
        *key = field.unwrap_or_default();
        is_escape_free &= has_no_control_byte(*key);
    }
    is_escape_free
}

#[inline(always)]
fn has_no_control_byte(field: Text) -> bool {
    is_short_and_escape_free(field) || field.find_positions(UpTo(ESCAPE)).next() == Some(field.len())
}

#[inline]
fn is_only_nul_bytes(field: Text) -> bool {
    field.iter().all(|&byte| byte == 0)
}

/// Writes the fields of `key`, which was encoded for a table that `has_empty_strings` or not.
#[inline]
pub fn write_group_key(key: Text, has_empty_strings: bool, row: &mut RowWriter, out: &mut Buffer) -> Result<()> {
    let mut fields = Cells::read(key);
    while let Some(field) = fields.next_field()? {
        if field.is_empty() {
            row.write_null(out);
        } else {
            row.write_field(field.skip(usize::from(has_empty_strings && is_only_nul_bytes(field))), out)?;
        }
    }
    Ok(())
}
