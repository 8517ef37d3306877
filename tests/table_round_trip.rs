//! A table that mapline writes reads back as the same rows, and so does a table as a spreadsheet saves it.

mod common;

use std::collections::BTreeMap;

use common::{Sandbox, encode_gbk};
use fastrand::Rng;

/// `None` is NULL.
type Row = [Option<String>; 3];

const TOKENS: [&str; 14] = ["a", "北京", "7", " ", "\t", "\"", ",", ";", "|", ":", "\x01", "\u{3000}", "\n", "\\"];

/// The delimiter of the generated input. No token contains it.
const INPUT_DELIMITER: &str = r"'\x02'";

struct Dialect {
    delimiter: &'static str,
    is_csv: bool,
    /// The tokens that the writer or the reader may refuse.
    unsafe_tokens: &'static [&'static str],
}

const DIALECTS: [Dialect; 11] = [
    Dialect { delimiter: ",", is_csv: true, unsafe_tokens: &[] },
    Dialect { delimiter: "';'", is_csv: true, unsafe_tokens: &[] },
    Dialect { delimiter: r"'\t'", is_csv: true, unsafe_tokens: &[] },
    Dialect { delimiter: "'|'", is_csv: true, unsafe_tokens: &[] },
    Dialect { delimiter: "' '", is_csv: true, unsafe_tokens: &[] },
    Dialect { delimiter: r"'\001'", is_csv: true, unsafe_tokens: &[] },
    Dialect { delimiter: r"'\t'", is_csv: false, unsafe_tokens: &["\t", " "] },
    Dialect { delimiter: "'|'", is_csv: false, unsafe_tokens: &["|"] },
    Dialect { delimiter: "' '", is_csv: false, unsafe_tokens: &[" ", "\t", "\u{3000}"] },
    Dialect { delimiter: r"'\001'", is_csv: false, unsafe_tokens: &["\x01"] },
    Dialect { delimiter: "::", is_csv: false, unsafe_tokens: &[":"] },
];

fn generate_rows(random: &mut Rng, tokens: &[&str], row_count: usize) -> Vec<Row> {
    let mut generate_field = || {
        let text: String = (0..random.usize(..4)).map(|_| tokens[random.usize(..tokens.len())]).collect();
        Some(text).filter(|text| !text.is_empty())
    };
    (0..row_count).map(|_| std::array::from_fn(|_| generate_field())).collect()
}

