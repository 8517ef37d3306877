//! The inexact operations on [`Decimal`]. Each result is rounded once to a double, and continues as the shortest
//! decimal that converts back to that double.

use bigdecimal::num_bigint::BigUint;
use bigdecimal::{BigDecimal, ToPrimitive, Zero};

use super::decimal::Decimal;
use crate::text::Text;

/// The precision of a quotient that is outside the range of normal doubles.
const OUT_OF_RANGE_DIGIT_COUNT: u64 = 17;
/// An integer quotient with this many bits, whose last bit is set if there is a remainder, rounds to the same double
/// as the exact quotient: it has the 53 bits of the result, a rounding bit and a sticky bit.
const MIN_QUOTIENT_BITS: u32 = f64::MANTISSA_DIGITS + 2;

impl Decimal {
    /// `self / divisor`, or `None` if `divisor` is zero. Outside the range of doubles, the result has 17 digits.
    pub fn checked_div(&self, divisor: &Self) -> Option<Self> {
        if divisor.is_zero() {
            return None;
        }
        let divide_small = || {
            let aligned = self.align(divisor)?;
            divide_integers(aligned.left * aligned.right.signum(), aligned.right.unsigned_abs())
        };
        Some(divide_small().map_or_else(|| divide_big(&self.to_big(), &divisor.to_big()), Self::from_finite_double))
    }

    /// The mean of `count` numbers whose sum is `mantissa / 10^scale`, or `None` if `count` is zero. The result equals
    /// that of [`Decimal::checked_div`], but a mantissa beyond 64 bits causes no allocation.
    pub fn compute_mean(mantissa: i128, scale: u8, count: u64) -> Option<Self> {
        // 10^scale is 5^scale * 2^scale, and dividing a double by a power of two is exact.
        let divide_small = || {
            let divisor = 5_u128.checked_pow(scale.into())?.checked_mul(count.into()).filter(|&divisor| divisor > 0)?;
            Some(divide_integers(mantissa, divisor)? * compute_power_of_two(-i64::from(scale)))
        };
        match divide_small() {
            Some(mean) => Some(Self::from_finite_double(mean)),
            None => Self::from_i128(mantissa, scale).checked_div(&Self::from_i128(count.into(), 0)),
        }
    }

    /// The natural logarithm, or `None` unless `self` is positive.
    pub fn compute_logarithm(&self) -> Option<Self> {
        if self.is_negative() || self.is_zero() {
            return None;
        }
        let convert_small = || {
            let aligned = self.align(&Self::from(1))?;
            divide_integers(aligned.left, aligned.right.unsigned_abs())
        };
        let logarithm = match convert_small().or_else(|| divide_big_to_double(&self.to_big(), &1.into())) {
            Some(double) => double.ln(),
            None => {
                let big = self.to_big();
                let exponent = big.order_of_magnitude();
                let significand = &*big * BigDecimal::new(1.into(), exponent);
                significand.to_f64()?.ln() + exponent as f64 * std::f64::consts::LN_10
            }
        };
        Some(Self::from_finite_double(logarithm))
    }

    fn from_finite_double(double: f64) -> Self {
        Self::parse(Text::from(zmij::Buffer::new().format_finite(double)))
            .expect("a finite double is formatted as a number")
    }
}

/// The correctly rounded quotient, or `None` if `divisor`, which must not be zero, is too large for 128-bit division.
fn divide_integers(dividend: i128, divisor: u128) -> Option<f64> {
    let absolute_dividend = dividend.unsigned_abs();
    if (absolute_dividend | divisor) >> f64::MANTISSA_DIGITS == 0 {
        // Both conversions are exact.
        return Some(dividend as i64 as f64 / divisor as i64 as f64);
    }
    if dividend == 0 {
        return Some(0.0);
    }
    if divisor.leading_zeros() < MIN_QUOTIENT_BITS {
        return None;
    }
    let shift = absolute_dividend.leading_zeros();
    let shifted_dividend = absolute_dividend << shift;
    let quotient = shifted_dividend / divisor;
    let sticky_bit = u128::from(quotient * divisor != shifted_dividend);
    let double = (quotient | sticky_bit) as f64 * compute_power_of_two(-i64::from(shift));
    Some(if dividend < 0 { -double } else { double })
}

#[cold]
fn divide_big(dividend: &BigDecimal, divisor: &BigDecimal) -> Decimal {
    match divide_big_to_double(dividend, divisor) {
        Some(double) => Decimal::from_finite_double(double),
        None => (dividend / divisor).with_prec(OUT_OF_RANGE_DIGIT_COUNT).normalized().into(),
    }
}

/// The correctly rounded quotient, or `None` if it is neither zero nor a normal double.
fn divide_big_to_double(dividend: &BigDecimal, divisor: &BigDecimal) -> Option<f64> {
    if dividend.is_zero() {
        return Some(0.0);
    }
    let scale = dividend.fractional_digit_count().max(divisor.fractional_digit_count());
    let to_integer =
        |number: &BigDecimal| -> BigUint { number.with_scale(scale).into_bigint_and_scale().0.into_parts().1 };
    let mut numerator = to_integer(dividend);
    let mut denominator = to_integer(divisor);
    // After the shift, the quotient has 64 or 65 bits.
    let exponent = numerator.bits() as i64 - denominator.bits() as i64;
    if exponent < 64 {
        numerator <<= 64 - exponent;
    } else {
        denominator <<= exponent - 64;
    }
    let sticky_bit = u128::from(!(&numerator % &denominator).is_zero());
    let quotient = (numerator / denominator).to_u128()? | sticky_bit;
    let significand = quotient as f64 * compute_power_of_two(-64);
    // The power of two is applied in two halves, each of which is a normal double.
    let exponent = exponent.clamp(-2000, 2000);
    let double = significand * compute_power_of_two(exponent / 2) * compute_power_of_two(exponent - exponent / 2);
    double.is_normal().then_some(if dividend.sign() == divisor.sign() { double } else { -double })
}

/// `2^exponent`, for an `exponent` in `-1022..=1023`.
fn compute_power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
