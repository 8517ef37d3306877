//! The input formats of `mutual` and `common`.

mod common;

use common::{Sandbox, assert_cases, assert_cases_fail, encode_gbk};

#[test]
fn mutual_finds_pairs() {
    assert_cases(
        "mutual",
        &[
            ("", "A:B,B\nA:C\nA:C\nB:\n", ""),
            ("", "A:B,B,A\nB:A\nB:B\n", "A-B\n"),
            ("", "a-b:c\nb-c:a\nx-1:y\ny:x-1\n", "x-1-y\n"),
            // Rows are ordered by the first name, not by the printed row, in which `!` would precede `-`.
            ("", "z:a!,a\na:z\na!:z\n", "a-z\na!-z\n"),
            ("", "A:\tB;C\nB：C、A\nC；A\n", "A-B\nA-C\n"),
            ("", "甲： 乙，丙,\n 乙 : 甲 \n", "乙-甲\n"),
            ("", "A\u{a0}:,,B\nB\u{3000}:A\n", "A-B\n"),
            ("", "0\t1,2\n1\t0\n2\t\n", "0-1\n"),
            ("", "100, 200 300\n200 100,400\n300 400\n", "100-200\n"),
            ("", "A B C\nC  A\n", "A-C\n"),
            ("", "# from to\n# to from\n#:1\n1\t2,#\n2\t1\n", "1-2\n"),
            ("--edges", "1,2,3\n2,1,5\n3,1,4\n", "1-2\n"),
            ("--edges", "a\tb\t2020-01-01 12:30\nb,a,::1\n1 2 12:30\n2:1\nc:\n", "1-2\na-b\n"),
            ("--spaces keep", "Bob:Ann Wu\nAnn Wu\u{3000}：Bob\n", "Ann Wu-Bob\n"),
            ("--spaces separate", "a: b c\nc: a\n", "a-c\n"),
            ("--output-delimiter '\\t'", "A:B\nB:A\n", "A\tB\n"),
            ("--output-delimiter '<->' --skip-bad", "A:B,C\nB:A\nC:A:B\n", "A<->B\n"),
        ],
    );
}

#[test]
fn ambiguous_lines_are_rejected() {
    assert_cases_fail(
        "mutual",
        &[
            ("", "A:B\nB\n", &["in.txt:2", "no separator"]),
            ("", " :B\n", &["in.txt:1", "no user"]),
            ("", "题目：A:B,C\nB:A\n", &["in.txt:1", "colon"]),
            ("", "A,B:C\n", &["in.txt:1", "colon"]),
            ("", "A,B,12:30\n", &["in.txt:1", "--edges"]),
            ("", "1 2:3\n", &["in.txt:1", "colon"]),
            ("", "Bob:Ann Wu\n", &["in.txt:1", "--spaces"]),
            ("--edges", "label:A:B\n", &["in.txt:1", "colon"]),
            ("--edges", "label : A : B\n", &["in.txt:1", "colon"]),
            ("--spaces keep", "A B\n", &["in.txt:1", "no separator"]),
        ],
    );
}

#[test]
fn a_line_can_have_400_000_names() {
    let names: String = (1..400_000).map(|name| format!(" {name}，")).collect();
    let sandbox = Sandbox::with_input(format!("0 {names}\n1:0\n399999:0\n"));
    assert_eq!(sandbox.capture_stdout("mapline run mutual in.txt"), "0-1\n0-399999\n");
    assert_eq!(sandbox.capture_stdout("mapline run mutual --edges in.txt"), "0-1\n");
}

