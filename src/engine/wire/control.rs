//! Control records: messages from a mapper to its reducers, in the same stream as the data records.
//!
//! Their keys start with a byte that is escaped in data keys, and that sorts before all of them except the empty key.

use anyhow::{Context, Error, Result, bail};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::output::partition::find_partition_keys;
use crate::engine::output::writer::write_stdout;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::escape::escape_line_ends;

const KEY_PREFIX: &[u8] = b"\x01mapline:";
/// Serialized values are percent-encoded, so that a user's reducer can read them as ASCII text before it skips them.
const PERCENT_ENCODE_SET: &AsciiSet = &CONTROLS.add(b'%');
/// A broadcast is written in pieces of about this size.
const WRITE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum ControlRecordKind {
    /// The mapper failed. The value is its error message.
    Failure,
    /// The mapper's command-line options.
    Options,
    /// A compressed batch of data records.
    Pack,
    /// The schema or the head of one input file.
    Schema,
}

impl ControlRecordKind {
    const ALL: [Self; 4] = [Self::Failure, Self::Options, Self::Pack, Self::Schema];

    fn get_tag(self) -> &'static [u8] {
        match self {
            Self::Failure => b"failed:",
            Self::Options => b"options:",
            Self::Pack => b"pack:",
            Self::Schema => b"schema:",
        }
    }

    /// The kind of the record with `key`; `None` for a data record.
    #[inline(always)]
    pub fn from_key(key: &[u8]) -> Result<Option<Self>> {
        let Some(tag) = key.strip_prefix(KEY_PREFIX) else { return Ok(None) };
        match Self::ALL.into_iter().find(|kind| tag.starts_with(kind.get_tag())) {
            None => bail!("the record is from another version of mapline"),
            kind => Ok(kind),
        }
    }

    /// For each reducer, a key of this kind that Hadoop's `HashPartitioner` assigns to it.
    pub fn create_keys(self, reducer_count: usize) -> Vec<Vec<u8>> {
        find_partition_keys(&[KEY_PREFIX, self.get_tag()].concat(), reducer_count)
    }

    /// Prints one record for each reducer. [`deserialize_value`] restores `value`.
    pub fn broadcast(self, value: &impl Serialize, reducer_count: usize) -> Result<()> {
        let bytes = postcard::to_vec(value).expect("plain data is serializable");
        self.broadcast_text(&percent_encode(&bytes, PERCENT_ENCODE_SET).to_string(), reducer_count)
    }

    fn broadcast_text(self, value: &str, reducer_count: usize) -> Result<()> {
        let mut records = Buffer::default();
        for key in self.create_keys(reducer_count) {
            append_control_record(&key, Text::from(value), &mut records);
            if records.len() >= WRITE_BYTES {
                write_stdout(&records)?;
                records.clear();
            }
        }
        write_stdout(&records)
    }
}

/// Decodes the value of a record from [`ControlRecordKind::broadcast`].
pub fn deserialize_value<T: DeserializeOwned>(value: &[u8]) -> Result<T> {
    let bytes: Vec<u8> = percent_decode(value).collect();
    postcard::from_bytes_exact(&bytes).ok().context("the control record is damaged, or from another version of mapline")
}

/// Appends the line of a control record to `output`.
pub fn append_control_record(key: &[u8], value: Text, output: &mut Buffer) {
    output.push(key).push_byte(b'\t');
    escape_line_ends(&value, output);
    output.push_byte(b'\n');
}

/// Tells the reducers that their input is incomplete.
pub fn broadcast_failure(error: &Error, reducer_count: usize) {
    // If this write fails too, the exit code still reports the failure.
    let _ = ControlRecordKind::Failure.broadcast_text(&format!("{error:#}"), reducer_count);
}
