//! The MapReduce engine. It runs any job's [`steps`], and knows no job by name.
//!
//! Data flows from [`input`] through the mapper, the [`shuffle`] and the reducer to [`output`]. [`wire`] is the record
//! format between processes, [`codec`] has the compression formats of files, and [`execution`] connects these parts for
//! each execution mode.

pub mod codec;
pub mod execution;
pub mod input;
pub mod output;
pub mod shuffle;
pub mod steps;
pub mod wire;
