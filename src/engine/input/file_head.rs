//! [`Start`]: the first lines of a file, from which a job detects its header and dialect.

use anyhow::Error;

use super::blocks::{LineBuffer, split_first_line};
use super::lines::{is_blank, strip_bom};
use super::source::Source;
use crate::text::Text;
use crate::util::error::{BadLine, quote_for_display};

/// A file head ends after this many lines that are neither blank nor comments.
const MAX_SAMPLED_LINE_COUNT: usize = 64;
/// A file head also ends with the line that reaches this size.
const MAX_HEAD_BYTES: usize = 1 << 20;

/// The lines that precede a file's [`Start`], in addition to blank lines. They are not mapped.
#[derive(Clone, Default)]
pub struct Preamble {
    /// The number of lines to skip, regardless of their content.
    pub lines: u64,
    /// The prefix of comment lines.
    pub comment: Option<Vec<u8>>,
}

impl Preamble {
    /// Whether `line` is blank or a comment.
    #[inline(always)]
    pub(crate) fn ignores(&self, line: Text) -> bool {
        is_blank(line) || self.comment.as_ref().is_some_and(|prefix| line.starts_with(prefix))
    }
}

/// The result of [`InputFormat::resolve_schema`](super::format::InputFormat::resolve_schema).
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct ResolvedSchema {
    /// Equal for files that may be in the same table.
    pub id: u64,
    /// The serialized schema, which the engine does not interpret.
    pub bytes: Vec<u8>,
}

/// The head of a file: the lines after its [`Preamble`], up to 64 non-blank lines or about 1 MiB.
///
/// Starts are ordered as their files are, which is the same in every execution mode.
#[doc(alias = "FileHead")]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Start {
    pub(crate) source: Source,
    /// The number of the first line of `text` in the file, from 1.
    pub(crate) first_line_number: u64,
    /// The lines, including blank ones, each terminated by an LF. Empty if there is a `schema`.
    pub(crate) text: Vec<u8>,
    /// The number of lines in the head that are neither blank nor comments.
    pub(crate) sampled_line_count: usize,
    /// Set only if another process read the file.
    pub(crate) schema: Option<ResolvedSchema>,
}

impl Start {
    /// The file.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Each non-blank line, with its index among all lines of the head.
    pub fn lines(&self) -> impl Iterator<Item = (usize, Text<'_>)> {
        self.get_text().split([b'\n']).map(strip_bom).enumerate().filter(|&(_, line)| !is_blank(line))
    }

    /// Adds the file name, the line number and the text of the line at `index` to `error`.
    pub fn with_location(&self, index: usize, error: Error) -> Error {
        let location = self.source.format_location(self.get_first_line_number() + index as u64);
        match self.get_text().split([b'\n']).nth(index).filter(|_| self.schema.is_none()) {
            Some(line) => error.context(BadLine {
                location,
                quoted_line: quote_for_display(&strip_bom(line)),
                is_skippable: false,
            }),
            None => error.context(location),
        }
    }

    pub(crate) fn get_text(&self) -> Text<'_> {
        Text::from(&self.text)
    }

    pub(crate) fn get_first_line_number(&self) -> u64 {
        self.first_line_number
    }

    pub(crate) fn get_sampled_line_count(&self) -> usize {
        self.sampled_line_count
    }

    /// The serialized schema, if another process read the file and resolved one.
    pub(crate) fn get_schema(&self) -> Option<&[u8]> {
        self.schema.as_ref().map(|schema| schema.bytes.as_slice())
    }

    pub(crate) fn get_schema_id(&self) -> Option<u64> {
        self.schema.as_ref().map(|schema| schema.id)
    }
}

/// Separates the preamble and the head of a file, while the file is read into a [`LineBuffer`].
pub(super) struct HeadScanner<'a> {
    preamble: &'a Preamble,
    pub preamble_line_count: u64,
    text: Vec<u8>,
    pub head_line_count: u64,
    sampled_line_count: usize,
    /// The length of the lines in the buffer that are already copied to `text`.
    scanned_length: usize,
}

impl<'a> HeadScanner<'a> {
    pub fn new(preamble: &'a Preamble) -> Self {
        Self {
            preamble,
            preamble_line_count: 0,
            text: Vec::new(),
            head_line_count: 0,
            sampled_line_count: 0,
            scanned_length: 0,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.sampled_line_count >= MAX_SAMPLED_LINE_COUNT || self.text.len() >= MAX_HEAD_BYTES
    }

    /// Examines the new lines of `buffer`. Consumes those of the preamble and returns their length; the lines of the
    /// head are copied and stay in `buffer`.
    pub fn scan_lines(&mut self, buffer: &mut LineBuffer) -> usize {
        let lines = buffer.get_lines();
        let mut preamble_length = 0;
        while self.scanned_length < lines.len() && !self.is_complete() {
            let (line, length) = split_first_line(lines.skip(self.scanned_length));
            self.scanned_length += length;
            let is_ignored = self.preamble.ignores(strip_bom(line));
            if self.text.is_empty() && (is_ignored || self.preamble_line_count < self.preamble.lines) {
                self.preamble_line_count += 1;
                preamble_length += length;
            } else {
                self.text.reserve(line.len() + 1);
                self.text.extend_from_slice(&line);
                self.text.push(b'\n');
                self.head_line_count += 1;
                self.sampled_line_count += usize::from(!is_ignored);
            }
        }
        buffer.consume(preamble_length);
        self.scanned_length -= preamble_length;
        preamble_length
    }

    /// Returns the head, unless the file has nothing but a preamble.
    pub fn finish(self, source: &Source) -> Option<Start> {
        (!self.text.is_empty()).then(|| Start {
            source: source.clone(),
            first_line_number: self.preamble_line_count + 1,
            text: self.text,
            sampled_line_count: self.sampled_line_count,
            schema: None,
        })
    }
}
