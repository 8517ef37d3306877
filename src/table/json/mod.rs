//! Extracts named values from JSON Lines, without building a document.
//!
//! [`paths`] parses a line with `jiter`. The lines of a file usually repeat a few sequences of keys, so [`templates`]
//! records those, and for a later line with the same keys only its values are parsed.

mod paths;
mod templates;

use anyhow::{Error, Result};
use bstr::ByteSlice;
use bumpalo::Bump;
use jiter::{Jiter, JiterError, JiterResult};

use crate::text::Text;
use crate::text::digits::Digits;
use crate::util::error::fault;
pub use paths::JsonPaths;
use paths::ValueSpan;
use templates::Templates;

/// Whether `line` is one complete JSON object.
pub fn is_json_object(line: Text) -> bool {
    JsonPaths::new(&[]).find_values(&line, &mut Vec::new()).is_ok()
}

/// One thread's state for extracting the values of [`JsonPaths`].
pub struct JsonExtractor {
    paths: JsonPaths,
    /// The table's decimal separator, which replaces the point in a JSON number.
    decimal_separator: u8,
    templates: Templates,
    spans: Vec<ValueSpan>,
}

impl JsonExtractor {
    pub fn new(paths: JsonPaths, decimal_separator: u8) -> Self {
        Self { paths, decimal_separator, templates: Templates::new(), spans: Vec::new() }
    }

    /// Validates `line`, and stores the value of each name that occurs in it in `fields`: `None` for `null`, the
    /// content of a string, and the JSON text of any other value. If a key is repeated, its last value applies.
    pub fn extract<'a>(&mut self, line: Text<'a>, arena: &'a Bump, fields: &mut [Option<Text<'a>>]) -> Result<()> {
        if !self.templates.find_values(line, &mut self.spans) {
            self.paths.find_values(&line, &mut self.spans).map_err(create_syntax_error)?;
            self.templates.insert(&line, &self.spans);
        }
        for span in &self.spans {
            if let Some(field_index) = span.role.field_index {
                let json = line.slice(span.start..span.end);
                fields[field_index] = self.decode_value(json, arena).map_err(create_syntax_error)?;
            }
        }
        Ok(())
    }

    /// Converts the text of a valid JSON value to a field.
    #[inline(always)]
    fn decode_value<'a>(&self, json: Text<'a>, arena: &'a Bump) -> JiterResult<Option<Text<'a>>> {
        Ok(match json.first() {
            Some(b'n') => None,
            Some(b'"') if json.find([b'\\']).is_none() => Some(json.slice(1..json.len() - 1)),
            Some(b'"') => Some(unescape_string(json, arena)?),
            _ if self.decimal_separator != b'.' && Digits::parse(json, b'.').is_some() => {
                Some(Text::from(&*arena.alloc_slice_copy(&json.replace(".", [self.decimal_separator]))))
            }
            _ => Some(json),
        })
    }
}

#[inline(never)]
fn unescape_string<'a>(json: Text, arena: &'a Bump) -> JiterResult<Text<'a>> {
    Ok(Text::from(&*arena.alloc_str(Jiter::new(&json).next_str()?)))
}

#[cold]
fn create_syntax_error(error: JiterError) -> Error {
    fault(
        format!("the line is not a valid JSON object: {}", error.error_type),
        "write each object on one line, in UTF-8, as `jq -c` does",
    )
}