#[test]
fn brackets_quotes_and_arrows_are_not_part_of_a_name() {
    let cases = [
        ("", "A:[B,C]\nB:[A]\n\"C\"\t[\"A\", \"B\"]\nD:[]\n", "A-B\nA-C\n"),
        ("", "A,\"B,C\"\nB,\"A,C\"\n\"C\",\"A\",\"B\"\n", "A-B\nA-C\nB-C\n"),
        (
            "",
            "A,\"['B', 'C']\"\nB,\"[\"\"C\"\",\"\"A\"\"]\"\n('C', ['A', \"O'Neil\"])\nO'Neil:C\n",
            "A-B\nA-C\nC-O'Neil\n",
        ),
        ("", "  \"A\": [\"B\", \"C\"],\n{\"B\": {\"A\"}}\nC [A, B]\n", "A-B\nA-C\n"),
        ("", "(1,2)\n\"2\" \"1\"\n1 3 {}\n3 1 {}\n", "1-2\n1-3\n"),
        ("", "甲：【乙，丙】\n“乙”→甲\n丙：（甲）\n", "丙-甲\n乙-甲\n"),
        ("", "ci[bot]:[a_(b),c/d]\na_(b):ci[bot]\nc/d:ci[bot]\n", "a_(b)-ci[bot]\nc/d-ci[bot]\n"),
        ("--spaces keep", "\"Ann Wu\":[\"Bob (Jr)\"]\nBob (Jr):Ann Wu\n", "Ann Wu-Bob (Jr)\n"),
        ("", "P->Q,R\nQ -> P,R\nR->[P]\nS->\n", "P-Q\nP-R\n"),
        ("", "http://x/a:http://x/b,c\nhttp://x/b -> http://x/a\n", "http://x/a-http://x/b\n"),
        ("", "http://x:80/a,B\nB:http://x:80/a\n", "B-http://x:80/a\n"),
        ("--edges", "http://x/Talk:a\thttp://x/b\nhttp://x/b\thttp://x/Talk:a\t9\n", "http://x/Talk:a-http://x/b\n"),
        ("--edges", "1 2 {'weight': 3, 'at': 4}\n2,1,\"a -> (b\"\n", "1-2\n"),
    ];
    for (options, input, expected) in cases {
        assert_eq!(
            Sandbox::with_input(input).capture_stdout(&format!("mapline run mutual {options} in.txt")),
            expected,
            "{input}"
        );
    }
}

#[test]
fn the_second_byte_of_a_gbk_character_can_equal_a_bracket() {
    let sandbox = Sandbox::with_input(b"A:[\x81],\x81[]\n\x81]:A\n\x81[:A\n");
    assert_eq!(sandbox.capture_stdout("mapline run mutual in.txt"), b"A-\x81[\nA-\x81]\n".as_slice());
}

#[test]
fn unsupported_notation_is_rejected() {
    let arrows = ["A-->B", "A-->B,C", "A<->B,C", "A <- B", "A=>B,C", "A->B->C", "A:B->C"];
    let brackets = ["A:[B,C", "A:List(B,C)", "[(A,B),(B,A)]", "A:\"B,C\",D", "\"Wu,Ann\",B"];
    for (lines, substring) in [(&arrows[..], "arrow"), (&brackets, "bracket")] {
        for line in lines {
            Sandbox::with_input(line).assert_failure("mapline run mutual in.txt", 1, &["in.txt:1", substring]);
        }
    }
}

#[test]
fn pairs_of_every_key_length_are_found_among_one_way_edges() {
    let mut input = String::new();
    let mut expected = String::new();
    // There are more pairs than the combiner samples, and the two edges of a pair are far apart.
    let format_user = |index: usize| format!("a{index:06}{}", "x".repeat(index % 40));
    for index in 0..100_000 {
        input += &format!("{}:b{index}\n", format_user(index));
    }
    for index in (0..100_000).step_by(7) {
        input += &format!("b{index}:{}\n", format_user(index));
        expected += &format!("{}-b{index}\n", format_user(index));
    }
    let sandbox = Sandbox::with_input(input);
    for options in ["", "--memory 1M"] {
        assert!(sandbox.capture_stdout(&format!("mapline run mutual {options} in.txt")) == expected, "{options}");
    }
    assert!(sandbox.capture_stdout("mutual-map --no-combine in.txt | mutual-reduce") == expected);
}

