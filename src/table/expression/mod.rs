//! The expression language of `--where` and `--let`, a small subset of SQL.
//!
//! ```text
//! text ──► parser ──► ast ──► compiler ──► plan ──► evaluator(Batch) ──► column
//! ```
//!
//! Expressions are compiled before any input is read, so every mistake in them is a usage error. Only their column
//! names remain to be resolved against the table. Each plan node is evaluated for a whole batch at a time, and a
//! conditional operand only for the rows that reach it.

mod arithmetic;
mod ast;
mod comparison;
mod compiler;
mod evaluator;
mod file_functions;
mod parser;
mod plan;
mod query;
mod text_functions;

pub use query::{Column, Query, QueryOptions};
