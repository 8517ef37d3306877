//! [`ValueParser`]: converts a field to a number, a date or text.

use std::fmt::Display;

use anyhow::Result;
use bumpalo::Bump;

use super::date_pattern::{is_date_like, is_name_prefix};
use super::date_time::DateFormat;
use super::error::{ErrorContext, TextAlternative, ValueError};
use super::iso_date::parse_iso_date;
use super::number::{self, DecimalSeparator, Number, NumberError};
use super::typed_value::Value;
use super::year_first::{DateError, parse_year_first};
use crate::text::Text;
use crate::text::buffer::Buffer;

/// The text that stands for NULL where a number or a date is expected, in any letter case.
const MISSING_VALUE_MARKERS: [&str; 7] = ["NA", "N/A", "#N/A", "NaN", "NULL", "None", "-"];

/// Whether `field`, which must be trimmed, is `NA` or one of its equivalents.
#[inline]
pub fn is_missing_value(field: &[u8]) -> bool {
    matches!(field, [b'N' | b'n' | b'#' | b'-', ..])
        && MISSING_VALUE_MARKERS.iter().any(|marker| field.eq_ignore_ascii_case(marker.as_bytes()))
}

/// The classes that a column accepts. Each also accepts a missing value such as `NA`, as NULL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conversion {
    Number,
    Date,
    /// The input of `--min` and `--max`.
    NumberOrDate,
    /// An operand that is tested for equality with a number.
    NumberOrText,
    /// An operand that is tested for equality with a date.
    DateOrText,
    /// A `sort --by` column without a type suffix. Only an ambiguous number and a date in an unknown format fail.
    Any,
}

impl Conversion {
    pub fn accepts_numbers(self) -> bool {
        !matches!(self, Self::Date | Self::DateOrText)
    }

    fn accepts_dates(self) -> bool {
        !matches!(self, Self::Number | Self::NumberOrText)
    }

    fn accepts_text(self) -> bool {
        matches!(self, Self::NumberOrText | Self::DateOrText | Self::Any)
    }
}

/// The rules for the values of one table.
///
/// The caller handles the table's own NULL markers (`\N`, `--null`) first. Each method ignores whitespace around
/// `field`. `column` is the label that an error message starts with, such as `column "price"` or `column 2`.
#[derive(Clone, Debug)]
pub struct ValueParser {
    pub decimal_separator: DecimalSeparator,
    pub date_format: Option<DateFormat>,
    /// Without a header, the hint for a field that is not a number also suggests `--header`.
    pub has_header: bool,
}

impl ValueParser {
    /// Whether `conversion` reads every plain decimal as a number, so that a fast path for those may precede
    /// [`ValueParser::convert`]. With a `--date-format` such as `%Y%m%d`, some are dates instead.
    pub fn accepts_plain_numbers(&self, conversion: Conversion) -> bool {
        let has_numeric_dates = self.date_format.as_ref().is_some_and(|format| format.is_numeric);
        conversion.accepts_numbers() && !(conversion.accepts_dates() && has_numeric_dates)
    }

