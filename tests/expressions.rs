//! The expression language of `--where` and `--let`.

mod common;

use common::{Sandbox, assert_cases, assert_cases_fail};

const SALES: &str = "day,city,qty,price,status
2019/9/3,Bern,2,1.10,paid
2019/10/1,Bern,1,4,paid
2019/10/2,Zug,3,0.5,open
2019/10/9,Zug,NA,9,paid
";

/// One row with a column of each kind. The first line is the header.
const SAMPLE: &str = "id\tint\tdecimal\tzeros\tword\than\tempty\tna\tday\ttime\tflag\tany name\t2019\tprice
x\t10\t-2.50\t010\tHello\t北京-天津\t\tNA\t2019/9/3\t2019-09-03T23:30:00-05:00\tTRUE\t a b \t7\t$3
";

fn quote(argument: &str) -> String {
    shlex::try_quote(argument).unwrap().into_owned()
}

/// Each case is an expression and its value for [`SAMPLE`]. NULL is written as `NULL`.
#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    let sandbox = Sandbox::with_input(SAMPLE);
    for (expression, expected) in cases {
        let definitions = format!("--let v={} --let \"text=coalesce(v || '', 'NULL')\"", quote(expression));
        let output = sandbox.capture_stdout(&format!("mapline run sort {definitions} --select id,text in.txt"));
        assert_eq!(output, format!("id\ttext\nx\t{expected}\n"), "{expression}");
    }
}

/// Each case is an expression that makes the row of [`SAMPLE`] a bad line, and a substring of the message.
#[track_caller]
fn assert_bad_lines(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let command = format!("mapline run sort --let v={} --select id,v in.txt", quote(expression));
        Sandbox::with_input(SAMPLE).assert_failure(&command, 1, &["in.txt:2", expected]);
    }
}

/// The input does not exist, so the error must precede any reading.
#[track_caller]
fn assert_usage_error(options: &str, expected_substrings: &[&str]) {
    let command = format!("mapline run aggregate --count {options} missing.txt");
    Sandbox::new().assert_failure(&command, 2, expected_substrings);
}

