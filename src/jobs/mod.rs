//! The built-in jobs.

mod adjacency_list;
mod aggregate;
mod common;
mod dedup;
mod join;
mod mutual;
mod sort;
mod wordcount;

pub use aggregate::Aggregate;
pub use common::Common;
pub use dedup::Dedup;
pub use join::Join;
pub use mutual::Mutual;
pub use sort::Sort;
pub use wordcount::WordCount;
