//! Numbers and dates: how they are parsed, ordered and printed.

mod common;

use common::{Sandbox, assert_cases, assert_cases_fail};
use fastrand::Rng;

fn join_lines(lines: &[impl AsRef<str>]) -> String {
    lines.iter().map(|line| format!("{}\n", line.as_ref())).collect()
}

/// Sorting a shuffled copy of `expected_lines` must restore their order.
#[track_caller]
fn assert_sort_order(options: &str, expected_lines: &[impl AsRef<str>]) {
    let mut lines: Vec<&str> = expected_lines.iter().map(AsRef::as_ref).collect();
    Rng::with_seed(1).shuffle(&mut lines);
    let options = format!(r"--delimiter '\t' {options}");
    Sandbox::with_input(join_lines(&lines)).assert_output("sort", &options, "in.txt", join_lines(expected_lines));
}

/// Each case is a field, and the result of `aggregate_option` for a group that contains only that field.
#[track_caller]
fn assert_field_results(aggregate_option: &str, cases: &[(&str, &str)]) {
    let input: String = cases.iter().enumerate().map(|(index, case)| format!("{index:02}\t{}\n", case.0)).collect();
    let expected: String = cases.iter().enumerate().map(|(index, case)| format!("{index:02}\t{}\n", case.1)).collect();
    Sandbox::with_input(input).assert_output("aggregate", &format!("--by 1 {aggregate_option}"), "in.txt", expected);
}

/// The job must fail on a row whose second field is `field`, with `expected_substrings` in its message.
#[track_caller]
fn assert_field_rejected(job_and_options: &str, field: &str, expected_substrings: &[&str]) {
    let command = format!("mapline run {job_and_options} in.txt");
    let expected_substrings = [&["in.txt:1", "column 2", field], expected_substrings].concat();
    Sandbox::with_input(format!("key\t{field}\n")).assert_failure(&command, 1, &expected_substrings);
}

#[test]
fn sort_orders_numbers_then_dates_then_text_then_null() {
    assert_sort_order("--by 1", &["-5", "12%", "9", "$10", "1e2", "1999/12/31", "2020-01-02", "A", "b", "NA", r"\N"]);
    assert_sort_order("--by 1:r", &["1e2", "$10", "9", "12%", "-5", "2020-01-02", "1999/12/31", "b", "A", "NA", r"\N"]);
}

#[test]
fn type_suffixes_select_one_class() {
    assert_sort_order("--by 1:t", &["1/11/2016", "10", "2,500", "9", "NA", "Z"]);
    assert_sort_order("--by 1:tr", &["Z", "NA", "9", "10"]);
    assert_sort_order("--by 1:d", &["2019/9/3", "2019/10/1", "NA"]);
    assert_sort_order("--by 1:dr", &["2019/10/1", "2019/9/3", "NA"]);
    assert_sort_order("--by 1:n", &["(2)", "-1", "NA"]);
    assert_field_rejected("sort --by 2:d", "20190903", &["not a date", "--date-format"]);
    assert_field_rejected("sort --by 2:d", "2019-02-30", &["not a date"]);
    assert_field_rejected("sort --by 2:n", "2019-09-03", &["not a number"]);
}

#[test]
fn text_that_resembles_a_number_or_a_date_is_text() {
    let mut texts = vec![
        "(1)",
        "- 5",
        "0571-88-12",
        "1234e567",
        "10.11.12.13",
        "192.168.100.200",
        "2019-09-03-notes.md",
        "2019.9.3.1",
        "2019-20",
        "3.11.10",
        "5 kg",
        "Marching 2020",
        "May",
        "May 5, 2020 was a Tuesday",
        "Nancy",
        "Sunday",
        "$",
        "北京",
    ];
    texts.sort_unstable();
    // A misclassified text would precede the largest number, or the latest date.
    assert_sort_order("--by 1", &[&["1e400", "9999-12-31"], &texts[..]].concat());
}

#[test]
fn numbers_of_any_precision_sort_exactly() {
    let positive = [
        "1e-400",
        "1e-40",
        "0.000000000000000000000000000000000000002",
        "0.1",
        "0.10000000000000001",
        "0.100000000000000011",
        "0.1000000000000000111",
        "0.10000000000000001111",
        "0.1000000000000001",
        "999999999999999999",
        "9223372036854775807",
        "9223372036854775808",
        "1e19",
        "1e70",
        "1.00000000000000000001e70",
        "1e400",
    ];
    let negative = positive.iter().rev().map(|number| format!("-{number}"));
    let mut numbers: Vec<String> = negative.chain(["0".into()]).chain(positive.map(String::from)).collect();
    assert_sort_order("--by 1", &numbers);
    numbers.reverse();
    assert_sort_order("--by 1:nr", &numbers);
}

