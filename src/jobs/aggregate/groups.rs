//! [`Groups`]: one thread's partial aggregates, updated one column of a batch at a time.

use std::mem;

use super::accumulator::Accumulator;
use super::accumulator_column::AccumulatorColumn;
use super::group_state::GroupState;
use super::key_table::KeyTable;
use super::plan::Plan;
use crate::table::batch::Batch;
use crate::table::group_key::GroupKeyEncoder;
use crate::table::value::Value;
use crate::{Result, Text};

/// The columns that a job reads, for the rows of a batch that pass its filter.
pub struct Columns<'a> {
    pub batch: Batch<'a>,
    group_columns: Vec<&'a [Option<Text<'a>>]>,
    pub numeric_columns: Vec<&'a [Value<'a>]>,
    pub text_columns: Vec<&'a [Option<Text<'a>>]>,
}

impl<'a> Columns<'a> {
    pub fn extract(plan: &Plan, batch: Batch<'a>) -> Result<Self> {
        batch.extract_columns(|batch| {
            let batch = plan.query.filter(batch);
            let numeric_columns =
                plan.numeric_columns.iter().map(|input| input.column.get_values(batch, input.conversion));
            Self {
                batch,
                numeric_columns: numeric_columns.collect(),
                group_columns: plan.group_columns.iter().map(|column| column.get_texts(batch)).collect(),
                text_columns: plan.text_columns.iter().map(|input| input.column.get_texts(batch)).collect(),
            }
        })
    }
}

pub struct Groups {
    pub keys: KeyTable,
    /// The group of each row of the last batch.
    pub group_indices: Vec<u32>,
    row_counts: Vec<u64>,
    /// One for each numeric column.
    accumulators: Vec<AccumulatorColumn>,
    key_encoder: GroupKeyEncoder,
    /// Whether a job without `--by` has created its group, which exists even if no row passes the filter.
    has_global_group: bool,
}

impl Groups {
    pub fn new(plan: &Plan, memory_limit: usize) -> Self {
        Self {
            keys: KeyTable::new(memory_limit),
            group_indices: Vec::new(),
            row_counts: Vec::new(),
            accumulators: plan.numeric_columns.iter().map(|_| AccumulatorColumn::new()).collect(),
            key_encoder: GroupKeyEncoder::default(),
            has_global_group: false,
        }
    }

    /// Adds each row to its group. A value that conflicts with its group rejects its row, with a fatal error.
    pub fn update(&mut self, columns: &Columns) {
        let batch = columns.batch;
        if columns.group_columns.is_empty() && !mem::replace(&mut self.has_global_group, true) && batch.is_empty() {
            self.keys.assign_indices(&[Text::default()], &mut self.group_indices);
        }
        self.keys.assign_indices(self.key_encoder.encode(batch, &columns.group_columns), &mut self.group_indices);

        self.row_counts.resize(self.keys.len(), 0);
        let row_counts = &mut self.row_counts[..];
        for &group in &self.group_indices {
            row_counts[group as usize] += 1;
        }
        for (accumulators, values) in self.accumulators.iter_mut().zip(&columns.numeric_columns) {
            accumulators.update(batch, values, &self.group_indices, self.keys.len());
        }
    }

    /// Whether [`Groups::flush`] is due. The caller holds `extra_bytes` for these groups.
    pub fn needs_flush(&self, extra_bytes: usize) -> bool {
        let accumulator_bytes: usize =
            self.accumulators.iter().map(|column| column.measure_bytes(self.keys.len())).sum();
        self.keys.needs_flush(size_of_val(&self.row_counts[..]) + accumulator_bytes + extra_bytes)
    }

    /// Calls `emit` with the index, key and state of each group, and removes them all.
    #[inline(always)]
    pub fn flush(&mut self, mut emit: impl FnMut(usize, Text, &GroupState)) {
        let mut state =
            GroupState { row_count: 0, accumulators: vec![Accumulator::default(); self.accumulators.len()] };
        for (group, &row_count) in self.row_counts.iter().enumerate() {
            state.row_count = row_count;
            for (accumulator, column) in state.accumulators.iter_mut().zip(&mut self.accumulators) {
                column.take(group, accumulator);
            }
            emit(group, self.keys.get_key(group), &state);
        }
        self.keys.clear();
        self.row_counts.clear();
    }
}
