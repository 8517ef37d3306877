//! [`Fold`]: values that the combiner can merge.

use anyhow::{Context, Result, ensure};

use super::combiner::CombinerState;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::scan::load_padded;
use crate::util::error::quote_for_display;

/// A small value, such as a count, with an associative and commutative merge function. It corresponds to Hadoop's
/// combiner.
///
/// The engine merges the values of a key in any order and at any stage, so the order must not change the result.
#[doc(alias = "combiner", alias = "monoid")]
pub trait Fold: Clone + Default + Send + 'static {
    /// Merges `other` into `self`.
    fn merge(&mut self, other: &Self) -> Result<()>;

    /// Appends the value in the form that it has in a record between two processes.
    fn write(&self, out: &mut Buffer);

    /// Replaces `self` with the value that [`Fold::write`] wrote as `text`. It must validate `text`, which may come
    /// from another program's mapper.
    fn read(&mut self, text: Text<'_>) -> Result<()>;

    /// Appends the value in a form that never leaves this process, so it may be binary. The default is [`Fold::write`].
    #[inline(always)]
    fn encode(&self, out: &mut Buffer) {
        self.write(out);
    }

    /// Replaces `self` with the value that [`Fold::encode`] wrote as `bytes`. The default is [`Fold::read`].
    #[inline(always)]
    fn decode(&mut self, bytes: Text<'_>) -> Result<()> {
        self.read(bytes)
    }

    /// The heap memory that the value owns, in bytes. The default is a high estimate from the length that
    /// [`Fold::write`] produces, which is slow; a type that allocates should override it.
    #[inline]
    fn heap_size(&self) -> usize {
        if !std::mem::needs_drop::<Self>() {
            return 0;
        }
        let mut serialized = Buffer::default();
        self.write(&mut serialized);
        64 + 12 * serialized.len()
    }
}

impl<F: Fold> CombinerState for F {
    type Alignment = ();

    #[inline(always)]
    fn merge_state(&mut self, other: &Self) -> Result<()> {
        self.merge(other)
    }

    #[inline(always)]
    fn get_heap_bytes(&self) -> usize {
        self.heap_size()
    }
}

/// No value: the reducer gets each distinct key once.
impl Fold for () {
    #[inline]
    fn merge(&mut self, _: &Self) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn write(&self, _: &mut Buffer) {}

    #[inline]
    fn read(&mut self, text: Text) -> Result<()> {
        ensure!(text.is_empty(), "the value is {}, but this job's records have none", quote_for_display(&text));
        Ok(())
    }

    #[inline(always)]
    fn decode(&mut self, _: Text) -> Result<()> {
        Ok(())
    }
}

/// A count. A sum that overflows is an error.
impl Fold for u64 {
    #[inline]
    fn merge(&mut self, other: &Self) -> Result<()> {
        *self = self.checked_add(*other).context("a count overflows 18446744073709551615")?;
        Ok(())
    }

    #[inline(always)]
    fn write(&self, out: &mut Buffer) {
        out.push_number(*self);
    }

    #[inline(always)]
    fn read(&mut self, text: Text) -> Result<()> {
        let append_digit =
            |count: u64, &byte: &u8| count.checked_mul(10)?.checked_add((byte as char).to_digit(10)?.into());
        let count = text.iter().try_fold(0, append_digit).filter(|_| !text.is_empty());
        *self = count
            .with_context(|| format!("the value {} is not a count from 0 to {}", quote_for_display(&text), u64::MAX))?;
        Ok(())
    }

    /// Writes the count minus 1 in little-endian order without trailing zeros, so the most common count takes no bytes.
    #[inline(always)]
    fn encode(&self, out: &mut Buffer) {
        let excess = self.wrapping_sub(1);
        if excess != 0 {
            out.extend_by(size_of::<u64>()).copy_from_slice(&excess.to_le_bytes());
            out.truncate(out.len() - excess.leading_zeros() as usize / 8);
        }
    }

    #[inline(always)]
    fn decode(&mut self, bytes: Text) -> Result<()> {
        let mask = !u64::MAX.unbounded_shl(8 * bytes.len() as u32);
        *self = (u64::from_le_bytes(load_padded(bytes.padded())) & mask).wrapping_add(1);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_survive_encoding() {
        for count in [0, 1, 2, 256, 257, 1 << 32, 1 << 56, (1 << 56) + 1, u64::MAX] {
            let mut buffer = Buffer::default();
            count.encode(&mut buffer);
            let encoded_len = buffer.len();
            let mut decoded = 7;
            decoded.decode(buffer.push(&[0xff; 8]).text().slice(0..encoded_len)).unwrap();
            assert_eq!(decoded, count);
        }
    }
}
