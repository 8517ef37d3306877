//! Resolves column names and numbers to [`ColumnIndex`]es.
//!
//! A column list is an option's value, split at its commas. A name may itself contain commas, so adjacent items that
//! do not resolve separately are joined again.

use std::fmt::{self, Display};
use std::slice;

use anyhow::{Result, bail};

use crate::text::Text;
use crate::util::error::fault;

const MAX_COMMAS_IN_NAME: usize = 16;

/// The position of a field in a row: from the start (0, 1, ...) or from the end (-1, -2, ...).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColumnIndex(pub isize);

impl ColumnIndex {
    /// Converts a column number as users write it: 1 is the first field, and -1 the last.
    pub fn from_number(number: isize) -> Option<Self> {
        (number != 0).then(|| Self(if number > 0 { number - 1 } else { number }))
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::from_number(text.trim().parse().ok()?)
    }

    /// The index from the start, in a row of `field_count` fields. `None` if the row is too short.
    #[inline(always)]
    pub fn locate(self, field_count: usize) -> Option<usize> {
        let base = if self.0 < 0 { field_count } else { 0 };
        Some(base.wrapping_add_signed(self.0)).filter(|&index| index < field_count)
    }
}

/// Displays the column number as users write it.
impl Display for ColumnIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (if self.0 < 0 { self.0 } else { self.0 + 1 }).fmt(formatter)
    }
}

/// One column of a column list.
#[derive(Clone, Copy)]
pub struct ResolvedColumn {
    /// The index of the column's last item in the list.
    pub list_index: usize,
    pub index: ColumnIndex,
}

/// The header columns that match the list items up to `list_index`. More than one is ambiguous.
#[derive(Clone)]
struct Match {
    list_index: usize,
    candidates: Vec<ColumnIndex>,
}

/// Whether `list` refers to a column by name.
pub fn contains_name(list: &[String]) -> bool {
    list.iter().any(|item| item.trim().parse::<isize>().is_err())
}

/// Resolves each column of `list` against the header's `names`.
pub fn resolve_columns(names: &[Vec<u8>], list: &[String]) -> Result<Vec<ResolvedColumn>> {
    let matches = match_list(names, list)
        .map_err(|item| fault(format!("there is no column {item:?}"), format!("count from 1 to {}", names.len())))?;
    let mut columns = Vec::new();
    for Match { list_index, candidates } in matches {
        let [index] = candidates[..] else {
            bail!(fault(format!("several columns are named {:?}", list[list_index]), "give its number, and --header"));
        };
        columns.push(ResolvedColumn { list_index, index });
    }
    Ok(columns)
}

/// The first item that is missing from `names`, among the `lists` that use names.
pub fn find_unknown_column<'l>(names: &[Vec<u8>], lists: &'l [Vec<String>]) -> Option<&'l str> {
    lists.iter().filter(|list| contains_name(list)).find_map(|list| match_list(names, list).err())
}

/// Splits `list` into columns, preferring names with fewer commas. The error is the first unknown item.
fn match_list<'l>(names: &[Vec<u8>], list: &'l [String]) -> Result<Vec<Match>, &'l str> {
    // `suffix_matches[index]` is the result for `list[index..]`, if that has one.
    let mut suffix_matches: Vec<Option<Vec<Match>>> = vec![None; list.len() + 1];
    suffix_matches[list.len()] = Some(Vec::new());
    for start in (0..list.len()).rev() {
        let end = list.len().min(start + MAX_COMMAS_IN_NAME + 1);
        suffix_matches[start] = (start..end).find_map(|list_index| {
            let remainder = suffix_matches[list_index + 1].as_deref()?;
            let candidates = find_candidates(names, &list[start..=list_index]);
            (!candidates.is_empty()).then(|| [&[Match { list_index, candidates }], remainder].concat())
        });
    }
    suffix_matches.swap_remove(0).ok_or_else(|| {
        let unknown_item = list.iter().find(|&item| find_candidates(names, slice::from_ref(item)).is_empty());
        unknown_item.map_or("", String::as_str)
    })
}

/// The columns that `items`, joined by commas, can mean: by exact name, else in any letter case, else by number.
fn find_candidates(names: &[Vec<u8>], items: &[String]) -> Vec<ColumnIndex> {
    let joined_items = items.join(",");
    let expected_name = joined_items.trim();
    let mut candidates = find_names(names, |name| name == expected_name.as_bytes());
    if candidates.is_empty() {
        let lowercase_name = expected_name.to_lowercase();
        candidates = find_names(names, |name| str::from_utf8(name).is_ok_and(|it| it.to_lowercase() == lowercase_name));
    }
    if candidates.is_empty() {
        candidates.extend(ColumnIndex::parse(expected_name).filter(|index| index.locate(names.len()).is_some()));
    }
    candidates
}

fn find_names(names: &[Vec<u8>], is_match: impl Fn(&[u8]) -> bool) -> Vec<ColumnIndex> {
    let indexed_names = (0..).map(ColumnIndex).zip(names);
    indexed_names.filter(|(_, name)| is_match(&Text::from(name).trim())).map(|(index, _)| index).collect()
}
