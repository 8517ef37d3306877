//! [`Cache`]: the results of shared plans, so that each is computed at most once for a row.

use std::cell::{Cell, RefCell};

use super::find_rows;
use crate::table::batch::Batch;

/// The results so far, indexed by row ID, as different references to a plan may be reached by different rows.
type CachedColumn<'a, T> = &'a [Cell<Option<T>>];

pub struct Cache<'a, K, T> {
    columns: RefCell<Vec<(K, CachedColumn<'a, T>)>>,
}

impl<'a, K: Copy + PartialEq, T: Copy> Cache<'a, K, T> {
    pub fn new() -> Self {
        Self { columns: RefCell::default() }
    }

    /// The column of `key` for the rows of `batch`. `compute` is called with those rows that are not yet cached.
    pub fn get_or_compute(&self, key: K, batch: Batch<'a>, compute: impl FnOnce(Batch<'a>) -> &'a [T]) -> &'a [T] {
        let column = self.get_column(key, batch);
        let arena = batch.get_arena();
        let entries = arena.alloc_slice_fill_with(batch.len(), |row_index| &column[batch.get_row_id(row_index)]);
        let missing_indices = find_rows(batch, entries, |entry| entry.get().is_none());
        if !missing_indices.is_empty() {
            for (&result, &row_index) in compute(batch.select(missing_indices)).iter().zip(missing_indices) {
                entries[row_index as usize].set(Some(result));
            }
        }
        arena.alloc_slice_fill_iter(entries.iter().map(|entry| entry.get().expect("every row has been computed")))
    }

    fn get_column(&self, key: K, batch: Batch<'a>) -> CachedColumn<'a, T> {
        let mut columns = self.columns.borrow_mut();
        if let Some((_, column)) = columns.iter().find(|(cached_key, _)| *cached_key == key) {
            return column;
        }
        let column = &*batch.get_arena().alloc_slice_fill_with(batch.get_row_id_limit(), |_| Cell::new(None));
        columns.push((key, column));
        column
    }
}
