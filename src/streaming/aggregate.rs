//! `-reducer aggregate`: Hadoop's `ValueAggregatorReducer`.
//!
//! A key has the form `FUNCTION:ID`, as in `LongValueSum:apple`. Its output record is `ID` and the function's result.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};

use super::java::{format_double, parse_double};
use crate::util::error::{fault, quote_for_display};

const KEY_HINT: &str = "make the mapper print FUNCTION:ID<TAB>VALUE, where FUNCTION is LongValueSum, LongValueMin, \
    LongValueMax, DoubleValueSum, StringValueMin, StringValueMax, UniqValueCount or ValueHistogram";

/// The state of one key's aggregate function.
pub enum Accumulator {
    LongSum(i64),
    LongMin(i64),
    LongMax(i64),
    DoubleSum(f64),
    StringMin(Option<String>),
    StringMax(Option<String>),
    DistinctCount(HashSet<String>),
    /// The frequency of each distinct value.
    Histogram(HashMap<String, i64>),
}

impl Accumulator {
    /// Returns the empty accumulator that `key` selects, and the key's ID.
    pub fn parse_key(key: &str) -> Result<(Self, &str)> {
        let Some((function, id)) = key.split_once(':') else { bail!(fault("it has no colon", KEY_HINT)) };
        let accumulator = match &*function.to_ascii_lowercase() {
            "longvaluesum" => Self::LongSum(0),
            "longvaluemin" => Self::LongMin(i64::MAX),
            "longvaluemax" => Self::LongMax(i64::MIN),
            "doublevaluesum" => Self::DoubleSum(0.0),
            "stringvaluemin" => Self::StringMin(None),
            "stringvaluemax" => Self::StringMax(None),
            "uniqvaluecount" => Self::DistinctCount(HashSet::new()),
            "valuehistogram" => Self::Histogram(HashMap::new()),
            _ => bail!(fault(format!("there is no function {}", quote_for_display(function.as_bytes())), KEY_HINT)),
        };
        Ok((accumulator, id))
    }

    /// Adds `copy_count` copies of `value`. Integer sums wrap around, as in Java.
    pub fn add_value(&mut self, value: &str, copy_count: u64) -> Result<()> {
        let add_copies = |sum: i64, addend: i64| sum.wrapping_add(addend.wrapping_mul(copy_count as i64));
        match self {
            Self::LongSum(sum) => *sum = add_copies(*sum, parse_long(value)?),
            Self::LongMin(min) => *min = parse_long(value)?.min(*min),
            Self::LongMax(max) => *max = parse_long(value)?.max(*max),
            Self::DoubleSum(sum) => {
                let Some(addend) = parse_double(value) else {
                    let message = format!("the value {} is not a number", quote_for_display(value.as_bytes()));
                    bail!(fault(message, "make the mapper print a decimal number as the value"));
                };
                // A product would round differently, and `copy_count` depends on the memory budget.
                (0..copy_count).for_each(|_| *sum += addend);
            }
            Self::StringMin(min) => update_extremum(min, value, Ordering::Less),
            Self::StringMax(max) => update_extremum(max, value, Ordering::Greater),
            Self::DistinctCount(values) => _ = values.insert(value.to_owned()),
            Self::Histogram(frequencies) => {
                let (item, weight) = value.rsplit_once('\t').unwrap_or((value, "1"));
                let frequency = frequencies.entry(item.to_owned()).or_default();
                *frequency = add_copies(*frequency, parse_long(weight)?);
            }
        }
        Ok(())
    }

    /// Formats the result. At least one value must have been added.
    pub fn format_result(self) -> String {
        match self {
            Self::LongSum(number) | Self::LongMin(number) | Self::LongMax(number) => number.to_string(),
            Self::DoubleSum(sum) => format_double(sum),
            Self::StringMin(text) | Self::StringMax(text) => text.unwrap_or_default(),
            Self::DistinctCount(values) => values.len().to_string(),
            Self::Histogram(frequencies) => format_histogram(frequencies.into_values().collect()),
        }
    }
}

fn parse_long(text: &str) -> Result<i64> {
    text.parse().map_err(|_| {
        let message = format!("the value {} is not a 64-bit integer", quote_for_display(text.as_bytes()));
        fault(message, "make the mapper print an integer without spaces, or use DoubleValueSum")
    })
}

/// Replaces `extremum` with `value` if `value` compares to it as `direction`. Java compares UTF-16 code units.
fn update_extremum(extremum: &mut Option<String>, value: &str, direction: Ordering) {
    if extremum.as_ref().is_none_or(|current| value.encode_utf16().cmp(current.encode_utf16()) == direction) {
        *extremum = Some(value.to_owned());
    }
}

/// Formats the number of `frequencies`, and their minimum, median, maximum, mean and standard deviation.
fn format_histogram(mut frequencies: Vec<i64>) -> String {
    frequencies.sort_unstable();
    let count = frequencies.len();
    let mean = frequencies.iter().copied().fold(0, i64::wrapping_add) as f64 / count as f64;
    let deviations = frequencies.iter().map(|&frequency| frequency as f64 - mean);
    let variance = deviations.map(|deviation| deviation * deviation).sum::<f64>() / count as f64;
    format!(
        "{count}\t{min}\t{median}\t{max}\t{mean}\t{standard_deviation}",
        min = frequencies[0],
        median = frequencies[count / 2],
        max = frequencies[count - 1],
        mean = format_double(mean),
        standard_deviation = format_double(variance.sqrt()),
    )
}
