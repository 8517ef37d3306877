//! Headers, footers, padding, quotes, delimiters and encodings, in input and in output.

use crate::case::{Case, run_cases};
use crate::common::encode_gbk;

#[test]
fn headers_are_detected() {
    run_cases(&[
        Case::new("a one-column header", "aggregate --by name --count")
            .with_input("name\nAnn\nsurname, name\n")
            .expect_output("name\tcount\nAnn\t1\nsurname, name\t1\n")
            .expect_error(&["comma"]),
        Case::new("a value equal to a one-column header", "aggregate --by word --count")
            .with_input("word\nthe\nword\nword\n")
            .expect_output("word\tcount\nthe\t1\nword\t2\n"),
        Case::new("a repeated header with padding", "dedup --header --trim")
            .with_input("h\na\n h\n")
            .expect_output("h\na\n"),
        Case::new("a space-delimited header", "aggregate --by parent --count")
            .with_input("child parent\nTom Ann\nMax Ann\n")
            .expect_output("parent count\nAnn 2\n"),
        Case::new("a title that contains the column name", "aggregate --by city --count")
            .with_input("Sales by city\ntown,price\nBern,1\n")
            .expect_error(&["city"]),
    ]);
}

#[test]
fn footers_require_an_option() {
    run_cases(&[
        Case::new("a total row", "aggregate --sum v")
            .with_input("k,v\na,10\nb,20\n合计,30\n")
            .expect_error(&["in.txt:4", "--skip-footer"]),
        Case::new("a source note", "aggregate --distinct 地区")
            .with_input("地区,v\n甲,5\n数据来源：某局\n")
            .expect_error(&["in.txt:3", "--skip-footer"]),
        Case::new("a skipped footer", "aggregate --sum v --skip-footer 2")
            .with_input("k,v\na,10\nb,20\nTotal,30\n\nSource: sales office\n")
            .expect_output("sum_v\n30\n"),
        Case::new("a department name that contains 合计", "aggregate --sum v")
            .with_input("k,v\n财务部,1\n综合计划部,2\n")
            .expect_output("sum_v\n3\n"),
        Case::new("a key named Total", "aggregate --sum v --skip-footer 0")
            .with_input("k,v\nShell,1\nTotal,2\n")
            .expect_output("sum_v\n3\n"),
    ]);
}

#[test]
fn fields_are_split_and_trimmed() {
    run_cases(&[
        Case::new("padded keys", "aggregate --by k --sum v")
            .with_input("k,v\n支出  ,1\n支出,2\n")
            .expect_output("k,sum_v\n支出,3\n"),
        Case::new("a tab after a closing quote", "aggregate --by id --count")
            .with_input("k,id\n\"a\",\"12\"\t\n")
            .expect_output("id,count\n12,1\n"),
        Case::new("a trailing comma on data rows", "aggregate --sum v")
            .with_input("k,v\na,1,\n")
            .expect_output("sum_v\n1\n"),
        Case::new("word counts with an opening quote", "sort --by 2:nr")
            .with_input("\"hi\t1\nsay\t2\n")
            .expect_output("say\t2\n\"hi\t1\n"),
        Case::new("quoted fields in an access log", "aggregate --csv --delimiter ' ' --by 4 --count")
            .with_input("a - \"GET /a HTTP/1.1\" 200\nb - \"-\" 400\n")
            .expect_output("200 1\n400 1\n"),
        Case::new("a hexadecimal delimiter", r"aggregate --delimiter '\x01' --by 1 --count")
            .with_input("a\x01x\na\x01y\n")
            .expect_output("a\x012\n"),
        Case::new("negative column numbers", "aggregate --by 1 --sum -3 --sum -2")
            .with_input("p\t1\t2\tok\np\tx\t3\t4\tok\n")
            .expect_output("p\t4\t6\n"),
    ]);
}

#[test]
fn ambiguous_gbk_requires_the_encoding() {
    run_cases(&[
        Case::new("a GBK full-width comma", "mutual")
            .with_input(encode_gbk("A:B，C\nC:A\n"))
            .expect_error(&["in.txt:1", "--encoding"]),
        Case::new("GBK names with ASCII separators", "mutual")
            .with_input(encode_gbk("A:B,张三\n张三:A\n"))
            .expect_output(encode_gbk("A-张三\n")),
        Case::new("a GBK character that ends in a bar", "aggregate --delimiter '|' --by 2 --count")
            .with_input(b"\x96|\xb7\xbd|2\n")
            .expect_error(&["in.txt:1", "--encoding"]),
        Case::new("GBK that is also valid UTF-8", "dedup --encoding gbk")
            .with_input(encode_gbk("Ann\t女\n"))
            .expect_output("Ann\t女\n"),
    ]);
}

