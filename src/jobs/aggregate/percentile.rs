//! `--median` and `--percentile`: exact selection in bounded memory.
//!
//! A mapper packs the numbers of a group into few records. The reducer spools them, and selects the numbers at the
//! required ranks without sorting them.

use anyhow::Context;

use super::accumulator::Accumulator;
use super::binary::{Decoder, count_significant_bytes, push_text};
use super::fixed_point::convert_units;
use super::group_state::describe_options_mismatch;
use crate::table::value::{Decimal, Value};
use crate::{Buffer, Result, Spool};

/// A pack is emitted when it reaches this size.
pub const PACK_BYTES: usize = 4 << 10;

/// In a pack, this stands in place of the scale before a number that is written as text.
const TEXT_MARKER: u8 = u8::MAX;

/// Each pass over a group that does not fit in memory narrows the candidates by about this factor.
const PIVOT_COUNT: u64 = 1024;

/// Appends `value` to `pack`, unless it is NULL.
#[inline(always)]
pub fn push_number(value: &Value, pack: &mut Vec<u8>) {
    match *value {
        Value::Number { mantissa, scale, .. } if scale != TEXT_MARKER => {
            // The format of `push_integer`, after the scale.
            let byte_count = count_significant_bytes(mantissa);
            let end = pack.len() + 2 + byte_count;
            pack.extend_from_slice(&[scale, byte_count as u8]);
            pack.extend_from_slice(&mantissa.to_le_bytes());
            pack.truncate(end);
        }
        _ => value.to_decimal().into_iter().for_each(|number| push_number_as_text(&number, pack)),
    }
}

#[cold]
fn push_number_as_text(number: &Decimal, pack: &mut Vec<u8>) {
    let (mut text, mut encoded_text) = (Buffer::default(), Buffer::default());
    number.write(&mut text);
    push_text(text.text(), encoded_text.push_byte(TEXT_MARKER));
    pack.extend_from_slice(&encoded_text);
}

#[inline(always)]
fn read_number(decoder: &mut Decoder) -> Option<Decimal> {
    match decoder.read_byte()? {
        TEXT_MARKER => Decimal::parse(decoder.read_text()?),
        scale => Some(Decimal::Small { mantissa: decoder.read_integer()?, scale }),
    }
}

/// The numbers of one column in the group that is being reduced.
pub struct GroupNumbers<'a> {
    pub packs: Spool<'a>,
    pub memory_limit: usize,
}

impl GroupNumbers<'_> {
    /// The `percent`th percentile, with linear interpolation. `accumulator` summarizes the same numbers.
    pub fn compute_percentile(&self, percent: &Decimal, accumulator: &Accumulator) -> Result<Option<Decimal>> {
        let Some(last_rank) = accumulator.count.checked_sub(1) else { return Ok(None) };
        let fraction = percent * &Decimal::Small { mantissa: 1, scale: 2 };
        let position = &fraction * &Decimal::from_i128(last_rank.into(), 0);
        let lower_rank = position.floor().to_i64().context("the group has too many numbers")?.cast_unsigned();
        let ranks = [lower_rank, last_rank.min(lower_rank + 1)];

        // Integers compare several times as fast as decimals. A number that does not convert fails the attempt.
        let select_as_integers = |common_scale| {
            let to_units = |number| match number {
                Decimal::Small { mantissa, scale } => convert_units(mantissa.into(), scale, common_scale),
                _ => None,
            };
            let units = self.select(ranks, accumulator.count, to_units).ok()?;
            Some(units.map(|units| Decimal::from_i128(units, common_scale)))
        };
        let [lower, upper] = match accumulator.get_common_scale().and_then(select_as_integers) {
            Some(numbers) => numbers,
            None => self.select(ranks, accumulator.count, Some)?,
        };
        let weight = &position - &position.floor();
        Ok(Some(&lower + &(&weight * &(&upper - &lower))))
    }

    /// The numbers at `ranks`, which are equal or consecutive, among `count` numbers in ascending order.
    fn select<T: Ord + Clone>(
        &self,
        ranks: [u64; 2],
        count: u64,
        convert: impl Fn(Decimal) -> Option<T>,
    ) -> Result<[T; 2]> {
        let selector = Selector { packs: &self.packs, convert };
        let max_candidate_count = (self.memory_limit / size_of::<T>()).max(PIVOT_COUNT as usize) as u64;
        if count > max_candidate_count {
            let [lower, upper] = ranks.map(|rank| selector.select_by_narrowing(rank, count, max_candidate_count));
            return Ok([lower?, upper?]);
        }
        let mut numbers = selector.collect(&Interval::ALL, count, 1)?;
        let (_, lower, greater_numbers) = numbers.select_nth_unstable(ranks[0] as usize);
        Ok([lower.clone(), greater_numbers.iter().min().unwrap_or(lower).clone()])
    }
}

