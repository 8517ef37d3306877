//! Tests of `mapline streaming` that need no Java. `tests/differential` compares it with Hadoop.

#[path = "../common/mod.rs"]
mod common;
mod distributed_cache;
mod inputs;
mod processes;
mod records;
mod settings;

use common::Sandbox;

/// Temporary files are created in the sandbox, where `ls -A` finds any that remain. Small files are not split.
const STREAMING: &str = "TMPDIR=$PWD mapline streaming -D mapreduce.job.maps=1";
const PATHS: &str = "-input in.txt -output out";
const KEY_FIELD_PARTITIONER: &str = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
const KEY_FIELD_COMPARATOR: &str =
    "-D mapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator";

/// Runs a job on `in.txt`, and returns its part files with a `|` after each.
#[track_caller]
fn run_job(sandbox: &Sandbox, options: &str) -> String {
    let print_parts = "for part in out/part-*; do cat $part; printf '|'; done";
    sandbox.capture_stdout(&format!("{STREAMING} {options} {PATHS} --overwrite && {print_parts}")).to_string()
}

/// Runs a job on `in.txt`, which must succeed, and returns its standard error.
#[track_caller]
fn capture_job_stderr(sandbox: &Sandbox, options: &str) -> String {
    sandbox.capture_stdout(&format!("{STREAMING} {options} {PATHS} --overwrite 2>&1")).to_string()
}

/// Asserts that a job on `in.txt` exits with `exit_code`, prints each of `expected_texts`, and leaves no file.
#[track_caller]
fn assert_streaming_fails(sandbox: &Sandbox, options: &str, exit_code: i32, expected_texts: &[&str]) {
    let files_before = sandbox.capture_stdout("ls -A");
    sandbox.assert_failure(&format!("{STREAMING} {options} {PATHS}"), exit_code, expected_texts);
    assert_eq!(sandbox.capture_stdout("ls -A"), files_before, "{options}");
}
