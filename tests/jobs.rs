//! The fixtures, and the rules of `wordcount`, `dedup`, `merge` and the classic `join`, in every local execution mode.

mod common;

use common::{Sandbox, assert_cases, assert_cases_fail, encode_gbk, get_repository_root, list_jobs};
use predicates::str::contains;

#[test]
fn fixtures_give_their_expected_output() {
    for job in list_jobs() {
        let sandbox = Sandbox::new();
        let fixture = get_repository_root().join("fixtures").join(&job);
        std::os::unix::fs::symlink(fixture.join("input"), sandbox.path("input")).unwrap();
        let options = std::fs::read_to_string(fixture.join("options")).unwrap_or_default();
        sandbox.assert_output(&job, options.trim(), "input", std::fs::read(fixture.join("expected.txt")).unwrap());
    }
}

#[test]
fn no_input_gives_no_output() {
    for job in list_jobs() {
        let options = if job == "aggregate" { "--by k --count" } else { "" };
        assert_cases(&job, &[(options, "", ""), (options, "\n \t\r\n\u{feff}\n", "")]);
    }
}

#[test]
fn wordcount_splits_at_whitespace() {
    assert_cases(
        "wordcount",
        &[
            ("", "  a  b\t\ta \x0cb\n\n", "a\t2\nb\t2\n"),
            ("", "a\rb\r\na", "a\t2\nb\t1\n"),
            ("", "a A é e\nA a e é\n", "A\t2\na\t2\ne\t2\né\t2\n"),
            ("", "a\x01b a a\x10I a\x01b \0\n", "\0\t1\na\t1\na\x01b\t2\na\x10I\t1\n"),
            ("", "a\x0bb a\u{3000}b a,\n", "a\x0bb\t1\na,\t1\na\u{3000}b\t1\n"),
            ("", "\u{feff}a\n\u{feff}a\n", "a\t2\n"),
            ("--lowercase", "The THE the,\nÉ é ДА да ΟΔΟΣ οδος\n", "the\t2\nthe,\t1\né\t2\nοδος\t2\nда\t2\n"),
        ],
    );
}

#[test]
fn lowercase_converts_every_character() {
    let text: String = ('\u{80}'..=char::MAX).flat_map(|c| ['A', c, '\n']).collect();
    let sandbox = Sandbox::with_input(&text).with_file("lower.txt", text.to_lowercase());
    let actual = sandbox.capture_stdout("mapline run wordcount --lowercase in.txt");
    assert!(actual == sandbox.capture_stdout("mapline run wordcount lower.txt"));
}

#[test]
fn top_prints_the_most_frequent_words() {
    let text = "c b c a b d d d\n";
    assert_cases(
        "wordcount",
        &[
            ("--top 0", text, ""),
            ("--top 2", text, "d\t3\nb\t2\n"),
            ("--top 18446744073709551615", text, "d\t3\nb\t2\nc\t2\na\t1\n"),
            ("--top 1 --lowercase", "a b B\n", "b\t2\n"),
        ],
    );
    Sandbox::with_input(text).assert_failure("mapline run wordcount --top many in.txt", 2, &["--top", "many"]);
}

#[test]
fn per_file_counts_each_file_separately() {
    let sandbox =
        Sandbox::new().with_file("d/a.txt", "x Y x\n").with_file("b c.txt", "x y\n").with_file("tab\tname", "x\n");
    let inputs = "d 'b c.txt'";
    sandbox.assert_output(
        "wordcount",
        "--per-file",
        inputs,
        "Y\ta.txt\t1\nx\ta.txt\t2\nx\tb c.txt\t1\ny\tb c.txt\t1\n",
    );
    let expected_bigrams = "x y\ta.txt\t1\nx y\tb c.txt\t1\ny x\ta.txt\t1\n";
    sandbox.assert_output("wordcount", "--per-file --words --lowercase --ngrams 2", inputs, expected_bigrams);
    sandbox.assert_failure("mapline run wordcount --per-file tab*", 1, &["contains a tab"]);
    sandbox.assert_failure("mapline run wordcount --per-file --top 1 d", 2, &["sort --per 2"]);
    sandbox.run("echo x | mapline run wordcount --per-file").failure().stdout("").stderr(contains("standard input"));
}

#[test]
fn dedup_and_merge_keep_whole_lines() {
    assert_cases(
        "dedup",
        &[
            ("", "k\tb\nk\ta\nk\nk\t\nk\tb\nk a\n", "k\nk\t\nk\ta\nk\tb\nk a\n"),
            ("", "b\ra\rb\r", "a\nb\n"),
            ("", "x\n x\nx \n", " x\nx\nx \n"),
            ("--trim", "x y\n    x y\nx y \t\n\u{3000}x y\u{a0}\n\u{3000}\nx  y", "x  y\nx y\n"),
        ],
    );
    let sandbox = Sandbox::new().with_file("a", "\u{feff}x\r\n\r\ny").with_file("b", "z\nx");
    sandbox.assert_output("merge", "", "a b", "x\ny\nz\n");
}

