//! Every local execution mode gives the same bytes as a naive oracle, for any number of threads and reducers and any
//! memory limit.
//!
//! Set `MAPLINE_TEST_SEED` to test other inputs.

#[path = "../common/mod.rs"]
mod common;
mod generator;
mod oracle;

use std::collections::BTreeSet;

use bstr::ByteSlice;
use common::{Sandbox, get_local_commands};
use fastrand::Rng;
use oracle::{Bytes, Rows, Score, Table};

const ONE_THREAD_LOW_MEMORY: &str = "--memory 256K";
const FOUR_THREADS_LOW_MEMORY: &str = "--memory 1M --threads 4";
const MANY_THREADS_LOW_MEMORY: &str = "--memory 8M --threads 32";
const MANY_THREADS: &str = "--memory 512M --threads 32";
/// The bytes of records that all threads together buffer under [`FOUR_THREADS_LOW_MEMORY`].
const FOUR_THREADS_BUFFER_BYTES: usize = 512 << 10;

fn get_seed() -> u64 {
    std::env::var("MAPLINE_TEST_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// A job, its input, and its expected output.
struct TestCase<'a> {
    name: &'a str,
    sandbox: &'a Sandbox,
    job: &'a str,
    options: &'a str,
    inputs: &'a str,
    rows: Rows,
}

impl TestCase<'_> {
    /// Reports only the first line that differs, because the output has megabytes.
    fn assert_equal(&self, actual: &[u8], expected: &[u8], script: &str) {
        if actual != expected {
            let line_index = actual.lines().zip(expected.lines()).take_while(|(left, right)| left == right).count();
            let [actual, expected] = [actual, expected]
                .map(|text| text.lines().nth(line_index).map(|line| line[..line.len().min(200)].as_bstr()));
            let (name, seed, line_number) = (self.name, get_seed(), line_index + 1);
            panic!("{name}, seed {seed}: `{script}` has {actual:?} instead of {expected:?} in line {line_number}");
        }
    }

    /// Checks each execution mode with random resources, and `run` with many threads and with spilling.
    fn check_single_reducer(&self, rng: &mut Rng) {
        let Self { sandbox, job, options, inputs, name, .. } = self;
        let expected = oracle::partition_rows(&self.rows, 1).remove(0);
        for (mode_index, default_script) in get_local_commands(job, options, inputs).iter().enumerate() {
            let choices = ["", "--threads 3", MANY_THREADS, ONE_THREAD_LOW_MEMORY, FOUR_THREADS_LOW_MEMORY];
            let resources = if default_script.contains("--threads") { "" } else { rng.choice(choices).unwrap() };
            let script = &get_local_commands(job, &format!("{options} {resources}"), inputs)[mode_index];
            self.assert_equal(&sandbox.capture_stdout(script), &expected, script);
        }
        let run_and_detect_spill = |resources: &str| {
            let script = format!("mapline run {job} {options} {inputs} {resources} --stats 2>stats");
            self.assert_equal(&sandbox.capture_stdout(&script), &expected, &script);
            let stats = sandbox.read("stats");
            stats.lines().find_map(|line| line.strip_prefix(b"bytes spilled: ")).unwrap() != b"0"
        };
        run_and_detect_spill(MANY_THREADS_LOW_MEMORY);
        // Equal keys may be combined into one record.
        assert!(run_and_detect_spill(ONE_THREAD_LOW_MEMORY) || self.rows.len() <= 1, "{job} of {name} did not spill");
        // The assignment of lines to threads depends on timing, so a spill is certain only above their total capacity.
        let has_spilled = run_and_detect_spill(FOUR_THREADS_LOW_MEMORY);
        assert!(has_spilled || !self.exceeds_four_thread_buffers(), "{job} of {name} exceeded --memory");
    }

    fn exceeds_four_thread_buffers(&self) -> bool {
        let distinct_keys = BTreeSet::from_iter(self.rows.iter().map(|(key, _)| key));
        distinct_keys.iter().map(|key| key.len()).sum::<usize>() > FOUR_THREADS_BUFFER_BYTES
    }

    fn check_several_reducers(&self, rng: &mut Rng) {
        let Self { sandbox, job, options, inputs, .. } = self;
        let reducer_count = rng.choice([2, 3, 7]).unwrap();
        let resources =
            rng.choice(["--threads 2", MANY_THREADS, ONE_THREAD_LOW_MEMORY, FOUR_THREADS_LOW_MEMORY]).unwrap();
        let mut scripts = vec![format!("mapline run {job} {inputs} -r {reducer_count} -o parts {options} {resources}")];
        // With several reducers, local.sh runs only jobs of one step.
        if *job != "common" {
            let pack_option = rng.choice(["", "--pack"]).unwrap();
            scripts.push(format!("local.sh {job} {inputs} -r {reducer_count} -o parts -- {options} {pack_option}"));
        }
        let expected_parts = oracle::partition_rows(&self.rows, reducer_count);
        for script in scripts {
            sandbox.capture_stdout(&format!("rm -rf parts && {script}"));
            for (part_index, expected) in expected_parts.iter().enumerate() {
                let actual = sandbox.read(&format!("parts/part-{part_index:05}"));
                self.assert_equal(&actual, expected, &format!("{script} # part {part_index}"));
            }
        }
    }

    fn check_all_modes(&self, rng: &mut Rng) {
        self.check_single_reducer(rng);
        self.check_several_reducers(rng);
    }
}

