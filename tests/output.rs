//! The output of `mapline run`: standard output, part files, compression, and the safety of `--overwrite`.

mod common;

use std::fs;
use std::io::Read;

use bstr::BString;
use common::Sandbox;

/// Prints the name and content of each file in `out`.
const PRINT_OUTPUT: &str = "for file in $(ls -A out); do echo \"[$file]\"; cat out/$file; done";
const EXISTING_OUTPUT: &str = "[_SUCCESS]\n[part-00000]\nold\n";

fn create_existing_output() -> Sandbox {
    Sandbox::with_input("new\n").with_file("out/part-00000", "old\n").with_file("out/_SUCCESS", "")
}

#[test]
fn stdout_contains_only_the_result() {
    Sandbox::with_input("b a b\n").run("mapline run wordcount in.txt").success().stdout("a\t1\nb\t2\n").stderr("");
}

#[test]
fn output_directory_has_every_part_file_and_a_success_marker() {
    for (input, options, expected) in [
        ("b\na\n", "-o out", "[_SUCCESS]\n[part-00000]\na\nb\n"),
        ("b\na\n", "-o ./out/ --overwrite", "[_SUCCESS]\n[part-00000]\na\nb\n"),
        ("c\nb\na\n", "-o out -r 2", "[_SUCCESS]\n[part-00000]\na\nc\n[part-00001]\nb\n"),
        ("b\n", "-o out -r 3", "[_SUCCESS]\n[part-00000]\nb\n[part-00001]\n[part-00002]\n"),
        ("a\n", "-o out -r 3", "[_SUCCESS]\n[part-00000]\n[part-00001]\n[part-00002]\na\n"),
        ("", "-o out -r 2", "[_SUCCESS]\n[part-00000]\n[part-00001]\n"),
    ] {
        let sandbox = Sandbox::with_input(input);
        sandbox.run(&format!("mapline run dedup in.txt {options}")).success().stdout("").stderr("");
        assert_eq!(sandbox.capture_stdout(PRINT_OUTPUT), expected, "{options}");
        assert_eq!(sandbox.capture_stdout("ls -A"), "in.txt\nout\n");
    }
}

#[test]
fn output_directory_is_valid_input() {
    let script = "mapline run dedup in.txt -o new/deep/out -r 5 && mapline run wordcount new";
    assert_eq!(Sandbox::with_input("a b\nb\nb\n").capture_stdout(script), "a\t1\nb\t2\n");
}

#[test]
fn existing_output_path_is_rejected() {
    for create_command in ["mkdir out", "touch out", "ln -s nowhere out", "mapline run dedup in.txt -o out"] {
        let script = format!("{create_command} && mapline run dedup in.txt -o out");
        Sandbox::with_input("a\n").assert_failure(&script, 1, &["out exists already", "--overwrite"]);
    }
    Sandbox::with_input("a\n").assert_failure(
        "mapline run dedup in.txt -o in.txt/out",
        1,
        &["cannot write to", "in.txt/out"],
    );
}

#[test]
fn overwrite_removes_all_existing_output_files() {
    let hadoop_file_names = ["part-00007", "part-r-00000", "part-m-00001.gz", ".part-00000.crc", "._SUCCESS.crc"];
    for target in ["out", "link"] {
        let sandbox = hadoop_file_names
            .iter()
            .fold(create_existing_output(), |sandbox, name| sandbox.with_file(&format!("out/{name}"), ""));
        sandbox.capture_stdout(&format!("ln -s out link && mapline run dedup in.txt -o {target} --overwrite"));
        assert_eq!(sandbox.capture_stdout(PRINT_OUTPUT), "[_SUCCESS]\n[part-00000]\nnew\n");
        assert_eq!(sandbox.capture_stdout("ls -AF"), "in.txt\nlink@\nout/\n");
    }
}

