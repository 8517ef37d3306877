//! Compression codecs, including Hadoop's block framing for Snappy and LZ4.

use std::io::{self, Read};

use crate::engine::codec::Codec;

/// The codecs whose framing is implemented here. The other formats are parsed entirely by their crates.
const FRAMED_CODECS: [Codec; 2] = [Codec::Snappy, Codec::Lz4];
/// Limits the time spent on input that expands by a large factor.
const MAX_DECOMPRESSED_BYTES: u64 = 1 << 20;

fn decompress(codec: Codec, compressed: &[u8]) -> io::Result<Vec<u8>> {
    let mut decompressed = Vec::new();
    codec.create_decoder(compressed)?.take(MAX_DECOMPRESSED_BYTES).read_to_end(&mut decompressed)?;
    Ok(decompressed)
}

/// Decodes arbitrary bytes, then checks that two concatenated blocks round-trip and that truncation is detected.
pub fn fuzz_codecs(data: &[u8]) {
    let [codec_selector, split_selector, bytes @ ..] = data else { return };
    let codec = FRAMED_CODECS[usize::from(*codec_selector) % FRAMED_CODECS.len()];
    let _ = decompress(codec, bytes);

    let (first_block, second_block) = bytes.split_at(usize::from(*split_selector).min(bytes.len()));
    let mut compressed = Vec::new();
    for block in [first_block, second_block] {
        codec.get_compressor().compress_block(block, &mut compressed).unwrap();
    }
    assert_eq!(decompress(codec, &compressed).unwrap(), bytes);

    if !second_block.is_empty() {
        let truncated = &compressed[..compressed.len() - 1];
        assert!(decompress(codec, truncated).is_err(), "a truncated {codec:?} stream was accepted");
    }
}
