//! The encoding of a map output record in the shuffle, which sorts records by the bytes of their key and value.
//!
//! | part | bytes |
//! |---|---|
//! | key | the partition number; then the record's key, or its sort key if the job has a comparator |
//! | value | a hash of the line; the line's tail, including its LF; the number of copies in decimal, unless it is 1 |
//!
//! The tail is the part of the consumer's line that follows the key, or the whole line if the job has a comparator.
//! The hash gives a key's values an order that is the same on every run, but that no job can rely on.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::quality::FixedState;

use crate::engine::shuffle::fold::Fold;
use crate::text::Text;
use crate::text::buffer::Buffer;

const HASH_BYTES: usize = 2;

/// The number of bytes that a partition number takes in a key: none if there is one partition.
pub fn get_partition_prefix_length(partition_count: usize) -> usize {
    let bit_count = usize::BITS - (partition_count - 1).leading_zeros();
    bit_count.div_ceil(8) as usize
}

/// Appends `partition` as a big-endian number of `prefix_length` bytes.
#[inline(always)]
pub fn write_partition_prefix(partition: usize, prefix_length: usize, output: &mut Buffer) {
    for byte_index in (0..prefix_length).rev() {
        output.push_byte((partition >> (8 * byte_index)) as u8);
    }
}

#[inline(always)]
pub fn write_line_hash(line: Text, output: &mut Buffer) {
    let hash = FixedState::default().hash_one(line.bytes()).to_le_bytes();
    output.extend_by(HASH_BYTES).copy_from_slice(&hash[..HASH_BYTES]);
}

/// A decoded value of the shuffle.
pub struct ShuffleValue<'a> {
    /// The hash and the tail, which identify the line within its key.
    pub hashed_tail: Text<'a>,
    /// Equal lines may be counted in several consecutive values, depending on the memory and the threads.
    pub copy_count: u64,
}

impl<'a> ShuffleValue<'a> {
    /// Decodes `record_count` records that all have the value `encoded`.
    #[inline(always)]
    pub fn decode(encoded: Text<'a>, record_count: u64) -> Result<Self> {
        let tail_end = encoded.iter().rposition(|&byte| byte == b'\n').map_or(0, |index| index + 1);
        let mut copies_per_record = 1u64;
        if tail_end < encoded.len() {
            copies_per_record.read(encoded.skip(tail_end))?;
        }
        Ok(Self { hashed_tail: encoded.slice(0..tail_end), copy_count: copies_per_record * record_count })
    }
}

#[inline(always)]
pub fn strip_line_hash(hashed_tail: Text<'_>) -> Text<'_> {
    hashed_tail.skip(HASH_BYTES)
}
