//! Random jobs that exercise line formats, partitioners, comparators, combiners and the aggregate reducer.
//!
//! Hadoop does not define the order of one key's values, or of keys that its comparator finds equal. So either each key
//! has one value or the reducer ignores their order, and a comparator's last `-k` selects the whole key.

use std::collections::HashSet;
use std::fs;

use bstr::ByteSlice;

use crate::case::{Case, SEPARATORS, TEXT_VALUES};

/// Hadoop's numeric order is transitive within each of these lists, but not on their union.
const NUMBER_LISTS: [&[u8]; 3] = [
    b"0|-0|0.0|-0.0|.5|0.5|0.50|-.5|-0.05|1|1.0|1.|-1|-1.00|9|10|12|12.0|12.5|12.25|-12.5|-12|-9|100|0.001|\
      123456789012345678901234567890|123456789012345678901234567891|-123456789012345678901234567890.1",
    b"|0|07|7|-7|-07|-12|-12a|-12b|-12%|-3|12|12a|abc|xyz|N/A|\xc3\xa9|2.5|-2.5|2.75|1e3|+5",
    b"10.0.0.1|10.0.0.2|10.0.0.10|10.0.1.1|10.1.0.3|9.9.9.9|10.10.0.1|192.168.0.1|192.17.0.1|11|3",
];

pub const SORTING_REDUCER: &str = "env LC_ALL=C sort";
/// The output of these does not depend on the order of a key's values.
const ORDER_INDEPENDENT_REDUCERS: [&str; 3] = [SORTING_REDUCER, "wc -l", "wc -c"];
const ORDER_PRESERVING_REDUCERS: [&str; 7] = [
    "cat",
    "/bin/cat",
    "env LC_ALL=C uniq -c",
    "tr a '\\r'",
    "tr -d '\\t'",
    "",
    "org.apache.hadoop.mapred.lib.IdentityReducer",
];

const REDUCER_COUNT_NAMES: [&str; 2] = ["mapreduce.job.reduces", "mapred.reduce.tasks"];

/// What a `-k` option may select.
#[derive(Clone, Copy, PartialEq)]
enum KeyRange {
    /// Exactly one field. Decimal numbers need this, because the order is not transitive on their substrings.
    WholeField,
    AnyBytes,
}

pub fn add_comparator_job(case: &mut Case) {
    let key_range = case.choose(&[KeyRange::WholeField, KeyRange::AnyBytes]);
    let field_count = case.random.usize(1..4);
    let (separator, columns) = match key_range {
        KeyRange::WholeField => {
            (case.choose(&SEPARATORS[..6]), (0..field_count).map(|_| case.choose(&NUMBER_LISTS)).collect())
        }
        KeyRange::AnyBytes => (case.choose(&["\t", ",", "::", "，"]), vec![TEXT_VALUES; field_count]),
    };
    // Hadoop has no order for two keys that both lack a field. So all keys but one end with a long extra field.
    let mut lines = Vec::new();
    for _ in 0..case.random.usize(..200) {
        let mut fields: Vec<_> = columns.iter().map(|values| case.choose_value(values)).collect();
        fields.push(format!("the_last_field_{}", case.random.u8(..4)).into());
        lines.push(bstr::join(separator, fields));
    }
    lines.push(case.choose_value(columns[0]));
    let spec_count = case.random.usize(1..4);
    let mut options: Vec<_> = (0..spec_count).map(|_| generate_key_spec(case, field_count, key_range)).collect();
    options.extend([case.choose(&["", "", "-n", "-r", "-nr", "-rn"]).into(), "-k1r".into()]);
    if case.random.u8(..8) == 0 {
        lines = (0..50).map(|_| case.random.i32(-999..999).to_string().into()).collect();
        options = vec![case.choose(&["-n", "-r", "-nr", "-n -r", "-k1n", "k1"]).into()];
    }

    let package = case.choose(&["mapred.lib", "mapreduce.lib.partition"]);
    case.add_renamed_setting(
        ["mapreduce.job.output.key.comparator.class", "mapred.output.key.comparator.class"],
        &format!("org.apache.hadoop.{package}.KeyFieldBasedComparator"),
    );
    let option_names = ["mapreduce.partition.keycomparator.options", "mapred.text.key.comparator.options"];
    case.add_renamed_setting(option_names, &options.join(" "));
    case.add_setting("stream.num.map.output.key.fields", "9");
    add_partitioning(case, separator, field_count + 2);
    case.add_input(&lines);
    case.add_option("-mapper", "cat");
    let reducer = case.choose(&ORDER_PRESERVING_REDUCERS);
    case.add_option("-reducer", reducer);
}

