//! Converts a stream to UTF-8.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult, Encoding};

/// Replaces each malformed input sequence, so that the mapper can reject its line. Valid UTF-8 never contains this
/// byte, whereas valid input may contain U+FFFD.
pub const DECODE_ERROR_MARKER: u8 = 0xff;

const OUTPUT_BUFFER_BYTES: usize = 32 << 10;

pub struct Transcoder<R> {
    input: R,
    /// `None` after the end of the input.
    decoder: Option<Decoder>,
    output: Vec<u8>,
    unread_output: Range<usize>,
}

impl<R: BufRead> Transcoder<R> {
    pub fn new(input: R, encoding: &'static Encoding) -> Self {
        let decoder = Some(encoding.new_decoder_with_bom_removal());
        Self { input, decoder, output: vec![0; OUTPUT_BUFFER_BYTES + 1], unread_output: 0..0 }
    }
}

impl<R: BufRead> Read for Transcoder<R> {
    fn read(&mut self, destination: &mut [u8]) -> io::Result<usize> {
        while self.unread_output.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let input = self.input.fill_buf()?;
            let is_eof = input.is_empty();
            // The last byte of `output` is reserved for the marker.
            let (result, input_length, mut output_length) =
                decoder.decode_to_utf8_without_replacement(input, &mut self.output[..OUTPUT_BUFFER_BYTES], is_eof);
            self.input.consume(input_length);
            match result {
                DecoderResult::Malformed(..) => {
                    self.output[output_length] = DECODE_ERROR_MARKER;
                    output_length += 1;
                }
                DecoderResult::InputEmpty if is_eof => self.decoder = None,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
            }
            self.unread_output = 0..output_length;
        }
        let byte_count = (&self.output[self.unread_output.clone()]).read(destination)?;
        self.unread_output.start += byte_count;
        Ok(byte_count)
    }
}
