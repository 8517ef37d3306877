//! [`AccumulatorColumn`]: the accumulators of one numeric column, indexed by group.

use std::mem;

use prefetch_index::prefetch_index;

use super::accumulator::Accumulator;
use super::fixed_point::{FixedPointSummary, POWERS_OF_TEN};
use crate::engine::shuffle::huge_pages::HugePageArray;
use crate::table::batch::Batch;
use crate::table::value::Value;

/// Beyond this size, the accumulators are unlikely to be in the CPU cache.
const PREFETCH_THRESHOLD_BYTES: usize = 128 << 10;

/// A column starts compact, and becomes general at the first value that a [`CompactAccumulator`] cannot hold. Each
/// array may be longer than the number of groups.
pub enum AccumulatorColumn {
    Compact(HugePageArray<CompactAccumulator>),
    General { accumulators: HugePageArray<Accumulator>, heap_bytes: usize },
}

impl AccumulatorColumn {
    pub fn new() -> Self {
        Self::Compact(HugePageArray::new(0))
    }

    /// Adds each of `values` to the group at the same index of `group_indices`. A value that conflicts with its group
    /// rejects its row of `batch`, with a fatal error.
    pub fn update(&mut self, batch: Batch, values: &[Value], group_indices: &[u32], group_count: usize) {
        let mut added_count = 0;
        if let Self::Compact(compact_accumulators) = self {
            prepare_array(compact_accumulators, group_indices, group_count);
            added_count = add_compact_values(compact_accumulators, values, group_indices);
            if added_count == values.len() {
                return;
            }
            let mut accumulators = HugePageArray::new(compact_accumulators.len());
            for (accumulator, compact_accumulator) in accumulators.iter_mut().zip(compact_accumulators.iter()) {
                compact_accumulator.store(accumulator);
            }
            *self = Self::General { accumulators, heap_bytes: 0 };
        }

        let Self::General { accumulators, heap_bytes } = self else { unreachable!("the column was converted") };
        prepare_array(accumulators, group_indices, group_count);
        for (row_index, (&group, value)) in group_indices.iter().zip(values).enumerate().skip(added_count) {
            let accumulator = &mut accumulators[group as usize];
            if !accumulator.try_add(value) {
                *heap_bytes -= accumulator.heap_size();
                if let Err(error) = accumulator.add(value) {
                    batch.reject(row_index, error);
                }
                *heap_bytes += accumulator.heap_size();
            }
        }
    }

    /// Moves the accumulator of `group` to `destination`, and leaves an empty one.
    #[inline(always)]
    pub fn take(&mut self, group: usize, destination: &mut Accumulator) {
        match self {
            Self::Compact(accumulators) => mem::take(&mut accumulators[group]).store(destination),
            Self::General { accumulators, heap_bytes } => {
                *heap_bytes -= accumulators[group].heap_size();
                *destination = mem::take(&mut accumulators[group]);
            }
        }
    }

    /// The memory that `group_count` groups use.
    pub fn measure_bytes(&self, group_count: usize) -> usize {
        match self {
            Self::Compact(_) => group_count * size_of::<CompactAccumulator>(),
            Self::General { heap_bytes, .. } => group_count * size_of::<Accumulator>() + heap_bytes,
        }
    }
}

/// Grows `array` to at least `group_count` elements, and prefetches those at `group_indices`.
fn prepare_array<T: Default>(array: &mut HugePageArray<T>, group_indices: &[u32], group_count: usize) {
    if group_count > array.len() {
        let mut larger_array = HugePageArray::new(group_count.max(2 * array.len()));
        larger_array[..array.len()].swap_with_slice(array);
        *array = larger_array;
    }
    if group_count * size_of::<T>() > PREFETCH_THRESHOLD_BYTES {
        group_indices.iter().for_each(|&group| prefetch_index(&array[..], group as usize));
    }
}

/// Returns the number of values that were added before the first that does not fit.
fn add_compact_values(accumulators: &mut [CompactAccumulator], values: &[Value], group_indices: &[u32]) -> usize {
    let is_too_large = |(&group, value): (&u32, &Value)| match *value {
        Value::Number { mantissa, scale, currency: None } => {
            accumulators[group as usize].add(mantissa, scale).is_none()
        }
        _ => !value.is_null(),
    };
    group_indices.iter().zip(values).position(is_too_large).unwrap_or(values.len())
}

/// An [`Accumulator`] of numbers that fit in 64 bits, in units of `10^-scale`. Two fit in a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct CompactAccumulator {
    sum: i64,
    min: i64,
    max: i64,
    count: u32,
    scale: u8,
}

impl Default for CompactAccumulator {
    fn default() -> Self {
        Self { sum: 0, min: i64::MAX, max: i64::MIN, count: 0, scale: 0 }
    }
}

impl CompactAccumulator {
    /// Adds `mantissa / 10^scale`. On overflow it returns `None`, and the accumulator keeps its value.
    #[inline(always)]
    fn add(&mut self, mantissa: i64, scale: u8) -> Option<()> {
        if scale > self.scale {
            std::hint::cold_path();
            self.rescale(scale)?;
        }
        let units = mantissa.checked_mul(*POWERS_OF_TEN.get(usize::from(self.scale - scale))?)?;
        (self.sum, self.count) = (self.sum.checked_add(units)?, self.count.checked_add(1)?);
        self.min = self.min.min(units);
        self.max = self.max.max(units);
        Some(())
    }

    #[inline(always)]
    fn rescale(&mut self, scale: u8) -> Option<()> {
        if self.count > 0 {
            let factor = *POWERS_OF_TEN.get(usize::from(scale - self.scale))?;
            (self.sum, self.min, self.max) =
                (self.sum.checked_mul(factor)?, self.min.checked_mul(factor)?, self.max.checked_mul(factor)?);
        }
        self.scale = scale;
        Some(())
    }

    #[inline(always)]
    fn store(self, destination: &mut Accumulator) {
        let numbers = match self.count {
            0 => FixedPointSummary::default(),
            _ => FixedPointSummary {
                sum: self.sum.into(),
                min: self.min.into(),
                max: self.max.into(),
                scale: self.scale,
            },
        };
        destination.set_numbers(self.count.into(), numbers);
    }
}
