//! [`RowReader`]: reads consecutive rows with the scalar parser.

use bumpalo::Bump;

use super::scalar::{InitialState, parse_row};
use crate::engine::input::blocks::split_first_line;
use crate::engine::input::file_head::Preamble;
use crate::engine::input::format::MAX_ROW_BYTES;
use crate::engine::input::lines::strip_bom;
use crate::table::dialect::Dialect;
use crate::text::Text;

/// Each field takes 16 bytes of memory, so without a limit a huge line of delimiters would take 16 times its size.
pub const MAX_FIELD_COUNT: usize = 1 << 20;

/// Why a row cannot be split into fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowDefect {
    /// A quote does not close before the end of the text, or within [`MAX_ROW_BYTES`].
    UnclosedQuote,
    TextAfterQuote,
    TooManyFields,
}

pub struct ScalarRow<'a> {
    /// Without the BOM and the line end.
    pub text: Text<'a>,
    pub defect: Option<RowDefect>,
}

/// Skips blank lines and comments between the rows.
pub struct RowReader<'a, 'd> {
    dialect: &'d Dialect,
    preamble: &'d Preamble,
    /// The text that has not been read. It starts with a line.
    pub remainder: Text<'a>,
}

impl<'a, 'd> RowReader<'a, 'd> {
    pub fn new(dialect: &'d Dialect, preamble: &'d Preamble, text: Text<'a>) -> Self {
        Self { dialect, preamble, remainder: text }
    }

    /// Reads the next row, and calls `on_field` with the value of each field. Unescaped values are kept in `arena`.
    #[inline]
    pub fn read_row(&mut self, arena: &'a Bump, mut on_field: impl FnMut(Text<'a>)) -> Option<ScalarRow<'a>> {
        let row_start = self.skip_ignored_lines()?;
        let mut field_count = 0;
        let parsed_row = parse_row(self.dialect, row_start, InitialState::RowStart, |field| {
            field_count += 1;
            if field_count <= MAX_FIELD_COUNT {
                on_field(field.decode(arena));
            }
        });

        let text = row_start.slice(0..parsed_row.as_ref().map_or(row_start.len(), |row| row.len));
        let line_end = row_start.skip(text.len());
        self.remainder = line_end.skip(split_first_line(line_end).1);
        let defect = match parsed_row {
            None => Some(RowDefect::UnclosedQuote),
            Some(row) if row.is_multiline && exceeds_row_limit(text) => Some(RowDefect::UnclosedQuote),
            Some(row) if row.has_text_after_quote => Some(RowDefect::TextAfterQuote),
            Some(_) if field_count > MAX_FIELD_COUNT => Some(RowDefect::TooManyFields),
            Some(_) => None,
        };
        Some(ScalarRow { text, defect })
    }

    /// The text from the start of the next row on.
    #[inline]
    fn skip_ignored_lines(&mut self) -> Option<Text<'a>> {
        while !self.remainder.is_empty() {
            let (line, len) = split_first_line(self.remainder);
            let row = strip_bom(line);
            if !self.preamble.ignores(row) {
                return Some(self.remainder.skip(line.len() - row.len()));
            }
            self.remainder = self.remainder.skip(len);
        }
        None
    }
}

/// A CRLF counts as one byte, because Hadoop replaces it by LF before a mapper reads it.
fn exceeds_row_limit(row: Text) -> bool {
    row.len() > MAX_ROW_BYTES && row.len() - memchr::memmem::find_iter(&row, b"\r\n").count() > MAX_ROW_BYTES
}

/// Whether `row`, whose fields are all empty, is a blank row of a spreadsheet.
///
/// `""` followed by nothing but delimiters is a row of NULLs instead: mapline writes one that way.
pub fn is_blank_csv_row(dialect: &Dialect, row: Text) -> bool {
    let is_null_row = row.strip_prefix(b"\"\"").is_some_and(|remainder| !remainder.contains(&b'"'));
    dialect.is_csv && !is_null_row
}
