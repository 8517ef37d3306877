//! `join --left --right`, `aggregate`, and the rules for tables that they share.

mod common;

use common::{Sandbox, assert_cases, get_local_commands};

const ORDERS: &str = "o1\tp2\t3\no2\tp9\t1\no3\tp2\t5\n";
const PRODUCTS: &str = "p2\tpen\np4\tink\n";

fn create_tables(left: &str, right: &str) -> Sandbox {
    Sandbox::new().with_file("l", left).with_file("r", right)
}

/// Each case is the options and the expected output.
#[track_caller]
fn assert_joins(left: &str, right: &str, cases: &[(&str, &str)]) {
    for (options, expected) in cases {
        create_tables(left, right).assert_output("join", &format!("--left l --right r {options}"), "", expected);
    }
}

#[test]
fn join_has_six_kinds_and_selects() {
    assert_joins(
        ORDERS,
        PRODUCTS,
        &[
            ("--left-key 2", "p2\to1\t3\tpen\np2\to3\t5\tpen\n"),
            ("--left-key 2 --kind left", "p2\to1\t3\tpen\np2\to3\t5\tpen\np9\to2\t1\t\n"),
            ("--left-key 2 --kind right", "p2\to1\t3\tpen\np2\to3\t5\tpen\np4\t\t\tink\n"),
            ("--left-key 2 --kind full", "p2\to1\t3\tpen\np2\to3\t5\tpen\np4\t\t\tink\np9\to2\t1\t\n"),
            ("--left-key 2 --kind semi", "o1\tp2\t3\no3\tp2\t5\n"),
            ("--left-key 2 --kind anti", "o2\tp9\t1\n"),
            ("--left-key 2 --select 2.2,1.1", "pen\to1\npen\to3\n"),
            (
                "--left-key 2 --select 1.2,0,2.2,2.2 --kind full",
                "p2\tp2\tpen\tpen\np2\tp2\tpen\tpen\n\tp4\tink\tink\np9\tp9\t\t\n",
            ),
            ("--left-key 2 --select 1.3 --kind anti", "1\n"),
            ("--left-key 2 --output-delimiter ' - '", "p2 - o1 - 3 - pen\np2 - o3 - 5 - pen\n"),
        ],
    );
}

#[test]
fn join_keys_have_several_columns_and_nulls() {
    assert_joins(
        "a\tbc\t1\nab\tc\t2\na\t\t3\n",
        "x\tbc\ta\ny\t\ta\n",
        &[
            ("--left-key 1,2 --right-key 3,2", "a\tbc\t1\tx\n"),
            ("--left-key 2,1 --right-key 2,3 --kind left --select 0,2.1", "\ta\t\nbc\ta\tx\nc\tab\t\n"),
        ],
    );
    assert_joins(
        "\ta\n\\N\tb\nk\t\\N\n",
        "\tx\n\\N\ty\nk\t\nk\tz\n",
        &[
            ("", "k\t\\N\t\nk\t\\N\tz\n"),
            ("--kind full", "\ta\t\n\t\tx\n\\N\tb\t\n\\N\t\ty\nk\t\\N\t\nk\t\\N\tz\n"),
            ("--kind semi", "k\t\\N\n"),
            ("--kind anti", "\ta\n\\N\tb\n"),
        ],
    );
}

#[test]
fn a_table_is_any_set_of_files() {
    let family = Sandbox::with_input("Tom Ann\nAnn  Eve\n Ann\tMax\n");
    let options = "--left in.txt --right in.txt --left-key 2 --delimiter ' ' --select 1.1,2.2";
    family.assert_output("join", options, "", "Tom Eve\nTom Max\n");

    let files =
        create_tables("k\t1", "k\tx").with_file("d/a", "k\t2").with_file("d/_SUCCESS", "k\tno").with_file("r2", "k\ty");
    files.assert_output("join", "--left l --left d --right 'r*'", "", "k\t1\tx\nk\t1\ty\nk\t2\tx\nk\t2\ty\n");
    files.assert_job_fails("join", "--left l --right r", "l r r2", &["r2", "--left", "--right"]);
}