#[test]
fn equal_values_in_different_notations_tie() {
    let long_notation = "1.23456789012345678000000";
    let numbers = [
        "1.23456789012345678\t1",
        &format!("{long_notation}\t2"),
        "123456789012345678e-17\t3",
        "1.23456789012345678\t4",
    ];
    assert_sort_order("--by 1,2", &numbers);
    assert_sort_order("--by 1:r,2", &["2020-01-01T08:00+08:00\t1", "2020/1/1\t2", "2019-12-31 19:00:00-05\t3"]);
}

#[test]
fn dates_sort_by_instant() {
    let dates = [
        "0001-01-01",
        "1969-12-31 23:59:59.5",
        "1970-01-01",
        "2019/9",
        "2019.9.3",
        "2019-09-03T09:00:00+08:00",
        "2019/9/3 9:00 AM",
        "2019年9月3日 10:00",
        "2019-09-03 10:00:00.000000001",
        "2019/9/3 1:00 PM",
        "2019年10月",
        "9999-12-31",
    ];
    assert_sort_order("--by 1", &dates);
}

#[test]
fn min_and_max_print_dates_in_one_format() {
    let cases = [
        ("2019/9/3", "2019-09-03"),
        ("2019.9.3", "2019-09-03"),
        ("2019年9月3日", "2019-09-03"),
        ("2019/9", "2019-09-01"),
        ("2019年10月", "2019-10-01"),
        (" 2019-09-03 00:00:00 ", "2019-09-03"),
        ("2019-09-03T8:05", "2019-09-03 08:05:00"),
        ("2019-09-03 12:30 am", "2019-09-03 00:30:00"),
        ("2019-09-03 12:30:01PM", "2019-09-03 12:30:01"),
        ("2019/9/3 下午3:04:05", "2019-09-03 15:04:05"),
        ("2019年9月3日 15时04分05秒", "2019-09-03 15:04:05"),
        ("2019-09-03 10:00:00,250", "2019-09-03 10:00:00.25"),
        ("1969-12-31 23:59:59.5", "1969-12-31 23:59:59.5"),
        ("2019-09-03T10:00:00Z", "2019-09-03 10:00:00+00:00"),
        ("2019-09-03 10:00:00 -0330", "2019-09-03 10:00:00-03:30"),
        ("2019-09-03 00:00 UTC+8", "2019-09-03 00:00:00+08:00"),
        ("9999-12-31 23:59:59-12:00", "9999-12-31 23:59:59-12:00"),
    ];
    assert_field_results("--min 2", &cases);
    assert_cases(
        "aggregate",
        &[
            ("--min 1 --max 1", "2024/1/2\nNA\n2023-12-05T08:30:00\n", "2023-12-05 08:30:00\t2024-01-02\n"),
            ("--min 1 --count --output-delimiter ' '", "2023-12-05 08:30\tx\n", "2023-12-05T08:30:00 1\n"),
        ],
    );
}

#[test]
fn min_of_equal_instants_does_not_depend_on_row_order() {
    let expected = "2020-01-01\t2020-01-01 08:00:00+08:00\n";
    for input in ["2020-01-01\n2020-01-01T08:00+08\n", "2020-01-01T08:00+08\n2020-01-01\n"] {
        assert_cases("aggregate", &[("--min 1 --max 1", input, expected)]);
    }
}

#[test]
fn date_in_another_order_requires_the_suggested_format() {
    for (field, format, expected) in [
        ("1/11/2016", "%d/%m/%Y", "2016-11-01"),
        ("1/11/2016", "%m/%d/%Y", "2016-01-11"),
        ("03.09.19", "%d.%m.%y", "2019-09-03"),
        ("Jan 5, 2020", "%b %d, %Y", "2020-01-05"),
        ("05-Jan-20", "%d-%b-%y", "2020-01-05"),
        ("02/Jan/2027:10:00:00", "%d/%b/%Y:%H:%M:%S", "2027-01-02 10:00:00"),
        ("12/31/2019 11:59 PM", "%m/%d/%Y %I:%M %p", "2019-12-31 23:59:00"),
        ("Sun, 05 Jan 2020 10:00:00 +0800", "%a, %d %b %Y %H:%M:%S %z", "2020-01-05 10:00:00+08:00"),
        ("September 2019", "%B %Y", "2019-09-01"),
        ("Feb 29 10:00:00", "%b %d %H:%M:%S", "2000-02-29 10:00:00"),
    ] {
        let option = format!("--date-format '{format}'");
        assert_field_rejected("sort --by 2", field, &[&option, ":t"]);
        assert_field_rejected("aggregate --max 2", field, &[&option]);
        let output = Sandbox::with_input(format!("key\t{field}\n"))
            .capture_stdout(&format!("mapline run aggregate --max 2 {option} in.txt"));
        assert_eq!(output, format!("{expected}\n"), "{field}");
    }
}

#[test]
fn date_with_an_invalid_time_is_rejected() {
    for field in
        ["2019-09-03 25:00", "2019-09-03 10:00:00 PST", "2019-09-03_10:00", "2019-09-03 10.30", "2019/9/3 13:00 PM"]
    {
        assert_field_rejected("sort --by 2", field, &["time", "--date-format", ":t"]);
    }
}

