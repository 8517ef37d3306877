//! Sorts the values of a key that exceed memory, by shuffling them as keys.

use std::sync::mpsc::{self, SyncSender};
use std::{panic, thread};

use anyhow::Result;

use super::bucket::{Bucket, LoadResult};
use super::collect::ShuffleOutput;
use super::ordered_writer::{FlushPage, write_buckets_in_order};
use super::record::{iter_records, push_record};
use super::sort::{GroupIterator, SortBuffers, index_keys};
use crate::text::Text;
use crate::text::buffer::Buffer;

/// Calls `visit`, on this thread and in byte order, with each distinct value of the only key in `bucket`, and its
/// count.
pub fn for_each_distinct_value(bucket: Bucket, visit: &mut dyn FnMut(Text, u64) -> Result<()>) -> Result<()> {
    let values = bucket.repartition(bucket.get_proportional_budget(), |_, value| (value, Text::default()))?;
    if values.budget.thread_count == 1 {
        let mut buffers = SortBuffers::default();
        return values.for_each_bucket_batch(&[], values.budget, &mut |buckets| {
            buckets.iter().try_for_each(|&bucket| count_keys(bucket, &mut buffers, &mut *visit))
        });
    }
    // `visit` need not be `Send`, so the workers pass their pages to this thread.
    thread::scope(|scope| {
        let (sender, pages) = mpsc::sync_channel(1);
        let sorter = scope.spawn(|| send_key_counts(&values, sender));
        // An error drops the receiver, which stops the workers.
        for page in pages {
            for (value, count) in iter_records(page.text()) {
                visit(value, u64::from_le_bytes(*count.first_chunk().expect("a count has 8 bytes")))?;
            }
        }
        sorter.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// Sorts on all threads, and sends pages of records in key order. Each record is a distinct key and its count.
fn send_key_counts(shuffled: &ShuffleOutput, sender: SyncSender<Buffer>) -> Result<()> {
    let budget = shuffled.budget;
    let write_bucket = |buffers: &mut SortBuffers, bucket: Bucket, page: &mut Buffer, flush: &mut FlushPage<Buffer>| {
        count_keys(bucket, buffers, |key, count| {
            push_record(page, key, Text::from(&count.to_le_bytes()));
            if page.len() < budget.block_bytes() { Ok(()) } else { flush(page) }
        })
    };
    write_buckets_in_order(shuffled, &[], budget, write_bucket, |page| Ok(sender.send(page.clone())?))
}

/// Calls `visit` with each distinct key of `bucket`, in byte order, and its number of records.
fn count_keys(bucket: Bucket, buffers: &mut SortBuffers, mut visit: impl FnMut(Text, u64) -> Result<()>) -> Result<()> {
    let load_result = bucket.load(buffers)?;
    let SortBuffers { records, entries, scratch } = buffers;
    let data = records.text().padded();
    let common_len = index_keys(records.text(), entries);
    let mut groups = GroupIterator::new(data, entries, common_len, scratch);
    while let Some(group) = groups.next_group(scratch) {
        let record_count = match load_result {
            LoadResult::AllRecords => group.len(),
            LoadResult::FirstRecordOnly => bucket.get_size().record_count,
        };
        visit(group[0].get_text(data), record_count as u64)?;
    }
    Ok(())
}