/// The numbers strictly between two bounds. A missing bound is infinite.
struct Interval<T> {
    lower_bound: Option<T>,
    upper_bound: Option<T>,
}

impl<T: Ord> Interval<T> {
    const ALL: Self = Self { lower_bound: None, upper_bound: None };

    #[inline(always)]
    fn contains(&self, number: &T) -> bool {
        self.lower_bound.as_ref().is_none_or(|bound| number > bound)
            && self.upper_bound.as_ref().is_none_or(|bound| number < bound)
    }
}

/// Makes passes over the packs, with each number converted to a type that is quick to compare.
struct Selector<'s, F> {
    packs: &'s Spool<'s>,
    convert: F,
}

impl<T: Ord + Clone, F: Fn(Decimal) -> Option<T>> Selector<'_, F> {
    #[inline(always)]
    fn for_each_in(&self, interval: &Interval<T>, mut visit: impl FnMut(T)) -> Result<()> {
        self.packs.each(|pack| {
            let mut decoder = Decoder { remainder: pack };
            while !decoder.remainder.is_empty() {
                let number = read_number(&mut decoder).and_then(&self.convert).ok_or_else(describe_options_mismatch)?;
                if interval.contains(&number) {
                    visit(number);
                }
            }
            Ok(())
        })
    }

    /// Every `stride`th of the `count` numbers in `interval`.
    fn collect(&self, interval: &Interval<T>, count: u64, stride: u64) -> Result<Vec<T>> {
        let mut numbers = Vec::with_capacity(count.div_ceil(stride) as usize);
        let (mut visited_count, mut next_collected) = (0, 0);
        self.for_each_in(interval, |number| {
            if visited_count == next_collected && visited_count < count {
                numbers.push(number);
                next_collected += stride;
            }
            visited_count += 1;
        })?;
        if visited_count == count { Ok(numbers) } else { Err(describe_options_mismatch()) }
    }

    /// Splits the candidates at sampled pivots, and keeps the part that contains `rank`, until that fits in memory.
    fn select_by_narrowing(&self, mut rank: u64, mut count: u64, max_candidate_count: u64) -> Result<T> {
        let mut interval = Interval::ALL;
        while count > max_candidate_count {
            let mut pivots = self.collect(&interval, count, count / PIVOT_COUNT)?;
            pivots.sort_unstable();
            pivots.dedup();
            // Bin `2 * i` has the numbers just below pivot `i`, and bin `2 * i + 1` those equal to it.
            let mut bin_counts = vec![0u64; 2 * pivots.len() + 1];
            self.for_each_in(&interval, |number| {
                bin_counts[pivots.binary_search(&number).map_or_else(|index| 2 * index, |index| 2 * index + 1)] += 1;
            })?;

            let mut bin = 0;
            while rank >= bin_counts[bin] {
                rank -= bin_counts[bin];
                bin += 1;
            }
            if bin % 2 == 1 {
                return Ok(pivots.swap_remove(bin / 2));
            }
            count = bin_counts[bin];
            interval.lower_bound = pivots[..bin / 2].last().cloned().or(interval.lower_bound);
            interval.upper_bound = pivots.get(bin / 2).cloned().or(interval.upper_bound);
        }
        Ok(self.collect(&interval, count, 1)?.select_nth_unstable(rank as usize).1.clone())
    }
}
