//! The steps for `--top` and for ranks within groups: a secondary sort. A key is the group, and each value is a sort
//! key followed by its row.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::plan::Plan;
use crate::table::batch::Batch;
use crate::table::group_key::GroupKeyEncoder;
use crate::table::mapper::BatchMapper;
use crate::{Buffer, Emitter, Output, Parting, Result, Rows, Steps, Style, Table, Text};

/// How rows with equal sort keys are ranked.
#[derive(Clone, Copy, PartialEq)]
pub enum Ties {
    /// By the printed row.
    Break,
    /// They have the rank of the first.
    Share,
}

#[derive(Clone, Copy)]
pub struct RankingOptions {
    /// The last rank that is printed.
    pub top: Option<u64>,
    pub prints_rank: bool,
    pub ties: Ties,
}

pub fn build_steps<'a>(table: Table, plan: Arc<Plan>, options: RankingOptions) -> Steps<'a> {
    let has_groups = !plan.group_columns.is_empty();
    // The engine keeps a fixed number of values, and the number of tied rows is not known in advance.
    let (value_limit, tied_limit) = if options.ties == Ties::Break { (options.top, None) } else { (None, options.top) };
    let mapper_plan = plan.clone();
    let create_mapper = move |memory_limit| RankingMapper {
        plan: mapper_plan.clone(),
        threshold: tied_limit.filter(|_| !has_groups).map(|limit| Threshold::new(limit, memory_limit)),
        key_encoder: GroupKeyEncoder::default(),
        value: Buffer::default(),
        row: Buffer::default(),
    };
    let mut previous_key = Buffer::default();
    Table::map_batches(vec![table], create_mapper)
        .keep_first(value_limit)
        .parted(if has_groups { Parting::Ranges } else { Parting::First })
        .reduce(move |_, values, out| write_group(&plan, options, values, &mut previous_key, out))
}

fn write_group(
    plan: &Plan,
    options: RankingOptions,
    values: Rows,
    previous_key: &mut Buffer,
    out: &mut Output,
) -> Result<()> {
    let mut position = 0;
    let mut rank = 0;
    values.each(|value| {
        let row = plan.sort_key.skip(value);
        position += 1;
        if options.ties == Ties::Break {
            rank = position;
        } else {
            // Without `--by`, only equal rows are tied.
            let key = if plan.sort_key.columns.is_empty() { row } else { value.slice(0..value.len() - row.len()) };
            if position == 1 || *key != **previous_key {
                rank = position;
                previous_key.clear().push(key);
            }
        }
        match options.top {
            Some(top) if rank > top => Ok(()),
            _ if options.prints_rank => write_ranked_row(rank, row, &plan.style, out),
            _ => out.end_row_with(row),
        }
    })
}

#[inline]
pub fn write_ranked_row(rank: u64, row: Text, style: &Style, out: &mut Output) -> Result<()> {
    out.push_number(rank).push(style.get_delimiter());
    out.end_row_with(row)
}

struct RankingMapper {
    plan: Arc<Plan>,
    threshold: Option<Threshold>,
    key_encoder: GroupKeyEncoder,
    value: Buffer,
    row: Buffer,
}

impl BatchMapper<[u8]> for RankingMapper {
    fn map_batch(&mut self, _: usize, batch: Batch, out: &mut Emitter<[u8]>) -> Result<()> {
        let plan = &*self.plan;
        let columns = plan.extract_columns(batch)?;
        let group_keys = self.key_encoder.encode(columns.batch, &columns.group_columns);
        for (row_index, &group_key) in group_keys.iter().enumerate() {
            // A row that cannot be printed is an error even if it would be dropped, so that every mode agrees.
            let Some(row) = plan.format_row(&columns, row_index, &mut self.row) else { continue };
            plan.sort_key.encode(&columns.sort_values, row_index, self.value.clear());
            let sort_key = if plan.sort_key.columns.is_empty() { row } else { self.value.text() };
            let is_dropped = match &mut self.threshold {
                Some(threshold) => !threshold.admit(sort_key),
                None => out.would_drop(group_key, sort_key),
            };
            if !is_dropped {
                out.emit(group_key, self.value.push(row).text());
            }
        }
        Ok(())
    }
}

/// The `limit` smallest sort keys so far. A row with a greater key than all of them has a rank above `limit`.
struct Threshold {
    keys: BinaryHeap<Vec<u8>>,
    limit: u64,
    /// The memory that is left for `keys`. Once it is used up, the threshold no longer tightens.
    free_bytes: usize,
}

impl Threshold {
    fn new(limit: u64, memory_limit: usize) -> Self {
        Self { keys: BinaryHeap::new(), limit, free_bytes: memory_limit }
    }

    /// Whether a row with `key` can be among the first `limit`, or tied with the last of them.
    fn admit(&mut self, key: Text) -> bool {
        let measure_key = |key: &[u8]| key.len() + 2 * size_of::<Vec<u8>>();
        if self.keys.len() as u64 == self.limit {
            match self.keys.peek().map(|largest_key| (*key).cmp(largest_key)) {
                Some(Ordering::Less) => {}
                Some(Ordering::Equal) => return true,
                _ => return false,
            }
        }
        if let Some(free_bytes) = self.free_bytes.checked_sub(measure_key(&key)) {
            self.free_bytes = free_bytes;
            self.keys.push(key.to_vec());
            if self.keys.len() as u64 > self.limit {
                self.free_bytes += self.keys.pop().map_or(0, |largest_key| measure_key(&largest_key));
            }
        }
        true
    }
}
