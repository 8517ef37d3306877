//! Parses one line of an adjacency list: a user, followed by the names of the users that it follows (its followees).

use anyhow::{Result, bail};

use super::normalize::{
    FULL_WIDTH_PUNCTUATION, NORMALIZED_COLON, SPECIAL_BYTES, SpaceMode, check_name, normalize_line,
};
use crate::text::encoding::check_separator_encoding;
use crate::{Buffer, MAP_OPTIONS, Text, fault};

pub const COMMENT_PREFIX: &str = "#";
const SPACES: [u8; 2] = *b" \x0c";

#[derive(clap::Args)]
pub struct ListParser {
    /// Whether a space separates names or is part of a name [default: reject a line in which it could be either]
    #[arg(long, value_name = "MODE", help_heading = MAP_OPTIONS)]
    spaces: Option<SpaceMode>,

    /// Read only the first two names of each line, as in an edge list with weights or dates
    #[arg(long, help_heading = MAP_OPTIONS)]
    edges: bool,

    /// Read every name of each line as a user, even if the file looks like an edge list with weights
    #[arg(long, conflicts_with = "edges", help_heading = MAP_OPTIONS)]
    lists: bool,
}

/// A valid line.
pub struct AdjacencyList<'a> {
    pub user: Text<'a>,
    /// The part of the line after the user and its separator.
    followees: NameList<'a>,
    /// The entire line.
    line: NameList<'a>,
}

impl<'a> AdjacencyList<'a> {
    #[inline(always)]
    pub fn iter_followees(&self) -> impl Iterator<Item = Text<'a>> + use<'a> {
        self.followees.iter_names()
    }

    /// Returns the separator byte before each followee. It is a space where only whitespace precedes the name.
    pub fn iter_separators(&self) -> impl Iterator<Item = u8> {
        self.line.iter_names().zip(self.iter_followees()).map(|(previous_name, name)| {
            let text = self.line.text;
            let gap = text.slice(text.range_of(previous_name).end..text.range_of(name).start);
            gap.find(self.line.get_separators()).map_or(b' ', |offset| gap[offset])
        })
    }
}

impl ListParser {
    /// Whether `--edges` or `--lists` was given.
    pub fn is_format_explicit(&self) -> bool {
        self.edges || self.lists
    }

    /// Returns `None` for a comment, and for a single integer, which is a user without followees.
    ///
    /// A line with brackets, quotes, arrows or full-width punctuation is first normalized into `scratch`.
    #[inline(always)]
    pub fn parse_line<'a>(&self, line: Text<'a>, scratch: &'a mut Buffer) -> Result<Option<AdjacencyList<'a>>> {
        if line.trim_ascii_start().starts_with(COMMENT_PREFIX.as_bytes()) {
            return Ok(None);
        }
        if !line.is_ascii() {
            check_separator_encoding(line, &FULL_WIDTH_PUNCTUATION, b"")?;
        }
        let is_normalized = line.find(SPECIAL_BYTES).is_some();
        let mut line = NameList {
            text: if is_normalized { normalize_line(line, self.spaces, scratch) } else { line },
            colon: if is_normalized { NORMALIZED_COLON } else { b':' },
            splits_at_spaces: false,
            max_name_count: if self.edges { 2 } else { usize::MAX },
        };
        let separator_offset = line.text.find(line.get_separators());
        line.splits_at_spaces = line.text.find(SPACES).is_some() && self.should_split_at_spaces(line)?;
        if is_normalized {
            line.iter_names().try_for_each(check_name)?;
        }
        let first_field = line.text.slice(0..separator_offset.unwrap_or(line.text.len())).trim();
        if separator_offset.is_none() && !line.splits_at_spaces {
            if !first_field.is_empty() && is_integer(first_field) {
                return Ok(None);
            }
            bail!(fault("the line has no separator", "write it as USER:NAME,NAME or USER:"));
        }
        let Some(user) = line.iter_names().next().filter(|_| !first_field.is_empty()) else {
            bail!(fault("the line has no user", "write it as USER:NAME,NAME"))
        };
        let followees_start = match separator_offset {
            Some(offset) if first_field.len() == user.len() => offset + 1,
            // A space ends the user.
            _ => line.text.range_of(user).end,
        };
        let followees =
            NameList { text: line.text.skip(followees_start), max_name_count: line.max_name_count - 1, ..line };
        if let Some(colon_offset) = followees.text.find([followees.colon]) {
            self.check_extra_colon(NameList { text: followees.text.slice(0..colon_offset), ..followees })?;
        }
        Ok(Some(AdjacencyList { user, followees, line }))
    }

