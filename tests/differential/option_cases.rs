//! Random jobs that exercise commands, the distributed cache, input formats, compression and counters.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Command;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::case::{Case, SEPARATORS};
use crate::shuffle_cases::{SORTING_REDUCER, add_partitioning};

/// Mappers whose output shows their arguments, their environment or their input.
const PROBE_MAPPERS: [&str; 8] = [
    "printf '%s|' a\"b c\"d '' \"it's\" \\n  $HOME *",
    "\"printf %s,%s x\"",
    "printf '%s\\n' 'open quote",
    "printenv map_input_file map_input_start map_input_length mapreduce_map_input_file mapred_task_partition",
    "printenv mapred_task_is_map mapreduce_job_reduces mapreduce_job_maps stream_map_streamprocessor",
    "printenv my_own_setting A B x y z",
    "wc -l -c",
    "head -n 1",
];

const KEY_VALUE_FORMAT: &str = "org.apache.hadoop.mapred.KeyValueTextInputFormat";
const COMBINE_FORMAT: &str = "org.apache.hadoop.mapred.lib.CombineTextInputFormat";
const N_LINE_FORMAT: &str = "org.apache.hadoop.mapred.lib.NLineInputFormat";
const KEY_VALUE_SEPARATOR_NAMES: [&str; 2] =
    ["mapreduce.input.keyvaluelinerecordreader.key.value.separator", "key.value.separator.in.input.line"];

/// Adds `mapper` and random input to a job without reducers.
fn add_map_only_mapper(case: &mut Case, mapper: &str) {
    let lines = case.generate_lines("\t");
    case.add_input(&lines);
    case.add_option("-numReduceTasks", "0");
    case.add_option("-mapper", mapper);
}

