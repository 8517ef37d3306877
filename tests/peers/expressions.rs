//! Seeded random expressions and percentiles, compared with DuckDB.

use std::fs;

use fastrand::Rng;

use crate::common::Sandbox;
use crate::{assert_same_output, build_python_command, quote_for_shell};

const DUCKDB_TABLE: &str = "read_csv('in.txt', delim = '\t', header = true, quote = '', columns = {
    id: 'bigint', a: 'decimal(24, 8)', b: 'decimal(24, 8)', i: 'bigint', s: 'text', t: 'text', d: 'timestamp'})";
const COMPARISON_OPERATORS: [&str; 7] = ["=", "<>", "!=", "<", "<=", ">", ">="];

/// The same expression for mapline and for DuckDB.
struct Expression {
    mapline: String,
    duckdb: String,
}

impl Expression {
    fn from_common_text(text: impl ToString) -> Self {
        Self { mapline: text.to_string(), duckdb: text.to_string() }
    }
}

/// Generates well-typed expressions from templates, in which `{N}`, `{T}` and `{B}` stand for a number, a text and a
/// condition, `{I}` for a small integer and `{C}` for a comparison operator.
struct Generator(Rng);

impl Generator {
    fn choose<'a>(&mut self, items: &[&'a str]) -> &'a str {
        items[self.0.usize(..items.len())]
    }

    /// The text has no digits, so that mapline never classifies it as a number.
    fn generate_word(&mut self) -> String {
        (0..self.0.usize(1..5)).map(|_| self.choose(&["a", "B", "é", "北", "_x", "ab"])).collect()
    }

    fn generate_decimal(&mut self) -> String {
        format!("{}{}", self.0.i32(-12..12), self.choose(&["", "", ".0", ".5", ".25", ".07"]))
    }

    fn generate_table(&mut self, row_count: usize) -> String {
        let mut table = String::from("id\ta\tb\ti\ts\tt\td\n");
        for id in 0..row_count {
            let date = format!("2020-{}-{} {}:30:00", self.0.u8(1..=12), self.0.u8(1..=28), self.0.u8(..24));
            let integer = self.0.i32(-9..9).to_string();
            let fields = [
                self.generate_decimal(),
                self.generate_decimal(),
                integer,
                self.generate_word(),
                self.generate_word(),
                date,
            ];
            let fields = fields.map(|field| if self.0.u8(..8) == 0 { String::new() } else { field });
            table += &format!("{id}\t{}\n", fields.join("\t"));
        }
        table
    }

    fn generate_number(&mut self, depth: usize) -> Expression {
        let expression = match depth {
            0 if self.0.bool() => Expression::from_common_text(self.generate_decimal()),
            // Without arithmetic, a column would keep its notation, and compare with a string as text.
            0 => Expression::from_common_text(self.choose(&["(a + 0)", "(b * 1)", "(i - 0)"])),
            _ => {
                let templates = [
                    "({N} + {N} - {N})",
                    "({N} - a * 2)",
                    "round({N} * {N}, 4)",
                    "({N} % (abs({N}) + 0.5))",
                    "(- {N})",
                    "abs({N})",
                    "floor({N})",
                    "round({N})",
                    "round({N}, 1)",
                    "round({N}, -1)",
                    "length({T})",
                    "coalesce(a, {N})",
                    "if({B}, {N}, b)",
                ];
                self.expand_template(&templates, depth)
            }
        };
        // The cast keeps DuckDB from switching to doubles when the precision of a result type exceeds 38.
        Expression { duckdb: format!("({})::decimal(24, 8)", expression.duckdb), ..expression }
    }

    fn generate_text(&mut self, depth: usize) -> Expression {
        let templates = [
            "({T} || {T})",
            "substr({T}, {I})",
            "substr({T}, {I}, {I})",
            "substr({T}, -1)",
            "lower({T})",
            "upper({T})",
            "trim(' ' || {T})",
            "replace({T}, 'a', {T})",
            "split_part(coalesce({T}, ''), 'a', {I})",
            "split_part(coalesce({T}, ''), '北', -1)",
            "regexp_extract({T}, '([aé]+)(.)', 2)",
            "coalesce({T}, {T})",
            "if({B}, {T}, {T})",
            "date_format(d, '%b-%a')",
        ];
        match depth {
            0 if self.0.u8(..3) == 0 => Expression::from_common_text(format!("'{}'", self.generate_word())),
            0 => Expression::from_common_text(self.choose(&["s", "t"])),
            _ => self.expand_template(&templates, depth),
        }
    }

    fn generate_condition(&mut self, depth: usize) -> Expression {
        let leaf_templates = [
            "a {C} b",
            "a {C} i",
            "s {C} t",
            "a {C} 0.5",
            "i >= '2'",
            "d {C} '2020-06-15'",
            "s is null",
            "i in (1, -2, 3.0, b)",
        ];
        // The connectives have no parentheses, so that precedence is tested too.
        let templates = [
            "{B} and {B}",
            "{B} or {B}",
            "not {B}",
            "({B} or {B}) and {B}",
            "{N} {C} {N}",
            "{T} {C} {T}",
            "{N} is not null",
            "{N} between {N} and {N}",
            "{T} not between 'B' and {T}",
            "{N} not in ({N}, 1, 2)",
            "{T} in ('a', 'B', {T})",
            "{T} like '%a_%'",
            "{T} not like '_B%'",
            "{N} in (0, 1, null)",
        ];
        self.expand_template(if depth == 0 { &leaf_templates } else { &templates }, depth)
    }

    fn expand_template(&mut self, templates: &[&str], depth: usize) -> Expression {
        let mut segments = self.choose(templates).split(['{', '}']);
        let mut expression = Expression::from_common_text("");
        while let Some(text) = segments.next() {
            let operand_depth = self.0.usize(..depth.max(1));
            let operand = match segments.next() {
                Some("N") => self.generate_number(operand_depth),
                Some("T") => self.generate_text(operand_depth),
                Some("B") => self.generate_condition(operand_depth),
                Some("I") => Expression::from_common_text(self.0.u8(1..4)),
                Some(_) => Expression::from_common_text(self.choose(&COMPARISON_OPERATORS)),
                None => Expression::from_common_text(""),
            };
            expression.mapline += &(text.to_owned() + &operand.mapline);
            expression.duckdb += &(text.replace("date_format", "strftime") + &operand.duckdb);
        }
        expression
    }
}

