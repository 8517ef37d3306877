//! [`Sandbox`]: a temporary directory in which tests run shell commands against the built executables.
#![allow(dead_code, reason = "each test crate uses a subset")]

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use bstr::{BStr, BString};
use predicates::str::contains;
use tempfile::TempDir;

/// The jobs that require no option and use Hadoop's hash partitioner.
pub const CLASSIC_JOBS: [&str; 5] = ["wordcount", "dedup", "merge", "join", "mutual"];

const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);

/// Returns the name of every job, which is also the name of its directory in `fixtures`.
pub fn list_jobs() -> Vec<String> {
    let entries = fs::read_dir(get_repository_root().join("fixtures")).unwrap();
    let jobs: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    let executable_count = fs::read_dir(get_repository_root().join("src/bin")).unwrap().count();
    assert_eq!(executable_count, 2 * jobs.len() + 1, "expected `mapline`, and a mapper and a reducer for each fixture");
    jobs
}

pub fn encode_gbk(text: &str) -> Vec<u8> {
    let (bytes, _, _) = encoding_rs::GBK.encode(text);
    bytes.into()
}

pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Returns the directory of the executables under test: `MAPLINE_TEST_BIN` if it is set, otherwise Cargo's.
pub fn get_bin_directory() -> PathBuf {
    match env::var_os("MAPLINE_TEST_BIN") {
        Some(directory) => directory.into(),
        None => Path::new(env!("CARGO_BIN_EXE_mapline")).parent().unwrap().to_owned(),
    }
}

/// A temporary working directory. Its commands have the executables and `scripts` on their `PATH`.
pub struct Sandbox {
    directory: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { directory: TempDir::new().unwrap() }
    }

    /// Creates a sandbox whose file `in.txt` contains `input`.
    pub fn with_input(input: impl AsRef<[u8]>) -> Self {
        Self::new().with_file("in.txt", input)
    }

    /// Writes `content` to the relative path `name`, and creates its parent directories.
    pub fn with_file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Returns the absolute path of `name`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Returns the content of the file `name`.
    pub fn read(&self, name: &str) -> BString {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}")).into()
    }

    /// Builds a command that runs `script` in this directory, with bash, `pipefail` and the C locale.
    pub fn build_command(&self, script: &str) -> std::process::Command {
        let mut search_path = vec![get_bin_directory(), get_repository_root().join("scripts")];
        search_path.extend(env::split_paths(&env::var_os("PATH").unwrap()));
        let mut command = std::process::Command::new("bash");
        command
            .args(["-o", "pipefail", "-c", script])
            .current_dir(self.directory.path())
            .env("PATH", env::join_paths(search_path).unwrap())
            .env("MAPLINE_BIN", get_bin_directory())
            .env("LC_ALL", "C");
        command
    }

    /// Runs `script` with empty standard input.
    pub fn run(&self, script: &str) -> Assert {
        let mut command = Command::from_std(self.build_command(script));
        command.write_stdin("").timeout(COMMAND_TIMEOUT).assert().append_context("script", script.to_owned())
    }

    /// Asserts that `script` succeeds, and returns its standard output.
    #[track_caller]
    pub fn capture_stdout(&self, script: &str) -> BString {
        self.run(script).success().get_output().stdout.clone().into()
    }

    /// Asserts that `script` exits with `exit_code`, with no standard output and all `substrings` on standard error.
    #[track_caller]
    pub fn assert_failure(&self, script: &str, exit_code: i32, substrings: &[&str]) {
        assert!(!substrings.is_empty(), "a failure test must check the error message");
        let mut assertion = self.run(script).code(exit_code).stdout("");
        for &substring in substrings {
            assertion = assertion.stderr(contains(substring));
        }
    }

    /// Asserts that `job` prints `expected` in every local execution mode.
    #[track_caller]
    pub fn assert_output(&self, job: &str, options: &str, inputs: &str, expected: impl AsRef<[u8]>) {
        for script in get_local_commands(job, options, inputs) {
            assert_eq!(self.capture_stdout(&script), BStr::new(&expected), "{script}");
        }
    }

    /// Asserts that `job` fails in every local execution mode, with all `substrings` on standard error.
    #[track_caller]
    pub fn assert_job_fails(&self, job: &str, options: &str, inputs: &str, substrings: &[&str]) {
        for script in get_local_commands(job, options, inputs) {
            self.assert_failure(&script, 1, substrings);
        }
    }
}

/// Calls [`Sandbox::assert_output`] for each `(options, input, expected output)`.
#[track_caller]
pub fn assert_cases<T: AsRef<[u8]>>(job: &str, cases: &[(&str, T, T)]) {
    for (options, input, expected) in cases {
        Sandbox::with_input(input).assert_output(job, options, "in.txt", expected);
    }
}

/// Calls [`Sandbox::assert_job_fails`] for each `(options, input, substrings of the error message)`.
#[track_caller]
pub fn assert_cases_fail<T: AsRef<[u8]>>(job: &str, cases: &[(&str, T, &[&str])]) {
    for (options, input, substrings) in cases {
        Sandbox::with_input(input).assert_job_fails(job, options, "in.txt", substrings);
    }
}

/// Returns one script per local execution mode. Each prints the result of `job` on standard output.
pub fn get_local_commands(job: &str, options: &str, inputs: &str) -> Vec<String> {
    let mapper = format!("{job}-map {options} {inputs}");
    let reducer = format!("{job}-reduce {options}");
    vec![
        format!("mapline run {job} {options} {inputs}"),
        format!("mapline run {job} {options} {inputs} --threads 1 -o out --overwrite && cat out/part-* out/_SUCCESS"),
        format!("{mapper} | sort | {reducer} --sorted"),
        format!("{mapper} | sort -r | {reducer}"),
        format!("{mapper} --pack | {reducer}"),
        format!("local.sh {job} {inputs} -- {options}"),
    ]
}
