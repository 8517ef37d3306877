//! `mapline submit` against a mock `hadoop`, for cluster behaviour that is hard to reproduce. No Java is needed.

mod common;

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use bstr::ByteSlice;
use common::Sandbox;

/// `mapline submit`, in an environment without any real Hadoop.
const SUBMIT: &str = r#"env -u HADOOP_STREAMING_JAR -u HADOOP_HOME PATH="$PWD/home/bin:$PATH" mapline submit"#;

/// An installation whose `hadoop` and `yarn` append their arguments to the file `calls`, and then run `script`.
fn create_mock(script: &str) -> Sandbox {
    let program = format!("#!/bin/bash\necho \"${{0##*/}} $*\" >>calls\n{script}\n");
    let sandbox = Sandbox::new()
        .with_file("home/bin/hadoop", &program)
        .with_file("home/bin/yarn", &program)
        .with_file("home/share/hadoop/tools/lib/hadoop-streaming-3-sources.jar", "")
        .with_file("home/share/hadoop/tools/lib/hadoop-streaming-3.jar", "");
    sandbox.capture_stdout("chmod +x home/bin/*");
    sandbox
}

/// A mock whose `hadoop jar` prints its locale and its arguments, one on each line.
fn create_echoing_mock() -> Sandbox {
    create_mock(r#"[[ $1 != jar ]] || printf '%s\n' "$LC_ALL" "$@""#)
}

/// A mock cluster whose client logs only warnings and then runs `client_script`. `other_cases` are `case` branches.
fn create_quiet_cluster_mock(client_script: &str, other_cases: &str) -> Sandbox {
    create_mock(&format!(
        r#"case "$1 $2" in
        jar*) echo 'packageJobJar: [] [streaming.jar]'; {client_script} ;;
        {other_cases}
        'application -list') printf 'Total: 1\napplication_1_0007\tmapline dedup\n' ;;
        esac"#
    ))
}

/// A command that prints a line of `hadoop fs -ls`.
fn echo_status(mode: &str, ownership: &str, path: &str) -> String {
    format!("echo \"{mode}   - {ownership} 5 2024-01-02 03:04 {path}\";")
}

/// The calls after the first `hadoop jar`, with `ID` for the run ID in the name of the staging directory.
fn get_calls_after_job(sandbox: &Sandbox) -> String {
    sandbox.capture_stdout(r"sed -E '0,/^hadoop jar /d; s/\.out\.[0-9-]+/.out.ID/g' calls").to_string()
}

fn count_jobs(sandbox: &Sandbox) -> usize {
    sandbox.read("calls").find_iter("hadoop jar ").count()
}

#[test]
fn a_dry_run_prints_a_shell_command() {
    let sandbox = create_echoing_mock();
    for (job, expected_parts, unexpected_part) in [
        (
            "wordcount \"it's 中文\" -o 'a b' -r 3",
            &[
                "C.UTF-8\njar\n",
                "streaming-3.jar\n",
                "reduces=3\n",
                " --pack\n",
                "MAPLINE_OPTIONS=\n",
                "-input\nit's 中文\n-output\na b\n",
            ][..],
            "MAPLINE_FACTS",
        ),
        ("dedup in -o out -D mapreduce.job.name=mine", &["-D\nmapreduce.job.name=mine\n"], "name=mapline"),
        ("mutual in -o out --output-delimiter ' ,'", &["MAPLINE_OPTIONS=--output-delimiter%3D%20%2C\n"], " ,"),
        ("join --left d/a --right d --right e -o out", &["-input\nd\n-input\ne\n"], "-input\nd/a"),
        ("join --left 'a?' --right 'a*' -o out", &["-input\na*\n"], "-input\na?"),
        ("join --left s3a://a/x --right s3a://b/x -o out", &["-input\ns3a://a/x\n-input\ns3a://b/x\n"], "-input\n/x"),
        ("dedup 'x,y' '{a,b}' -o out", &["-input\nx{\\,}y\n-input\n{a,b}\n"], "x,y"),
        ("join --left a --right b a b a -o out", &["-input\na\n-input\nb\n-output"], "a\n-output"),
        ("dedup in -o out --compress snappy", &["compress=true\n", "compress.SnappyCodec\n"], "compress=false"),
        (
            "dedup in -o out -D mapred.max.map.failures.percent=5",
            &["map.failures.maxpercent=0\n", "reduce.failures.maxpercent=0\n", "exit.is.failure=true\n"],
            "percent=5",
        ),
    ] {
        let arguments = sandbox.capture_stdout(&format!("{SUBMIT} {job} --dry-run | sh"));
        assert!(expected_parts.iter().all(|part| arguments.contains_str(part)), "{job}: {arguments}");
        assert!(!arguments.contains_str(unexpected_part), "{job}: {arguments}");
    }
}

