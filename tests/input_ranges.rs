//! A plain file is read as parallel byte ranges. The result, the counters and the errors must equal those of a pipe,
//! which is read sequentially, and the values that the generator expects.

mod common;

use std::collections::BTreeMap;

use common::Sandbox;
use fastrand::Rng;
use predicates::str::contains;

/// With 256K of memory per thread, a range has 4096 bytes.
const RESOURCE_OPTIONS: [&str; 3] =
    ["--threads 1 --memory 256K", "--threads 3 --memory 768K", "--threads 32 --memory 8M"];

/// Each combination of `command` with resource options and a way of passing `in.txt`.
fn list_scripts(command: &str) -> Vec<String> {
    let mut scripts = Vec::new();
    for resources in RESOURCE_OPTIONS {
        scripts.push(format!("{command} {resources} in.txt"));
        scripts.push(format!("{command} {resources} <in.txt"));
    }
    scripts
}

/// Mostly short, but sometimes longer than the overlap of a range, or than several ranges.
fn generate_length(rng: &mut Rng) -> usize {
    match rng.usize(..200) {
        0 => rng.usize(..20_000),
        1..10 => rng.usize(..300),
        _ => rng.usize(..12),
    }
}

fn choose_terminator(rng: &mut Rng) -> &'static str {
    ["\n", "\r\n", "\r"][rng.usize(..3)]
}

#[test]
fn every_line_is_read_once() {
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let lines: Vec<_> =
            (0..3000).map(|index| format!("{index:04}{}", "x".repeat(generate_length(&mut rng)))).collect();
        let mut input: String = lines.iter().map(|line| format!("{line}{}", choose_terminator(&mut rng))).collect();
        if rng.bool() {
            input.truncate(input.trim_end().len());
        }
        let expected: String = lines.iter().map(|line| format!("{line}\t1\n")).collect();
        let sandbox = Sandbox::with_input(&input);
        for script in list_scripts("mapline run wordcount --stats") {
            let result = sandbox.run(&format!("{script} # seed {seed}")).success().stdout(expected.clone());
            result.stderr(contains("lines read: 3000\n")).stderr(contains(format!("bytes read: {}\n", input.len())));
        }
    }
}

/// A CSV table whose quoted fields contain lines that look like rows.
struct GeneratedTable {
    text: String,
    line_count: usize,
    /// The key and the value of each row.
    rows: Vec<(usize, usize)>,
}

impl GeneratedTable {
    fn generate(rng: &mut Rng, row_count: usize) -> Self {
        let mut table = Self { text: "key,note,value\n".into(), line_count: 1, rows: Vec::new() };
        for _ in 0..row_count {
            let (key, value) = (rng.usize(..5), rng.usize(..1000));
            let embedded_line_count = generate_length(rng) / 8;
            let embedded_lines = ["0,\"\"a\"\",1\n", "1,b,2\r\n", "\"\"\n"][rng.usize(..3)].repeat(embedded_line_count);
            table.text += &format!("{key},\"{embedded_lines}\",{value}{}", choose_terminator(rng));
            table.line_count += embedded_line_count + 1;
            table.rows.push((key, value));
        }
        table
    }

    /// The result of `--by key --sum value` for the first `row_count` rows.
    fn format_sums(&self, row_count: usize) -> String {
        let mut sums = BTreeMap::<usize, usize>::new();
        for &(key, value) in &self.rows[..row_count] {
            *sums.entry(key).or_default() += value;
        }
        sums.iter().fold("key,sum_value\n".into(), |text, (key, sum)| text + &format!("{key},{sum}\n"))
    }
}

const SUM_COMMAND: &str = "mapline run aggregate --by key --sum value";

#[test]
fn ranges_may_start_inside_quoted_fields() {
    for seed in 0..8 {
        let table = GeneratedTable::generate(&mut Rng::with_seed(seed), 3000);
        let sandbox = Sandbox::with_input(&table.text);
        for script in list_scripts(&format!("{SUM_COMMAND} --stats")) {
            let result = sandbox.run(&format!("{script} # seed {seed}")).success().stdout(table.format_sums(3000));
            result.stderr(contains(format!("lines read: {}\n", table.line_count)));
        }
    }
}

#[test]
fn a_footer_may_span_several_ranges() {
    for (seed, footer_row_count) in [1, 2, 9, 500, 2900].into_iter().enumerate() {
        let table = GeneratedTable::generate(&mut Rng::with_seed(seed as u64), 3000);
        let sandbox = Sandbox::with_input(table.text.clone() + &"\n".repeat(seed % 2 * 10_000));
        for script in list_scripts(&format!("{SUM_COMMAND} --skip-footer {footer_row_count}")) {
            assert_eq!(sandbox.capture_stdout(&script), table.format_sums(3000 - footer_row_count), "{script}");
        }
    }
}

#[test]
fn an_error_in_a_later_range_has_its_line_number() {
    for seed in 0..4 {
        let table = GeneratedTable::generate(&mut Rng::with_seed(seed), 2000);
        let sandbox = Sandbox::with_input(format!("{}0,a,first\n{}", table.text, "0,a,later\n".repeat(3000)));
        for script in list_scripts(SUM_COMMAND) {
            sandbox.assert_failure(&script, 1, &[&format!(":{}: ", table.line_count + 1), "first"]);
        }
    }
}

#[test]
fn an_unterminated_record_in_the_last_range_is_an_error() {
    let sandbox = Sandbox::with_input("a\t1\n".repeat(10_000) + "a\t1");
    for script in list_scripts("wordcount-reduce") {
        sandbox.assert_failure(&script, 1, &["the last record is cut off"]);
    }
}

#[test]
fn a_line_past_the_limit_is_refused_without_buffering_it() {
    // The file is sparse, so its second gigabyte takes no disk space.
    let script = "seq 10000 >in.txt; truncate -s 2G in.txt; ulimit -v 500000; mapline run dedup in.txt --threads 2";
    Sandbox::new().assert_failure(script, 1, &["in.txt:10001: the line is too long: the limit is 1 GiB"]);
}
