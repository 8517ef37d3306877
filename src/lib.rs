//! MapReduce jobs that run unchanged in a Unix pipeline, under Hadoop Streaming, or in one multithreaded process, and
//! produce the same bytes in each of these execution modes.
//!
//! # Writing a job
//!
//! A job is a struct of options that implements [`Job`]. Its `map` turns [`Lines`] into records, and its `reduce`
//! turns the values of one key into rows. This is a complete program. It depends on `mapline`, which needs none of its
//! default features for this, and on `clap` with the feature `derive`:
//!
//! ```no_run
#![doc = include_str!("../examples/inverted_index.rs")]
//! ```
//!
//! [`main`] provides every execution mode, and handles input, errors, threads and spilling:
//!
//! ```text
//! inverted_index run a.txt b.txt
//! inverted_index map a.txt b.txt | sort | inverted_index reduce
//! inverted_index submit /data/books -o /data/index
//! ```
//!
//! # Value types
//!
//! - `[u8]`: `reduce` receives each value, in byte order, through [`Rows`]. The values of a key need not fit in memory.
//! - A [`Fold`], such as `u64` or `()`: the values of a key are merged as early as possible, and `reduce` receives the
//!   result. This corresponds to Hadoop's combiner, and is much faster when keys repeat.
//!
//! # Several steps, tables and side files
//!
//! A [`Program`] builds its [`Steps`] from closures, depending on its options. It declares what it must know first, such
//! as a table's header or a side file, in its [`Needs`], and receives that in its [`Facts`]. [`Table`] reads CSV and other
//! delimited text.
//!
//! # Utilities
//!
//! [`Text`] splits lines, [`Buffer`] builds text, [`Cells`] builds composite keys, and [`Order`] encodes keys that sort
//! numerically or in descending order. Return a [`fault`] to reject a line.

#![warn(missing_docs)]
#![cfg_attr(not(feature = "jobs"), allow(dead_code, reason = "some private items serve only the built-in jobs"))]

// Each module imports only from those above it.
mod util;

mod text;

mod engine;

mod table;

#[cfg(feature = "jobs")]
pub mod jobs;

mod hadoop;

#[cfg(feature = "jobs")]
mod streaming;

mod cli;

#[cfg(fuzzing)]
#[doc(hidden)]
#[path = "../fuzz/targets/mod.rs"]
pub mod fuzzing;

pub use anyhow::Result;
#[cfg(feature = "jobs")]
#[doc(hidden)]
pub use cli::driver::{Entry, driver_main};
pub use cli::standalone::main;
pub use cli::task::{map_main, reduce_main};
pub use engine::input::file_head::{Preamble, Start};
pub use engine::input::lines::Lines;
pub use engine::input::source::{FileSet, Source};
pub use engine::output::partition::Parting;
pub use engine::output::rows::Output;
pub use engine::output::spool::Spool;
pub use engine::shuffle::fold::Fold;
pub use engine::shuffle::groups::Rows;
pub use engine::steps::emit::Emitter;
pub use engine::steps::facts::{Facts, Needs, Starts};
pub use engine::steps::program::{Group, Job, MAP_OPTIONS, Program, REDUCE_OPTIONS};
pub use engine::steps::value::Value;
pub use engine::steps::{Chain, Steps};
pub use table::Table;
pub use table::delimiter::Delimiter;
pub use table::format::Format;
pub use table::row::Row;
pub use table::writer::{RowWriter, Style};
pub use text::Text;
pub use text::buffer::Buffer;
pub use text::cells::{CellReader, Cells};
pub use text::digits::Digits;
pub use text::order::Order;
pub use util::counters::Counters;
pub use util::error::{fatal, fault, fault_without_skip_hint, note, quote_for_display};
