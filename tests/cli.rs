//! Help, suggestions, completions and man pages.

mod common;

use bstr::ByteSlice;
use common::{Sandbox, list_jobs};

#[test]
fn every_help_is_short_and_its_example_runs() {
    for job in list_jobs() {
        let sandbox = match job.as_str() {
            "join" => Sandbox::new()
                .with_file("orders.csv", "item,qty\npen,2\n")
                .with_file("items.csv", "item,price\npen,3\n"),
            "aggregate" | "sort" => Sandbox::with_input("city,price\nOslo,3\n"),
            _ => Sandbox::with_input("1\t2\n2\t1\n3\t1\n"),
        };
        for command in [format!("mapline run {job}"), format!("{job}-map"), format!("{job}-reduce")] {
            let help = sandbox.capture_stdout(&format!("{command} --help")).to_string();
            assert!(help.lines().count() <= 70 && !help.contains('\x01'), "{help}");
            let (_, example) = help.split_once("Example:\n").unwrap();
            assert!(!sandbox.capture_stdout(example).is_empty(), "{example}");
        }
    }
}

#[test]
fn help_lists_only_the_options_of_its_executable() {
    for (command, listed, unlisted) in [
        ("wordcount-map", ["--lowercase", "--pack"], ["--top <", "--sorted", "--temp-dir"]),
        ("wordcount-reduce", ["--top <", "--sorted"], ["--words", "--pack", "--encoding"]),
        ("mapline run dedup", ["--trim", "--overwrite"], ["--sorted", "--pack", "--dry-run"]),
        ("mapline submit dedup", ["--trim", "--dry-run"], ["--sorted", "--pack", "--stats"]),
    ] {
        let help = Sandbox::new().capture_stdout(&format!("{command} --help"));
        let (help, _) = help.to_str().unwrap().split_once("Example:").unwrap();
        assert!(listed.iter().all(|option| help.contains(option)), "{help}");
        assert!(!unlisted.iter().any(|option| help.contains(option)), "{help}");
    }
}

#[test]
fn usage_errors_have_a_suggestion() {
    let sandbox = Sandbox::new();
    sandbox.assert_failure("mapline run wordcuont", 2, &["similar", "wordcount"]);
    sandbox.assert_failure("mapline submit dedupe", 2, &["similar", "dedup"]);
    sandbox.assert_failure("mapline wordcount in.txt", 2, &["mapline run wordcount"]);
    sandbox.assert_failure("mapline run dedup --memory 100", 2, &["256K"]);
    sandbox.assert_failure("mapline run dedup --encoding chinese-ish", 2, &["gbk"]);
}

#[test]
fn unknown_option_of_another_tool_has_a_hint() {
    for (command, hint) in [
        ("mapline run aggregate --by 1 --top 3", "mapline run sort --by"),
        ("mapline submit dedup --key 1 in -o out", "sort --per COLS --top 1"),
        ("dedup-map --key=1", "sort --per COLS --top 1"),
        ("mapline run sort -k2", "--by 2:n"),
        ("mapline run join a b --how left", "--kind"),
        ("mapline run wordcount --by 2", "aggregate --by"),
        ("mutual-reduce --count", "common"),
    ] {
        Sandbox::new().assert_failure(&format!("{command} >records"), 2, &["this job has no option", hint]);
    }
    for (job, other) in [("mutual", "`common`"), ("common", "`mutual`")] {
        assert!(Sandbox::new().capture_stdout(&format!("mapline run {job} --help")).contains_str(other));
    }
}

#[test]
fn completions_and_manual_pages_cover_every_executable() {
    let sandbox = Sandbox::new();
    let completed = sandbox.capture_stdout("mapline completions bash > script && source ./script && complete -p");
    sandbox.capture_stdout("mapline man pages");
    for name in
        list_jobs().iter().flat_map(|job| [format!("{job}-map"), format!("{job}-reduce")]).chain(["mapline".into()])
    {
        assert!(completed.contains_str(format!(" {name}\n")), "{name}: {completed}");
        assert!(sandbox.read(&format!("pages/{name}.1")).contains_str(".SH SYNOPSIS"), "{name}");
    }
    assert!(sandbox.read("pages/mapline-run-join.1").contains_str("left\\-key"));
}
