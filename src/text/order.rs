//! [`Order`]: sort keys. Text, numbers and instants are encoded so that byte order equals their order.
//!
//! Each field is self-delimiting, and its first byte orders the classes: numbers, instants, text, NULL.
//!
//! - A number is a big-endian 64-bit word: its magnitude (8 bits), its first 16 significant digits as an integer (55
//!   bits), and a flag for a suffix. The suffix is the remaining digits in ASCII, then [`TERMINATOR`]. Negation and
//!   descending order each invert all bits.
//! - An instant is a tag, the biased Unix time in seconds (5 bytes), and the nanoseconds (4 bytes).
//! - Text is a tag, the escaped text, and [`TERMINATOR`], which is less than every escaped byte.
//! - NULL is a tag and [`TERMINATOR`].
//!
//! In a field with a tag, descending order inverts all bits after the tag.

use super::Text;
use super::buffer::Buffer;
use super::digits::{Digits, POWERS_OF_TEN};
use super::escape::escape;

const TERMINATOR: u8 = b'\t';
/// The tag of text in a column that contains only text and NULL.
const TEXT_TAG: u8 = b'=';
/// The first byte of zero. That of any other number is in `0x22..=0xdd`.
const ZERO_TAG: u8 = 0x80;
const INSTANT_TAG: u8 = 0xe0;
/// The tag of text in a column that may also contain numbers and instants.
const MIXED_TEXT_TAG: u8 = 0xe8;
const NULL_TAG: u8 = 0xf0;

/// The range of magnitudes that the first byte represents exactly. The magnitude of 12.5 is 2, and that of 0.05 is -1.
const MIN_MAGNITUDE: i64 = -30;
const MAX_MAGNITUDE: i64 = 60;
/// The number of significant digits in the first word of a number.
const PREFIX_DIGIT_COUNT: usize = 16;
const INSTANT_LENGTH: usize = 10;
/// Makes the Unix time of every year from -9999 to 9999 an unsigned 40-bit integer.
const UNIX_SECOND_BIAS: i64 = 1 << 39;

/// A sort direction. Its methods append one field to a key or a value, which then sorts field by field.
///
/// ```
/// use mapline::{Buffer, Digits, Order};
///
/// let build_key = |price: &str, name: &str| {
///     let mut key = Buffer::default();
///     Order::Descending.number(Digits::parse(price.into(), b'.').unwrap(), &mut key);
///     key.push(name).to_vec()
/// };
/// assert!(build_key("1e1", "pen") < build_key("9.5", "ink"));
/// assert_eq!(*Order::Descending.past_number((&build_key("7", "pen")).into()), *b"pen");
/// ```
#[doc(alias = "SortOrder", alias = "SortKey")]
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// The smallest value first.
    Ascending,
    /// The largest value first.
    Descending,
}

impl Order {
    /// Appends a field that sorts by the bytes of `text`.
    #[doc(alias = "encode_text")]
    #[inline(always)]
    pub fn text(self, text: Text<'_>, out: &mut Buffer) {
        self.encode_tagged_text(TEXT_TAG, text, out);
    }

    /// Appends a field that sorts by the exact value of `number`. Equal numbers have equal fields.
    #[doc(alias = "encode_number")]
    #[inline(always)]
    pub fn number(self, number: Digits<'_>, out: &mut Buffer) {
        let direction = self.reverse_if_negative(number.negative);
        let is_encoded = match number.get_mantissa() {
            Some(mantissa) => direction.try_encode_absolute_value(mantissa, number.get_scale(), out),
            None => false,
        };
        if !is_encoded {
            direction.encode_absolute_digits(number, out);
        }
    }

    /// Appends a field that sorts after every text and every number, in both directions.
    #[doc(alias = "encode_null")]
    #[inline(always)]
    pub fn null(self, out: &mut Buffer) {
        out.push_byte(NULL_TAG).push_byte(self.apply_to_byte(TERMINATOR));
    }

