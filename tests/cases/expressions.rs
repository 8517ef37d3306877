//! `--where`, `--let`, percentiles, JSON Lines and file names.

use crate::case::{Case, run_cases};

const SALES: &str = "day,city,qty,price,status\n2019/9/3,Bern,2,1.10,paid\n2019/10/1,Bern,1,4,paid\n2019/10/2,Zug,3,0.5,open\n2019/10/9,Zug,NA,9,paid\n";
const EVENTS: &str = "{\"user\":{\"id\":\"a\"},\"v\":0.1}\n{\"v\":0.2,\"user\":{\"id\":\"a\"},\"tags\":[1]}\n{\"user\":{\"id\":\"b\"}}\n";

#[test]
fn filters_and_computed_columns_are_evaluated() {
    run_cases(&[
        Case::new("a filter", r#"aggregate --where "status = 'paid' and qty > 0" --by city --count"#)
            .with_input(SALES)
            .expect_output("city,count\nBern,2\n"),
        Case::new(
            "revenue by month",
            r#"aggregate --let month="date_format(day, '%Y-%m')" --let revenue='price * qty' --by month --sum revenue"#,
        )
        .with_input(SALES)
        .expect_output("month,sum_revenue\n2019-09,2.2\n2019-10,5.5\n"),
        Case::new("a date literal", r#"aggregate --where "day >= '2019-10-01'" --count"#)
            .with_input(SALES)
            .expect_output("count\n3\n"),
        Case::new("no row passes", "aggregate --where 'qty > 9' --count").with_input(SALES).expect_output("count\n0\n"),
        Case::new(
            "fields by number",
            "aggregate --delimiter ' ' --where 'field(2) = 404' --let url='upper(field(1))' --by url --count --sum 3",
        )
        .with_input("a 200 5\nb 404 7\nb 404 -\n")
        .expect_output("B 2 7\n"),
        Case::new("substr counts characters", "aggregate --let origin='substr(field(1), 1, 2)' --by origin --count")
            .with_input("北京-天津\n北京-上海\n")
            .expect_output("北京\t2\n"),
        Case::new("a projection", r#"sort --where "city like 'Z%'" --by price:r --select day,price"#)
            .with_input(SALES)
            .with_single_reducer()
            .expect_output("day,price\n2019/10/9,9\n2019/10/2,0.5\n"),
        Case::new("a guarded conversion", r#"aggregate --where "v rlike '^[0-9]+$' and v > 1" --sum v"#)
            .with_input("v\n5\nten\n")
            .expect_output("sum_v\n5\n"),
        Case::new("a mistyped string beside a field number", r#"aggregate --where 'field(2) = "paid"' --count"#)
            .with_input("a\tpaid\nb\topen\n")
            .expect_error(&["paid"]),
        Case::new("a failed conversion", "aggregate --where 'v > 1' --count")
            .with_input("v\n5\nten\n")
            .expect_error(&["in.txt:3", "ten"]),
        Case::new("a syntax error", "aggregate --where 'v >' --count")
            .with_input("v\n5\n")
            .expect_error(&["--where", "v >"]),
        Case::new("division", "sort --let q='round(field(1) / field(2), 2)' --by q --select q,2")
            .with_input("1\t3\n1\t0\n")
            .expect_output("0.33\t3\n\t0\n"),
    ]);
}

#[test]
fn percentiles_and_ties_are_exact() {
    run_cases(&[
        Case::new("median and percentile", "aggregate --by k --median v --percentile 90:v")
            .with_input("k,v\na,1\na,10\na,2\na,NA\nb,1\nb,2\n")
            .with_single_reducer()
            .expect_output("k,median_v,p90_v\na,2,8.4\nb,1.5,1.9\n"),
        Case::new("tied ranks", "sort --by 2:nr --rank --ties")
            .with_input("c\t80\nb\t90\na\t90\n")
            .expect_output("1\ta\t90\n1\tb\t90\n3\tc\t80\n"),
    ]);
}

#[test]
fn file_paths_and_json_keys_are_columns() {
    run_cases(&[
        Case::new(
            "Hive partitions",
            r#"aggregate --delimiter '\001' --output-delimiter , --let dt="partition('dt')" --by dt --sum 2"#,
        )
        .with_file("t/dt=2024-01-01/000000_0", "a\x015\n")
        .with_file("t/dt=2024-01-02/000000_0", "a\x017\nb\x011\n")
        .with_input_arguments("t")
        .expect_output("2024-01-01,5\n2024-01-02,8\n"),
        Case::new("JSON Lines", "aggregate --by user.id --count --sum v")
            .with_input(EVENTS)
            .expect_output("user.id,count,sum_v\na,2,0.3\nb,1,\n"),
        Case::new("a misspelled JSON key", "aggregate --by usr.id --count")
            .with_input(EVENTS)
            .expect_error(&["usr.id", "--jsonl"]),
        Case::new("word counts per file", "wordcount --per-file")
            .with_file("a.txt", "x y x\n")
            .with_file("b.txt", "x\n")
            .expect_output("x\ta.txt\t2\nx\tb.txt\t1\ny\ta.txt\t1\n"),
    ]);
}
