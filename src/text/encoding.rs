//! Rejects a line whose fields would be split incorrectly because its encoding was not declared.

use anyhow::Result;

use super::Text;
use crate::util::error::fault_without_skip_hint;

/// The first bytes of the GBK rows that contain punctuation, the full-width space and full-width ASCII.
const GBK_PUNCTUATION_LEAD_BYTES: [u8; 2] = [0xa1, 0xa3];
/// The smallest second byte of a two-byte character in GBK, Big5 and Shift JIS.
const MIN_TRAIL_BYTE: u8 = 0x40;

/// Fails, with the hint `--encoding`, if `line` is not UTF-8 and decoding it could change where it is split.
///
/// That is so if `line`, read as GBK, contains one of `full_width_separators`, or if a non-ASCII byte precedes a
/// `delimiter` that could be the second byte of a character. Either parameter may be empty. Any other line is split
/// correctly as bytes, so it is accepted in every encoding.
///
/// A block of several lines passes only if each of its lines does, so a caller can test a whole block first.
pub fn check_separator_encoding(line: Text, full_width_separators: &[char], delimiter: &[u8]) -> Result<()> {
    if simdutf8::basic::from_utf8(&line).is_ok() {
        return Ok(());
    }
    let hint = "pass the file's encoding, for example --encoding gbk";
    if let Some(separator) = find_gbk_separator(line, full_width_separators) {
        let message = format!("the line is not UTF-8, and contains the GBK bytes of the separator {separator:?}");
        return Err(fault_without_skip_hint(message, hint));
    }
    if has_ambiguous_delimiter(line, delimiter) {
        let delimiter = char::from(delimiter[0]);
        let message = format!("the line is not UTF-8, so {delimiter:?} can be a delimiter or part of a character");
        return Err(fault_without_skip_hint(message, hint));
    }
    Ok(())
}

/// Decodes `line` instead of searching it, because the bytes of a separator can also span two other characters.
fn find_gbk_separator(line: Text, separators: &[char]) -> Option<char> {
    if separators.is_empty() || line.find(GBK_PUNCTUATION_LEAD_BYTES).is_none() {
        return None;
    }
    let (decoded_line, _) = encoding_rs::GBK.decode_without_bom_handling(&line);
    decoded_line.chars().find(|character| separators.contains(character))
}

fn has_ambiguous_delimiter(line: Text, delimiter: &[u8]) -> bool {
    let can_be_trail_byte = delimiter.first().is_some_and(|byte| (MIN_TRAIL_BYTE..0x7f).contains(byte));
    can_be_trail_byte
        && memchr::memmem::find_iter(&line, delimiter).any(|offset| offset > 0 && !line[offset - 1].is_ascii())
}
