//! `sort`, `aggregate --distinct` and `--list`, and `dedup --header`.

mod common;

use common::{Sandbox, assert_cases, assert_cases_fail};

const SCORES: &str = "ann\tmath\t9\nbob\tart\t100\ncy\tmath\t20\ndi\tmath\t-3.5\ned\tart\t\nal\tmath\t20\n";

#[test]
fn sort_orders_lines_and_columns() {
    let descending = "bob\tart\t100\nal\tmath\t20\ncy\tmath\t20\nann\tmath\t9\ndi\tmath\t-3.5\ned\tart\t\n";
    assert_cases(
        "sort",
        &[
            ("", "b\na, z\nb\nB\n", "B\na, z\nb\nb\n"),
            ("--by 1:n", "10\n9\n-2\n1e1\n0.5\n", "-2\n0.5\n9\n10\n1e1\n"),
            ("--by 1:n", "NA\n1e400\n-1e-400\n0\n2e-400\n-1e400\n", "-1e400\n-1e-400\n0\n2e-400\n1e400\nNA\n"),
            ("--by 3:nr", SCORES, descending),
            ("--by 2:n,1:r", "a\t1\nab\t1\nb\t2\n", "ab\t1\na\t1\nb\t2\n"),
            ("--by 1", "\t1\nb\t2\n", "b\t2\n\t1\n"),
            ("--by v:nr", "k,v\n\"a\nb\",1\n\"c\",2\n", "k,v\n\"c\",2\n\"a\nb\",1\n"),
            ("--by v --output-delimiter '\\t'", "k,v\n\"a,b\",1\n", "k\tv\na,b\t1\n"),
        ],
    );
    assert_cases_fail("sort", &[("--by 1:n", "1\nten\n", &["in.txt:2", "ten"])]);
}

#[test]
fn sort_limits_and_ranks() {
    let top_per_group = "1\tbob\tart\t100\n2\ted\tart\t\n1\tal\tmath\t20\n2\tcy\tmath\t20\n";
    let days = "id,day\n7,2024-01-02\n8,2023-05-05\n7,2024-03-01\n";
    assert_cases(
        "sort",
        &[
            ("--by 3:nr --top 2", SCORES, "bob\tart\t100\nal\tmath\t20\n"),
            ("--top 0", SCORES, ""),
            ("--top 2", "b\na\na\na\n", "a\na\n"),
            ("--by 3:nr --per 2 --top 2 --rank", SCORES, top_per_group),
            ("--by 1:n --rank", "33\n4\n12\n\n4\n", "1\t4\n2\t4\n3\t12\n4\t33\n"),
            ("--by day:r --per id --top 1", days, "id,day\n7,2024-03-01\n8,2023-05-05\n"),
            ("--by day --top 1 --rank", days, "rank,id,day\n1,8,2023-05-05\n"),
        ],
    );
}

#[test]
fn top_does_not_shuffle_what_it_drops() {
    for options in ["--by 2:nr --top 5", "--by 2:nr --per 1 --top 5", "--by 2:n --top 5 --ties"] {
        let script = format!("seq 300000 | sed -E 's/.*(.)/\\1\\t&/' | sort-map {options} --threads 1 | wc -l");
        let record_count: usize = Sandbox::new().capture_stdout(&script).to_string().trim().parse().unwrap();
        assert!(record_count <= 100, "{options}: {record_count}");
    }
}

#[test]
fn part_files_are_totally_ordered_and_balanced() {
    for (input, options) in [
        ("seq 10000 49999 >in", ""),
        ("seq 40000 | shuf --random-source <(yes) | gzip >in.gz", "--by 1:nr"),
        ("seq -f 'hot\t%.0f' 40000 >in", "--by 1"),
        ("seq 40000 | sed -E 's/.*(..)/\\1\\t&/' >in", "--per 1 --by 2:n --rank --delimiter '\\t' --skip-bad"),
    ] {
        let (sandbox, job) = (Sandbox::new(), format!("mapline run sort {options} in*"));
        sandbox.capture_stdout(&format!("{input} && {job} -r 4 -o out --memory 1M && cat out/part-* | cmp - <({job})"));
        for part in 0..4 {
            let rows = sandbox.read(&format!("out/part-0000{part}")).split(|&byte| byte == b'\n').count();
            assert!((9000..11_000).contains(&rows), "{input}: {rows}");
        }
    }
}

