//! [`Accumulator`]: the count, exact sum, minimum and maximum of one column in one group.
//!
//! These share an accumulator because a record holds all four, whichever functions the job prints.

use anyhow::{Error, Result};

use super::binary::{Decoder, push_integer, push_text};
use super::fixed_point::FixedPointSummary;
use crate::table::value::{Currency, DateTime, Decimal, Value, write_fixed_point};
use crate::{Buffer, Fold, Text, fatal};

/// The first byte of [`Accumulator::encode`].
const EMPTY_TAG: u8 = 0;
const SINGLE_NUMBER_TAG: u8 = 1;
const FIXED_POINT_TAG: u8 = 2;
const TEXT_TAG: u8 = 3;

#[derive(Clone, Copy)]
pub enum Statistic {
    Sum,
    Min,
    Max,
}

#[derive(Clone, Default)]
pub struct Accumulator {
    /// The number of values that are not NULL.
    pub count: u64,
    numbers: FixedPointSummary,
    /// Kept apart, so that a few such values do not slow down the others.
    rare_values: Option<Box<RareValues>>,
    currency: Option<Currency>,
}

/// Numbers that overflow [`FixedPointSummary`], and dates.
#[derive(Clone, Default)]
struct RareValues {
    sum: Decimal,
    number_range: Option<ValueRange<Decimal>>,
    date_range: Option<ValueRange<DateTime>>,
}

#[derive(Clone)]
pub struct ValueRange<T> {
    pub min: T,
    pub max: T,
}

fn merge_ranges<T: Ord>(left: Option<ValueRange<T>>, right: Option<ValueRange<T>>) -> Option<ValueRange<T>> {
    let ranges = left.into_iter().chain(right);
    ranges.reduce(|left, right| ValueRange { min: left.min.min(right.min), max: left.max.max(right.max) })
}

impl RareValues {
    fn merge(&mut self, other: &Self) {
        self.sum = &self.sum + &other.sum;
        self.number_range = merge_ranges(self.number_range.take(), other.number_range.clone());
        self.date_range = merge_ranges(self.date_range.take(), other.date_range.clone());
    }

    fn from_summary(summary: FixedPointSummary) -> Self {
        let get_range = || ValueRange { min: summary.to_decimal(summary.min), max: summary.to_decimal(summary.max) };
        Self {
            sum: summary.to_decimal(summary.sum),
            number_range: (!summary.is_empty()).then(get_range),
            date_range: None,
        }
    }
}

impl Accumulator {
    /// Replaces `self` with the accumulator of `count` numbers without a currency.
    #[inline(always)]
    pub fn set_numbers(&mut self, count: u64, numbers: FixedPointSummary) {
        (self.count, self.numbers) = (count, numbers);
        (self.rare_values, self.currency) = (None, None);
    }

    /// The fast path of [`Accumulator::add`]. Returns `false`, and changes nothing, if `value` needs that method.
    #[inline(always)]
    pub fn try_add(&mut self, value: &Value) -> bool {
        let Value::Number { mantissa, scale, currency } = *value else { return value.is_null() };
        if self.count == 0 {
            self.numbers = FixedPointSummary::from_number(mantissa, scale);
            (self.count, self.currency) = (1, currency);
            return true;
        }
        let is_added = (currency.is_none() || currency == self.currency)
            && self.get_date_range().is_none()
            && self.numbers.try_add(mantissa, scale);
        self.count += u64::from(is_added);
        is_added
    }

    /// Adds a number or a date. Fails if the group has another currency, or would mix numbers and dates.
    #[inline(never)]
    pub fn add(&mut self, value: &Value) -> Result<()> {
        match *value {
            Value::Date(date)
                if let Some(RareValues { date_range: range @ Some(_), .. }) = self.rare_values.as_deref_mut() =>
            {
                *range = merge_ranges(range.take(), Some(ValueRange { min: date, max: date }));
                self.count += 1;
                Ok(())
            }
            Value::Date(date) => self.merge(&Self::from_dates(1, ValueRange { min: date, max: date })),
            _ => {
                let number = value.to_decimal().expect("the column was converted to numbers and dates");
                self.merge(&Self { currency: value.get_currency(), ..Self::from_number(number) })
            }
        }
    }

