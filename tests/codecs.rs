//! Compressed input and output.

mod common;

use std::io::{Read, Write};

use bstr::ByteSlice;
use common::Sandbox;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use lz4_flex::frame::FrameEncoder;

/// A file format, with an encoder that shares no code with mapline.
struct Format {
    suffix: &'static str,
    compress: fn(&[u8]) -> Vec<u8>,
}

const GZIP: Format = Format { suffix: "gz", compress: compress_gzip };
const ZLIB: Format = Format { suffix: "deflate", compress: compress_zlib };
const BZIP2: Format = Format { suffix: "bz2", compress: compress_bzip2 };
const ZSTD: Format = Format { suffix: "zst", compress: |text| zstd::encode_all(text, 1).unwrap() };
const LZ4_FRAME: Format = Format { suffix: "lz4", compress: compress_lz4_frame };
const HADOOP_LZ4: Format =
    Format { suffix: "lz4", compress: |text| create_hadoop_block(text, lz4_flex::block::compress) };
const HADOOP_SNAPPY: Format = Format {
    suffix: "snappy",
    compress: |text| create_hadoop_block(text, |chunk| snap::raw::Encoder::new().compress_vec(chunk).unwrap()),
};
const ALL_FORMATS: [Format; 7] = [GZIP, ZLIB, BZIP2, ZSTD, LZ4_FRAME, HADOOP_LZ4, HADOOP_SNAPPY];

fn compress_gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn compress_zlib(text: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn compress_bzip2(text: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn compress_lz4_frame(text: &[u8]) -> Vec<u8> {
    let mut encoder = FrameEncoder::new(Vec::new());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

/// One block with several chunks, as Hadoop writes it for a single large `write` call. Empty text gives no block.
fn create_hadoop_block(text: &[u8], compress_chunk: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let mut block = Vec::new();
    if !text.is_empty() {
        block.extend((text.len() as u32).to_be_bytes());
    }
    for chunk in text.chunks(200_000).map(compress_chunk) {
        block.extend((chunk.len() as u32).to_be_bytes());
        block.extend(chunk);
    }
    block
}

#[test]
fn all_concatenated_streams_are_read() {
    let utf16_text: Vec<u8> = "\u{feff}a".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for Format { suffix, compress } in ALL_FORMATS {
        let streams = ["a b\r", "", "\nb", &"c\n".repeat(500_000)].map(|text| compress(text.as_bytes()));
        let sandbox = Sandbox::new()
            .with_file(&format!("d/streams.{suffix}"), streams.concat())
            .with_file(&format!("d/empty.{suffix}"), compress(b""))
            .with_file(&format!("d/UTF16.{}", suffix.to_uppercase()), compress(&utf16_text));
        sandbox.assert_output("wordcount", "", "d", "a\t2\nb\t1\nbc\t1\nc\t499999\n");
    }
}

#[test]
fn zero_padding_is_accepted_only_at_the_end() {
    for Format { suffix, compress } in [GZIP, ZLIB, HADOOP_SNAPPY, HADOOP_LZ4] {
        let name = format!("in.{suffix}");
        let stream = compress(b"a\n");
        let create_sandbox = |tail: &[&[u8]]| Sandbox::new().with_file(&name, [&stream[..], &tail.concat()].concat());
        let script = format!("mapline run wordcount {name}");
        // In Hadoop's format, fewer than four zeros are a truncated length.
        let min_padding: &[u8] = if matches!(suffix, "gz" | "deflate") { &[0] } else { &[0; 4] };
        assert_eq!(create_sandbox(&[min_padding]).capture_stdout(&script), "a\t1\n");
        assert_eq!(create_sandbox(&[&stream, &[0; 100_000]]).capture_stdout(&script), "a\t2\n");
        create_sandbox(&[&[0; 100_000], &stream]).assert_failure(&script, 1, &[&name, "zeros"]);
        create_sandbox(&[b"more"]).assert_failure(&script, 1, &["cannot read", &name]);
    }
}

#[test]
fn truncation_at_any_offset_inside_a_stream_is_an_error() {
    for Format { suffix, compress } in [LZ4_FRAME, HADOOP_LZ4, HADOOP_SNAPPY] {
        let name = format!("in.{suffix}");
        let stream = compress(b"a b\nc\n");
        for length in (1..2 * stream.len()).filter(|&length| length != stream.len()) {
            let script = format!("mapline run wordcount --skip-bad {name} # truncated to {length} bytes");
            let sandbox = Sandbox::new().with_file(&name, &stream.repeat(2)[..length]);
            sandbox.assert_failure(&script, 1, &[&format!("cannot read {name}: ")]);
        }
    }
}

#[test]
fn declared_sizes_are_bounded_before_allocation() {
    let cases: [(&str, &[u8], &str); 5] = [
        ("in.snappy", b"\xff\xff\xff\xff\xff\xff\xff\xffa", "declares 4294967295 bytes"),
        ("in.lz4", b"\xff\xff\xff\xff\xff\xff\xff\xffa", "declares 4294967295 bytes"),
        // The Snappy data itself declares 4 GiB.
        ("in.snappy", b"\xff\xff\xff\xff\0\0\0\x05\xfe\xff\xff\xff\x0f", "declares 4294967294 bytes"),
        ("in.lz4", b"\xff\xff\xff\xff\0\0\0\x03\x20a\n", "truncated"),
        // The chunk is longer than its block.
        ("in.snappy", b"\0\0\0\x01\0\0\0\x04\x02\x04a\n", "declares 2 bytes"),
    ];
    for (name, content, message) in cases {
        let script = format!("ulimit -v 500000; mapline run dedup {name}");
        Sandbox::new().with_file(name, content).assert_failure(&script, 1, &[name, message]);
    }
}

#[test]
fn compressed_data_without_its_suffix_is_rejected() {
    for (format, description) in [
        (GZIP, "gzip data"),
        (BZIP2, "bzip2 data"),
        (ZSTD, "zstd data"),
        (LZ4_FRAME, "LZ4 data"),
        (HADOOP_LZ4, "compressed by Hadoop's"),
        (HADOOP_SNAPPY, "compressed by Hadoop's"),
    ] {
        let hint = format!(".{}", format.suffix);
        Sandbox::with_input((format.compress)(b"a\n")).assert_failure(
            "mapline run dedup in.txt",
            1,
            &[description, &hint],
        );
    }
}

#[test]
fn compressed_part_files_are_read_back() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("seq 200000 >in.txt");
    let expected = sandbox.capture_stdout("sort in.txt");
    for (codec, suffix) in [("gzip", "gz"), ("bzip2", "bz2"), ("zstd", "zst"), ("snappy", "snappy")] {
        sandbox.capture_stdout(&format!("mapline run dedup in.txt --compress {codec} -o {codec} --memory 4M"));
        assert!(sandbox.read(&format!("{codec}/part-00000.{suffix}")).len() < expected.len());
        assert_eq!(sandbox.capture_stdout(&format!("mapline run merge {codec}")), expected, "{codec}");
        let script = format!("mapline run dedup /dev/null --compress {codec} -o empty-{codec}");
        assert_eq!(sandbox.capture_stdout(&format!("{script} && mapline run dedup empty-{codec}")), "", "{codec}");
    }

    let mut decompressed = Vec::new();
    let gzip_part = sandbox.read("gzip/part-00000.gz");
    flate2::read::MultiGzDecoder::new(gzip_part.as_bytes()).read_to_end(&mut decompressed).unwrap();
    assert_eq!(decompressed, expected);
}
