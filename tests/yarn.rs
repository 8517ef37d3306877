//! Jobs on a three-node HDFS and YARN: `scripts/hadoop.sh cluster cargo test --offline --test yarn`.
//!
//! Set `MAPLINE_TEST_BIN` to the `bin` directory of a release archive to test its executables.

mod common;
#[path = "common/hadoop.rs"]
mod hadoop;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Child;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use common::Sandbox;
use hadoop::{SINGLE_STEP_CASES, assert_same_as_run, capture_stderr, create_sandbox, parse_count};

/// Only a job that hangs takes this long, even on a loaded machine.
const EVENT_TIMEOUT: Duration = Duration::from_secs(900);

/// A sandbox whose files are also in the HDFS home directory, against which relative paths are resolved.
struct Cluster {
    sandbox: Sandbox,
    /// The tests share that directory and the nodes, so they run one at a time.
    _lock: MutexGuard<'static, ()>,
}

impl Cluster {
    fn upload(sandbox: Sandbox) -> Self {
        static LOCK: Mutex<()> = Mutex::new(());
        // This also keeps the tests, which clear the home directory, away from any other cluster.
        assert!(env::var_os("MAPLINE_CLUSTER_LOGS").is_some(), "run these tests under `scripts/hadoop.sh cluster`");
        let cluster = Self { sandbox, _lock: LOCK.lock().unwrap_or_else(PoisonError::into_inner) };
        // `-put` parses its sources as URIs.
        cluster.run_fs(r#"-rm -r -f '*' && files=(*) && hadoop fs -put "${files[@]// /%20}" ."#);
        cluster
    }

    fn run_fs(&self, arguments: &str) -> String {
        self.sandbox.capture_stdout(&format!("export LC_ALL=C.UTF-8; hadoop fs {arguments}")).to_string()
    }

    /// Submits a job, asserts that it writes the same files as `mapline run ARGUMENTS`, and returns the client's log.
    fn assert_submit_equals_run(&self, arguments: &str, output: &str, submit_options: &str) -> String {
        let script = format!("rm -rf downloaded && mapline submit {arguments} -o {output} {submit_options}");
        let log = capture_stderr(&self.sandbox, &script);
        assert!(log.contains("Submitted application") && !log.contains("not verified"), "{log}");
        self.run_fs(&format!("-get {output} downloaded"));
        assert_same_as_run(&self.sandbox, "downloaded", arguments);
        log
    }
}

fn generate_distinct_lines() -> String {
    (0..200_000).map(|number| format!("line number {number}\n")).collect()
}

fn parse_application_id(log: &str) -> &str {
    log.split_once("Submitted application ").unwrap().1.lines().next().unwrap()
}

#[test]
fn every_job_writes_the_part_files_of_run() {
    let cluster = Cluster::upload(create_sandbox());
    for case in SINGLE_STEP_CASES {
        cluster.assert_submit_equals_run(&format!("{} -r 2", case.format_arguments()), case.job, "");
    }
}

#[test]
fn tables_join_by_relative_paths_and_chinese_names() {
    let job = "join --csv --header --kind full --left ./orders --right '商品 表.csv' --left-key item -r 2";
    let log = Cluster::upload(create_sandbox()).assert_submit_equals_run(job, "结果", "-D mapreduce.job.maps=4");
    assert!(parse_count(&log, "number of splits:") > 3, "{log}");
}

#[test]
fn a_killed_task_is_retried() {
    // The first attempt forwards a part of its output, and is killed with far more than a pipe's capacity left.
    let wrapper = r#"#!/bin/bash
        [[ $mapreduce_task_attempt_id == *_0 ]] || exec "./dedup-$1"
        mkfifo pipe
        "./dedup-$1" <&0 >pipe &
        exec 3<pipe
        head -n 1000 <&3
        kill -KILL $!
        wait $!"#;
    let cluster = Cluster::upload(Sandbox::with_input(generate_distinct_lines()).with_file("wrapper", wrapper));
    let log = capture_stderr(
        &cluster.sandbox,
        r#"chmod +x wrapper && hadoop jar "$HADOOP_STREAMING_JAR" -D stream.reduce.output=keyonlytext \
           -D mapreduce.job.maps=1 -files "wrapper,$MAPLINE_BIN/dedup-map,$MAPLINE_BIN/dedup-reduce" \
           -mapper 'wrapper map' -reducer 'wrapper reduce' -input in.txt -output out"#,
    );
    assert!(log.contains("subprocess failed with code 137"), "{log}");
    assert_eq!(["Failed map tasks=", "Failed reduce tasks="].map(|label| parse_count(&log, label)), [1, 1]);
    cluster.run_fs("-get out");
    assert_same_as_run(&cluster.sandbox, "out", "dedup in.txt");
}

#[test]
fn a_bad_line_is_reported_from_the_task_log() {
    let cluster = Cluster::upload(Sandbox::with_input("A:B\n甲:乙:丙\n"));
    let expected =
        ["mapline: error: hdfs://", "in.txt:2", "line: \"甲:乙:丙\"", "--skip-bad", "yarn logs -applicationId"];
    // Without the override, Hadoop would drop the failed split and succeed.
    let submit = "mapline submit mutual in.txt -o out -D mapreduce.job.maps=1 -D mapreduce.map.maxattempts=2 \
        -D mapreduce.map.failures.maxpercent=100";
    cluster.sandbox.assert_failure(submit, 1, &expected);
    assert_eq!(cluster.run_fs("-ls -C"), "in.txt\n");
}

#[test]
fn a_task_spills_inside_its_container() {
    // Spill files are unlinked, so the wrapper lists the reducer's open files while the reducer is blocked on its output.
    let wrapper = r#"#!/bin/bash
        mkfifo pipe
        ./dedup-reduce --memory 1M <&0 >pipe &
        exec 3<pipe
        read -r first <&3
        readlink /proc/$!/fd/* | sed "s|^$(pwd -P)/|CONTAINER/|; s/^/open: /" >&2
        echo "$first" && cat <&3 && wait $!"#;
    let cluster = Cluster::upload(Sandbox::with_input(generate_distinct_lines()).with_file("wrapper", wrapper));
    let log = capture_stderr(
        &cluster.sandbox,
        r#"chmod +x wrapper && hadoop jar "$HADOOP_STREAMING_JAR" -D stream.reduce.output=keyonlytext \
           -D mapreduce.job.maps=1 -files "wrapper,$MAPLINE_BIN/dedup-map,$MAPLINE_BIN/dedup-reduce" \
           -mapper 'dedup-map --pack' -reducer wrapper -input in.txt -output out"#,
    );
    assert!(parse_count(log.split_once("mapline reduce").unwrap().1, "bytes spilled=") > 0, "{log}");
    let log_directory = PathBuf::from(env::var_os("MAPLINE_CLUSTER_LOGS").unwrap()).join(parse_application_id(&log));
    let spill_files =
        cluster.sandbox.capture_stdout(&format!("grep -h '^open: .*(deleted)' '{}'/*/stderr", log_directory.display()));
    assert!(spill_files.to_string().lines().all(|line| line.starts_with("open: CONTAINER/")), "{spill_files}");
    cluster.run_fs("-get out");
    assert_same_as_run(&cluster.sandbox, "out", "dedup in.txt");
}

#[test]
fn overwrite_keeps_other_files_inputs_group_and_acl() {
    let sandbox =
        Sandbox::with_input("a b a\n").with_file("out/part-00007", "old\n").with_file("other/notes", "keep\n");
    let cluster = Cluster::upload(sandbox);
    cluster.run_fs("-chgrp analysts out && hadoop fs -setfacl -m user:bob:r-x,other::---,default:user:bob:r-- out");
    let permissions = cluster.run_fs("-getfacl out");
    let options = "--overwrite -D mapreduce.job.maps=1 -D mapreduce.map.maxattempts=1";
    for (paths, cause) in [("in.txt -o other", "notes is not a job's output"), ("'o?t' -o out", "the input")] {
        cluster.sandbox.assert_failure(&format!("mapline submit wordcount {paths} {options}"), 1, &[cause]);
    }
    assert_eq!(cluster.run_fs("-cat out/part-00007 other/notes"), "old\nkeep\n");

    cluster.assert_submit_equals_run("wordcount in.txt", "out", options);
    assert_eq!(cluster.run_fs("-ls -C"), "in.txt\nother\nout\n");
    assert_eq!(cluster.run_fs("-getfacl out"), permissions);
    let part_permissions = cluster.run_fs("-getfacl out/part-00000");
    assert!(
        part_permissions.contains("# group: analysts\n") && part_permissions.contains("user:bob:r--"),
        "{part_permissions}"
    );
}

#[test]
fn a_signal_kills_the_job_and_leaves_nothing() {
    let cluster = Cluster::upload(Sandbox::with_input("a b a\n"));
    let arguments = "in.txt -o out -D mapreduce.job.maps=1";
    let log = hadoop::interrupt_submission(&cluster.sandbox, arguments, "map 100% reduce 100%");
    assert_eq!(cluster.run_fs("-ls -C"), "in.txt\n", "{log}");
    let application = parse_application_id(&log);
    cluster.sandbox.capture_stdout(&format!("yarn application -status {application} | grep 'Final-State : KILLED'"));
}

#[test]
fn a_side_file_reaches_every_step_and_nothing_goes_to_the_trash() {
    let cluster = Cluster::upload(Sandbox::new().with_file("text", create_sandbox().read("follows")));
    cluster.sandbox.capture_stdout("echo u1:u2,u3 >stop");
    cluster.assert_submit_equals_run("wordcount text --top 9 --stop-words stop -r 3", "top", "-D fs.trash.interval=60");
    assert_eq!(cluster.run_fs("-ls -C"), "text\ntop\n");
}

#[test]
fn one_task_reads_many_small_files_and_is_verified_at_log_level_warn() {
    let add_table =
        |sandbox: Sandbox, index| sandbox.with_file(&format!("in/{index}"), format!("k,v\nk{},{index}", index % 3));
    let cluster = Cluster::upload((0..20).fold(Sandbox::new(), add_table));
    // The local directory with the HDFS directory's name must not be consulted.
    let script = r#"mv in tables && mkdir in conf && cp "$HADOOP_CONF_DIR"/* conf &&
        sed s/=INFO/=WARN/ "$HADOOP_HOME/etc/hadoop/log4j.properties" >conf/log4j.properties &&
        HADOOP_CONF_DIR=$PWD/conf mapline submit aggregate --by k --sum v in -o out -D mapreduce.job.tags=small"#;
    let log = capture_stderr(&cluster.sandbox, script);
    assert!(!log.contains(" INFO ") && !log.contains("not verified"), "{log}");
    let status = cluster.sandbox.capture_stdout(
        r#"hadoop job -status "$(yarn application -list -appStates ALL -appTags small |
           sed -n 's/^ *application_\([0-9_]*\).*/job_\1/p')""#,
    );
    assert_eq!(parse_count(&status.to_string(), "Launched map tasks="), 1);
    cluster.run_fs("-get out");
    assert_same_as_run(&cluster.sandbox, "out", "aggregate --by k --sum v tables");
}

