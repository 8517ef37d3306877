//! Reads files that consist of several concatenated streams: gzip members, zlib streams or LZ4 frames.

use std::io::{self, BufRead, ErrorKind, Read};

use lz4_flex::frame::FrameDecoder;
use sirocco::inflate;

/// A decoder that reports EOF at the end of one member, without consuming the input after it.
pub trait MemberDecoder: Read {
    /// The compressed input.
    fn get_input(&mut self) -> &mut dyn BufRead;

    /// Returns a decoder for the member at the current input position.
    fn start_next_member(self) -> Self;
}

impl<R: BufRead> MemberDecoder for inflate::Reader<R> {
    fn get_input(&mut self) -> &mut dyn BufRead {
        self.get_mut()
    }

    fn start_next_member(self) -> Self {
        Self::new(self.decoder().format(), self.into_inner())
    }
}

impl<R: BufRead> MemberDecoder for FrameDecoder<R> {
    fn get_input(&mut self) -> &mut dyn BufRead {
        self.get_mut()
    }

    fn start_next_member(self) -> Self {
        // The next read parses a frame header.
        self
    }
}

/// Decodes all members of a file.
pub struct MultiMemberDecoder<D> {
    /// `None` after the last member.
    decoder: Option<D>,
}

impl<D> MultiMemberDecoder<D> {
    pub fn new(decoder: D) -> Self {
        Self { decoder: Some(decoder) }
    }
}

impl<D: MemberDecoder> Read for MultiMemberDecoder<D> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let byte_count = decoder.read(output)?;
            if byte_count > 0 || output.is_empty() {
                return Ok(byte_count);
            }
            let input = decoder.get_input();
            if matches!(input.fill_buf()?, [] | [0, ..]) {
                skip_zero_padding(input)?;
                self.decoder = None;
            } else {
                self.decoder = self.decoder.take().map(D::start_next_member);
            }
        }
        Ok(0)
    }
}

/// Consumes the zeros with which tapes and disk images pad a file. Data after the zeros means that the file is damaged.
pub fn skip_zero_padding(input: &mut dyn BufRead) -> io::Result<()> {
    match input.bytes().find(|byte| !matches!(byte, Ok(0))).transpose()? {
        None => Ok(()),
        Some(_) => Err(io::Error::new(ErrorKind::InvalidData, "zeros interrupt the compressed data")),
    }
}
