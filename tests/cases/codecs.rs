//! Compressed input.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::case::{Case, run_cases};

fn compress_gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// Prepends the two big-endian lengths of Hadoop's block format to `compressed`.
fn frame_hadoop_block(uncompressed_len: u32, compressed: &[u8]) -> Vec<u8> {
    [&uncompressed_len.to_be_bytes(), &(compressed.len() as u32).to_be_bytes(), compressed].concat()
}

#[test]
fn compressed_files_are_decoded() {
    run_cases(&[
        Case::new("Hadoop's Snappy", "wordcount")
            .with_file("000000_0.snappy", frame_hadoop_block(6, b"\x06\x14a b a\n").repeat(2))
            .expect_output("a\t4\nb\t2\n"),
        Case::new("Hadoop's LZ4", "wordcount")
            .with_file("000000_0.lz4", frame_hadoop_block(6, b"\x60a b a\n"))
            .expect_output("a\t2\nb\t1\n"),
        Case::new("an upper-case suffix", "aggregate --sum v")
            .with_file("T.CSV.GZ", compress_gzip(b"k,v\na,1\n"))
            .expect_output("sum_v\n1\n"),
        Case::new("a corrupt Snappy file", "wordcount")
            .with_file("000000_0.snappy", b"\0\0\0\x04a b\n")
            .expect_error(&["snappy"]),
    ]);
}
