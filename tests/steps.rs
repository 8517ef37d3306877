//! Jobs of several steps: `common`, and `wordcount --top`.

mod common;

use common::{Sandbox, assert_cases, assert_cases_fail};

const FOLLOWS: &str = "A:B,C,D\nB:A,C,D,D\nC:D,C\nE:C\n";

#[test]
fn common_lists_users_that_both_of_a_pair_follow() {
    assert_cases(
        "common",
        &[
            ("", FOLLOWS, "A-B\tC,D\nA-C\tD\nA-E\tC\nB-C\tD\nB-E\tC\n"),
            ("--pairs friends", FOLLOWS, "A-B\tC,D\n"),
            ("--pairs strangers --count", FOLLOWS, "A-E\t1\nB-E\t1\n"),
            ("", "A:X\nB:X,Y\nA:Y\n", "A-B\tX,Y\n"),
            ("--edges --output-delimiter +", "1,3,9\n2,3,9\n", "1+2\t3\n"),
        ],
    );
    assert_cases_fail("common", &[("", "A:B\nC\n", &["in.txt:2"])]);
}

#[test]
fn run_supports_several_steps_with_several_reducers() {
    let sandbox = Sandbox::with_input(FOLLOWS).with_file("text", "b c c a b d d d\n");
    sandbox.capture_stdout("mapline run wordcount --top 2 text -r 3 -o top");
    assert_eq!([0, 1, 2].map(|part| sandbox.read(&format!("top/part-0000{part}"))), ["d\t3\nb\t2\n", "", ""]);
    sandbox.capture_stdout(
        "mapline run common in.txt -r 3 -o out && sort out/part-* | cmp - <(mapline run common in.txt)",
    );
}

#[test]
fn several_reducers_without_submit_are_rejected() {
    let sandbox = Sandbox::with_input(FOLLOWS);
    for command in ["common-map", "common-reduce", "wordcount-reduce --top 2", "sort-map"] {
        let script = format!("mapreduce_job_reduces=2 {command} in.txt >records");
        sandbox.assert_failure(&script, 2, &["needs a single reducer here", "mapline submit"]);
    }
}
