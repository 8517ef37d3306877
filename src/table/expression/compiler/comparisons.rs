//! Compiles comparisons, `BETWEEN` and `IN`. The operands determine whether they compare numbers, instants or bytes.

use bumpalo::Bump;

use super::{CompileResult, Compiler, convert_text_to_boolean};
use crate::table::expression::ast::{Expression, ExpressionError};
use crate::table::expression::comparison::{ComparisonOperator, Constant, ConstantSet};
use crate::table::expression::plan::{BooleanPlan, DataType, NumberPlan, Plan, TextPlan};
use crate::table::value::{Conversion, Decimal, Value, ValueError};
use crate::text::Text;

/// A compiled operand, with its source for error messages.
struct Operand<'e> {
    plan: Plan,
    source: &'e Expression,
}

impl Compiler {
    pub(super) fn compile_comparison(
        &mut self,
        left: &Expression,
        operator: ComparisonOperator,
        right: &Expression,
    ) -> CompileResult {
        let left = self.compile_operand(left)?;
        let right = self.compile_operand(right)?;
        self.create_comparison(&left, operator, &right)
    }

    pub(super) fn compile_between(
        &mut self,
        operand: &Expression,
        low: &Expression,
        high: &Expression,
    ) -> CompileResult {
        let operand = Operand { plan: self.compile_shared(operand)?, source: operand };
        let low = self.compile_operand(low)?;
        let high = self.compile_operand(high)?;
        let low_test = self.create_comparison(&operand, ComparisonOperator::GreaterOrEqual, &low)?;
        let high_test = self.create_comparison(&operand, ComparisonOperator::LessOrEqual, &high)?;
        Ok(BooleanPlan::And(low_test, high_test).into())
    }

    /// `IN` is a disjunction of equality tests. Those with literals of the same class are merged into one lookup.
    pub(super) fn compile_in(&mut self, operand: &Expression, items: &[Expression]) -> CompileResult {
        let operand = Operand { plan: self.compile_shared(operand)?, source: operand };
        let mut sets: Vec<ConstantSet> = Vec::new();
        let mut other_tests = Vec::new();
        for item in items {
            let item = self.compile_operand(item)?;
            match self.resolve_constant(&item, ComparisonOperator::Equal, &operand)? {
                Some(constant) => ConstantSet::insert_by_class(&mut sets, &constant),
                None => other_tests.push(self.create_comparison(&operand, ComparisonOperator::Equal, &item)?),
            }
        }
        let set_tests = sets.into_iter().map(|set| BooleanPlan::IsInSet(operand.plan.clone(), set).into());
        let disjunction = set_tests.chain(other_tests).reduce(|left, right| BooleanPlan::Or(left, right).into());
        Ok(disjunction.expect("the parser requires at least one item"))
    }

    fn compile_operand<'e>(&mut self, source: &'e Expression) -> CompileResult<Operand<'e>> {
        Ok(Operand { plan: self.compile(source)?, source })
    }

    fn create_comparison(&self, left: &Operand, operator: ComparisonOperator, right: &Operand) -> CompileResult {
        if let Some(constant) = self.resolve_constant(right, operator, left)? {
            return Ok(BooleanPlan::CompareWithConstant(left.plan.clone(), operator, constant).into());
        }
        if let Some(constant) = self.resolve_constant(left, operator, right)? {
            return Ok(BooleanPlan::CompareWithConstant(right.plan.clone(), operator.swap_operands(), constant).into());
        }
        let (left, right) = (left.plan.clone(), right.plan.clone());
        let comparison = match (left.get_data_type(), right.get_data_type()) {
            (DataType::Number, _) | (_, DataType::Number) => BooleanPlan::CompareNumbers(left, operator, right),
            (DataType::Boolean, _) | (_, DataType::Boolean) => {
                BooleanPlan::CompareNumbers(convert_text_to_boolean(left), operator, convert_text_to_boolean(right))
            }
            _ => BooleanPlan::CompareColumns(left, operator, right),
        };
        Ok(comparison.into())
    }

    /// The value of `operand` in a comparison with `other`, if it is a number or string literal.
    fn resolve_constant(
        &self,
        operand: &Operand,
        operator: ComparisonOperator,
        other: &Operand,
    ) -> CompileResult<Option<Constant>> {
        if let Plan::Number(plan) = &operand.plan
            && let NumberPlan::Literal(number) = &**plan
        {
            return Ok(Some(Constant::Number(number.clone())));
        }
        let Plan::Text(plan) = &operand.plan else { return Ok(None) };
        let TextPlan::Literal(literal) = &**plan else { return Ok(None) };

        let requires_number = other.plan.get_data_type() == DataType::Number;
        let conversion = match requires_number {
            true => Conversion::Number,
            false if operator.is_ordering() => Conversion::Any,
            false => Conversion::DateOrText,
        };
        let arena = Bump::new();
        let value = self.value_parser.try_convert(Text::from(literal), conversion, &arena);
        // As in a number literal, the decimal separator may be a point even under `--decimal ,`.
        let number = value.ok().and_then(Value::to_decimal).or_else(|| Decimal::parse_literal(Text::from(literal)));
        Ok(Some(match (value, number) {
            (Ok(Value::Date(date)), _) => Constant::Date(date),
            (_, Some(number)) if conversion != Conversion::DateOrText => Constant::Number(number),
            _ if requires_number => return Err(operand.source.create_error("expected a number")),
            (Err(error), _) if operator.is_ordering() => return Err(create_literal_error(operand.source, error)),
            _ => Constant::Text(literal.clone()),
        }))
    }
}

fn create_literal_error(literal: &Expression, error: ValueError) -> ExpressionError {
    literal.create_error(match error {
        ValueError::Number(_) => "ambiguous number (write it like 2500 or 2.5)",
        ValueError::Date(_) => "unknown date format (write it like '2019-09-03 10:00:00', or pass --date-format)",
    })
}
