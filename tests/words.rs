//! Word segmentation, stop words and n-grams in `wordcount`. `tests/peers` compares with Python's jieba on real text.

mod common;

use std::collections::BTreeMap;

use common::{Sandbox, assert_cases, encode_gbk, get_local_commands};

/// Returns the expected output for the space-delimited `words`.
fn format_counts(words: &str) -> String {
    let mut counts = BTreeMap::new();
    for word in words.split_whitespace() {
        *counts.entry(word).or_insert(0) += 1;
    }
    counts.iter().map(|(word, count)| format!("{word}\t{count}\n")).collect()
}

/// Checks `--words` on each `(line, expected words)`.
#[track_caller]
fn assert_words(cases: &[(&str, &str)]) {
    for (line, words) in cases {
        let actual = Sandbox::with_input(line).capture_stdout("mapline run wordcount --words in.txt");
        assert_eq!(actual, format_counts(words), "{line}");
    }
}

#[test]
fn every_execution_mode_gives_the_same_words() {
    let sandbox = Sandbox::with_input("Émile, émile! Don't—stop.\n互联网，软件包。互联网\n");
    for script in get_local_commands("wordcount", "--words --lowercase", "in.txt") {
        assert_eq!(
            sandbox.capture_stdout(&script),
            format_counts("émile émile don't stop 互联网 软件包 互联网"),
            "{script}"
        );
    }
}

#[test]
fn english_is_segmented_by_unicode_rules() {
    assert_words(&[
        ("It's 3.14, (it's) -- well-known!", "It's 3.14 it's well known"),
        ("'a' (_a) a_. [.5] __ \"é\" 5%", "a _a a_ 5 é 5"),
    ]);
}

#[test]
fn chinese_is_segmented_by_jieba() {
    assert_words(&[
        ("北京，上海北京。", "北京 上海 北京"),
        ("我来到北京清华大学", "我 来到 北京 清华大学"),
        // 杭研 is not in the dictionary, so only the hidden Markov model finds it.
        ("他来到了网易杭研大厦", "他 来到 了 网易 杭研 大厦"),
        ("他穿着T恤", "他 穿着 T恤"),
    ]);
}

#[test]
fn symbols_in_jieba_tokens_are_kept() {
    assert_words(&[
        ("招聘C++和C#工程师", "招聘 C++ 和 C# 工程师"),
        ("AT&T涨5%和3.5%", "AT&T 涨 5% 和 3.5%"),
        ("甲 ++ a+b %", "甲 a b"),
    ]);
}

#[test]
fn other_scripts_in_a_chinese_line_are_segmented_by_unicode_rules() {
    assert_words(&[(
        "他说don't，用Debian（well-known）的café和3.14",
        "他 说 don't 用 Debian well known 的 café 和 3.14",
    )]);
    assert_words(&[("第1，2章", "第 1 2 章"), ("北京ภาษาไทย", "北京 ภาษา ไทย")]);
}

#[test]
fn japanese_and_thai_are_segmented_by_icu_dictionaries() {
    assert_words(&[
        ("私は東京の図書館で勉強した。", "私 は 東京 の 図書館 で 勉強 した"),
        ("東京都知事選挙", "東京 都知事 選挙"),
        ("ภาษาไทยง่ายนิดเดียว", "ภาษา ไทย ง่าย นิด เดียว"),
    ]);
}

#[test]
fn a_single_kana_does_not_make_a_line_japanese() {
    assert_words(&[(&("互联网，软件包。".repeat(4) + "の"), &("互联网 软件包 ".repeat(4) + "の"))]);
}

#[test]
fn a_long_line_has_the_same_words_as_its_sentences() {
    let sentences = ["他来到了网易杭研大厦。", "用Debian don't的软件包，", "小明硕士毕业于中国科学院计算所！"];
    let mut rng = fastrand::Rng::with_seed(1);
    let lines: Vec<_> = (0..5000).map(|_| sentences[rng.usize(..3)]).collect();
    let sandbox = Sandbox::with_input(lines.concat()).with_file("lines.txt", lines.join("\n"));
    let count_words = |file| sandbox.capture_stdout(&format!("mapline run wordcount --words {file}"));
    assert_eq!(count_words("in.txt"), count_words("lines.txt"));
}

#[test]
fn a_long_line_without_punctuation_is_segmented_in_linear_time() {
    // In quadratic time, this would exceed the sandbox's timeout.
    let long_word = "é".repeat(100_000);
    let sandbox = Sandbox::with_input(format!("{long_word}，{}", "北京互联网软件包".repeat(300_000)));
    let expected = format!("{long_word}\t1\n互联网\t300000\n北京\t300000\n软件包\t300000\n");
    assert!(sandbox.capture_stdout("mapline run wordcount --words in.txt") == expected);
}

#[test]
fn a_dictionary_adds_words() {
    let sandbox = Sandbox::with_input("云原生和C++\n")
        .with_file("dict", "\u{feff}云原生 9 n\r\nC++\n")
        .with_file("bad", "一\n云 原 生\n");
    sandbox.assert_output("wordcount", "--words --dictionary dict", "in.txt", "C++\t1\n云原生\t1\n和\t1\n");
    let node = Sandbox::with_input("用Node.js\n").with_file("dict", "NODE.JS\n");
    node.assert_output("wordcount", "--words --lowercase --dictionary dict", "in.txt", "node.js\t1\n用\t1\n");
    sandbox.assert_job_fails("wordcount", "--words --dictionary bad", "in.txt", &["bad", "line 2"]);
}

#[test]
fn stop_words_are_removed_before_ngrams_are_formed() {
    let sandbox = Sandbox::with_input("The cat the hat\n").with_file("stop", "\u{feff}The\r\n");
    sandbox.assert_output("wordcount", "--stop-words stop", "in.txt", "cat\t1\nhat\t1\nthe\t1\n");
    sandbox.assert_output("wordcount", "--lowercase --stop-words stop --ngrams 2", "in.txt", "cat hat\t1\n");
    sandbox.assert_job_fails("wordcount", "--stop-words nowhere", "in.txt", &["nowhere"]);
    assert_cases(
        "wordcount",
        &[
            ("--ngrams 2", "a b  a b\nb a\nc\n", "a b\t2\nb a\t2\n"),
            ("--ngrams 2 --words", "北京，上海\n", "北京 上海\t1\n"),
        ],
    );
}

#[test]
fn text_that_is_not_utf8_needs_its_encoding() {
    let sandbox = Sandbox::with_input(encode_gbk("北京上海\n"));
    for script in get_local_commands("wordcount", "--words", "in.txt") {
        sandbox.assert_failure(&script, 1, &["in.txt:1", "--encoding"]);
    }
    assert_eq!(
        sandbox.capture_stdout("mapline run wordcount --words --encoding gbk in.txt"),
        format_counts("北京 上海")
    );
}
