//! [`SortEntry`]: what is sorted instead of the records themselves.

use std::ops::Range;

use super::record::locate_value;
use crate::text::Text;

/// Refers to a field of a record, which is its key or its value, in the data of a bucket.
#[derive(Clone, Copy, Default)]
pub struct SortEntry {
    /// The sort prefix of the field at the current sort depth; see
    /// [`load_key_prefix`](crate::text::scan::load_key_prefix).
    pub prefix: u64,
    start: u32,
    end: u32,
}

impl SortEntry {
    #[inline(always)]
    pub fn new(range: Range<usize>) -> Self {
        Self { prefix: 0, start: range.start as u32, end: range.end as u32 }
    }

    /// The range of the field without its first `depth` bytes.
    #[inline(always)]
    pub fn get_suffix_range(self, depth: usize) -> Range<usize> {
        self.start as usize + depth..self.end as usize
    }

    #[inline(always)]
    pub fn get_text(self, data: &[u8]) -> Text<'_> {
        Text::from_range(data, self.get_suffix_range(0))
    }

    /// Converts the entry of a key into the entry of its record's value.
    #[inline(always)]
    pub fn to_value_entry(self, data: &[u8]) -> Self {
        Self::new(locate_value(data, self.get_suffix_range(0)))
    }
}
