//! The sort order of typed values, and the accepted formats of dates and numbers.

use crate::case::{Case, run_cases};

#[test]
fn columns_sort_by_type() {
    run_cases(&[
        Case::new("numbers without a suffix", "sort --by p:r")
            .with_input("p\n900\n1000\nNA\n-5\n")
            .with_single_reducer()
            .expect_output("p\n1000\n900\n-5\nNA\n"),
        Case::new("numbers, dates, then text", "sort --by 1")
            .with_input("b\n10\n2020-01-02\n9\nA\n")
            .expect_output("9\n10\n2020-01-02\nA\nb\n"),
        Case::new("the text suffix", "sort --by 1:t").with_input("9\n10\n").expect_output("10\n9\n"),
    ]);
}

#[test]
fn dates_sort_by_time() {
    run_cases(&[
        Case::new("unpadded dates", "sort --per id --by day:r --top 1")
            .with_input("id,day\n7,2019/9/3\n7,2019/10/1\n")
            .with_single_reducer()
            .expect_output("id,day\n7,2019/10/1\n"),
        Case::new("Chinese dates", "sort --by 1")
            .with_input("2019年10月1日\n2019年9月3日\n")
            .expect_output("2019年9月3日\n2019年10月1日\n"),
        Case::new("day-first dates without a format", "sort --by d")
            .with_input("d\n1/11/2016\n26/10/2016\n")
            .expect_error(&["in.txt:2", "--date-format"]),
        Case::new("day-first dates", "sort --by 1 --date-format %d/%m/%Y")
            .with_input("1/11/2016\n26/10/2016\n")
            .expect_output("26/10/2016\n1/11/2016\n"),
        Case::new("min and max of dates", "aggregate --by k --min d --max d")
            .with_input("k,d\na,2024/1/2\na,2023-12-05 08:30:00\n")
            .expect_output("k,min_d,max_d\na,2023-12-05 08:30:00,2024-01-02\n"),
    ]);
}

#[test]
fn formatted_numbers_are_parsed() {
    run_cases(&[
        Case::new("accounting format", "aggregate --sum v")
            .with_input("k\tv\na\t$1,200.00 \nb\t($5.00)\n")
            .expect_output("sum_v\n1195\n"),
        Case::new("euro amounts", "aggregate --by k --sum v --decimal ,")
            .with_input("k;v\na;\"-9,13 €\"\na;1 000,5 €\n")
            .expect_output("k;sum_v\na;991,37\n"),
        Case::new("percent, minus sign and full-width digits", "aggregate --sum 1")
            .with_input("12%\n\u{2212}1\n１２\n")
            .expect_output("11.12\n"),
        Case::new("two currencies", "aggregate --sum v").with_input("v\n$1\n€2\n").expect_error(&["$", "€"]),
        Case::new("a currency for each group", "aggregate --by k --sum v")
            .with_input("k,v\nus,$1\neu,€2\n")
            .expect_output("k,sum_v\neu,2\nus,1\n"),
        Case::new("an Excel error value", "aggregate --sum v")
            .with_input("k,v\na,#DIV/0!\n")
            .expect_error(&["in.txt:2", "--null"]),
        Case::new("the mean is rounded once", "aggregate --mean 1")
            .with_input("0.1\n0.1\n0.1\n")
            .expect_output("0.1\n"),
    ]);
}

#[test]
fn aggregates_are_exact() {
    run_cases(&[
        Case::new("negative exponents", "aggregate --by 1 --min 2 --sum 2")
            .with_input("k\t4.5e-23\nk\t2e-20\n")
            .expect_output("k\t0.000000000000000000000045\t0.000000000000000000020045\n"),
        Case::new("sums beyond double precision", "aggregate --sum 1")
            .with_input("1e30\n1\n-1e30\n")
            .expect_output("1\n"),
        Case::new("a Hive export", r"aggregate --delimiter '\001' --output-delimiter , --by 1 --count --sum 2")
            .with_input("a\x011.0E-4\na\x01\\N\n")
            .expect_output("a,2,0.0001\n"),
        Case::new("distinct and list", "aggregate --by 1 --count --distinct 2 --list 2")
            .with_input("d1\tb\nd1\ta\nd1\tb\nd1\t\nd2\ta\n")
            .expect_output("d1\t4\t2\ta,b\nd2\t1\t1\ta\n"),
    ]);
}
