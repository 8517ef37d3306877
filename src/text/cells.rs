//! [`Cells`]: a composite key or value, and [`CellReader`], which splits one into its fields again.

use anyhow::Result;

use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::escape::{ESCAPE, escape, is_short_and_escape_free, unescape};

/// Builds a composite key or value from fields that may contain any bytes.
///
/// The encoding preserves order: composite keys sort by their first field, then by their second, and so on.
#[derive(Clone, Default)]
#[doc(alias("CompositeKey", "Fields", "Tuple"))]
pub struct Cells {
    /// Each field, escaped and terminated by a tab.
    bytes: Buffer,
}

impl Cells {
    /// Removes all fields.
    #[inline(always)]
    pub fn clear(&mut self) -> &mut Self {
        self.bytes.clear();
        self
    }

    /// Appends `field`.
    #[inline(always)]
    pub fn push<'a>(&mut self, field: impl Into<Text<'a>>) -> &mut Self {
        escape(field.into(), false, &mut self.bytes);
        self.bytes.push_byte(b'\t');
        self
    }

    /// Returns the encoded key or value. Zero fields have the same encoding as one empty field.
    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        self.bytes.text().slice(0..self.bytes.len().saturating_sub(1))
    }

    /// Replaces the content with `fields`, and returns the encoding. A single field is returned without a copy if it
    /// needs no escaping.
    #[inline(always)]
    pub fn join<'a>(&'a mut self, fields: impl ExactSizeIterator<Item = Result<Text<'a>>>) -> Result<Text<'a>> {
        let is_single_field = fields.len() == 1;
        self.clear();
        for field in fields {
            let field = field?;
            if is_single_field && is_short_and_escape_free(field) {
                return Ok(field);
            }
            self.push(field);
        }
        Ok(self.text())
    }

    /// Appends the encoding of two fields to `out`.
    #[cfg(feature = "jobs")]
    #[inline(always)]
    pub(crate) fn write_pair(first: Text, second: Text, out: &mut Buffer) {
        escape(first, false, out);
        out.push_byte(b'\t');
        escape(second, false, out);
    }

    /// Returns a reader of the fields of `encoded`, which is a result of [`Cells::text`].
    #[inline(always)]
    pub fn read(encoded: Text<'_>) -> CellReader<'_> {
        CellReader { remainder: Some(encoded), unescaped_field: Buffer::default() }
    }
}

/// Reads the fields of a composite key or value in order.
#[doc(alias = "FieldReader")]
pub struct CellReader<'a> {
    /// `None` after the last field.
    remainder: Option<Text<'a>>,
    unescaped_field: Buffer,
}

impl CellReader<'_> {
    /// Returns the next field, or `None` after the last. Fails on an invalid escape sequence.
    #[inline(always)]
    pub fn next_field(&mut self) -> Result<Option<Text<'_>>> {
        let Some(remainder) = self.remainder else { return Ok(None) };
        let special_offset = remainder.find([b'\t', ESCAPE]);
        let is_escaped = special_offset.is_some_and(|offset| remainder[offset] == ESCAPE);
        let tab_offset = if is_escaped { remainder.find([b'\t']) } else { special_offset };
        self.remainder = tab_offset.map(|offset| remainder.skip(offset + 1));
        let field = remainder.slice(0..tab_offset.unwrap_or(remainder.len()));
        if is_escaped { unescape(field, &mut self.unescaped_field).map(Some) } else { Ok(Some(field)) }
    }
}
