//! An order-preserving escape encoding whose output contains no tab, LF or CR, so that those can delimit records.
//!
//! A byte from 0x00 to 0x10 is written as 0x10, followed by the byte plus 0x40.

use anyhow::Result;

use super::Text;
use super::buffer::Buffer;
use super::scan::{self, UpTo};
use crate::util::error::fault;

/// The first byte of an escape sequence, and the largest byte that is escaped.
pub const ESCAPE: u8 = 0x10;
/// Added to an escaped byte, which makes it a printable character.
const ESCAPE_OFFSET: u8 = 0x40;

/// Whether no byte of `text` needs escaping. It may also return false for any text of more than 32 bytes.
#[inline(always)]
pub fn is_short_and_escape_free(text: Text) -> bool {
    match text.padded().first_chunk() {
        Some(prefix) => scan::find_first_match(UpTo(ESCAPE), prefix).min(prefix.len()) >= text.len(),
        None => text.iter().all(|&byte| byte > ESCAPE),
    }
}

/// Appends `text` to `out`, escaped. With `keep_tabs`, tabs are not escaped, as in the value of a record.
#[inline(always)]
pub fn escape(text: Text, keep_tabs: bool, out: &mut Buffer) {
    if is_short_and_escape_free(text) {
        out.push(text);
    } else {
        escape_control_bytes(text, keep_tabs, out);
    }
}

fn escape_control_bytes(text: Text, keep_tabs: bool, out: &mut Buffer) {
    for segment in text.split_at_byte_set(UpTo(ESCAPE)) {
        out.push(segment);
        match text.get(text.range_of(segment).end) {
            None => break,
            Some(b'\t') if keep_tabs => out.push_byte(b'\t'),
            Some(byte) => out.push_byte(ESCAPE).push_byte(byte + ESCAPE_OFFSET),
        };
    }
}

/// Appends `bytes` to `out`, with only LF, CR and [`ESCAPE`] escaped.
///
/// For compressed data this adds a sixth of the overhead of [`escape`], but it does not preserve order.
pub fn escape_line_ends(bytes: &[u8], out: &mut Buffer) {
    let mut segment_start = 0;
    for offset in memchr::memchr3_iter(b'\n', b'\r', ESCAPE, bytes) {
        out.push(&bytes[segment_start..offset]).push_byte(ESCAPE).push_byte(bytes[offset] + ESCAPE_OFFSET);
        segment_start = offset + 1;
    }
    out.push(&bytes[segment_start..]);
}

/// Decodes `text`. The result is `text` itself if it has no escape sequence, and is otherwise built in `scratch`.
#[inline(always)]
pub fn unescape<'a>(text: Text<'a>, scratch: &'a mut Buffer) -> Result<Text<'a>> {
    if text.find([ESCAPE]).is_none() { Ok(text) } else { decode_escape_sequences(text, scratch) }
}

fn decode_escape_sequences<'a>(text: Text, out: &'a mut Buffer) -> Result<Text<'a>> {
    let mut segments = text.split([ESCAPE]);
    out.clear().push(segments.next().unwrap_or_default());
    for segment in segments {
        match segment.first().map(|byte| byte.wrapping_sub(ESCAPE_OFFSET)) {
            Some(byte @ 0..=ESCAPE) => out.push_byte(byte).push(segment.skip(1)),
            _ => return Err(fault("the byte 0x10 starts no valid escape", "make the mapper write it as 0x10 0x50")),
        };
    }
    Ok(out.text())
}