fn quote_field(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn format_input(rows: &[Row], dialect: &Dialect) -> String {
    let format_field = |field: &Option<String>| match field {
        None => r"\N".to_owned(),
        Some(text) if dialect.is_csv => quote_field(text),
        Some(text) => text.clone(),
    };
    rows.iter().map(|row| row.each_ref().map(format_field).join("\x02") + "\n").collect()
}

/// The output of `aggregate --by 1,2,3 --count --output-delimiter ,`.
fn count_rows(rows: impl Iterator<Item = Row>) -> String {
    let mut counts = BTreeMap::new();
    rows.for_each(|row| *counts.entry(row).or_insert(0) += 1);
    let format_field = |field: Option<String>| {
        let text = field.unwrap_or_default();
        let needs_quotes = text.contains([',', '"', '\n']) || text.trim_matches([' ', '\t']) != text;
        if needs_quotes { quote_field(&text) } else { text }
    };
    counts.into_iter().map(|(row, count)| format!("{},{count}\n", row.map(format_field).join(","))).collect()
}

/// Writes `rows` with each job and reads them back. Returns how many jobs refused them.
fn check_round_trip(rows: &[Row], dialect: &Dialect) -> usize {
    let sandbox = Sandbox::with_input(format_input(rows, dialect)).with_file("empty", "");
    let csv_option = if dialect.is_csv { "--csv" } else { "" };
    let delimiter = dialect.delimiter;
    let read_command = format!(
        "mapline run aggregate {csv_option} --delimiter {delimiter} --by 1,2,3 --count --output-delimiter , table"
    );
    let mut distinct_rows = rows.to_vec();
    distinct_rows.sort();
    distinct_rows.dedup();

    let mut refusal_count = 0;
    for (job, expected_rows) in [
        ("sort --select 1,2,3 in.txt", rows),
        ("sort in.txt", rows),
        ("join --left in.txt --right empty --kind left", rows),
        ("aggregate --by 1,2,3 in.txt", &distinct_rows),
    ] {
        let write_command =
            format!("mapline run {job} {csv_option} --delimiter {INPUT_DELIMITER} --output-delimiter {delimiter}");
        let script = format!("{write_command} >table && {read_command}");
        let outcome = sandbox.run(&script);
        if outcome.get_output().status.success() {
            outcome.stdout(count_rows(expected_rows.iter().cloned()));
        } else {
            outcome.code(1).stderr(predicates::str::contains("--output-delimiter ,"));
            refusal_count += 1;
        }
    }
    refusal_count
}

#[test]
fn written_tables_read_back_unchanged_or_are_refused() {
    let mut random = Rng::with_seed(1);
    for dialect in &DIALECTS {
        let all_tokens: Vec<_> = TOKENS.into_iter().filter(|&token| dialect.is_csv || token != "\n").collect();
        let safe_tokens: Vec<_> =
            all_tokens.iter().copied().filter(|token| !dialect.unsafe_tokens.contains(token)).collect();
        let refusal_count = check_round_trip(&generate_rows(&mut random, &safe_tokens, 2000), dialect);
        assert_eq!(refusal_count, 0, "{}", dialect.delimiter);
        for _ in 0..if dialect.unsafe_tokens.is_empty() { 0 } else { 12 } {
            check_round_trip(&generate_rows(&mut random, &all_tokens, 1), dialect);
        }
    }
}

#[test]
fn hive_keeps_empty_strings_apart_from_null() {
    let sandbox = Sandbox::with_input("\\N\x01a\n\x01b\n\0\x01c\nx\x01d\n");
    let options = r"--delimiter '\001' --by 1 --count";
    sandbox.assert_output("aggregate", options, "in.txt", "\\N\x011\n\x011\n\0\x011\nx\x011\n");
}

#[test]
fn a_row_of_only_white_space_is_refused() {
    Sandbox::with_input(" \ta\n").assert_job_fails(
        "aggregate",
        "--by 1",
        "in.txt",
        &["blank line", "--output-delimiter ,"],
    );
}

/// `csv` as Windows programs and spreadsheets save it, each with the options that it needs.
fn create_saved_variants(csv: &str) -> Vec<(Vec<u8>, &'static str)> {
    let map_lines = |convert: fn(&str) -> String| csv.lines().map(|line| convert(line) + "\r\n").collect::<String>();
    let crlf = map_lines(str::to_owned);
    let utf16 = format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{crlf}"),
        csv.replace('\n', "\r"),
        csv.trim_end().to_owned(),
        format!("sep=,\r\n{crlf}"),
        format!("销售报表,,\r\n,,\r\n{crlf},,\r\n,,\r\n"),
        format!("{crlf}{}\r\n", csv.lines().next().unwrap()),
        map_lines(|line| line.split(',').map(quote_field).collect::<Vec<_>>().join(",")),
        map_lines(|line| line.replace(',', " , ")),
        map_lines(|line| line.replace(',', ";")),
        map_lines(|line| line.replace(',', "\t")),
        csv.replace("0\n", "0,,\n"),
    ];
    let encoded = [(utf16, ""), (encode_gbk(&crlf), "--encoding gbk")];
    texts.into_iter().map(|text| (text.into_bytes(), "")).chain(encoded).collect()
}

#[test]
fn saved_variants_give_the_same_result() {
    let sales = "city,item,price\n北京,tea,2.50\nBern,rice,10\n北京,rice,4.0\n";
    for (content, options) in create_saved_variants(sales) {
        let sandbox = Sandbox::with_input(&content).with_file("kinds", "item,kind\ntea,drink\n");
        for (job, expected) in [
            ("aggregate --by city --sum price in.txt", "city,sum_price\nBern,10\n北京,6.5\n"),
            ("sort --by price:r --top 2 in.txt", "city,item,price\nBern,rice,10\n北京,rice,4.0\n"),
            ("join in.txt kinds --key item", "item,city,price,kind\ntea,北京,2.50,drink\n"),
        ] {
            let actual = sandbox.capture_stdout(&format!("mapline run {job} --output-delimiter , {options}"));
            assert_eq!(actual, expected, "{job} on {:?}", String::from_utf8_lossy(&content));
        }
    }
}
