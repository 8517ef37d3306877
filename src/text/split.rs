//! Searches and splits a [`Text`], one 64-byte window at a time.

use fearless_simd::{Level, dispatch};

use super::Text;
use super::scan::{self, ByteSet, SimdByteSet, WINDOW_BYTES, get_padding_mask};

impl<'a> Text<'a> {
    /// Returns the offset of the first byte that equals any of `bytes`.
    #[inline(always)]
    pub fn find<const N: usize>(self, bytes: [u8; N]) -> Option<usize> {
        // Most texts are short or match early, so only the search of the first 32 bytes is inlined.
        let offset = match self.padded().first_chunk().map(|prefix| scan::find_first_match(bytes, prefix)) {
            Some(offset) if offset.min(self.len()) <= 32 => offset,
            _ => find_in_long_text(self, bytes),
        };
        (offset < self.len()).then_some(offset)
    }

    /// Splits at each byte that equals any of `separators`. Adjacent separators yield an empty field.
    #[inline(always)]
    pub fn split<const N: usize>(self, separators: [u8; N]) -> impl Iterator<Item = Self> {
        self.split_at_byte_set(separators)
    }

    /// [`Text::split`] for any [`ByteSet`].
    #[inline(always)]
    pub(crate) fn split_at_byte_set(self, separators: impl ByteSet) -> impl Iterator<Item = Self> {
        Split::<_, false> { positions: MatchPositions::new(self, separators), field_start: 0 }
    }

    /// Splits at each run of `separators`, so no token is empty.
    #[inline(always)]
    pub fn tokens<const N: usize>(self, separators: [u8; N]) -> impl Iterator<Item = Self> {
        Split::<_, true> { positions: MatchPositions::new(self, separators), field_start: 0 }
    }

    /// Splits at each run of spaces, tabs and form feeds.
    #[inline(always)]
    pub fn words(self) -> impl Iterator<Item = Self> {
        self.tokens(*b" \t\x0c")
    }

    /// Returns the offset of each byte that is in `byte_set`, followed by the length of the text.
    #[inline(always)]
    pub(crate) fn find_positions<B: ByteSet>(self, byte_set: B) -> MatchPositions<'a, B, false> {
        MatchPositions::new(self, byte_set)
    }
}

/// Returns the offset of the first byte in `byte_set`, or the length of `text` if there is none.
#[inline(never)]
fn find_in_long_text(text: Text, byte_set: impl ByteSet) -> usize {
    dispatch!(Level::new(), simd => text.find_positions(SimdByteSet(simd, byte_set)).next()).unwrap_or(text.len())
}

/// Yields the offset of each separator, and then the length of the text.
///
/// With `MERGE_RUNS`, it yields the start and the end of each token between runs of separators instead.
pub(crate) struct MatchPositions<'a, B, const MERGE_RUNS: bool> {
    text: Text<'a>,
    separators: B,
    window_start: usize,
    /// One bit for each offset in the current window that has not been yielded yet.
    pending_mask: u64,
    /// 1 if the previous window ends with a separator, and at the start of the text.
    carry_bit: u64,
}

impl<'a, B: ByteSet, const MERGE_RUNS: bool> MatchPositions<'a, B, MERGE_RUNS> {
    #[inline(always)]
    fn new(text: Text<'a>, separators: B) -> Self {
        let mut positions = Self { text, separators, window_start: 0, pending_mask: 0, carry_bit: 1 };
        positions.scan_window();
        positions
    }

    #[inline(always)]
    fn scan_window(&mut self) {
        // Every byte after the end of the text counts as a separator.
        let padding_mask = get_padding_mask(self.text.len() - self.window_start);
        let separator_mask =
            scan::get_match_mask(self.separators, &self.text.padded()[self.window_start..]) | padding_mask;
        self.pending_mask = if MERGE_RUNS {
            let follows_separator_mask = separator_mask << 1 | self.carry_bit;
            separator_mask ^ follows_separator_mask
        } else {
            // Of the padding, only the first byte is reported.
            separator_mask & !(padding_mask << 1)
        };
        self.carry_bit = separator_mask >> 63;
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> Option<usize> {
        while self.pending_mask == 0 {
            if self.window_start + WINDOW_BYTES > self.text.len() {
                return None;
            }
            self.window_start += WINDOW_BYTES;
            self.scan_window();
        }
        let offset = self.window_start + self.pending_mask.trailing_zeros() as usize;
        self.pending_mask &= self.pending_mask - 1;
        Some(offset)
    }
}

/// The iterator behind [`Text::split`], and with `MERGE_RUNS` behind [`Text::tokens`].
struct Split<'a, B, const MERGE_RUNS: bool> {
    positions: MatchPositions<'a, B, MERGE_RUNS>,
    field_start: usize,
}

impl<'a, B: ByteSet, const MERGE_RUNS: bool> Iterator for Split<'a, B, MERGE_RUNS> {
    type Item = Text<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Text<'a>> {
        let start = if MERGE_RUNS { self.positions.next()? } else { self.field_start };
        let end = self.positions.next()?;
        self.field_start = end + 1;
        Some(self.positions.text.slice(start..end))
    }
}