#[test]
fn aggregate_counts_and_lists_distinct_values() {
    let visits = "d1\tb\t1\nd1\ta\t1\nd1\tb\t2\nd1\t\t1.0\nd2\ta\t5\nd3\t\\N\t1\n";
    assert_cases(
        "aggregate",
        &[
            ("--by 1 --count --distinct 2 --list 2", visits, "d1\t4\t2\ta,b\nd2\t1\t1\ta\nd3\t1\t0\t\n"),
            ("--by 1 --distinct 3 --sum 3 --distinct 2", visits, "d1\t3\t5\t2\nd2\t1\t5\t1\nd3\t1\t1\t0\n"),
            ("--distinct 2", visits, "2\n"),
            ("--by 1 --distinct 3 --distinct 2", visits, "d1\t3\t2\nd2\t1\t1\nd3\t1\t0\n"),
            ("--by 1 --distinct 2 --distinct 3 --skip-bad", "d\ta\tx\nd\tb\nd\t1a\t1a\n", "d\t2\t2\n"),
            ("--by k --list v", "k,v\na,x\na,\"y\"\"\"\nb,z\n", "k,list_v\na,\"x,y\"\"\"\nb,z\n"),
        ],
    );
}

#[test]
fn dedup_prints_the_header_first() {
    let files = Sandbox::new()
        .with_file("a", "name,n\nb,1\nz,8\n")
        .with_file("b", "name,n\na,2\nb,1\n")
        .with_file("c", "n,name\n");
    files.assert_output("merge", "--header", "a b", "name,n\na,2\nb,1\nz,8\n");
    files.assert_job_fails("dedup", "--header", "a c", &["c:1", "header differs"]);
    assert_eq!(
        files.capture_stdout("mapline run dedup --header a b -r 2 -o two && head -qn 1 two/part-*"),
        "name,n\nname,n\n"
    );
}

#[test]
fn ties_share_a_rank_and_extend_top() {
    let scores = "d\t70\nc\t80\nb\t90\na\t90\ne\t80.0\n";
    assert_cases(
        "sort",
        &[
            ("--by 2:r --rank --ties", scores, "1\ta\t90\n1\tb\t90\n3\tc\t80\n3\te\t80.0\n5\td\t70\n"),
            ("--by 2:r --top 3 --ties --select 1", scores, "a\nb\nc\ne\n"),
            ("--by 2:r --top 2 --ties --select 1", scores, "a\nb\n"),
            ("--by 2:r --top 0 --ties", scores, ""),
            ("--by 2 --per 1 --top 1 --ties --rank", "x\t1\ny\t2\nx\t1\nx\t3\n", "1\tx\t1\n1\tx\t1\n1\ty\t2\n"),
            ("--rank --ties", "b\na\na\n", "1\ta\n1\ta\n3\tb\n"),
            ("--top 1 --ties", "b\na\na\n", "a\na\n"),
        ],
    );
}

#[test]
fn percentiles_of_one_group_that_exceeds_memory_are_exact() {
    // A permutation of 0..200,001 as tenths, with a number beyond 128 bits at each end of the second column.
    let mut rows: String = (0..200_001u64).map(|index| format!("{0}e-1\t{0}\t7\n", index * 7919 % 200_001)).collect();
    rows += "\t1e60\t7\n\t-1e60\t8\n";
    let options = "--median 1 --percentile 99.99975:1 --percentile 0:1 --percentile 100:1 --median 2 --median 3";
    let sandbox = Sandbox::with_input(rows);
    for memory in ["256K", "1G"] {
        let expected = "10000\t19999.95\t0\t20000\t100000\t7\n";
        sandbox.assert_output("aggregate", &format!("{options} --memory {memory}"), "in.txt", expected);
    }
}

#[test]
fn aggregates_survive_table_flushes_and_bypasses() {
    // Unique keys make the mapper bypass its table, and the repeated ones after them end the bypass.
    let unique_rows = (0..70_000).map(|index| format!("key {index:014}\t{index}\n"));
    let repeated_rows = (0..70_000).map(|index| format!("key {:014}\t1\n", index % 7));
    let sandbox = Sandbox::with_input(unique_rows.chain(repeated_rows).collect::<String>());
    let format_group = |index: u32| match index {
        1 => format!("key {index:014}\t10001\t10001\t1\t1\n"),
        0..7 => format!("key {index:014}\t10001\t{}\t2\t1\n", 10_000 + index),
        _ => format!("key {index:014}\t1\t{index}\t1\t{index}\n"),
    };
    let expected: String = (0..70_000).map(format_group).collect();
    for memory in ["256K", "1G"] {
        let command =
            format!("mapline run aggregate --by 1 --count --sum 2 --distinct 2 --median 2 --memory {memory} in.txt");
        assert!(sandbox.capture_stdout(&command) == expected, "{command}");
    }
}
