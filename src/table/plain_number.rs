//! The fast path for a column of numbers such as `-12.50`.
//!
//! A field is divided into chunks of eight bytes, from its end. One loop loads a chunk of every field, a second converts
//! all chunks with vector instructions, and a third combines them. A single loop would be bound by its latency.

use std::hint::select_unpredictable;

use bumpalo::Bump;
use fearless_simd::{Level, dispatch};

use super::value::Value;
use crate::text::Text;

const CHUNK_LEN: usize = 8;

/// A longer field has too many digits for an `i64`, unless it has many leading zeros.
const MAX_CHUNK_COUNT: usize = 3;

/// A chunk of bytes that are not digits.
const INVALID_CHUNK: u64 = u64::MAX;

/// A converted chunk has the value of its digits in the low 32 bits. These are the offsets of two more bytes: the number
/// of digits after the decimal separator, and the number of separators, which is at least 2 if the chunk is invalid.
const FRACTION_LEN_SHIFT: u32 = 32;
const SEPARATOR_COUNT_SHIFT: u32 = 40;

/// Parses an optional minus sign, then digits with at most one decimal separator.
#[derive(Clone, Copy)]
pub struct PlainNumberParser {
    pub decimal_separator: u8,
    /// A number with this many digits after the separator is not accepted.
    pub excluded_scale: Option<u8>,
}

impl PlainNumberParser {
    /// Stores each plain number of `fields` in `values`, and leaves the other elements unchanged. Returns whether every
    /// field that is not `None` was stored. A field that is followed by fewer than 8 bytes of padding may not be.
    pub fn parse_column(self, fields: &[Option<Text>], values: &mut [Value], arena: &Bump) -> bool {
        let max_len = fields.iter().map(|field| field.map_or(0, Text::len)).max().unwrap_or(0);
        dispatch!(Level::new(), _simd => match max_len.div_ceil(CHUNK_LEN) {
            0 | 1 => self.parse_chunks::<1>(fields, values, arena),
            2 => self.parse_chunks::<2>(fields, values, arena),
            _ => self.parse_chunks::<MAX_CHUNK_COUNT>(fields, values, arena),
        })
    }

    #[inline(always)]
    fn parse_chunks<const CHUNK_COUNT: usize>(
        self,
        fields: &[Option<Text>],
        values: &mut [Value],
        arena: &Bump,
    ) -> bool {
        let chunks = arena.alloc_slice_fill_copy(fields.len(), [INVALID_CHUNK; CHUNK_COUNT]);
        for (field_chunks, field) in chunks.iter_mut().zip(fields) {
            if let Some(field) = *field {
                load_chunks(field, field_chunks);
            }
        }
        for chunk in chunks.as_flattened_mut() {
            *chunk = convert_chunk(*chunk, self.decimal_separator);
        }

        let mut is_complete = true;
        for ((value, field), field_chunks) in values.iter_mut().zip(fields).zip(&*chunks) {
            let Some(field) = *field else { continue };
            match combine_chunks(field, field_chunks) {
                Some((mantissa, scale)) if Some(scale) != self.excluded_scale => {
                    *value = Value::Number { mantissa, scale, currency: None };
                }
                _ => is_complete = false,
            }
        }
        is_complete
    }
}

const fn repeat_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; CHUNK_LEN])
}

/// Stores the bytes of `field` after its sign, XORed with `'0'`, in `chunks`, the last chunk first. Zeros fill the low
/// bytes of an incomplete chunk. Does nothing if the field does not fit or lacks padding.
#[inline(always)]
fn load_chunks<const CHUNK_COUNT: usize>(field: Text, chunks: &mut [u64; CHUNK_COUNT]) {
    let bytes = field.padded();
    if field.is_empty() || field.len() > CHUNK_COUNT * CHUNK_LEN || bytes.len() <= field.len() + CHUNK_LEN {
        return;
    }
    let sign_len = usize::from(bytes[0] == b'-');
    let mut remaining_len = field.len() - sign_len;
    for (chunk, ordinal) in chunks.iter_mut().zip(1..) {
        let chunk_len = if ordinal == CHUNK_COUNT { remaining_len } else { remaining_len.min(CHUNK_LEN) };
        remaining_len -= chunk_len;
        let word = u64::from_le_bytes(*bytes[sign_len + remaining_len..].first_chunk().expect("the field is padded"));
        // Two shifts, because one of 64 bits would overflow.
        let half_shift = 4 * (CHUNK_LEN - chunk_len);
        *chunk = (word ^ repeat_byte(b'0')) << half_shift << half_shift;
    }
}

