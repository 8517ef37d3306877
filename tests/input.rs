//! Input paths, encodings and line terminators, and the errors for lines that cannot be read.

mod common;

use std::io::Write;

use common::{Sandbox, encode_gbk, get_local_commands};
use flate2::Compression;
use flate2::write::GzEncoder;

/// The block size under the minimum `--memory`.
const BLOCK_BYTES: usize = 4096;

fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn compress_gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_word_counts(sandbox: &Sandbox, options: &str, inputs: &str, expected: impl AsRef<[u8]>) {
    for script in get_local_commands("wordcount", options, inputs) {
        assert_eq!(sandbox.capture_stdout(&script), expected.as_ref(), "{script}");
    }
}

#[test]
fn reads_files_directories_and_globs() {
    let files = [("d/x y.txt", "a"), ("d/sub/b.txt", "b"), ("d/[c]", "c\n"), ("d/empty", "")];
    let hidden = [("d/_SUCCESS", "hidden"), ("d/.b.crc", "hidden"), ("d/_temporary/0/part", "hidden")];
    let sandbox =
        files.iter().chain(&hidden).fold(Sandbox::new(), |sandbox, (name, text)| sandbox.with_file(name, text));
    sandbox.capture_stdout("mkdir nothing linked && ln -s ../d/sub linked/sub && ln -s nowhere 'd/.#lock'");
    for (inputs, expected) in [
        ("d", "a\t1\nb\t1\nc\t1\n"),
        ("'d/*'", "a\t1\nb\t1\nc\t1\n"),
        ("'d/**/*.txt'", "a\t1\nb\t1\n"),
        ("'d/[c]'", "c\t1\n"),
        ("d/sub d/sub/b.txt", "b\t2\n"),
        ("d/_SUCCESS", "hidden\t1\n"),
        ("linked", "b\t1\n"),
        ("nothing", ""),
    ] {
        assert_word_counts(&sandbox, "", inputs, expected);
    }
}

#[test]
fn reads_pipes_and_standard_input() {
    for script in [
        "printf 'a\\nb' | mapline run dedup",
        "printf b | mapline run dedup - in.txt",
        "printf b | mapline run dedup /dev/stdin in.txt",
        "mapline run dedup <(printf b) <(printf a)",
        "mkfifo pipe; printf b >pipe & mapline run dedup pipe in.txt",
        "printf b | local.sh dedup - in.txt",
    ] {
        assert_eq!(Sandbox::with_input("a").capture_stdout(script), "a\nb\n", "{script}");
    }
}

#[test]
fn missing_input_fails_before_any_input_is_opened() {
    let sandbox = Sandbox::new();
    // The pipe has no writer, so opening it would block forever.
    sandbox.capture_stdout("mkfifo pipe && mkdir d && ln -s nowhere d/broken");
    for (input, reported_path) in [("nowhere", "nowhere"), ("'*.txt'", "*.txt"), ("d", "d/broken")] {
        sandbox.assert_failure(
            &format!("mapline run dedup pipe {input}"),
            1,
            &[&format!("cannot read {reported_path}: No such file")],
        );
    }
}

#[test]
fn unsupported_suffixes_are_rejected() {
    for suffix in ["lzo", "xz", "zip", "parquet", "orc", "ZIP"] {
        let (name, cause) = (format!("d/in.{suffix}"), format!(".{} files are not supported", suffix.to_lowercase()));
        Sandbox::new().with_file(&name, "a\n").assert_failure("mapline run dedup d", 1, &[&name, &cause]);
    }
}

/// A mapper that receives `in.txt` as from Hadoop: with each line terminator converted to LF, and without the BOM.
const MAP_TASK_SCRIPT: &str = r"sed '1s/^\xef\xbb\xbf//; s/\r$//; s/\r/\n/g; $a\' in.txt |
    mapreduce_task_attempt_id=attempt_1_0001_m_000000_0 mapreduce_map_input_file=file:/in.txt wordcount-map";

