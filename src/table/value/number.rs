//! Parses numbers as spreadsheets format them: with thousands separators, currency symbols, accounting parentheses,
//! percent signs and full-width digits.

use std::fmt::{self, Display};

use crate::text::Text;
use crate::text::digits::Digits;

/// The maximum length of a number, without its symbols and thousands separators.
pub const MAX_NUMBER_LENGTH: usize = 1000;
pub const MAX_EXPONENT: u32 = 400;

/// What is known about the decimal separator of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecimalSeparator {
    /// A point. `2,500` is ambiguous.
    Default,
    /// A point, in a table whose detected delimiter is a semicolon. `2,500` and `1.200` are both ambiguous.
    Ambiguous,
    /// The value of `--decimal`: `b'.'` or `b','`.
    Explicit(u8),
}

impl DecimalSeparator {
    #[inline(always)]
    pub fn get_byte(self) -> u8 {
        if let Self::Explicit(byte) = self { byte } else { b'.' }
    }

    pub(super) fn get_thousands_separator(self) -> u8 {
        if self.get_byte() == b'.' { b',' } else { b'.' }
    }
}

/// A currency symbol. A full-width symbol equals its half-width form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Currency(char);

impl Currency {
    /// Returns `None` unless `symbol` is a currency symbol.
    pub fn from_symbol(symbol: char) -> Option<Self> {
        Some(Self(match symbol {
            '$' | '¢'..='¥' | '֏' | '৳' | '฿' | '៛' | '₠'..='⃀' => symbol,
            '＄' => '$',
            '￠' => '¢',
            '￡' => '£',
            '￥' => '¥',
            '￦' => '₩',
            _ => return None,
        }))
    }

    pub fn get_symbol(self) -> char {
        self.0
    }
}

impl Display for Currency {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A parsed number. A percent sign is part of the exponent, and parentheses are part of the sign.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    pub digits: Digits<'a>,
    pub currency: Option<Currency>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NumberError {
    NotANumber,
    /// The number exceeds [`MAX_NUMBER_LENGTH`] or [`MAX_EXPONENT`].
    OutOfRange,
    /// The only `separator` in the number may be a decimal separator or a thousands separator.
    Ambiguous {
        separator: u8,
    },
    /// The field is a number only with the other decimal separator.
    OtherSeparator,
}

/// Parses `field`, which must be trimmed. If its digits must be copied, `allocate` provides that many bytes.
#[inline]
pub fn parse_number<'a>(
    field: Text<'a>,
    separator: DecimalSeparator,
    allocate: impl FnOnce(usize) -> &'a mut [u8],
) -> Result<Number<'a>, NumberError> {
    match Digits::parse(field, separator.get_byte()) {
        Some(digits) if !(separator == DecimalSeparator::Ambiguous && digits.fraction.len() == 3) => {
            check_range(digits, field.len()).map(|digits| Number { digits, currency: None })
        }
        _ => parse_formatted_number(field, separator, allocate),
    }
}

fn parse_formatted_number<'a>(
    field: Text,
    separator: DecimalSeparator,
    allocate: impl FnOnce(usize) -> &'a mut [u8],
) -> Result<Number<'a>, NumberError> {
    let field = str::from_utf8(&field).map_err(|_| NumberError::NotANumber)?;
    let (affixes, body) = Affixes::strip(field).ok_or(NumberError::NotANumber)?;
    if body.starts_with(['+', '-', '−']) || !body.chars().all(|character| convert_to_ascii(character).is_some()) {
        return Err(NumberError::NotANumber);
    }
    let ascii_body = allocate(body.chars().count());
    for (target, byte) in ascii_body.iter_mut().zip(body.chars().filter_map(convert_to_ascii)) {
        *target = byte;
    }
    let mut digits = parse_body(ascii_body, separator)?;
    digits.negative = affixes.is_negative;
    if affixes.is_percentage {
        digits.exponent -= 2;
    }
    Ok(Number { digits, currency: affixes.currency })
}

/// The symbols before and after the digits of a number.
#[derive(Default)]
struct Affixes {
    is_negative: bool,
    is_percentage: bool,
    currency: Option<Currency>,
}

impl Affixes {
    /// Returns the affixes of `field` and the text between them, or `None` if they are an invalid combination.
    fn strip(field: &str) -> Option<(Self, &str)> {
        let mut affixes = Self::default();
        let mut body = affixes.strip_unit(field);
        if let Some(unopened) = body.strip_prefix('(') {
            affixes.is_negative = true;
            body = unopened.strip_suffix(')')?.trim_matches(is_group_space);
        } else if let Some(unsigned) = body.strip_prefix(['-', '−', '－']) {
            affixes.is_negative = true;
            body = unsigned;
        } else {
            body = body.strip_prefix(['+', '＋']).unwrap_or(body);
        }
        if affixes.currency.is_none() && !affixes.is_percentage {
            body = affixes.strip_unit(body);
        }
        Some((affixes, body))
    }

