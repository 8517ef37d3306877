//! The operators and functions on numbers. A NULL argument gives NULL.
//!
//! A result keeps the currency of its operands, so that `price * quantity` is not summed across currencies.

use anyhow::{Error, Result};
use bumpalo::Bump;

use crate::table::value::{Currency, Decimal, FixedPoint, MAX_EXPONENT, MAX_NUMBER_LENGTH, Value};
use crate::text::buffer::Buffer;
use crate::util::error::{fault, quote_for_display};

/// The maximum number of digits on each side of the decimal point of a computed number.
const MAX_DIGIT_COUNT: usize = MAX_NUMBER_LENGTH + MAX_EXPONENT as usize;

#[derive(Clone, Copy, PartialEq)]
pub enum ArithmeticOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl ArithmeticOperator {
    /// The fast path of [`ArithmeticOperator::apply`], for small numbers without a currency.
    #[inline(always)]
    pub fn apply_to_small(self, left: &Value, right: &Value) -> Option<FixedPoint> {
        let get_operand = |value: &Value| value.to_fixed_point().filter(|_| value.get_currency().is_none());
        let (left, right) = (get_operand(left)?, get_operand(right)?);
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide | Self::Remainder => None,
        }
    }

    #[inline(never)]
    pub fn apply<'a>(self, left: Value<'a>, right: Value<'a>, arena: &'a Bump) -> Result<Value<'a>> {
        let (Some(left_number), Some(right_number)) = (left.to_decimal(), right.to_decimal()) else {
            return Ok(Value::Null);
        };
        let result = match self {
            Self::Add => Some(&left_number + &right_number),
            Self::Subtract => Some(&left_number - &right_number),
            Self::Multiply => Some(&left_number * &right_number),
            Self::Divide => left_number.checked_div(&right_number),
            Self::Remainder => left_number.checked_rem(&right_number),
        };
        create_value(result, self.combine_currencies(left.get_currency(), right.get_currency())?, arena)
    }

    #[inline(always)]
    fn combine_currencies(self, left: Option<Currency>, right: Option<Currency>) -> Result<Option<Currency>> {
        match (self, left, right) {
            (_, _, None) => Ok(left),
            (Self::Divide, _, Some(_)) | (Self::Multiply, Some(_), Some(_)) => Ok(None),
            (_, Some(left), Some(right)) if left != right => Err(create_currency_error(left, right)),
            _ => Ok(right),
        }
    }
}

#[derive(Clone, Copy)]
pub enum NumberFunction {
    Negate,
    Abs,
    Floor,
    Logarithm,
}

impl NumberFunction {
    pub fn apply<'a>(self, value: Value<'a>, arena: &'a Bump) -> Result<Value<'a>> {
        let Some(number) = value.to_decimal() else { return Ok(Value::Null) };
        let result = match self {
            Self::Abs if !number.is_negative() => number,
            Self::Abs | Self::Negate => -&number,
            Self::Floor => number.floor(),
            Self::Logarithm => return create_value(number.compute_logarithm(), None, arena),
        };
        create_value(Some(result), value.get_currency(), arena)
    }
}

pub fn round<'a>(value: Value<'a>, digit_count: Option<i64>, arena: &'a Bump) -> Result<Value<'a>> {
    let rounded = value.to_decimal().zip(digit_count).map(|(number, digit_count)| number.round(digit_count));
    create_value(rounded, value.get_currency(), arena)
}

/// Converts the argument that `role` describes, such as "the start of substr", to an integer.
#[inline]
pub fn convert_to_integer(value: Value, role: &str) -> Result<Option<i64>> {
    let Some(number) = value.to_decimal() else { return Ok(None) };
    number.to_i64().map(Some).ok_or_else(|| {
        let mut text = Buffer::default();
        number.write(&mut text);
        fault(
            format!("{role} is {}, which is not a 64-bit integer", quote_for_display(&text)),
            "apply round or floor to it",
        )
    })
}

#[inline(always)]
fn create_value(number: Option<Decimal>, currency: Option<Currency>, arena: &Bump) -> Result<Value<'_>> {
    match number.map_or(Value::Null, |number| Value::from_decimal(&number, currency, arena)) {
        Value::LargeNumber(number) if number.digits.whole.len().max(number.digits.fraction.len()) > MAX_DIGIT_COUNT => {
            Err(create_length_error())
        }
        value => Ok(value),
    }
}

#[cold]
fn create_length_error() -> Error {
    let message = format!("a computed number has more than {MAX_DIGIT_COUNT} digits before or after its decimal point");
    fault(message, "round or scale down the operands")
}

#[cold]
fn create_currency_error(left: Currency, right: Currency) -> Error {
    fault(
        format!("the operands have different currencies, {left} and {right}"),
        format!("to combine them, remove a symbol, as in replace(amount, '{right}', '')"),
    )
}