/// The local runner uses one mapper and ignores `mapreduce.map.env`, so the differential tests cannot cover this.
#[test]
fn streaming_defaults_to_two_mappers_and_sets_their_environment() {
    let cluster =
        Cluster::upload(Sandbox::with_input((1..=1000).map(|number| format!("{number}\n")).collect::<String>()));
    let arguments = r#"-D 'mapreduce.map.env=A=1,B=x$MAPLINE_UNSET_VARIABLE,A=2' -D mapreduce.map.env.C=3,4 \
        -mapper 'sh -c "sed 1d; printenv A B C"' -numReduceTasks 0 -input in.txt"#;
    cluster.sandbox.capture_stdout(&format!(r#"hadoop jar "$HADOOP_STREAMING_JAR" {arguments} -output expected"#));
    cluster.run_fs("-get expected");
    cluster.sandbox.capture_stdout(&format!("mapline streaming {arguments} -output actual"));
    cluster.sandbox.capture_stdout("diff -r -x '.*.crc' expected actual");
    assert_eq!(cluster.sandbox.capture_stdout("ls actual"), "_SUCCESS\npart-00000\npart-00001\n");
    // Each mapper drops one line and prints three variables.
    assert_eq!(cluster.sandbox.capture_stdout("cat actual/part-* | wc -l"), "1004\n");
}

/// Wraps both executables of a job. In the first step's job, the first attempt of map task 0 and of reduce task 0 is
/// killed after a part of its output. Every attempt of map task 1 waits for the file `resume`, which keeps the reducers
/// from starting, and its first attempt never finishes. Each map attempt appends its task, attempt and node to a file.
const FAULT_INJECTING_WRAPPER: &str = r#"
    [[ $MAPLINE_STEP == 0 && -z $MAPLINE_SAMPLE ]] || exec "$real" "$@"
    task=$mapreduce_task_partition attempt=${mapreduce_task_attempt_id##*_} node=${NM_PORT: -1}
    if [[ $task == 0 && $attempt == 0 ]]; then
        "$real" "$@" | head -c 1000
        kill -KILL $$
    fi
    [[ $mapreduce_task_ismap == true ]] || exec "$real" "$@"
    echo "$task $attempt $node" >>"$sandbox/started"
    "$real" "$@" || exit
    while [[ $task == 1 && ($attempt == 0 || ! -e "$sandbox/resume") ]]; do
        echo reporter:status:waiting >&2
        sleep 1
    done
    echo "$task $attempt $node" >>"$sandbox/finished""#;

struct MapAttempt {
    task_index: u32,
    attempt_index: u32,
    node: u32,
}

/// Parses a file that [`FAULT_INJECTING_WRAPPER`] writes.
fn read_map_attempts(sandbox: &Sandbox, path: &str) -> Vec<MapAttempt> {
    let parse_line = |line: &str| {
        let fields: Vec<u32> = line.split(' ').map(|field| field.parse().unwrap()).collect();
        MapAttempt { task_index: fields[0], attempt_index: fields[1], node: fields[2] }
    };
    fs::read_to_string(sandbox.path(path)).unwrap_or_default().lines().map(parse_line).collect()
}

/// A running `mapline submit`. Dropping it stops the job and restarts the killed node, also after a failed assertion.
struct FaultInjection<'a> {
    sandbox: &'a Sandbox,
    submit: Child,
    killed_node: Option<u32>,
}

impl FaultInjection<'_> {
    /// Polls `find_value` while the submission is running.
    fn wait_for<T>(&mut self, description: &str, mut find_value: impl FnMut() -> Option<T>) -> T {
        let deadline = Instant::now() + EVENT_TIMEOUT;
        loop {
            if let Some(value) = find_value() {
                return value;
            }
            let is_running = self.submit.try_wait().unwrap().is_none();
            assert!(is_running && Instant::now() < deadline, "no {description}: {}", self.sandbox.read("log"));
            thread::sleep(Duration::from_millis(200));
        }
    }
}

impl Drop for FaultInjection<'_> {
    fn drop(&mut self) {
        if self.submit.try_wait().unwrap().is_none() {
            self.sandbox.run(&format!("kill {}", self.submit.id()));
            self.submit.wait().unwrap();
        }
        if let Some(node) = self.killed_node {
            self.sandbox.run(&format!("hadoop.sh start-node {node}"));
        }
    }
}

