//! Jobs on Hadoop's local runner: `scripts/hadoop.sh local cargo test --test hadoop`.

mod common;
#[path = "common/hadoop.rs"]
mod hadoop;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use common::{Sandbox, get_repository_root};
use hadoop::{
    JobCase, SINGLE_STEP_CASES, assert_same_as_run, capture_stderr, count_lines, create_sandbox, parse_count,
};

const KEY_ONLY_OUTPUT: &str = "-D stream.reduce.output=keyonlytext";
/// The local runner ignores `mapreduce.job.maps`.
const SMALL_SPLITS: &str = "-D fs.local.block.size=2000";
const WHOLE_FILES: &str = "-D mapreduce.input.fileinputformat.split.minsize=9223372036854775807";

const TABLE_CASES: [JobCase; 2] = [
    JobCase::new(
        "join",
        "--csv --header --kind full --left orders --right items.csv --left-key item",
        "orders items.csv",
    ),
    JobCase::new("aggregate", "--csv --header --by order --sum price", "orders"),
];

/// The `hadoop jar` command that a user would write for `case`. It writes the directory `out`.
fn format_streaming_command(case: JobCase, settings: &str, streaming_options: &str) -> String {
    let JobCase { job, options, inputs } = case;
    let inputs = inputs.replace(' ', " -input ");
    format!(
        r#"rm -rf out && hadoop jar "$HADOOP_STREAMING_JAR" {settings} \
           -files "$MAPLINE_BIN/{job}-map,$MAPLINE_BIN/{job}-reduce" \
           -mapper "{job}-map {options}" -reducer "{job}-reduce {options}" \
           -input {inputs} -output out {streaming_options}"#
    )
}

/// The names in `directory`, separated by spaces, without Hadoop's checksum files.
fn list_names(sandbox: &Sandbox, directory: &str) -> String {
    sandbox.capture_stdout(&format!("ls -A -I '.*.crc' {directory} | xargs")).to_string().trim_end().to_owned()
}

#[test]
fn plain_and_packed_jobs_write_the_part_files_of_run() {
    let sandbox = create_sandbox();
    sandbox.capture_stdout("mv '商品 表.csv' items.csv");
    for case in SINGLE_STEP_CASES.into_iter().chain(TABLE_CASES) {
        let job = format!("{} -r 3", case.format_arguments());
        let has_header = case.options.contains("--header");
        let settings = format!("{KEY_ONLY_OUTPUT} {SMALL_SPLITS} {}", if has_header { WHOLE_FILES } else { "" });
        let plain_command = format_streaming_command(case, &settings, "-numReduceTasks 3");
        let plain_log = capture_stderr(&sandbox, &plain_command.replace("-map ", "-map --no-pack "));
        assert_same_as_run(&sandbox, "out", &job);
        let packed_log = capture_stderr(&sandbox, &format!("rm -r out && mapline submit {job} -o out {SMALL_SPLITS}"));
        assert_same_as_run(&sandbox, "out", &job);

        assert!(parse_count(&plain_log, "number of splits:") >= if has_header { 2 } else { 3 }, "{plain_log}");
        assert!(parse_count(&packed_log, "number of splits:") >= 3, "{packed_log}");
        assert!(!packed_log.contains("not verified"), "{packed_log}");
        let [packed_count, plain_count] = [packed_log, plain_log].map(|log| parse_count(&log, "Map output records="));
        assert!(packed_count < plain_count, "{job}");
    }
}

