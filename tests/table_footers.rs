//! Total rows and source notes at the end of a table.

mod common;

use common::{Sandbox, assert_cases, assert_cases_fail, encode_gbk};
use predicates::str::contains;

#[test]
fn a_total_row_is_refused_with_its_line() {
    for label in ["合计", "部门总计：", "合计(元)", "TOTAL", "Grand total", "Total: all", ",Total"] {
        let sandbox = Sandbox::with_input(format!("k,j,v\na,b,1\n{label},\n\nc,d,2\n"));
        sandbox.assert_job_fails("aggregate", "--by k --skip-bad", "in.txt", &["in.txt:3", "--skip-footer 2"]);
    }
    let gbk_report = Sandbox::with_input(encode_gbk("k,v\na,1\n合计,1\n"));
    gbk_report.assert_job_fails("aggregate", "--sum v", "in.txt", &["in.txt:3", "--skip-footer 1"]);
    assert_cases_fail(
        "sort",
        &[("--by v --skip-footer 1", "k,v\na,1\nTotal,1\nx,y\n", &["in.txt:3", "--skip-footer 2"])],
    );
}

#[test]
fn other_rows_are_data() {
    let early_total = format!("k,v\nTotal,1\n{}", "a,1\n".repeat(8));
    assert_cases(
        "aggregate",
        &[
            ("--sum v", "k,v\n综合计划部,1\nTotal SA,2\nsubtotal,3\n", "sum_v\n6\n"),
            ("--sum v", &early_total, "sum_v\n9\n"),
            ("--sum 2", "a\t1\nTotal\t2\n", "3\n"),
        ],
    );
    let output_directory = Sandbox::new().with_file("d/part-00000", "k,v\ntotal,1\n");
    output_directory.assert_output("aggregate", "--sum v", "d", "sum_v\n1\n");
    assert_cases("dedup", &[("--header", "k\ntotal\n", "k\ntotal\n")]);
}

#[test]
fn skip_footer_counts_rows_in_each_file() {
    let files = Sandbox::new()
        .with_file("a", "k,v\r\na,1\r\n\"Total\r\nof all\",1\r\n,\r\n\r\nSource: \"x\r\n,\r\n")
        .with_file("b", "k,v\nb,2\nTotal,2\nsee,a,b,c");
    files.assert_output("aggregate", "--sum v --skip-footer 2", "a b", "sum_v\n3\n");
    files.run("mapline run aggregate --sum v --skip-footer 2 b").success().stderr(contains("b: skipped 2 footer rows"));
    assert_cases("sort", &[("--skip-footer 1", "b\na\nend\n", "a\nb\n"), ("--skip-footer 9", "b\na\n", "")]);
}

#[test]
fn a_footer_is_found_at_any_block_boundary() {
    for row_count in (2000..2400).step_by(57) {
        let footer = format!("Total,1\n{}", "\"a\n\nb\",1\n".repeat(7));
        let sandbox = Sandbox::with_input(format!("k,v\n{}{footer}", "a,1\n".repeat(row_count)));
        for input in ["in.txt", "<(cat in.txt)"] {
            let command = format!("mapline run aggregate --sum v --memory 512K --threads 2 {input}");
            sandbox.assert_failure(&command, 1, &[&format!(":{}:", row_count + 2), "--skip-footer 8"]);
            assert_eq!(
                sandbox.capture_stdout(&format!("{command} --skip-footer 1008")),
                format!("sum_v\n{}\n", row_count - 1000)
            );
        }
    }
}

#[test]
fn a_join_names_the_option_of_the_side() {
    let tables = Sandbox::new().with_file("l", "id,a\n1,x\n").with_file("r", "id,b\n1,y\nTotal,1\n");
    tables.assert_job_fails("join", "--left l --right r --key id", "", &["r:3", "--right-skip-footer 1"]);
    tables.assert_output("join", "--left l --right r --key id --right-skip-footer 1", "", "id,a,b\n1,x,y\n");
}
