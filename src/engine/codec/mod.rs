//! [`Codec`]: the compression formats that mapline reads and writes, with Hadoop's suffixes and class names.

mod hadoop_blocks;
mod members;

use std::io::{self, BufRead, Cursor, Read, Write};
use std::path::Path;

use bzip2::bufread::MultiBzDecoder;
use bzip2::write::BzEncoder;
use lz4_flex::frame::FrameDecoder;
use sirocco::{Format, deflate, inflate};

use hadoop_blocks::{HadoopBlockDecoder, Lz4, Snappy};
use members::MultiMemberDecoder;

/// The magic numbers of the LZ4 frame format and of its legacy variant (`lz4 -l`).
const LZ4_FRAME_MAGIC_NUMBERS: [&[u8]; 2] = [b"\x04\x22\x4d\x18", b"\x02\x21\x4c\x18"];

const DEFLATE_LEVEL: deflate::Level = deflate::Level::DEFAULT;

/// A compression format. The variants that clap does not skip are the values of `--compress`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Codec {
    Gzip,
    Bzip2,
    Zstd,
    Snappy,
    /// The zlib format, which Hadoop's `DefaultCodec` writes.
    #[value(skip)]
    Deflate,
    #[value(skip)]
    Lz4,
}

impl Codec {
    const ALL: [Self; 6] = [Self::Gzip, Self::Bzip2, Self::Zstd, Self::Snappy, Self::Deflate, Self::Lz4];

    /// The codec that the suffix of `path` selects. As in Hadoop, the suffix matches in any letter case.
    pub fn from_path(path: &Path) -> Option<Self> {
        let suffix = path.extension()?;
        Self::ALL.into_iter().find(|codec| suffix.eq_ignore_ascii_case(codec.get_suffix()))
    }

    /// The codec that a fully qualified Hadoop class implements.
    #[cfg(feature = "jobs")]
    pub fn from_hadoop_class(class: &str) -> Option<Self> {
        if class == "org.apache.hadoop.io.compress.DeflateCodec" {
            // Hadoop defines this class as an alias of `DefaultCodec`.
            return Some(Self::Deflate);
        }
        Self::ALL.into_iter().find(|codec| codec.get_hadoop_class() == class)
    }

    /// The file name suffix, without the dot.
    pub fn get_suffix(self) -> &'static str {
        match self {
            Self::Gzip => "gz",
            Self::Bzip2 => "bz2",
            Self::Zstd => "zst",
            Self::Snappy => "snappy",
            Self::Deflate => "deflate",
            Self::Lz4 => "lz4",
        }
    }

    /// The fully qualified name of Hadoop's implementation.
    pub fn get_hadoop_class(self) -> &'static str {
        match self {
            Self::Gzip => "org.apache.hadoop.io.compress.GzipCodec",
            Self::Bzip2 => "org.apache.hadoop.io.compress.BZip2Codec",
            Self::Zstd => "org.apache.hadoop.io.compress.ZStandardCodec",
            Self::Snappy => "org.apache.hadoop.io.compress.SnappyCodec",
            Self::Deflate => "org.apache.hadoop.io.compress.DefaultCodec",
            Self::Lz4 => "org.apache.hadoop.io.compress.Lz4Codec",
        }
    }

    /// Returns a reader that decompresses all concatenated streams of `input`, and fails if one is truncated.
    pub fn create_decoder<'a>(self, input: impl BufRead + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(MultiMemberDecoder::new(inflate::Reader::new(Format::Gzip, input))),
            Self::Bzip2 => Box::new(MultiBzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Self::Snappy => Box::new(HadoopBlockDecoder::<Snappy, _>::new(input)),
            Self::Deflate => Box::new(MultiMemberDecoder::new(inflate::Reader::new(Format::Zlib, input))),
            Self::Lz4 => create_lz4_decoder(input)?,
        })
    }

    /// Returns the compressor. Only an executable that calls this method links the compression libraries.
    pub fn get_compressor(self) -> Compressor {
        Compressor(match self {
            Self::Gzip => |bytes, output| compress_deflate(Format::Gzip, bytes, output),
            Self::Bzip2 => compress_bzip2,
            Self::Zstd => compress_zstd,
            Self::Snappy => hadoop_blocks::compress::<Snappy>,
            Self::Deflate => |bytes, output| compress_deflate(Format::Zlib, bytes, output),
            Self::Lz4 => hadoop_blocks::compress::<Lz4>,
        })
    }
}

/// The compression function of a [`Codec`]. It has no state, so any number of threads can use it.
#[derive(Clone, Copy)]
pub struct Compressor(fn(&[u8], &mut Vec<u8>) -> io::Result<()>);

impl Compressor {
    /// Appends `bytes` to `output` as an independent stream. The concatenation of one or more such streams is a valid
    /// file, also if `bytes` is empty.
    pub fn compress_block(self, bytes: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
        (self.0)(bytes, output)
    }
}

/// The suffix `.lz4` denotes two formats: the frames of the `lz4` command, and Hadoop's blocks, which have no header.
fn create_lz4_decoder<'a>(mut input: impl BufRead + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
    let mut magic_number = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic_number)?;
    let is_frame_format = LZ4_FRAME_MAGIC_NUMBERS.contains(&magic_number.as_slice());
    let input = Cursor::new(magic_number).chain(input);
    if is_frame_format {
        Ok(Box::new(MultiMemberDecoder::new(FrameDecoder::new(input))))
    } else {
        Ok(Box::new(HadoopBlockDecoder::<Lz4, _>::new(input)))
    }
}

fn compress_deflate(format: Format, bytes: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
    output.extend(sirocco::compress(format, DEFLATE_LEVEL, bytes));
    Ok(())
}

fn compress_bzip2(bytes: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
    let mut encoder = BzEncoder::new(output, bzip2::Compression::best());
    encoder.write_all(bytes)?;
    encoder.finish().map(drop)
}

fn compress_zstd(bytes: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
    let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    output.extend(compressor.compress(bytes)?);
    Ok(())
}
