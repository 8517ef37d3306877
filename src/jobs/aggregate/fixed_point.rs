//! [`FixedPointSummary`]: the sum, minimum and maximum of numbers that fit in 128 bits.

use crate::table::value::Decimal;

/// The powers of ten that fit in an `i64`.
pub const POWERS_OF_TEN: [i64; 19] = {
    let mut powers = [1; 19];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// Each number is in units of `10^-scale`, where `scale` is the largest of any input.
#[derive(Clone, Copy)]
#[repr(Rust, packed(8))]
pub struct FixedPointSummary {
    pub sum: i128,
    pub min: i128,
    pub max: i128,
    pub scale: u8,
}

impl Default for FixedPointSummary {
    fn default() -> Self {
        Self { sum: 0, min: i128::MAX, max: i128::MIN, scale: 0 }
    }
}

impl FixedPointSummary {
    #[inline(always)]
    pub fn from_number(mantissa: i64, scale: u8) -> Self {
        Self { sum: mantissa.into(), min: mantissa.into(), max: mantissa.into(), scale }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.min > self.max
    }

    /// Adds `mantissa / 10^scale`. Returns `false`, and changes nothing, if that needs [`FixedPointSummary::try_merge`].
    #[inline(always)]
    pub fn try_add(&mut self, mantissa: i64, scale: u8) -> bool {
        let Some(&factor) = POWERS_OF_TEN.get(usize::from(self.scale).wrapping_sub(scale.into())) else { return false };
        let units = i128::from(mantissa) * i128::from(factor);
        let Some(sum) = self.sum.checked_add(units) else { return false };
        self.sum = sum;
        if units < self.min || units > self.max {
            std::hint::cold_path();
            (self.min, self.max) = (self.min.min(units), self.max.max(units));
        }
        true
    }

    /// Adds the numbers of `other`. Returns `false`, and changes nothing, if that overflows.
    #[inline(always)]
    pub fn try_merge(&mut self, other: &Self) -> bool {
        if self.is_empty() {
            *self = *other;
        } else if !other.is_empty() {
            let scale = self.scale.max(other.scale);
            let (Some(left), Some(right)) = (self.rescale(scale), other.rescale(scale)) else { return false };
            let Some(sum) = left.sum.checked_add(right.sum) else { return false };
            *self = Self { sum, min: left.min.min(right.min), max: left.max.max(right.max), scale };
        }
        true
    }

    #[inline(always)]
    pub fn rescale(self, scale: u8) -> Option<Self> {
        if scale == self.scale {
            return Some(self);
        }
        let convert = |units| convert_units(units, self.scale, scale);
        Some(Self { sum: convert(self.sum)?, min: convert(self.min)?, max: convert(self.max)?, scale })
    }

    pub fn to_decimal(self, units: i128) -> Decimal {
        Decimal::from_i128(units, self.scale)
    }
}

/// Converts `units` of `10^-scale` to units of `10^-target_scale`. `None` if they overflow or would be rounded.
#[inline(always)]
pub fn convert_units(units: i128, scale: u8, target_scale: u8) -> Option<i128> {
    let exponent = target_scale.checked_sub(scale)?;
    match (i64::try_from(units), POWERS_OF_TEN.get(usize::from(exponent))) {
        (Ok(units), Some(&factor)) => Some(i128::from(units) * i128::from(factor)),
        _ => units.checked_mul(10i128.checked_pow(exponent.into())?),
    }
}
