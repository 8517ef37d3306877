//! SIMD primitives that search and compare bytes. A match mask has bit `i` set if byte `i` matches.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x32, u8x64};

/// The number of bytes that one match mask covers.
pub const WINDOW_BYTES: usize = 64;

/// A set of byte values to search for.
pub trait ByteSet: Copy {
    /// Returns the match mask of a vector.
    fn match_vector<S: Simd, V: SimdInt<S, Element = u8>>(self, bytes: V) -> u64;

    /// Returns the match mask of `window`. The default uses the target's baseline instruction set.
    #[inline(always)]
    fn match_window(self, window: &[u8; WINDOW_BYTES]) -> u64 {
        dispatch!(Level::baseline(), simd => self.match_vector(u8x64::from_slice(simd, window)))
    }
}

/// An instruction set that was selected at run time, and a [`ByteSet`] to match with it.
#[derive(Clone, Copy)]
pub struct SimdByteSet<S, B>(pub S, pub B);

impl<Selected: Simd, B: ByteSet> ByteSet for SimdByteSet<Selected, B> {
    #[inline(always)]
    fn match_vector<S: Simd, V: SimdInt<S, Element = u8>>(self, bytes: V) -> u64 {
        let Self(_, byte_set) = self;
        byte_set.match_vector(bytes)
    }

    #[inline(always)]
    fn match_window(self, window: &[u8; WINDOW_BYTES]) -> u64 {
        let Self(simd, byte_set) = self;
        byte_set.match_vector(u8x64::from_slice(simd, window))
    }
}

impl<const N: usize> ByteSet for [u8; N] {
    #[inline(always)]
    fn match_vector<S: Simd, V: SimdInt<S, Element = u8>>(self, bytes: V) -> u64 {
        let mut matches = bytes.simd_eq(self[0]);
        for &byte in &self[1..] {
            matches |= bytes.simd_eq(byte);
        }
        matches.to_bitmask()
    }
}

/// All byte values from 0 to the given one, inclusive.
#[derive(Clone, Copy)]
pub struct UpTo(pub u8);

impl ByteSet for UpTo {
    #[inline(always)]
    fn match_vector<S: Simd, V: SimdInt<S, Element = u8>>(self, bytes: V) -> u64 {
        bytes.simd_le(self.0).to_bitmask()
    }
}

/// Returns the first `N` bytes, padded with zeros if `bytes` is shorter.
#[inline(always)]
pub fn load_padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    #[cold]
    fn pad_with_zeros<const N: usize>(bytes: &[u8]) -> [u8; N] {
        let mut array = [0; N];
        array[..bytes.len()].copy_from_slice(bytes);
        array
    }
    bytes.first_chunk().copied().unwrap_or_else(|| pad_with_zeros(bytes))
}

/// The number of key bytes in a result of [`load_key_prefix`].
pub const KEY_PREFIX_BYTES: usize = 7;

/// Packs the first seven bytes of a key, and its length capped at 8, into an integer.
///
/// The key is the first `len` bytes of `padded_key`. Two prefixes that differ have the same order as their keys.
#[inline(always)]
pub fn load_key_prefix(padded_key: &[u8], len: usize) -> u64 {
    const CONTENT_MASKS: [u64; KEY_PREFIX_BYTES + 2] =
        [0, !0 << 56, !0 << 48, !0 << 40, !0 << 32, !0 << 24, !0 << 16, !0 << 8, !0 << 8];
    let capped_len = len.min(KEY_PREFIX_BYTES + 1);
    u64::from_be_bytes(load_padded(padded_key)) & CONTENT_MASKS[capped_len] | capped_len as u64
}

/// Whether `prefix`, a result of [`load_key_prefix`], contains its entire key.
#[inline(always)]
pub fn is_complete_prefix(prefix: u64) -> bool {
    prefix as u8 <= KEY_PREFIX_BYTES as u8
}

/// Returns the match mask of the first [`WINDOW_BYTES`] bytes. The bits past the end of `bytes` are unspecified.
#[inline(always)]
pub fn get_match_mask(byte_set: impl ByteSet, bytes: &[u8]) -> u64 {
    byte_set.match_window(&load_padded(bytes))
}

/// Returns a mask of the bytes of a window that follow its first `len` bytes.
#[inline(always)]
pub fn get_padding_mask(len: usize) -> u64 {
    if len < WINDOW_BYTES { u64::MAX << len } else { 0 }
}

/// Returns the offset of the first of `bytes` that is in `byte_set`, or 64 if there is none.
#[inline(always)]
pub fn find_first_match(byte_set: impl ByteSet, bytes: &[u8; 32]) -> usize {
    dispatch!(Level::baseline(), simd => byte_set.match_vector(u8x32::from_slice(simd, bytes))).trailing_zeros()
        as usize
}

/// Returns the length of the common prefix of the first `N` bytes. `N` must be a multiple of 16, and at most 64.
///
/// A shorter slice is padded with zeros, so the caller must cap the result at the length of its content.
#[inline(always)]
pub fn count_equal_prefix_bytes<const N: usize>(left: &[u8], right: &[u8]) -> usize {
    let left = load_padded::<N>(left);
    let right = load_padded::<N>(right);
    let mut equal_mask = 0;
    for offset in (0..N).step_by(16) {
        let vector_mask = dispatch!(Level::baseline(), simd => {
            let left_vector = u8x16::from_slice(simd, &left[offset..offset + 16]);
            let right_vector = u8x16::from_slice(simd, &right[offset..offset + 16]);
            left_vector.simd_eq(right_vector).to_bitmask()
        });
        equal_mask |= vector_mask << offset;
    }
    equal_mask.trailing_ones() as usize
}

/// Appends the offset of each LF in `bytes` to `line_ends`.
///
/// With `cr_ends_line`, the offset of each CR is appended too, and that of an LF directly after a CR is not.
pub fn find_line_ends(bytes: &[u8], cr_ends_line: bool, line_ends: &mut Vec<usize>) {
    dispatch!(Level::new(), simd => find_line_ends_with(simd, bytes, cr_ends_line, line_ends));
}

#[inline(always)]
fn find_line_ends_with<S: Simd>(simd: S, bytes: &[u8], cr_ends_line: bool, line_ends: &mut Vec<usize>) {
    let mut cr_carry_bit = 0;
    for window_start in (0..bytes.len()).step_by(WINDOW_BYTES) {
        let window = u8x64::from_slice(simd, &load_padded::<WINDOW_BYTES>(&bytes[window_start..]));
        let cr_mask = if cr_ends_line { [b'\r'].match_vector(window) } else { 0 };
        let follows_cr_mask = cr_mask << 1 | cr_carry_bit;
        cr_carry_bit = cr_mask >> 63;
        push_mask_offsets(cr_mask | ([b'\n'].match_vector(window) & !follows_cr_mask), window_start, line_ends);
    }
}

/// Appends `window_start` plus the index of each set bit of `mask` to `offsets`.
#[inline(always)]
fn push_mask_offsets(mut mask: u64, window_start: usize, offsets: &mut Vec<usize>) {
    let final_len = offsets.len() + mask.count_ones() as usize;
    // A branch per bit would be mispredicted, so offsets are written four at a time and the surplus is truncated.
    loop {
        let mut batch = [0; 4];
        for offset in &mut batch {
            *offset = window_start + mask.trailing_zeros() as usize;
            mask &= mask.wrapping_sub(1);
        }
        offsets.extend_from_slice(&batch);
        if mask == 0 {
            break;
        }
    }
    offsets.truncate(final_len);
}