pub fn add_command_job(case: &mut Case) {
    // The local runner links cached files into the directory that all cases share, so their names must differ.
    let script_name = format!("script{}", case.seed);
    let alias = format!("alias{}", case.seed);
    let script_path = case.get_path(&script_name);
    fs::write(&script_path, case.choose(&["#!/bin/sh\n", ""]).to_owned() + "echo $# \"$1\"").unwrap();
    let mapper = match case.seed % 20 {
        12 => case.choose_by_seed(&PROBE_MAPPERS).into(),
        _ => match case.choose_by_seed(&["-files", "-file", "-cacheFile", "exit code"]) {
            "-files" => {
                case.add_generic_option("-files", &format!("{script_path}#{alias}"));
                format!("{}{alias} 'a b' c", case.choose(&["", "./", "sh "]))
            }
            "-file" => {
                case.add_option("-file", &script_path);
                case.choose(&[&script_path, &script_name]).clone()
            }
            "-cacheFile" => {
                case.add_option("-cacheFile", &format!("file://{script_path}#{alias}"));
                alias
            }
            _ => {
                let is_failure = case.random.bool();
                case.expected_exit_code = i32::from(is_failure);
                case.add_setting("stream.non.zero.exit.is.failure", if is_failure { "yes" } else { "FALSE" });
                "sh -c 'wc -l; exit 3'".into()
            }
        },
    };
    case.add_setting("my.own-setting", "a=b c");
    case.add_option("-cmdenv", "A=1 2");
    case.add_option("-cmdenv", "C=3 B==4");
    case.add_generic_option("-D", "z=option");
    case.add_conf_file(
        r#"<property name="x" value="first"/><property name="z" value="first" final="true"/>
           <property><name> y </name><value>&lt;<!-- comment --> first </value><final>true</final></property>"#,
    );
    case.add_conf_file(r#"<property name="x" value="second"/><property name="y" value="second"/>"#);
    let file_system = case.choose(&["local", "file:///"]);
    case.add_generic_option("-fs", file_system);
    add_map_only_mapper(case, &mapper);
}

/// Each part file shows one mapper's split, and the lines that it has read.
pub fn add_input_format_job(case: &mut Case) {
    let separator = case.choose(&SEPARATORS);
    let lines = case.generate_lines(separator);
    let input_format = match case.seed % 20 {
        14 => case.choose_by_seed(&[COMBINE_FORMAT, KEY_VALUE_FORMAT, COMBINE_FORMAT, "KeyValueTextInputFormat"]),
        _ => case.choose_by_seed(&[N_LINE_FORMAT, N_LINE_FORMAT, "TextInputFormat"]),
    };
    match input_format {
        N_LINE_FORMAT => {
            // Hadoop would split a compressed file at the line ends in its compressed bytes.
            case.gzip_probability = 0.0;
            let names = ["mapreduce.input.lineinputformat.linespermap", "mapred.line.input.format.linespermap"];
            case.add_renamed_setting(names, &(lines.len() / 4 + 1).to_string());
        }
        COMBINE_FORMAT => {
            let byte_count: usize = lines.iter().map(Vec::len).sum();
            let max_size = case.choose(&[0, byte_count / 2 + 2, byte_count / 3 + 2]);
            case.add_setting("mapreduce.input.fileinputformat.split.maxsize", &max_size.to_string());
        }
        "TextInputFormat" => case.add_setting("stream.map.input.ignoreKey", "false"),
        _ => case.add_renamed_setting(KEY_VALUE_SEPARATOR_NAMES, separator),
    }
    if input_format != "TextInputFormat" {
        case.add_optional_setting("stream.map.input.ignoreKey", &["true", "false"]);
    }
    case.add_optional_setting("stream.map.input.field.separator", &SEPARATORS);
    case.add_input(&lines);
    case.add_option("-inputformat", input_format);
    case.add_option("-numReduceTasks", "0");
    case.add_option("-mapper", "sh -c 'echo $map_input_file $map_input_start $map_input_length; cat'");
}

pub fn add_identity_mapper_job(case: &mut Case) {
    struct Variant {
        input_format: &'static str,
        reducer: &'static str,
        setting: Option<(&'static str, &'static str)>,
        has_type_mismatch: bool,
    }
    let define = |input_format, reducer, setting, has_type_mismatch| Variant {
        input_format,
        reducer,
        setting,
        has_type_mismatch,
    };
    let variants = [
        define(KEY_VALUE_FORMAT, SORTING_REDUCER, None, false),
        define(KEY_VALUE_FORMAT, "NONE", None, false),
        define(KEY_VALUE_FORMAT, "", None, true),
        define(KEY_VALUE_FORMAT, "", Some(("mapred.output.key.class", "org.apache.hadoop.io.Text")), false),
        define(KEY_VALUE_FORMAT, "cat", Some(("stream.reduce.output", "keyonlytext")), true),
        define("", "", None, false),
        define("", "NONE", None, false),
        define("", "cat", None, true),
        define("", "cat", Some(("mapred.mapoutput.key.class", "org.apache.hadoop.io.LongWritable")), false),
        define("", "", Some(("stream.map.output", "text")), true),
    ];
    let variant = case.choose_by_seed(&variants.each_ref());
    // Keys are distinct, and so are the offsets within the single file.
    let content: String = (0..50).map(|index| format!("k{},{}\tv\n", index * 7 % 50, case.random.u16(..))).collect();
    fs::write(case.get_path("in/records"), content).unwrap();
    case.add_option("-input", &case.get_path("in/records"));
    case.add_optional_setting("fs.local.block.size", &["300"]);
    case.add_optional_setting(KEY_VALUE_SEPARATOR_NAMES[0], &[",", "x"]);
    add_partitioning(case, ",", 2);
    if let Some((name, value)) = variant.setting {
        case.add_setting(name, value);
    }
    case.add_option("-inputformat", variant.input_format);
    let mapper = case.choose(&["", "org.apache.hadoop.mapred.lib.IdentityMapper"]);
    case.add_option("-mapper", mapper);
    case.add_option("-reducer", variant.reducer);
    case.expected_exit_code = if variant.has_type_mismatch { 2 } else { 0 };
}

/// The mapper is a script in the archive, and lists the type of each unpacked file.
pub fn add_archive_job(case: &mut Case) {
    const SCRIPT: &str = "#!/bin/sh\ncd $1 && find . -name '*.crc' -o -printf '%p %y %l\\n' | LC_ALL=C sort\n";
    let suffix = case.choose_by_seed(&["tar", "zip", "tar.gz", "jar", "TGZ"]);
    let archive_name = format!("archive{}.{suffix}", case.seed);
    let archive_path = case.get_path(&archive_name);
    if let "zip" | "jar" = suffix {
        let mut writer = ZipWriter::new(File::create(&archive_path).unwrap());
        writer.start_file("bin/run", SimpleFileOptions::default().unix_permissions(0o644)).unwrap();
        writer.write_all(SCRIPT.as_bytes()).unwrap();
        writer.add_symlink("link", "bin/run", SimpleFileOptions::default()).unwrap();
        writer.finish().unwrap();
    } else {
        fs::create_dir_all(case.get_path("tree/bin")).unwrap();
        fs::write(case.get_path("tree/bin/run"), SCRIPT).unwrap();
        symlink("bin/run", case.get_path("tree/link")).unwrap();
        let mode = if suffix == "tar" { "-cf" } else { "-czf" };
        assert!(
            Command::new("tar")
                .args([mode, &archive_path, "-C", &case.get_path("tree"), "."])
                .status()
                .unwrap()
                .success()
        );
    }
    let mut link_name = format!("alias{}", case.seed);
    match case.choose_by_seed(&["-archives", "-archives with alias", "-cacheArchive"]) {
        "-archives" => {
            case.add_generic_option("-archives", &archive_path);
            link_name = archive_name;
        }
        "-cacheArchive" => case.add_option("-cacheArchive", &format!("file://{archive_path}#{link_name}")),
        _ => case.add_generic_option("-archives", &format!("{archive_path}#{link_name}")),
    }
    add_map_only_mapper(case, &format!("{link_name}/bin/run {link_name}"));
}

/// zstd is not compared, because Hadoop needs its native library for it.
pub fn add_compression_job(case: &mut Case) {
    case.add_renamed_setting(["mapreduce.output.fileoutputformat.compress", "mapred.output.compress"], "true");
    let codec = case.choose_by_seed(&[
        "",
        "GzipCodec",
        "BZip2Codec",
        "SnappyCodec",
        "Lz4Codec",
        "DefaultCodec",
        "DeflateCodec",
    ]);
    if !codec.is_empty() {
        let names = ["mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"];
        case.add_renamed_setting(names, &format!("org.apache.hadoop.io.compress.{codec}"));
    }
    let lines = case.generate_lines("\t");
    case.add_input(&lines);
    let reducer_count = case.choose(&["0", "1", "3"]);
    case.add_option("-numReduceTasks", reducer_count);
    case.add_option("-mapper", "cat");
    case.add_option("-reducer", SORTING_REDUCER);
}

/// The mapper reports as many counters or groups as Hadoop allows, or one more.
///
/// A failing case exceeds a limit only in the job's totals. If one task exceeded it, Hadoop would exit the shared JVM.
pub fn add_counter_job(case: &mut Case) {
    // The format of the group and counter name for `seq`, the reducer count, the counter count and the exit code.
    let (names, reducer_count, counter_count, exit_code) = case.choose_by_seed(&[
        ("g,%g", "1", 112, 0),
        ("g,%g", "1", 113, 1),
        ("g,%g", "0", 118, 0),
        ("%g,n", "1", 47, 0),
        ("%g,n", "1", 48, 1),
        ("%g,n", "0", 48, 0),
        // Truncation makes many of these names equal.
        ("g,%065g", "1", 200, 0),
        ("g,%064g", "1", 113, 1),
        ("%0129g,n", "1", 200, 0),
    ]);
    case.expected_exit_code = exit_code;
    fs::write(case.get_path("in/line"), "a\n").unwrap();
    case.add_option("-input", &case.get_path("in/line"));
    case.add_option("-numReduceTasks", reducer_count);
    case.add_option("-mapper", &format!("sh -c 'seq -f reporter:counter:{names},1 {counter_count} >&2; cat'"));
}
