//! Programs that cannot start, fail or leave processes running, and signals.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use bstr::ByteSlice;

use crate::common::Sandbox;
use crate::{PATHS, STREAMING, assert_streaming_fails, run_job};

/// The status lines of the processes that the file `pids` lists, and that are still running.
fn list_running_processes(sandbox: &Sandbox) -> String {
    assert!(!sandbox.read("pids").is_empty());
    sandbox.capture_stdout("for pid in $(cat pids); do grep -sv ') Z ' /proc/$pid/stat; done; true").to_string()
}

/// Quotes `script` as a value of `-mapper` that runs it in a shell.
fn format_shell_command(script: &str) -> String {
    format!("'sh -c \"{script}\"'")
}

#[test]
fn program_that_cannot_start_is_diagnosed() {
    let sandbox = Sandbox::with_input("a\n")
        .with_file("plain", "#!/bin/sh\ncat\n")
        .with_file("crlf", "#!/bin/sh\r\ncat\r\n")
        .with_file("env-crlf", "#!/usr/bin/env sh\r\ncat\r\n")
        .with_file("missing", "#!/opt/no/python\n")
        .with_file("env-missing", "#!/usr/bin/env no-such-python\n")
        .with_file("no-shebang.py", "print(1)\n")
        .with_file("bom.py", "\u{feff}#!/usr/bin/python3\nprint(1)\n");
    for (options, expected_texts) in [
        ("-mapper $PWD/plain", ["has no execute permission", "chmod +x"]),
        ("-mapper plain", ["plain is not in the task's working directory", "-files"]),
        ("-mapper 'sh plain'", ["plain is not in the task's working directory", "-files"]),
        ("-mapper nowhere", ["nowhere", "nor on PATH"]),
        ("-files crlf -mapper crlf", ["CRLF", "LF line ends"]),
        ("-files env-crlf -mapper cat -reducer env-crlf", ["CRLF", "reduce task 0"]),
        ("-files missing -mapper missing", ["the interpreter /opt/no/python", "is missing"]),
        ("-files env-missing -mapper env-missing", ["the interpreter no-such-python", "is missing"]),
        ("-files no-shebang.py -mapper no-shebang.py", ["no-shebang.py has no #! line", "#!/usr/bin/env python3"]),
        ("-files bom.py -mapper bom.py", ["bom.py has a byte-order mark", "without a BOM"]),
        ("-mapper 'cat | sort'", ["starts no shell", "sh -c"]),
    ] {
        assert_streaming_fails(&sandbox, options, 1, &expected_texts);
    }
}

#[test]
fn program_failure_fails_the_job() {
    let sandbox = Sandbox::with_input("a\n".repeat(1 << 20));
    let format_mapper = |script| format!("-mapper {}", format_shell_command(script));
    for (options, expected_texts) in [
        (format_mapper("cat; printf oops >&2; exit 3"), &["map task 0 (in.txt)", "exit code 3", "stderr: oops"][..]),
        (format_mapper("kill -9 $$"), &["SIGKILL", "exit code 137"]),
        (format_mapper("kill 0"), &["SIGTERM"]),
        ("-mapper cat -combiner false".into(), &["the combiner `false` failed"]),
        ("-mapper 'sed d' -reducer false".into(), &["reduce task 0", "part-00000", "exit code 1"]),
        ("-mapper 'head -n 1'".into(), &["the mapper", "ended before its input did"]),
        ("-mapper cat -reducer true".into(), &["the reducer", "ended before its input did"]),
        ("-D mapred.task.timeout=100 -mapper 'sleep 9999'".into(), &["neither read nor printed for 100ms"]),
        ("-mapper 'cat /dev/zero'".into(), &["a line of more than 256 MiB"]),
        (format_mapper("seq -f reporter:counter:g,%g,1 999 >&2; cat"), &["more than 120 counters"]),
        (
            format_mapper("[ $mapred_task_partition = 0 ] && sleep 9999") + " -input in.txt --threads 2",
            &["map task 1", "exit code 1"],
        ),
    ] {
        assert_streaming_fails(&sandbox, &options, 1, expected_texts);
    }
    let ignoring_exit_code = format!("-D stream.non.zero.exit.is.failure=false {}", format_mapper("wc -l; exit 3"));
    assert_eq!(run_job(&sandbox, &ignoring_exit_code), "1048576\t\n|");
    assert_eq!(run_job(&Sandbox::with_input("a\nb\n"), "-mapper 'head -n 1' -reducer 'echo x'"), "x\t\n|");
}

#[test]
fn large_standard_error_is_truncated() {
    let script = "head -c 50000000 /dev/zero >&2; echo >&2; seq 1000000 >&2; exit 1";
    let result = Sandbox::with_input("a\n")
        .with_file("s", script)
        .run(&format!("{STREAMING} -files s -mapper s {PATHS}"))
        .code(1);
    let stderr = result.get_output().stderr.as_bstr();
    assert!(stderr.len() < 5000 && stderr.ends_with(b"  stderr: 999999\n  stderr: 1000000\n"), "{stderr}");
}

