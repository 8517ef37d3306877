//! The values of a table: exact numbers, dates, and the rules that convert a field to them.
#![cfg_attr(not(feature = "jobs"), allow(dead_code, unused_imports, reason = "other jobs only parse numbers"))]

mod cursor;
mod date_pattern;
mod date_time;
mod decimal;
mod double;
mod error;
mod fixed_point;
mod iso_date;
mod number;
mod parser;
mod typed_value;
mod year_first;

pub use date_time::{DateFormat, DateTime};
pub use decimal::{Decimal, write_fixed_point};
pub use error::{TextAlternative, ValueError};
pub use fixed_point::FixedPoint;
pub use number::{Currency, DecimalSeparator, MAX_EXPONENT, MAX_NUMBER_LENGTH};
pub use parser::{Conversion, ValueParser, is_missing_value};
pub use typed_value::Value;
