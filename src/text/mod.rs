//! [`Text`], a byte slice that is fast to split and copy, and the code that builds, scans and escapes it.

pub mod buffer;
pub mod cells;
pub mod digits;
pub mod encoding;
pub mod escape;
pub mod order;
mod padded;
pub mod scan;
mod split;

use std::cmp::Ordering;
use std::ops::{Deref, Range};

use anyhow::Result;
use simdutf8::basic::from_utf8;

use crate::util::error::fault;
use buffer::Buffer;
pub use padded::Text;
use scan::{UpTo, WINDOW_BYTES, get_padding_mask, load_key_prefix, load_padded};

impl<'a> Text<'a> {
    /// Returns the text from offset `start` to the end. Panics if `start` exceeds the length.
    #[inline(always)]
    pub fn skip(self, start: usize) -> Self {
        self.slice(start..self.len())
    }

    /// Returns the byte range that `substring` occupies in this text, of which it must be a slice.
    #[inline(always)]
    pub fn range_of(self, substring: Self) -> Range<usize> {
        let start = substring.as_ptr().addr() - self.as_ptr().addr();
        start..start + substring.len()
    }

    /// Compares in byte order. The result equals that of comparing slices, but short texts need no `memcmp` call.
    #[inline(always)]
    pub fn compare(self, other: Text<'_>) -> Ordering {
        let left_prefix = load_key_prefix(self.padded(), self.len());
        let right_prefix = load_key_prefix(other.padded(), other.len());
        if left_prefix != right_prefix {
            return left_prefix.cmp(&right_prefix);
        }
        let mismatch_offset = self.common_prefix_len(other);
        // A text that ends at `mismatch_offset` sorts before every byte value.
        let get_next_byte = |text: Text| text.get(mismatch_offset).map_or(-1, |&byte| i16::from(byte));
        get_next_byte(self).cmp(&get_next_byte(other))
    }

    /// Returns the length of the longest common prefix, in bytes.
    #[inline(always)]
    pub(crate) fn common_prefix_len(self, other: Text) -> usize {
        const VECTOR_BYTES: usize = 16;
        let min_len = self.len().min(other.len());
        let mut offset = 0;
        while offset < min_len {
            let equal_count =
                scan::count_equal_prefix_bytes::<VECTOR_BYTES>(&self.padded()[offset..], &other.padded()[offset..]);
            if equal_count < VECTOR_BYTES {
                return min_len.min(offset + equal_count);
            }
            offset += VECTOR_BYTES;
        }
        min_len
    }

    /// Replaces the content of `out` with the text in lower case, and returns it. Fails if the text is not UTF-8.
    #[inline(always)]
    pub fn lowercase(self, out: &mut Buffer) -> Result<Text<'_>> {
        let len = self.len();
        // The padding is converted too, because a scalar loop over the last bytes would dominate the cost.
        let (windows, _) = out.clear().extend_by(len.next_multiple_of(WINDOW_BYTES)).as_chunks_mut::<WINDOW_BYTES>();
        let mut non_ascii_mask = 0;
        for (offset, window) in (0..).step_by(WINDOW_BYTES).zip(windows) {
            *window = load_padded(&self.padded()[offset..]).map(|byte| byte.to_ascii_lowercase());
            non_ascii_mask |= !scan::get_match_mask(UpTo(0x7f), window) & !get_padding_mask(len - offset);
        }
        if non_ascii_mask != 0
            && let text = self.utf8()?
            && has_non_ascii_uppercase(text)
        {
            out.clear().push(&text.to_lowercase());
        } else {
            out.truncate(len);
        }
        Ok(out.text())
    }

    /// Returns the text as a `str`, or an error with the hint `--encoding` if it is not UTF-8.
    pub fn utf8(self) -> Result<&'a str> {
        from_utf8(self.bytes())
            .map_err(|_| fault("the line is not UTF-8", "pass the file's encoding, for example --encoding gbk"))
    }

    /// Removes leading and trailing whitespace: Unicode whitespace if the text is UTF-8, otherwise ASCII whitespace.
    #[inline(always)]
    pub fn trim(self) -> Self {
        // In UTF-8, non-ASCII whitespace starts with C2 (two bytes) or with E1, E2 or E3 (three bytes).
        match self.bytes() {
            [b'!'..=0x7f, .., b'!'..=0x7f] => self,
            [0..=b' ' | 0xc2 | 0xe1..=0xe3, ..] | [.., 0..=b' '] | [.., 0xc2, _] | [.., 0xe1..=0xe3, _, _] => {
                self.trim_whitespace()
            }
            _ => self,
        }
    }

    fn trim_whitespace(self) -> Self {
        let trimmed = match from_utf8(self.bytes()) {
            Ok(text) => text.trim().as_bytes(),
            Err(_) => self.bytes().trim_ascii(),
        };
        // Slicing `self` keeps the padding, which `Text::from(trimmed)` does not have.
        self.slice(self.range_of(Text::from(trimmed)))
    }
}

impl Default for Text<'_> {
    #[inline(always)]
    fn default() -> Self {
        Self::from_range(&[0; WINDOW_BYTES], 0..0)
    }
}

impl Deref for Text<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Text<'a> {
    #[inline(always)]
    fn from(bytes: &'a T) -> Self {
        let bytes = bytes.as_ref();
        Self::from_range(bytes, 0..bytes.len())
    }
}

/// Whether `str::to_lowercase` would change a non-ASCII character of `text`.
fn has_non_ascii_uppercase(text: &str) -> bool {
    text.chars().any(|character| {
        // ASCII, general punctuation, CJK and full-width punctuation skip the table lookup.
        let is_excluded = matches!(character as u32, ..0x80 | 0x2000..0x2100 | 0x3000..0xa000 | 0xff00..=0xff20);
        !is_excluded && !character.to_lowercase().eq([character])
    })
}