pub fn add_line_format_job(case: &mut Case) {
    let separator = case.choose(&SEPARATORS);
    let key_field_count = case.random.usize(1..4);
    let mut lines = case.generate_lines(separator);
    let reducer = if case.random.u8(..3) == 0 {
        case.choose(&ORDER_INDEPENDENT_REDUCERS)
    } else {
        // Keep one value for each key, and then duplicate half of the lines.
        let mut keys = HashSet::new();
        lines.retain(|line| keys.insert(bstr::join(separator, line.split_str(separator).take(key_field_count))));
        lines.extend_from_within(..lines.len() / 2);
        case.choose(&ORDER_PRESERVING_REDUCERS)
    };
    case.add_setting("stream.map.output.field.separator", separator);
    case.add_setting("stream.num.map.output.key.fields", &key_field_count.to_string());
    case.add_optional_setting("stream.map.output", &["keyonlytext", "text", "text"]);
    case.add_optional_setting("stream.reduce.input", &["keyOnlyText", "text", "text"]);
    case.add_optional_setting("stream.reduce.input.field.separator", &SEPARATORS);
    case.add_optional_setting("stream.reduce.output", &["keyonlytext", "text"]);
    add_output_separators(case, "reduce");
    let key_field_separator = if case.random.bool() { separator } else { case.choose(&SEPARATORS) };
    add_partitioning(case, key_field_separator, 4);
    case.add_input(&lines);
    case.add_option("-mapper", "cat");
    case.add_option("-reducer", reducer);
}

/// The output shows how often the combiner ran, on which records, and how its lines were parsed.
pub fn add_combiner_job(case: &mut Case) {
    let lines = case.generate_lines("\t");
    case.add_optional_setting("stream.num.map.output.key.fields", &["1", "2"]);
    case.add_optional_setting("stream.reduce.input.field.separator", &SEPARATORS);
    add_output_separators(case, "reduce");
    add_partitioning(case, "\t", 2);
    case.add_input(&lines);
    case.add_option("-mapper", "cat");
    case.add_option("-combiner", case.choose_by_seed(&["cat", "sed p", "wc -l -c", "true"]));
    case.add_option("-reducer", SORTING_REDUCER);
}

pub fn add_map_only_job(case: &mut Case) {
    let separator = case.choose(&SEPARATORS);
    let lines = case.generate_lines(separator);
    case.add_optional_setting("stream.map.output", &["keyonlytext", "text"]);
    add_output_separators(case, "map");
    case.add_input(&lines);
    case.add_option("-mapper", case.choose_by_seed(&["cat", "cat", "tr a '\\r'", "wc -l -c"]));
    match case.random.u8(..3) {
        0 => case.add_option("-reducer", "NONE"),
        1 => {
            case.add_option("-numReduceTasks", "0");
            case.add_option("-reducer", "false");
            case.add_option("-combiner", "false");
        }
        _ => case.add_renamed_setting(REDUCER_COUNT_NAMES, "0"),
    }
}

