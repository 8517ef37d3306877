//! Evaluates conditions, with SQL's three-valued logic.

use anyhow::Result;

use super::{Booleans, Evaluator, compute_rows, find_rows, map_column};
use crate::table::batch::Batch;
use crate::table::expression::comparison::{ComparisonOperator, Constant, ConstantSet, LabeledField, compare_fields};
use crate::table::expression::plan::{BooleanPlan, DataType, Plan};
use crate::table::expression::text_functions::copy_with_padding;
use crate::table::value::{Conversion, Value, is_missing_value};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::util::error::{fault, quote_for_display};

impl<'a> Evaluator<'_, 'a> {
    /// The rows of `batch` for which `condition` is true.
    pub fn filter(&self, condition: &Plan, batch: Batch<'a>) -> Batch<'a> {
        // If the left operand is NULL the row is rejected, so unlike in `evaluate_logic` the right one is not needed.
        if let Plan::Boolean(plan) = condition
            && let BooleanPlan::And(left, right) = &**plan
        {
            return self.filter(right, self.filter(left, batch));
        }
        let results = self.evaluate_booleans(condition, batch);
        batch.select(find_rows(batch, results, |result| *result == Some(true)))
    }

    pub(super) fn compute_booleans(&self, plan: &BooleanPlan, batch: Batch<'a>) -> Booleans<'a> {
        match plan {
            BooleanPlan::Literal(boolean) => batch.get_arena().alloc_slice_fill_copy(batch.len(), Some(*boolean)),
            BooleanPlan::FromText(operand) => self.parse_booleans(operand, batch),
            BooleanPlan::Not(operand) => {
                map_column(batch, self.evaluate_booleans(operand, batch), |result| result.map(|boolean| !boolean))
            }
            BooleanPlan::And(left, right) => self.evaluate_logic(left, right, Connective::And, batch),
            BooleanPlan::Or(left, right) => self.evaluate_logic(left, right, Connective::Or, batch),
            BooleanPlan::IsNull(operand) if operand.get_data_type() == DataType::Number => {
                map_column(batch, self.evaluate_values(operand, batch, Conversion::Number), |value| {
                    Some(value.is_null())
                })
            }
            BooleanPlan::IsNull(operand) => {
                map_column(batch, self.evaluate_texts(operand, batch), |text| Some(text.is_none()))
            }
            BooleanPlan::Matches(operand, regex) => {
                map_column(batch, self.evaluate_texts(operand, batch), |text| Some(regex.is_match(&text?)))
            }
            BooleanPlan::CompareWithConstant(operand, operator, constant) => {
                self.compare_with_constant(operand, *operator, constant, batch)
            }
            BooleanPlan::CompareNumbers(left, operator, right) => self.compare_numbers(left, *operator, right, batch),
            BooleanPlan::CompareColumns(left, operator, right) => self.compare_columns(left, *operator, right, batch),
            BooleanPlan::IsInSet(operand, set) => self.test_membership(operand, set, batch),
        }
    }

    /// Evaluates `right` only for the rows whose result `left` does not determine.
    fn evaluate_logic(&self, left: &Plan, right: &Plan, connective: Connective, batch: Batch<'a>) -> Booleans<'a> {
        let dominant_value = Some(connective == Connective::Or);
        let results = batch.get_arena().alloc_slice_copy(self.evaluate_booleans(left, batch));
        let row_indices = find_rows(batch, results, |result| *result != dominant_value);
        let right_results = self.evaluate_booleans(right, batch.select(row_indices));
        for (&row_index, &right_result) in row_indices.iter().zip(right_results) {
            let result = &mut results[row_index as usize];
            *result = if right_result == dominant_value { dominant_value } else { result.and(right_result) };
        }
        results
    }

    fn parse_booleans(&self, operand: &Plan, batch: Batch<'a>) -> Booleans<'a> {
        let texts = self.evaluate_texts(operand, batch);
        compute_rows(batch, |row_index| -> Result<_> {
            let Some(text) = texts[row_index].map(Text::trim) else { return Ok(None) };
            match text.bytes() {
                word if word == b"1" || word.eq_ignore_ascii_case(b"true") => Ok(Some(true)),
                word if word == b"0" || word.eq_ignore_ascii_case(b"false") => Ok(Some(false)),
                word if word.is_empty() || is_missing_value(word) => Ok(None),
                word => Err(fault(
                    format!(
                        "{}: {} is not true, false, 1 or 0",
                        self.get_label(operand, batch),
                        quote_for_display(word)
                    ),
                    "write a comparison, as in status = 'paid'",
                )),
            }
        })
    }

    fn compare_with_constant(
        &self,
        operand: &Plan,
        operator: ComparisonOperator,
        constant: &Constant,
        batch: Batch<'a>,
    ) -> Booleans<'a> {
        match constant {
            Constant::Number(number) => {
                let constant = Value::from_decimal(number, None, batch.get_arena());
                let values = self.evaluate_values(operand, batch, operator.get_number_conversion());
                compare_with_value(values, operator, constant, batch)
            }
            Constant::Date(date) => {
                let values = self.evaluate_values(operand, batch, operator.get_date_conversion());
                compare_with_value(values, operator, Value::Date(*date), batch)
            }
            Constant::Text(constant) => {
                let constant = copy_with_padding(constant.as_bytes(), batch.get_arena());
                map_column(batch, self.evaluate_texts(operand, batch), |text| {
                    Some(operator.accepts(text?.compare(constant)))
                })
            }
        }
    }

    fn compare_numbers(
        &self,
        left: &Plan,
        operator: ComparisonOperator,
        right: &Plan,
        batch: Batch<'a>,
    ) -> Booleans<'a> {
        let left_values = self.evaluate_values(left, batch, operator.get_number_conversion());
        let right_values = self.evaluate_values(right, batch, operator.get_number_conversion());
        compute_rows(batch, |row_index| Ok(operator.apply(&left_values[row_index], &right_values[row_index])))
    }

    fn compare_columns(
        &self,
        left: &Plan,
        operator: ComparisonOperator,
        right: &Plan,
        batch: Batch<'a>,
    ) -> Booleans<'a> {
        let (left_texts, left_label) = (self.evaluate_texts(left, batch), self.get_label(left, batch));
        let (right_texts, right_label) = (self.evaluate_texts(right, batch), self.get_label(right, batch));
        let parser = batch.get_table().get_value_parser();
        compute_rows(batch, |row_index| {
            let Some((left_text, right_text)) = left_texts[row_index].zip(right_texts[row_index]) else {
                return Ok(None);
            };
            let left_field = LabeledField { text: left_text, label: &left_label };
            let right_field = LabeledField { text: right_text, label: &right_label };
            compare_fields(left_field, operator, right_field, parser, batch.get_arena())
        })
    }

    fn test_membership(&self, operand: &Plan, set: &ConstantSet, batch: Batch<'a>) -> Booleans<'a> {
        let Some(conversion) = set.conversion else {
            return map_column(batch, self.evaluate_texts(operand, batch), |text| Some(set.contains_text(text?)));
        };
        let mut scratch = Buffer::default();
        map_column(batch, self.evaluate_values(operand, batch, conversion), |value| {
            set.contains_value(value, &mut scratch)
        })
    }
}

#[inline(never)]
fn compare_with_value<'a>(
    values: &[Value],
    operator: ComparisonOperator,
    constant: Value,
    batch: Batch<'a>,
) -> Booleans<'a> {
    let results = batch.get_arena().alloc_slice_fill_copy(values.len(), None);
    for (result, value) in results.iter_mut().zip(values) {
        *result = operator.apply(value, &constant);
    }
    results
}

#[derive(Clone, Copy, PartialEq)]
enum Connective {
    And,
    Or,
}
