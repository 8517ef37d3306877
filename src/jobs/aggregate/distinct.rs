//! `--distinct` and `--list`: the distinct values of one column in each group.

use std::mem;

use super::groups::Groups;
use super::key_table::KeyTable;
use crate::{Buffer, Result, Spool, Style, Text};

/// Drops the values that this thread has already emitted for their group. The reducer drops the other duplicates.
pub struct DuplicateFilter {
    /// Each key is a group index followed by a value.
    keys: KeyTable,
    is_emitted: Vec<bool>,
    key_bytes: Buffer,
    indices: Vec<u32>,
}

impl DuplicateFilter {
    pub fn new(memory_limit: usize) -> Self {
        Self {
            keys: KeyTable::new(memory_limit),
            is_emitted: Vec::new(),
            key_bytes: Buffer::default(),
            indices: Vec::new(),
        }
    }

    /// Appends the group and the value of each row of the last batch of `groups` to `new_rows`, except NULLs and some
    /// duplicates.
    pub fn filter<'a>(&mut self, groups: &Groups, values: &[Option<Text<'a>>], new_rows: &mut Vec<(u32, Text<'a>)>) {
        let rows = || groups.group_indices.iter().zip(values).filter_map(|(&group, &value)| Some((group, value?)));
        if self.keys.is_bypassed() || groups.keys.is_bypassed() {
            new_rows.extend(rows());
            self.keys.count_bypassed_keys(values.len());
        } else {
            self.key_bytes.clear();
            rows().for_each(|(group, value)| _ = self.key_bytes.push(&group.to_le_bytes()).push(value));
            let mut remainder = self.key_bytes.text();
            let take_key = |(_, value): (u32, Text)| {
                let key = remainder.slice(0..size_of::<u32>() + value.len());
                remainder = remainder.skip(key.len());
                key
            };
            let keys: Vec<_> = rows().map(take_key).collect();

            self.keys.assign_indices(&keys, &mut self.indices);
            self.is_emitted.resize(self.keys.len(), false);
            for ((group, value), &index) in rows().zip(&self.indices) {
                if !mem::replace(&mut self.is_emitted[index as usize], true) {
                    new_rows.push((group, value));
                }
            }
        }
        if self.keys.needs_flush(0) {
            self.clear();
        }
    }

    /// Must be called when the group indices are reassigned.
    pub fn clear(&mut self) {
        self.keys.clear();
        self.is_emitted.clear();
    }
}

/// The distinct values of one column in the group that is being reduced.
pub struct DistinctValues<'a> {
    pub count: u64,
    /// The values in byte order, if they are listed.
    pub list: Option<Spool<'a>>,
    pub needs_quotes: bool,
}

impl<'a> DistinctValues<'a> {
    pub fn new(list: Option<Spool<'a>>) -> Self {
        Self { count: 0, list, needs_quotes: false }
    }

    #[inline]
    pub fn push(&mut self, value: Text, style: &Style) -> Result<()> {
        self.count += 1;
        let Some(list) = &mut self.list else { return Ok(()) };
        self.needs_quotes |= style.needs_quotes(value)? || (self.count == 2 && style.needs_quotes(",".into())?);
        list.push(value)
    }
}
