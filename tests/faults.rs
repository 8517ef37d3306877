//! Fault injection: no failure loses data or exits with 0, and memory stays within `--memory`.
//!
//! To pause a job, a script passes it `sync_fifo` as an input. Opening that FIFO for writing blocks until the job opens
//! it.

mod common;

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use assert_cmd::assert::Assert;
use common::Sandbox;
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};

/// A job that would replace `out`, and spills to `spill`.
const OVERWRITING_JOB: &str = "mapline run dedup -o out --overwrite --temp-dir spill";

/// Creates a sandbox with an existing output, and an input that spills under `--memory 256K`.
fn create_fixture() -> Sandbox {
    let sandbox = Sandbox::new().with_file("out/part-00000", "old\n").with_file("out/_SUCCESS", "");
    sandbox.capture_stdout("mkdir spill && mkfifo sync_fifo && seq 300000 >in.txt");
    sandbox
}

#[track_caller]
fn assert_output_unchanged(sandbox: &Sandbox) {
    let state = sandbox.capture_stdout("shopt -s nullglob; find .out* out spill | sort && cat out/*");
    assert_eq!(state, "out\nout/_SUCCESS\nout/part-00000\nspill\nold\n");
}

#[track_caller]
fn assert_fails_cleanly(script: &str, messages: &[&str]) {
    let sandbox = create_fixture();
    sandbox.assert_failure(script, 1, messages);
    assert_output_unchanged(&sandbox);
}

#[test]
fn write_errors_fail_the_job() {
    for script in ["mapline run dedup in.txt", "dedup-map in.txt", "dedup-reduce in.txt", "local.sh dedup in.txt"] {
        assert_fails_cleanly(&format!("{script} >/dev/full"), &["cannot write to standard output: No space left"]);
    }
    let spill = ["cannot spill to spill: File too large", "--temp-dir"];
    assert_fails_cleanly(
        &format!("ulimit -f 64; {OVERWRITING_JOB} in.txt"),
        &["cannot write to", "out: File too large"],
    );
    assert_fails_cleanly(
        &format!("ulimit -f 64; {OVERWRITING_JOB} in.txt --compress gzip -r 2 --threads 4"),
        &["out: File too large"],
    );
    assert_fails_cleanly(&format!("ulimit -f 64; {OVERWRITING_JOB} in.txt --memory 256K"), &spill);
    assert_fails_cleanly("ulimit -f 64; dedup-reduce in.txt --memory 256K --temp-dir spill", &spill);
    assert_fails_cleanly("ulimit -f 64; dedup-map in.txt >records", &["standard output: File too large"]);
    assert_fails_cleanly("mapline run dedup in.txt --temp-dir nowhere", &["cannot spill to nowhere"]);
}

#[test]
fn input_truncated_or_deleted_before_it_is_opened() {
    for (change, message) in [("truncate -s 1000 in.txt", "the file shrank"), ("rm in.txt", "No such file")] {
        let script = format!("{OVERWRITING_JOB} --threads 1 sync_fifo in.txt & {change} >sync_fifo; wait $!");
        // The FIFO stays open until the change is made.
        assert_fails_cleanly(&script, &[&format!("cannot read in.txt: {message}")]);
    }
}

#[test]
fn input_truncated_or_deleted_while_it_is_read() {
    // The mapper blocks early in the file, until its records are read from the pipe.
    let script = |change| {
        format!(
            "seq 2000000 >in.txt; dedup-map --no-combine --threads 2 in.txt | {{ read -r; {change}; dedup-reduce; }} | wc -l >rows"
        )
    };
    assert_fails_cleanly(&script(": >in.txt"), &["the mapper failed: cannot read in.txt: the file shrank"]);
    assert_eq!(create_fixture().capture_stdout(&format!("{} && cat rows", script("rm in.txt"))), "1999999\n");
}

/// Runs `script` as `nobody` if the tests run as root, which ignores permissions. That user may be unable to reach the
/// build directory, so `script` must use a copy of the executable.
fn run_unprivileged(sandbox: &Sandbox, script: &str) -> Assert {
    const NOBODY: u32 = 65534;
    let mut command = sandbox.build_command(script);
    if fs::metadata(sandbox.path("in.txt")).unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY).env("PATH", "/usr/bin:/bin");
    }
    assert_cmd::Command::from_std(command).assert()
}

