//! Parses the dates that need no `--date-format`: `2019-09-03`, `2019/9/3`, `2019.9.3`, `2019年9月3日` and `2019/9`,
//! with an optional time and UTC offset.
//!
//! This module only splits the text into integers, in one pass for all of these forms. `jiff` validates them.

use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::cursor::Cursor;
use super::date_time::DateTime;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateError {
    NotADate,
    /// A year-first date is followed by a time that does not parse.
    InvalidTime,
    /// The field looks like a date, but not a year-first one.
    UnknownFormat,
}

impl DateTime {
    /// Parses a year-first date, such as the output of [`DateTime::write`].
    pub fn parse(text: &[u8]) -> Option<Self> {
        parse_year_first(text).ok()
    }
}

/// Parses `field`, which must be trimmed.
#[inline]
pub fn parse_year_first(field: &[u8]) -> Result<DateTime, DateError> {
    let mut cursor = Cursor(field);
    let date = parse_date(&mut cursor).ok_or(DateError::NotADate)?;
    if cursor.is_at_end() {
        return Ok(DateTime::new(date.to_datetime(Time::midnight()), None));
    }
    match parse_time_and_offset(date, cursor) {
        Some(date_time) => Ok(date_time),
        None if starts_with_time(cursor) => Err(DateError::InvalidTime),
        None => Err(DateError::NotADate),
    }
}

#[inline(always)]
fn parse_date(cursor: &mut Cursor) -> Option<Date> {
    let year = cursor.consume_integer(4..=4)?;
    let month;
    let mut day = 1;
    if let Some(separator) = cursor.consume_one_of(*b"-/.") {
        month = cursor.consume_integer(1..=2)?;
        // `2019.9` is a number.
        if !cursor.is_at_end() || separator == b'.' {
            cursor.consume_one_of([separator])?;
            day = cursor.consume_integer(1..=2)?;
        }
        if cursor.peek_byte().is_some_and(|byte| byte.is_ascii_digit()) {
            return None;
        }
    } else {
        cursor.consume_prefix("年").then_some(())?;
        month = consume_integer_with_unit(cursor, &["月"])?;
        if !cursor.is_at_end() {
            day = consume_integer_with_unit(cursor, &["日", "号"])?;
        }
    }
    Date::new(year as i16, month as i8, day as i8).ok()
}

/// Consumes one or two digits and one of `units`, as in `9月`.
fn consume_integer_with_unit(cursor: &mut Cursor, units: &[&str]) -> Option<i32> {
    let mut lookahead = *cursor;
    lookahead.consume_spaces();
    let integer = lookahead.consume_integer(1..=2)?;
    units.iter().any(|unit| lookahead.consume_prefix(unit)).then(|| {
        *cursor = lookahead;
        integer
    })
}

#[inline(always)]
fn parse_time_and_offset(date: Date, mut cursor: Cursor) -> Option<DateTime> {
    if cursor.consume_one_of(*b"Tt").is_none() {
        cursor.consume_spaces();
    }
    // Without a time, a hyphen starts a suffix (`2019-09-03-01`) more often than an offset.
    let has_time = !matches!(cursor.peek_byte(), Some(b'Z' | b'+'));
    let time = if has_time { parse_time(&mut cursor)? } else { Time::midnight() };
    let offset = if cursor.is_at_end() { None } else { Some(parse_offset(cursor)?) };
    Some(DateTime::new(date.to_datetime(time), offset))
}

#[derive(Clone, Copy)]
enum Meridiem {
    Am,
    Pm,
}