#[test]
fn the_readme_command_works_for_every_job() {
    let readme = fs::read_to_string(get_repository_root().join("README.md")).unwrap();
    let start = readme.find("\nhadoop jar ").expect("the README shows the Hadoop command") + 1;
    let lines: Vec<_> = readme[start..].lines().collect();
    let command = lines[..=lines.iter().position(|line| !line.ends_with('\\')).unwrap()].join("\n");
    assert!(command.contains(KEY_ONLY_OUTPUT), "{command}");

    let sandbox = create_sandbox();
    sandbox.capture_stdout(r#"mkdir target && ln -s "$MAPLINE_BIN" target/release"#);
    for JobCase { job, options, inputs } in SINGLE_STEP_CASES {
        let mut command = command.replace("wordcount", job);
        if !options.is_empty() {
            command = command
                .replace(&format!("-mapper {job}-map"), &format!("-mapper '{job}-map {options}'"))
                .replace(&format!("-reducer {job}-reduce"), &format!("-reducer '{job}-reduce {options}'"));
        }
        // A single file must have a single header.
        sandbox.capture_stdout(&format!("find {inputs} -type f | xargs cat | grep -av '^id city' >in.txt"));
        // With the executables off PATH, only those in the distributed cache can run.
        let run_command = |command: &str| {
            sandbox.capture_stdout(&format!("rm -rf out; PATH=${{PATH//\"$MAPLINE_BIN:\"}}; {command}"))
        };
        run_command(&command);
        assert_same_as_run(&sandbox, "out", &format!("{job} {options} in.txt"));
        run_command(&command.replace(KEY_ONLY_OUTPUT, ""));
        sandbox.capture_stdout(r"sed '/\t/!s/$/\t/' expected/part-00000 | cmp - out/part-00000");
    }
}

#[test]
fn a_reducer_as_combiner_is_right_or_refused() {
    let sandbox = create_sandbox().with_file("words", "b a 中文 A\na b a\n".repeat(200));
    let format_command = |case: JobCase| {
        format_streaming_command(
            case,
            SMALL_SPLITS,
            &format!("-numReduceTasks 3 -combiner '{}-reduce {}'", case.job, case.options),
        )
    };
    let log = capture_stderr(&sandbox, &format_command(JobCase::new("wordcount", "--no-combine", "words")));
    assert_eq!(parse_count(&log, "Combine input records="), 1400);
    assert_same_as_run(&sandbox, "out", "wordcount words -r 3");

    for case in SINGLE_STEP_CASES.into_iter().skip(1).chain([JobCase::new("wordcount", "--pack", "words")]) {
        sandbox.assert_failure(
            &format!("{} >&2", format_command(case)),
            1,
            &["mapline: error: ", "fix: drop -combiner"],
        );
    }
}

#[test]
fn compressed_input_and_output() {
    let sandbox = create_sandbox();
    sandbox.capture_stdout("gzip text/a && bzip2 text/b && gzip orders/1.csv && bzip2 orders/2.csv");
    sandbox
        .capture_stdout("mapline submit wordcount text -o text/z -D mapreduce.output.fileoutputformat.compress=true");
    assert_eq!(list_names(&sandbox, "text/z"), "_SUCCESS part-00000.deflate");
    for job in ["wordcount text -r 3", "aggregate --csv --header --by order --count orders -r 3"] {
        sandbox.capture_stdout(&format!("rm -rf out && mapline submit {job} -o out {SMALL_SPLITS}"));
        assert_same_as_run(&sandbox, "out", job);
    }
}

#[test]
fn counters_and_status_reach_hadoop() {
    let sandbox = create_sandbox().with_file("in.txt", "Acme\t1\nreporter:counter:forged,name,1x\n1\tLhasa\n");
    let log = capture_stderr(&sandbox, "mapline submit join --skip-bad in.txt -o out");
    let (map, reduce) = log.rsplit_once("\tmapline map\n").unwrap().1.split_once("\tmapline reduce\n").unwrap();
    let counts = ["lines read=", "lines skipped=", "records written="].map(|label| parse_count(map, label));
    assert_eq!((counts, parse_count(reduce, "records written=")), ([3, 1, 2], 1));
    assert!(log.contains("LocalJobRunner: 3 lines read, 2 records written"), "{log}");
    assert!(!log.contains("\tforged"), "{log}");
}

/// The sandbox's locale is C, in which a JVM loses non-ASCII characters.
#[test]
fn special_characters_in_options_and_paths_survive_submit_and_dry_run() {
    let sandbox = create_sandbox();
    let join_job =
        r#"join --csv --header --left orders --right '商品 表.csv' --left-key item --select '1.order,2.名称' -r 2"#;
    let delimiter_job = r#"mutual follows --output-delimiter ' "关注" it'\''s ${user.name} \x5c 100%, a=b '"#;
    let expression_job = r#"aggregate '商品 表.csv' --where "\"名称\" LIKE 'pen \"1%' OR item = 'it''s, 是'" \
        --let "标签=item || ' 件,\${user.name} \ 100%'" --by 标签 --count -r 2"#;
    for job in [join_job, delimiter_job, expression_job] {
        sandbox.capture_stdout(&format!("mapline submit {job} -o '结果 1' {SMALL_SPLITS}"));
        assert_same_as_run(&sandbox, "'结果 1'", job);
        sandbox.capture_stdout(&format!(
            "rm -r '结果 1' && mapline submit {job} -o '结果 1' --dry-run >line && ! test -e '结果 1'"
        ));
        sandbox.capture_stdout("sh line");
        assert_same_as_run(&sandbox, "'结果 1'", job);
        sandbox.capture_stdout("rm -r '结果 1'");
    }
}

#[test]
fn a_reducer_count_setting_overrides_the_option() {
    let sandbox = create_sandbox();
    for setting in ["mapreduce.job.reduces", "mapred.reduce.tasks"] {
        sandbox.capture_stdout(&format!("rm -rf out && mapline submit wordcount text -o out -r 2 -D {setting}=3"));
        assert_same_as_run(&sandbox, "out", "wordcount text -r 3");
    }
}

/// Hadoop puts the list of inputs in one environment variable, which Linux limits to 128 KB.
#[test]
fn the_list_of_inputs_may_be_long() {
    let name = format!("{}in.txt", format!("{}/", "d".repeat(250)).repeat(14));
    let sandbox = create_sandbox().with_file(&name, "a\n");
    sandbox.capture_stdout(&format!("mapline submit wordcount $(yes {name} | head -40) -o out"));
    assert_eq!(sandbox.read("out/part-00000"), "a\t40\n");
}

#[test]
fn overwrite_replaces_output_only_after_success() {
    let sandbox = create_sandbox().with_file("bad", "A:B:C\n");
    let submit = |input: &str, options: &str| format!("mapline submit mutual {input} -o results/out {options}");
    sandbox.capture_stdout(&submit("follows", "-r 3 --overwrite"));
    sandbox.assert_failure(
        &submit("follows", ""),
        1,
        &["already exists", "fix: name another directory, or pass --overwrite"],
    );
    sandbox.assert_failure(&submit("bad", "--overwrite"), 1, &["bad:1"]);
    sandbox.assert_failure(&submit("nowhere", "--overwrite"), 1, &["mapline: error: ", "nowhere"]);
    assert_same_as_run(&sandbox, "results/out", "mutual follows -r 3");
    sandbox.capture_stdout(&submit("follows", "-r 2 --overwrite"));
    assert_same_as_run(&sandbox, "results/out", "mutual follows -r 2");
    assert_eq!(list_names(&sandbox, "results"), "out");
}

#[test]
fn overwrite_keeps_other_files_and_inputs() {
    let sandbox = ["a/notes", "b/.notes", "c/part-00000/part-00000", "d/part-00000", "e/out/part-00000"]
        .into_iter()
        .fold(create_sandbox(), |sandbox, name| sandbox.with_file(name, "keep\n"))
        .with_file("empty/part-00000", "");
    sandbox.capture_stdout("ln -s e/out link");
    let take_snapshot =
        || sandbox.capture_stdout("find . ! -name '.*.crc' -printf '%p %y\n' -type f -exec cksum {} + | sort");
    let before = take_snapshot();
    for (paths, cause) in [
        ("text -o a", "notes is not a job's output"),
        ("text -o b", ".notes is not a job's output"),
        ("text -o c", "part-00000 is not a job's output"),
        ("text -o d/part-00000", "part-00000 is not a job's output"),
        ("text -o 'd*'", "-o must contain none of"),
        ("text d -o d/", "the input"),
        ("e -o e/out", "the input"),
        ("'e/*/part-*' -o \"file://$PWD/e/out\"", "the input"),
        ("link/part-00000 -o e/out", "the input"),
        ("e/out -o link", "the input"),
        ("empty -o empty", "the input"),
    ] {
        sandbox.assert_failure(&format!("mapline submit dedup {paths} --overwrite"), 1, &[cause]);
        assert_eq!(take_snapshot(), before, "{paths}");
    }
}

#[test]
fn a_failed_job_ends_with_the_cause_and_leaves_no_output() {
    let sandbox = create_sandbox()
        .with_file("bad", "A:B\nA:B:C\n")
        .with_file("wide", b"\xff\xfea\0\n\0")
        .with_file("one", "1\tLhasa\n");
    for (job, cause) in [
        ("mutual bad", "bad:2"),
        ("dedup wide", "Hadoop garbles UTF-16LE"),
        ("join one", "--left"),
        ("aggregate --csv --header --by nothing --count orders", "nothing"),
        ("join --left sales --right addresses follows", "follows is in no table"),
        ("dedup nowhere", "nowhere"),
    ] {
        let failure = sandbox.run(&format!("mapline submit {job} -o out")).code(1).stdout("");
        let log = String::from_utf8_lossy(&failure.get_output().stderr);
        let last_lines: Vec<_> = log.lines().rev().take(4).collect();
        assert!(last_lines.iter().any(|line| line.starts_with("mapline: error: ")), "{job}: {log}");
        assert!(last_lines.iter().any(|line| line.contains(cause)), "{job}: {log}");
        assert!(!sandbox.path("out").exists(), "{job}");
    }
}

#[test]
fn a_manual_command_refuses_a_split_without_its_header() {
    let script = format!("{} >&2", format_streaming_command(TABLE_CASES[1], SMALL_SPLITS, ""));
    create_sandbox().assert_failure(&script, 1, &["does not hold the file's header", "mapline submit", WHOLE_FILES]);
}

#[test]
fn a_file_may_be_on_both_sides_of_a_join() {
    let sandbox = create_sandbox();
    let join = "join --csv --header --left-key item --right-key item -r 3 --left";
    for sides in [
        "orders/1.csv --right ./orders/1.csv",
        "orders/2.csv --right orders",
        "'orders/*' --right orders/1.csv",
        "'orders/?.csv' --right 'orders/1*'",
    ] {
        sandbox.capture_stdout(&format!("rm -rf out && mapline submit {join} {sides} -o out {SMALL_SPLITS}"));
        assert_same_as_run(&sandbox, "out", &format!("{join} {sides}"));
    }
    let script = format!("mapline submit {join} orders/1.csv --right $PWD/orders/1.csv -o twice");
    sandbox.assert_failure(&script, 1, &["1.csv would be read twice"]);
}

#[test]
fn a_custom_job_submits_itself() {
    let sandbox = create_sandbox();
    // `cargo test --test hadoop` builds no examples.
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--offline", "--example", "inverted_index", "--target-dir"]);
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    assert!(build.arg(target).current_dir(get_repository_root()).status().unwrap().success());
    symlink(target.join("debug/examples/inverted_index"), sandbox.path("index")).unwrap();
    sandbox.capture_stdout(&format!(
        "./index submit text -r 3 -o out {SMALL_SPLITS} && ./index run text -r 3 -o expected"
    ));
    sandbox.capture_stdout("grep -q 'a:1.b:1' out/part-00000 && diff -r -x '.*.crc' expected out");
    // This job prints its files' names, which a combined split lacks.
    sandbox.capture_stdout("rm -r out expected && mkdir many && split -n l/16 text/b many/");
    sandbox.capture_stdout(
        "./index submit many -o out && ./index run many -o expected && diff -r -x '.*.crc' expected out",
    );
}

/// Commands after which `hadoop` is the file `wrap/hadoop`, and the real one is `$real`.
const USE_WRAPPER: &str = "chmod +x wrap/hadoop; export real=$(command -v hadoop); PATH=$PWD/wrap:$PATH;";

fn create_sandbox_with_wrapper(script: &str) -> Sandbox {
    create_sandbox().with_file("wrap/hadoop", format!("#!/bin/bash\n{script}\n")).with_file("bad", "A:B:C\n")
}

#[test]
fn a_failed_job_keeps_the_same_path_on_another_file_system() {
    let view = "-D fs.defaultFS=viewfs://c/ -D fs.viewfs.mounttable.c.link./user=file://$PWD/cluster";
    let sandbox =
        create_sandbox_with_wrapper(&format!(r#"[[ $1 != fs ]] || set -- fs {view} "${{@:2}}"; exec "$real" "$@""#));
    sandbox.capture_stdout("mkdir -p cluster/$(id -un)/out");
    sandbox.assert_failure(
        &format!("{USE_WRAPPER} mapline submit mutual bad -o out -D fs.defaultFS=file:///"),
        1,
        &["bad:1"],
    );
    sandbox.capture_stdout("test -d cluster/*/out && ! test -e out");
}

#[test]
fn a_failed_job_keeps_the_result_of_a_concurrent_job() {
    let sandbox =
        create_sandbox_with_wrapper(r#""$real" "$@" || { mkdir -p out; echo theirs >out/part-00000; exit 1; }"#);
    sandbox.assert_failure(
        &format!("{USE_WRAPPER} mapline submit mutual bad -o out"),
        1,
        &["bad:1", "may be another job's"],
    );
    assert_eq!(sandbox.read("out/part-00000"), "theirs\n");
}

#[test]
fn overwrite_reads_the_listings_of_other_clusters_and_keeps_a_directory_private() {
    let sandbox = create_sandbox_with_wrapper(
        r#"set -o pipefail; trap 'echo "INFO impl.MetricsSystemImpl: metrics system stopped." >&2' EXIT
        "$real" "$@" | sed -E 's/^([-d]\S{9} +\S+ +\S+ +)\S+/\1domain users/'"#,
    );
    sandbox.assert_failure(
        &format!("{USE_WRAPPER} mapline submit dedup bad -o text --overwrite"),
        1,
        &["a is not a job's output"],
    );
    let submit = format!("({USE_WRAPPER} mapline submit dedup bad -o out --overwrite)");
    assert_eq!(sandbox.capture_stdout(&format!("{submit} && chmod 700 out && {submit} && stat -c %a out")), "700\n");
    assert_same_as_run(&sandbox, "out", "dedup bad");
}

#[test]
fn one_path_on_two_hosts_is_two_tables() {
    let sandbox = create_sandbox().with_file("a/t", "1\torder\n").with_file("b/t", "1\tpen\n");
    let mounts = ["a", "b"].map(|host| format!("-D fs.viewfs.mounttable.{host}.link./data=file://$PWD/{host}"));
    sandbox.capture_stdout(&format!(
        "mapline submit join --left viewfs://a/data --right viewfs://b/data -o out {}",
        mounts.join(" ")
    ));
    assert_eq!(sandbox.read("out/part-00000"), "1\torder\tpen\n");
}

#[test]
fn globs_match_the_files_of_run() {
    let paths = ["a.txt", "b.txt", "c.log", "x,y", "d/t", "d/a/m", "d/a/b/[x]", "d/_temporary/y", "d/.git/z", "d/a/_s"];
    let sandbox =
        paths.into_iter().fold(create_sandbox(), |sandbox, name| sandbox.with_file(name, format!("{name}\n")));
    let job = r#"wordcount 'd/**/*' "$PWD/d/*/*" '**/?x?' '[^a].{txt,log}' '{d,d/a/m}' 'd/?/m' x,y"#;
    sandbox.capture_stdout(&format!("mapline submit {job} -o out"));
    assert_same_as_run(&sandbox, "out", job);
}

#[test]
fn a_missing_locale_a_space_in_the_install_path_and_an_avro_like_header_work() {
    let sandbox = create_sandbox().with_file("订单", "ObjectId,v\na,1\n");
    sandbox.capture_stdout(
        r#"mkdir 'my tools' tmp && cp "$MAPLINE_BIN"/{mapline,aggregate-map,aggregate-reduce} 'my tools'"#,
    );
    let job = "aggregate --csv --header --by ObjectId --count 订单";
    for dry_run_suffix in ["", "--dry-run | sh"] {
        let submit = format!("'my tools/mapline' submit {job} -o 结果 {dry_run_suffix}");
        sandbox.capture_stdout(&format!(
            "rm -rf 结果; unset ${{!LC_*}}; export LANG=xx_XX.UTF-8 TMPDIR=$PWD/tmp; {submit}"
        ));
        assert_same_as_run(&sandbox, "结果", job);
        assert_eq!(list_names(&sandbox, "tmp"), "");
    }
}

#[test]
fn a_failure_is_explained_at_log_level_warn() {
    let sandbox = create_sandbox().with_file("bad", "A:B:C\n");
    sandbox.capture_stdout("mkdir conf && sed s/=INFO/=WARN/ $HADOOP_CONF_DIR/log4j.properties >conf/log4j.properties");
    let log = sandbox.capture_stdout("! HADOOP_CONF_DIR=$PWD/conf mapline submit mutual bad -o out 2>&1").to_string();
    assert!(!log.contains(" INFO ") && log.lines().rev().take(4).any(|line| line.contains("bad:1")), "{log}");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn other_input_formats_are_right_or_refused() {
    let sandbox = create_sandbox().with_file("in/l", "1\ta\n").with_file("in/r", "1\tb\n");
    let select_format = |name: &str| format!("-inputformat org.apache.hadoop.mapred.lib.{name} >&2");
    let wordcount = JobCase::new("wordcount", "", "in");
    let join = JobCase::new("join", "--left in/l --right in/r", "in");
    let hint = "-D stream.map.input.ignoreKey=true";
    sandbox.assert_failure(&format_streaming_command(wordcount, "", &select_format("NLineInputFormat")), 1, &[hint]);
    sandbox.capture_stdout(&format_streaming_command(wordcount, hint, &select_format("NLineInputFormat")));
    assert_same_as_run(&sandbox, "out", "wordcount in");
    sandbox.capture_stdout(&format_streaming_command(wordcount, "", &select_format("CombineTextInputFormat")));
    assert_same_as_run(&sandbox, "out", "wordcount in");
    sandbox.assert_failure(
        &format_streaming_command(join, "", &select_format("CombineTextInputFormat")),
        1,
        &["fix: drop -inputformat"],
    );
}

#[test]
fn a_signal_leaves_nothing() {
    let sandbox = create_sandbox();
    for arguments in ["text -o results/out", "text -o results/out --top 3 -r 2"] {
        let log = hadoop::interrupt_submission(&sandbox, arguments, "blocked");
        assert_eq!(list_names(&sandbox, "results"), "", "{log}");
        assert_eq!(sandbox.capture_stdout("find . -type l"), "");
    }
}

#[test]
fn a_manual_command_packs_unless_hadoop_needs_the_keys() {
    let sandbox = create_sandbox();
    // A packing mapper writes one record with its options, and here one pack.
    let partitioner = "-partitioner org.apache.hadoop.mapred.lib.HashPartitioner -combiner wordcount-reduce";
    for (options, streaming_options, record_count) in
        [("", "", Some(2)), ("--no-combine", "", Some(1202)), ("", partitioner, None)]
    {
        let log = capture_stderr(
            &sandbox,
            &format_streaming_command(JobCase::new("wordcount", options, "text/b"), WHOLE_FILES, streaming_options),
        );
        assert_same_as_run(&sandbox, "out", "wordcount text/b");
        let distinct_word_count = count_lines(&sandbox, "out/part-00000") as u64;
        assert_eq!(
            parse_count(&log, "Map output records="),
            record_count.unwrap_or(distinct_word_count),
            "{options}{streaming_options}"
        );
    }
}

#[test]
fn each_step_is_a_job_and_no_intermediate_directory_is_left() {
    let sandbox = create_sandbox().with_file("stop", "w1\n词2\n100%'\\\n");
    for (job, dry_run_suffix) in
        [("common follows -r 3", ""), ("wordcount text --top 9 --stop-words stop -r 3", "--dry-run | sh")]
    {
        let log = capture_stderr(
            &sandbox,
            &format!("rm -rf 'a,b' && mapline submit {job} -o 'a,b/out' {SMALL_SPLITS} {dry_run_suffix}"),
        );
        assert!(log.matches("Running job: ").count() >= 2, "{log}");
        assert_same_as_run(&sandbox, "a,b/out", job);
        assert_eq!(list_names(&sandbox, "a,b"), "out");
    }
    let log = sandbox.capture_stdout("! mapline submit common follows -r 3 -o a,b/out 2>&1").to_string();
    assert!(log.contains("already exists") && !log.contains("Running job"), "{log}");
}

#[test]
fn a_failed_step_leaves_nothing() {
    let sandbox = create_sandbox_with_wrapper(
        r#"[[ $* != *MAPLINE_STEP=1* ]] || set -- "${@/%--pack/--wrong}"; exec "$real" "$@""#,
    );
    for input in ["bad", "follows"] {
        sandbox.assert_failure(
            &format!("{USE_WRAPPER} mapline submit common {input} -r 2 -o results/out"),
            1,
            &["failed"],
        );
        assert_eq!(list_names(&sandbox, "results"), "");
    }
}

#[test]
fn sorted_parts_are_in_order_and_even() {
    let sandbox = create_sandbox();
    sandbox.capture_stdout(
        "mkdir in && seq 10000 29999 >in/rising && seq 30000 | shuf --random-source in/rising | gzip >in/mixed.gz",
    );
    sandbox.capture_stdout("yes 15000 | head -n 9000 >in/hot; true");
    for (job, dry_run_suffix) in [("sort in --by 1:n", ""), ("sort in", "--dry-run | sh")] {
        sandbox.capture_stdout(&format!(
            "rm -rf results && mapline submit {job} -r 4 -o results/out -D fs.local.block.size=50000 {dry_run_suffix}"
        ));
        hadoop::assert_evenly_sorted(&sandbox, "results/out", job, 4);
        assert_eq!(list_names(&sandbox, "results"), "out");
    }
}

#[test]
fn a_field_that_spans_splits_causes_a_retry_with_whole_files() {
    let rows: String = (0..9).map(|key| format!("k{key},1,\"{}\"\n", "x,5,y\n".repeat(100))).collect();
    let sandbox = create_sandbox().with_file("notes.csv", format!("k,v,note\n{rows}"));
    let job = "aggregate --by k --sum v notes.csv -r 2";
    let log =
        capture_stderr(&sandbox, &format!("mapline submit {job} -o out {SMALL_SPLITS} -D mapred.min.split.size=1"));
    assert!(log.contains("runs again with each file whole"), "{log}");
    assert_same_as_run(&sandbox, "out", job);
}

#[test]
fn two_inputs_and_a_key_are_two_tables() {
    let sandbox = create_sandbox().with_file("orders/0.csv", "order,item,price\n");
    let job = "join orders '商品 表.csv' --key item -r 2";
    sandbox.capture_stdout(&format!("gzip orders/1.csv && mapline submit {job} -o out {SMALL_SPLITS}"));
    assert_same_as_run(&sandbox, "out", job);
}

#[test]
fn one_task_reads_many_small_files() {
    let format_table = |number| format!("\u{feff}k,v\r\nk{},{number}\r\n\r\nk,1", number % 3);
    let sandbox = (0..17)
        .fold(create_sandbox(), |sandbox, number| sandbox.with_file(&format!("in/{number}"), format_table(number)));
    sandbox.capture_stdout(
        "gzip in/3 && bzip2 in/4 && touch in/empty && { echo k,v; seq 300 | sed s/^/big,/; } >in/large",
    );
    let job = "aggregate --by k --sum v in";
    let small_combined_splits = "-D mapreduce.input.fileinputformat.split.maxsize=1000";
    for settings in [small_combined_splits, "--overwrite"] {
        let log = capture_stderr(&sandbox, &format!("mapline submit {job} -o out {settings}"));
        assert!(parse_count(&log, "number of splits:") <= 4 && log.matches("Running job").count() == 1, "{log}");
        assert_same_as_run(&sandbox, "out", job);
    }
    sandbox.assert_failure("mapline submit dedup in out -o out --overwrite", 1, &["the input"]);
    sandbox.assert_failure(&format!("echo ,x >>in/7 && mapline submit {job} -o failed"), 1, &["in/7:4"]);
}

#[test]
fn the_recipe_for_a_chain_works() {
    let page = fs::read_to_string(get_repository_root().join("docs/recipes.md")).unwrap();
    let tables = page
        .lines()
        .filter_map(|line| line.strip_prefix("$ "))
        .filter(|line| line.ends_with("s.csv") && line.contains(" > "));
    let (_, section) = page.split_once("## A job chain on Hadoop").unwrap();
    let chain = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    let script = format!("set -e\n{}\n{chain}", tables.collect::<Vec<_>>().join("\n"));
    assert_eq!(create_sandbox().capture_stdout(&script), "kind,sum_price\ntea,5.5\nrice,4\n");
}

/// Whether a site setting is only a default, or `<final>`.
#[derive(Clone, Copy, PartialEq)]
enum Precedence {
    Default,
    Final,
}

/// A sandbox with `conf/mapred-site.xml`, which [`SUBMIT_WITH_SITE`] uses.
fn create_sandbox_with_site(precedence: Precedence, settings: &[(&str, &str)]) -> Sandbox {
    let is_final = precedence == Precedence::Final;
    let format_property = |(name, value): &(&str, &str)| {
        format!("<property><name>{name}</name><value>{value}</value><final>{is_final}</final></property>")
    };
    let properties: String = settings.iter().map(format_property).collect();
    create_sandbox().with_file("conf/mapred-site.xml", format!("<configuration>{properties}</configuration>"))
}

const SUBMIT_WITH_SITE: &str = "HADOOP_CONF_DIR=$PWD/conf mapline submit";

#[test]
fn site_settings_that_would_change_the_result_are_overridden() {
    let sandbox = create_sandbox_with_site(
        Precedence::Default,
        &[
            ("mapreduce.input.linerecordreader.line.maxlength", "100"),
            ("mapred.partitioner.class", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"),
            ("mapreduce.job.output.key.comparator.class", "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"),
            ("mapreduce.partition.keycomparator.options", "-r"),
            ("mapred.combiner.class", "org.apache.hadoop.mapred.lib.LongSumReducer"),
            ("stream.num.map.output.key.fields", "2"),
            ("stream.map.output.field.separator", ":"),
            ("stream.reduce.input.field.separator", ","),
            ("stream.map.input.field.separator", ","),
            ("stream.map.input.ignoreKey", "true"),
            ("stream.non.zero.exit.is.failure", "false"),
            ("mapreduce.output.fileoutputformat.compress", "true"),
            ("mapreduce.input.fileinputformat.split.minsize.per.node", "100000000"),
        ],
    );
    sandbox.capture_stdout("mkdir in && seq 3000 | split -n r/16 - in/");
    let log = capture_stderr(&sandbox, &format!("{SUBMIT_WITH_SITE} sort in -r 3 -o sorted"));
    assert!(!log.contains("runs again"), "{log}");
    hadoop::assert_evenly_sorted(&sandbox, "sorted", "sort in", 3);

    sandbox.capture_stdout(&format!("{SUBMIT_WITH_SITE} common follows -r 2 -o out && echo A:B:C >bad"));
    sandbox.assert_failure(&format!("{SUBMIT_WITH_SITE} mutual bad -o out --overwrite"), 1, &["bad:1"]);
    assert_same_as_run(&sandbox, "out", "common follows -r 2");
}

#[test]
fn a_final_site_setting_fails_the_job_and_is_named() {
    for (name, value, job, cause) in [
        ("mapreduce.output.fileoutputformat.compress", "true", "sort sales -r 3 -o results/new", "failed"),
        // Hadoop ignores the tasks' failure, so only the end-to-end check stops these jobs.
        ("stream.non.zero.exit.is.failure", "false", "dedup sales -o results/new", "is incomplete"),
        ("stream.non.zero.exit.is.failure", "false", "dedup sales -o results/old --overwrite", "is incomplete"),
    ] {
        let sandbox =
            create_sandbox_with_site(Precedence::Final, &[(name, value)]).with_file("results/old/part-00000", "a\n");
        sandbox.assert_failure(&format!("{SUBMIT_WITH_SITE} {job}"), 1, &[&format!("setting {name} is"), cause]);
        assert_eq!(list_names(&sandbox, "results"), "old");
        assert_eq!(sandbox.read("results/old/part-00000"), "a\n");
    }
}

/// Streaming discards the output of a reducer that gets no record, and with it the header of an empty part file.
#[test]
fn the_shuffle_stays_small_with_many_files_and_empty_partitions() {
    let add_table = |sandbox: Sandbox, index| {
        let rows: String = (0..100).map(|number| format!("g{index},{number},{:0100}\n", 0)).collect();
        sandbox.with_file(&format!("in/{index}"), format!("g,u,note\n{rows}"))
    };
    let sandbox = (0..10).fold(create_sandbox(), add_table);
    let job = "aggregate --by g --distinct u in -r 16";
    let log = capture_stderr(&sandbox, &format!("mapline submit {job} -o out"));
    assert_same_as_run(&sandbox, "out", job);
    for job_log in log.split("Running job").skip(1) {
        assert!(parse_count(job_log, "Map output bytes=") < 50_000, "{job_log}");
    }
}

#[test]
fn a_possible_footer_at_the_end_of_a_split_causes_a_retry_with_whole_files() {
    // Each split ends with rows that could be a footer, but the file does not.
    let rows = "total\t1\n".repeat(600) + &"a\t2\n".repeat(9);
    let sandbox = create_sandbox().with_file("in.tsv", format!("k\tv\n{rows}"));
    let job = "aggregate --by k --sum v in.tsv";
    let log = capture_stderr(&sandbox, &format!("mapline submit {job} -o out {SMALL_SPLITS}"));
    assert!(log.contains("runs again with each file whole"), "{log}");
    assert_same_as_run(&sandbox, "out", job);

    let job = format!("{job} --skip-footer 1");
    let log = capture_stderr(&sandbox, &format!("mapline submit {job} -o skipped {SMALL_SPLITS}"));
    assert_eq!((parse_count(&log, "number of splits:"), log.matches("Running job").count()), (1, 1));
    assert_same_as_run(&sandbox, "skipped", &job);
}

/// Maven's Hadoop has no zstd, and before 3.3.1 no Snappy or LZ4 either.
#[test]
fn hadoop_and_run_read_each_others_codecs() {
    // Each part file has several compression blocks.
    let rows: String = (0..150_000).map(|number| format!("k{},{number}\n", number * 7919 % 10_007)).collect();
    let sandbox = create_sandbox().with_file("in.csv", format!("k,v\n{rows}"));
    let lz4 = "-D mapreduce.output.fileoutputformat.compress=true \
        -D mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.Lz4Codec";
    sandbox.capture_stdout("mapline run dedup --header in.csv -r 2 -o plain");
    for (options, suffix) in
        [("--compress gzip", "gz"), ("--compress bzip2", "bz2"), ("--compress snappy", "snappy"), (lz4, "lz4")]
    {
        sandbox.capture_stdout(&format!("mapline submit dedup --header in.csv -r 2 -o hadoop/{suffix} {options}"));
        let expected_names = format!("_SUCCESS part-00000.{suffix} part-00001.{suffix}");
        assert_eq!(list_names(&sandbox, &format!("hadoop/{suffix}")), expected_names);
        sandbox.capture_stdout(&format!("mapline run dedup --header hadoop/{suffix} -r 2 -o copy --overwrite"));
        sandbox.capture_stdout("diff -r plain copy");
        if options != lz4 {
            sandbox.capture_stdout(&format!("mapline run dedup --header in.csv -r 2 -o run/{suffix} {options}"));
            // Without a header, one of these part files is empty.
            sandbox.capture_stdout(&format!("echo k1,1 | mapline run dedup -r 2 -o small/{suffix} {options}"));
        }
    }
    // `submit` itself decompresses the header of the LZ4 file, which is the first input.
    sandbox.capture_stdout("mapline submit aggregate --by k --count --sum v hadoop/lz4 run -o out");
    assert_same_as_run(&sandbox, "out", "aggregate --by k --count --sum v plain plain plain plain");
    let expected = "cat plain/part-* plain/part-* plain/part-*; printf 'k1,1\\n%.0s' 1 2 3";
    sandbox.capture_stdout(&format!("hadoop fs -text 'run/*/part-*' 'small/*/part-*' | cmp - <({expected})"));
}
