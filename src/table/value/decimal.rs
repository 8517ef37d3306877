//! [`Decimal`]: exact decimal arithmetic.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero};

use super::fixed_point::{AlignedMantissas, FixedPoint};
use super::number::check_range;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::digits::{Digits, POWERS_OF_TEN};

/// The maximum length of a number in a record, including the zeros that its exponent stands for. It exceeds the
/// length of any sum of numbers that a table may contain.
const MAX_RECORD_LENGTH: usize = 4000;

/// A decimal number of arbitrary precision. Equality and order are by value, regardless of the representation.
#[derive(Clone, Debug)]
pub enum Decimal {
    /// `mantissa / 10^scale`, with any `scale`. The mantissa may have trailing zeros.
    Small {
        mantissa: i64,
        scale: u8,
    },
    Big(Box<BigDecimal>),
}

impl Decimal {
    pub const ZERO: Self = Self::Small { mantissa: 0, scale: 0 };

    /// `mantissa / 10^scale`.
    #[inline]
    pub fn from_i128(mantissa: i128, scale: u8) -> Self {
        match i64::try_from(mantissa) {
            Ok(mantissa) => Self::Small { mantissa, scale },
            Err(_) => Self::Big(Box::new(BigDecimal::new(mantissa.into(), scale.into()))),
        }
    }

    /// `digits` as a [`Decimal::Small`], if its mantissa and its scale fit.
    #[inline]
    pub(super) fn try_create_small(digits: Digits) -> Option<Self> {
        let mantissa = i64::try_from(digits.get_mantissa()?).ok()?;
        create_small(if digits.negative { -mantissa } else { mantissa }, digits.get_scale())
    }

    /// Parses the output of [`Decimal::write`], or a number with an exponent. Returns `None` for other text, and for a
    /// number of more than 4,000 digits.
    pub fn parse(text: Text) -> Option<Self> {
        let digits = Digits::parse(text, b'.')?;
        (text.len() + digits.exponent.unsigned_abs() as usize <= MAX_RECORD_LENGTH).then(|| digits.into())
    }

    /// Parses a number with a decimal point and no formatting, within the limits for the numbers of a table.
    pub fn parse_literal(text: Text) -> Option<Self> {
        check_range(Digits::parse(text, b'.')?, text.len()).ok().map(Self::from)
    }

    pub fn to_big(&self) -> Cow<'_, BigDecimal> {
        match self {
            Self::Small { mantissa, scale } => Cow::Owned(BigDecimal::new((*mantissa).into(), (*scale).into())),
            Self::Big(big) => Cow::Borrowed(big),
        }
    }

    /// The value, if it is an integer in the range of `i64`.
    pub fn to_i64(&self) -> Option<i64> {
        match self {
            Self::Small { mantissa, scale: 0 } => Some(*mantissa),
            _ => Some(self.to_big()).filter(|big| big.is_integer())?.to_i64(),
        }
    }

    pub fn is_zero(&self) -> bool {
        match self {
            Self::Small { mantissa, .. } => *mantissa == 0,
            Self::Big(big) => big.is_zero(),
        }
    }

    pub fn is_negative(&self) -> bool {
        match self {
            Self::Small { mantissa, .. } => *mantissa < 0,
            Self::Big(big) => big.is_negative(),
        }
    }

    /// An estimate of the bytes that the value owns on the heap.
    pub fn heap_size(&self) -> usize {
        match self {
            Self::Small { .. } => 0,
            Self::Big(big) => 2 * size_of::<BigDecimal>() + big.as_bigint_and_scale().0.bits() as usize / 8,
        }
    }

    /// The remainder of truncated division, which has the sign of `self`. Returns `None` if `divisor` is zero.
    pub fn checked_rem(&self, divisor: &Self) -> Option<Self> {
        if divisor.is_zero() {
            return None;
        }
        Some(match self.align(divisor) {
            Some(aligned) => Self::from_i128(aligned.left % aligned.right, aligned.scale),
            None => (&*self.to_big() % &*divisor.to_big()).into(),
        })
    }

    /// Rounds half away from zero, to `target_scale` digits after the decimal point, or before it if negative.
    pub fn round(&self, target_scale: i64) -> Self {
        if let Self::Small { mantissa, scale } = *self
            && let Ok(target_scale) = u8::try_from(target_scale)
            && let Some(&divisor) = POWERS_OF_TEN.get(usize::from(scale.saturating_sub(target_scale)))
        {
            let rounded = i128::from((mantissa.unsigned_abs() + divisor / 2) / divisor);
            return Self::from_i128(if mantissa < 0 { -rounded } else { rounded }, scale.min(target_scale));
        }
        self.round_big(target_scale, RoundingMode::HalfUp)
    }

    /// The largest integer that does not exceed `self`.
    pub fn floor(&self) -> Self {
        match *self {
            Self::Small { mantissa, scale: scale @ ..=18 } => {
                mantissa.div_euclid(POWERS_OF_TEN[usize::from(scale)] as i64).into()
            }
            _ => self.round_big(0, RoundingMode::Floor),
        }
    }

    fn round_big(&self, target_scale: i64, mode: RoundingMode) -> Self {
        let big = self.to_big();
        // Clamping does not change the result, and bounds the number of zeros that rounding pads with.
        let min_scale = (big.fractional_digit_count() - big.digits() as i64 - 1).min(0);
        big.with_scale_round(target_scale.clamp(min_scale, big.fractional_digit_count()), mode).into()
    }

    /// Appends the value with a decimal point, no exponent and no trailing zeros.
    #[inline]
    pub fn write(&self, out: &mut Buffer) {
        match self {
            Self::Small { mantissa, scale } => write_fixed_point((*mantissa).into(), *scale, out),
            Self::Big(big) => _ = out.push(&big.normalized().to_plain_string()),
        }
    }

    #[inline(always)]
    fn to_fixed_point(&self) -> Option<FixedPoint> {
        match *self {
            Self::Small { mantissa, scale } => Some(FixedPoint { mantissa, scale }),
            Self::Big(_) => None,
        }
    }

    /// Returns `None` unless both operands are small, and their scales differ by at most 18.
    #[inline(always)]
    pub(super) fn align(&self, other: &Self) -> Option<AlignedMantissas> {
        self.to_fixed_point()?.align(other.to_fixed_point()?)
    }

    /// Applies `operation` to two small operands. Returns `None` if it fails, or if an operand is big.
    #[inline(always)]
    fn apply_to_small(
        &self,
        other: &Self,
        operation: fn(FixedPoint, FixedPoint) -> Option<FixedPoint>,
    ) -> Option<Self> {
        let FixedPoint { mantissa, scale } = operation(self.to_fixed_point()?, other.to_fixed_point()?)?;
        Some(Self::Small { mantissa, scale })
    }

    #[cold]
    fn compare_big(&self, other: &Self) -> Ordering {
        self.to_big().cmp(&other.to_big())
    }
}

