//! Turns buckets into pages of output on all threads, and consumes the pages in key order.

use std::mem;
use std::sync::Mutex;

use anyhow::Result;

use super::bucket::Bucket;
use super::collect::ShuffleOutput;
use crate::text::buffer::Buffer;
use crate::util::budget::Budget;
use crate::util::ordered_map::parallel_map_ordered;

/// A reusable buffer of output, of about [`Budget::block_bytes`].
pub trait Page: Default + Send {
    fn is_empty(&self) -> bool;

    /// Empties the page, and frees its memory if that is far above `expected_bytes`.
    fn reset(&mut self, expected_bytes: usize);
}

impl Page for Buffer {
    fn is_empty(&self) -> bool {
        Buffer::is_empty(self)
    }

    fn reset(&mut self, expected_bytes: usize) {
        Buffer::reset(self, expected_bytes);
    }
}

/// Sends a page to the consumer, and replaces it with an empty one. It blocks while too many pages are pending.
pub type FlushPage<'a, P> = dyn FnMut(&mut P) -> Result<()> + 'a;

/// Calls `write_bucket` for each bucket that may have keys with `key_prefix`, on the threads of `budget`, and passes
/// the pages to `consume_page` in key order.
///
/// `write_bucket` gets its thread's state, the bucket, an empty page, and a function to call whenever the page has
/// reached [`Budget::block_bytes`]. The last page of a bucket is flushed for it.
pub fn write_buckets_in_order<S: Default, P: Page>(
    shuffled: &ShuffleOutput,
    key_prefix: &[u8],
    budget: Budget,
    write_bucket: impl Fn(&mut S, Bucket, &mut P, &mut FlushPage<P>) -> Result<()> + Sync,
    mut consume_page: impl FnMut(&P) -> Result<()> + Send,
) -> Result<()> {
    let free_pages = Mutex::<Vec<P>>::default();
    // A page's capacity grows to twice a block.
    let affordable_page_count = budget.memory_bytes / 8 / (2 * budget.block_bytes());
    let max_pending_count = affordable_page_count.clamp(budget.thread_count, 32 * budget.thread_count);
    shuffled.for_each_bucket_batch(key_prefix, budget, &mut |buckets| {
        let produce = |(state, page): &mut (S, P), index: usize, send: &mut dyn FnMut(P) -> Result<()>| {
            let mut flush_page = |page: &mut P| {
                if page.is_empty() {
                    return Ok(());
                }
                let empty_page = free_pages.lock().unwrap().pop().unwrap_or_default();
                send(mem::replace(page, empty_page))
            };
            write_bucket(state, buckets[index], page, &mut flush_page)?;
            flush_page(page)
        };
        parallel_map_ordered(0..buckets.len(), budget.thread_count, max_pending_count, produce, |mut page| {
            consume_page(&page)?;
            page.reset(budget.block_bytes());
            free_pages.lock().unwrap().push(page);
            Ok(())
        })
    })
}