/// The node of the running job's application master, whose container is the one with the job's split metadata.
fn find_application_master_node(sandbox: &Sandbox) -> u32 {
    let script = r#"cd "$MAPLINE_CLUSTER_STATE" && ls -td node*/nm-local-dir/usercache/*/appcache/*/*/jobSubmitDir"#;
    let newest_path = sandbox.capture_stdout(script).to_string();
    newest_path.strip_prefix("node").unwrap()[..1].parse().unwrap()
}

/// Submits `job` on the file `in.txt` with three reducers, and downloads its result to `out`. During its first step, a
/// map task and a reduce task are killed, a map task is executed speculatively, and a node with map output is lost.
fn submit_with_faults(cluster: &Cluster, job: &str) {
    let sandbox = &cluster.sandbox;
    let (mapper, reducer) = (format!("{job}-map"), format!("{job}-reduce"));
    hadoop::install_wrappers(sandbox, &[(&mapper, FAULT_INJECTING_WRAPPER), (&reducer, FAULT_INJECTING_WRAPPER)]);
    let mut command = sandbox.build_command(&format!(
        "exec bin/mapline submit {job} in.txt -r 3 -o out -D mapreduce.job.maps=5 \
         -D mapreduce.map.speculative=true -D mapreduce.reduce.speculative=true \
         -D mapreduce.job.reduce.slowstart.completedmaps=1"
    ));
    let submit = command.stderr(File::create(sandbox.path("log")).unwrap()).spawn().unwrap();
    let mut injection = FaultInjection { sandbox, submit, killed_node: None };

    // The first attempt of task 1 is still running, so a second one is speculative.
    injection.wait_for("speculative attempt", || {
        read_map_attempts(sandbox, "started").into_iter().find(|map| map.task_index == 1 && map.attempt_index > 0)
    });
    // The master's node has room for one task, so at least two of the three undisturbed tasks ran on other nodes.
    let master_node = find_application_master_node(sandbox);
    let lost_map = injection.wait_for("finished map task on another node than the master's", || {
        let mut finished_maps = read_map_attempts(sandbox, "finished");
        // If a task was executed speculatively, Hadoop uses the output of the attempt that finished first.
        finished_maps.sort_by_key(|map| map.task_index);
        finished_maps.dedup_by_key(|map| map.task_index);
        finished_maps.into_iter().find(|map| map.node != master_node)
    });
    injection.killed_node = Some(lost_map.node);
    sandbox.capture_stdout(&format!("hadoop.sh kill-node {}", lost_map.node));
    injection.wait_for("repetition of the lost map task", || {
        let is_repetition = |map: &MapAttempt| map.task_index == lost_map.task_index && map.node != lost_map.node;
        read_map_attempts(sandbox, "finished").into_iter().find(is_repetition)
    });
    // The node's loss must be known before a reducer fetches from it, or the reducer would retry for minutes.
    injection.wait_for("report of the lost node", || {
        let script = format!(
            r#"grep -q 'unusable node.*:1105{}' "$MAPLINE_CLUSTER_LOGS"/"$(ls "$MAPLINE_CLUSTER_LOGS" | tail -n 1)"/*/syslog"#,
            lost_map.node
        );
        sandbox.build_command(&script).status().unwrap().success().then_some(())
    });
    fs::write(sandbox.path("resume"), "").unwrap();

    let status = injection.submit.wait().unwrap();
    let log = sandbox.read("log").to_string();
    assert!(status.success() && !log.contains("not verified"), "{log}");
    assert!(log.contains("subprocess failed with code 137") && log.contains("Killed map tasks="), "{log}");
    assert!(log.contains("Failed map tasks=") && log.contains("Failed reduce tasks="), "{log}");
    drop(injection);
    cluster.run_fs("-get out");
    assert_eq!(cluster.run_fs("-ls -C"), "in.txt\nout\n");
}

#[test]
fn a_multi_step_job_survives_killed_tasks_speculation_and_a_lost_node() {
    let cluster = Cluster::upload(Sandbox::with_input(create_sandbox().read("follows")));
    submit_with_faults(&cluster, "common");
    assert_same_as_run(&cluster.sandbox, "out", "common in.txt -r 3");
}

#[test]
fn a_sorted_job_survives_killed_tasks_speculation_and_a_lost_node() {
    let lines: String = (0..30_000).map(|index| format!("{}\n", index * 7919 % 10_007)).collect();
    let cluster = Cluster::upload(Sandbox::with_input(lines));
    submit_with_faults(&cluster, "sort");
    hadoop::assert_evenly_sorted(&cluster.sandbox, "out", "sort in.txt", 3);
}
