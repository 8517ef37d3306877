//! [`Sample`]: the first lines of a file, which the sniffer parses under several dialects.

use bumpalo::Bump;

use crate::engine::input::file_head::{Preamble, Start};
use crate::engine::steps::facts::Facts;
use crate::table::dialect::{Dialect, HIVE_DELIMITER};
use crate::table::scanner::row_reader::{RowDefect, RowReader};
use crate::text::Text;

/// The delimiters that are detected from a header, the most likely first.
pub const CANDIDATE_DELIMITERS: [u8; 5] = [b'\t', b',', b';', b'|', HIVE_DELIMITER];

#[derive(Clone, Copy)]
pub struct SampledLine<'a> {
    /// The index among all lines of the file's start, blank ones included.
    pub index: usize,
    pub text: Text<'a>,
}

/// A row of the sample, as one dialect splits it.
pub struct SampledRow {
    pub dialect: Dialect,
    pub fields: Vec<Vec<u8>>,
    pub text: Vec<u8>,
    pub defect: Option<RowDefect>,
    /// The index of the row's first line, and of the line after its last.
    pub line_index: usize,
    pub end_line_index: usize,
}

impl SampledRow {
    pub fn count_non_empty_fields(&self) -> usize {
        self.fields.iter().filter(|field| !field.trim_ascii().is_empty()).count()
    }
}

/// Excel's `sep=;` line.
#[derive(Clone, Copy)]
pub struct SepDirective {
    pub delimiter: u8,
    pub line_index: usize,
}

pub struct Sample<'a> {
    pub start: &'a Start,
    preamble: &'a Preamble,
    /// Up to [`Facts::LINES`] lines that are not blank, comments or the `sep=` line.
    pub lines: Vec<SampledLine<'a>>,
    pub sep_directive: Option<SepDirective>,
}

impl<'a> Sample<'a> {
    pub fn new(start: &'a Start, preamble: &'a Preamble) -> Self {
        let all_lines = start.lines().map(|(index, text)| SampledLine { index, text });
        let mut lines: Vec<_> = all_lines.filter(|line| !preamble.ignores(line.text)).take(Facts::LINES).collect();
        let sep_directive = lines.first().copied().and_then(parse_sep_directive);
        if sep_directive.is_some() {
            lines.remove(0);
        }
        Self { start, preamble, lines, sep_directive }
    }

    pub fn get_texts(&self) -> Vec<Text<'a>> {
        self.lines.iter().map(|line| line.text).collect()
    }

    /// The lines before the one at `line_index`.
    pub fn get_lines_before(&self, line_index: usize) -> &[SampledLine<'a>] {
        &self.lines[..self.lines.partition_point(|line| line.index < line_index)]
    }

    /// Parses the row that starts with `line`.
    pub fn parse_row(&self, line: SampledLine, dialect: &Dialect) -> SampledRow {
        let all_text = self.start.get_text();
        let (arena, mut fields) = (Bump::new(), Vec::new());
        let mut reader = RowReader::new(dialect, self.preamble, all_text.skip(all_text.range_of(line.text).start));
        let row = reader.read_row(&arena, |field| fields.push(field.to_vec())).expect("a sampled line is not ignored");
        SampledRow {
            dialect: dialect.clone(),
            fields,
            text: row.text.to_vec(),
            defect: row.defect,
            line_index: line.index,
            end_line_index: line.index + row.text.split([b'\n']).count(),
        }
    }

    /// The well-formed rows that have a non-empty field and start at `line_index` or later.
    pub fn iter_rows(&self, dialect: &Dialect, mut line_index: usize) -> impl Iterator<Item = SampledRow> {
        self.lines.iter().filter_map(move |&line| {
            let row = (line.index >= line_index).then(|| self.parse_row(line, dialect))?;
            if row.defect.is_some() {
                return None;
            }
            line_index = row.end_line_index;
            (row.count_non_empty_fields() > 0).then_some(row)
        })
    }
}

fn parse_sep_directive(line: SampledLine) -> Option<SepDirective> {
    let unquoted_text = line.text.strip_prefix(b"\"").unwrap_or(&line.text);
    let (&delimiter, remainder) = unquoted_text.strip_prefix(b"sep=")?.split_first()?;
    let is_directive =
        CANDIDATE_DELIMITERS.contains(&delimiter) && remainder.iter().all(|&byte| byte == delimiter || byte == b'"');
    is_directive.then_some(SepDirective { delimiter, line_index: line.index })
}