    /// Rejects a colon among the followees, because it indicates a label or a second user on the line.
    ///
    /// Under `--edges`, a colon in a later field, such as a time of day, is accepted. `prefix` is the part of the
    /// followees that precedes the colon.
    fn check_extra_colon(&self, prefix: NameList) -> Result<()> {
        let is_in_later_field = prefix.iter_names().next().is_some_and(|followee| {
            let gap = prefix.text.skip(prefix.text.range_of(followee).end);
            gap.find(prefix.get_separators()).is_some() || !gap.trim().is_empty()
        });
        let hint = match (is_in_later_field, self.edges) {
            (true, true) => return Ok(()),
            (true, false) => "put one user on each line, or pass --edges if only the first two names are users",
            (false, _) => "put one user on each line, with no label before it",
        };
        Err(fault("a colon or an arrow follows the line's first separator", hint))
    }

    /// Whether the spaces inside the fields of `line` separate names. Fails if that is ambiguous.
    fn should_split_at_spaces(&self, line: NameList) -> Result<bool> {
        if self.spaces == Some(SpaceMode::Keep) || line.iter_names().all(|name| name.find(SPACES).is_none()) {
            return Ok(false);
        }
        let is_unambiguous = self.spaces == Some(SpaceMode::Separate)
            || line.text.find(line.get_separators()).is_none()
            || NameList { splits_at_spaces: true, ..line }.iter_names().all(is_integer);
        if !is_unambiguous {
            let message = "a space could separate two names or be part of one";
            bail!(fault(message, "pass --spaces separate or --spaces keep"));
        }
        Ok(true)
    }
}

fn is_integer(name: Text) -> bool {
    name.iter().all(u8::is_ascii_digit)
}

/// A line or a part of one, with the rules for splitting it into names.
#[derive(Clone, Copy)]
struct NameList<'a> {
    text: Text<'a>,
    /// The byte that represents a separating colon: `:`, or [`NORMALIZED_COLON`] in a normalized line.
    colon: u8,
    splits_at_spaces: bool,
    max_name_count: usize,
}

impl<'a> NameList<'a> {
    /// Returns the separators other than spaces.
    #[inline(always)]
    fn get_separators(self) -> [u8; 4] {
        [self.colon, b'\t', b',', b';']
    }

    /// Returns the trimmed fields that are not empty.
    #[inline(always)]
    fn iter_names(self) -> impl Iterator<Item = Text<'a>> {
        // The array has a fixed length, so unused entries repeat a separator.
        let mut separators = [b','; 6];
        separators[..4].copy_from_slice(&self.get_separators());
        if self.splits_at_spaces {
            separators[4..].copy_from_slice(&SPACES);
        }
        NameIterator { fields: self.text.split(separators), remaining_count: self.max_name_count }
    }
}

/// Equivalent to `map`, `filter` and `take`, which the compiler does not inline into the mapper's loop.
struct NameIterator<I> {
    fields: I,
    remaining_count: usize,
}

impl<'a, I: Iterator<Item = Text<'a>>> Iterator for NameIterator<I> {
    type Item = Text<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Text<'a>> {
        self.remaining_count = self.remaining_count.checked_sub(1)?;
        loop {
            let name = self.fields.next()?.trim();
            if !name.is_empty() {
                return Some(name);
            }
        }
    }
}