#[test]
fn date_format_applies_before_the_other_classes() {
    assert_sort_order("--by 1 --date-format %d/%m/%Y", &["26/10/2016", "2016-10-30", "1/11/2016"]);
    assert_sort_order("--by 1 --date-format %d%m%Y", &["26102016", "01112016"]);
    assert_field_results("--max 2 --date-format %s", &[("86400", "1970-01-02")]);
    assert_field_results("--sum 2 --date-format %s", &[("86400", "86400")]);
    assert_field_rejected("sort --by 2 --date-format %d/%m/%Y", "12/31/2019", &["does not match", "%m/%d/%Y"]);
    for format in ["dd/MM/yyyy", "%H:%M", "%Y %Z", "%"] {
        let command = format!("mapline run sort --by 1 --date-format '{format}' in.txt");
        Sandbox::with_input("").assert_failure(&command, 2, &["--date-format"]);
    }
}

#[test]
fn formatted_numbers_are_parsed() {
    let cases = [
        ("$2.39", "2.39"),
        ("¥7", "7"),
        ("-$5", "-5"),
        ("$-5", "-5"),
        (" $ 1,200.50 ", "1200.5"),
        ("($5.00)", "-5"),
        ("$ (5.00)", "-5"),
        ("(5)", "-5"),
        ("12%", "0.12"),
        ("-1.5 %", "-0.015"),
        ("(12％)", "-0.12"),
        ("−3", "-3"),
        ("１２．５", "12.5"),
        ("1 234 567.8", "1234567.8"),
        ("1\u{a0}000", "1000"),
        ("1\u{202f}000 €", "1000"),
    ];
    assert_field_results("--sum 2", &cases);
    assert_field_results(
        "--sum 2 --decimal ,",
        &[("-9,13 €", "-9,13"), ("1 000,5", "1000,5"), ("1.000,25 €", "1000,25")],
    );
}

#[test]
fn invalid_combinations_of_symbols_are_rejected() {
    for field in
        ["$5€", "$5%", "(-5)", "-(5)", "--5", "-$-5", "(5", "5)", "1 23", "12 3456", "1 234,567.8", "5 kg", "- 5"]
    {
        assert_field_rejected("aggregate --sum 2", field, &["not a number"]);
    }
    assert_field_rejected("aggregate --sum 2", "$1e401", &["±400"]);
}

#[test]
fn ambiguous_numbers_require_the_decimal_option() {
    for field in ["2,500", "$2,500", "(2,500)", "1,5", "1 000,5", "1.200,50"] {
        assert_field_rejected("aggregate --sum 2", field, &["--decimal"]);
        assert_field_rejected("sort --by 2", field, &["--decimal", ":t"]);
    }
    assert_cases_fail("sort", &[("--by v", "k;v\na;1.200\n", &["in.txt:2", "column \"v\"", "ambiguous"])]);
    assert_sort_order("--by 1 --decimal ,", &["2,500", "3"]);
    assert_sort_order("--by 1 --decimal .", &["3", "2,500"]);
}

#[test]
fn group_must_have_one_currency() {
    assert_cases(
        "aggregate",
        &[("--sum 1", "¥1\n￥2\n3\n", "6\n"), ("--by 1 --sum 2", "us\t$1\neu\t€2\n", "eu\t2\nus\t1\n")],
    );
    assert_cases_fail("aggregate", &[("--sum 1", "$1\n€2\n", &["$", "€"]), ("--max 1", "$1\n€2\n", &["$", "€"])]);
}

#[test]
fn spreadsheet_error_value_suggests_the_null_option() {
    assert_field_rejected("aggregate --sum 2", "#DIV/0!", &["--null '#DIV/0!'"]);
    assert_cases("aggregate", &[("--sum 1 --null '#DIV/0!'", "#DIV/0!\n2\n", "2\n")]);
}

#[test]
fn mean_is_the_exact_quotient_rounded_once() {
    // The expected values are those of Python's `float(Fraction(sum, count))`.
    for (numbers, expected) in [
        ("0.1 0.1 0.1", "0.1".to_owned()),
        ("1e18 0.3 -1e18", "0.1".into()),
        ("-1 -1 0", "-0.6666666666666666".into()),
        ("9007199254740993", "9007199254740992".into()),
        ("9007199254740993.000000001", "9007199254740994".into()),
        ("9007199254740993.000000000000000000000000000000000000001", "9007199254740994".into()),
        ("1e-30 0 0", format!("0.{}33333333333333333", "0".repeat(30))),
        ("1e400 0 0", format!("{}{}", "3".repeat(17), "0".repeat(383))),
        ("2e-400 0 0", format!("0.{}{}7", "0".repeat(400), "6".repeat(16))),
    ] {
        assert_cases("aggregate", &[("--mean 1", numbers.replace(' ', "\n"), format!("{expected}\n"))]);
    }
}