#[inline(always)]
fn parse_time(cursor: &mut Cursor) -> Option<Time> {
    let leading_meridiem = consume_meridiem(cursor);
    let mut hour = cursor.consume_integer(1..=2)?;
    let mut minute = 0;
    let mut second = 0;
    let mut nanosecond = 0;
    let mut requires_meridiem = false;
    if cursor.consume_prefix(":") {
        minute = cursor.consume_integer(1..=2)?;
        if cursor.consume_prefix(":") {
            second = cursor.consume_integer(1..=2)?;
            if cursor.consume_one_of(*b".,").is_some() {
                nanosecond = parse_nanoseconds(cursor)?;
            }
        }
    } else if cursor.consume_prefix("时") || cursor.consume_prefix("点") {
        minute = consume_integer_with_unit(cursor, &["分"]).unwrap_or(0);
        second = consume_integer_with_unit(cursor, &["秒"]).unwrap_or(0);
    } else {
        requires_meridiem = true;
    }
    match leading_meridiem.or_else(|| consume_meridiem(cursor)) {
        None if requires_meridiem => return None,
        None => {}
        Some(Meridiem::Am) if hour <= 12 => hour %= 12,
        Some(Meridiem::Pm) if (1..=12).contains(&hour) => hour = hour % 12 + 12,
        Some(_) => return None,
    }
    // As in `jiff`'s own parsers, a leap second is read as the second before it.
    let second = if second == 60 { 59 } else { second };
    Time::new(hour as i8, minute as i8, second as i8, nanosecond).ok()
}

fn parse_nanoseconds(cursor: &mut Cursor) -> Option<i32> {
    let initial_length = cursor.0.len();
    let fraction = cursor.consume_integer(1..=9)?;
    let digit_count = initial_length - cursor.0.len();
    Some(fraction * 10_i32.pow(9 - digit_count as u32))
}

#[inline(always)]
fn consume_meridiem(cursor: &mut Cursor) -> Option<Meridiem> {
    if cursor.peek_byte().is_none_or(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let mut lookahead = *cursor;
    // Since CLDR 42, English locales put a narrow no-break space before AM and PM.
    _ = lookahead.consume_spaces() || lookahead.consume_prefix("\u{202f}");
    let meridiem = if lookahead.consume_prefix("AM") || lookahead.consume_prefix("上午") {
        Meridiem::Am
    } else if lookahead.consume_prefix("PM") || lookahead.consume_prefix("下午") {
        Meridiem::Pm
    } else {
        return None;
    };
    lookahead.consume_spaces();
    *cursor = lookahead;
    Some(meridiem)
}

/// Parses all of `cursor` as `Z`, `UTC`, `GMT`, `+08`, `+0800`, `+08:00` or `UTC+8`.
fn parse_offset(mut cursor: Cursor) -> Option<Offset> {
    cursor.consume_spaces();
    let has_name = cursor.consume_prefix("Z") || cursor.consume_prefix("UTC") || cursor.consume_prefix("GMT");
    if has_name && cursor.is_at_end() {
        return Some(Offset::UTC);
    }
    let sign = if cursor.consume_one_of(*b"+-")? == b'-' { -1 } else { 1 };
    let mut seconds = 3600 * cursor.consume_integer(if has_name { 1..=2 } else { 2..=2 })?;
    for unit_seconds in [60, 1] {
        if !cursor.is_at_end() {
            cursor.consume_prefix(":");
            seconds += unit_seconds * cursor.consume_integer(2..=2).filter(|&count| count < 60)?;
        }
    }
    Offset::from_seconds(sign * seconds).ok().filter(|_| cursor.is_at_end())
}

/// Whether the text after a date starts with a time, valid or not.
pub(super) fn starts_with_time(mut cursor: Cursor) -> bool {
    let separator = cursor.consume_while(|byte| b" Tt_:,-".contains(byte));
    if ["上午", "下午", "中午", "晚上", "凌晨"].iter().any(|period| cursor.consume_prefix(period)) {
        cursor.consume_spaces();
    }
    if cursor.consume_integer(1..=2).is_none() {
        return false;
    }
    let has_time_unit =
        [":", "：", "时", "点", "AM", "PM", " AM", " PM"].iter().any(|unit| cursor.consume_prefix(unit));
    let is_compact_time = || cursor.0.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b'h' | b'Z'));
    has_time_unit || (matches!(separator, [b' ' | b'T']) && is_compact_time())
}