#[test]
fn binary_files_are_rejected_by_content() {
    let lines = "北京上海\r\n".repeat(900);
    let contents: [(Vec<u8>, &str); 19] = [
        (compress_gzip(b"a\n"), "gzip data"),
        (b"BZh9\x17rE8P\x90\0\0\0\0".into(), "bzip2 data"),
        (b"BZh11AY&SY".into(), "bzip2 data"),
        (zstd::encode_all(&b"a\n"[..], 1).unwrap(), "zstd data"),
        (b"x\x9cKTH\xe2\x02\0\x02\xb6\0\xee".into(), "zlib data"),
        (b"\0\0\0\x04\0\0\0\x06\x04\x0ca b\n".into(), "compressed by Hadoop's Snappy"),
        (b"PK\x03\x04".into(), "a zip archive or an Excel workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".into(), "an Excel"),
        (b"SEQ\x06\x19org.apache.hadoop.io.Text".into(), "a SequenceFile"),
        (b"Obj\x01\x02\x16avro.schema\n\"int\"\0".into(), "an Avro file"),
        (b"ORC\n\x0b\n\x03\0\0\0\x12\x04".into(), "an ORC file"),
        (b"ORC\r\0\0\n\x04".into(), "an ORC file"),
        (b"PAR1\x15\x04".into(), "a Parquet file"),
        (Sandbox::with_input("a\n").capture_stdout("tar -cf - in.txt").into(), "a tar archive"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0".into(), "a .jpg file"),
        (b"\xff\xfe\0\0a\0\0\0".into(), "UTF-32"),
        (encode_utf16("ab\r\ncd\r\n", u16::to_le_bytes), "UTF-16 without"),
        (encode_utf16(&lines, u16::to_le_bytes), "UTF-16 without"),
        (encode_utf16(&lines, u16::to_be_bytes), "UTF-16 without"),
    ];
    for (content, description) in contents {
        let cause = &format!("it is {description}");
        let sandbox = Sandbox::with_input(&content).with_file("in.gz", compress_gzip(&content));
        sandbox.assert_failure("mapline run dedup in.txt --skip-bad", 1, &["in.txt", cause, "fix: "]);
        sandbox.assert_failure("mapline run dedup in.gz --encoding gbk", 1, &["in.gz", cause]);
        sandbox.assert_failure("mapline run dedup <in.txt", 1, &["standard input", cause]);
        sandbox.assert_failure(&format!("{MAP_TASK_SCRIPT} >/dev/null"), 1, &["in.txt", cause]);
    }
}

#[test]
fn text_that_resembles_a_signature_is_read() {
    for line in [
        "ORCHID",
        "ORC",
        "ORC\x01a\x01b",
        "SEQ_NO",
        "Obj\x01x",
        "BZh1",
        "PAR1",
        "BMW\0",
        "MZ",
        "x\x01y",
        "a\0",
        "<html>",
    ] {
        let line = format!("{line}\n");
        assert_eq!(Sandbox::with_input(&line).capture_stdout("mapline run dedup in.txt"), line);
    }
}

#[test]
fn explicit_encoding_is_not_overridden_by_the_content() {
    // In GBK, the first of these characters is also valid UTF-8.
    for (text, expected) in [("女\n", "女\t1\n"), ("女 男\n", "女\t1\n男\t1\n"), ("a\n", "a\t1\n")] {
        let script = format!("{MAP_TASK_SCRIPT} --encoding gbk | wordcount-reduce");
        assert_eq!(Sandbox::with_input(encode_gbk(text)).capture_stdout(&script), expected);
    }
}

#[test]
fn stray_nul_bytes_do_not_make_a_file_binary() {
    let content = b"alpha\0\n\xb1\xb1\nbeta\0\n";
    assert_eq!(
        Sandbox::with_input(content).capture_stdout("mapline run dedup in.txt"),
        &b"alpha\0\nbeta\0\n\xb1\xb1\n"[..]
    );
}

#[test]
fn line_terminators_boms_and_blank_lines_are_dropped() {
    for text in [
        "a\nb\n",
        "b\na",
        "a\r\nb\r\n",
        "a\rb\r",
        "a\r\r\nb\n\ra",
        "\n \t\na\n\x0c\r\n\nb\n  ",
        "\u{feff}a\n\u{feff}b\n\u{feff}\u{feff}a\n\u{feff} \n\u{feff}",
    ] {
        let sandbox = Sandbox::with_input(text);
        for script in get_local_commands("dedup", "", "in.txt") {
            assert_eq!(sandbox.capture_stdout(&script), "a\nb\n", "{text:?}: {script}");
        }
    }
}

#[test]
fn bom_and_encoding_option_select_the_decoder() {
    let text = "上😀 a\r\n上😀";
    let text_with_bom = &format!("\u{feff}{text}")[..];
    let counts = "a\t1\n上😀\t2\n".as_bytes();
    for (options, content, expected) in [
        ("", encode_utf16(text_with_bom, u16::to_le_bytes), counts),
        ("", encode_utf16(text_with_bom, u16::to_be_bytes), counts),
        ("--encoding utf-16be", encode_utf16(text, u16::to_be_bytes), counts),
        ("--encoding gbk", encode_utf16(text_with_bom, u16::to_le_bytes), counts),
        ("--encoding gbk", text_with_bom.into(), counts),
        ("--encoding gbk", encode_gbk("北京 上海"), "上海\t1\n北京\t1\n".as_bytes()),
        ("--encoding latin1 --lowercase", b"\xc9 \xe9".into(), "é\t2\n".as_bytes()),
        ("", encode_gbk("上海 北京"), &encode_gbk("北京\t1\n上海\t1\n")),
        ("", b"\xe9 \xa0 \x85".into(), b"\x85\t1\n\xa0\t1\n\xe9\t1\n"),
        ("", "\u{fffd}".into(), "\u{fffd}\t1\n".as_bytes()),
        ("", encode_utf16("\u{feff}\u{fffd}", u16::to_le_bytes), "\u{fffd}\t1\n".as_bytes()),
    ] {
        assert_word_counts(&Sandbox::with_input(content), options, "in.txt", expected);
    }
    Sandbox::new().assert_failure("mapline run dedup --encoding klingon", 2, &["klingon", "try gbk"]);
}

#[test]
fn malformed_bytes_make_a_bad_line() {
    let utf16_line = encode_utf16("\u{feff}a\n", u16::to_le_bytes);
    for (options, content, cause) in [
        ("--encoding gbk", b"a\n\xff\na".to_vec(), "does not decode"),
        ("--encoding gbk", b"a\n\xb1".into(), "does not decode"),
        ("--encoding utf-8", b"a\n\xe9\n".into(), "does not decode"),
        ("", [&utf16_line[..], b"b"].concat(), "does not decode"),
        ("", [&utf16_line[..], b"\x3d\xd8\n\0"].concat(), "does not decode"),
        ("--lowercase", b"a\n\xe9\n".into(), "not UTF-8"),
    ] {
        let (sandbox, script) = (Sandbox::with_input(content), format!("mapline run wordcount in.txt {options}"));
        sandbox.assert_failure(&script, 1, &["in.txt:2: ", cause, "--encoding"]);
        assert!(sandbox.capture_stdout(&format!("{script} --skip-bad")).starts_with(b"a\t"));
    }
}

#[test]
fn block_boundary_may_fall_at_any_offset() {
    let (tail, shifts) = ("\r\n\u{feff}上海\r\n\r上海\r\r\nb", 32);
    let mut sandbox = Sandbox::new();
    for shift in 0..shifts {
        let text = |len: usize| " ".repeat(len - shift) + tail;
        sandbox = sandbox
            .with_file(&format!("d/utf8-{shift}"), text(BLOCK_BYTES))
            .with_file(&format!("d/later-{shift}"), text(BLOCK_BYTES + 10))
            .with_file(
                &format!("d/utf16-{shift}"),
                encode_utf16(&format!("\u{feff}{}", text(BLOCK_BYTES)), u16::to_le_bytes),
            )
            .with_file(&format!("gbk/{shift}"), encode_gbk(&text(2 * BLOCK_BYTES).replace('\u{feff}', "")));
    }
    for (inputs, files) in [("d", 3 * shifts), ("gbk --encoding gbk", shifts)] {
        sandbox
            .run(&format!("mapline run wordcount {inputs} --memory 256K --stats"))
            .success()
            .stdout(format!("b\t{files}\n上海\t{}\n", 2 * files))
            .stderr(predicates::str::contains(format!("lines read: {}\n", 6 * files)));
    }
}

#[test]
fn reads_a_pipe_that_yields_one_byte_at_a_time() {
    let text = "\u{feff}".to_owned() + &"上😀 a\r\n".repeat(2000);
    for content in [encode_utf16(&text, u16::to_le_bytes), text.into()] {
        let script = "dd if=in.txt bs=1 2>/dev/null | mapline run wordcount --memory 256K";
        assert_eq!(Sandbox::with_input(content).capture_stdout(script), "a\t2000\n上😀\t2000\n");
    }
}

#[test]
fn reads_a_line_of_100_megabytes() {
    let sandbox = Sandbox::with_input(format!("a\r\n{}\r\nb", format!("{:20}", "word").repeat(5_000_000)));
    assert_eq!(sandbox.capture_stdout("mapline run wordcount in.txt --memory 1M"), "a\t1\nb\t1\nword\t5000000\n");
    sandbox.capture_stdout("dedup-map in.txt | dedup-reduce | cmp - <(tr -d '\\r' <in.txt | sort)");
}

#[test]
fn line_past_the_limit_is_rejected_in_bounded_memory() {
    // The line never ends.
    let script = "ulimit -v 2000000; mapline run dedup --threads 2 --skip-bad <(printf 'a\\r\\nb\\n'; cat /dev/zero)";
    Sandbox::new().assert_failure(script, 1, &[":3: the line is too long: the limit is 1 GiB\n  fix: "]);
}

#[test]
fn error_has_file_line_number_text_message_and_hint() {
    let sandbox = Sandbox::with_input([b"a\n\n\xff\x1b\t", &[b'x'; 200][..]].concat());
    let message = format!(
        "mapline: error: in.txt:3: the line is not UTF-8\n  line: \"\\xff\\x1b\\t{}\"...\n  \
         fix: pass the file's encoding, for example --encoding gbk; --skip-bad leaves such lines out\n",
        "x".repeat(77)
    );
    sandbox.run("mapline run wordcount --lowercase in.txt").code(1).stdout("").stderr(message.clone());
    for script in get_local_commands("wordcount", "--lowercase", "in.txt") {
        sandbox.assert_failure(&script, 1, &[&message]);
    }
}

const RESOURCE_OPTIONS: [&str; 4] =
    ["--threads 1", "--threads 8", "--threads 1 --memory 256K", "--threads 8 --memory 2M"];

#[test]
fn the_first_of_several_errors_is_reported_with_its_line() {
    let sandbox = Sandbox::new()
        .with_file("d/1", "k\t1\n".repeat(10_000))
        .with_file("d/2", "k\t1\r\n\r\n".repeat(150_000) + "k\tfirst\r\n" + &"k\tlater\r\n".repeat(100_000))
        .with_file("d/3", "k\tlater\n")
        .with_file("d/4.gz", "not gzip");
    for resources in RESOURCE_OPTIONS {
        // With a header, a file's first block takes a different code path in the reader.
        for header in ["", "--header"] {
            let script = format!("mapline run aggregate --sum 2 d {header} {resources}");
            sandbox.assert_failure(&script, 1, &["d/2:300001: ", "first"]);
        }
    }
}

#[test]
fn header_may_follow_the_first_block() {
    let sandbox = Sandbox::with_input("\r\n".repeat(3 * BLOCK_BYTES) + "name\tprice\r\na\t1\r\nb\tx\r\n");
    let script = "mapline run aggregate --header --sum price --memory 256K in.txt";
    sandbox.assert_failure(script, 1, &[&format!("in.txt:{}: ", 3 * BLOCK_BYTES + 3)]);
    assert_eq!(sandbox.capture_stdout(&format!("{script} --skip-bad")), "sum_price\n1\n");
}

#[test]
fn skip_bad_counts_all_lines_and_prints_the_first_three() {
    let text = ["a\n".repeat(9_999).as_bytes(), b"b \xff\n"].concat().repeat(20);
    let sandbox = Sandbox::new().with_file("d/1", &text).with_file("d/2", &text);
    let format_skipped_line = |line| {
        format!(
            "mapline: skipped d/1:{line}: the line is not UTF-8\n  line: \"b \\xff\"\n  \
             fix: pass the file's encoding, for example --encoding gbk\n"
        )
    };
    let report = [10_000, 20_000, 30_000].map(format_skipped_line).concat() + "mapline: skipped 40 bad lines\n";
    for resources in RESOURCE_OPTIONS {
        let script = format!("mapline run wordcount --lowercase --skip-bad d {resources}");
        sandbox.run(&script).success().stdout("a\t399960\n").stderr(report.clone());
    }
}
