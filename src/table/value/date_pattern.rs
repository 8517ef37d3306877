//! Recognizes dates that are not year-first, such as `1/11/2016` and `Jan 5, 2020`. Ordering them as text would give
//! a wrong result, so they require `--date-format`.

use super::cursor::Cursor;
use super::date_time::parse_with_format;
use super::year_first::starts_with_time;

const MONTH_NAMES: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAY_NAMES: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The formats that an error message may suggest: one of these, followed by one of [`COMMON_TIME_FORMATS`]. A
/// two-digit year is listed first, because `%Y` also accepts two digits.
const COMMON_DATE_FORMATS: [&str; 26] = [
    "%d/%m/%y",
    "%m/%d/%y",
    "%d-%m-%y",
    "%m-%d-%y",
    "%d.%m.%y",
    "%d-%b-%y",
    "%d %b %y",
    "%b-%y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d.%m.%Y",
    "%m/%Y",
    "%d-%b-%Y",
    "%d/%b/%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d%b%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%b %Y",
    "%B %Y",
    "%a, %d %b %Y",
    "%b %d",
];
const COMMON_TIME_FORMATS: [&str; 10] = [
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S%.f",
    " %I:%M %p",
    " %I:%M:%S %p",
    " %H:%M:%S %z",
    " %H:%M:%S GMT",
    ":%H:%M:%S",
    ":%H:%M:%S %z",
];

/// Whether a field that starts with these letters may start with the name of a month or a weekday. False
/// positives are possible.
#[inline(always)]
pub fn is_name_prefix(letters: [u8; 3]) -> bool {
    /// For each first letter, a bit for each second letter and a bit for each third letter that a name has after it.
    static FOLLOWING_LETTERS: [u64; 32] = {
        let mut table = [0; 32];
        let mut index = 0;
        while index < MONTH_NAMES.len() {
            let month = MONTH_NAMES[index].as_bytes();
            let weekday = WEEKDAY_NAMES[index % WEEKDAY_NAMES.len()].as_bytes();
            table[month[0] as usize % 32] |= get_letter_bits(month[1], month[2]);
            table[weekday[0] as usize % 32] |= get_letter_bits(weekday[1], weekday[2]);
            index += 1;
        }
        table
    };
    let [first, second, third] = letters;
    let letter_bits = get_letter_bits(second, third);
    FOLLOWING_LETTERS[usize::from(first % 32)] & letter_bits == letter_bits
}

/// The low five bits of a letter are the same in both cases.
const fn get_letter_bits(second: u8, third: u8) -> u64 {
    1 << (second % 32) | 1 << (32 + third % 32)
}

/// Whether `field`, which must be trimmed, looks like a date that is not year-first, with an optional time.
pub fn is_date_like(field: &[u8]) -> bool {
    let is_complete = |remainder: Cursor| remainder.is_at_end() || starts_with_time(remainder);
    skip_numeric_date(Cursor(field)).is_some_and(is_complete)
        || skip_date_with_month_name(Cursor(field)).is_some_and(is_complete)
}

/// The common formats that parse `field`: one, or two if the order of the day and the month is ambiguous.
pub fn suggest_formats(field: &[u8]) -> Vec<String> {
    let mut formats: Vec<String> = Vec::new();
    for date_format in COMMON_DATE_FORMATS {
        let mut candidates = COMMON_TIME_FORMATS.iter().map(|time_format| format!("{date_format}{time_format}"));
        if let Some(format) = candidates.find(|format| parse_with_format(format, field).is_some())
            && !formats.iter().any(|previous| previous.eq_ignore_ascii_case(&format))
        {
            formats.push(format);
        }
    }
    formats
}

/// Matches `1/11/2016`, `1-11-16`, `03.09.19` and `9/2019`, but not the version `3.11.10`.
fn skip_numeric_date(mut cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    let first = cursor.consume_while(u8::is_ascii_digit);
    let separator = cursor.consume_one_of(*b"/-.")?;
    let second = cursor.consume_while(u8::is_ascii_digit);
    if separator == b'/' && cursor.is_at_end() {
        return (is_month(first) && is_full_year(second)).then_some(cursor);
    }
    cursor.consume_one_of([separator])?;
    let third = cursor.consume_while(u8::is_ascii_digit);
    let is_padded = first.len() == 2 && second.len() == 2;
    let ends_with_year = is_full_year(third) || (third.len() == 2 && (separator != b'.' || is_padded));
    let starts_with_day_and_month = (is_day(first) && is_month(second)) || (is_month(first) && is_day(second));
    let starts_with_short_year = separator == b'/' && first.len() == 2 && is_month(second) && is_day(third);
    ((starts_with_day_and_month && ends_with_year) || starts_with_short_year).then_some(cursor)
}

/// Matches `Jan 5, 2020`, `05-Jan-20`, `2020-Jan-05`, `January 2020`, `Jan-20` and `Jan 5 10:00:00`, after an optional
/// weekday.
fn skip_date_with_month_name(mut cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    consume_name(&mut cursor, &WEEKDAY_NAMES);
    let leading_number = consume_ordinal(&mut cursor);
    consume_punctuation(&mut cursor);
    let separator = consume_name(&mut cursor, &MONTH_NAMES)?;
    let number = consume_ordinal(&mut cursor);
    let is_year = |digits: &[u8]| digits.len() == 2 || is_full_year(digits);
    if !leading_number.is_empty() {
        let is_date = (is_day(leading_number) && is_year(number)) || (is_full_year(leading_number) && is_day(number));
        return is_date.then_some(cursor);
    }
    if is_full_year(number) || (separator == b"-" && number.len() == 2 && cursor.is_at_end()) {
        return Some(cursor);
    }
    is_day(number).then_some(())?;
    if cursor.0.contains(&b':') && starts_with_time(cursor) {
        return Some(cursor);
    }
    consume_punctuation(&mut cursor);
    is_year(cursor.consume_while(u8::is_ascii_digit)).then_some(cursor)
}

/// Consumes one of `names`, or an abbreviation of three or more letters, and returns the punctuation after it.
fn consume_name<'a>(cursor: &mut Cursor<'a>, names: &[&str]) -> Option<&'a [u8]> {
    let mut lookahead = *cursor;
    let word = lookahead.consume_while(u8::is_ascii_alphabetic);
    let starts_with_word =
        |name: &&str| name.as_bytes().get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    (word.len() >= 3 && names.iter().any(starts_with_word)).then(|| {
        *cursor = lookahead;
        consume_punctuation(cursor)
    })
}

/// Consumes digits and a suffix such as `th`, and returns the digits.
fn consume_ordinal<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    let digits = cursor.consume_while(u8::is_ascii_digit);
    if !digits.is_empty() {
        _ = ["st", "nd", "rd", "th"].iter().any(|suffix| cursor.consume_prefix(suffix));
    }
    digits
}

fn consume_punctuation<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    cursor.consume_while(|byte| b" ,./-".contains(byte))
}

fn is_day(digits: &[u8]) -> bool {
    digits.len() <= 2 && matches!(Cursor(digits).consume_integer(1..=2), Some(1..=31))
}

fn is_month(digits: &[u8]) -> bool {
    digits.len() <= 2 && matches!(Cursor(digits).consume_integer(1..=2), Some(1..=12))
}

fn is_full_year(digits: &[u8]) -> bool {
    matches!(digits, [b'1' | b'2', _, _, _])
}
