//! The fast path for `YYYY-MM-DD` and `YYYY-MM-DD HH:MM:SS`, whose fixed layout is validated and decoded eight bytes at
//! a time. [`year_first`](super::year_first) accepts the same text with the same result.

use jiff::civil::{Date, Time};

use super::date_time::DateTime;

/// Returns `None` for any other text, which may still be a date.
#[inline(always)]
pub fn parse_iso_date(field: &[u8]) -> Option<DateTime> {
    let (&[century_tens @ b'0'..=b'9', century_ones @ b'0'..=b'9'], remainder) = field.split_first_chunk()? else {
        return None;
    };
    let (date_bytes, remainder) = remainder.split_first_chunk()?;
    let [year, month, day] = decode_three_pairs(*date_bytes, b'-')?;
    let [hour, minute, second] = match remainder {
        [] => [0; 3],
        [b' ' | b'T', time_bytes @ ..] => decode_three_pairs(time_bytes.try_into().ok()?, b':')?,
        _ => return None,
    };
    let century = 10 * i16::from(century_tens - b'0') + i16::from(century_ones - b'0');
    let date = Date::new(100 * century + i16::from(year), month, day).ok()?;
    Some(DateTime::new(date.to_datetime(Time::new(hour, minute, second, 0).ok()?), None))
}

/// Decodes three two-digit integers with `separator` between them, as in `19-09-03`.
#[inline(always)]
fn decode_three_pairs(bytes: [u8; 8], separator: u8) -> Option<[i8; 3]> {
    const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
    const MAX_BYTE_VALUES: u64 = u64::from_le_bytes([9, 9, 0, 9, 9, 0, 9, 9]);
    // Each digit becomes its value, and each separator zero.
    let digits =
        u64::from_le_bytes(bytes) ^ u64::from_le_bytes([b'0', b'0', separator, b'0', b'0', separator, b'0', b'0']);
    // The addition sets the high bit of each byte that exceeds its maximum.
    let invalid_bits = (digits.wrapping_add(!HIGH_BITS - MAX_BYTE_VALUES) | digits) & HIGH_BITS;
    (invalid_bits == 0).then(|| {
        let [first, _, _, second, _, _, third, _] = (10 * digits + (digits >> 8)).to_le_bytes();
        [first as i8, second as i8, third as i8]
    })
}
