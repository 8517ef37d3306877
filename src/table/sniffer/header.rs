//! Finds the header among the sampled lines, and with it the delimiter and the quoting.

use std::cmp::Reverse;

use anyhow::{Error, Result, bail};

use super::sample::{CANDIDATE_DELIMITERS, Sample, SampledLine, SampledRow};
use crate::engine::steps::facts::Facts;
use crate::table::column_names::{contains_name, find_unknown_column};
use crate::table::diagnostics::{Diagnostics, find_common_delimiter};
use crate::table::dialect::{DelimiterSource, Dialect, Splitting};
use crate::table::format::Format;
use crate::text::Text;
use crate::util::error::{fault, quote_for_display};

/// An error message lists at most this many column names.
const MAX_LISTED_NAME_COUNT: usize = 20;

pub struct HeaderDetector<'a> {
    pub sample: &'a Sample<'a>,
    pub format: &'a Format,
    /// The dialect that the options and the `sep=` line specify.
    pub dialect: &'a Dialect,
    pub column_lists: &'a [Vec<String>],
}

impl HeaderDetector<'_> {
    /// The header. `None` if the file has no row with a non-empty field.
    pub fn detect(&self) -> Result<Option<SampledRow>> {
        if self.column_lists.iter().any(|list| contains_name(list)) {
            self.find_by_names()
        } else {
            self.take_first_row()
        }
    }

    /// Under `--header` without column names, the header is the first row.
    fn take_first_row(&self) -> Result<Option<SampledRow>> {
        let mut rows = self.sample.iter_rows(self.dialect, 0);
        let first_row = rows.next();
        let first_line_index = first_row.as_ref().map_or(usize::MAX, |row| row.line_index);
        for &line in self.sample.get_lines_before(first_line_index) {
            self.check_row(&self.sample.parse_row(line, self.dialect))?;
        }
        let Some(header) = first_row else { return Ok(None) };

        let may_be_title = header.count_non_empty_fields() == 1 && !header.fields[0].is_empty();
        if may_be_title && let Some(wider_row) = rows.find(|row| row.count_non_empty_fields() > 1) {
            let skip_option = self.format_skip_option(&wider_row);
            let hint = format!("pass {skip_option} if it is a title, or name a column if it is the header");
            let cause = "the line may be a title: it has one non-empty field, and a later line has more";
            bail!(self.locate(&header, fault(cause, hint)));
        }
        self.check_row(&header)?;
        Ok(Some(header))
    }

    /// Applies the checks for data rows to a row that is not mapped, so that a wrong dialect is not overlooked.
    fn check_row(&self, row: &SampledRow) -> Result<()> {
        let diagnostics = Diagnostics { format: self.format, dialect: self.dialect, header_width: 0 };
        let text = Text::from(&row.text);
        let outcome = match row.defect {
            Some(defect) => Err(diagnostics.describe_defect(defect, text)),
            None if row.fields.len() == 1 => diagnostics.check_single_field(text),
            None => diagnostics.check_quotes(row.fields.iter().map(Text::from)),
        };
        outcome.map_err(|error| self.locate(row, error))
    }

    /// The header is the first line that contains every named column.
    fn find_by_names(&self) -> Result<Option<SampledRow>> {
        let dialects = list_candidate_dialects(self.dialect);
        let mut matching_rows = self.sample.lines.iter().filter_map(|&line| self.match_line(line, &dialects));
        let Some(mut header) = matching_rows.next().or_else(|| self.find_space_delimited_header()) else {
            let is_structural = |byte: &u8| CANDIDATE_DELIMITERS.contains(byte) || b" \"".contains(byte);
            let is_empty_file = self.sample.lines.iter().all(|line| line.text.iter().all(is_structural));
            return if is_empty_file { Ok(None) } else { Err(self.describe_missing_header(&dialects)) };
        };

        // A title may equal a column's name.
        if header.count_non_empty_fields() == 1
            && let Some(wider_row) = matching_rows.find(|row| row.count_non_empty_fields() > 1)
        {
            if header.fields.len() == 1 && wider_row.dialect.splitting != header.dialect.splitting {
                bail!(self.describe_ambiguous_title(&header, &wider_row));
            }
            header = wider_row;
        }
        self.check_title(&header)?;
        Ok(Some(header))
    }

    /// Parses `line` with the dialect that yields every named column and the most fields.
    fn match_line(&self, line: SampledLine, dialects: &[Dialect]) -> Option<SampledRow> {
        let rows = dialects.iter().map(|dialect| self.sample.parse_row(line, dialect));
        rows.filter(|row| row.defect.is_none() && find_unknown_column(&row.fields, self.column_lists).is_none())
            .min_by_key(|row| Reverse(row.fields.len()))
    }

    /// Any title has spaces, so they count as a delimiter only if all sampled rows are as wide as the header.
    fn find_space_delimited_header(&self) -> Option<SampledRow> {
        if self.dialect.delimiter_source != DelimiterSource::Default {
            return None;
        }
        let dialects = [derive_dialect(self.dialect, b' ')];
        let mut matching_rows = self.sample.lines.iter().filter_map(|&line| self.match_line(line, &dialects));
        matching_rows.find(|header| {
            let rows: Vec<_> = self.sample.iter_rows(&header.dialect, header.end_line_index).collect();
            let footer_row_count = self.format.skip_footer.unwrap_or(0) as usize;
            let data_rows = &rows[..rows.len().saturating_sub(footer_row_count)];
            let is_only_line = self.sample.lines.len() == 1;
            (is_only_line || !rows.is_empty()) && data_rows.iter().all(|row| row.fields.len() == header.fields.len())
        })
    }

    /// Fails if a line above `header` has as many non-empty fields, because skipping it could lose data.
    fn check_title(&self, header: &SampledRow) -> Result<()> {
        // Each line is parsed separately, so that a stray quote in a title does not hide the lines after it.
        for &line in self.sample.get_lines_before(header.line_index) {
            let row = self.sample.parse_row(line, &header.dialect);
            if row.defect.is_none() && row.count_non_empty_fields() >= header.count_non_empty_fields() {
                let cause = format!("the line may be data, but the header is line {}", self.get_line_number(header));
                let hint =
                    format!("pass {} if it is not, or move it below the header", self.format_skip_option(header));
                bail!(self.locate(&row, fault(cause, hint)));
            }
        }
        Ok(())
    }

    fn describe_ambiguous_title(&self, single_field_row: &SampledRow, wider_row: &SampledRow) -> Error {
        let [single_field_delimiter, wider_delimiter] = [single_field_row, wider_row]
            .map(|row| find_common_delimiter(&row.dialect).expect("only common delimiters are detected"));
        let cause = format!(
            "the line may be a title or a one-column header: line {} also has the column, delimited by a {}",
            self.get_line_number(wider_row),
            wider_delimiter.name
        );
        let hint = format!(
            "pass {} if it is a title, or {} if it is the header",
            self.format_skip_option(wider_row),
            self.format.format_delimiter_option(single_field_delimiter.shell_word)
        );
        self.locate(single_field_row, fault(cause, hint))
    }

    /// The error for the line that is most similar to the expected header.
    fn describe_missing_header(&self, dialects: &[Dialect]) -> Error {
        let diagnostics = Diagnostics { format: self.format, dialect: self.dialect, header_width: 0 };
        if let Err(error) = diagnostics.check_sample(&self.sample.get_texts()) {
            return self.sample.start.with_location(self.sample.lines[0].index, error);
        }
        let parse_line = |&line| dialects.iter().map(move |dialect| self.sample.parse_row(line, dialect));
        let rows = self.sample.lines.iter().flat_map(parse_line).filter(|row| row.defect.is_none());
        let best_row = rows.min_by_key(|row| {
            let is_known = |name: &&String| find_unknown_column(&row.fields, &[vec![name.to_string()]]).is_none();
            let known_name_count = self.column_lists.iter().flatten().filter(is_known).count();
            (Reverse(known_name_count), row.count_non_empty_fields() < 2, row.line_index, Reverse(row.fields.len()))
        });
        let Some(row) = best_row else {
            let error = fault("the quotes in the header are unbalanced", "close each quoted name");
            return self.sample.start.with_location(self.sample.lines[0].index, error);
        };

        let hint = if str::from_utf8(&row.text).is_err() {
            "the line is not UTF-8: name its encoding, as in --encoding gbk".to_owned()
        } else if row.fields.len() == 1 {
            "write the name as the header does; --delimiter sets another delimiter, such as ' '".to_owned()
        } else {
            let names = row.fields.iter().take(MAX_LISTED_NAME_COUNT).map(|name| quote_for_display(name.trim_ascii()));
            let names = names.collect::<Vec<_>>().join(", ");
            format!("choose among {names}; if the header is past {} lines, pass --skip-lines", Facts::LINES)
        };
        let unknown_name = find_unknown_column(&row.fields, self.column_lists).unwrap_or_default();
        self.locate(&row, fault(format!("there is no column {unknown_name:?}"), hint))
    }

    fn locate(&self, row: &SampledRow, error: Error) -> Error {
        self.sample.start.with_location(row.line_index, error)
    }

    fn get_line_number(&self, row: &SampledRow) -> u64 {
        self.sample.start.get_first_line_number() + row.line_index as u64
    }

    /// The option that makes `row` the first row of the file.
    fn format_skip_option(&self, row: &SampledRow) -> String {
        format!("--skip-lines {}", self.get_line_number(row) - 1)
    }
}