/// Checks `wordcount` or `dedup` on `keys`. Returns whether they are certain to make four threads spill.
fn check_key_distribution(rng: &mut Rng, name: &str, keys: &[Bytes], job: &str) -> bool {
    let (keys_per_line, delimiter) = if job == "wordcount" { (7, b' ') } else { (rng.usize(1..3), b'\t') };
    let text = generator::join_lines(rng, keys.chunks(keys_per_line).map(|words| words.join(&delimiter)));
    let rows = if job == "wordcount" { oracle::count_words(&text) } else { oracle::deduplicate_lines(&text) };
    let case = TestCase { name, sandbox: &Sandbox::with_input(text), job, options: "", inputs: "in.txt", rows };
    case.check_all_modes(rng);
    case.exceeds_four_thread_buffers()
}

fn check_all_key_distributions(job: &str) {
    let rng = &mut Rng::with_seed(get_seed());
    check_key_distribution(rng, "no input", &[], job);
    let distributions = generator::generate_key_distributions(rng);
    let spill_count = distributions.iter().filter(|(name, keys)| check_key_distribution(rng, name, keys, job)).count();
    assert!(spill_count >= 5, "only {spill_count} distributions make several threads spill");
}

#[test]
fn wordcount_matches_oracle() {
    check_all_key_distributions("wordcount");
}

#[test]
fn dedup_matches_oracle() {
    check_all_key_distributions("dedup");
}

#[test]
fn combiner_is_bypassed_and_used_again() {
    let rng = &mut Rng::with_seed(get_seed());
    let keys = generator::generate_distinct_then_repeated_keys(rng);
    let text = generator::join_lines(rng, keys.chunks(7).map(|words| words.join(&b' ')));
    let (sandbox, rows) = (&Sandbox::with_input(&text), oracle::count_words(&text));
    let case =
        TestCase { name: "distinct, then repeated", sandbox, job: "wordcount", options: "", inputs: "in.txt", rows };
    // Each thread has its own combiner, so only a single thread is certain to see enough keys.
    for script in [
        "mapline run wordcount in.txt --threads 1",
        "mapline run wordcount in.txt --threads 1 --memory 4M",
        "wordcount-map in.txt --threads 1 | tee records | wordcount-reduce",
    ] {
        case.assert_equal(&sandbox.capture_stdout(script), &oracle::partition_rows(&case.rows, 1)[0], script);
    }
    let record_count = sandbox.read("records").lines().count();
    assert!(record_count > generator::DISTINCT_KEY_COUNT + 1000, "no bypass: {record_count} records");
    assert!(record_count < keys.len() - 100_000, "the bypass did not end: {record_count} records");
}

#[test]
fn top_words_match_oracle() {
    let rng = &mut Rng::with_seed(get_seed());
    let words: Vec<_> = (0..120_000).map(|index| generator::generate_bytes(rng, 3 + index % 4)).collect();
    let text = generator::join_lines(rng, words);
    let sandbox = &Sandbox::with_input(&text);
    for count in [100, 70_000] {
        let (options, rows) = (&format!("--top {count}"), oracle::select_top_words(&text, count));
        TestCase { name: "many ties", sandbox, job: "wordcount", options, inputs: "in.txt", rows }
            .check_single_reducer(rng);
    }
}

