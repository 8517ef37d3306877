//! Finds row boundaries near the end of a block without parsing all of it.

use memchr::{memchr, memrchr, memrchr2};

use super::scalar::{InitialState, parse_row};
use crate::engine::input::blocks::split_first_line;
use crate::engine::input::file_head::Preamble;
use crate::engine::input::lines::strip_bom;
use crate::table::dialect::Dialect;
use crate::text::Text;

/// A line of a block.
struct Line<'a> {
    start: usize,
    /// The start of the next line.
    end: usize,
    /// Without the line end.
    text: Text<'a>,
}

/// The line of `block` that contains `offset`, which is not part of a line end.
fn find_line(block: Text<'_>, offset: usize) -> Line<'_> {
    let start = memrchr2(b'\n', b'\r', &block[..offset]).map_or(0, |line_end| line_end + 1);
    let (text, len) = split_first_line(block.skip(start));
    Line { start, end: start + len, text }
}

/// The length of the complete rows in `block`, which starts with a row and ends with a line end.
///
/// It searches backward for a line that ends outside quotes in both initial states, and parses forward from there.
pub fn find_last_row_end(dialect: &Dialect, preamble: &Preamble, block: Text) -> usize {
    if !dialect.is_csv {
        return block.len();
    }
    let measure_row = |text: Text, state| parse_row(dialect, text, state, |_| {}).map(|row| row.len);

    let mut search_end = block.len();
    let mut offset = loop {
        let Some(quote) = memrchr(b'"', &block[..search_end]) else {
            if search_end == block.len() {
                return block.len();
            }
            break 0;
        };
        let line = find_line(block, quote);
        let row = strip_bom(line.text);
        let ends_row_from_outside = preamble.ignores(row) || measure_row(row, InitialState::RowStart).is_some();
        if ends_row_from_outside && measure_row(line.text, InitialState::InsideQuotes).is_some() {
            break line.end;
        }
        search_end = line.start;
    };

    while let Some(distance) = memchr(b'"', &block[offset..]) {
        let line = find_line(block, offset + distance);
        let row = strip_bom(line.text);
        if preamble.ignores(row) {
            offset = line.end;
            continue;
        }
        let row_start = block.range_of(row).start;
        match measure_row(block.skip(row_start), InitialState::RowStart) {
            Some(row_len) => offset = row_start + row_len,
            None => return line.start,
        }
    }
    block.len()
}

/// The start of the `line_count`th non-empty line from the end of `block`, or 0 if it has fewer.
pub fn find_trailing_lines(block: Text, line_count: usize) -> usize {
    let mut start = block.len();
    for _ in 0..line_count {
        let Some(last_byte) = block[..start].iter().rposition(|byte| !matches!(byte, b'\n' | b'\r')) else { return 0 };
        start = find_line(block, last_byte).start;
    }
    start
}
