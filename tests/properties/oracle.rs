//! The expected output of each job, computed with maps and loops that share no code with the product.

use std::collections::{BTreeMap, BTreeSet};

pub type Bytes = Vec<u8>;
pub type Table = Vec<Vec<Bytes>>;
/// Output rows in order, each as the key of its record and the row.
pub type Rows = Vec<(Bytes, Bytes)>;

fn escape(bytes: &[u8]) -> Bytes {
    bytes.iter().flat_map(|&byte| if byte <= 0x10 { vec![0x10, byte + 0x40] } else { vec![byte] }).collect()
}

fn build_key(fields: &[Bytes]) -> Bytes {
    fields.iter().map(|field| escape(field)).collect::<Vec<_>>().join(&b'\t')
}

/// The part files, by Hadoop's hash of each key as it is escaped in a record.
pub fn partition_rows(rows: &Rows, reducer_count: usize) -> Vec<Bytes> {
    let mut parts = vec![Bytes::new(); reducer_count];
    for (key, row) in rows {
        let hash = escape(key).iter().fold(1i32, |hash, &byte| hash.wrapping_mul(31).wrapping_add((byte as i8).into()));
        parts[(hash & i32::MAX) as usize % reducer_count].extend(row.iter().chain(b"\n"));
    }
    parts
}

fn split_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.iter().all(u8::is_ascii_whitespace))
}

fn collect_word_counts(text: &[u8]) -> BTreeMap<&[u8], usize> {
    let mut counts = BTreeMap::new();
    for word in text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

fn format_count_row((word, count): (&[u8], usize)) -> (Bytes, Bytes) {
    (word.into(), [word, format!("\t{count}").as_bytes()].concat())
}

pub fn count_words(text: &[u8]) -> Rows {
    collect_word_counts(text).into_iter().map(format_count_row).collect()
}

pub fn select_top_words(text: &[u8], limit: usize) -> Rows {
    let mut counts = Vec::from_iter(collect_word_counts(text));
    counts.sort_by_key(|&(_, count)| usize::MAX - count);
    counts.into_iter().take(limit).map(format_count_row).collect()
}

pub fn deduplicate_lines(text: &[u8]) -> Rows {
    BTreeSet::from_iter(split_lines(text)).into_iter().map(|line| (line.into(), line.into())).collect()
}

/// Each row of `lists` is a user, and then those whom they follow.
pub fn find_mutual_follows(lists: &Table) -> Rows {
    let follows: BTreeSet<_> = lists.iter().flat_map(|list| list[1..].iter().map(|other| (&list[0], other))).collect();
    let pairs = follows.iter().filter(|&&(a, b)| a < b && follows.contains(&(b, a)));
    pairs.map(|&(a, b)| [a.clone(), b.clone()]).map(|pair| (build_key(&pair), pair.join(&b'-'))).collect()
}

/// For each key, which is the first `key_width` fields, the other fields of its rows in each table, sorted.
fn group_by_key(tables: [&Table; 2], key_width: usize) -> BTreeMap<&[Bytes], [Vec<&[Bytes]>; 2]> {
    let mut groups = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, table) in tables.into_iter().enumerate() {
        table.iter().for_each(|row| groups.entry(&row[..key_width]).or_default()[side].push(&row[key_width..]));
    }
    groups.values_mut().flatten().for_each(|rows| rows.sort());
    groups
}

/// The rows of both tables are an id and a name.
pub fn join_factories(factories: &Table, addresses: &Table) -> Rows {
    let mut rows = Rows::new();
    for (id, [names, locations]) in group_by_key([factories, addresses], 1) {
        for name in names {
            rows.extend(locations.iter().map(|location| (id[0].clone(), [name, location].concat().join(&b'\t'))));
        }
    }
    rows
}

pub fn join_tables(left: &Table, right: &Table, key_width: usize, kind: &str) -> Rows {
    let [null_left, null_right] = [left, right].map(|table| vec![Bytes::new(); table[0].len() - key_width]);
    let mut rows = Rows::new();
    for (key, [lefts, rights]) in group_by_key([left, right], key_width) {
        let mut print =
            |left: &[Bytes], right: &[Bytes]| rows.push((build_key(key), [key, left, right].concat().join(&b'\t')));
        let null = key.iter().any(|field| field.is_empty() || field == b"\\N");
        let matched = !null && !lefts.is_empty() && !rights.is_empty();
        for left in lefts {
            match (kind, matched) {
                ("semi", true) | ("anti", false) => print(left, &[]),
                ("left" | "full", false) => print(left, &null_right),
                ("inner" | "left" | "right" | "full", true) => rights.iter().for_each(|right| print(left, right)),
                _ => {}
            }
        }
        if !matched && ["right", "full"].contains(&kind) {
            rights.iter().for_each(|right| print(&null_left, right));
        }
    }
    rows
}

pub fn format_thousandths(number: i128) -> String {
    let text = format!("{}{}.{:03}", if number < 0 { "-" } else { "" }, number.abs() / 1000, number.abs() % 1000);
    text.trim_end_matches('0').trim_end_matches('.').into()
}

