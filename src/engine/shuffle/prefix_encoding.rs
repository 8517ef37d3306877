//! Offset-value coding: an order-preserving encoding that shortens long keys with a common prefix.
//!
//! A sample has memory for only a few very long keys, and few keys yield few buckets. Their encodings are short.

use crate::text::Text;
use crate::text::buffer::Buffer;

/// The key against which other keys are encoded. An encoding is the length of the prefix that the key shares with the
/// reference key, followed by the remaining bytes of the key.
pub struct ReferenceKey(Vec<u8>);

impl ReferenceKey {
    pub fn new(key: Text) -> Self {
        Self(key.to_vec())
    }

    /// Appends the encoding of `key`, truncated to `max_len` bytes. Complete encodings compare as their keys do.
    pub fn encode_key(&self, key: Text, max_len: usize, out: &mut Buffer) {
        let common_len = key.common_prefix_len(Text::from(&self.0));
        // A longer common prefix means closer to the reference key: greater below it, and smaller above it.
        let is_below_reference = key.get(common_len) < self.0.get(common_len);
        let offset_code = if is_below_reference { common_len as u64 } else { !(common_len as u64) };
        let suffix = key.skip(common_len);
        let max_end = out.len().saturating_add(max_len);
        out.push(&offset_code.to_be_bytes()).push(suffix.slice(0..suffix.len().min(max_len))).truncate(max_end);
    }
}
