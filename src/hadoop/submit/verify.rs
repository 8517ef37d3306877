//! The end-to-end check: a job's counters must show that every split was read and that no record was lost.
//!
//! It catches what the list of known settings does not. Hadoop sums the counters of one successful attempt of each
//! task, so retried and speculative attempts do not affect them.

use super::report::{JobReport, JobState};
use crate::engine::wire::records::RECORDS_READ;
use crate::hadoop::task::{MAP_COUNTER_GROUP, REDUCE_COUNTER_GROUP, TASKS_COMPLETED};
use crate::util::counters::RECORDS_WRITTEN;
use crate::util::error::{ERROR_PREFIX, note};

const FRAMEWORK_GROUP: &str = "Map-Reduce Framework";

/// What a job's counters must agree with.
pub struct ExpectedCounts {
    pub reducer_count: usize,
    /// The output records of the previous step's job, if there is one and its counters are known.
    pub input_record_count: Option<u64>,
}

/// The number of lines that the job's reducers wrote, if its counters are known.
pub fn get_output_record_count(report: &JobReport) -> Option<u64> {
    (!report.counters.is_empty()).then(|| report.counters.get(FRAMEWORK_GROUP, "Reduce output records"))
}

/// Describes the first sign that the successful job of `report` lost records, if there is one.
pub fn find_mismatch(report: &JobReport, expected: &ExpectedCounts) -> Option<String> {
    debug_assert!(report.state == JobState::Succeeded);
    let counters = &report.counters;
    if counters.is_empty() {
        // The local runner prints the tasks' standard error at any log level, and never retries a task.
        if !report.is_remote && report.error_lines.iter().any(|line| line.starts_with(ERROR_PREFIX)) {
            return Some("a task failed".into());
        }
        note("Hadoop reported no counters, so the job's record counts were not verified");
        return None;
    }
    // Without any split, the reducers get no record, and Streaming discards the counters of such a reducer.
    let reducer_count = Some(expected.reducer_count as u64).filter(|_| report.split_count != Some(0));
    let comparisons = [
        ("map tasks completed", counters.get(MAP_COUNTER_GROUP, TASKS_COMPLETED), "splits", report.split_count),
        ("reduce tasks completed", counters.get(REDUCE_COUNTER_GROUP, TASKS_COMPLETED), "reducers", reducer_count),
        (
            "map input records",
            counters.get(FRAMEWORK_GROUP, "Map input records"),
            "output records of the previous step",
            expected.input_record_count,
        ),
        (
            "reduce input records",
            counters.get(FRAMEWORK_GROUP, "Reduce input records"),
            "map output records",
            Some(counters.get(FRAMEWORK_GROUP, "Map output records")),
        ),
        // Hadoop's counters count packs, and only those that it received from the mappers' processes.
        (
            "records read by the reducers",
            counters.get(REDUCE_COUNTER_GROUP, RECORDS_READ),
            "records written by the mappers",
            Some(counters.get(MAP_COUNTER_GROUP, RECORDS_WRITTEN)),
        ),
    ];
    comparisons.into_iter().find_map(|(actual_label, actual_count, expected_label, expected_count)| {
        let expected_count = expected_count.filter(|&count| count != actual_count)?;
        Some(format!("{actual_count} {actual_label}, but {expected_count} {expected_label}"))
    })
}
