//! Files from Debian's packages, as they are, against DuckDB and Python's jieba.

use crate::common::Sandbox;
use crate::{assert_same_output, assert_same_rows, build_oracle_command};

/// Links the files into a sandbox.
fn link_files(paths: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.capture_stdout(&format!("ls {paths} && ln -s {paths} ."));
    sandbox
}

#[test]
fn the_ieee_registry_has_fields_that_span_lines() {
    let sandbox = link_files("/usr/share/ieee-data/{oui,mam}.csv");
    let actual =
        |job: &str| format!("mapline run {job} --threads 5 --memory 4M | {}", build_oracle_command(&["read_csv", ","]));
    // mapline drops the padding around an unquoted field, and DuckDB does not, so both read a fully quoted copy.
    let quote_all = build_oracle_command(&["quote_all_fields"]);
    sandbox.capture_stdout(&format!(
        "for name in oui mam; do {quote_all} <$name.csv >quoted && mv quoted $name.csv; done"
    ));
    let [oui, mam] = ["oui", "mam"].map(|name| format!("read_csv('{name}.csv', all_varchar = true)"));
    let expected = |query: &str| build_oracle_command(&["query_duckdb", query, "header"]);
    let (name, address) = (r#""Organization Name""#, r#""Organization Address""#);

    assert_same_rows(
        &sandbox,
        &actual(&format!("aggregate oui.csv --by {address} --count --list assignment")),
        &expected(&format!(
            "select {address}, count(*) count, string_agg(distinct Assignment, ',' order by Assignment) list_Assignment
            from {oui} group by all"
        )),
    );
    assert_same_rows(
        &sandbox,
        &actual(&format!("join oui.csv mam.csv --key {name} --kind anti")),
        &expected(&format!("from {oui} o anti join {mam} m using ({name})")),
    );
    assert_same_output(
        &sandbox,
        &actual(&format!("sort oui.csv --by {name}:tr,Assignment:t")),
        &expected(&format!("from {oui} order by {name} desc, Assignment")),
    );
}

#[test]
fn time_zones_have_comments_short_rows_and_namibia() {
    let sandbox = link_files("/usr/share/zoneinfo/{zone,iso3166}.tab");
    let actual =
        |job: &str| format!("mapline run {job} --comment '#' | {}", build_oracle_command(&["read_plain", "\t"]));
    let table = |name: &str, columns: &str| {
        format!(
            "read_csv('{name}.tab', delim = '\t', comment = '#', quote = '', header = false, auto_detect = false,
                null_padding = true, columns = {{code: text, {columns}}})"
        )
    };
    let (zones, countries) = (table("zone", "place: text, zone: text, note: text"), table("iso3166", "country: text"));

    let query =
        format!("select code, count(*), string_agg(zone, ',' order by zone) from {zones} group by 1 order by 1");
    assert_same_output(
        &sandbox,
        &actual("aggregate zone.tab --by 1 --count --list 3"),
        &build_oracle_command(&["query_duckdb", &query]),
    );
    let query = format!("from {zones} z full join {countries} c using (code)");
    let join = actual("join zone.tab iso3166.tab --key 1 --kind full");
    assert_same_rows(&sandbox, &join, &build_oracle_command(&["query_duckdb", &query]));
}

#[test]
fn unicode_data_has_semicolons_and_empty_fields() {
    let sandbox = link_files("/usr/share/unicode/UnicodeData.txt");
    let table = "(select #1 code, #3 category, #4::int class, #5 direction, #7::int digit, *
        from read_csv('UnicodeData.txt', delim = ';', quote = '', header = false, all_varchar = true))";
    for (job, query) in [
        (
            "aggregate --by 3 --count --sum 4 --max 7 --distinct 5",
            format!(
                "select category, count(*), sum(class), max(digit), count(distinct direction) from {table}
                group by 1 order by 1"
            ),
        ),
        (
            "sort --by 4:nr,1:t --per 3 --top 5 --rank",
            format!(
                "select row_number() over (partition by category order by class desc, code) row_rank, columns('^column')
                from {table} qualify row_rank <= 5 order by category, row_rank"
            ),
        ),
    ] {
        let actual = format!(
            "mapline run {job} --delimiter ';' UnicodeData.txt | {}",
            build_oracle_command(&["read_plain", ";"])
        );
        assert_same_output(&sandbox, &actual, &build_oracle_command(&["query_duckdb", &query]));
    }
}

#[test]
fn chinese_words_are_those_of_jieba() {
    let dictionary = "\u{feff}软件包管理 2000 n\r\n配置文件系统\r\n自由软件 nz\r\n\r\nDebian系统 50\r\n明月光 3\r\n";
    let sandbox = link_files("/usr/share/games/fortunes/{chinese,tang300}").with_file("words.txt", dictionary);
    // A few lines are Japanese.
    sandbox.capture_stdout(r"LC_ALL=C.UTF-8 grep -hvP '[\x{3041}-\x{30fa}々]' chinese tang300 >in.txt");
    let actual = |options| {
        format!(r"mapline run wordcount --words {options} in.txt | LC_ALL=C.UTF-8 grep -P '[\x{{4e00}}-\x{{9fff}}]'")
    };
    assert_same_output(&sandbox, &actual(""), &build_oracle_command(&["count_jieba_words", "in.txt"]));
    assert_same_output(
        &sandbox,
        &actual("--dictionary words.txt"),
        &build_oracle_command(&["count_jieba_words", "in.txt", "words.txt"]),
    );
}
