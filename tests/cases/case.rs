//! [`Case`]: one row of a table of test cases, and the runner of such a table.

use std::process::Output;

use bstr::{BString, ByteSlice};

use crate::common::{Sandbox, get_local_commands};

/// A job, its input and its expected result. A case with both an output and an error passes with either.
#[derive(Default)]
pub struct Case {
    name: &'static str,
    job: &'static str,
    options: &'static str,
    files: Vec<(&'static str, Vec<u8>)>,
    /// The input arguments. The default is the names of all `files`.
    inputs: Option<&'static str>,
    expected_output: Option<BString>,
    /// Substrings of the expected error message.
    expected_error: &'static [&'static str],
    /// A substring of standard error after a successful run.
    expected_note: &'static str,
    is_single_reducer: bool,
}

impl Case {
    /// `command` is the name of a job, optionally followed by its options in shell syntax.
    pub fn new(name: &'static str, command: &'static str) -> Self {
        let (job, options) = command.split_once(' ').unwrap_or((command, ""));
        Self { name, job, options, ..Self::default() }
    }

    /// Adds the file `in.txt`.
    pub fn with_input(self, content: impl AsRef<[u8]>) -> Self {
        self.with_file("in.txt", content)
    }

    pub fn with_file(mut self, name: &'static str, content: impl AsRef<[u8]>) -> Self {
        self.files.push((name, content.as_ref().to_vec()));
        self
    }

    pub fn with_input_arguments(self, inputs: &'static str) -> Self {
        Self { inputs: Some(inputs), ..self }
    }

    /// Excludes the run with three reducers, for output with several part files that each have a header.
    pub fn with_single_reducer(self) -> Self {
        Self { is_single_reducer: true, ..self }
    }

    pub fn expect_output(self, output: impl AsRef<[u8]>) -> Self {
        Self { expected_output: Some(output.as_ref().into()), ..self }
    }

    pub fn expect_error(self, substrings: &'static [&'static str]) -> Self {
        Self { expected_error: substrings, ..self }
    }

    pub fn expect_note(self, substring: &'static str) -> Self {
        Self { expected_note: substring, ..self }
    }

    /// Returns one script per execution mode.
    fn get_scripts(&self) -> Vec<String> {
        let Self { job, options, .. } = self;
        let file_names: Vec<_> = self.files.iter().map(|&(name, _)| name).collect();
        let inputs = self.inputs.map_or_else(|| file_names.join(" "), str::to_owned);
        let mut scripts = get_local_commands(job, options, &inputs);
        if !self.expected_error.is_empty() {
            return scripts;
        }
        if inputs == "in.txt" && !options.contains("--left") {
            scripts.push(format!("cat in.txt | {job}-map {options} | sort | {job}-reduce {options}"));
        }
        if self.is_single_reducer {
            return scripts;
        }
        let run = format!("mapline run {job} {options} {inputs}");
        scripts.push(match *job {
            // `local.sh` runs these two jobs with one reducer only.
            "sort" => format!("{run} -r 3 -o parts && cat parts/part-*"),
            "common" => format!("{run} -r 3 -o parts && sort parts/part-*"),
            _ => format!(
                "{run} -r 3 -o parts && local.sh {job} -r 3 -o harness {inputs} -- {options} && diff -r parts harness && {run}"
            ),
        });
        scripts
    }

    fn is_expected(&self, result: &Output) -> bool {
        if result.status.success() {
            return self.expected_output.as_ref().is_some_and(|expected| *expected == result.stdout)
                && result.stderr.contains_str(self.expected_note);
        }
        !self.expected_error.is_empty()
            && self.expected_error.iter().all(|substring| result.stderr.contains_str(substring))
            && result.stdout.is_empty()
            && !result.stderr.contains_str("panicked")
            && !result.stderr.contains_str("unexpected argument")
    }

    /// Describes the first execution mode with an unexpected result, if there is one.
    fn find_failure(&self) -> Option<String> {
        let sandbox =
            self.files.iter().fold(Sandbox::new(), |sandbox, (name, content)| sandbox.with_file(name, content));
        for script in self.get_scripts() {
            let result = sandbox.run(&script).get_output().clone();
            if !self.is_expected(&result) {
                let Self { name, expected_output, expected_error, expected_note, .. } = self;
                return Some(format!(
                    "{name}: {script}\n  expected output {expected_output:?}, error {expected_error:?}, \
                     note {expected_note:?}\n  got {result:?}"
                ));
            }
        }
        None
    }
}

/// Runs all `cases`, and then panics with every failure.
#[track_caller]
pub fn run_cases(cases: &[Case]) {
    let failures: Vec<_> = cases.iter().filter_map(Case::find_failure).collect();
    assert!(failures.is_empty(), "{} of {} cases failed:\n{}", failures.len(), cases.len(), failures.join("\n"));
}
