//! The framing of Hadoop's `BlockCompressorStream`, in which it stores Snappy and LZ4 data.
//!
//! ```text
//! file  = block*
//! block = uncompressed_length chunk+      the chunks decompress to uncompressed_length bytes in total
//! chunk = compressed_length raw_data
//! ```
//!
//! Lengths are 32-bit big-endian integers. A block of length 0 ends the file. The format has no checksum and no
//! trailer, so truncation exactly between two blocks cannot be detected.

use std::error::Error;
use std::io::{self, BufRead, Cursor, ErrorKind, Read};
use std::marker::PhantomData;

use super::members::skip_zero_padding;

/// The limit for a chunk, compressed or not. Hadoop's chunks fit in its codec buffer, which is 256 KiB by default.
const MAX_CHUNK_BYTES: usize = 64 << 20;
/// The uncompressed size of the blocks that [`compress`] writes. Hadoop cannot read chunks that exceed its buffer.
const OUTPUT_BLOCK_BYTES: usize = 128 << 10;

/// The raw compression format of the chunks.
pub trait ChunkFormat {
    /// Compresses one chunk.
    fn compress_chunk(bytes: &[u8]) -> io::Result<Vec<u8>>;

    /// Replaces `output` with the content of `chunk`. Fails if that exceeds `max_length`, without allocating for it.
    fn decompress_chunk(chunk: &[u8], max_length: usize, output: &mut Vec<u8>) -> io::Result<()>;
}

pub struct Snappy;

impl ChunkFormat for Snappy {
    fn compress_chunk(bytes: &[u8]) -> io::Result<Vec<u8>> {
        Ok(snap::raw::Encoder::new().compress_vec(bytes)?)
    }

    fn decompress_chunk(chunk: &[u8], max_length: usize, output: &mut Vec<u8>) -> io::Result<()> {
        let length = snap::raw::decompress_len(chunk)?;
        check_declared_length(length, max_length)?;
        output.resize(length, 0);
        snap::raw::Decoder::new().decompress(chunk, output)?;
        Ok(())
    }
}

pub struct Lz4;

impl ChunkFormat for Lz4 {
    fn compress_chunk(bytes: &[u8]) -> io::Result<Vec<u8>> {
        Ok(lz4_flex::block::compress(bytes))
    }

    fn decompress_chunk(chunk: &[u8], max_length: usize, output: &mut Vec<u8>) -> io::Result<()> {
        // Raw LZ4 data does not declare its length, but one input byte yields at most this many output bytes.
        const MAX_COMPRESSION_RATIO: usize = 255;
        output.resize(max_length.min(chunk.len() * MAX_COMPRESSION_RATIO), 0);
        let length = lz4_flex::block::decompress_into(chunk, output).map_err(create_data_error)?;
        output.truncate(length);
        Ok(())
    }
}

/// Appends `bytes` to `output` as blocks of one chunk each. Empty `bytes` give no block.
pub fn compress<F: ChunkFormat>(bytes: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
    for block in bytes.chunks(OUTPUT_BLOCK_BYTES) {
        let chunk = F::compress_chunk(block)?;
        output.extend((block.len() as u32).to_be_bytes());
        output.extend((chunk.len() as u32).to_be_bytes());
        output.extend(chunk);
    }
    Ok(())
}

/// Decompresses a file of blocks, one chunk at a time.
pub struct HadoopBlockDecoder<F, R> {
    input: R,
    /// The uncompressed length of the current block's unread chunks.
    remaining_block_bytes: usize,
    compressed_chunk: Vec<u8>,
    decompressed_chunk: Cursor<Vec<u8>>,
    format: PhantomData<F>,
}

impl<F: ChunkFormat, R: BufRead> HadoopBlockDecoder<F, R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            remaining_block_bytes: 0,
            compressed_chunk: Vec::new(),
            decompressed_chunk: Cursor::default(),
            format: PhantomData,
        }
    }

    /// Fills `decompressed_chunk`. Returns false at the end of the file.
    fn read_chunk(&mut self) -> io::Result<bool> {
        if self.remaining_block_bytes == 0 && !self.input.fill_buf()?.is_empty() {
            self.remaining_block_bytes = self.read_length()?;
        }
        if self.remaining_block_bytes == 0 {
            skip_zero_padding(&mut self.input)?;
            return Ok(false);
        }

        let compressed_length = self.read_length()?;
        check_declared_length(compressed_length, MAX_CHUNK_BYTES)?;
        self.compressed_chunk.clear();
        self.input.by_ref().take(compressed_length as u64).read_to_end(&mut self.compressed_chunk)?;
        if self.compressed_chunk.len() < compressed_length {
            return Err(create_truncation_error());
        }

        let output = self.decompressed_chunk.get_mut();
        F::decompress_chunk(&self.compressed_chunk, self.remaining_block_bytes.min(MAX_CHUNK_BYTES), output)?;
        self.remaining_block_bytes -= output.len();
        self.decompressed_chunk.set_position(0);
        Ok(true)
    }

    fn read_length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        match self.input.read_exact(&mut bytes) {
            Ok(()) => Ok(u32::from_be_bytes(bytes) as usize),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(create_truncation_error()),
            Err(error) => Err(error),
        }
    }
}

impl<F: ChunkFormat, R: BufRead> Read for HadoopBlockDecoder<F, R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while self.decompressed_chunk.fill_buf()?.is_empty() {
            if !self.read_chunk()? {
                return Ok(0);
            }
        }
        self.decompressed_chunk.read(output)
    }
}

fn check_declared_length(length: usize, max_length: usize) -> io::Result<()> {
    if length > max_length {
        return Err(create_data_error(format!(
            "the data is damaged or not in Hadoop's block format: a chunk declares {length} bytes, and the limit is \
             {max_length}"
        )));
    }
    Ok(())
}

fn create_data_error(cause: impl Into<Box<dyn Error + Send + Sync>>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause)
}

fn create_truncation_error() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "the file is truncated: it ends inside a compressed block")
}