#[test]
fn output_in_a_write_only_directory_succeeds() {
    let sandbox = Sandbox::with_input("a\n");
    sandbox.capture_stdout("cp \"$MAPLINE_BIN/mapline\" . && chmod -R a+rX . && mkdir -m 333 drop");
    let outcome = run_unprivileged(&sandbox, "./mapline run dedup in.txt -o drop/out");
    let files = sandbox.capture_stdout("chmod u+r drop && find drop | sort");
    outcome.success().stderr("");
    assert_eq!(files, "drop\ndrop/out\ndrop/out/_SUCCESS\ndrop/out/part-00000\n");
    assert_eq!(sandbox.read("drop/out/part-00000"), "a\n");
}

/// A preloaded library that makes `flock` fail, and `fsync` of a directory fail with the error `DIRECTORY_ERRNO`.
const NETWORK_FILE_SYSTEM_SHIM: &str = r#"
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
int flock(int fd, int operation) { write(2, "flock\n", 6); errno = ENOLCK; return -1; }
int fsync(int fd) {
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode)) { errno = DIRECTORY_ERRNO; return -1; }
    return 0;
}"#;

#[test]
fn output_without_flock_or_directory_fsync_succeeds() {
    let create_sandbox = |errno: &str| {
        let sandbox = create_fixture().with_file("shim.c", NETWORK_FILE_SYSTEM_SHIM);
        sandbox.capture_stdout(&format!("cc -shared -fPIC -DDIRECTORY_ERRNO={errno} -o shim.so shim.c"));
        sandbox
    };
    let script = format!("LD_PRELOAD=./shim.so {OVERWRITING_JOB} <<<new");
    for errno in ["EINVAL", "EOPNOTSUPP"] {
        let sandbox = create_sandbox(errno);
        sandbox.run(&script).success().stderr("flock\n");
        assert_eq!(
            sandbox.capture_stdout("shopt -s nullglob; echo .out* out/* && cat out/*"),
            "out/_SUCCESS out/part-00000\nnew\n"
        );

        // Without a lock, an existing staging directory may belong to a running job.
        let sandbox = sandbox.with_file(".out.mapline/new/part-00000", "running\n");
        sandbox.assert_failure(&script, 1, &[".out.mapline exists, and cannot be locked"]);
        assert_eq!(sandbox.read(".out.mapline/new/part-00000"), "running\n");
    }
    let sandbox = create_sandbox("EIO");
    sandbox.assert_failure(&script, 1, &["Input/output error"]);
    assert_output_unchanged(&sandbox);
}

#[test]
fn permission_errors_fail_the_job() {
    for (chmod_arguments, message) in [
        ("000 d/in.txt", "cannot read d/in.txt"),
        ("000 d", "cannot read d"),
        ("555 .", "cannot write to"),
        // Like a mount point, `out` cannot be renamed. Nothing writes to the FIFO, so the job must fail before it
        // reads.
        ("555 out && mv sync_fifo d", "out: it cannot be replaced"),
    ] {
        let sandbox = create_fixture().with_file("d/in.txt", "a\n");
        sandbox
            .capture_stdout(&format!("cp \"$MAPLINE_BIN/mapline\" . && chmod -R a+rwX . && chmod {chmod_arguments}"));
        let outcome = run_unprivileged(&sandbox, &format!("./{OVERWRITING_JOB} d"));
        sandbox.capture_stdout("chmod u+rwx . d out");
        outcome.code(1).stderr(predicates::str::is_match(format!("{message}.*: Permission denied")).unwrap());
        assert_output_unchanged(&sandbox);
    }
}

