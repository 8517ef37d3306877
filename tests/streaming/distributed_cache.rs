//! The files and archives in a task's working directory.

use std::fs::File;
use std::io::Write;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::common::Sandbox;
use crate::{assert_streaming_fails, capture_job_stderr, run_job};

/// Creates the zip file `zip_name`, with one entry `entry_name`.
fn write_zip_file(sandbox: &Sandbox, zip_name: &str, entry_name: &str, content: &str) {
    let mut writer = ZipWriter::new(File::create(sandbox.path(zip_name)).unwrap());
    writer.start_file(entry_name, SimpleFileOptions::default()).unwrap();
    writer.write_all(content.as_bytes()).unwrap();
    writer.finish().unwrap();
}

#[test]
fn task_gets_distributed_files_and_hadoop_variables() {
    let script = "#!/bin/sh\necho * $(cat data lib/x); touch created\n\
        echo ${map_input_file##*/} $mapred_task_is_map $mapreduce_task_partition $mapred_job_name $my_own $A\n";
    let sandbox =
        Sandbox::with_input("a\n").with_file("src/run", script).with_file("words", "w").with_file("lib/x", "x");
    let options = "-D mapreduce.job.name=n -D my.own=1 -files words#data,lib -file src/run -cmdenv A=2 \
                   -mapper src/run -reducer NONE -input in.txt";
    let format_part = |task_index| format!("data lib run wx\t\nin.txt true {task_index} n 1 2\t\n|");
    assert_eq!(run_job(&sandbox, options), format_part(0) + &format_part(1));
    assert_eq!(sandbox.capture_stdout("ls -A; test ! -x src/run"), "in.txt\nlib\nout\nsrc\nwords\n");
}

#[test]
fn archives_are_unpacked_and_executable() {
    let script = "#!/bin/sh\necho unpacked\n";
    let sandbox = Sandbox::with_input("a\n").with_file("bin/run", script);
    sandbox.capture_stdout("tar -cf e.tar bin && tar -czf e.tar.gz bin && cp e.tar.gz E.TGZ");
    write_zip_file(&sandbox, "e.zip", "bin/run", script);
    write_zip_file(&sandbox, "e.jar", "bin/run", script);
    for options in [
        "-archives e.tar -mapper e.tar/bin/run",
        "-archives e.tar.gz#env -mapper env/bin/run",
        "-archives e.zip#other,E.TGZ#env -mapper ./env/bin/run",
        "-archives e.zip#env -mapper env/bin/run",
        "-cacheArchive file://$PWD/e.jar#env -mapper env/bin/run",
        "-cacheFile bin/run#alias -mapper alias",
    ] {
        assert_eq!(run_job(&sandbox, options), "unpacked\t\n|", "{options}");
    }
    let stderr = capture_job_stderr(&sandbox, "-archives bin/run -mapper run");
    assert!(stderr.contains("note: bin/run is not unpacked"), "{stderr}");
}

#[test]
fn symbolic_link_in_a_tar_file_is_kept_and_its_target_is_unchanged() {
    let sandbox = Sandbox::with_input("a\n").with_file("target", "linked\n");
    sandbox.capture_stdout("chmod 600 target && mkdir env && ln -s $PWD/target env/link && tar -cf e.tar -C env .");
    assert_eq!(run_job(&sandbox, "-archives e.tar#env -mapper 'cat env/link'"), "linked\t\n|");
    assert_eq!(sandbox.capture_stdout("stat -c %a target"), "600\n");
}

#[test]
fn entry_outside_of_the_archive_directory_is_an_error() {
    // An archive is unpacked three levels below the sandbox, so each of these entries would be created in the sandbox.
    let sandbox = Sandbox::with_input("a\n").with_file("data", "x");
    sandbox.capture_stdout("tar -cPf parent.tar --transform 's|^|../../../new-|' data");
    sandbox.capture_stdout(
        "ln -s $PWD link && tar -cf link.tar link && rm link && tar -rf link.tar --transform 's|^|link/new-|' data",
    );
    write_zip_file(&sandbox, "parent.zip", "../../../new-data", "x");
    for archive in ["parent.tar", "link.tar", "parent.zip"] {
        assert_streaming_fails(
            &sandbox,
            &format!("-archives {archive} -mapper cat"),
            1,
            &["cannot distribute", archive],
        );
    }
}

#[test]
fn damaged_archive_is_an_error() {
    let sandbox = Sandbox::with_input("a\n").with_file("text.zip", "not a zip file");
    sandbox.capture_stdout("tar -cz in.txt | head -c -4 >truncated.tgz");
    for archive in ["truncated.tgz", "text.zip"] {
        assert_streaming_fails(
            &sandbox,
            &format!("-archives {archive} -mapper cat"),
            1,
            &["cannot distribute", archive],
        );
    }
}

#[test]
fn invalid_cache_entry_is_a_usage_error() {
    let sandbox = Sandbox::with_input("a\n").with_file("data", "x");
    for (options, expected_text) in [
        ("-files nowhere", "cannot distribute nowhere"),
        ("-archives a.zip", "cannot distribute a.zip"),
        ("-cacheFile data", "has no alias"),
        ("-cacheArchive hdfs:///a.zip#a", "not a local path"),
        ("-files data#a/b", "under the name \"a/b\""),
        ("-files data,in.txt#data", "two files of the distributed cache are named data"),
    ] {
        assert_streaming_fails(&sandbox, &format!("{options} -mapper cat"), 2, &[expected_text]);
    }
}
