//! The scanner. It splits a block into [`Batch`]es of data rows, strictly by the table's schema.
//!
//! The [`vector`] scanner indexes regular rows. Where it stops, the [`scalar`] parser reads a few rows, and then the
//! vector scanner continues. Either way, [`validation`] removes the rows that are not data.

pub mod boundaries;
#[cfg(any(test, fuzzing))]
pub mod oracle;
pub mod row_reader;
pub mod scalar;
pub mod validation;
pub mod vector;

use anyhow::Result;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use memchr::{memchr_iter, memmem};

use super::Table;
use super::batch::{Batch, BatchContext};
use super::diagnostics::describe_open_quote_at_split_end;
use super::dialect::Splitting;
use super::fields::{Fields, IndexedFields, RowSpan};
use super::json::JsonExtractor;
use super::row::Row;
use crate::engine::input::lines::{Lines, strip_bom};
use crate::text::Text;
use row_reader::{RowDefect, RowReader, ScalarRow};
use validation::{RowKind, RowPrefilter, classify_row};
use vector::FieldIndex;

pub const MISSING_NUMBERS: &str = "missing numbers";
pub const REPEATED_HEADERS: &str = "repeated headers";
pub const ROWS_EQUAL_TO_HEADER: &str = "rows equal to the header";

/// After an irregular row the scalar parser reads this many rows, so that frequent ones do not cause tiny batches.
const FALLBACK_ROW_COUNT: usize = 16;

/// The limits of a batch from the scalar or the JSON parser.
const PARSED_BATCH_ROW_COUNT: usize = 256;
const PARSED_BATCH_BYTES: usize = 64 << 10;

/// The arena is freed if one huge row has made it larger than this.
const MAX_RETAINED_ARENA_BYTES: usize = 1 << 20;

pub type BatchConsumer<'c> = dyn FnMut(Batch) -> Result<()> + 'c;

/// One thread's scanner for one table.
pub struct Scanner {
    pub table: Table,
    prefilter: RowPrefilter,
    index: FieldIndex,
    /// The rows of `index`.
    rows: Vec<RowSpan>,
    json_extractor: Option<JsonExtractor>,
    arena: Bump,
    counts: ScanCounts,
}

/// The totals for the current block.
#[derive(Default)]
struct ScanCounts {
    lines: u64,
    missing_values: u64,
    repeated_headers: u64,
    rows_equal_to_header: u64,
}

impl Scanner {
    pub fn new(table: Table) -> Self {
        let decimal_separator = table.get_value_parser().decimal_separator.get_byte();
        Self {
            prefilter: RowPrefilter::new(&table),
            index: FieldIndex::new(),
            rows: Vec::new(),
            json_extractor: table.json_paths.clone().map(|paths| JsonExtractor::new(paths, decimal_separator)),
            arena: Bump::new(),
            counts: ScanCounts::default(),
            table,
        }
    }

    /// Passes the data rows in the first `len` bytes of the block to `consume`. Returns the number of lines in them.
    pub fn scan_block(&mut self, lines: Lines, len: usize, consume: &mut BatchConsumer) -> Result<u64> {
        let block = lines.get_block().slice(0..len);
        let is_vectorizable = self.is_vectorizable(lines);
        let mut offset = 0;
        while offset < len {
            let start = offset;
            if is_vectorizable {
                offset = self.scan_vector_batch(lines, block, start, consume)?;
            }
            if offset == start {
                let row_limit = if is_vectorizable { FALLBACK_ROW_COUNT } else { PARSED_BATCH_ROW_COUNT };
                offset = self.scan_scalar_batch(lines, block.skip(start), row_limit, consume)?;
            }
            if self.arena.allocated_bytes() > MAX_RETAINED_ARENA_BYTES {
                self.arena = Bump::new();
            }
            self.arena.reset();
        }

        let counts = std::mem::take(&mut self.counts);
        let named_counts = [
            (MISSING_NUMBERS, counts.missing_values),
            (REPEATED_HEADERS, counts.repeated_headers),
            (ROWS_EQUAL_TO_HEADER, counts.rows_equal_to_header),
        ];
        for (name, count) in named_counts.into_iter().filter(|&(_, count)| count > 0) {
            lines.get_counters().add(name, count);
        }
        Ok(counts.lines)
    }

