//! Rejects binary files by their first bytes, so that a job does not process them as text.
//!
//! Hadoop converts every CR to an LF before a mapper sees these bytes, so no rule may depend on either byte.

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use crate::util::error::fault;

/// The number of bytes that [`require_text`] examines.
pub const SNIFF_BYTES: usize = 4096;

/// A binary file format, for the error message.
struct FileType {
    description: &'static str,
    hint: &'static str,
}

/// Fails if `head` is the beginning of a binary file. `encoding` comes from the BOM or from `--encoding`.
pub fn require_text(head: &[u8], encoding: Option<&'static Encoding>) -> Result<()> {
    if let Some(FileType { description, hint }) = find_signature(head) {
        bail!(fault(format!("it is {description}"), hint));
    }
    let is_declared_utf16 = encoding.is_some_and(|encoding| [UTF_16LE, UTF_16BE].contains(&encoding));
    if !is_declared_utf16 && head.contains(&0) {
        for (encoding, high_byte_index) in [(UTF_16LE, 1), (UTF_16BE, 0)] {
            if has_utf16_nul_density(head, high_byte_index) {
                let label = encoding.name().to_lowercase();
                let hint = format!("save it as UTF-8; or, outside Hadoop, pass --encoding {label}");
                bail!(fault("it is UTF-16 without a byte-order mark", hint));
            }
        }
    }
    Ok(())
}

/// The formats whose signature no text starts with.
fn find_signature(head: &[u8]) -> Option<FileType> {
    const EXPORT: &str = "export it as text";
    const EXCLUDE: &str = "exclude it from the inputs, or convert it to text";
    let (description, hint) = match head {
        [0x1f, 0x8b, 8, ..] => ("gzip data", "add the suffix .gz to its name, or pipe it through zcat"),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', b'&', b'S', b'Y', ..]
        | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, b'r', b'E', b'8', b'P', 0x90, ..] => {
            ("bzip2 data", "add the suffix .bz2 to its name, or pipe it through bzcat")
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("zstd data", "add the suffix .zst to its name, or pipe it through zstdcat"),
        [0x04, 0x22, 0x4d, 0x18, ..] => ("LZ4 data", "add the suffix .lz4 to its name, or pipe it through lz4cat"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("xz data", "pipe it through xzcat"),
        [0x89, b'L', b'Z', b'O', 0, ..] => ("LZO data", "pipe it through lzop -dc"),
        [0xff, 6, 0, 0, b's', b'N', b'a', b'P', ..] | [0x82, b'S', b'N', b'A', b'P', b'P', b'Y', 0, ..] => {
            ("Snappy data that is not in Hadoop's block format", "decompress it first")
        }
        [b'P', b'K', 3, 4, ..] => ("a zip archive or an Excel workbook", "unpack it, or save it as CSV"),
        [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, ..] => ("an Excel or other Office file", "save it as CSV or text"),
        [b'%', b'P', b'D', b'F', b'-', b'1' | b'2', b'.', ..] => ("a PDF file", EXCLUDE),
        [0xff, 0xd8, 0xff, ..] => ("a .jpg file", EXCLUDE),
        [0x89, b'P', b'N', b'G', ..] => ("a .png file", EXCLUDE),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if head.contains(&0) => ("a .gif file", EXCLUDE),
        [b'7', b'z', 0xbc, 0xaf, ..] | [b'R', b'a', b'r', b'!', 0x1a, ..] => ("a 7z or RAR archive", "unpack it"),
        _ if head.starts_with(b"SQLite format 3\0") => ("an SQLite database", EXPORT),
        [0x7f, b'E', b'L', b'F', ..] => ("an executable", EXCLUDE),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => ("UTF-32", "save it as UTF-8"),
        [b'S', b'E', b'Q', 4..=6, ..] => ("a SequenceFile", "pipe it through `hadoop fs -text`"),
        [b'O', b'b', b'j', 1, ..] if memchr::memmem::find(head, b"avro.").is_some() => ("an Avro file", EXPORT),
        [b'P', b'A', b'R', b'1', 0x15, ..] => ("a Parquet file", EXPORT),
        [b'R', b'C', b'F', 1, 0 | 1, ..] if head.contains(&0) => ("an RCFile", EXPORT),
        // A 3-byte chunk length or a Protocol Buffers message follows the magic number.
        [b'O', b'R', b'C', rest @ ..] if rest.iter().take(16).any(|&byte| byte == 0) => ("an ORC file", EXPORT),
        _ if head.get(257..262) == Some(b"ustar") && head.contains(&0) => ("a tar archive", "unpack it with tar"),
        [0x78, 0x9c | 0xda, ..] if head.contains(&0) => ("zlib data", "add the suffix .deflate to its name"),
        _ if starts_with_block_lengths(head) => {
            ("compressed by Hadoop's Snappy, LZ4 or LZO codec", "add the suffix .snappy or .lz4 to its name")
        }
        _ => return None,
    };
    Some(FileType { description, hint })
}

/// Hadoop's block codecs have no magic number. A file starts with a block's uncompressed and compressed length.
fn starts_with_block_lengths(head: &[u8]) -> bool {
    let [uncompressed_length, compressed_length, ..] = *head.as_chunks().0 else { return false };
    let length = u32::from_be_bytes(uncompressed_length);
    // The bounds are the best and the worst case of Snappy and LZ4.
    (1..=1 << 20).contains(&length)
        && (1 + length / 256..length + length / 6 + 32).contains(&u32::from_be_bytes(compressed_length))
}

/// Whether the NUL bytes of `head` are the high bytes of UTF-16 code units, rather than stray bytes in other text.
fn has_utf16_nul_density(head: &[u8], high_byte_index: usize) -> bool {
    let code_units = head.as_chunks::<2>().0;
    let low_bytes = code_units.iter().filter(|unit| unit[high_byte_index] == 0).map(|unit| unit[1 - high_byte_index]);
    let ascii_count = low_bytes.clone().filter(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()).count();
    if ascii_count >= code_units.len().div_ceil(2).max(2) {
        return true;
    }
    // In Chinese text, only the line terminators have a NUL. Other characters contain the byte of LF too.
    let is_invalid_utf8 = str::from_utf8(head).is_err_and(|error| error.error_len().is_some());
    let terminator_count = low_bytes.filter(|&byte| byte == b'\n').count();
    is_invalid_utf8 && terminator_count >= (memchr::memchr_iter(b'\n', head).count() / 4).max(2)
}
