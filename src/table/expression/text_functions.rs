//! The functions on text. Those that count or map characters fail on text that is not UTF-8.

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use bumpalo::Bump;
use regex::bytes::{CaptureLocations, Regex};

use crate::table::value::DateTime;
use crate::text::Text;
use crate::text::buffer::Buffer;
use crate::text::scan::WINDOW_BYTES;
use crate::util::error::fault;

/// Computed text may have this length, or [`MAX_GROWTH_FACTOR`] times the length of its row if that is greater.
const MAX_TEXT_LENGTH: usize = 64 << 10;
const MAX_GROWTH_FACTOR: usize = 16;

#[derive(Clone, Copy)]
pub enum TextFunction {
    Lowercase,
    Uppercase,
    Trim,
}

impl TextFunction {
    pub fn apply<'a>(self, text: Text<'a>, arena: &'a Bump) -> Result<Text<'a>> {
        let map_ascii = |map: fn(&mut [u8])| {
            build_with_padding(text.len(), arena, |result| {
                result.copy_from_slice(&text);
                map(result);
            })
        };
        Ok(match self {
            Self::Trim => text.trim(),
            Self::Lowercase if text.is_ascii() => map_ascii(<[u8]>::make_ascii_lowercase),
            Self::Uppercase if text.is_ascii() => map_ascii(<[u8]>::make_ascii_uppercase),
            Self::Lowercase => copy_with_padding(text.utf8()?.to_lowercase().as_bytes(), arena),
            Self::Uppercase => copy_with_padding(text.utf8()?.to_uppercase().as_bytes(), arena),
        })
    }
}

/// Allocates text of `length` bytes for `fill` to write, with the padding that lets [`Text`] compare, hash and copy it
/// with wide loads.
#[inline]
fn build_with_padding(length: usize, arena: &Bump, fill: impl FnOnce(&mut [u8])) -> Text<'_> {
    let padded = arena.alloc_slice_fill_copy(length + WINDOW_BYTES, 0);
    fill(&mut padded[..length]);
    Text::from_range(padded, 0..length)
}

pub fn copy_with_padding<'a>(bytes: &[u8], arena: &'a Bump) -> Text<'a> {
    build_with_padding(bytes.len(), arena, |result| result.copy_from_slice(bytes))
}

pub fn count_characters(text: Text) -> Result<usize> {
    Ok(if text.is_ascii() { text.len() } else { text.utf8()?.chars().count() })
}

/// The characters at the positions `start..start + length`. Position 1 is the first character, and -1 the last.
pub fn get_substring(text: Text<'_>, start: i64, length: i64) -> Result<Text<'_>> {
    let character_count = count_characters(text)?;
    let start_index = if start < 0 { start + character_count as i64 } else { start - 1 };
    let end_index = start_index.saturating_add(length.max(0));
    let get_offset = |index: i64| {
        let index = index.clamp(0, character_count as i64) as usize;
        if character_count == text.len() {
            return index;
        }
        text.char_indices().nth(index).map_or(text.len(), |(offset, ..)| offset)
    };
    Ok(text.slice(get_offset(start_index)..get_offset(end_index)))
}

/// Part 1 is the first, and -1 the last. A part that does not exist is empty.
pub fn get_split_part<'a>(text: Text<'a>, delimiter: Text, part_number: i64) -> Text<'a> {
    if delimiter.is_empty() {
        return if matches!(part_number, 1 | -1) { text } else { Text::default() };
    }
    let split = || text.bytes().split_str(delimiter.bytes());
    let part_index = if part_number < 0 { part_number + split().count() as i64 } else { part_number - 1 };
    let mut start = 0;
    for (index, part) in (0..).zip(split()) {
        if index == part_index {
            return text.slice(start..start + part.len());
        }
        start += part.len() + delimiter.len();
    }
    Text::default()
}

