//! JSON Lines as the input table of `aggregate` and `sort`.

mod common;

use common::{Sandbox, assert_cases, assert_cases_fail};

const EVENTS: &str = r#"{"user":{"id":"a"},"v":0.1}
{"v":0.2,"user":{"id":"a"},"tags":[1]}
{"user":{"id":"b"}}
 { "user" : null , "v" : null }
"#;

#[test]
fn missing_key_and_null_are_null() {
    assert_cases(
        "aggregate",
        &[
            ("--by user.id --count --sum v", EVENTS, "user.id,count,sum_v\n,1,\na,2,0.3\nb,1,\n"),
            ("--where 'user.id is not null and v is null' --by user.id", EVENTS, "user.id\nb\n"),
        ],
    );
}

#[test]
fn numbers_stay_exact() {
    let input = "{\"v\":9007199254740993}\n{\"v\":1E-20}\n{\"v\":\"2\"}\n{\"v\":NaN}\n";
    assert_cases("aggregate", &[("--sum v", input, "sum_v\n9007199254740995.00000000000000000001\n")]);
}

#[test]
fn decimal_option_does_not_change_how_json_numbers_are_read() {
    let input = "{\"v\":1.500}\n{\"v\":\"2,25\"}\n";
    assert_cases("aggregate", &[("--sum v --decimal ,", input, "sum_v\n\"3,75\"\n")]);
}

#[test]
fn dot_separates_keys_or_is_part_of_one() {
    let input = r#"{"a":{"b":{"c":1}}}
{"a.b":{"c":2}}
{"a":{"b.c":4}}
{"a.b.c":8}
{"a":{"c":16},"b":{"c":32},"c":64,"x":{"a.b.c":128}}
{"a":[{"b":{"c":256}}]}
"#;
    assert_cases("aggregate", &[("--sum a.b.c", input, "sum_a.b.c\n15\n")]);
}

#[test]
fn escapes_in_keys_and_strings_are_decoded() {
    let input = r#"{"\u57ce\u5e02":"\u5317\u4eac"}
{"城市":"北京"}
{"note":"\"城市\":\\","城市":"a,\"b\"\n\ud83d\ude00"}
"#;
    assert_cases("aggregate", &[("--by 城市 --count", input, "城市,count\n\"a,\"\"b\"\"\n😀\",1\n北京,2\n")]);
}

#[test]
fn other_values_are_their_json_text() {
    let input = "{\"ok\":true,\"o\":{\"k\":[1, 2]},\"k\":1,\"k\":2}\n{\"ok\":false}\n";
    let expected = "ok,o,o.k,k\ntrue,\"{\"\"k\"\":[1, 2]}\",\"[1, 2]\",2\n";
    assert_cases("sort", &[("--where ok --select ok,o,o.k,k", input, expected)]);
}

#[test]
fn sort_prints_the_lines_as_read_unless_columns_are_selected() {
    let input = "{\"n\": 10, \"s\": \"a,b\"}\r\n\r\n{\"n\":9}\r\n";
    assert_cases(
        "sort",
        &[
            ("--by n", input, "{\"n\":9}\n{\"n\": 10, \"s\": \"a,b\"}\n"),
            ("--by n --select n,s", input, "n,s\n9,\n10,\"a,b\"\n"),
        ],
    );
}

#[test]
fn key_that_is_not_in_the_sample_requires_the_jsonl_option() {
    let input = "{\"a\":1}\n".repeat(2000) + "{\"late\":5}\n";
    assert_cases_fail("aggregate", &[("--sum late", &input, &["late", "--jsonl"])]);
    assert_cases("aggregate", &[("--sum late --jsonl", &input[..], "sum_late\n5\n")]);
    assert_cases("aggregate", &[("--sum a --count", "{\"a\":null}\n", "sum_a,count\n,1\n")]);
}

#[test]
fn invalid_json_is_a_bad_line() {
    let deep_array = format!("{{\"v\":1,\"x\":{}", "[".repeat(100_000));
    let invalid_lines = [
        r#"{"v":1"#,
        r#"{"v":1}{"v":1}"#,
        r#"{"v":1,}"#,
        r#"{"v":01,"x":0}"#,
        r#"{"v":1.,"x":0}"#,
        r#"{"v":-,"x":0}"#,
        r#"{"v":1,"x":0}}"#,
        r#"{"v":1,"x":tru}"#,
        r#"{"v":1,"x":"\q"}"#,
        r#"{"v":1,"x":[1,]}"#,
        "{\"v\":1,\"x\":\"\t\"}",
        "[1]",
        &deep_array,
    ];
    for line in invalid_lines {
        let sandbox = Sandbox::with_input(format!("{{\"v\":2,\"x\":0}}\n{line}\n{{\"v\":3}}{}\n", " ".repeat(64)));
        sandbox.assert_failure("mapline run aggregate --sum v in.txt", 1, &["in.txt:2", "JSON"]);
        assert_eq!(sandbox.capture_stdout("mapline run aggregate --sum v --skip-bad in.txt"), "sum_v\n5\n");
    }
}

#[test]
fn lines_with_the_same_keys_may_differ_in_every_value() {
    // The padding makes each line long enough for the vectorized paths.
    let values =
        [r#"{"v":1}"#, "null", r#"{"v":-2.5}"#, r#""x""#, r#"{"v":1e2}"#, r#"{"v":"\u0034"}"#, r#" {"v": 8}"#, "{}"];
    let lines = values.map(|value| format!("{{\"a\":{value},\"padding\":\"{}\"}}\n", "x".repeat(70)));
    let input = lines.concat().repeat(2);
    assert_cases("aggregate", &[("--count --sum a.v", &input[..], "count,sum_a.v\n16,221\n")]);
}

#[test]
fn field_numbers_are_refused() {
    assert_cases_fail("aggregate", &[("--by user.id --where 'field(1) = 1'", EVENTS, &["field()", "JSON Lines"])]);
}
