//! The reducer of a join: it pairs the rows of one key.
//!
//! A record's value is a tag for its side, then the row's fields. The right side's tag sorts first, so the reducer
//! buffers the right rows of a key and streams the left rows past them.

use crate::{Output, Result, Rows, Text, fault, quote_for_display};

/// The indices of the two sides, in file sets and in arrays.
pub const LEFT: usize = 0;
pub const RIGHT: usize = 1;

pub const SIDE_NAMES: [&str; 2] = ["left", "right"];
pub const SIDE_TAGS: [&[u8; 1]; 2] = [b"1", b"0"];
pub static ROW_COUNTERS: [&str; 2] = ["left rows", "right rows"];
pub static UNMATCHED_COUNTERS: [&str; 2] = ["unmatched left rows", "unmatched right rows"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum JoinType {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

impl JoinType {
    /// Whether the result consists of left rows, instead of pairs.
    pub fn is_semi_or_anti(self) -> bool {
        matches!(self, Self::Semi | Self::Anti)
    }

    /// Whether a row of `side` that has no match is printed.
    #[inline]
    pub fn keeps_unmatched(self, side: usize) -> bool {
        match side {
            LEFT => matches!(self, Self::Left | Self::Full | Self::Anti),
            _ => matches!(self, Self::Right | Self::Full),
        }
    }
}

/// Whether the rows of a key can match each other.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyKind {
    Comparable,
    /// One of its fields is NULL.
    Null,
}

/// The fields of a value, after the tag and its tab. `None` if the value is only a tag.
#[inline(always)]
pub fn get_fields(value: Text<'_>) -> Option<Text<'_>> {
    (value.len() > 1).then(|| value.skip(2))
}

/// Calls `write_pair` with the left and the right value of each result row; either may be missing. Returns the number
/// of unmatched rows on each side.
#[inline(always)]
pub fn join_rows(
    values: Rows,
    join_type: JoinType,
    key_kind: KeyKind,
    out: &mut Output,
    write_pair: impl Fn([Option<Text>; 2], &mut Output) -> Result<()>,
) -> Result<[u64; 2]> {
    let write_row = |left: Option<Text>, right: Option<Text>, out: &mut Output| {
        write_pair([left, right], out)?;
        out.end_row()
    };
    let mut right_rows = out.spool();
    let mut left_row_count = 0;
    values.each(|value| {
        match *value {
            [b'0'] | [b'0', b'\t', ..] => return right_rows.push(value),
            [b'1'] | [b'1', b'\t', ..] => left_row_count += 1,
            _ => return Err(describe_invalid_value(value)),
        }
        let has_match = key_kind == KeyKind::Comparable && !right_rows.is_empty();
        match join_type {
            _ if !has_match && join_type.keeps_unmatched(LEFT) => write_row(Some(value), None, out),
            JoinType::Semi if has_match => write_row(Some(value), None, out),
            _ if !has_match || join_type == JoinType::Anti => Ok(()),
            _ => right_rows.each(|right| write_row(Some(value), Some(right), out)),
        }
    })?;

    let row_counts = [left_row_count, right_rows.len()];
    let has_match = key_kind == KeyKind::Comparable && !row_counts.contains(&0);
    if !has_match && join_type.keeps_unmatched(RIGHT) {
        right_rows.each(|right| write_row(None, Some(right), out))?;
    }
    let unmatched_counts = if has_match { [0, 0] } else { row_counts };
    for side in [LEFT, RIGHT] {
        out.count(ROW_COUNTERS[side], row_counts[side]);
        out.count(UNMATCHED_COUNTERS[side], unmatched_counts[side]);
    }
    Ok(unmatched_counts)
}

#[cold]
fn describe_invalid_value(value: Text) -> anyhow::Error {
    let cause = format!("the value {} is not a row of this join", quote_for_display(&value));
    fault(cause, "give join-map and join-reduce the same options")
}
