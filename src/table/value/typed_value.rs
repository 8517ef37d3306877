//! [`Value`]: one element of a typed column.

use bumpalo::Bump;

use super::date_time::DateTime;
use super::decimal::{Decimal, write_fixed_point};
use super::fixed_point::FixedPoint;
use super::number::{Currency, Number};
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::digits::Digits;
use crate::text::order::Order;

/// A converted field or a computed value. It borrows from the input or from the arena of its batch.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    /// `mantissa / 10^scale`, with any `scale`.
    Number {
        mantissa: i64,
        scale: u8,
        currency: Option<Currency>,
    },
    /// A number whose mantissa or scale does not fit in [`Value::Number`].
    LargeNumber(&'a Number<'a>),
    Date(DateTime),
    Text(Text<'a>),
}

impl From<i64> for Value<'_> {
    #[inline]
    fn from(integer: i64) -> Self {
        Self::Number { mantissa: integer, scale: 0, currency: None }
    }
}

impl<'a> Value<'a> {
    #[inline]
    pub fn from_number(number: Number<'a>, arena: &'a Bump) -> Self {
        match Decimal::try_create_small(number.digits) {
            Some(Decimal::Small { mantissa, scale }) => Self::Number { mantissa, scale, currency: number.currency },
            _ => Self::LargeNumber(arena.alloc(number)),
        }
    }

    #[inline]
    pub fn from_decimal(decimal: &Decimal, currency: Option<Currency>, arena: &'a Bump) -> Self {
        match decimal {
            &Decimal::Small { mantissa, scale } => Self::Number { mantissa, scale, currency },
            Decimal::Big(big) => {
                let text = &*arena.alloc_str(&big.normalized().to_plain_string());
                let digits = Digits::parse(text.into(), b'.').expect("the text is a number");
                Self::from_number(Number { digits, currency }, arena)
            }
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Returns `None` unless the value is a number.
    #[inline]
    pub fn to_decimal(self) -> Option<Decimal> {
        match self {
            Self::Number { mantissa, scale, .. } => Some(Decimal::Small { mantissa, scale }),
            Self::LargeNumber(number) => Some(number.digits.into()),
            Self::Null | Self::Date(_) | Self::Text(_) => None,
        }
    }

    /// Returns `None` unless the value is a [`Value::Number`].
    #[inline(always)]
    pub fn to_fixed_point(self) -> Option<FixedPoint> {
        match self {
            Self::Number { mantissa, scale, .. } => Some(FixedPoint { mantissa, scale }),
            _ => None,
        }
    }

    #[inline]
    pub fn get_currency(self) -> Option<Currency> {
        match self {
            Self::Number { currency, .. } => currency,
            Self::LargeNumber(number) => number.currency,
            Self::Null | Self::Date(_) | Self::Text(_) => None,
        }
    }

    /// Appends the value as text: nothing for NULL, a number as [`Decimal::write`] does but with `decimal_separator`
    /// and no currency symbol, and a date with a space before its time.
    pub fn write(self, decimal_separator: u8, out: &mut Buffer) {
        let start = out.len();
        match self {
            Self::Null => return,
            Self::Number { mantissa, scale, .. } => write_fixed_point(mantissa.into(), scale, out),
            Self::LargeNumber(number) => Decimal::from(number.digits).write(out),
            Self::Date(date) => return date.write(b' ', out),
            Self::Text(text) => {
                out.push(text);
                return;
            }
        }
        if let Some(point) = out[start..].iter_mut().find(|byte| **byte == b'.') {
            *point = decimal_separator;
        }
    }

    /// Appends a field that sorts by class (numbers, dates, text, NULL), and by `order` within the class.
    /// [`Order::skip_value`] skips it.
    #[inline(always)]
    pub fn encode_sort_key(self, order: Order, out: &mut Buffer) {
        match self {
            Self::Null => order.null(out),
            Self::Number { mantissa, scale, .. } => order.encode_decimal(mantissa, scale, out),
            Self::LargeNumber(number) => order.number(number.digits, out),
            Self::Date(date) => date.encode_sort_key(order, out),
            Self::Text(text) => order.encode_mixed_text(text, out),
        }
    }
}
