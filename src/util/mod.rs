//! Utilities that every layer uses: errors, counters, threads, signals, pipes and the memory budget.

pub mod budget;
pub mod counters;
pub mod error;
pub mod ordered_map;
pub mod pipe;
pub mod signals;
pub mod workers;