#[test]
fn join_pairs_factories_with_addresses() {
    let long_id = format!("Acme {0}\n{0} Lhasa\n", "9".repeat(50));
    assert_cases(
        "join",
        &[
            ("", "Acme\t7\nBolt\t10\n7\tLhasa\n10\tWuhan\n07\tXi'an\n", "Bolt\tWuhan\nAcme\tLhasa\n"),
            ("", "3M\t1\nC++ Works 1\n1\tA+B Park\n", "3M\tA+B Park\nC++ Works\tA+B Park\n"),
            ("", "b\t1\na\t1\na\t1\nc\t2\n1\tY\n1\tX\n", "a\tX\na\tY\na\tX\na\tY\nb\tX\nb\tY\n"),
            ("", " 7 Up \t 1 \n1\tRoute 66\t\n", "7 Up\tRoute 66\n"),
            (
                "",
                "Red Star    1\n本田\u{3000}2\nAcme,3\n1;Beijing\n2\u{3000}广州\n3, Lhasa\n",
                "Red Star\tBeijing\n本田\t广州\nAcme\tLhasa\n",
            ),
            ("", "3M, Inc. ; 1\n1，北京\n", "3M, Inc.\t北京\n"),
            ("", &long_id, "Acme\tLhasa\n"),
            ("--output-delimiter ----", "Acme\t1\n1\tLhasa\n", "Acme----Lhasa\n"),
            ("--skip-bad", "Acme\t1\nBolt\n1\tLhasa\n", "Acme\tLhasa\n"),
        ],
    );
}

#[test]
fn join_reports_header_lines_and_counts_unmatched_rows() {
    let sandbox = Sandbox::new()
        .with_file("f", "name place\nRed Star 1\nHonda 2\nSolo 3\n")
        .with_file("a", "Places\n\n--\nid place\n1 Beijing\n4 x\n5 y\n2 New Town");
    sandbox.assert_output("join", "", "f a", "Red Star\tBeijing\nHonda\tNew Town\n");
    let assertion = sandbox.run("mapline run join f a --stats").success();
    assertion
        .stderr(contains("f: skipped the header \"name place\""))
        .stderr(predicates::str::is_match(r"unmatched left rows\W+1\n").unwrap())
        .stderr(predicates::str::is_match(r"unmatched right rows\W+2\n").unwrap());
}

#[test]
fn join_rejects_ambiguous_lines() {
    assert_cases_fail(
        "join",
        &[
            ("", "Acme\t1\n1\t798\n", &["in.txt:2", "both ends", "--left", "--right"]),
            ("", "7 Up 1\n", &["in.txt:1", "both ends"]),
            ("", "Acme\t1\n\nBolt\n1\tLhasa\n", &["in.txt:3", "Bolt", "neither end"]),
            ("", "Acme\t1.0\nBolt\t1\n1\tLhasa\n", &["in.txt:1", "neither end"]),
            ("", "Acme 1\nBolt1\n", &["in.txt:2", "neither end"]),
            ("", "Acme 1\n1,\n", &["in.txt:2", "neither end"]),
            ("", "Acme\tInc\t1\n", &["in.txt:1", "more than two fields"]),
            ("", "\"Acme, Inc\",1\n", &["in.txt:1", "--csv"]),
            ("", "name\nid\n", &["in.txt:1", "--left", "--right"]),
            ("", "a\nb\nc\nd\nAcme 1\n", &["in.txt:4", "--left"]),
            ("", "1\tAcme\n1\tLhasa\n", &["none a factory", "--left"]),
            ("", "Acme\t1\n", &["none an address", "--left"]),
        ],
    );
}

#[test]
fn one_of_several_join_reducers_only_warns_of_a_missing_table() {
    let reduced = Sandbox::with_input("Acme\t1\n").run("join-map in.txt | mapreduce_job_reduces=2 join-reduce");
    reduced.success().stdout("").stderr(contains("note: in this reducer, every row is a factory"));
}

#[test]
fn gbk_bytes_are_preserved() {
    assert_cases(
        "wordcount",
        &[
            ("", encode_gbk("北京 上海 北京\n"), encode_gbk("北京\t2\n上海\t1\n")),
            ("--encoding gbk --lowercase", encode_gbk("丄 A\n"), "a\t1\n丄\t1\n".into()),
        ],
    );
    // In GBK, these rare characters contain the UTF-8 bytes of a no-break space and a full-width colon and comma.
    assert_cases("dedup", &[("--trim", encode_gbk(" 北聽 \n"), encode_gbk("北聽\n"))]);
    assert_cases("mutual", &[("", encode_gbk("北锛欰:上海\n上海:北锛欰\n"), encode_gbk("北锛欰-上海\n"))]);
    assert_cases("join", &[("", encode_gbk("北聽 1\n1 锛孉北\n"), encode_gbk("北聽\t锛孉北\n"))]);
    assert_cases_fail("wordcount", &[("--lowercase", encode_gbk("丄 A\n"), &["in.txt:1", "--encoding"])]);
}

#[test]
fn a_row_with_a_full_width_id_is_not_a_header() {
    Sandbox::with_input("本田 １\n红星 2\n2 北京\n").assert_failure(
        "mapline run join in.txt",
        1,
        &["in.txt:1", "neither end"],
    );
}
