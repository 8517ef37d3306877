//! Opens a source as a byte stream, and adds decompression and conversion to UTF-8.

use std::fs::File;
use std::io::{self, BufReader, Cursor, IsTerminal, Read};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_8};

use super::file_type::{SNIFF_BYTES, require_text};
use super::source::{Origin, Source};
use super::transcoder::Transcoder;
use crate::engine::codec::Codec;
use crate::util::counters::{BYTES_READ, Counters};
use crate::util::error::{fault, note};
use crate::util::pipe::enlarge_pipe;

/// The size of the input buffer of a decompressor or a transcoder.
const INPUT_BUFFER_BYTES: usize = 64 << 10;

pub type Stream<'a> = Box<dyn Read + Send + 'a>;

/// An open local file that supports positional reads.
#[derive(Clone)]
pub(super) struct RegularFile {
    pub file: Arc<File>,
    /// The size when it was listed or opened, whichever is greater.
    pub size: u64,
}

/// The bytes of a source as they are stored.
pub(super) struct RawStream<'a> {
    pub stream: Stream<'a>,
    /// The file that `stream` reads from offset 0, if it is a regular file.
    pub regular_file: Option<RegularFile>,
}

impl<'a> RawStream<'a> {
    pub fn open(source: &Source, counters: &'a Counters) -> Result<Self> {
        if let Origin::CombinedSplit { copy, range, .. } = &source.origin {
            let stream = CountingReader::wrap(RangeReader::new(copy.clone(), range.clone()), counters);
            return Ok(Self { stream, regular_file: None });
        }
        let file = match source.get_local_path() {
            Some(path) => File::open(path)?,
            None => io::stdin().as_fd().try_clone_to_owned()?.into(),
        };
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            if file.is_terminal() {
                note("reading from the terminal; end the input with Ctrl-D, or name an input file");
            }
            if !source.is_hadoop_split() {
                enlarge_pipe(&file);
            }
            return Ok(Self { stream: CountingReader::wrap(file, counters), regular_file: None });
        }
        let file = RegularFile { file: Arc::new(file), size: metadata.len().max(source.get_size().unwrap_or(0)) };
        // Standard input may not be at offset 0.
        let regular_file = source.get_local_path().map(|_| file.clone());
        Ok(Self { stream: CountingReader::wrap(file, counters), regular_file })
    }

    /// Decompresses the stream if there is a `codec`.
    pub fn decompress(self, codec: Option<Codec>) -> Result<Self> {
        let Some(codec) = codec else { return Ok(self) };
        let stream = codec.create_decoder(BufReader::with_capacity(INPUT_BUFFER_BYTES, self.stream))?;
        Ok(Self { stream, regular_file: None })
    }
}

/// A stream that was checked to be text.
pub(super) struct TextStream<'a> {
    pub stream: Stream<'a>,
    /// Whether `stream` is the output of a [`Transcoder`].
    pub is_transcoded: bool,
}

impl<'a> TextStream<'a> {
    /// Rejects binary data, and converts `stream` to UTF-8 if it has a UTF-16 BOM or there is an `encoding_option`. A
    /// BOM takes precedence over the option.
    pub fn new(mut stream: Stream<'a>, source: &Source, encoding_option: Option<&'static Encoding>) -> Result<Self> {
        let mut encoding = encoding_option;
        if source.starts_file() {
            let mut head = Vec::with_capacity(SNIFF_BYTES);
            stream.by_ref().take(SNIFF_BYTES as u64).read_to_end(&mut head)?;
            if let Some((bom_encoding, _)) = Encoding::for_bom(&head)
                && (bom_encoding != UTF_8 || encoding_option.is_some())
            {
                encoding = Some(bom_encoding);
            }
            require_text(&head, encoding)?;
            // A terminal reports EOF only once, so an exhausted stream must not be read again.
            let is_exhausted = head.len() < SNIFF_BYTES;
            let head = Cursor::new(head);
            stream = if is_exhausted { Box::new(head) } else { Box::new(head.chain(stream)) };
        }

        let Some(encoding) = encoding else { return Ok(Self { stream, is_transcoded: false }) };
        // Hadoop splits lines at the bytes of LF and CR, which in UTF-16 also occur inside characters.
        if source.is_hadoop_split() && encoding.output_encoding() != encoding {
            bail!(fault(format!("Hadoop garbles {}", encoding.name()), "save it as UTF-8, or use `mapline run`"));
        }
        let transcoder = Transcoder::new(BufReader::with_capacity(INPUT_BUFFER_BYTES, stream), encoding);
        Ok(Self { stream: Box::new(transcoder), is_transcoded: true })
    }
}

/// Opens a local file as Hadoop's record reader does: the whole file, decompressed, or a `range` of an uncompressed
/// one. Nothing is transcoded, so UTF-16 is rejected like binary data.
#[cfg(feature = "jobs")]
pub fn open_split<'a>(source: &Source, range: Option<Range<u64>>, counters: &'a Counters) -> Result<Stream<'a>> {
    let split = source.to_hadoop_split(range.as_ref().map_or(0, |range| range.start));
    let stream = match range {
        Some(range) => CountingReader::wrap(RangeReader::new(Arc::new(File::open(source.name())?), range), counters),
        None => RawStream::open(source, counters)?.decompress(source.get_codec())?.stream,
    };
    Ok(TextStream::new(stream, &split, None)?.stream)
}

fn create_shrink_error() -> io::Error {
    io::Error::other("the file shrank while the job ran")
}

/// Reads sequentially. EOF is an error if the file was truncated after it was listed.
impl Read for RegularFile {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.file.read(output)?;
        if byte_count == 0 && self.file.metadata()?.len() < self.size {
            return Err(create_shrink_error());
        }
        Ok(byte_count)
    }
}

/// Reads a byte range with `pread`, so that threads can share the file. EOF within the range is an error.
pub(super) struct RangeReader {
    file: Arc<File>,
    unread_range: Range<u64>,
}

impl RangeReader {
    pub fn new(file: Arc<File>, range: Range<u64>) -> Self {
        Self { file, unread_range: range }
    }
}

impl Read for RangeReader {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let length = self.unread_range.end.saturating_sub(self.unread_range.start).min(output.len() as u64) as usize;
        if length == 0 {
            return Ok(0);
        }
        match self.file.read_at(&mut output[..length], self.unread_range.start)? {
            0 => Err(create_shrink_error()),
            byte_count => {
                self.unread_range.start += byte_count as u64;
                Ok(byte_count)
            }
        }
    }
}

/// Adds the bytes that it reads to [`BYTES_READ`].
struct CountingReader<'a, R> {
    reader: R,
    counters: &'a Counters,
}

impl<'a, R: Read + Send + 'a> CountingReader<'a, R> {
    fn wrap(reader: R, counters: &'a Counters) -> Stream<'a> {
        Box::new(Self { reader, counters })
    }
}

impl<R: Read> Read for CountingReader<'_, R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.reader.read(output)?;
        self.counters.add(BYTES_READ, byte_count as u64);
        Ok(byte_count)
    }
}
