//! [`RowPage`]: a buffer of rows on its path from a reducer to the output writer.

use std::mem;
use std::ops::Range;

use crate::engine::shuffle::ordered_writer::Page;
use crate::text::buffer::Buffer;

/// Rows, and the partitions that they belong to. The rows of each partition are in key order.
#[derive(Default)]
pub struct RowPage {
    pub(super) rows: Buffer,
    /// They cover `rows`, in order.
    pub(super) segments: Vec<PageSegment>,
}

/// Consecutive bytes of a page that belong to one partition. Under range partitioning they also belong to one key.
#[derive(Clone)]
pub struct PageSegment {
    pub partition: usize,
    pub byte_range: Range<usize>,
    /// The number of rows that end in this segment.
    pub row_count: u64,
    /// False if the segment continues a key of the previous page.
    pub starts_key: bool,
}

impl RowPage {
    /// The length of the prefix of `rows` that the segments cover.
    #[inline(always)]
    pub(super) fn get_segmented_len(&self) -> usize {
        self.segments.last().map_or(0, |segment| segment.byte_range.end)
    }

    /// Reorders the rows so that each partition has one segment. The writer handles one page at a time, so this moves
    /// its work per key to the workers. `scratch` is swapped with the page's buffer.
    pub fn group_by_partition(&mut self, scratch: &mut Buffer) {
        self.segments.sort_by_key(|segment| segment.partition);
        scratch.clear();
        for segment in &mut self.segments {
            let start = scratch.len();
            scratch.push(self.rows.text().slice(segment.byte_range.clone()));
            segment.byte_range = start..scratch.len();
        }
        self.segments.dedup_by(|segment, previous| {
            let is_same_partition = segment.partition == previous.partition;
            if is_same_partition {
                previous.byte_range.end = segment.byte_range.end;
                previous.row_count += segment.row_count;
            }
            is_same_partition
        });
        mem::swap(&mut self.rows, scratch);
    }
}

impl Page for RowPage {
    fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn reset(&mut self, expected_bytes: usize) {
        self.rows.reset(expected_bytes);
        self.segments.clear();
    }
}
