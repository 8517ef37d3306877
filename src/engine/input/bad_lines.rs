//! Collects the lines that `--skip-bad` skips.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::Error;

use crate::util::counters::{Counters, LINES_SKIPPED};
use crate::util::error::{format_error, write_stderr};

/// The number of skipped lines whose errors are printed.
const MAX_REPORTED_COUNT: usize = 3;

/// Identifies a block. The order is that of the input, regardless of which thread reads the block first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockPosition {
    pub source_index: usize,
    pub block_index: u64,
}

impl BlockPosition {
    /// The position of the next block of the same source.
    pub fn get_next(self) -> Self {
        Self { block_index: self.block_index + 1, ..self }
    }
}

#[derive(Default)]
pub struct SkippedLines(Mutex<State>);

#[derive(Default)]
struct State {
    line_count: u64,
    /// The errors that come first in the input, by block and offset in the block.
    first_errors: BTreeMap<(BlockPosition, usize), Error>,
}

impl SkippedLines {
    /// Counts a line. `create_error` is called only if the line is among the first so far, since it may read the file.
    pub fn add_line(&self, block: BlockPosition, offset: usize, create_error: impl FnOnce() -> Error) {
        let mut state = self.0.lock().unwrap();
        state.line_count += 1;
        if state.first_errors.range(..(block, offset)).count() < MAX_REPORTED_COUNT {
            state.first_errors.insert((block, offset), create_error());
        }
        if state.first_errors.len() > MAX_REPORTED_COUNT {
            state.first_errors.pop_last();
        }
    }

    /// Prints the first errors and the total on standard error, and adds the total to `counters`.
    pub fn report(self, counters: &Counters) {
        let State { line_count, first_errors } = self.0.into_inner().unwrap();
        counters.add(LINES_SKIPPED, line_count);
        for error in first_errors.values() {
            write_stderr(format_args!("mapline: skipped {}", format_error(error)));
        }
        match line_count {
            0 => {}
            1 => write_stderr("mapline: skipped 1 bad line"),
            _ => write_stderr(format_args!("mapline: skipped {line_count} bad lines")),
        }
    }
}
