//! The serialized form of [`Facts`] and [`Start`]s, for a process that does not read their files.
//!
//! `submit` writes the facts once, to a file in the distributed cache. Without `submit`, each mapper sends the starts
//! that it has read to each reducer, in control records.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::engine::input::file_head::{ResolvedSchema, Start};
use crate::engine::input::source::Source;
use crate::engine::steps::Steps;
use crate::engine::steps::facts::Facts;

/// A [`Start`] with either its lines or its schema. Paths are bytes, since they need not be UTF-8.
#[derive(Serialize, Deserialize)]
pub struct SerializedStart {
    file_name: Vec<u8>,
    rank: usize,
    set_mask: u64,
    first_line_number: u64,
    sampled_line_count: u16,
    text: Vec<u8>,
    schema: Option<ResolvedSchema>,
}

impl SerializedStart {
    /// Replaces the lines of `start` with its schema, if the input format of `steps` resolves one.
    pub fn new(start: &Start, steps: &Steps) -> Self {
        let schema = steps.plan.input_format.as_ref().and_then(|format| format.resolve_schema(start));
        let source = start.source();
        Self {
            file_name: source.get_label_path().as_os_str().as_bytes().to_vec(),
            rank: source.get_rank(),
            set_mask: source.get_set_mask(),
            first_line_number: start.get_first_line_number(),
            sampled_line_count: start.get_sampled_line_count() as u16,
            text: if schema.is_some() { Vec::new() } else { start.get_text().to_vec() },
            schema,
        }
    }

    pub fn into_start(self) -> Start {
        Start {
            source: Source::from_remote(convert_to_path(self.file_name), self.rank, self.set_mask),
            // The bound prevents an overflow of line numbers that are computed from a damaged record.
            first_line_number: self.first_line_number.min(u64::MAX / 2),
            text: self.text,
            sampled_line_count: self.sampled_line_count.into(),
            schema: self.schema,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct SerializedSideFile {
    path: Vec<u8>,
    content: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct SerializedFacts {
    starts: Vec<SerializedStart>,
    side_files: Vec<SerializedSideFile>,
}

/// Serializes the starts and the side files. The result is empty if there are none.
pub fn serialize_facts(facts: &Facts, steps: &Steps) -> Vec<u8> {
    if facts.starts.is_empty() && facts.side_files.is_empty() {
        return Vec::new();
    }
    let serialize_side_file = |(path, content): (&PathBuf, &Vec<u8>)| SerializedSideFile {
        path: path.as_os_str().as_bytes().to_vec(),
        content: content.clone(),
    };
    let serialized_facts = SerializedFacts {
        starts: facts.starts.iter().map(|start| SerializedStart::new(start, steps)).collect(),
        side_files: facts.side_files.iter().map(serialize_side_file).collect(),
    };
    postcard::to_vec(&serialized_facts).expect("plain data is serializable")
}

/// The inverse of [`serialize_facts`].
pub fn deserialize_facts(bytes: &[u8]) -> Result<Facts> {
    if bytes.is_empty() {
        return Ok(Facts::default());
    }
    let SerializedFacts { starts, side_files } =
        postcard::from_bytes_exact(bytes).ok().context("the job's metadata in the distributed cache is damaged")?;
    Ok(Facts {
        starts: starts.into_iter().map(SerializedStart::into_start).collect(),
        side_files: side_files.into_iter().map(|file| (convert_to_path(file.path), file.content)).collect(),
        ..Facts::default()
    })
}

fn convert_to_path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}
