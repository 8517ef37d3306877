//! The shuffle: a parallel sample sort that groups records by key, in bounded memory.
//!
//! 1. The [`combining_writer`] passes records through the [`combiner`], which merges the values of repeated keys, or
//!    through the [`key_set`], which drops repeated keys that have no value.
//! 2. [`collect`] copies batches of [`record`]s into large [`chunk`]s, one list for each thread.
//! 3. When the input ends or memory is full, a [`sample`] of the keys yields [`splitters`], which divide the key space
//!    into buckets. Each chunk is partitioned by bucket, and written to a [`spill`] file if necessary.
//! 4. A [`bucket`] that is too large for the cache or one thread's memory is repartitioned, as in step 3.
//! 5. Each thread loads one bucket at a time, [`sort`]s it in cache, and passes its [`groups`] to the reducer. The
//!    [`ordered_writer`] puts the reducers' output back into key order.
//!
//! Any splitters give the correct result. A bad sample only costs time.

pub mod bucket;
mod bypass;
mod chunk;
pub mod collect;
mod combiner;
pub mod combining_writer;
pub mod entry;
mod external_values;
pub mod fold;
pub mod groups;
pub mod huge_pages;
pub mod key_pruner;
pub mod key_set;
pub mod ordered_writer;
mod padded_key;
mod pool;
mod prefix_encoding;
mod radix_sort;
pub mod record;
mod sample;
mod sort;
mod spill;
mod splitters;
pub mod top_k;
