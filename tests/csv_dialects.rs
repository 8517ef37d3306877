//! Tables as people save them: titles, dialects, fields that span lines, missing values and number formats.

mod common;

use common::{Sandbox, assert_cases, assert_cases_fail};
use predicates::str::contains;

#[test]
fn a_name_finds_the_header_and_the_delimiter() {
    assert_cases(
        "aggregate",
        &[
            ("--by city --sum price", "city,price\n\"A, B\",1\n\"A, B\",2\n", "city,sum_price\n\"A, B\",3\n"),
            ("--csv --header --by k --sum v", "k;v\na;1\na;2\n", "k;sum_v\na;3\n"),
            ("--by k --sum v", "k|v\na,b|1\n", "k|sum_v\na,b|1\n"),
            ("--by k --sum v", "k\x01v\na\x011\n", "k\x01sum_v\na\x011\n"),
            ("--by k --sum v", "\"k\"\t\"v\"\n\"a\"\t1\n", "k\tsum_v\na\t1\n"),
            ("--by k --sum v", "\"\",\"k\",\"v\"\n\"1\",\"a\",1\n\"2\",\"a\",NA\n", "k,sum_v\na,1\n"),
            ("--by k --sum v", "k, v\na, 1\n", "k,sum_v\na,1\n"),
            ("--by city --sum price", "City,PRICE\na,1\n", "City,sum_PRICE\na,1\n"),
            ("--sum v", "V,v\n1,2\n", "sum_v\n2\n"),
            ("--by 'w, kg' --count", "\"w, kg\",v\na,1\n", "\"w, kg\",count\na,1\n"),
            ("--by ObjectId --count", "ObjectId,v\na,1\n", "ObjectId,count\na,1\n"),
            ("--delimiter ' ' --by 1 --count", "张三\u{3000}88\n张三 77\n", "张三 2\n"),
        ],
    );
}

#[test]
fn titles_and_comments_are_not_rows() {
    assert_cases(
        "aggregate",
        &[
            ("--csv --header --by k --count", ",\nSales,\n\nk,v\na,1\n", "k,count\na,1\n"),
            ("--csv --header --count", "sep=;\nk;v\na;1\n", "count\n1\n"),
            ("--by k --sum v", "# made today\nk\tv\na\t1\n", "k\tsum_v\na\t1\n"),
            ("--comment '#' --by 1 --sum 2", "# zones\na\t1\n#b\t5\na\t2\n", "a\t3\n"),
            ("--skip-lines 1 --delimiter ' ' --by 1 --max 2", "Station 7\n1990 3.5\n", "1990 3.5\n"),
        ],
    );
    let files = Sandbox::new().with_file("a", "May\nk,v\na,1\n").with_file("b", "June\n(draft)\nk,v\na,2\n");
    files.assert_output("aggregate", "--sum v", "a b", "sum_v\n3\n");
    files.run("mapline run aggregate --sum v a b").success().stderr(contains("b: skipped the title \"June\""));
}

#[test]
fn a_quoted_field_may_span_lines() {
    assert_cases(
        "aggregate",
        &[
            ("--by k --sum v --skip-bad", "k,v,note\na,1,\"x\r\n\r\nb,5,y\"\nc,2,z\n", "k,sum_v\na,1\nc,2\n"),
            ("--by k --count", "k,v\n\"a\nk,v\n\",1\n", "k,count\n\"a\nk,v\n\",1\n"),
            ("--csv --sum 3", "12\" pipe,\"a\nb\",1\n3\" nail,c,2\n", "3\n"),
            ("--csv --sum 4", "1, \"pen, red\", 2, 50\n", "50\n"),
            ("--csv --sum 3 --skip-bad", "a,\"x\nb,y,5\nz\"w,7\nc,d,1\n", "1\n"),
        ],
    );
    let sides = Sandbox::new().with_file("l", "1,\"x\r\n\n#y\"\n").with_file("r", "1,z\n");
    sides.assert_output("join", "--left l --right r --csv --comment '#'", "", "1,\"x\n\n#y\",z\n");
    assert_cases_fail(
        "aggregate",
        &[
            ("--csv --by 1 --count --skip-bad", "a,1\nb,\"2\nc,3\n", &["in.txt:2", "does not close"]),
            ("--csv --by 3 --count", "a,\"say \\\"hi\\\", ok\",1\n", &["in.txt:1", "closing quote"]),
            ("--csv --sum 2", "\"a\n\nb\",1\nc,x\n", &["in.txt:4"]),
        ],
    );
}

