//! [`Buffer`]: a growable byte buffer that keeps the padding that [`Text`] uses for wide loads.

use std::fmt;
use std::io::{self, ErrorKind, Read};
use std::ops::{Deref, DerefMut};

use super::Text;
use super::scan::WINDOW_BYTES;

/// A text of up to this length is copied as one fixed-size block, including padding, instead of by `memcpy`.
const BLOCK_COPY_BYTES: usize = 48;
/// The capacity doubles, but grows by no more than this, so that a very long line does not allocate twice its size.
const MAX_GROWTH_BYTES: usize = 16 << 20;
/// How much spare capacity is initialized at a time. Uninitialized capacity is not resident in memory.
const INITIALIZATION_BYTES: usize = 64 << 10;

/// Copies `source` to the start of `destination`. The remaining bytes of `destination` may be overwritten.
#[inline(always)]
pub fn copy_with_padding(source: Text, destination: &mut [u8]) {
    match (source.padded().first_chunk::<BLOCK_COPY_BYTES>(), destination.first_chunk_mut()) {
        (Some(source_block), Some(destination_block)) if source.len() <= BLOCK_COPY_BYTES => {
            *destination_block = *source_block;
        }
        _ => destination[..source.len()].copy_from_slice(&source),
    }
}

/// A growable byte buffer, like a `Vec<u8>` that is optimized for short appends. It dereferences to `[u8]`, and
/// supports `write!`.
#[derive(Clone, Default)]
pub struct Buffer {
    /// `len` bytes of content, followed by padding with arbitrary values.
    bytes: Vec<u8>,
    len: usize,
}

impl Buffer {
    /// Returns the content.
    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        Text::from_range(&self.bytes, 0..self.len)
    }

    /// Returns the length of the content in bytes.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the length is zero.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Removes the content, and keeps the allocation.
    #[inline(always)]
    pub fn clear(&mut self) -> &mut Self {
        self.truncate(0)
    }

    /// Shortens the content to at most `len` bytes.
    #[inline(always)]
    pub fn truncate(&mut self, len: usize) -> &mut Self {
        self.len = self.len.min(len);
        self
    }

    /// Appends `text`.
    #[inline(always)]
    pub fn push<'a>(&mut self, text: impl Into<Text<'a>>) -> &mut Self {
        let text = text.into();
        let start = self.len;
        let spare_bytes = self.bytes.get_mut(start..start.wrapping_add(BLOCK_COPY_BYTES + WINDOW_BYTES));
        match (text.padded().first_chunk::<BLOCK_COPY_BYTES>(), spare_bytes) {
            (Some(block), Some(spare_bytes)) if text.len() <= BLOCK_COPY_BYTES => {
                spare_bytes[..BLOCK_COPY_BYTES].copy_from_slice(block);
                self.len = start + text.len();
            }
            _ => self.extend_by(text.len()).copy_from_slice(&text),
        }
        self
    }

    /// Appends `byte`.
    #[inline(always)]
    pub fn push_byte(&mut self, byte: u8) -> &mut Self {
        let offset = self.len;
        match self.bytes.get_mut(offset) {
            Some(next_byte) => {
                *next_byte = byte;
                self.len = offset + 1;
            }
            None => self.extend_by(1)[0] = byte,
        }
        self
    }

    /// Appends `number` in decimal.
    #[inline(always)]
    pub fn push_number(&mut self, number: u64) -> &mut Self {
        match number {
            0..10 => self.push_byte(b'0' + number as u8),
            10..100_000_000 => {
                let digits = split_into_eight_digits(number);
                let leading_zero_count = digits.trailing_zeros() as usize / 8;
                let ascii_digits = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * leading_zero_count);
                self.extend_by(8).copy_from_slice(&ascii_digits.to_le_bytes());
                self.truncate(self.len - leading_zero_count)
            }
            _ => self.push(itoa::Buffer::new().format(number)),
        }
    }

    /// Inverts every bit from offset `start` to the end, which reverses the sort order of those bytes.
    #[inline(always)]
    pub(crate) fn flip_from(&mut self, start: usize) {
        // The last 8-byte word extends into the padding, which `extend_by` guarantees.
        let padded_len = (self.len - start).next_multiple_of(8);
        self.extend_by(0);
        let (words, _) = self.bytes[start..start + padded_len].as_chunks_mut();
        for word in words {
            *word = (!u64::from_ne_bytes(*word)).to_ne_bytes();
        }
    }

    /// Appends `additional` bytes with arbitrary values, and returns them for the caller to overwrite.
    #[inline(always)]
    pub(crate) fn extend_by(&mut self, additional: usize) -> &mut [u8] {
        let start = self.len;
        if start + additional + WINDOW_BYTES > self.bytes.len() {
            self.grow(additional).expect("out of memory");
        }
        self.len = start + additional;
        &mut self.bytes[start..start + additional]
    }

    /// Removes the first `len` bytes.
    pub(crate) fn remove_prefix(&mut self, len: usize) -> &mut Self {
        self.copy_within(len.., 0);
        self.truncate(self.len - len)
    }

    /// Returns the size of the allocation in bytes.
    #[inline(always)]
    pub(crate) fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    /// Reserves capacity for `additional` bytes and their padding.
    pub(crate) fn reserve(&mut self, additional: usize) {
        self.bytes.reserve_exact((self.len + additional + 2 * WINDOW_BYTES).saturating_sub(self.bytes.len()));
    }

    #[cold]
    fn grow(&mut self, additional: usize) -> io::Result<()> {
        let required_len = self.len + additional + WINDOW_BYTES;
        if required_len > self.bytes.capacity() {
            let new_capacity = required_len + required_len.min(MAX_GROWTH_BYTES);
            self.bytes.try_reserve_exact(new_capacity - self.bytes.len())?;
        }
        self.bytes.resize(self.bytes.capacity().min(required_len + INITIALIZATION_BYTES), 0);
        Ok(())
    }

    /// Removes the content, and frees the allocation if it has grown to more than four times `expected_len`.
    pub(crate) fn reset(&mut self, expected_len: usize) {
        self.clear();
        if self.bytes.len() > 4 * expected_len {
            *self = Self::default();
        }
    }

    /// Appends `byte_count` bytes from `stream`. Returns false if the stream ended first.
    pub(crate) fn read_from(&mut self, stream: &mut dyn Read, byte_count: usize) -> io::Result<bool> {
        let target_len = self.len + byte_count;
        while self.len < target_len {
            if self.len + 2 * WINDOW_BYTES > self.bytes.len() {
                self.grow(4096)?;
            }
            let read_end = target_len.min(self.bytes.len() - WINDOW_BYTES);
            match stream.read(&mut self.bytes[self.len..read_end]) {
                Ok(0) => return Ok(false),
                Ok(read_count) => self.len += read_count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    /// Appends formatted text. `write!` calls this method, so it needs no import and returns no `Result`.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments) {
        fmt::write(self, arguments).expect("a Display implementation failed");
    }
}

/// Returns the eight decimal digits of `number`, one per byte, with the most significant digit in the lowest byte.
///
/// Each step splits all lanes of the register at once. The multiplications and shifts divide by 100 and by 10.
#[inline(always)]
fn split_into_eight_digits(number: u64) -> u64 {
    let four_digit_lanes = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((four_digit_lanes * 10_486) >> 20) & 0x7f_0000_007f;
    let two_digit_lanes = hundreds | (four_digit_lanes - 100 * hundreds) << 16;
    let tens = ((two_digit_lanes * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (two_digit_lanes - 10 * tens) << 8
}

impl fmt::Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text);
        Ok(())
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.len]
    }
}
