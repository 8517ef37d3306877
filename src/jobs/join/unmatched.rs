//! The note on the rows that a table join drops because they have no match.

use std::sync::{Arc, Mutex};

use bstr::ByteSlice;

use super::reducer::{JoinType, KeyKind, LEFT, RIGHT, ROW_COUNTERS, SIDE_NAMES, UNMATCHED_COUNTERS};
use crate::{Counters, Text, note, quote_for_display};

/// A key that is not NULL sorts first, because it is the more informative example.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ExampleKey {
    is_null: bool,
    key: Vec<u8>,
}

/// The smallest unmatched key of each side. Clones share them.
#[derive(Clone, Default)]
pub struct UnmatchedKeys {
    examples: Arc<Mutex<[Option<ExampleKey>; 2]>>,
    /// Each clone sees its keys in ascending order, so none after its first that is not NULL can be smaller.
    has_example: [bool; 2],
}

impl UnmatchedKeys {
    #[inline]
    pub fn record(&mut self, key: Text, key_kind: KeyKind, unmatched_counts: [u64; 2]) {
        for side in [LEFT, RIGHT] {
            if unmatched_counts[side] > 0 && !self.has_example[side] {
                self.has_example[side] = key_kind == KeyKind::Comparable;
                let example = ExampleKey { is_null: key_kind == KeyKind::Null, key: key.replace("\t", ",") };
                let smallest = &mut self.examples.lock().unwrap()[side];
                *smallest = smallest.take().into_iter().chain([example]).min();
            }
        }
    }

    /// Prints the note, if the join has dropped unmatched rows or a single reducer has found no match at all.
    pub fn report(&self, counters: &Counters, join_type: JoinType, is_single_reducer: bool) {
        let row_counts = ROW_COUNTERS.map(|counter| counters.get(counter));
        let unmatched_counts = UNMATCHED_COUNTERS.map(|counter| counters.get(counter));
        let has_no_match = is_single_reducer && !row_counts.contains(&0) && row_counts == unmatched_counts;
        // A semi or anti join prints no right rows in any case.
        let is_dropped = |side| !(join_type.keeps_unmatched(side) || side == RIGHT && join_type.is_semi_or_anti());

        let examples = self.examples.lock().unwrap();
        let mut clauses = Vec::new();
        for side in [LEFT, RIGHT] {
            if let Some(example) = examples[side].as_ref().filter(|_| has_no_match || is_dropped(side)) {
                let (count, key) = (unmatched_counts[side], quote_for_display(&example.key));
                let verb = if is_dropped(side) { "dropped" } else { "found" };
                let plural = if count == 1 { "" } else { "s" };
                clauses.push(format!("{verb} {count} unmatched {} row{plural}, such as key {key}", SIDE_NAMES[side]));
            }
        }
        if !clauses.is_empty() {
            note(format_args!("{}{}", if has_no_match { "no row matches: " } else { "" }, clauses.join("; ")));
        }
    }
}