    /// Returns `key` without its first field, which must be text or NULL.
    #[doc(alias = "skip_text")]
    #[inline(always)]
    pub fn past_text(self, key: Text<'_>) -> Text<'_> {
        let terminator_offset = key.find([self.apply_to_byte(TERMINATOR)]);
        key.skip(terminator_offset.map_or(key.len(), |offset| offset + 1))
    }

    /// Returns `key` without its first field, which must be a number or NULL.
    #[doc(alias = "skip_number")]
    #[inline(always)]
    pub fn past_number(self, key: Text<'_>) -> Text<'_> {
        match key.first_chunk::<8>() {
            None | Some([NULL_TAG, ..]) => self.past_text(key),
            Some(&[first_byte, .., last_byte]) => {
                let direction = Self::Ascending.reverse_if_negative(first_byte < ZERO_TAG);
                let has_suffix = direction.apply_to_byte(last_byte) & 1 == 1;
                if has_suffix { direction.past_text(key.skip(8)) } else { key.skip(8) }
            }
        }
    }

    #[inline(always)]
    fn reverse_if_negative(self, is_negative: bool) -> Self {
        if is_negative == (self == Self::Descending) { Self::Ascending } else { Self::Descending }
    }

    #[inline(always)]
    fn apply_to_byte(self, byte: u8) -> u8 {
        if self == Self::Descending { !byte } else { byte }
    }

    #[inline(always)]
    fn encode_tagged_text(self, tag: u8, text: Text<'_>, out: &mut Buffer) {
        let text_start = out.push_byte(tag).len();
        escape(text, false, out);
        out.push_byte(TERMINATOR);
        if self == Self::Descending {
            out.flip_from(text_start);
        }
    }

    /// Encodes `mantissa / 10^scale`. Returns false, and appends nothing, if its magnitude is out of range.
    #[inline(always)]
    fn try_encode_absolute_value(self, mantissa: u64, scale: i64, out: &mut Buffer) -> bool {
        let Some(digit_count) = mantissa.checked_ilog10().map(|logarithm| logarithm as usize + 1) else {
            out.push(&[ZERO_TAG, 0, 0, 0, 0, 0, 0, 0]);
            return true;
        };
        let magnitude = digit_count as i64 - scale;
        if !(MIN_MAGNITUDE..=MAX_MAGNITUDE).contains(&magnitude) {
            return false;
        }
        if digit_count <= PREFIX_DIGIT_COUNT {
            let prefix = mantissa * POWERS_OF_TEN[PREFIX_DIGIT_COUNT - digit_count];
            self.push_word(NumberWord { magnitude, prefix, has_suffix: false }, out);
            return true;
        }
        // A mantissa has at most 19 digits. Padding to that length makes the divisors constants.
        let padded = mantissa * POWERS_OF_TEN[19 - digit_count];
        let mut suffix = padded % 1000;
        self.push_word(NumberWord { magnitude, prefix: padded / 1000, has_suffix: suffix != 0 }, out);
        if suffix != 0 {
            while suffix != 0 {
                out.push_byte(self.apply_to_byte(b'0' + (suffix / 100) as u8));
                suffix = suffix % 100 * 10;
            }
            out.push_byte(self.apply_to_byte(TERMINATOR));
        }
        true
    }

    /// Encodes the absolute value of a nonzero `number` of any precision and magnitude.
    #[cold]
    fn encode_absolute_digits(self, number: Digits, out: &mut Buffer) {
        let is_zero = |digit: &u8| *digit == b'0';
        let significant_start = number.iter().take_while(is_zero).count();
        let significant_end = number.iter().count() - number.iter().rev().take_while(is_zero).count();
        let magnitude = number.whole.len() as i64 - significant_start as i64 + i64::from(number.exponent);
        let (prefix, suffix_start) = if (MIN_MAGNITUDE..=MAX_MAGNITUDE).contains(&magnitude) {
            let padded_digits = number.iter().skip(significant_start).chain([b'0'; PREFIX_DIGIT_COUNT]);
            let append_digit = |prefix, digit| 10 * prefix + u64::from(digit - b'0');
            (padded_digits.take(PREFIX_DIGIT_COUNT).fold(0, append_digit), significant_start + PREFIX_DIGIT_COUNT)
        } else {
            // The first byte saturates, so the biased magnitude replaces the prefix, and all digits are the suffix.
            ((magnitude + (1 << 40)) as u64, significant_start)
        };
        let has_suffix = suffix_start < significant_end;
        let magnitude = magnitude.clamp(MIN_MAGNITUDE - 1, MAX_MAGNITUDE + 1);
        self.push_word(NumberWord { magnitude, prefix, has_suffix }, out);
        if has_suffix {
            for byte in number.iter().take(significant_end).skip(suffix_start).chain([TERMINATOR]) {
                out.push_byte(self.apply_to_byte(byte));
            }
        }
    }

    #[inline(always)]
    fn push_word(self, word: NumberWord, out: &mut Buffer) {
        let first_byte = u64::from(ZERO_TAG) + (word.magnitude - MIN_MAGNITUDE + 2) as u64;
        let bits = first_byte << 56 | word.prefix << 1 | u64::from(word.has_suffix);
        let bits = if self == Self::Descending { !bits } else { bits };
        out.extend_by(8).copy_from_slice(&bits.to_be_bytes());
    }
}

/// The fields of a column whose values may belong to different classes. Numbers and NULL use the public methods.
#[cfg_attr(not(feature = "jobs"), allow(dead_code, reason = "only the job `sort` has such columns"))]
impl Order {
    /// Appends the same field as [`Order::number`] does for `mantissa / 10^scale`.
    #[inline(always)]
    pub(crate) fn encode_decimal(self, mantissa: i64, scale: u8, out: &mut Buffer) {
        let direction = self.reverse_if_negative(mantissa < 0);
        if !direction.try_encode_absolute_value(mantissa.unsigned_abs(), scale.into(), out) {
            let text = format!("{mantissa}e-{scale}");
            self.number(Digits::parse(Text::from(&text), b'.').expect("the text is a number"), out);
        }
    }

    /// Appends a field that sorts by time, after every number and before every text of [`Order::encode_mixed_text`].
    #[inline(always)]
    pub(crate) fn encode_instant(self, unix_second: i64, nanosecond: u32, out: &mut Buffer) {
        let bits = u128::from((unix_second + UNIX_SECOND_BIAS) as u64) << 32 | u128::from(nanosecond);
        let bits = if self == Self::Descending { !bits } else { bits };
        let field = out.extend_by(INSTANT_LENGTH);
        field.copy_from_slice(&bits.to_be_bytes()[size_of::<u128>() - INSTANT_LENGTH..]);
        field[0] = INSTANT_TAG;
    }

    /// Appends a field that sorts by the bytes of `text`, after every number and instant.
    #[inline(always)]
    pub(crate) fn encode_mixed_text(self, text: Text<'_>, out: &mut Buffer) {
        self.encode_tagged_text(MIXED_TEXT_TAG, text, out);
    }

    /// Returns `key` without its first field, which may be of any class, but not from [`Order::text`].
    #[inline(always)]
    pub(crate) fn skip_value(self, key: Text<'_>) -> Text<'_> {
        match key.first() {
            Some(&INSTANT_TAG) => key.skip(INSTANT_LENGTH.min(key.len())),
            Some(&MIXED_TEXT_TAG) => self.past_text(key),
            _ => self.past_number(key),
        }
    }
}

/// The first eight bytes of an encoded nonzero number.
#[derive(Clone, Copy)]
struct NumberWord {
    magnitude: i64,
    prefix: u64,
    has_suffix: bool,
}
