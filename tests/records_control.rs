//! What mappers send to reducers besides data: their options, the schema of each file, and the sample for a sort.

mod common;

use bstr::ByteSlice;
use common::Sandbox;
use predicates::str::contains;

const SUM_OPTIONS: &str = "--by key --sum value";

#[test]
fn a_schema_record_does_not_contain_the_rows() {
    let sandbox =
        Sandbox::with_input("key,value,note\n".to_owned() + &format!("a,1,{}\n", "x".repeat(500)).repeat(100));
    let records = sandbox.capture_stdout(&format!("mapreduce_job_reduces=1000 aggregate-map {SUM_OPTIONS} in.txt"));
    let schema_records: Vec<_> = records.lines().filter(|line| line.starts_with(b"\x01mapline:schema:")).collect();
    assert_eq!(schema_records.len(), 1000);
    assert!(
        schema_records.iter().all(|record| record.is_ascii() && record.len() < 300),
        "{}",
        schema_records[0].as_bstr()
    );
}

#[test]
fn a_reducer_finds_a_different_header_among_many_files_in_any_order() {
    let mut sandbox = Sandbox::new().with_file("odd/50x", "value,key\n1,a\n");
    for index in 10..90 {
        sandbox = sandbox.with_file(&format!("odd/{index}"), "key,value\n".to_owned() + &"a,1\n".repeat(10));
    }
    sandbox.capture_stdout(&format!("for file in odd/??; do aggregate-map {SUM_OPTIONS} $file; done >records"));
    assert_eq!(sandbox.capture_stdout(&format!("aggregate-reduce {SUM_OPTIONS} records")), "key,sum_value\na,800\n");

    sandbox.capture_stdout(&format!("aggregate-map {SUM_OPTIONS} odd/50x >>records"));
    for reorder in ["cat", "tac", "sort"] {
        let script = format!("{reorder} records | aggregate-reduce {SUM_OPTIONS}");
        sandbox.assert_failure(&script, 1, &["odd/50x:1", "differs", "odd/10"]);
    }
}

#[test]
fn a_damaged_or_unknown_control_record_is_an_error() {
    for record in
        ["\x01mapline:top:<<<<\t0\t0\tx\tk,v\n", "\x01mapline:schema:<<<<\tx\n", "\x01mapline:options:<<<<\t--by=k\n"]
    {
        let script = format!("aggregate-reduce {SUM_OPTIONS} in.txt");
        Sandbox::with_input(record).assert_failure(&script, 1, &["in.txt:1", "another version of mapline"]);
    }
}

#[test]
fn a_map_option_that_only_the_reducer_has_is_reported() {
    let sandbox = Sandbox::with_input("a\t1\n");
    for (script, option) in [
        ("wordcount-map --pack in.txt | wordcount-reduce --lowercase", "--lowercase"),
        ("echo 'A a' | wordcount-map | wordcount-reduce --lowercase", "--lowercase"),
        ("echo 'É é' | wordcount-map | wordcount-reduce --lowercase --top 1", "--lowercase"),
        ("aggregate-map --sum 2 in.txt | aggregate-reduce --sum 2 --encoding gbk", "--encoding"),
    ] {
        sandbox.assert_failure(script, 1, &[option, "only to the reducer"]);
    }
    // Plain records do not carry the mapper's options.
    sandbox
        .run("wordcount-map in.txt | wordcount-reduce --lowercase")
        .success()
        .stderr(contains("ignores --lowercase"));
    for script in [
        "wordcount-map --lowercase in.txt | wordcount-reduce",
        "wordcount-map --lowercase --pack in.txt | wordcount-reduce --lowercase",
        "local.sh wordcount in.txt -- --lowercase",
    ] {
        sandbox.run(script).success().stdout("1\t1\na\t1\n").stderr("");
    }
}

#[test]
fn a_reducer_counts_plain_and_packed_records() {
    let script = "{ wordcount-map --no-combine in.txt; wordcount-map --pack in.txt; } | wordcount-reduce --stats";
    Sandbox::with_input("a b a\n").run(script).success().stderr(contains("records read: 5\n"));
}

/// Runs the sampling job for `partition_count` partitions, with one mapper for each file. Returns the number of sampled
/// keys, and the size of the largest partition of the files' lines.
fn run_sampling_job(sandbox: &Sandbox, partition_count: usize) -> (usize, usize) {
    let script = format!(
        "export MAPLINE_STEP=0 MAPLINE_SAMPLE={partition_count} mapreduce_job_maps=$(ls splits | wc -l)
         index=0
         for file in splits/*; do
             mapreduce_task_partition=$((index++)) sort-map --threads 1 $file || exit
         done >sample
         sort-reduce sample"
    );
    let split_points = sandbox.capture_stdout(&script);
    let split_points: Vec<_> = split_points.lines().collect();
    assert_eq!(split_points.len(), partition_count - 1);

    let mut partition_sizes = vec![0; partition_count];
    for line in sandbox.capture_stdout("cat splits/*").lines() {
        partition_sizes[split_points.partition_point(|&split_point| split_point <= line)] += 1;
    }
    let sampled_key_count = sandbox.read("sample").lines().filter(|line| !line.starts_with(b"\x01")).count();
    (sampled_key_count, partition_sizes.into_iter().max().unwrap())
}

#[test]
fn the_sample_size_does_not_grow_with_the_number_of_mappers() {
    // Identical splits are the worst case: all mappers must not sample the same positions.
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("mkdir splits; for index in $(seq 200); do seq 10000 14999 >splits/$index; done");
    let (sampled_key_count, max_partition_size) = run_sampling_job(&sandbox, 50);
    assert!(sampled_key_count <= 256 * 50, "{sampled_key_count} keys");
    assert!(max_partition_size < 200 * 5000 / 50 * 3 / 2, "{max_partition_size} lines");
}

#[test]
fn one_large_split_among_many_small_ones_is_sampled_enough() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout(
        "mkdir splits; seq 1000000 2999999 >splits/0; for index in $(seq 250); do echo 5 >splits/$index; done",
    );
    let (_, max_partition_size) = run_sampling_job(&sandbox, 8);
    assert!(max_partition_size < 2_000_000 / 8 * 3 / 2, "{max_partition_size} lines");
}
