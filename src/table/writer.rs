//! Writes rows so that the same dialect reads them back as the same values.

use anyhow::{Error, Result};
use bstr::ByteSlice;

use super::dialect::HIVE_DELIMITER;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::cells::Cells;
use crate::text::escape::ESCAPE;
use crate::util::error::{fault_without_skip_hint, quote_for_display};

const NULL_MARKER: &str = r"\N";

/// The dialect of a result. [`Table::style`](crate::Table::style) returns that of a table's own rows.
#[doc(alias = "output dialect")]
#[derive(Clone)]
pub struct Style {
    delimiter: Vec<u8>,
    is_csv: bool,
    decimal_separator: u8,
    /// Whether an empty field of the input is an empty string, as in Hive, instead of NULL.
    has_empty_strings: bool,
    /// A field that has none of these bytes, and no padding, is written as it is.
    special_bytes: [u8; 4],
}

/// The options and the input dialect that determine a [`Style`].
pub struct StyleOptions {
    pub delimiter: Vec<u8>,
    pub is_csv: bool,
    pub decimal_separator: u8,
    pub has_empty_strings: bool,
}

impl Style {
    pub(super) fn new(options: StyleOptions) -> Self {
        let StyleOptions { delimiter, is_csv, decimal_separator, has_empty_strings } = options;
        let is_csv = is_csv || matches!(delimiter[..], [b',' | b';']);
        let quote = if is_csv { b'"' } else { b'\n' };
        let special_bytes = [b'\n', b'\r', quote, delimiter.first().copied().unwrap_or(b'\n')];
        Self { delimiter, is_csv, decimal_separator, has_empty_strings, special_bytes }
    }

    /// The bytes between two fields.
    pub fn get_delimiter(&self) -> &[u8] {
        &self.delimiter
    }

    /// The byte before the fraction of a number.
    pub fn get_decimal_separator(&self) -> u8 {
        self.decimal_separator
    }

    /// Starts a row.
    #[inline(always)]
    pub fn start_row(&self) -> RowWriter<'_> {
        RowWriter { style: self, field_count: 0, content: RowContent::Empty }
    }

    /// A whole row, without a line end.
    pub fn format_row<'f>(&self, fields: impl IntoIterator<Item = Text<'f>>) -> Result<Vec<u8>> {
        let mut out = Buffer::default();
        let mut row = self.start_row();
        fields.into_iter().try_for_each(|field| row.write_field(field, &mut out))?;
        row.finish(&mut out)?;
        Ok(out.to_vec())
    }

    #[inline(always)]
    pub(crate) fn is_space_delimited(&self) -> bool {
        matches!(self.delimiter[..], [b' '])
    }

    /// Whether `field` must be quoted. Fails if it must be, and the result is not CSV.
    #[inline(always)]
    pub(crate) fn needs_quotes(&self, field: Text) -> Result<bool> {
        let is_padded =
            self.is_csv && field.first().zip(field.last()).is_some_and(|(&first, &last)| first.min(last) <= b' ');
        let is_plain = field.find(self.special_bytes).is_none() && !is_padded && !self.is_space_delimited();
        if is_plain { Ok(false) } else { self.check_special_field(field) }
    }

    #[inline(never)]
    fn check_special_field(&self, field: Text) -> Result<bool> {
        let breaks_row = field.find(*b"\n\r").is_some() || self.contains_delimiter(field);
        if !self.is_csv {
            return if breaks_row { Err(describe_unwritable_field(field)) } else { Ok(false) };
        }
        let is_padding = |byte: Option<&u8>| matches!(byte, Some(b' ' | b'\t'));
        Ok(breaks_row || field.contains(&b'"') || is_padding(field.first()) || is_padding(field.last()))
    }

    /// Whether a reader would end `field` early.
    fn contains_delimiter(&self, field: Text) -> bool {
        match self.delimiter[..] {
            [] => false,
            [b' '] => field.find(*b" \t\x0c\xe3").is_some_and(|offset| {
                field[offset] != 0xe3 || field.find(*b" \t\x0c").is_some() || field.contains_str("\u{3000}")
            }),
            [delimiter] => field.contains(&delimiter),
            // The end of `a:` and the start of the delimiter `::` also form one.
            _ => [&field, &self.delimiter[..self.delimiter.len() - 1]].concat().contains_str(&self.delimiter),
        }
    }
}

#[cold]
fn describe_unwritable_field(field: Text) -> Error {
    fault_without_skip_hint(
        format!("the value {} contains the output delimiter or a line end", quote_for_display(&field)),
        "pass --output-delimiter , to write CSV, which quotes such values",
    )
}

/// Appends `text` with each quote doubled.
pub fn push_escaped(text: Text, out: &mut Buffer) {
    for piece in text.split([b'"']) {
        out.push(piece).push("\"\"");
    }
    out.truncate(out.len() - 2);
}

/// What a row has so far, apart from delimiters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RowContent {
    Empty,
    WhiteSpace,
    Text,
}

/// Appends the fields of one row to a buffer. Call [`RowWriter::finish`] after the last one.
pub struct RowWriter<'a> {
    style: &'a Style,
    field_count: usize,
    content: RowContent,
}

