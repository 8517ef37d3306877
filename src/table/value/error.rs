//! The error messages and hints for a field that cannot be converted.

use std::fmt::Display;

use anyhow::Error;
use bstr::ByteSlice;

use super::date_pattern::suggest_formats;
use super::date_time::DateFormat;
use super::number::{DecimalSeparator, MAX_EXPONENT, MAX_NUMBER_LENGTH, NumberError};
use super::year_first::DateError;
use crate::util::error::{fault, fault_without_skip_hint, quote_for_display};

/// The length of the longest field that a hint repeats as the value of `--null`.
const MAX_SUGGESTED_NULL_LENGTH: usize = 40;

/// Why a field cannot be converted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueError {
    Number(NumberError),
    Date(DateError),
}

/// How the user can have the field treated as text instead.
#[derive(Clone, Copy, PartialEq)]
pub enum TextAlternative {
    None,
    /// With the suffix `:t` in `sort --by`.
    SortSuffix,
}

pub struct ErrorContext<'a> {
    pub field: &'a [u8],
    /// A label such as `column "price"`.
    pub column: &'a dyn Display,
    pub decimal_separator: DecimalSeparator,
    pub date_format: Option<&'a DateFormat>,
    pub has_header: bool,
    pub alternative: TextAlternative,
}

impl ErrorContext<'_> {
    pub fn create_error(&self, error: ValueError) -> Error {
        match error {
            ValueError::Number(NumberError::NotANumber) => {
                self.create_type_error("is not a number", "write numbers like -12.5 or 1e-4, with no unit")
            }
            ValueError::Number(NumberError::OutOfRange) => fault(
                self.format_message("exceeds the limit for numbers"),
                format!("use at most {MAX_NUMBER_LENGTH} characters and an exponent within ±{MAX_EXPONENT}"),
            ),
            ValueError::Number(NumberError::Ambiguous { separator }) => self.create_option_error(
                &format!("is ambiguous: '{}' can be a decimal separator or a thousands separator", separator as char),
                "specify the decimal separator: pass --decimal . or --decimal ,",
            ),
            ValueError::Number(NumberError::OtherSeparator) => {
                let current_separator = self.decimal_separator.get_byte() as char;
                let other_separator = self.decimal_separator.get_thousands_separator() as char;
                self.create_option_error(
                    &format!("is not a number with the decimal separator '{current_separator}'"),
                    &format!("pass --decimal {other_separator} if all numbers of the table use that separator"),
                )
            }
            ValueError::Date(DateError::NotADate) => {
                self.create_type_error("is not a date", &self.suggest_date_format())
            }
            ValueError::Date(DateError::InvalidTime) => self.create_date_error("has a time that cannot be parsed"),
            ValueError::Date(DateError::UnknownFormat) => self
                .create_date_error("looks like a date, but does not start with a four-digit year and a month number"),
        }
    }

    fn format_message(&self, problem: &str) -> String {
        format!("{}: {} {problem}", self.column, quote_for_display(self.field))
    }

    /// An error for a field that is probably valid under another option, so that skipping its row would lose data.
    fn create_option_error(&self, problem: &str, hint: &str) -> Error {
        let alternative = match self.alternative {
            TextAlternative::None => "",
            TextAlternative::SortSuffix => "; to sort the column as text, append :t to it in --by",
        };
        fault_without_skip_hint(self.format_message(problem), format!("{hint}{alternative}"))
    }

    fn create_date_error(&self, problem: &str) -> Error {
        let problem = match self.date_format {
            Some(format) => &format!("does not match --date-format {}", quote_for_display(format.as_str().as_bytes())),
            None => problem,
        };
        self.create_option_error(problem, &self.suggest_date_format())
    }

    fn suggest_date_format(&self) -> String {
        let options: Vec<_> =
            suggest_formats(self.field).iter().map(|format| format!("--date-format '{format}'")).collect();
        if options.is_empty() {
            return "pass --date-format with the format of the dates, in strftime syntax".into();
        }
        format!("pass {}", options.join(" or "))
    }

    /// An error for a field of another type. `format_hint` applies if the field contains a digit.
    fn create_type_error(&self, problem: &str, format_hint: &str) -> Error {
        let message = self.format_message(problem);
        let is_spreadsheet_error = matches!(self.field, [b'#', b'A'..=b'Z', ..]);
        let has_digit = self.field.chars().any(|character| matches!(character, '0'..='9' | '０'..='９'));
        if has_digit && !is_spreadsheet_error {
            return fault_without_skip_hint(message, format_hint);
        }
        let marker = self.field.to_str().ok().filter(|marker| marker.len() <= MAX_SUGGESTED_NULL_LENGTH);
        let quoted_marker = marker.and_then(|marker| shlex::try_quote(marker).ok()).unwrap_or("TEXT".into());
        // The option parser would take a separate argument that starts with a hyphen for an option.
        let separator = if self.field.starts_with(b"-") { '=' } else { ' ' };
        let header_hint = if self.has_header { "" } else { ", or --header if the line contains the column names" };
        let hint = format!("pass --null{separator}{quoted_marker} if it means a missing value{header_hint}");
        // A word may belong to a header or a footer. A symbol such as `?` is a missing value in a row of data.
        if is_spreadsheet_error || self.field.iter().all(u8::is_ascii_punctuation) {
            fault_without_skip_hint(message, hint)
        } else {
            fault(message, hint)
        }
    }
}