#[test]
fn truncated_or_corrupt_compressed_input_fails() {
    let sandbox = create_fixture();
    let text = &sandbox.read("in.txt")[..50_000];
    let encoders: [(&str, Box<dyn Read>); 4] = [
        ("gz", Box::new(GzEncoder::new(text, Compression::fast()))),
        ("deflate", Box::new(ZlibEncoder::new(text, Compression::fast()))),
        ("bz2", Box::new(bzip2::read::BzEncoder::new(text, bzip2::Compression::fast()))),
        ("zst", Box::new(zstd::stream::read::Encoder::new(text, 1).unwrap())),
    ];
    for (suffix, mut encoder) in encoders {
        let (name, mut member) = (format!("corrupt.{suffix}"), Vec::new());
        let len = encoder.read_to_end(&mut member).unwrap();
        for truncated_len in [0, 1, 5, len / 2, len - 8, len - 4, len - 1, len + 1, len + 5, 2 * len - 1] {
            fs::write(sandbox.path(&name), &member.repeat(2)[..truncated_len]).unwrap();
            let script = format!(
                "{OVERWRITING_JOB} --skip-bad {name} # the first {truncated_len} bytes of two streams of {len}"
            );
            sandbox.assert_failure(&script, 1, &[&format!("cannot read {name}: ")]);
        }
        // Invert one byte of the data, or of the checksum. The zstd encoder writes no checksum.
        for offset in [len / 2, len - 3].into_iter().filter(|_| suffix != "zst") {
            fs::write(sandbox.path(&name), [&member[..offset], &[!member[offset]], &member[offset + 1..]].concat())
                .unwrap();
            sandbox.assert_failure(
                &format!("{OVERWRITING_JOB} --skip-bad {name}"),
                1,
                &[&format!("cannot read {name}: ")],
            );
        }
    }
    assert_output_unchanged(&sandbox);
}

#[test]
fn closed_output_pipe_is_not_an_error() {
    let sandbox = create_fixture();
    for script in [
        "mapline run dedup in.txt --memory 1M --threads 4 --temp-dir spill",
        "yes 1 | dedup-map --no-combine; test ${PIPESTATUS[1]} = 0",
        "dedup-reduce in.txt",
        "sort -o sorted in.txt; dedup-reduce --sorted sorted",
    ] {
        sandbox.run(&format!("{{ {script}; }} | head -n 1")).success().stdout("1\n").stderr("");
    }
    assert_output_unchanged(&sandbox);
}

#[test]
fn signal_keeps_the_existing_output_and_leaves_no_files() {
    for (name, signal) in [("HUP", 1), ("INT", 2), ("QUIT", 3), ("TERM", 15), ("KILL", 9)] {
        let sandbox = create_fixture();
        // The tests themselves may have been started with signals ignored.
        let script = format!("ulimit -c 0; exec env --default-signal {OVERWRITING_JOB} --memory 256K");
        let mut job = sandbox.build_command(&script).stdin(Stdio::piped()).spawn().unwrap();
        // This far exceeds a pipe's capacity, so the job has spilled when the write returns.
        job.stdin.as_ref().unwrap().write_all(&sandbox.read("in.txt")).unwrap();
        sandbox.capture_stdout(&format!("kill -{name} {}", job.id()));
        // `wait` closes the job's input, as Ctrl-C does in a pipeline.
        assert_eq!(job.wait().unwrap().signal(), Some(signal));
        if name == "KILL" {
            assert_eq!(sandbox.capture_stdout("ls -A spill; cat out/*"), "old\n");
            // The next job removes the staging directory, even if it fails.
            sandbox.assert_failure(&format!("{OVERWRITING_JOB} <<<$'\\x1f\\x8b\\x08'"), 1, &["gzip"]);
        }
        assert_output_unchanged(&sandbox);
    }
}

#[test]
fn ignored_signal_stays_ignored() {
    for name in ["HUP", "INT", "QUIT", "TERM"] {
        let script = format!(
            "trap '' {name}; {OVERWRITING_JOB} sync_fifo & {{ kill -{name} $!; echo new; }} >sync_fifo; wait $! && cat out/*"
        );
        assert_eq!(create_fixture().capture_stdout(&script), "new\n");
    }
}

#[test]
fn backup_of_a_killed_job_is_restored() {
    let killed = "mkdir -p .out.mapline/new && mv out .out.mapline/old";
    assert_fails_cleanly(&format!("{killed} && mapline run dedup in.txt -o out"), &["out exists already"]);
}

