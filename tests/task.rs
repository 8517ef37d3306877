//! The executables in the environment that Hadoop gives a task. No Java is needed.

mod common;

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use bstr::ByteSlice;
use common::Sandbox;

const MAP_TASK: &str = "mapreduce_task_attempt_id=attempt_1_0001_m_000000_0 mapreduce_task_ismap=true";
const REDUCE_TASK: &str = "mapreduce_task_attempt_id=attempt_1_0001_r_000000_0 mapreduce_task_ismap=false";

/// Asserts that `command` succeeds with a peak resident size near 100 MB. Its standard error goes to the file `log`.
#[cfg(target_os = "linux")]
fn assert_memory_is_bounded(sandbox: &Sandbox, environment: &str, command: &str) {
    let mut task = sandbox.build_command(&format!("TMPDIR=. {environment} exec {command} 2>log")).spawn().unwrap();
    let status_path = format!("/proc/{}/status", task.id());
    let mut peak_kilobytes = 0;
    while task.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(&status_path).unwrap_or_default();
        let field = status.split_once("VmHWM:").and_then(|(_, remainder)| remainder.split_whitespace().next());
        peak_kilobytes = field.map_or(peak_kilobytes, |kilobytes| kilobytes.parse().unwrap());
        thread::sleep(Duration::from_millis(2));
    }
    assert!(task.wait().unwrap().success(), "{command}: {}", sandbox.read("log"));
    assert!((1..115u64 << 10).contains(&peak_kilobytes), "{command} used {peak_kilobytes} KB");
}

/// Writes the file `large`: 240 MB of distinct lines in ascending order, each `prefix` and 48 digits.
#[cfg(target_os = "linux")]
fn write_large_file(sandbox: &Sandbox, prefix: &str) {
    let mut file = BufWriter::new(File::create(sandbox.path("large")).unwrap());
    (0..4_800_000).for_each(|number| writeln!(file, "{prefix}{number:048}").unwrap());
    file.flush().unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn task_memory_is_bounded_with_many_keys() {
    let sandbox = Sandbox::new();
    write_large_file(&sandbox, "k");
    assert_memory_is_bounded(&sandbox, MAP_TASK, "dedup-map <large >/dev/null");
    assert_memory_is_bounded(&sandbox, REDUCE_TASK, "dedup-reduce <large >out");
    sandbox.capture_stdout("cmp large out");
    assert_memory_is_bounded(&sandbox, MAP_TASK, "dedup-map --pack <large >packs");
    assert_memory_is_bounded(&sandbox, REDUCE_TASK, "dedup-reduce <packs >out");
    sandbox.capture_stdout("cmp large out && grep 'bytes spilled,[1-9]' log");
}

#[test]
#[cfg(target_os = "linux")]
fn task_memory_is_bounded_with_one_huge_key() {
    let sandbox = Sandbox::new().with_file("small", "k\tx\n");
    write_large_file(&sandbox, "k\t");
    for pack in ["", "--pack"] {
        let options = format!("--left small --right large --select 1.1,2.2 {pack}");
        for file in ["small", "large"] {
            let environment =
                format!("{MAP_TASK} mapreduce_map_input_file=file:/{file} mapreduce_job_working_dir=file:/");
            let command = format!("join-map {options} <{file} >{file}.records");
            if file == "large" {
                assert_memory_is_bounded(&sandbox, &environment, &command);
            } else {
                sandbox.capture_stdout(&format!("{environment} {command}"));
            }
        }
        // There is one key, so the records are sorted once the control records are first.
        sandbox.capture_stdout(r"{ grep -ah $'^\x01' *.records; grep -ahv $'^\x01' *.records; true; } >sorted");
        assert_memory_is_bounded(&sandbox, REDUCE_TASK, &format!("join-reduce {options} <sorted >out"));
        sandbox.capture_stdout("cmp large out && grep 'bytes spilled,[1-9]' log");
    }
}

#[test]
fn an_idle_task_reports_its_status() {
    let sandbox = Sandbox::new();
    for (environment, program) in [(MAP_TASK, "wordcount-map"), (REDUCE_TASK, "wordcount-reduce")] {
        let mut command = sandbox.build_command(&format!("{environment} mapreduce_task_timeout=200 exec {program}"));
        let mut task = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(task.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || io::BufRead::lines(stderr).for_each(|line| _ = sender.send(line.unwrap())));
        for _ in 0..3 {
            // This is shorter than the default heartbeat interval.
            let line = lines.recv_timeout(Duration::from_secs(20)).unwrap();
            assert_eq!(line, "reporter:status:0 lines read, 0 records written");
        }
        assert!(task.wait().unwrap().success());
    }
}

#[test]
fn a_users_text_cannot_start_a_reporter_line() {
    let forged = "reporter:counter:forged,name,x";
    let sandbox = Sandbox::with_input(format!("{forged}\n{forged}\r{forged}\nAcme\t1\n{forged}\n"))
        .with_file("key", format!("a\x10J{forged}\x10M{forged}\t\r{forged}\n"))
        .with_file("failed", format!("\x01mapline:failed:\t\x10J{forged}\x10M{forged}\n"));
    for (script, code) in [
        (format!("{MAP_TASK} join-map <in.txt"), 1),
        (format!("{MAP_TASK} join-map --skip-bad <in.txt"), 0),
        (format!("{MAP_TASK} mapreduce_map_input_file=$'a\\n{forged}\\r{forged}' join-map <in.txt"), 1),
        (format!("{MAP_TASK} aggregate-map --header --by $'a\\n{forged}' --count <key"), 1),
        (format!("{REDUCE_TASK} wordcount-reduce <key"), 1),
        (format!("{REDUCE_TASK} wordcount-reduce <failed"), 1),
    ] {
        let stderr = sandbox.run(&script).code(code).get_output().stderr.clone();
        assert!(stderr.contains_str("forged"), "{script}: {}", stderr.as_bstr());
        let reporter_line =
            stderr.split(|byte| b"\r\n".contains(byte)).find(|line| line.starts_with(forged.as_bytes()));
        assert_eq!(reporter_line.map(<[u8]>::as_bstr), None, "{script}");
    }
}

/// Hadoop's `HashPartitioner` for a `Text` key.
fn compute_partition(record: &[u8], reducer_count: usize) -> usize {
    let key = record.iter().take_while(|&&byte| byte != b'\t');
    let hash = key.fold(1i32, |hash, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()));
    (hash & i32::MAX) as usize % reducer_count
}

