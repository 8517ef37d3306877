//! How lines become records, and how records are partitioned, sorted and reduced.

use std::collections::BTreeMap;

use crate::common::{CLASSIC_JOBS, Sandbox, get_repository_root};
use crate::{
    KEY_FIELD_COMPARATOR, KEY_FIELD_PARTITIONER, PATHS, STREAMING, assert_streaming_fails, capture_job_stderr, run_job,
};

#[test]
fn lines_are_split_into_key_and_value_as_in_hadoop() {
    let sandbox = Sandbox::with_input("\u{feff}b,2,x\r\n\na,1\rc\td");
    for (options, expected) in [
        ("-mapper cat -reducer cat", "\t\na,1\t\nb,2,x\t\nc\td\n|"),
        ("-mapper cat -reducer NONE", "b,2,x\t\n\t\na,1\t\nc\td\n|"),
        ("-D stream.map.output=keyonlytext -mapper cat -numReduceTasks 0", "b,2,x\n\na,1\nc\td\n|"),
        ("-D stream.map.output=keyonlytext -mapper 'grep a' -reducer cat", "a,1\t(null)\n|"),
        ("-D stream.reduce.output=keyonlytext -mapper cat -reducer 'cut -f 1'", "\na,1\nb,2,x\nc\n|"),
        (
            "-D stream.map.output.field.separator=, -D stream.num.map.output.key.fields=2 \
             -D mapred.textoutputformat.separator=:: -mapper cat",
            "::\na,1::\nb,2::x\nc\td::\n|",
        ),
        ("-mapper true -reducer 'wc -l'", "|"),
        ("-mapper 'printf a\\tb\\na\\tc\\n' -combiner 'wc -l' -reducer cat", "2\t\n|"),
        (r#"-mapper "printf %s. a'b c'd '' \$HOME *" -reducer NONE"#, "a.b c.d.$HOME.*.\t\n|"),
    ] {
        assert_eq!(run_job(&sandbox, options), expected, "{options}");
    }
}

#[test]
fn key_fields_determine_partition_and_order() {
    let sandbox = Sandbox::with_input("a\t9\nb\t10\na\t-1.5\nc\t2\na\t10\nb\t.5\nb\n");
    let options = format!(
        "{KEY_FIELD_COMPARATOR} -D mapred.text.key.comparator.options='-k1,1 -k2,2nr' \
         -D stream.num.map.output.key.fields=2 -D mapreduce.partition.keypartitioner.options=-k1,1 \
         -D stream.reduce.input=keyonlytext {KEY_FIELD_PARTITIONER} -numReduceTasks 3 -mapper cat -reducer cat"
    );
    assert_eq!(run_job(&sandbox, &options), "c\t2\n|a\t10\na\t9\na\t-1.5\n|b\t10\nb\t.5\nb\t\n|");
    assert_eq!(capture_job_stderr(&sandbox, &options), "");
}

#[test]
fn key_field_that_no_key_has_gets_a_note() {
    let sandbox = Sandbox::with_input("a\t9\nb\t10\n");
    for (setting, options) in [
        ("mapreduce.partition.keycomparator.options", format!("=-k2,2n {KEY_FIELD_COMPARATOR}")),
        ("mapreduce.partition.keypartitioner.options", format!("=-k1,2 {KEY_FIELD_PARTITIONER} -numReduceTasks 2")),
        ("num.key.fields.for.partition", format!("=2 {KEY_FIELD_PARTITIONER} -numReduceTasks 2")),
    ] {
        let stderr = capture_job_stderr(&sandbox, &format!("-D {setting}{options} -mapper cat"));
        assert!(stderr.contains(&format!("note: {setting} selects field 2, which no key has")), "{stderr}");
        assert_eq!(capture_job_stderr(&sandbox, &format!("-D {setting}{options} -mapper 'sed d'")), "");
    }
}

#[test]
fn mapline_executables_write_the_same_parts_as_mapline_run() {
    for job in CLASSIC_JOBS {
        let input = get_repository_root().join("fixtures").join(job).join("input");
        let input = input.display();
        Sandbox::new().capture_stdout(&format!(
            "mapline streaming -D stream.reduce.output=keyonlytext -input '{input}' -output out -mapper {job}-map \
             -reducer {job}-reduce -numReduceTasks 3 \
             && mapline run {job} '{input}' -o expected -r 3 && diff -r out expected"
        ));
    }
}

#[test]
fn mapline_reducer_can_be_the_combiner() {
    let options = "-mapper wordcount-map -combiner wordcount-reduce -reducer wordcount-reduce";
    assert_eq!(run_job(&Sandbox::with_input("a b a\n"), options), "a\t2\nb\t1\n|");
}

#[test]
fn large_input_gives_the_same_bytes_with_any_memory_and_threads() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut input = String::new();
    let mut expected_counts = BTreeMap::new();
    for row_index in 0..200_000 {
        // Half of the rows have one key. The other keys ascend, and the values repeat.
        let key = if random.bool() { 7 } else { row_index / 3 };
        let value = random.u32(..5000);
        input += &format!("{key}\t{value}\n");
        *expected_counts.entry((key, value)).or_insert(0) += 1;
    }
    let sandbox = Sandbox::with_input(input);
    for options in [
        "-numReduceTasks 3 -reducer cat",
        "-numReduceTasks 300",
        "-numReduceTasks 2 -combiner cat -reducer cat",
        &format!("{KEY_FIELD_COMPARATOR} -D mapred.text.key.comparator.options=-n"),
    ] {
        let run_with =
            |resources| run_job(&sandbox, &format!("{options} -jobconf mapred.map.tasks=3 -mapper cat {resources}"));
        let parts = run_with("--threads 1");
        assert!(parts == run_with("--threads 4 --memory 1M"), "{options}");
        let is_numeric = options.ends_with("-n");
        let mut actual_counts = BTreeMap::new();
        for part in parts.split('|') {
            let rows: Vec<_> = part.lines().map(|line| line.split_once('\t').unwrap()).collect();
            assert!(rows.is_sorted_by_key(|(key, _)| (is_numeric.then_some(key.len()), *key)), "{options}");
            for (key, value) in rows {
                *actual_counts.entry((key.parse().unwrap(), value.parse().unwrap())).or_insert(0) += 1;
            }
        }
        assert!(actual_counts == expected_counts, "{options}");
    }
}