#[test]
fn a_table_is_as_wide_as_the_widest_of_its_first_lines() {
    assert_joins("a\t1\n", "b\tx\nc\ty\tz\n", &[("--kind left", "a\t1\t\t\n")]);
    assert_joins("a\t1\n", "b\n", &[("--kind full", "a\t1\nb\t\n")]);
    assert_joins("a\t1\n", "", &[("--kind left", "a\t1\n"), ("--kind anti", "a\t1\n")]);
    assert_joins("a\t1\n", "k\tx\ty\n", &[("--kind left --header", "")]);
    assert_joins("1\ta\tb\n2\tc\n", "1\tX\n2\tY\n", &[("", "1\ta\tb\tX\n2\tc\t\tY\n")]);
    assert_joins("2\tc\n1\ta\tb\n", "1\tX\n2\tY\n", &[("", "1\ta\tb\tX\n2\tc\t\tY\n")]);
    let late = create_tables(&("0\ta\n".repeat(40) + "1\ta\tb\n"), "1\tX\n");
    late.assert_job_fails("join", "--left l --right r --skip-bad", "", &["l:41", "more fields", "--select"]);
    late.assert_output("join", "--left l --right r --select 0,2.2", "", "1\tX\n");
    late.assert_output("join", "--left l --right r --kind semi", "", "1\ta\tb\n");
}

#[test]
fn every_reducer_knows_widths_and_names() {
    // Of three reducers, the first gets `b`, the last gets `a`, and one gets nothing.
    let sandbox = create_tables("k\tp\tq\na\t1\t2\n", "k\tr\nb\t3\n");
    let options = "--left l --right r --kind full --header";
    for (script, directory) in [("mapline run join -r 3 -o run", "run"), ("local.sh join -r 3 -o sh --", "sh")] {
        sandbox.capture_stdout(&format!("{script} {options}"));
        let parts = [0, 1, 2].map(|part| sandbox.read(&format!("{directory}/part-0000{part}")));
        assert_eq!(parts, ["k\tp\tq\tr\nb\t\t\t3\n", "", "k\tp\tq\tr\na\t1\t2\t\n"], "{script}");
    }
}

#[test]
fn headers_name_columns() {
    assert_joins(
        "\u{feff}order,item\r\n1,\"p2\"\r\norder,item\r\n",
        "item,name\r\np2,\"pen, \"\"red\"\"\"\r\n",
        &[
            ("--csv --header --left-key item --right-key item", "item,order,name\np2,1,\"pen, \"\"red\"\"\"\n"),
            ("--csv --header --left-key 2 --select 1.order,0", "order,item\n1,p2\n"),
            ("--csv --header --left-key item --kind semi", "order,item\n1,p2\n"),
        ],
    );
    let sales = "\nshop\tprice\na\t1\nshop\tprice\na\t2\n";
    assert_cases(
        "aggregate",
        &[
            ("--header --by shop --sum price --count", sales, "shop\tsum_price\tcount\na\t3\t2\n"),
            (
                "--header --by 1 --min 2 --max price --mean 2",
                sales,
                "shop\tmin_price\tmax_price\tmean_price\na\t1\t2\t1.5\n",
            ),
            ("--header --by 1", sales, "shop\na\n"),
            ("--header --count", "shop\tprice\n", ""),
            ("--header --sum 1", "2\t1\n5\t7\n", "sum_1\n7\n"),
            ("--header --csv --sum price", "shop, price\na, 1\n", "sum_price\n1\n"),
        ],
    );
    let files = Sandbox::new()
        .with_file("a", "k\tv\nx\t1")
        .with_file("b", "")
        .with_file("c", "k\tv\nx\t2")
        .with_file("d", "v\tk\n3\tx");
    files.assert_output("aggregate", "--header --sum v", "a b c", "sum_v\n3\n");
    files.assert_job_fails("aggregate", "--header --sum v", "a d", &["d:1", "header differs"]);
}

#[test]
fn a_later_split_refuses_to_guess_the_header() {
    let task = "mapreduce_task_attempt_id=1 mapreduce_map_input_file=file:/t mapreduce_map_input_start=9";
    let script = format!("{task} aggregate-map --header --sum v <in.txt >records");
    Sandbox::with_input("a\t1\n").assert_failure(&script, 1, &["header", "mapline submit", "split.minsize"]);
}

#[test]
fn fields_have_any_delimiter() {
    assert_cases(
        "aggregate",
        &[
            (
                "--delimiter '\\001' --output-delimiter , --by 1 --count --sum 2",
                "a\x011.0E-4\na\x01\\N\n",
                "a,2,0.0001\n",
            ),
            ("--delimiter '|' --by 1 --sum 2", "a\tb|1\n\"c|2\n", "\"c|2\na\tb|1\n"),
            ("--delimiter :: --by 2 --count", "1::a:b::\n", "a:b::1\n"),
            ("--delimiter '\\t' --by 1 --count", "a, b\n", "a, b\t1\n"),
            ("--delimiter ' ' --by 1 --sum 2", " a \t 1 \na 2\n", "a 3\n"),
            ("--csv --by 1 --sum 2", "\"a\",\"1\"\na,2\n\"b,\"\"c\",3\n=1+1,4\n", "=1+1,4\na,3\n\"b,\"\"c\",3\n"),
            ("--csv --delimiter ';' --by 1,2", "\"a;b\";c,d\n", "\"a;b\";c,d\n"),
            ("--csv --output-delimiter '\\t' --by 1,2", "\"a,b\",c\td\n", "a,b\t\"c\td\"\n"),
            ("--csv --by 1", "New York\n\"a;b\"\n", "New York\na;b\n"),
            ("--csv --by 41", &format!("{}last\n", "\"x\",".repeat(40)), "last\n"),
        ],
    );
}