    fn from_number(number: Decimal) -> Self {
        match number {
            Decimal::Small { mantissa, scale } => {
                Self { count: 1, numbers: FixedPointSummary::from_number(mantissa, scale), ..Self::default() }
            }
            _ => Self::from_numbers(1, number.clone(), ValueRange { min: number.clone(), max: number }),
        }
    }

    fn from_numbers(count: u64, sum: Decimal, range: ValueRange<Decimal>) -> Self {
        let summarize = |number: &Decimal| match *number {
            Decimal::Small { mantissa, scale } => Some(FixedPointSummary::from_number(mantissa, scale)),
            _ => None,
        };
        let to_fixed_point = || {
            let mut extremes = summarize(&range.min)?;
            extremes.try_merge(&summarize(&range.max)?).then_some(())?;
            let sum = summarize(&sum)?;
            let scale = extremes.scale.max(sum.scale);
            Some(FixedPointSummary { sum: sum.rescale(scale)?.sum, ..extremes.rescale(scale)? })
        };
        match to_fixed_point() {
            Some(numbers) => Self { count, numbers, ..Self::default() },
            None => {
                let rare_values = RareValues { sum, number_range: Some(range), date_range: None };
                Self { count, rare_values: Some(rare_values.into()), ..Self::default() }
            }
        }
    }

    fn from_dates(count: u64, range: ValueRange<DateTime>) -> Self {
        let rare_values = RareValues { date_range: Some(range), ..RareValues::default() };
        Self { count, rare_values: Some(rare_values.into()), ..Self::default() }
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if let (Some(currency), Some(other_currency)) = (self.currency, other.currency)
            && currency != other_currency
        {
            return Err(describe_mixed_currencies(currency, other_currency));
        }
        if self.count > 0 && other.count > 0 && self.get_date_range().is_some() != other.get_date_range().is_some() {
            let hint = "pass --date-format if the numbers are dates, or --null for one that stands for no date";
            return Err(fatal("one group has both numbers and dates in a column", hint));
        }
        self.currency = self.currency.or(other.currency);
        if !self.numbers.try_merge(&other.numbers) {
            self.rare_values.get_or_insert_default().merge(&RareValues::from_summary(self.numbers));
            self.numbers = other.numbers;
        }
        if let Some(rare_values) = &other.rare_values {
            self.rare_values.get_or_insert_default().merge(rare_values);
        }
        self.count.merge(&other.count)
    }

    #[inline(always)]
    pub fn get_date_range(&self) -> Option<&ValueRange<DateTime>> {
        self.rare_values.as_ref()?.date_range.as_ref()
    }

    /// The scale at which the numbers of the group are likely to fit in an `i128`.
    pub fn get_common_scale(&self) -> Option<u8> {
        self.rare_values.is_none().then_some(self.numbers.scale)
    }

    #[inline(always)]
    pub fn heap_size(&self) -> usize {
        self.rare_values.as_ref().map_or(0, |values| size_of::<RareValues>() + 3 * values.sum.heap_size())
    }

    /// Appends a statistic of the group's numbers, of which there must be some.
    #[inline]
    pub fn write_statistic(&self, statistic: Statistic, out: &mut Buffer) {
        let FixedPointSummary { sum, min, max, scale } = self.numbers;
        match (&self.rare_values, statistic) {
            (None, Statistic::Sum) => write_fixed_point(sum, scale, out),
            (None, Statistic::Min) => write_fixed_point(min, scale, out),
            (None, Statistic::Max) => write_fixed_point(max, scale, out),
            (Some(_), _) => self.compute_statistic(statistic).write(out),
        }
    }

    fn compute_statistic(&self, statistic: Statistic) -> Decimal {
        let mut values = RareValues::from_summary(self.numbers);
        self.rare_values.iter().for_each(|rare_values| values.merge(rare_values));
        match statistic {
            Statistic::Sum => values.sum,
            Statistic::Min => values.number_range.map(|range| range.min).unwrap_or_default(),
            Statistic::Max => values.number_range.map(|range| range.max).unwrap_or_default(),
        }
    }

    /// The exact mean, rounded once to a double. `None` if the group has no number.
    pub fn compute_mean(&self) -> Option<Decimal> {
        match self.rare_values {
            None => Decimal::compute_mean(self.numbers.sum, self.numbers.scale, self.count),
            Some(_) => self.compute_statistic(Statistic::Sum).checked_div(&Decimal::from_i128(self.count.into(), 0)),
        }
    }
}

