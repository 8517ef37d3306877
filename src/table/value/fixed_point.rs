//! [`FixedPoint`]: the arithmetic of numbers whose mantissa fits in 64 bits.

use std::cmp::Ordering;

use crate::text::digits::POWERS_OF_TEN;

/// The largest exponent of a power of ten that fits in an `i64`.
const MAX_SCALE_DIFFERENCE: usize = 18;

/// `mantissa / 10^scale`. An operation returns `None` if it needs more precision.
#[derive(Clone, Copy)]
pub struct FixedPoint {
    pub mantissa: i64,
    pub scale: u8,
}

/// Two mantissas, converted to a common scale. Their sum and their difference cannot overflow.
pub(super) struct AlignedMantissas {
    pub left: i128,
    pub right: i128,
    pub scale: u8,
}

impl FixedPoint {
    #[inline(always)]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let aligned = self.align(other)?;
        Some(Self { mantissa: (aligned.left + aligned.right).try_into().ok()?, scale: aligned.scale })
    }

    #[inline(always)]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.checked_add(Self { mantissa: other.mantissa.checked_neg()?, ..other })
    }

    #[inline(always)]
    pub fn checked_mul(self, other: Self) -> Option<Self> {
        Some(Self { mantissa: self.mantissa.checked_mul(other.mantissa)?, scale: self.scale.checked_add(other.scale)? })
    }

    #[inline(always)]
    pub fn checked_cmp(self, other: Self) -> Option<Ordering> {
        self.align(other).map(|aligned| aligned.left.cmp(&aligned.right))
    }

    /// Both mantissas are multiplied even if the scales are equal, as a branch on them would often be mispredicted.
    #[inline(always)]
    pub(super) fn align(self, other: Self) -> Option<AlignedMantissas> {
        let scale = self.scale.max(other.scale);
        let rescale = |number: Self| {
            let factor = *POWERS_OF_TEN[..=MAX_SCALE_DIFFERENCE].get(usize::from(scale - number.scale))?;
            Some(i128::from(number.mantissa) * i128::from(factor as i64))
        };
        Some(AlignedMantissas { left: rescale(self)?, right: rescale(other)?, scale })
    }
}