    /// Parses a number into its digits, which may be in `scratch`. Returns `None` for a blank field or a missing value.
    pub fn parse_number<'a>(
        &self,
        field: Text<'a>,
        column: &dyn Display,
        scratch: &'a mut Buffer,
    ) -> Result<Option<Number<'a>>> {
        let field = field.trim();
        match number::parse_number(field, self.decimal_separator, |length| scratch.clear().extend_by(length)) {
            Ok(number) => Ok(Some(number)),
            Err(_) if field.is_empty() || is_missing_value(&field) => Ok(None),
            Err(error) => Err(self.create_error(ValueError::Number(error), field, column, TextAlternative::None)),
        }
    }

    /// Converts `field` to a value of a class that `conversion` accepts.
    #[inline(always)]
    pub fn convert<'a>(
        &self,
        field: Text<'a>,
        conversion: Conversion,
        column: &dyn Display,
        arena: &'a Bump,
    ) -> Result<Value<'a>> {
        match self.convert_common_field(field, conversion) {
            Some(value) => Ok(value),
            None => self.parse_field(field, conversion, arena).map_err(|error| {
                let is_sort_column = conversion == Conversion::Any;
                let alternative = if is_sort_column { TextAlternative::SortSuffix } else { TextAlternative::None };
                self.create_error(error, field, column, alternative)
            }),
        }
    }

    /// [`ValueParser::convert`], without the cost of an error message.
    #[inline(always)]
    pub fn try_convert<'a>(
        &self,
        field: Text<'a>,
        conversion: Conversion,
        arena: &'a Bump,
    ) -> Result<Value<'a>, ValueError> {
        self.convert_common_field(field, conversion).map_or_else(|| self.parse_field(field, conversion, arena), Ok)
    }

    /// The fast path of [`ValueParser::convert`], for plain text and ISO dates. Returns `None` for other fields.
    #[inline(always)]
    pub fn convert_common_field<'a>(&self, field: Text<'a>, conversion: Conversion) -> Option<Value<'a>> {
        if self.date_format.is_some() || !conversion.accepts_dates() {
            return None;
        }
        if conversion == Conversion::Any && is_plain_text(&field) {
            return Some(Value::Text(field));
        }
        parse_iso_date(&field).map(Value::Date)
    }

    #[inline(never)]
    fn parse_field<'a>(
        &self,
        field: Text<'a>,
        conversion: Conversion,
        arena: &'a Bump,
    ) -> Result<Value<'a>, ValueError> {
        let trimmed = field.trim();
        match self.parse_trimmed_field(trimmed, conversion, arena) {
            Ok(_) if conversion == Conversion::Any && is_list_marker(&trimmed) => Ok(Value::Text(field)),
            Ok(value) => Ok(value),
            Err(_) if is_missing_value(&trimmed) => Ok(Value::Null),
            Err(error) if conversion.accepts_text() && self.is_text(&trimmed, error) => Ok(Value::Text(field)),
            Err(_) if trimmed.is_empty() => Ok(Value::Null),
            Err(error) => Err(error),
        }
    }

    #[inline(always)]
    fn parse_trimmed_field<'a>(
        &self,
        field: Text<'a>,
        conversion: Conversion,
        arena: &'a Bump,
    ) -> Result<Value<'a>, ValueError> {
        if conversion.accepts_dates() {
            let formatted_date = self.date_format.as_ref().and_then(|format| format.parse(&field));
            match formatted_date.map_or_else(|| parse_year_first(&field), Ok) {
                Ok(date) => return Ok(Value::Date(date)),
                Err(DateError::NotADate) if is_date_like(&field) => {
                    return Err(ValueError::Date(DateError::UnknownFormat));
                }
                Err(DateError::NotADate) if conversion.accepts_numbers() => {}
                Err(error) => return Err(ValueError::Date(error)),
            }
        }
        let number =
            number::parse_number(field, self.decimal_separator, |length| arena.alloc_slice_fill_copy(length, 0));
        number.map(|number| Value::from_number(number, arena)).map_err(ValueError::Number)
    }

    /// Whether `field`, whose conversion has failed with `error`, is text in a column that accepts text.
    fn is_text(&self, field: &[u8], error: ValueError) -> bool {
        match error {
            ValueError::Number(NumberError::NotANumber | NumberError::OutOfRange) => true,
            ValueError::Date(DateError::NotADate) => true,
            // `192.168.100.200` is an address, unless the table's decimal separator may be a comma.
            ValueError::Number(NumberError::OtherSeparator) => {
                matches!(self.decimal_separator, DecimalSeparator::Default | DecimalSeparator::Explicit(b'.'))
                    && field.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
            }
            ValueError::Number(NumberError::Ambiguous { .. }) | ValueError::Date(_) => false,
        }
    }

    /// The error message and the hint for `error`, which parsing `field` has caused.
    #[cold]
    pub fn create_error(
        &self,
        error: ValueError,
        field: Text,
        column: &dyn Display,
        alternative: TextAlternative,
    ) -> anyhow::Error {
        let context = ErrorContext {
            field: &field.trim(),
            column,
            decimal_separator: self.decimal_separator,
            date_format: self.date_format.as_ref(),
            has_header: self.has_header,
            alternative,
        };
        context.create_error(error)
    }
}

/// Whether the first bytes of `field` prove that it is not a number, a missing value or a date in any order.
#[inline(always)]
fn is_plain_text(field: &[u8]) -> bool {
    match *field {
        [b'N' | b'n', ..] if field.len() <= 4 || field.last().is_some_and(|byte| !byte.is_ascii_graphic()) => false,
        [first @ (b'A'..=b'Z' | b'a'..=b'z'), second, third, ..] => !is_name_prefix([first, second, third]),
        // 0xe4 to 0xe9 start the Han characters in UTF-8.
        [b'A'..=b'Z' | b'a'..=b'z' | b'/' | 0xe4..=0xe9, ..] => true,
        _ => false,
    }
}

/// Whether `field` is an integer in parentheses, such as `(1)`, which numbers an item more often than it is negative.
fn is_list_marker(field: &[u8]) -> bool {
    matches!(field, [b'(', digits @ .., b')'] if digits.iter().all(u8::is_ascii_digit))
}