#[test]
fn thousands_of_files_with_few_descriptors() {
    let sandbox =
        (0..3000).fold(create_fixture(), |sandbox, n| sandbox.with_file(&format!("d/{n}"), format!("{}\n", n % 2000)));
    let expected = sandbox.capture_stdout("seq 0 1999 | sort");
    for script in [
        "mapline run dedup d --threads 4",
        "mapline run dedup d --threads 4 -o parts -r 100 && cat parts/* | sort",
        "dedup-map d/* --threads 4 | dedup-reduce --threads 4",
    ] {
        assert_eq!(sandbox.capture_stdout(&format!("ulimit -n 32; {script}")), expected, "{script}");
    }
    let few_descriptors = "ulimit -n 4; mapline run dedup in.txt --memory 256K --temp-dir spill";
    assert_fails_cleanly(few_descriptors, &["cannot spill to spill: Too many open files"]);
}

#[test]
fn count_overflow_is_an_error() {
    let print_max_count = format!("printf 'a\\t%s\\n' {}", u64::MAX);
    assert_eq!(
        create_fixture().capture_stdout(&format!("{print_max_count} 0 | wordcount-reduce")),
        format!("a\t{}\n", u64::MAX)
    );
    for options in ["", "--sorted"] {
        assert_fails_cleanly(&format!("{print_max_count} 1 | wordcount-reduce {options}"), &["a count overflows"]);
        assert_fails_cleanly(
            &format!("{print_max_count}0 | wordcount-reduce {options}"),
            &["standard input:1", "not a count"],
        );
    }
}

#[test]
fn corrupt_pack_is_an_error() {
    let sandbox = Sandbox::new();
    let pack = sandbox.capture_stdout("seq 1000 | dedup-map --pack | grep -a mapline:pack:").to_vec();
    let (value_start, middle) = (pack.iter().position(|&byte| byte == b'\t').unwrap() + 1, pack.len() / 2);
    let changed = [&pack[..middle], b"zzzz", &pack[middle + 4..]].concat();
    for damaged in
        [&pack[..value_start], &pack[..value_start + 4], &changed, &[pack.trim_ascii_end(), b"more\n"].concat()]
    {
        Sandbox::with_input(damaged).assert_failure(
            "dedup-reduce in.txt",
            1,
            &["in.txt:1: a pack of records is damaged"],
        );
    }
}

