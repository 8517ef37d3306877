//! `scripts/local.sh`.

mod common;

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use common::{CLASSIC_JOBS, Sandbox, get_repository_root};

/// Puts the script's temporary files in the sandbox, where `ls -A` lists them.
const SET_TMPDIR: &str = "export TMPDIR=$PWD";

#[test]
fn parts_equal_those_of_mapline_run() {
    for job in CLASSIC_JOBS {
        let input = get_repository_root().join("fixtures").join(job).join("input");
        for (reducers, options) in [(1, ""), (3, ""), (3, "--pack")] {
            let arguments = format!("{job} '{}' -r {reducers}", input.display());
            let script = format!(
                "{SET_TMPDIR}; local.sh {arguments} -o 'new/by script' -- {options} && mapline run {arguments} -o whole &&
                 diff -r 'new/by script' whole && ls -A . new"
            );
            assert_eq!(Sandbox::new().capture_stdout(&script), ".:\nnew\nwhole\n\nnew:\nby script\n");
        }
    }
}

#[test]
fn keep_option_saves_the_records_of_each_stage() {
    let sandbox = Sandbox::with_input("b A b\n");
    assert_eq!(
        sandbox.capture_stdout("local.sh wordcount --keep k in.txt -- --no-combine --lowercase"),
        "a\t1\nb\t2\n"
    );
    assert_eq!(sandbox.read("k/mapped/part-00000"), "b\t1\na\t1\nb\t1\n");
    assert_eq!(sandbox.read("k/sorted/part-00000"), "a\t1\nb\t1\nb\t1\n");
}

#[test]
fn runs_arbitrary_mapper_and_reducer_commands() {
    let sandbox =
        Sandbox::new().with_file("d/1", "\u{feff}b\t2\r\n\nb\t1").with_file("d/2 2", "a").with_file("d/_SUCCESS", "no");
    for (mapper, reducer, expected) in [
        // Values stay unsorted, and every record gets a tab.
        ("cat", "cat", "\t\na\t\nb\t2\nb\t1\n"),
        ("wc -l", "cut -f 1", "1\n3\n"),
        (
            "cut -f 1 | while read -r word; do printf \"%s\\t1\\n\" ${word:-none}; done",
            "wordcount-reduce",
            "a\t1\nb\t2\nnone\t1\n",
        ),
        ("wordcount-map", "wordcount-reduce", "1\t1\n2\t1\na\t1\nb\t2\n"),
        ("echo \"${mapreduce_map_input_file#file:$PWD/}\"", "cut -f 1", "d/1\nd/2 2\n"),
        ("echo \"${map_input_file#file:$PWD/} $mapred_task_is_map\"", "cut -f 1", "d/1 true\nd/2 2 true\n"),
        ("true", "echo none", "none\n"),
    ] {
        assert_eq!(
            sandbox.capture_stdout(&format!("local.sh --mapper '{mapper}' --reducer '{reducer}' d")),
            expected,
            "{mapper}"
        );
    }
    assert_eq!(sandbox.capture_stdout("echo a | local.sh --mapper cat --reducer cat"), "a\t\n");
}

#[test]
fn tasks_get_hadoop_environment_variables() {
    let print_variables =
        "echo $mapreduce_task_ismap $mapreduce_task_partition $mapreduce_job_reduces $mapreduce_task_attempt_id";
    let script = format!(
        "local.sh --mapper '{print_variables} >&2' --reducer '{print_variables}' -r 2 -o out in.txt in.txt 2>&1 && cat out/*"
    );
    assert_eq!(
        Sandbox::with_input("a\n").capture_stdout(&script),
        "true 0 2 attempt_local_0001_m_000000_0\ntrue 1 2 attempt_local_0001_m_000001_0\n\
         false 0 2 attempt_local_0001_r_000000_0\nfalse 1 2 attempt_local_0001_r_000001_0\n"
    );
}

#[test]
fn stage_may_close_its_input_early() {
    for script in [
        "local.sh dedup in.txt | head -n 1",
        "local.sh --mapper cat --reducer 'cut -f 1' in.txt | head -n 1",
        "local.sh --mapper 'cat | head -n 1' --reducer 'cut -f 1' in.txt",
        "local.sh --mapper cat --reducer 'cut -f 1 | head -n 1' in.txt -o out && cat out/*",
    ] {
        Sandbox::new().run(&format!("seq 300000 >in.txt; {script}")).success().stdout("1\n").stderr("");
    }
}