    /// Whether the block has nothing that only the scalar path recognizes.
    fn is_vectorizable(&self, lines: Lines) -> bool {
        let (dialect, block) = (&self.table.schema.dialect, lines.get_block());
        if !FieldIndex::supports(dialect) || lines.has_decode_errors() {
            return false;
        }
        if dialect.splitting == Splitting::WhiteSpace {
            if block.is_ascii() {
                return true;
            }
            if memmem::find(&block, "\u{3000}".as_bytes()).is_some() {
                return false;
            }
        }
        self.table.get_diagnostics().check_encoding(block).is_ok()
    }

    /// Scans the regular rows from `start` on, and returns the offset after the last one.
    fn scan_vector_batch(
        &mut self,
        lines: Lines,
        block: Text,
        start: usize,
        consume: &mut BatchConsumer,
    ) -> Result<usize> {
        let (table, dialect) = (&self.table, &self.table.schema.dialect);
        self.index.scan(dialect, block, start);
        let fields = Fields::Indexed(IndexedFields::new(block, &self.index, dialect, &self.arena));
        let context = BatchContext::new(table, lines, &self.arena, fields);
        let is_all_plain = self.prefilter.collect_rows(block, &self.index, &mut self.rows);
        let checks_quotes = self.index.has_quoted_fields && table.get_diagnostics().is_sensitive_to_quotes();

        let mut scanned_row_count = self.rows.len();
        if !is_all_plain || checks_quotes {
            let mut data_row_count = 0;
            for row_index in 0..self.rows.len() {
                let row = self.rows[row_index];
                let data_row = if !checks_quotes && self.prefilter.is_plain_data(block, &row) {
                    Some(row)
                } else {
                    let text = context.get_raw_row(row);
                    let is_ignored = table.sniffer.preamble.ignores(text);
                    // A BOM shifts the first field, and a quote in a comment is not one of the table's.
                    if strip_bom(text).len() < text.len() || (is_ignored && text.contains(&b'"')) {
                        scanned_row_count = row_index;
                        break;
                    }
                    if is_ignored { None } else { validate_row(&context, row, &mut self.counts) }
                };
                if let Some(data_row) = data_row {
                    self.rows[data_row_count] = data_row;
                    data_row_count += 1;
                }
            }
            self.rows.truncate(data_row_count);
        }

        let end = self.index.get_row_start(scanned_row_count);
        self.counts.lines += match self.index.has_multiline_fields {
            true => count_lines(block.slice(start..end)),
            false => scanned_row_count as u64,
        };
        let batch = Batch { context: &context, rows: &self.rows, row_id_limit: scanned_row_count };
        submit_batch(batch, self.json_extractor.as_mut(), &mut self.counts, consume)?;
        Ok(end)
    }

    /// Parses up to `row_limit` rows of `text`, which is part of the block. Returns the block offset after them.
    fn scan_scalar_batch(
        &mut self,
        lines: Lines,
        text: Text,
        row_limit: usize,
        consume: &mut BatchConsumer,
    ) -> Result<usize> {
        let (table, block, arena) = (&self.table, lines.get_block(), &self.arena);
        let mut reader = RowReader::new(&table.schema.dialect, &table.sniffer.preamble, text);
        let mut fields = Vec::new();
        let mut parsed_rows = Vec::new();
        while parsed_rows.len() < row_limit && text.len() - reader.remainder.len() < PARSED_BATCH_BYTES {
            let first_field = fields.len() as u32;
            let Some(row) = reader.read_row(arena, |field| fields.push(Some(field))) else { break };
            let range = block.range_of(row.text);
            let (start, end) = (range.start as u32, range.end as u32);
            let field_count = fields.len() as u32 - first_field;
            let span = RowSpan { start, end, first_field, field_count, id: parsed_rows.len() as u32 };
            parsed_rows.push((span, check_scalar_row(table, lines, &row)));
        }

        let context = BatchContext::new(table, lines, arena, Fields::Parsed(&fields));
        let row_count = parsed_rows.len();
        let mut rows = Vec::with_capacity(row_count);
        for (span, outcome) in parsed_rows {
            match outcome {
                Ok(()) => rows.extend(validate_row(&context, span, &mut self.counts)),
                Err(error) => context.reject(span, error),
            }
        }
        self.counts.lines += count_lines(text.slice(0..text.len() - reader.remainder.len()));
        let batch = Batch { context: &context, rows: &rows, row_id_limit: row_count };
        submit_batch(batch, self.json_extractor.as_mut(), &mut self.counts, consume)?;
        Ok(block.range_of(reader.remainder).start)
    }
}

