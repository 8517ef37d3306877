//! The scalar parser. It defines the grammar of every dialect, and parses the rows that the vector scanner rejects.
//!
//! A quote opens a field only at the field's start, after any padding. Elsewhere in an unquoted field it is text, so
//! the parity of the quotes does not tell whether a line end is inside a field.

use bumpalo::Bump;
use memchr::{memchr, memchr2, memchr3};

use crate::table::dialect::{Dialect, Splitting};
use crate::text::Text;

const FULL_WIDTH_SPACE: &[u8] = "\u{3000}".as_bytes();

/// The parser's state at the first byte of its input.
#[derive(Clone, Copy, PartialEq)]
pub enum InitialState {
    RowStart,
    InsideQuotes,
}

/// A field without its padding and its enclosing quotes.
#[derive(Clone, Copy)]
pub struct RawField<'a> {
    pub text: Text<'a>,
    pub is_quoted: bool,
}

impl<'a> RawField<'a> {
    /// The field's value. It is copied to `arena` if it differs from the text in the file.
    #[inline]
    pub fn decode(self, arena: &'a Bump) -> Text<'a> {
        if self.is_quoted && self.text.find(*b"\"\r").is_some() { unescape_quoted(self.text, arena) } else { self.text }
    }
}

/// The extent of a parsed row.
#[derive(Default)]
pub struct ParsedRow {
    /// The number of bytes, without the row's line end.
    pub len: usize,
    pub is_multiline: bool,
    /// The row is malformed, as in `"a"b`.
    pub has_text_after_quote: bool,
}

/// Parses the row at the start of `text`, and calls `on_field` for each field. `None` if `text` ends inside quotes.
#[inline]
pub fn parse_row<'a>(
    dialect: &Dialect,
    text: Text<'a>,
    state: InitialState,
    mut on_field: impl FnMut(RawField<'a>),
) -> Option<ParsedRow> {
    let is_row_end = |offset: usize| matches!(text.get(offset), None | Some(b'\n' | b'\r'));
    let mut row = ParsedRow::default();
    let mut is_quoted = state == InitialState::InsideQuotes;
    let mut start = 0;
    loop {
        if !is_quoted {
            start = skip_padding(dialect, text, start);
            if dialect.splitting == Splitting::WhiteSpace && is_row_end(start) {
                return Some(ParsedRow { len: start, ..row });
            }
            is_quoted = dialect.is_csv && text.get(start) == Some(&b'"');
            start += usize::from(is_quoted);
        }

        let field_end;
        if is_quoted {
            let closing_quote = find_closing_quote(text, start)?;
            let content = text.slice(start..closing_quote);
            field_end = find_field_end(dialect, text, closing_quote + 1);
            row.is_multiline |= content.find(*b"\n\r").is_some();
            row.has_text_after_quote |= skip_padding(dialect, text, closing_quote + 1) < field_end;
            on_field(RawField { text: content, is_quoted });
        } else {
            field_end = find_field_end(dialect, text, start);
            on_field(RawField { text: trim_padding_end(dialect, text.slice(start..field_end)), is_quoted });
        }

        if is_row_end(field_end) {
            return Some(ParsedRow { len: field_end, ..row });
        }
        is_quoted = false;
        // A run of white space is skipped as the next field's padding.
        start = field_end + if dialect.splitting == Splitting::WhiteSpace { 0 } else { dialect.get_delimiter().len() };
    }
}

/// The offset of the first byte from `offset` on that is not padding.
#[inline]
pub fn skip_padding(dialect: &Dialect, text: Text, mut offset: usize) -> usize {
    loop {
        match text.get(offset) {
            Some(&byte) if dialect.is_padding(byte) => offset += 1,
            _ if dialect.splitting == Splitting::WhiteSpace && text[offset..].starts_with(FULL_WIDTH_SPACE) => {
                offset += FULL_WIDTH_SPACE.len();
            }
            _ => return offset,
        }
    }
}

#[inline]
pub fn trim_padding_end<'a>(dialect: &Dialect, field: Text<'a>) -> Text<'a> {
    let padding_len = field.iter().rev().take_while(|&&byte| dialect.is_padding(byte)).count();
    field.slice(0..field.len() - padding_len)
}

/// The offset of the first delimiter or line end from `start` on, or the length of `text`.
#[inline]
fn find_field_end(dialect: &Dialect, text: Text, mut start: usize) -> usize {
    loop {
        let remainder = text.skip(start);
        // A candidate that is the first byte of `sequence` ends the field only if the other bytes follow.
        let (candidate, sequence) = match &dialect.splitting {
            Splitting::None | Splitting::Json => (memchr2(b'\n', b'\r', &remainder), &[][..]),
            Splitting::Byte(delimiter) => (remainder.find([*delimiter, b'\n', b'\r']), &[][..]),
            Splitting::Sequence(delimiter) => (memchr3(delimiter[0], b'\n', b'\r', &remainder), &delimiter[..]),
            Splitting::WhiteSpace => (remainder.find(*b" \t\x0c\n\r\xe3"), FULL_WIDTH_SPACE),
        };
        let Some(offset) = candidate else { return text.len() };
        if sequence.first() != Some(&remainder[offset]) || remainder[offset..].starts_with(sequence) {
            return start + offset;
        }
        start += offset + 1;
    }
}

/// The offset of the first quote from `start` on that is not doubled.
#[inline]
fn find_closing_quote(text: Text, mut start: usize) -> Option<usize> {
    loop {
        let quote = start + memchr(b'"', &text[start..])?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        start = quote + 2;
    }
}

/// Replaces each doubled quote in `content` by one quote, and each line end by LF.
fn unescape_quoted<'a>(content: Text, arena: &'a Bump) -> Text<'a> {
    rewrite(content, arena, |byte, next| matches!((byte, next), (b'"', Some(b'"')) | (b'\r', Some(b'\n'))))
}

/// Replaces each CRLF or CR in `row` by LF.
pub fn normalize_line_ends<'a>(row: Text, arena: &'a Bump) -> Text<'a> {
    rewrite(row, arena, |byte, next| (byte, next) == (b'\r', Some(b'\n')))
}

/// Copies `text` to `arena` with LF for CR, and only the first byte of each pair for which `is_pair` holds.
fn rewrite<'a>(text: Text, arena: &'a Bump, is_pair: impl Fn(u8, Option<u8>) -> bool) -> Text<'a> {
    let output = arena.alloc_slice_fill_copy(text.len(), 0);
    let mut read_offset = 0;
    let mut output_len = 0;
    while let Some(&byte) = text.get(read_offset) {
        output[output_len] = if byte == b'\r' { b'\n' } else { byte };
        output_len += 1;
        read_offset += if is_pair(byte, text.get(read_offset + 1).copied()) { 2 } else { 1 };
    }
    Text::from_range(output, 0..output_len)
}