#[test]
fn merge_of_many_files_matches_oracle() {
    let rng = &mut Rng::with_seed(get_seed());
    let pool = generator::generate_key_pool(rng, 40_000);
    let (mut sandbox, mut texts) = (Sandbox::new(), Vec::new());
    for file in 0..30 {
        let lines = rng.choose_multiple(pool.iter().cloned(), file * 200);
        texts.push(generator::join_lines(rng, lines));
        sandbox = sandbox.with_file(&format!("in/{file}"), &texts[file]);
    }
    let rows = oracle::deduplicate_lines(&texts.join(&b'\n'));
    TestCase { name: "many files", sandbox: &sandbox, job: "merge", options: "", inputs: "in", rows }
        .check_all_modes(rng);
}

#[test]
fn mutual_matches_oracle() {
    let rng = &mut Rng::with_seed(get_seed());
    let users = generator::generate_key_pool(rng, 400);
    let mut list = |index: usize| (0..2 + index % 30).map(|_| users[rng.usize(..users.len())].clone()).collect();
    let lists: Table = (0..4000).map(&mut list).collect();
    let lines = lists.iter().map(|list| [list[0].clone(), list[1..].join(&b',')].join(&b':'));
    let (sandbox, rows) =
        (&Sandbox::with_input(generator::join_lines(rng, lines)), oracle::find_mutual_follows(&lists));
    TestCase { name: "a dense graph", sandbox, job: "mutual", options: "", inputs: "in.txt", rows }
        .check_all_modes(rng);
}

#[test]
fn common_matches_oracle() {
    let rng = &mut Rng::with_seed(get_seed());
    let users = generator::generate_key_pool(rng, 300);
    let mut list = |index: usize| (0..2 + index % 12).map(|_| users[rng.usize(..users.len())].clone()).collect();
    let lists: Table = (0..900).map(&mut list).collect();
    let lines = lists.iter().map(|list| [list[0].clone(), list[1..].join(&b',')].join(&b':'));
    let sandbox = &Sandbox::with_input(generator::join_lines(rng, lines));
    for (options, follows) in [("", None), ("--pairs friends", Some(2)), ("--pairs strangers", Some(0))] {
        let rows = oracle::find_common_follows(&lists, follows);
        TestCase { name: "a dense graph", sandbox, job: "common", options, inputs: "in.txt", rows }
            .check_all_modes(rng);
    }
}

/// Rows of a group, a number or NULL, and a name.
fn generate_scores(rng: &mut Rng, group_count: usize) -> Vec<Score> {
    let (groups, names) = (generator::generate_key_pool(rng, group_count), generator::generate_key_pool(rng, 9000));
    let row = |_| {
        let limit = 10i128.pow(rng.u32(1..=25));
        let number = (rng.u8(..20) > 0).then(|| rng.i128(-limit..limit));
        // Some differ only in digits beyond the sort key's first 64 bits.
        let number =
            number.map(|number| if number % 5 == 0 { 10i128.pow(20) * number.signum() + number % 999 } else { number });
        (generator::choose_field(rng, &groups), number, [b"n", &names[rng.usize(..names.len())][..]].concat())
    };
    (0..40_000).map(row).collect()
}

#[test]
fn sort_matches_oracle() {
    let rng = &mut Rng::with_seed(get_seed());
    let scores = generate_scores(rng, 5000);
    let sandbox = &Sandbox::with_input(generator::join_lines(rng, scores.iter().map(oracle::format_score)));
    for (options, per, top) in [
        ("--by 2:nr", false, None),
        ("--by 2:nr --top 30000 --rank", false, Some(30_000)),
        ("--by 2:nr --per 1", true, None),
        ("--by 2:nr --per 1 --top 6 --rank", true, Some(6)),
    ] {
        let rows = oracle::sort_scores(&scores, per, top);
        let case = TestCase { name: "numbers of every size", sandbox, job: "sort", options, inputs: "in.txt", rows };
        case.check_single_reducer(rng);
        let script = format!(
            "mapline run sort {options} in.txt -r 5 -o parts --overwrite {} && cat parts/*",
            FOUR_THREADS_LOW_MEMORY
        );
        case.assert_equal(&sandbox.capture_stdout(&script), &oracle::partition_rows(&case.rows, 1)[0], &script);
    }
}

#[test]
fn count_distinct_matches_oracle() {
    let rng = &mut Rng::with_seed(get_seed());
    for (groups, options) in
        [(3, "--by 1 --distinct 3"), (3000, "--by 1 --distinct 3"), (9, "--by 1 --distinct 3 --list 3")]
    {
        let scores = generate_scores(rng, groups);
        let sandbox = &Sandbox::with_input(generator::join_lines(rng, scores.iter().map(oracle::format_score)));
        let rows = oracle::count_distinct_names(&scores, options.contains("--list"));
        TestCase { name: "groups with NULLs", sandbox, job: "aggregate", options, inputs: "in.txt", rows }
            .check_all_modes(rng);
    }
}

