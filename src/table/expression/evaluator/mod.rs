//! Evaluates plans on batches. Each method returns a column with one element for each row of its batch.
//!
//! A row whose evaluation fails is rejected, and its element is NULL. This file has the conversions between types and
//! the control flow; the nodes of each type are in [`booleans`], [`numbers`] and [`texts`].

mod booleans;
mod cache;
mod numbers;
mod texts;

use std::fmt::{self, Display};

use anyhow::Result;

use super::plan::{DataType, FieldReference, Plan};
use super::text_functions::copy_with_padding;
use crate::table::batch::Batch;
use crate::table::column_names::ColumnIndex;
use crate::table::value::{Conversion, Value};
use crate::text::Text;
use crate::text::buffer::Buffer;
use cache::Cache;

type Booleans<'a> = &'a [Option<bool>];
type Texts<'a> = &'a [Option<Text<'a>>];
type Values<'a> = &'a [Value<'a>];

/// An element of a column.
trait Nullable: Copy {
    const NULL: Self;

    fn is_null(&self) -> bool;
}

impl<T: Copy> Nullable for Option<T> {
    const NULL: Self = None;

    fn is_null(&self) -> bool {
        self.is_none()
    }
}

impl Nullable for Value<'_> {
    const NULL: Self = Self::Null;

    fn is_null(&self) -> bool {
        Value::is_null(self)
    }
}

/// The state of an evaluation on one batch and the batches that are selected from it.
pub struct Evaluator<'q, 'a> {
    /// The targets of [`FieldReference::Named`].
    named_columns: &'q [ColumnIndex],
    boolean_cache: Cache<'a, usize, Option<bool>>,
    text_cache: Cache<'a, usize, Option<Text<'a>>>,
    value_cache: Cache<'a, (usize, Conversion), Value<'a>>,
}

impl<'q, 'a> Evaluator<'q, 'a> {
    pub fn new(named_columns: &'q [ColumnIndex]) -> Self {
        Self { named_columns, boolean_cache: Cache::new(), text_cache: Cache::new(), value_cache: Cache::new() }
    }

    /// Evaluates a plan of the type `Boolean` or `Null`.
    pub fn evaluate_booleans(&self, plan: &Plan, batch: Batch<'a>) -> Booleans<'a> {
        match plan {
            Plan::Boolean(plan) => self.compute_booleans(plan, batch),
            Plan::Shared { cache_key, plan, .. } => {
                self.boolean_cache.get_or_compute(*cache_key, batch, |batch| self.evaluate_booleans(plan, batch))
            }
            _ => self.evaluate_choice(plan, batch, &|plan, batch| self.evaluate_booleans(plan, batch)),
        }
    }

    /// Evaluates a plan of any type as text.
    pub fn evaluate_texts(&self, plan: &Plan, batch: Batch<'a>) -> Texts<'a> {
        match (plan.get_data_type(), plan) {
            (DataType::Boolean, _) => {
                let format = |boolean| Text::from(if boolean { "true" } else { "false" });
                map_column(batch, self.evaluate_booleans(plan, batch), |boolean| boolean.map(format))
            }
            (DataType::Number, _) => format_numbers(self.evaluate_values(plan, batch, Conversion::Number), batch),
            (_, Plan::Field(field)) => batch.get_texts(self.resolve_field(*field)),
            (_, Plan::Text(plan)) => self.compute_texts(plan, batch),
            (_, Plan::Shared { cache_key, plan, .. }) => {
                self.text_cache.get_or_compute(*cache_key, batch, |batch| self.evaluate_texts(plan, batch))
            }
            _ => self.evaluate_choice(plan, batch, &|plan, batch| self.evaluate_texts(plan, batch)),
        }
    }

    /// Evaluates a plan of any type, and converts the result. As a number, true is 1 and false is 0.
    pub fn evaluate_values(&self, plan: &Plan, batch: Batch<'a>, conversion: Conversion) -> Values<'a> {
        let data_type = plan.get_data_type();
        let is_computed_date = data_type != DataType::Text && !conversion.accepts_numbers();
        if is_computed_date || matches!(plan, Plan::Text(_)) {
            return batch.convert_texts(self.evaluate_texts(plan, batch), conversion, &self.get_label(plan, batch));
        }
        let conversion = if data_type == DataType::Number { Conversion::Number } else { conversion };
        match plan {
            _ if data_type == DataType::Boolean => {
                let convert = |boolean: bool| Value::from(i64::from(boolean));
                map_column(batch, self.evaluate_booleans(plan, batch), |boolean| boolean.map_or(Value::Null, convert))
            }
            Plan::Field(field) => batch.get_values(self.resolve_field(*field), conversion),
            Plan::Number(plan) => self.compute_numbers(plan, batch),
            Plan::Shared { cache_key, plan, .. } => {
                let compute = |batch| self.evaluate_values(plan, batch, conversion);
                self.value_cache.get_or_compute((*cache_key, conversion), batch, compute)
            }
            // Each branch is converted separately, so that `coalesce` skips `NA` where a number is expected.
            _ => self.evaluate_choice(plan, batch, &|plan, batch| self.evaluate_values(plan, batch, conversion)),
        }
    }

    /// Evaluates `if`, `coalesce` or `NULL`. `evaluate` is called for each branch, with only the rows that reach it.
    fn evaluate_choice<T: Nullable>(
        &self,
        plan: &Plan,
        batch: Batch<'a>,
        evaluate: &dyn Fn(&Plan, Batch<'a>) -> &'a [T],
    ) -> &'a [T] {
        let results = batch.get_arena().alloc_slice_fill_copy(batch.len(), T::NULL);
        let evaluate_branch = |branch: &Plan, row_indices: &[u32], results: &mut [T]| {
            if !row_indices.is_empty() {
                scatter(evaluate(branch, batch.select(row_indices)), row_indices, results);
            }
        };
        match plan {
            Plan::If { condition, consequent, alternative, .. } => {
                let conditions = self.evaluate_booleans(condition, batch);
                evaluate_branch(consequent, find_rows(batch, conditions, |it| *it == Some(true)), results);
                evaluate_branch(alternative, find_rows(batch, conditions, |it| *it != Some(true)), results);
            }
            Plan::Coalesce { arguments, .. } => {
                for argument in arguments.iter() {
                    evaluate_branch(argument, find_rows(batch, results, T::is_null), results);
                }
            }
            Plan::Null => {}
            _ => unreachable!("the compiler has checked the type of the plan"),
        }
        results
    }

    fn resolve_field(&self, field: FieldReference) -> ColumnIndex {
        match field {
            FieldReference::Numbered(column) => column,
            FieldReference::Named(name_index) => self.named_columns[name_index],
        }
    }

    /// How an error message refers to the result of `plan`.
    fn get_label(&self, plan: &Plan, batch: Batch<'a>) -> impl Display {
        fmt::from_fn(move |formatter| match plan {
            Plan::Field(field) => batch.get_table().get_column_label(self.resolve_field(*field)).fmt(formatter),
            _ if plan.is_string_literal() => formatter.write_str("a string literal"),
            _ => formatter.write_str("a computed value"),
        })
    }
}

fn format_numbers<'a>(numbers: Values<'a>, batch: Batch<'a>) -> Texts<'a> {
    let decimal_separator = batch.get_table().get_value_parser().decimal_separator.get_byte();
    let mut scratch = Buffer::default();
    map_column(batch, numbers, |number| {
        number.write(decimal_separator, scratch.clear());
        (!number.is_null()).then(|| copy_with_padding(&scratch, batch.get_arena()))
    })
}

#[inline(always)]
fn map_column<'a, T: Copy, U>(batch: Batch<'a>, column: &[T], map: impl FnMut(T) -> U) -> &'a [U] {
    batch.get_arena().alloc_slice_fill_iter(column.iter().copied().map(map))
}

/// Calls `compute` with the index of each row, and rejects the rows for which it fails.
#[inline(always)]
fn compute_rows<'a, T: Nullable>(batch: Batch<'a>, mut compute: impl FnMut(usize) -> Result<T>) -> &'a [T] {
    let results = batch.get_arena().alloc_slice_fill_copy(batch.len(), T::NULL);
    for (row_index, result) in results.iter_mut().enumerate() {
        match compute(row_index) {
            Ok(element) => *result = element,
            Err(error) => batch.reject(row_index, error),
        }
    }
    results
}

/// The selection vector of the elements of `column` that satisfy `predicate`.
#[inline(always)]
fn find_rows<'a, T>(batch: Batch<'a>, column: &[T], predicate: impl Fn(&T) -> bool) -> &'a [u32] {
    let row_indices = batch.get_arena().alloc_slice_fill_copy(column.len(), 0);
    let mut row_count = 0;
    // Every index is stored and only the count is conditional, as a branch would often be mispredicted.
    for (row_index, element) in column.iter().enumerate() {
        row_indices[row_count] = row_index as u32;
        row_count += usize::from(predicate(element));
    }
    &row_indices[..row_count]
}

/// Stores each of `elements` in `column`, at the corresponding one of `row_indices`.
fn scatter<T: Copy>(elements: &[T], row_indices: &[u32], column: &mut [T]) {
    for (&element, &row_index) in elements.iter().zip(row_indices) {
        column[row_index as usize] = element;
    }
}
