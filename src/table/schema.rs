//! [`Schema`]: everything that the sniffer determines about one file.

use std::hash::BuildHasher;

use anyhow::{Context, Result};
use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};

use super::dialect::{Dialect, Splitting};
use crate::engine::input::file_head::ResolvedSchema;

/// Other processes receive this in place of the file's first lines, so it must stay small.
#[derive(Clone, Serialize, Deserialize)]
pub struct Schema {
    pub dialect: Dialect,
    /// `None` if the table has no header, or if this file has no rows.
    pub header: Option<Header>,
    /// The number of lines before the first data row: a `sep=` line, a title and the header.
    pub header_line_count: usize,
    /// The number of fields in each sampled row. Empty for a table with a header.
    pub sampled_field_counts: Vec<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    pub names: Vec<Vec<u8>>,
    /// The header as it appears in the file.
    pub text: Vec<u8>,
    /// The index of the header's first line in the file's start.
    pub line_index: usize,
}

impl Schema {
    pub fn without_header(dialect: Dialect) -> Self {
        Self { dialect, header: None, header_line_count: 0, sampled_field_counts: Vec::new() }
    }

    /// The column names. Empty without a header.
    #[inline]
    pub fn get_names(&self) -> &[Vec<u8>] {
        self.header.as_ref().map_or(&[], |header| &header.names)
    }

    /// Whether the header has one column. If rows are not split, that is a header without any common delimiter.
    pub fn has_single_column(&self) -> bool {
        match self.get_names() {
            [line] if self.dialect.splitting == Splitting::None => {
                !line.iter().any(|byte| b"\t,;|\x01 ".contains(byte))
            }
            names => names.len() == 1,
        }
    }

    pub fn serialize(&self) -> Result<ResolvedSchema> {
        let identity = postcard::to_vec(&(&self.dialect, self.get_names()))?;
        Ok(ResolvedSchema { id: FixedState::default().hash_one(identity), bytes: postcard::to_vec(self)? })
    }

    pub fn deserialize(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).context("the schema record is corrupt")
    }
}
