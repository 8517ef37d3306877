//! The representation of [`Text`], and all the `unsafe` code that it needs.
//!
//! The safe representation is a slice and a length. Rust passes those three words through memory, and the
//! store-forwarding stalls are a large part of a mapper's time; two words are passed in registers. With the safe
//! representation, `mutual` took 26% longer, `dedup` of few distinct lines 14% and `wordcount` 11%.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

use super::scan::WINDOW_BYTES;

/// The low bits of `Text::lengths` that store the length of the padding.
const PADDING_BITS: u32 = 8;
const PADDING_MASK: u64 = (1 << PADDING_BITS) - 1;

/// A borrowed byte string in any encoding, such as a line, a key or a field. It dereferences to `[u8]`.
///
/// Unlike a slice, it records how many readable bytes (its padding) follow it in its buffer. A short text is therefore
/// scanned and copied with a few vector loads that extend past its end. Any slice converts into a `Text`.
#[derive(Clone, Copy)]
#[doc(alias("ByteStr", "Slice"))]
pub struct Text<'a> {
    /// Invariant: the content and the padding that start here are within one `&'a [u8]`.
    start: NonNull<u8>,
    /// The length of the content in the high bits, and that of the padding, at most [`WINDOW_BYTES`], in the low bits.
    lengths: u64,
    lifetime: PhantomData<&'a [u8]>,
}

// SAFETY: a `Text` permits only the reads that a `&[u8]` permits, and `&[u8]` is `Send`.
unsafe impl Send for Text<'_> {}
// SAFETY: a `Text` permits only the reads that a `&[u8]` permits, and `&[u8]` is `Sync`.
unsafe impl Sync for Text<'_> {}

impl<'a> Text<'a> {
    /// Returns `buffer[range]`, with the bytes after `range` as its padding. Panics if `range` is out of bounds.
    #[inline(always)]
    pub(crate) fn from_range(buffer: &'a [u8], range: Range<usize>) -> Self {
        let suffix = &buffer[range.start..];
        let len = suffix[..range.end - range.start].len();
        let padding_len = (suffix.len() - len).min(WINDOW_BYTES);
        let lengths = (len as u64) << PADDING_BITS | padding_len as u64;
        Self { start: NonNull::from(suffix).cast(), lengths, lifetime: PhantomData }
    }

    /// Returns the length in bytes.
    #[inline(always)]
    pub fn len(self) -> usize {
        (self.lengths >> PADDING_BITS) as usize
    }

    /// Whether the length is zero.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Returns the content with the lifetime of its buffer, which dereferencing does not.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        // SAFETY: the invariant of `start`, which `from_range` establishes and `slice` preserves.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len()) }
    }

    /// Returns the content, followed by up to [`WINDOW_BYTES`] bytes of padding.
    #[inline(always)]
    pub(crate) fn padded(self) -> &'a [u8] {
        let padding_len = (self.lengths & PADDING_MASK) as usize;
        // SAFETY: the invariant of `start`, which `from_range` establishes and `slice` preserves.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len() + padding_len) }
    }

    /// Returns the bytes in `range`. Panics if `range` is out of bounds.
    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        let len = self.bytes()[range.clone()].len();
        // SAFETY: the indexing above has checked `range`. The result does not end after `self`, so a padding of the
        // same length is within the buffer.
        let start = unsafe { self.start.add(range.start) };
        Self { start, lengths: (len as u64) << PADDING_BITS | self.lengths & PADDING_MASK, ..self }
    }
}
