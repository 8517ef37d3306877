//! `join` and `aggregate` on seeded tables, against coreutils and DuckDB.

use fastrand::Rng;

use crate::common::Sandbox;
use crate::{assert_same_rows, build_oracle_command, format_decimal_sql, generate_price};

/// The files `l` and `r`, each with `header` and then rows of a key, a text and a number.
fn generate_tables(header: &str, delimiter: &str, key: impl Fn(&mut Rng) -> String, texts: &[&str]) -> Sandbox {
    let mut rng = Rng::with_seed(1);
    ["l", "r"].into_iter().fold(Sandbox::new(), |sandbox, name| {
        let row =
            |_| [&*key(&mut rng), texts[rng.usize(..texts.len())], &generate_price(&mut rng)].join(delimiter) + "\n";
        sandbox.with_file(name, header.to_owned() + &(0..3000).map(row).collect::<String>())
    })
}

#[test]
fn joins_agree_with_coreutils() {
    let sandbox = generate_tables("", "\t", |rng| rng.u32(..2000).to_string(), &["a b", "北京", "", "\"q"]);
    for (kind, flags) in [
        ("inner", ""),
        ("left", "-a 1 -o auto"),
        ("right", "-a 2 -o auto"),
        ("full", "-a 1 -a 2 -o auto"),
        ("anti", "-v 1"),
    ] {
        let actual = format!("mapline run join --left l --right r --delimiter '\\t' --kind {kind}");
        assert_same_rows(&sandbox, &actual, &format!("join -t $'\\t' {flags} <(sort l) <(sort r)"));
    }
}

#[test]
fn joins_and_aggregates_agree_with_duckdb() {
    let key = |rng: &mut Rng| if rng.u8(..50) == 0 { String::new() } else { rng.u32(..2000).to_string() };
    let texts = ["a b", "北京", "", "\"x,y\"", "\"say \"\"hi\"\"\"", "\"plain\""];
    let sandbox = generate_tables("k,t,n\n", ",", key, &texts);

    let mut cases = Vec::from(
        ["inner", "left", "right", "full", "semi", "anti"]
            .map(|kind| (format!("join --left l --right r --kind {kind}"), format!("from l {kind} join r using (k)"))),
    );
    let [sum, min, max] = ["sum", "min", "max"].map(|name| format_decimal_sql(&format!("{name}(n::decimal(18, 2))")));
    let mean = "regexp_replace((sum(n::decimal(18, 2) * 100)::bigint::double / (100 * count(n)))::text, '[.]0$', '')";
    cases.push((
        "aggregate l --by k,t --count --sum n --min n --max n --mean n".into(),
        format!(
            "select k, t, count(*) count, {sum} sum_n, {min} min_n, {max} max_n, {mean} mean_n from l group by k, t"
        ),
    ));
    // To mapline, a row of only empty fields is a blank line.
    let [l, r] = ["l", "r"].map(|name| {
        format!("{name} as (from read_csv('{name}', all_varchar = true, header = true) where concat(k, t, n) <> '')")
    });
    for (job, query) in cases {
        let actual = format!("mapline run {job} --csv --header | {}", build_oracle_command(&["read_csv", ","]));
        assert_same_rows(
            &sandbox,
            &actual,
            &build_oracle_command(&["query_duckdb", &format!("with {l}, {r} {query}"), "header"]),
        );
    }
}