#[test]
fn usage_errors_name_what_is_missing() {
    let sandbox = create_echoing_mock();
    for (job, message) in [
        ("dedup in", "--output"),
        ("dedup -o out", "name an INPUT"),
        ("dedup in -o out -D name", "KEY=VALUE"),
        ("dedup in -o out -D mapreduce.job.reduces=0", "needs a reducer"),
        ("dedup in -o out --dry-run --overwrite", "--overwrite"),
    ] {
        sandbox.assert_failure(&format!("{SUBMIT} {job}"), 2, &[message]);
    }
    sandbox.assert_failure(
        r#"env -u HADOOP_HOME PATH="$MAPLINE_BIN" mapline submit dedup in -o out"#,
        1,
        &["cannot find `hadoop`", "HADOOP_HOME"],
    );
}

#[test]
fn the_jar_is_found_in_the_layouts_of_distributions() {
    for directory in ["libexec/share/hadoop/tools/lib", "lib/hadoop-mapreduce", "lib/hadoop"] {
        let sandbox = create_echoing_mock().with_file(&format!("home/{directory}/hadoop-streaming.jar"), "");
        let arguments = sandbox.capture_stdout(&format!("rm -r home/share && {SUBMIT} dedup in -o out --dry-run | sh"));
        assert!(arguments.contains_str(format!("home/{directory}/hadoop-streaming.jar\n")), "{arguments}");
    }
}

#[test]
fn only_a_locale_that_is_not_installed_is_replaced() {
    for (locale, expected) in
        [("LANG=xx_XX.UTF-8", "C.UTF-8"), ("LANG=C.UTF-8 LC_TIME=xx_XX", "C.UTF-8"), ("LANG=C.UTF-8", "")]
    {
        let script = format!("unset ${{!LC_*}}; {locale} {SUBMIT} dedup in -o out 2>&1 | sed -n 1p");
        assert_eq!(create_echoing_mock().capture_stdout(&script), format!("{expected}\n"), "{locale}");
    }
}

/// The client's output for a job with 4 splits and 2 reducers that lost nothing.
const SUCCESS_LOG: &str = "packageJobJar: [] [streaming.jar]
INFO mapreduce.JobSubmitter: number of splits:4
INFO mapreduce.Job: Running job: job_1_0001
INFO mapreduce.Job: Job job_1_0001 completed successfully
INFO mapreduce.Job: Counters: 9
\tMap-Reduce Framework
\t\tMap input records=30
\t\tMap output records=8
\t\tReduce input records=8
\t\tReduce output records=30
\tmapline map
\t\trecords written=50
\t\ttasks completed=4
\tmapline reduce
\t\trecords read=50
\t\ttasks completed=2
";

fn create_logging_mock(client_log: &str) -> Sandbox {
    create_mock("[[ $1 != jar ]] || cat client.log").with_file("client.log", client_log)
}

#[test]
fn a_successful_job_on_one_file_starts_one_jvm() {
    let sandbox = create_logging_mock(SUCCESS_LOG);
    sandbox.capture_stdout(&format!("{SUBMIT} dedup in.txt -r 2 -o out"));
    assert_eq!(sandbox.capture_stdout("cut -d' ' -f2 calls"), "jar\n");
}