/// The checks that regular rows of a vectorizable block always pass.
#[inline]
fn check_scalar_row(table: &Table, lines: Lines, row: &ScalarRow) -> Result<()> {
    let diagnostics = table.get_diagnostics();
    let is_at_split_end =
        || lines.source().is_hadoop_split() && lines.get_block().range_of(row.text).end == lines.get_block().len();
    match row.defect {
        Some(RowDefect::UnclosedQuote) if is_at_split_end() => Err(describe_open_quote_at_split_end()),
        Some(defect) => Err(diagnostics.describe_defect(defect, row.text)),
        None => lines.check_decoding(row.text).and_then(|()| diagnostics.check_encoding(row.text)),
    }
}

/// The span of `row` if it is data. A bad row is rejected.
#[inline(never)]
fn validate_row(context: &BatchContext, span: RowSpan, counts: &mut ScanCounts) -> Option<RowSpan> {
    if context.table.json_paths.is_some() {
        return Some(span);
    }
    match classify_row(context.table, Row { context, span }) {
        Ok(RowKind::Data(span)) => return Some(span),
        Ok(RowKind::DataEqualToHeader(span)) => {
            counts.rows_equal_to_header += 1;
            return Some(span);
        }
        Ok(RowKind::RepeatedHeader) => counts.repeated_headers += 1,
        Ok(RowKind::Blank) => {}
        Err(error) => context.reject(span, error),
    }
    None
}

/// Passes `batch` to `consume`, and reports the bad lines in it and between its rows.
fn submit_batch(
    batch: Batch,
    json_extractor: Option<&mut JsonExtractor>,
    counts: &mut ScanCounts,
    consume: &mut BatchConsumer,
) -> Result<()> {
    let Some(extractor) = json_extractor else { return consume_batch(batch, counts, consume) };
    let (fields, rows) = parse_json_rows(extractor, batch.context, batch.rows);
    let context = batch.context.with_fields(Fields::Parsed(fields));
    consume_batch(Batch { context: &context, rows, ..batch }, counts, consume)
}

fn consume_batch(batch: Batch, counts: &mut ScanCounts, consume: &mut BatchConsumer) -> Result<()> {
    if !batch.is_empty() {
        consume(batch)?;
    }
    counts.missing_values += batch.context.get_missing_value_count();
    batch.context.report_errors()
}

/// Extracts one field for each column from each of `lines`. Returns the fields, and the rows that are valid JSON.
fn parse_json_rows<'a>(
    extractor: &mut JsonExtractor,
    context: &BatchContext<'a>,
    lines: &[RowSpan],
) -> (&'a [Option<Text<'a>>], &'a [RowSpan]) {
    let field_count = context.table.schema.get_names().len();
    let fields = context.arena.alloc_slice_fill_copy(lines.len() * field_count, None);
    let mut rows = ArenaVec::with_capacity_in(lines.len(), context.arena);
    for (index, &line) in lines.iter().enumerate() {
        let first_field = index * field_count;
        match extractor.extract(context.get_raw_row(line), context.arena, &mut fields[first_field..][..field_count]) {
            Ok(()) => rows.push(RowSpan { first_field: first_field as u32, field_count: field_count as u32, ..line }),
            Err(error) => context.reject(line, error),
        }
    }
    (fields, rows.into_bump_slice())
}

/// The number of line ends in `text`. A CRLF is one.
pub fn count_lines(text: Text) -> u64 {
    let single_returns = memchr_iter(b'\r', &text).filter(|&offset| text.get(offset + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', &text).count() + single_returns.count()) as u64
}
