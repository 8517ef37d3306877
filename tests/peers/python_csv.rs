//! Seeded random tables that Python's `csv` wrote, with fields that span lines, against its own reading of them.

use crate::common::Sandbox;
use crate::{assert_same_output, assert_same_rows, build_oracle_command, build_python_command};

/// Runs `job` on `sales` with several block boundaries and execution modes.
fn compare_with_python(job: &str, options: &str, other_inputs: &str, compare: fn(&Sandbox, &str, &str)) {
    // A comma or a semicolon in the header implies quotes.
    let dialects = [(",", ""), (";", ""), ("\t", "--csv"), ("|", "--csv")];
    for (seed, (delimiter, csv)) in (1..=8).zip(dialects.iter().cycle()) {
        let sandbox = Sandbox::new();
        sandbox.capture_stdout(&build_python_command("write_csv.py", &[&seed.to_string(), delimiter]));
        let run = format!("mapline run {job} {options} {csv}");
        for command in [
            format!("{run} sales {other_inputs} --threads 1"),
            format!("{run} sales {other_inputs} --threads 7 --memory 2M"),
            format!("cat sales | {run} - {other_inputs} --threads 3 --memory 1M"),
            format!("gzip -k sales && {run} sales.gz {other_inputs}"),
            format!("{job}-map {options} {csv} sales {other_inputs} | sort | {job}-reduce {options} {csv}"),
        ] {
            let actual = format!("seed={seed}; {command} | {}", build_oracle_command(&["read_csv", delimiter]));
            compare(&sandbox, &actual, &format!("cat {job}.json"));
        }
    }
}

#[test]
fn aggregate_reads_what_python_wrote() {
    compare_with_python("aggregate", "--by shop --count --sum price --distinct note", "", assert_same_rows);
}

#[test]
fn join_reads_what_python_wrote() {
    compare_with_python("join", "--key shop", "shops", assert_same_rows);
}

#[test]
fn sort_reads_what_python_wrote() {
    compare_with_python("sort", "--by price:nr,id:n", "", assert_same_output);
}
