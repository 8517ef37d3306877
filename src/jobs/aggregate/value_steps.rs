//! The steps of a job that needs the individual values of a group: `--distinct`, `--list`, `--median`, `--percentile`.
//!
//! The key of a record is the group. Its value starts with a tag: 0 for a partial [`GroupState`], then one for the
//! values of each text column, then one for the packed numbers of each numeric column.

use std::sync::Arc;

use anyhow::bail;
use prefetch_index::prefetch_index;

use super::accumulator::Accumulator;
use super::distinct::{DistinctValues, DuplicateFilter};
use super::group_state::{GroupState, describe_options_mismatch};
use super::groups::{Columns, Groups};
use super::percentile::{GroupNumbers, PACK_BYTES, push_number};
use super::plan::Plan;
use super::result_writer::write_group;
use crate::table::batch::Batch;
use crate::table::mapper::BatchMapper;
use crate::{Buffer, Emitter, Fold, Output, Result, Rows, Steps, Table, Text};

/// Each column has a tag, which is one byte.
pub const MAX_COLUMN_COUNT: usize = u8::MAX as usize;

const STATE_TAG: u8 = 0;

fn get_text_tag(column_index: usize) -> u8 {
    1 + column_index as u8
}

fn get_pack_tag(plan: &Plan, column_index: usize) -> u8 {
    get_text_tag(plan.text_columns.len() + column_index)
}

pub fn build_steps<'a>(table: Table, plan: Arc<Plan>) -> Steps<'a> {
    let mapper_plan = plan.clone();
    let mut states = Default::default();
    Table::map_batches(vec![table], move |memory_limit| ValueMapper::new(mapper_plan.clone(), memory_limit))
        .reduce(move |key, values, out| reduce_group(&plan, key, values, &mut states, out))
}

struct ValueMapper {
    plan: Arc<Plan>,
    groups: Groups,
    /// One for each text column.
    duplicate_filters: Vec<DuplicateFilter>,
    /// For each numeric column, the open pack of each group. Empty for a column without percentiles.
    packs: Vec<Vec<Vec<u8>>>,
    /// The capacity of all packs.
    pack_bytes: usize,
    value: Buffer,
}

impl ValueMapper {
    fn new(plan: Arc<Plan>, memory_limit: usize) -> Self {
        let table_memory_limit = memory_limit / (1 + plan.text_columns.len());
        Self {
            groups: Groups::new(&plan, table_memory_limit),
            duplicate_filters: plan.text_columns.iter().map(|_| DuplicateFilter::new(table_memory_limit)).collect(),
            packs: vec![Vec::new(); plan.numeric_columns.len()],
            pack_bytes: 0,
            value: Buffer::default(),
            plan,
        }
    }

    fn emit_texts(&mut self, columns: &Columns, out: &mut Emitter<[u8]>) {
        for (column_index, (filter, values)) in self.duplicate_filters.iter_mut().zip(&columns.text_columns).enumerate()
        {
            let mut rows = Vec::with_capacity(values.len());
            filter.filter(&self.groups, values, &mut rows);
            // Reading a value right after building it would stall the CPU, so all are built first.
            self.value.clear();
            rows.iter().for_each(|&(_, text)| _ = self.value.push_byte(get_text_tag(column_index)).push(text));
            let mut remainder = self.value.text();
            for (group, text) in rows {
                out.emit(self.groups.keys.get_key(group as usize), remainder.slice(0..1 + text.len()));
                remainder = remainder.skip(1 + text.len());
            }
        }
    }

    fn pack_numbers(&mut self, columns: &Columns, out: &mut Emitter<[u8]>) {
        for (column_index, packs) in self.packs.iter_mut().enumerate() {
            if !self.plan.numeric_columns[column_index].has_percentiles {
                continue;
            }
            let tag = get_pack_tag(&self.plan, column_index);
            self.pack_bytes += (self.groups.keys.len() - packs.len()) * size_of::<Vec<u8>>();
            packs.resize(self.groups.keys.len(), Vec::new());
            for &group in &self.groups.group_indices {
                let pack = &packs[group as usize];
                prefetch_index(&pack[..], pack.len());
            }
            for (&group, number) in self.groups.group_indices.iter().zip(columns.numeric_columns[column_index]) {
                let pack = &mut packs[group as usize];
                let capacity = pack.capacity();
                push_number(number, pack);
                self.pack_bytes += pack.capacity() - capacity;
                if pack.len() >= PACK_BYTES {
                    let value = self.value.clear().push_byte(tag).push(&*pack);
                    out.emit(self.groups.keys.get_key(group as usize), value.text());
                    pack.clear();
                }
            }
        }
    }
}

impl BatchMapper<[u8]> for ValueMapper {
    fn map_batch(&mut self, _: usize, batch: Batch, out: &mut Emitter<[u8]>) -> Result<()> {
        let columns = Columns::extract(&self.plan, batch)?;
        self.groups.update(&columns);
        self.emit_texts(&columns, out);
        self.pack_numbers(&columns, out);
        if self.groups.needs_flush(self.pack_bytes) {
            self.flush(out);
        }
        Ok(())
    }

    fn flush(&mut self, out: &mut Emitter<[u8]>) {
        self.groups.flush(|group, key, state| {
            state.encode(self.value.clear().push_byte(STATE_TAG));
            out.emit(key, self.value.text());
            for (column_index, packs) in self.packs.iter().enumerate() {
                if let Some(pack) = packs.get(group).filter(|pack| !pack.is_empty()) {
                    out.emit(
                        key,
                        self.value.clear().push_byte(get_pack_tag(&self.plan, column_index)).push(pack).text(),
                    );
                }
            }
        });
        self.duplicate_filters.iter_mut().for_each(DuplicateFilter::clear);
        self.packs.iter_mut().for_each(Vec::clear);
        self.pack_bytes = 0;
    }
}

/// The states are scratch space: one for the group, and one for each of its records.
fn reduce_group(
    plan: &Plan,
    key: Text,
    values: Rows,
    [state, partial_state]: &mut [GroupState; 2],
    out: &mut Output,
) -> Result<()> {
    state.row_count = 0;
    state.accumulators.clear();
    state.accumulators.resize_with(plan.numeric_columns.len(), Accumulator::default);
    let create_distinct_values = |is_listed: bool| DistinctValues::new(is_listed.then(|| out.spool()));
    let mut distinct_values: Vec<_> =
        plan.text_columns.iter().map(|input| create_distinct_values(input.is_listed)).collect();
    let create_numbers = |_| GroupNumbers { packs: out.spool(), memory_limit: out.get_scratch_bytes() };
    let mut numbers: Vec<_> = plan.numeric_columns.iter().map(create_numbers).collect();

    values.each_distinct(|value, copy_count| {
        let Some(&tag) = value.first() else { bail!(describe_options_mismatch()) };
        let payload = value.skip(1);
        let Some(column_index) = tag.checked_sub(get_text_tag(0)).map(usize::from) else {
            partial_state.decode(payload)?;
            return (0..copy_count).try_for_each(|_| state.merge(partial_state));
        };
        if let Some(values) = distinct_values.get_mut(column_index) {
            return values.push(payload, &plan.style);
        }
        let numbers = numbers.get_mut(column_index - distinct_values.len()).ok_or_else(describe_options_mismatch)?;
        (0..copy_count).try_for_each(|_| numbers.packs.push(payload))
    })?;
    write_group(plan, key, state, &distinct_values, &numbers, out)
}