/// Appends `mantissa / 10^scale` in the format of [`Decimal::write`], without allocating.
pub fn write_fixed_point(mantissa: i128, scale: u8, out: &mut Buffer) {
    if mantissa < 0 {
        out.push_byte(b'-');
    }
    let mut formatter = itoa::Buffer::new();
    let digits = match u64::try_from(mantissa.unsigned_abs()) {
        Ok(integer) if scale == 0 || integer == 0 => {
            out.push_number(integer);
            return;
        }
        Ok(absolute_value) => formatter.format(absolute_value),
        Err(_) => formatter.format(mantissa.unsigned_abs()),
    };
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale.into()));
    out.push(if whole.is_empty() { "0" } else { whole });
    let trimmed_fraction = fraction.trim_end_matches('0');
    if !trimmed_fraction.is_empty() {
        out.push_byte(b'.').extend_by(usize::from(scale) - fraction.len()).fill(b'0');
        out.push(trimmed_fraction);
    }
}

impl Default for Decimal {
    fn default() -> Self {
        Self::ZERO
    }
}

impl From<i64> for Decimal {
    fn from(integer: i64) -> Self {
        Self::Small { mantissa: integer, scale: 0 }
    }
}

impl From<BigDecimal> for Decimal {
    /// Uses the small representation if the mantissa and the scale of `big` fit.
    fn from(big: BigDecimal) -> Self {
        let (mantissa, scale) = big.as_bigint_and_scale();
        match mantissa.to_i64().and_then(|mantissa| create_small(mantissa, scale)) {
            Some(small) => small,
            None => Self::Big(Box::new(big)),
        }
    }
}

impl From<Digits<'_>> for Decimal {
    #[inline]
    fn from(digits: Digits) -> Self {
        Self::try_create_small(digits).unwrap_or_else(|| convert_long_digits(digits))
    }
}

/// `mantissa / 10^scale` as a [`Decimal::Small`], if it fits.
#[inline]
fn create_small(mantissa: i64, scale: i64) -> Option<Decimal> {
    if scale >= 0 {
        return Some(Decimal::Small { mantissa, scale: scale.try_into().ok()? });
    }
    let factor = 10_i64.checked_pow(scale.unsigned_abs().try_into().ok()?)?;
    mantissa.checked_mul(factor).map(Decimal::from)
}

#[cold]
fn convert_long_digits(digits: Digits) -> Decimal {
    let text: Vec<u8> = digits.iter().collect();
    let mantissa = BigInt::parse_bytes(&text, 10).unwrap_or_default();
    // Without its trailing zeros, a number such as 1.50000000000000000000 is small.
    BigDecimal::new(if digits.negative { -mantissa } else { mantissa }, digits.get_scale()).normalized().into()
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let compare_small = || self.to_fixed_point()?.checked_cmp(other.to_fixed_point()?);
        compare_small().unwrap_or_else(|| self.compare_big(other))
    }
}

impl PartialOrd for Decimal {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Add for &Decimal {
    type Output = Decimal;

    #[inline]
    fn add(self, other: Self) -> Decimal {
        self.apply_to_small(other, FixedPoint::checked_add)
            .unwrap_or_else(|| (&*self.to_big() + &*other.to_big()).into())
    }
}

impl Sub for &Decimal {
    type Output = Decimal;

    #[inline]
    fn sub(self, other: Self) -> Decimal {
        self.apply_to_small(other, FixedPoint::checked_sub)
            .unwrap_or_else(|| (&*self.to_big() - &*other.to_big()).into())
    }
}

impl Mul for &Decimal {
    type Output = Decimal;

    #[inline]
    fn mul(self, other: Self) -> Decimal {
        self.apply_to_small(other, FixedPoint::checked_mul)
            .unwrap_or_else(|| (&*self.to_big() * &*other.to_big()).into())
    }
}

impl Neg for &Decimal {
    type Output = Decimal;

    fn neg(self) -> Decimal {
        &Decimal::ZERO - self
    }
}
