//! [`GroupState`]: the value of an `aggregate` record.

use anyhow::{Context, Error, ensure};

use super::accumulator::Accumulator;
use super::binary::{Decoder, push_integer};
use crate::{Buffer, Fold, Result, Text, fault, quote_for_display};

/// The partial aggregates of a group. In a record it is the row count, then a tab and an [`Accumulator`] for each
/// numeric column.
#[derive(Default)]
pub struct GroupState {
    pub row_count: u64,
    pub accumulators: Vec<Accumulator>,
}

impl Clone for GroupState {
    fn clone(&self) -> Self {
        Self { row_count: self.row_count, accumulators: self.accumulators.clone() }
    }

    // The derived method would allocate for each record.
    #[inline]
    fn clone_from(&mut self, other: &Self) {
        self.row_count = other.row_count;
        self.accumulators.clone_from(&other.accumulators);
    }
}

impl Fold for GroupState {
    #[inline]
    fn merge(&mut self, other: &Self) -> Result<()> {
        ensure!(self.accumulators.len() == other.accumulators.len(), describe_options_mismatch());
        for (accumulator, other_accumulator) in self.accumulators.iter_mut().zip(&other.accumulators) {
            accumulator.merge(other_accumulator)?;
        }
        self.row_count.merge(&other.row_count)
    }

    fn write(&self, out: &mut Buffer) {
        out.push_number(self.row_count);
        for accumulator in &self.accumulators {
            accumulator.write(out.push_byte(b'\t'));
        }
    }

    fn read(&mut self, text: Text) -> Result<()> {
        let mut fields = text.split([b'\t']);
        self.row_count.read(fields.next().unwrap_or_default())?;
        self.accumulators.clear();
        for field in fields {
            let describe_field = || format!("{} is not a column's partial aggregate", quote_for_display(&field));
            self.accumulators.push(Accumulator::parse(field).with_context(describe_field)?);
        }
        Ok(())
    }

    #[inline]
    fn encode(&self, out: &mut Buffer) {
        push_integer(self.row_count.cast_signed(), out);
        self.accumulators.iter().for_each(|accumulator| accumulator.encode(out));
    }

    #[inline]
    fn decode(&mut self, bytes: Text) -> Result<()> {
        let mut decoder = Decoder { remainder: bytes };
        self.row_count = decoder.read_integer().ok_or_else(describe_options_mismatch)?.cast_unsigned();
        let mut column_count = 0;
        while !decoder.remainder.is_empty() {
            if column_count == self.accumulators.len() {
                self.accumulators.push(Accumulator::default());
            }
            self.accumulators[column_count].decode(&mut decoder).ok_or_else(describe_options_mismatch)?;
            column_count += 1;
        }
        self.accumulators.truncate(column_count);
        Ok(())
    }

    #[inline]
    fn heap_size(&self) -> usize {
        size_of_val(&self.accumulators[..]) + self.accumulators.iter().map(Accumulator::heap_size).sum::<usize>()
    }
}

#[cold]
pub fn describe_options_mismatch() -> Error {
    fault("the record does not fit this reducer's options", "give aggregate-map and aggregate-reduce the same options")
}