#[track_caller]
fn assert_same_as_duckdb(sandbox: &Sandbox, job_and_options: &str, query: &str) {
    fs::write(sandbox.path("query.sql"), query).unwrap();
    let actual_command = format!("mapline run {job_and_options} --no-output-header in.txt");
    assert_same_output(sandbox, &actual_command, &build_python_command("expressions.py", &["query.sql"]));
}

#[test]
fn random_expressions_match_duckdb() {
    for seed in 0..40 {
        let mut generator = Generator(Rng::with_seed(seed));
        let sandbox = Sandbox::with_input(generator.generate_table(1000));
        let filter = generator.generate_condition(2);
        let mut options = format!("--where {}", quote_for_shell(&format!("id % 4 = 0 or {}", filter.mapline)));
        let mut selected_columns = String::from("id");
        let mut select_list = String::from("id");
        for index in 0..15 {
            let expression = match index % 3 {
                0 => generator.generate_number(4),
                1 => generator.generate_text(4),
                _ => generator.generate_condition(4),
            };
            options += &format!(" --let c{index}={}", quote_for_shell(&expression.mapline));
            selected_columns += &format!(",c{index}");
            select_list += &format!(", {}", expression.duckdb);
        }
        let query =
            format!("select {select_list} from {DUCKDB_TABLE} where id % 4 = 0 or {} order by id", filter.duckdb);
        assert_same_as_duckdb(&sandbox, &format!("sort --by id {options} --select {selected_columns}"), &query);
    }
}

#[test]
fn division_and_regular_expressions_match_duckdb() {
    let sandbox = Sandbox::with_input(Generator(Rng::with_seed(1)).generate_table(5000));
    let options = "sort --by id --let q='a / b' --let r='id / 7e-3' --let m=\"s rlike 'a.?[B北]'\" --select id,q,r,m";
    // Multiplied by 100, the operands are integers, so DuckDB's division of doubles also rounds only once.
    let query = format!(
        "select id, (a * 100)::bigint / nullif((b * 100)::bigint, 0), id * 1000 / 7, regexp_matches(s, 'a.?[B北]')
        from {DUCKDB_TABLE} order by id"
    );
    assert_same_as_duckdb(&sandbox, options, &query);
}

#[test]
fn percentiles_match_duckdb() {
    let sandbox = Sandbox::with_input(Generator(Rng::with_seed(1)).generate_table(60_000));
    let percents = ["0", "2.5", "33", "90", "99.9", "100"];
    let options = percents.map(|percent| format!("--percentile {percent}:v")).join(" ");
    // The exact results have at most five decimal places, so rounding removes the error of DuckDB's doubles.
    let select_list = percents.map(|percent| format!("round(quantile_cont(v::double, {percent} / 100), 6)")).join(", ");
    let query = format!(
        "select s, round(median(b::double), 6), {select_list} from (select *, a * 3 + id % 1000 v from {DUCKDB_TABLE})
        group by s order by s nulls first"
    );
    for resources in ["", "--threads 3 --memory 1M"] {
        let command = format!("aggregate --let v='a * 3 + id % 1000' --by s --median b {options} {resources}");
        assert_same_as_duckdb(&sandbox, &command, &query);
    }
}