#[test]
fn filters_and_computed_columns_work_in_every_execution_mode() {
    let monthly_revenue =
        r#"--let month="date_format(day, '%Y-%m')" --let revenue='price * qty' --by month --sum revenue"#;
    assert_cases(
        "aggregate",
        &[
            (r#"--where "status = 'paid' and qty > 0" --by city --count"#, SALES, "city,count\nBern,2\n"),
            (monthly_revenue, SALES, "month,sum_revenue\n2019-09,2.2\n2019-10,5.5\n"),
            ("--where 'qty > 9' --count", SALES, "count\n0\n"),
            ("--let large='price > 2' --sum large", SALES, "sum_large\n2\n"),
            (
                r#"--let "城市=city || ' \"市\"'" --where "城市 like 'Z%'" --by 城市"#,
                SALES,
                "城市\n\"Zug \"\"市\"\"\"\n",
            ),
        ],
    );
    let projection = r#"--where "city like 'Z%'" --by price:r --select day,price"#;
    assert_cases("sort", &[(projection, SALES, "day,price\n2019/10/9,9\n2019/10/2,0.5\n")]);
}

#[test]
fn computed_column_hides_an_input_column_in_later_expressions() {
    let options = "--where 'price > 10' --let price='price * 2' --let price='price + 3' --by city --sum price";
    assert_cases("aggregate", &[(options, SALES, "city,sum_price\nBern,11\nZug,21\n")]);
}

#[test]
fn computed_column_does_not_imply_a_header() {
    let options = "--delimiter ' ' --where 'field(2) = 404' --let url='upper(field(1))' --by url --count --sum -1";
    assert_cases("aggregate", &[(options, "a 200 5\nb 404 7\nb 404 -\n", "B 2 7\n")]);
    assert_cases("sort", &[("--where 'field_count() = 3 and field(-1) > 1'", "a\t9\nb\tc\t2\nd\te\t1\n", "b\tc\t2\n")]);
}

#[test]
fn column_name_beside_a_field_number_requires_the_header_option() {
    assert_usage_error(r#"--where 'field(2) = "paid"'"#, &["paid", "single quotes", "--header"]);
    assert_cases("aggregate", &[("--header --where 'field(3) > price' --count", SALES, "count\n2\n")]);
    assert_cases_fail("aggregate", &[(r#"--where 'qty = "2"' --count"#, SALES, &["no column \"2\""])]);
}

#[test]
fn columns_can_be_quoted() {
    assert_values(&[("\"any name\"", " a b "), ("`any name`", " a b "), ("\"2019\" + int", "17"), ("WORD", "Hello")]);
}

#[test]
fn operators_have_sql_precedence() {
    assert_values(&[
        ("1 + 2 * 3 - 4", "3"),
        ("10 - 4 - 3", "3"),
        ("2 * -int % 7", "-6"),
        ("1 + 2 || 3 * 4", "312"),
        ("not 1 = 2 AND 1 = 2", "false"),
        ("1 = 1 or 1 = 2 and 1 = 2", "true"),
        ("int between 1 and 5 + 5 and int not between 11 and 12", "true"),
        ("int + empty is null", "true"),
        ("'a' || 'b' like 'ab'", "true"),
    ]);
}

#[test]
fn arithmetic_is_exact_except_for_division_and_logarithm() {
    assert_values(&[
        ("0.1 + 0.2", "0.3"),
        ("9223372036854775807 * 9223372036854775807", "85070591730234615847396907784232501249"),
        ("1e30 + 1e-30 - 1e30", "0.000000000000000000000000000001"),
        ("decimal % 2", "-0.5"),
        ("1e30 % 7", "1"),
        ("1 / 3 * 3", "0.9999999999999999"),
        ("0.3 / 0.1", "3"),
        ("-1e30 / 4e29", "-2.5"),
        ("1 / 0", "NULL"),
        ("1 % 0", "NULL"),
        ("ln(int)", "2.302585092994046"),
        ("round(ln(1e400), 6)", "921.034037"),
        ("ln(0)", "NULL"),
        ("na + 1", "NULL"),
    ]);
}

#[test]
fn rounding_is_half_away_from_zero() {
    assert_values(&[
        ("round(decimal)", "-3"),
        ("round(2.675, 2)", "2.68"),
        ("round(2.674, 9999999999)", "2.674"),
        ("round(1250, -2)", "1300"),
        ("round(50, -2)", "100"),
        ("round(50, -9999999999)", "0"),
        ("round(-0.500000000000000000000001)", "-1"),
        ("floor(decimal)", "-3"),
        ("floor(-1e-30)", "-1"),
        ("abs(decimal)", "2.5"),
    ]);
    assert_bad_lines(&[("round(1, 0.5)", "integer")]);
}

#[test]
fn logic_has_three_values() {
    assert_values(&[
        ("empty = 1", "NULL"),
        ("not empty = 1", "NULL"),
        ("empty = 1 and 1 = 2", "false"),
        ("empty = 1 and 1 = 1", "NULL"),
        ("empty = 1 or 1 = 1", "true"),
        ("empty = 1 or 1 = 2", "NULL"),
        ("int in (1, empty)", "NULL"),
        ("int not in (10, null)", "false"),
        ("empty is null and na is not null", "true"),
        ("if(empty = 1, 'a', 'b')", "b"),
        ("empty || 'a'", "NULL"),
        ("flag and flag = true", "true"),
    ]);
    assert_bad_lines(&[("not word", "true, false")]);
}

#[test]
fn literals_determine_the_class_of_a_comparison() {
    assert_values(&[
        ("zeros = 10", "true"),
        ("zeros = '10'", "false"),
        ("zeros + 0 = '10'", "true"),
        ("int > '9'", "true"),
        ("'9' < int", "true"),
        ("int between '9' and '11'", "true"),
        ("int < '9a'", "true"),
        ("day = '2019-09-03'", "true"),
        ("day < '2019-10'", "true"),
        ("time > '2019-09-04'", "true"),
        ("word <> 10", "true"),
        ("word = '2019-09-03'", "false"),
        ("na = 10", "NULL"),
        ("na < '2019-09-03'", "NULL"),
        ("na = 'NA'", "true"),
        ("zeros in ('10', 'x')", "false"),
        ("zeros in ('x', 1e1)", "true"),
        ("day in ('x', '2019年9月3日')", "true"),
    ]);
    assert_bad_lines(&[("word > 1", "\"Hello\" is not a number"), ("word > '2019-09-03'", "not a date")]);
    let day_first = r#"--date-format %d/%m/%Y --where "day > '26/10/2016'" --count"#;
    assert_cases("aggregate", &[(day_first, "day\n1/11/2016\n25/10/2016\n", "count\n1\n")]);
}

#[test]
fn two_columns_compare_within_a_class() {
    assert_values(&[
        ("zeros = int", "true"),
        ("decimal < int", "true"),
        ("day < time", "true"),
        ("word < na", "true"),
        ("na = na", "true"),
        ("na < int", "NULL"),
        ("na = day", "NULL"),
        ("word = int", "false"),
        ("day != int", "true"),
    ]);
    assert_bad_lines(&[("word < int", "cannot order"), ("day >= int", "cannot order")]);
}

#[test]
fn patterns_match_characters() {
    assert_values(&[
        ("han like '__-%'", "true"),
        ("han like '_-%'", "false"),
        ("word like 'hello'", "false"),
        ("word like 'H.*'", "false"),
        ("word not like '%l_'", "false"),
        ("word like '%'", "true"),
        (r"'a\b' like 'a\_'", "true"),
        ("word rlike 'l+'", "true"),
        (r"decimal rlike '^\d'", "false"),
    ]);
}

#[test]
fn text_functions_count_characters() {
    assert_values(&[
        ("substr(han, 2, 3)", "京-天"),
        ("substr(han, -2)", "天津"),
        ("substr(word, 0, 2)", "H"),
        ("substr(word, 9)", ""),
        ("length(han)", "5"),
        ("lower('ÉA') || upper('éa') || upper(word)", "éaÉAHELLO"),
        ("trim(\"any name\")", "a b"),
        ("replace(word, 'l', 'LL')", "HeLLLLo"),
        ("replace(word, '', 'x')", "Hello"),
        ("split_part(han, '-', 2)", "天津"),
        ("split_part(day, '/', -3)", "2019"),
        ("split_part(day, '/', 4)", ""),
        ("split_part('a::', '::', 2) || split_part('', 'a', 1) || split_part('::b', '::', -1)", "b"),
        (r"regexp_extract(day, '(\d+)/(\d+)', 2)", "9"),
        ("regexp_extract(day, 'x', 0)", ""),
        (r"'it''s \n'", r"it's \n"),
    ]);
    let command = "mapline run sort --where 'length(field(1)) = 2' in.txt";
    Sandbox::with_input(common::encode_gbk("北京\n")).assert_failure(command, 1, &["in.txt:1", "--encoding"]);
}

#[test]
fn choice_beside_a_number_is_numeric() {
    assert_values(&[
        ("coalesce(empty, na, word)", "NA"),
        ("coalesce(na, 0)", "0"),
        ("coalesce(na, int) + 1", "11"),
        ("if(flag, zeros, 0)", "10"),
        ("if(not flag, 1, 'none')", "none"),
    ]);
}

#[test]
fn date_format_uses_the_offset_of_the_value() {
    assert_values(&[("date_format(time, '%d %H:%M %z')", "03 23:30 -0500"), ("date_format(na, '%Y')", "NULL")]);
    let times = "2020-01-01T23:59:59.5\n2020-01-02T00:00:00+08:00\n2020-01-01T23:59:59.25\n2021-05-27T10:00\n";
    assert_cases(
        "aggregate",
        &[
            (
                r#"--let d="date_format(field(1), '%F')" --by d --count"#,
                times,
                "2020-01-01\t2\n2020-01-02\t1\n2021-05-27\t1\n",
            ),
            (r#"--let d="date_format(field(1), '%-H%%')" --by d --count"#, times, "0%\t1\n10%\t1\n23%\t2\n"),
            (r#"--let d="date_format(field(1), '%S%.f')" --by d --count"#, times, "00\t2\n59.25\t1\n59.5\t1\n"),
        ],
    );
}

#[test]
fn computed_numbers_use_the_decimal_separator_of_the_table() {
    let options = "--decimal , --let half='v * 0.5' --where \"v > '1,5' and v < '3.5'\" --by half --sum half";
    assert_cases("aggregate", &[(options, "k;v\na;1,5\nb;2,5\n", "half;sum_half\n1,25;1,25\n")]);
}

#[test]
fn arithmetic_keeps_the_currency() {
    assert_cases_fail("aggregate", &[("--let v='field(1) * 2' --sum v", "$1\n€2\n", &["$", "€"])]);
    assert_bad_lines(&[("price + '€1'", "different currencies")]);
    assert_values(&[("price + replace('€1', '€', '')", "4")]);
}

#[test]
fn empty_computed_text_groups_as_null() {
    let options = "--let suffix='substr(field(1), 2)' --by suffix --count";
    assert_cases("aggregate", &[(options, "a\t1\n\t1\nab\t1\n", "\t2\nb\t1\n")]);
}

#[test]
fn operands_are_converted_only_for_the_rows_that_reach_them() {
    let input = "v\n5\nten\n";
    assert_cases(
        "aggregate",
        &[
            (r#"--where "v rlike '^[0-9]+$' and v > 1" --sum v"#, input, "sum_v\n5\n"),
            (r#"--where "v = 'ten' or v > 1" --count"#, input, "count\n2\n"),
            (r#"--let n='v * 2' --where "v <> 'ten' and n > 1" --sum n"#, input, "sum_n\n10\n"),
            (r#"--let n='v * 2' --let m="if(v = 'ten', 10, n) + if(v = 5, n, 0)" --sum m"#, input, "sum_m\n30\n"),
            ("--let n='coalesce(1, v * 2)' --sum n", input, "sum_n\n2\n"),
            ("--where 'v > 1' --count --skip-bad", input, "count\n1\n"),
        ],
    );
    assert_cases_fail("aggregate", &[("--where 'v > 1' --count", input, &["in.txt:3", "column \"v\"", "ten"])]);
}

#[test]
fn file_functions_read_the_path() {
    let sandbox = Sandbox::new()
        .with_file("t/dt=2024-01-01/hour=10%3A00/a", "5\n")
        .with_file("t/dt=2024-01-02/hour=__HIVE_DEFAULT_PARTITION__/b", "7\n1\n");
    let definitions = r#"--let dt="partition('dt')" --let hour="partition('hour')" --let file='file_name()'"#;
    let options = &format!("{definitions} --by dt,hour,file --sum 1");
    sandbox.assert_output("aggregate", options, "t", "2024-01-01\t10:00\ta\t5\n2024-01-02\t\tb\t8\n");
    let from_partition = sandbox.capture_stdout(&format!("cd t/dt=2024-01-01 && mapline run aggregate {options} ."));
    assert_eq!(from_partition, "2024-01-01\t10:00\ta\t5\n");
    sandbox.assert_failure(
        &format!("cd t/dt=2024-01-01 && echo 1 >../c && mapline run aggregate {options} ../c"),
        1,
        &["dt=VALUE"],
    );
    sandbox.assert_job_fails("aggregate", r#"--let day="partition('day')" --by day"#, "t", &["day=VALUE"]);
    sandbox.assert_failure(&format!("echo 1 | mapline run aggregate {options}"), 2, &["standard input"]);
}

#[test]
fn invalid_expression_is_a_usage_error_with_its_position() {
    for (expression, problem, position) in [
        ("v >", "expected a column", 4),
        ("北京 = = 1", "expected a column", 6),
        ("a b", "expected an operator", 3),
        ("a < b < c", "expected an operator", 7),
        ("(a = 1", "closing parenthesis", 7),
        ("a = 'it''s", "quote is not closed", 5),
        ("a is 1", "expected NULL", 6),
        ("a in ()", "expected a column", 7),
        ("a between 1 or 2", "expected AND", 13),
        ("a = 1e999", "invalid number", 5),
        ("a = 1 and sqrt(a) > 1", "unknown function \"sqrt\"", 11),
        ("substr(a) = ''", "substr(text, start[, length])", 1),
        ("a + 1", "expected a condition", 1),
        ("a rlike '('", "unclosed group", 9),
        ("a like b", "single quotes", 8),
        ("regexp_extract(a, 'x', 1) = ''", "from 0 to 0", 24),
        ("date_format(a, '%!') = ''", "invalid format", 16),
        ("field(0) = 1", "count from 1", 7),
        ("a + 1 > 'x'", "expected a number", 9),
        ("a > '1/11/2016'", "date format", 5),
    ] {
        assert_usage_error(
            &format!("--where {}", quote(expression)),
            &["--where", problem, &format!("character {position} ")],
        );
    }
    assert_usage_error("--let 'a * 2'", &["NAME=EXPR"]);
    assert_usage_error("--let 2=a", &["column number"]);
    assert_usage_error("--let total='a *'", &["--let total", "character 4 "]);
}

#[test]
fn expression_size_is_limited() {
    let nest = |depth: usize| format!("{}1{}", "abs(".repeat(depth), ")".repeat(depth));
    let numbers: Vec<String> = (0..10_000).map(|number| number.to_string()).collect();
    assert_values(&[
        (&nest(64), "1"),
        (&format!("{}int", "- ".repeat(990)), "10"),
        (&format!("{}flag", "not ".repeat(990)), "true"),
        (&format!("int{}", " is not null".repeat(990)), "true"),
        (&format!("int{}", " not in (0)".repeat(990)), "true"),
        (&format!("int in ({})", numbers.join(",")), "true"),
    ]);
    assert_usage_error(&format!("--let v='{}'", nest(65)), &["64 levels"]);
    assert_usage_error(&format!("--let v={}", numbers.join("+")), &["1000 operators"]);
    assert_usage_error(&format!("--let v={}1", "-".repeat(50_000)), &["1000 operators"]);
}

#[test]
fn repeated_references_neither_recompute_nor_grow_without_limit() {
    let repeat_definition =
        |expression: &str| format!("--let v=int {}", format!("--let v='{expression}' ").repeat(100));
    let command = |expression| format!("mapline run sort {} --select v in.txt", repeat_definition(expression));
    let sandbox = Sandbox::with_input(SAMPLE);
    assert_eq!(sandbox.capture_stdout(&command("v + v")), format!("v\n{}\n", 10_u128 << 100));
    sandbox.assert_failure(&command("v * v"), 1, &["in.txt:2", "1400 digits"]);
    sandbox.assert_failure(&command("v || v"), 1, &["in.txt:2", "limit"]);
}
