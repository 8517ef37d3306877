//! Whole jobs, on arbitrary lines and on arbitrary records. The first byte selects the job and its options.

use super::harness::{InputMode, JobCase};
use crate::engine::execution::reduce::ReduceInputOptions;
use crate::engine::wire::control::{ControlRecordKind, append_control_record};
use crate::jobs::{Aggregate, Common, Dedup, Join, Mutual, Sort, WordCount};
use crate::text::escape::{escape, unescape};
use crate::{Buffer, Text};

const JOB_CASES: [JobCase; 31] = [
    JobCase::new::<WordCount>(""),
    JobCase::new::<WordCount>("--lowercase --ngrams 2 --top 2"),
    JobCase::new::<WordCount>("--words"),
    JobCase::new::<WordCount>("--per-file"),
    JobCase::new::<Common>("--pairs friends"),
    JobCase::new::<Dedup>(""),
    JobCase::new::<Dedup>("--header"),
    JobCase::new::<Dedup>("--trim"),
    JobCase::new::<Mutual>(""),
    JobCase::new::<Mutual>("--edges --spaces keep"),
    JobCase::new::<Mutual>("--spaces separate"),
    JobCase::new::<Join>(""),
    JobCase::new::<Join>("--left FILE --right FILE --left-key 2 --kind full"),
    JobCase::new::<Join>("--left FILE --right FILE --csv --header --left-key a --select 1.a,2.2"),
    JobCase::new::<Join>("--left FILE --right FILE --delimiter ; --left-key 1,2 --right-key 2,1 --kind anti"),
    JobCase::new::<Join>("--left FILE --right FILE --key a --kind left"),
    JobCase::new::<Aggregate>("--sum 1 --min 1 --max 1 --mean 1"),
    JobCase::new::<Aggregate>("--by 1 --count --sum 2 --mean 2"),
    JobCase::new::<Aggregate>("--by 1 --median 2 --percentile 95:2"),
    JobCase::new::<Aggregate>("--csv --by 1,3 --min 2"),
    JobCase::new::<Aggregate>("--csv --header --by a --sum b"),
    JobCase::new::<Aggregate>(r"--delimiter '\001' --by 2 --max 1"),
    JobCase::new::<Aggregate>("--by a --sum b --distinct a"),
    JobCase::new::<Aggregate>("--by a,b --list b --comment '#' --null x"),
    JobCase::new::<Aggregate>("--header --csv --skip-lines 1 --decimal , --sum 1 --mean 1"),
    JobCase::new::<Aggregate>("--delimiter ; --decimal . --distinct 2 --min 1"),
    JobCase::new::<Aggregate>("--where 'field(1) > 0' --let 'x=field(1) * field(2) / 3' --sum x"),
    JobCase::new::<Sort>("--by a:n --per b --top 2 --rank"),
    JobCase::new::<Sort>("--csv --header --top 1 --output-delimiter ;"),
    JobCase::new::<Sort>(""),
    JobCase::new::<Sort>("--by 1:nr,2:r"),
];
/// Excludes the sorts without `--top`: one of their records can request more copies of a row than can be printed.
const REDUCER_CASE_COUNT: usize = JOB_CASES.len() - 2;

/// Options that make the sniffer detect the dialect, the header or the footer.
const SNIFFER_CASES: [JobCase; 7] = [
    JobCase::new::<Aggregate>("--by k --sum v"),
    JobCase::new::<Aggregate>("--header --count"),
    JobCase::new::<Aggregate>("--header --count --csv"),
    JobCase::new::<Aggregate>("--by k --median v --list w --skip-footer 1 --comment '#'"),
    JobCase::new::<Aggregate>("--jsonl --by k --sum v --distinct w.k"),
    JobCase::new::<Sort>("--by k:r --select v,k"),
    JobCase::new::<Sort>("--by=-1 --delimiter ' ' --csv"),
];

fn select_case(cases: &[JobCase], selector: u8) -> &JobCase {
    &cases[usize::from(selector) % cases.len()]
}

/// Runs a job on arbitrary input.
pub fn fuzz_jobs(data: &[u8]) {
    let [case_selector, input @ ..] = data else { return };
    select_case(&JOB_CASES, *case_selector).run(input, InputMode::Lines);
}

/// Runs a table job that must detect the schema of arbitrary input.
pub fn fuzz_sniffer(data: &[u8]) {
    let [case_selector, input @ ..] = data else { return };
    select_case(&SNIFFER_CASES, *case_selector).run(input, InputMode::Lines);
}

/// Runs a reducer on arbitrary records: plain, inside a pack, as a pack's compressed bytes, or after a schema record.
pub fn fuzz_records(data: &[u8]) {
    let [case_selector, variant_selector, bytes @ ..] = data else { return };
    assert_escape_round_trip(bytes);

    let first_line = bytes.split(|&byte| byte == b'\n').next().unwrap();
    let records = match variant_selector / 2 % 8 {
        0 => create_control_record(ControlRecordKind::Pack, &zstd::bulk::compress(bytes, 1).unwrap()),
        1 => create_control_record(ControlRecordKind::Pack, bytes),
        2 | 3 => [&create_control_record(ControlRecordKind::Schema, first_line), &bytes[first_line.len()..]].concat(),
        _ => bytes.to_vec(),
    };
    let input_options = ReduceInputOptions { sorted: variant_selector % 2 == 0, combiner: false };
    select_case(&JOB_CASES[..REDUCER_CASE_COUNT], *case_selector).run(&records, InputMode::Records(input_options));
}

fn create_control_record(kind: ControlRecordKind, value: &[u8]) -> Vec<u8> {
    let mut record = Buffer::default();
    append_control_record(&kind.create_keys(1)[0], Text::from(value), &mut record);
    record.to_vec()
}

fn assert_escape_round_trip(bytes: &[u8]) {
    for keep_tabs in [false, true] {
        let mut escaped = Buffer::default();
        escape(Text::from(bytes), keep_tabs, &mut escaped);
        assert!(!escaped.contains(&b'\n') && !escaped.contains(&b'\r'));
        assert_eq!(*unescape(escaped.text(), &mut Buffer::default()).unwrap(), *bytes);
    }
}
