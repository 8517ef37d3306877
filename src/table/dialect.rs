//! [`Dialect`]: how the rows of a table are split into fields.

use serde::{Deserialize, Serialize};

use super::delimiter::Delimiter;
use super::format::Format;

/// U+3000, which counts as white space between fields.
pub const FULL_WIDTH_SPACE: char = '\u{3000}';

/// Hive's default field delimiter, `\001`.
pub const HIVE_DELIMITER: u8 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dialect {
    pub splitting: Splitting,
    /// Whether fields may be quoted and padded.
    pub is_csv: bool,
    pub delimiter_source: DelimiterSource,
}

/// Where the fields of a row end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Splitting {
    /// Each line is a single field.
    None,
    Byte(u8),
    /// A delimiter of several bytes.
    Sequence(Vec<u8>),
    /// Runs of spaces, tabs, form feeds and full-width spaces.
    WhiteSpace,
    /// Each line is a JSON object, and the fields are the values that the job names.
    Json,
}

/// What determined the delimiter. Only a delimiter that the user did not choose is checked for plausibility.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DelimiterSource {
    Default,
    Option,
    Header,
}

impl Dialect {
    /// The dialect that the options specify, before any input is read.
    pub fn from_format(format: &Format) -> Self {
        let default_delimiter = if format.csv { b"," } else { b"\t" };
        Self {
            splitting: Splitting::from_delimiter(Delimiter::or(&format.delimiter, default_delimiter)),
            is_csv: format.csv,
            delimiter_source: match format.delimiter {
                Some(_) => DelimiterSource::Option,
                None => DelimiterSource::Default,
            },
        }
    }

    /// The bytes that separate fields when this dialect is written.
    pub fn get_delimiter(&self) -> &[u8] {
        match &self.splitting {
            Splitting::None => b"\t",
            Splitting::Byte(byte) => std::slice::from_ref(byte),
            Splitting::Sequence(bytes) => bytes,
            Splitting::WhiteSpace => b" ",
            Splitting::Json => b",",
        }
    }

    /// Whether an empty field is an empty string, as in Hive. In all other dialects it is NULL.
    #[inline]
    pub fn has_empty_strings(&self) -> bool {
        matches!(self.splitting, Splitting::Byte(HIVE_DELIMITER))
    }

    /// Whether `byte` is ignored around a field.
    #[inline]
    pub fn is_padding(&self, byte: u8) -> bool {
        match self.splitting {
            Splitting::WhiteSpace => matches!(byte, b' ' | b'\t' | b'\x0c'),
            Splitting::Byte(delimiter) => self.is_csv && matches!(byte, b' ' | b'\t') && byte != delimiter,
            _ => false,
        }
    }
}

impl Splitting {
    pub fn from_delimiter(delimiter: &[u8]) -> Self {
        match *delimiter {
            [b' '] => Self::WhiteSpace,
            [byte] => Self::Byte(byte),
            _ => Self::Sequence(delimiter.to_vec()),
        }
    }
}
