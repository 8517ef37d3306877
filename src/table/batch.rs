//! [`Batch`]: some consecutive rows, from which a mapper extracts whole columns.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use anyhow::{Error, Result};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

use super::Table;
use super::fields::{Fields, RowSpan};
use super::row::Row;
use crate::engine::input::lines::Lines;
use crate::engine::input::source::Source;
use crate::text::Text;

/// What a batch shares with the batches that are selected from it.
pub struct BatchContext<'a> {
    pub table: &'a Table,
    pub lines: Lines<'a>,
    /// Holds the columns and all unescaped or computed text. It is reset after each batch.
    pub arena: &'a Bump,
    pub fields: Fields<'a>,
    /// The first error of each bad row, by the row's offset in the block.
    errors: RefCell<BTreeMap<u32, Error>>,
    missing_value_count: Cell<u64>,
}

impl<'a> BatchContext<'a> {
    pub fn new(table: &'a Table, lines: Lines<'a>, arena: &'a Bump, fields: Fields<'a>) -> Self {
        Self { table, lines, arena, fields, errors: RefCell::default(), missing_value_count: Cell::new(0) }
    }

    /// A context for the same rows with other `fields`. It takes over the errors so far.
    pub fn with_fields(&self, fields: Fields<'a>) -> Self {
        Self { errors: self.errors.take().into(), ..Self::new(self.table, self.lines, self.arena, fields) }
    }

    #[inline(always)]
    pub fn get_raw_row(&self, row: RowSpan) -> Text<'a> {
        self.lines.get_block().slice(row.start as usize..row.end as usize)
    }

    /// Marks `row` as a bad line.
    #[cold]
    pub fn reject(&self, row: RowSpan, error: Error) {
        self.errors.borrow_mut().entry(row.start).or_insert(error);
    }

    /// Fails with the first bad line, or under `--skip-bad` counts them all.
    pub fn report_errors(&self) -> Result<()> {
        for (row_start, error) in self.errors.take() {
            self.lines.reject_line(self.lines.get_block().skip(row_start as usize), error)?;
        }
        Ok(())
    }

    pub fn count_missing_value(&self) {
        self.missing_value_count.set(self.missing_value_count.get() + 1);
    }

    /// How many fields such as `NA` were read as NULL.
    pub fn get_missing_value_count(&self) -> u64 {
        self.missing_value_count.get()
    }
}

/// A column is a slice with one element for each row of the batch.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub(super) context: &'a BatchContext<'a>,
    pub(super) rows: &'a [RowSpan],
    pub(super) row_id_limit: usize,
}

impl<'a> Batch<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(self) -> bool {
        self.rows.is_empty()
    }

    #[inline]
    pub fn get_arena(self) -> &'a Bump {
        self.context.arena
    }

    pub fn get_table(self) -> &'a Table {
        self.context.table
    }

    pub fn get_source(self) -> &'a Source {
        self.context.lines.source()
    }

    #[inline]
    pub fn get_row(self, row_index: usize) -> Row<'a> {
        Row { context: self.context, span: self.rows[row_index] }
    }

    #[inline]
    pub fn get_field_count(self, row_index: usize) -> usize {
        self.rows[row_index].field_count as usize
    }

    /// Identifies a row in this batch and in all that are selected from it.
    #[inline]
    pub fn get_row_id(self, row_index: usize) -> usize {
        self.rows[row_index].id as usize
    }

    /// An upper bound for [`Batch::get_row_id`], exclusive.
    pub fn get_row_id_limit(self) -> usize {
        self.row_id_limit
    }

    /// The batch of the rows at `row_indices`.
    pub fn select(self, row_indices: &[u32]) -> Self {
        let rows = row_indices.iter().map(|&index| self.rows[index as usize]);
        Self { rows: self.get_arena().alloc_slice_fill_iter(rows), ..self }
    }

    /// Marks the row at `row_index` as a bad line. The first error of a row is the one that is reported.
    #[cold]
    pub fn reject(self, row_index: usize, error: Error) {
        self.context.reject(self.rows[row_index], error);
    }

    /// Calls `extract`, which reads columns, and reports the rows that it rejects. Under `--skip-bad` it is called
    /// again without those rows, so the result never contains a placeholder for a bad row.
    pub fn extract_columns<T>(mut self, mut extract: impl FnMut(Self) -> T) -> Result<T> {
        loop {
            self.context.missing_value_count.set(0);
            let columns = extract(self);
            let errors = self.context.errors.borrow();
            if errors.is_empty() {
                return Ok(columns);
            }
            let valid_rows = self.rows.iter().filter(|row| !errors.contains_key(&row.start)).copied();
            self.rows = ArenaVec::from_iter_in(valid_rows, self.get_arena()).into_bump_slice();
            drop(errors);
            self.context.report_errors()?;
        }
    }
}
