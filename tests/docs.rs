//! Runs the `console` blocks of the manual, and checks its links and its copies of the examples.

mod common;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use common::{Sandbox, get_repository_root};

/// A `$ ` line of a `console` block, and the lines that follow it.
struct Example {
    command: String,
    expected_output: String,
}

fn parse_examples(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    let blocks = page.split("```console\n").skip(1).map(|suffix| suffix.split("```").next().unwrap());
    for line in blocks.flat_map(str::lines) {
        if let Some(command) = line.strip_prefix("$ ") {
            examples.push(Example { command: command.into(), expected_output: String::new() });
            continue;
        }
        let example = examples.last_mut().expect("a console block must start with a command");
        if example.command.ends_with('\\') {
            example.command += &format!("\n{line}");
        } else {
            example.expected_output += &format!("{line}\n");
        }
    }
    examples
}

/// Returns the Markdown files in the repository's root and in `docs`.
fn list_pages() -> Vec<PathBuf> {
    let directories = [get_repository_root().to_owned(), get_repository_root().join("docs")];
    let paths = directories.iter().flat_map(|path| fs::read_dir(path).unwrap()).map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

#[test]
fn commands_print_the_documented_output() {
    let mut example_count = 0;
    let mut failures = Vec::new();
    for page in list_pages() {
        // The examples of a page share a directory, so that one can read the files of an earlier one.
        let sandbox = Sandbox::new();
        for directory in ["fixtures", "scripts"] {
            symlink(get_repository_root().join(directory), sandbox.path(directory)).unwrap();
        }
        for Example { command, expected_output } in parse_examples(&fs::read_to_string(&page).unwrap()) {
            // The executables are already built. `.ci/run` tests the cargo command itself.
            let script = format!("exec 2>&1\n{}", command.replace("cargo run --release --", "mapline"));
            let result = sandbox.run(&script).get_output().clone();
            let actual_output = String::from_utf8_lossy(&result.stdout);
            let is_failure_expected = expected_output.contains("error:");
            if actual_output != expected_output || result.status.success() == is_failure_expected {
                let (page, status) = (page.display(), result.status);
                failures.push(format!("{page}: {command}\nexpected:\n{expected_output}got {status}:\n{actual_output}"));
            }
            example_count += 1;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(example_count >= 20, "only {example_count} commands were found");
}

/// Returns the URL fragment that GitHub generates for each heading of `page`.
fn list_anchors(page: &str) -> Vec<String> {
    let titles = page.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let is_kept = |character: &char| character.is_alphanumeric() || matches!(character, '-' | '_');
    titles.map(|title| title.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()).collect()
}

#[test]
fn relative_links_have_targets() {
    for page in list_pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|suffix| suffix.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            assert!(target.exists(), "{}: {link}", page.display());
            if !anchor.is_empty() {
                let anchors = list_anchors(&fs::read_to_string(&target).unwrap());
                assert!(anchors.contains(&anchor.to_owned()), "{}: {link}", page.display());
            }
        }
    }
}

#[test]
fn the_manual_contains_the_current_examples() {
    let read_file = |path| fs::read_to_string(get_repository_root().join(path)).unwrap();
    let page = read_file("docs/writing-a-job.md");
    for path in ["examples/inverted_index.rs", "examples/count_of_counts.rs", "examples/visits.rs"] {
        assert!(page.contains(&read_file(path)), "{path}");
    }
}
