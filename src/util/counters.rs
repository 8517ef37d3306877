//! Job counters, which `--stats` prints and Hadoop collects.

use std::collections::BTreeMap;
use std::sync::Mutex;

pub const BYTES_READ: &str = "bytes read";
pub const LINES_READ: &str = "lines read";
pub const LINES_SKIPPED: &str = "lines skipped";
pub const RECORDS_WRITTEN: &str = "records written";
pub const BYTES_SHUFFLED: &str = "bytes shuffled";
pub const BYTES_SPILLED: &str = "bytes spilled";
/// Only the progress bar uses this counter.
pub const BYTES_REDUCED: &str = "bytes reduced";

/// Named totals: those of the engine, and those of [`Output::count`](crate::Output::count).
#[derive(Default)]
pub struct Counters(Mutex<BTreeMap<&'static str, u64>>);

impl Counters {
    /// The value of the counter `name`, or 0 if it was never incremented.
    pub fn get(&self, name: &str) -> u64 {
        self.0.lock().unwrap().get(name).copied().unwrap_or(0)
    }

    /// Takes a lock, so call it once per block or bucket, never per record.
    pub(crate) fn add(&self, name: &'static str, amount: u64) {
        *self.0.lock().unwrap().entry(name).or_default() += amount;
    }

    /// Returns the counters that are reported to the user. The main ones are included even if they are 0.
    pub(crate) fn collect_reported(&self) -> BTreeMap<&'static str, u64> {
        let mut counters = self.0.lock().unwrap().clone();
        for name in [LINES_READ, LINES_SKIPPED, RECORDS_WRITTEN, BYTES_SPILLED] {
            counters.entry(name).or_default();
        }
        counters.remove(BYTES_REDUCED);
        counters
    }
}