#[test]
fn factory_join_matches_oracle() {
    let rng = &mut Rng::with_seed(get_seed());
    // The factories of the frequent id exceed memory, so they are sorted externally.
    let mut generate_table = |row_count: usize, hot_count: usize| -> Table {
        let row = |index: usize| {
            let id = if index < hot_count { 77_777 } else { rng.u32(..9000) };
            vec![id.to_string().into(), generator::generate_bytes(rng, 1 + index % 30)]
        };
        (0..row_count).map(row).collect()
    };
    let (factories, addresses) = (generate_table(40_000, 25_000), generate_table(9000, 2));
    let mut lines: Vec<_> = factories.iter().map(|row| [&row[1][..], &row[0]].join(&b' ')).collect();
    lines.extend(addresses.iter().map(|row| row.join(&b'\t')));
    rng.shuffle(&mut lines);
    let (sandbox, rows) =
        (&Sandbox::with_input(generator::join_lines(rng, lines)), oracle::join_factories(&factories, &addresses));
    TestCase { name: "one hot id", sandbox, job: "join", options: "", inputs: "in.txt", rows }.check_all_modes(rng);
}

#[test]
fn every_table_join_matches_oracle() {
    let rng = &mut Rng::with_seed(get_seed());
    for (kind, key_width) in [("inner", 1), ("left", 2), ("right", 1), ("full", 2), ("semi", 2), ("anti", 1)] {
        let pool = generator::generate_key_pool(rng, if key_width == 1 { 12_000 } else { 120 });
        let [left, right] = [2, 1].map(|other_width| -> Table {
            let row = |index: usize| {
                let fields: Vec<_> =
                    (1..key_width + other_width).map(|_| generator::choose_field(rng, &pool)).collect();
                [fields, vec![generator::generate_bytes(rng, 1 + index % 60)]].concat()
            };
            (0..10_000).map(row).collect()
        });
        let sandbox = &Sandbox::new()
            .with_file("l", generator::format_tsv(rng, &left))
            .with_file("r", generator::format_tsv(rng, &right));
        let columns = ["1", "1,2"][key_width - 1];
        let options = &format!("--left l --right r --kind {kind} --left-key {columns} --right-key {columns}");
        let rows = oracle::join_tables(&left, &right, key_width, kind);
        TestCase { name: "keys with NULLs", sandbox, job: "join", options, inputs: "", rows }.check_all_modes(rng);
    }
}

#[test]
fn aggregate_matches_oracle() {
    let rng = &mut Rng::with_seed(get_seed());
    for (by, key_width, distinct) in [("2", 1, 20_000), ("2,3", 2, 150)] {
        let pool = generator::generate_key_pool(rng, distinct);
        let row = |_| {
            let limit = 10i128.pow(rng.u32(1..=22));
            let number = (rng.u8(..8) > 0).then(|| rng.i128(1 - limit..limit));
            (Vec::from_iter((0..key_width).map(|_| generator::choose_field(rng, &pool))), number)
        };
        let table: Vec<_> = (0..30_000).map(row).collect();
        let line = |(key, number): &(Vec<Bytes>, Option<i128>)| {
            let format_number =
                |number| if number % 3 == 0 { format!("{number}E-3") } else { oracle::format_thousandths(number) };
            [number.map_or("\\N".into(), format_number).into(), key.join(&b'\t')].join(&b'\t')
        };
        let (sandbox, rows) = (
            &Sandbox::with_input(generator::join_lines(rng, table.iter().map(line))),
            oracle::aggregate_groups(&table),
        );
        let options = &format!("--by {by} --count --sum 1 --min 1 --max 1 --mean 1");
        TestCase { name: "numbers of every size", sandbox, job: "aggregate", options, inputs: "in.txt", rows }
            .check_all_modes(rng);
    }
}

#[test]
fn bucket_with_too_many_records_is_repartitioned_in_order() {
    // The splitters come from the first spill, so all later keys of the sorted input go to the last bucket.
    let sandbox = Sandbox::new();
    sandbox.capture_stdout("seq -w 1500000 >in.txt && paste <(seq 1500000) in.txt >expected");
    for resources in ["--memory 16M --threads 2", MANY_THREADS_LOW_MEMORY] {
        sandbox.capture_stdout(&format!("mapline run sort --rank in.txt {resources} | cmp - expected"));
    }
}
