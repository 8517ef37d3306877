//! Expansion of input paths and globs to local files.

mod common;

use common::Sandbox;

fn create_file_tree() -> Sandbox {
    let names =
        ["a.txt", "b.txt", "c.log", "订.txt", "d/t", "d/a/m", "d/a/b/x", "d/_temporary/y", "d/.git/z", "d/a/_s"];
    names.into_iter().fold(Sandbox::new(), |sandbox, name| sandbox.with_file(name, format!("{name}\n")))
}

/// Asserts that the files of `glob` contain exactly the space-separated `words`, each once.
#[track_caller]
fn assert_glob_reads(sandbox: &Sandbox, glob: &str, words: &str) {
    let expected: String = words.split(' ').map(|word| format!("{word}\t1\n")).collect();
    assert_eq!(sandbox.capture_stdout(&format!("mapline run wordcount '{glob}'")), expected, "{glob}");
}

#[test]
fn glob_yields_each_visible_file_once() {
    let sandbox = create_file_tree();
    for (glob, files) in [
        ("d/**/*", "d/a/b/x d/a/m d/t"),
        ("d/**", "d/a/b/x d/a/m d/t"),
        ("**/**/[xy]", "d/a/b/x"),
        ("d/*/*", "d/a/b/x d/a/m"),
        ("d/_temporary/*", "d/_temporary/y"),
        ("[^a].{txt,log}", "b.txt c.log 订.txt"),
        ("{a,a*,?}.txt", "a.txt b.txt 订.txt"),
        ("{d,d/a/m,c.log}", "c.log d/a/b/x d/a/m d/t"),
        ("./d/../?.log", "c.log"),
    ] {
        assert_glob_reads(&sandbox, glob, files);
    }
    sandbox.assert_failure("mapline run wordcount 'd/*/z'", 1, &["cannot read d/*/z"]);
}

#[test]
fn glob_handles_non_utf8_names_and_link_cycles() {
    let sandbox = create_file_tree();
    sandbox.capture_stdout(r"echo odd >$'d/a/\xff.t' && ln -s .. d/a/up && ln -s . d/here && ln -s t d/again");
    assert_glob_reads(&sandbox, "d/a/*.t", "odd");
    assert_glob_reads(&sandbox, "d/**/*", "d/a/b/x d/a/m d/t odd");
    assert_glob_reads(&sandbox, "d/**/x", "d/a/b/x");
}

#[test]
fn input_that_is_standard_output_is_rejected() {
    let sandbox = create_file_tree();
    for (script, name) in [
        ("wordcount-map d >d/z", "d/z"),
        ("mapline run merge a.txt b.txt >>a.txt", "a.txt"),
        ("ln b.txt same && dedup-reduce same >>b.txt", "same"),
        ("mapline run dedup <c.log >>c.log", "standard input"),
    ] {
        sandbox.assert_failure(script, 1, &[&format!("{name} is both an input and the output")]);
    }
    sandbox.capture_stdout("mapline run dedup /dev/null /dev/null >/dev/null");
}

#[test]
fn stream_that_is_named_twice_is_rejected() {
    let sandbox = create_file_tree();
    for script in
        ["mapline run dedup - - <a.txt", "true | dedup-map - /dev/stdin >records", "mkfifo p && mapline run dedup p p"]
    {
        sandbox.assert_failure(script, 1, &["is named twice"]);
    }
    assert_eq!(sandbox.capture_stdout(r"printf '1\ta\n' | mapline run join --left - --right -"), "1\ta\ta\n");
}