/// Converts a chunk without a branch, so that the compiler vectorizes the loop around it.
#[inline(always)]
fn convert_chunk(chunk: u64, decimal_separator: u8) -> u64 {
    let non_digit_bits = (chunk.wrapping_add(repeat_byte(0x7f - 9)) | chunk) & repeat_byte(0x80);
    let has_separator = u64::from(non_digit_bits != 0);
    let separator_unit = non_digit_bits >> 7;
    let separator_mask = (non_digit_bits << 1).wrapping_sub(separator_unit);
    let other_bytes = (chunk ^ repeat_byte(decimal_separator ^ b'0')) & separator_mask;
    let is_invalid = other_bytes | (non_digit_bits & non_digit_bits.wrapping_sub(1)) != 0;

    // The digits before the separator move up by one byte, over it.
    let integer_mask = separator_unit - has_separator;
    let trailing_mask = !(integer_mask | separator_mask);
    let digits = (chunk & integer_mask) << 8 | chunk & trailing_mask;
    // Adjacent groups of one, two and four digits are combined.
    let pairs = ((digits << 3).wrapping_add(digits << 1).wrapping_add(digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let combine_pairs = |pairs: u64| (pairs & 0xff) * 100 + (pairs >> 16 & 0xff);
    let value = combine_pairs(pairs) * 10_000 + combine_pairs(pairs >> 32);

    let fraction_len = u64::from((trailing_mask & repeat_byte(1)).count_ones()) % CHUNK_LEN as u64;
    let separator_count = has_separator + 2 * u64::from(is_invalid);
    value | fraction_len << FRACTION_LEN_SHIFT | separator_count << SEPARATOR_COUNT_SHIFT
}

/// The mantissa and the scale of `field`, from its converted `chunks`.
#[inline(always)]
fn combine_chunks<const CHUNK_COUNT: usize>(field: Text, chunks: &[u64; CHUNK_COUNT]) -> Option<(i64, u8)> {
    let mut magnitude = 0i64;
    let mut scale = 0;
    let mut separator_count = 0;
    for &chunk in chunks.iter().rev() {
        let chunk_separator_count = (chunk >> SEPARATOR_COUNT_SHIFT) as u8;
        let factor = select_unpredictable(chunk_separator_count == 0, 100_000_000, 10_000_000);
        magnitude = magnitude.checked_mul(factor)?.checked_add((chunk as u32).into())?;
        scale += (chunk >> FRACTION_LEN_SHIFT) as u8 + separator_count * CHUNK_LEN as u8;
        separator_count += chunk_separator_count;
    }
    let is_negative = *field.first()? == b'-';
    let has_digit = field.len() > usize::from(separator_count) + usize::from(is_negative);
    (separator_count <= 1 && has_digit).then_some((select_unpredictable(is_negative, -magnitude, magnitude), scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_naively(text: &str) -> Option<(i64, u8)> {
        let unsigned_text = text.strip_prefix('-').unwrap_or(text);
        let (integer, fraction) = unsigned_text.split_once('.').unwrap_or((unsigned_text, ""));
        let digits = format!("{integer}{fraction}");
        let is_plain = digits.bytes().all(|byte| byte.is_ascii_digit()) && text.len() <= MAX_CHUNK_COUNT * CHUNK_LEN;
        let magnitude: i64 = digits.parse().ok().filter(|_| is_plain)?;
        Some((if text.starts_with('-') { -magnitude } else { magnitude }, fraction.len() as u8))
    }

    #[test]
    fn random_text_parses_like_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "00000000123456789012345678901234567899..-/:é".chars().collect();
        let parser = PlainNumberParser { decimal_separator: b'.', excluded_scale: None };
        for _ in 0..200_000 {
            let text: String = (0..random.usize(..27)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let buffer = format!("{text}-123456789");
            // The longest field of a column determines the number of chunks.
            let fields = [0..text.len(), 0..random.usize(..buffer.len())]
                .map(|range| Some(Text::from_range(buffer.as_bytes(), range)));
            let mut values = [Value::Null; 2];
            parser.parse_column(&fields, &mut values, &Bump::new());
            let actual =
                if let Value::Number { mantissa, scale, .. } = values[0] { Some((mantissa, scale)) } else { None };
            assert_eq!(actual, parse_naively(&text), "{text:?}");
        }
    }
}
