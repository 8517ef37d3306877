//! Byte-order marks, encodings, globs and binary formats.

use crate::case::{Case, run_cases};
use crate::common::encode_gbk;

#[test]
fn encodings_and_byte_order_marks_are_handled() {
    run_cases(&[
        Case::new("CRLF and a BOM", "merge")
            .with_file("a", "\u{feff}x\r\ny\r\n\r\n")
            .with_file("b", "x\ny\n")
            .expect_output("x\ny\n"),
        Case::new("GBK decoded", "wordcount --encoding gbk")
            .with_input(encode_gbk("北京 上海 北京\n"))
            .expect_output("上海\t1\n北京\t2\n"),
        Case::new("UTF-16", "dedup")
            .with_input(b"\xff\xfe\nNwm\r\0\n\0b\0\r\0\n\0\nNwm\r\0\n\0")
            .expect_output("b\n上海\n"),
        Case::new("UTF-16 without a BOM", "dedup")
            .with_input(b"a\0b\0\r\0\n\0c\0d\0\r\0\n\0a\0b\0\r\0\n\0")
            .expect_error(&["UTF-16"]),
        Case::new("a file with a BOM among GBK files", "wordcount --encoding gbk")
            .with_file("a", "\u{feff}北京\n")
            .with_file("b", encode_gbk("北京\n"))
            .expect_output("北京\t2\n"),
    ]);
}

#[test]
fn only_text_files_are_read() {
    run_cases(&[
        Case::new("a recursive glob", "wordcount")
            .with_file("d/t", "top\n")
            .with_file("d/a/m", "mid\n")
            .with_file("d/a/b/x", "deep\n")
            .with_file("d/_temporary/y", "no\n")
            .with_input_arguments("'d/**/*'")
            .expect_output("deep\t1\nmid\t1\ntop\t1\n"),
        Case::new("a SequenceFile", "wordcount")
            .with_file("part-00000", b"SEQ\x06\x19org.apache.hadoop.io.Text\x19org.apache.hadoop.io.Text\0\0\0\0\0\0")
            .expect_error(&["SequenceFile"]),
        Case::new("Avro", "wordcount")
            .with_file(
                "000000_0",
                b"Obj\x01\x02\x16avro.schema\n\x22int\x22\0\0\x01\x02\x03\x04\x05\x06\x07\x08\x09\n\x0b\x0c\r\x0e\x0f",
            )
            .expect_error(&["Avro"]),
        Case::new("text that starts like a magic number", "merge")
            .with_file("1", "ORCHID\n")
            .with_file("2", "SEQ_NO\n")
            .with_file("3", "BZh1\n")
            .with_file("4", "PAR1\n")
            .expect_output("BZh1\nORCHID\nPAR1\nSEQ_NO\n"),
    ]);
}
