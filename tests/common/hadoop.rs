//! Inputs and assertions for the tests that need a real Hadoop.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::{env, fs};

use bstr::ByteSlice;

use crate::common::{Sandbox, get_bin_directory};

/// A job with its options, and inputs that [`create_sandbox`] provides.
#[derive(Clone, Copy)]
pub struct JobCase {
    pub job: &'static str,
    pub options: &'static str,
    pub inputs: &'static str,
}

impl JobCase {
    pub const fn new(job: &'static str, options: &'static str, inputs: &'static str) -> Self {
        Self { job, options, inputs }
    }

    /// The arguments for `mapline run` or `mapline submit`.
    pub fn format_arguments(&self) -> String {
        format!("{} {} {}", self.job, self.options, self.inputs)
    }
}

pub const SINGLE_STEP_CASES: [JobCase; 6] = [
    JobCase::new("wordcount", "", "text"),
    JobCase::new("dedup", "", "text/a"),
    JobCase::new("merge", "", "text/a text/b"),
    JobCase::new("join", "", "factories addresses"),
    JobCase::new("mutual", "", "follows"),
    JobCase::new("aggregate", "--by 1 --count --sum 2 --mean 2", "sales"),
];

/// `header`, and 600 rows that `format_row` makes from a random number below 300 and one below 40.
fn generate_rows(header: &str, seed: u64, format_row: impl Fn(u32, u32) -> String) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..600).fold(header.to_owned(), |text, _| text + &format_row(random.u32(..300), random.u32(..40)) + "\n")
}

/// A sandbox with inputs for every job.
pub fn create_sandbox() -> Sandbox {
    assert!(env::var_os("HADOOP_STREAMING_JAR").is_some(), "these tests need Hadoop: run them under scripts/hadoop.sh");
    // Bytes that are special to Hadoop, to the record escaping, or to a locale.
    let special_bytes = b"\xef\xbb\xbfa A\r\nk\t\nk\nk\tv\rx\x01y \x10I \0\n\n\xb1\xb1\xbe\xa9\n";
    let words = generate_rows("中文 é\n", 1, |a, b| format!("w{a} 词{b}"));
    Sandbox::new()
        .with_file("text/a", [special_bytes, words.as_bytes()].concat())
        .with_file("text/b", generate_rows("", 2, |a, b| format!("w{a}\t词{b}")) + "no newline")
        .with_file("factories", generate_rows("name id\n", 3, |a, b| format!("Works {b}x\t{a}")))
        .with_file("addresses", generate_rows("id city\n", 4, |a, b| format!("{a}\t城{b}区")))
        .with_file("follows", generate_rows("# who, whom\n", 5, |a, b| format!("u{}:u{b},u{}", a % 40, a / 8)))
        .with_file("sales", generate_rows("", 6, |a, b| format!("g{b}\t{a}.{b}")))
        .with_file("orders/1.csv", generate_rows("order,item,price\n", 7, |a, b| format!("o{b},p{a},{a}.5")))
        .with_file("orders/2.csv", generate_rows("order,item,price\n", 8, |a, b| format!("\"o,{b}\",p{a},{b}")))
        .with_file("商品 表.csv", generate_rows("item,名称\n", 9, |a, b| format!("p{},\"pen \"\"{b}\"\"\"", a + 100)))
}

/// Runs `script`, which must succeed, and returns its standard error.
#[track_caller]
pub fn capture_stderr(sandbox: &Sandbox, script: &str) -> String {
    sandbox.run(script).success().get_output().stderr.to_str_lossy().into_owned()
}

/// The number after the last `label` in a client's `log`. The local runner prints each task's counters first.
#[track_caller]
pub fn parse_count(log: &str, label: &str) -> u64 {
    let (_, remainder) = log.rsplit_once(label).unwrap_or_else(|| panic!("no {label:?} in {log}"));
    remainder.lines().next().unwrap().parse().unwrap()
}

pub fn count_lines(sandbox: &Sandbox, path: &str) -> usize {
    sandbox.read(path).find_iter("\n").count()
}

/// Asserts that the directory `output` has the same files as `mapline run ARGUMENTS` writes, and is not empty.
#[track_caller]
pub fn assert_same_as_run(sandbox: &Sandbox, output: &str, arguments: &str) {
    sandbox.capture_stdout(&format!("mapline run {arguments} -o expected --overwrite && grep -q . expected/part-*"));
    sandbox.capture_stdout(&format!("diff -r -x '.*.crc' expected {output}"));
}

/// Asserts that the part files of `output`, concatenated, equal the output of `mapline run ARGUMENTS`, and that none
/// has twice the average number of lines.
#[track_caller]
pub fn assert_evenly_sorted(sandbox: &Sandbox, output: &str, arguments: &str, part_count: usize) {
    sandbox.capture_stdout(&format!("cat {output}/part-* | cmp - <(mapline run {arguments})"));
    let line_counts: Vec<_> =
        (0..part_count).map(|index| count_lines(sandbox, &format!("{output}/part-{index:05}"))).collect();
    let total_count: usize = line_counts.iter().sum();
    assert!(line_counts.iter().all(|count| count * part_count < 2 * total_count), "{line_counts:?}");
}

/// Creates `bin/mapline`, whose `submit` distributes `scripts` in place of the executables that they are named after.
///
/// In a script, `$real` stands for the path of the real executable, and `$sandbox` for that of the sandbox.
pub fn install_wrappers(sandbox: &Sandbox, scripts: &[(&str, &str)]) {
    sandbox.capture_stdout(r#"mkdir -p bin && cp "$MAPLINE_BIN/mapline" bin"#);
    for (name, script) in scripts {
        let script = script.replace("$real", get_bin_directory().join(name).to_str().unwrap());
        let script = script.replace("$sandbox", sandbox.path(".").to_str().unwrap());
        fs::write(sandbox.path(&format!("bin/{name}")), format!("#!/bin/bash\n{script}\n")).unwrap();
    }
    sandbox.capture_stdout("chmod +x bin/*");
}

/// Submits `wordcount ARGUMENTS` with a last reducer that never finishes, and sends SIGTERM to `submit` once it has
/// printed `trigger`. Returns its standard error.
pub fn interrupt_submission(sandbox: &Sandbox, arguments: &str, trigger: &str) -> String {
    // The loop ends with a broken pipe when the task's JVM exits.
    let blocking_reducer = r#"[[ ${MAPLINE_STEP:-1} == 1 ]] || exec "$real"
        cat >/dev/null && yes row | head -n 100000
        while echo reporter:status:blocked >&2; do sleep 0.2; done"#;
    install_wrappers(sandbox, &[("wordcount-map", r#"exec "$real" "$@""#), ("wordcount-reduce", blocking_reducer)]);
    let mut command = sandbox.build_command(&format!("exec bin/mapline submit wordcount {arguments}"));
    let mut submit = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut log = String::new();
    for line in BufReader::new(submit.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if line.contains(trigger) && !log.contains(trigger) {
            sandbox.capture_stdout(&format!("kill {}", submit.id()));
        }
        log += &(line + "\n");
    }
    assert_eq!(submit.wait().unwrap().signal(), Some(15), "{log}");
    log
}