#[test]
fn bad_rows_stop_the_job() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("--count", "a,1\n", &["in.txt:1", "--csv"]),
        ("--count", "a;1\n", &["in.txt:1", "--delimiter ';'"]),
        ("--count", "a|1\n", &["in.txt:1", "--delimiter '|'"]),
        ("--count", "a\t1\na 1\n", &["in.txt:2", "--delimiter ' '"]),
        ("--count", "a\x011\n", &["in.txt:1", "--delimiter '\\001'"]),
        ("--count --csv", "\"a\";\"b\"\n", &["in.txt:1", "--delimiter ';'"]),
        ("--count --delimiter ,", "a,\"b\"\n", &["in.txt:1", "--csv"]),
        ("--count --delimiter ';'", "\"a\";b\n", &["in.txt:1", "--csv"]),
        ("--by 3", "a\tb\n", &["in.txt:1", "no column 3"]),
        ("--header --count", "k\tv\na\t1\t2\n", &["in.txt:2", "3 fields, and the header 2"]),
        ("--header --by x", "k\tv\n", &["in.txt:1", "no column \"x\""]),
        ("--header --by k", "k\tk\n", &["in.txt:1", "several columns"]),
        ("--by 1 --sum 2", "a\t1\na\tten\n", &["in.txt:2", "ten", "--null ten", "--skip-bad"]),
    ];
    for (options, input, substrings) in cases {
        Sandbox::with_input(input).assert_job_fails("aggregate", options, "in.txt", substrings);
    }
    create_tables("1,a\n", "1,b\n").assert_job_fails("join", "--left l --right r", "", &["l:1", "--csv"]);
    assert_cases("aggregate", &[("--csv --skip-bad --by 1 --count", "a,\"x\"y\n\"b\",c\n", "b,1\n")]);
}

#[test]
fn options_that_cannot_work_are_usage_errors() {
    for (options, substring) in [
        ("aggregate", "--count"),
        ("aggregate --sum 0", "count from 1"),
        (r"aggregate --count --delimiter '\d'", "escape sequence"),
        (r"aggregate --count --delimiter '\x0a'", "line end"),
        ("aggregate --percentile 101:1", "from 0 to 100"),
        ("aggregate --count --skip-footer 10001", "10000"),
        ("sort --ties", "--rank"),
        ("aggregate --count --delimiter ''", "--delimiter is empty"),
        ("aggregate --count --csv --delimiter ::", "one byte"),
        ("join --left l", "--right"),
        ("join --kind left", "--left"),
        ("join --csv", "--left"),
        ("join --left l --right r --left-key 1,2", "as many columns"),
        ("join --left l --right r --select 3.1", "1.COL"),
        ("join --left l --right r --kind semi --select 2.1", "no right columns"),
    ] {
        create_tables(ORDERS, PRODUCTS).assert_failure(&format!("mapline run {options}"), 2, &[substring]);
    }
}

#[test]
fn aggregate_prints_functions_in_the_order_given() {
    let rows = "b\t0.1\na\t7\nb\t0.2\nb\t\na\t-2\na\t0\n";
    assert_cases(
        "aggregate",
        &[
            ("--by 1 --count --sum 2 --mean 2 --max 2", rows, "a\t3\t5\t1.6666666666666667\t7\nb\t3\t0.3\t0.15\t0.2\n"),
            ("--max 2 --count --min 2 --count", rows, "7\t6\t-2\t6\n"),
            ("--sum 2 --sum 1 --min 2", "1\t10\n2\t9\n", "19\t3\t9\n"),
            ("--by 2,1 --count", "a\ty\nb\tx\na\ty\n", "x\tb\t1\ny\ta\t2\n"),
            ("--by 1 --count --sum 2 --min 2 --mean 2", "\t\\N\n\\N\t\n", "\t2\t\t\t\n"),
            ("--count", "", ""),
        ],
    );
}