pub fn add_aggregate_job(case: &mut Case) {
    const INTEGERS: &[u8] = b"0|1|1|-7|+5|007|9223372036854775807|-9223372036854775808";
    // Sums of these are exact, so they do not depend on the order of the values.
    const DOUBLES: &[u8] = b"0|-0.0|1|.5| 2.25 |-1e3|4E7d|0.0009765625|1f";
    const FUNCTIONS: [(&str, &[u8]); 9] = [
        ("LongValueSum", INTEGERS),
        ("longValueMin", INTEGERS),
        ("LongValueMax", INTEGERS),
        ("DoubleValueSum", DOUBLES),
        ("DOUBLEVALUESUM", b"NaN|Infinity|-Infinity|0"),
        ("StringValueMin", TEXT_VALUES),
        ("StringValueMax", TEXT_VALUES),
        ("UniqValueCount", TEXT_VALUES),
        ("ValueHistogram", b"a|a|b|c\t5|a\t-2|x\ty\t3|\xff|\xfe|"),
    ];
    let mut lines = Vec::new();
    for _ in 0..case.choose(&[40, 400]) {
        let (function, values) = case.choose(&FUNCTIONS);
        let id = case.choose_value(b"|a|a:b|\xe4\xb8\xad|\xff");
        lines.push([function.as_bytes(), b":", &id, b"\t", &case.choose_value(values), b"\n"].concat());
    }
    // `add_input` may truncate a file, which could make a value invalid.
    let mut content = lines.concat();
    let invalid_record = case.choose_by_seed(&["", "", "", "Sum:a\t1", "", "", "", "LongValueSum:a\t1 "]);
    if !invalid_record.is_empty() {
        content.extend(invalid_record.as_bytes());
        case.expected_exit_code = 1;
    }
    fs::write(case.get_path("in/records"), content).unwrap();
    case.add_option("-input", &case.get_path("in/records"));
    case.add_optional_setting("fs.local.block.size", &["3000"]);
    case.add_optional_setting("mapreduce.output.textoutputformat.separator", &[","]);
    add_partitioning(case, ":", 2);
    case.add_option("-mapper", "cat");
    let combiner = case.choose(&["", "false"]);
    case.add_option("-combiner", combiner);
    let reducer = case.choose(&["aggregate", "Aggregate"]);
    case.add_option("-reducer", reducer);
}

/// Generates a `-k` option that starts in one of the first `field_count` fields.
fn generate_key_spec(case: &mut Case, field_count: usize, key_range: KeyRange) -> String {
    const FLAGS: [&str; 5] = ["", "", "n", "r", "nr"];
    let start_field = case.random.usize(1..=field_count);
    if key_range == KeyRange::WholeField {
        return format!("-k{start_field},{start_field}{}", case.choose(&["n", "nr", "rn", "", "r"]));
    }
    let space = case.choose(&["", "", " "]);
    let start = format!("-k{space}{start_field}{}{}", case.choose(&["", "", ".1", ".2", ".4"]), case.choose(&FLAGS));
    if case.random.u8(..4) == 0 {
        return start;
    }
    let end_field = if case.random.bool() { start_field } else { case.random.usize(..field_count + 3) };
    format!("{start},{end_field}{}{}", case.choose(&["", "", ".0", ".1", ".3"]), case.choose(&FLAGS))
}

/// Adds a reducer count, and usually a partitioner on some of the first `field_count` fields.
pub fn add_partitioning(case: &mut Case, field_separator: &str, field_count: usize) {
    let reducer_count = case.choose(&["1", "2", "3", "5"]);
    if case.random.bool() {
        case.add_option("-numReduceTasks", reducer_count);
    } else {
        case.add_renamed_setting(REDUCER_COUNT_NAMES, reducer_count);
    }
    let separator_names = ["mapreduce.map.output.key.field.separator", "map.output.key.field.separator"];
    case.add_renamed_setting(separator_names, field_separator);
    if case.random.u8(..4) > 0 {
        case.add_option("-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner");
    }
    let spec_count = case.random.usize(..3);
    let specs: Vec<_> = (0..spec_count).map(|_| generate_key_spec(case, field_count, KeyRange::AnyBytes)).collect();
    let option_names = ["mapreduce.partition.keypartitioner.options", "mapred.text.key.partitioner.options"];
    case.add_renamed_setting(option_names, &specs.join(" "));
    case.add_optional_setting("num.key.fields.for.partition", &["0", "1", "2", "", ""]);
}

/// Varies how the lines of `phase` (`map` or `reduce`) are parsed and written to the part files.
fn add_output_separators(case: &mut Case, phase: &str) {
    case.add_optional_setting(&format!("stream.{phase}.output.field.separator"), &SEPARATORS);
    case.add_optional_setting(&format!("stream.num.{phase}.output.key.fields"), &["0", "1", "2", " 3"]);
    let name = case.choose(&["mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator"]);
    case.add_optional_setting(name, &[",", " ", "", "::", "\\t"]);
}
