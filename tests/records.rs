//! The record format between a mapper and a reducer, either of which may be a user's own program.

mod common;

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use common::Sandbox;
use predicates::str::contains;

/// Each case is a command, its standard input and its output.
#[track_caller]
fn assert_commands(cases: &[(&str, &str, &str)]) {
    for (command, input, expected) in cases {
        assert_eq!(
            Sandbox::with_input(input).capture_stdout(&format!("<in.txt {command}")),
            *expected,
            "{command} on {input:?}"
        );
    }
}

#[test]
fn control_bytes_are_escaped() {
    assert_commands(&[
        ("dedup-map", "\0\x01\t\x0f\x10\x11 é\n", "\x10@\x10A\x10I\x10O\x10P\x11 é\n"),
        ("dedup-reduce", "\x10@\x10A\x10I\x10O\x10P\x11 é\n", "\0\x01\t\x0f\x10\x11 é\n"),
        ("mutual-map", "B:A\n", "A\x10IB\t2\n"),
        ("aggregate-map --by 1 --sum 2 | tail -n 1", "k\t5\n", "k\t1\t5\n"),
        // An input line cannot be mistaken for a failure record.
        ("dedup-map | dedup-reduce", "\x01mapline:failed:\tx\n", "\x01mapline:failed:\tx\n"),
    ]);
}

#[test]
fn escaping_preserves_byte_order() {
    let lines: Vec<_> = (0..=255).filter(|byte| !b"\r\n".contains(byte)).map(|byte| [b'k', byte, b'\n']).collect();
    let sandbox = Sandbox::with_input(lines.concat());
    sandbox.capture_stdout("dedup-map --no-combine in.txt | sort -c");
    assert_eq!(sandbox.capture_stdout("dedup-map in.txt | sort | dedup-reduce --sorted"), lines.concat());
}

#[test]
fn reducers_read_records_of_other_programs() {
    assert_commands(&[
        ("tr ' ' '\\n' | sed 's/$/\t1/' | wordcount-reduce", "b a b\n", "a\t1\nb\t2\n"),
        ("wordcount-reduce", "a\t40\nb\t1\na\t2", "a\t42\nb\t1\n"),
        ("dedup-reduce", "k\nk\t\nj\n", "j\nk\n"),
        // Unlike input lines, records keep their BOMs, blank lines and CRs.
        ("dedup-reduce", "\u{feff}a\n \na\rb\n", " \na\rb\n\u{feff}a\n"),
        ("join-reduce", "7\t1\tb\n7\t0\tX\n7\t1\ta\n", "a\tX\nb\tX\n"),
        ("aggregate-reduce --by 1 --count --max 2", "k\t1\t5\nk\t2\t2 7 1 6\n", "k\t3\t6\n"),
    ]);
}

#[test]
fn other_programs_can_reduce_mapper_output() {
    assert_commands(&[("wordcount-map --no-combine | sort | cut -f 1 | uniq -c | tr -d ' '", "b a b\n", "1a\n2b\n")]);
}

#[test]
fn malformed_record_is_an_error() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("dedup", "j\nk\tx\n", &["in.txt:2", "\"x\""]),
        ("dedup", "k\x10\n", &["in.txt:1", "escape"]),
        ("dedup", "k\x10z\n", &["in.txt:1", "escape"]),
        ("wordcount", "k\tone\n", &["in.txt:1", "one"]),
        ("wordcount", "k\t-1\n", &["in.txt:1", "-1"]),
        ("wordcount", "k\t1\t1\n", &["in.txt:1"]),
        ("wordcount", "k\n", &["in.txt:1"]),
        ("wordcount", "k\t18446744073709551616\n", &["in.txt:1"]),
        ("wordcount", "k\t18446744073709551615\nk\t1\n", &["overflow"]),
        ("mutual", "a\x10Ib\t4\n", &["in.txt:1", "not 1, 2 or 3"]),
        ("mutual", "a\t3\n", &["not two names"]),
        ("mutual", "a\x10Ib\x10Ic\t3\n", &["not two names"]),
        ("join", "7\tAcme\n", &["Acme", "not a row of this join"]),
    ];
    for (job, records, messages) in cases {
        for options in ["", "--sorted", "--skip-bad"] {
            Sandbox::with_input(records).assert_failure(&format!("{job}-reduce {options} in.txt"), 1, messages);
        }
    }
    Sandbox::with_input("k\t1\tx\n").assert_failure(
        "aggregate-reduce --by 1 --sum 2 in.txt",
        1,
        &["in.txt:1", "\"x\""],
    );
}

#[test]
fn mappers_combine_unless_no_combine_is_given() {
    assert_commands(&[
        ("wordcount-map | sort", "b a b\nb\n", "a\t1\nb\t3\n"),
        ("wordcount-map --no-combine", "b a b\nb\n", "b\t1\na\t1\nb\t1\nb\t1\n"),
        ("dedup-map", "a\na\n", "a\n"),
        ("dedup-map --no-combine", "a\na\n", "a\na\n"),
        ("mutual-map", "A:B\nB:A\n", "A\x10IB\t3\n"),
        ("aggregate-map --by 1 --sum 2 | tail -n 1", "k\t5\nk\t-1\nk\t\n", "k\t3\t2 4 -1 5\n"),
    ]);
}