#[test]
fn a_failing_stage_leaves_no_output() {
    for (arguments, code, cause) in [
        ("dedup nowhere", 1, "cannot read nowhere"),
        ("aggregate in.txt -- --sum 1", 1, "in.txt:1"),
        ("aggregate in.txt -r 2 -- --sum 1", 1, "in.txt:1"),
        ("dedup in.txt -- --fast", 2, "--fast"),
        ("--mapper cat --reducer cat nowhere", 1, "cannot read nowhere"),
        ("--mapper cat --reducer cat <(printf '\\xff\\xfea')", 1, "does not decode"),
        ("--mapper 'cat; exit 3' --reducer cat in.txt", 1, "the mapper failed on"),
        ("--mapper 'false | cat' --reducer cat in.txt", 1, "the mapper failed on"),
        ("--mapper 'kill -9 $$' --reducer cat in.txt", 1, "the mapper failed on"),
        ("--mapper cat --reducer 'cat; exit $mapreduce_task_partition' -r 2 in.txt", 1, "part-00001 failed"),
    ] {
        let sandbox = Sandbox::with_input("a\n");
        sandbox.assert_failure(&format!("{SET_TMPDIR}; local.sh -o out {arguments}"), code, &[cause]);
        assert_eq!(sandbox.capture_stdout("ls -A"), "in.txt\n", "{arguments}");
    }
    let sandbox = Sandbox::with_input("a\n").with_file("bin/sort", "#!/bin/sh\nexit 2\n");
    sandbox.assert_failure(
        "chmod +x bin/sort; PATH=$PWD/bin:$PATH local.sh dedup in.txt -o out",
        1,
        &["sorting or reducing"],
    );
    assert_eq!(sandbox.capture_stdout("ls -A"), "bin\nin.txt\n");
}

#[test]
fn existing_directories_are_not_modified() {
    for (arguments, cause) in [
        ("dedup -o mine", "mine exists already"),
        ("dedup --keep mine", "mine exists already"),
        ("--mapper 'mkdir out' --reducer cat -o out", "out appeared while the job ran"),
    ] {
        let sandbox = Sandbox::with_input("a\n").with_file("mine/notes", "");
        sandbox.assert_failure(&format!("local.sh {arguments} in.txt"), 1, &[cause]);
        assert_eq!(sandbox.capture_stdout("find . -type f | sort"), "./in.txt\n./mine/notes\n");
    }
}

#[test]
fn signal_removes_temporary_files() {
    let blocking_command = "'echo started >&2; exec sleep 600'";
    for stages in
        [format!("--mapper {blocking_command} --reducer cat"), format!("--mapper cat --reducer {blocking_command}")]
    {
        for (name, signal) in [("INT", 2), ("TERM", 15)] {
            let sandbox = Sandbox::with_input("a\n");
            // A shell cannot catch SIGINT if the signal is ignored when it starts, as under `cargo test &`.
            let script = format!("{SET_TMPDIR}; exec env --default-signal local.sh {stages} in.txt -o out");
            let mut job = sandbox.build_command(&script).process_group(0).stderr(Stdio::piped()).spawn().unwrap();
            let mut messages = BufReader::new(job.stderr.take().unwrap()).lines();
            assert_eq!(messages.next().unwrap().unwrap(), "started");
            // A terminal signals the whole group.
            sandbox.capture_stdout(&format!("kill -{name} -- -{}", job.id()));
            assert_eq!(job.wait().unwrap().signal(), Some(signal), "{stages}");
            assert_eq!(sandbox.capture_stdout("ls -A"), "in.txt\n");
        }
    }
}

#[test]
fn executables_come_from_the_variable_then_the_newer_build_then_the_path() {
    let mut sandbox = Sandbox::with_input("a\n");
    for directory in ["named", "target/release", "target/debug", "path"] {
        for name in ["mapline", "where-map", "where-reduce"] {
            sandbox = sandbox.with_file(&format!("{directory}/{name}"), format!("#!/bin/sh\necho {directory}\n"));
        }
    }
    sandbox.capture_stdout("mkdir scripts && cp \"$(command -v local.sh)\" scripts && chmod -R +x .");
    let environment = "unset MAPLINE_BIN; PATH=$PWD/path:$PATH";
    for (setup, expected) in [
        ("MAPLINE_BIN=$PWD/named", "named\n"),
        ("touch -t 200101010000 target/debug/mapline;", "target/release\n"),
        ("touch -t 200001010000 target/release/mapline;", "target/debug\n"),
        ("rm -r target;", "path\n"),
    ] {
        assert_eq!(sandbox.capture_stdout(&format!("{environment}; {setup} scripts/local.sh where in.txt")), expected);
    }
    let script_without_mapline =
        "mkdir bare; ln -s $(command -v bash dirname) bare; MAPLINE_BIN= PATH=$PWD/bare scripts/local.sh dedup";
    sandbox.assert_failure(script_without_mapline, 1, &["cannot find mapline", "cargo build --release", "MAPLINE_BIN"]);
}

#[test]
fn usage_errors_exit_with_code_2() {
    let sandbox = Sandbox::with_input("a\n");
    assert!(sandbox.capture_stdout("local.sh --help").starts_with(b"usage: local.sh JOB"));
    for (arguments, cause) in [
        ("", "usage: local.sh JOB"),
        ("sum in.txt", "there is no job sum"),
        ("dedup in.txt --trim", "a job's options go after --"),
        ("-mapper cat -reducer cat -input in.txt", "mapline streaming"),
        ("--mapper cat --reducer cat -D stream.num.map.output.key.fields=2 in.txt", "mapline streaming"),
        ("dedup in.txt -o", "-o needs a value"),
        ("dedup in.txt -o ''", "-o needs a value"),
        ("dedup in.txt -r 2", "-r 2 needs -o"),
        ("dedup in.txt -r 0 -o out", "-r needs a number"),
        ("--mapper cat in.txt", "give both"),
        ("--mapper cat --reducer cat in.txt -- --trim", "give both"),
    ] {
        sandbox.assert_failure(&format!("local.sh {arguments}"), 2, &[cause]);
    }
}
