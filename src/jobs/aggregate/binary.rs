//! A compact binary encoding of integers: the number of significant bytes, then those bytes, little-endian.

use crate::text::scan::load_padded;
use crate::{Buffer, Text};

/// The number of bytes that [`push_integer`] appends for `value` after its first.
#[inline(always)]
pub fn count_significant_bytes(value: i64) -> usize {
    let significant_bit_count = 65 - (value ^ value >> 63).leading_zeros() as usize;
    significant_bit_count.div_ceil(8)
}

#[inline(always)]
pub fn push_integer(value: i64, out: &mut Buffer) {
    let byte_count = count_significant_bytes(value);
    let end = out.len() + 1 + byte_count;
    // All eight bytes are stored at once, and the insignificant ones are removed again.
    let bytes = out.extend_by(9);
    bytes[0] = byte_count as u8;
    bytes[1..].copy_from_slice(&value.to_le_bytes());
    out.truncate(end);
}

/// Reads values from the start of some bytes. Each method returns `None` if they are malformed.
pub struct Decoder<'a> {
    pub remainder: Text<'a>,
}

impl<'a> Decoder<'a> {
    #[inline(always)]
    pub fn read_bytes(&mut self, len: usize) -> Option<Text<'a>> {
        let bytes = (len <= self.remainder.len()).then(|| self.remainder.slice(0..len))?;
        self.remainder = self.remainder.skip(len);
        Some(bytes)
    }

    #[inline(always)]
    pub fn read_byte(&mut self) -> Option<u8> {
        Some(self.read_bytes(1)?[0])
    }

    #[inline(always)]
    pub fn read_integer(&mut self) -> Option<i64> {
        let byte_count = self.read_byte().filter(|count| (1..=8).contains(count))?.into();
        let unused_bit_count = 64 - 8 * byte_count;
        Some(
            i64::from_le_bytes(load_padded(self.read_bytes(byte_count)?.padded())) << unused_bit_count
                >> unused_bit_count,
        )
    }

    /// Reads a length, and then that many bytes.
    pub fn read_text(&mut self) -> Option<Text<'a>> {
        let len = self.read_integer()?.try_into().ok()?;
        self.read_bytes(len)
    }
}

/// Appends what [`Decoder::read_text`] reads.
pub fn push_text(text: Text, out: &mut Buffer) {
    push_integer(text.len() as i64, out);
    out.push(text);
}