impl RowWriter<'_> {
    /// The number of fields so far.
    #[inline(always)]
    pub fn field_count(&self) -> usize {
        self.field_count
    }

    /// Writes a field of the input. Fails if it contains the delimiter, and the result is not CSV.
    #[inline(always)]
    pub fn write_field(&mut self, field: Text<'_>, out: &mut Buffer) -> Result<()> {
        if field.is_empty() {
            return self.write_empty_field(out);
        }
        self.write_delimiter(out);
        if self.style.needs_quotes(field)? {
            push_escaped(field, out.push_byte(b'"'));
            out.push_byte(b'"');
        } else {
            out.push(field);
            if field[0] <= b' ' && field.trim_ascii().is_empty() {
                self.content = self.content.max(RowContent::WhiteSpace);
                return Ok(());
            }
        }
        self.content = RowContent::Text;
        Ok(())
    }

    fn write_empty_field(&mut self, out: &mut Buffer) -> Result<()> {
        if self.style.has_empty_strings && self.style.delimiter == [HIVE_DELIMITER] {
            self.write_delimiter(out);
            self.content = self.content.max(RowContent::WhiteSpace);
        } else {
            self.write_null(out);
        }
        Ok(())
    }

    /// Writes each field of a key or a value that [`Cells`] built.
    #[inline(always)]
    pub fn write_fields(&mut self, cells: Text<'_>, out: &mut Buffer) -> Result<()> {
        if self.try_copy_fields(cells, out) {
            return Ok(());
        }
        let mut fields = Cells::read(cells);
        while let Some(field) = fields.next_field()? {
            self.write_field(field, out)?;
        }
        Ok(())
    }

    /// Copies all of `cells` at once and replaces their tabs. Returns `false`, and writes nothing, if a field may need
    /// more than that.
    #[inline(always)]
    fn try_copy_fields(&mut self, cells: Text, out: &mut Buffer) -> bool {
        let [delimiter] = self.style.delimiter[..] else { return false };
        let has_plain_ends =
            cells.first().zip(cells.last()).is_some_and(|(&first, &last)| first > b' ' && last != b' ');
        if !has_plain_ends || matches!(delimiter, b' ' | HIVE_DELIMITER) {
            return false;
        }
        let (row_len, field_count) = (out.len(), self.field_count);
        self.write_delimiter(out);
        let start = out.len();
        let copy = &mut out.push(cells)[start..];
        let mut positions = cells.find_positions([b'\t', delimiter, ESCAPE, b'"']);
        while let Some(offset) = positions.next().filter(|&offset| offset < cells.len()) {
            if cells[offset] != b'\t' || cells[offset - 1] == b' ' || cells.get(offset + 1) == Some(&b' ') {
                out.truncate(row_len);
                self.field_count = field_count;
                return false;
            }
            copy[offset] = delimiter;
            self.field_count += 1;
        }
        self.content = RowContent::Text;
        true
    }

    /// Writes NULL: an empty field, or `\N` with a delimiter under which an empty field would be misread.
    #[inline]
    pub fn write_null(&mut self, out: &mut Buffer) {
        self.write_delimiter(out);
        if matches!(self.style.delimiter[..], [b' ' | HIVE_DELIMITER]) {
            out.push(NULL_MARKER);
            self.content = RowContent::Text;
        }
    }

    /// Writes the number that `write` appends with a decimal point.
    #[inline(always)]
    pub(crate) fn write_number(&mut self, out: &mut Buffer, write: impl FnOnce(&mut Buffer)) -> Result<()> {
        let start = self.start_raw_field(out).len();
        write(out);
        let has_safe_delimiter =
            matches!(self.style.delimiter[..], [b'\t' | b',' | b';' | b' ' | b'|' | HIVE_DELIMITER]);
        if self.style.decimal_separator == b'.' && has_safe_delimiter {
            return Ok(());
        }
        let number = out[start..].replace(".", [self.style.decimal_separator]);
        self.style.start_row().write_field(Text::from(&number), out.truncate(start))
    }

    /// Starts a field that is not blank, and that the caller appends and quotes.
    #[inline(always)]
    pub(crate) fn start_raw_field<'b>(&mut self, out: &'b mut Buffer) -> &'b mut Buffer {
        self.write_delimiter(out);
        self.content = RowContent::Text;
        out
    }

    /// Marks a row of NULLs, which a reader would otherwise skip as blank. Fails for any other blank row.
    #[inline(always)]
    pub fn finish(self, out: &mut Buffer) -> Result<()> {
        if self.content == RowContent::Text { Ok(()) } else { self.finish_blank_row(out) }
    }

    #[cold]
    fn finish_blank_row(self, out: &mut Buffer) -> Result<()> {
        let delimiters = self.style.delimiter.repeat(self.field_count.saturating_sub(1));
        if self.content == RowContent::Empty {
            let marker = if self.style.is_csv { "\"\"" } else { NULL_MARKER };
            out.truncate(out.len() - delimiters.len()).push(marker).push(&delimiters);
        } else if delimiters.trim_ascii().is_empty() {
            let hint = "add a column such as --count to the result, or pass --output-delimiter , to write CSV";
            return Err(fault_without_skip_hint(
                "a row of the result is only white space, so it would be read as a blank line",
                hint,
            ));
        }
        Ok(())
    }

    #[inline(always)]
    fn write_delimiter(&mut self, out: &mut Buffer) {
        match self.style.delimiter[..] {
            _ if self.field_count == 0 => out,
            [delimiter] => out.push_byte(delimiter),
            _ => out.push(&self.style.delimiter),
        };
        self.field_count += 1;
    }
}