#[test]
fn reading_a_tables_header_takes_one_listing_at_most() {
    let listing = ["a.csv", "b.csv", "c.csv"].map(|path| echo_status("-rw-r--r--", "ann staff", path)).concat();
    for (inputs, expected_actions) in [("a.csv", "-cat\n"), ("a.csv b.csv c.csv", "-ls\n-cat\n")] {
        let sandbox = create_mock(&format!(r"case $2 in -ls) {listing} ;; -cat) printf 'k\nab\n' ;; esac"));
        let script = sandbox.capture_stdout(&format!("{SUBMIT} aggregate --by k --count {inputs} -o out --dry-run"));
        assert!(script.contains_str("MAPLINE_FACTS"), "{script}");
        assert_eq!(sandbox.capture_stdout("cut -d' ' -f3 calls"), expected_actions);
    }
}

#[test]
fn a_result_whose_counters_disagree_is_removed() {
    for (counter, changed_counter, message) in [
        ("completed=4", "completed=3", "3 map tasks completed, but 4 splits"),
        ("completed=2", "completed=1", "1 reduce tasks completed, but 2 reducers"),
        ("Reduce input records=8", "Reduce input records=7", "7 reduce input records, but 8 map output records"),
        ("read=50", "read=49", "49 records read by the reducers, but 50 records written by the mappers"),
    ] {
        let sandbox = create_logging_mock(&SUCCESS_LOG.replace(counter, changed_counter));
        sandbox.assert_failure(&format!("{SUBMIT} dedup in.txt -r 2 -o out"), 1, &["is incomplete", message]);
        let removal = "hadoop fs -rm -f -skipTrash -- out/_SUCCESS out/part-[0-9]*\nhadoop fs -rmdir -- out\n";
        assert!(get_calls_after_job(&sandbox).starts_with(removal), "{message}");
    }
}

#[test]
fn a_step_must_read_the_records_that_the_previous_step_wrote() {
    let submit = format!("{SUBMIT} common in.txt -r 2 -o out");
    let sandbox = create_logging_mock(SUCCESS_LOG);
    sandbox.capture_stdout(&submit);
    assert!(get_calls_after_job(&sandbox).ends_with("hadoop fs -rm -r -f -skipTrash -- .out.ID\n"));

    let sandbox = create_logging_mock(&SUCCESS_LOG.replace("Map input records=30", "Map input records=29"));
    sandbox.assert_failure(&submit, 1, &["29 map input records, but 30 output records of the previous step"]);
}

#[test]
fn counters_that_the_client_does_not_print_are_requested_from_the_cluster() {
    let sandbox = create_quiet_cluster_mock("", "'job -status') echo 'Number of maps: 5'; cat counters ;;")
        .with_file("counters", SUCCESS_LOG.split_once("Counters: 9\n").unwrap().1);
    sandbox.assert_failure(&format!("{SUBMIT} dedup in.txt -r 2 -o out"), 1, &["4 map tasks completed, but 5 splits"]);

    let stderr = create_quiet_cluster_mock("", "").capture_stdout(&format!("{SUBMIT} dedup in.txt -o out 2>&1"));
    assert!(stderr.contains_str("record counts were not verified"), "{stderr}");
}

#[test]
fn a_failed_job_on_combined_files_is_retried_but_a_killed_one_is_not() {
    let count_case = "'fs -count') echo '1 16 32 in' ;;";
    let failure = "echo 'ERROR streaming.StreamJob: Job not successful!'; exit 1";
    let killed_line = "echo 'INFO mapreduce.Job: Job job_1_0007 failed with state KILLED due to: killed by user';";
    let killed_row = r"'application -list') printf 'application_1_0007\tmapline\t    KILLED\t    KILLED\n' ;;";
    for (client_line, list_case, message, job_count) in
        [("", "", "job_1_0007 failed", 2), (killed_line, "", "was killed", 1), ("", killed_row, "was killed", 1)]
    {
        let sandbox = create_quiet_cluster_mock(&format!("{client_line} {failure}"), &[count_case, list_case].concat());
        // The local file of the same name must not be taken for the input.
        sandbox.assert_failure(&format!("touch in && {SUBMIT} wordcount in -o out"), 1, &[message]);
        assert!(sandbox.read("calls").contains_str("-inputformat"));
        assert_eq!(count_jobs(&sandbox), job_count, "{client_line}{list_case}");
    }
}

