//! `sort`, `--distinct`, `--list` and `common` on seeded inputs, against GNU sort and DuckDB.

use fastrand::Rng;

use crate::common::Sandbox;
use crate::{assert_same_output, build_oracle_command, generate_price};

const SCORES: &str =
    "read_csv('in.txt', delim = '\t', header = false, quote = '', columns = {a: text, g: text, n: text})";
/// The final tie-breaker: the bytes of the row.
const ROW: &str = "concat(a, '\t', g, '\t', n)";

/// Many names are a prefix of another, and many are duplicates.
fn generate_name(rng: &mut Rng) -> String {
    (0..rng.usize(1..5)).map(|_| ["a", "B", "é", "北", "0", "z"][rng.usize(..6)]).collect()
}

/// Rows of a name, a group and a number. One group has half of them.
fn generate_scores(group: impl Fn(&mut Rng) -> String, number: impl Fn(&mut Rng) -> String) -> Sandbox {
    let rng = &mut Rng::with_seed(1);
    let row = |_| {
        format!("{}\t{}\t{}\n", generate_name(rng), if rng.bool() { "hot".into() } else { group(rng) }, number(rng))
    };
    Sandbox::with_input((0..40_000).map(row).collect::<String>())
}

/// In memory, spilling, and through the two executables.
fn get_commands(job: &str, options: &str) -> [String; 3] {
    [
        format!("mapline run {job} {options} in.txt"),
        format!("mapline run {job} {options} in.txt --threads 3 --memory 1M"),
        format!("{job}-map {options} in.txt | sort | {job}-reduce {options}"),
    ]
}

#[track_caller]
fn assert_matches_duckdb(sandbox: &Sandbox, job: &str, options: &str, query: &str) {
    sandbox.capture_stdout(&format!("{} >duckdb", build_oracle_command(&["query_duckdb", query])));
    for command in get_commands(job, options) {
        assert_same_output(
            sandbox,
            &format!("{command} | {}", build_oracle_command(&["read_plain", "\t"])),
            "cat duckdb",
        );
    }
}

#[test]
fn sort_agrees_with_gnu_sort() {
    // Equal numbers occur in several notations.
    let number =
        |rng: &mut Rng| format!("{}{}", rng.i32(-300..300), ["", ".0", ".5", ".50", "e1", "e-2"][rng.usize(..6)]);
    let sandbox = generate_scores(generate_name, number);
    for (options, keys, awk) in [
        ("", "", "1"),
        ("--by 2:t", "-k2,2", "1"),
        ("--by 1:tr", "-k1,1r", "1"),
        ("--by 3:n", "-k3,3g", "1"),
        ("--by 3:r", "-k3,3gr", "1"),
        ("--by 3:nr", "-k3,3gr", "1"),
        ("--by 2:tr,3:n", "-k2,2r -k3,3g", "1"),
        ("--top 70", "", "NR <= 70"),
        ("--by 3:nr --top 500", "-k3,3gr", "NR <= 500"),
        ("--by 3:n --rank", "-k3,3g", "{ print NR, $0 }"),
        ("--by 3:n --top 50 --rank", "-k3,3g", "NR <= 50 { print NR, $0 }"),
        ("--by 3:nr --per 2", "-k2,2 -k3,3gr", "1"),
        ("--by 3:nr --per 2 --top 3", "-k2,2 -k3,3gr", "++n[$2] <= 3"),
        ("--by 3:n --per 2,1 --top 1", "-k2,2 -k1,1 -k3,3g", "++n[$2, $1] <= 1"),
        ("--by 1:tr --per 2 --rank", "-k2,2 -k1,1r", "{ print ++n[$2], $0 }"),
    ] {
        let gnu = format!("sort -t $'\\t' {keys} in.txt | awk -F '\\t' -v OFS='\\t' '{awk}'");
        let parts = format!("mapline run sort {options} in.txt -r 5 -o out --overwrite && cat out/part-*");
        get_commands("sort", options)
            .iter()
            .chain([&parts])
            .for_each(|command| assert_same_output(&sandbox, command, &gnu));
    }
}

#[test]
fn sort_puts_null_where_duckdb_does() {
    let sandbox =
        generate_scores(|rng| if rng.u8(..9) == 0 { String::new() } else { generate_name(rng) }, generate_price);
    for (by, order) in
        [("3:n", "n::double"), ("3:nr", "n::double desc"), ("2:t", "g"), ("2:tr,3:n", "g desc, n::double")]
    {
        let query = format!("set default_null_order = nulls_last; from {SCORES} order by {order}, {ROW}");
        assert_matches_duckdb(&sandbox, "sort", &format!("--by {by}"), &query);
    }
    let ranked = format!(
        "select row_number() over (partition by a order by n::double desc nulls last, {ROW}) row_rank, * from {SCORES}
        qualify row_rank <= 4 order by a, row_rank"
    );
    assert_matches_duckdb(&sandbox, "sort", "--by 3:nr --per 1 --top 4 --rank", &ranked);
}

#[test]
fn tied_ranks_agree_with_duckdb() {
    let sandbox = generate_scores(generate_name, |rng| rng.i32(-300..300).to_string());
    for (options, partition, max_rank) in
        [("", "''", u32::MAX), ("--top 200", "''", 200), ("--per 1", "a", u32::MAX), ("--per 1 --top 3", "a", 3)]
    {
        let query = format!(
            "select rank() over (partition by {partition} order by n::int desc) row_rank, * from {SCORES}
            qualify row_rank <= {max_rank} order by {partition} || '', row_rank, {ROW}"
        );
        assert_matches_duckdb(&sandbox, "sort", &format!("--by 3:r --rank --ties {options}"), &query);
    }
}

#[test]
fn distinct_and_list_agree_with_duckdb() {
    let query = format!(
        "select g, count(distinct n), count(*), string_agg(distinct a, ',' order by a), count(distinct a),
            string_agg(distinct n, ',' order by n)
        from {SCORES} group by g order by g"
    );
    let options = "--by 2 --distinct 3 --count --list 1 --distinct 1 --list 3";
    assert_matches_duckdb(&generate_scores(generate_name, generate_price), "aggregate", options, &query);
}

#[test]
fn common_agrees_with_duckdb() {
    // Users have several lines, repeat a follow, and follow themselves.
    let rng = &mut Rng::with_seed(1);
    let line = |_| {
        format!(
            "{}:{}\n",
            generate_name(rng),
            (0..rng.usize(1..9)).map(|_| generate_name(rng)).collect::<Vec<_>>().join(",")
        )
    };
    let sandbox = Sandbox::with_input((0..600).map(line).collect::<String>());
    let follows = "f as (select distinct * from (select a, unnest(string_split(b, ',')) b
        from read_csv('in.txt', delim = ':', header = false, columns = {a: text, b: text})) where a <> b)";
    let links = "(select count(*) from f where (a, b) in ((x.a, y.a), (y.a, x.a)))";
    for (pairs, condition) in [("", ">= 0"), ("--pairs friends", "= 2"), ("--pairs strangers", "= 0")] {
        for (count, shared) in [("", "string_agg(x.b, ',' order by x.b)"), ("--count", "count(*)")] {
            let query = format!(
                "with {follows} select x.a || '-' || y.a, {shared} from f x join f y on x.b = y.b and x.a < y.a
                where {links} {condition} group by x.a, y.a order by x.a, y.a"
            );
            assert_matches_duckdb(&sandbox, "common", &format!("{pairs} {count}"), &query);
        }
    }
}
