//! Loads the beginning of a key as a fixed-size block, which can be hashed and compared without a branch on its length.

use std::array;

use crate::text::Text;
use crate::text::scan::load_padded;

const MAX_BLOCK_BYTES: usize = 64;

/// Returns the first `N` bytes of `key`, padded with zeros. `N` is at most 64.
#[inline(always)]
pub fn load_zero_padded<const N: usize>(key: Text) -> [u8; N] {
    static ONES_THEN_ZEROS: [[u8; MAX_BLOCK_BYTES]; 2] = [[0xff; MAX_BLOCK_BYTES], [0; MAX_BLOCK_BYTES]];
    let mask = &ONES_THEN_ZEROS.as_flattened()[MAX_BLOCK_BYTES - key.len().min(N)..][..N];
    let bytes = load_padded::<N>(key.padded());
    array::from_fn(|index| bytes[index] & mask[index])
}