#[test]
fn overwrite_fails_on_a_listing_that_it_cannot_verify() {
    let directory = echo_status("drwxr-xr-x", "ann domain users", "out");
    for (listing, cause) in [
        ("echo '-rw-r--r--   3 ann domain users 5 2024-01-02 03:04 out/draft'", "draft is not a job's output"),
        ("echo '-rw-rw-rw-   1          5 2024-01-02 03:04 out/draft'", "draft is not a job's output"),
        ("echo '-rw-r--r-- 3 ann staff 5 Jan 2 out/part-00000'", "cannot parse"),
        (r"printf 'ls: Permission denied\nINFO metrics system stopped.\n' >&2; exit 1", "failed: Permission denied"),
        ("exit 1", "`hadoop fs -ls -d` failed"),
    ] {
        let sandbox = create_mock(&format!("{directory} {listing}"));
        sandbox.assert_failure(&format!("{SUBMIT} dedup in -o out --overwrite -D fs.defaultFS=s3a://b"), 1, &[cause]);
        assert_eq!(sandbox.read("calls"), "hadoop fs -D fs.defaultFS=s3a://b -ls -d -- out out/* .\n");
    }
}

/// A mock on which `out` has the group `target_group`, and any other directory the group `staff`.
fn create_overwrite_mock(target_group: &str, other_cases: &str) -> Sandbox {
    let target = echo_status("drwxr-xr-x", &format!("ann {target_group}"), "out");
    let last_operand = echo_status("drwxr-xr-x", "ann staff", "${!#}");
    create_mock(&format!(
        r#"case "$2" in
        -ls) {target} {last_operand} ;;
        -stat) printf '{target_group}\nstaff\n' ;;
        {other_cases}
        esac"#
    ))
}

#[test]
fn overwrite_keeps_the_group_or_fails_before_the_job() {
    let submit = format!("{SUBMIT} dedup in.txt -o out --overwrite");
    let sandbox = create_overwrite_mock("finance", "");
    sandbox.capture_stdout(&submit);
    let commit = "hadoop fs -chgrp -R -- finance .out.ID/new\nhadoop fs -mv -- out .out.ID/old\n\
        hadoop fs -mv -- .out.ID/new out\nhadoop fs -rm -r -f -- .out.ID\n";
    assert!(get_calls_after_job(&sandbox).ends_with(commit), "{}", sandbox.read("calls"));

    let sandbox = create_overwrite_mock("finance", "-chgrp) echo 'chgrp: ann is not in finance' >&2; exit 1 ;;");
    sandbox.assert_failure(&submit, 1, &["cannot keep the group and ACL of out", "ann is not in finance"]);
    assert_eq!(count_jobs(&sandbox), 0);
    sandbox.capture_stdout("tail -n 1 calls | grep -e '-rm -r -f -skipTrash -- .out.'");
}

#[test]
fn the_old_output_is_kept_if_the_new_one_cannot_be_renamed() {
    let sandbox =
        create_overwrite_mock("staff", "-mv) [[ $5 != out ]] || { echo 'mv: Quota exceeded' >&2; exit 1; } ;;");
    let expected = ["the result is in .out.", "/new, and the old output in .out.", "Quota exceeded"];
    sandbox.assert_failure(&format!("{SUBMIT} dedup in -o out --overwrite"), 1, &expected);
    assert!(!sandbox.read("calls").contains_str("-rm"));
}