/// Runs `job` on `in.txt` with `--memory 32M`, and returns its peak resident set size.
fn measure_peak_kilobytes(sandbox: &Sandbox, job: &str) -> u64 {
    let mut command = sandbox.build_command(&format!("exec {job} in.txt --memory 32M --temp-dir . --stats 2>stats"));
    let mut job = command.stdout(Stdio::piped()).spawn().unwrap();
    let (mut rows, mut peak) = (job.stdout.take().unwrap(), None);
    // The job cannot exit while its remaining output exceeds the pipe's capacity.
    while io::copy(&mut (&mut rows).take(1 << 20), &mut io::sink()).unwrap() > 0 {
        let status = fs::read_to_string(format!("/proc/{}/status", job.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM:"));
        peak = peak.max(line.map(|line| line.split_whitespace().nth(1).unwrap().parse().unwrap()));
    }
    assert!(job.wait().unwrap().success());
    peak.unwrap()
}

fn read_spilled_bytes(sandbox: &Sandbox) -> u64 {
    sandbox.capture_stdout("sed -n 's/^bytes spilled: //p' stats").to_string().trim().parse().unwrap()
}

#[test]
fn memory_limit_holds_for_every_input_shape() {
    let padding = "x".repeat(90);
    for (shape, job, lines) in [
        ("distinct lines", "dedup", format!("seq -f '%.0f{padding}' 800000")),
        ("tiny records", "wordcount", "seq 5000000".into()),
        ("long lines", "dedup", "for n in {1..200}; do printf '%s%0400000d\\n' $((n % 9)) $n; done".into()),
        ("one huge key", "join", format!("echo 1 Lhasa; seq -f 'f%.0f{padding}\t1' 800000")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.capture_stdout(&format!("{{ {lines}; }} >in.txt"));
        let run = measure_peak_kilobytes(&sandbox, &format!("mapline run {job} --threads 2"));
        assert!(read_spilled_bytes(&sandbox) > 40 << 20, "{shape} would fit");
        sandbox.capture_stdout(&format!("{job}-map in.txt --memory 4M >records && mv records in.txt"));
        let reduce = measure_peak_kilobytes(&sandbox, &format!("{job}-reduce --threads 2"));
        assert!(run.max(reduce) <= 40 << 10, "{shape}: {run} KB to run, {reduce} KB to reduce");
    }
}

#[test]
fn memory_limit_holds_for_one_huge_group() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout(&format!("seq -f 'k\t%.0f{}' 800000 >in.txt", "x".repeat(90)));
    for job in [
        "sort --per 1 --by 2:r --rank",
        "sort --top 700000",
        "aggregate --by 1 --list 2",
        "aggregate --by 2 --distinct 1",
        "wordcount --top 700000",
    ] {
        let peak = measure_peak_kilobytes(&sandbox, &format!("mapline run {job} --threads 2"));
        assert!(peak <= 40 << 10 && read_spilled_bytes(&sandbox) > 40 << 20, "{job}: {peak} KB");
    }
}

#[test]
fn blank_lines_and_malformed_rows_use_bounded_memory() {
    let limit_memory = |job: &str| format!("(ulimit -d 150000; mapline run {job} --memory 16M)");
    let blank = r"head -c 200M /dev/zero | tr '\0' '\n'; printf 'f 1\n1 x\n'";
    assert_eq!(Sandbox::new().capture_stdout(&format!("({blank}) | {}", limit_memory("join"))), "f\tx\n");
    for (input, options, message) in [
        (r"printf x; head -c 30M /dev/zero | tr '\0' '\t'", "", "more than 1048576 fields"),
        // This input is infinite.
        (r#"echo 'a,"b'; yes c,d"#, "--csv", "does not close"),
    ] {
        let script = format!("({input}) | {}", limit_memory(&format!("aggregate --count {options}")));
        Sandbox::new().assert_failure(&script, 1, &["standard input:1", message]);
    }
}

#[test]
fn terminated_mapper_fails_its_reducer() {
    // The mapper blocks on the FIFO after it has printed some records.
    for signal in ["TERM", "HUP"] {
        let mapper =
            format!("dedup-map --no-combine in.txt sync_fifo >records & exec 3>sync_fifo; kill -{signal} $!; wait $!");
        create_fixture().assert_failure(&format!("{mapper}; dedup-reduce records"), 1, &["ended by a signal"]);
    }
    create_fixture().assert_failure("dedup-map in.txt | head -c -3 | dedup-reduce", 1, &["the last record is cut off"]);
}

#[test]
fn huge_lines_with_a_common_prefix_are_spilled_at_most_twice() {
    let (prefix, sandbox) = ("x".repeat(1 << 20), Sandbox::new());
    let lines = |order: fn(usize) -> usize| (0..150).map(|n| format!("{prefix} {:03}\n", order(n))).collect::<String>();
    let sandbox = sandbox.with_file("in.txt", lines(|n| n * 7919 % 150));
    let peak = measure_peak_kilobytes(&sandbox, "mapline run dedup --threads 1");
    assert!(peak <= 44 << 10, "{peak} KB");
    assert!(read_spilled_bytes(&sandbox) <= 301 << 20, "{}", sandbox.read("stats"));
    assert!(sandbox.capture_stdout("mapline run dedup --memory 32M in.txt") == lines(|n| n));
}

#[test]
fn default_memory_respects_the_address_space_limit() {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout(&format!("seq -f '%.0f{}' 600000 >in.txt", "x".repeat(400)));
    for limit in ["-v", "-d"] {
        let script = format!("ulimit {limit} 200000; mapline run dedup in.txt -o out --overwrite --threads 4");
        assert_eq!(sandbox.capture_stdout(&format!("{script} --temp-dir . && cat out/* | wc -l")), "600000\n");
    }
}

#[test]
fn thread_count_is_limited_by_memory() {
    // The job cannot exit while its output fills the pipe. One thread more may report progress.
    let script = "mapline run dedup in.txt --threads 2000 --memory 1M >sync_fifo & exec <sync_fifo
        read -r; ls /proc/$!/task | wc -l; cat >/dev/null; wait $!";
    let threads: usize = create_fixture().capture_stdout(script).to_string().trim().parse().unwrap();
    assert!(threads <= 4 + 1, "{threads}");
}