    /// Removes one currency symbol or percent sign from `text`, with the spaces next to it.
    fn strip_unit<'a>(&mut self, text: &'a str) -> &'a str {
        let is_currency = |symbol| Currency::from_symbol(symbol).is_some();
        if let Some(remainder) = text.strip_prefix(is_currency) {
            self.currency = text.chars().next().and_then(Currency::from_symbol);
            return remainder.trim_start_matches(is_group_space);
        }
        let Some(remainder) = text.strip_suffix(|symbol| is_currency(symbol) || matches!(symbol, '%' | '％')) else {
            return text;
        };
        self.currency = text.chars().next_back().and_then(Currency::from_symbol);
        self.is_percentage = self.currency.is_none();
        remainder.trim_end_matches(is_group_space)
    }
}

/// Whether `character` is a space, a no-break space, a thin space or a narrow no-break space.
fn is_group_space(character: char) -> bool {
    matches!(character, ' ' | '\u{a0}' | '\u{2009}' | '\u{202f}')
}

/// The ASCII form of a character in the body of a number, or `None` if no number contains `character`.
fn convert_to_ascii(character: char) -> Option<u8> {
    match character {
        '0'..='9' | '.' | ',' | 'e' | 'E' | '+' | '-' => Some(character as u8),
        '０'..='９' => Some(b'0' + (character as u32 - '０' as u32) as u8),
        '．' => Some(b'.'),
        '−' => Some(b'-'),
        _ => is_group_space(character).then_some(b' '),
    }
}

/// Parses an unsigned ASCII number, and removes its thousands separators from `body`.
fn parse_body(body: &mut [u8], separator: DecimalSeparator) -> Result<Digits<'_>, NumberError> {
    let decimal = separator.get_byte();
    let thousands = separator.get_thousands_separator();
    let ambiguous_separators: &[u8] = match separator {
        DecimalSeparator::Default => b",",
        DecimalSeparator::Ambiguous => b",.",
        DecimalSeparator::Explicit(_) => b"",
    };
    if let Some(&separator) = ambiguous_separators.iter().find(|&&byte| count_groups(body, byte, None) == Some(1)) {
        return Err(NumberError::Ambiguous { separator });
    }
    let body: &[u8] = match find_group_separator(body, [thousands, b' '], decimal) {
        Some(group_separator) => remove_byte(body, group_separator),
        None => body,
    };
    match Digits::parse(body.into(), decimal) {
        Some(digits) => check_range(digits, body.len()),
        None if Digits::parse(body.into(), thousands).is_some() => Err(NumberError::OtherSeparator),
        None if find_group_separator(body, [decimal, b' '], thousands).is_some() => Err(NumberError::OtherSeparator),
        None => Err(NumberError::NotANumber),
    }
}

#[inline]
pub(super) fn check_range(digits: Digits<'_>, length: usize) -> Result<Digits<'_>, NumberError> {
    let is_in_range = length <= MAX_NUMBER_LENGTH && digits.exponent.unsigned_abs() <= MAX_EXPONENT;
    if is_in_range { Ok(digits) } else { Err(NumberError::OutOfRange) }
}

/// The one of `candidates` that separates the integer part of `body` into groups of three digits.
fn find_group_separator(body: &[u8], candidates: [u8; 2], decimal_separator: u8) -> Option<u8> {
    candidates.into_iter().find(|&candidate| count_groups(body, candidate, Some(decimal_separator)).is_some())
}

/// The number of three-digit groups after the leading digits. Returns `None` unless `body` consists of one to three
/// leading digits, one or more groups that each follow `group_separator`, and an optional fraction.
fn count_groups(body: &[u8], group_separator: u8, decimal_separator: Option<u8>) -> Option<usize> {
    let is_digits = |text: &[u8]| text.iter().all(u8::is_ascii_digit);
    let mut parts = body.splitn(2, |&byte| Some(byte) == decimal_separator);
    let mut groups = parts.next()?.split(|&byte| byte == group_separator);
    groups.next().filter(|leading| matches!(leading, [b'1'..=b'9', ..]) && leading.len() <= 3 && is_digits(leading))?;
    let is_valid = groups.clone().all(|group| group.len() == 3 && is_digits(group)) && parts.all(is_digits);
    Some(groups.count()).filter(|&group_count| is_valid && group_count > 0)
}

/// Moves the bytes other than `removed_byte` to the start of `bytes`, and returns them.
fn remove_byte(bytes: &mut [u8], removed_byte: u8) -> &[u8] {
    let mut length = 0;
    for index in 0..bytes.len() {
        let byte = bytes[index];
        bytes[length] = byte;
        length += usize::from(byte != removed_byte);
    }
    &bytes[..length]
}