#[test]
fn failed_job_keeps_the_existing_output() {
    let sandbox = create_existing_output();
    sandbox.assert_failure("mapline run aggregate --sum 1 in.txt -o out --overwrite", 1, &["in.txt:1"]);
    assert_eq!(sandbox.capture_stdout(PRINT_OUTPUT), EXISTING_OUTPUT);
    assert_eq!(sandbox.capture_stdout("ls -A"), "in.txt\nout\n");
}

#[test]
fn overwrite_rejects_a_directory_with_other_files() {
    for (create_command, name) in [
        ("touch", "notes.txt"),
        ("touch", ".hidden"),
        ("touch", "part-1"),
        ("touch", "part-00000.bak"),
        ("mkdir", "part-00001"),
        ("ln -s ../in.txt", "part-00001"),
    ] {
        let sandbox = create_existing_output();
        let script = format!("{create_command} out/{name} && mapline run dedup in.txt -o out --overwrite");
        sandbox.assert_failure(&script, 1, &["will not overwrite", &format!("{name} is not a job's output")]);
        assert_eq!(sandbox.capture_stdout(&format!("rm -r out/{name} && {PRINT_OUTPUT}")), EXISTING_OUTPUT);
    }
    let sandbox = Sandbox::with_input("a\n").with_file("out", "user data");
    sandbox.assert_failure(
        "mapline run dedup in.txt -o out --overwrite",
        1,
        &["will not overwrite", "Not a directory"],
    );
    assert_eq!(sandbox.read("out"), "user data");
}

#[test]
fn overwrite_rejects_a_directory_that_contains_the_input() {
    let sandbox = create_existing_output();
    sandbox.capture_stdout("ln -s out link");
    for job in [
        "dedup out",
        "dedup .",
        "dedup 'out/part-*'",
        "dedup link/part-00000",
        "dedup <out/part-00000",
        "join --left in.txt --right out",
    ] {
        sandbox.assert_failure(
            &format!("mapline run {job} -o out --overwrite"),
            1,
            &["will not overwrite", "holds the input"],
        );
        assert_eq!(sandbox.capture_stdout(PRINT_OUTPUT), EXISTING_OUTPUT);
    }
}

