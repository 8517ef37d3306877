//! [`Digits`]: a decimal number, parsed into slices of its text.

use super::Text;

/// The maximum number of decimal digits that always fit in a `u64`.
const MAX_U64_DIGITS: usize = 19;

/// `10^0` to `10^19`: every power of ten that fits in a `u64`.
pub const POWERS_OF_TEN: [u64; MAX_U64_DIGITS + 1] = {
    let mut powers = [1; MAX_U64_DIGITS + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// The components of a decimal number such as `-12.5e3`, with arbitrary precision.
#[doc(alias = "decimal", alias = "number")]
#[derive(Clone, Copy, Default)]
pub struct Digits<'a> {
    /// Whether the number has a minus sign.
    pub negative: bool,
    /// The integer part: the digits before the decimal separator.
    pub whole: Text<'a>,
    /// The digits after the decimal separator.
    pub fraction: Text<'a>,
    /// The power of ten that the number is multiplied by, or 0.
    pub exponent: i32,
    /// The digits of `whole` and `fraction` as one integer, modulo `2^64`.
    wrapped_mantissa: u64,
}

impl<'a> Digits<'a> {
    /// Parses an optional sign, digits with an optional `decimal_separator`, and an optional exponent. Returns `None`
    /// if `text` contains anything else.
    #[inline(always)]
    pub fn parse(text: Text<'a>, decimal_separator: u8) -> Option<Self> {
        let negative = text.first() == Some(&b'-');
        let whole_start = usize::from(negative || text.first() == Some(&b'+'));
        let mut wrapped_mantissa = 0;
        let whole_end = accumulate_digits(&text, whole_start, &mut wrapped_mantissa);
        let fraction_start = whole_end + usize::from(text.get(whole_end) == Some(&decimal_separator));
        let fraction_end = accumulate_digits(&text, fraction_start, &mut wrapped_mantissa);
        if whole_end == whole_start && fraction_end == fraction_start {
            return None;
        }
        let exponent = match &text[fraction_end..] {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse().ok()?,
            _ => return None,
        };
        let whole = text.slice(whole_start..whole_end);
        let fraction = text.slice(fraction_start..fraction_end);
        Some(Self { negative, whole, fraction, exponent, wrapped_mantissa })
    }

    /// The digits of `whole` and `fraction` as one integer, if there are at most 19 after any leading zeros.
    #[inline(always)]
    pub(crate) fn get_mantissa(&self) -> Option<u64> {
        let excess_count = (self.whole.len() + self.fraction.len()).saturating_sub(MAX_U64_DIGITS);
        let fits = excess_count == 0 || self.iter().take(excess_count).all(|digit| digit == b'0');
        fits.then_some(self.wrapped_mantissa)
    }

    /// The absolute value of the number is its mantissa divided by `10^scale`.
    #[inline(always)]
    pub(crate) fn get_scale(&self) -> i64 {
        self.fraction.len() as i64 - i64::from(self.exponent)
    }

    /// The ASCII digits of `whole`, then those of `fraction`.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = u8> + use<'a> {
        self.whole.bytes().iter().chain(self.fraction.bytes()).copied()
    }
}

/// Appends the run of digits at `start` to `mantissa`, and returns the offset of its end. On the short numbers that
/// tables contain, this loop is faster than parsing eight digits at a time.
#[inline(always)]
fn accumulate_digits(text: &[u8], start: usize, mantissa: &mut u64) -> usize {
    let mut offset = start;
    while let Some(digit) = text.get(offset).filter(|byte| byte.is_ascii_digit()) {
        *mantissa = mantissa.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        offset += 1;
    }
    offset
}