#[test]
fn numbers_are_exact() {
    let largest = "9999999999999999999.999999999999999999";
    for (numbers, sum) in [
        ("+1.500", "1.5"),
        ("-0.0", "0"),
        (".5 5. 000000000000000000000007", "12.5"),
        ("-0.25 -1.75 -.5", "-2.5"),
        ("1 -1.000000000000000001", "-0.000000000000000001"),
        ("1.0E-4 2e+3 0.0001e22", "1000000000000002000.0001"),
        ("4.5e-23 2e-20", "0.000000000000000000020045"),
        ("1e30 1 -1e30", "1"),
        ("1e400 1e-400 -1e400 -1e-400 0e400", "0"),
        ("0.9999999999999999995", "0.9999999999999999995"),
        (&["9e19"; 3].join(" "), "270000000000000000000"),
        (largest, largest),
        (&[largest; 3].join(" "), "29999999999999999999.999999999999999997"),
        ("-9e18 -9e18 -9e18", "-27000000000000000000"),
    ] {
        assert_cases("aggregate", &[("--sum 1", &numbers.replace(' ', "\n"), &format!("{sum}\n"))]);
    }
    assert_cases(
        "aggregate",
        &[
            ("--mean 1 --min 1 --max 1", "-1.5\n-1.25\n-0.25\n", "-1\t-1.5\t-0.25\n"),
            ("--mean 1", "1e18\n0.3\n-1e18\n", "0.1\n"),
            ("--mean 1 --mean 2", "1e-9\t9e18\n", "0.000000001\t9000000000000000000\n"),
        ],
    );
    assert_cases(
        "aggregate",
        &[("--min 1 --max 1", "4.5e-23\n7\n1e21\n", "0.000000000000000000000045\t1000000000000000000000\n")],
    );
    Sandbox::with_input("1e401\n").assert_failure("mapline run aggregate --sum 1 in.txt", 1, &["in.txt:1", "±400"]);
    for bad in ["1 2", "inf", "0x10", ".", "1e", "e1", "--1", "1.2.3"] {
        let sandbox = Sandbox::with_input(format!("a\t{bad}\n"));
        sandbox.assert_failure("mapline run aggregate --sum 2 in.txt", 1, &["in.txt:1", bad, "not a number"]);
    }
}

#[test]
fn a_reducer_refuses_other_options_than_its_mappers() {
    for (script, substring) in [
        ("aggregate-map --by 1 --sum 3 l | aggregate-reduce --by 2 --sum 3", "same options"),
        ("aggregate-map --sum 3 l | sort | aggregate-reduce --sum 3 --header --sorted", "same options"),
        ("join-map --left l --right r | join-reduce --left l --right r --kind semi", "same options"),
        ("join-map --left l --right r | join-reduce", "same options"),
        ("echo Acme 1 | join-map | join-reduce --left l --right r", "same options"),
        ("printf 'a\\t1\\n' | aggregate-reduce --by 1 --sum 2", "does not fit"),
    ] {
        create_tables(ORDERS, PRODUCTS).assert_failure(script, 1, &[substring]);
    }
}

#[test]
fn both_sides_of_one_key_may_exceed_memory() {
    let fields = |side: char| (0..40).map(move |row| format!("{row:02}{}", side.to_string().repeat(8000)));
    let table = |side| fields(side).rev().map(|field| format!("k\t{field}\n")).collect::<String>();
    let expected: String = fields('l').flat_map(|l| fields('r').map(move |r| format!("k\t{l}\t{r}\n"))).collect();
    let sandbox = create_tables(&table('l'), &table('r'));
    for command in get_local_commands("join", "--left l --right r --memory 256K", "") {
        assert!(sandbox.capture_stdout(&command) == expected, "{command}");
    }
}

#[test]
fn a_spreadsheets_empty_rows_are_blank_lines() {
    let sandbox = Sandbox::with_input("k,v\na,1\n,\n\"\",\"\"\n,2\n,,,\n");
    assert_eq!(
        sandbox.capture_stdout("mapline run aggregate --csv --header --by k --count in.txt"),
        "k,count\n,1\na,1\n"
    );
}

#[test]
fn a_row_may_omit_the_empty_fields_at_its_end() {
    let sandbox = Sandbox::with_input("k,a,b\nx,1\ny,2,3\n").with_file("r.csv", "k,c\ny\nx,4\n");
    let join = "mapline run join --csv --header --left in.txt --right r.csv";
    assert_eq!(sandbox.capture_stdout(join), "k,a,b,c\nx,1,,4\ny,2,3,\n");
    assert_eq!(sandbox.capture_stdout(&format!("{join} --select 2.c,1.b")), "c,b\n4,\n,3\n");
    assert_eq!(sandbox.capture_stdout("mapline run aggregate --csv --header --sum a in.txt"), "sum_a\n3\n");
    sandbox.assert_failure("mapline run aggregate --csv --header --sum b in.txt", 1, &["in.txt:2", "no column 3"]);
}
