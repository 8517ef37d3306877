//! Footers: the total rows and source notes at the end of a report, which must not be read as data.

use std::borrow::Cow;
use std::collections::VecDeque;

use anyhow::Error;
use bumpalo::Bump;

use super::Table;
use super::diagnostics::WHOLE_FILES_OPTION;
use super::scanner::boundaries::{find_last_row_end, find_trailing_lines};
use super::scanner::row_reader::{RowReader, is_blank_csv_row};
use crate::engine::input::lines::Lines;
use crate::engine::input::source::Source;
use crate::text::Text;
use crate::util::error::{fatal, note, quote_for_display};

/// This many rows before the declared footer are checked for an undeclared one.
const CHECKED_ROW_COUNT: usize = 8;

/// A longer first field is prose, not the label of a total.
const MAX_LABEL_BYTES: usize = 1024;

/// One of the last rows of a block.
struct TrailingRow<'a> {
    text: Text<'a>,
    field_count: usize,
    first_non_empty_field: Text<'a>,
}

/// Where the data of a file's last block ends.
pub struct DataEnd {
    pub offset: usize,
    /// Set if the row at `offset` may be an undeclared footer.
    pub error: Option<Error>,
}

/// The footer rules for one file of one table.
pub struct FooterRules<'t> {
    table: &'t Table,
    skipped_row_count: usize,
    checked_row_count: usize,
}

impl<'t> FooterRules<'t> {
    pub fn new(table: &'t Table, source: &Source) -> Self {
        let format = &table.sniffer.format;
        let is_checked =
            format.header && format.skip_footer != Some(0) && table.json_paths.is_none() && !is_part_file(source);
        Self {
            table,
            skipped_row_count: format.skip_footer.unwrap_or(0) as usize,
            checked_row_count: if is_checked { CHECKED_ROW_COUNT } else { 0 },
        }
    }

    /// The offset of a row in `block` after which there are all rows to skip and to check; 0 if there are too few.
    pub fn find_footer_start(&self, block: Text) -> usize {
        let row_count = self.skipped_row_count + self.checked_row_count;
        if row_count == 0 {
            return block.len();
        }
        let mut line_count = row_count;
        loop {
            let leading_lines = block.slice(0..find_trailing_lines(block, line_count));
            let start = find_last_row_end(&self.table.schema.dialect, &self.table.sniffer.preamble, leading_lines);
            if start == 0 || self.read_last_rows(block.skip(start), &Bump::new()).len() == row_count {
                return start;
            }
            // Some lines are blank, are comments, or continue a quoted field.
            line_count *= 2;
        }
    }

    /// Skips the declared footer of a file's last block, and checks the rows before it.
    pub fn find_data_end(&self, lines: Lines) -> DataEnd {
        let (block, arena) = (lines.get_block(), Bump::new());
        let mut rows = self.read_last_rows(block.skip(self.find_footer_start(block)), &arena);
        let skipped_rows = rows.split_off(rows.len().saturating_sub(self.skipped_row_count));

        let is_footer = |(index, row): (usize, &TrailingRow)| {
            let is_source_note = index + 1 == rows.len() && row.field_count == 1 && self.table.get_names().len() > 1;
            is_source_note || is_total_label(row.first_non_empty_field)
        };
        if let Some(index) = rows.iter().enumerate().position(is_footer) {
            let error = self.describe_footer(lines.source(), self.skipped_row_count + rows.len() - index);
            return DataEnd { offset: block.range_of(rows[index].text).start, error: Some(error) };
        }

        let Some(first_skipped_row) = skipped_rows.front() else { return DataEnd { offset: block.len(), error: None } };
        let (file, excerpt) = (lines.source().label(), quote_for_display(&first_skipped_row.text));
        match skipped_rows.len() {
            1 => note(format_args!("{file}: skipped the footer {excerpt}")),
            row_count => note(format_args!("{file}: skipped {row_count} footer rows, from {excerpt} on")),
        }
        DataEnd { offset: block.range_of(first_skipped_row.text).start, error: None }
    }

    /// The last non-blank rows of `text`, as many as are skipped and checked.
    fn read_last_rows<'a>(&self, text: Text<'a>, arena: &'a Bump) -> VecDeque<TrailingRow<'a>> {
        let dialect = &self.table.schema.dialect;
        let mut reader = RowReader::new(dialect, &self.table.sniffer.preamble, text);
        let mut rows = VecDeque::new();
        loop {
            let mut field_count = 0;
            let mut first_non_empty_field = Text::default();
            let Some(row) = reader.read_row(arena, |field| {
                field_count += 1;
                if first_non_empty_field.is_empty() {
                    first_non_empty_field = field.trim();
                }
            }) else {
                return rows;
            };
            if row.defect.is_some() {
                // The scanner reports the defect, unless the row is skipped.
                (field_count, first_non_empty_field) = (0, Text::default());
            } else if first_non_empty_field.is_empty() && is_blank_csv_row(dialect, row.text) {
                continue;
            }
            rows.push_back(TrailingRow { text: row.text, field_count, first_non_empty_field });
            if rows.len() > self.skipped_row_count + self.checked_row_count {
                rows.pop_front();
            }
        }
    }

    fn describe_footer(&self, source: &Source, footer_row_count: usize) -> Error {
        let format = &self.table.sniffer.format;
        let mut hint = format!(
            "pass {} if it is, or {} if all rows are data",
            format.format_footer_option(footer_row_count),
            format.format_footer_option(0)
        );
        if source.is_hadoop_split() && self.skipped_row_count == 0 {
            hint +=
                &format!("; if the file continues after this split, use `mapline submit` or add {WHOLE_FILES_OPTION}");
        }
        fatal("the row may be a footer, such as a total or a source note", hint)
    }
}

/// A job's output has no footer. The name of a file in a combined split is unknown, so such a file is checked.
fn is_part_file(source: &Source) -> bool {
    source.label().to_string().rsplit('/').next().is_some_and(|name| name.starts_with("part-"))
}

/// Whether `field` has 合计 or 总计 with no Han character after it, or is `total` or `grand total`, alone or before a
/// colon.
fn is_total_label(field: Text) -> bool {
    if field.len() > MAX_LABEL_BYTES {
        return false;
    }
    // Chinese reports are often read without `--encoding gbk`, because their bytes pass through unchanged.
    let label = match str::from_utf8(&field) {
        Ok(label) => Cow::Borrowed(label),
        Err(_) => encoding_rs::GBK.decode_without_bom_handling(&field).0,
    };
    let text_before_colon = label.split([':', '：']).next().unwrap_or_default().trim();
    let is_han = |character| matches!(character, '\u{3400}'..='\u{9fff}');
    let mut chinese_matches = ["合计", "总计"].into_iter().flat_map(|word| label.match_indices(word));
    ["total", "grand total"].iter().any(|word| text_before_colon.eq_ignore_ascii_case(word))
        || chinese_matches.any(|(offset, word)| !label[offset + word.len()..].starts_with(is_han))
}