#[test]
fn output_of_a_child_is_read_after_the_program_has_exited() {
    // The child prints nothing until the script has been reaped, and for a further two seconds.
    let script = "#!/bin/bash\nexec > >(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; sleep 2; cat)\ncat\n";
    let sandbox = Sandbox::with_input("a\t1\nb\t2\n").with_file("s", script);
    assert_eq!(run_job(&sandbox, "-files s -mapper s -reducer s"), "a\t1\nb\t2\n|");
}

#[test]
fn idle_child_that_holds_the_output_open_times_out() {
    for start_child in ["sleep 9999 &", "setsid sleep 9999 <&3 &"] {
        let sandbox = Sandbox::with_input("a\n")
            .with_file("s", format!("exec 3<&0; {start_child} echo $! >$PIDS; cat"))
            .with_file("pids", "");
        let options = "-D mapreduce.task.timeout=3000 -files s -mapper s -cmdenv PIDS=$PWD/pids";
        assert_streaming_fails(&sandbox, options, 1, &["keeps its standard output open", ">/dev/null &"]);
        assert_eq!(list_running_processes(&sandbox), "", "{start_child}");
    }
}

#[test]
fn background_processes_are_killed() {
    for start_child in ["sleep 9999 >/dev/null &", "setsid sleep 9999 <&3 >/dev/null &", "yes >&2 &"] {
        let sandbox =
            Sandbox::with_input("a\n").with_file("s", format!("exec 3<&0; {start_child} echo $! >$PIDS; cat"));
        assert_eq!(run_job(&sandbox, "-files s -mapper s -cmdenv PIDS=$PWD/pids"), "a\t\n|", "{start_child}");
        assert_eq!(list_running_processes(&sandbox), "", "{start_child}");
    }
}

#[test]
fn child_inherited_from_the_shell_is_not_killed() {
    let sandbox = Sandbox::with_input("a\n");
    sandbox.capture_stdout(&format!("sleep 9999 >&- 2>&- & echo $! >pids; exec mapline streaming -mapper cat {PATHS}"));
    assert_ne!(list_running_processes(&sandbox), "");
    sandbox.capture_stdout("kill $(cat pids)");
}

#[test]
fn exit_codes_are_read_with_sigchld_ignored() {
    let sandbox = Sandbox::with_input("a\n");
    let command = format!("env --ignore-signal=CHLD {STREAMING} {PATHS}");
    sandbox.assert_failure(&format!("{command} -mapper false"), 1, &["exit code 1"]);
    assert_eq!(sandbox.capture_stdout(&format!("{command} -mapper cat -reducer cat && cat out/part-*")), "a\t\n");
}

#[test]
fn signal_leaves_no_process_or_file() {
    for (signal_name, signal_number) in [("HUP", 1), ("INT", 2), ("QUIT", 3), ("TERM", 15), ("KILL", 9)] {
        // After SIGKILL, only the watchdog can clean up, and it knows only the process groups.
        let is_kill = signal_name == "KILL";
        let leave_group = if is_kill { "" } else { "setsid" };
        let script = format!("{leave_group} sleep 9999 & echo $$ $! >$PIDS; echo started >&2; wait");
        let sandbox = Sandbox::with_input("a\n").with_file("s", script);
        // SIGINT and SIGQUIT are inherited as ignored under `cargo test &`. SIGQUIT must not leave a core file.
        let command = format!(
            "ulimit -c 0; exec env --default-signal {STREAMING} -files s -mapper cat -reducer s \
             -cmdenv PIDS=$PWD/pids {PATHS}"
        );
        let mut job = sandbox.build_command(&command).stderr(Stdio::piped()).spawn().unwrap();
        let mut messages = BufReader::new(job.stderr.take().unwrap()).lines();
        assert_eq!(messages.next().unwrap().unwrap(), "started");
        sandbox.capture_stdout(&format!("kill -{signal_name} {}", job.id()));
        assert_eq!(job.wait().unwrap().signal(), Some(signal_number));
        if is_kill {
            // Wait for the watchdog. The output's staging directory remains until the next job removes it.
            let is_cleanup_pending =
                "grep -sv ') Z ' $(printf '/proc/%s/stat ' $(cat pids)) | grep . || ls -d mapline-*";
            sandbox.capture_stdout(&format!(
                "set +o pipefail; while {is_cleanup_pending}; do sleep 0.01; done; rm -r .out.mapline"
            ));
        }
        assert_eq!(list_running_processes(&sandbox), "", "{signal_name}");
        assert_eq!(sandbox.capture_stdout("ls -A"), "in.txt\npids\ns\n", "{signal_name}");
    }
}
