//! Input files, splits and input formats.

use crate::common::Sandbox;
use crate::{PATHS, STREAMING, assert_streaming_fails, run_job};

/// Each part file is exactly what one mapper has read.
const COPY_INPUT: &str = "-D stream.map.output=keyonlytext -mapper cat -reducer NONE";
const KEY_VALUE_FORMAT: &str = "-inputformat KeyValueTextInputFormat";
const N_LINE_FORMAT: &str = "-inputformat org.apache.hadoop.mapred.lib.NLineInputFormat";
const COMBINE_FORMAT: &str = "-inputformat org.apache.hadoop.mapred.lib.CombineTextInputFormat";
const IDENTITY_MAPPER: &str = "-mapper org.apache.hadoop.mapred.lib.IdentityMapper";

#[test]
fn files_are_split_as_in_hadoop() {
    let sandbox = Sandbox::with_input("1\r\n22\r333\n4444\n5");
    assert_eq!(run_job(&sandbox, &format!("-D fs.local.block.size=4 {COPY_INPUT}")), "1\n22\n|333\n|4444\n|5\n|");
    assert_eq!(run_job(&sandbox, &format!("-D mapred.map.tasks=2 {COPY_INPUT}")), "1\n22\n333\n|4444\n5\n|");
}

#[test]
fn default_is_two_mappers_as_on_a_cluster() {
    let script = format!("mapline streaming {PATHS} -mapper 'sed 1d' -reducer 'cut -f 1' && cat out/part-*");
    assert_eq!(Sandbox::with_input("1\n2\n3\n4\n5\n6\n").capture_stdout(&script), "2\t\n3\t\n4\t\n6\t\n");
}

#[test]
fn input_paths_are_listed_as_in_hadoop() {
    let sandbox =
        Sandbox::with_input("1\n").with_file("d/a", "a\n").with_file("d/_no", "no\n").with_file("d/e/b", "b\n");
    let expected_texts = ["d/e/b is in a subdirectory", "input.dir.recursive=true"];
    assert_streaming_fails(&sandbox, "-mapper cat -input d", 1, &expected_texts);
    for (options, expected) in [
        ("-D mapred.input.dir.recursive=true -input d", "a\t\nb\t\n|"),
        ("-input 'd/*'", "a\t\nb\t\n|"),
        ("-input 'd/{a,e},'file://$PWD/d/a", "a\t\na\t\nb\t\n|"),
        ("-D mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs=true -input d", "a\t\n|"),
    ] {
        assert_eq!(run_job(&sandbox, &format!("{options} -mapper 'tr -d 0-9' -reducer 'grep [ab]'")), expected);
    }
    let without_files = format!("mkdir none; {STREAMING} -input none -output o -mapper cat -reducer NONE && ls o");
    assert_eq!(sandbox.capture_stdout(&without_files), "_SUCCESS\n");
    sandbox.assert_failure(&format!("{STREAMING} -mapper cat {PATHS}"), 1, &["exists already", "--overwrite"]);
}

#[test]
fn input_format_determines_the_mappers_lines() {
    let sandbox = Sandbox::with_input("\u{feff}a,1\r\nb\tx\ty\nc").with_file("more", "d\n");
    for (options, expected) in [
        ("-D stream.map.input.ignoreKey=false".into(), "0\ta,1\n8\tb\tx\ty\n14\tc\n|"),
        (KEY_VALUE_FORMAT.into(), "a,1\t\nb\tx\ty\nc\t\n|"),
        (format!("-D stream.map.input.ignoreKey=true {KEY_VALUE_FORMAT}"), "\nx\ty\n\n|"),
        (
            format!("-D key.value.separator.in.input.line=, -D stream.map.input.field.separator=:: {KEY_VALUE_FORMAT}"),
            "a::1\nb\tx\ty::\nc::\n|",
        ),
        (N_LINE_FORMAT.into(), "0\ta,1\n|8\tb\tx\ty\n|14\tc\n|"),
        (format!("-D mapred.line.input.format.linespermap=2 {N_LINE_FORMAT}"), "0\ta,1\n8\tb\tx\ty\n|14\tc\n|"),
        (format!("{COMBINE_FORMAT} -input more"), "0\td\n0\ta,1\n8\tb\tx\ty\n14\tc\n|"),
        (format!("-D mapred.max.split.size=8 {COMBINE_FORMAT} -input more"), "0\td\n0\ta,1\n|8\tb\tx\ty\n14\tc\n|"),
    ] {
        assert_eq!(run_job(&sandbox, &format!("{options} {COPY_INPUT}")), expected, "{options}");
    }
    sandbox.capture_stdout("gzip more");
    let options = format!("{N_LINE_FORMAT} -input more.gz -mapper cat");
    assert_streaming_fails(&sandbox, &options, 1, &["NLineInputFormat cannot split more.gz"]);
}

#[test]
fn identity_mapper_outputs_the_records_of_the_input_format() {
    let sandbox = Sandbox::with_input("c\t1\nbbbbb\t2\na\n");
    for (options, expected) in [
        (format!("{KEY_VALUE_FORMAT} {IDENTITY_MAPPER} -reducer cat"), "a\t\nbbbbb\t2\nc\t1\n|"),
        (format!("{KEY_VALUE_FORMAT} -reducer NONE"), "c\t1\nbbbbb\t2\na\t\n|"),
        (IDENTITY_MAPPER.into(), "0\tc\t1\n4\tbbbbb\t2\n12\ta\n|"),
        (format!("{IDENTITY_MAPPER} -numReduceTasks 3"), "0\tc\t1\n12\ta\n|4\tbbbbb\t2\n||"),
    ] {
        assert_eq!(run_job(&sandbox, &options), expected, "{options}");
    }
}

#[test]
fn identity_mapper_fails_where_hadoop_has_a_type_mismatch() {
    let sandbox = Sandbox::with_input("a\t1\n");
    for (options, expected_text) in [
        (format!("{IDENTITY_MAPPER} -reducer cat"), "keys are org.apache.hadoop.io.LongWritable"),
        (format!("{KEY_VALUE_FORMAT} {IDENTITY_MAPPER}"), "expects org.apache.hadoop.io.LongWritable"),
        (format!("-D stream.reduce.output=keyonlytext {KEY_VALUE_FORMAT} -reducer cat"), "expects none"),
        (format!("{IDENTITY_MAPPER} -combiner cat"), "need text keys"),
        ("-reducer cat".into(), "-mapper is missing"),
    ] {
        assert_streaming_fails(&sandbox, &options, 2, &[expected_text, "-mapper cat"]);
    }
}
