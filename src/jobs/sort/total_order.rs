//! The steps that sort whole rows as keys. No group is then too large for the threads to share.

use std::sync::Arc;

use super::plan::Plan;
use super::ranking::{Ties, write_ranked_row};
use crate::table::batch::Batch;
use crate::table::group_key::GroupKeyEncoder;
use crate::table::mapper::BatchMapper;
use crate::{Buffer, Emitter, Order, Parting, Result, Steps, Table, Text};

/// Without `--top` and `--rank`. A key is the group, the sort key and the row; its value is the number of copies.
pub fn build_plain_steps<'a>(table: Table, plan: Arc<Plan>) -> Steps<'a> {
    let mapper_plan = plan.clone();
    let create_mapper = move |_| PlainMapper {
        plan: mapper_plan.clone(),
        key_encoder: GroupKeyEncoder::default(),
        row: Buffer::default(),
    };
    Table::map_batches(vec![table], create_mapper).parted(Parting::Ranges).reduce(move |key, &copy_count, out| {
        let sort_key = if plan.group_columns.is_empty() { key } else { Order::Ascending.past_text(key) };
        let row = plan.sort_key.skip(sort_key);
        (0..copy_count).try_for_each(|_| out.end_row_with(row))
    })
}

struct PlainMapper {
    plan: Arc<Plan>,
    key_encoder: GroupKeyEncoder,
    row: Buffer,
}

impl BatchMapper<u64> for PlainMapper {
    fn map_batch(&mut self, _: usize, batch: Batch, out: &mut Emitter<u64>) -> Result<()> {
        let plan = &*self.plan;
        let columns = plan.extract_columns(batch)?;
        let group_keys = self.key_encoder.encode(columns.batch, &columns.group_columns);
        for (row_index, &group_key) in group_keys.iter().enumerate() {
            let Some(row) = plan.format_row(&columns, row_index, &mut self.row) else { continue };
            let write_key = |key: &mut Buffer| {
                if !plan.group_columns.is_empty() {
                    Order::Ascending.text(group_key, key);
                }
                plan.sort_key.encode(&columns.sort_values, row_index, key);
                key.push(row);
            };
            out.emit_with(write_key, &1);
        }
        Ok(())
    }
}

/// With `--rank` alone. A key is what tied rows share, so its first rank follows from the number of rows before it.
pub fn build_ranked_steps<'a>(table: Table, plan: Arc<Plan>, ties: Ties) -> Steps<'a> {
    let mapper_plan = plan.clone();
    let row_is_value = ties == Ties::Share && !plan.sort_key.columns.is_empty();
    let create_mapper =
        move |_| RankMapper { plan: mapper_plan.clone(), row_is_value, key: Buffer::default(), row: Buffer::default() };
    Table::map_batches(vec![table], create_mapper).parted(Parting::First).reduce(move |key, values, out| {
        let mut rank = values.get_preceding_value_count() + 1;
        values.each(|value| {
            write_ranked_row(rank, if row_is_value { value } else { plan.sort_key.skip(key) }, &plan.style, out)?;
            rank += u64::from(ties == Ties::Break);
            Ok(())
        })
    })
}

struct RankMapper {
    plan: Arc<Plan>,
    /// Otherwise the row ends the key, and the value is empty.
    row_is_value: bool,
    key: Buffer,
    row: Buffer,
}

impl BatchMapper<[u8]> for RankMapper {
    fn map_batch(&mut self, _: usize, batch: Batch, out: &mut Emitter<[u8]>) -> Result<()> {
        let columns = self.plan.extract_columns(batch)?;
        for row_index in 0..columns.batch.len() {
            let Some(row) = self.plan.format_row(&columns, row_index, &mut self.row) else { continue };
            self.plan.sort_key.encode(&columns.sort_values, row_index, self.key.clear());
            if self.row_is_value {
                out.emit(self.key.text(), row);
            } else {
                out.emit(self.key.push(row).text(), Text::default());
            }
        }
        Ok(())
    }
}