#[test]
fn a_single_integer_is_a_user_without_followees() {
    assert_cases("mutual", &[("", "0\t1\n1\t0\n2\n 3 \n\"4\"\n[5]\n", "0-1\n"), ("--edges", "2\n0 1\n1 0\n", "0-1\n")]);
    assert_cases_fail("mutual", &[("", "0\t1\n2x\n", &["in.txt:2", "no separator"]), ("", "[]\n", &["no separator"])]);
}

#[test]
fn full_width_separators_in_gbk_require_the_encoding() {
    for line in ["甲：乙", "甲:乙，丙", "甲:乙；丙", "甲:乙、丙", "甲→乙", "甲:\u{3000}乙", "甲:【乙,丙】", "甲:“乙”"]
    {
        let input = encode_gbk(&format!("乙:甲\n{line}\n"));
        assert_cases_fail("mutual", &[("", &input, &["in.txt:2", "--encoding"])]);
        assert_cases("mutual", &[("--encoding gbk", input, "乙-甲\n".into())]);
    }
    // B0 A3 and BA C3 are two characters. The A3 BA between them is not a full-width colon.
    assert_cases("mutual", &[("", encode_gbk("A:埃好\n埃好:A\n"), encode_gbk("A-埃好\n"))]);
}

fn generate_lines(line_count: usize, format_line: fn(usize) -> String) -> String {
    (0..line_count).map(format_line).collect()
}

/// Alternates between the edges from 0 to 1 and from 1 to 0, each with a different weight.
fn format_weighted_edge(index: usize) -> String {
    format!("{},{},{}\n", index % 2, 1 - index % 2, index + 2)
}

#[test]
fn possible_weighted_edges_require_an_option() {
    let inputs = [
        generate_lines(32, format_weighted_edge),
        format!("# trust\n\nfrom,to,weight\n{}", generate_lines(32, format_weighted_edge)),
        format!("% sym\n% 32\n{}", generate_lines(40, |index| format!("{index} {} -0.5  1e9\n", index + 1))),
        generate_lines(40, |index| format!("\"{index}\", \"7\", \"1\"\n")),
        generate_lines(40, |index| format!("u{index}\tv{index}\t2020-01-01\n")),
        generate_lines(40, |index| format!("甲{index}，乙{index}，朋友\n")),
    ];
    for input in inputs {
        for program in ["mapline run mutual", "mutual-map --skip-bad"] {
            let script = format!("{program} in.txt > /dev/null");
            Sandbox::with_input(&input).assert_failure(&script, 1, &["in.txt", "--edges", "--lists"]);
        }
    }
}

#[test]
fn edges_and_lists_select_the_format() {
    let sandbox = Sandbox::with_input(generate_lines(32, format_weighted_edge) + "2,0,9\n");
    assert_eq!(sandbox.capture_stdout("mapline run mutual --edges in.txt"), "0-1\n");
    assert_eq!(sandbox.capture_stdout("mapline run mutual --lists in.txt"), "0-1\n0-2\n");
    sandbox.assert_failure("mapline run mutual --lists --edges in.txt", 2, &["--lists"]);
}

#[test]
fn other_uniform_lines_are_adjacency_lists() {
    let inputs = [
        generate_lines(31, format_weighted_edge),
        generate_lines(40, |index| format!("{}\t{},{}\n", index % 2, 1 - index % 2, index + 2)),
        generate_lines(40, |index| format!("{}:{},u{index}\n", index % 2, 1 - index % 2)),
        generate_lines(40, |index| format!("{}, {} {}\n", index % 2, 1 - index % 2, index + 2)),
        generate_lines(40, |index| format!("{},{}\n", index % 2, 1 - index % 2)),
        format!("{0}7,8\n{0}", generate_lines(20, format_weighted_edge)),
    ];
    for input in inputs {
        assert_eq!(Sandbox::with_input(&input).capture_stdout("mapline run mutual in.txt"), "0-1\n", "{input}");
    }
}
