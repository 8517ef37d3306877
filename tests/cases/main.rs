//! Small inputs with their expected output or error message, each run in every local execution mode.

#[path = "../common/mod.rs"]
mod common;

mod case;
mod codecs;
mod dialects;
mod expressions;
mod input_files;
mod values;