#[test]
fn rows_are_complete_at_any_block_boundary() {
    let mut random = fastrand::Rng::with_seed(1);
    let notes = ["12\" pipe", "\"\nk,9,z\n\"", "\"\"\"\r\n\"\"\"", "\"a,\n\n\"\"b\"\",\n\"", "x", "\"\"", "\",\n\""];
    let rows: String = (0..40_000).map(|_| format!("k,1,{}\n", random.choice(notes).unwrap())).collect();
    let sandbox = Sandbox::with_input(rows);
    for resources in ["--memory 256K", "--memory 1M --threads 4", "--threads 3"] {
        let options = format!("--csv --by 1 --count --sum 2 {resources}");
        for command in [
            format!("mapline run aggregate {options} in.txt"),
            format!("cat in.txt | mapline run aggregate {options}"),
            format!("aggregate-map {options} in.txt | aggregate-reduce {options}"),
        ] {
            assert_eq!(sandbox.capture_stdout(&command), "k,40000,40000\n", "{command}");
        }
    }
}

#[test]
fn missing_numbers_are_null_and_text_stays_text() {
    let rows = "NA\t1\nNA\tNA\nNA\t-\nNA\t#N/A\nNA\tnull\n";
    assert_cases("aggregate", &[("--by 1 --count --mean 2", rows, "NA\t5\t1\n"), ("--by 1 --null NA", rows, "\\N\n")]);
    Sandbox::with_input(rows).run("mapline run aggregate --sum 2 in.txt").stderr(contains("took 4 missing numbers"));
    let sides = Sandbox::new().with_file("l", "NULL\ta\n1\tb\n").with_file("r", "NULL\tx\n1\ty\n");
    sides.assert_output("join", "--left l --right r --null NULL", "", "1\tb\ty\n");
    sides.assert_output("join", "--left l --right r", "", "1\tb\ty\nNULL\ta\tx\n");
}

#[test]
fn numbers_have_decimal_and_thousands_separators() {
    assert_cases(
        "aggregate",
        &[
            ("--csv --sum v", "v\n\"1,200.50\"\n\"1,000,000\"\n", "sum_v\n1001200.5\n"),
            ("--by k --sum v --decimal ,", "k;v\na;1,5\na;1.000,25\n", "k;sum_v\na;1001,75\n"),
            ("--by k --sum v --decimal ,", "k,v\na,\"1,5\"\n", "k,sum_v\na,\"1,5\"\n"),
        ],
    );
    assert_cases_fail(
        "aggregate",
        &[("--sum v --decimal ,", "k;v\na;3.5\n", &["in.txt:2"]), ("--sum v", "v\n12 kg\n", &["in.txt:2", "12 kg"])],
    );
    assert_cases_fail("aggregate", &[("--csv --by 1 --count", "{\"k\": \"a\", \"v\": 1}\n", &["JSON Lines"])]);
}

