//! Options, settings, configuration files and counters.

use crate::common::Sandbox;
use crate::{KEY_FIELD_COMPARATOR, PATHS, STREAMING, assert_streaming_fails, capture_job_stderr, run_job};

#[test]
fn unsupported_feature_is_refused_by_name() {
    let sandbox = Sandbox::with_input("a\n");
    for (options, name) in [
        ("-io typedbytes", "-io"),
        ("-maper cat", "-maper"),
        ("-fs hdfs:///", "-fs hdfs:///"),
        ("-inputformat SequenceFileInputFormat", "SequenceFileInputFormat"),
        ("-outputformat org.apache.hadoop.mapred.MapFileOutputFormat", "MapFileOutputFormat"),
        ("-partitioner com.example.Mine", "com.example.Mine"),
        ("-reducer org.apache.hadoop.mapred.lib.LongSumReducer", "LongSumReducer"),
        (
            "-D mapred.output.compress=true -D mapred.output.compression.codec=LzopCodec",
            "mapred.output.compression.codec",
        ),
        ("-D mapred.max.map.failures.percent=5", "mapred.max.map.failures.percent"),
        ("-D mapred.max.reduce.failures.percent=5", "mapreduce.reduce.failures.maxpercent=5"),
        ("-D mapred.cache.files=a", "mapred.cache.files"),
        ("-D textinputformat.record.delimiter=';'", "textinputformat.record.delimiter"),
        ("-D stream.map.output=rawbytes", "stream.map.output=rawbytes"),
        ("-D 'my.path=${user.home}'", "my.path=${user.home}"),
        ("-D mapreduce.job.output.key.comparator.class=Mine", "Mine"),
        (&format!("{KEY_FIELD_COMPARATOR} -D mapred.text.key.comparator.options=-k2,2g"), "-k2,2g"),
        (&format!("{KEY_FIELD_COMPARATOR} -D mapred.text.key.comparator.options=-r -reducer aggregate"), "aggregate"),
        ("-numReduceTasks many", "many"),
        ("-input hdfs://host/in", "hdfs://host/in"),
    ] {
        assert_streaming_fails(&sandbox, &format!("{options} -mapper cat"), 2, &[name]);
    }
}

#[test]
fn local_file_system_and_libjars_are_accepted() {
    let sandbox = Sandbox::with_input("a\n");
    assert_eq!(capture_job_stderr(&sandbox, "-fs local -mapper cat"), "");
    let stderr = capture_job_stderr(&sandbox, "-fs file:/// -libjars a.jar -mapper cat");
    assert_eq!(stderr, "mapline: note: -libjars a.jar is ignored, because no Java class is loaded\n");
}

#[test]
fn conf_files_are_overridden_by_later_files_and_by_options() {
    let first_file = r#"<?xml version="1.0"?>
        <configuration>
          <property><name> a </name><value>first</value></property>
          <property><name>b</name><value>&lt;<!-- comment --><![CDATA[&]]></value><final>true</final></property>
          <property name="c" value="first" final="true"/>
          <property><name>d</name><value>first</value></property>
          <property><name>mapred.reduce.tasks</name><value>0</value></property>
        </configuration>"#;
    let second_file = r#"<configuration>
          <property name="a" value="second"/><property name="b" value="second"/>
          <property><name>d</name><value></value></property>
        </configuration>"#;
    let sandbox = Sandbox::with_input("a\n").with_file("1.xml", first_file).with_file("2.xml", second_file);
    let options = "-D c=option -conf 1.xml -conf 2.xml -mapper 'printenv a b c d'";
    assert_eq!(run_job(&sandbox, options), "second\t\n<&\t\noption\t\nfirst\t\n|");
}

