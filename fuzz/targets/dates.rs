//! The date parser.

use bumpalo::Bump;

use crate::table::value::{Conversion, DateTime, DecimalSeparator, Value, ValueParser};
use crate::text::Text;
use crate::text::buffer::Buffer;

/// The first line is a field, and the second an optional `--date-format`. A date must survive printing, and `sort` must
/// classify a field as a date exactly if it is one under `:d`.
pub fn fuzz_dates(data: &[u8]) {
    let mut lines = data.splitn(2, |&byte| byte == b'\n');
    let field = Text::from(lines.next().unwrap_or_default());
    let date_format = lines.next().and_then(|format| str::from_utf8(format).ok()?.parse().ok());
    let parser = ValueParser { decimal_separator: DecimalSeparator::Default, date_format, has_header: true };
    let arena = Bump::new();
    let parse_date = |conversion| match parser.convert(field, conversion, &"column", &arena) {
        Ok(Value::Date(date)) => Some(date),
        _ => None,
    };
    let date = parse_date(Conversion::Date);
    assert_eq!(parse_date(Conversion::Any), date);
    if let Some(date) = date {
        let mut text = Buffer::default();
        date.write(b'T', &mut text);
        assert_eq!(DateTime::parse(&text), Some(date));
    }
}
