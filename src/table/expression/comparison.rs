//! Comparisons of columns. A result of `None` is SQL's UNKNOWN.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt::Display;

use anyhow::Result;
use bumpalo::Bump;

use crate::table::value::{Conversion, DateTime, Decimal, TextAlternative, Value, ValueError, ValueParser};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::order::Order;
use crate::util::error::{fault, quote_for_display};

#[derive(Clone, Copy, PartialEq)]
pub enum ComparisonOperator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl ComparisonOperator {
    pub fn is_ordering(self) -> bool {
        !matches!(self, Self::Equal | Self::NotEqual)
    }

    /// The operator that gives the same result with the left and right operands exchanged.
    pub fn swap_operands(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
        }
    }

    /// The conversion for the operands of a numeric comparison. Other text is unequal to a number, but has no order.
    pub fn get_number_conversion(self) -> Conversion {
        if self.is_ordering() { Conversion::Number } else { Conversion::NumberOrText }
    }

    /// The conversion for an operand that is compared with a date.
    pub fn get_date_conversion(self) -> Conversion {
        if self.is_ordering() { Conversion::Date } else { Conversion::DateOrText }
    }

    #[inline(always)]
    pub fn accepts(self, ordering: Ordering) -> bool {
        // One bit each for less, equal and greater, so that a loop over a column has no branch.
        let accepted_bits: u8 = match self {
            Self::Less => 0b001,
            Self::Equal => 0b010,
            Self::LessOrEqual => 0b011,
            Self::Greater => 0b100,
            Self::NotEqual => 0b101,
            Self::GreaterOrEqual => 0b110,
        };
        accepted_bits >> (ordering as i8 + 1) & 1 == 1
    }

    /// Compares two converted values. Values of different classes are unequal.
    #[inline(always)]
    pub fn apply(self, left: &Value, right: &Value) -> Option<bool> {
        let compare_small_numbers = || left.to_fixed_point()?.checked_cmp(right.to_fixed_point()?);
        match compare_small_numbers().or_else(|| compare_within_class(left, right)) {
            Some(ordering) => Some(self.accepts(ordering)),
            None if left.is_null() || right.is_null() => None,
            None => Some(self == Self::NotEqual),
        }
    }
}

/// Returns `None` if a value is NULL, or if the classes differ.
#[inline(never)]
fn compare_within_class(left: &Value, right: &Value) -> Option<Ordering> {
    match (*left, *right) {
        (Value::Date(left), Value::Date(right)) => Some(left.compare_instants(right)),
        (Value::Text(left), Value::Text(right)) => Some(left.compare(right)),
        _ => Some(left.to_decimal()?.cmp(&right.to_decimal()?)),
    }
}

/// One side of a comparison between two columns.
pub struct LabeledField<'a> {
    pub text: Text<'a>,
    /// Names the column in an error message.
    pub label: &'a dyn Display,
}

/// Compares two fields whose classes are not known in advance.
pub fn compare_fields<'a>(
    left: LabeledField<'a>,
    operator: ComparisonOperator,
    right: LabeledField<'a>,
    parser: &ValueParser,
    arena: &'a Bump,
) -> Result<Option<bool>> {
    if *left.text == *right.text {
        return Ok(Some(operator.accepts(Ordering::Equal)));
    }
    let classify = |field: &LabeledField<'a>| parser.try_convert(field.text, Conversion::Any, arena);
    let (left_value, right_value) = (classify(&left), classify(&right));
    // `NA` is NULL only beside a number or a date, and the format of a date matters only for its order.
    let is_text = |value: Result<Value, ValueError>| match value {
        Ok(value) => matches!(value, Value::Text(_) | Value::Null),
        Err(error) => matches!(error, ValueError::Date(_)) && !operator.is_ordering(),
    };
    if is_text(left_value) && is_text(right_value) {
        return Ok(Some(operator.accepts(left.text.compare(right.text))));
    }
    let create_error =
        |error, field: &LabeledField| parser.create_error(error, field.text, field.label, TextAlternative::None);
    let left_value = left_value.map_err(|error| create_error(error, &left))?;
    let right_value = right_value.map_err(|error| create_error(error, &right))?;
    let has_null = left_value.is_null() || right_value.is_null();
    if operator.is_ordering() && !has_null && compare_within_class(&left_value, &right_value).is_none() {
        let describe = |field: &LabeledField, value| {
            format!("{} is {} ({})", field.label, quote_for_display(&field.text), get_class_name(value))
        };
        return Err(fault(
            format!("cannot order the values: {}, but {}", describe(&left, left_value), describe(&right, right_value)),
            "pass --null TEXT if one of them means a missing value",
        ));
    }
    Ok(operator.apply(&left_value, &right_value))
}

fn get_class_name(value: Value) -> &'static str {
    match value {
        Value::Number { .. } | Value::LargeNumber(_) => "a number",
        Value::Date(_) => "a date",
        Value::Text(_) => "text",
        Value::Null => "NULL",
    }
}

/// A literal, in the class that it is compared in.
pub enum Constant {
    Number(Decimal),
    Date(DateTime),
    Text(String),
}

/// The literals of one class in an `IN` list.
pub struct ConstantSet {
    /// The conversion for the operand, or `None` if it is compared by its bytes.
    pub conversion: Option<Conversion>,
    /// The text itself, or the sort keys of numbers or dates, which are equal for equal values.
    keys: HashSet<Vec<u8>, foldhash::fast::RandomState>,
}

impl ConstantSet {
    /// Adds `constant` to the one of `sets` that has its class, or to a new set.
    pub fn insert_by_class(sets: &mut Vec<Self>, constant: &Constant) {
        let mut key = Buffer::default();
        let conversion = match constant {
            Constant::Number(number) => {
                Value::from_decimal(number, None, &Bump::new()).encode_sort_key(Order::Ascending, &mut key);
                Some(Conversion::NumberOrText)
            }
            Constant::Date(date) => {
                date.encode_sort_key(Order::Ascending, &mut key);
                Some(Conversion::DateOrText)
            }
            Constant::Text(text) => {
                key.push(text);
                None
            }
        };
        match sets.iter_mut().find(|set| set.conversion == conversion) {
            Some(set) => _ = set.keys.insert(key.to_vec()),
            None => sets.push(Self { conversion, keys: HashSet::from_iter([key.to_vec()]) }),
        }
    }

    pub fn contains_text(&self, text: Text) -> bool {
        self.keys.contains(text.bytes())
    }

    pub fn contains_value(&self, value: Value, scratch: &mut Buffer) -> Option<bool> {
        value.encode_sort_key(Order::Ascending, scratch.clear());
        (!value.is_null()).then(|| self.contains_text(scratch.text()))
    }
}