#[test]
fn output_can_be_read_back() {
    run_cases(&[
        Case::new("a comma in an output value", "aggregate --by 2 --count --output-delimiter ,")
            .with_input("a\tx,y\n")
            .expect_output("\"x,y\",1\n"),
        Case::new("a bar in an output value", "aggregate --by 2 --count --output-delimiter '|'")
            .with_input("a\tx|y\n")
            .expect_error(&["x|y"]),
        Case::new("NULL in space-delimited output", "aggregate --delimiter ' ' --by 1 --sum 2 --count")
            .with_input("a -\nb 3\n")
            .expect_output("a \\N 1\nb 3 1\n"),
        Case::new("NULL in Hive output", r"aggregate --delimiter '\001' --by 1 --count")
            .with_input("\\N\x01x\na\x01y\n")
            .expect_output("\\N\x011\na\x011\n"),
        Case::new("an empty string in a Hive table", r"aggregate --delimiter '\001' --distinct 1")
            .with_input("\\N\x01x\n\x01y\na\x01z\n")
            .with_single_reducer()
            .expect_output("2\n"),
        Case::new("writing a row of NULLs", "aggregate --by k,j")
            .with_input("k,j,v\n,,1\na,b,2\n")
            .expect_output("k,j\n\"\",\na,b\n"),
        Case::new("reading a row of NULLs", "aggregate --csv --header --count")
            .with_input("k,j\n\"\",\na,b\n,\n")
            .expect_output("count\n2\n"),
        Case::new("no output header", "aggregate --by k --sum v --no-output-header")
            .with_input("k,v\na,1\n")
            .expect_output("a,1\n"),
    ]);
}

#[test]
fn joins_graphs_and_words_follow_their_rules() {
    run_cases(&[
        Case::new("unmatched join keys", "join --key id")
            .with_file("l", "id,a\n007,x\n12,y\n")
            .with_file("r", "id,b\n7,p\n12,q\n")
            .expect_output("id,a,b\n12,y,q\n")
            .expect_note("007"),
        Case::new("named edges with weights", "common")
            .with_input(
                (0..40)
                    .fold("source,target,weight\n".to_owned(), |text, index| text + &format!("u{index},v{index},1\n")),
            )
            .expect_error(&["--edges"]),
        Case::new("a node without edges", "common").with_input("0\t2\n1\t2\n2\n").expect_output("0-1\t2\n"),
        Case::new("symbols in jieba's words", "wordcount --words")
            .with_input("招聘C++和C#工程师\n")
            .expect_output("C#\t1\nC++\t1\n和\t1\n工程师\t1\n招聘\t1\n"),
    ]);
}

#[test]
fn tables_keep_their_dialect() {
    run_cases(&[
        Case::new("self-join", "join --left in.txt --right in.txt --left-key 2 --delimiter ' ' --select 1.1,2.2")
            .with_input("Tom Ann\nAnn Eve\nAnn Max\n")
            .expect_output("Tom Eve\nTom Max\n"),
        Case::new("CSV with names", "join --left o.csv --right p.csv --csv --header --left-key item --right-key item")
            .with_file("o.csv", "\u{feff}order,item\r\n1,\"p2\"\r\n")
            .with_file("p.csv", "item,name\r\np2,\"pen, \"\"red\"\"\"\r\n")
            .expect_output("item,order,name\np2,1,\"pen, \"\"red\"\"\"\n"),
        Case::new("full-width spaces", "aggregate --delimiter ' ' --by 1 --count")
            .with_input("张三\u{3000}88\n张三 77\n")
            .expect_output("张三 2\n"),
        Case::new("merging tables", "merge --header")
            .with_file("a", "name,n\nb,1\nz,9\n")
            .with_file("b", "name,n\na,2\nb,1\n")
            .expect_output("name,n\na,2\nb,1\nz,9\n"),
    ]);
}