/// The job continues without its client, and would complete with only the part files written after a removal.
#[test]
fn the_output_of_a_job_in_an_unknown_state_is_not_removed() {
    for job in ["dedup", "common -r 2"] {
        let sandbox = create_mock("[[ $1 != jar ]] || { echo 'INFO mapreduce.Job: Running job: job_1_0001'; exit 5; }");
        sandbox.assert_failure(&format!("{SUBMIT} {job} in -o out"), 1, &["job_1_0001 may still be running"]);
        assert_eq!(get_calls_after_job(&sandbox), "");
    }
}

#[test]
fn the_hint_about_logs_depends_on_log_aggregation() {
    let failure = "echo 'ERROR streaming.StreamJob: Job not successful!' >&2; exit 1";
    let format_status_case =
        |state| format!(r"'application -status') printf '\tLog Aggregation Status : {state}\n' ;;");
    let logs_case = "logs*) echo 'mapline: error: in:2: bad' ;;";
    for (cases, expected, fetch_count) in [
        (
            format_status_case("SUCCEEDED") + logs_case,
            ["in:2: bad", "yarn logs -applicationId application_1_0007 -log_files stderr\n"],
            1,
        ),
        (logs_case.into(), ["in:2: bad", "yarn logs -applicationId application_1_0007\n"], 1),
        (format_status_case("DISABLED"), ["job_1_0007 failed", "userlogs/application_1_0007/*/stderr"], 0),
        ("logs*) exit 255 ;;".into(), ["job_1_0007 failed", "userlogs/application_1_0007/*/stderr"], 1),
    ] {
        let sandbox = create_quiet_cluster_mock(failure, &cases);
        sandbox.assert_failure(&format!("{SUBMIT} dedup in -o out"), 1, &expected);
        assert_eq!(get_calls_after_job(&sandbox).matches("yarn logs").count(), fetch_count, "{cases}");
    }
    let sandbox = create_quiet_cluster_mock(failure, "")
        .with_file("home/logs/userlogs/application_1_0007/container_2/stderr", "mapline: error: in:3: bad\n");
    sandbox.assert_failure(&format!("{SUBMIT} dedup in -o out"), 1, &["in:3: bad", "container_2/stderr"]);
}

#[test]
fn a_signal_kills_the_job_and_removes_only_its_files() {
    let format_listing_case = |other_entry: &str| {
        format!(
            "'fs -ls') printf '%srw-r--r-- 3 a b 0 2024-01-02 03:04 out/_temporary%s\\n' d '' d /1 d /1/task_1_0007_r_0 \
             - /1/task_1_0007_r_0/part-00000 {other_entry} ;;"
        )
    };
    let removal = "hadoop job -kill job_1_0007\nhadoop fs -ls -R -- out\n\
        hadoop fs -rm -r -f -skipTrash -- out/_temporary/1/task_1_0007_r_0\n";
    for (signal, cases, expected_calls) in [
        (15, format_listing_case(""), format!("{removal}hadoop fs -rmdir -- out/_temporary/1 out/_temporary out\n")),
        (1, format_listing_case("- /1/task_1_0008_r_0/part-00000"), removal.into()),
        (2, "'job -kill') exit 1 ;;".into(), "hadoop job -kill job_1_0007\n".into()),
    ] {
        let sandbox = create_quiet_cluster_mock("exec sleep 600", &cases);
        let mut command = sandbox.build_command(&format!("exec env --default-signal {SUBMIT} dedup in -o out"));
        let mut submit = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut stderr_lines = BufReader::new(submit.stderr.take().unwrap()).lines();
        assert!(stderr_lines.any(|line| line.unwrap().starts_with("packageJobJar")));
        sandbox.capture_stdout(&format!("kill -{signal} {}", submit.id()));
        assert_eq!(submit.wait().unwrap().signal(), Some(signal));
        // The first call looks up the job's ID.
        assert_eq!(get_calls_after_job(&sandbox).split_once('\n').unwrap().1, expected_calls);
    }
}
