//! [`Cursor`]: the primitives of the date parsers.

use std::ops::RangeInclusive;

/// The unparsed remainder of a field. A method that does not match consumes nothing.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn is_at_end(self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn peek_byte(self) -> Option<u8> {
        self.0.first().copied()
    }

    /// Consumes `prefix`, in any ASCII letter case, and returns whether it was present.
    #[inline(always)]
    pub fn consume_prefix(&mut self, prefix: &str) -> bool {
        let is_present = self.0.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()));
        if is_present {
            self.0 = &self.0[prefix.len()..];
        }
        is_present
    }

    /// Consumes and returns the next byte, if it is one of `bytes`.
    #[inline(always)]
    pub fn consume_one_of<const N: usize>(&mut self, bytes: [u8; N]) -> Option<u8> {
        let (&byte, remainder) = self.0.split_first().filter(|(byte, _)| bytes.iter().any(|other| other == *byte))?;
        self.0 = remainder;
        Some(byte)
    }

    /// Consumes and returns the longest prefix whose bytes satisfy `predicate`.
    #[inline(always)]
    pub fn consume_while(&mut self, predicate: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (prefix, remainder) = self.0.split_at(self.0.iter().take_while(|byte| predicate(byte)).count());
        self.0 = remainder;
        prefix
    }

    /// Consumes any spaces, and returns whether there were any.
    #[inline(always)]
    pub fn consume_spaces(&mut self) -> bool {
        !self.consume_while(|&byte| byte == b' ').is_empty()
    }

    /// Consumes as many digits as `digit_counts` allows, which must be at most 9.
    #[inline(always)]
    pub fn consume_integer(&mut self, digit_counts: RangeInclusive<usize>) -> Option<i32> {
        let mut integer = 0;
        let mut digit_count = 0;
        while digit_count < *digit_counts.end()
            && let Some(digit @ b'0'..=b'9') = self.0.get(digit_count)
        {
            integer = 10 * integer + i32::from(digit - b'0');
            digit_count += 1;
        }
        if digit_count < *digit_counts.start() {
            return None;
        }
        self.0 = &self.0[digit_count..];
        Some(integer)
    }
}
