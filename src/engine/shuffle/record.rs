//! The format of records in memory and in spill files.
//!
//! A record is a header, the key and the value. The header has one of two forms:
//!
//! | form | bytes |
//! |---|---|
//! | short, if both lengths are below 255 | key length (`u8`), value length (`u8`) |
//! | long | 255, key length (`u32`), value length (`u32`), 255 |
//!
//! The long form ends with its marker too, so the header can be parsed backward from the key.

use std::ops::Range;

use anyhow::{Error, Result};

use crate::text::Text;
use crate::text::buffer::Buffer;

pub const SHORT_HEADER_BYTES: usize = 2;
const LONG_HEADER_BYTES: usize = 10;
const LONG_HEADER_MARKER: u8 = 255;

/// The size at which a batch is sent to its sink. It fits in the L1 cache.
pub const BATCH_BYTES: usize = 8 << 10;

/// Receives batches of complete records.
pub type Sink<'a> = dyn FnMut(Text) -> Result<()> + 'a;

/// Buffers records for a [`Sink`]. Appending cannot fail: the sink's first error is stored, and later records are
/// dropped.
pub struct Batch<'a> {
    records: Buffer,
    sink: &'a mut Sink<'a>,
    error: Option<Error>,
}

impl<'a> Batch<'a> {
    pub fn new(sink: &'a mut Sink<'a>) -> Self {
        Self { records: Buffer::default(), sink, error: None }
    }

    /// Appends a record whose value is written by `write_value`.
    #[inline(always)]
    pub fn push(&mut self, key: Text, write_value: impl FnOnce(&mut Buffer)) {
        self.build(
            #[inline(always)]
            |out| _ = out.push(key),
            write_value,
        );
    }

    /// Appends a record whose key and value are written by the closures.
    #[inline(always)]
    pub fn build(&mut self, write_key: impl FnOnce(&mut Buffer), write_value: impl FnOnce(&mut Buffer)) {
        build_record(&mut self.records, write_key, write_value);
        if self.records.len() >= BATCH_BYTES {
            self.flush();
        }
    }

    /// Sends the buffered records to the sink.
    pub fn flush(&mut self) {
        if self.error.is_none() {
            self.error = (self.sink)(self.records.text()).err();
        }
        self.records.reset(16 * BATCH_BYTES);
    }

    /// Stores `error` unless there is an earlier one.
    pub fn store_error(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// Fails if an error has been stored since the last call.
    #[inline]
    pub fn take_error(&mut self) -> Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }

    /// Sends the buffered records to the sink, and returns the first error.
    pub fn finish(mut self) -> Result<()> {
        self.flush();
        self.take_error()
    }
}

/// Appends a record to `out`, whose key and value are written by the closures.
#[inline(always)]
pub fn build_record(out: &mut Buffer, write_key: impl FnOnce(&mut Buffer), write_value: impl FnOnce(&mut Buffer)) {
    out.extend_by(SHORT_HEADER_BYTES);
    let key_start = out.len();
    write_key(out);
    let value_start = out.len();
    write_value(out);
    let (key_len, value_len) = (value_start - key_start, out.len() - value_start);
    if key_len.max(value_len) < LONG_HEADER_MARKER as usize {
        out[key_start - SHORT_HEADER_BYTES..key_start].copy_from_slice(&[key_len as u8, value_len as u8]);
    } else {
        write_long_header(out, key_len, value_len);
    }
}

/// Replaces the space for a short header, before the last record of `out`, with a long header.
#[cold]
fn write_long_header(out: &mut Buffer, key_len: usize, value_len: usize) {
    let payload = out.len() - key_len - value_len..out.len();
    let header_start = payload.start - SHORT_HEADER_BYTES;
    out.extend_by(LONG_HEADER_BYTES - SHORT_HEADER_BYTES);
    out.copy_within(payload, header_start + LONG_HEADER_BYTES);
    let lengths = [key_len, value_len].map(|len| u32::try_from(len).expect("a record is under 4 GB").to_le_bytes());
    let header = &mut out[header_start..header_start + LONG_HEADER_BYTES];
    header.fill(LONG_HEADER_MARKER);
    header[1..LONG_HEADER_BYTES - 1].copy_from_slice(lengths.as_flattened());
}

#[inline(always)]
pub fn push_record(out: &mut Buffer, key: Text, value: Text) {
    build_record(
        out,
        #[inline(always)]
        |out| _ = out.push(key),
        #[inline(always)]
        |out| _ = out.push(value),
    );
}

#[inline(always)]
fn read_long_length(data: &[u8], offset: usize) -> usize {
    u32::from_le_bytes([data[offset], data[offset + 1], data[offset + 2], data[offset + 3]]) as usize
}

/// Returns the range of the value in the record whose key is at `key_range`.
#[inline(always)]
pub fn locate_value(data: &[u8], key_range: Range<usize>) -> Range<usize> {
    let value_len = match data[key_range.start - 1] {
        LONG_HEADER_MARKER => read_long_length(data, key_range.start - 1 - size_of::<u32>()),
        short_len => short_len as usize,
    };
    key_range.end..key_range.end + value_len
}

/// The offsets of one record in its batch.
pub struct RecordSpan {
    pub start: usize,
    pub key: Range<usize>,
    pub end: usize,
}

/// Iterates over the offsets of the records in `batch`.
#[inline(always)]
pub fn iter_spans(batch: &[u8]) -> SpanIterator<'_> {
    SpanIterator { batch, offset: 0 }
}

pub struct SpanIterator<'a> {
    batch: &'a [u8],
    offset: usize,
}

impl Iterator for SpanIterator<'_> {
    type Item = RecordSpan;

    #[inline(always)]
    fn next(&mut self) -> Option<RecordSpan> {
        let (batch, start) = (self.batch, self.offset);
        let (header_bytes, key_len, value_len) = match *batch.get(start..)?.first_chunk()? {
            [LONG_HEADER_MARKER, _] => {
                (LONG_HEADER_BYTES, read_long_length(batch, start + 1), read_long_length(batch, start + 5))
            }
            [key_len, value_len] => (SHORT_HEADER_BYTES, key_len as usize, value_len as usize),
        };
        let key_start = start + header_bytes;
        self.offset = key_start + key_len + value_len;
        Some(RecordSpan { start, key: key_start..key_start + key_len, end: self.offset })
    }
}

/// Iterates over the keys and values of the records in `batch`.
#[inline(always)]
pub fn iter_records<'a>(batch: Text<'a>) -> impl Iterator<Item = (Text<'a>, Text<'a>)> {
    iter_spans(batch.bytes()).map(
        #[inline(always)]
        move |RecordSpan { key, end, .. }| (batch.slice(key.clone()), batch.slice(key.end..end)),
    )
}