/// The text that the capture group at `group_index` matches in the first match, or empty text.
pub fn extract_group<'a>(
    text: Text<'a>,
    regex: &Regex,
    group_index: usize,
    locations: &mut CaptureLocations,
) -> Text<'a> {
    let range = regex.captures_read(locations, &text).and_then(|_| locations.get(group_index));
    range.map_or_else(Text::default, |(start, end)| text.slice(start..end))
}

/// Builds computed text for one row.
pub struct TextBuilder<'a> {
    pub arena: &'a Bump,
    pub row_length: usize,
}

impl<'a> TextBuilder<'a> {
    pub fn concatenate(&self, left: Text, right: Text) -> Result<Text<'a>> {
        self.check_length(left.len() + right.len())?;
        Ok(build_with_padding(left.len() + right.len(), self.arena, |result| {
            result[..left.len()].copy_from_slice(&left);
            result[left.len()..].copy_from_slice(&right);
        }))
    }

    pub fn replace(&self, text: Text<'a>, pattern: Text, replacement: Text, scratch: &mut Vec<u8>) -> Result<Text<'a>> {
        let match_count = if pattern.is_empty() { 0 } else { text.find_iter(pattern.bytes()).count() };
        if match_count == 0 {
            return Ok(text);
        }
        self.check_length(text.len() - match_count * pattern.len() + match_count * replacement.len())?;
        scratch.clear();
        text.replace_into(pattern.bytes(), replacement.bytes(), scratch);
        Ok(copy_with_padding(scratch, self.arena))
    }

    fn check_length(&self, length: usize) -> Result<()> {
        let max_length = MAX_TEXT_LENGTH.max(MAX_GROWTH_FACTOR * self.row_length);
        ensure!(
            length <= max_length,
            fault(
                format!("a computed text has {length} bytes, but the limit for this row is {max_length}"),
                "shorten the operands with substr"
            )
        );
        Ok(())
    }
}

/// The format argument of `date_format`.
pub struct DateFormatter {
    format: String,
    /// The length of the intervals of local time in which the result is constant, or `None` if it has a fraction of a
    /// second. Consecutive rows are usually in few of these intervals.
    resolution_seconds: Option<i64>,
}

impl DateFormatter {
    pub fn new(format: &str) -> Result<Self, jiff::Error> {
        DateTime::get_sample().format(format, &mut Buffer::default())?;
        let specifiers = format.replace("%%", "");
        let specifiers = specifiers.split('%').skip(1);
        let resolutions = specifiers.map(|specifier| match specifier.chars().find(char::is_ascii_alphabetic) {
            Some('A' | 'a' | 'B' | 'b' | 'C' | 'D' | 'd' | 'e' | 'F' | 'G' | 'g' | 'h' | 'j' | 'm' | 'q') => {
                Some(86_400)
            }
            Some('U' | 'u' | 'V' | 'W' | 'w' | 'Y' | 'y') => Some(86_400),
            Some('H' | 'I' | 'k' | 'l' | 'P' | 'p') => Some(3600),
            Some('M' | 'R') => Some(60),
            Some('S' | 'T') => Some(1),
            _ => None,
        });
        Ok(Self { format: format.into(), resolution_seconds: resolutions.min().flatten() })
    }

    /// Returns a function that formats a date, and caches its recent results.
    pub fn create_caching_function<'a>(&self, arena: &'a Bump) -> impl FnMut(DateTime) -> Result<Text<'a>> {
        const CACHE_SIZE: usize = 512;
        let mut cache: [Option<(i64, Text<'a>)>; CACHE_SIZE] = [None; CACHE_SIZE];
        let mut scratch = Buffer::default();
        move |date| {
            let interval = self.resolution_seconds.map(|seconds| date.get_local_second().div_euclid(seconds));
            let entry = &mut cache[interval.unwrap_or(0) as usize % CACHE_SIZE];
            if let Some((cached_interval, text)) = *entry
                && Some(cached_interval) == interval
            {
                return Ok(text);
            }
            date.format(&self.format, scratch.clear())?;
            let text = copy_with_padding(&scratch, arena);
            *entry = interval.map(|interval| (interval, text));
            Ok(text)
        }
    }
}
