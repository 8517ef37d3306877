//! [`DateTime`]: an instant with the UTC offset that it was written in, and [`DateFormat`]: a strftime format.

use std::cmp::Ordering;
use std::str::FromStr;

use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, civil};

use crate::text::buffer::Buffer;
use crate::text::order::Order;

const UNIX_EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
/// The year of a value whose format has none. It is a leap year, so that February 29 is valid.
const DEFAULT_YEAR: i16 = 2000;
/// The `offset_seconds` of a value without an offset. An `Option` would increase the size of [`DateTime`] by half.
const NO_OFFSET: i32 = i32::MIN;

/// A date with a time and an optional UTC offset.
///
/// The order is by instant, then by offset, so that a minimum does not depend on the order of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DateTime {
    // `jiff::Timestamp` ends before 9999-12-31, which data warehouses use for "no end date".
    unix_second: i64,
    nanosecond: u32,
    offset_seconds: i32,
}

impl DateTime {
    /// The instant at which a clock with `offset`, by default UTC, shows `local`.
    #[inline]
    pub fn new(local: civil::DateTime, offset: Option<Offset>) -> Self {
        let midnight_second = local.date().duration_since(UNIX_EPOCH.date()).as_secs();
        let second_of_day = 3600 * i64::from(local.hour()) + 60 * i64::from(local.minute()) + i64::from(local.second());
        Self {
            unix_second: midnight_second + second_of_day - i64::from(offset.map_or(0, Offset::seconds)),
            nanosecond: local.subsec_nanosecond() as u32,
            offset_seconds: offset.map_or(NO_OFFSET, Offset::seconds),
        }
    }

    /// An arbitrary value, for validating a format.
    pub fn get_sample() -> Self {
        Self::new(civil::datetime(2019, 11, 23, 10, 20, 30, 0), None)
    }

    /// The seconds from 1970-01-01 00:00:00 to the value, both in its own offset.
    #[inline]
    pub fn get_local_second(self) -> i64 {
        self.unix_second + if self.offset_seconds == NO_OFFSET { 0 } else { i64::from(self.offset_seconds) }
    }

    /// Compares by time only: equal instants with different offsets are equal.
    #[inline]
    pub fn compare_instants(self, other: Self) -> Ordering {
        (self.unix_second, self.nanosecond).cmp(&(other.unix_second, other.nanosecond))
    }

    #[inline]
    pub fn encode_sort_key(self, order: Order, out: &mut Buffer) {
        order.encode_instant(self.unix_second, self.nanosecond, out);
    }

    /// Appends `YYYY-MM-DD`. Unless the value is midnight without an offset, `time_separator` and `HH:MM:SS` follow,
    /// with any fraction and offset. `DateTime::parse` reads the result if `time_separator` is a space or `T`.
    pub fn write(self, time_separator: u8, out: &mut Buffer) {
        let local = self.get_local_time();
        write!(out, "{}", local.date());
        if local.time() != civil::Time::midnight() || self.offset_seconds != NO_OFFSET {
            write!(out.push_byte(time_separator), "{}", local.time());
        }
        if self.offset_seconds != NO_OFFSET {
            self.format("%:z", out).expect("the format is valid");
        }
    }

    /// Appends the value, in its own offset, as the strftime `format` specifies.
    pub fn format(self, format: &str, out: &mut Buffer) -> Result<(), jiff::Error> {
        let mut fields = BrokenDownTime::from(self.get_local_time());
        fields.set_offset(Some(self.get_offset()));
        fields.format(format, jiff::fmt::StdFmtWrite(out))
    }

    fn get_offset(self) -> Offset {
        Offset::from_seconds(self.offset_seconds).unwrap_or(Offset::UTC)
    }

    fn get_local_time(self) -> civil::DateTime {
        UNIX_EPOCH + SignedDuration::new(self.get_local_second(), self.nanosecond as i32)
    }
}

/// The value of `--date-format`: a strftime format that is valid for parsing.
#[derive(Clone, Debug, PartialEq)]
pub struct DateFormat {
    format: String,
    /// Whether the dates in this format are also numbers, as with `%Y%m%d` or `%s`.
    pub(super) is_numeric: bool,
}

impl DateFormat {
    pub fn as_str(&self) -> &str {
        &self.format
    }

    pub(super) fn parse(&self, field: &[u8]) -> Option<DateTime> {
        parse_with_format(&self.format, field)
    }
}

impl FromStr for DateFormat {
    type Err = String;

    fn from_str(format: &str) -> Result<Self, String> {
        let mut sample = Buffer::default();
        DateTime::get_sample().format(format, &mut sample).map_err(|error| error.to_string())?;
        strtime::parse(format, &*sample).map_err(|error| error.to_string())?;
        if parse_with_format(format, &sample).is_none() {
            return Err("the format does not determine a date; use strftime syntax, as in %d/%m/%Y".into());
        }
        let is_numeric = sample.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
            && sample.iter().filter(|&&byte| byte == b'.').count() <= 1;
        Ok(Self { format: format.into(), is_numeric })
    }
}

/// Parses `field` with a strftime `format`, which may omit the day, the month and day, or the year.
pub(super) fn parse_with_format(format: &str, field: &[u8]) -> Option<DateTime> {
    let mut fields = strtime::parse(format, field).ok()?;
    let local = match fields.timestamp() {
        Some(timestamp) => fields.offset().unwrap_or(Offset::UTC).to_datetime(timestamp),
        None => fields.to_datetime().ok().or_else(|| complete_partial_date(&mut fields))?,
    };
    (local.year() >= 0).then(|| DateTime::new(local, fields.offset()))
}

fn complete_partial_date(fields: &mut BrokenDownTime) -> Option<civil::DateTime> {
    match (fields.year(), fields.month(), fields.day()) {
        (None, Some(_), Some(_)) => {
            fields.set_weekday(None);
            fields.set_year(Some(DEFAULT_YEAR)).ok()?;
        }
        (Some(_), month, None) if fields.day_of_year().is_none() => {
            fields.set_month(month.or(Some(1))).ok()?;
            fields.set_day(Some(1)).ok()?;
        }
        _ => return None,
    }
    fields.to_datetime().ok()
}
