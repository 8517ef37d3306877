//! The fuzz targets. `fuzz/run.sh` builds and runs them.
//!
//! Under `--cfg fuzzing`, this directory is compiled as the module `mapline::fuzzing`, so that the targets can call
//! private parsers. `fuzz/src/bin` has one libFuzzer executable per target.
//!
//! A target may get an error for invalid input. A panic is a bug.

mod codecs;
mod dates;
mod expressions;
mod harness;
mod jobs;
mod json;
mod lines;
mod numbers;
mod scanner;

pub use codecs::fuzz_codecs;
pub use dates::fuzz_dates;
pub use expressions::fuzz_expressions;
pub use jobs::{fuzz_jobs, fuzz_records, fuzz_sniffer};
pub use json::fuzz_json;
pub use lines::fuzz_lines;
pub use numbers::fuzz_numbers;
pub use scanner::fuzz_scanner;