#[test]
fn overwrite_does_not_widen_permissions() {
    for (set_modes, expected_modes) in [
        ("chmod 700 out", "700\n644\n644\n"),
        ("chmod 2750 out; chmod 640 out/*", "2750\n640\n640\n"),
        ("chmod 777 out; chmod 400 out/*", "777\n600\n600\n"),
    ] {
        let script = format!(
            "umask 022; chmod 644 out/*; {set_modes}; mkfifo in; mapline run dedup in -o out --overwrite &
            stat -c %a .out.mapline >in; wait $! && stat -c %a out out/* && cat out/*"
        );
        // Opening the FIFO blocks until the job runs, so its only row is the mode of its staging directory.
        assert_eq!(create_existing_output().capture_stdout(&script), format!("{expected_modes}700\n"), "{set_modes}");
    }
}

#[test]
fn staging_directory_with_other_files_is_not_deleted() {
    for user_file in
        [".out.mapline", ".out.mapline/notes", ".out.mapline/lock", ".out.mapline/new/a", ".out.mapline/old/a/b"]
    {
        let sandbox = Sandbox::with_input("a\n").with_file(user_file, "user data");
        sandbox.assert_failure(
            "mapline run dedup in.txt -o out",
            1,
            &[".out.mapline exists, and is not a job's staging directory"],
        );
        assert_eq!(sandbox.read(user_file), "user data");
    }
    let sandbox = create_existing_output();
    sandbox.assert_failure(
        "mkdir .new.mapline; ln -s ../out .new.mapline/new; mapline run dedup -o new",
        1,
        &["not a job's staging directory"],
    );
    assert_eq!(sandbox.capture_stdout(PRINT_OUTPUT), EXISTING_OUTPUT);
}

#[test]
fn backup_that_cannot_be_restored_is_kept() {
    // A job was killed between its two renames, and then another program created `out`.
    let sandbox = create_existing_output()
        .with_file(".out.mapline/old/part-00000", "only")
        .with_file(".out.mapline/new/_SUCCESS", "");
    sandbox.assert_failure(
        "mapline run dedup in.txt -o out --overwrite",
        1,
        &["the earlier output is in", ".out.mapline/old"],
    );
    assert_eq!(sandbox.read(".out.mapline/old/part-00000"), "only");
    assert_eq!(sandbox.capture_stdout(PRINT_OUTPUT), EXISTING_OUTPUT);
}

#[test]
fn commit_fails_if_output_directory_is_created_during_job() {
    for (options, concurrent_command, message, remaining_files) in [
        ("", "mkdir out", "exists already", ""),
        ("--overwrite", "mkdir out; echo user data >out/notes", "notes is not a job's output", "[notes]\nuser data\n"),
    ] {
        // Opening the FIFO blocks until the job opens it, which is after it has checked the output path.
        let script =
            format!("mkfifo in; mapline run dedup in -o out {options} & {{ {concurrent_command}; }} >in; wait $!");
        let sandbox = Sandbox::new();
        sandbox.assert_failure(&script, 1, &[message]);
        assert_eq!(sandbox.capture_stdout(PRINT_OUTPUT), remaining_files);
    }
}

#[test]
fn concurrent_job_with_the_same_output_directory_fails() {
    let script = "mkfifo in; mapline run dedup in -o out & exec 3>in
        mapline run dedup in.txt -o out; second=$?
        echo first >&3; exec 3>&-; wait $! && exit $second";
    let sandbox = Sandbox::with_input("second\n");
    sandbox.assert_failure(script, 1, &["another job is writing there"]);
    assert_eq!(sandbox.capture_stdout(PRINT_OUTPUT), "[_SUCCESS]\n[part-00000]\nfirst\n");
}

#[test]
fn stats_prints_the_counters() {
    let sandbox = Sandbox::with_input(b"a b\n\n\xff\nb\n");
    let get_stats = |script: &str| {
        sandbox.capture_stdout(&format!(
            "{script} --stats 2>&1 >/dev/null | grep -E '^(lines|records|bytes (read|spilled))'"
        ))
    };
    assert_eq!(
        get_stats("mapline run wordcount --lowercase --skip-bad in.txt"),
        "bytes read: 9\nbytes spilled: 0\nlines read: 4\nlines skipped: 1\nrecords written: 2\n"
    );
    let spilled = get_stats("seq 200000 | mapline run dedup --memory 256K").to_string();
    assert!(spilled.contains("records written: 200000\n") && !spilled.contains("spilled: 0"), "{spilled}");
}

#[test]
fn usage_errors_exit_with_2() {
    for (arguments, message) in [
        ("", "Usage"),
        ("run sum in.txt", "sum"),
        ("run dedup in.txt --fast", "--fast"),
        ("run dedup in.txt -r 2", "-r 2 needs -o"),
        ("run dedup in.txt -r 0 -o out", "--reducers"),
        ("run dedup in.txt --overwrite", "--output"),
        ("run dedup in.txt --memory 1K", "the minimum is 256K"),
        ("run dedup in.txt --compress gzip", "--output"),
        ("run dedup in.txt -o out --compress rar", "gzip, bzip2, zstd, snappy"),
        ("run dedup in.txt --threads 0", "--threads"),
    ] {
        let sandbox = Sandbox::with_input("a\n");
        sandbox.assert_failure(&format!("mapline {arguments}"), 2, &[message]);
        assert_eq!(sandbox.capture_stdout("ls -A"), "in.txt\n");
    }
}

#[test]
fn lowered_thread_count_is_reported() {
    let sandbox = Sandbox::with_input("a\n");
    sandbox.run("mapline run dedup in.txt --threads 32 --memory 8M").success().stdout("a\n").stderr("");
    let note = "mapline: note: --threads 32 is lowered to 4: each thread needs 256K of --memory\n";
    sandbox.run("mapline run dedup in.txt --threads 32 --memory 1M").success().stdout("a\n").stderr(note);
}

/// Decompresses a part file with another implementation than mapline's reader.
fn decompress_part(sandbox: &Sandbox, path: &str) -> BString {
    let compressed = fs::read(sandbox.path(path)).unwrap();
    // Only Hadoop's block format has no header.
    assert!(!compressed.is_empty() || path.ends_with(".snappy"), "{path} has no header");
    let mut plain = Vec::new();
    match path.rsplit_once('.').unwrap().1 {
        "gz" => _ = flate2::read::MultiGzDecoder::new(&compressed[..]).read_to_end(&mut plain).unwrap(),
        "bz2" => _ = bzip2::read::MultiBzDecoder::new(&compressed[..]).read_to_end(&mut plain).unwrap(),
        "zst" => plain = zstd::decode_all(&compressed[..]).unwrap(),
        "snappy" => plain = decompress_hadoop_snappy(&compressed),
        suffix => panic!("unexpected suffix {suffix}"),
    }
    plain.into()
}

/// Each block is its uncompressed length, and then chunks that each start with their compressed length.
fn decompress_hadoop_snappy(mut compressed: &[u8]) -> Vec<u8> {
    let read_length =
        |bytes: &mut &[u8]| u32::from_be_bytes(bytes.split_off(..4).unwrap().try_into().unwrap()) as usize;
    let mut plain = Vec::new();
    while !compressed.is_empty() {
        let block_end = plain.len() + read_length(&mut compressed);
        while plain.len() < block_end {
            let chunk_length = read_length(&mut compressed);
            plain.extend(
                snap::raw::Decoder::new().decompress_vec(compressed.split_off(..chunk_length).unwrap()).unwrap(),
            );
        }
    }
    plain
}

#[test]
fn compressed_parts_decompress_to_the_plain_parts() {
    // The first job has many blocks in each part, the second has a header and an empty part, and the third has no rows.
    for job in ["dedup numbers", "aggregate --by name --count in.txt", "dedup /dev/null"] {
        let sandbox = Sandbox::with_input("name,age\nAda,36\n");
        let command = format!("mapline run {job} -r 2 --threads 4 --memory 4M");
        sandbox.capture_stdout(&format!("seq 100000 >numbers && {command} -o plain"));
        for (codec, suffix) in [("gzip", "gz"), ("bzip2", "bz2"), ("zstd", "zst"), ("snappy", "snappy")] {
            let file_names =
                sandbox.capture_stdout(&format!("{command} -o out --overwrite --compress {codec} && ls -A out"));
            assert_eq!(file_names, format!("_SUCCESS\npart-00000.{suffix}\npart-00001.{suffix}\n"));
            for part in ["part-00000", "part-00001"] {
                let actual = decompress_part(&sandbox, &format!("out/{part}.{suffix}"));
                assert!(actual == sandbox.read(&format!("plain/{part}")), "{job}: {part}.{suffix}");
            }
            sandbox.capture_stdout("cmp <(mapline run dedup out) <(mapline run dedup plain)");
        }
    }
}

#[test]
fn range_partitions_are_balanced_and_independent_of_resources() {
    // Each line occurs three times, and equal lines stay in one part.
    let sandbox = Sandbox::new();
    sandbox
        .capture_stdout("{ seq 40000; seq 40000; seq 40000; } >in.txt && sort in.txt | split -d -a 5 -l 30000 - part-");
    for resources in ["--threads 1", "--threads 32 --memory 8M", "--memory 256K"] {
        sandbox.capture_stdout(&format!("mapline run sort in.txt -r 4 -o out --overwrite {resources}"));
        sandbox.capture_stdout("for part in part-0000{0..3}; do cmp $part out/$part || exit; done");
    }
}

#[test]
fn range_partitioning_in_memory_needs_no_temporary_file() {
    let script =
        "seq 200000 >in.txt && TMPDIR=missing mapline run sort in.txt -r 3 -o out --memory 1G && cat out/* | wc -l";
    assert_eq!(Sandbox::new().capture_stdout(script), "200000\n");
}