#[test]
fn keys_of_any_length_are_correct_without_a_combiner() {
    let names = [1, 100, 126, 127, 128, 253, 300].map(|len| format!("{}\x01", "n".repeat(len)));
    let follows: String = names.iter().map(|name| format!("{name}:{name}x,y\n{name}x:{name}\n")).collect();
    let pairs: String = names.iter().map(|name| format!("{name}-{name}x\n")).collect();
    let visits: String = names.iter().map(|name| format!("day\t{name}\nday\t{name}\n")).collect();
    let distinct = "aggregate-map --by 1 --distinct 2 --no-combine | aggregate-reduce --by 1 --distinct 2";
    assert_commands(&[("mutual-map --no-combine | mutual-reduce", &follows, &pairs), (distinct, &visits, "day\t7\n")]);
}

#[test]
fn interleaved_keys_are_grouped_or_refused() {
    // This is the order of `sort` in the en_US locale.
    let sandbox = Sandbox::with_input("a\t1\nA\t1\na\t2\nA\t2\n");
    assert_eq!(sandbox.capture_stdout("wordcount-reduce in.txt"), "A\t3\na\t3\n");
    sandbox.assert_failure("wordcount-reduce --sorted in.txt", 1, &["in.txt:2", "out of order", "LC_ALL=C"]);
    sandbox.assert_failure("mapreduce_task_attempt_id=1 wordcount-reduce <in.txt", 1, &["out of order"]);
}

#[test]
fn only_the_empty_key_may_come_before_reserved_records() {
    let sandbox = Sandbox::with_input("\t1\nk\t2\n");
    let (map, reduce) = ("aggregate-map --by 1 --sum 2 in.txt", "aggregate-reduce --by 1 --sum 2 --sorted");
    // Hadoop sorts by the key alone, which puts the empty one first.
    assert_eq!(sandbox.capture_stdout(&format!("{map} | sort -t $'\\t' -k 1,1 | {reduce}")), "\t1\nk\t2\n");
    sandbox.assert_failure(&format!("{map} | sort -r | sed 2d | {reduce}"), 1, &["reserved record is out of order"]);
}

#[test]
fn sorted_reducer_prints_before_end_of_input() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.build_command("dedup-reduce --sorted");
    let mut reducer = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (reducer.stdin.take().unwrap(), reducer.stdout.take().unwrap());
    let (sender, rows) = mpsc::channel();
    thread::spawn(move || BufReader::new(output).lines().try_for_each(|row| sender.send(row.unwrap())));

    let keys: String = (0..100_000).map(|key| format!("{key:050}\n")).collect();
    input.write_all(keys.as_bytes()).unwrap();
    assert_eq!(rows.recv_timeout(Duration::from_secs(60)).unwrap(), keys[..50]);
    drop(input);
    assert!(rows.iter().eq(keys.lines().skip(1)));
    assert!(reducer.wait().unwrap().success());
}

#[test]
fn a_failed_mapper_fails_the_reducer() {
    let good: String = (0..50_000).map(|user| format!("{user}:0\n0:{user}\n")).collect();
    let sandbox = Sandbox::with_input(good + "bad\n");
    for (arguments, code, cause) in [
        ("--no-combine in.txt", 1, "in.txt:100001"),
        ("--pack in.txt", 1, "in.txt:100001"),
        ("in.txt nowhere.txt", 1, "nowhere.txt"),
        ("--no-such-option", 2, "--no-such-option"),
    ] {
        sandbox.run(&format!("mutual-map {arguments} >records")).code(code).stderr(contains(cause));
        for reduce in ["mutual-reduce records", "sort records >sorted; mutual-reduce --sorted sorted"] {
            sandbox.assert_failure(reduce, 1, &["the mapper failed", cause]);
        }
    }
}

#[test]
fn partitions_match_hadoop_hash_partitioner() {
    for (key, partitions) in [("", [1, 1, 1]), ("a", [0, 2, 2]), ("hello", [1, 2, 5]), ("中文", [1, 0, 5])] {
        for (reducers, partition) in [2, 3, 7].into_iter().zip(partitions) {
            let sandbox = Sandbox::with_input(format!("{key}\tx\n"));
            sandbox.capture_stdout(&format!("mapline run aggregate --by 1 --count in.txt -r {reducers} -o run"));
            sandbox.capture_stdout(&format!("local.sh aggregate in.txt -r {reducers} -o sh -- --by 1 --count"));
            for (directory, part) in (0..reducers).flat_map(|part| [("run", part), ("sh", part)]) {
                let expected = if part == partition { format!("{key}\t1\n") } else { String::new() };
                assert_eq!(
                    sandbox.read(&format!("{directory}/part-{part:05}")),
                    expected,
                    "{key} of {reducers} in {directory}"
                );
            }
        }
    }
}