#[test]
fn values_are_neither_sorted_nor_grouped() {
    let input: String = (10..30).map(|value| format!("k\t{value}\nk\t{value}\n")).collect();
    let parts = run_job(&Sandbox::with_input(&input), "-mapper cat -reducer cat");
    let mut lines: Vec<_> = parts.trim_end_matches('|').lines().collect();
    assert!(!lines.is_sorted() && !lines.iter().rev().is_sorted());
    assert!(lines.chunk_by(|left, right| left == right).count() > 20, "all equal values are adjacent");
    lines.sort();
    assert_eq!(lines, input.lines().collect::<Vec<_>>());
}

#[test]
fn aggregate_reducer_applies_the_function_in_each_key() {
    for (function, values, expected) in [
        ("LongValueSum", &["2", "+2", "2", "-1"][..], "5"),
        ("longvaluesum", &["9223372036854775807", "1"], "-9223372036854775808"),
        ("LongValueMin", &["10", "9"], "9"),
        ("LongValueMax", &["10", "9"], "10"),
        ("DoubleValueSum", &["1.5", "1.5", " 1d"], "4.0"),
        ("DoubleValueSum", &["1e7"], "1.0E7"),
        ("DoubleValueSum", &["79998004.251953125"], "7.999800425195312E7"),
        ("DoubleValueSum", &["-.00025"], "-2.5E-4"),
        ("DoubleValueSum", &["-Infinity"], "-Infinity"),
        ("StringValueMin", &["10", "9"], "10"),
        ("StringValueMax", &["😀", "，"], "，"),
        ("UniqValueCount", &["a", "b", "a"], "2"),
        ("ValueHistogram", &["a", "a", "a", "b", "c\t3", "d"], "4\t1\t3\t3\t2.0\t1.0"),
    ] {
        let sandbox =
            Sandbox::with_input(values.iter().map(|value| format!("{function}:a:b\t{value}\n")).collect::<String>());
        assert_eq!(run_job(&sandbox, "-mapper cat -reducer aggregate"), format!("a:b\t{expected}\n|"), "{function}");
    }
}

#[test]
fn aggregate_reducer_rejects_invalid_records() {
    for (line, expected_texts) in [
        ("word\t1", ["\"word\"", "no colon"]),
        ("Sum:word\t1", ["no function \"Sum\"", "LongValueSum"]),
        ("LongValueSum:word\t1.5", ["\"LongValueSum:word\"", "\"1.5\" is not a 64-bit integer"]),
        ("DoubleValueSum:word\tinf", ["\"DoubleValueSum:word\"", "\"inf\" is not a number"]),
    ] {
        assert_streaming_fails(&Sandbox::with_input(line), "-mapper cat -reducer aggregate", 1, &expected_texts);
    }
}

#[test]
fn output_is_compressed_with_the_configured_codec() {
    let sandbox = Sandbox::with_input("b\t2\nd\t1\n");
    for (codec, suffix) in [
        ("", "deflate"),
        ("GzipCodec", "gz"),
        ("BZip2Codec", "bz2"),
        ("ZStandardCodec", "zst"),
        ("SnappyCodec", "snappy"),
        ("Lz4Codec", "lz4"),
    ] {
        let class = if codec.is_empty() { String::new() } else { format!("org.apache.hadoop.io.compress.{codec}") };
        // Both keys go to the second reducer, so the first part file is empty.
        sandbox.capture_stdout(&format!(
            "{STREAMING} -D mapred.output.compress=true -D mapred.output.compression.codec={class} {PATHS} \
             -mapper cat -reducer cat -numReduceTasks 2 --overwrite"
        ));
        assert_eq!(sandbox.capture_stdout("ls out"), format!("_SUCCESS\npart-00000.{suffix}\npart-00001.{suffix}\n"));
        let read_back = format!("{STREAMING} -input out -output copy -mapper cat --overwrite && cat copy/part-00000");
        assert_eq!(sandbox.capture_stdout(&read_back), "b\t2\nd\t1\n", "{suffix}");
        if suffix == "gz" {
            assert_eq!(sandbox.capture_stdout("gzip -dc out/part-*"), "b\t2\nd\t1\n");
        }
    }
}
