//! [`Table`]: delimited text and JSON Lines, read as rows and typed columns.
//!
//! ```text
//! file head ──► sniffer ──► Schema                                 once for each file
//! block ──► scanner(Schema) ──► Batch ──► columns ──► expressions ──► the job's mapper
//! ```
//!
//! The [`sniffer`] holds the detection rules, and only its [`schema`] is sent to other processes. The [`scanner`]
//! indexes the fields of a block. Only the [`columns`] that a job reads are unquoted and converted, to the types of
//! [`value`]. The [`writer`] produces rows that read back as the same values.

pub(crate) mod batch;
pub(crate) mod column_names;
mod columns;
pub(crate) mod definition;
pub(crate) mod delimiter;
mod diagnostics;
mod dialect;
#[cfg(feature = "jobs")]
pub(crate) mod expression;
mod fields;
mod footer;
pub(crate) mod format;
#[cfg(feature = "jobs")]
pub(crate) mod group_key;
mod input_format;
pub(crate) mod json;
pub(crate) mod mapper;
mod plain_number;
#[cfg(feature = "jobs")]
pub(crate) mod query_args;
pub(crate) mod row;
pub(crate) mod scanner;
mod schema;
mod sniffer;
pub(crate) mod value;
pub(crate) mod writer;

pub use definition::Table;
