//! Writes a job's result.
//!
//! A reducer appends [`rows`] to a [`page`]. The [`writer`] receives the pages in key order, and sends them to standard
//! output or to part [`files`], whose directory the [`committer`] publishes atomically.

pub mod committer;
mod file_names;
pub mod files;
pub mod page;
pub mod partition;
mod permissions;
pub mod rows;
pub mod spool;
mod staging;
pub mod writer;