/// The packs among a mapper's `records`, without the control records that carry its options.
fn iter_packs(records: &[u8]) -> impl Iterator<Item = &[u8]> {
    records.lines().filter(|record| record.starts_with(b"\x01mapline:pack:"))
}

#[test]
fn a_pack_has_the_partition_of_its_records() {
    for reducer_count in [1, 2, 3, 7, 31, 32, 62, 961, 1000, 29_791, 65_536] {
        let sandbox = Sandbox::with_input((0..40).map(|number| format!("{number}中\u{1}\n")).collect::<String>());
        let map = format!("{MAP_TASK} mapreduce_job_reduces={reducer_count} dedup-map <in.txt");
        let mut record_count = 0;
        for pack in iter_packs(&sandbox.capture_stdout(&format!("{map} --pack"))) {
            fs::write(sandbox.path("pack"), pack).unwrap();
            for record in sandbox.capture_stdout("dedup-reduce pack | dedup-map").lines() {
                assert_eq!(
                    compute_partition(record, reducer_count),
                    compute_partition(pack, reducer_count),
                    "{reducer_count} reducers"
                );
                record_count += 1;
            }
        }
        assert_eq!(record_count, 40);
    }
}

#[test]
fn a_mapper_refuses_lines_with_offsets_in_front() {
    let sandbox = Sandbox::with_input("a\n");
    let map = |format: &str, settings: &str| {
        format!(
            "{MAP_TASK} mapred_input_format_class=org.apache.hadoop.mapred.{format} {settings} wordcount-map <in.txt"
        )
    };
    for script in [map("lib.NLineInputFormat", ""), map("TextInputFormat", "stream_map_input_ignoreKey=false")] {
        sandbox.assert_failure(&format!("{script} >records"), 1, &["fix: add -D stream.map.input.ignoreKey=true"]);
    }
    for script in [map("lib.NLineInputFormat", "stream_map_input_ignoreKey=true"), map("TextInputFormat", "")] {
        assert_eq!(sandbox.capture_stdout(&format!("{script} | wordcount-reduce")), "a\t1\n");
    }
}

#[test]
fn a_mapper_refuses_a_name_that_its_locale_has_garbled() {
    let script =
        format!("{MAP_TASK} mapreduce_map_input_file='file:/??' join-map --left /订单 --right '/*' <in.txt >records");
    Sandbox::with_input("1\ta\n").assert_failure(&script, 1, &["garbled", "-D mapreduce.map.env=LC_ALL="]);
}