/// Rounds the quotient once, by parsing far more of its decimal digits than a double has.
fn divide_exactly(dividend: i128, divisor: i128) -> f64 {
    let mut digits = format!("{}{}.", if dividend < 0 { "-" } else { "" }, dividend.abs() / divisor);
    let mut remainder = dividend.abs() % divisor;
    for _ in 0..100 {
        digits += &(remainder * 10 / divisor).to_string();
        remainder = remainder * 10 % divisor;
    }
    digits.parse().unwrap()
}

/// The shortest decimal that parses to `number`. If two are equally close, this is the one with an even last digit.
fn format_double(number: f64) -> String {
    let shortest = number.to_string();
    let Some((_, fraction)) = shortest.split_once('.') else { return shortest };
    let rounded_to_even = format!("{number:.*}", fraction.len());
    if rounded_to_even.parse() == Ok(number) { rounded_to_even } else { shortest }
}

/// The count, sum, min, max and mean of each group. Numbers are in thousandths.
pub fn aggregate_groups(table: &[(Vec<Bytes>, Option<i128>)]) -> Rows {
    let mut groups = BTreeMap::<Vec<Bytes>, Vec<_>>::new();
    for (key, number) in table {
        let key = key.iter().map(|field| if field == b"\\N" { Bytes::new() } else { field.clone() });
        groups.entry(key.collect()).or_default().push(*number);
    }
    let row = |(key, fields): (Vec<Bytes>, Vec<Option<i128>>)| {
        let numbers: Vec<_> = fields.iter().flatten().copied().collect();
        let mut aggregates = format!("\t{}\t\t\t\t", fields.len());
        if let (Some(&min), Some(&max)) = (numbers.iter().min(), numbers.iter().max()) {
            let [sum, min, max] = [numbers.iter().sum(), min, max].map(format_thousandths);
            let mean = format_double(divide_exactly(numbers.iter().sum(), 1000 * numbers.len() as i128));
            aggregates = format!("\t{}\t{sum}\t{min}\t{max}\t{mean}", fields.len());
        }
        (build_key(&key), [key.join(&b'\t'), aggregates.into()].concat())
    };
    groups.into_iter().map(row).collect()
}

/// With `follows`, only the pairs of users with exactly that number of follows follow_count them.
pub fn find_common_follows(lists: &Table, follows: Option<usize>) -> Rows {
    let mut followed = BTreeMap::<_, BTreeSet<_>>::new();
    for list in lists {
        followed.entry(&list[0]).or_default().extend(list[1..].iter().filter(|&other| *other != list[0]).cloned());
    }
    let mut rows = Rows::new();
    for (&a, followed_by_a) in &followed {
        for (&b, followed_by_b) in followed.iter().filter(|(b, _)| a < **b) {
            let (pair, both) = ([a.clone(), b.clone()], Vec::from_iter(followed_by_a & followed_by_b));
            let follow_count = usize::from(followed_by_a.contains(b)) + usize::from(followed_by_b.contains(a));
            if !both.is_empty() && follows.is_none_or(|follows| follows == follow_count) {
                rows.push((build_key(&pair), [pair.join(&b'-'), both.join(&b',')].join(&b'\t')));
            }
        }
    }
    rows
}

/// A group, a number in thousandths, and a name.
pub type Score = (Bytes, Option<i128>, Bytes);

pub fn format_score((group, number, name): &Score) -> Bytes {
    [group.clone(), number.map_or("NA".into(), format_thousandths).into(), name.clone()].join(&b'\t')
}

fn get_group((group, ..): &Score) -> Bytes {
    if group == b"\\N" { Bytes::new() } else { group.clone() }
}

/// Sorts by descending number, within each group if `per` is set. With `top`, only that many rows are kept, and ranked.
pub fn sort_scores(scores: &[Score], per: bool, top: Option<usize>) -> Rows {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for score in scores {
        let sort_key = (std::cmp::Reverse(score.1), format_score(score));
        groups.entry(if per { get_group(score) } else { Bytes::new() }).or_default().push(sort_key);
    }
    let mut rows = Rows::new();
    for mut group in groups.into_values() {
        group.sort();
        for (rank, (_, line)) in (1..=top.unwrap_or(usize::MAX)).zip(group) {
            rows.push((line.clone(), [top.map_or(Bytes::new(), |_| format!("{rank}\t").into()), line].concat()));
        }
    }
    rows
}

/// The number of distinct names in each group, and with `list` the names.
pub fn count_distinct_names(scores: &[Score], list: bool) -> Rows {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    scores.iter().for_each(|score| _ = groups.entry(get_group(score)).or_default().insert(score.2.clone()));
    let row = |(group, names): (Bytes, BTreeSet<Bytes>)| {
        let fields = [group.clone(), names.len().to_string().into(), Vec::from_iter(names).join(&b',')];
        (build_key(&[group]), fields[..2 + usize::from(list)].join(&b'\t'))
    };
    groups.into_iter().map(row).collect()
}
