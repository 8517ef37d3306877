//! Evaluates the plans whose result is a number.

use super::{Evaluator, Values, compute_rows};
use crate::table::batch::Batch;
use crate::table::expression::arithmetic::{ArithmeticOperator, convert_to_integer, round};
use crate::table::expression::plan::{NumberPlan, Plan};
use crate::table::expression::text_functions::count_characters;
use crate::table::value::{Conversion, FixedPoint, Value};

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn compute_numbers(&self, plan: &NumberPlan, batch: Batch<'a>) -> Values<'a> {
        let arena = batch.get_arena();
        let evaluate_numbers = |plan| self.evaluate_values(plan, batch, Conversion::Number);
        match plan {
            NumberPlan::Literal(number) => {
                arena.alloc_slice_fill_copy(batch.len(), Value::from_decimal(number, None, arena))
            }
            NumberPlan::Arithmetic(left, operator, right) => {
                let left_values = evaluate_numbers(left);
                let right_values = evaluate_numbers(right);
                apply_operator(left_values, *operator, right_values, batch)
            }
            NumberPlan::Function(function, argument) => {
                let values = evaluate_numbers(argument);
                compute_rows(batch, |row_index| function.apply(values[row_index], arena))
            }
            NumberPlan::Round { number, digit_count } => {
                let values = evaluate_numbers(number);
                let digit_counts = self.evaluate_integers(digit_count, "the digit count of round", batch);
                compute_rows(batch, |row_index| round(values[row_index], digit_counts[row_index], arena))
            }
            NumberPlan::Length(text) => {
                let texts = self.evaluate_texts(text, batch);
                compute_rows(batch, |row_index| match texts[row_index] {
                    Some(text) => Ok(Value::from(count_characters(text)? as i64)),
                    None => Ok(Value::Null),
                })
            }
            NumberPlan::FieldCount => {
                compute_rows(batch, |row_index| Ok(Value::from(batch.get_field_count(row_index) as i64)))
            }
        }
    }

    /// `role` describes the argument `plan` in an error message.
    pub(super) fn evaluate_integers(&self, plan: &Plan, role: &str, batch: Batch<'a>) -> &'a [Option<i64>] {
        let values = self.evaluate_values(plan, batch, Conversion::Number);
        compute_rows(batch, |row_index| convert_to_integer(values[row_index], role))
    }
}

#[inline(never)]
fn apply_operator<'a>(
    left_values: Values<'a>,
    operator: ArithmeticOperator,
    right_values: Values<'a>,
    batch: Batch<'a>,
) -> Values<'a> {
    let arena = batch.get_arena();
    let results = arena.alloc_slice_fill_copy(batch.len(), Value::Null);
    let operands = left_values.iter().zip(right_values);
    for (row_index, (result, (left, right))) in results.iter_mut().zip(operands).enumerate() {
        // Each path stores its own result. A shared temporary would be copied through memory, and stall the loop.
        if let Some(FixedPoint { mantissa, scale }) = operator.apply_to_small(left, right) {
            *result = Value::Number { mantissa, scale, currency: None };
            continue;
        }
        match operator.apply(*left, *right, arena) {
            Ok(value) => *result = value,
            Err(error) => batch.reject(row_index, error),
        }
    }
    results
}