/// The two serialized forms.
impl Accumulator {
    /// Appends the text of a record: nothing, `NUMBER`, `COUNT SUM MIN MAX [CURRENCY]`, or `COUNT MIN MAX` for dates.
    pub fn write(&self, out: &mut Buffer) {
        if let Some(range) = self.get_date_range() {
            range.min.write(b'T', out.push_number(self.count).push_byte(b' '));
            range.max.write(b'T', out.push_byte(b' '));
        } else if self.count == 1 && self.currency.is_none() {
            self.write_statistic(Statistic::Sum, out);
        } else if self.count > 0 {
            out.push_number(self.count);
            for statistic in [Statistic::Sum, Statistic::Min, Statistic::Max] {
                self.write_statistic(statistic, out.push_byte(b' '));
            }
            if let Some(currency) = self.currency {
                write!(out, " {}", currency.get_symbol());
            }
        }
    }

    /// Parses what [`Accumulator::write`] appends.
    pub fn parse(text: Text) -> Option<Self> {
        let Some(count_end) = text.find([b' ']) else {
            return if text.is_empty() { Some(Self::default()) } else { Decimal::parse(text).map(Self::from_number) };
        };
        let mut count = 0;
        count.read(text.slice(0..count_end)).ok().filter(|()| count > 0)?;
        let mut tokens = text.skip(count_end + 1).split([b' ']);
        let accumulator = match [tokens.next(), tokens.next(), tokens.next(), tokens.next()] {
            [Some(min), Some(max), None, None] => {
                Self::from_dates(count, ValueRange { min: DateTime::parse(&min)?, max: DateTime::parse(&max)? })
            }
            [Some(sum), Some(min), Some(max), symbol] => {
                let range = ValueRange { min: Decimal::parse(min)?, max: Decimal::parse(max)? };
                let currency = match symbol {
                    Some(symbol) => Some(Currency::from_symbol(symbol.utf8().ok()?.parse().ok()?)?),
                    None => None,
                };
                Self { currency, ..Self::from_numbers(count, Decimal::parse(sum)?, range) }
            }
            _ => return None,
        };
        tokens.next().is_none().then_some(accumulator)
    }

    /// Appends the binary form, which is used between the mapper and the reducer of one process.
    #[inline(always)]
    pub fn encode(&self, out: &mut Buffer) {
        let FixedPointSummary { sum, min, max, scale } = self.numbers;
        if self.rare_values.is_some() || self.currency.is_some() {
            let mut text = Buffer::default();
            self.write(&mut text);
            push_text(text.text(), out.push_byte(TEXT_TAG));
        } else if self.count == 0 {
            out.push_byte(EMPTY_TAG);
        } else if let (1, Ok(mantissa)) = (self.count, i64::try_from(sum)) {
            push_integer(mantissa, out.push_byte(SINGLE_NUMBER_TAG).push_byte(scale));
        } else {
            push_integer(self.count.cast_signed(), out.push_byte(FIXED_POINT_TAG).push_byte(scale));
            out.push([sum, min, max].map(i128::to_le_bytes).as_flattened());
        }
    }

    /// Replaces `self` with what [`Accumulator::encode`] has appended.
    #[inline(always)]
    pub fn decode(&mut self, decoder: &mut Decoder) -> Option<()> {
        match decoder.read_byte()? {
            EMPTY_TAG => self.set_numbers(0, FixedPointSummary::default()),
            SINGLE_NUMBER_TAG => {
                let scale = decoder.read_byte()?;
                self.set_numbers(1, FixedPointSummary::from_number(decoder.read_integer()?, scale));
            }
            FIXED_POINT_TAG => {
                let scale = decoder.read_byte()?;
                let count = decoder.read_integer()?.cast_unsigned();
                let mut read_units = || Some(i128::from_le_bytes(*decoder.read_bytes(16)?.first_chunk()?));
                self.set_numbers(
                    count,
                    FixedPointSummary { sum: read_units()?, min: read_units()?, max: read_units()?, scale },
                );
            }
            TEXT_TAG => *self = Self::parse(decoder.read_text()?)?,
            _ => return None,
        }
        Some(())
    }
}

#[cold]
fn describe_mixed_currencies(left: Currency, right: Currency) -> Error {
    let mut symbols = [left.get_symbol(), right.get_symbol()];
    symbols.sort();
    fatal(
        format!("one group has amounts in both {} and {}", symbols[0], symbols[1]),
        "add a column for the currency to --by, or select one currency with --where",
    )
}