#[test]
fn a_mapper_packs_automatically_only_for_its_reducer_and_the_default_shuffle() {
    let sandbox = Sandbox::with_input("a\n");
    let default_settings = "mapreduce_job_reduces=2 stream_map_streamprocessor=.%2Fdedup-map+--trim stream_reduce_streamprocessor=%2Fbin%2Fdedup-reduce";
    for (change, option, expects_packs) in [
        ("", "", true),
        ("stream_num_map_output_key_fields=1", "", true),
        ("", "--no-pack", false),
        ("", "--no-combine", false),
        ("mapreduce_job_reduces=0", "", false),
        ("stream_reduce_streamprocessor=cat", "", false),
        ("stream_reduce_streamprocessor=wordcount-reduce", "", false),
        ("stream_reduce_streamprocessor=sh+-c+dedup-reduce", "", false),
        ("stream_map_streamprocessor=sh+-c+dedup-map", "", false),
        ("mapred_combiner_class=PipeCombiner", "", false),
        ("mapred_partitioner_class=KeyFieldBasedPartitioner", "", false),
        ("mapreduce_job_output_key_comparator_class=KeyFieldBasedComparator", "", false),
        ("stream_num_map_output_key_fields=2", "", false),
        ("stream_map_output_field_separator=.", "", false),
    ] {
        let records =
            sandbox.capture_stdout(&format!("{MAP_TASK} {default_settings} {change} dedup-map {option} <in.txt"));
        assert!(if expects_packs { iter_packs(&records).count() == 1 } else { records == "a\n" }, "{change}{option}");
    }
}

#[test]
fn each_file_of_a_combined_split_has_its_own_header() {
    let environment =
        format!("{MAP_TASK} mapred_input_format_class=org.apache.hadoop.mapred.lib.CombineTextInputFormat");
    let sandbox = Sandbox::with_input("0\tk\tv\n8\ta\t1\n13\ta\t2\n0\tk\tv\n4\tb\t3\n")
        .with_file("avro", "0\ta\n0\tObj\x01\x02\x16avro.schema\0\n");
    let job = "--by k --sum v";
    let sums = sandbox.capture_stdout(&format!("{environment} aggregate-map {job} <in.txt | aggregate-reduce {job}"));
    assert_eq!(sums, "k\tsum_v\na\t3\nb\t3\n");
    sandbox.assert_failure(&format!("{environment} wordcount-map <avro >records"), 1, &["Avro"]);
}

#[test]
fn a_padded_or_hexadecimal_reducer_count_is_parsed_as_hadoop_parses_it() {
    let sandbox = Sandbox::with_input((0..40).map(|number| format!("{number}\n")).collect::<String>());
    for value in [" 3 ", "0x3"] {
        let records =
            sandbox.capture_stdout(&format!("{MAP_TASK} mapreduce_job_reduces='{value}' dedup-map --pack <in.txt"));
        let partitions: Vec<_> = iter_packs(&records).map(|pack| compute_partition(pack, 3)).collect();
        assert_eq!(partitions, [0, 1, 2], "{value}");
    }
}

#[test]
fn a_task_rejects_an_effective_setting_that_can_change_the_result() {
    let sandbox = Sandbox::with_input("a\n");
    let submitted = "MAPLINE_SETTINGS=mapreduce.job.reduces%3D1 MAPLINE_INPUT_COUNT=1 mapreduce_job_reduces=' 1'";
    for task in [format!("{MAP_TASK} dedup-map <in.txt >out"), format!("{REDUCE_TASK} dedup-reduce <in.txt >out")] {
        for (name, value, is_allowed_without_submit) in [
            ("mapreduce.input.linerecordreader.line.maxlength", "10000", false),
            ("mapreduce.map.failures.maxpercent", " 5", false),
            ("stream.joindelay.milli", "1", false),
            ("stream.non.zero.exit.is.failure", "FALSE", true),
            ("mapred.partitioner.class", "KeyFieldBasedPartitioner", true),
            ("textinputformat.record.delimiter", ";", true),
            ("mapreduce.job.reduces", "2", true),
            ("mapreduce.input.fileinputformat.inputdir", "file:/extra,file:/in", true),
        ] {
            let script = format!("{}='{value}' {task}", name.replace('.', "_"));
            sandbox.assert_failure(&format!("{submitted} {script}"), 1, &[name, "<final>"]);
            if is_allowed_without_submit {
                sandbox.capture_stdout(&script);
            } else {
                sandbox.assert_failure(&script, 1, &[&format!("fix: add -D {name}=")]);
            }
        }
        let neutral_settings =
            r"mapreduce_map_failures_maxpercent=' 0 ' mapreduce_input_fileinputformat_inputdir='a\,b'";
        let log = sandbox.capture_stdout(&format!("{{ {submitted} {neutral_settings} {task}; }} 2>&1"));
        assert!(log.ends_with(b",tasks completed,1\n"), "{log}");
    }
}
