//! Compares `mapline streaming` with Hadoop's local runner on random commands and data. The part files must be equal.
//!
//! Run it under `scripts/hadoop.sh local`. `MAPLINE_TEST_SEEDS=FROM..TO` selects other cases.

mod case;
#[path = "../common/mod.rs"]
mod common;
mod option_cases;
mod shuffle_cases;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{env, fs};

use bstr::{BString, ByteSlice};
use case::Case;
use common::{Sandbox, get_repository_root};

/// One JVM runs this many jobs, well within the sandbox's timeout.
const JOBS_PER_JVM: usize = 250;

/// The contents of an output directory, by file name.
type OutputFiles = BTreeMap<String, BString>;

fn get_seeds() -> Range<u64> {
    let seeds = env::var("MAPLINE_TEST_SEEDS").unwrap_or("0..220".into());
    let (start, end) = seeds.split_once("..").expect("MAPLINE_TEST_SEEDS must be FROM..TO");
    start.parse().unwrap()..end.parse().unwrap()
}

fn generate_case(seed: u64, directory: PathBuf) -> Case {
    let mut case = Case::new(seed, directory);
    match seed % 20 {
        0..5 => shuffle_cases::add_comparator_job(&mut case),
        5..9 => shuffle_cases::add_line_format_job(&mut case),
        9 => shuffle_cases::add_combiner_job(&mut case),
        10 => shuffle_cases::add_map_only_job(&mut case),
        11 => shuffle_cases::add_aggregate_job(&mut case),
        12 | 13 => option_cases::add_command_job(&mut case),
        14 | 15 => option_cases::add_input_format_job(&mut case),
        16 => option_cases::add_identity_mapper_job(&mut case),
        17 => option_cases::add_archive_job(&mut case),
        18 => option_cases::add_compression_job(&mut case),
        _ => option_cases::add_counter_job(&mut case),
    }
    case
}

/// Runs all `cases` on Hadoop, each with the output directory `hadoop`.
fn run_on_hadoop(sandbox: &Sandbox, cases: &[Case]) {
    for case in cases {
        fs::write(case.directory.join("arguments"), case.get_arguments("hadoop").join("\0")).unwrap();
    }
    sandbox.capture_stdout(&format!(
        "LC_ALL=C.UTF-8 \"${{JAVA_HOME:+$JAVA_HOME/bin/}}java\" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
         -cp \"$(hadoop classpath):$HADOOP_STREAMING_JAR\" '{}' \"$PWD\"/case* > log 2>&1 \
         || {{ echo exit code $?; tail log; false; }}",
        get_repository_root().join("tests/differential/RunJobs.java").display()
    ));
}

/// Reads the files of `directory`, except for Hadoop's checksums.
///
/// Compressed bytes depend on the library, so compressed part files are read through a map-only job. `tests/hadoop`
/// checks that Hadoop reads what the codecs write.
fn read_output_files(sandbox: &Sandbox, directory: &Path) -> OutputFiles {
    let mut files = OutputFiles::new();
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let content = match path.extension() {
            None => fs::read(&path).unwrap().into(),
            Some(extension) if extension == "crc" => continue,
            Some(_) => sandbox.capture_stdout(&format!(
                "mapline streaming -D stream.map.output=keyonlytext -input '{}' -output decompressed --overwrite \
                 -mapper cat -reducer NONE && cat decompressed/part-00000",
                path.display()
            )),
        };
        files.insert(path.file_name().unwrap().to_str().unwrap().into(), content);
    }
    files
}

/// Runs `case` with `mapline streaming`, and describes how the outcome differs from Hadoop's, if it does.
fn find_difference(sandbox: &Sandbox, case: &Case) -> Option<String> {
    let arguments = case.get_arguments("mapline");
    // The local runner forces this setting. `tests/yarn` checks the default.
    let mut command = sandbox.build_command("exec mapline streaming -D mapreduce.job.maps=1 \"$@\"");
    let result = command.arg("mapline").args(&arguments).output().unwrap();
    let has_hadoop_succeeded = case.directory.join("succeeded").exists();
    let difference = if has_hadoop_succeeded != (case.expected_exit_code == 0) {
        format!("Hadoop has {} unexpectedly", if has_hadoop_succeeded { "succeeded" } else { "failed" })
    } else if result.status.code() != Some(case.expected_exit_code) {
        format!("mapline has ended with {}: {}", result.status, result.stderr.as_bstr())
    } else if has_hadoop_succeeded {
        let expected = read_output_files(sandbox, &case.directory.join("hadoop"));
        compare_output_files(&expected, &read_output_files(sandbox, &case.directory.join("mapline")))?
    } else {
        case.directory.join("mapline").exists().then(|| "mapline has failed, but left its output".to_owned())?
    };
    Some(format!("{difference}\n  {arguments:?}"))
}

/// Describes the first line or file name that differs, if any does.
fn compare_output_files(expected: &OutputFiles, actual: &OutputFiles) -> Option<String> {
    let list_lines = |files: &OutputFiles| {
        let mut lines = Vec::new();
        for (name, content) in files {
            lines.extend(content.lines_with_terminator().map(|line| format!("{name}: {:?}", line.as_bstr())));
        }
        lines.push(format!("the files {:?}", files.keys()));
        lines
    };
    let mut line_pairs = list_lines(expected).into_iter().zip(list_lines(actual));
    let (expected_line, actual_line) = line_pairs.find(|(expected_line, actual_line)| expected_line != actual_line)?;
    Some(format!("Hadoop has {expected_line}, and mapline has {actual_line}"))
}

#[test]
fn part_files_equal_hadoops() {
    assert!(env::var_os("HADOOP_STREAMING_JAR").is_some(), "this test needs Hadoop: run it under scripts/hadoop.sh");
    let mut differences = Vec::new();
    for seeds in get_seeds().collect::<Vec<_>>().chunks(JOBS_PER_JVM) {
        let sandbox = Sandbox::new();
        let cases: Vec<_> =
            seeds.iter().map(|&seed| generate_case(seed, sandbox.path(&format!("case{seed}")))).collect();
        run_on_hadoop(&sandbox, &cases);
        for case in &cases {
            differences
                .extend(find_difference(&sandbox, case).map(|difference| format!("seed {}: {difference}", case.seed)));
        }
    }
    assert!(differences.is_empty(), "{} cases differ:\n{}", differences.len(), differences.join("\n"));
}