/// Each case is options, input, the options that the hint must name, and the output with those options.
#[test]
fn following_the_hint_gives_the_right_result() {
    for (options, input, hint, expected) in [
        ("--csv --header --count", ",\nSales,\nk,v\na,1\n", "--skip-lines 2", "count\n1\n"),
        ("--by city --count", "Bern,7\ncity,price\nZug,1\n", "--skip-lines 1", "city,count\nZug,1\n"),
        ("--sum v", "k,v\na,\"2,500\"\n", "--decimal .", "sum_v\n2500\n"),
        ("--sum v", "k,v\na,\"2,500\"\n", "--decimal ,", "sum_v\n\"2,5\"\n"),
        ("--sum v", "k;v\na;1.200\n", "--decimal ,", "sum_v\n1200\n"),
        ("--sum v", "k;v\na;1,5\n", "--decimal ,", "sum_v\n1,5\n"),
        ("--csv --sum 2", "a;1,5\na;2,5\n", "--delimiter ';' --decimal ,", "4\n"),
        ("--sum 2", "a,1\n", "--csv", "1\n"),
        ("--sum 2", "\"a;b\";1\n", "--csv --delimiter ';'", "1\n"),
        ("--count", "a\t\"x\ny\"\n", "--csv --delimiter '\\t'", "1\n"),
        ("--sum 1", "1\t\"x\n2\ty\n", "--delimiter '\\t'", "3\n"),
        ("--count --sum 2", "a\t1\nb\t?\n", "--null '?'", "2\t1\n"),
        ("--sum v", "k,v\na,1\nTotal,1\nSource: x\n", "--skip-footer 2", "sum_v\n1\n"),
        ("--sum v", "k,v\na,1\nTotal,2\n", "--skip-footer 0", "sum_v\n3\n"),
        ("--by k --count", "k\nk,v\na,1\n", "--skip-lines 1", "k,count\na,1\n"),
        ("--by k --count", "k\nk,v\na,1\n", "--delimiter '\\t'", "k\tcount\na,1\t1\nk,v\t1\n"),
        ("--sum v", "v\n\"1\"\n", "--csv", "sum_v\n1\n"),
        ("--csv --by 1", "a\tb\n", "--delimiter '\\t'", "a\n"),
        ("--sum 2", "k\tv\na\t1\n", "--header", "sum_v\n1\n"),
    ] {
        let sandbox = Sandbox::with_input(input);
        sandbox.assert_job_fails("aggregate", options, "in.txt", &["in.txt:", hint]);
        sandbox.assert_output("aggregate", &format!("{options} {hint}"), "in.txt", expected);
    }
}

#[test]
fn skip_bad_is_offered_only_where_it_gives_the_right_result() {
    for (options, input) in
        [("--sum 2", "a,1\n"), ("--sum v", "k;v\na;1,5\n"), ("--csv --count", "a,\"1\n"), ("--sum 2", "a\t?\n")]
    {
        let failure = Sandbox::with_input(input).run(&format!("mapline run aggregate {options} in.txt")).code(1);
        assert!(!String::from_utf8_lossy(&failure.get_output().stderr).contains("--skip-bad"), "{input}");
    }
}

#[test]
fn each_table_of_a_join_has_its_own_dialect() {
    let sides = |left: &str, right: &str| Sandbox::new().with_file("l", left).with_file("r", right);
    sides("order,item\n1,p2\n", "item;name\np2;pen, red\n").assert_output(
        "join",
        "--key item",
        "l r",
        "item,order,name\np2,1,\"pen, red\"\n",
    );
    sides("o, id\n1, p2\n", "id, name\np2, pen\n").assert_output(
        "join",
        "--left l --right r --key id",
        "",
        "id,o,name\np2,1,pen\n",
    );
    sides("1\t5\n", "1|Oslo\n").assert_output("join", "--left l --right r --right-delimiter '|'", "", "1\t5\tOslo\n");
    let colons = sides("1::a\n", "1::X\n");
    colons.assert_job_fails("join", "--left l --right r", "", &["--delimiter ::"]);
    colons.assert_output("join", "--left l --right r --delimiter ::", "", "1::a::X\n");
    let disjoint_join = sides("p1\ta\n", "P1\tb\n").run("mapline run join l r --key 1");
    disjoint_join.success().stdout("").stderr(contains("no row matches")).stderr(contains("\"P1\""));
}
