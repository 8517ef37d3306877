//! Builds the examples and `edge_cases.rs` as a separate crate without the default features, and runs them.

#[path = "../common/mod.rs"]
mod common;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use assert_cmd::assert::OutputAssertExt;
use common::{Sandbox, get_repository_root};

const JOBS: [(&str, &str); 4] = [
    ("index", "examples/inverted_index.rs"),
    ("counts", "examples/count_of_counts.rs"),
    ("visits", "examples/visits.rs"),
    ("edge-cases", "tests/library/edge_cases.rs"),
];

/// The directory of the executables, which are built on first use.
static BIN_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
    let temp_directory = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (project, target) = (temp_directory.join("own-jobs"), temp_directory.parent().unwrap());
    let bins =
        JOBS.map(|(name, path)| format!("{{ name = \"own-{name}\", path = {:?} }}", get_repository_root().join(path)));
    // With the same profile, lock file and target directory, most dependencies are already built.
    let manifest = format!(
        r#"package = {{ name = "own-jobs", edition = "2024" }}
        bin = [{}]
        dependencies = {{ mapline = {{ path = {:?}, default-features = false }}, clap = {{ version = "4", features = ["derive"] }} }}
        profile.dev = {{ opt-level = 1, debug = "line-tables-only" }}
        workspace = {{}}"#,
        bins.join(", "),
        get_repository_root()
    );
    fs::create_dir_all(&project).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::copy(get_repository_root().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--target-dir"]).arg(target).current_dir(&project).assert().success();
    target.join("debug")
});

/// Links the job `name` into the sandbox as `job`, `job-map` and `job-reduce`.
fn install_job(name: &str, sandbox: Sandbox) -> Sandbox {
    for link in ["job", "job-map", "job-reduce"] {
        symlink(BIN_DIRECTORY.join(format!("own-{name}")), sandbox.path(link)).unwrap();
    }
    sandbox
}

#[track_caller]
fn assert_output(sandbox: &Sandbox, options: &str, expected: &str) {
    for script in [
        format!("./job run in {options}"),
        format!("./job run in {options} -o out -r 3 && sort out/part-*"),
        format!("./job map in {options} | sort | ./job reduce --sorted {options}"),
        format!("./job-map --pack in {options} | ./job-reduce {options}"),
        format!("PATH=$PWD:$PATH local.sh job in -- {options}"),
        format!("local.sh --mapper './job map {options}' --reducer './job reduce {options}' in"),
    ] {
        assert_eq!(sandbox.capture_stdout(&script), expected, "{script}");
    }
}

#[test]
fn single_step_job_runs_in_every_execution_mode() {
    let sandbox = install_job(
        "index",
        Sandbox::new().with_file("in/a.txt", "to be or not to be\n").with_file("in/b.txt", "北京 be\n"),
    );
    assert_output(&sandbox, "", "be\ta.txt:2\tb.txt:1\nnot\ta.txt:1\nor\ta.txt:1\nto\ta.txt:2\n北京\tb.txt:1\n");
    sandbox.assert_failure("./job map nowhere | ./job reduce", 1, &["the mapper failed", "nowhere"]);
    sandbox.assert_failure("./job submit in", 2, &["--output"]);
}

#[test]
fn two_step_job_runs_in_every_execution_mode() {
    assert_output(
        &install_job("counts", Sandbox::new().with_file("in", "to be or not to be, to\n")),
        "",
        "1\t4\n3\t1\n",
    );
}

#[test]
fn table_job_does_a_secondary_sort() {
    let sandbox = Sandbox::new().with_file("in", "Log\npage;user;time\n/b;u;10\n/c;v;1\n/z;u;NA\n/a;u;9\n");
    assert_output(&install_job("visits", sandbox), "", "u\t/a\t/b\t/z\nv\t/c\n");
}

#[test]
fn options_and_side_files_reach_every_process() {
    // This mock implements only `hadoop jar`, with -D, -cmdenv and -files.
    let hadoop = r#"#!/bin/bash
        [[ $1 == jar ]] && mkdir task && cd task || exit
        while (($#)); do
            [[ $1 != -D ]] || { name=${2%%=*}; export "${name//[.-]/_}=${2#*=}"; }
            [[ $1 != -cmdenv ]] || export "$2"
            [[ $1 != -files ]] || for file in ${2//,/ }; do file=${file#file://}; ln -s "${file%#*}" "${file##*#}"; done
            shift
        done
        ../job map <../in | ../job reduce >../result"#;
    let sandbox = Sandbox::new()
        .with_file("in", "a x\nb x\na y\n")
        .with_file("end", "\u{feff}!\r\n")
        .with_file("bin/hadoop", hadoop);
    let (sandbox, options) = (install_job("edge-cases", sandbox), "-vvv --range -1 2 --suffix end");
    let expected = "a! 2 3 [-1, 2]\nb! 1 3 [-1, 2]\n";
    assert_output(&sandbox, options, expected);
    let submit = format!("PATH=$PWD/bin:$PATH HADOOP_STREAMING_JAR=in ./job submit in -o new {options}");
    assert_eq!(sandbox.capture_stdout(&format!("chmod +x bin/hadoop && {submit} && cat result")), expected);
}

#[test]
fn growing_fold_stays_within_the_memory_limit() {
    let sandbox = install_job("edge-cases", Sandbox::new());
    // Sets with all 2,000,000 words would need twice the `ulimit`.
    let script =
        "seq 2000000 | sed -E 's/.*(...)/\\1 &/; /^.{1,2}$/d' | (ulimit -d 60000; ./job run --memory 16M --threads 1)";
    assert_eq!(sandbox.capture_stdout(&format!("{script} | grep -c ' 2000 0 '")), "901\n");
}
