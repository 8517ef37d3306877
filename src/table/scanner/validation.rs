//! Separates the data rows of a table from blank rows, repeated headers and malformed rows.

use anyhow::Result;

use super::row_reader::is_blank_csv_row;
use super::vector::FieldIndex;
use crate::table::Table;
use crate::table::definition::HeaderMatching;
use crate::table::diagnostics::describe_wide_row;
use crate::table::dialect::{DelimiterSource, Splitting};
use crate::table::fields::{Fields, RowSpan};
use crate::table::row::Row;
use crate::text::Text;
use crate::text::scan::load_padded;

pub enum RowKind {
    /// The span excludes the trailing fields that are ignored.
    Data(RowSpan),
    /// Data in a one-column table that equals the header.
    DataEqualToHeader(RowSpan),
    Blank,
    RepeatedHeader,
}

/// Classifies a row that is not a blank line or a comment. Fails if it is a bad line.
pub fn classify_row(table: &Table, mut row: Row) -> Result<RowKind> {
    let (dialect, names) = (&table.schema.dialect, table.schema.get_names());
    let text = row.context.get_raw_row(row.span);
    if dialect.splitting == Splitting::WhiteSpace {
        // The vector scanner indexes white space at the end of a line as an empty field.
        let has_trailing_padding = text.last().is_some_and(|&byte| dialect.is_padding(byte));
        row.span.field_count -= u32::from(has_trailing_padding && matches!(row.context.fields, Fields::Indexed(_)));
    }
    if row.field_count() == 0 || (row.fields().all(Text::is_empty) && is_blank_csv_row(dialect, text)) {
        return Ok(RowKind::Blank);
    }

    let diagnostics = table.get_diagnostics();
    if row.field_count() == 1 {
        diagnostics.check_single_field(text)?;
    }
    diagnostics.check_quotes(row.fields())?;
    if !table.sniffer.format.header {
        return Ok(RowKind::Data(row.span));
    }

    if row.field_count() > names.len() {
        if names.is_empty() || !row.fields().skip(names.len()).all(Text::is_empty) {
            return Err(describe_wide_row(row.field_count(), names.len()));
        }
        row.span.field_count = names.len() as u32;
    }
    let is_name = |(field, name): (Text, &Vec<u8>)| match table.header_matching {
        HeaderMatching::SkipTrimmed => *field.trim() == *Text::from(name).trim(),
        _ => *field == **name,
    };
    Ok(match row.field_count() == names.len() && row.fields().zip(names).all(is_name) {
        false => RowKind::Data(row.span),
        true if table.header_matching == HeaderMatching::KeepAsData => RowKind::DataEqualToHeader(row.span),
        true => RowKind::RepeatedHeader,
    })
}

/// A test of a few instructions that proves most rows to be data, so that they need no [`classify_row`].
#[derive(Clone)]
pub struct RowPrefilter {
    min_field_count: u32,
    max_field_count: u32,
    /// Whether a row may be special if its first field starts with this byte.
    is_special_start: [bool; 256],
    /// The first bytes of the first column name, and their mask.
    header_prefix: u64,
    header_prefix_mask: u64,
    is_space_delimited: bool,
}

impl RowPrefilter {
    pub fn new(table: &Table) -> Self {
        let (dialect, names) = (&table.schema.dialect, table.schema.get_names());
        let comment_start = table.sniffer.preamble.comment.as_ref().and_then(|comment| comment.first().copied());
        let trims_header = table.header_matching == HeaderMatching::SkipTrimmed;
        let is_special_start = std::array::from_fn(|byte| {
            let byte = byte as u8;
            // 0xef starts a BOM. The others may start a blank row or a comment.
            byte <= b' '
                || byte == 0xef
                || byte == b'"'
                || byte == dialect.get_delimiter()[0]
                || comment_start.is_some_and(|start| start == byte || start == b'"')
                || (trims_header && !byte.is_ascii())
        });

        let first_name = names.first().map_or(Text::default(), Text::from);
        let first_name = if trims_header { first_name.trim() } else { first_name };
        // A quote in a name may be doubled in the file.
        let prefix_len = first_name.iter().take(7).take_while(|&&byte| byte != b'"').count();
        let header_prefix_mask = u64::MAX.unbounded_shr(64 - 8 * prefix_len as u32);
        let header_prefix = u64::from_le_bytes(load_padded(&first_name)) & header_prefix_mask;
        Self {
            min_field_count: if dialect.delimiter_source == DelimiterSource::Option { 1 } else { 2 },
            max_field_count: if table.sniffer.format.header { names.len() as u32 } else { u32::MAX },
            is_special_start,
            // With an empty mask, 1 matches no row. A header that starts with no prefix starts with a special byte.
            header_prefix: if prefix_len == 0 { 1 } else { header_prefix },
            header_prefix_mask,
            is_space_delimited: dialect.splitting == Splitting::WhiteSpace,
        }
    }

    /// Replaces `rows` with the rows that `index` has found in `block`. Returns whether they are all plain data.
    pub fn collect_rows(&self, block: Text, index: &FieldIndex, rows: &mut Vec<RowSpan>) -> bool {
        let offsets = index.get_offsets();
        rows.resize(index.get_row_ends().len(), RowSpan::default());
        let mut is_all_plain = true;
        let mut start = offsets[0].wrapping_add(1);
        let mut first_field = 0;
        for (id, (row, &row_end)) in (0..).zip(rows.iter_mut().zip(index.get_row_ends())) {
            let line_feed = offsets[row_end as usize];
            let has_carriage_return = block.get((line_feed as usize).wrapping_sub(1)) == Some(&b'\r');
            let end = line_feed - u32::from(has_carriage_return);
            *row = RowSpan { start, end, first_field, field_count: row_end - first_field, id };
            is_all_plain &= self.is_plain_data(block, row);
            (start, first_field) = (line_feed + 1, row_end);
        }
        is_all_plain
    }

    /// `true` only if `row`, which lies in `block`, is data as it is.
    #[inline(always)]
    pub fn is_plain_data(&self, block: Text, row: &RowSpan) -> bool {
        let word = u64::from_le_bytes(load_padded(&block.padded()[row.start as usize..]));
        let prefix = if word as u8 == b'"' { word >> 8 } else { word };
        let has_trailing_padding =
            self.is_space_delimited && block.get((row.end as usize).wrapping_sub(1)).is_none_or(|&byte| byte <= b' ');
        (row.field_count >= self.min_field_count)
            & (row.field_count <= self.max_field_count)
            & !self.is_special_start[usize::from(prefix as u8)]
            & (prefix & self.header_prefix_mask != self.header_prefix)
            & !has_trailing_padding
    }
}
