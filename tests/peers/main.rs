//! Compares mapline's results with those of other programs.
//!
//! This needs a `python3` that has `duckdb` and `jieba`, and Debian's fortunes-zh, ieee-data, tzdata and unicode-data.

#[path = "../common/mod.rs"]
mod common;
mod expressions;
mod joins;
mod python_csv;
mod real_files;
mod sorting;

use common::{Sandbox, get_repository_root};
use fastrand::Rng;

fn quote_for_shell(argument: &str) -> String {
    shlex::try_quote(argument).unwrap().into_owned()
}

/// The command for a Python script of this directory.
fn build_python_command(script: &str, arguments: &[&str]) -> String {
    let script = get_repository_root().join("tests/peers").join(script);
    let command_line: Vec<_> =
        [script.to_str().unwrap()].iter().chain(arguments).map(|argument| quote_for_shell(argument)).collect();
    format!("python3 -B {}", command_line.join(" "))
}

/// The command for a function of `oracles.py`.
fn build_oracle_command(arguments: &[&str]) -> String {
    build_python_command("oracles.py", arguments)
}

/// DuckDB's SQL that formats a decimal as mapline prints it.
fn format_decimal_sql(number: &str) -> String {
    format!("rtrim(rtrim(({number})::text, '0'), '.')")
}

/// A number with two decimals, or NULL with probability 1/9.
fn generate_price(rng: &mut Rng) -> String {
    if rng.u8(..9) == 0 { String::new() } else { format!("{}.{:02}", rng.i32(-999..999), rng.u8(..100)) }
}

#[track_caller]
fn assert_same_output(sandbox: &Sandbox, actual: &str, expected: &str) {
    sandbox.capture_stdout(&format!(
        "{{ {actual}; }} >actual && {{ {expected}; }} >expected && diff actual expected | cut -c -300 | head"
    ));
    assert!(sandbox.read("actual").len() > 100, "{actual} prints too little to compare");
}

/// For rows that have a different order in each program.
#[track_caller]
fn assert_same_rows(sandbox: &Sandbox, actual: &str, expected: &str) {
    assert_same_output(sandbox, &format!("{actual} | sort"), &format!("{expected} | sort"));
}
