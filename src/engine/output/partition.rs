//! Partitioning: which reducer receives a key.

use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::escape::escape;
use crate::text::scan::load_padded;

pub const MAX_PARTITION_COUNT: usize = 1 << 16;

/// `POWERS_OF_31[n]` is 31 to the power `n`, modulo 2^32.
const POWERS_OF_31: [u32; 9] = {
    let mut powers = [1u32; 9];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1].wrapping_mul(31);
        exponent += 1;
    }
    powers
};

/// Returns the partition that Hadoop's `HashPartitioner` chooses for `key`, which is escaped as in a record.
///
/// Hadoop starts with `hash = 1`, and computes `hash = 31 * hash + byte` for each signed byte. This function processes
/// eight bytes per iteration.
#[inline]
pub fn hash_partition(key: Text, partition_count: usize) -> usize {
    let mut hash = 1u32;
    for offset in (0..key.len()).step_by(8) {
        let byte_count = (key.len() - offset).min(8);
        // The shift drops the bytes after the key. The zeros that it inserts come first, and add nothing to the hash.
        let word = u64::from_le_bytes(load_padded(&key.padded()[offset..])) << (64 - 8 * byte_count);
        hash = hash.wrapping_mul(POWERS_OF_31[byte_count]).wrapping_add(hash_signed_bytes(word));
    }
    ((hash & i32::MAX as u32) % partition_count as u32) as usize
}

/// The polynomial hash of the eight signed bytes of `word`, least significant first, starting from 0.
#[inline(always)]
fn hash_signed_bytes(word: u64) -> u32 {
    // Flipping the sign bit adds 128 to a signed byte. The hash is linear, so that offset can be subtracted afterwards.
    const SIGN_BITS: u64 = u64::from_le_bytes([0x80; 8]);
    hash_unsigned_bytes(word ^ SIGN_BITS).wrapping_sub(hash_unsigned_bytes(SIGN_BITS))
}

/// Combines adjacent lanes in three rounds: bytes into 16-bit lanes, those into 32-bit lanes, and those into one.
#[inline(always)]
fn hash_unsigned_bytes(word: u64) -> u32 {
    let combine_lanes = |lanes: u64, lane_bits: usize, even_lane_mask: u64| {
        let (even_lanes, odd_lanes) = (lanes & even_lane_mask, lanes >> lane_bits & even_lane_mask);
        even_lanes * u64::from(POWERS_OF_31[lane_bits / 8]) + odd_lanes
    };
    let pairs = combine_lanes(word, 8, 0x00ff_00ff_00ff_00ff);
    let quadruples = combine_lanes(pairs, 16, 0x0000_ffff_0000_ffff);
    combine_lanes(quadruples, 32, 0xffff_ffff) as u32
}

/// The partitioning scheme of a shuffle: which of several reducers receives a key.
#[doc(alias = "Partitioner", alias = "partitioning")]
#[derive(Clone, Copy, PartialEq)]
pub enum Parting {
    /// By the key's hash, as Hadoop's `HashPartitioner` does.
    Hash,
    /// By key range, as Hadoop's `TotalOrderPartitioner` does. The parts have about the same size, and their
    /// concatenation is sorted. To find the boundaries, `run` calls the last reducer twice for each key.
    Ranges,
    /// The first reducer receives every key.
    First,
}

/// Computes the partitions of unescaped keys.
pub struct Partitioner {
    pub partition_count: usize,
    scheme: Parting,
    /// Under [`Parting::Ranges`], the smallest key of each partition except the first.
    split_points: Vec<Vec<u8>>,
    escaped_key: Buffer,
}

impl Partitioner {
    pub fn new(partition_count: usize, scheme: Parting, split_points: Vec<Vec<u8>>) -> Self {
        let scheme = if partition_count == 1 { Parting::First } else { scheme };
        Self { partition_count, scheme, split_points, escaped_key: Buffer::default() }
    }

    /// A partitioner with one partition.
    pub fn single() -> Self {
        Self::new(1, Parting::First, Vec::new())
    }

    #[inline(always)]
    pub fn get_partition(&mut self, key: Text) -> usize {
        match self.scheme {
            Parting::First => 0,
            Parting::Ranges => self.split_points.partition_point(|split_point| **split_point <= *key),
            Parting::Hash => {
                escape(key, false, self.escaped_key.clear());
                hash_partition(self.escaped_key.text(), self.partition_count)
            }
        }
    }
}

/// For each partition, finds a key that starts with `prefix` and that [`hash_partition`] sends there.
pub fn find_partition_keys(prefix: &[u8], partition_count: usize) -> Vec<Vec<u8>> {
    let mut keys = vec![Vec::new(); partition_count];
    let mut missing_count = partition_count;
    let mut counter = 0;
    while missing_count > 0 {
        // Suffixes that count in base 31 have consecutive hashes.
        let suffix = [3, 2, 1, 0].map(|exponent| b'<' + (counter / POWERS_OF_31[exponent] % 31) as u8);
        let candidate = [prefix, &suffix].concat();
        let key = &mut keys[hash_partition(Text::from(&candidate), partition_count)];
        if key.is_empty() {
            *key = candidate;
            missing_count -= 1;
        }
        counter += 1;
    }
    keys
}