/// `dialect` with a `delimiter` that was found in the file.
pub fn derive_dialect(dialect: &Dialect, delimiter: u8) -> Dialect {
    let splitting = Splitting::from_delimiter(&[delimiter]);
    Dialect { splitting, is_csv: dialect.is_csv, delimiter_source: DelimiterSource::Header }
}

/// The dialects that a header may have, the most likely first. A comma, a semicolon or quoted names imply CSV.
fn list_candidate_dialects(specified: &Dialect) -> Vec<Dialect> {
    let mut dialects = vec![specified.clone()];
    if specified.delimiter_source == DelimiterSource::Default {
        let delimiters = specified.get_delimiter().iter().chain(&CANDIDATE_DELIMITERS);
        dialects = delimiters.map(|&delimiter| derive_dialect(specified, delimiter)).collect();
    }
    let mut quoted_dialects = Vec::new();
    for dialect in &mut dialects {
        match dialect.splitting {
            Splitting::Byte(b',' | b';') => dialect.is_csv = true,
            Splitting::Byte(delimiter) if !dialect.is_csv && delimiter != b'"' => {
                quoted_dialects.push(Dialect { is_csv: true, ..dialect.clone() });
            }
            _ => {}
        }
    }
    [dialects, quoted_dialects].concat()
}