#[test]
fn invalid_conf_file_is_a_usage_error() {
    let sandbox = Sandbox::with_input("a\n")
        .with_file("syntax.xml", "<configuration>\n<property></configuration>")
        .with_file(
            "include.xml",
            r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="a"/></configuration>"#,
        )
        .with_file(
            "refused.xml",
            r#"<configuration><property name="stream.map.input" value="typedbytes"/></configuration>"#,
        );
    for (file_name, expected_texts) in [
        ("missing.xml", ["missing.xml", "No such file"]),
        ("syntax.xml", ["syntax.xml", "2:"]),
        ("include.xml", ["include.xml", "XInclude"]),
        ("refused.xml", ["stream.map.input=typedbytes", "not supported"]),
    ] {
        assert_streaming_fails(&sandbox, &format!("-conf {file_name} -mapper cat"), 2, &expected_texts);
    }
}

#[test]
fn map_and_reduce_tasks_get_their_own_variables() {
    let sandbox =
        Sandbox::with_input("a\n").with_file("print", "#!/bin/sh\ncat; echo $A/$B/$C").with_file("data", "cached");
    for (settings, expected) in [
        ("-D mapreduce.map.env=A=m,B=1 -D mapred.reduce.child.env=A=r", "a\t\nm/1/\t\nr//\t\n|"),
        ("-D mapred.child.env=A=c -D mapreduce.reduce.env=B=r", "a\t\nc//\t\n/r/\t\n|"),
        ("-D 'mapreduce.map.env=A=m,A=$LC_ALL$UNSET-$,x,B=1' -D mapreduce.map.env.B=2,3", "a\t\nm:C-$/2,3/\t\n//\t\n|"),
        ("-D mapreduce.map.env=A=m -cmdenv A=o", "a\t\no//\t\no//\t\n|"),
    ] {
        assert_eq!(run_job(&sandbox, &format!("-files print {settings} -mapper print -reducer print")), expected);
    }
    let options = r#"-files data -D 'mapreduce.map.env=A=$PWD/data' -mapper 'sh -c "cd /; cat $A"'"#;
    assert_eq!(run_job(&sandbox, options), "cached\t\n|");
}

#[test]
fn counters_are_summed() {
    let script =
        "echo reporter:counter:g,rows,2 >&2; echo reporter:status:busy >&2; printf reporter:counter:f,n,-1 >&2";
    let sandbox = Sandbox::with_input("a\n").with_file("s", script);
    let stderr = capture_job_stderr(&sandbox, "-files s -input in.txt -mapper s -reducer s");
    assert_eq!(stderr, "Counters: 2\n\tf\n\t\tn=-3\n\tg\n\t\trows=6\n");
    assert_eq!(sandbox.capture_stdout(&format!("{STREAMING} -files s -mapper s {PATHS} --overwrite")), "");
}

#[test]
fn counter_limits_include_hadoops_own_counters() {
    let sandbox = Sandbox::with_input("a\n");
    for (names, reducer_count, max_count, expected_text) in [
        ("g,%g", 1, 112, "more than 120 counters"),
        ("g,%g", 0, 118, "more than 120 counters"),
        ("%g,n", 1, 47, "more than 50 counter groups"),
        ("%g,n", 0, 48, "more than 50 counter groups"),
    ] {
        let format_options = |count| {
            format!(
                r#"-numReduceTasks {reducer_count} -mapper 'sh -c "seq -f reporter:counter:{names},1 {count} >&2"'"#
            )
        };
        let stderr = capture_job_stderr(&sandbox, &format_options(max_count));
        assert!(stderr.starts_with(&format!("Counters: {max_count}\n")), "{stderr}");
        assert_streaming_fails(&sandbox, &(format_options(max_count + 1) + " --overwrite"), 1, &[expected_text]);
    }
}

#[test]
fn long_counter_names_are_truncated() {
    let script = "printf 'reporter:counter:%0129d,%065d,1\\n' 1 1 2 2 >&2";
    let stderr = capture_job_stderr(&Sandbox::with_input("a\n").with_file("s", script), "-files s -mapper s");
    assert_eq!(stderr, format!("Counters: 1\n\t{}\n\t\t{}=2\n", "0".repeat(127), "0".repeat(63)));
}
